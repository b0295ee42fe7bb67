"""Cells as numbers and as lists, however they are spelt, and what each shows of its type."""

import json
import re

import numpy as np
import polars as pl

from ..gaps import GAP
from ..records.feature_values import TOLERANCE
from .chunks import Cast, Faults, flattened

# A cell's traits are bits. A small whole number has none.
MISSING = 1 << 0  # missing, if it stands among numbers
FRACTION = 1 << 1  # written with a point or an exponent
NEEDS_FLOAT64 = 1 << 2  # float32 would not give it back as written
HUGE_INTEGER = 1 << 3  # a whole number that not even float64 holds
CODE = 1 << 4  # digits that name and do not count: 01234, a telephone number, a very long id
WORD = 1 << 5  # no number
DOUBTFUL = 1 << 6  # 1,5 or 1,500: a number only once the decimal mark is known

POLARS_TYPES = {"int64": pl.Int64, "float32": pl.Float32, "float64": pl.Float64}

# These patterns serve both Polars and `re`.
_MINUS = "\N{MINUS SIGN}"
_SIGN = f"[+{_MINUS}-]?"
_GROUP_MARK = "[ '’\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}]"
_SPACED = rf"{_SIGN}[0-9]{{1,3}}({_GROUP_MARK}[0-9]{{3}})+"
_ANY_NUMBER = re.compile(
    rf"\s*({_SIGN}[.,]?[0-9][0-9.,]*(e{_SIGN}[0-9]+)?|{_SPACED}([.,][0-9]+)?|{_SIGN}inf(inity)?)\s*",
    re.IGNORECASE,
)
_LIKE_A_NUMBER = rf"^\s*{_SIGN}([.,]?[0-9]|(?i:inf))"
# With no comma and no plain space inside it: 101 205 102 is as likely three numbers as one.
_UNTIDY_NUMBER = rf"{_LIKE_A_NUMBER}[^ ,]*\s*$"
_BOOLEAN = r"(?i)^\s*(true|false)\s*$"
_CODE = r"^[+-]?0[0-9]|^\+[0-9]{7,}$"
_SHORT_WHOLE = r"^(0|-?[1-9][0-9]{0,6})$"
# Six digits at most, which float32 always keeps.
_SHORT_DECIMAL = "^-?(0(\\.[0-9]{1,6})?|%s)$" % "|".join(  # noqa: UP031 (the braces are the pattern's)
    rf"[1-9][0-9]{{{before}}}(\.[0-9]{{1,{5 - before}}})?" for before in range(5)
)


def _grouped(mark: str) -> str:
    """Digits in groups of three, or of two and then three as in India."""
    return rf"{_SIGN}[1-9][0-9]{{0,2}}((\{mark}[0-9]{{3}})+|(\{mark}[0-9][0-9])+\{mark}[0-9]{{3}})"


_DOUBTFUL = (
    rf"^\s*(({_SIGN}[0-9]+|{_grouped('.')}|{_SPACED}),[0-9]+([eE][+-]?[0-9]+)?"
    rf"|{_grouped(',')}(\.[0-9]+)?|{_grouped('.')})\s*$"
)


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any spelling, whichever mark is its decimal point."""
    return bool(_ANY_NUMBER.fullmatch(cell))


def gaps(cells: pl.Series) -> np.ndarray:
    """Where cells would be missing values, were they among numbers."""
    if cells.dtype == pl.String:
        return cells.str.contains(GAP).fill_null(True).to_numpy()
    missing = cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()
    return missing.to_numpy()


def as_text(cells: pl.Series) -> pl.Series:
    """Any single values as text: booleans as Python writes them, and bad UTF-8 in escapes."""
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype.is_float():  # NaN is how pandas writes a gap, among text too
        cells = cells.fill_nan(None)
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        texts = [None if cell is None else cell.decode(errors="backslashreplace") for cell in cells]
        return pl.Series(texts, dtype=pl.String)


def as_booleans(cells: pl.Series) -> pl.Series | None:
    """The cells as booleans, if all that are not missing say true or false."""
    if cells.dtype != pl.String:
        return cells if cells.dtype == pl.Boolean else None
    for sample in cells[:9], cells:  # other text shows at once
        is_boolean = sample.str.contains(_BOOLEAN).fill_null(False)
        if not (is_boolean.to_numpy() | gaps(sample)).all():
            return None
    return cells.str.contains("(?i)true").set(~is_boolean, None)


def could_be_thousands(cells: pl.Series) -> bool:
    """Whether every point in these cells could group thousands, as in 12.000."""
    dotted = cells.filter(cells.str.contains(r"[0-9]\.|\.[0-9]"))
    return len(dotted) > 0 and dotted.str.contains(rf"^\s*{_grouped('.')}\s*$").all()


def numerals(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers as Polars reads them: trimmed, with no marks for thousands, and with a point."""
    cells = cells.str.strip_chars().str.replace(_MINUS, "-", literal=True)
    spaced = cells.str.contains(rf"^{_SPACED}([.,][0-9]+)?$")
    cells = cells.str.replace_all(_GROUP_MARK, "").zip_with(spaced, cells)
    if decimal:
        mark = "." if decimal == "," else ","
        grouped = cells.str.contains(rf"^{_grouped(mark)}(\{decimal}[0-9]*)?$")
        cells = cells.str.replace_all(mark, "", literal=True).zip_with(grouped, cells)
        # A mark that is left groups no thousands, so its cell must not pass for a number.
        cells = cells.str.replace_many([mark, decimal], ["?", "."])
    return cells


def to_numbers(cells: pl.Series, dtype: str, decimal: str | None = None) -> pl.Series:
    """Cells as `dtype`, with null for a gap and for whatever that type cannot hold."""
    cells = as_text(cells) if cells.dtype == pl.Binary else cells
    if cells.dtype != pl.String:
        return _cast(cells, dtype)
    if decimal:
        return _cast(numerals(cells, decimal), dtype)
    numbers = _cast(cells, dtype)
    if numbers.null_count() > cells.null_count():  # tidying is slow, so it is only for these
        odd = numbers.is_null().arg_true()
        numbers = numbers.scatter(odd, _cast(numerals(cells.gather(odd), None), dtype))
    return numbers


def _cast(cells: pl.Series, dtype: str) -> pl.Series:
    if dtype == "int64":
        return _integers(cells)
    numbers = cells.cast(POLARS_TYPES[dtype], strict=False)
    if np.isfinite(numbers.to_numpy()).all():
        return numbers
    has_digits = cells.cast(pl.String).str.contains(r"[0-9]")  # and so was too large for the type
    return numbers.set((numbers.is_infinite() & has_digits).fill_null(False), None).fill_nan(None)


def _integers(cells: pl.Series) -> pl.Series:
    """Whole numbers, `7.0` included."""
    if cells.dtype.is_float():
        exact = (cells == cells.floor()) & (cells.abs() < 2**53)
        return cells.set(~exact.fill_null(False), None).cast(pl.Int64)
    plain = cells.cast(pl.Int64, strict=False)
    if not plain.has_nulls():
        return plain
    return plain.fill_null(_integers(cells.cast(pl.Float64, strict=False)))


def traits(cells: pl.Series, decimal: str | None) -> np.ndarray:
    """The traits of each cell."""
    if cells.dtype != pl.String:
        return np.where(gaps(cells), MISSING, _typed_traits(cells))
    if not (decimal or cells.has_nulls()):  # most columns hold only short, plain numbers
        begins_whole = all(re.match(_SHORT_WHOLE, cell) for cell in cells[:9].to_list())
        if begins_whole and cells.str.contains(_SHORT_WHOLE).all():
            return np.zeros(len(cells), np.uint8)
        if cells.str.contains(_SHORT_DECIMAL).all():
            return cells.cast(pl.Binary).bin.contains(b".").to_numpy() * np.uint8(FRACTION)
    # Each step settles some of the cells, and leaves the rest to a slower one.
    bits = np.full(len(cells), WORD, np.uint8) if decimal else _numeral_traits(cells)
    odd = np.flatnonzero(bits == WORD)
    others = cells.gather(odd).fill_null("")
    is_untidy = others.str.contains(_LIKE_A_NUMBER if decimal else _UNTIDY_NUMBER).to_numpy()
    if is_untidy.any():
        bits[odd[is_untidy]] = _numeral_traits(numerals(others.filter(is_untidy), decimal))
    if not decimal:
        bits[odd[others.str.contains(_DOUBTFUL).to_numpy()]] = DOUBTFUL
    bits[odd[gaps(others)]] = MISSING
    return bits


def _numeral_traits(cells: pl.Series) -> np.ndarray:
    """For cells that Polars can read as they stand. Any other is a word."""
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    if np.isnan(numbers).all():
        return np.full(len(cells), WORD, np.uint8)
    is_whole = cells.cast(pl.Int64, strict=False).is_not_null().to_numpy()
    bits = _number_traits(numbers, is_whole)
    bits[cells.str.contains(_CODE).fill_null(False).to_numpy()] |= CODE
    # Beyond 2**63 only text holds a whole number, and beyond float64 any number.
    beyond = np.flatnonzero(~is_whole & (np.abs(numbers) >= 2**63))
    if len(beyond):
        texts = cells.gather(beyond)
        too_large = np.isinf(numbers[beyond]) & texts.str.contains(r"[0-9]").to_numpy()
        bits[beyond[too_large | texts.str.contains(r"^[+-]?[0-9]+$").to_numpy()]] |= CODE
    bits[np.isnan(numbers)] = WORD
    return bits


def _typed_traits(cells: pl.Series) -> np.ndarray | int:
    if cells.dtype == pl.Float32:
        return FRACTION
    is_whole = np.full(len(cells), not cells.dtype.is_float())
    return _number_traits(cells.cast(pl.Float64).to_numpy(), is_whole)


def _number_traits(numbers: np.ndarray, is_whole: np.ndarray) -> np.ndarray:
    sizes = np.abs(numbers)
    bits = np.where(is_whole, np.uint8(0), np.uint8(FRACTION))
    bits[is_whole & (sizes >= 2**53)] |= HUGE_INTEGER
    with np.errstate(over="ignore", invalid="ignore"):
        is_exact = numbers.astype(np.float32) == numbers
        is_short = (sizes < 1e4) & (numbers.round(2) == numbers)  # as prices are; a quick sieve
    # A fraction need only print back as written. Past 2**24 all is whole, and must be exact.
    doubtful = np.flatnonzero(
        ~(is_short | np.isnan(numbers) | (is_exact & (numbers.round() == numbers)))
    )
    printed = pl.Series(numbers[doubtful]).cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    is_changed = (printed.to_numpy() != numbers[doubtful]) | (sizes[doubtful] > 2**24)
    bits[doubtful[is_changed & np.isfinite(numbers[doubtful])]] |= NEEDS_FLOAT64
    return bits


def items(cells: pl.Series, separator: str, of_numbers: bool) -> tuple[pl.Series, np.ndarray]:
    """As `flattened`, also for cells such as `a,b`, `['a', 'b']` or `[ 0.5  1. ]`.

    An empty cell has no items, and neither has one such as `NA` in place of numbers.
    """
    if cells.dtype == pl.List:
        values, lengths = flattened(cells)
        if values.dtype != pl.List:
            return values, lengths
        values, widths = flattened(values)  # of lists of lists, which all have one width
        return values, lengths * widths.max(initial=0)
    cells = as_text(cells)
    missing = gaps(cells) if of_numbers else cells.is_null().to_numpy()
    is_tidy = not cells.str.contains_any([" ", "\t", "\n", "\r", "[", "("]).any()
    bracketed = r"(?s)^\s*[\[(](.*)[\])]\s*$"
    is_printed = not is_tidy and cells.str.contains(bracketed).any()  # as Python prints a list
    if not is_tidy:
        cells = cells.str.replace(bracketed, "$1").str.strip_chars()
    if separator == " ":
        cells = cells.str.replace_all(r"\s\s+|[^\S ]", " ")  # any white space but a lone space
    filled = (cells.str.len_bytes().fill_null(0).to_numpy() > 0) & ~missing
    lengths = np.zeros(len(cells), np.int64)
    values, lengths[filled] = flattened(cells.filter(filled).str.split(separator))
    values = values if is_tidy else values.str.strip_chars()
    if is_printed:  # and so with quotes round each item of text
        values = values.str.replace(r"""^(?:'(.*)'|"(.*)")$""", "$1$2")
    return values, lengths


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def first_in_each_row(bad: np.ndarray, values: np.ndarray, expected: str) -> Faults:
    rows = np.flatnonzero(bad.any(axis=1)).tolist()
    return {row: f"expected {expected}, found {values[row, bad[row].argmax()]}." for row in rows}


def as_pixels(values: np.ndarray, shape: tuple[int, ...], planes: bool) -> Cast:
    """Flat rows as uint8 if that loses nothing, or else as float32, with their channels last."""
    if planes:
        values = values.reshape(len(values), shape[2], -1).transpose(0, 2, 1).reshape(values.shape)
    if values.dtype == np.uint8:
        return pl.Series(np.ascontiguousarray(values)), {}
    with np.errstate(over="ignore", invalid="ignore"):
        small, floats = values.astype(np.uint8, order="C"), values.astype(np.float32, order="C")
        if np.array_equal(small, values):
            return pl.Series(small), {}
        bad = ~(np.abs(floats - values) <= TOLERANCE)  # written so that NaN is bad
    # A row that is skipped has no say in the type.
    is_small = ((small == values).all(axis=1) | bad.any(axis=1)).all()
    return pl.Series(small if is_small else floats), first_in_each_row(bad, values, "a pixel")
