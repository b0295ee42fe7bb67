"""A delimited file's rows, in one pass, with every one that does not fit reported by its line.

Polars' own CSV reader pads a short row and cannot name a line, so the text is split here.
"""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from ...errors import KitError, counted
from ..columns.numbers import flattened
from ..read_log import ReadLog
from ..streams import GZIP_ERRORS, MAX_ROW_BYTES, not_utf8, stretches
from . import quoted
from .dialect import ALIGNED, Dialect
from .small_numbers import small_numbers

_THREADS = 2
_AHEAD = 4  # stretches that are split while an earlier one is used
_LINE_END = re.compile(rb"\r\n|\r|\n")
_TOTALS = ("total", "totals", "grand total")


@dataclass(frozen=True)
class Grid:
    """Rows of one width: their cells end to end, and the line of the file on which each began."""

    cells: pl.Series
    lines: np.ndarray

    def column(self, position: int) -> pl.Series:
        return self.cells.gather_every(len(self.cells) // len(self.lines), position)


@dataclass(frozen=True)
class _UnevenRows:
    """A stretch of lines as rows of any width. `starts` counts lines from the stretch's first."""

    cells: pl.Series
    widths: np.ndarray
    starts: np.ndarray
    line_count: int


def grids(dialect: Dialect, log: ReadLog, size: int, try_uint8: bool = False) -> Iterator[Grid]:
    """The file's good rows, about `size` bytes at a time.

    Cells are text. With `try_uint8`, they are uint8 wherever a stretch holds only such numbers.
    """
    total = None  # a row that looks like one is held back, until another row shows that it is not
    for grid in _grids(dialect, log, size, try_uint8):
        if total and len(grid.lines):
            yield total
            total = None
        if _ends_in_a_total(grid, dialect.width):
            total = Grid(grid.cells.tail(dialect.width), grid.lines[-1:])
            grid = Grid(grid.cells.head(-dialect.width), grid.lines[:-1])
        if len(grid.lines):
            yield grid
    if total:
        log.damage(f"{dialect.path}, line {total.lines[0]} is a spreadsheet's total, not data.")


def _grids(dialect: Dialect, log: ReadLog, size: int, try_uint8: bool) -> Iterator[Grid]:
    line = dialect.skip + 1
    unfinished = b""  # the start of a row whose quoted cell runs on into the next stretch
    broken_gzip = None
    try:
        texts = _below_header(dialect, size)
        for text, split in _split_ahead(lambda text: _split_plain(text, dialect, try_uint8), texts):
            if unfinished or split is None:
                split, unfinished = _split_quoted(unfinished + text, line, dialect, log)
            yield _fitting(split, line, dialect, log)
            line += split.line_count
    except GZIP_ERRORS as error:
        broken_gzip = error
    if unfinished:
        split, _ = _split_quoted(unfinished, line, dialect, log, is_last=True)
        yield _fitting(split, line, dialect, log)
        line += split.line_count
    if broken_gzip:
        place = f"after line {line - 1} ({broken_gzip})"
        log.damage(f"{dialect.path}: the gzip data breaks off {place}.")


def _below_header(dialect: Dialect, size: int) -> Iterator[bytes]:
    """The file's stretches, less the lines above its first row of data."""
    skip = dialect.skip
    for text in stretches(dialect.path, dialect.encoding, size):
        ends = [found.end() for found in islice(_LINE_END.finditer(text), skip)]
        skip -= len(ends)
        rest = text[ends[-1] :] if ends else text
        if rest:
            yield rest


def _split_ahead(
    split: Callable[[bytes], _UnevenRows | None], texts: Iterator[bytes]
) -> Iterator[tuple[bytes, _UnevenRows | None]]:
    """Each text with its split, which other threads work out meanwhile."""
    waiting: deque[tuple[bytes, Future[_UnevenRows | None]]] = deque()
    failure = None
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for text in texts:
                waiting.append((text, pool.submit(split, text)))
                if len(waiting) > _AHEAD:
                    text, future = waiting.popleft()
                    yield text, future.result()
        except GZIP_ERRORS as error:  # the lines before the break still count
            failure = error
        yield from ((text, future.result()) for text, future in waiting)
    if failure:
        raise failure


def _split_plain(data: bytes, dialect: Dialect, try_uint8: bool) -> _UnevenRows | None:
    """Lines with no quote in them, split all at once. None for any others."""
    numbers = small_numbers(data, dialect.delimiter, dialect.width) if try_uint8 else None
    if numbers is not None:
        count = len(numbers) // dialect.width
        return _UnevenRows(numbers, np.full(count, dialect.width), np.arange(count), count)
    if b'"' in data:
        return None
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if dialect.delimiter == ALIGNED:
        text = text.replace("\t", " ")
    lines, _ = flattened(pl.Series([text]).str.split("\n"))
    lines = lines.head(-1)  # nothing follows the last line's end
    cells, widths = flattened(lines.str.split(dialect.delimiter))
    if dialect.delimiter == ALIGNED or dialect.width == 1:
        # Here an empty cell is no cell: it lies between two spaces, or is a blank line.
        filled = (cells if dialect.width > 1 else cells.str.strip_chars()) != ""
        widths = np.add.reduceat(filled.to_numpy(), np.cumsum(widths) - widths, dtype=np.int64)
        cells = cells.filter(filled)
    elif dialect.spaced:
        cells = cells.str.strip_chars_start(" ")
    return _UnevenRows(cells, widths, np.arange(len(lines)), len(lines))


def _split_quoted(
    data: bytes, first_line: int, dialect: Dialect, log: ReadLog, is_last: bool = False
) -> tuple[_UnevenRows, bytes]:
    """Any lines, split one by one, and those that are left over because a quote is still open."""
    try:
        lines = list(io.StringIO(data.decode(), newline=""))
    except UnicodeDecodeError as error:
        above = len(_LINE_END.findall(data, 0, error.start))
        raise not_utf8(dialect.path, first_line + above) from None
    too_long = len(data) > MAX_ROW_BYTES
    cells, widths, starts = [], [], []
    done = 0  # lines
    for row in quoted.split_rows(lines, dialect, more_follows=not (is_last or too_long)):
        done = row.stop
        if row.cells is not None:
            cells += row.cells
            widths.append(len(row.cells))
            starts.append(row.start)
            continue
        place = f"{dialect.path}, line {first_line + row.start}"
        if too_long and row.stop == len(lines):
            raise KitError(
                f"{place}: a quoted cell does not close within the limit of "
                f"{MAX_ROW_BYTES >> 20} MiB. Close its quote, or shorten it."
            )
        several = row.stop - row.start > 1
        reach = f", and takes in all up to line {first_line + row.stop - 1}" if several else ""
        log.damage(f"{place}: a quoted cell does not close properly{reach}.")
    flat = pl.Series(cells, dtype=pl.String)
    rows = _UnevenRows(flat, np.array(widths, int), np.array(starts, int), done)
    return rows, "".join(lines[done:]).encode()


def _fitting(split: _UnevenRows, first_line: int, dialect: Dialect, log: ReadLog) -> Grid:
    """The rows of the right width. Blank rows and a repeated header are passed over."""
    lines = first_line + split.starts
    if split.cells.dtype != pl.String:
        return Grid(split.cells, lines)
    is_data = ~_blank_or_header(split, dialect)
    fits = split.widths == dialect.width
    for row in np.flatnonzero(is_data & ~fits):
        expected = f"{counted(dialect.width, 'cell')} split by {dialect.delimiter!r}"
        found = split.widths[row]
        log.damage(f"{dialect.path}, line {lines[row]}: expected {expected}, but found {found}.")
    keep = is_data & fits
    cells = split.cells if keep.all() else split.cells.filter(np.repeat(keep, split.widths))
    return Grid(cells, lines[keep])


def _blank_or_header(split: _UnevenRows, dialect: Dialect) -> np.ndarray:
    """For each row, whether it is blank or repeats the header."""
    passed_over = split.widths == 0
    rows = np.flatnonzero(~passed_over)
    if not len(rows) or dialect.width == 1:  # where a row that says "" is a gap, and not blank
        return passed_over
    offsets = (np.cumsum(split.widths) - split.widths)[rows]
    firsts = split.cells.gather(offsets).str.strip_chars()
    if (firsts == "").any():
        is_filled = (split.cells.str.strip_chars() != "").to_numpy()
        passed_over[rows] = ~np.logical_or.reduceat(is_filled, offsets)
    names = dialect.header or []
    if len(names) > 1 and not "".join(names).isdigit():
        # Files that were joined end to end may each bring a BOM.
        for at in (firsts.str.strip_chars_start("\ufeff") == names[0]).arg_true():
            rest = split.cells.slice(offsets[at] + 1, split.widths[rows[at]] - 1)
            passed_over[rows[at]] |= [cell.strip() for cell in rest] == names[1:]
    return passed_over


def _ends_in_a_total(grid: Grid, width: int) -> bool:
    if grid.cells.dtype != pl.String or not len(grid.lines):
        return False
    last = grid.cells.tail(width)
    return last[0].casefold().rstrip(": ") in _TOTALS and (last == "").any()
