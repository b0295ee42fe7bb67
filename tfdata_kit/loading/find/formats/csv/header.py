"""Whether the top row of a table is a header or data."""

from itertools import pairwise

from .....gaps import is_gap
from ....cells import is_number

TextRow = list[str]

_CELLS_TO_JUDGE = 5000
_YEARS = range(1800, 2200)


def is_header(top: TextRow, body: list[TextRow]) -> bool | None:
    """Whether `top` names the columns of `body`, or None if the rows do not tell.

    >>> is_header(["age", "pet"], [["31", "cat"]]), is_header(["ham", "hi"], [["ham", "bye"]])
    (True, False)
    """
    numbers = [cell for cell in top if is_number(cell)]
    words = {cell for cell in top if not is_number(cell) and not is_gap(cell)}
    # Files that were joined end to end repeat their header, which is no evidence against it.
    rows = [[cell.strip() for cell in row] for row in body[: 2 + _CELLS_TO_JUDGE // len(top)]]
    rows = [row for row in rows if [row[0].lstrip("\ufeff"), *row[1:]] != top or len(top) == 1]
    columns = list(zip(top, zip(*rows, strict=True), strict=False))
    again = {name for name, cells in columns if name in cells and not is_gap(name)}

    follows_an_index = top[0] == "" and numbers[:1] == ["0"] and not again & words
    if counts_up(numbers) and (len(numbers) > 15 or follows_an_index):
        return True  # 0, 1, 2, ... as pandas numbers columns
    if len(set(numbers)) < len(numbers):  # names differ from one another
        return False
    if not words:
        could_be_numbered = counts_up(numbers) and len(numbers) > 2 and numbers[0] == "0"
        return None if could_be_numbered or _are_years(numbers) else False

    for name, cells in columns:
        filled = [cell for cell in cells if not is_gap(cell)]
        if name in words and 2 * sum(map(is_number, filled)) > len(filled):
            return True  # a word above numbers
    if again & words:
        return False
    if not numbers:  # a header, as in pandas, unless it lacks a name above numbers
        has_gaps = any(is_gap(name) and any(map(is_number, cells)) for name, cells in columns[1:])
        return None if has_gaps else True
    if _are_years(numbers):
        return None if again else True
    is_a_measurement = again or not all(map(str.isdecimal, numbers))
    return False if is_a_measurement else None


def _are_years(numbers: TextRow) -> bool:
    years = [int(cell) for cell in numbers if cell.isdecimal() and int(cell) in _YEARS]
    return len(years) == len(numbers) > 1 and years == sorted(years)


def counts_up(numbers: TextRow) -> bool:
    """Whether these are consecutive whole numbers. A long run may have a label at either end."""
    if not numbers or not all(map(str.isdecimal, numbers)):
        return False
    steps = [int(after) - int(before) for before, after in pairwise(numbers)]
    if len(steps) > 256:  # too long a run to be pixel values
        steps = steps[1:-1]
    return all(step == 1 for step in steps)
