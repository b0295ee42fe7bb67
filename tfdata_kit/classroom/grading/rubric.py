"""An instructor's notebook as steps for the grader: given code, answers and checks."""

import ast
import copy
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from ...course.checks import full_name
from ...course.notebooks import as_python, check_call, is_parameters, read, task_name
from ...errors import KitError
from ..markers import Line, looks_like_marker, read_lines, refuse_lookalikes
from ..student_version import as_code, blanked
from .work import Statement, statements, with_dependencies


@dataclass(frozen=True)
class GivenCode:
    """A statement of the instructor's that is neither a solution nor a check."""

    source: str


@dataclass(frozen=True)
class Answer:
    """The names that a solution defines, which the student's notebook must supply."""

    names: list[str]


@dataclass(frozen=True)
class Check:
    """A `kit.check`, as a function called `_`, with the answers that it uses."""

    task: str
    part: str | None
    points: float
    source: str
    uses: list[str]

    @property
    def name(self) -> str:
        return full_name(self.task, self.part)


@dataclass(frozen=True)
class Rubric:
    """A lab. A step's position in `steps` is called its place."""

    steps: list[GivenCode | Answer | Check]
    is_function: dict[str, bool]  # whether each answer must be callable
    handed_out: list[Statement]  # the code of the student version, less its checks
    student: Statement | None = None  # the parameter of that name, if the lab has one

    def for_student(self, value: str | float) -> "Rubric":
        """The lab as it is with that parameter set to `value`."""
        if not self.student:
            return self
        node: Any = copy.copy(self.student.node)
        node.value = ast.Constant(value)
        (new,) = statements(ast.unparse(node), self.student.cell)
        old = self.student.source
        steps = [GivenCode(new.source) if step == GivenCode(old) else step for step in self.steps]
        handed_out = [
            new if statement.source == old else statement for statement in self.handed_out
        ]
        return replace(self, steps=steps, handed_out=handed_out)

    @property
    def checks(self) -> dict[int, Check]:
        return {n: step for n, step in enumerate(self.steps) if isinstance(step, Check)}

    @property
    def answers(self) -> set[str]:
        return set(self.is_function)

    def is_stub(self, statement: Statement) -> bool:
        """Whether a student's statement only holds an answer's place."""
        if not statement.binds & self.answers:
            return False
        match statement.node:
            case ast.FunctionDef(body=body) if all(map(_does_nothing, body)):
                return True
            case ast.Assign(value=value) if ast.unparse(value) == "...":
                return True
        is_untouched = any(statement.source == stub.source for stub in self.handed_out)
        return is_untouched and not statement.is_import


def _does_nothing(node: ast.stmt) -> bool:
    match node:
        case ast.Raise():
            return "NotImplementedError" in ast.unparse(node)
        case ast.Pass() | ast.Expr(ast.Constant()):  # such as a docstring
            return True
    return False


def _check(function: ast.FunctionDef, call: ast.Call, uses: list[str], where: str) -> Check:
    task = task_name(call)
    try:
        given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        points = float(given.get("points", 1))
    except (ValueError, TypeError):
        task = None
    if task is None:
        raise KitError(f"{where}: give kit.check a plain name, part and number of points.")
    function.name = "_"
    function.decorator_list = []  # the grader judges it, so it must not run at once
    return Check(task, given.get("part"), points, ast.unparse(function), uses)


def _refuse_misspelt_solution(lines: list[Line], where: str) -> None:
    """Such a solution would count as given code, and earn every student its marks."""
    suspects = [x for x in lines if "sol" in x.text.lower() and looks_like_marker(x.text, True)]
    # One such line may be a remark. Two, in a cell with no solution, are a beginning and an end.
    if len(suspects) > 1 and not any(line.kind == "solution" for line in lines):
        refuse_lookalikes(suspects, True, where)


def read_rubric(path: Path) -> Rubric:
    """Every top-level statement of the notebook as a step, in order."""
    lab = Rubric([], {}, [])
    answers: set[str] = set()  # those that no given code has replaced so far
    given: list[Statement] = []
    for number, cell in enumerate(read(path).cells, 1):
        if cell.cell_type != "code":
            continue
        where = f"{path.name}, cell {number}"
        lines = read_lines(NotebookNode(cell, source=as_python(cell.source)), where)
        _refuse_misspelt_solution(lines, where)
        try:
            written = statements("\n".join(map(as_code, lines)), number)
        except SyntaxError as error:
            raise KitError(f"{where} is not valid Python: {error.msg}.") from None
        with suppress(SyntaxError):  # a solution may be a part of a statement
            handed_out = statements(blanked(lines, is_code=True), number)
            lab.handed_out.extend(
                statement for statement in handed_out if not check_call(statement.node)
            )

        for statement in written:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and (call := check_call(node)):
                uses = sorted(answers & with_dependencies(statement.reads, given))
                lab.steps.append(_check(node, call, uses, where))
            elif any(line.kind == "solution" for line in lines[node.lineno - 1 : node.end_lineno]):
                lab.steps.append(Answer(sorted(statement.binds)))
                lab.is_function.update(dict.fromkeys(statement.binds, statement.is_definition))
                answers |= statement.binds
            else:
                lab.steps.append(GivenCode(statement.source))
                given.append(statement)
                answers -= statement.binds
                if is_parameters(cell) and statement.student is not None:
                    lab = replace(lab, student=statement)
    if not lab.checks:
        raise KitError(f"{path.name} has no @kit.check, so there is nothing to grade.")
    if not lab.answers:
        raise KitError(f"{path.name} has no solutions. Grade with your notebook, not the handout.")
    return lab
