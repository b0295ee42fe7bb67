"""How one delimited file is spelt: its separator, its title and its header."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from .....errors import KitError
from .....gaps import is_gap
from ....cells import is_number
from ....chunks import Context, Part
from ....log import NoRows
from ....options import Options, find_column
from ..streams import MAX_ROW_BYTES, Lines, decoded
from .header import TextRow, counts_up, is_header

SAMPLE_LINES = 60
ALIGNED = " "  # as a delimiter, any run of spaces and tabs

_HABIT = 3  # rows that end at the same cell were written so, and not cut short
_SEP_LINE = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)
_ALIGNED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=[ \t\r\n]|$)|([^ \t\r\n]+)')

# The limit is the module's, not a reader's, and by default too small for a long review.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    part: Part
    encoding: str | None
    delimiter: str
    spaced: bool  # a space follows each delimiter
    skip: int  # lines above the first row of data
    header: TextRow | None
    width: int
    shortest: int  # the fewest cells in a row, if its writer left off empty last ones
    sample: list[TextRow]  # the first rows of data

    @property
    def names(self) -> list[str]:
        """The header's names, with `column_3` and so on where it has none."""
        header = self.header or [""] * self.width
        return [name or f"column_{position}" for position, name in enumerate(header)]

    def where(self, position: int) -> str:
        name = self.header[position] if self.header else ""
        return f"column {position + 1}" + (f" ({name})" if name else "")

    @property
    def unnamed(self) -> list[int]:
        """The columns that a spreadsheet's spare delimiters may have made."""
        if self.header:
            return [position for position, name in enumerate(self.header) if not name]
        last = self.width
        while last > 1 and not any(row[last - 1].strip() for row in self.sample):
            last -= 1
        return list(range(last, self.width))

    def blank_columns(self, cells: pl.DataFrame) -> set[int]:
        return {at for at in self.unnamed if (cells.to_series(at).str.strip_chars() == "").all()}


class _SampleRow(NamedTuple):
    cells: TextRow
    start: int  # the lines that it covers
    stop: int


def sniff(part: Part, context: Context) -> Dialect | None:
    """The dialect of a file, from its first lines. None for a text file that holds no table."""
    options, path = context.options, part.path
    lines = _first_lines(part, options.encoding)
    declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
    if declared:
        lines[0] = "\n"  # blanked and not removed, so that the lines keep their numbers
    delimiter = options.delimiter or (declared[1] if declared else _delimiter(lines))
    rows = _sample_rows(lines, delimiter)
    spaced = _is_spaced(rows)
    if spaced:
        rows = _sample_rows(lines, delimiter, spaced)
    if not rows:
        raise NoRows(f"{path} has no rows that can be read.")
    width = _usual_width(rows)
    is_said_to_be_a_table = options.delimiter or options.columns or options.header
    if ".txt" in map(str.lower, path.suffixes) and not (declared or is_said_to_be_a_table):
        follows_prose = list(context.expected) == ["text"]
        if follows_prose or _is_prose(rows, width, delimiter):
            return None

    titles = _titles(rows, width, delimiter, may_have_header=options.header is not False)
    named = [f"line {row.start + 1} ({lines[row.start].strip()[:60]!r})" for row in rows[:titles]]
    context.log.left_out(named, "line", f"above the table in {path}")
    top, *below = rows[titles:]
    names = _names(top.cells, [row.cells for row in below], width, delimiter)
    body = [row.cells for row in below if len(row.cells) == width]
    has_header = _has_header(names, body, context)
    if has_header is None and len(names) == width:
        raise KitError(
            f"{path}, line {top.start + 1}: cannot tell whether {delimiter.join(top.cells)[:60]!r} "
            "names the columns or is the first row of data. Pass header=True or header=False."
        )
    spelling = part, options.encoding, delimiter, spaced
    if not has_header:
        sample = [top.cells, *body] if len(top.cells) == width else body
        return Dialect(*spelling, top.start, None, width, width, sample)
    if len(names) < width:
        raise KitError(
            f"{path}, line {top.start + 1} has {len(names)} of the {width} cells that the rows "
            f"below have when split by {delimiter!r}. Correct that line, or pass delimiter=."
        )
    shortest = len(names) if delimiter == ALIGNED else _shortest(names, below, options)
    sample = [_padded(row, len(names)) for row in body]
    return Dialect(*spelling, top.stop, names, len(names), shortest, sample)


def aligned_cells(line: str) -> TextRow:
    if '"' not in line and line.isascii():
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _ALIGNED_CELL.findall(line)]


def _first_lines(part: Part, encoding: str | None) -> list[str]:
    """The lines to judge by, and a few more if they would end inside a quoted cell."""
    lines: list[str] = []
    quotes = size = 0
    for data in Lines(part.path, encoding, 1 << 16):
        for line in data.splitlines(keepends=True):
            lines.append(decoded(line, part.path, len(lines) + 1))
            quotes += line.count(b'"')
            size += len(line)
            inside_a_cell = quotes % 2 and size < 1 << 20
            if len(lines) >= SAMPLE_LINES and not inside_a_cell:
                return lines
    return lines


def _sample_rows(lines: list[str], delimiter: str, spaced: bool = False) -> list[_SampleRow]:
    """The rows that are not blank."""
    if delimiter == ALIGNED:
        rows = [_SampleRow(aligned_cells(line), at, at + 1) for at, line in enumerate(lines)]
    else:
        rows, start = [], 0
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
        with suppress(csv.Error):  # reading the rows reports it
            for cells in reader:
                rows.append(_SampleRow(cells, start, reader.line_num))
                start = reader.line_num
    return [row for row in rows if any(map(str.strip, row.cells))]


def _is_spaced(rows: list[_SampleRow]) -> bool:
    """Whether a space follows each delimiter, judged by the last row and the second column."""
    filled = [cell for row in rows[-1:] for cell in row.cells[1:] if cell]
    seconds = [row.cells[1] for row in rows if len(row.cells) > 1]
    return bool(filled) and all(cell[:1] in ("", " ") for cell in filled + seconds)


def _usual_width(rows: list[_SampleRow]) -> int:
    """The commonest width. In a tie it is the first met, or the widest if one of them is 1."""
    counts = Counter(len(row.cells) for row in rows)
    widths = [width for width in counts if counts[width] == max(counts.values())]
    return widths[0] if min(widths) > 1 else max(widths)


def _numeric_columns(rows: list[_SampleRow], width: int) -> int:
    """How many columns hold only numbers and gaps in the last rows, which are below any header."""
    regular = [row.cells for row in rows if len(row.cells) == width]
    columns = zip(*(regular[1:][-5:] or regular), strict=True)
    return sum(
        any(map(is_number, cells)) and all(is_number(cell) or is_gap(cell) for cell in cells)
        for cells in columns
    )


def _is_prose(rows: list[_SampleRow], width: int, delimiter: str) -> bool:
    """Whether there is no table: no column of numbers, and no separator but a sentence's own."""
    if _numeric_columns(rows, width):
        return False
    cells = [cell for row in rows for cell in row.cells[1:] if cell]
    is_punctuation = delimiter in ",;" and 2 * sum(cell[0] == " " for cell in cells) > len(cells)
    return width == 1 or is_punctuation


def _delimiter(lines: list[str]) -> str:
    """The separator that gives most rows the same width. Commas also occur inside cells."""
    scores = {}
    text = "".join(lines)
    for delimiter in (mark for mark in ",|;\t" if mark in text):
        rows = _sample_rows(lines, delimiter)
        width = _usual_width(rows) if rows else 0
        fitting = sum(len(row.cells) == width for row in rows)
        if width > 1 and (2 * fitting >= len(rows) or width > 8):
            is_rare_in_cells = delimiter in ";\t"
            scores[delimiter] = (fitting, is_rare_in_cells, width)
    best = max(scores, key=lambda delimiter: scores[delimiter], default=None)
    return ALIGNED if " " in text and _is_aligned(lines, best) else best or ","


def _is_aligned(lines: list[str], rival: str | None) -> bool:
    """Whether spaces separate the columns. `rival` is another mark that could."""
    # Runs of spaces line columns up. A list in a cell, or a name of two words, has single ones.
    is_padded = 2 * sum("  " in line.strip() for line in lines[-9:]) > len(lines[-9:])
    if rival and not is_padded:
        return False
    rows = _sample_rows(lines, ALIGNED)
    width = _usual_width(rows[::-1]) if rows else 0  # in a tie, that of the lower rows
    regular = [row.cells for row in rows if len(row.cells) == width]
    if width < 2 or len(regular) < max(len(rows) * 0.8 - 2, len(rows) / 2):
        return False
    numeric = _numeric_columns(rows, width)
    if rival:  # which may be a tab before a name, or a decimal comma
        holders = (cell for row in regular for cell in row if rival in cell)
        return numeric > 0 and all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in holders)
    has_one_name = len(rows[0].cells) == 1 and len(rows) > 1 and is_number(rows[1].cells[0])
    return is_padded or (numeric > 1 and not has_one_name)


def _titles(rows: list[_SampleRow], width: int, delimiter: str, may_have_header: bool) -> int:
    """How many rows at the top are titles or comments."""

    def heads_a_table(at: int) -> bool:
        body = [row.cells for row in rows[at + 1 :] if len(row.cells) == width]
        names = _names(rows[at].cells, body, width, delimiter)
        return bool(body and len(names) >= width and is_header(names, body))

    count = 0
    most_in_a_title = max(1, min(width - 2, width // 2))
    for row in rows[:-1]:
        filled = [cell for cell in row.cells if cell.strip()]
        if delimiter == ALIGNED:  # split at its spaces, a title has any number of cells
            is_title = not heads_a_table(count) or heads_a_table(count + 1)
            is_title = is_title and _numeric_columns([row], len(row.cells)) <= len(row.cells) // 4
        else:
            is_title = len(filled) <= most_in_a_title and filled[0] == row.cells[0]
        if width == 1 or not is_title or is_number(filled[0]):
            break
        count += 1
    if count and may_have_header and heads_a_table(count):
        return count
    # Above rows of data, only a comment or a phrase that stands alone cannot be one of them.
    for at, (cells, _, _) in enumerate(rows[:-1]):
        is_phrase = " " in cells[0].strip() and not any(cells[1:]) and len(cells) < width
        is_comment = cells[0].startswith("#") and len(cells) < width
        if not (is_phrase or is_comment):
            return at
    return 0


def _names(top: TextRow, body: list[TextRow], width: int, delimiter: str) -> TextRow:
    """Names for every cell, where a trailing delimiter or R's row names shift the count."""
    names = [cell.strip() for cell in top]
    body = [row for row in body if len(row) == width]
    if delimiter == ALIGNED and names[0] == "#" and len(names) == width + 1:
        return names[1:]  # as numpy.savetxt writes a header
    if len(names) == width - 1 and len(body) > 1 and width > 2:
        if not any(row[-1] for row in body):
            return [*names, ""]
        if counts_up([row[0] for row in body]):
            return names if any(map(is_number, names)) else ["", *names]
    return names[:width] if not any(names[width:]) else names


def _padded(cells: TextRow, width: int) -> TextRow:
    return cells + [""] * (width - len(cells))


def _has_header(names: TextRow, body: list[TextRow], context: Context) -> bool | None:
    """Whether `names` is a header, or None if that cannot be told."""
    options = context.options
    if options.header is not None:
        return options.header
    given = [str(name) for name in options.columns or ()]
    known = {name.casefold() for name in [*given, *context.expected]}
    folded = {name.casefold() for name in names if name}
    mentioned = [options.images, options.label, *(options.types or {}), *(options.lists or {})]
    if (folded and folded <= known) or any(name in mentioned for name in names if not given):
        return True
    looks_like_one = is_header(names, body)
    # Words above words are a header only by convention, which yields to names known otherwise.
    has_numbers = any(is_number(cell) for row in body[:9] for cell in row)
    if looks_like_one and not has_numbers and (given or "column_0" in known):
        return False
    goes_by_position = any(type(key) is int for key in mentioned)
    return False if looks_like_one is None and (known or goes_by_position) else looks_like_one


def _shortest(names: TextRow, rows: list[_SampleRow], options: Options) -> int:
    """Short rows are whole if their writer does it habitually, or if the rest have defaults."""
    filled = {find_column(key, names) for key in options.defaults or {}}
    least = len(names)
    while least - 1 in filled:
        least -= 1
    widths = Counter(len(row.cells) for row in rows)
    return max(1, min([least, *(width for width in widths if widths[width] >= _HABIT)]))
