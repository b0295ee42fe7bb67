"""A written answer is found wherever the student put it."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from tfdata_kit import KitError
from tfdata_kit.classroom.grading.sent_files import on_disk
from tfdata_kit.classroom.grading.work import read_work
from tfdata_kit.classroom.grading.written import read_questions
from tfdata_kit.course.notebooks import read

SOLUTION = "<!-- BEGIN SOLUTION -->\nSECRET\n<!-- END SOLUTION -->"
BLANK = "*Your answer here.*"
HINT = "<details><summary>Hint</summary>\n\nThink of {}.\n\n</details>"
NONE = "(no answer)"


@pytest.fixture(params=[[], ["--install", "git+https://github.com/OWNER/NAME"]], ids=["", "Colab"])
def lab(request, handout, tmp_path, write_notebook):
    (tmp_path / "a.svg").write_text("<svg/>")
    path = write_notebook(
        tmp_path / "lab.ipynb",
        f"md:Why shuffle? (3 points) See [lesson 11](11_order.ipynb).\n\n![A](a.svg)\n\n{SOLUTION}",
        "### BEGIN SOLUTION\nx = 1\n### END SOLUTION",
        "md:Why cache?",
        f"md:{SOLUTION}\n\n{HINT.format('time')}\n\nAnd why not?\n\n{SOLUTION}",
        f"md:{HINT.format('memory')}",
        "md:## Handing in",
    )
    handout(tmp_path / "out", path, "--data", "a.svg", *request.param)
    questions, notebook = read_questions(path), read(tmp_path / "out/lab.ipynb")

    def answers():
        nbformat.write(notebook, tmp_path / "mine.ipynb")
        work = read_work(on_disk(tmp_path / "mine.ipynb", ("mine.ipynb",)))
        return [questions.answer(question, work, {"x"}) for question in questions.each]

    return questions, notebook.cells, answers


def test_a_question_has_its_text_and_points(lab):
    questions, _, answers = lab
    headings = [one.heading for one in questions.each]
    assert headings == ["Written 1 (max 3)", "Written 2 (max 1)", "Written 3 (max 1)"]
    assert [one.text[:12] for one in questions.each] == [
        "Why shuffle?",
        "Why cache?",
        "And why not?",
    ]
    assert answers() == [NONE] * 3


def test_answers_may_replace_the_blank_follow_it_or_have_a_cell(lab):
    _, cells, answers = lab
    first, last = (cell for cell in cells if BLANK in cell.source)
    code = next(cell for cell in cells if cell.source == "# your code here")
    code.source = "x = 2"
    cells.insert(cells.index(first) + 1, new_markdown_cell("To mix.\n\nWhy cache? See below."))
    last.source = last.source.replace(BLANK, "For *speed*.", 1) + " Memory."
    assert answers() == [
        "To mix.\n\nWhy cache? See below.",
        "For *speed*.",
        "Memory.",
    ]


def test_an_answer_may_stand_under_the_hint_or_in_a_code_cell(lab):
    _, cells, answers = lab
    first, last = (cell for cell in cells if BLANK in cell.source)
    last.source = last.source.replace("</details>", "</details>\n\nFor speed.")
    cells.append(new_markdown_cell("Goodbye."))
    assert answers() == [NONE, "For speed.", NONE]
    cells.insert(cells.index(first) + 1, new_code_cell("It varies the batches."))
    cells.insert(-2, new_code_cell("# It may not fit."))
    assert answers() == ["It varies the batches.", "For speed.", "# It may not fit."]


def test_a_notebook_without_the_questions_is_not_called_unanswered(lab):
    _, cells, answers = lab
    cells[:] = [new_markdown_cell("1. For variety.")]
    assert answers() == ["(The question was not found. Look in mine.ipynb.)"] * 3


POINTS = {
    "[3 points]": 3,
    "(2,5 points)": 2.5,
    "**(0.5 Marks)**": 0.5,
    "(4pts)": 4,
    f"(2 points)\n\n{HINT.format('3 data points')}": 2,
    "(Use floating point.)": 1,
    "Plot 100 points.": 1,
}


@pytest.mark.parametrize(("text", "points"), POINTS.items())
def test_handout_prints_each_questions_points(command, tmp_path, write_notebook, text, points):
    path = write_notebook(tmp_path / "lab.ipynb", f"md:Why? {text}", f"md:{SOLUTION}")
    said = command("handout", tmp_path / "out", path)
    assert said[-1].startswith(f"lab.ipynb asks Written 1 (max {points}): Why?")


@pytest.mark.parametrize(
    "text",
    ["(1/2 point)", "(two marks)", "(2 + 1 points)", "[Points: 3]", "3 points", "(1,000 pts)"],
)
def test_points_that_cannot_be_read_stop_the_handout(command, tmp_path, write_notebook, text):
    path = write_notebook(tmp_path / "lab.ipynb", f"md:Why? {text}\n\n{SOLUTION}")
    with pytest.raises(KitError, match="cell 1: cannot read .* as a question's points"):
        command("handout", tmp_path / "out", path)
