"""Mark one notebook, starting a new kernel whenever its code wrecks one."""

import ast
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .kernel import Kernel, Limits, Runaway
from .rubric import Answer, Check, Given, Rubric
from .statements import Statement, needed
from .submissions import Problem, Work
from .versions import History, Moment, Version

_WRECKS_BEFORE_CAUTION = 4
_VERDICTS = ("right", "wrong", "not attempted")


@dataclass(frozen=True)
class Mark:
    """How one check went. `picture` is a PNG in base64, or ""."""

    check: Check
    status: str
    message: str = ""
    picture: str = ""

    @property
    def points(self) -> float:
        return self.check.points if self.status == "right" else 0


@dataclass(frozen=True)
class Grade:
    """The marks for the file called `file`, and what else went wrong in it."""

    file: str
    marks: list[Mark]
    problems: list[Problem]

    @property
    def score(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def most(self) -> float:
        return sum(mark.check.points for mark in self.marks)

    @property
    def status(self) -> str:
        kinds = [problem.kind for problem in self.problems if problem.kind not in ("error", "note")]
        kinds += [mark.status for mark in self.marks if mark.status not in _VERDICTS]
        return "; ".join(dict.fromkeys(kinds)) or "ok"


def _mended(work: Work, lab: Rubric) -> Work:
    """A student's work with the given code in front, if they need some that they deleted."""
    given = [one for one in lab.handed_out if not one.binds & lab.answers]
    own = {one.source for one in work.statements}
    wanted = needed(lab.answers, work.statements)
    deleted = {name for one in given if one.source not in own for name in one.binds} & wanted
    lacking = sorted(deleted.difference(*(one.binds for one in work.statements)))
    statements = [replace(one, cell=0) for one in given] if deleted else []

    defined: set[str] = set()
    places = []  # where each of the student's own statements has gone
    for statement in work.statements:
        places.append(len(statements))
        if not lab.is_stub(statement):
            defined |= statement.binds
        elif statement.binds <= defined:
            continue  # a stub left below its answer
        statements.append(statement)
    places.append(len(statements))

    problems = list(work.problems)
    if lacking:
        message = f"The given code that defines {', '.join(lacking)} is missing, and was put back."
        problems.append(Problem("note", message))
    checked_at = {task: places[place] for task, place in work.checked_at.items()}
    return Work(work.file, statements, checked_at, problems)


class _Marker:
    def __init__(self, work: Work, lab: Rubric, data: Mapping[Path, Path]) -> None:
        self.work, self.lab, self.data = _mended(work, lab), lab, data
        self.watched = sorted(needed(lab.answers, self.work.statements))
        self.marks: dict[int, Mark] = {}
        self.tried: dict[int, list[Version]] = {place: [] for place in lab.checks}
        # Both are keyed by the place of a student's statement, or by the text of given code.
        self.problems: dict[int | str, Problem] = {}
        self.wrecking: set[int | str] = set()

    def _lay_out(self, folder: Path) -> None:
        for name, original in self.data.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)
            shutil.copyfile(original, folder / name)

    def _is_run(self, place: int, statement: Statement) -> bool:
        """A notebook that wrecks kernel after kernel has less and less of it run."""
        caution = len(self.wrecking) // _WRECKS_BEFORE_CAUTION
        if place in self.wrecking or caution >= 3:
            return False
        if statement.is_definition or isinstance(statement.node, ast.Import | ast.ImportFrom):
            return True
        return caution == 0 or (caution == 1 and isinstance(statement.node, ast.Assign))

    def _note(self, key: int | str, kind: str, what: str) -> None:
        if isinstance(key, str):
            self.problems[key] = Problem(kind, f"Given code: {what}")
            return
        statement = self.work.statements[key]
        if statement.cell:  # otherwise it is given code that was put back
            number = statement.node.lineno
            line = statement.code.split("\n")[number - 1].strip()[:200]
            message = f"Cell {statement.cell}, line {number}: {what}\n    {line}"
            self.problems[key] = Problem(kind, message, statement.source)

    def _wrecked(self, key: int | str, runaway: Runaway) -> Runaway:
        self._note(key, runaway.kind, str(runaway))
        self.wrecking.add(key)
        return runaway

    def _run_statement(self, kernel: Kernel, place: int, history: History) -> str:
        one = self.work.statements[place]
        self.problems.pop(place, None)
        try:
            error, bound = kernel.call(
                "student", one.code, one.index, one.cell, place, self.watched
            )
        except Runaway as runaway:
            raise self._wrecked(place, runaway) from None
        for name, is_callable in bound.items():
            history.note(name, place, is_callable)
        if error:
            self._note(place, "error", error)
        return error

    def _run_student(self, kernel: Kernel) -> History:
        history = History(self.lab, self.work.statements, self.work.checked_at)
        waiting = [n for n, one in enumerate(self.work.statements) if self._is_run(n, one)]
        while waiting:  # a cell that was moved above one it needs gets another turn
            errors = {place: self._run_statement(kernel, place, history) for place in waiting}
            failed = [place for place, error in errors.items() if error.startswith("NameError")]
            waiting = failed if len(failed) < len(waiting) else []
        return history

    def _run_given(self, kernel: Kernel, source: str) -> None:
        self.problems.pop(source, None)
        try:
            error = kernel.call("instructor", source)
        except Runaway as runaway:
            raise self._wrecked(source, runaway) from None
        if error:
            self._note(source, "error", error)

    def _is_open(self, place: int, version: Version) -> bool:
        is_right = place in self.marks and self.marks[place].status == "right"
        return not is_right and version not in self.tried[place]

    def _keep(self, place: int, version: Version, mark: Mark) -> None:
        """A later version replaces a mark only by being right, or by being an attempt at all."""
        self.tried[place].append(version)
        earlier = self.marks.get(place)
        if not earlier or earlier.status == "not attempted" or mark.status == "right":
            self.marks[place] = mark

    def _explained(self, mark: Mark, history: History) -> Mark:
        """A missing answer whose cell was broken gets that as its reason."""
        missing = [name for name in mark.check.uses if not history.attempts(name)]
        for name in missing if mark.status in ("wrong", "not attempted") else []:
            defines = re.compile(rf"^((def|class) +{name}\b|{name} *[=,:])", re.MULTILINE)
            for problem in [*self.work.problems, *self.problems.values()]:
                if defines.search(problem.source):
                    status = "wrong" if problem.kind == "error" else problem.kind
                    return Mark(mark.check, status, problem.message)
            if f"name {name!r} is not defined" in mark.message or f"`{name}`" in mark.message:
                return Mark(mark.check, "not attempted", f"The notebook does not define {name}.")
        return mark

    def _run_checks(self, kernel: Kernel, folder: Path, history: History, moment: Moment) -> None:
        versions = {n: history.version(check, moment) for n, check in self.lab.checks.items()}
        waiting = [place for place, version in versions.items() if self._is_open(place, version)]
        if not waiting:
            return
        kernel.call("start_afresh")
        self._lay_out(folder)  # again, in case the student's code changed a file
        for place, step in enumerate(self.lab.steps[: waiting[-1] + 1]):
            version = versions[min(check for check in versions if check >= place)]
            if isinstance(step, Answer):
                kernel.call("adopt", step.names, version)
            elif isinstance(step, Given) and step.source not in self.wrecking:
                self._run_given(kernel, step.source)
            elif isinstance(step, Check) and place in waiting:
                kernel.call("adopt", step.uses, version)
                try:
                    mark = Mark(step, *kernel.call("check", step.name, step.source))
                except Runaway as runaway:
                    # Memory may have been used up by an earlier task: try once in a new kernel.
                    if place == waiting[0] or runaway.kind != "out of memory":
                        self._keep(place, version, Mark(step, runaway.kind, str(runaway)))
                    raise
                self._keep(place, version, self._explained(mark, history))

    def grade(self, limits: Limits) -> Grade:
        checks = self.lab.checks
        most_kernels = 2 * len(Moment) * len(checks) + 3 * _WRECKS_BEFORE_CAUTION + 1
        unreached = "not attempted", ""
        for _ in range(most_kernels if self.work.statements else 0):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
                folder = Path(home, "work")
                folder.mkdir()
                self._lay_out(folder)
                try:
                    with Kernel(folder, Path(home), limits) as kernel:
                        history = self._run_student(kernel)
                        for moment in Moment:
                            self._run_checks(kernel, folder, history, moment)
                    break
                except Runaway as runaway:
                    unreached = runaway.kind, str(runaway)
                except (RuntimeError, OSError) as error:
                    unreached = "kernel died", f"The kernel could not be set up: {error}"
        marks = [self.marks.get(n) or self._unreached(c, *unreached) for n, c in checks.items()]
        return Grade(self.work.file, marks, [*self.work.problems, *self.problems.values()])

    def _unreached(self, check: Check, status: str, reason: str) -> Mark:
        return self._explained(Mark(check, status, reason), History(self.lab, [], {}))


def mark(work: Work, lab: Rubric, data: Mapping[Path, Path], limits: Limits) -> Grade:
    """Run the student's code, then the instructor's checks, in a folder that holds `data`."""
    return _Marker(work, lab, data).grade(limits)
