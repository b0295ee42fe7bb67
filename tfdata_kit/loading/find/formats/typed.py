"""Columns that come with types of their own, in the few types that records hold."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from ....errors import KitError
from ...cells import as_json
from ...chunks import TYPED, Kind, as_lists, flattened, item_type
from ...media.images import as_pillow
from ...options import Options
from .arrays import Typed, array_column, pixel_column, require_values, storable

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")


def typed_columns(pairs: Iterable[tuple[object, object]], options: Options) -> dict[str, Typed]:
    """Columns by name. The fields of a struct, or of a dict, become `name/field`."""
    leaves: list[tuple[str, object]] = []
    for key, values in pairs:
        leaves += _leaves(str(key) or f"column_{len(leaves)}", values)
    return {name: typed_column(name, leaf, options) for name, leaf in _by_name(leaves).items()}


def _leaves(name: str, column: object) -> Iterator[tuple[str, object]]:
    """The column itself, or one for each field of its structs, however deep they lie."""
    if not isinstance(column, pl.Series):
        yield name, column
        return
    column = column.alias("")  # as in `cells_of`
    if column.dtype == pl.Struct:
        fields = {field: column.struct.field(field) for field in column.struct.fields}
    elif column.dtype == pl.List and item_type(column) == pl.Struct:
        structs, lengths = flattened(column)
        fields = {values.name: as_lists(values, lengths) for values in structs.struct.unnest()}
    else:
        yield name, column
        return
    for field, values in fields.items():
        yield from _leaves(f"{name}/{field}", values)


def typed_column(name: str, values: Any, options: Options) -> Typed:
    """One column from a Series, an array, a tensor or a list, with a row along its first axis."""
    if hasattr(values, "isna"):  # a pandas Series, told without importing pandas
        values = _from_pandas(values)
    if isinstance(values, pl.Series):
        return _from_polars(name, values, options)
    if hasattr(values, "to_list"):  # a ragged tensor
        values = values.to_list()
    if isinstance(values, list | tuple):
        shapes = {getattr(row, "shape", ()) for row in values}
        if len(shapes) > 1 or len(max(shapes, default=())) < 2:
            return from_python(values, options.decimal)
        values = np.stack(values)  # such as a list of images

    array = np.asarray(values)
    if not array.ndim:
        raise KitError(f"Expected {name!r} to be an array with a value for each row.")
    if array.dtype.kind not in "biuf" or np.ma.is_masked(values):
        values = array.astype(str) if array.dtype.kind in "mM" else values  # dates and durations
        return from_python(np.ma.asanyarray(values).tolist(), options.decimal)  # None if masked
    if array.ndim == 1:
        if array.dtype.kind == "u":
            array = array.astype(np.uint64)
        elif array.dtype.kind != "b":
            array = storable(name, array)
        return _from_polars(name, pl.Series(array), options)
    if options.shape and array[:1].size == math.prod(options.shape):
        pixels, faults = pixel_column(repr(name), array, options)
        if faults:
            raise KitError(f"{name!r}, row {min(faults)}: {faults[min(faults)]}")
        return pixels
    return array_column(repr(name), array)


def _from_pandas(column: "pd.Series") -> np.ndarray | pl.Series | list[object]:
    """A pandas Series as an array, a Polars Series or a list."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if column.dtype == "string":
        return pl.Series(column)
    return column.astype(object).where(column.notna(), None).tolist()


def _from_polars(name: str, column: pl.Series, options: Options) -> Typed:
    if column.dtype == pl.Object:
        raise KitError(f"{name!r} holds Python objects. Make them numbers or text.")
    if isinstance(column.dtype, pl.Array):
        require_values(repr(name), (len(column), *column.dtype.shape))
        array = column.to_numpy()
        if array.dtype.kind in "iuf":
            return typed_column(name, array, options)
        column = column.arr.to_list()  # an array of anything but numbers is read as a list
    if column.dtype == pl.Boolean:
        return column, TYPED
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso"), TYPED
    if column.dtype == pl.Datetime:  # as Python writes it, with no fraction of a second if it is 0
        return column.cast(pl.String).str.replace(r"\.0+($|[+-])", "$1"), TYPED

    depth, inner = _nesting(column.dtype)
    # A tensor holds lists of lists only if they are of numbers, and no list of durations.
    if depth > (2 if inner.is_numeric() else 1) or inner.is_nested() or inner == pl.Duration:
        return _json_column(column.to_list())
    is_too_long = inner in (pl.UInt64, pl.Int128) and not _fits_int64(column, depth)
    if (is_too_long or inner.is_decimal()) and not depth:  # no one type holds them all
        return from_python(column.to_list(), options.decimal)
    stored = pl.String() if is_too_long else _stored_type(inner)
    for _ in range(depth):
        stored = pl.List(stored)
    return column.cast(stored), TYPED


def _nesting(dtype: Any) -> tuple[int, pl.DataType]:
    """How many lists lie within one another, and the type of the innermost values."""
    depth = 0
    while isinstance(dtype, pl.List | pl.Array):
        depth, dtype = depth + 1, dtype.inner
    return depth, dtype


def _stored_type(dtype: pl.DataType) -> pl.DataType:
    """The nearest of the types that a record holds."""
    if dtype.is_integer() or dtype in (pl.Boolean, pl.Null):
        return pl.Int64()
    if dtype == pl.Float64 or dtype.is_decimal():
        return pl.Float64()
    if dtype.is_float():
        return pl.Float32()
    return pl.Binary() if dtype == pl.Binary else pl.String()


def _fits_int64(column: pl.Series, depth: int) -> bool:
    for _ in range(depth):
        column, _lengths = flattened(column)
    return column.cast(pl.Int64, strict=False).null_count() == column.null_count()


def from_records(records: Sequence[Mapping[str, object]], options: Options) -> dict[str, Typed]:
    """Dicts as columns. A key that a dict lacks is a gap."""
    rows = [_by_name(_flat(record)) for record in records]
    columns = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        are_arrays = all(getattr(value, "ndim", 0) for value in values)
        is_numeric = are_arrays and np.asarray(values[0]).dtype.kind in "biuf"
        columns[key] = (
            _from_arrays(key, values) if is_numeric else from_python(values, options.decimal)
        )
    return columns


def _flat(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each name and value. A field of an inner dict, or of a list of dicts, is `name/field`."""
    for key, value in record.items():
        if type(value) is list and value and all(type(item) is dict for item in value):
            fields = dict.fromkeys(field for item in value for field in item)
            value = {field: [item.get(field) for item in value] for field in fields}
        if type(value) is dict:
            yield from _flat(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}" or "column_0", value  # JSON allows an empty key


def _by_name(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    columns = {}
    for name, value in pairs:
        if name in columns:
            raise KitError(f"Two columns are named {name!r}. Rename one.")
        columns[name] = value
    return columns


def _from_arrays(name: str, values: list[object]) -> Typed:
    """An array for each record. They may differ in length, and images in any side."""
    arrays = list(map(np.asarray, values))
    if all(array.dtype == np.uint8 and array.shape[2:] in ((1,), (3,)) for array in arrays):
        return pl.Series(list(map(_png, arrays)), dtype=pl.Binary), Kind("image")
    inner = {array.shape[1:] for array in arrays}
    if len(inner) > 1:
        raise KitError(
            f"The arrays of {name!r} differ in more than their first axis: {sorted(inner)[:2]}. "
            "Resize or pad them, or give images as uint8."
        )
    items = pl.Series(storable(repr(name), np.concatenate(arrays, axis=None)))
    return as_lists(items, [array.size for array in arrays]), Kind("array", (None, *inner.pop()))


def _png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    as_pillow(pixels).save(file, "png", compress_level=1)
    return file.getvalue()


def from_python(values: Sequence[Any], decimal: str | None) -> Typed:
    """A column of Python's values: single ones, lists, or lists of lists of numbers."""
    if not set(map(type, values)) <= {int, float, str, bytes, bool, type(None)}:
        values = list(map(_plain, values))
    types = set(map(type, values)) - {type(None)}
    if float in types and len(types) > 1:  # NaN is how pandas writes a gap, among text too
        values = [None if value != value else value for value in values]
        types = set(map(type, values)) - {type(None)}
    if list not in types:
        return _scalars(values, types, decimal)
    rows = [row or [] for row in values]
    if types == {list}:
        items, kind = from_python([item for row in rows for item in row], decimal)
        is_numeric = getattr(items.dtype, "inner", pl.String()).is_numeric()
        has_objects = any(isinstance(item, list | dict) for row in rows for item in row)
        if is_numeric or not has_objects:
            items = items.cast(pl.Int64) if items.dtype == pl.Boolean else items
            return as_lists(items, list(map(len, rows))), kind
    return _json_column(values)


def _plain(value: object) -> object:
    """The value in Python's own types, with dates and times as text."""
    value = value.numpy() if hasattr(value, "numpy") else value
    if isinstance(value, np.ndarray | np.generic) and value.dtype == np.float32:
        return value.astype(str).astype(float).tolist()  # 0.1, not 0.10000000149011612
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, date | time | timedelta) else value


def _scalars(values: Sequence[Any], types: set[type], decimal: str | None) -> Typed:
    if types == {bytes}:
        return pl.Series(values, dtype=pl.Binary), TYPED
    if types <= {float}:
        return pl.Series(values, dtype=pl.Float64), TYPED
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean), TYPED
    if types <= {int, bool} and all(-(2**63) <= (value or 0) < 2**63 for value in values):
        numbers = [None if value is None else int(value) for value in values]
        return pl.Series(numbers, dtype=pl.Int64), TYPED
    has_numbers = any(hasattr(kind, "__float__") and kind is not bool for kind in types)

    def spelt(value: Any) -> str:
        if has_numbers and hasattr(value, "__float__"):
            return str(int(value) if type(value) is bool else value).replace(".", decimal or ".")
        text = as_json(value) if isinstance(value, dict) else str(value)
        if type(value) is not str and re.fullmatch(r"<.* at 0x\w+>", text):
            raise KitError(
                f"Expected numbers, text or arrays, not {type(value).__name__}. For an image, pass "
                "numpy.asarray(image)."
            )
        # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    # Numbers that no one type holds, alone or among words, are judged as a CSV's would be.
    texts = [None if value is None else spelt(value) for value in values]
    return pl.Series(texts, dtype=pl.String), Kind() if has_numbers else TYPED


def _json_column(values: Sequence[object]) -> Typed:
    """A single value is spelt as it would be with no list beside it, as in another chunk."""
    texts = [as_json(value) if isinstance(value, list) else value for value in values]
    return _scalars(texts, {str}, None)
