"""The label of an image: a number as written, or a class's name that is given a number."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ..options import Options
from ..plan import Column, Plan
from ..read_log import ReadLog
from ..tables import Chunk, Labels
from . import traits
from .numbers import to_numbers
from .reader import ColumnReader, Faults, quote_cell


def class_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, as Keras numbers classes, except that 2 comes before 10."""
    names = sorted(set(names))
    return sorted(names, key=int) if all(map(str.isdecimal, names)) else names


class LabelReader(ColumnReader):
    def __init__(self, name: str, kinds: list[Labels], options: Options, like: Plan | None) -> None:
        super().__init__(name, like.column(name) if like else None)
        self._decimal = options.decimal
        self._dtype = "int64"
        self._has_fractions = False
        self._needs_float64 = False
        self._names = {name for kind in kinds for name in kind.classes}
        self.class_names = like.class_names if like and self.like else None
        self._are_names = any(kind.are_names for kind in kinds)
        # A class's number depends on all the names, so the first rows alone will not do.
        self.needs_every_row = self._are_names and not (self._names or self.like)
        if self.like:
            if self.like.shape or self.like.dtype not in ("int64", "float32", "float64"):
                raise self.like_error("an image's label")
            self._dtype = self.like.dtype
            self._are_names = bool(self.class_names)

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        cells = chunk.columns[self.name]
        if self._are_names:
            cells = cells.cast(pl.String).str.strip_chars().fill_null("")
            bad = ~cells.is_in(self.class_names) if self.class_names else cells == ""
            expected = "a class that like= has" if self.like else "a class as the label"
        elif cells.dtype.is_integer():
            return cells, {}
        else:
            numbers = to_numbers(cells, self._dtype if self.like else "float64", self._decimal)
            bad = ~numbers.is_finite().fill_null(False)
            expected = f"{self._dtype} as in like=" if self.like else "a number as the label"
        faults = {}
        for row in bad.arg_true():
            place = chunk.place(row, self.name)
            faults[row] = f"{place}: expected {expected}, found {quote_cell(cells[row])}."
        return cells, faults

    def observe(self, chunk: Chunk) -> None:
        cells = chunk.columns[self.name]
        if self._are_names:
            self._names.update(cells.unique())
        elif not (self.like or cells.dtype.is_integer()):
            self._has_fractions |= to_numbers(cells, "int64", self._decimal).has_nulls()
            bits = traits.of_cells(cells, self._decimal).all_bits
            self._needs_float64 |= bool(bits & traits.NEEDS_FLOAT64)

    def settle(self, log: ReadLog) -> Column:
        if self._are_names:
            self.class_names = self.class_names or class_order(self._names)
            self._numbers = {name: number for number, name in enumerate(self.class_names)}
        elif self._has_fractions:
            self._dtype = "float64" if self._needs_float64 else "float32"
        return Column(self.name, self._dtype)

    def finish(self, stored: pl.Series) -> np.ndarray:
        if self._are_names:
            return np.array([self._numbers[name] for name in stored], np.int64)
        return to_numbers(stored, self._dtype, self._decimal).to_numpy()
