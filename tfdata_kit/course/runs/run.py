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

from ...errors import KitError
from ...progress_bars import progress_bar
from .. import reports
from ..notebooks import find, read
from ..processes import Family
from .parameters import combinations, declared
from .recording import recorded
from .report import write_report
from .results import Goal, Results, Run

_OURS = re.compile(r"results\.csv|report\.html|comparison\.png|run-\d{3}\.ipynb")


def _execute(source: Path, target: Path, parameters: dict[str, Any], timeout: float) -> Run:
    # papermill treats both paths as format strings.
    paths = [str(p.resolve()).replace("{", "{{").replace("}", "}}") for p in (source, target)]
    command = [sys.executable, "-m", "papermill", *paths, "--no-progress-bar"]
    command += ["--kernel", "python3", "--language", "python"]  # a notebook need not name either
    command += ["-y", yaml.safe_dump(parameters)] if parameters else []
    family = Family(os.environ | {"TQDM_DISABLE": "1"})
    status, reason, start = "ok", "", time.monotonic()
    try:
        done = subprocess.run(
            command, env=family.environment, capture_output=True, timeout=timeout, errors="replace"
        )
        if done.returncode:
            status, reason = "failed", (done.stderr.strip().splitlines() or ["no message"])[-1]
    except subprocess.TimeoutExpired:
        status, reason = "timeout", f"Stopped after {timeout:g} seconds; --timeout allows more."
    finally:
        family.kill()
    seconds = round(time.monotonic() - start, 1)
    try:
        notebook = read(target)
    except (KitError, OSError):  # stopped before or while it was saved
        nbformat.write(notebook := nbformat.v4.new_notebook(), target)
    for cell in notebook.cells if status == "failed" else []:
        for output in cell.get("outputs", []):
            if output.output_type == "error":
                reason = f"{output.ename}: {output.evalue}"[:1000]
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
    earlier = [path for path in out.glob("*") if _OURS.fullmatch(path.name)]
    if source.resolve() in map(Path.resolve, earlier):
        raise KitError(f"The results would replace {source} itself. Choose another folder.")
    if earlier and not overwrite:
        raise KitError(f"{out} holds earlier results. Choose another folder, or pass --overwrite.")
    out.mkdir(parents=True, exist_ok=True)
    for path in earlier:
        path.unlink()

    defaults = {name: parameter.default for name, parameter in declared(source).items()}
    goal = Goal(highest or lowest or "", is_highest=bool(highest)) if highest or lowest else None
    results = Results(out, [], defaults, goal)
    with progress_bar(f"Running {source.stem}", len(plan), " runs") as bar:
        for number, values in enumerate(plan, 1):
            results.runs.append(_execute(source, out / f"run-{number:03}.ipynb", values, timeout))
            reports.write_sheet(out / "results.csv", results.table([*defaults]))  # survives Ctrl+C
            bar.update()
    write_report(results, source)
    return results
