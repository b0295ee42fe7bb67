"""Checked rows, kept for every epoch: the first in memory, and the rest in a temporary file."""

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

PIECE_BYTES = 1 << 19
MEMORY_BYTES = 64 << 20  # held, and mixed at once; all 70,000 MNIST digits are 55 MB
_TEXT_OVERHEAD = 16  # what Polars spends on a cell of text, and leaves out of its estimate


@dataclass(frozen=True)
class Piece:
    """A few neighbouring rows: the unit that is stored, read and dealt out."""

    rows: int
    size: int
    frame: pl.DataFrame | None = None
    span: tuple[int, int] = (0, 0)  # its offset and length in the file, if it is not in memory


class RowStore:
    """Every `add` comes before the first read. The file goes when the store does."""

    def __init__(self) -> None:
        self._held = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()  # several iterators may read at once

    def add(self, frame: pl.DataFrame) -> list[Piece]:
        size = size_of(frame)
        rows = math.ceil(len(frame) * PIECE_BYTES / size)
        pieces = []
        for part in _slices(frame, rows):
            share = math.ceil(size * len(part) / len(frame))
            if self._held + share <= MEMORY_BYTES:
                self._held += share
                pieces.append(Piece(len(part), share, frame=part))
            else:
                pieces.append(Piece(len(part), share, span=self._write(part)))
        return pieces

    def in_order(self, pieces: list[Piece], rows: int) -> Iterator[pl.DataFrame]:
        """Every row once, `rows` at a time."""
        return _regrouped(map(self._read, pieces), rows)

    def shuffled(self, pieces: list[Piece], rows: int, seed: int) -> Iterator[pl.DataFrame]:
        """A uniform shuffle of what fits in memory, drawn in pieces from all over the source."""
        return _regrouped(self._mixed(pieces, rows, np.random.default_rng(seed)), rows)

    def _mixed(
        self, pieces: list[Piece], rows: int, random: np.random.Generator
    ) -> Iterator[pl.DataFrame]:
        total = sum(piece.size for piece in pieces)
        windows = min(math.ceil(total / MEMORY_BYTES), len(pieces))
        # A window is the rows that are mixed at once. Each run of neighbouring pieces is dealt out,
        # one to a window, so that a source sorted by class has every class in every window.
        runs = [random.permutation(windows) for _ in range(0, len(pieces), windows)]
        owners = np.concatenate(runs)[: len(pieces)]
        for number in range(windows):
            own = np.flatnonzero(owners == number)
            window = _joined([self._read(pieces[at]) for at in own]).rechunk()
            order = random.permutation(len(window))
            for start in range(0, len(order), rows):
                yield window[order[start : start + rows]]
            del window  # or two would be held while the next is read

    def _write(self, frame: pl.DataFrame) -> tuple[int, int]:
        data = frame.write_ipc(None).getbuffer()
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the store)
                weakref.finalize(self, _close, self._file)
            offset = self._file.tell()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise temp_file_error(error) from None
        return offset, len(data)

    def _read(self, piece: Piece) -> pl.DataFrame:
        if piece.frame is not None:
            return piece.frame
        assert self._file is not None
        offset, length = piece.span
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(length)
        return pl.read_ipc(data)


def size_of(frame: pl.DataFrame) -> int:
    """Its bytes in memory; never 0, so that it can be divided by."""
    texts = frame.dtypes.count(pl.String()) * len(frame)
    return int(frame.estimated_size()) + _TEXT_OVERHEAD * texts + 1


def temp_file_error(error: Exception) -> KitError:
    reason = getattr(error, "strerror", None) or error
    return KitError(
        f"A temporary file in {tempfile.gettempdir()} could not be written: {reason}. Free some "
        "space, or set TMPDIR to a larger disk."
    )


def _close(file: IO[bytes]) -> None:
    file.raw.close()  # type: ignore[attr-defined]  # after a full disk, a flush would fail again


def _regrouped(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows, in frames of `rows` each but for the last."""
    held: list[pl.DataFrame] = []
    count = 0
    for frame in frames:
        held.append(frame)
        count += len(frame)
        if count >= rows:
            joined = _joined(held)
            count %= rows  # those that are left over
            yield from _slices(joined.head(len(joined) - count), rows)
            held = [joined.tail(count)] if count else []
    if held:
        yield _joined(held)


def _slices(frame: pl.DataFrame, rows: int) -> Iterator[pl.DataFrame]:
    return (frame.slice(start, rows) for start in range(0, len(frame), rows))


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame. Where pieces differ, as whole pixels do from fractions, the wider type holds."""
    try:
        return pl.concat(frames)
    except pl.exceptions.SchemaError:  # which is cheaper to meet than to foresee
        return pl.concat(frames, how="vertical_relaxed")
