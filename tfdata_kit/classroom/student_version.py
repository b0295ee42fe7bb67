"""A notebook as students get it, and as it is once they have solved it."""

import re
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode

from ..course.notebooks import check_names, is_parameters, read
from .markers import Line, read_lines, refuse_doubtful_tags, refuse_lookalikes

WRITE_HERE = "*Your answer here.*"
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def _indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _in_function(above: list[str], indent: str) -> bool:
    """Whether a `def` among the lines above encloses a line with this indent."""
    for line in reversed(above):
        code = line.lstrip()
        if not code or code.startswith(("#", ")")):  # ")" ends a signature of several lines
            continue
        if len(_indent_of(line)) < len(indent):
            if code.startswith(("def ", "async def ")):
                return True
            indent = _indent_of(line)
    return False


def _stub(above: list[str], indent: str, is_code: bool) -> str:
    if not is_code:
        return WRITE_HERE
    if _in_function(above, indent):
        return f'{indent}raise NotImplementedError("your code here")'
    # Raising here would stop Run All.
    return f"{indent}pass  # your code here" if indent else "# your code here"


def blanked(lines: list[Line], is_code: bool, keep_solutions: bool = False) -> str:
    """A cell's text with a stub for each solution, and without its hidden lines."""
    kept: list[str] = []
    for kind, group in groupby(lines, lambda line: line.kind):
        region = list(group)
        indent = _indent_of(region[0].text)
        if kind == "public" or (kind == "solution" and keep_solutions):
            kept += map(as_code, region)
        elif kind == "solution":
            stub = _stub(kept, indent, is_code)
            if kept[-1:] != [stub]:  # hidden lines may cut a solution in two
                kept.append(stub)
        elif is_code and "\n".join(kept).rstrip().endswith(":"):  # a block may not be empty
            kept.append(f"{indent}pass  # checked when graded")
    return "\n".join(kept).strip("\n")


def as_code(line: Line) -> str:
    """A line that Python can read: nbgrader's markers need not be comments."""
    return "" if line.is_marker and "#" not in line.text else line.text


def _hide_source(cell: NotebookNode) -> None:
    cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")


def fold(cell: NotebookNode, title: str) -> NotebookNode:
    """Show only `title` of a code cell until it is clicked, in JupyterLab and in Colab."""
    if not re.match(r"# ?@title|%%", cell.source):  # a cell magic must stay on the first line
        cell.source = f"# @title {' '.join(title.split())}\n{cell.source}"
    _hide_source(cell)
    return cell


def _student_cell(cell: NotebookNode, number: int, where: str) -> NotebookNode:
    is_code = cell.cell_type == "code"
    lines = read_lines(cell, where)
    refuse_lookalikes(lines, is_code, where)
    refuse_doubtful_tags(cell, lines, where)
    source = blanked(lines, is_code)
    make = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")
    new = make(source, id=f"cell-{number}")
    if is_parameters(cell):
        new.metadata.tags = ["parameters"]
    # An attachment that only a solution shows must stay behind.
    attachments = {
        name: data
        for name, data in cell.get("attachments", {}).items()
        if re.search(rf"attachment:{re.escape(unquote(name))}(?![\w.-])", unquote(source))
    }
    if attachments:
        new.attachments = attachments
    if not is_code or any(line.kind == "solution" for line in lines):
        return new
    if tasks := check_names(source):
        fold(new, f"Run this cell to check {', '.join(tasks)}")
    elif cell.get("metadata", {}).get("jupyter", {}).get("source_hidden"):
        _hide_source(new)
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
