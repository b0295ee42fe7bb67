"""Parquet files, with what pandas and Hugging Face say of their columns in the metadata."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl
import pyarrow as pa

from ....errors import KitError
from ....names import is_mask_name, label_names
from ...chunks import CHUNK_BYTES, TYPED, Chunk, Context, Kind, Part
from ...media.media import file_cells
from .arrays import Typed, typed_chunk
from .typed import typed_columns


def read(part: Part, context: Context) -> Iterator[Chunk]:
    from pyarrow.parquet import ParquetFile  # here, because it is slow to import

    try:
        with open(part.path, "rb") as source:
            file = ParquetFile(source)
            about = file.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            # That size is of encoded values, which may be a small part of what they become.
            most = CHUNK_BYTES // (4 * max(about.num_columns, 1))
            rows = min(most, CHUNK_BYTES * about.num_rows // max(size, 1))
            start = 0
            for batch in file.iter_batches(max(rows, 16)):
                metadata = file.schema_arrow.metadata or {}
                pairs = arrow_columns(batch, start, about.num_rows)
                columns = typed_columns(pairs, context.options)
                described = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
                _apply_features(columns, described.get("features") or {}, part, context)
                yield typed_chunk(columns, part, "row", start)
                start += len(batch)
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise KitError(f"{part.path} is damaged Parquet ({reason}). Fetch it again.") from None


def arrow_columns(
    batch: pa.Table | pa.RecordBatch, start: int, total: int
) -> Iterator[tuple[str, object]]:
    """The columns that a DataFrame would give: its index first, unless it only numbers rows.

    The batch begins at row `start` of a table of `total` rows.
    """
    pandas = batch.schema.pandas_metadata or {}
    stored = [index for index in pandas.get("index_columns", []) if isinstance(index, str)]
    for index in pandas.get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:  # a range, which is not stored
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == total:  # or rows were taken out, and nothing says which
                yield index["name"], pl.Series(numbers[start : start + len(batch)])
    types = {
        column["field_name"]: str(column["numpy_type"]) for column in pandas.get("columns", [])
    }
    for at in sorted(range(batch.num_columns), key=lambda at: batch.field(at).name not in stored):
        name, values = batch.field(at).name, batch.column(at)
        # Polars knows neither pandas's own types nor time zones such as +05:30.
        if types.get(name, "").startswith(("period", "interval")):
            import pandas as pd

            yield name, pd.Series(pd.api.types.pandas_dtype(types[name]).__from_arrow__(values))
        elif getattr(values.type, "tz", None):
            yield name, values.to_pandas()
        elif re.search("tz=[+-]", str(values.type)):  # inside a list or a struct
            yield name, _series(pa.array(_times_as_text(values.to_pylist())))
        elif stored != [name] or name != "__index_level_0__":
            yield name, _series(getattr(values, "storage", values))
        elif not pa.types.is_integer(values.type):
            yield "index", pl.Series(name, values)


def _series(values: pa.Array | pa.ChunkedArray) -> pl.Series:
    """By way of a table, since Polars 1.35 crashes on a Series made from a list of texts."""
    return pl.DataFrame(pa.table({"values": values})).to_series()


def _times_as_text(value: object) -> object:
    if isinstance(value, dict):
        return {key: _times_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_times_as_text, value))
    return str(value) if isinstance(value, datetime) else value


def _apply_features(
    columns: dict[str, Typed], features: dict[str, Any], part: Part, context: Context
) -> None:
    """Make media and labels of the columns that Hugging Face calls Image, Audio and ClassLabel."""
    classes = {}
    for name, feature in _features(features, ""):
        kind, has_media = feature["_type"], "path" in columns
        if kind == "ClassLabel" and name in columns and feature.get("names"):
            classes[name] = tuple(feature["names"])
        data, _ = columns.get(f"{name}/bytes", (pl.Series(dtype=pl.List), TYPED))
        if kind not in ("Image", "Audio") or data.dtype == pl.List:
            continue
        paths = columns.pop(f"{name}/path")[0].cast(pl.String).fill_null("")
        del columns[f"{name}/bytes"]
        if data.has_nulls():  # the file lies elsewhere
            data = data.cast(pl.Binary).fill_null(file_cells(part.path.parent, paths.to_list()))
        if kind == "Audio":
            columns[name] = data, Kind("sound")
        else:
            is_mask = is_mask_name(name) or (has_media and name in ("annotation", "label"))
            columns[name] = data, Kind("mask" if is_mask else "image")
        columns.setdefault("path", (paths, TYPED))
        if kind == "Audio":
            columns.setdefault("sample_rate", (pl.zeros(len(data), pl.Int64, eager=True), TYPED))
    if classes:
        likeliest = [str(context.options.label), *label_names(classes), *classes]
        label = next(name for name in likeliest if name in classes)
        values, _ = columns[label]
        shape = (None,) if values.dtype == pl.List else ()
        columns[label] = values, Kind("label", shape, classes=classes[label])


def _features(feature: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each innermost feature, under the name that its column has."""
    if isinstance(feature, list):
        yield from _features(feature[0], name)
    elif "_type" not in feature:
        for key, inner in feature.items():
            yield from _features(inner, f"{name}/{key}" if name else key)
    elif "feature" in feature:  # a list of some kind
        yield from _features(feature["feature"], name)
    else:
        yield name, feature
