"""Whether a delimited file holds an image on each row, and which columns are its pixels."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...errors import KitError
from ...names import is_identifier_name, label_names
from ..arrays import FEWEST_UNNAMED_PIXELS, flat_image_shape
from ..columns.numbers import to_numbers
from ..options import Options, find_column
from ..read_log import ReadLog
from .dialect import Dialect
from .rows import grids
from .table import unnamed_columns

_DIGITS = re.compile(r"\d+")
# A stem is a column's name with # for each number in it.
_PIXEL_STEM = re.compile(r"(pixel|pix|px)s?\W*_*(#_*)+|#x#")
_NO_STEM = ("", "#")
_PROGRAMS_STEM = re.compile(r"(v|x|c|p|col|column|unnamed:)[_ .]?#")  # as R or pandas gives


@dataclass(frozen=True)
class PixelLayout:
    """The positions of a row's pixels, in the image's order, and of its label."""

    pixels: list[int]
    shape: tuple[int, ...]
    label: int | None


def pixel_layout(dialect: Dialect, options: Options, must_fit: bool) -> PixelLayout | None:
    """How to read the file as images. Unless it `must_fit`, None if it is an ordinary table."""
    names = [name.casefold() for name in dialect.header or [""] * dialect.width]
    columns = list(range(dialect.width))
    blank = unnamed_columns(dialect)
    while columns[-1] in blank and not any(row[columns[-1]] for row in dialect.sample):
        columns.pop()  # every row merely ends in a delimiter
    label = None
    if options.label_column is not None:
        label = find_column(options.label_column, names[: len(columns)])
        columns = [column for column in columns if column != label]
    if not columns:
        return None

    # The series is the columns that share the commonest stem: the pixels, if there are any.
    stems = {column: _DIGITS.sub("#", names[column]) for column in columns}
    stem = Counter(stems.values()).most_common(1)[0][0]
    series = [column for column in columns if stems[column] == stem]
    named = bool(_PIXEL_STEM.fullmatch(stem)) and 2 * len(series) > len(columns)
    must_fit = must_fit or named or options.shape is not None
    if not must_fit and not _could_be_pixels(dialect, options, stem, series, len(columns)):
        return None
    if options.shape and dialect.header and not flat_image_shape(len(series), options):
        ordinary = _without_roles(columns, names)  # the pixels may have names of their own
        if flat_image_shape(len(ordinary), options):
            series, stem = ordinary, ""

    others = sorted(set(columns) - set(series))
    if options.label is None:
        label = _named_label(others, names)
    # Where no name tells them apart, one or two of the series may be an index and a label.
    names_tell = named or (label is not None and dialect.header and others)
    could_spare = (0,) if names_tell else (0, 1, 2)
    spare = next((n for n in could_spare if flat_image_shape(len(series) - n, options)), None)
    if spare is None:
        if not must_fit:
            return None
        wanted = f"shape={options.shape}" if options.shape else "a square"
        raise KitError(
            f"{dialect.path} has {len(series)} columns of pixels, which do not make {wanted}. "
            "Pass shape=(height, width) or shape=(height, width, channels) to fit them."
        )
    if spare:
        series, label = _without_spare(dialect, series, spare, label, options)
    elif stem.count("#") == 1:  # a tool may have sorted them as pixel0, pixel1, pixel10
        series.sort(key=lambda column: int("".join(_DIGITS.findall(names[column])) or 0))
    return PixelLayout(series, flat_image_shape(len(series), options) or (), label)


def _could_be_pixels(
    dialect: Dialect, options: Options, stem: str, series: list[int], columns: int
) -> bool:
    """For columns that are not named as pixels. Names such as gene0 say that they are not."""
    if stem not in _NO_STEM and not _PROGRAMS_STEM.fullmatch(stem):
        return False
    if len(series) < FEWEST_UNNAMED_PIXELS or columns > len(series) + 2 or not dialect.sample:
        return False
    inner = series[2:-1]  # an index or a label may stand at the ends
    cells = pl.Series([row[column] for row in dialect.sample[:10] for column in inner])
    values = to_numbers(cells.str.replace(",", "."), "float64").drop_nulls().to_numpy()
    if 10 * len(values) <= 9 * len(cells):  # a tenth or more are not numbers
        return False
    in_range = np.mean((values >= 0) & (values <= 255)) > 0.99
    if in_range and (stem in _NO_STEM or (values % 1 == 0).all()):
        return True
    # Scaled pixels still have only 256 levels, and a background that fills much of the image.
    levels, counts = np.unique(values, return_counts=True)
    has_background = 4 * counts.max() > len(values)
    return bool(len(levels) <= 256 and has_background and (levels % 1).any())


def _without_roles(columns: list[int], names: list[str]) -> list[int]:
    """The columns that are named neither like a label nor like an index."""
    labels = label_names(names[column] for column in columns)
    return [c for c in columns if names[c] not in labels and not is_identifier_name(names[c])]


def _named_label(others: list[int], names: list[str]) -> int | None:
    """The column named like a label, or else the only one that is not named like an index."""
    by_name = {names[column]: column for column in others}
    if labels := label_names(by_name):
        return by_name[labels[0]]
    unexplained = [column for column in others if not is_identifier_name(names[column])]
    return unexplained[0] if len(unexplained) == 1 else None


def _without_spare(
    dialect: Dialect, columns: list[int], spare: int, label: int | None, options: Options
) -> tuple[list[int], int | None]:
    """The pixels and the label, where one or two unnamed columns are not pixels."""
    if label is None and spare == 1:
        return _without_label(dialect, columns, options)
    firsts = [row[columns[0]] for row in dialect.sample]  # which has to be an index
    if len(set(firsts)) < len(firsts) or (label is not None and spare == 2):
        raise KitError(
            f"{dialect.path} has {len(columns)} columns of numbers, {spare} more than its pixels, "
            "and the first is not an index. Check label= and shape=, or pass types={} to load it "
            "as a table."
        )
    return (columns[1:], label) if spare == 1 else _without_label(dialect, columns[1:], options)


def _without_label(
    dialect: Dialect, columns: list[int], options: Options
) -> tuple[list[int], int | None]:
    """The first or the last column is not a pixel. Look ahead until one of them stands out."""
    edges = columns[0], columns[1], columns[-1], columns[-2]  # each end, and its neighbour
    values = np.empty((4, 0))
    for grid in grids(dialect, ReadLog(rows_are_wanted=False), 1 << 18, try_uint8=True):
        numbers = [to_numbers(grid.column(edge), "float64", options.decimal) for edge in edges]
        values = np.hstack([values, np.stack([one.to_numpy() for one in numbers])])
        rows_seen = values.shape[1]
        counting = rows_seen > 10 and (np.diff(values[0]) == 1).all()
        if counting and (options.label is False or rows_seen > 100):  # an index, and no label
            return columns[1:], None
        first, last = _oddness(*values[:2]), _oddness(*values[2:])
        one_stands_out = max(first, last) > max(3 * min(first, last), 0.2)
        if one_stands_out and not counting:
            found = columns[0] if first > last else columns[-1]
            return [column for column in columns if column != found], found
    raise KitError(
        f"{dialect.path} has one column more than its {len(columns) - 1} pixels, but neither the "
        f"first nor the last stands out as the label. Pass label={columns[0]} or label=-1, or "
        "types={} to load it as a table."
    )


def _oddness(column: np.ndarray, neighbour: np.ndarray) -> float:
    """How unlike its neighbour a column is, or 0 if it could be the pixel in a corner."""
    if np.isnan(column).mean() > 0.5:
        return np.inf  # text
    known = np.isfinite(column) & np.isfinite(neighbour)
    column, neighbour = column[known], neighbour[known]
    if not len(column):
        return 0.0
    if (column % 1 != 0).mean() > 0.02:  # fractions stand out only beside whole pixels
        return np.inf if (neighbour % 1 == 0).all() and column.max() > 1 else 0.0
    background = (column == np.median(neighbour)).mean() >= 0.9
    # Labels stand above a dark edge, or span far less than a bright one.
    apart = column.mean() > 2 * neighbour.mean() or 2 * np.ptp(column) < np.ptp(neighbour)
    if background or not apart:
        return 0.0
    return float(np.abs(np.sort(column) - np.sort(neighbour)).mean())
