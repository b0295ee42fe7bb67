"""A notebook's code as top-level statements.

Running them one by one lets a mistake cost no more than itself.
"""

import ast
import re
import symtable
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ...course.notebooks import MOST_BYTES, as_python, check_call, parse, tags_of, task_name
from ...errors import KitError
from .sent_files import SentFile

# Grading's jobs are threads, and some releases of Python, 3.11.7 among them, may raise a
# SystemError when two of them are in `ast.parse` at once.
_PARSING = threading.Lock()


@dataclass(frozen=True)
class Statement:
    """The statement at `index` in `code`, which is the text of cell number `cell`.

    `binds` and `reads` are its global names, and `source` is its text in one standard layout.
    """

    cell: int
    code: str
    index: int
    node: ast.stmt
    source: str
    binds: frozenset[str]
    reads: frozenset[str]

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def student(self) -> str | float | None:
        """The text or number in a statement such as `student = "zsmith"`."""
        match getattr(self.node, "value", None):
            case ast.Constant(str() | int() | float() as literal) if self.binds == {"student"}:
                return literal
        return None


def _global_reads(scope: symtable.SymbolTable) -> set[str]:
    is_top = scope.get_type() == "module"
    symbols = (s for s in scope.get_symbols() if s.is_referenced() and (is_top or s.is_global()))
    names = {symbol.get_name() for symbol in symbols}
    for inner in scope.get_children():
        names |= _global_reads(inner)
    return names


def statements(code: str, cell: int) -> list[Statement]:
    """The statements of a cell of plain Python, or `SyntaxError`."""
    with _PARSING:
        nodes = ast.parse(code).body
    in_order = []
    for index, node in enumerate(nodes):
        source = ast.unparse(node)
        scope = symtable.symtable(source, "<unknown>", "exec")
        binds = {s.get_name() for s in scope.get_symbols() if s.is_assigned() or s.is_imported()}
        reads = _global_reads(scope)
        in_order.append(
            Statement(cell, code, index, node, source, frozenset(binds), frozenset(reads))
        )
    return in_order


def with_dependencies(names: Iterable[str], among: list[Statement]) -> set[str]:
    """These names, the names that the statements which bind them read, and so on."""
    reached: set[str] = set()
    new = set(names)
    while new:
        reached |= new
        new = {
            name for statement in among if statement.binds & new for name in statement.reads
        } - reached
    return reached


@dataclass(frozen=True)
class Problem:
    """Something that went wrong outside a check. `source` is the code that it happened in."""

    kind: str
    message: str
    source: str = ""

    def defines(self, name: str) -> bool:
        """Whether that code, which may not be valid Python, sets out to define `name`."""
        return bool(re.search(rf"(?m)^((def|class) +{name}\b|{name} *[=,:])", self.source))


@dataclass(frozen=True)
class Work:
    """A notebook's code, without its checks. `checked_at` has the cell and index of each.

    `student` is the value of the parameter of that name, and `cells` has the text of each cell.
    `passed_over` names the other notebooks that the student sent.
    """

    file: str
    statements: list[Statement] = field(default_factory=list)
    checked_at: dict[str, tuple[int, int]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    student: str | float = ""
    cells: list[str] = field(default_factory=list)
    passed_over: str = ""
    is_notebook: bool = True


def unusable(file: str, reason: str) -> Work:
    return Work(file, problems=[Problem("not a notebook", reason)], is_notebook=False)


def read_work(file: SentFile) -> Work:
    """Read one file. What is wrong with it becomes a problem, never an exception."""
    try:
        cells = parse(file.read(MOST_BYTES + 1), file.name).cells
    except KitError as error:
        return unusable(file.name, str(error))
    work = Work(file.name)
    for number, cell in enumerate(cells, 1):
        work.cells.append(cell.source)
        try:
            in_cell = statements(as_python(cell.source), number) if cell.cell_type == "code" else []
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            message = f"Cell {number} is not valid Python: {error}".replace("<unknown>, ", "")
            line = (getattr(error, "text", None) or "").strip()[:200]
            work.problems.append(Problem("syntax error", f"{message}\n    {line}", cell.source))
            continue
        for statement in in_cell:
            if call := check_call(statement.node):
                work.checked_at.setdefault(task_name(call) or "", (number, statement.index))
            else:
                work.statements.append(statement)
    # The last value in the parameters cell, or in the one that papermill adds. Some editors drop
    # tags, and some students use a cell of their own.
    values = [
        (cells[statement.cell - 1], statement.student)
        for statement in work.statements
        if statement.student
    ]
    tagged = [value for cell, value in values if "parameters" in str(tags_of(cell))]
    return replace(work, student=["", *(value for _, value in values), *tagged][-1])
