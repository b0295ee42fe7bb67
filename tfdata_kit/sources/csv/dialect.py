"""How one delimited file is spelt: its separator, its title and its header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import KitError
from ..columns.numbers import SPACED_THOUSANDS, is_gap, is_number
from ..options import Options
from ..read_log import NoRows
from ..streams import GZIP_ERRORS, MAX_ROW_BYTES, not_utf8, stretches
from .header import TextRow, is_header, is_title, padded, starts_with_header

SAMPLE_LINES = 60
ALIGNED = " "  # as a delimiter, any run of spaces and tabs

_SEP_LINE = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)
_ALIGNED_CELL = re.compile(r'"((?:[^"]|"")*)"(?=[ \t\r\n]|$)|([^ \t\r\n]+)')

# The limit is the module's, not a reader's, and by default too small for a long review.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    path: Path
    encoding: str | None
    delimiter: str
    spaced: bool  # a space follows each delimiter
    skip: int  # lines above the first row of data
    header: TextRow | None
    width: int
    sample: list[TextRow]  # the first rows of data

    @property
    def names(self) -> list[str]:
        """The header's names, with `column_3` and so on where it has none."""
        header = self.header or [""] * self.width
        return [name or f"column_{position}" for position, name in enumerate(header)]

    def place(self, line: int, column: int) -> str:
        name = self.header[column] if self.header else ""
        return f"{self.path}, line {line}, column {column + 1}" + (f" ({name})" if name else "")


class _SampleRow(NamedTuple):
    cells: TextRow
    start: int  # the lines that it covers
    stop: int


def sniff(path: Path, options: Options, expected: Sequence[str] | None = None) -> Dialect:
    """The dialect of `path`, from its first lines. `expected` are the names that others have."""
    lines = _first_lines(path, options.encoding)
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
    while len(rows) > 1 and _is_above_table(rows, width, delimiter):
        del rows[0]

    top = rows[0]
    body = [row.cells for row in rows[1:] if len(row.cells) == width]
    names = [cell.strip() for cell in top.cells]
    if delimiter == ALIGNED and names[0] == "#" and len(names) == width + 1:
        del names[0]  # as numpy.savetxt writes a header
    names = padded(names, body, width)
    has_header = _has_header(names, body, options, expected)
    if has_header is None and len(names) == width:
        raise KitError(
            f"{path}, line {top.start + 1}: cannot tell whether {delimiter.join(top.cells)[:60]!r} "
            "names the columns or is the first row of data. Pass header=True or header=False."
        )
    if not has_header:
        sample = [top.cells, *body] if len(top.cells) == width else body
        return Dialect(path, options.encoding, delimiter, spaced, top.start, None, width, sample)
    if len(names) < width:
        raise KitError(
            f"{path}, line {top.start + 1} has {len(names)} of the {width} cells that the rows "
            f"below have when split by {delimiter!r}. Mend or remove that line, or pass delimiter=."
        )
    names[0] = names[0].removeprefix("# ")
    return Dialect(path, options.encoding, delimiter, spaced, top.stop, names, len(names), body)


def aligned_cells(line: str) -> TextRow:
    return [bare or quoted.replace('""', '"') for quoted, bare in _ALIGNED_CELL.findall(line)]


def _first_lines(path: Path, encoding: str | None) -> list[str]:
    """The lines to judge by, and a few more if they would end inside a quoted cell."""
    lines: list[str] = []
    quotes = size = 0
    with suppress(*GZIP_ERRORS):  # reading the rows reports those
        for stretch in stretches(path, encoding, 1 << 16):
            for line in stretch.splitlines(keepends=True):
                try:
                    lines.append(line.decode())
                except UnicodeDecodeError:
                    raise not_utf8(path, len(lines) + 1) from None
                quotes += line.count(b'"')
                size += len(line)
                inside_a_cell = quotes % 2 and size < 1 << 20
                if len(lines) >= SAMPLE_LINES and not inside_a_cell:
                    return lines
    return lines


def _sample_rows(lines: list[str], delimiter: str, spaced: bool = False) -> list[_SampleRow]:
    """The rows that are not blank."""
    if delimiter == ALIGNED:
        found = [_SampleRow(aligned_cells(line), at, at + 1) for at, line in enumerate(lines)]
    else:
        found, start = [], 0
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
        with suppress(csv.Error):  # reading the rows reports it
            for cells in reader:
                found.append(_SampleRow(cells, start, reader.line_num))
                start = reader.line_num
    return [row for row in found if any(map(str.strip, row.cells))]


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


def _is_above_table(rows: list[_SampleRow], width: int, delimiter: str) -> bool:
    """Whether the first of the rows is a title or a comment."""
    top, *below = [row.cells for row in rows]
    if delimiter != ALIGNED:
        return is_title(top, below, width)
    # Split at its spaces, a title has any number of cells, so what follows it has to tell.
    has_numbers = any(map(is_number, below[-1]))
    if has_numbers and len(below[0]) == width and starts_with_header(below, width):
        return True
    if top[0].startswith("#"):
        return len(top) not in (width, width + 1)
    return len(top) not in (width - 1, width) and not _is_value(top[0]) and not _is_value(top[-1])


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
    if " " in text and _is_aligned(lines, best):
        return ALIGNED
    return best or ","


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_gap(cell)


def _is_aligned(lines: list[str], rival: str | None) -> bool:
    """Whether spaces separate the columns. `rival` is another mark that could."""
    filled = [line.strip() for line in lines if line.strip()]
    # Two spaces between numbers line them up; a list in a cell or a group of thousands has one.
    lined_up = any(re.search(r"[\d.?]  +[-+.?\d]", line) for line in filled)
    if not filled or (rival and not lined_up):
        return False
    rows = list(map(aligned_cells, filled))
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)  # in a tie, the lower rows'
    regular = [row for row in rows if len(row) == width]
    if width < 2 or _are_spaced_thousands(filled, rows):
        return False
    columns = zip(*regular[:20], strict=True)
    numeric = [all(map(_is_value, cells[1:] or cells)) for cells in columns]  # below any header
    if rival:  # a tab before a name, or a decimal comma
        holders = (cell for row in regular for cell in row if rival in cell)
        is_innocent = all(re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in holders)
        return len(regular) == len(rows) and any(numeric) and is_innocent
    if all(map(_is_value, regular[-1])):
        return 2 * len(regular) >= len(rows) or width > 8
    # With words in it, a row could be one cell of prose, so all must split alike.
    padded_rows = sum("  " in line or "\t" in line for line in filled)
    if 2 * padded_rows > len(rows):
        return len(regular) >= max(len(rows) - 2, 2)
    has_names = len(rows[0]) in (width, width - 1) and len(rows[0]) > 1
    return has_names and len(regular) >= max(len(rows) - 1, 2) and any(numeric)


def _are_spaced_thousands(lines: list[str], rows: list[TextRow]) -> bool:
    """Whether this is one column of numbers such as 12 500, and not two."""
    if not all(re.fullmatch(SPACED_THOUSANDS, line) or _is_value(line) for line in lines[1:]):
        return False
    has_zeros = any(re.search(r" 0\d\d", line) for line in lines)
    return len(lines) > 1 and (has_zeros or len({len(row) for row in rows}) > 1)


def _has_header(
    names: TextRow, body: list[TextRow], options: Options, expected: Sequence[str] | None
) -> bool | None:
    """Whether `names` is a header, or None if that cannot be told."""
    if options.header is not None:
        return options.header
    given = [str(name) for name in options.columns or ()]
    known = {name.casefold() for name in [*given, *(expected or ())]}
    folded = {name.casefold() for name in names if name}
    if folded and folded <= known:
        return True
    mentioned = [options.images, options.label, *(options.types or {}), *(options.lists or {})]
    found = is_header(names, body, [] if given else mentioned)
    # Were it a header, it would have had the names that are known.
    return False if found is None and known else found
