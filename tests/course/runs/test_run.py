import csv
import re

import psutil
import pytest

from tfdata_kit import KitError
from tfdata_kit.cli import main
from tfdata_kit.course.runs.parameters import combinations

PARAMETERS = """parameters:name = "x"
count = 1
rate: float = 1
shuffle = True
sizes = [1, 2]
source: str | list[str] = ""
limit: int | None = None
layout: dict = {}"""


@pytest.fixture
def notebook(tmp_path, write_notebook):
    return write_notebook(
        tmp_path / "elsewhere" / "job{1}.ipynb",
        PARAMETERS,
        "import os, time\nimport tfdata_kit as kit\ntext = open(name).read()\nprint(text)",
        "kit.record(double=2 * count, text=text, pid=os.getpid())",
        "assert count != 2, text\ntime.sleep(600 * (count == 3))",
    )


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("name", "007", "007"),
        ("name", "false", "false"),
        ("count", "007", 7),
        ("rate", "1e-5", 1e-5),
        ("shuffle", "False", False),
        ("sizes", "8,16", [8, 16]),
        ("sizes", "[8]", [8]),
        ("source", "a,b.csv", "a,b.csv"),
        ("source", "[ab].csv", "[ab].csv"),
        ("source", '["a", "b"]', ["a", "b"]),
        ("limit", "5", 5),
        ("limit", "none", None),
        ("layout", '{"label": 3}', {"label": 3}),
    ],
)
def test_values_take_the_declared_type(notebook, key, text, value):
    (run,) = combinations(notebook, [(key, text)], [])
    assert run == {key: value} and type(run[key]) is type(value)


@pytest.mark.parametrize(
    ("fixed", "sweeps", "message"),
    [
        ([("cuont", "1")], [], "no parameter 'cuont'. Did you mean 'count'?"),
        ([("shuffle", "maybe")], [], "shuffle takes bool, not 'maybe'"),
        ([], [("count", "1,2.5")], "count takes int, not '2.5'"),
        ([("count", "1")], [("count", "1,2")], "Give 'count' once"),
        ([], [("count", "1," * 30 + "1"), ("rate", "1," * 30 + "1")], "over 500"),
    ],
)
def test_bad_parameters_are_refused(notebook, fixed, sweeps, message):
    with pytest.raises(KitError, match=re.escape(message)):
        combinations(notebook, fixed, sweeps)


def test_a_sweep_records_failures_and_goes_on(notebook, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "007").write_text("=<script>1</script>")
    command = ["run", str(notebook), "-o", "out", "-p", "name", "007", "--timeout", "15"]
    assert main([*command, "--sweep", "count", "2,3,4"]) == 1

    with open("out/results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["count"], r["status"], r["double"]) for r in rows] == [
        ("2", "failed", "4"),
        ("3", "timeout", "6"),
        ("4", "ok", "8"),
    ]
    assert rows[0]["reason"] == "AssertionError: =<script>1</script>"
    assert rows[2]["text"] == "'=<script>1</script>"
    pid = int(rows[1]["pid"])
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    report = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in report and "<script" not in report
    assert not re.search(r'(src|href)="https?:', report)

    (tmp_path / "out/notes.txt").write_text("mine")
    assert main(command) == 1
    assert "holds earlier results" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0
    left = {path.name for path in (tmp_path / "out").iterdir()}
    assert left == {"notes.txt", "run-001.ipynb", "results.csv", "report.html", "comparison.png"}
