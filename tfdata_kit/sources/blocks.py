"""What every source yields: blocks of named columns, parsed once and kept in a temporary file."""

import io
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

PIECE_BYTES = 1 << 19  # the unit in which a spool is written and read
SHUFFLE_BYTES = 64 << 20  # how much is mixed at once; all 70,000 MNIST digits are 55 MB
BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Column:
    """One row's type and shape: `()` is a value, `(None,)` a list and `(H, W, C)` an image."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] = ()

    @property
    def is_list(self) -> bool:
        return self.shape == (None,)

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3


@dataclass(frozen=True)
class Lists:
    """A column of lists: row `i` is `values[splits[i]:splits[i + 1]]`."""

    values: np.ndarray
    splits: np.ndarray

    def __len__(self) -> int:
        return len(self.splits) - 1

    def __getitem__(self, rows: slice) -> "Lists":
        splits = self.splits[rows.start : rows.stop + 1]
        return Lists(self.values[splits[0] : splits[-1]], splits - splits[0])

    def tolist(self) -> list[list[Any]]:
        values, splits = self.values.tolist(), self.splits.tolist()
        return [values[start:stop] for start, stop in zip(splits, splits[1:], strict=False)]


# Text is an object array of UTF-8 bytes. Images whose sizes differ are a list of arrays.
Block = dict[str, np.ndarray | Lists | list[np.ndarray]]


class Spool:
    """Rows in a nameless temporary file, so that memory stays flat and an epoch parses nothing."""

    def __init__(self) -> None:
        self.rows = 0
        self.bytes = 0
        self._pieces: list[tuple[int, int]] = []
        self._lock = threading.Lock()  # several iterators may read at once
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame) -> None:
        step = math.ceil(len(frame) * PIECE_BYTES / (frame.estimated_size() + 1))
        for piece in frame.iter_slices(max(step, 1)):
            buffer = io.BytesIO()
            piece.write_ipc(buffer)
            size = self._file.write(buffer.getbuffer())
            self._pieces.append((self.bytes, size))
            self.bytes += size
        self.rows += len(frame)

    def frames(self, rows: int, seed: int | None = None) -> Iterator[pl.DataFrame]:
        """Every row once, `rows` at a time; in the order added, or mixed by `seed`."""
        held: list[pl.DataFrame] = []
        pieces = map(self._read, range(len(self._pieces)))
        for frame in pieces if seed is None else self._mixed(rows, seed):
            held.append(frame)
            if sum(map(len, held)) >= rows:
                joined = pl.concat(held, how="vertical_relaxed")
                whole = len(joined) - len(joined) % rows
                yield from joined[:whole].iter_slices(rows)
                held = [joined[whole:]] if whole < len(joined) else []
        if held:
            yield pl.concat(held, how="vertical_relaxed")

    def _mixed(self, rows: int, seed: int) -> Iterator[pl.DataFrame]:
        """A uniform shuffle of what fits in memory, drawn in pieces from all over the file."""
        random = np.random.default_rng(seed)
        windows = min(math.ceil(self.bytes / SHUFFLE_BYTES), len(self._pieces))
        for pieces in np.array_split(random.permutation(len(self._pieces)), windows):
            window = pl.concat(map(self._read, pieces), how="vertical_relaxed", rechunk=True)
            order = random.permutation(len(window))
            for start in range(0, len(window), rows):
                yield window[order[start : start + rows]]
            del window  # or two would be held while the next is read

    def _read(self, piece: int) -> pl.DataFrame:
        offset, size = self._pieces[piece]
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
        return pl.read_ipc(data)


@dataclass(frozen=True)
class Source:
    """Checked rows with their final types. `finish` turns spooled rows into a block."""

    columns: list[Column]
    spool: Spool
    finish: Callable[[pl.DataFrame], Block]
    class_names: list[str] | None = None
    from_image_files: bool = False

    @property
    def records(self) -> int:
        return self.spool.rows

    @property
    def block_rows(self) -> int:
        """How many rows make a block of a few megabytes."""
        images = [column.shape for column in self.columns if column.is_image]
        pixels = sum(math.prod(side or 512 for side in shape) for shape in images)
        return max(1, BLOCK_BYTES // max(pixels, self.spool.bytes // self.spool.rows))

    def blocks(self, rows: int | None = None, seed: int | None = None) -> Iterator[Block]:
        return map(self.finish, self.spool.frames(rows or self.block_rows, seed))
