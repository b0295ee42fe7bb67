"""The links and pictures in a notebook's Markdown."""

import html
import mimetypes
import os
import re
from pathlib import Path

from nbformat import NotebookNode

from ..pictures.picture import data_url

# A picture, written as ![alt](target) or as an <img> tag.
PICTURE = re.compile(
    r"""!\[(?P<alt>(?:[^][]|\[[^][]*\])*)\]\(\s*<?(?P<target>[^)\s>]+)[^)]*\)"""
    r"""|<img\b(?:"[^"]*"|'[^']*'|[^>"'])*>"""
)
_NOTEBOOK_LINK = re.compile(
    r"\[(?P<words>[^]]+)\]\([\w./]*?(?P<file>\w+\.ipynb)(?P<section>#[^)]*)?\)"
)


def markdown_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "markdown"]


def relink(notebook: NotebookNode, beside: set[str]) -> None:
    """Point links at the notebooks that lie `beside` this one, and make the others plain text."""

    def rewritten(link: re.Match[str]) -> str:
        if link["file"] not in beside:
            return link["words"]
        return f"[{link['words']}]({link['file']}{link['section'] or ''})"

    for cell in markdown_cells(notebook):
        cell.source = _NOTEBOOK_LINK.sub(rewritten, cell.source)


def _attribute(tag: str, name: str) -> str:
    match = re.search(rf"""\s{name}\s*=\s*(["'])(.*?)\1""", tag, re.DOTALL)
    return html.unescape(match[2]) if match else ""


def target_of(picture: re.Match[str]) -> str:
    return picture["target"] or _attribute(picture[0], "src")


def description_of(picture: re.Match[str]) -> str:
    return picture["alt"] or _attribute(picture[0], "alt")


def picture_targets(prose: str) -> list[str]:
    """Where the pictures come from, as it is written there."""
    return [target_of(picture) for picture in PICTURE.finditer(prose)]


def picture_address(path: Path) -> str | None:
    """A picture file as a `data:` address, or None if there is no such picture."""
    kind = mimetypes.guess_type(path)[0] or ""
    if not kind.startswith("image/") or not os.path.isfile(path):
        return None
    return data_url(path.read_bytes(), kind)
