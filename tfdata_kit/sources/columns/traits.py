"""What each cell shows of its column's type.

The columns of a chunk are judged together, as one long series, so a wide table costs no more than a
long one of as many cells.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from .numbers import SPACED_THOUSANDS, flattened, gaps, numerals

# A cell's traits are bits. A small whole number has none, and a list has those of its items.
MISSING = 1 << 0  # missing, if it stands among numbers
FRACTION = 1 << 1  # written with a point or an exponent
NEEDS_FLOAT64 = 1 << 2  # float32 would not print it back as written
HUGE_INTEGER = 1 << 3  # a whole number that not even float64 holds
CODE = 1 << 4  # digits that name and do not count: 01234, a telephone number, a very long id
WORD = 1 << 5  # no number
PROSE = 1 << 6  # neither a number nor bare words joined by commas
COMMA_NUMBER = 1 << 7  # 1,5 or 1,500: a number, or a list of two
NUMBER_LIST = 1 << 8  # numbers joined by commas that cannot be one number

_LONG = 2000  # rows, from which a column is worth a look of its own
_SHORT = 7  # characters; float32 keeps any six digits, and any whole number of seven
_PLAIN_NUMBERS = r"^((0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]+),)*$"
_CODE = r"^[+-]?0\d|^\+\d{7,}$"
_STARTS_AS_NUMBER = "^\\s*[+\N{MINUS SIGN}-]?([.,]?[0-9]|(?i:inf))"
_COMMA_NUMBER = (
    r"^[+-]?((\d+|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?|\d{1,3}(,\d{3})+(\.\d+)?)$"
    rf"|^{SPACED_THOUSANDS}$"
)
_NUMERAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_NUMBER_LIST = rf"^{_NUMERAL}(,{_NUMERAL})+$"
_WORD_LIST = r"^\s*[\w.:+#@=&-]+(,[\w.:+#@=&-]+)*\s*$"


@dataclass(frozen=True)
class Traits:
    """For each cell: its traits, and how many commas it holds."""

    bits: np.ndarray
    commas: np.ndarray

    @property
    def all_bits(self) -> int:
        """The traits that any cell has."""
        return int(np.bitwise_or.reduce(self.bits, initial=0))

    def __getitem__(self, rows: slice | np.ndarray) -> "Traits":
        return Traits(self.bits[rows], self.commas[rows])


def of_columns(columns: dict[str, pl.Series], decimal: str | None) -> dict[str, Traits]:
    """The traits of columns of one length."""
    # Plain numbers are quick to judge, but only if no other column is judged with them.
    alike: dict[tuple[pl.DataType, bool], list[str]] = {}
    for name, cells in columns.items():
        looks_plain = cells.dtype == pl.String and len(cells) > _LONG and _starts_plain(cells)
        alike.setdefault((cells.dtype, looks_plain), []).append(name)

    def of_group(names: list[str]) -> dict[str, Traits]:
        rows = len(columns[names[0]])
        found = of_cells(pl.concat([columns[name] for name in names], rechunk=True), decimal)
        return {name: found[at * rows : (at + 1) * rows] for at, name in enumerate(names)}

    # Each group is halved, so that even a table with only one keeps both threads busy.
    halves = [half for names in alike.values() for half in (names[::2], names[1::2]) if half]
    with ThreadPoolExecutor(2) as pool:
        return {name: one for group in pool.map(of_group, halves) for name, one in group.items()}


def _starts_plain(cells: pl.Series) -> bool:
    first = cells.head(50).fill_null("").to_list()
    return max(map(len, first)) <= _SHORT and bool(re.match(_PLAIN_NUMBERS, ",".join(first) + ","))


def of_words(cells: pl.Series) -> Traits:
    """Of the cells that are not gaps, only what tells a list of words from prose."""
    cells = cells.filter(~gaps(cells))
    bits = np.where(cells.str.contains(_WORD_LIST).to_numpy(), WORD, WORD | PROSE)
    return Traits(bits, cells.str.count_matches(",", literal=True).to_numpy())


def of_cells(cells: pl.Series, decimal: str | None) -> Traits:
    """The traits of each cell. The `_settle` steps write theirs into `found`."""
    found = Traits(np.zeros(len(cells), np.uint16), np.zeros(len(cells), np.uint32))
    if cells.dtype != pl.String:
        found.bits[:] = np.where(gaps(cells), MISSING, _of_typed_numbers(cells))
        return found
    if not decimal and _settle_plain_numbers(cells, found):
        return found
    # Each step settles some of the cells, and leaves the rest to a slower one.
    rows = np.arange(len(cells))
    if not decimal:
        rows = _settle_numbers(cells, rows, found)
    rows = _settle_gaps(cells.gather(rows), rows, found)
    untidy = rows[cells.gather(rows).str.contains(_STARTS_AS_NUMBER).to_numpy()]
    found.bits[rows] = WORD
    found.commas[rows] = cells.gather(rows).str.count_matches(",", literal=True).to_numpy()
    if decimal:
        _settle_numbers(numerals(cells.gather(untidy), decimal), untidy, found)
    else:
        with_commas = found.commas[untidy] > 0
        plain, joined = untidy[~with_commas], untidy[with_commas]
        _settle_numbers(numerals(cells.gather(plain), None), plain, found)
        _settle_commas(cells.gather(joined).str.strip_chars(), joined, found)
    words = rows[found.bits[rows] == WORD]
    found.bits[words[~cells.gather(words).str.contains(_WORD_LIST).to_numpy()]] |= PROSE
    return found


def _settle_plain_numbers(cells: pl.Series, found: Traits) -> bool:
    """Most columns hold only short, plain numbers, which one match over all their text can tell."""
    if cells.has_nulls() or cells.str.len_bytes().to_numpy().max(initial=0) > _SHORT:
        return False
    text = cells.str.join(",") + ","
    # The count shows that no cell had a comma of its own.
    is_plain = text.str.contains(_PLAIN_NUMBERS)[0] and text[0].count(",") == len(cells)
    if is_plain and "." in text[0]:
        found.bits[:] = cells.str.contains(".", literal=True).to_numpy() * FRACTION
    return is_plain


def _settle_numbers(cells: pl.Series, rows: np.ndarray, found: Traits) -> np.ndarray:
    """Note the traits of the cells that are numbers, and return the rows of the others."""
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    is_number = ~np.isnan(numbers)
    found.bits[rows[is_number]] = _of_numerals(cells.filter(is_number), numbers[is_number])
    found.commas[rows[is_number]] = 0
    return rows[~is_number]


def _settle_gaps(cells: pl.Series, rows: np.ndarray, found: Traits) -> np.ndarray:
    """Note the cells that are gaps, and return the rows of the others."""
    is_gap = gaps(cells)
    found.bits[rows[is_gap]] = MISSING
    return rows[~is_gap]


def _settle_commas(cells: pl.Series, rows: np.ndarray, found: Traits) -> None:
    """Note the cells that are lists of numbers, and those that could as well be one number."""
    is_list = cells.str.contains(_NUMBER_LIST).to_numpy()
    if is_list.any():
        items, lengths = flattened(cells.filter(is_list).str.split(","))
        bits = _of_numerals(items, items.cast(pl.Float64).to_numpy())
        starts = np.cumsum(lengths) - lengths
        found.bits[rows[is_list]] = np.bitwise_or.reduceat(bits, starts) | NUMBER_LIST
    could_be_one = cells.str.replace("\N{MINUS SIGN}", "-").str.contains(_COMMA_NUMBER)
    doubtful = rows[could_be_one.to_numpy()]
    found.bits[doubtful] &= ~np.uint16(WORD | NUMBER_LIST)
    found.bits[doubtful] |= COMMA_NUMBER


def _of_numerals(cells: pl.Series, numbers: np.ndarray) -> np.ndarray:
    """The traits of text cells that are `numbers`. A quick test picks those for each slow one."""
    sizes = np.abs(numbers)
    is_whole = cells.cast(pl.Int64, strict=False).is_not_null().to_numpy()
    bits = np.where(is_whole, 0, FRACTION).astype(np.uint16)
    lengths = cells.str.len_bytes().to_numpy()

    # A leading zero or plus sign would be lost in a number.
    starts_oddly = cells.str.starts_with("0") & ~cells.str.starts_with("0.")
    starts_oddly |= cells.str.starts_with("+") | cells.str.starts_with("-0")
    odd = np.flatnonzero(starts_oddly.to_numpy() & (lengths > 1))
    bits[odd[cells.gather(odd).str.contains(_CODE).to_numpy()]] |= CODE

    # Beyond 2**53 only int64 holds a whole number, and beyond 2**63 only text does.
    bits[is_whole & (sizes >= 2**53)] |= HUGE_INTEGER
    beyond = np.flatnonzero(~is_whole & (sizes >= 2**63))
    if len(beyond):
        texts = cells.gather(beyond)
        too_long = texts.str.contains(r"^[+-]?\d+$").to_numpy()
        too_large = np.isinf(sizes[beyond]) & texts.str.contains(r"\d").to_numpy()
        bits[beyond[too_long | too_large]] |= CODE

    # float32 keeps a short number, unless an exponent makes it very large or very small.
    short = (lengths <= _SHORT) & (sizes < 1e7)
    doubtful = np.flatnonzero(~short | ((sizes < 1e-30) & (sizes > 0)))
    bits[doubtful[_need_float64(numbers[doubtful])]] |= NEEDS_FLOAT64
    return bits


def _of_typed_numbers(cells: pl.Series) -> np.ndarray:
    if cells.dtype == pl.Float32:
        return np.full(len(cells), FRACTION)
    numbers = cells.cast(pl.Float64).fill_null(0).to_numpy()
    if cells.dtype.is_float():
        return np.where(_need_float64(numbers), FRACTION | NEEDS_FLOAT64, FRACTION)
    bits = np.where(np.abs(numbers) >= 2**53, HUGE_INTEGER, 0)
    large = np.flatnonzero(np.abs(numbers) > 2**24)
    bits[large[_need_float64(numbers[large])]] |= NEEDS_FLOAT64
    return bits


def _need_float64(numbers: np.ndarray) -> np.ndarray:
    """Which numbers are changed by being printed as float32 and read back."""
    printed = pl.Series(numbers).cast(pl.Float32).cast(pl.String)
    return printed.cast(pl.Float64).to_numpy() != numbers
