"""What every source yields: blocks of named columns, parsed once and kept for every epoch."""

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


# A column is an array with a row for each record, `Lists`, or a list of images whose sizes differ.
# Text is an object array of UTF-8 bytes.
Block = dict[str, Any]


# Rows as they are spooled: a DataFrame, or a NumPy record array, which is quicker for pixels.
Frame = Any


class Spool:
    """Parsed rows: as many in memory as a shuffle would hold anyway, and the rest in a file."""

    def __init__(self) -> None:
        self.rows = 0
        self.bytes = 0
        self._pieces: list[tuple[int, int, np.dtype | None]] = []
        self._memory = np.empty(SHUFFLE_BYTES, np.uint8)  # which costs only as it is filled
        self._lock = threading.Lock()  # several iterators may read at once
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)

    def add(self, frame: Frame) -> None:
        dtype = frame.dtype if isinstance(frame, np.ndarray) else None
        size = frame.estimated_size() if dtype is None else frame.nbytes
        for piece in _slices(frame, math.ceil(len(frame) * PIECE_BYTES / (size + 1))):
            data = piece.write_ipc(None).getbuffer() if dtype is None else piece.view(np.uint8)
            self._pieces.append((self.bytes, len(data), dtype))
            start, self.bytes = self.bytes, self.bytes + len(data)
            if self.bytes <= len(self._memory):
                self._memory[start : self.bytes] = data
            else:
                self._file.seek(start)
                self._file.write(data)
        self.rows += len(frame)

    def frames(self, rows: int, seed: int | None = None) -> Iterator[Frame]:
        """Every row once, `rows` at a time; in the order added, or mixed by `seed`."""
        held: list[Frame] = []
        pieces = map(self._read, range(len(self._pieces)))
        for frame in pieces if seed is None else self._mixed(rows, seed):
            held.append(frame)
            if sum(map(len, held)) >= rows:
                joined = _join(held)
                whole = len(joined) - len(joined) % rows
                yield from _slices(joined[:whole], rows)
                held = [joined[whole:]] if whole < len(joined) else []
        if held:
            yield _join(held)

    def array(self) -> np.ndarray | None:
        """All the rows, if they lie in memory as one record array."""
        first, *others = {dtype for _, _, dtype in self._pieces}
        if first is None or others or self.bytes > len(self._memory):
            return None
        return self._memory[: self.bytes].view(first)

    def _mixed(self, rows: int, seed: int) -> Iterator[Frame]:
        """A uniform shuffle of what fits in memory, drawn in pieces from all over the file."""
        random = np.random.default_rng(seed)
        count = len(self._pieces)
        windows = min(math.ceil(self.bytes / SHUFFLE_BYTES), count)
        # Each run of neighbouring pieces is dealt out, one to a window.
        dealt = np.concatenate([random.permutation(windows) for _ in range(0, count, windows)])
        for number in range(windows):
            pieces = np.flatnonzero(dealt[:count] == number).tolist()
            window = self._window(pieces)
            for picked in _slices(random.permutation(len(window)), rows):
                yield window.take(picked) if isinstance(window, np.ndarray) else window[picked]
            del window  # or two would be held while the next is read

    def _window(self, pieces: list[int]) -> Frame:
        """The pieces as one frame; if they are arrays of one type, without holding them twice."""
        _, sizes, dtypes = zip(*(self._pieces[piece] for piece in pieces), strict=True)
        if dtypes[0] is None or len(set(dtypes)) > 1:
            return _join([*map(self._read, pieces)])
        window = np.empty(sum(sizes), np.uint8)
        for piece, part in zip(pieces, np.split(window, np.cumsum(sizes)[:-1]), strict=True):
            part[:] = self._read(piece).view(np.uint8)
        return window.view(dtypes[0])

    def _read(self, piece: int) -> Frame:
        offset, size, dtype = self._pieces[piece]
        data: Any = self._memory[offset : offset + size]
        if len(data) < size:
            with self._lock:
                self._file.seek(offset)
                data = self._file.read(size)
        return pl.read_ipc(bytes(data)) if dtype is None else np.frombuffer(data, dtype)


def _slices(frame: Frame, rows: int) -> Iterator[Frame]:
    return (frame[start : start + rows] for start in range(0, len(frame), rows))


def _join(frames: list[Frame]) -> Frame:
    """One frame. Whole pixels beside fractions become float32."""
    if isinstance(frames[0], pl.DataFrame):
        return pl.concat(frames, rechunk=True)
    # Left to promote them itself, NumPy 2.4 misjudges the size of an array field and crashes.
    widest = max((frame.dtype for frame in frames), key=lambda dtype: dtype.itemsize)
    return np.concatenate(frames, dtype=widest) if len(frames) > 1 else frames[0]


@dataclass(frozen=True)
class Rows:
    """Checked rows with their final types. `finish` turns spooled rows into a block."""

    columns: list[Column]
    spool: Spool
    finish: Callable[[Frame], Block]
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
