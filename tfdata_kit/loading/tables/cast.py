"""The columns of a chunk in their final types. A value that does not fit is damage."""

import math
from collections.abc import Iterable
from typing import Any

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
    as_json,
    as_pixels,
    first_in_each_row,
    gaps,
    items,
    to_numbers,
    traits,
)
from ..chunks import IMAGES, Cast, Chunk, Faults, as_lists, flattened, in_threads, quoted
from ..log import Log
from ..media.media import details, image_details
from ..options import Options
from ..plan import class_key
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
    each = in_threads if len(chunk.frame) >= _ROWS_FOR_THREADS else map
    results = each(lambda column: _column(chunk, column, options, classes), columns)
    typed = []
    faults: Faults = {}
    for column, (values, found) in zip(columns, results, strict=True):
        name = column.name
        typed.append(values.alias(name))
        faults = {
            row: f"{chunk.place(row, name)}: {fault}" for row, fault in found.items()
        } | faults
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
        return _class_numbers(cells, kind.classes, classes)
    return _cells(cells, column, options, is_label=kind.role == "label")


def _cells(cells: pl.Series, column: Column, options: Options, is_label: bool) -> Cast:
    default = (options.defaults or {}).get(column.name)
    if not column.shape:
        if cells.dtype == pl.List:
            texts = [one if one is None else as_json(one) for one in cells.to_list()]
            cells = pl.Series(texts, dtype=pl.String)
        return _values(cells, column, options, default, may_be_nan=not is_label)
    if default is not None:
        raise KitError(
            f"The default {default!r} is for the list {column.name!r}, where empty means no items. "
            "Leave it out."
        )
    separator = (options.lists or {}).get(column.name, ",")
    found, lengths = items(cells, separator, of_numbers=column.dtype != "string")
    values, faults = _values(found, column, options, None, may_be_nan=True)
    lists, misfits = _shaped(values, lengths, column)
    return lists, _by_row(faults, lengths) | misfits


def _by_row(faults: Faults, lengths: np.ndarray) -> Faults:
    """The faults of items as those of the rows that hold them."""
    ends = np.cumsum(lengths)
    return {int(ends.searchsorted(at, "right")): fault for at, fault in faults.items()}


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
    padded = values.extend_constant(0, size) if faults else values
    kept = padded.gather((starts[:, None] + np.arange(size)).ravel()) if faults else values
    return kept.reshape((len(lengths), size)), faults


def _values(
    cells: pl.Series, column: Column, options: Options, default: Any, may_be_nan: bool
) -> Cast:
    """Single values, or the items of lists."""
    name, dtype = column.name, column.dtype
    if dtype == "string":
        return _texts(cells, default), {}
    decimal = item_decimal(name, options)
    numbers = to_numbers(cells, dtype, decimal)
    may_round = not options.like or name in (options.types or {})  # `like=` may lose no digit
    if may_round and default is None and not numbers.has_nulls():
        return numbers, {}
    bad, is_gap = numbers.is_null().to_numpy(), gaps(cells)
    if default is not None or (may_be_nan and dtype != "int64"):
        bad = bad & ~is_gap
    if not may_round:
        bad = bad | (traits(cells, decimal) & _LOST_IN[dtype] > 0)
    expected = f"{dtype} as in like=" if options.like else dtype
    if not may_be_nan:
        expected = f"a number as the label{' of like=' * bool(options.like)}"
    faults = {
        at: f"expected {expected}, found {quoted(cells[at])}.{_advice(cells[at : at + 1], column)}"
        for at in np.flatnonzero(bad).tolist()
    }
    return numbers.fill_null(_filling(default, column)).cast(POLARS_TYPES[dtype]), faults


def _texts(cells: pl.Series, default: Any) -> pl.Series:
    filling = "" if default is None else str(default)
    if cells.dtype == pl.Binary:
        return cells.fill_null(filling.encode())
    cells = cells.cast(pl.String)
    return cells.fill_null("").replace("", filling) if filling or cells.has_nulls() else cells


def _filling(default: Any, column: Column) -> float:
    """The number that stands in a gap."""
    if column.dtype != "int64" and str(default) in ("None", "nan"):
        return math.nan
    number = to_numbers(pl.Series([str(default or 0)]), column.dtype)[0]
    if number is None:
        raise KitError(
            f"The default {default!r} is not a number that fits {column.name!r}, which is "
            f"{column.dtype}."
        )
    return number


def _advice(cell: pl.Series, column: Column) -> str:
    if gaps(cell)[0]:
        return (
            ""
            if column.shape or column.name == "label"
            else f" defaults={{{column.name!r}: ...}} fills gaps."
        )
    bits = traits(cell, None)[0]
    if bits & DOUBTFUL:
        return " If that is one number, pass decimal=',' or decimal='.'."
    if bits & NEEDS_FLOAT64 and column.dtype == "float32":
        return f" To round it, pass types={{{column.name!r}: 'float32'}}."
    return ""


def _class_numbers(cells: pl.Series, own: tuple[str, ...], classes: list[str]) -> Cast:
    """Names as numbers. With `own` names, the cells are numbers that stand for those."""
    if cells.dtype == pl.List:
        found, lengths = flattened(cells)
        values, faults = _class_numbers(found, own, classes)
        return as_lists(values, lengths), _by_row(faults, lengths)
    are_numbered = not own and cells.dtype.is_integer() and not classes[0].isdecimal()
    if are_numbered or list(own) == classes:
        return cells.cast(pl.Int64).fill_null(-1), {}
    numbers = {class_key(name): number for number, name in enumerate(classes)}
    spelt = cells.cast(pl.String).fill_null("")
    names = {str(at): name for at, name in enumerate(own)} or {one: one for one in spelt.unique()}
    known = {cell: numbers[key] for cell in names if (key := class_key(names[cell])) in numbers}
    if len(numbers) < len(classes):  # some differ only in case
        known |= {
            cell: classes.index(one) for cell in names if (one := names[cell].strip()) in classes
        }
    if own:
        known["-1"] = -1  # which is how Hugging Face says that a record has no label
    values = spelt.replace_strict(known or {"": None}, default=None, return_dtype=pl.Int64)
    faults = {}
    for row in values.is_null().arg_true():
        expected = "a class that like= has" if spelt[row].strip() else "a class as the label"
        faults[row] = f"expected {expected}, found {quoted(names.get(spelt[row]))}."
    return values.fill_null(0), faults


def _arrays(cells: pl.Series, column: Column) -> Cast:
    if cells.dtype == pl.List:
        found, lengths = flattened(cells)
        return _shaped(pl.Series(found.to_numpy().astype(column.dtype)), lengths, column)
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
    found, lengths = items(chunk.cells(name), separator, of_numbers=True)
    numbers, misfits = _shaped(to_numbers(found, "float64", options.decimal), lengths, column)
    pixels, faults = as_pixels(numbers.to_numpy(), options.image_shape, options.planes)
    faults |= misfits
    return pixels, {row: f"{chunk.place(row, name)}: {fault}" for row, fault in faults.items()}


def _misfits(chunk: Chunk, column: Column, options: Options) -> Faults:
    """The images that a column from `like=`, or from a look at only a few, cannot hold."""
    if details(column.name) not in chunk.frame.columns:
        return {}
    images = image_details(chunk.frame, column.name)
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
    own, wanted = chunk.frame[details(column.name)].to_numpy()[:, 1], column.shape[1] or 1
    times = np.where(own == 1, wanted, 1)
    if (times > 1).any():
        samples = pl.Series(np.repeat(samples.to_numpy(), np.repeat(times, lengths)))
    sounds, faults = _shaped(samples, lengths * times, column)
    for row in np.flatnonzero(own * times != wanted).tolist():
        faults[row] = f"expected {column.type}, found a sound with {own[row]} channels."
    return sounds, faults
