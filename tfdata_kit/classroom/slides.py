"""A preprocessor for nbconvert, which takes out of a deck what only makes sense in a notebook."""

import re

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode

from .markers import read_lines
from .student_version import blanked

_ABOUT_A_WIDGET = re.compile(r"^\*\*Try it:\*\*.*", re.MULTILINE)
# A sentence ends at a full stop before a space, so not at the one in `kit.show`.
_SENTENCE = re.compile(r"\S.*?(?:[.?!][)*]*(?: +|$)|$)", re.MULTILINE)
_ABOUT_A_FOLDED_CELL = re.compile(r"\bfolded\b", re.IGNORECASE)


def _unless_about_a_folded_cell(sentence: re.Match[str]) -> str:
    return "" if _ABOUT_A_FOLDED_CELL.search(sentence[0]) else sentence[0]


class ForSlides(Preprocessor):
    """Leaves out solution markers, "Try it" paragraphs and sentences about folded cells."""

    def preprocess_cell(
        self, cell: NotebookNode, resources: dict[str, object], index: int
    ) -> tuple[NotebookNode, dict[str, object]]:
        if cell.cell_type == "code":
            lines = [line for line in read_lines(cell, f"cell {index + 1}") if not line.is_marker]
            cell.source = blanked(lines, is_code=True, keep_solutions=True)
        else:
            prose = _ABOUT_A_WIDGET.sub("", cell.source)
            cell.source = _SENTENCE.sub(_unless_about_a_folded_cell, prose)
        return cell, resources
