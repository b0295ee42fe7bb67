"""Data that is no file: a DataFrame, a mapping of arrays, a dataset, or an iterable of dicts."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyarrow as pa

from ....errors import KitError
from ...chunks import CHUNK_BYTES, Chunk, Context, Part
from ...media.media import in_steps
from .arrays import typed_chunk
from .parquet import arrow_columns
from .typed import from_records, typed_columns

if TYPE_CHECKING:
    import pandas as pd
    import tensorflow as tf

_RECORDS_AT_ONCE = 256


def is_in_memory(source: object) -> bool:
    """Whether it is a table: a mapping, or a DataFrame or LazyFrame of any library."""
    return isinstance(source, Mapping) or hasattr(type(source), "columns")


def is_records(source: object) -> bool:
    """Whether it gives one record after another."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    is_path = isinstance(source, str | bytes | os.PathLike)
    return isinstance(source, Iterable) and not (is_path or hasattr(source, "shape"))


def read(part: Part, context: Context) -> Iterable[Chunk]:
    data = part.content
    if not is_in_memory(data):
        return _records(part, context)
    if isinstance(data, pa.Table):
        pairs: Iterable[tuple[object, object]] = arrow_columns(data, 0, len(data))
    elif hasattr(data, "lazy"):
        pairs = ((column.name, column) for column in data.lazy().collect())
    else:
        pairs = data.items() if isinstance(data, Mapping) else pandas_columns(data)
    chunk = typed_chunk(typed_columns(pairs, context.options), part, "row", 0)
    # Polars may share its memory with the user's arrays, which they are free to change.
    chunk = replace(chunk, frame=pl.read_ipc(chunk.frame.write_ipc(None).getvalue()))
    rows = math.ceil(len(chunk.frame) * CHUNK_BYTES / (chunk.frame.estimated_size() + 1))
    return in_steps(chunk, rows or 1)


def pandas_columns(frame: "pd.DataFrame") -> Iterator[tuple[object, object]]:
    """Each column, after the index unless that merely numbers the rows."""
    index = frame.index
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    for name, column in frame.items():
        yield "/".join(filter(None, map(str, name))) if isinstance(name, tuple) else name, column


def _records(part: Part, context: Context) -> Iterator[Chunk]:
    data = part.content
    classes = tuple(getattr(data, "class_names", None) or ())
    spec: Mapping[str, tf.TypeSpec] = {}
    if hasattr(data, "element_spec"):
        dataset = _unbatched(data)
        spec, data = _as_dict(dataset.element_spec), dataset.as_numpy_iterator()
    records = map(_as_dict, data)
    for start in count(0, _RECORDS_AT_ONCE):
        block = list(islice(records, _RECORDS_AT_ONCE))
        if not block:
            return
        columns = from_records(block, context.options)
        for name, (values, kind) in columns.items():
            if name in spec and kind.role == "array" and spec[name].shape[:1] == [None]:
                kind = replace(kind, is_typed=True)  # so it stays a list, even of one length
            if name == "mask" and kind.role == "image":
                kind = replace(kind, role="mask")
            if name in ("label", "box_labels") and classes:
                kind = replace(kind, role="label", classes=classes)
            columns[name] = values, kind
        yield typed_chunk(columns, part, "row", start)


def _unbatched(dataset: "tf.data.Dataset") -> "tf.data.Dataset":
    import tensorflow as tf

    from ....pipelines.tf_private.graph import read_stages

    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise KitError("The dataset repeats for ever. Leave out its repeat(), or take() some.")
    return dataset.unbatch() if read_stages(dataset).batched else dataset


def _as_dict(record: object) -> Mapping[str, Any]:
    """A record that may be a pair of inputs and a label, as Keras takes."""
    if isinstance(record, Mapping):
        return dict(record)
    if not isinstance(record, tuple) or len(record) != 2:
        raise KitError(
            f"Expected each record to be a dict, or a pair of inputs and a label, not "
            f"{type(record).__name__}. Give it names, as in dataset.map(lambda x: {{'x': x}})."
        )
    inputs, label = record
    if not isinstance(inputs, Mapping):
        inputs = {"image" if len(getattr(inputs, "shape", ())) == 3 else "inputs": inputs}
    labels = label if isinstance(label, Mapping) else {"label": label}
    for name in inputs.keys() & labels.keys():
        try:
            np.testing.assert_equal(inputs[name], labels[name])  # which takes NaN, and dicts
        except (AssertionError, ValueError):  # the second, for lists too ragged to compare
            raise KitError(
                f"The inputs and the label each have a different {name!r}. Rename one."
            ) from None
    return {**inputs, **labels}
