"""A lab whose data comes from `student`, with a written question: from handout to gradebook."""

import csv
import json
import os
import subprocess
import sys
import zipfile

import nbformat
import pytest

from tfdata_kit.classroom.student_version import student_version
from tfdata_kit.cli import main
from tfdata_kit.course.notebooks import find, read

pytestmark = pytest.mark.slow

LAB = [
    "parameters:student: str = ''",
    "import tfdata_kit as kit\nnumbers = [ord(x) for x in str(student) + open('salt.txt').read()]",
    "### BEGIN SOLUTION\ntotal = sum(numbers)\n### END SOLUTION",
    '@kit.check("Sum", points=4)\ndef _(expect):\n    expect.equal(total, sum(numbers))',
    "md:Why? (2 points)\n<!-- BEGIN SOLUTION -->\nSECRET\n<!-- END SOLUTION -->",
]


def hand_in(lab, path, parameters, total_for, prose="Because."):
    notebook = student_version(lab)
    notebook.cells[0].source = parameters
    notebook.cells[2].source = f"total = {sum(map(ord, total_for + '!'))}"
    notebook.cells[4].source = notebook.cells[4].source.replace("*Your answer here.*", prose)
    path.parent.mkdir(exist_ok=True, parents=True)
    nbformat.write(notebook, path)


@pytest.fixture
def lab(tmp_path, write_notebook):
    path = write_notebook(tmp_path / "lab/lab.ipynb", *LAB)
    (path.parent / "salt.txt").write_text("!")
    return path


def sheet(path, *columns):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_each_is_graded_with_their_own_value(command, lab, tmp_path, write_notebook):
    sent = tmp_path / "sent"
    hand_in(lab, sent / "ana.ipynb", "student = 'a\"\\n'", 'a"\n', "It is <b>mine</b>.")
    hand_in(lab, sent / "ben.ipynb", "student = 'ben'", "ben")
    hand_in(lab, sent / "copier.ipynb", "student = 'copier'", "ben")
    hand_in(lab, sent / "double.ipynb", "student = ' BEN'", "ben")
    hand_in(lab, sent / "empty.ipynb", "student = ''", "")
    hand_in(lab, sent / "injected.ipynb", "student = ''\nstudent = 1234", "1234")
    write_notebook(sent / "other.ipynb", "student = 'other'\ndef pairs(): pass", "md:Unrelated.")
    export = tmp_path / "export.csv"
    export.write_text(
        "Student,ID,Login,Section,Lab (1)\nPoints Possible,,,,10\nA,1,ana,S,\nZ,2,z,S,"
    )

    said = command("grade", lab, sent, "-o", tmp_path / "g.csv", "--gradebook", export)
    assert sheet(
        tmp_path / "g.csv", "student_parameter", "score", "status", "Written 1 (max 2)"
    ) == [
        ('a"\n', "4", "ok", ""),
        ("ben", "4", "student shared", ""),
        ("copier", "0", "ok", ""),
        (" BEN", "0", "student shared", ""),
        ("", "4", "student not set", ""),
        ("1234", "4", "ok", ""),
        ("other", "0", "wrong notebook", ""),
    ]
    page = (tmp_path / "g_written.html").read_text(encoding="utf-8")
    assert "<h4>ana</h4>\n<pre>It is &lt;b&gt;mine" in page and "Unrelated" not in page
    assert "A,1,ana,S,10.00" in (tmp_path / "g_import.csv").read_text()
    assert "  No grade, but may be one of the above: 'Z, 2'" in said


def test_lab_2_gives_each_student_other_names(command, tmp_path):
    def hand_in(name, solved_for):
        notebook = read(find("lab2"))
        notebook.cells[1].source = notebook.cells[1].source.replace('""', repr(name), 1)
        for cell in notebook.cells:
            if "BEGIN SOLUTION" in cell.source:  # as one who has found the names writes them
                cell.source = cell.source.replace("feature_names[", f"names_for({solved_for!r})[")
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")

    hand_in("ana", "ana")
    hand_in("copier", "ana")
    command("grade", "lab2", tmp_path, "-o", tmp_path / "g.csv")
    assert sheet(tmp_path / "g.csv", "student", "score") == [("ana", "100"), ("copier", "10")]


def test_the_autograder_grades_in_gradescopes_layout(lab, tmp_path, write_notebook):
    out, top = tmp_path / "week4", tmp_path / "autograder"
    assert main(["handout", str(out), str(lab), "--no-other-data", "--gradescope"]) == 0
    assert os.listdir(out) == ["lab.ipynb"]
    with zipfile.ZipFile(tmp_path / "week4_autograder.zip") as archive:
        archive.extractall(top / "source")
    assert "tensorflow" in (top / "source/requirements.txt").read_text()
    subprocess.run(["bash", "-n", top / "source/setup.sh"], check=True)
    (top / "source/venv").symlink_to(sys.prefix)  # in place of the one that setup.sh installs
    (top / "source/run_autograder").rename(top / "run_autograder")
    (top / "results").mkdir()
    hand_in(lab, top / "submission/mine.ipynb", "student = 'ana'", "ana")

    def results():
        subprocess.run(["bash", top / "run_autograder"], check=True)
        return json.loads((top / "results/results.json").read_text())

    assert results() == {
        "score": 4,
        "output": "Graded with student = 'ana'.",
        "visibility": "after_published",
        "tests": [{"name": "Sum", "score": 4, "max_score": 4, "output": "right"}],
    }
    raising = "class Odd:\n    def __array__(self, *_, **__):\n        1 / 0\ntotal = Odd()"
    write_notebook(top / "submission/mine.ipynb", raising)
    assert "Got ZeroDivisionError" in results()["tests"][0]["output"]
