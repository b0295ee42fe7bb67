import nbformat
import pytest

from tfdata_kit import KitError
from tfdata_kit.course.handout import copy_course, handout, student_version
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


@pytest.mark.parametrize(
    "source",
    [
        "### BEGIN SOLUTION\nSECRET",
        "SECRET\n### END SOLUTION",
        "### BEGIN SOLUTION\nSECRET\n### END HIDDEN TESTS",
        "x = SECRET  ### BEGIN SOLUTION",
    ],
)
def test_broken_markers_are_refused(tmp_path, write_notebook, source):
    path = write_notebook(tmp_path / "lab.ipynb", "1", source)
    with pytest.raises(KitError, match="lab.ipynb, cell 2"):
        handout(tmp_path / "out", [path])
    assert not (tmp_path / "out").exists()


def test_data_travels_but_not_the_hidden_checks_own(tmp_path, write_notebook):
    names = ["data/a.csv", "data/key.csv", "told.txt", "tools.py", "my_answer.py", "unused.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    write_notebook(tmp_path / "data/old.ipynb", SOLVED)
    path = write_notebook(
        tmp_path / "lab.ipynb",
        "md:Read `told.txt`.",
        "import tools\nfolder, dot, star = 'data', '.', '*'",
        "### BEGIN SOLUTION\nimport my_answer\nopen('told.txt')\n### END SOLUTION",
        "### BEGIN HIDDEN TESTS\nopen(folder + '/key.csv')\n### END HIDDEN TESTS",
    )
    out = tmp_path / "out"
    written = {p.relative_to(out).as_posix() for p in handout(out, [path]).written}
    assert written == {"lab.ipynb", "data/a.csv", "told.txt", "tools.py"}


def test_handing_out_over_the_original_is_refused(tmp_path, write_notebook):
    path = write_notebook(tmp_path / "lab.ipynb", SOLVED)
    with pytest.raises(KitError, match="holds solutions"):
        handout(tmp_path, [path])


@pytest.mark.parametrize(
    "secret",
    [
        "<!-- BEGIN SOLUTION -->",
        "# begin hidden_tests",
        "=== BEGIN MARK SCHEME ===",
        "### BEGIN SOLUTIONS",
        "### BEGIN HIDDEN CHECKS",
    ],
)
def test_a_folder_with_any_kind_of_solution_is_no_handout(tmp_path, write_notebook, secret):
    path = write_notebook(tmp_path / "lab.ipynb", SOLVED)
    (tmp_path / "out").mkdir()
    write_notebook(tmp_path / "out/lab.ipynb", secret)
    with pytest.raises(KitError, match="holds solutions"):
        handout(tmp_path / "out", [path])


def test_the_course_is_completed_but_never_overwritten(tmp_path):
    assert len(copy_course(tmp_path).written) == 2 * len(bundled())
    assert "BEGIN SOLUTION" in (tmp_path / "solutions/02_csv.ipynb").read_text()
    (tmp_path / "01_first_pipeline.ipynb").write_text("my work")
    (tmp_path / "02_csv.ipynb").unlink()
    assert copy_course(tmp_path).written == [tmp_path / "02_csv.ipynb"]
    assert (tmp_path / "01_first_pipeline.ipynb").read_text() == "my work"


def test_a_class_handout_has_no_solutions_folder(tmp_path):
    written = handout(tmp_path).written
    assert len(written) == len(bundled())
    assert not any("SOLUTION" in path.read_text() for path in written)


def test_a_lab_handed_out_alone_has_no_dead_link(tmp_path):
    handout(tmp_path, ["lab1", "04"])
    prose = read(tmp_path / "lab1_migration.ipynb").cells[0].source
    assert "lessons [4](04_one_shot_and_initializable.ipynb) and 5." in prose


def test_a_hidden_file_is_not_mistaken_for_a_public_one_of_like_name(tmp_path, write_notebook):
    (tmp_path / "private").mkdir()
    for name in "latest.csv", "test.csv", "private/latest.csv":
        (tmp_path / name).write_text(name)
    path = write_notebook(
        tmp_path / "lab.ipynb",
        "open('./latest.csv')",
        "### BEGIN HIDDEN TESTS\n['test.csv', 'private/latest.csv']\n### END HIDDEN TESTS",
    )
    out = tmp_path / "out"
    written = {p.relative_to(out).as_posix() for p in handout(out, [path]).written}
    assert written == {"lab.ipynb", "latest.csv"}
