"""A notebook as students get it, and as it is once they have solved it."""

import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from .markers import Line, read_lines, refuse_lookalikes
from .notebooks import check_names, is_parameters, read

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def _in_function(above: list[str], indent: str) -> bool:
    for line in reversed(above):
        depth = len(line) - len(line.lstrip())
        if line.strip() and line.strip()[0] not in "#)" and depth < len(indent):
            if line.lstrip().startswith(("def ", "async def ")):
                return True
            indent = indent[:depth]
    return False


def _stub(above: list[str], indent: str, is_code: bool) -> str:
    if not is_code:
        return "*Your answer here.*"
    if _in_function(above, indent):
        return f'{indent}raise NotImplementedError("your code here")'
    # Raising here would stop Run All.
    return f"{indent}pass  # your code here" if indent else "# your code here"


def blanked(lines: list[Line], is_code: bool, keep_solutions: bool = False) -> str:
    """A cell's text with a stub for each solution, and without its hidden lines."""
    kept: list[str] = []
    for kind, group in groupby(lines, lambda line: line.kind):
        region = list(group)
        first = region[0].text
        indent = first[: len(first) - len(first.lstrip())]
        if kind == "public" or (kind == "solution" and keep_solutions):
            kept += map(as_code, region)
        elif kind == "solution":
            stub = _stub(kept, indent, is_code)
            if kept[-1:] != [stub]:  # hidden lines may cut a solution in two
                kept.append(stub)
        elif is_code and "\n".join(kept).rstrip().endswith(":"):
            kept.append(f"{indent}pass  # checked when graded")
    return "\n".join(kept).strip("\n")


def as_code(line: Line) -> str:
    """A line that Python can read: nbgrader's markers need not be comments."""
    return "" if line.is_marker and "#" not in line.text else line.text


def fold(cell: NotebookNode, title: str) -> NotebookNode:
    """Show only `title` of a code cell until it is clicked, in JupyterLab and in Colab."""
    if not re.match(r"# ?@title|%%", cell.source):  # a cell magic must stay on the first line
        cell.source = f"# @title {' '.join(title.split())}\n{cell.source}"
    cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    return cell


def _student_cell(cell: NotebookNode, number: int, where: str) -> NotebookNode:
    is_code = cell.cell_type == "code"
    lines = read_lines(cell, where)
    refuse_lookalikes(lines, is_code, where)
    source = blanked(lines, is_code)
    make: Callable[..., NotebookNode] = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")
    new = make(source, id=f"cell-{number}")
    if is_parameters(cell):
        new.metadata.tags = ["parameters"]
    attachments = {
        name: data
        for name, data in cell.get("attachments", {}).items()
        if re.search(rf"attachment:{re.escape(name)}(?![\w.-])", source)
    }
    if attachments:
        new.attachments = attachments
    if not is_code or any(line.kind == "solution" for line in lines):
        return new
    if tasks := check_names(source):
        fold(new, f"Run this cell to check {', '.join(tasks)}")
    elif cell.get("metadata", {}).get("jupyter", {}).get("source_hidden"):
        new.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    return new


def student_version(path: Path) -> NotebookNode:
    """The notebook without solutions, hidden checks or outputs, and with its checks folded.

    It is built afresh from the cells' text, so nothing comes along in metadata.
    """
    cells = [
        _student_cell(cell, number, f"{path.name}, cell {number}")
        for number, cell in enumerate(read(path).cells, 1)
    ]
    written = [cell for cell in cells if cell.source]
    return nbformat.v4.new_notebook(cells=written, metadata={"kernelspec": _KERNEL})


def solved_version(path: Path) -> NotebookNode:
    """The code of the student version, with the solutions filled in. Cells keep their places."""
    solved = nbformat.v4.new_notebook(metadata={"kernelspec": _KERNEL})
    for number, cell in enumerate(read(path).cells, 1):
        lines = read_lines(cell, f"{path.name}, cell {number}") if cell.cell_type == "code" else []
        solved.cells.append(nbformat.v4.new_code_cell(blanked(lines, True, keep_solutions=True)))
    return solved
