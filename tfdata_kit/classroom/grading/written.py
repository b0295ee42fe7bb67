"""The questions that a lab asks in prose, and what each student wrote for them."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from ...course.notebooks import read
from ...course.prose import PICTURE
from ...errors import KitError
from ..markers import read_lines
from ..student_version import WRITE_HERE, blanked
from .work import Work

_UNIT = r"(?:point|mark|pt)s?\b\.?"
_AMOUNT = r"(?:[\d½¼¾]|\b(?:half|half a|one|two|three|four|five|six|seven|eight|nine|ten))"
# What seems to state points: a bracket with an amount beside the unit, or a line that ends so.
_ABOUT_POINTS = re.compile(
    rf"[(\[][^][()]*(?:{_AMOUNT}\s*{_UNIT}|\b{_UNIT}:\s*\d)[^][()]*[)\]]"
    rf"|\S*\d\s*{_UNIT}(?<!\.)[*_ ]*$",
    re.IGNORECASE | re.MULTILINE,
)
_POINTS = re.compile(rf"[(\[]\s*(\d+(?:[.,]\d\d?)?)\s*{_UNIT}\s*[)\]]", re.IGNORECASE)
_LINE, _COMMENT = re.compile(r".*\S.*\n+"), re.compile(r"(?m)^ *#.*\n")
_HINT = re.compile(r"(?s)<details.*?</details>")
_ADDRESSES = re.compile(r"\]\([^)]*\)|[][]|src=\S+")


@dataclass(frozen=True)
class Question:
    heading: str
    text: str


@dataclass(frozen=True)
class Questions:
    """A lab's questions, and the lines of its student version that hold any words.

    `owners` has the question that each line stands under. A question reaches from its own text,
    past its blank and any hint, to the next question or heading.
    """

    each: list[Question]
    lines: list[str]
    owners: list[Question | None]

    def answer(self, question: Question, work: Work, code_answers: set[str]) -> str:
        """All that the student added under a question.

        Editors renumber cells, and students add their own. So the handout's text places it.
        """
        lines = _lines_of(work, code_answers)
        matcher = SequenceMatcher(None, self.lines, list(map(_words, lines)), autojunk=False)
        if matcher.ratio() < 0.1:  # it is some other notebook, or none
            return f"(The question was not found. Look in {work.file}.)"
        added = ""
        for change, start, end, own_start, own_end in matcher.get_opcodes():
            if change != "equal" and question in self.owners[max(start - 1, 0) : end]:
                added += "".join(lines[own_start:own_end])
        return PICTURE.sub("[a picture]", added).strip() or "(no answer)"


def _lines_of(work: Work, code_answers: set[str]) -> list[str]:
    """A notebook's lines, without blanks, folded cells and the code that answers other tasks."""
    tasks = {statement.cell for statement in work.statements if statement.binds & code_answers}
    lines = []
    for number, source in enumerate(work.cells, 1):
        if not source.startswith("# @title"):
            wanted = _COMMENT if number in tasks else _LINE  # a comment may be a written answer
            lines += wanted.findall(source.replace(WRITE_HERE, "") + "\n\n")
    return lines


def _words(line: str) -> str:
    """A line without the addresses of its links and pictures, which a handout may rewrite."""
    return _ADDRESSES.sub("", line).strip()


def _points(asked: str, default: float, where: str) -> float:
    if readable := _POINTS.findall(asked):
        return float(readable[-1].replace(",", "."))
    if unclear := _ABOUT_POINTS.search(asked):
        raise KitError(
            f"{where}: cannot read {unclear[0]!r} as a question's points. State them in a bracket "
            "of their own, as in (2.5 points)."
        )
    return default


def read_questions(path: Path) -> Questions:
    """Each solution in prose is a question, asked by the text above it."""
    questions: list[Question] = []
    lines: list[str] = []
    owners: list[Question | None] = []
    owner, asked, start = None, "", 0
    for number, cell in enumerate(read(path).cells, 1):
        is_code = cell.cell_type == "code"
        where = f"{path.name}, cell {number}"
        pieces = blanked(read_lines(cell, where), is_code).split(WRITE_HERE)
        for blanks_above, piece in enumerate(map(str.strip, pieces)):
            if blanks_above:
                stated = cell.get("metadata", {}).get("nbgrader", {}).get("points", 1)
                points = _points(asked, stated, where)
                owner = Question(f"Written {len(questions) + 1} (max {points:g})", asked)
                questions.append(owner)
                lines.append(WRITE_HERE)
                owners[start:] = [owner] * len(lines[start:])
                start = len(lines)
            if not is_code and (text := _HINT.sub("", piece).strip()):
                asked, start = text, len(lines)
            for line in _LINE.findall(piece + "\n"):
                if not is_code and line.startswith("#"):
                    owner = None
                lines.append(_words(line))
                owners.append(owner)
                if blanks_above and "</details>" in line:  # the hint of the question above
                    start = len(lines)
    return Questions(questions, lines, owners)
