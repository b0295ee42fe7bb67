"""What comes out of a source: blocks of rows, with each column in its final type."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from .plan import Plan
from .row_store import Piece, RowStore

BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Texts:
    """A column of text: row `i` is `data[offsets[i]:offsets[i + 1]]`.

    TensorFlow takes one long string far faster than a Python object for each row.
    """

    data: bytes
    offsets: np.ndarray

    @classmethod
    def of(cls, cells: pl.Series) -> "Texts":
        if cells.dtype == pl.Binary:
            data, sizes = b"".join(cells), cells.bin.size()
        else:
            data, sizes = cells.str.join("").cast(pl.Binary)[0], cells.str.len_bytes()
        return cls(data, np.concatenate([[0], np.cumsum(sizes.to_numpy(), dtype=np.int64)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.tolist())

    def __getitem__(self, rows: slice) -> "Texts":
        return Texts(self.data, self.offsets[rows.start : rows.stop + 1])

    def joined(self) -> bytes:
        return self.data[self.offsets[0] : self.offsets[-1]]

    def tolist(self) -> list[bytes]:
        return [self.data[start:stop] for start, stop in pairwise(self.offsets.tolist())]


@dataclass(frozen=True)
class Lists:
    """A column of lists: row `i` is `values[row_splits[i]:row_splits[i + 1]]`."""

    values: np.ndarray | Texts
    row_splits: np.ndarray

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        values = as_array(self.values)
        return iter(np.split(values, self.row_splits[1:-1]))

    def __getitem__(self, rows: slice) -> "Lists":
        row_splits = self.row_splits[rows.start : rows.stop + 1]
        return Lists(self.values[row_splits[0] : row_splits[-1]], row_splits - row_splits[0])

    def tolist(self) -> list[list[Any]]:
        values, row_splits = self.values.tolist(), self.row_splits.tolist()
        return [values[start:stop] for start, stop in pairwise(row_splits)]


class Photos(list[np.ndarray]):
    """A column of decoded images, whose sizes may differ, and the files that they came from."""

    def __init__(self, images: list[np.ndarray], files: list[str]) -> None:
        super().__init__(images)
        self.files = files


# By name: an array with a row for each record, or `Texts`, `Lists` or `Photos`.
Block = dict[str, Any]


def as_array(values: np.ndarray | Texts) -> np.ndarray:
    return np.array(values.tolist(), object) if isinstance(values, Texts) else values


@dataclass(frozen=True)
class Rows:
    """The checked rows of the splits that were asked for."""

    plan: Plan
    store: RowStore
    pieces: list[Piece]
    finish: Callable[[pl.DataFrame], Block]
    photo_columns: list[str]
    has_class_folders: bool

    @property
    def records(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def block_rows(self) -> int:
        """How many rows make a block of a few megabytes."""
        images = [column.shape for column in self.plan.columns if column.is_image]
        pixels = sum(math.prod(side or 512 for side in shape) for shape in images)
        stored = sum(piece.size for piece in self.pieces) // self.records
        # Finishing a block costs something for each column, so wide rows come in larger blocks.
        size = BLOCK_BYTES * min(4, math.ceil(len(self.plan.columns) / 8))
        return max(1, size // max(pixels, stored, 1))

    def blocks(self, rows: int | None = None, seed: int | None = None) -> Iterator[Block]:
        """Every row once, `rows` at a time; in the source's order, or mixed by `seed`."""
        rows = rows or self.block_rows
        if seed is None:
            return map(self.finish, self.store.in_order(self.pieces, rows))
        return map(self.finish, self.store.shuffled(self.pieces, rows, seed))

    def one_by_one(self, rows: int | None = None, skip: int = 0) -> Iterator[dict[str, Any]]:
        """Each row after the first `skip`, of which `rows` are finished at a time."""
        for frame in self.store.in_order(self.pieces, self.block_rows):
            for part in frame.slice(min(skip, len(frame))).iter_slices(rows or len(frame)):
                block = self.finish(part)
                for values in zip(*block.values(), strict=True):
                    yield dict(zip(block, values, strict=True))
            skip = max(0, skip - len(frame))

    def folder_classes(self) -> dict[str, np.ndarray] | None:
        """The rows of each class, if the source is a folder of images for each."""
        if not self.has_class_folders:
            return None
        labels = pl.concat(self.store.in_order(self.pieces, self.records)).get_column("label")
        rows = labels.to_frame().with_row_index().group_by("label").agg("index")
        return {name: np.array(own) for name, own in rows.iter_rows()}
