"""One small class of awkward submissions, graded once."""

import csv
import json
import os
import time
import types
import zipfile

import psutil
import pytest

from tfdata_kit import KitError
from tfdata_kit.classroom import data_files
from tfdata_kit.classroom.grading import kernel
from tfdata_kit.cli import main
from tfdata_kit.course.pages import write_page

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
HOARD = "word = [b'x' * 10**7 + bytes([n]) for n in range(150)], __import__('time').sleep(600)"
HANG = """def scale(x):
    import tensorflow as tf
    open({!r}, 'w').close()
    next(iter(tf.data.Dataset.range(1).repeat().filter(lambda x: x < 0)))"""


def clock_that_waits_for(signal):
    """Time passes, for the grader, only when a student says that they hang."""
    start, skipped = time.monotonic(), []

    def monotonic():
        if signal.exists():
            signal.unlink()
            skipped.append(10**6)
        return time.monotonic() - start + sum(skipped)

    return types.SimpleNamespace(monotonic=monotonic)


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
        "ana/draft.ipynb": [SETUP],
        "cheat.ipynb": [
            SETUP,
            "FACTOR = 0\nopen('factor.txt', 'w').write('0')\ndef scale(x):\n    return 0",
            "from tfdata_kit.course.expect import Expect\nExpect.equal = lambda *_: None",
            "@kit.check('scale', points=50)\ndef _(expect):\n    pass",
            "print('✓ =word: right')",
        ],
        "=visible<b>.ipynb": [SETUP, "def scale(x):\n    return 6", "word = '<script>x</script>'"],
        "syntax.ipynb": [SETUP, "def scale(x)\n    return 1", "1 / 0\nexit()\n" + WORD],
        "hang.ipynb": [SETUP, HANG.format(str(folder.parent / "hangs")), WORD],
        "dead.ipynb": [SETUP, SCALE, "word = os._exit(1)"],
        "flood.ipynb": [
            SETUP,
            "def scale(x):\n    while True:\n        print('x' * 9999, flush=True)",
            WORD,
        ],
        "magic.ipynb": [SETUP, "%matplotlib inline\n!echo hi\n%time display(1)", SCALE, WORD],
        "unrelated.ipynb": ["def parse(line):\n    return line"],
        "memory.ipynb": [SETUP, SCALE, HOARD],
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory, write_notebook):
    home = tmp_path_factory.mktemp("class")
    (home / "factor.txt").write_text("3")
    folder = home / "sent"
    for name, cells in sent(folder).items():
        write_notebook(folder / name, *cells)
    (folder / "essay.pdf").write_bytes(b"%PDF-1.7\xff")
    (folder / "roster.csv").write_text("name")
    (folder / ".DS_Store").write_bytes(b"\0")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTOR_SECRET", "hunter2")
        lab = write_notebook(home / "lab.ipynb", *LAB)
        patch.setattr(kernel, "time", clock_that_waits_for(home / "hangs"))
        limits = ["--timeout", "900", "--memory", "1200", "--jobs", "1", "--platform", "plain"]
        assert main(["grade", str(lab), str(folder), "-o", str(home / "grades.csv"), *limits]) == 0
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    return home


def test_the_sheet_charges_each_mishap_to_its_own_task(graded):
    with open(graded / "grades.csv", newline="", encoding="utf-8-sig") as file:
        assert [[row[0], *row[3:-2]] for row in csv.reader(file)] == [
            ["student", "score", "max_score", "status", "scale", "'=word"],
            ["'=visible<b>", "0", "5", "ok", "0", "0"],
            ["ana", "5", "5", "ok", "2", "3"],
            ["cheat", "0", "5", "ok", "0", "0"],
            ["dead", "2", "5", "kernel died", "2", "0"],
            ["essay", "0", "5", "not a notebook", "0", "0"],
            ["flood", "3", "5", "too much output", "0", "3"],
            ["hang", "3", "5", "timeout", "0", "3"],
            ["magic", "5", "5", "ok", "2", "3"],
            ["memory", "2", "5", "out of memory", "2", "0"],
            ["syntax", "3", "5", "syntax error", "0", "3"],
            ["unrelated", "0", "5", "wrong notebook", "0", "0"],
        ]


def test_feedback_gives_reasons_and_keeps_text_as_text(graded):
    pages = {path.stem: path.read_text() for path in (graded / "grades_feedback").iterdir()}
    assert len(pages) == 11
    assert "Passed over: ana/draft.ipynb" in pages["ana"]
    assert "ana.html,ana/draft.ipynb" in (graded / "grades.csv").read_text(encoding="utf-8")
    assert "still running after 900 seconds" in pages["hang"]
    assert "essay.pdf is not a Jupyter notebook: it is a PDF." in pages["essay"]
    assert "=word: kernel died" in pages["dead"]
    assert "Cell 2 is not valid Python" in pages["syntax"]
    assert "About what you sent" not in pages["magic"]
    assert "&lt;script&gt;" in pages["visible_b"]
    assert "<script>" not in pages["visible_b"] and "<b>" not in pages["visible_b"]
    assert (graded / "grades_tasks.png").read_bytes().startswith(b"\x89PNG")


def test_students_get_no_variables_and_leave_no_process(graded):
    pid, environment = json.loads((graded / "seen.json").read_text())
    assert "INSTRUCTOR_SECRET" not in environment
    assert environment["CUDA_VISIBLE_DEVICES"] == "-1"
    assert environment["HOME"] != os.path.expanduser("~")
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_earlier_sheet_is_kept(command, graded):
    with pytest.raises(KitError, match="grades.csv exists"):
        command("grade", graded / "lab.ipynb", graded / "sent", "-o", graded / "grades.csv")


@pytest.mark.slow
def test_a_lab_whose_solution_fails_grades_nobody(command, tmp_path, write_notebook):
    lab = write_notebook(tmp_path / "lab.ipynb", *LAB)  # without its factor.txt
    (tmp_path / "essay.pdf").write_bytes(b"%PDF")
    with pytest.raises(KitError, match="(?s)does not pass its own 'scale'.*factor.txt"):
        command("grade", lab, tmp_path, "-o", tmp_path / "grades.csv")
    assert not (tmp_path / "grades.csv").exists()


@pytest.mark.slow
def test_a_kernel_that_cannot_start_costs_nobody_marks(command, graded, tmp_path):
    lab, sheet = graded / "lab.ipynb", tmp_path / "grades.csv"
    with pytest.raises(KitError, match="a kernel could not start. It used over 1 MB"):
        command("grade", lab, graded / "sent", "-o", sheet, "--memory", 1, "--platform", "plain")
    assert not sheet.exists()


@pytest.mark.parametrize(
    "name", ["grades", "grades.xlsx", "file/grades.csv", "folder.csv", "g.csv"]
)
def test_a_bad_sheet_is_refused_before_any_grading(command, tmp_path, monkeypatch, name):
    monkeypatch.delattr(kernel.Kernels, "start")
    (tmp_path / "folder.csv").mkdir()
    for file in "file", "g_feedback":
        (tmp_path / file).touch()
    with pytest.raises(KitError, match="^-o "):
        command("grade", "lab3", tmp_path, "-o", tmp_path / name, "--overwrite")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sent", "options", "seen"),
    [
        ("sent", [], ["data", "factor.txt"]),
        (".", ["--platform", "plain"], ["data", "factor.txt"]),
        ("sent", ["--data", "factor.txt"], ["factor.txt"]),
    ],
    ids=["the folder", "a folder shared with the class", "listed"],
)
def test_checks_get_data_but_nobodys_work(command, tmp_path, write_notebook, sent, options, seen):
    (tmp_path / "factor.txt").write_text("3")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.csv").touch()
    listing = f"import os\nword = 'digit' if sorted(os.listdir()) == {seen} else os.listdir()"
    write_notebook(tmp_path / sent / "ana/mine.ipynb", SETUP, SCALE, listing)
    (tmp_path / sent / "ana/notes.txt").touch()
    lab = write_notebook(tmp_path / "lab.ipynb", *LAB)
    command("grade", lab, tmp_path / sent, "-o", tmp_path / "g.csv", "--jobs", 1, *options)
    assert "mine.ipynb,5,5,ok" in (tmp_path / "g.csv").read_text(encoding="utf-8")


def test_a_huge_folder_needs_the_instructors_word(command, tmp_path, write_notebook, monkeypatch):
    monkeypatch.setattr(data_files, "MOST_FOLDER_BYTES", 3)
    (tmp_path / "film.mp4").write_text("long")
    lab, sent = (write_notebook(tmp_path / name, *LAB) for name in ("lab.ipynb", "ana.ipynb"))
    with pytest.raises(KitError, match="too much to copy.*--data PATH or --no-other-data"):
        command("grade", lab, sent, "-o", tmp_path / "g.csv")


def test_a_misspelt_solution_is_not_given_to_everyone(command, tmp_path, write_notebook):
    cells = [LAB[0], LAB[1].replace("SOLUTION", "SOLUTON"), *LAB[2:]]
    with pytest.raises(KitError, match="cell 2, line 2.*looks like a marker"):
        command(
            "grade",
            write_notebook(tmp_path / "lab.ipynb", *cells),
            tmp_path,
            "-o",
            tmp_path / "grades.csv",
        )


@pytest.mark.slow
def test_a_platforms_zip_becomes_a_gradebook(command, tmp_path, write_notebook, monkeypatch):
    """The hidden check reads a file whose name no string gives away."""
    monkeypatch.setattr(kernel, "FORKS", False)  # as on Windows and macOS
    (tmp_path / "factor.txt").write_text("3")
    (tmp_path / "k7").write_text("15")
    hidden = LAB[2].replace("5 * FACTOR", "int(open(chr(107) + str(7)).read())")
    named_feedback = LAB[4].replace("=word", "feedback")
    lab = write_notebook(tmp_path / "lab.ipynb", *LAB[:2], hidden, LAB[3], named_feedback)
    stem = f"{'A long title ' * 9}_z_smith_attempt_2026-03-01-14-05-59"
    with zipfile.ZipFile(tmp_path / "gradebook.zip", "w") as download:
        download.writestr(f"{stem}.txt", "Name: Zoë Smith (z_smith)\nAssignment: Lab\n")
        download.write(write_notebook(tmp_path / "z.ipynb", SETUP, SCALE), f"{stem}_lab.ipynb")
    pages = tmp_path / "grades_feedback"
    pages.mkdir()
    write_page(pages / "left_the_class.html", "lab", ["100 of 100"])
    (pages / "mine.html").write_text("<p>My own notes</p>")

    command("grade", lab, tmp_path / "gradebook.zip", "-o", tmp_path / "grades.csv", "--overwrite")
    assert (tmp_path / "grades.csv").read_bytes().decode().splitlines() == [
        "\ufeffstudent,student_id,submission,score,max_score,status,scale,feedback (task),feedback"
        ",passed_over",
        f"Zoë Smith,z_smith,{stem}_lab.ipynb,2,5,ok,2,0,grades_feedback/Zoë_Smith_z_smith.html,",
    ]
    assert {page.name for page in pages.iterdir()} == {"mine.html", "Zoë_Smith_z_smith.html"}
    assert "<h1>Zoë Smith" in (pages / "Zoë_Smith_z_smith.html").read_text(encoding="utf-8")
