"""The parts of the build, on small inputs."""

import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tfdata_kit.course.notebooks import bundled
from tools.website.audit import faults
from tools.website.contents import sidebar
from tools.website.downloads import Repository, write_student_notebooks
from tools.website.lessons import as_page, buttons
from tools.website.sources import ROOT

REPOSITORY = Repository("https://github.com/owner/name", "gh-pages")
FAULTS = {
    "missing page": ('<a href="gone.html">', "leads to no file"),
    "missing heading": ('<a href="other.html#gone">', "leads to no heading"),
    "missing heading here": ('<a href="#gone">', "leads to no heading"),
    "missing picture": ('<img src="gone.png">', "leads to no file"),
    "foreign script": ('<script src="https://example.com/a.js"></script>', "another host"),
    "foreign sheet": ('<link rel="stylesheet" href="//example.com/a.css">', "another host"),
    "foreign import": ("<style>@import 'https://example.com/a.css';</style>", "another host"),
    "foreign background": ('<p style="background: url(http://example.com/a)">', "another host"),
}


def site_with(folder, html):
    (folder / "index.html").write_text(html)
    (folder / "other.html").write_text('<h2 id="Trap:-(a)">')
    return folder


@pytest.mark.parametrize(("html", "says"), FAULTS.values(), ids=FAULTS)
def test_the_audit_names_a_fault(tmp_path, html, says):
    [fault] = faults(site_with(tmp_path, html))
    assert fault.startswith("index.html: ") and says in fault


def test_the_audit_reads_style_sheets(tmp_path):
    (tmp_path / "a.css").write_text('@font-face { src: url("https://example.com/a.woff") }')
    assert faults(tmp_path) == ["a.css: https://example.com/a.woff is loaded from another host"]


def test_the_audit_passes_sound_links(tmp_path):
    html = '<a href="other.html#Trap:-%28a%29"><a href="https://example.com"><img src="data:,">'
    assert faults(site_with(tmp_path, html)) == []


def test_a_solution_and_its_output_are_folded_and_hidden_tests_are_left_out():
    answer = "def f():\n    ### BEGIN SOLUTION\n    return 42\n    ### END SOLUTION"
    check = '@kit.check("Task 1")\ndef _(expect):\n    shown()\n'
    check += "    ### BEGIN HIDDEN TESTS\n    secret()\n    ### END HIDDEN TESTS"
    cells = [new_markdown_cell("# Lab"), new_code_cell(answer), new_code_cell(check)]
    cells[1].outputs = [new_output("stream", text="42")]

    _, stub, solution, checked = as_page(new_notebook(cells=cells)).cells
    assert "42" not in stub.source and not stub.outputs and "tags" not in stub.metadata
    assert solution.source == "def f():\n    return 42" and solution.outputs
    assert "hide-cell" in solution.metadata.tags and "hide-cell" in checked.metadata.tags
    assert "shown()" in checked.source and "secret" not in checked.source


def test_the_sidebar_has_the_lessons_of_each_track_and_the_labs_apart():
    text = sidebar()
    assert ":caption: Text\n\nnotebooks/18_text\nnotebooks/24_language_models\n```" in text
    assert ":caption: Labs\n\nnotebooks/labs/lab1_migration\n" in text


def test_colab_opens_the_student_version_on_the_sites_branch():
    lab = Path("labs/lab1.ipynb")
    address = "colab.research.google.com/github/owner/name/blob/gh-pages/student/labs/lab1.ipynb"
    assert f'href="https://{address}"' in buttons(lab, REPOSITORY)
    assert "Colab" not in buttons(lab, None)


@pytest.mark.parametrize(
    "address", ["https://example.com/a/b", "https://github.com/a/b.git", "a/b"]
)
def test_an_address_that_colab_cannot_open_is_refused(address):
    with pytest.raises(ValueError, match="OWNER/NAME"):
        Repository(address, "gh-pages")


@pytest.mark.parametrize(
    ("repository", "opening"),
    [(REPOSITORY, "git+https://github.com/owner/name"), (None, "needs tfdata-kit")],
    ids=["with an address", "without"],
)
def test_student_notebooks_stand_alone(tmp_path, repository, opening):
    write_student_notebooks(tmp_path, repository)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert sorted(file.name for file in files) == sorted(path.name for path in bundled())
    for file in files:
        cells = nbformat.read(file, as_version=4).cells
        text = "\n".join(cell.source for cell in cells)
        assert opening in cells[0].source
        assert "BEGIN SOLUTION" not in text and "figures/" not in text
        assert ('"pip", "install"' in text) == bool(repository)
    assert "data:image/svg+xml" in (tmp_path / "student/01_first_pipeline.ipynb").read_text("utf-8")


def test_the_front_pages_diagnosis_is_what_its_code_prints(capsys):
    page = (ROOT / "tools/website/home.md").read_text(encoding="utf-8")
    program, printed = re.findall(r"```\w+\n(.*?)```", page, re.S)
    exec(program, {})
    assert capsys.readouterr().out == printed
