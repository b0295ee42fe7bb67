"""The files beside a notebook that its text names, or that its code may reach."""

import ast
import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from ..errors import KitError
from .notebooks import called, syntax

_LINK = re.compile(r"""\]\(\s*<([^>]+)>|\]\(\s*([^)\s]+)|(?:src|href)\s*=\s*["']([^"']+)""")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[dsi]")
_JOINS = {"join", "joinpath", "Path"}
_LISTINGS = {"listdir", "scandir", "walk", "glob", "iglob", "rglob", "list_files"}
_MAGICS = {"system", "getoutput", "run_line_magic", "run_cell_magic"}


@dataclass(frozen=True)
class Mention:
    """Text in code that may mean files. In a computed name, `*` stands for the unknown parts."""

    text: str
    is_computed: bool = False


def _shape(node: ast.expr) -> str:
    """What is known of the name that an expression builds."""
    match node:
        case ast.Constant(value=str(text)):
            return _PLACEHOLDER.sub("*", text)
        case ast.JoinedStr(values=parts):
            return "".join(map(_shape, parts))
        case ast.BinOp(op=ast.Add()):
            return _shape(node.left) + _shape(node.right)
        case ast.BinOp(op=ast.Div()):
            return f"{_shape(node.left)}/{_shape(node.right)}"
        case ast.Call(args=[_, *_]) if called(node) in _JOINS:
            start = "*/" if called(node) == "joinpath" else ""
            return start + "/".join(map(_shape, node.args))
    return "*"


def _builds_name(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return called(node) == "joinpath" or (called(node) in _JOINS and len(node.args) > 1)
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div)
    return is_sum or isinstance(node, ast.JoinedStr)


def _lists_own_folder(call: ast.Call) -> bool:
    if called(call) not in _LISTINGS:
        return False
    return not call.args or getattr(call.args[0], "value", None) in (".", "./", "*", "./*")


def _module_files(module: str) -> list[Mention]:
    path = module.replace(".", "/")
    return [Mention(f"{path}.py"), Mention(f"{path}/*.py")]


def _mentions(node: ast.AST, is_piece: bool = False) -> Iterator[Mention]:
    """`is_piece` is true inside a computed name, whose pieces name no file by themselves."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and not is_piece:
        yield Mention(node.value)
        if _PLACEHOLDER.search(node.value):
            yield Mention(_shape(node), is_computed=True)
    elif isinstance(node, ast.Import):
        for alias in node.names:
            yield from _module_files(alias.name)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield from _module_files(node.module)
    elif isinstance(node, ast.Call) and called(node) in _MAGICS:
        command = " ".join(str(getattr(argument, "value", "")) for argument in node.args)
        yield from (Mention(word.strip("\"'")) for word in command.split())
    elif isinstance(node, ast.Call) and _lists_own_folder(node):
        yield Mention("*", is_computed=True)

    if isinstance(node, ast.expr) and _builds_name(node):
        shape = re.sub(r"\*+", "*", _shape(node))
        if not is_piece and re.search(r"\w\w", shape):
            yield Mention(shape, is_computed=True)
        is_piece = True
    elif isinstance(node, ast.Call) and called(node) not in _JOINS:
        is_piece = False  # as in open("a.txt").read() + "!"
    for child in ast.iter_child_nodes(node):
        yield from _mentions(child, is_piece)


def code_mentions(source: str) -> list[Mention]:
    """Whatever in a cell could name a file: strings, names built from strings, and imports."""
    try:
        return list(_mentions(syntax(source)))
    except SyntaxError:  # a cell for students to complete
        return [Mention(text) for text in re.findall(r"""["']([^"'\n]+)["']""", source)]


def links(prose: str) -> list[str]:
    """The targets of the links and pictures in Markdown."""
    return [unquote("".join(groups)) for groups in _LINK.findall(prose)]


def words(prose: str) -> list[str]:
    """What could be a file's name in a sentence."""
    quoted = re.findall(r"`([^`\n]+)`", prose)
    return quoted + re.findall(r"[\w./-]+\.\w+", prose)


def _is_path(text: str) -> bool:
    """A name needs a letter or digit of its own: "." or "/" in a string is not about files."""
    is_name = len(text) < 256 and "\0" not in text and bool(re.search(r"\w", text))
    return is_name and not Path(text).anchor


def _is_data(path: Path) -> bool:
    is_private = any(re.match(r"\.\w|__pycache__", part) for part in path.parts)
    return not is_private and path.suffix.lower() != ".ipynb"


def named(texts: Iterable[str], home: Path) -> set[Path]:
    """The files in `home` that these texts name outright, as relative paths. Never a notebook."""
    paths = (Path(os.path.normpath(text)) for text in texts if _is_path(text))
    return {path for path in paths if os.path.isfile(home / path) and _is_data(path)}


def within(folder: Path, home: Path) -> Iterator[Path]:
    """The data files at any depth of a folder. It and they are relative to `home`."""
    for parent, subfolders, names in os.walk(home / folder):
        subfolders[:] = [name for name in subfolders if _is_data(Path(name))]
        paths = (Path(os.path.relpath(os.path.join(parent, name), home)) for name in names)
        yield from (path for path in paths if _is_data(path) and (home / path).is_file())


def reached(mention: Mention, home: Path) -> set[Path]:
    """The files that a mention may mean as a folder, a pattern or a computed name."""
    text = mention.text
    if not _is_path(text) and mention != Mention("*", is_computed=True):
        return set()
    if not mention.is_computed and os.path.isdir(home / text):
        return set(within(Path(text), home))
    if not mention.is_computed and not (re.search(r"[*?[]", text) and re.search(r"\w\w", text)):
        return set()
    found: set[Path] = set()
    # The unknown start of a name may be the notebook's own folder.
    for pattern in {text, text.removeprefix("*/")}:
        with suppress(OSError, re.error):
            for match in glob.glob(pattern, root_dir=home, recursive=True):
                found |= named([match], home) or set(within(Path(match), home))
    return found


def refuse_outsiders(files: Iterable[Path], notebook: Path) -> None:
    for file in sorted(files):
        if ".." in file.parts:
            raise KitError(
                f"{notebook.name} uses {file}, which is outside its folder. "
                "Move the file beside the notebook."
            )


def all_reachable(path: Path, notebook: NotebookNode) -> set[Path]:
    """Every file that the code of the notebook at `path`, or a module of its own, may read."""
    home = path.parent
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    files: set[Path] = set()
    while sources:
        mentions = code_mentions(sources.pop())
        found = named((m.text for m in mentions if not m.is_computed), home)
        refuse_outsiders(found, path)
        found = found.union(*(reached(mention, home) for mention in mentions))
        found = {file for file in found - files if ".." not in file.parts}
        modules = (home / file for file in found if file.suffix == ".py")
        sources += [module.read_text(encoding="utf-8", errors="replace") for module in modules]
        files |= found
    return files
