"""Mark one submission, starting a new kernel whenever its code wrecks one."""

import ast
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .kernel import Kernel, Limits, Runaway
from .rubric import Answer, Check, Given, Step
from .submissions import Problem, Statement, Submission

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
_WRECKS_BEFORE_CAUTION = 4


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
    """A submission's marks, and what else went wrong in it."""

    name: str
    marks: list[Mark]
    problems: list[Problem]

    @property
    def score(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def status(self) -> str:
        kinds = [problem.kind for problem in self.problems if problem.kind != "error"]
        kinds += [
            m.status for m in self.marks if m.status not in ("right", "wrong", "not attempted")
        ]
        return "; ".join(dict.fromkeys(kinds)) or "ok"


class _Marker:
    def __init__(self, sent: Submission, steps: list[Step], data: dict[Path, Path]) -> None:
        self.sent, self.steps, self.data = sent, steps, data
        self.marks: dict[int, Mark] = {}
        self.problems: dict[int | str, Problem] = {}
        self.wrecking: set[int | str] = set()  # statements by position, given code by its text

    def _lay_out(self, folder: Path) -> None:
        for name, original in self.data.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)
            shutil.copyfile(original, folder / name)

    def _is_run(self, place: int, statement: Statement) -> bool:
        """A notebook that wrecks kernel after kernel has less and less of it run."""
        caution = len(self.wrecking) // _WRECKS_BEFORE_CAUTION
        allowed = [ast.stmt, (*_DEFINITIONS, ast.Assign), _DEFINITIONS, ()][min(caution, 3)]
        return place not in self.wrecking and isinstance(statement.node, allowed)  # type: ignore[arg-type]

    def _run(self, kernel: Kernel, who: str, key: int | str, source: str, where: str) -> str:
        self.problems.pop(key, None)
        try:
            if error := kernel.call(who, source):
                self.problems[key] = Problem("error", f"{where}: {error}", source)
        except Runaway as runaway:
            self.problems[key] = Problem(runaway.kind, f"{where}: {runaway}", source)
            self.wrecking.add(key)
            raise
        return error

    def _run_student(self, kernel: Kernel) -> None:
        waiting = [pair for pair in enumerate(self.sent.statements) if self._is_run(*pair)]
        while waiting:  # a cell that was moved above one it needs gets another turn
            errors = [
                self._run(kernel, "student", n, s.source, f"Cell {s.cell}") for n, s in waiting
            ]
            failed = [w for w, e in zip(waiting, errors, strict=True) if e.startswith("NameError")]
            waiting = failed if len(failed) < len(waiting) else []

    def _run_instructor(self, kernel: Kernel) -> None:
        is_first = True
        for place, step in enumerate(self.steps):
            if isinstance(step, Answer):
                kernel.call("adopt", step.names)
            elif isinstance(step, Given) and step.source not in self.wrecking:
                self._run(kernel, "instructor", step.source, step.source, "Given code")
            elif isinstance(step, Check) and place not in self.marks:
                try:
                    self.marks[place] = Mark(step, *kernel.call("check", step.task, step.source))
                except Runaway as runaway:
                    # Memory may have been used up by an earlier task: try once in a new kernel.
                    if is_first or runaway.kind != "out of memory":
                        self.marks[place] = Mark(step, runaway.kind, str(runaway))
                    raise
                is_first = False

    def _explained(self, mark: Mark, problems: list[Problem]) -> Mark:
        """A missing answer whose cell was broken gets that as its reason."""
        for problem in problems:
            defines = (rf"^((def|class) +{name}\b|{name} *[=,:])" for name in mark.check.uses)
            if mark.status != "right" and any(re.search(d, problem.source, re.M) for d in defines):
                status = "wrong" if problem.kind == "error" else problem.kind
                return Mark(mark.check, status, problem.message)
        return mark

    def grade(self, limits: Limits) -> Grade:
        checks = {n: step for n, step in enumerate(self.steps) if isinstance(step, Check)}
        attempts = 2 * len(checks) + 3 * _WRECKS_BEFORE_CAUTION + 1 if self.sent.statements else 0
        unreached = "not attempted", ""
        for _ in range(attempts):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
                folder = Path(home, "work")
                folder.mkdir()
                self._lay_out(folder)
                try:
                    with Kernel(folder, Path(home), limits) as kernel:
                        self._run_student(kernel)
                        kernel.call("forget_kit")
                        self._lay_out(folder)  # again, in case the student's code changed a file
                        self._run_instructor(kernel)
                except Runaway as runaway:
                    unreached = runaway.kind, str(runaway)
                except (RuntimeError, OSError) as error:
                    unreached = "kernel died", f"The kernel could not be set up: {error}"
            if len(self.marks) == len(checks):
                break
        problems = [*self.sent.problems, *self.problems.values()]
        marks = [self.marks.get(n) or Mark(check, *unreached) for n, check in checks.items()]
        return Grade(self.sent.name, [self._explained(m, problems) for m in marks], problems)


def mark(sent: Submission, steps: list[Step], data: dict[Path, Path], limits: Limits) -> Grade:
    """Run the student's code, then the instructor's checks, in a folder that holds `data`."""
    return _Marker(sent, steps, data).grade(limits)
