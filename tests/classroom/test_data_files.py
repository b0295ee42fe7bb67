"""Which files go out with a private lab: those that --data lists, whatever the lab names."""

import pytest

from tfdata_kit import KitError

FILES = ["test.csv", "data/a.csv", "data/rain_hidden.csv", "data/hidden/c1.csv", "tools.py"]
FILES += ["photo.png", "data/.secret", ".git/config", "data/week3_autograder.zip"]
CELLS = [
    "md:Grading also tries `data/rain_hidden.csv`. See [this](test.csv) and ![it](photo.png).",
    "import tools\nDATA = Path('data')\nopen('test.csv')",
    "### BEGIN HIDDEN TESTS\nopen(DATA / 'rain_hidden.csv')\n### END HIDDEN TESTS",
]


@pytest.fixture
def lab(tmp_path, write_notebook):
    for name in FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    write_notebook(tmp_path / "data/old.ipynb", "answer = 1")
    return write_notebook(tmp_path / "lab.ipynb", *CELLS)


def test_files_beside_a_lab_need_the_instructors_word(handout, lab, tmp_path):
    names = "data/a.csv, data/hidden/c1.csv, data/rain_hidden.csv, photo.png, test.csv, tools.py"
    with pytest.raises(KitError, match=f"the lab: {names}. Pass --data PATH"):
        handout(tmp_path / "out", lab)
    assert not (tmp_path / "out").exists()


ASKED = {
    "nothing": (["--no-other-data"], set()),
    "file": (["--data", "data/a.csv"], {"data/a.csv"}),
    "two": (["--data", "tools.py", "--data", "./photo.png"], {"tools.py", "photo.png"}),
    "pattern": (["--data", "**/?.csv"], {"data/a.csv"}),
    "folder": (["--data", "data"], {"data/a.csv", "data/rain_hidden.csv", "data/hidden/c1.csv"}),
}


@pytest.mark.parametrize(("options", "files"), ASKED.values(), ids=ASKED)
def test_only_what_is_listed_goes_out(handout, lab, tmp_path, options, files):
    assert handout(tmp_path / "out", lab, *options) == {"lab.ipynb", *files}


def test_a_path_may_be_typed_from_the_current_folder(handout, lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "data")
    assert handout(tmp_path / "out", lab, "--data", "a.csv") == {"lab.ipynb", "data/a.csv"}


def test_an_unlisted_picture_is_named_and_not_embedded(command, lab, tmp_path):
    address = "git+https://github.com/OWNER/NAME"
    said = command("handout", tmp_path / "out", lab, "--no-other-data", "--install", address)
    assert said[-1] == "lab.ipynb shows photo.png, which stays behind unless --data lists it."
    assert "base64" not in (tmp_path / "out/lab.ipynb").read_text()


def test_the_handout_itself_is_no_file_beside_the_lab(command, tmp_path, write_notebook):
    lab = write_notebook(tmp_path / "lab.ipynb", "1")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/earlier.csv").write_text("1")
    assert command("handout", tmp_path / "out", lab)[1:] == [
        "  earlier.csv (was already there)",
        "  lab.ipynb",
    ]


@pytest.mark.parametrize("path", ["dta", "data/old.ipynb", "..", ".git/config"])
def test_data_that_means_nothing_is_refused(handout, lab, tmp_path, path):
    with pytest.raises(KitError, match="means no data file"):
        handout(tmp_path / "out", lab, "--data", path)


def test_a_module_with_solutions_is_refused(handout, lab, tmp_path):
    (tmp_path / "tools.py").write_text("### BEGIN SOLUTION\nSECRET\n### END SOLUTION")
    with pytest.raises(KitError, match="tools.py has solution markers"):
        handout(tmp_path / "out", lab, "--data", "*.py")


def test_files_that_go_inside_the_notebook_are_listed(command, lab, tmp_path):
    address = "git+https://github.com/OWNER/NAME"
    said = command("handout", tmp_path / "out", lab, "--data", "data", "--install", address)
    inside = {line.partition("lab.ipynb has inside it: ")[2] for line in said} - {""}
    assert inside == ASKED["folder"][1]


@pytest.mark.parametrize("changed", ["lab.ipynb", "test.csv"])
def test_a_stale_handout_stops_the_command(command, lab, tmp_path, changed):
    words = "handout", tmp_path / "out", lab, "--data", "test.csv"
    command(*words)
    assert "  lab.ipynb (was already there)" in command(*words)
    (tmp_path / changed).write_text((tmp_path / changed).read_text().replace("test", "best"))
    with pytest.raises(KitError, match=f"{changed} is out of date. Remove it"):
        command(*words)
    (tmp_path / "out" / changed).unlink()
    command(*words)
    assert "best" in (tmp_path / "out" / changed).read_text()


MARKS = {
    "week2.csv": "student;student_id;submission;score\n".encode("utf-8-sig"),
    "old/grades_feedback/Zoe.html": b"<!doctype html>\n",
    "canvas.csv": b"Student,ID,SIS User ID,SIS Login ID\n",
    "moodle.csv": b'Identifier,"Full name"\n',
    "blackboard.xls": '"Username"\t"Lab [Total Pts: 20 Score] |7"\n'.encode("utf-16"),
}


@pytest.mark.parametrize("name", MARKS)
@pytest.mark.parametrize("options", [["--no-other-data", "--gradescope"], ["--data", "."]])
def test_a_classs_marks_do_not_go_out(command, lab, tmp_path, name, options):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(MARKS[name])
    with pytest.raises(KitError, match=f"{name} holds students' marks"):
        command("handout", tmp_path / "out", lab, *options)
    assert not list(tmp_path.glob("out*"))
