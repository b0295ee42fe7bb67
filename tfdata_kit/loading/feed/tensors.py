"""Columns as tensors in memory, with as few copies as TensorFlow allows."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import tensorflow as tf
from numpy.typing import DTypeLike

from ...records.schema import Column
from ..chunks import CHUNK_BYTES, CORES, cells_of, flattened, in_threads

Table = dict[str, tf.Tensor | tf.RaggedTensor]  # by column, a tensor with a row for each record
Vocabularies = dict[str, tf.Tensor]  # by column of text, each of its different strings once

_SAMPLE = 2000  # texts, which show whether a column repeats itself


def tensors(frame: pl.DataFrame, columns: list[Column]) -> Table:
    with tf.device("CPU"):
        return {column.name: _tensor(cells_of(frame, column.name), column) for column in columns}


def numbered_tensors(frame: pl.DataFrame, columns: list[Column]) -> tuple[Table, Vocabularies]:
    """Text that repeats is given as positions in a vocabulary, as strings are slow to take in."""
    texts = [column.name for column in columns if column == Column(column.name, "string")]
    names = [name for name in texts if _repeats_itself(cells_of(frame, name))]
    encoded = in_threads(lambda name: _dictionary(cells_of(frame, name)), names)
    vocabularies = {}
    for name, dictionary in zip(names, encoded, strict=True):
        frame = frame.with_columns(pl.Series(name, dictionary.indices))
        with tf.device("CPU"):
            vocabularies[name] = tf.constant(dictionary.dictionary.to_pylist(), tf.string)
    columns = [
        replace(column, dtype="int32") if column.name in vocabularies else column
        for column in columns
    ]
    return tensors(frame, columns), vocabularies


def looked_up(table: Table, vocabularies: Vocabularies) -> Table:
    """With strings in place of their positions."""
    return table | {name: gather(strings, table[name]) for name, strings in vocabularies.items()}


def gather(values: tf.Tensor | tf.RaggedTensor, rows: tf.Tensor) -> tf.Tensor | tf.RaggedTensor:
    """As `tf.gather`, which takes twice as long to trace as its bare operation."""
    if isinstance(values, tf.RaggedTensor):
        return tf.gather(values, rows)
    return tf.raw_ops.Gather(params=values, indices=rows)


def _repeats_itself(texts: pl.Series) -> bool:
    return len(texts) > _SAMPLE and texts.head(_SAMPLE).n_unique() < _SAMPLE / 2


def _dictionary(texts: pl.Series) -> pa.DictionaryArray:
    return texts.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()


def _tensor(cells: pl.Series, column: Column) -> tf.Tensor | tf.RaggedTensor:
    if not column.varies_in_length:
        return _dense(cells, column)
    values, lengths = flattened(cells)
    item = replace(column, shape=column.shape[1:])
    splits = np.concatenate([[0], np.cumsum(lengths // item.size)])
    return tf.RaggedTensor.from_row_splits(_dense(values, item), splits, validate=False)


def _dense(values: pl.Series, column: Column) -> tf.Tensor:
    if column.dtype == "string":
        as_bytes = values.cast(pl.List(pl.Binary) if column.shape else pl.Binary)
        return tf.constant(as_bytes.to_list(), tf.string, [len(values), *column.shape])
    pieces = [piece.to_numpy().reshape(-1, *column.shape) for piece in values.get_chunks()]
    return _without_copying(_end_to_end(pieces))


def _end_to_end(pieces: list[np.ndarray]) -> np.ndarray:
    """As `np.concatenate`. Filling new memory is slow, so for a large array every core helps."""
    ends = np.cumsum(list(map(len, pieces)))
    array = _aligned((ends[-1], *pieces[0].shape[1:]), pieces[0].dtype)
    if array.nbytes < CHUNK_BYTES:
        return np.concatenate(pieces, out=array)
    places = np.split(array, ends[:-1])

    def copy(numbers: np.ndarray) -> None:
        for number in numbers:
            places[number][:] = pieces[number]

    list(in_threads(copy, np.array_split(np.arange(len(pieces)), CORES)))
    return array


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
    """Whether it is dense, of NumPy's own numbers, and has rows of a stated shape."""
    is_numeric = isinstance(spec, tf.TensorSpec) and spec.dtype not in (tf.string, tf.bfloat16)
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
