"""Checked rows as a dataset: Python hands over large blocks, and TensorFlow cuts them to size."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..sources.blocks import Rows, as_array
from .batching import PREFETCH, cut_into_batches, no_autograph, whole_batches
from .packing import Packing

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
    table = {name: as_array(one) for name, one in next(source.blocks(source.records)).items()}
    dataset = tf.data.Dataset.from_tensor_slices(table)
    dataset = dataset.shuffle(source.records, seed) if shuffle else dataset
    return dataset.batch(batch_size).prefetch(PREFETCH) if batch_size else dataset


def _from_blocks(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    columns = source.plan.columns
    uneven = any(column.is_image and None in column.shape for column in columns)
    ragged = any(column.is_list for column in columns)
    rows = whole_batches(source.block_rows, batch_size)
    step = 1 if uneven else batch_size if ragged and batch_size else rows
    ahead = 2 if uneven else 2 * rows // step  # so that the next block is made while one is used
    packing = Packing(columns)

    def generate(*epoch_seed: np.ndarray) -> Iterator[tuple[Any, ...]]:
        for block in source.blocks(rows, *map(int, epoch_seed)):
            for start in range(0, len(block[columns[0].name]), step):
                yield packing.pack(block, slice(start, start + step))

    @no_autograph
    def epoch(*epoch_seed: tf.Tensor) -> tf.data.Dataset:
        signature = packing.signature
        return tf.data.Dataset.from_generator(generate, args=epoch_seed, output_signature=signature)

    if shuffle:  # seeded as `Dataset.shuffle` is: anew for each epoch, and by `set_seed` too
        seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        packed = seeds.flat_map(epoch)
    else:
        packed = epoch()
    dataset = packed.prefetch(ahead).map(no_autograph(packing.unpack)).prefetch(2)
    if not uneven:
        return cut_into_batches(dataset, batch_size, ragged)
    dataset = dataset.unbatch().map(lambda row: row)  # which turns lists into plain tensors
    return dataset.ragged_batch(batch_size).prefetch(1) if batch_size else dataset
