"""Whether a delimited file holds an image on each row, and which columns are its pixels."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from .....errors import KitError
from .....names import is_identifier_name, label_names
from ....cells import to_numbers
from ....chunks import Context
from ....log import Log
from ....options import Options, find_column
from ..arrays import flat_image_shape
from .dialect import Dialect
from .rows import read_rows

_DIGITS = re.compile(r"\d+")
# A stem is a column's name with # for each number in it.
_PIXEL_STEM = re.compile(r"(pixel|pix|px)s?\W*_*(#_*)+|#x#")
_NO_STEM = ("", "#")
_PROGRAMS_STEM = re.compile(r"(v|x|c|p|col|column|unnamed:)[_ .]?#")  # as R or pandas gives
_USUAL_SIDES = (8, 16, 28, 32, 48, 64)  # of the images in files whose columns have no names


@dataclass(frozen=True)
class PixelLayout:
    """The positions of a row's pixels, in the image's order, and of its label."""

    pixels: list[int]
    shape: tuple[int, ...]
    label: int | None


def pixel_layout(dialect: Dialect, context: Context) -> PixelLayout | None:
    """How to read the file as images, or None if it is an ordinary table."""
    options = context.options
    must_fit = options.shape is not None
    if context.expected:
        must_fit = "image" in context.expected and context.expected["image"].role == "pixels"
    # An option about single columns says that the file is a table.
    if any(option is not None for option in (options.lists, options.images, options.columns)):
        return None
    if not must_fit and (context.expected or (options.types, options.defaults) != (None, None)):
        return None
    names = [name.casefold() for name in dialect.header or [""] * dialect.width]
    columns = list(range(dialect.width))
    blank = dialect.unnamed
    while columns[-1] in blank and not any(row[columns[-1]] for row in dialect.sample):
        columns.pop()  # every row merely ends in a delimiter
    label = None
    is_unlabelled = context.expected and flat_image_shape(len(columns), options)  # as a test set is
    if options.label_column is not None and not is_unlabelled:
        label = find_column(options.label_column, names[: len(columns)])
        columns = [column for column in columns if column != label]
    if not columns:
        return None

    # The series is the columns that share the commonest stem: the pixels, if there are any.
    stems = {column: _DIGITS.sub("#", names[column]) for column in columns}
    stem = Counter(stems.values()).most_common(1)[0][0]
    series = [column for column in columns if stems[column] == stem]
    named = bool(_PIXEL_STEM.fullmatch(stem)) and 2 * len(series) > len(columns)
    must_fit = must_fit or named
    if not must_fit and not _could_be_pixels(dialect, stem, series, len(columns)):
        return None
    if options.shape and dialect.header and not flat_image_shape(len(series), options):
        ordinary = _without_roles(columns, names)  # the pixels may have names of their own
        if flat_image_shape(len(ordinary), options):
            series, stem = ordinary, ""

    others = sorted(set(columns) - set(series))
    if options.label in (None, "label") and label is None:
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
            f"{dialect.part.path} has {len(series)} columns of pixels, which do not make {wanted}. "
            "Pass shape=(height, width) or shape=(height, width, channels) to fit them."
        )
    if spare:
        series, label = _without_spare(dialect, series, spare, label, options)
    elif stem.count("#") == 1:  # a tool may have sorted them as pixel0, pixel1, pixel10
        series.sort(key=lambda column: int("".join(_DIGITS.findall(names[column])) or 0))
    return PixelLayout(series, flat_image_shape(len(series), options) or (), label)


def _could_be_pixels(dialect: Dialect, stem: str, series: list[int], columns: int) -> bool:
    """For columns that are not named as pixels. Names such as gene0 say that they are not."""
    side = math.isqrt(len(series))
    is_unnamed = stem in _NO_STEM or _PROGRAMS_STEM.fullmatch(stem)
    if not (is_unnamed and side in _USUAL_SIDES and dialect.sample) or columns > len(series) + 2:
        return False
    inner = series[2:-1]  # an index or a label may stand at the ends
    cells = pl.Series([row[column] for row in dialect.sample[:10] for column in inner])
    values = to_numbers(cells.str.replace(",", "."), "float64").drop_nulls().to_numpy()
    if 10 * len(values) <= 9 * len(cells):  # a tenth or more are not numbers
        return False
    if side == 28:  # as MNIST has, however it is scaled
        return True
    # Answers on a scale stop short of 15. Scaled pixels still have a background, and 256 levels.
    levels = np.unique(values)
    if (levels % 1).any():
        has_background = 4 * np.count_nonzero(values == levels[0]) > len(values)
        return bool(has_background and len(levels) <= 256)
    return bool(levels[0] >= 0 and 15 <= levels[-1] <= 255)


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
            f"{dialect.part.path} has {len(columns)} columns of numbers, {spare} more than its "
            "pixels, and the first is not an index. Check label= and shape=, or pass types={} "
            "to load it as a table."
        )
    return (columns[1:], label) if spare == 1 else _without_label(dialect, columns[1:], options)


def _without_label(
    dialect: Dialect, columns: list[int], options: Options
) -> tuple[list[int], int | None]:
    """The first or the last column is not a pixel. Look ahead until one of them stands out."""
    edges = columns[0], columns[1], columns[-1], columns[-2]  # each end, and its neighbour
    values = np.empty((4, 0))
    for cells, _ in read_rows(dialect, Log(), 1 << 18, try_uint8=True):
        ends = (pl.Series(cells[:, edge]) for edge in edges)
        numbers = [to_numbers(end, "float64", options.decimal) for end in ends]
        values = np.hstack([values, np.stack([column.to_numpy() for column in numbers])])
        rows_seen = values.shape[1]
        counting = rows_seen > 10 and (np.diff(values[0]) == 1).all()
        if counting and (options.label is False or rows_seen > 100):  # an index, and no label
            return columns[1:], None
        first, last = _oddness(*values[:2]), _oddness(*values[2:])
        one_stands_out = max(first, last) > max(3 * min(first, last), 0.2)
        if one_stands_out and not counting:
            likelier = columns[0] if first > last else columns[-1]
            return [column for column in columns if column != likelier], likelier
    raise KitError(
        f"{dialect.part.path} has one column more than its {len(columns) - 1} pixels, but neither "
        f"the first nor the last stands out as the label. Pass label={columns[0]} or label=-1, or "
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
