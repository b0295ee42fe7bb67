"""Columns that come with types of their own, in the few types that records hold."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ..errors import KitError
from .arrays import array_kind, flat_rows, flat_values, pixels_kind, require_values
from .options import Options
from .tables import Cells, Kind

TypedColumn = tuple[pl.Series, Kind]


def from_polars(columns: Iterable[pl.Series], options: Options) -> dict[str, TypedColumn]:
    """Polars columns by name. A struct's fields become `name/field`."""
    found: dict[str, TypedColumn] = {}
    for column in columns:
        for leaf in _leaves(column.alias(column.name or f"column_{len(found)}")):
            if leaf.name in found:
                raise KitError(f"Two columns are named {leaf.name!r}. Rename one.")
            found[leaf.name] = _typed(leaf, options)
    return found


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    """The column itself, or one for each field of its structs, however deep they lie."""
    dtype: Any = column.dtype
    if dtype == pl.Struct:
        parts = {field.name: column.struct.field(field.name) for field in dtype.fields}
    elif dtype == pl.List and dtype.inner == pl.Struct:
        fields = [field.name for field in dtype.inner.fields]
        parts = {name: column.list.eval(pl.element().struct.field(name)) for name in fields}
    else:
        yield column
        return
    for name, part in parts.items():
        yield from _leaves(part.alias(f"{column.name}/{name}"))


def _typed(column: pl.Series, options: Options) -> TypedColumn:
    dtype: Any = column.dtype
    if dtype == pl.Object:
        raise KitError(f"{column.name!r} holds Python objects. Make them numbers or text.")
    if dtype == pl.Array:
        inner = dtype
        while inner == pl.Array:
            inner = inner.inner
        if inner.is_numeric() and not inner.is_decimal():
            number_type = pl.Series([], dtype=inner).to_numpy().dtype
            kind = _kind_of_array(column.name, (len(column), *dtype.shape), number_type, options)
            return column.reshape((len(column), math.prod(dtype.shape))), kind
        column = column.arr.to_list()  # an array of anything but numbers is read as a list
        dtype = pl.List(dtype.inner)
    if dtype != pl.List:
        stored, is_text = _stored_type(dtype)
        if dtype == pl.Duration:
            column = column.dt.to_string("iso")
        return column.cast(stored), Cells(is_text=is_text)
    if dtype.inner.is_nested():  # a record has no lists of lists, and JSON loses nothing of them
        return _json_column(column.to_list())
    stored, is_text = _stored_type(dtype.inner)
    return column.cast(pl.List(stored)), Cells(is_list=True, is_text=is_text)


def _stored_type(dtype: Any) -> tuple[Any, bool]:
    """The type to hold a column in, and whether it is text whatever its cells look like."""
    if dtype in (pl.UInt64, pl.Int128, pl.Null) or dtype.is_decimal():
        return pl.String, False  # judged as in a CSV, since no one type holds them all
    if dtype.is_integer() or dtype == pl.Boolean:
        return pl.Int64, False
    if dtype.is_float():
        return pl.Float64 if dtype == pl.Float64 else pl.Float32, False
    return pl.Binary if dtype == pl.Binary else pl.String, True


def _kind_of_array(name: str, dims: tuple[int, ...], dtype: np.dtype, options: Options) -> Kind:
    require_values(repr(name), dims)
    if options.image_shape and math.prod(dims[1:]) == math.prod(options.image_shape):
        return pixels_kind(repr(name), dims, dtype, options)
    return array_kind(dims, dtype)


def pandas_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """Each column, after the index unless that merely numbers the rows."""
    index = frame.index
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    for name, column in frame.items():
        name = "/".join(filter(None, map(str, name))) if isinstance(name, tuple) else name
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            yield name, column.to_numpy()
        else:  # Polars would need pyarrow for these
            yield name, column.astype(object).where(column.notna(), None).tolist()


def from_arrays(pairs: Iterable[tuple[Any, Any]], options: Options) -> dict[str, TypedColumn]:
    found: dict[str, TypedColumn] = {}
    for key, values in pairs:
        name = str(key) or f"column_{len(found)}"
        if name in found:
            raise KitError(f"Two columns are named {name!r}. Rename one.")
        found[name] = array_column(name, values, options)
    return found


def array_column(name: str, values: Any, options: Options) -> TypedColumn:
    """One column from an array, a tensor or a list, with a row along its first axis."""
    if isinstance(values, pl.Series):
        return _typed(values.alias(name), options)
    if hasattr(values, "isna"):  # a pandas Series, told without importing pandas
        [(_, values)] = pandas_columns(values.reset_index(drop=True).to_frame())
    elif hasattr(values, "to_list") and not hasattr(values, "__array_interface__"):
        values = values.to_list()  # a ragged tensor
    if isinstance(values, list | tuple):
        return _list_column(name, values, options)

    array = np.asarray(values)
    if not array.ndim:
        raise KitError(f"Expected {name!r} to be an array with a value for each row.")
    if array.dtype.kind in "biuf" and not np.ma.is_masked(values):
        if array.ndim > 1:
            kind = _kind_of_array(name, array.shape, array.dtype, options)
            return flat_rows(array), kind
        return _typed(flat_values(array).alias(name), options)
    if array.dtype.kind in "mM":  # dates and durations
        values = array.astype(str)
    return _python_column(np.ma.asanyarray(values).tolist())  # with None for a masked value


def _list_column(name: str, values: Sequence[Any], options: Options) -> TypedColumn:
    shapes = {getattr(row, "shape", ()) for row in values}
    if len(shapes) == 1 and len(shapes.pop()) > 1:  # such as a list of images
        return array_column(name, np.stack(values), options)
    return _python_column(values)


def _python_column(values: Iterable[Any]) -> TypedColumn:
    rows = list(map(_plain, values))
    return from_values(rows, value_types(rows))


def _plain(value: Any) -> Any:
    """The value in Python's own types, with dates and times as text."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype == np.float32:
        return value.astype(str).astype(float).tolist()  # 0.1, not 0.10000000149011612
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, date | time | timedelta) else value


def value_types(values: Iterable[Any]) -> set[Any]:
    """The types among Python values. For a list, that is `(list, type)` for each item's type."""
    found: set[Any] = set()
    for value in values:
        if type(value) is list:
            found.add((list, type(None)))
            found.update((list, type(item)) for item in value)
        else:
            found.add(type(value))
    return found - {type(None)}


def from_values(values: list[Any], types: set[Any]) -> TypedColumn:
    """A column of Python values, which are among `types`."""
    item_types = {kind[1] for kind in types if isinstance(kind, tuple)}
    if not item_types:
        return _scalars(values, types)
    has_single_values = len(item_types) < len(types)
    if has_single_values or item_types & {list, dict}:  # which no list of one type can hold
        return _json_column(values)
    flat, kind = _scalars([item for row in values for item in row or ()], item_types - {type(None)})
    stored = iter(flat.to_list())
    rows = [list(islice(stored, len(row or ()))) for row in values]
    return pl.Series(rows, dtype=pl.List(flat.dtype)), Cells(is_list=True, is_text=kind.is_text)


def _scalars(values: list[Any], types: set[Any]) -> tuple[pl.Series, Cells]:
    if types == {bytes}:
        return pl.Series(values, dtype=pl.Binary), Cells(is_text=True)
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64), Cells()
    # Whole numbers of any size, alone or among others, are judged as their text would be.
    only_text = bool(types & {str, dict}) and not types & {int, float}
    texts = [None if value is None else _as_text(value, only_text) for value in values]
    return pl.Series(texts, dtype=pl.String), Cells(is_text=only_text)


def _as_text(value: Any, among_text: bool) -> str:
    if isinstance(value, bool) and not among_text:
        return str(int(value))
    text = _as_json(value) if isinstance(value, dict | bool) else str(value)
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _json_column(values: list[Any]) -> TypedColumn:
    texts = [None if value is None else _as_json(value) for value in values]
    return pl.Series(texts, dtype=pl.String), Cells(is_text=True)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
