"""Run a notebook through papermill, once or as a sweep, and gather the results."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat
import yaml

from ..course.checks import abridged
from ..course.notebooks import find, read
from ..course.processes import ProcessFamily
from ..course.spreadsheets import write_sheet
from ..errors import KitError
from ..loading.options import Options
from ..progress_bars import progress_bar
from ..samples import NOTEBOOKS
from .parameters import as_options, combinations, declared
from .recording import recorded
from .report import write_report
from .results import Goal, Results, Run

_RESULT_FILE = re.compile(
    r"results\.csv|report\.html|comparison\.png|problems\.csv|run-\d{3}\.ipynb"
)


def _papermill(
    source: Path, target: Path, parameters: dict[str, Any], timeout: float, folder: Path
) -> tuple[str, str]:
    """Run papermill, and return the run's status and the reason for it."""
    # papermill treats both paths as format strings.
    paths = [str(p.resolve()).replace("{", "{{").replace("}", "}}") for p in (source, target)]
    command = [sys.executable, "-m", "papermill", *paths, "--no-progress-bar"]
    command += ["--kernel", "python3", "--language", "python"]  # a notebook need not name either
    command += ["-y", yaml.safe_dump(parameters)] if parameters else []
    variables = {"TQDM_DISABLE": "1", "TFDATA_KIT_RUN_FOLDER": str(folder.resolve())}
    family = ProcessFamily(os.environ | variables)
    try:
        done = subprocess.run(
            command, env=family.environment, capture_output=True, timeout=timeout, errors="replace"
        )
    except subprocess.TimeoutExpired:
        return "timeout", f"Stopped after {timeout:g} seconds; --timeout allows more."
    finally:
        family.kill()
    if done.returncode == 0:
        return "ok", ""
    lines = done.stderr.strip().splitlines()
    return "failed", lines[-1] if lines else "no message"


def _execute(
    source: Path, target: Path, parameters: dict[str, Any], timeout: float, folder: Path
) -> Run:
    """Run once. `folder` is where the notebook may leave files of its own."""
    start = time.monotonic()
    status, reason = _papermill(source, target, parameters, timeout, folder)
    seconds = round(time.monotonic() - start, 1)
    try:
        notebook = read(target)
    except (KitError, OSError):  # stopped before or while it was saved
        notebook = nbformat.v4.new_notebook()
        nbformat.write(notebook, target)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if status == "failed" and output.output_type == "error":
                reason = abridged(f"{output.ename}: {output.evalue}")
    if reason.startswith("KitError"):
        reason = as_options(reason, declared(source))
    return Run(target, parameters, status, reason, seconds, recorded(notebook))


def run(
    name: str | Path,
    out: Path,
    *,
    parameters: Sequence[Sequence[str]] = (),
    sweeps: Sequence[Sequence[str]] = (),
    timeout: float = 1800,
    highest: str | None = None,
    lowest: str | None = None,
    overwrite: bool = False,
) -> Results:
    """Run every combination in the current folder, and write the results to `out`."""
    if find_spec("papermill") is None:
        raise KitError("papermill is not installed. Install it with `pip install papermill`.")
    source = find(name)
    plan = combinations(source, parameters, sweeps)
    if source.parent == NOTEBOOKS / "runs":
        for values in plan:
            Options.of(values.get("layout", {}))  # which refuses a misspelt option
    earlier = [path for path in out.glob("*") if _RESULT_FILE.fullmatch(path.name)]
    earlier += out.glob("run-[0-9][0-9][0-9]/problems.csv")
    if source.resolve() in map(Path.resolve, earlier):
        raise KitError(f"The results would replace {source} itself. Choose another folder.")
    if earlier and not overwrite:
        raise KitError(f"{out} holds earlier results. Choose another folder, or pass --overwrite.")
    out.mkdir(parents=True, exist_ok=True)
    for path in earlier:
        path.unlink()

    defaults = {name: parameter.default for name, parameter in declared(source).items()}
    figure = highest or lowest
    goal = Goal(figure, is_highest=bool(highest)) if figure else None
    results = Results(out, [], defaults, goal)
    with progress_bar(f"Running {source.stem}", len(plan), " runs") as bar:
        for number, values in enumerate(plan, 1):
            target = out / f"run-{number:03}.ipynb"
            folder = out / target.stem if len(plan) > 1 else out
            results.runs.append(_execute(source, target, values, timeout, folder))
            write_sheet(out / "results.csv", results.table([*defaults]))  # survives Ctrl+C
            bar.update()
    write_report(results, source)
    return results
