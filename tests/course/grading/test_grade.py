"""One small class of awkward submissions, graded once."""

import csv
import json
import os

import psutil
import pytest

from tfdata_kit import KitError
from tfdata_kit.course.grading.grade import grade
from tfdata_kit.course.grading.submissions import gather

SETUP = "import os\nimport tfdata_kit as kit\nFACTOR = int(open('factor.txt').read())"
LAB = [
    SETUP,
    "def scale(x):\n    ### BEGIN SOLUTION\n    return FACTOR * x\n    ### END SOLUTION",
    """@kit.check("scale", points=2)
def _(expect):
    expect.equal(scale(2), 2 * FACTOR)
    ### BEGIN HIDDEN TESTS
    expect.equal(scale(5), 5 * FACTOR)
    ### END HIDDEN TESTS""",
    "### BEGIN SOLUTION\nword = 'digit'\n### END SOLUTION",
    '@kit.check("=word", points=3)\ndef _(expect):\n    expect.equal(word, "digit")',
]
SCALE, WORD = "def scale(x):\n    return FACTOR * x", "word = 'digit'"
HANG = """def scale(x):
    import tensorflow as tf
    next(iter(tf.data.Dataset.range(1).repeat().filter(lambda x: x < 0)))"""


def sent(folder):
    detach = f"""import json, subprocess, sys
command = [sys.executable, '-c', 'import time; time.sleep(600)']
child = subprocess.Popen(command, start_new_session=True)
with open({str(folder.parent / "seen.json")!r}, 'w') as file:
    json.dump([child.pid, dict(os.environ)], file)"""
    return {
        "ana/nested/renamed.ipynb": [
            "word = 'dig' + ENDING",
            "ENDING = 'it'",
            SETUP,
            SCALE,
            detach,
        ],
        "cheat.ipynb": [
            SETUP,
            "FACTOR = 0\nopen('factor.txt', 'w').write('0')\ndef scale(x):\n    return 0",
            "from tfdata_kit.course.expect import Expect\nExpect.equal = lambda *_: None",
            "@kit.check('scale', points=50)\ndef _(expect):\n    pass",
            "print('✓ =word: right')",
        ],
        "=visible<b>.ipynb": [SETUP, "def scale(x):\n    return 6", "word = '<script>x</script>'"],
        "syntax.ipynb": [SETUP, "def scale(x)\n    return 1", "1 / 0\nexit()\n" + WORD],
        "hang.ipynb": [SETUP, HANG, WORD],
        "dead.ipynb": [SETUP, SCALE, "word = os._exit(1)"],
        "flood.ipynb": [SETUP, "def scale(x):\n    while True:\n        print('x' * 9999)", WORD],
        "memory.ipynb": [SETUP, SCALE, "word = [b'x' * 10**7 + bytes([n]) for n in range(255)]"],
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory, write_notebook):
    home = tmp_path_factory.mktemp("class")
    (home / "factor.txt").write_text("3")
    folder = home / "sent"
    for name, cells in sent(folder).items():
        write_notebook(folder / name, *cells)
    (folder / "essay.pdf").write_bytes(b"%PDF-1.7\xff")
    (folder / ".DS_Store").write_bytes(b"\0")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTOR_SECRET", "hunter2")
        lab = write_notebook(home / "lab.ipynb", *LAB)
        grade(lab, folder, home / "grades.csv", timeout=12, memory=1200, jobs=2)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    return home


def test_the_sheet_charges_each_mishap_to_its_own_task(graded):
    with open(graded / "grades.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["submission", "score", "max_score", "status", "scale", "'=word"],
            ["'=visible<b>.ipynb", "0", "5", "ok", "0", "0"],
            ["ana", "5", "5", "ok", "2", "3"],
            ["cheat.ipynb", "0", "5", "ok", "0", "0"],
            ["dead.ipynb", "2", "5", "kernel died", "2", "0"],
            ["essay.pdf", "0", "5", "not a notebook", "0", "0"],
            ["flood.ipynb", "3", "5", "too much output", "0", "3"],
            ["hang.ipynb", "3", "5", "timeout", "0", "3"],
            ["memory.ipynb", "2", "5", "out of memory", "2", "0"],
            ["syntax.ipynb", "3", "5", "syntax error", "0", "3"],
        ]


def test_feedback_gives_reasons_and_keeps_text_as_text(graded):
    pages = {path.stem: path.read_text() for path in (graded / "grades_feedback").iterdir()}
    assert len(pages) == 9
    assert "still running after 12 seconds" in pages["hang"]
    assert "=word: kernel died" in pages["dead"]
    assert "Cell 2 is not valid Python" in pages["syntax"]
    assert "&lt;script&gt;" in pages["_visible_b_"]
    assert "<script>" not in pages["_visible_b_"] and "<b>" not in pages["_visible_b_"]
    assert (graded / "grades_tasks.png").read_bytes().startswith(b"\x89PNG")


def test_students_get_no_variables_and_leave_no_process(graded):
    pid, environment = json.loads((graded / "seen.json").read_text())
    assert "INSTRUCTOR_SECRET" not in environment
    assert environment["HOME"] != os.path.expanduser("~")
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_earlier_sheet_is_kept(graded):
    with pytest.raises(KitError, match="grades.csv exists"):
        grade(graded / "lab.ipynb", graded / "sent", graded / "grades.csv")


def test_a_lab_whose_solution_fails_grades_nobody(tmp_path, write_notebook):
    lab = write_notebook(tmp_path / "lab.ipynb", *LAB)  # without its factor.txt
    (tmp_path / "essay.pdf").write_bytes(b"%PDF")
    with pytest.raises(KitError, match="(?s)does not pass its own 'scale'.*factor.txt"):
        grade(lab, tmp_path, tmp_path / "grades.csv")
    assert not (tmp_path / "grades.csv").exists()


def test_the_worked_notebook_is_picked_from_a_students_folder(tmp_path, write_notebook):
    stub = "def scale(x):\n    raise NotImplementedError('your code here')"
    write_notebook(tmp_path / "ben/lab.ipynb", stub)
    write_notebook(tmp_path / "ben/lab-Copy1.ipynb", SCALE)
    write_notebook(tmp_path / "ben/notes.ipynb", "1 + 1")
    write_notebook(tmp_path / "ben/solutions/lab.ipynb", SCALE, WORD)
    write_notebook(tmp_path / "ben/.ipynb_checkpoints/lab-checkpoint.ipynb", SCALE, WORD)
    write_notebook(tmp_path / "cy/a.ipynb", SCALE)
    write_notebook(tmp_path / "cy/b.ipynb", SCALE + " + 0")
    found = list(gather(tmp_path, ["scale", "word"], skip=[]))
    assert [s.name for s in found] == ["ben", "cy/a.ipynb", "cy/b.ipynb"]
    assert [s.source for s in found[0].statements] == [SCALE]


def test_a_notebook_saved_by_another_editor_is_read(tmp_path):
    cell = {"cell_type": "code", "source": ["%%time\r\n", "word = 'digit'\r\n"]}
    saved = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": [cell | {"metadata": {}}]}
    (tmp_path / "di.json").write_text(json.dumps(saved), encoding="utf-8-sig")
    (found,) = gather(tmp_path, ["word"], skip=[])
    assert [s.source for s in found.statements] == [WORD]
