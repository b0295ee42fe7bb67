"""An instructor's notebook as steps for the grader: given code, answers and checks."""

import ast
import symtable
from dataclasses import dataclass
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from ...errors import KitError
from ..notebooks import is_solution, read, regions

SHEET_COLUMNS = ("submission", "score", "max_score", "status")


@dataclass(frozen=True)
class Given:
    """A statement that students are given."""

    source: str


@dataclass(frozen=True)
class Answer:
    """The names that a solution defines, which the student's notebook must supply."""

    names: list[str]


@dataclass(frozen=True)
class Check:
    """A `kit.check`, as a function called `_`, with the answers that it uses."""

    task: str
    points: float
    source: str
    uses: list[str]


Step = Given | Answer | Check


def check_call(statement: ast.stmt) -> ast.Call | None:
    """The `kit.check(...)` that decorates this statement, if any."""
    for decorator in getattr(statement, "decorator_list", []):
        if (
            isinstance(decorator, ast.Call)
            and ast.unparse(decorator.func).split(".")[-1] == "check"
        ):
            return decorator
    return None


def defined(source: str) -> list[str]:
    """The global names that code binds."""
    symbols = symtable.symtable(source, "cell", "exec").get_symbols()
    return [s.get_name() for s in symbols if s.is_assigned() or s.is_imported()]


def _check(function: ast.FunctionDef, call: ast.Call, answers: list[str], where: str) -> Check:
    try:
        given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        task = str(ast.literal_eval(call.args[0]) if call.args else given["name"])
        points = float(given.get("points", 1))
    except (ValueError, KeyError):
        raise KitError(f"{where}: give kit.check a plain name and number of points.") from None
    if task in SHEET_COLUMNS:
        raise KitError(f"{where}: {task!r} is a column of the grade sheet. Rename the task.")
    function.name, function.decorator_list = "_", []
    named = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    return Check(task, points, ast.unparse(function), [n for n in answers if n in named])


def rubric(path: Path) -> list[Step]:
    """Every top-level statement of the notebook as a step, in order."""
    steps: list[Step] = []
    answers: list[str] = []
    for number, cell in enumerate(read(path).cells, 1):
        if cell.cell_type != "code":
            continue
        where = f"{path.name}, cell {number}"
        parts = regions(TransformerManager().transform_cell(cell.source), where)
        whole = len(parts) == 1 and is_solution(cell)
        lines = [(line, whole or part.kind == "solution") for part in parts for line in part.lines]
        try:
            tree = ast.parse("\n".join(line for line, _ in lines))
        except SyntaxError as error:
            raise KitError(f"{where} is not valid Python: {error.msg}.") from None
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and (call := check_call(node)):
                steps.append(_check(node, call, answers, where))
            elif any(solution for _, solution in lines[node.lineno - 1 : node.end_lineno]):
                steps.append(Answer(names := defined(ast.unparse(node))))
                answers += names
            else:
                steps.append(Given(ast.unparse(node)))
    if not any(isinstance(step, Check) for step in steps):
        raise KitError(f"{path.name} has no @kit.check, so there is nothing to grade.")
    if not answers:
        raise KitError(f"{path.name} has no solutions. Grade with your notebook, not the handout.")
    return steps
