"""Whether the top rows of a file are a title, a header or data."""

import re
from collections.abc import Collection
from itertools import pairwise

from ..columns.numbers import is_gap, is_number

TextRow = list[str]

_YEAR = re.compile(r"(19|20)\d\d")
_NAME = re.compile(r"[^\W\d][\w ./()%#?-]{0,63}")
_USUAL_NAMES = re.compile(
    r"(.*[_ ])?(id|name|label|class|target|category|type|text|title|path|file|filename|url|date)s?"
)
_CELLS_TO_JUDGE = 5000


def is_title(row: TextRow, below: list[TextRow], width: int) -> bool:
    """Whether `row` is a line of prose above the table, and not a row or a header cut short."""
    filled = [cell for cell in row if cell.strip()]
    if width == 1:
        return row[0].startswith("# ")
    most_in_a_title = max(1, min(width - 2, width // 2))
    if is_number(filled[0]) or len(filled) > most_in_a_title:
        return False
    if row[0].startswith("#") or starts_with_header(below, width):
        return True
    prose = " " in filled[0].strip() and not any(map(is_number, filled))
    return prose and (len(row) < width or (len(filled) == 1 and width > 8))


def starts_with_header(rows: list[TextRow], width: int) -> bool:
    """Whether the first of these rows to be about `width` cells wide is surely a header."""
    # A spreadsheet pads a title with empty cells, so a row must have its second cell to count.
    table = [row for row in rows if len(row) >= width - 1 and all(row[1:2])]
    if not table or is_number(table[0][0]) or is_number(table[0][-1]):
        return False
    names = [cell.strip() for cell in table[0]]
    body = [row for row in table[1:] if len(row) == len(names)]
    return bool(body and is_header(names, body, ()))


def padded(names: TextRow, body: list[TextRow], width: int) -> TextRow:
    """Names for every cell, where a trailing delimiter or R's row names shift the count."""
    if len(names) == width - 1 and len(body) > 1 and width > 2:
        if not any(row[-1] for row in body):
            return [*names, ""]
        if counts_up([row[0] for row in body]):
            return names if any(map(is_number, names)) else ["", *names]
    return names[:width] if not any(names[width:]) else names


def is_header(top: TextRow, body: list[TextRow], mentioned: Collection[object]) -> bool | None:
    """Whether `top` names the columns of `body`, or None if that cannot be told.

    `mentioned` are the names that the user's options refer to.
    """
    numbers = [cell for cell in top if is_number(cell)]
    words = {cell for cell in top if not is_number(cell) and not is_gap(cell)}
    run = counts_up(numbers)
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

    some_rows = body[: 2 + _CELLS_TO_JUDGE // len(top)]
    columns = []
    over_numbers = []  # the names that stand above a column of numbers
    for name, cells in zip(top, zip(*some_rows, strict=True), strict=False):
        below = [cell for cell in cells if not is_gap(cell)]
        columns.append((name, below))
        if name in words and 2 * sum(map(is_number, below)) > len(below):
            if not numbers:
                return True
            if _NAME.fullmatch(name):
                over_numbers.append(name)
    if not numbers:
        return _is_header_of_text(columns, mentioned)
    if not over_numbers or len(set(numbers)) < len(numbers):
        return False
    if (run and len(numbers) > 1) or len(over_numbers) > len(numbers):
        return True
    return None


def _is_header_of_text(
    columns: list[tuple[str, TextRow]], mentioned: Collection[object]
) -> bool | None:
    """`is_header` for a table without numbers, where the evidence is weaker."""
    names = [name for name, _ in columns]
    if any(name in mentioned for name in names):
        return True
    if not all(_NAME.fullmatch(name) for name in names if name):
        return False
    if any(_USUAL_NAMES.fullmatch(name.casefold()) for name in names):
        return True
    if any(name in below for name, below in columns):
        return False
    if any(name and len(below) > 1 and _looks_unlike(name, below) for name, below in columns):
        return True
    return None


def _looks_unlike(name: str, below: TextRow) -> bool:
    """Whether a capital, a digit or an address's sign marks all the cells but not the name."""
    for sign in r"^[A-Z]", r"\d", r"[@/:]":
        name_has_it = bool(re.search(sign, name))
        if all(bool(re.search(sign, cell)) != name_has_it for cell in below):
            return True
    return False


def counts_up(numbers: TextRow) -> bool:
    """Whether these are consecutive whole numbers, but for a label's own number at either end."""
    if not numbers or not all(map(str.isdecimal, numbers)):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(numbers)]
    if len(steps) > 256:  # too long a run to be pixel values
        steps = steps[1:-1]
    return all(step == 1 for step in steps)
