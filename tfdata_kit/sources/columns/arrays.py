"""Columns whose rows are arrays of one shape: images as numbers, and all others."""

import math

import numpy as np
import polars as pl

from ...records.feature_values import TOLERANCE
from ..options import Options
from ..plan import Column
from ..read_log import ReadLog
from ..tables import Arrays, Chunk, Pixels
from .numbers import items, to_numbers
from .reader import ColumnReader, Faults, quote_cell


class PixelReader(ColumnReader):
    """Pixels are uint8 if all are whole and from 0 to 255, and otherwise float32."""

    def __init__(self, name: str, kinds: list[Pixels], like: Column | None) -> None:
        super().__init__(name, like)
        self._kind = kinds[0]
        self._dtype = "float32" if any(kind.stored_as_floats for kind in kinds) else "uint8"
        if like:
            sides = zip(like.shape, self._kind.shape, strict=False)
            fits = like.is_image and all(wanted in (None, side) for wanted, side in sides)
            if not fits or like.dtype not in ("uint8", "float32"):
                raise self.like_error(f"an image of shape {self._kind.shape}")
            self._dtype = like.dtype

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        stored = chunk.columns[self.name]
        if stored.dtype.inner == pl.UInt8 and not stored.has_nulls():  # type: ignore[attr-defined]
            return stored, {}
        return self._narrowed(stored.to_numpy(), chunk)

    def _narrowed(self, values: np.ndarray, chunk: Chunk) -> tuple[pl.Series, Faults]:
        """The pixels as uint8 if that loses nothing, or else as float32."""
        with np.errstate(over="ignore", invalid="ignore"):
            small = values.astype(np.uint8)
            if np.array_equal(small, values):
                return pl.Series(small), {}
            floats = values.astype(np.float32)
            if self.like and self._dtype == "uint8":
                bad = small != values
                expected = "a whole pixel from 0 to 255, as in like="
            else:
                bad = ~(np.abs(floats - values) <= TOLERANCE)  # written so that NaN is bad
                expected = "a pixel"
        faults = {}
        for row in np.flatnonzero(bad.any(axis=1)).tolist():
            item = bad[row].argmax()
            place = chunk.place(row, self.name, item)
            faults[row] = f"{place}: expected {expected}, found {values[row, item]}."
        # A row that is skipped has no say in the type.
        is_small = np.delete((small == values).all(axis=1), list(faults)).all()
        return pl.Series(small if is_small else floats), faults

    def observe(self, chunk: Chunk) -> None:
        if chunk.columns[self.name].dtype.inner != pl.UInt8:  # type: ignore[attr-defined]
            self._dtype = "float32"

    def settle(self, log: ReadLog) -> Column:
        return self.like or Column(self.name, self._dtype, self._kind.shape)

    def finish(self, stored: pl.Series) -> np.ndarray:
        flat = stored.to_numpy().astype(self._dtype, copy=False)
        height, width, channels = self._kind.shape
        if self._kind.planes:
            return flat.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
        return flat.reshape(-1, height, width, channels)


class PixelListReader(PixelReader):
    """Images that each stand in one cell, as a list of numbers."""

    def __init__(self, name: str, options: Options, like: Column | None) -> None:
        super().__init__(name, [Pixels(options.image_shape or (), options.planes)], like)
        self._separator = (options.lists or {}).get(name)
        self._decimal = options.decimal

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        size = math.prod(self._kind.shape)
        cells, lengths = items(chunk.columns[self.name], self._separator, of_numbers=True)
        numbers = to_numbers(cells, "float64", self._decimal).to_numpy()
        rows = np.repeat(np.arange(len(lengths)), lengths)
        faults = {}
        for at in np.flatnonzero(np.isnan(numbers)).tolist():
            place = chunk.place(rows[at], self.name)
            faults[int(rows[at])] = f"{place}: expected a pixel, found {quote_cell(cells[at])}."
        for row in np.flatnonzero(lengths != size).tolist():
            place = chunk.place(row, self.name)
            faults[row] = (
                f"{place}: expected the {size:,} values of shape=, found {lengths[row]:,}."
            )
        intact = ~np.isin(np.arange(len(lengths)), list(faults))
        values = np.zeros((len(lengths), size))
        values[intact] = numbers[intact[rows]].reshape(-1, size)
        stored, unfit = self._narrowed(values, chunk)
        return stored, unfit | faults


class ArrayReader(ColumnReader):
    def __init__(self, name: str, kind: Arrays, like: Column | None) -> None:
        super().__init__(name, like)
        self._column = Column(name, kind.dtype, kind.shape)
        if like and like != self._column:
            raise self.like_error(self._column.type)

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        stored = chunk.columns[self.name]
        if self._column.dtype.startswith("float"):  # where a gap is NaN
            return stored, {}
        holes = stored.arr.count_matches(None).fill_null(1) > 0
        return stored, {
            row: f"{chunk.place(row, self.name)}: expected whole numbers, found a gap."
            for row in holes.arg_true()
        }

    def observe(self, chunk: Chunk) -> None:
        """The format has given the type."""

    def settle(self, log: ReadLog) -> Column:
        return self._column

    def finish(self, stored: pl.Series) -> np.ndarray:
        flat = stored.to_numpy().astype(self._column.dtype, copy=False)
        return flat.reshape(-1, *self._column.shape)
