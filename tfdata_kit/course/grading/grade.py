"""Grade a class: the sheet, a feedback page for each student and a chart for the instructor."""

import base64
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...errors import KitError
from ...markup import tag
from ...progress_bars import progress
from .. import reports
from ..handout import data_files
from ..notebooks import find, read
from ..processes import cores
from .kernel import Limits
from .marking import Grade, mark
from .rubric import SHEET_COLUMNS, Answer, rubric
from .submissions import gather, submission

_COLOURS = {"right": "#2e7d32", "wrong": "#e69f00", "not attempted": "#bdbdbd", "failed": "#7b1fa2"}


@dataclass(frozen=True)
class Graded:
    """The grades, and where they were written."""

    grades: list[Grade]
    sheet: Path
    feedback: Path
    chart: Path

    def __str__(self) -> str:
        mean = sum(grade.score for grade in self.grades) / len(self.grades)
        lines = [f"Graded {len(self.grades)}; the mean is {mean:.1f} of {_most(self.grades[0]):g}."]
        lines += [f"  {g.name!r}: {g.status}" for g in self.grades if g.status != "ok"]
        lines += [f"Sheet: {self.sheet}", f"Feedback: {self.feedback}", f"Chart: {self.chart}"]
        return "\n".join(lines)


def _most(grade: Grade) -> float:
    return sum(mark.check.points for mark in grade.marks)


def _write_sheet(path: Path, grades: list[Grade]) -> None:
    tasks = list(dict.fromkeys(mark.check.task for mark in grades[0].marks))
    rows: list[list[object]] = [[*SHEET_COLUMNS, *tasks]]
    for grade in grades:
        points = [sum(m.points for m in grade.marks if m.check.task == task) for task in tasks]
        rows.append([grade.name, grade.score, _most(grade), grade.status, *points])
    reports.write_sheet(path, rows)


def _write_feedback(folder: Path, title: str, grades: list[Grade]) -> None:
    folder.mkdir(exist_ok=True)
    taken: set[str] = set()
    for grade in grades:
        parts = [tag("p", f"{grade.name}: {grade.score:g} of {_most(grade):g} points")]
        for m in grade.marks:
            heading = f"{m.check.task}: {m.status} ({m.points:g} of {m.check.points:g})"
            parts += [tag("h3", heading), tag("pre", m.message)]
            if m.picture:
                parts.append(reports.image(base64.b64decode(m.picture), "Expected, and yours"))
        if grade.problems:
            parts.append(tag("h2", "Problems in the notebook"))
            parts += [tag("pre", problem.message) for problem in grade.problems[:20]]
        stem = re.sub(r"[^\w-]+", "_", grade.name.removesuffix(".ipynb"))[:60]
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        reports.write_page(folder / f"{stem}.html", title, parts)


def _write_chart(path: Path, title: str, grades: list[Grade]) -> None:
    tasks = [mark.check.task for mark in grades[0].marks]
    counts = [
        Counter(m.status if m.status in _COLOURS else "failed" for m in marks)
        for marks in zip(*(grade.marks for grade in grades), strict=True)
    ]
    figure = Figure(figsize=(8, 1.6 + 0.4 * len(tasks)), layout="constrained")
    axes, left = figure.subplots(), [0] * len(tasks)
    for status, colour in _COLOURS.items():
        widths = [count[status] for count in counts]
        label = "could not be run" if status == "failed" else status
        axes.barh(range(len(tasks)), widths, left=left, color=colour, label=label)
        left = [a + b for a, b in zip(left, widths, strict=True)]
    axes.set_yticks(range(len(tasks)), tasks, parse_math=False)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("submissions")
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path)


def _require_full_marks(grade: Grade) -> None:
    for m in grade.marks:
        if m.status != "right":
            causes = "".join(f"\n{problem.message}" for problem in grade.problems[:3])
            raise KitError(
                f"Nothing was graded: the solution in {grade.name} does not pass its own "
                f"{m.check.task!r} ({m.status}).\n{m.message}{causes}"
            )


def grade(
    notebook: str | Path,
    submissions: Path,
    out: Path,
    *,
    timeout: float = 60,
    memory: int = 3000,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Graded:
    """Grade every submission with the checks of the instructor's `notebook`."""
    path = find(notebook)
    steps = rubric(path)
    data = {file: path.parent / file for file in data_files(path, read(path))}
    feedback, chart = out.with_name(f"{out.stem}_feedback"), out.with_name(f"{out.stem}_tasks.png")
    if not overwrite and (there := [p for p in (out, feedback, chart) if p.exists()]):
        raise KitError(f"{there[0]} exists. Choose another name, or pass --overwrite.")
    answers = [name for step in steps if isinstance(step, Answer) for name in step.names]
    sent = list(gather(submissions, answers, skip=[path, out, feedback, chart]))
    if not sent:
        raise KitError(f"{submissions} holds no submissions.")
    out.parent.mkdir(parents=True, exist_ok=True)

    limits = Limits(timeout, memory)
    everyone = [submission(path.name, path), *sent]  # the solution first, to prove the set-up
    with ThreadPoolExecutor(jobs or min(cores(), 4)) as pool:
        try:
            solution, *futures = [pool.submit(mark, s, steps, data, limits) for s in everyone]
            with progress("Grading", len(futures), " submissions") as bar:
                _require_full_marks(solution.result())
                for _ in as_completed(futures):
                    bar.update()
        finally:
            limits.stop.set()
            pool.shutdown(cancel_futures=True)
    grades = [future.result() for future in futures]
    _write_sheet(out, grades)
    _write_feedback(feedback, path.stem, grades)
    _write_chart(chart, path.stem, grades)
    return Graded(grades, out, feedback, chart)
