"""Lines with quotes in them, split into rows. A quoted cell may span lines, or be broken."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass

from .....gaps import is_gap
from ....cells import is_number
from .dialect import ALIGNED, Dialect, aligned_cells
from .header import TextRow

_LINES_TO_JUDGE = 5


@dataclass(frozen=True)
class QuotedRow:
    """The lines from `start` to before `stop`, and their cells; None if a quote is broken."""

    start: int
    stop: int
    cells: TextRow | None


def split_rows(lines: list[str], dialect: Dialect, more_follows: bool) -> Iterator[QuotedRow]:
    """Each row in turn. If `more_follows`, it ends before a row that is still open at the end."""
    if dialect.delimiter == ALIGNED:
        yield from (QuotedRow(at, at + 1, aligned_cells(line)) for at, line in enumerate(lines))
        return
    start = 0
    while start < len(lines):
        # After each broken quote, a new reader starts below it.
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(
            rest, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True
        )
        first = start
        try:
            for cells in reader:
                stop = first + reader.line_num
                if stop > start + 1 and _are_rows_of_tabs(lines[start:stop], dialect):
                    yield from (
                        QuotedRow(at, at + 1, _plain(lines[at], "\t")) for at in range(start, stop)
                    )
                else:
                    yield QuotedRow(start, stop, cells)
                start = stop
        except csv.Error as error:
            if more_follows and "unexpected end of data" in str(error):
                return
            row = _broken(lines, start, dialect)
            if more_follows and row.stop == len(lines) and row.cells is None:
                return
            yield row
            start = row.stop


def _plain(line: str, delimiter: str) -> TextRow:
    return line.rstrip("\r\n").split(delimiter)


def _are_rows_of_tabs(lines: list[str], dialect: Dialect) -> bool:
    """Whether one row's text merely begins with a quote, and a later one's ends with one."""
    is_tabbed = dialect.delimiter == "\t" and dialect.width > 1
    return is_tabbed and all(_looks_like_a_row(line, dialect) for line in lines)


def _broken(lines: list[str], start: int, dialect: Dialect) -> QuotedRow:
    """How far a row with a broken quote reaches. The lines of its cell must never become rows."""
    cells = _plain(lines[start], dialect.delimiter)
    below = [line for line in lines[start + 1 : start + 1 + _LINES_TO_JUDGE] if line.strip()]
    has_a_lone_quote = '"' in cells  # a cell that is nothing else
    is_a_whole_row = len(cells) == dialect.width and not has_a_lone_quote
    stands_alone = is_a_whole_row and all(_looks_like_a_row(line, dialect) for line in below)
    # In tab-separated text a quote is often an ordinary character, so the row is kept.
    if dialect.delimiter == "\t" and (stands_alone or lines[start].count('"') % 2 == 0):
        return QuotedRow(start, start + 1, cells)
    if stands_alone:
        return QuotedRow(start, start + 1, None)
    quotes = 0
    for at in range(start, len(lines)):
        quotes += lines[at].count('"')
        if quotes % 2 == 0:
            return QuotedRow(start, at + 1, None)
    return QuotedRow(start, len(lines), None)


def _looks_like_a_row(line: str, dialect: Dialect) -> bool:
    """Whether it has the usual number of cells, with numbers where the first row has them."""
    if dialect.delimiter == "\t":
        cells = line.split("\t")
    else:
        cells = next(csv.reader([line], delimiter=dialect.delimiter))
    usual = dialect.sample[0] if dialect.sample else cells
    return len(cells) == dialect.width and all(
        is_number(cell) or is_gap(cell)
        for cell, model in zip(cells, usual, strict=False)
        if is_number(model)
    )
