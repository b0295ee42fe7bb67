"""Checked rows as a dataset: Python hands over large blocks, and TensorFlow cuts them to size."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from ..sources.blocks import as_array
from ..sources.checked_rows import Rows
from .batching import PREFETCH, cut_into_batches, no_autograph, whole_batches
from .packing import Packing

# Tracing costs about a millisecond a column, which a short, wide table would never earn back.
_WIDE_COLUMNS = 100
_FEW_CELLS = 4_000_000


def from_rows(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    columns = source.plan.columns
    is_flat = not any(column.shape for column in columns)
    is_small = len(columns) * source.records <= _FEW_CELLS
    if is_flat and is_small and len(columns) > _WIDE_COLUMNS:
        return _from_tensors(source, batch_size, shuffle, seed)
    length = math.ceil(source.records / (batch_size or 1))
    dataset = _from_blocks(source, batch_size, shuffle, seed)
    return dataset.apply(tf.data.experimental.assert_cardinality(length))


def _from_tensors(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """The whole table inside the dataset, with no function to trace."""
    block = next(source.blocks(source.records))
    table = {name: as_array(values) for name, values in block.items()}
    dataset = tf.data.Dataset.from_tensor_slices(table)
    if shuffle:
        dataset = dataset.shuffle(source.records, seed)
    return dataset.batch(batch_size).prefetch(PREFETCH) if batch_size else dataset


def _from_blocks(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Blocks from a Python generator, so that the source need not fit in memory."""
    columns = source.plan.columns
    uneven = any(column.is_image and None in column.shape for column in columns)
    ragged = any(column.is_list for column in columns)
    rows = whole_batches(source.block_rows, batch_size)
    # `step` rows cross into TensorFlow at a time.
    if uneven:
        step = 1  # images of different sizes make no one array
    elif ragged and batch_size:
        step = batch_size  # `rebatch` cannot cut ragged tensors
    else:
        step = rows
    ahead = 2 if uneven else 2 * rows // step  # so that the next block is made while one is used
    packing = Packing(columns)

    def generate(epoch_seed: np.ndarray | None = None) -> Iterator[tuple[Any, ...]]:
        for block in source.blocks(rows, None if epoch_seed is None else int(epoch_seed)):
            for start in range(0, len(block[columns[0].name]), step):
                yield packing.pack(block, slice(start, start + step))

    @no_autograph
    def epoch(epoch_seed: tf.Tensor | None = None) -> tf.data.Dataset:
        args = () if epoch_seed is None else (epoch_seed,)
        signature = packing.signature
        return tf.data.Dataset.from_generator(generate, args=args, output_signature=signature)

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
