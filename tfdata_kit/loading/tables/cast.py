"""The columns of a chunk in their final types. A value that does not fit is damage."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from ...errors import KitError
from ...records.schema import Column
from ..cells import (
    CODE,
    DOUBTFUL,
    HUGE_INTEGER,
    NEEDS_FLOAT64,
    POLARS_TYPES,
    WORD,
    as_booleans,
    as_json,
    as_pixels,
    as_text,
    first_in_each_row,
    gaps,
    items,
    to_numbers,
    traits,
)
from ..chunks import (
    IMAGES,
    Cast,
    Chunk,
    Faults,
    as_lists,
    faults_by_row,
    flattened,
    in_threads,
    quoted,
)
from ..classes import class_numbers
from ..log import Log
from ..media.media import details, image_details
from ..options import Options
from .evidence import item_decimal

_ROWS_FOR_THREADS = 2000  # fewer are cast sooner than a thread is handed them

# The traits of a number that a type would not keep as it was written.
_LOST_IN = {
    "int64": CODE,
    "float64": CODE | HUGE_INTEGER,
    "float32": CODE | HUGE_INTEGER | NEEDS_FLOAT64,
}


def cast(
    chunk: Chunk, columns: Iterable[Column], options: Options, classes: list[str] | None, log: Log
) -> Chunk:
    """The intact rows, with these columns typed. `classes` are those of the label."""
    columns = list(columns)
    map_columns = in_threads if len(chunk.frame) >= _ROWS_FOR_THREADS else map
    results = map_columns(lambda column: _column(chunk, column, options, classes), columns)
    typed = []
    faults: Faults = {}
    for column, (values, bad_cells) in zip(columns, results, strict=True):
        name = column.name
        typed.append(values.alias(name))
        faults = chunk.placed(bad_cells, name) | faults  # a row's first bad cell is the one named
    return chunk.having(typed).without(faults, log)


def _column(chunk: Chunk, column: Column, options: Options, classes: list[str] | None) -> Cast:
    kind, cells = chunk.kinds[column.name], chunk.cells(column.name)
    if kind.role in IMAGES:
        return cells, _misfits(chunk, column, options)
    if kind.role == "sound":
        return _sounds(chunk, column)
    if kind.role in ("pixels", "array"):
        return _arrays(cells, column)
    if kind.role == "label" and classes and column.dtype == "int64":
        return class_numbers(cells, kind.classes, classes)
    return _cells(cells, column, options, is_label=kind.role == "label")


def _cells(cells: pl.Series, column: Column, options: Options, is_label: bool) -> Cast:
    default = (options.defaults or {}).get(column.name)
    if not column.shape:
        if cells.dtype == pl.List:
            texts = [cell if cell is None else as_json(cell) for cell in cells.to_list()]
            cells = pl.Series(texts, dtype=pl.String)
        return _values(cells, column, options, default, may_be_nan=not is_label)
    if default is not None:
        raise KitError(
            f"The default {default!r} is for the list {column.name!r}, where empty means no items. "
            "Leave it out."
        )
    separator = (options.lists or {}).get(column.name, ",")
    cell_items, lengths = items(cells, separator, of_numbers=column.dtype != "string")
    values, faults = _values(cell_items, column, options, None, may_be_nan=True)
    lists, misfits = _shaped(values, lengths, column)
    return lists, faults_by_row(faults, lengths) | misfits


def _shaped(values: pl.Series, lengths: np.ndarray, column: Column) -> Cast:
    """Items as lists, or as arrays if the column has a fixed shape."""
    lists = as_lists(values, lengths)
    if None in column.shape:
        return lists, {}
    size = column.size
    bad = np.flatnonzero(lengths != size)
    faults = {int(row): f"expected {size:,} values, found {lengths[row]:,}." for row in bad}
    # A row that fits stands in for the others, which are left out anyway.
    starts = np.where(lengths == size, np.cumsum(lengths) - lengths, 0)
    padded = values.extend_constant(None, size) if faults else values
    kept = padded.gather((starts[:, None] + np.arange(size)).ravel()) if faults else values
    return kept.reshape((len(lengths), size)), faults


def _values(
    cells: pl.Series, column: Column, options: Options, default: object, may_be_nan: bool
) -> Cast:
    """Single values, or the items of lists, in the column's type.

    `may_be_nan` is False only for a label of one value, which is damage if it is missing.
    """
    name, dtype = column.name, column.dtype
    if dtype == "string":
        _require_text_as_in_like(cells, name, options)
        return _texts(cells, default), {}
    cells = as_text(cells) if cells.dtype == pl.Binary else cells
    decimal = item_decimal(name, options)
    numbers = to_numbers(cells, dtype, decimal)
    if numbers.null_count() == len(cells) and (booleans := as_booleans(cells)) is not None:
        cells, numbers = booleans, to_numbers(booleans, dtype)
    is_as_like = options.like and name in options.like.by_name
    may_round = not is_as_like or name in (options.types or {})  # `like=` may lose no digit
    if may_round and default is None and not numbers.has_nulls():
        return numbers, {}
    bad, is_gap = numbers.is_null().to_numpy(), gaps(cells)
    if options.words_are_missing(name):
        is_gap = is_gap | (traits(cells, decimal) == WORD)
    if default is not None or (may_be_nan and dtype != "int64"):
        bad = bad & ~is_gap
    if not may_round:
        bad = bad | (traits(cells, decimal) & _LOST_IN[dtype] > 0)
    if may_be_nan:
        expected = f"{dtype} as in like=" if is_as_like else dtype
    else:
        expected = f"{dtype} as the label of like=" if options.like else "a number as the label"
    faults = {
        at: f"expected {expected}, found {quoted(cells[at])}.{_advice(cells[at : at + 1], column)}"
        for at in np.flatnonzero(bad).tolist()
    }
    return numbers.fill_null(_filling(default, column)).cast(POLARS_TYPES[dtype]), faults


def _require_text_as_in_like(cells: pl.Series, name: str, options: Options) -> None:
    """Booleans and floats have several spellings, and nothing says which one `like=` had."""
    is_as_like = options.like and name in options.like.by_name and name not in (options.types or {})
    is_boolean = cells.dtype == pl.Boolean
    if is_as_like and (is_boolean or cells.dtype.is_float()) and not gaps(cells).all():
        raise KitError(
            f"{name!r} is text in like=, but here it holds {'booleans' if is_boolean else 'floats'}"
            ", which may have been spelt in several ways. Pass the file itself, or that column as "
            f"the same text, as pandas.read_csv(file, dtype={{{name!r}: str}}) gives it."
        )


def _texts(cells: pl.Series, default: object) -> pl.Series:
    filling = "" if default is None else str(default)
    if cells.dtype == pl.Binary:
        return cells.fill_null(filling.encode())
    cells = as_text(cells)
    return cells.fill_null("").replace("", filling) if filling or cells.has_nulls() else cells


def _filling(default: object, column: Column) -> float:
    """The number that stands for a missing value."""
    cell = pl.Series([str(0 if default is None else default)])
    if column.dtype != "int64" and (default is None or gaps(cell)[0]):
        return math.nan
    boolean = as_booleans(cell)
    number = to_numbers(cell if boolean is None else boolean, column.dtype)[0]
    if number is None:
        raise KitError(
            f"The default {default!r} is not a number that fits {column.name!r}, which is "
            f"{column.dtype}."
        )
    return number


def _advice(cell: pl.Series, column: Column) -> str:
    if gaps(cell)[0]:
        if column.shape or column.name == "label":
            return ""
        return f" defaults={{{column.name!r}: ...}} fills in missing values."
    bits = traits(cell, None)[0]
    if bits & DOUBTFUL:
        return " If that is one number, pass decimal=',' or decimal='.'."
    if bits & NEEDS_FLOAT64 and column.dtype == "float32":
        return f" To round it, pass types={{{column.name!r}: 'float32'}}."
    return ""


def _arrays(cells: pl.Series, column: Column) -> Cast:
    if cells.dtype == pl.List:
        items_of_all, lengths = flattened(cells)
        return _shaped(pl.Series(items_of_all.to_numpy().astype(column.dtype)), lengths, column)
    stored = cells.to_numpy()
    with np.errstate(invalid="ignore"):
        values = stored.astype(column.dtype, copy=False)
    if np.can_cast(stored.dtype, values.dtype):
        return (cells if values is stored else pl.Series(values)), {}
    bad = values != stored  # a narrower type, from like= or because Polars gave gaps as NaN
    return pl.Series(values), first_in_each_row(bad, stored, column.dtype)


def pixels_in_cells(chunk: Chunk, name: str, options: Options) -> Cast:
    """Images that each stand in one cell, as a list of numbers."""
    column = Column(name, "float64", options.image_shape)
    separator = (options.lists or {}).get(name, "")
    values, lengths = items(chunk.cells(name), separator, of_numbers=True)
    numbers, misfits = _shaped(to_numbers(values, "float64", options.decimal), lengths, column)
    pixels, faults = as_pixels(numbers.to_numpy(), options.image_shape, options.planes)
    return pixels, chunk.placed(faults | misfits, name)


def _misfits(chunk: Chunk, column: Column, options: Options) -> Faults:
    """The images that do not fit a column that came from `like=`, or from a sample."""
    if details(column.name) not in chunk.frame.columns:
        return {}
    images = image_details(chunk.frame, column.name)
    if options.shape:  # to which they are all resized
        heights, widths = (np.full_like(images.height, side) for side in options.image_shape[:2])
        images = images._replace(height=heights, width=widths)
    height, width, channels = column.shape
    bad = (images.bits > 8) & (column.dtype == "uint8")
    bad |= (images.bits == 8) & (column.dtype == "float32")
    is_asked_for = options.like or len(options.shape or ()) == 3 or column.media == "mask"
    bad |= (images.channels > 1) & (channels == 1 and not is_asked_for)
    bad |= images.height != (height or images.height)
    bad |= images.width != (width or images.width)
    return {
        row: f"expected {column.type}, found a {images.bits[row]}-bit image of "
        f"[{images.height[row]}, {images.width[row]}, {images.channels[row]}]."
        for row in np.flatnonzero(bad).tolist()
    }


def _sounds(chunk: Chunk, column: Column) -> Cast:
    """A sound with one channel is repeated in each."""
    cells = chunk.cells(column.name)
    if cells.dtype == pl.Binary:  # not opened yet
        return cells, {}
    samples, lengths = flattened(cells)
    channels, wanted = chunk.frame[details(column.name)].to_numpy()[:, 1], column.shape[1] or 1
    times = np.where(channels == 1, wanted, 1)
    if (times > 1).any():
        samples = pl.Series(np.repeat(samples.to_numpy(), np.repeat(times, lengths)))
    sounds, faults = _shaped(samples, lengths * times, column)
    for row in np.flatnonzero(channels * times != wanted).tolist():
        faults[row] = f"expected {column.type}, found a sound with {channels[row]} channels."
    return sounds, faults
