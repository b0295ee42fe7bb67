"""A delimited file as an ordinary table."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...errors import KitError
from ..options import Options, find_column, renamed
from ..read_log import ReadLog
from ..tables import Cells, Chunk, Table
from .dialect import Dialect
from .rows import Grid, grids

STRETCH_BYTES = 4 << 20


class CsvTable(Table):
    def __init__(self, dialect: Dialect, options: Options, expected: Sequence[str] | None) -> None:
        """A file without a header takes the `expected` names, if it has that many columns."""
        self.dialect, self.name = dialect, str(dialect.path)
        self._names = _column_names(dialect, options, expected)
        unnamed = unnamed_columns(dialect) if options.columns is None else set()
        self.kinds = {
            name: Cells(drop_if="blank" if position in unnamed else None)
            for position, name in enumerate(self._names)
            if name
        }

    @property
    def positions(self) -> list[str]:
        return self._names

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        # Each chunk costs something for each column, so wide rows come in larger ones.
        size = STRETCH_BYTES * max(1, min(4, self.dialect.width // 1000))
        return map(self._chunk, grids(self.dialect, log, size))

    def _chunk(self, grid: Grid) -> Chunk:
        dialect, rows = self.dialect, len(grid.lines)
        # One gather puts the cells in column order, and each column is then a free slice of it.
        by_column = np.arange(len(grid.cells), dtype=np.uint32).reshape(rows, -1).T.ravel()
        cells = grid.cells.gather(by_column)
        positions = {name: position for position, name in enumerate(self._names) if name}
        return Chunk(
            {name: cells.slice(position * rows, rows) for name, position in positions.items()},
            lambda row, name, item: dialect.place(grid.lines[row], positions[name]),
            dialect.path.parent,
        )


def unnamed_columns(dialect: Dialect) -> set[int]:
    """Those that a spreadsheet's spare delimiters may have made."""
    if dialect.header:
        return {position for position, name in enumerate(dialect.header) if not name}
    last = dialect.width
    while last > 1 and not any(row[last - 1].strip() for row in dialect.sample):
        last -= 1
    return set(range(last, dialect.width))


def _column_names(dialect: Dialect, options: Options, expected: Sequence[str] | None) -> list[str]:
    """A name for each column; "" for one that the user leaves out."""
    names = dialect.names
    if options.columns is not None:
        names = renamed(names, options.columns, f"{dialect.path}, split by {dialect.delimiter!r},")
    elif dialect.header is None and expected and len(expected) == dialect.width:
        names = list(expected)
    elif options.label_column is not None:
        label = find_column(options.label_column, names)
        if label is not None and not (dialect.header and dialect.header[label]):
            names[label] = "label"
    require_distinct(names, dialect)
    return names


def require_distinct(names: Sequence[str], dialect: Dialect) -> None:
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise KitError(
                f"{dialect.path} has {count} columns named {name!r}. Pass columns= to rename them."
            )
