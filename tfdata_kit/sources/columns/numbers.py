"""Cells as numbers and as lists, however they are spelt."""

import re

import numpy as np
import polars as pl

POLARS_TYPES = {"int64": pl.Int64, "float32": pl.Float32, "float64": pl.Float64}

# These patterns serve both Polars and `re`.
GAP = (
    r"(?i)^\s*(|\?+|-+|–|—|\.|#?n/?a|n\.a\.|#n/a n/a|<na>|-?nan|null|none|nil|missing|\\n"
    r"|-?1\.#(ind|qnan)|#div/0!|#value!|#num!|#null!)\s*$"
)
_GROUP_MARK = "[ '’\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}]"
_MINUS = "\N{MINUS SIGN}"
SPACED_THOUSANDS = rf"[+{_MINUS}-]?[0-9]{{1,3}}({_GROUP_MARK}[0-9]{{3}})+([.,][0-9]+)?"
_ANY_NUMBER = re.compile(
    rf"\s*([+{_MINUS}-]?[.,]?\d[\d.,]*(e[+-]?\d+)?|{SPACED_THOUSANDS}|-?inf)\s*", re.IGNORECASE
)
_GAP = re.compile(GAP)
_UNTIDY = [" ", "\t", "\n", "\r", "[", "("]


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any spelling, whichever mark is its decimal point."""
    return bool(_ANY_NUMBER.fullmatch(cell))


def is_gap(cell: str) -> bool:
    return bool(_GAP.match(cell))


def gaps(cells: pl.Series) -> np.ndarray:
    """Where cells would be missing values, were they among numbers."""
    if cells.dtype == pl.String:
        return cells.str.contains(GAP).fill_null(True).to_numpy()
    missing = cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()
    return missing.to_numpy()


def numerals(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers as Polars reads them: trimmed, with no marks for thousands, and with a point."""
    cells = cells.str.strip_chars().str.replace(_MINUS, "-", literal=True)
    spaced = cells.str.contains(f"^{SPACED_THOUSANDS}$")
    cells = cells.str.replace_all(_GROUP_MARK, "").zip_with(spaced, cells)
    if decimal:
        mark = r"\." if decimal == "," else ","
        grouped = cells.str.contains(rf"^[+-]?\d{{1,3}}({mark}\d{{3}})+([{decimal}]\d*)?$")
        cells = cells.str.replace_all(mark, "").zip_with(grouped, cells)
        cells = cells.str.replace(decimal, ".", literal=True)
    return cells


def to_numbers(cells: pl.Series, dtype: str, decimal: str | None = None) -> pl.Series:
    """Cells as `dtype`, with null for a gap and for whatever that type cannot hold."""
    if cells.dtype != pl.String:
        return _cast(cells, dtype)
    if decimal:
        return _cast(numerals(cells, decimal), dtype)
    numbers = _cast(cells, dtype)
    if numbers.has_nulls():  # tidying is slow, so only the cells that need it are tidied
        odd = numbers.is_null().arg_true()
        numbers = numbers.scatter(odd, _cast(numerals(cells.gather(odd), None), dtype))
    return numbers


def _cast(cells: pl.Series, dtype: str) -> pl.Series:
    if dtype == "int64":
        return _integers(cells)
    numbers = cells.cast(POLARS_TYPES[dtype], strict=False)
    values = numbers.to_numpy()
    if np.isinf(values).any():  # written as inf, or too large for the type?
        has_digits = cells.cast(pl.String).str.contains(r"\d").fill_null(False)
        numbers = numbers.set(numbers.is_infinite().fill_null(False) & has_digits, None)
    return numbers.fill_nan(None) if np.isnan(values).any() else numbers


def _integers(cells: pl.Series) -> pl.Series:
    """Whole numbers, `7.0` included."""
    if cells.dtype.is_float():
        exact = (cells == cells.floor()) & (cells.abs() < 2**53)
        return cells.set(~exact.fill_null(False), None).cast(pl.Int64)
    plain = cells.cast(pl.Int64, strict=False)
    if not plain.has_nulls():
        return plain
    return plain.fill_null(_integers(cells.cast(pl.Float64, strict=False)))


def flattened(lists: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """All the items of a column of lists, and how many each row has."""
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    filled = lists if lengths.all() else lists.filter(lengths > 0)
    return filled.explode(), lengths


def items(
    cells: pl.Series, separator: str | None, of_numbers: bool
) -> tuple[pl.Series, np.ndarray]:
    """As `flattened`, for cells such as `a,b`, `['a', 'b']` or `[ 0.5  1. ]`.

    An empty cell has no items, and neither has one such as `NA` in place of numbers.
    """
    if cells.dtype == pl.List:
        return flattened(cells)
    assert separator
    cells = cells.cast(pl.String)
    missing = gaps(cells) if of_numbers else np.zeros(len(cells), bool)
    if not cells.str.contains_any(_UNTIDY).any():
        return _split(cells, separator, missing)
    bracketed = r"(?s)^\s*[\[(](.*)[\])]\s*$"
    printed = cells.str.contains(bracketed).any()  # as Python and NumPy print a list
    cells = cells.str.replace(bracketed, "$1").str.strip_chars()
    if separator == " ":
        cells = cells.str.replace_all(r"\s\s+|[^\S ]", " ")  # any white space but a lone space
    found, lengths = _split(cells, separator, missing)
    found = found.str.strip_chars()
    if printed:  # and so with quotes round each item of text
        found = found.str.replace(r"""^(?:'(.*)'|"(.*)")$""", "$1$2")
    return found, lengths


def _split(cells: pl.Series, separator: str, missing: np.ndarray) -> tuple[pl.Series, np.ndarray]:
    filled = (cells.str.len_bytes().fill_null(0).to_numpy() > 0) & ~missing
    lengths = np.zeros(len(cells), np.int64)
    found, lengths[filled] = flattened(cells.filter(filled).str.split(separator))
    return found, lengths
