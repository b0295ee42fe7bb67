"""Rows that are kept for later: the first in memory, and the rest in a temporary file."""

import math
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl

from ..errors import KitError
from .chunks import cells_of

PIECE_BYTES = 1 << 19
MEMORY_BYTES = 64 << 20  # of rows are held, and shuffled at once; all 70,000 MNIST digits are 55 MB
DECODED_BYTES = 512 << 20  # of decoded images and sounds are held, so that no epoch decodes again
_TEXT_ENTRY, _SHORT_TEXT = 16, 12  # bytes


@dataclass(frozen=True)
class Piece:
    """The receipt for a stored chunk."""

    rows: int
    size: int
    frame: pl.DataFrame | None = None
    span: tuple[int, int] = (0, 0)  # its offset and length in the file, if it is not in memory


class Store:
    """The temporary file goes when the store does."""

    def __init__(self, has_sounds: bool = False) -> None:
        self.has_sounds = has_sounds
        self._bytes_in_memory = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()  # several iterators may read at once

    def put(self, frame: pl.DataFrame, size: int | None = None) -> Piece:
        size = size or size_of(frame)
        room = (DECODED_BYTES if self.has_sounds else MEMORY_BYTES) - self._bytes_in_memory
        # A small slice that still fitted would keep all of the frame that it was cut from.
        if size > room or self._file:
            return Piece(len(frame), size, span=self._write(frame))
        self._bytes_in_memory += size
        return Piece(len(frame), size, frame)

    def put_bytes(self, data: bytes) -> Piece:
        return self.put(pl.Series([data], dtype=pl.Binary).to_frame())

    def put_to_shuffle(self, frame: pl.DataFrame) -> list[Piece]:
        """In pieces that are small enough to be dealt out."""
        size = size_of(frame)
        rows = math.ceil(len(frame) * PIECE_BYTES / size)
        parts = frame.iter_slices(max(rows, 1))
        return [self.put(part, math.ceil(size * len(part) / len(frame))) for part in parts]

    def all_or_none_held(self, pieces: list[Piece]) -> list[Piece]:
        """If some are in the file, the rest follow: to hold a few would only take memory."""
        if all(piece.frame is not None for piece in pieces):
            return pieces
        return [
            piece if piece.frame is None else self.put(piece.frame, piece.size) for piece in pieces
        ]

    def get(self, piece: Piece) -> pl.DataFrame:
        if piece.frame is not None:
            return piece.frame
        assert self._file is not None
        offset, length = piece.span
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(length)
        return pl.read_ipc_stream(data)

    def shuffled(self, pieces: list[Piece], rows: int, seed: int) -> Iterator[pl.DataFrame]:
        """A uniform shuffle of what fits in memory, drawn in pieces from all over the source."""
        random = np.random.default_rng(seed)
        total = sum(piece.size for piece in pieces)
        windows = min(math.ceil(total / MEMORY_BYTES), len(pieces))
        # A window is the rows that are shuffled at once. Each run of neighbouring pieces is spread,
        # one to a window, so that a source sorted by class has every class in every window.
        runs = [random.permutation(windows) for _ in range(0, len(pieces), windows)]
        owners = np.concatenate(runs)[: len(pieces)]
        for number in range(windows):
            in_window = np.flatnonzero(owners == number)
            window = joined([self.get(pieces[at]) for at in in_window]).rechunk()
            order = random.permutation(len(window))
            for start in range(0, len(order), rows):
                yield window[order[start : start + rows]]
            del window  # or two would be held while the next is read

    def _write(self, frame: pl.DataFrame) -> tuple[int, int]:
        # In the newest layout, a slice of lists of text would bring all of its frame's text along.
        data = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getbuffer()
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the store)
                weakref.finalize(self, _close, self._file)
            with self._lock:
                offset = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise KitError(
                f"A temporary file in {tempfile.gettempdir()} could not be written: "
                f"{error.strerror}. Free some space, or set TMPDIR to a larger disk."
            ) from None
        return offset, len(data)


def size_of(frame: pl.DataFrame) -> int:
    """Its bytes in memory; never 0, so that it can be divided by."""
    return sum(_column_bytes(cells_of(frame, name)) for name in frame.columns) + 1


def _column_bytes(cells: pl.Series) -> int:
    """Polars's estimate leaves out the entry that each text has, in which a short one fits."""
    estimate = int(cells.estimated_size())
    if cells.dtype not in (pl.String, pl.List(pl.String)):
        return estimate
    texts = int(cells.list.len().sum()) if cells.dtype == pl.List else len(cells)
    are_short = estimate <= _SHORT_TEXT * texts
    return _TEXT_ENTRY * texts + (0 if are_short else estimate)


def _close(file: IO[bytes]) -> None:
    file.raw.close()  # type: ignore[attr-defined]  # after a full disk, a flush would fail again


def regrouped(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows, in frames of `rows` each but for the last."""
    waiting: list[pl.DataFrame] = []
    count = 0
    for frame in frames:
        waiting.append(frame)
        count += len(frame)
        if count >= rows:
            whole = joined(waiting)
            count %= rows  # those that are left over
            yield from whole.head(len(whole) - count).iter_slices(rows)
            waiting = [whole.tail(count)]
    if count:
        yield joined(waiting)


def joined(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """End to end, though one may hold as text what another has as bytes."""
    return pl.concat(frames, how="vertical_relaxed")
