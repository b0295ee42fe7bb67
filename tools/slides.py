"""Give a lesson the metadata from which nbconvert makes a deck. `make refresh` calls this.

A slide holds one idea, diagram or question, so prose that has several is cut into several cells.
"""

import base64
import io
import math
import re

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from PIL import Image

from tfdata_kit.course.notebooks import is_parameters

# In the pixels of a slide, which is 1240 by 700.
ROOM, PROSE_LINE, CODE_LINE, DIAGRAM = 660, 30, 23, 280
LETTERS_IN_A_LINE = 105
# A blank line inside code or inside a folded answer does not end a paragraph.
PARAGRAPH = re.compile(r"(?:```.*?```|<details>.*?</details>|[^\n]|\n(?!\n))+", re.DOTALL)
ASIDES = "**A good place to stop", "**Official pages"
FOLDED = "hide-input"  # the tag by which nbconvert is told to show only a cell's output


def is_heading(paragraph: str) -> bool:
    return paragraph.startswith("#")


def is_question(text: str) -> bool:
    return "**Right.**" in text


def parts(before: str, paragraph: str) -> bool:
    """Whether two paragraphs in a row belong on different slides."""
    if is_heading(before):
        return False
    ends_one = is_question(before) or before.startswith(("![", ASIDES[0]))
    return ends_one or is_heading(paragraph) or paragraph.startswith(ASIDES)


def cut(cell: NotebookNode) -> list[NotebookNode]:
    """A cell of prose as one cell for each slide."""
    first, *others = (paragraph.strip("\n") for paragraph in PARAGRAPH.findall(cell.source))
    pieces = [[first]]
    for paragraph in filter(None, others):
        if parts(pieces[-1][-1], paragraph):
            pieces.append([])
        pieces[-1].append(paragraph)
    ids = [cell.id, *(f"{cell.id}-{number}" for number in range(1, len(pieces)))]
    texts = map("\n\n".join, pieces)
    return [new_markdown_cell(text, id=own) for text, own in zip(texts, ids, strict=True)]


def is_folded(cell: NotebookNode) -> bool:
    return cell.metadata.get("jupyter", {}).get("source_hidden", False)


def is_left_out(cell: NotebookNode) -> bool:
    if cell.cell_type == "markdown":
        return cell.source.startswith(ASIDES)
    shows_nothing = is_folded(cell) and (not cell.outputs or cell.source.startswith("# Tests"))
    return shows_nothing or is_parameters(cell) or "@kit.check" in cell.source


def output_height(output: NotebookNode) -> int:
    data = output.get("data", {})
    if "image/png" in data:
        return Image.open(io.BytesIO(base64.b64decode(data["image/png"]))).height
    return CODE_LINE * len(output.get("text", data.get("text/plain", "")).splitlines())


def height(cell: NotebookNode) -> int:
    """Roughly how much of a slide a cell takes."""
    if cell.cell_type == "code":
        lines = 0 if is_folded(cell) else len(cell.source.splitlines())
        return CODE_LINE * (lines + 2) + sum(map(output_height, cell.outputs))
    in_view = re.sub(r"</summary>.*?</details>", "", cell.source, flags=re.DOTALL)
    lines = sum(math.ceil(len(line) / LETTERS_IN_A_LINE) for line in in_view.splitlines())
    return PROSE_LINE * (lines + 2) + DIAGRAM * cell.source.count("](figures/")


def begins_a_slide(cell: NotebookNode, before: NotebookNode, after: NotebookNode | None) -> bool:
    # The title stands alone, and so does a question, whose answer must not be in view.
    if before.source.startswith("# ") and before.cell_type == "markdown":
        return True
    if is_question(before.source):
        return True
    if cell.cell_type == "code":
        return False
    # A remark on a result stays with it, unless it also leads to more code.
    leads_on = after is not None and after.cell_type == "code"
    stands_alone = is_heading(cell.source) or is_question(cell.source) or "![" in cell.source
    return leads_on or stands_alone


def mark_slides(notebook: NotebookNode) -> None:
    cells = [cut(cell) if cell.cell_type == "markdown" else [cell] for cell in notebook.cells]
    notebook.cells = [cell for pieces in cells for cell in pieces]
    for cell in notebook.cells:
        cell.metadata.slideshow = {"slide_type": "skip"}

    shown = [cell for cell in notebook.cells if not is_left_out(cell)]
    used = ROOM
    for before, cell, after in zip([shown[0], *shown], shown, [*shown[1:], None], strict=False):
        if begins_a_slide(cell, before, after) or used + height(cell) > ROOM:
            kind, used = "slide", 0
        elif cell.cell_type == "markdown" or "BEGIN SOLUTION" in cell.source:
            kind = "fragment"  # which appears at the next press of a key
        else:
            kind = "-"
        cell.metadata.slideshow = {"slide_type": kind}
        used += height(cell)
        if is_folded(cell):
            cell.metadata.tags = [FOLDED]
