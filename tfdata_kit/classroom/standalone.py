"""Notebooks that need no file beside them, for Colab and its like."""

import base64
import html
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from ..course.prose import PICTURE, description_of, picture_address, target_of
from ..errors import KitError
from .data_files import Files
from .student_version import fold

MOST_DATA_BYTES = 10 * 2**20  # zipped; editors slow down on much larger cells
# Nothing, an option, or the kit's name in any spelling, with extras or a version but no "@ URL".
_NO_ADDRESS = re.compile(r"\s*(\Z|-|tfdata[-_.]+kit\s*(\[.*?\]\s*)?(\Z|[<>=!~;(]))", re.IGNORECASE)

_INSTALL = """\
import importlib.util
import subprocess
import sys

if importlib.util.find_spec("tfdata_kit") is None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", {requirement!r}], check=True)
    importlib.invalidate_caches()"""
_UNPACK = '''\
import base64
import io
import os
import zipfile

_packed = """
{packed}
"""
with zipfile.ZipFile(io.BytesIO(base64.b64decode(_packed))) as _files:
    _files.extractall(members=[name for name in _files.namelist() if not os.path.exists(name)])'''
_SHOW = """\
import IPython.display

IPython.display.HTML({picture!r})"""


def _attachment_address(target: str, cell: NotebookNode) -> str | None:
    for name, contents in cell.get("attachments", {}).items():
        # Editors differ in whether a space is %20 in the name, in the link, or in both.
        if unquote(target) == f"attachment:{unquote(name)}":
            for kind, data in contents.items():
                return f"data:{kind};base64,{data}"
    return None


def _diagram_cell(address: str, description: str) -> NotebookNode:
    picture = f'<img alt="{html.escape(description)}" style="max-width: 100%" src="{address}">'
    cell = fold(new_code_cell(_SHOW.format(picture=picture)), "Diagram")
    cell.outputs = [new_output("display_data", {"text/html": picture, "text/plain": description})]
    return cell


def _ends_in_listing(text: str) -> bool:
    return text.count("```") % 2 == 1


def _with_pictures(cell: NotebookNode, pictures: dict[str, Path]) -> Iterator[NotebookNode]:
    """A Markdown cell with its pictures inside it, or between the pieces of it.

    In Markdown, Colab shows neither attachments nor SVG. It shows both as a cell's output.
    """
    diagrams: list[NotebookNode] = []

    def embed(match: re.Match[str]) -> str:
        target = target_of(match)
        address = _attachment_address(target, cell)
        if target in pictures:
            address = picture_address(pictures[target])
        if address and address.startswith("data:image/svg"):
            diagrams.append(_diagram_cell(address, description_of(match)))
            return ""
        if address and match["target"]:
            return f"![{match['alt']}]({address})"
        return match[0].replace(target, address) if address else match[0]

    text = ""
    for paragraph in cell.source.split("\n\n"):
        in_listing = _ends_in_listing(text) or paragraph.startswith("```")
        text += (paragraph if in_listing else PICTURE.sub(embed, paragraph)) + "\n\n"
        # The cell is cut after a diagram's paragraph, but never within a fold or a listing.
        in_fold = text.count("<details") != text.count("</details>")
        if diagrams and not in_fold and not _ends_in_listing(text):
            yield from [new_markdown_cell(text.strip()), *diagrams]
            text = ""
            diagrams.clear()
    yield from [new_markdown_cell(text.strip()), *diagrams]


def _data_cell(files: Files) -> NotebookNode:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, file in files.items():
            archive.write(file, name)
            if packed.tell() > MOST_DATA_BYTES:
                raise KitError(
                    f"With {name}, the data is over {MOST_DATA_BYTES >> 20} MB zipped, which is "
                    "too much to put inside a notebook. Have the notebook download the data, or "
                    "hand out the folder without --install."
                )
    lines = base64.encodebytes(packed.getvalue()).decode().strip()
    return fold(new_code_cell(_UNPACK.format(packed=lines)), "Unpack the data")


def standalone(
    student: NotebookNode, requirement: str, files: Files, pictures: dict[str, Path]
) -> NotebookNode:
    """A student version with the kit's install, its `pictures` and its `files` inside it."""
    if _NO_ADDRESS.match(requirement):
        raise KitError(
            "--install needs the address of the kit's repository or wheel, such as "
            f"git+https://github.com/OWNER/NAME, not {requirement!r}. The name tfdata-kit on PyPI "
            "is not this project's."
        )
    install = new_code_cell(_INSTALL.format(requirement=requirement))
    cells = [fold(install, "Install tfdata-kit, if it is missing")]
    if files:
        cells.append(_data_cell(files))
    for cell in student.cells:
        cells += _with_pictures(cell, pictures) if cell.cell_type == "markdown" else [cell]
    return NotebookNode(student, cells=[cell for cell in cells if cell.source])
