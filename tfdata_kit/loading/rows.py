"""The typed rows of a split, ready to be read once in each epoch."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..records.schema import Column
from .chunks import CHUNK_BYTES, NAME, cells_of, flattened
from .plan import Plan
from .store import Piece, Store, regrouped

MEDIA_ROWS = 64  # are opened at a time

Values = dict[str, Any]  # of one record, by column: bytes, NumPy numbers or arrays


@dataclass(frozen=True)
class Rows:
    """Their columns are those of the plan and `NAME`, and an image's has its `details` beside it.

    A missing number is NaN. A column with a shape is flat: an Array, or a List if it varies.
    """

    plan: Plan
    store: Store
    pieces: list[Piece]
    # If the rows' media are not opened yet, this does it, and leaves out those that are damaged.
    open_media: Callable[..., pl.DataFrame] | None = None

    @classmethod
    def of(cls, plan: Plan, frames: Iterable[pl.DataFrame], store: Store | None = None) -> "Rows":
        store = store or Store()
        pieces = [piece for frame in frames for piece in store.put_to_shuffle(frame)]
        return cls(plan, store, store.all_or_none_held(pieces))

    @property
    def records(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def is_in_memory(self) -> bool:
        return not self.open_media and all(piece.frame is not None for piece in self.pieces)

    @property
    def chunk_rows(self) -> int:
        """How many rows make a few megabytes; more if they are wide, as each column has a cost."""
        size = CHUNK_BYTES * min(4, math.ceil(len(self.plan.columns) / 40))
        rows = max(1, size * self.records // (sum(piece.size for piece in self.pieces) or 1))
        return MEDIA_ROWS if self.open_media else rows

    def chunks(self, rows: int | None = None, seed: int | None = None) -> Iterator[pl.DataFrame]:
        """Every row once, `rows` at a time; in the source's order, or shuffled by `seed`."""
        rows = rows or self.chunk_rows
        frames: Iterator[pl.DataFrame] = map(self.store.get, self.pieces)
        if seed is not None:
            frames = self.store.shuffled(self.pieces, rows, seed)
        if self.open_media:
            frames = filter(len, map(self.open_media, regrouped(frames, rows)))
        return regrouped(frames, rows)

    def picked(self, is_picked: np.ndarray) -> Iterator[pl.DataFrame]:
        """The rows for which the array is true."""
        starts = np.cumsum([0, *(piece.rows for piece in self.pieces)])
        for start, piece in zip(starts, self.pieces, strict=False):
            yield self.store.get(piece).filter(is_picked[start : start + piece.rows])


def each_value(cells: pl.Series, column: Column) -> list[Any]:
    """A column's value in each row: bytes, a NumPy number or an array of the column's shape."""
    if cells.dtype in (pl.String, pl.Binary):
        return cells.cast(pl.Binary).to_list()
    inner = [side or -1 for side in column.shape[1:]]
    if cells.dtype != pl.List:
        first = [column.shape[0] or -1] if column.shape else []
        return list(cells.to_numpy().reshape(len(cells), *first, *inner))
    values, lengths = flattened(cells)
    is_text = values.dtype in (pl.String, pl.Binary)
    flat = np.array(values.cast(pl.Binary).to_list(), object) if is_text else values.to_numpy()
    return [items.reshape(-1, *inner) for items in np.split(flat, np.cumsum(lengths)[:-1])]


def each_record(frame: pl.DataFrame, plan: Plan) -> Iterator[tuple[str, Values]]:
    """The name and the values of each row."""
    columns = [each_value(cells_of(frame, column.name), column) for column in plan.columns]
    for name, *values in zip(frame[NAME], *columns, strict=True):
        yield name, dict(zip(plan.by_name, values, strict=True))
