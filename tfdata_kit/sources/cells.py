"""Cells of text as numbers, and the narrowest type that holds a whole column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..records.values import TOLERANCE
from .sniff import MISSING

# Digits that are a name, not an amount: 01234, or a telephone number.
_CODE = r"^[+-]?0\d|^\+\d{7,}$"
_COMMA_NUMBER = r"^[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?$|" + (
    r"^[+-]?\d{1,3}(,\d{3})+(\.\d+)?$"
)
_ITEM = r"[\w.:+#@=&-]+"
_LIST = rf"^({_ITEM}(,{_ITEM})*)?$"


def numerals(cells: pl.Series, decimal: str | None = None) -> pl.Series:
    """Cells ready to cast: trimmed, null where missing, and with `decimal` as their point."""
    plain = cells.cast(pl.Float64, strict=False)
    if not (decimal or plain.has_nulls() or np.isnan(plain.to_numpy()).any()):
        return cells
    cells = cells.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
    if decimal:
        group = r"\." if decimal == "," else ","
        grouped = cells.str.contains(rf"^[+-]?\d{{1,3}}({group}\d{{3}})+([{decimal}]\d*)?$")
        cells = cells.str.replace_all(group, "").zip_with(grouped, cells)
        cells = cells.str.replace(decimal, ".", literal=True)
    return cells.set(cells.str.to_lowercase().is_in(MISSING), None)


def integers(cells: pl.Series) -> pl.Series:
    """`numerals` as int64, `7.0` included; null where one is not a whole number."""
    plain = cells.cast(pl.Int64, strict=False)
    if not plain.has_nulls():
        return plain
    numbers = cells.cast(pl.Float64, strict=False)
    exact = (numbers == numbers.floor()) & (numbers.abs() < 2**53)
    return plain.fill_null(numbers.set(~exact.fill_null(False), None).cast(pl.Int64))


def split(cells: pl.Series, separator: str, trim: bool = True) -> tuple[pl.Series, np.ndarray]:
    """All the items of these lists, and how many each has. An empty or null cell has none."""
    if trim:
        items, lengths = split(cells.str.strip_chars(), separator, trim=False)
        return items.str.strip_chars(), lengths
    filled = (cells != "").fill_null(False)
    lists = cells.filter(filled).str.split(separator)
    lengths = np.zeros(len(cells), np.int64)
    lengths[filled.to_numpy()] = lists.list.len().to_numpy()
    return lists.explode(empty_as_null=False), lengths


@dataclass
class Profile:
    """What has been seen of one column so far."""

    separator: str | None  # between the items of a list
    decimal: str | None
    guess_list: bool = False  # commas may yet turn out to separate items
    comma_numbers: bool = False  # or to belong to numbers, as in 1,5 or 1,500
    blank: bool = True
    tidy: bool = False  # known to have no spaces to trim
    filled: bool = False
    missing: bool = False
    number: bool = True
    whole: bool = True
    fits_float32: bool = True
    commas: tuple[int, int] = (1 << 62, 0)  # the fewest and the most in a cell

    def see(self, cells: pl.Series) -> None:
        self.blank = self.blank and (cells == "").all()
        if not (self.number or self.guess_list or self.comma_numbers):
            return
        cells = cells.unique()
        separator = self.separator
        if self.guess_list or self.comma_numbers:
            trimmed = cells.str.strip_chars()
            self.tidy = self.tidy and (trimmed == cells).all()
            self._see_commas(trimmed)
            separator = separator or ("," if self.guess_list and self.commas[1] else None)
        if self.number:
            values = numerals(cells, None if separator else self.decimal)
            self.missing |= values.has_nulls()
            values = values.drop_nulls()
            self.see_numbers(split(values, separator)[0].unique() if separator else values)

    def _see_commas(self, cells: pl.Series) -> None:
        counts = cells.str.count_matches(",", literal=True).to_numpy()
        self.commas = min(self.commas[0], counts.min()), max(self.commas[1], counts.max())
        self.guess_list = self.guess_list and cells.str.contains(_LIST).all()
        if self.comma_numbers:
            others = numerals(cells.filter(~cells.str.contains(_COMMA_NUMBER))).drop_nulls()
            self.comma_numbers = not others.cast(pl.Float64, strict=False).has_nulls()
        if self.commas[1] and not self.guess_list:
            self.number = False

    def see_numbers(self, values: pl.Series) -> None:
        self.filled |= len(values) > 0
        numbers = values.cast(pl.Float64, strict=False)
        if numbers.has_nulls() or values.str.contains(_CODE).any():
            self.number = False
            return
        others = values.filter(values.cast(pl.Int64, strict=False).is_null())
        overflowed = values.filter(numbers.is_infinite()).str.contains(r"\d").any()
        self.number = not (overflowed or others.str.contains(r"^[+-]?\d+$").any())
        self.whole &= others.is_empty()
        finite = numbers.filter(numbers.is_finite())
        moved = (finite.cast(pl.Float32).cast(pl.Float64) - finite).abs()
        self.fits_float32 &= (moved <= TOLERANCE).all()

    @property
    def ambiguous(self) -> bool:
        return self.comma_numbers and self.commas[1] > 0

    @property
    def list_separator(self) -> str | None:
        """Commas make a list if they join bare words or numbers and their count varies."""
        guessed = self.guess_list and self.commas[0] < self.commas[1]
        return self.separator or ("," if guessed else None)

    @property
    def dtype(self) -> str:
        if not (self.number and self.filled) or (self.commas[1] and not self.list_separator):
            return "string"
        return "int64" if self.whole else "float32" if self.fits_float32 else "float64"
