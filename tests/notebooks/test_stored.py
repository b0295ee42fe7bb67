"""What is committed in each notebook. nbval alone would pass one whose outputs were cleared."""

import json
import re
import subprocess
import sys

import nbformat
import pytest

from tfdata_kit.course.notebooks import bundled, find, read
from tfdata_kit.samples import NOTEBOOKS

NOISE = re.compile(
    r"WARNING:|Warning:|\b[IWE]\d{4} \d\d:|it/s|━"  # logs and progress bars
    r"|/(home|root|tmp|work|Users|var/folders)/|[A-Z]:\\\\Users|site-packages"  # local paths
)
every_notebook = pytest.mark.parametrize("path", bundled(), ids=lambda path: path.stem)


def faults(notebook):
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if [cell.execution_count for cell in code] != list(range(1, len(code) + 1)):
        yield "not run once from top to bottom"
    if "widgets" in notebook.metadata:
        yield "saved widget state"
    for cell in code:
        shows = re.search(
            r"^(print\(|kit\.(show|browse|trace)\(|@kit.check|plt.show)", cell.source, re.M
        )
        if shows and not cell.outputs:
            yield "cleared output"
        if re.search("nbval", cell.source + str(cell.metadata), re.IGNORECASE):
            yield "a cell that nbval is told to pass over"
        for output in cell.outputs:
            data = {k: v for k, v in output.get("data", {}).items() if k != "image/png"}
            if output.output_type == "error" or output.get("name") == "stderr":
                yield "error output"
            if any("widget-view" in kind for kind in data):
                yield "a widget with no kernel"
            if re.match("[✗○]", data.get("text/plain", "")):
                yield "a check that its own solution fails"
            if noise := NOISE.search(json.dumps([data, output.get("text")])):
                yield f"noise: {noise[0]}"


@every_notebook
def test_outputs_are_stored_and_clean(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert list(faults(notebook)) == []


@pytest.mark.parametrize(
    ("outputs", "fault"),
    [
        ([], "cleared output"),
        ([{"name": "stderr", "text": "x"}], "error output"),
        ([{"text": "I0000 00:00:1 cpu_feature_guard.cc"}], "noise: I0000 00:"),
        ([{"text": "/home/me/train.csv"}], "noise: /home/"),
    ],
    ids=["cleared", "stderr", "log", "path"],
)
def test_a_spoilt_output_is_noticed(outputs, fault):
    cell = nbformat.v4.new_code_cell("print(1)", execution_count=1)
    cell.outputs = [nbformat.v4.new_output("stream", **output) for output in outputs]
    assert list(faults(nbformat.v4.new_notebook(cells=[cell]))) == [fault]


@every_notebook
def test_links_lead_somewhere(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)[^)]*\)", prose)
    links += re.findall(r'src="(?!https?:|data:)([^"]+)"', prose)
    shipped = [*bundled(), *NOTEBOOKS.glob("figures/*")]
    assert [link for link in links if (path.parent / link).resolve() not in shipped] == []


@pytest.mark.slow
def test_a_changed_number_fails_nbval(tmp_path):
    notebook = read(find("01"))
    last = next(n for n, c in enumerate(notebook.cells) if "4000" in str(c.get("outputs")))
    del notebook.cells[last + 1 :]
    stored = notebook.cells[last].outputs[0]
    stored.text = stored.text.replace("4000", "4001", 1)
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "1 failed, 2 passed" in run.stdout
    assert "4001" in run.stdout
