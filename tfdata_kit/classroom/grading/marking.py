"""Mark one notebook, starting a new kernel whenever its code wrecks one."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ..data_files import Files, copy_files
from .answer_versions import BindingHistory, Moment, Version
from .kernel import Kernel, Kernels, Runaway
from .rubric import Answer, Check, GivenCode, Rubric
from .work import Problem, Statement, Work, with_dependencies

# A notebook that wrecks kernel after kernel has less and less of it run.
_WRECKS_TO_SKIP_CALLS = 4  # from here on only imports, definitions and assignments are run
_WRECKS_TO_SKIP_ASSIGNMENTS = 8
_WRECKS_TO_SKIP_ALL = 12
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
    """The marks for a notebook, and what else went wrong in it."""

    work: Work
    marks: list[Mark]
    problems: list[Problem]

    @property
    def score(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def max_score(self) -> float:
        return sum(mark.check.points for mark in self.marks)

    @property
    def remarks(self) -> list[str]:
        """What the student is told about the files that they sent."""
        others = [f"Passed over: {self.work.passed_over}"] if self.work.passed_over else []
        return others + [problem.message for problem in self.problems[:20]]

    @property
    def status(self) -> str:
        kinds = [problem.kind for problem in self.problems if problem.kind not in ("error", "note")]
        kinds += [mark.status for mark in self.marks if mark.status not in _VERDICTS]
        return "; ".join(dict.fromkeys(kinds)) or "ok"


def _mended(work: Work, lab: Rubric) -> Work:
    """A student's work without leftover stubs, and after the given code if they deleted some."""
    given = [statement for statement in lab.handed_out if not statement.binds & lab.answers]
    submitted = {statement.source for statement in work.statements}
    wanted = with_dependencies(lab.answers, work.statements)
    deleted = {
        name for statement in given if statement.source not in submitted for name in statement.binds
    } & wanted
    lacking = sorted(deleted.difference(*(statement.binds for statement in work.statements)))
    # Cell 0 marks code that is not the student's.
    statements = [replace(statement, cell=0) for statement in given] if deleted else []

    defined: set[str] = set()
    for statement in work.statements:
        if not lab.is_stub(statement):
            defined |= statement.binds
        elif statement.binds <= defined:
            continue  # a stub left below its answer
        statements.append(statement)

    problems = list(work.problems)
    if lacking:
        message = f"The given code that defines {', '.join(lacking)} is missing, and was put back."
        problems.append(Problem("note", message))
    return replace(work, statements=statements, problems=problems)


class _Marking:
    """What is known of one notebook so far, which outlasts each kernel that it wrecks."""

    def __init__(self, work: Work, lab: Rubric, data: Files) -> None:
        self.work = _mended(work, lab)
        self.lab = lab
        self.data = data
        self.watched = sorted(with_dependencies(lab.answers, self.work.statements))
        # These two are keyed by the place of a check in the rubric.
        self.marks: dict[int, Mark] = {}
        self.tried: dict[int, list[Version]] = defaultdict(list)
        # These two by the place of a student's statement, or by the text of given code.
        self.problems: dict[int | str, Problem] = {}
        self.wrecking: set[int | str] = set()

    def _should_run(self, place: int, statement: Statement) -> bool:
        if place in self.wrecking:
            return False
        if statement.is_definition or statement.is_import:
            return len(self.wrecking) < _WRECKS_TO_SKIP_ALL
        if isinstance(statement.node, ast.Assign):
            return len(self.wrecking) < _WRECKS_TO_SKIP_ASSIGNMENTS
        return len(self.wrecking) < _WRECKS_TO_SKIP_CALLS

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

    @contextmanager
    def _running(self, key: int | str) -> Iterator[None]:
        """Forget what this code did in an earlier kernel, and note if it wrecks this one."""
        self.problems.pop(key, None)
        try:
            yield
        except Runaway as runaway:
            self._note(key, runaway.kind, str(runaway))
            self.wrecking.add(key)
            raise

    def _run_statement(self, kernel: Kernel, place: int, history: BindingHistory) -> str:
        statement = self.work.statements[place]
        with self._running(place):
            error, bound = kernel.call(
                "run_student_statement",
                statement.code,
                statement.index,
                statement.cell,
                place,
                self.watched,
            )
        for name, is_callable in bound.items():
            history.note(name, place, is_callable)
        if error:
            self._note(place, "error", error)
        return error

    def _run_student(self, kernel: Kernel) -> BindingHistory:
        history = BindingHistory(self.lab, self.work)
        waiting = [
            n for n, statement in enumerate(self.work.statements) if self._should_run(n, statement)
        ]
        while waiting:  # a cell that was moved above one it needs gets another turn
            errors = {place: self._run_statement(kernel, place, history) for place in waiting}
            failed = [place for place, error in errors.items() if error.startswith("NameError")]
            waiting = failed if len(failed) < len(waiting) else []
        return history

    def _run_given(self, kernel: Kernel, source: str) -> None:
        with self._running(source):
            if error := kernel.call("run_instructor_code", source):
                self._note(source, "error", error)

    def _keep(self, place: int, version: Version, mark: Mark) -> None:
        """A later version replaces a mark only by being right, or by being an attempt at all."""
        self.tried[place].append(version)
        earlier = self.marks.get(place)
        if not earlier or earlier.status == "not attempted" or mark.status == "right":
            self.marks[place] = mark

    def _explained(self, mark: Mark, history: BindingHistory) -> Mark:
        """A missing answer whose cell was broken gets that as its reason."""
        if mark.status not in ("wrong", "not attempted"):
            return mark
        missing = [name for name in mark.check.uses if not history.attempts[name]]
        for name in missing:
            for problem in [*self.work.problems, *self.problems.values()]:
                if problem.defines(name):
                    status = "wrong" if problem.kind == "error" else problem.kind
                    return Mark(mark.check, status, problem.message)
            if f"name {name!r} is not defined" in mark.message or f"`{name}`" in mark.message:
                return Mark(mark.check, "not attempted", f"The notebook does not define {name}.")
        return mark

    def _run_checks(self, kernel: Kernel, history: BindingHistory, moment: Moment) -> None:
        """Take the lab's steps in order, with the student's answers as they were at `moment`."""
        versions = {n: history.version(check, moment) for n, check in self.lab.checks.items()}
        passed = [place for place, mark in self.marks.items() if mark.status == "right"]
        waiting = [n for n in versions if n not in passed and versions[n] not in self.tried[n]]
        if not waiting:
            return
        kernel.call("start_afresh")
        try:
            copy_files(self.data, kernel.folder)  # again, in case the student's code changed one
        except OSError as error:  # or put a folder in its place
            raise Runaway("kernel died", f"The kernel could not be set up: {error}") from None
        for place, step in enumerate(self.lab.steps[: waiting[-1] + 1]):
            next_check = min(check for check in versions if check >= place)
            version = versions[next_check]
            if isinstance(step, Answer):
                kernel.call("hand_over_answers", step.names, version)
            elif isinstance(step, GivenCode) and step.source not in self.wrecking:
                self._run_given(kernel, step.source)
            elif isinstance(step, Check) and place in waiting:
                kernel.call("hand_over_answers", step.uses, version)
                try:
                    mark = Mark(step, *kernel.call("run_check", step.name, step.source))
                except Runaway as runaway:
                    # Memory may have been used up by an earlier task: try once in a new kernel.
                    if place == waiting[0] or runaway.kind != "out of memory":
                        self._keep(place, version, Mark(step, runaway.kind, str(runaway)))
                    raise
                self._keep(place, version, self._explained(mark, history))

    def _settled_count(self) -> int:
        """How many statements and tries of a check the next kernel would pass over."""
        return len(self.wrecking) + sum(map(len, self.tried.values()))

    def grade(self, kernels: Kernels) -> Grade:
        status, reason = "not attempted", ""  # of the checks that no kernel reaches
        while self.work.statements:
            settled_before = self._settled_count()
            try:
                with kernels.start() as kernel:
                    copy_files(self.data, kernel.folder)
                    history = self._run_student(kernel)
                    for moment in Moment:
                        self._run_checks(kernel, history, moment)
                break
            except Runaway as runaway:
                status, reason = runaway.kind, str(runaway)
            if self._settled_count() == settled_before:
                break  # another kernel would only end in the same way

        nothing_bound = BindingHistory(self.lab, self.work)
        marks = [
            self.marks.get(place) or self._explained(Mark(check, status, reason), nothing_bound)
            for place, check in self.lab.checks.items()
        ]
        return Grade(self.work, marks, [*self.work.problems, *self.problems.values()])


def mark(work: Work, lab: Rubric, data: Files, kernels: Kernels) -> Grade:
    """Run the student's code, then the instructor's checks, in a folder that holds `data`."""
    return _Marking(work, lab, data).grade(kernels)
