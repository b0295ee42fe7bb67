"""Columns as tensors in memory, with as few copies as TensorFlow allows."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
import tensorflow as tf
from numpy.typing import DTypeLike

from ...records.schema import Column
from ...records.specs import Shape
from ..chunks import cells_of, flattened

Table = dict[str, tf.Tensor | tf.RaggedTensor]  # by column, a tensor with a row for each record
Vocabularies = dict[str, tf.Tensor]  # by column of text, each of its different strings once

_SAMPLE = 2000  # texts, which show whether a column repeats itself


def tensors(frame: pl.DataFrame, columns: list[Column]) -> Table:
    with tf.device("CPU"):
        return looked_up(*numbered_tensors(frame, columns))


def numbered_tensors(frame: pl.DataFrame, columns: list[Column]) -> tuple[Table, Vocabularies]:
    """Text that repeats is given as positions in a vocabulary, as strings are slow to take in."""
    table, vocabularies = {}, {}
    with tf.device("CPU"):
        for column in columns:
            name, values = column.name, cells_of(frame, column.name)
            item = replace(column, shape=column.shape[1:]) if column.is_list else column
            if column.is_list:
                values, lengths = flattened(values)

            if column.dtype != "string":
                table[name] = _numbers(values, item.shape)
            elif not item.shape and _repeats_itself(values):
                table[name], vocabularies[name] = _positions_and_vocabulary(values)
            else:
                table[name] = _strings(values, item.shape)

            if column.is_list:
                splits = np.concatenate([[0], np.cumsum(lengths // item.size)])
                table[name] = tf.RaggedTensor.from_row_splits(table[name], splits, validate=False)
    return table, vocabularies


def looked_up(table: Table, vocabularies: Vocabularies) -> Table:
    """With strings in place of their positions."""
    return table | {
        name: tf.ragged.map_flat_values(gather, vocabulary, table[name])
        for name, vocabulary in vocabularies.items()
    }


def gather(values: tf.Tensor | tf.RaggedTensor, rows: tf.Tensor) -> tf.Tensor | tf.RaggedTensor:
    """As `tf.gather`, which takes twice as long to trace as its bare operation."""
    if isinstance(values, tf.RaggedTensor):
        return tf.gather(values, rows)
    return tf.raw_ops.Gather(params=values, indices=rows)


def _numbers(values: pl.Series, shape: Shape) -> tf.Tensor:
    pieces = [piece.to_numpy().reshape(-1, *shape) for piece in values.get_chunks()]
    array = _aligned((sum(map(len, pieces)), *pieces[0].shape[1:]), pieces[0].dtype)
    return _without_copying(np.concatenate(pieces, out=array))


def _strings(texts: pl.Series, shape: Shape = ()) -> tf.Tensor:
    as_bytes = texts.cast(pl.List(pl.Binary) if shape else pl.Binary)
    return tf.constant(as_bytes.to_list(), tf.string, [len(texts), *shape])


def _repeats_itself(texts: pl.Series) -> bool:
    return len(texts) > _SAMPLE and texts.head(_SAMPLE).n_unique() < _SAMPLE / 2


def _positions_and_vocabulary(texts: pl.Series) -> tuple[tf.Tensor, tf.Tensor]:
    encoded = texts.cast(pl.Binary).to_arrow().dictionary_encode()
    return tf.constant(encoded.indices.to_numpy()), _strings(pl.Series(encoded.dictionary))


def concatenated(batches: Iterable[Table], spec: Table, count: int) -> Table:
    """Batches end to end. They have `count` records at most."""
    arrays = {
        name: _aligned((count, *column_spec.shape[1:]), column_spec.dtype.as_numpy_dtype)
        for name, column_spec in spec.items()
        if _fits_an_array(column_spec)
    }
    others: dict[str, list[tf.Tensor]] = {name: [] for name in spec if name not in arrays}
    done = 0
    for batch in batches:
        rows = next(iter(batch.values())).shape[0]
        for name, array in arrays.items():
            array[done : done + rows] = memoryview(batch[name]) if array.ndim > 1 else batch[name]
        for name, parts in others.items():
            parts.append(batch[name])
        done += rows
    with tf.device("CPU"):
        table = {name: _without_copying(array[:done]) for name, array in arrays.items()}
        table |= {name: tf.concat(parts, 0) for name, parts in others.items() if parts}
    return {name: table[name] for name in spec if name in table}


def _fits_an_array(spec: tf.TypeSpec) -> bool:
    """Whether it is dense and numeric, with rows of a stated shape, which a sequence lacks."""
    is_numeric = isinstance(spec, tf.TensorSpec) and spec.dtype != tf.string
    return is_numeric and spec.shape[1:].is_fully_defined()


def _without_copying(array: np.ndarray) -> tf.Tensor:
    """An operation takes an aligned array as it is, where `tf.constant` would copy it."""
    return tf.raw_ops.Identity(input=array)


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty array at an address that TensorFlow can use as it is, with no second copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)
