"""A delimited file with an image on each row, and perhaps a label and other columns."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...names import is_identifier_name, label_names
from ..columns.numbers import is_gap, is_number, to_numbers
from ..columns.reader import quote_cell
from ..options import Options
from ..read_log import ReadLog
from ..tables import Cells, Chunk, Labels, Pixels, Table
from .dialect import Dialect
from .pixel_layout import PixelLayout
from .rows import Grid, grids
from .table import require_distinct, unnamed_columns

STRETCH_BYTES = 2 << 20  # measured: smaller ones cost more calls, and larger ones miss the cache


class PixelTable(Table):
    def __init__(self, dialect: Dialect, layout: PixelLayout, options: Options) -> None:
        self.dialect, self.layout, self.name = dialect, layout, str(dialect.path)
        self._decimal = options.decimal
        header = dialect.header or [""] * dialect.width
        self._names = dialect.names
        self.kinds = {"image": Pixels(layout.shape, options.planes)}
        self._beside: dict[str, int] = {}  # the position of each other column

        others = sorted(set(range(dialect.width)) - {*layout.pixels, layout.label})
        if options.label is False:  # which asks to leave the label out
            labels = label_names(header[position] for position in others)[:1]
            others = [position for position in others if header[position] not in labels]
        elif layout.label is not None:
            cells = [row[layout.label] for row in dialect.sample if not is_gap(row[layout.label])]
            mostly_words = 2 * sum(map(is_number, cells)) < len(cells)
            self.kinds["label"] = Labels(are_names=mostly_words)
            self._beside["label"] = layout.label
        require_distinct([self._names[position] for position in others], dialect)
        for position in others:
            name = self._names[position]
            if name.casefold() in self.kinds:  # such as "image" or "label", which are taken
                name = f"{name}_column"
                self._names[position] = name
            self._beside[name] = position
            self.kinds[name] = self._kind_beside(position, header[position])

    def _kind_beside(self, position: int, name: str) -> Cells:
        is_blank = not any(row[position] for row in self.dialect.sample)
        if is_blank and position in unnamed_columns(self.dialect):
            return Cells(drop_if="blank")
        return Cells(drop_if="counter" if is_identifier_name(name) else None)

    @property
    def positions(self) -> list[str]:
        return self._names

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        # The shortcut reads 007 as 7, which is right for pixels and for a label's number alone.
        try_uint8 = set(self._beside) <= {"label"} and not self._decimal
        for grid in grids(self.dialect, log, STRETCH_BYTES, try_uint8):
            yield self._chunk(grid, log)

    def _chunk(self, grid: Grid, log: ReadLog) -> Chunk:
        dialect, pixels = self.dialect, self.layout.pixels
        is_text = grid.cells.dtype == pl.String
        numbers = to_numbers(grid.cells, "float64", self._decimal) if is_text else grid.cells
        values = numbers.to_numpy().reshape(-1, dialect.width)[:, _as_slice(pixels)]

        def place(row: int, name: str, item: int) -> str:
            return dialect.place(grid.lines[row], self._beside.get(name, pixels[item]))

        columns = {name: grid.column(position) for name, position in self._beside.items()}
        chunk = Chunk({"image": pl.Series(np.ascontiguousarray(values)), **columns}, place)
        if not is_text:
            return chunk
        not_numbers = np.isnan(values)
        intact = ~not_numbers.any(axis=1)
        for row in np.flatnonzero(~intact).tolist():
            item = int(not_numbers[row].argmax())
            cell = grid.cells[row * dialect.width + pixels[item]]
            advice = " If that is a decimal comma, pass decimal=','." if "," in cell else ""
            log.damage(
                f"{place(row, 'image', item)}: expected a pixel, found {quote_cell(cell)}.{advice}"
            )
        return chunk if intact.all() else chunk.take(np.flatnonzero(intact))


def _as_slice(columns: list[int]) -> slice | list[int]:
    """The same columns in the form that NumPy takes fastest."""
    in_order = columns == list(range(columns[0], columns[-1] + 1))
    return slice(columns[0], columns[-1] + 1) if in_order else columns
