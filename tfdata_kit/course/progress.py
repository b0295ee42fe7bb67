"""What a learner has done, from the checks' outcomes in their saved notebooks."""

import os
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from nbformat import NotebookNode

from ..errors import KitError
from ..markup import output, tag
from ..samples import NOTEBOOKS
from .checks import SIGNS, Status, shown_outcomes
from .notebooks import bundled, check_names, read
from .tracks import tracks


@dataclass(frozen=True)
class NotebookProgress:
    """How each exercise of one notebook stands. `problem` says why it could not be read.

    `saved_at` is 0 unless the notebook was saved with the outcome of a check.
    """

    path: Path
    title: str
    exercises: dict[str, Status]
    problem: str = ""
    saved_at: float = 0

    @property
    def unsolved(self) -> list[str]:
        return [name for name, status in self.exercises.items() if status != "right"]

    @property
    def signs(self) -> str:
        return self.problem or " ".join(SIGNS[status] for status in self.exercises.values())


@dataclass(frozen=True, repr=False)
class Progress:
    """The lessons and then the labs of a workspace."""

    notebooks: list[NotebookProgress]

    @cached_property
    def _parts(self) -> list[list[NotebookProgress]]:
        """The core and each track, as far as the workspace has their notebooks."""
        by_name = {notebook.path.stem: notebook for notebook in self.notebooks}
        return [[by_name[name] for name in names if name in by_name] for names in tracks().values()]

    @property
    def _in_turn(self) -> list[NotebookProgress]:
        """The lesson saved last and the rest of its part; then others begun, and the core."""
        core = self._parts[0]
        begun = [notebook for notebook in self.notebooks if notebook.saved_at]
        if not begun:
            return core
        # Lessons come before labs, and among each the one saved last comes first.
        begun.sort(key=lambda notebook: (notebook.path.name.startswith("lab"), -notebook.saved_at))
        part = next(part for part in self._parts if begun[0] in part)
        return part[part.index(begun[0]) :] + begun + core + part

    @property
    def next(self) -> NotebookProgress | None:
        """The first notebook with work left, on from the one saved last and then in any track."""
        candidates = chain(self._in_turn, *self._parts)
        return next((notebook for notebook in candidates if notebook.unsolved), None)

    @property
    def _what_next(self) -> str:
        """The words before the title of `next`."""
        open_parts = [part for part in self._parts if any(lesson.unsolved for lesson in part)]
        is_free_to_choose = len(open_parts) > 1 and self.next not in self._in_turn
        if self.next is None or is_free_to_choose:
            return "choose a track, for instance the one with"
        return f"{self.next.unsolved[0]} in"

    @property
    def _count(self) -> str:
        total = sum(len(notebook.exercises) for notebook in self.notebooks)
        solved = total - sum(len(notebook.unsolved) for notebook in self.notebooks)
        return f"{solved} of {total} exercises are right, as the notebooks were last saved."

    def __repr__(self) -> str:
        width = max(len(notebook.title) for notebook in self.notebooks)
        lines = [self._count]
        if self.next:
            lines.append(f"Next: {self._what_next} {self.next.title}")
        lines += [f"{notebook.title:{width}}  {notebook.signs}" for notebook in self.notebooks]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [tag("p", self._count)]
        if self.next:
            parts.append(f"<p><b>Next:</b> {escape(self._what_next)} {_link(self.next)}</p>")
        rows = [
            f'<tr><td style="text-align: left">{_link(notebook)}</td>'
            f"{tag('td', notebook.signs, 'text-align: left')}</tr>"
            for notebook in self.notebooks
        ]
        key = "   ".join(f"{sign} {status}" for status, sign in SIGNS.items())
        return output(
            [*parts, f"<table>{''.join(rows)}</table>", tag("p", key, "white-space: pre")]
        )


def _link(notebook: NotebookProgress) -> str:
    return f'<a href="{quote(notebook.path.as_posix())}">{escape(notebook.title)}</a>'


def _tasks(notebook: NotebookNode) -> list[str]:
    sources = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    return [name for source in sources for name in check_names(source)]


def _notebook_progress(path: Path, original: NotebookNode) -> NotebookProgress:
    title = original.cells[0].source.partition("\n")[0].lstrip("# ")
    try:
        saved = read(path)
    except KitError as error:
        return NotebookProgress(path, title, {}, str(error))
    latest: dict[str, Status] = {}  # a check may have been copied, and run in both places
    for cell in sorted(saved.cells, key=lambda cell: cell.get("execution_count") or 0):
        latest |= {outcome.name: outcome.status for outcome in shown_outcomes(cell)}
    exercises: dict[str, Status] = {}
    # The learner's copy may be from another release, with other exercises.
    for task in _tasks(saved) or _tasks(original):
        # The check of a part is named as in "Task 2 (dim scans)".
        parts = {status for name, status in latest.items() if task in (name, name.split(" (")[0])}
        if parts <= {"not attempted"}:
            exercises[task] = "not attempted"
        else:
            exercises[task] = "right" if parts == {"right"} else "wrong"
    return NotebookProgress(path, title, exercises, saved_at=path.stat().st_mtime if latest else 0)


def progress(folder: str | os.PathLike[str] = ".") -> Progress:
    """Which exercises are done in the course's saved notebooks in `folder`, and what comes next.

    >>> from tfdata_kit.cli import main
    >>> _ = main(["handout", "week1", "lab3"])
    Wrote 1 file to week1, and replaced none.
      lab3_pipeline_clinic.ipynb
    >>> kit.progress("week1")
    0 of 6 exercises are right, as the notebooks were last saved.
    Next: Task 1 in Lab 3. The pipeline clinic
    Lab 3. The pipeline clinic  ○ ○ ○ ○ ○ ○
    """
    notebooks = []
    for path in bundled():
        # A handout of a few notebooks has them all at its top.
        places = Path(folder, path.relative_to(NOTEBOOKS)), Path(folder, path.name)
        copy = next((place for place in places if place.is_file()), None)
        if copy is None:
            continue
        original = read(path)
        if _tasks(original):
            notebooks.append(_notebook_progress(copy, original))
    if not notebooks:
        raise KitError(
            f"{Path(folder).resolve()} holds none of the course's lessons or labs. "
            "Name the folder that does, as in kit.progress('tfdata-course')."
        )
    return Progress(notebooks)
