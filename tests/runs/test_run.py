import csv
import json
import re
import shlex
import subprocess
import sys
import warnings

import nbformat
import psutil
import pytest
import tensorflow as tf
from bs4 import BeautifulSoup

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.cli import main
from tfdata_kit.course.notebooks import find
from tfdata_kit.runs import recording
from tfdata_kit.runs.parameters import as_options, combinations, declared
from tfdata_kit.runs.results import Results, Run

PARAMETERS = """parameters:name = "x"
count = 1
rate: float = 1
shuffle = True
sizes = [1, 2]
source: str | list[str] = ""
limit: int | None = None
layout: dict = {}
files: list[str] | str | None = ""
seed: Optional[int] = None
other = ""  # type: str|list[str]  as papermill likes it
buffer = 2**10
both = [buffer * count / 2]
workers = os.cpu_count()
unset = None"""


@pytest.fixture
def notebook(tmp_path, write_notebook):
    return write_notebook(
        tmp_path / "elsewhere" / "job{1}.ipynb",
        "import os\nfrom typing import Optional",
        PARAMETERS,
        "import os, time\nimport tfdata_kit as kit\ntext = open(name).read()\nprint(text)",
        "kit.record(double=2 * count, text=text, pid=os.getpid())",
        "assert count != 2, text",
        "if count == 3:\n    open('hangs', 'w').close()\n    time.sleep(3600)",
    )


VALUES = {
    "digits as text": ("name", "007", "007"),
    "a truth word as text": ("name", "false", "false"),
    "int": ("count", "007", 7),
    "float": ("rate", "1e-5", 1e-5),
    "bool": ("shuffle", "False", False),
    "list by commas": ("sizes", "8,16", [8, 16]),
    "list as JSON": ("sizes", "[8]", [8]),
    "text with a comma": ("source", "a,b.csv", "a,b.csv"),
    "text with brackets": ("source", "[ab].csv", "[ab].csv"),
    "JSON in place of text": ("source", '["a", "b"]', ["a", "b"]),
    "optional int": ("limit", "5", 5),
    "none": ("limit", "none", None),
    "dict": ("layout", '{"label": 3}', {"label": 3}),
    "text, where a list is named first": ("files", "a,b.csv", "a,b.csv"),
    "none, where text is named first": ("files", "none", None),
    "Optional": ("seed", "none", None),
    "a computed default": ("buffer", "8", 8),
    "one computed from others": ("both", "1,2", [1.0, 2.0]),
    "one that calls a function": ("workers", "8", 8),
    "a truth word for none": ("unset", "false", False),
    "a code for none": ("unset", "007", "007"),
    "type comment": ("other", '["a", "b"]', ["a", "b"]),
}


@pytest.mark.parametrize(("key", "text", "value"), VALUES.values(), ids=VALUES)
def test_values_take_the_declared_type(notebook, key, text, value):
    (run,) = combinations(notebook, [(key, text)], [])
    assert run == {key: value} and type(run[key]) is type(value)


REFUSED = {
    "misspelt": ([("cuont", "1")], [], "no parameter 'cuont'. Did you mean 'count'?"),
    "bool": ([("shuffle", "maybe")], [], "shuffle takes bool, not 'maybe'"),
    "int": ([], [("count", "1,2.5")], "count takes int, not '2.5'"),
    "twice": ([("count", "1")], [("count", "1,2")], "Give 'count' once"),
    "too many": ([], [("count", "1," * 30 + "1"), ("rate", "1," * 30 + "1")], "over 500"),
}


@pytest.mark.parametrize(("fixed", "sweeps", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_parameters_are_refused(notebook, fixed, sweeps, message):
    with pytest.raises(KitError, match=re.escape(message)):
        combinations(notebook, fixed, sweeps)


def test_a_misspelt_layout_is_refused_before_a_run(command, tmp_path):
    with pytest.raises(KitError, match="no option 'encodng'. Did you mean 'encoding'"):
        command("run", "train", "-o", tmp_path, "-p", "layout", '{"encodng": "cp1252"}')


def test_a_dict_may_be_given_in_parts(notebook):
    parts = [("layout", '{"header": false}'), ("layout", '{"label": 3}')]
    assert combinations(notebook, parts, []) == [{"layout": {"header": False, "label": 3}}]


@pytest.mark.parametrize(
    ("advice", "option"),
    [
        ("encoding='cp1252'", """-p layout '{"encoding": "cp1252"}'"""),
        ("types={'é': 'string'}", """-p layout '{"types": {"é": "string"}}'"""),
        ("shape=(height, width)", """-p layout '{"shape": [height, width]}'"""),
        ("defaults={'a': ...}", """-p layout '{"defaults": {"a": ...}}'"""),
        ("like='old'", """-p layout '{"like": "old"}'"""),
        ("delimiter=", """-p layout '{"delimiter": ...}'"""),
        ("the cell 'label=3'", "the cell 'label=3'"),
    ],
)
def test_advice_is_given_as_run_takes_it(advice, option):
    assert as_options(f"Pass {advice}.", ["layout"]) == f"Pass {option}."


FAULTS = {
    "short rows": {"a.csv": b"a,b,c,it's}\n1,2,3,x\n4,5,6,y\n7,8\n1,1,1,z\n2,2,2,z\n"},
    "a long row": {"a.csv": b"a,b\n1,2\n3,4\n5,6,7\n8,9\n"},
    "cp1252": {"a.csv": "city,n\nZürich,1\n".encode("cp1252")},
    "a header in doubt": {"a.csv": b"2020,2021\n5,6\n7,8\n"},
    "commas in one column": {"a.csv": b"text\nfine\ngood\nwell, no\nbad\n"},
    "words among numbers": {"a.csv": b"a,b\n" + b"1,2\n" * 50 + b"x,y\n"},
    "decimal marks": {"a.csv": b'a,b\n"1,234",1\n"2,345",2\n'},
    "splits": {"train.csv": b"a,b\n1,2\n", "val.csv": b"a,b\n3,4\n"},
}


@pytest.mark.parametrize("name", FAULTS)
def test_advice_works_when_it_is_passed_back(tmp_path, name):
    for file, content in FAULTS[name].items():
        (tmp_path / file).write_bytes(content)
    path = find("train")

    def complaint(options):
        """The error or first warning of `load`, with these options as a shell would split them."""
        words = shlex.split(" ".join(options))
        (values,) = combinations(path, list(zip(words[1::3], words[2::3], strict=True)), [])
        with warnings.catch_warnings(action="error"):
            warnings.filterwarnings("ignore", "Skipped")
            try:
                kit.load(tmp_path, split=values.get("split"), **values.get("layout", {}))
            except (KitError, UserWarning) as error:
                return as_options(str(error), declared(path))
        return ""

    def advice(message):
        return re.findall(r"""-p \w+ (?:'[^']*'|"'"|\w+)+""", message)

    assert advice(complaint([]))
    for option in advice(complaint([])):
        if "utf-16" in option:  # the other kind of file that Excel saves
            continue
        options = [option, *advice(complaint([option]))[-1:]]  # a second column may need it too
        assert complaint(options) == ""


def test_a_run_whose_figure_is_nan_is_never_the_best(tmp_path):
    def best(*maes):
        figures = [{"mae": recording._for_json(mae), "base_mae": 5.0} for mae in maes]
        runs = [Run(tmp_path, {"n": n}, "ok", "", 1, one) for n, one in enumerate(figures)]
        return [run.parameters["n"] for run in Results(tmp_path, runs, {}).best]

    nan = float("nan")
    assert (best(nan, 3.0, 2.0), best(2.0, nan), best(nan, nan)) == ([2], [0], [])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "key"), [("train", "batch_size"), ("benchmark", "batch_sizes")])
def test_a_batch_size_of_0_is_named(name, key, tmp_path, capsys):
    assert main(["run", name, "-o", str(tmp_path), "-p", key, "0"]) == 1
    assert re.search(f"Error: {key} .*must be", capsys.readouterr().out)


@pytest.mark.slow
def test_a_failed_sweep_gives_its_reason_with_advice_that_works(tmp_path, write_notebook, capsys):
    (tmp_path / "a.csv").write_bytes("city,n\nZürich,1\n".encode("cp1252"))
    job = write_notebook(
        tmp_path / "job.ipynb",
        "parameters:layout = {}\nsize = 1",
        f"import tfdata_kit as kit\nkit.load({str(tmp_path / 'a.csv')!r}, **layout)",
    )
    command = ["run", str(job), "-o", str(tmp_path / "out"), "--overwrite"]
    assert main([*command, "--sweep", "size", "1,2"]) == 1
    page = BeautifulSoup((tmp_path / "out/report.html").read_text(encoding="utf-8"), "html.parser")
    assert page.p.text.startswith("Every run failed.\nKitError: ") and "encoding=" not in page.text
    advice = re.search(r"-p layout '[^']*cp1252[^']*'", page.p.text)[0]
    assert advice in capsys.readouterr().out
    assert main([*command, *shlex.split(advice)]) == 0


@pytest.fixture
def patient_clock(monkeypatch, tmp_path):
    """A run's time is up only once it says that it hangs, however busy the machine is."""
    communicate = subprocess.Popen.communicate

    def wait(process, input=None, timeout=None):
        while True:
            try:
                return communicate(process, timeout=0.2)
            except subprocess.TimeoutExpired:
                if timeout == 15 and (tmp_path / "hangs").exists():
                    (tmp_path / "hangs").unlink()
                    raise

    monkeypatch.setattr(subprocess.Popen, "communicate", wait)


@pytest.mark.slow
@pytest.mark.usefixtures("patient_clock")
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


def test_a_tensor_is_recorded_as_its_plain_value(monkeypatch):
    outputs = []
    monkeypatch.setattr(recording, "get_ipython", lambda: "a kernel")
    monkeypatch.setattr(recording, "display", lambda data, **output: outputs.append(output))
    kit.record(loss=tf.constant(0.3), accuracy=tf.Variable([3]), by=tf.constant("ë"))
    notebook = nbformat.from_dict({"cells": [{"outputs": json.loads(json.dumps(outputs))}]})
    assert recording.recorded(notebook) == {"loss": 0.3, "accuracy": 3, "by": "ë"}


@pytest.mark.slow
def test_a_sweeps_report_leads_with_results_and_has_no_dead_link(tmp_path, write_notebook, capsys):
    (tmp_path / "shape.svg").write_text("<svg/>")
    path = write_notebook(
        tmp_path / "job.ipynb",
        "md:# Top\n![A shape](shape.svg) [next](02.ipynb) [up](#Top) [web](https://example.org)",
        "parameters:rate = 1\nfixed = 'same'",
        "import tfdata_kit as kit\nkit.record(loss=rate / 10, accuracy=rate)\nkit.record(by='ë')",
    )
    bare = nbformat.read(path, 4)
    bare.metadata = {}  # no language and no kernel
    nbformat.write(bare, path)
    assert main(["run", str(path), "-o", str(tmp_path), "--sweep", "rate", "3,1"]) == 0
    assert "Best, by lowest loss: run-002 (rate=1)." in capsys.readouterr().out

    with open(tmp_path / "results.csv", encoding="utf-8") as file:
        assert [row[:7] for row in csv.reader(file)] == [
            ["run", "loss", "accuracy", "by", "best", "rate", "fixed"],
            ["run-001", "0.3", "3", "ë", "", "3", "same"],
            ["run-002", "0.1", "1", "ë", "best", "1", "same"],
        ]
    page = BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")
    header, _, best = ([cell.text for cell in row] for row in page.table.select("tr"))
    assert header == ["run", "loss", "accuracy", "by", "rate", "status", "run_seconds"]
    assert best[0] == "run-002 ★ best"
    places = {f"#{element['id']}" for element in page.select("[id]")}
    links = {link["href"] for link in page.select("a")}
    assert links - places == {"https://example.org"} and "#run-001-Top" in links
    assert page.select_one("details > div#run-001")  # so that a link to it opens the fold
    assert all(picture["src"].startswith("data:") for picture in page.select("img"))


@pytest.mark.parametrize(
    ("package", "words"),
    [("papermill", ["run", "explore", "-o", "out"]), ("jupyterlab", ["lab"])],
    ids=["run", "lab"],
)
def test_a_missing_program_is_named(package, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, package, None)
    assert main(words) == 1
    assert f"pip install {package}" in capsys.readouterr().err
