"""Find and read notebooks, and the regions that their markers set apart."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from ..errors import KitError, suggest
from ..samples import NOTEBOOKS

MOST_BYTES = 100 * 2**20
_MARKER = re.compile(
    r"(\s*)(?:#+|<!--|=+)\s*(BEGIN|END)[\s_]+(SOLUTION|HIDDEN[\s_]+TESTS?|MARK SCHEME)\b.*", re.I
)
# Wider than a marker, since a misspelt one still has an answer behind it.
_SECRET = re.compile(
    r'"solution": *true|(#|<!--|=)\s*(BEGIN|END)[\s_]+(SOLUTION|HIDDEN|MARK SCHEME)', re.I
)


@dataclass(frozen=True)
class Region:
    """Lines of a cell: public (`kind` is ""), a "solution" or "hidden" checks."""

    kind: str
    indent: str
    lines: list[str]


def bundled() -> list[Path]:
    """The start page, lessons, labs and runs."""
    return sorted(path for path in NOTEBOOKS.rglob("*.ipynb") if path.parent.name[0] != ".")


def find(name: str | Path) -> Path:
    """A notebook from its path, or a bundled one from its name or number (`02`, `lab1`)."""
    if Path(name).is_file():
        return Path(name)
    known = {path.stem: path for path in bundled()}
    wanted = str(name).removeprefix("labs/").removeprefix("runs/").removesuffix(".ipynb")
    for stem, path in known.items():
        if wanted in (stem, stem.split("_")[0]):
            return path
    raise KitError(f"There is no notebook {str(name)!r}. {suggest(wanted, known)}")


def read(path: Path) -> NotebookNode:
    """A notebook, or a `KitError` that says why the file is not one."""
    if path.stat().st_size > MOST_BYTES:
        raise KitError(f"{path.name} is over {MOST_BYTES >> 20} MB. Clear its outputs and save it.")
    try:
        saved = nbformat.reader.reads(path.read_text(encoding="utf-8-sig"))
        notebook = nbformat.convert(saved, 4)
        if not all(cell.cell_type and isinstance(cell.source, str) for cell in notebook.cells):
            raise ValueError("a cell has no text")
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise KitError(f"{path.name} is not a Jupyter notebook: {str(error)[:100]}") from None
    return notebook


def syntax(source: str) -> ast.Module:
    """A cell's syntax tree, with IPython's magics turned into calls."""
    return ast.parse(TransformerManager().transform_cell(source))


def is_parameters(cell: NotebookNode) -> bool:
    return "parameters" in cell.get("metadata", {}).get("tags", [])


def is_solution(cell: NotebookNode) -> bool:
    """Whether nbgrader's metadata makes this an answer cell: all of it, if it has no markers."""
    return bool(cell.get("metadata", {}).get("nbgrader", {}).get("solution"))


def has_solutions(path: Path) -> bool:
    """Whether a file has a marker or an answer cell. It need not be a sound notebook."""
    return bool(_SECRET.search(path.read_text(encoding="utf-8", errors="replace")))


def regions(source: str, where: str) -> list[Region]:
    """A cell split at nbgrader's markers. Unpaired markers are refused: they would leak answers."""
    found = [Region("", "", [])]
    for line in source.splitlines():
        if not (marker := _MARKER.fullmatch(line)):
            found[-1].lines.append(line)
            continue
        kind = "solution" if marker[3].upper() == "SOLUTION" else "hidden"
        begins = marker[2].upper() == "BEGIN"
        if found[-1].kind != ("" if begins else kind):
            raise KitError(
                f"{where}: {line.strip()!r} has no partner. Pair each BEGIN with an END."
            )
        found.append(Region(kind if begins else "", marker[1], []))
    if found[-1].kind:
        raise KitError(f"{where}: a BEGIN marker has no END. Close it in the same cell.")
    if stray := re.search(
        r"#{3} *(BEGIN|END) (SOLUTION|HIDDEN)",
        "\n".join(line for region in found if not region.kind for line in region.lines),
    ):
        raise KitError(f"{where}: {stray[0]!r} shares its line with other text. Give it its own.")
    return found
