"""What comes out of a source: blocks of rows, with each column in its final type."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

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
