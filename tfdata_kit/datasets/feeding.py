"""Checked rows as a dataset: Python hands over large blocks, and TensorFlow cuts them to size."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..sources.blocks import Block, Lists, Rows
from ..sources.plan import Column
from .batching import as_written, cut, whole_batches

# Tracing costs about a millisecond a column, which a short, wide table would never earn back.
_WIDE_COLUMNS, _FEW_CELLS = 100, 4_000_000


def from_rows(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    columns = source.plan.columns
    is_flat = not any(column.shape for column in columns)
    if is_flat and _WIDE_COLUMNS < len(columns) <= _FEW_CELLS / source.records:
        return _from_tensors(source, batch_size, shuffle, seed)
    length = math.ceil(source.records / (batch_size or 1))
    dataset = _from_blocks(source, batch_size, shuffle, seed)
    return dataset.apply(tf.data.experimental.assert_cardinality(length))


def _from_tensors(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """The whole table inside the dataset, with no function to trace."""
    dataset = tf.data.Dataset.from_tensor_slices(next(source.blocks(source.records)))
    dataset = dataset.shuffle(source.records, seed) if shuffle else dataset
    return dataset.batch(batch_size) if batch_size else dataset


def _from_blocks(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    columns = source.plan.columns
    uneven = any(column.is_image and None in column.shape for column in columns)
    ragged = any(column.is_list for column in columns)
    rows = whole_batches(source.block_rows, batch_size)
    step = 1 if uneven else batch_size if ragged and batch_size else rows
    packing = _Packing(columns)

    def generate(*epoch_seed: np.ndarray) -> Iterator[tuple[Any, ...]]:
        for block in source.blocks(rows, *map(int, epoch_seed)):
            for start in range(0, len(block[columns[0].name]), step):
                yield packing.pack(block, slice(start, start + step))

    @as_written
    def epoch(*epoch_seed: tf.Tensor) -> tf.data.Dataset:
        signature = packing.signature
        return tf.data.Dataset.from_generator(generate, args=epoch_seed, output_signature=signature)

    if shuffle:  # seeded as `Dataset.shuffle` is: anew for each epoch, and by `set_seed` too
        seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        packed = seeds.flat_map(epoch)
    else:
        packed = epoch()
    dataset = packed.prefetch(2).map(as_written(packing.unpack)).prefetch(2)
    if not uneven:
        return cut(dataset, batch_size, ragged)
    dataset = dataset.unbatch().map(lambda row: row)  # which turns lists into plain tensors
    return dataset.ragged_batch(batch_size) if batch_size else dataset


class _Packing:
    """Each tensor that crosses from Python has a fixed cost, so like arrays cross end to end."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._specs = []  # of each array: a column, or a list's values and then its row splits
        for column in columns:
            if column.is_list:
                self._specs += [
                    tf.TensorSpec([None], column.dtype),
                    tf.TensorSpec([None], tf.int64),
                ]
            else:
                self._specs.append(tf.TensorSpec([None, *column.shape], column.dtype))
        self._groups: dict[tf.TensorSpec, list[int]] = {}
        for number, spec in enumerate(self._specs):
            self._groups.setdefault(spec, []).append(number)
        self.signature = (tf.TensorSpec([len(self._specs)], tf.int64), *self._groups)

    def pack(self, block: Block, rows: slice) -> tuple[np.ndarray, ...]:
        """The length of each array, and then each group of arrays joined."""
        arrays = []
        for values in block.values():
            part = values[rows]
            arrays += [part.values, part.splits] if isinstance(part, Lists) else [np.asarray(part)]
        groups = ([arrays[number] for number in group] for group in self._groups.values())
        joined = (np.concatenate(group) if len(group) > 1 else group[0] for group in groups)
        return np.array([len(array) for array in arrays], np.int64), *joined

    def unpack(self, lengths: tf.Tensor, *joined: tf.Tensor) -> dict[str, Any]:
        tensors: dict[int, tf.Tensor] = {}
        for group, values in zip(self._groups.values(), joined, strict=True):
            parts = tf.split(values, tf.gather(lengths, group)) if len(group) > 1 else [values]
            tensors.update(zip(group, parts, strict=True))
        arrays = (tensors[number] for number in range(len(self._specs)))
        return {
            column.name: tf.RaggedTensor.from_row_splits(next(arrays), next(arrays), validate=False)
            if column.is_list
            else next(arrays)
            for column in self._columns
        }
