"""Student versions of notebooks."""

import ast
import glob
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from ..errors import KitError
from ..samples import NOTEBOOKS
from .notebooks import (
    bundled,
    find,
    has_solutions,
    is_parameters,
    is_solution,
    read,
    regions,
    syntax,
)

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


@dataclass(frozen=True)
class Handout:
    """The files written, and those that were there already and were left as they are."""

    folder: Path
    written: list[Path]
    kept: list[Path]

    def __str__(self) -> str:
        kept = f" Kept {len(self.kept)} that were already there." if self.kept else ""
        return f"Wrote {len(self.written)} files to {self.folder}.{kept}"


def _in_function(lines: list[str], indent: str) -> bool:
    for line in reversed(lines):
        depth = len(line) - len(line.lstrip())
        if line.strip() and line.strip()[0] not in "#)" and depth < len(indent):
            if line.lstrip().startswith(("def ", "async def ")):
                return True
            indent = indent[:depth]
    return False


def _blanked(cell: NotebookNode, where: str) -> str:
    parts = regions(cell.source, where)
    is_code = cell.cell_type == "code"
    if len(parts) == 1 and is_solution(cell):
        return "# your code here" if is_code else "*Your answer here.*"
    lines: list[str] = []
    for part in parts:
        opens_block = is_code and "\n".join(lines).rstrip().endswith(":")
        if not part.kind:
            lines += part.lines
        elif part.kind == "hidden":
            lines += [f"{part.indent}pass  # checked when graded"] if opens_block else []
        elif not is_code:
            lines.append("*Your answer here.*")
        elif _in_function(lines, part.indent):
            lines.append(f'{part.indent}raise NotImplementedError("your code here")')
        else:  # raising here would stop Run All
            lines.append(f"{part.indent}{'pass  ' * bool(part.indent)}# your code here")
    return "\n".join(lines).strip("\n")


def student_version(path: Path) -> NotebookNode:
    """The notebook without solutions, hidden checks or outputs.

    It is built afresh from the cells' text, so nothing comes along in metadata.
    """
    student = nbformat.v4.new_notebook(metadata={"kernelspec": _KERNEL})
    for number, cell in enumerate(read(path).cells, 1):
        if source := _blanked(cell, f"{path.name}, cell {number}"):
            new = getattr(nbformat.v4, f"new_{cell.cell_type}_cell")(source, id=f"cell-{number}")
            if is_parameters(cell):
                new.metadata.tags = ["parameters"]
            attached = cell.get("attachments", {}).items()
            if used := {name: data for name, data in attached if f"attachment:{name}" in source}:
                new.attachments = used
            student.cells.append(new)
    return student


def _mentions(notebook: NotebookNode) -> Iterator[str]:
    """Whatever in a notebook could name a file: strings, imports and links."""
    for cell in notebook.cells:
        if cell.cell_type != "code":
            yield from re.findall(r"(?:\]\(|src=\")([^)\"]+)", cell.source)
            continue
        with suppress(SyntaxError):
            for node in ast.walk(syntax(cell.source)):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value
                elif isinstance(node, ast.Import):
                    yield from (f"{alias.name}.py" for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield f"{node.module}.py"


def _files(names: Iterable[str], home: Path) -> set[Path]:
    """The files that these names reach from `home`, as relative paths. Never a notebook."""
    found: set[Path] = set()
    for name in names:
        # A name needs a letter or digit of its own: "*" or "." in a string is not about files.
        if len(name) > 255 or "\0" in name or not re.search(r"\w", name) or Path(name).anchor:
            continue
        for match in glob.glob(glob.escape(name), root_dir=home) or glob.glob(name, root_dir=home):
            inside = (home / match).rglob("*") if (home / match).is_dir() else [home / match]
            found |= {path.relative_to(home) for path in inside if path.is_file()}
    visible = (p for p in found if not any(re.match(r"\.\w|__pycache__", x) for x in p.parts))
    return {path for path in visible if path.suffix != ".ipynb"}


def data_files(path: Path, notebook: NotebookNode) -> set[Path]:
    """The files beside the notebook at `path` that `notebook`, a version of it, names."""
    files = _files(_mentions(notebook), path.parent)
    if outside := sorted(file for file in files if ".." in file.parts):
        raise KitError(
            f"{path.name} uses {outside[0]}, which is outside its folder. "
            "Move the file beside the notebook."
        )
    return files


def _is_named(file: Path, text: str) -> bool:
    """Whether `text` has this whole relative path, and not just a longer one that ends in it."""
    return bool(re.search(rf"(?<![\w./-])(\./)?{re.escape(file.as_posix())}(?!\.?[\w-])", text))


def _student_files(path: Path, student: NotebookNode) -> set[Path]:
    """The data that students are told of, less any file that only a hidden check names."""
    teacher = read(path)
    text = "\n".join(cell.source for cell in student.cells)
    hidden = "\n".join(
        line
        for cell in teacher.cells
        for region in regions(cell.source, path.name)
        for line in region.lines
        if region.kind == "hidden"
    )
    told = {file for file in data_files(path, teacher) if _is_named(file, text)}
    return told | {file for file in data_files(path, student) if file.name not in hidden}


def _write(folder: Path, contents: dict[Path, NotebookNode | Path]) -> Handout:
    done = Handout(folder, [], [])
    for name, content in contents.items():
        target = folder / name
        if target.exists():
            done.kept.append(target)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        else:
            nbformat.write(content, target)
        done.written.append(target)
    return done


def handout(folder: Path, names: Sequence[str] = ()) -> Handout:
    """Write student versions of the named notebooks, or of the whole course. Overwrites nothing."""
    contents: dict[Path, NotebookNode | Path] = {}
    course = bundled()
    paths = list(dict.fromkeys(map(find, names))) or course
    for path in paths:
        name = Path(path.name) if names else path.relative_to(NOTEBOOKS)
        if name in contents:
            raise KitError(f"Two notebooks are called {name}. Rename one.")
        contents[name] = student = student_version(path)
        if (folder / name).exists() and has_solutions(folder / name):
            raise KitError(f"{folder / name} holds solutions. Hand out to another folder.")
        if path not in course:  # the bundled ones get their data from kit.sample
            contents |= {file: path.parent / file for file in _student_files(path, student)}
        elif names:
            _relink(student, {other.name for other in paths})
    return _write(folder, contents)


def _relink(notebook: NotebookNode, beside: set[str]) -> None:
    """Point links at the notebooks handed out beside this one, and make the others plain text."""
    link = re.compile(r"\[([^]]+)\]\([\w./]*?(\w+\.ipynb)\)")
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = link.sub(
                lambda m: f"[{m[1]}]({m[2]})" if m[2] in beside else m[1], cell.source
            )


def copy_course(folder: Path) -> Handout:
    """The student version of everything, with the worked notebooks under solutions/."""
    contents: dict[Path, NotebookNode | Path] = {}
    for path in bundled():
        name = path.relative_to(NOTEBOOKS)
        contents |= {name: student_version(path), "solutions" / name: path}
    return _write(folder, contents)
