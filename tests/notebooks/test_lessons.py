"""The parts that every lesson has, and its diagrams."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell

from tfdata_kit.classroom.slides import ForSlides
from tfdata_kit.course.notebooks import bundled, find, is_parameters, read
from tfdata_kit.samples import NOTEBOOKS

LESSONS = [path for path in bundled() if re.match(r"(?!00)\d\d_", path.name)]
CHOICE = (
    r"<details><summary>(?!Hint<).*?</summary>\n\n\*\*(Right|Wrong)\.\*\* \S.*?\n\n</details>\n?"
)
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
        assert verdicts.count("Right") == 1 < len(verdicts)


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


@every_lesson
def test_a_figure_that_nbval_passes_over_is_held_by_an_assertion(path):
    cells = read(path).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    figure = r"≈(?![\d.]+ s\b)|s/step"  # but not a time, on which no test may depend
    varying = [n for n, cell in enumerate(code) if re.search(figure, str(cell.outputs))]
    for n in varying:  # a plot may stand between the figure and its assertion
        assert any(re.search("assert |@kit.check", cell.source) for cell in code[n : n + 3]), n
    if varying:
        names = {}
        exec(next(cell.source for cell in cells if is_parameters(cell)), names)
        set_up = next(cell.source for cell in cells if "def usual_settings" in cell.source)
        exec(set_up[set_up.index("def usual_settings") :], names)
        assert names["usual_settings"]()


@every_lesson
def test_what_serves_only_the_tests_is_folded(path):
    for cell in read(path).cells:
        if cell.cell_type == "code" and re.search(r"usual_settings\(|kit\.record\(", cell.source):
            assert cell.metadata.get("jupyter", {}).get("source_hidden"), cell.source


@every_lesson
def test_a_slide_has_one_diagram_or_question_and_no_check(path):
    slides = []
    for cell in read(path).cells:
        kind = cell.metadata.slideshow.slide_type
        if kind == "slide":
            slides.append("")
        if kind != "skip":
            slides[-1] += cell.source
    assert "@kit.check" not in "".join(slides)
    assert max(slide.count("](figures/") for slide in slides) == 1
    assert max(slide.count("**Right.**") for slide in slides) == 1


def test_a_slide_keeps_the_sentences_beside_one_about_a_folded_cell():
    text = "Call `kit.show`. The folded cell has `tf.roll` in it. Look!\n\n**Try it:** press it."
    cell, _ = ForSlides().preprocess_cell(new_markdown_cell(text), {}, 0)
    assert cell.source.strip() == "Call `kit.show`. Look!"


def test_the_guides_command_makes_a_deck(tmp_path):
    guide = (Path(__file__).parents[2] / "docs/instructors.md").read_text(encoding="utf-8")
    words = re.search(r"```sh\njupyter (.*?)```", guide, re.DOTALL)[1].replace("\\", "").split()
    words[words.index("solutions/11_order_matters.ipynb")] = str(find("11"))
    command = [sys.executable, "-m", *words, f"--output-dir={tmp_path}"]
    subprocess.run(command, check=True, capture_output=True)
    deck = BeautifulSoup((tmp_path / "11_order_matters.slides.html").read_bytes(), "html.parser")
    assert len(deck.select(".slides > section")) > 30
    assert "kit.trace" in deck.text
    assert "kit.check" not in deck.text and "draw_order" not in deck.text
    assert [words for words in ("SOLUTION", "Try it", "folded") if words in deck.body.text] == []
    verdicts = deck("strong", string="Right.")
    assert verdicts and all(verdict.find_parent("details") for verdict in verdicts)
