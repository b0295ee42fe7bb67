"""Tell a delimited file's separator, title and header from its first lines."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any

from ..errors import KitError
from .options import Layout

SAMPLE_LINES = 60
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n")  # in a column of numbers
_NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?\s*", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")
_NAME = re.compile(r"[^\W\d][\w ./()%#?-]{0,63}")
_USUAL_NAMES = re.compile(
    r"(.*[_ ])?(id|name|label|class|target|category|type|text|title|path|file|filename|url|date)s?"
)

Row = list[str]


@dataclass(frozen=True)
class Sheet:
    """How one delimited file is laid out."""

    path: Path
    delimiter: str
    spaced: bool  # a space follows each delimiter
    skip: int  # lines above the first row of data
    header: Row | None
    width: int
    sample: list[Row]


def open_bytes(path: Path) -> Any:
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else open(path, "rb", 1 << 20)


def open_text(path: Path) -> IO[str]:
    """Lines end in LF, CRLF or CR. Bytes that are not UTF-8 are kept, to be refused by line."""
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig", "surrogateescape", newline="")


def is_utf8(text: str) -> bool:
    return text.isascii() or text == text.encode(errors="replace").decode()


def require_utf8(text: str, path: Path, line: int) -> None:
    if not is_utf8(text):
        raise KitError(f"{path}, line {line} is not UTF-8 text. Save the file as UTF-8.")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def sniff(path: Path, layout: Layout, first: Sheet | None = None) -> Sheet:
    """The layout of `path`. `first` is that of an earlier file of the same source."""
    lines: list[str] = []
    with open_text(path) as file, suppress(*GZIP_ERRORS):  # reading the rows reports those
        lines.extend(islice(file, SAMPLE_LINES))
    delimiter = layout.delimiter or _delimiter(lines)
    rows = _rows(lines, delimiter)
    filled = [cell for _, row in rows[-1:] for cell in row[1:] if cell]
    spaced = bool(filled) and all(cell[0] == " " for cell in filled)
    if spaced := spaced and all(row[1][:1] in " " for _, row in rows if row[1:]):
        rows = _rows(lines, delimiter, spaced)
    if not rows:
        raise KitError(f"{path} has no rows that can be read.")
    width = _usual_width(rows)
    while len(rows) > 1 and _is_title(rows[0][1], [row for _, row in rows[1:]], width):
        del rows[0]
    (start, _), top = rows[0]
    body = [row for _, row in rows[1:] if len(row) == width]
    names = _padded([cell.strip() for cell in top], body, width)

    has_header = layout.header
    if has_header is None and first:
        has_header = _same_names(names, first.header) or (None if first.header else False)
    if has_header is None and _same_names(names, layout.columns):
        has_header = True
    if has_header is None:
        has_header = _is_header(names, body, layout)
    if has_header is None and len(names) == width:
        shown = delimiter.join(top)
        raise KitError(
            f"{path}, line {start + 1}: cannot tell whether {shown[:60]!r} names the columns or "
            "is the first row of data. Pass header=True or header=False."
        )
    if not has_header:
        sample = [top, *body] if len(top) == width else body
        return Sheet(path, delimiter, spaced, start, None, width, sample)
    require_utf8("".join(names), path, start + 1)
    if len(names) < width:
        raise KitError(
            f"{path}, line {start + 1} has {len(names)} of the {width} cells that the rows below "
            f"have when split by {delimiter!r}. Mend or remove that line, or pass delimiter=."
        )
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes a header
    return Sheet(path, delimiter, spaced, rows[0][0][1], names, len(names), body)


def _rows(
    lines: list[str], delimiter: str, spaced: bool = False
) -> list[tuple[tuple[int, int], Row]]:
    """The rows that are not blank, each with the range of lines it covers."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
    rows, start = [], 0
    with suppress(csv.Error):  # reading the rows reports it
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(((start, reader.line_num), row))
            start = reader.line_num
    return rows


def _usual_width(rows: list[tuple[tuple[int, int], Row]]) -> int:
    counts = Counter(len(row) for _, row in rows)
    widths = [width for width in counts if counts[width] == max(counts.values())]
    return next(iter(widths)) if min(widths) > 1 else max(widths)


def _delimiter(lines: list[str]) -> str:
    """The separator that gives most rows the same width. Commas also occur inside cells."""
    scores = {}
    for delimiter in filter("".join(lines).__contains__, ",|;\t "):
        rows = _rows(lines, delimiter)
        width = _usual_width(rows) if rows else 0
        fitting = sum(len(row) == width for _, row in rows)
        if width < 2 or (delimiter == " " and not all(map(is_number, rows[-1][1]))):
            continue
        if 2 * fitting >= len(rows) or width > 8:
            scores[delimiter] = (delimiter != " ", fitting, delimiter in ";\t", width)
    return max(scores, key=scores.__getitem__, default=",")


def _is_title(row: Row, below: list[Row], width: int) -> bool:
    """Whether `row` is a line of prose above the table, and not a row or a header cut short."""
    filled = [cell for cell in row if cell.strip()]
    if width == 1:
        return row[0].startswith("# ")
    if is_number(filled[0]) or len(filled) > max(1, min(width - 2, width // 2)):
        return False
    table = [other for other in below if len(other) >= width - 1 and all(other[1:2])]
    if table and not any(map(is_number, table[0][:1] + table[0][-1:])):
        names = [cell.strip() for cell in table[0]]
        body = [other for other in table[1:] if len(other) == len(names)]
        if body and _is_header(names, body, Layout()):
            return True
    if row[0].startswith(("#", "sep=")):
        return True
    prose = " " in filled[0].strip() and not any(map(is_number, filled))
    return prose and (len(row) < width or (len(filled) == 1 and width > 8))


def _padded(names: Row, body: list[Row], width: int) -> Row:
    """Names for every cell, where a trailing delimiter or R's row names shift the count."""
    if len(names) == width - 1 and len(body) > 1 and width > 2:
        if not any(row[-1] for row in body):
            return [*names, ""]
        if _counts_up([row[0] for row in body]):
            return names if any(map(is_number, names)) else ["", *names]
    return names[:width] if not any(names[width:]) else names


def _same_names(row: Row, names: object) -> bool:
    if not isinstance(names, list | tuple):
        return False
    return sorted(map(str.casefold, row)) == sorted(str(name).casefold() for name in names)


def _is_header(top: Row, body: list[Row], layout: Layout) -> bool | None:
    """Whether `top` names the columns of `body`, or None if that cannot be told."""
    numbers = [cell for cell in top if is_number(cell)]
    words = [cell for cell in top if not is_number(cell) and cell.casefold() not in MISSING]
    run = _counts_up(numbers)
    if run and (len(numbers) > 256 or (top[0] == "" and numbers[0] == "0")):
        return True  # 0, 1, 2, ... as pandas numbers columns
    if run and len(numbers) > 1 and _YEAR.fullmatch(numbers[0]):
        below = [row[top.index(numbers[0])] for row in body if len(row) == len(top)]
        return None if any(map(_YEAR.fullmatch, below)) else True  # a column for each year
    if not words:
        numbered = run and len(numbers) > 2 and (numbers[0] == "0" or len(numbers) > 15)
        return None if numbered else False
    if not body:
        return not numbers
    cells = (
        [cell for cell in column if cell.strip().casefold() not in MISSING]
        for column in zip(*body[: 2 + 5000 // len(top)], strict=True)  # wide rows need few
    )
    columns, named = [], []
    for name, below in zip(top, cells, strict=False):
        columns.append((name, below))
        if name in words and 2 * sum(map(is_number, below)) > len(below):
            if not numbers:
                return True
            named += [name] * bool(_NAME.fullmatch(name))
    if not numbers:
        return _names_text(columns, layout)
    if not named or len(set(numbers)) < len(numbers):
        return False
    return True if run and len(numbers) > 1 or len(named) > len(numbers) else None


def _names_text(columns: list[tuple[str, Row]], layout: Layout) -> bool | None:
    """`_is_header` for a table without numbers, where the evidence is weaker."""
    names = [name for name, _ in columns]
    mentioned = {layout.images, layout.label, *(layout.types or {}), *(layout.lists or {})}
    if layout.columns is None and mentioned.intersection(names):
        return True
    if layout.columns is not None or not all(_NAME.fullmatch(name) for name in names if name):
        return False
    if any(_USUAL_NAMES.fullmatch(name.casefold()) for name in names):
        return True
    if any(name in below for name, below in columns):
        return False
    for name, below in columns:
        if name and len(below) > 1 and any(map(set.isdisjoint, _looks([name]), _looks(below))):
            return True
    return None


def _looks(cells: Row) -> list[set[bool]]:
    return [
        {bool(re.search(sign, cell)) for cell in cells} for sign in (r"^[A-Z]", r"\d", r"[@/:]")
    ]


def _counts_up(numbers: Row) -> bool:
    """Whether these are consecutive whole numbers, but for a label's own number at either end."""
    if not numbers or not all(map(str.isdecimal, numbers)):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(numbers)]
    return set(steps[1:-1] if len(steps) > 256 else steps) <= {1}
