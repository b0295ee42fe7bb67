"""An ordinary column, which may turn out to hold numbers, text or lists."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ...errors import KitError, counted
from ..blocks import Lists, Texts
from ..options import TYPES, Options
from ..plan import Column
from ..read_log import ReadLog
from ..tables import Cells, Chunk
from . import traits
from .numbers import gaps, items, to_numbers
from .reader import ColumnReader, Faults, quote_cell
from .traits import (
    CODE,
    COMMA_NUMBER,
    FRACTION,
    HUGE_INTEGER,
    MISSING,
    NEEDS_FLOAT64,
    NUMBER_LIST,
    PROSE,
    WORD,
    Traits,
)

_FEW_WORDS = 5  # so few different words among numbers are slips, and not categories
_MANY_WORDS = 1000  # after so many, and more words than numbers, a column is text
# The traits of a number that a type would not keep as it was written.
_LOST_IN = {
    "int64": CODE,
    "float64": CODE | HUGE_INTEGER,
    "float32": CODE | HUGE_INTEGER | NEEDS_FLOAT64,
}


@dataclass
class _Seen:
    """What the cells of a column have shown so far."""

    bits: int = 0
    numbers: int = 0
    words: int = 0
    commas: set[int] = field(default_factory=set)  # the fewest and the most in each chunk
    some_words: set[str] = field(default_factory=set)
    first: dict[int, str] = field(default_factory=dict)  # by trait: a cell to quote

    def has(self, bits: int) -> bool:
        return bool(self.bits & bits)

    @property
    def is_surely_text(self) -> bool:
        return self.words > max(self.numbers, _MANY_WORDS)

    @property
    def words_are_strays(self) -> bool:
        rare = len(self.some_words) <= _FEW_WORDS or 20 * self.words <= self.numbers
        return 0 < self.words <= self.numbers and rare


def number_type(bits: int) -> str:
    """The narrowest type that keeps numbers with these traits as they were written."""
    if bits & (WORD | CODE):
        return "string"
    if not bits & (FRACTION | MISSING):
        return "int64"
    if bits & HUGE_INTEGER:
        return "string"
    return "float64" if bits & NEEDS_FLOAT64 else "float32"


class CellReader(ColumnReader):
    """Checks cells against a type that `types=` or `like=` gave, or else works the type out."""

    def __init__(self, name: str, kind: Cells, options: Options, like: Column | None) -> None:
        """In `options`, columns go by name."""
        super().__init__(name, like)
        self._kind, self._decimal = kind, options.decimal
        self._dtype = (options.types or {}).get(name)
        self._separator = (options.lists or {}).get(name)
        self._default = (options.defaults or {}).get(name)
        self._is_list = kind.is_list or bool(self._separator)
        self._may_guess_list = options.lists is None and not options.decimal
        self._may_round = bool(self._dtype)  # `types` may lose digits; `like` may not
        self._seen = _Seen()
        if like:
            self._match(like)
        elif kind.is_text and not (self._dtype or self._separator):
            self._dtype = "string"
        if self._is_list and self._default is not None:
            raise KitError(
                f"The default {self._default!r} is for the list {name!r}, where empty means no "
                "items. Leave it out."
            )

    def _match(self, like: Column) -> None:
        if like.dtype not in TYPES or not (like.is_list or like.shape == ()):
            raise self.like_error("a column of cells")
        if self._is_list and not like.is_list:
            raise self.like_error("a list")
        if self._dtype not in (None, like.dtype):
            raise self.like_error(f"{self._dtype}, by types=")
        self._dtype, self._is_list = like.dtype, like.is_list
        self._separator = self._separator or ("," if like.is_list else None)

    @property
    def judges_whole_cells(self) -> bool:
        """Whether `observe_traits` can stand in for `observe`."""
        settled = self._dtype or self._is_list or self._seen.is_surely_text
        return not (settled or self._kind.drop_if)

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        cells = chunk.columns[self.name]
        if self._dtype in (None, "string"):
            return cells, {}
        values, lengths = self._values(cells, numeric=True)
        decimal = self._item_decimal
        bad = to_numbers(values, str(self._dtype), decimal).is_null().to_numpy()
        is_gap = gaps(values)
        if self._dtype != "int64" or self._default is not None:
            bad = bad & ~is_gap
        if not self._may_round:
            lost = traits.of_cells(values, decimal).bits & _LOST_IN[str(self._dtype)]
            bad = bad | (lost > 0)
        rows = np.repeat(np.arange(len(cells)), lengths)
        faults = {}
        for at in np.flatnonzero(bad).tolist():
            place = chunk.place(rows[at], self.name)
            advice = self._advice(values[at], is_gap[at])
            faults[int(rows[at])] = (
                f"{place}: expected {self._dtype}{' as in like=' if self.like else ''}, "
                f"found {quote_cell(values[at])}.{advice}"
            )
        return cells, faults

    def _advice(self, cell: Any, is_gap: bool) -> str:
        if is_gap and not self._is_list:
            return f" A whole number cannot be NaN; defaults={{{self.name!r}: ...}} fills gaps."
        bits = traits.of_cells(pl.Series([cell]), self._item_decimal).bits[0]
        if bits & COMMA_NUMBER:
            return " If that is one number, pass decimal=',' or decimal='.'."
        if self._dtype == "float32" and not self._may_round and bits & NEEDS_FLOAT64:
            return f" To round it, pass types={{{self.name!r}: 'float32'}}."
        return ""

    def observe(self, chunk: Chunk) -> None:
        if self._dtype:
            return
        cells, seen = chunk.columns[self.name], self._seen
        if not seen.is_surely_text:
            values, _ = self._values(cells, numeric=True)
            self.observe_traits(chunk, traits.of_cells(values, self._item_decimal))
        elif self._may_guess_list and not seen.has(PROSE):  # all that is left to learn
            found = traits.of_words(cells.cast(pl.String).unique())
            seen.bits |= found.all_bits
            seen.commas.update(np.unique(found.commas).tolist())

    def observe_traits(self, chunk: Chunk, found: Traits) -> None:
        """As `observe`, where the traits of the chunk's cells are known already."""
        seen = self._seen
        bits = found.all_bits
        seen.bits |= bits
        if not bits & (MISSING | WORD | COMMA_NUMBER | NUMBER_LIST):  # the usual case, and quick
            seen.numbers += len(found.bits)
            seen.commas.add(0)
            return
        filled = found.bits != MISSING
        is_word = (found.bits & WORD) > 0
        seen.words += int(is_word.sum())
        seen.numbers += int((filled & ~is_word).sum())
        commas = found.commas[filled]
        if len(commas):
            seen.commas.update((commas.min(), commas.max()))
        if self._is_list:
            return
        cells = chunk.columns[self.name]
        if bits & WORD and len(seen.some_words) <= _FEW_WORDS:
            seen.some_words.update(cells.filter(is_word).unique().head(_FEW_WORDS + 1))
        for trait in WORD, COMMA_NUMBER:
            if bits & trait and trait not in seen.first:
                row = int(np.argmax(found.bits & trait))
                seen.first[trait] = f"{chunk.place(row, self.name)}: {quote_cell(cells[row])}"

    def settle(self, log: ReadLog) -> Column | None:
        if self._dtype is None:
            self._dtype = self._item_type() if self._is_list else self._settle_cell_type(log)
        if self._default is not None:
            self._default = self._typed_default(self._dtype)
        return Column(self.name, self._dtype, (None,) if self._is_list else ())

    def _item_type(self) -> str:
        seen = self._seen
        if seen.has(COMMA_NUMBER | NUMBER_LIST) or not seen.numbers:
            return "string"
        return number_type(seen.bits)

    def _settle_cell_type(self, log: ReadLog) -> str:
        """The type of a column not known to hold lists, which may now turn out to hold them."""
        seen = self._seen
        if seen.has(COMMA_NUMBER) and not seen.has(WORD | NUMBER_LIST):
            raise KitError(
                f"{seen.first[COMMA_NUMBER]} could be a number or a list. Pass decimal=',' if the "
                "comma is a decimal mark, decimal='.' if it groups thousands, "
                f"lists={{{self.name!r}: ','}} for a list, or types={{{self.name!r}: 'string'}} "
                "for text."
            )
        if 0 < seen.words <= seen.numbers:
            if seen.words_are_strays and not seen.has(CODE):
                log.warn(
                    f"{seen.first[WORD]} is not a number, so {self.name!r} is read as text, with "
                    f"its {counted(seen.numbers, 'number')}. Mend the cell, or pass "
                    f"types={{{self.name!r}: 'string'}} if text is meant."
                )
            return "string"
        # Commas make a list if they join bare words or numbers, and their count varies.
        if self._may_guess_list and len(seen.commas) > 1 and not seen.has(PROSE):
            self._is_list, self._separator = True, ","
            if self._default is not None:
                raise KitError(f"The default for {self.name!r} cannot fill a list. Leave it out.")
            return number_type(seen.bits & ~MISSING)
        if seen.has(WORD | NUMBER_LIST):
            return "string"
        if self._default is None:
            return number_type(seen.bits) if seen.numbers else "string"
        default = int(traits.of_cells(pl.Series([str(self._default)]), None).bits[0])
        if default & (WORD | COMMA_NUMBER | NUMBER_LIST):
            return number_type(seen.bits & ~MISSING) if seen.numbers else "string"
        return number_type((seen.bits & ~MISSING) | default)  # 0.5 makes whole numbers decimal

    def _typed_default(self, dtype: str) -> Any:
        text = str(self._default)
        if dtype == "string":
            return text
        if dtype != "int64" and text == "nan":
            return None
        number = to_numbers(pl.Series([text]), dtype)[0]
        if number is None:
            raise KitError(
                f"The default {self._default!r} is not a number that fits {self.name!r}, which is "
                f"{dtype}."
            )
        return number

    def finish(self, stored: pl.Series) -> np.ndarray | Texts | Lists:
        is_text = self._dtype == "string"
        cells, lengths = self._values(stored, numeric=not is_text)
        values = self._texts(cells) if is_text else self._numbers(cells)
        if not self._is_list:
            return values
        return Lists(values, row_splits=np.concatenate([[0], np.cumsum(lengths)]))

    def _texts(self, cells: pl.Series) -> Texts:
        if cells.dtype == pl.Binary:
            return Texts.of(cells.fill_null((self._default or "").encode()))
        cells = cells.cast(pl.String)
        if cells.has_nulls() or self._default is not None:
            cells = cells.fill_null("").replace("", self._default or "")
        return Texts.of(cells)

    def _numbers(self, cells: pl.Series) -> np.ndarray:
        numbers = to_numbers(cells, str(self._dtype), self._item_decimal)
        if numbers.has_nulls():
            numbers = numbers.fill_null(np.nan if self._default is None else self._default)
        return numbers.to_numpy()

    @property
    def _item_decimal(self) -> str | None:
        """A comma that separates items cannot also be part of a number."""
        return None if self._separator == "," else self._decimal

    def _values(self, cells: pl.Series, numeric: bool) -> tuple[pl.Series, Any]:
        """The cells, or all the items of their lists, and how many values each row has."""
        if not self._is_list:
            return cells, 1
        return items(cells, self._separator, of_numbers=numeric)


class DroppableReader(CellReader):
    """A column that is left out if it holds nothing: all blank, or only the number of each row."""

    _can_be_dropped = True

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        cells = chunk.columns[self.name]
        if self._kind.drop_if == "blank":
            self._can_be_dropped &= (cells.str.strip_chars() == "").all()
        else:
            row_numbers = chunk.first_row + np.arange(len(cells))
            start = to_numbers(cells, "int64").to_numpy() - row_numbers  # what it counts from
            self._can_be_dropped &= bool((start == 0).all() or (start == 1).all())
        return super().check(chunk, log)

    def settle(self, log: ReadLog) -> Column | None:
        return None if self._can_be_dropped else super().settle(log)
