"""The parts that every lesson has, and its diagrams."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from tfdata_kit.course.notebooks import bundled, read
from tfdata_kit.samples import NOTEBOOKS

LESSONS = [path for path in bundled() if re.match(r"(?!00)\d\d_", path.name)]
CHOICE = r"<details><summary>(?!Hint<).*?</summary>\n\n\*\*(Yes|No)\.\*\* \S.*?\n\n</details>\n?"
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def prose(path):
    return "\n\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")


def questions(text):
    """The verdicts of each run of folded choices."""
    runs = (run[0] for run in re.finditer(f"(?:{CHOICE})+", text, re.DOTALL))
    return [re.findall(CHOICE, run, re.DOTALL) for run in runs]


@every_lesson
def test_a_lesson_has_its_parts(path):
    text = prose(path)
    for part in "**You will be able to**", "**You need**", "**Time:**", "**Official pages:**":
        assert part in text
    diagrams = re.findall(r"!\[(.*)\]\(figures/.*\.svg\)", text)
    assert diagrams and all(len(alt.split()) > 7 for alt in diagrams)


@every_lesson
def test_its_questions_can_be_answered(path):
    body, closing = prose(path).split("## Check yourself")
    assert len(questions(body)) >= body.count("**Predict") > 0
    assert len(questions(closing)) == 3
    for verdicts in questions(body + closing):
        assert verdicts.count("Yes") == 1 < len(verdicts)


@every_lesson
def test_its_checks_are_folded_and_stand_among_the_ideas(path):
    cells = read(path).cells
    checks = [n for n, cell in enumerate(cells) if cell.source.startswith("@kit.check")]
    assert all(cells[n].metadata.jupyter.source_hidden for n in checks)
    assert checks[0] < 0.6 * len(cells)


def test_the_diagrams_are_as_their_code_draws_them(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    figures = import_module("figures").all_figures()
    stored = {path.name: path.read_text("utf-8") for path in (NOTEBOOKS / "figures").iterdir()}
    assert stored == {name: canvas.svg() for name, canvas in figures.items()}
    shown = "".join(map(prose, bundled()))
    assert [name for name in stored if f"figures/{name})" not in shown] == []
