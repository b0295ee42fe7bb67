import nbformat
import pytest

from tfdata_kit import KitError
from tfdata_kit.classroom.handout import copy_course
from tfdata_kit.classroom.student_version import student_version
from tfdata_kit.cli import main
from tfdata_kit.course.notebooks import bundled, read

SOLVED = "def f(x):\n    ### BEGIN SOLUTION\n    return SECRET\n    ### END SOLUTION"


def test_nothing_secret_survives(tmp_path, write_notebook):
    path = write_notebook(
        tmp_path / "lab.ipynb",
        SOLVED,
        "for x in []:\n    # begin solution\n    SECRET\n    # end solution",
        "def _(expect):\n    ### BEGIN HIDDEN TESTS\n    SECRET\n    ### END HIDDEN TESTS",
        "### BEGIN HIDDEN TESTS\nSECRET\n### END HIDDEN TESTS",
        "md:Why?\n<!-- BEGIN SOLUTION -->\nSECRET ![](attachment:a.png)\n<!-- END SOLUTION -->",
        "answer = SECRET",
    )
    notebook = read(path)
    notebook.metadata.widgets = notebook.cells[0].metadata.note = {"state": "SECRET"}
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text="SECRET")]
    notebook.cells[4].attachments = {"a.png": {"image/png": "SECRET"}}
    notebook.cells[5].metadata.nbgrader = {"solution": True}
    nbformat.write(notebook, path)

    student = student_version(path)
    assert "SECRET" not in nbformat.writes(student)
    namespace = {}
    for cell in student.cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)  # Run All gets through
    with pytest.raises(NotImplementedError):
        namespace["f"](1)


def test_handing_out_over_the_original_is_refused(handout, tmp_path, write_notebook):
    path = write_notebook(tmp_path / "lab.ipynb", SOLVED)
    with pytest.raises(KitError, match="holds solutions"):
        handout(tmp_path, path)


@pytest.mark.parametrize(
    "secret",
    [
        pytest.param("<!-- BEGIN SOLUTION -->", id="prose"),
        pytest.param("# begin hidden_tests", id="lower case"),
        pytest.param("=== BEGIN MARK SCHEME ===", id="mark scheme"),
        pytest.param("### BEGIN SOLUTON", id="misspelt"),
        pytest.param("### BEGIN HIDDEN CHECKS", id="other words"),
    ],
)
def test_a_folder_with_any_kind_of_solution_is_no_handout(
    handout, tmp_path, write_notebook, secret
):
    path = write_notebook(tmp_path / "lab.ipynb", SOLVED)
    (tmp_path / "out").mkdir()
    write_notebook(tmp_path / "out/lab.ipynb", secret)
    with pytest.raises(KitError, match="holds solutions"):
        handout(tmp_path / "out", path)


def test_the_course_is_completed_but_never_overwritten(tmp_path):
    written = copy_course(tmp_path).written
    assert sum(path.suffix == ".ipynb" for path in written) == 2 * len(bundled())
    assert "BEGIN SOLUTION" in (tmp_path / "solutions/02_csv.ipynb").read_text()
    (tmp_path / "01_first_pipeline.ipynb").write_text("my work")
    (tmp_path / "02_csv.ipynb").unlink()
    assert copy_course(tmp_path).written == [tmp_path / "02_csv.ipynb"]
    assert (tmp_path / "01_first_pipeline.ipynb").read_text() == "my work"


def test_a_class_handout_has_no_solutions_folder(handout, tmp_path):
    written = [tmp_path / name for name in handout(tmp_path) if name.endswith(".ipynb")]
    assert len(written) == len(bundled())
    assert not any("SOLUTION" in path.read_text() for path in written)


def test_a_lab_handed_out_alone_has_no_dead_link(handout, tmp_path):
    handout(tmp_path, "lab1", "04")
    prose = read(tmp_path / "lab1_migration.ipynb").cells[0].source
    assert "lessons [4](04_one_shot_and_initializable.ipynb) and 5." in prose


def test_checks_are_folded_and_answers_are_not(tmp_path, write_notebook):
    check = '@kit.check("Task 1")\ndef _(expect):\n    f(1)'
    path = write_notebook(tmp_path / "lab.ipynb", SOLVED, check, f"{SOLVED}\n{check}")
    answer, folded, both = student_version(path).cells
    assert folded.source == f"# @title Run this cell to check Task 1\n{check}"
    assert folded.metadata == {"jupyter": {"source_hidden": True}, "cellView": "form"}
    assert answer.metadata == both.metadata == {}


def test_verify_finds_what_students_would_lack(tmp_path, write_notebook, capsys):
    (tmp_path / "factor.txt").write_text("3")
    (tmp_path / "key.txt").write_text("6")
    lab = write_notebook(
        tmp_path / "lab.ipynb",
        "import tfdata_kit as kit",
        SOLVED.replace("SECRET", "x * int(open('factor.txt').read())"),
        '@kit.check("Task 1")\ndef _(expect):\n    expect.equal(f(1), 3)\n'
        "    ### BEGIN HIDDEN TESTS\n    open('key.txt')\n    ### END HIDDEN TESTS",
    )
    command = ["handout", str(tmp_path / "out"), str(lab), "--verify"]
    assert main([*command, "--no-other-data"]) == 1
    refusal = capsys.readouterr().err
    assert "cell 3" in refusal and "factor.txt" in refusal and "--data" in refusal
    assert not (tmp_path / "out").exists()

    assert main([*command, "--data", "factor.txt"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  factor.txt",
        "  lab.ipynb",
        "Verified lab.ipynb: its solutions pass 1 visible check.",
    ]
