"""Choose the notebook to grade among all that one student sent."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from ...errors import KitError
from . import platforms, sent_files
from .download import Student
from .rubric import Rubric
from .sent_files import SentFile
from .work import Problem, Work, read_work, unusable

MOST_FILES_READ = 100  # notebooks and zips of one student
MOST_BYTES_READ = 500 * 2**20  # likewise
MOST_DEPTH = 2  # a student's zip, and a zip inside that
MOST_TIED = 3  # notebooks of one student that answer equally much, and are all graded


def _names(files: Iterable[SentFile]) -> list[str]:
    return [file.name for file in files if file.may_hold_work]


class _Search:
    """Read what may be a notebook among one student's files, within the limits.

    `notebooks` names all that they sent. A zip that was not opened stands for those in it.
    """

    def __init__(self, sent: Iterable[SentFile]) -> None:
        self._files = self._bytes = 0
        self.notebooks = _names(sent)

    def works(self, files: list[SentFile], depth: int = 0) -> Iterator[Work]:
        # solutions/ is where `tfdata-kit lab` keeps the worked notebooks.
        files = [file for file in files if "solutions" not in file.parts[1:-1]]
        candidates = [file for file in files if file.may_hold_work]
        candidates.sort(key=lambda file: (file.is_zip, file.parts))
        # With none, a notebook may have lost its ending. If not, the student learns what it is.
        for file in candidates or files[:5]:
            self._files += 1
            self._bytes += min(file.size, sent_files.MOST_INNER_BYTES)
            if self._files > MOST_FILES_READ or self._bytes > MOST_BYTES_READ:
                limits = f"{MOST_FILES_READ} notebooks and zips, or {MOST_BYTES_READ >> 20} MB"
                yield unusable(file.name, f"The search stopped at {file.name}, after {limits}.")
                return
            if file.path and file.path.is_dir():
                yield unusable(file.name, f"The folder {file.name} is empty.")
            elif not file.is_zip:
                yield read_work(file)
            elif depth == MOST_DEPTH:
                yield unusable(file.name, f"{file.name} is too many zips deep to be opened.")
            else:
                try:
                    inside = sent_files.in_zip(file)
                except KitError as error:
                    yield unusable(file.name, str(error))
                    continue
                self.notebooks.remove(file.name)
                self.notebooks += _names(inside)
                yield from self.works(inside, depth + 1)


def _answered(work: Work, lab: Rubric) -> tuple[int, int]:
    """How many of the answers a notebook attempts, and how many it names at all."""
    bound = {
        name
        for statement in work.statements
        if not lab.is_stub(statement)
        for name in statement.binds
    }
    # An answer in a cell that is not valid Python is an attempt too.
    bound.update(name for name in lab.answers for problem in work.problems if problem.defines(name))
    named = bound.union(*(statement.binds for statement in work.statements))
    return len(bound & lab.answers), len(named & lab.answers)


def _is_another_lab(work: Work, lab: Rubric) -> bool:
    """Whether it lacks most of the lab's answers, and half of the names in its handout."""
    submitted, given = (
        {name for statement in statements if not statement.is_import for name in statement.binds}
        for statements in (work.statements, lab.handed_out)
    )
    has_answers = 2 * max(_answered(work, lab)) >= len(lab.answers)
    has_given = 2 * len(submitted & given) > len(given)
    return bool(submitted or given) and not (has_answers or has_given)


def _best(works: list[Work], lab: Rubric) -> list[Work]:
    """The different notebooks that answer most."""
    most = max(_answered(work, lab) for work in works)
    different: dict[tuple[str, ...], Work] = {}
    for work in works:
        if _answered(work, lab) == most:
            different.setdefault(tuple(statement.source for statement in work.statements), work)
    return list(different.values())


def _flags(best: list[Work], lab: Rubric) -> list[Problem]:
    if all(_is_another_lab(work, lab) for work in best):
        return [Problem("wrong notebook", "It has few of this lab's names, or none.")]
    if len(best) > 1:  # which may be the work of several people
        message = f"{len(best)} notebooks answer equally much. Up to {MOST_TIED} were tried."
        return [Problem("several notebooks", message)]
    return []


def works_of(student: Student, lab: Rubric) -> list[Work]:
    """The notebooks of which the best counts, from the latest attempt that holds any.

    There is nearly always one.
    """
    search = _Search(chain(*student.attempts.values()))
    readable: list[Work] = []
    failures: list[Work] = []
    for _, files in sorted(student.attempts.items(), reverse=True):
        for work in search.works([file for file in files if not platforms.is_receipt(file)]):
            (readable if work.is_notebook else failures).append(work)
        if readable:
            break

    if readable:
        best = _best(readable, lab)
        remarks = _flags(best, lab)
    else:
        best = failures[:1] or [unusable("", "No notebook was handed in.")]
        failures, remarks = failures[1:], []
    remarks += [Problem("note", work.problems[0].message) for work in failures[:5]]
    works = []
    for work in best[:MOST_TIED]:
        others = Counter(search.notebooks) - Counter([work.file])
        passed_over = ", ".join(others.elements())
        works.append(replace(work, problems=work.problems + remarks, passed_over=passed_over))
    return works
