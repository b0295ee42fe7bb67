"""A delimited file's rows, in one pass, with every one that does not fit reported by its line.

Polars splits the lines. It pads a short row and cannot name a line, so its result is checked, and
lines that fail the check are split again, one by one.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .....errors import KitError, counted
from ....cells import to_numbers
from ....chunks import in_threads
from ....log import Log
from ..streams import MAX_ROW_BYTES, Lines, decoded
from . import quoted
from .dialect import ALIGNED, Dialect
from .small_numbers import small_numbers

_LINE_END = re.compile(rb"\r\n|\r|\n")
_TOTAL = re.compile(r"\s*(grand )?totals?[:\s]*", re.IGNORECASE)


class _Split(NamedTuple):
    cells: Any  # a frame of text, with null for an empty cell; or an array of small numbers
    starts: np.ndarray  # the line on which each row begins, from 0
    lines: int


def read_rows(
    dialect: Dialect, log: Log, size: int, try_uint8: bool = False
) -> Iterator[tuple[Any, np.ndarray]]:
    """The file's good rows, about `size` bytes at a time, and the line of each.

    With `try_uint8`, they come as an array wherever they hold only numbers from 0 to 255.
    """
    total = None  # a row that looks like one is held back, until another row shows that it is not
    for cells, lines in _rows(dialect, log, size, try_uint8):
        is_text = isinstance(cells, pl.DataFrame)
        if is_text:
            is_data = ~_blank_or_header(cells, dialect)
            cells, lines = cells.filter(is_data), lines[is_data]
        if not len(lines):
            continue
        if total:
            yield total
            total = None
        if is_text and _ends_in_a_total(cells):
            total, cells, lines = (cells[-1:], lines[-1:]), cells[:-1], lines[:-1]
        yield cells, lines
    if total:
        _damage(dialect, log, total[1][0], " is a spreadsheet's total, not data.")


def _damage(dialect: Dialect, log: Log, line: int, fault: str) -> None:
    log.damage(f"{dialect.part.name}:{line}", f"{dialect.part.path}, line {line}{fault}")


def _rows(dialect: Dialect, log: Log, size: int, try_uint8: bool) -> Iterator[tuple[Any, Any]]:
    file = Lines(dialect.part.path, dialect.encoding, size)
    line = dialect.skip + 1
    unfinished = b""  # the start of a row whose quoted cell runs on into the next lines
    runs = _whole_rows(_below_header(file, dialect.skip))
    for data, split in in_threads(lambda data: (data, _at_once(data, dialect, try_uint8)), runs):
        if unfinished or split is None:
            split, unfinished = _one_by_one(unfinished + data, line, dialect, log)
        yield split.cells, line + split.starts
        line += split.lines
    if unfinished:
        split, _ = _one_by_one(unfinished, line, dialect, log, is_last=True)
        yield split.cells, line + split.starts
        line += split.lines
    if file.broken:
        log.damage(f"{dialect.part.name}:{line}", file.damage(line - 1))


def _below_header(file: Lines, skip: int) -> Iterator[bytes]:
    for data in file:
        ends = [line_end.end() for line_end in islice(_LINE_END.finditer(data), skip)]
        skip -= len(ends)
        if rest := data[ends[-1] :] if ends else data:
            yield rest


def _whole_rows(runs: Iterator[bytes]) -> Iterator[bytes]:
    """The same lines, cut where no quote is open if there is such a place near."""
    rest = b""
    for data in runs:
        data, rest = rest + data, b""
        if b'"' in data and _count(data, '"') % 2:
            end, quotes = len(data), 1
            while quotes % 2 and end and len(data) - end < 1 << 16:
                start = data.rfind(b"\n", 0, end - 1) + 1
                quotes, end = quotes + data.count(b'"', start, end), start
            if end and not quotes % 2:
                data, rest = data[:end], data[end:]
        yield data
    if rest:
        yield rest


def _count(data: bytes, mark: str) -> int:
    return int((pl.Series(np.frombuffer(data, np.uint8)) == ord(mark)).sum())  # outruns bytes.count


def _at_once(data: bytes, dialect: Dialect, try_uint8: bool) -> _Split | None:
    """Lines that are all rows of the right width, and quoted as RFC 4180 says. None for others."""
    delimiter, width = dialect.delimiter, dialect.width
    numbers = small_numbers(data, delimiter, width) if try_uint8 else None
    if numbers is not None:
        count = len(numbers) // width
        return _Split(numbers.to_numpy().reshape(count, width), np.arange(count), count)
    has_quotes = b'"' in data
    has_lone_cr = b"\r" in data and _count(data, "\r") != data.count(b"\r\n")
    if has_lone_cr or (has_quotes and dialect.spaced):
        return None
    if delimiter == ALIGNED and re.search(rb"  |\t|^ |\n | \r?\n", data):
        return None
    if has_quotes and not _is_well_quoted(data, delimiter):
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        cells = pl.read_csv(data, has_header=False, separator=delimiter, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None

    def inside_cells(mark: str) -> np.ndarray:
        counts = pl.all().str.count_matches(mark, literal=True)
        return cells.select(pl.sum_horizontal(counts)).to_series().to_numpy().astype(np.int64)

    lines, heights = _count(data, "\n"), np.ones(len(cells), np.int64)
    if lines != len(cells):
        heights += inside_cells("\n")
    # Among tabs, a quote is often just one, and what seems a cell of several lines is several rows.
    if heights.sum() != lines or (delimiter == "\t" and lines != len(cells)):
        return None
    if cells.to_series(width - 1).has_nulls():  # an empty last cell, or a short row?
        marks = _count(data, delimiter) - (inside_cells(delimiter).sum() if has_quotes else 0)
        if marks != len(cells) * (width - 1):
            return None
    if dialect.spaced:
        cells = cells.select(pl.all().str.strip_chars_start(" "))
    return _Split(cells, np.cumsum(heights) - heights, lines)


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether quotes open and close in turn, each at the edge of a cell or beside its double."""
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    opening, closing = quotes[0::2], quotes[1::2]
    # Wrapping round puts the last line's end before the first cell.
    neighbours = text.take(np.concatenate([opening - 1, closing + 1]), mode="wrap")
    allowed = list(f'{delimiter}"\r\n'.encode())
    return len(opening) == len(closing) and bool(np.isin(neighbours, allowed).all())


def _one_by_one(
    data: bytes, first_line: int, dialect: Dialect, log: Log, is_last: bool = False
) -> tuple[_Split, bytes]:
    """Any lines, and those that are left over because a quote is still open."""
    lines = list(io.StringIO(decoded(data, dialect.part.path, first_line), newline=""))
    too_long = len(data) > MAX_ROW_BYTES
    width = dialect.width
    cells: list[str] = []
    starts = []
    done = 0  # lines
    for row in quoted.split_rows(lines, dialect, more_follows=not (is_last or too_long)):
        done, line = row.stop, first_line + row.start
        if row.cells is None:
            if too_long and row.stop == len(lines):
                raise KitError(
                    f"{dialect.part.path}, line {line}: a quoted cell does not close within the "
                    f"limit of {MAX_ROW_BYTES >> 20} MiB. Close its quote, or shorten it."
                )
            several = row.stop - row.start > 1
            reach = f", and takes in all up to line {first_line + row.stop - 1}" if several else ""
            _damage(dialect, log, line, f": a quoted cell does not close properly{reach}.")
        elif len(row.cells) >= dialect.shortest and not any(row.cells[width:]):
            cells += row.cells[:width] + [""] * (width - len(row.cells))
            starts.append(row.start)
        elif any(map(str.strip, row.cells)):
            _damage(dialect, log, line, _misfit(len(row.cells), dialect))
    flat = pl.Series(cells, dtype=pl.String)
    frame = pl.DataFrame({str(at): flat.gather_every(width, at) for at in range(width)})
    return _Split(frame, np.array(starts, int), done), "".join(lines[done:]).encode()


def _misfit(cell_count: int, dialect: Dialect) -> str:
    expected = f"{counted(dialect.width, 'cell')} split by {dialect.delimiter!r}"
    fault = f": expected {expected}, but found {cell_count}."
    if dialect.header and 1 < cell_count < dialect.width <= cell_count + 3:
        defaults = ", ".join(f"{name!r}: None" for name in dialect.names[cell_count:])
        return f"{fault} If rows may end there, say so with defaults={{{defaults}}}."
    return f"{fault} If there is one column, pass delimiter='\\t'." if dialect.width == 1 else fault


def _blank_or_header(cells: pl.DataFrame, dialect: Dialect) -> np.ndarray:
    """For each row, whether it is blank or repeats the header."""
    names = dialect.header or [""]
    firsts = cells.to_series().str.head(len(names[0]) + 20).str.strip_chars()  # enough to tell
    if dialect.width == 1:  # where a row that says "" is a gap, and not blank
        return ((firsts == "") & (cells.to_series() != "")).fill_null(True).to_numpy()
    # Files that were joined end to end may each bring a BOM.
    suspects = firsts.fill_null("").is_in(["", names[0], f"\ufeff{names[0]}"]).arg_true()
    passed_over = np.zeros(len(cells), bool)
    if len(suspects):
        rest = cells[suspects].drop("0").select(pl.all().str.strip_chars().fill_null(""))
        text = rest.select(pl.concat_str(pl.all(), separator="\n")).to_series()
        is_blank = (text == "\n" * (dialect.width - 2)) & (firsts[suspects].fill_null("") == "")
        is_repeat = (text == "\n".join(names[1:])) & (
            len(names) > 1 and not "".join(names).isdigit()
        )
        passed_over[suspects] = is_blank | is_repeat
    return passed_over


def _ends_in_a_total(cells: pl.DataFrame) -> bool:
    """Whether the last row says so, and has a gap or a sum to bear it out."""
    last = cells.row(-1)
    if not _TOTAL.fullmatch(next(filter(None, last), "")) or len(last) == 1:
        return False
    for column in cells:
        for decimal in ".,":
            numbers = to_numbers(column, "float64", decimal).to_numpy()
            if numbers[-1] >= 0.999 * np.nansum(numbers[:-1]) > 0:  # more, in a file's last chunk
                return True
    return not all(last)
