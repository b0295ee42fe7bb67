"""What an audit found, as a table, as text, and as pictures side by side."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from ..course.spreadsheets import write_sheet
from ..elements import Item, Roles
from ..elements.boxes import Boxes
from ..errors import KitError, counted
from ..loading.audited_files import CHECKSUMS
from ..loading.exclusion import file_and_row
from ..markup import output, tag
from ..pictures.html_layout import gallery_html, rows_html, rows_of
from ..pictures.tiles import Painter, has_tiles, tile_side
from .pairs import KINDS, Problem

_MOST_SHOWN = 6  # of each kind
_AT_ONCE = 500  # problems whose records are looked up in one pass
_UNREAD = Item(Roles(None, None, None), {})


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """`problems` has a row for each: its `kind`, the `record`, the `other` one, and a `detail`."""

    records: int  # that were looked at, the damaged among them
    problems: pd.DataFrame
    compared: str  # what copies were told by, such as "the images"
    _look_up: Callable[[Collection[str]], dict[str, Item]]  # reads these records again

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many problems there are of each kind."""
        return {kind: int((self.problems["kind"] == kind).sum()) for kind in KINDS}

    @property
    def summary(self) -> str:
        read = counted(self.records, "record")
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in self.counts.items() if count)
        problems = counted(len(self.problems), "problem")
        return f"{problems} in {read}: {kinds or 'all is well'}. Compared {self.compared}."

    def to_csv(self, path: str | os.PathLike) -> None:
        """Write `problems`, in such a way that a spreadsheet runs no name as a formula.

        A last column lets `exclude=` tell if a file was edited since. It replaces only the file of
        an earlier audit.
        """
        path = Path(path)
        if path.is_file() and b"kind,record,other,detail" not in path.read_bytes()[:64]:
            raise KitError(f"{path} exists, and is not from an audit. Choose another name.")
        by_file = self.problems.attrs.get(CHECKSUMS, {})
        rows = [(*problem, _checksums(problem, by_file)) for problem in _listed(self.problems)]
        write_sheet(path, [(*Problem._fields, CHECKSUMS), *rows])

    def examples(self) -> Iterator[list[Item]]:
        """The record of each problem, and then its other, as the browser draws them."""
        for start in range(0, len(self.problems), _AT_ONCE):
            yield self._examples(_listed(self.problems.iloc[start : start + _AT_ONCE]))

    def _examples(self, problems: list[Problem]) -> list[Item]:
        items = self._look_up(
            {name for problem in problems for name in (problem.record, problem.other)}
        )
        return [
            _example(problem, name, items.get(name, _UNREAD))
            for problem in problems
            for name in (problem.record, problem.other)
            if name
        ]

    @cached_property
    def _first_few(self) -> list[Problem]:
        return _listed(self.problems.groupby("kind").head(_MOST_SHOWN))

    def __repr__(self) -> str:
        lines = [self.summary]
        for kind, record, other, detail in self._first_few:
            lines.append(f"{kind}: {record}{f' and {other}' if other else ''} ({detail})")
        if more := len(self.problems) - len(self._first_few):
            lines.append(f"and {more:,} more")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        examples = self._examples(self._first_few)
        painter = Painter(None, overlays=False, in_pairs=True)
        parts = [tag("p", self.summary)]
        for kind in dict.fromkeys(problem.kind for problem in self._first_few):
            shown = {n: item for n, item in enumerate(examples) if item.label == kind}
            count = self.counts[kind]
            extent = f"the first {_MOST_SHOWN} of " if count > _MOST_SHOWN else ""
            parts.append(tag("p", f"{kind}: {extent}{count:,}", "font-weight: bold"))
            if kind != "damaged" and has_tiles(shown.values()):
                parts.append(gallery_html(painter.gallery(shown, tile_side(shown.values()))))
            else:
                # The first two columns are the index and the kind, which the heading gives.
                rows = [row[2:] for row in rows_of(shown, painter.classes)]
                parts.append(rows_html(rows, shown.values()))
        return output(parts)


def _listed(problems: pd.DataFrame) -> list[Problem]:
    return list(map(Problem._make, problems.itertuples(index=False)))


def _checksums(problem: Problem, by_file: dict[str, str]) -> str:
    """Of the files that its two records are rows of."""
    files = dict.fromkeys(file_and_row(name)[0] for name in (problem.record, problem.other))
    return " ".join(by_file[file] for file in files if file in by_file)


def _example(problem: Problem, name: str, item: Item) -> Item:
    """The record with its problem as its label, so that the browser's filter picks a kind."""
    half: Literal["first", "second"]
    if name == problem.record:
        half, title, detail = "first", problem.kind, problem.detail
    else:
        half, title, detail = "second", "the other", f"compared with {problem.record}"
    about = {"problem": problem.kind, "record": name, "detail": detail}
    shown = {key: value for key, value in item.features.items() if key not in (*about, "path")}
    if item.roles.label:
        shown[item.roles.label] = item.caption
    label = [f"labelled {item.caption}"] if item.caption else []
    return replace(
        item,
        roles=replace(item.roles, label="problem"),
        features=about | shown,
        boxes=Boxes(),
        mask=None,
        name=name,
        caption="\n".join([title, *label, name]),
        half=half if problem.other else None,
    )
