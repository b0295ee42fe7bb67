"""Run a notebook through papermill, once or as a sweep, and gather the results."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import yaml
from matplotlib.figure import Figure
from nbconvert import HTMLExporter

from ...errors import KitError
from ...markup import tag
from ...progress_bars import progress
from ...samples import NOTEBOOKS
from .. import reports
from ..notebooks import find, read
from ..processes import Family
from .parameters import combinations, declared
from .recording import recorded

_OURS = re.compile(r"results\.csv|report\.html|comparison\.png|run-\d{3}\.ipynb")
_MOST_PANELS = 12


@dataclass(frozen=True)
class Run:
    """One execution. `status` is "ok", "failed" or "timeout"."""

    notebook: Path
    parameters: dict[str, Any]
    status: str
    reason: str
    seconds: float
    figures: dict[str, Any]


@dataclass(frozen=True)
class Results:
    """Every run of one command."""

    folder: Path
    runs: list[Run]

    @property
    def failed(self) -> bool:
        return any(run.status != "ok" for run in self.runs)

    def __str__(self) -> str:
        lines = [f"{r.notebook.name}: {r.status}. {r.reason}".strip() for r in self.runs]
        return "\n".join([*lines, f"Report: {self.folder / 'report.html'}"])


def _execute(source: Path, target: Path, parameters: dict[str, Any], timeout: float) -> Run:
    # papermill treats both paths as format strings.
    paths = [str(p.resolve()).replace("{", "{{").replace("}", "}}") for p in (source, target)]
    command = [sys.executable, "-m", "papermill", *paths, "-k", "python3", "--no-progress-bar"]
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


def _rows(runs: list[Run], defaults: dict[str, Any]) -> list[list[Any]]:
    figures = list(dict.fromkeys(name for run in runs for name in run.figures))
    own = ["run", "status", "reason", "run_seconds"]
    header = [
        own[0],
        *(f"{name} (parameter)" if name in own else name for name in defaults),
        *own[1:],
    ]
    rows: list[list[Any]] = [
        header + [f"{name} (recorded)" if name in header else name for name in figures]
    ]
    for run in runs:
        values = (defaults | run.parameters).values()
        recorded = [run.figures.get(name) for name in figures]
        rows.append([run.notebook.stem, *values, run.status, run.reason, run.seconds, *recorded])
    return rows


def _tail(value: Any) -> str:
    return text if len(text := str(value)) <= 30 else f"…{text[-29:]}"


def _plot(path: Path, runs: list[Run], swept: list[str]) -> None:
    numbers = [{k: v for k, v in r.figures.items() if isinstance(v, int | float)} for r in runs]
    numbers = [n | {"seconds for the run": r.seconds} for n, r in zip(numbers, runs, strict=True)]
    panels = list(dict.fromkeys(name for figures in numbers for name in figures))[:_MOST_PANELS]
    labels = [
        (", ".join(f"{k}={_tail(r.parameters[k])}" for k in swept) or r.notebook.stem)
        + ("" if r.status == "ok" else f" ({r.status})")
        for r in runs
    ]
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    size = 2 + 2.8 * columns, rows * min(0.9 + 0.28 * len(runs), 40)
    figure = Figure(figsize=size, layout="constrained")
    for place, name in enumerate(panels):
        axes = figure.add_subplot(rows, columns, place + 1)
        values = {n: figures[name] for n, figures in enumerate(numbers) if name in figures}
        bars = axes.barh(list(values), list(values.values()))
        axes.bar_label(bars, fmt=lambda x: f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.4g}", padding=3)
        ticks = [""] * len(runs) if place % columns else labels
        axes.set_yticks(range(len(runs)), ticks, parse_math=False)
        axes.set_title(name, parse_math=False, fontsize=10)
        axes.set(ylim=(len(runs) - 0.5, -0.5), xticks=[])
        axes.margins(x=0.3)
    figure.savefig(path)


def _section(run: Run, show_code: bool, is_open: bool) -> str:
    notebook = read(run.notebook)
    notebook.metadata.pop("widgets", None)  # the pictures sent with widgets stand in for them
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                o for o in cell.outputs if "widget-view" not in " ".join(o.get("data", {}))
            ]
    exporter = HTMLExporter(template_name="basic", exclude_input=not show_code)
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    given = ", ".join(f"{name}={value}" for name, value in run.parameters.items())
    summary = tag("summary", f"{run.notebook.stem} ({run.status}) {given}")
    return f"<details{' open' * is_open}>{summary}{body}</details>"


def run(
    name: str | Path,
    out: Path,
    *,
    parameters: Sequence[Sequence[str]] = (),
    sweeps: Sequence[Sequence[str]] = (),
    timeout: float = 1800,
    overwrite: bool = False,
) -> Results:
    """Run every combination in the current folder, and write the results to `out`."""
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
    runs: list[Run] = []
    with progress(f"Running {source.stem}", len(plan), " runs") as bar:
        for number, values in enumerate(plan, 1):
            runs.append(_execute(source, out / f"run-{number:03}.ipynb", values, timeout))
            reports.write_sheet(out / "results.csv", _rows(runs, defaults))  # survives a Ctrl+C
            bar.update()

    _plot(out / "comparison.png", runs, [name for name, _ in sweeps])
    rows = _rows(runs, defaults)
    if len(runs) == 1:
        parts = [reports.table([row for row in zip(*rows, strict=True) if row[1] != ""])]
    else:
        chart = reports.image((out / "comparison.png").read_bytes(), "The runs' figures compared")
        parts = [reports.table(rows), chart]
    show_code = source.parent != NOTEBOOKS / "runs"
    parts += [_section(run, show_code, is_open=len(runs) == 1) for run in runs]
    reports.write_page(out / "report.html", f"tfdata-kit run {source.stem}", parts)
    return Results(out, runs)
