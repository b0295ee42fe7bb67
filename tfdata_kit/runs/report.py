"""The page and the chart of a command's runs."""

import math
import re
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from nbconvert import HTMLExporter

from ..course import pages
from ..course.notebooks import read
from ..course.prose import picture_address
from ..course.spreadsheets import cell_text
from ..markup import table, tag
from ..samples import NOTEBOOKS
from .parameters import as_options, declared
from .results import Results, Run

_MOST_PANELS = 12


def _bar_label(run: Run, varied: list[str]) -> str:
    # A long value, such as a path, is told from the others by its end.
    settings = (re.sub(r"=.{2,}(.{29})$", r"=…\1", run.settings([name])) for name in varied)
    label = ", ".join(settings) or run.notebook.stem
    return label if run.status == "ok" else f"{label} ({run.status})"


def _write_chart(path: Path, results: Results) -> None:
    """A panel for each recorded number, with a bar for each run."""
    runs = results.runs
    numbers = [run.numbers | {"seconds for the run": run.seconds} for run in runs]
    panels = list(dict.fromkeys(name for figures in numbers for name in figures))[:_MOST_PANELS]
    labels = [_bar_label(run, results.varied) for run in runs]
    best = results.best
    columns = min(2, len(panels))
    rows = math.ceil(len(panels) / columns)
    size = 2 + 2.8 * columns, rows * min(0.9 + 0.28 * len(runs), 40)
    figure = Figure(figsize=size, layout="constrained")
    for place, name in enumerate(panels):
        axes = figure.add_subplot(rows, columns, place + 1)
        values = {n: figures[name] for n, figures in enumerate(numbers) if name in figures}
        colours = ["C2" if runs[n] in best else "C0" for n in values]
        bars = axes.barh(list(values), list(values.values()), color=colours)
        axes.bar_label(bars, fmt=lambda x: f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.4g}", padding=3)
        axes.set_yticks(range(len(runs)), labels, parse_math=False)
        axes.label_outer()
        axes.set_title(name, parse_math=False, fontsize=10)
        axes.set(ylim=(len(runs) - 0.5, -0.5), xticks=[])
        axes.margins(x=0.3)
    figure.savefig(path)


def _portable(page: BeautifulSoup, home: Path, prefix: str) -> str:
    """A notebook's HTML for a page that is sent alone: pictures inside it, and no dead link."""
    for picture in page.select("img[src]"):
        target = str(picture["src"])
        if ":" not in target and not Path(target).anchor:
            picture["src"] = picture_address(home / unquote(target)) or target
    for pilcrow in page.select("a.anchor-link"):
        pilcrow.decompose()
    targets = {unquote(str(element["id"])): element for element in page.select("[id]")}
    for name, element in targets.items():
        element["id"] = f"{prefix}-{name}"  # the runs of a sweep all have the same headings
    for link in page.select("a[href]"):
        address = unquote(str(link["href"]))
        if address.startswith("#") and address[1:] in targets:
            link["href"] = f"#{prefix}-{address[1:]}"
        elif not address.startswith(("https://", "http://", "mailto:")):
            link.unwrap()
    return str(page)


def _notebook_html(run: Run, source: Path) -> str:
    notebook = read(run.notebook)
    notebook.metadata.pop("widgets", None)  # the pictures sent with widgets stand in for them
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
            if output.get("ename") == "KitError":  # whose message says all that is needed
                output.traceback = [run.reason]
    is_report = source.parent == NOTEBOOKS / "runs"  # whose readers want results, and no code
    exporter = HTMLExporter(template_name="basic", exclude_input=is_report)
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    page = BeautifulSoup(body, "html.parser")
    parameters = declared(source)
    for said in page.select(".output_html p, .output_stderr pre"):  # such as load's warnings
        if said.string:
            said.string = as_options(said.string, parameters)
    return _portable(page, source.parent, run.notebook.stem)


def _sweep_table(results: Results) -> str:
    """The results and the parameters that vary, without columns that are empty."""
    header, *rows = results.table(results.varied)
    filled = [n for n in range(1, len(header)) if any(cell_text(row[n]) for row in rows)]
    shown = [n for n in filled if header[n] != "best"]
    lines = ["".join(tag("th", header[n]) for n in [0, *shown])]
    for run, row in zip(results.runs, rows, strict=True):
        is_best = run in results.best
        style = "font-weight: bold; background: #e8f5e9" if is_best else ""
        link = f'<a href="#{row[0]}">{row[0]}</a>{" ★ best" if is_best else ""}'
        cells = [tag("td", cell_text(row[n]), style) for n in shown]
        lines.append(f'<td style="white-space: nowrap; {style}">{link}</td>{"".join(cells)}')
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table>{body}</table>"


def _sweep_page(results: Results, source: Path, chart: Path) -> list[str]:
    first = results.runs[0]
    fixed = first.settings(name for name in first.parameters if name not in results.varied)
    parts = [tag("p", results.verdict, "white-space: pre-line"), _sweep_table(results)]
    parts += [tag("p", f"In every run: {fixed}")] if fixed else []
    parts.append(pages.image(chart.read_bytes(), "The runs' figures compared"))
    for run in results.runs:
        name = run.notebook.stem
        summary = tag("summary", f"{name} ({run.status}) {run.settings(results.varied)}")
        # A browser opens a fold for a link to its inside, but not for one to its summary.
        anchor = f'<div id="{name}" style="scroll-margin-top: 4rem"></div>'
        opening = "<details open>" if run in results.best[:1] else "<details>"
        parts.append(f"{opening}{summary}{anchor}{_notebook_html(run, source)}</details>")
    return parts


def _single_run_page(results: Results, source: Path) -> list[str]:
    (run,) = results.runs
    header, row = results.table(list(results.defaults))
    pairs = [[name, cell_text(x)] for name, x in zip(header, row, strict=True) if x != ""]
    about = run.settings(run.parameters)
    return [
        tag("p", f"With {about}") if about else "",
        tag("pre", f"{run.status}: {run.reason}") if run.status != "ok" else "",
        _notebook_html(run, source),
        f"<h2>Figures and parameters</h2>{table(pairs)}",
    ]


def write_report(results: Results, source: Path) -> None:
    """Write comparison.png and report.html for the runs of the notebook at `source`."""
    chart = results.folder / "comparison.png"
    _write_chart(chart, results)
    if len(results.runs) > 1:
        parts = _sweep_page(results, source, chart)
    else:
        parts = _single_run_page(results, source)
    pages.write_page(results.folder / "report.html", f"tfdata-kit run {source.stem}", parts)
