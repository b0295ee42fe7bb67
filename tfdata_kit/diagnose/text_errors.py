"""Say what is wrong with a line of text that does not parse."""

import csv
import re
from itertools import islice

from ..errors import counted
from ..gaps import is_gap
from ..pipelines.copies import Failure
from ..pipelines.stages import Stage
from .origins import BOM, Origin, find_line
from .probe import Probe
from .rule import Evidence

_NUMBER = re.compile(rb'(^|[,;\t| ])"?[-+]?\.?\d[\d.eE+-]*"?([,;\t| ]|$)')
_BAD_VALUE = re.compile(
    r"(?:not a valid (?P<dtype>\w+)|convert string): (?P<cell>.*?)(?:\n| \[Op:|$)"
)
_FIELD = re.compile(r"Field (\d+)")
_FIELD_COUNT = re.compile(r"Expect (?P<expected>\d+) fields but have (?P<actual>\d+|more)")
_SEPARATORS = ",;\t|"


def has_number(line: bytes) -> bool:
    return bool(_NUMBER.search(line.removeprefix(BOM)))


def line_named_by(probe: Probe, reader: Stage, error: Failure) -> Origin | None:
    """For a reader that parses as it reads, the first line that fits what its error says."""
    separator = reader.args.get("field_delim", b",")
    if bad_value := _BAD_VALUE.search(error.message):
        cell = bad_value["cell"]
        field = _FIELD.search(error.message)
        column = int(field[1]) if field else 0
        in_its_column = find_line(
            probe, reader, lambda line: _cells(line, separator)[column : column + 1] == [cell]
        )
        # With select_cols, TensorFlow counts only the columns that are selected.
        return in_its_column or find_line(
            probe, reader, lambda line: cell in _cells(line, separator)
        )
    if counts := _FIELD_COUNT.search(error.message):
        separators = int(counts["expected"]) - 1
        return find_line(
            probe, reader, lambda line: b'"' not in line and line.count(separator) != separators
        )
    return None


def _cells(line: bytes, separator: bytes) -> list[str]:
    rows = csv.reader(line.decode(errors="replace").split("\r"), delimiter=separator.decode())
    return next(rows, [])


def explain_line(parser: Stage, origin: Origin, error: Failure) -> Evidence:
    """A sentence on what is wrong with the line, and the cause that it points to."""
    line = origin.line or b""
    place = str(origin)[0].upper() + str(origin)[1:]
    bad_value = _BAD_VALUE.search(error.message)
    counts = _FIELD_COUNT.search(error.message)
    if counts and (separator := _other_separator(line, counts)):
        return Evidence(parser, f"{place} has {separator!r} between its cells.", "separator")
    if bad_value and _is_header(origin):
        return Evidence(parser, f"{place} is a header.", "header")
    if bad_value and bad_value["cell"].startswith("\ufeff"):
        seen = f"{place} begins with a byte order mark, as Excel writes. The rest is a real record."
        return Evidence(parser, seen, "byte-order-mark")
    if not line.strip() and not parser.code.has("CSVDataset"):  # it has no lines to filter
        return Evidence(parser, f"{place} is blank.", "blank-line")
    if bad_value and bad_value["dtype"]:
        cell = bad_value["cell"]
        if is_gap(cell):
            return Evidence(parser, f"{place} has {cell!r} for a missing value.", "missing-value")
        seen = f"{place} has {cell!r} in a column that is read as {bad_value['dtype']}."
    elif counts:
        actual = counts["actual"]
        cells = "more cells" if actual == "more" else counted(int(actual), "cell")
        seen = f"{place} has {cells} where {counts['expected']} are expected: {quoted(line)}."
    elif "required but missing" in error.message:
        seen = f"{place} has an empty cell in a column with no default: {quoted(line)}."
    else:
        seen = f"{place} reads {quoted(line)}."
    return Evidence(parser, seen, "bad-line")


def _is_header(origin: Origin) -> bool:
    """Whether this is a file's first line, and has words where the next line has its numbers."""
    if origin.line_number != 1:
        return False
    with open(origin.file, "rb") as file:
        first, *rest = (line.rstrip(b"\r\n").removeprefix(BOM) for line in islice(file, 2))
    cells = re.split(rb"[,;\t|]", first)
    cells_below = re.split(rb"[,;\t|]", rest[0]) if rest else []
    over_numbers = [
        cell for cell, below in zip(cells, cells_below, strict=False) if has_number(below)
    ]
    words = [
        cell
        for cell in over_numbers
        if not has_number(cell.strip()) and not is_gap(cell.decode(errors="replace"))
    ]
    are_mostly_words = len(words) > len(over_numbers) / 2
    return are_mostly_words or (bool(words) and not has_number(first))


def _other_separator(line: bytes, counts: re.Match[str]) -> str:
    """A separator that would give the line the expected number of cells, if there is one."""
    expected = int(counts["expected"])
    quotes_may_hide_some = b'"' in line and counts["actual"] != "1"
    if expected < 2 or quotes_may_hide_some:
        return ""
    return next((mark for mark in _SEPARATORS if line.count(mark.encode()) == expected - 1), "")


def quoted(line: bytes, longest: int = 60) -> str:
    """The start of a line, for a message."""
    text = line[:longest].decode(errors="replace")
    return repr(f"{text}..." if len(line) > longest else text)
