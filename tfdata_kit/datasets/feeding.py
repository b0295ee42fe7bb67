"""Parsed rows as a dataset: Python hands over large blocks, and TensorFlow cuts them to size."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from ..sources.blocks import Block, Lists, Rows
from .batching import as_written, cut, whole_batches


def from_rows(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    if (table := source.spool.array()) is None:
        dataset = _from_blocks(source, batch_size, shuffle, seed)
    else:
        dataset = _from_memory(source, table, batch_size, shuffle, seed)
    length = math.ceil(source.records / (batch_size or 1))
    return dataset.apply(tf.data.experimental.assert_cardinality(length))


def _epochs(epoch: Callable[..., tf.data.Dataset], seed: int | None) -> tf.data.Dataset:
    """Seeded as `Dataset.shuffle` is: anew for each epoch, and by `tf.random.set_seed` too."""
    return tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1).flat_map(epoch)


def _from_memory(
    source: Rows, table: np.ndarray, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Any block can be picked from one array, which spares a generator's set-up and copies."""
    columns, count = source.columns, source.records
    rows = whole_batches(source.block_rows // 4, batch_size)

    @lru_cache(maxsize=8)
    def order(epoch_seed: int) -> np.ndarray:
        return np.random.default_rng(epoch_seed).permutation(count) if shuffle else np.arange(count)

    def pick(epoch_seed: np.ndarray, start: np.ndarray) -> list[np.ndarray]:
        picked = order(int(epoch_seed))[start : start + rows]
        return [*map(_aligned, source.finish(table.take(picked)).values())]

    @as_written
    def epoch(epoch_seed: tf.Tensor) -> tf.data.Dataset:
        @as_written
        def block(start: tf.Tensor) -> dict[str, tf.Tensor]:
            parts = tf.numpy_function(pick, [epoch_seed, start], [c.dtype for c in columns])
            pairs = zip(columns, tf.nest.flatten(parts), strict=True)
            return {c.name: tf.ensure_shape(part, [None, *c.shape]) for c, part in pairs}

        return tf.data.Dataset.range(0, count, rows).map(block)

    blocks = _epochs(epoch, seed) if shuffle else tf.data.Dataset.range(1).flat_map(epoch)
    return cut(blocks.prefetch(2), batch_size, ragged=False)


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a multiple of 64 bytes, which TensorFlow need not copy again."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % 64)
    copy[:] = array
    return copy


def _from_blocks(
    source: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Any source, through a generator."""
    columns = source.columns
    uneven = any(column.is_image and None in column.shape for column in columns)
    ragged = any(column.is_list for column in columns)
    rows = whole_batches(source.block_rows, batch_size)
    step = 1 if uneven else batch_size if ragged and batch_size else rows

    # Each tensor that crosses from Python has a fixed cost, so like arrays cross end to end.
    specs = []
    for column in columns:
        specs.append(tf.TensorSpec([None, *column.shape[column.is_list :]], column.dtype))
        specs += [tf.TensorSpec([None], tf.int64)] * column.is_list
    alike = {spec: [n for n, other in enumerate(specs) if other == spec] for spec in specs}

    def generate(*epoch_seed: np.ndarray) -> Iterator[tuple[Any, ...]]:
        for block in source.blocks(rows, *map(int, epoch_seed)):
            for start in range(0, len(block[columns[0].name]), step):
                arrays = list(_arrays(block, slice(start, start + step)))
                groups = ([arrays[n] for n in group] for group in alike.values())
                joined = (np.concatenate(group) if group[1:] else group[0] for group in groups)
                yield np.array([len(array) for array in arrays], np.int64), *joined

    @as_written
    def assemble(lengths: tf.Tensor, *joined: tf.Tensor) -> dict[str, Any]:
        tensors: dict[int, tf.Tensor] = {}
        for group, values in zip(alike.values(), joined, strict=True):
            tensors.update(zip(group, tf.split(values, tf.gather(lengths, group)), strict=True))
        parts = (tf.ensure_shape(tensors[n], spec.shape) for n, spec in enumerate(specs))
        return {
            column.name: tf.RaggedTensor.from_row_splits(next(parts), next(parts), validate=False)
            if column.is_list
            else next(parts)
            for column in columns
        }

    @as_written
    def epoch(*epoch_seed: tf.Tensor) -> tf.data.Dataset:
        signature = tf.TensorSpec([len(specs)], tf.int64), *alike
        return tf.data.Dataset.from_generator(generate, args=epoch_seed, output_signature=signature)

    dataset = (_epochs(epoch, seed) if shuffle else epoch()).prefetch(2).map(assemble).prefetch(2)
    if not uneven:
        return cut(dataset, batch_size, ragged)
    dataset = dataset.unbatch().map(lambda row: row)  # which turns lists into plain tensors
    return dataset.ragged_batch(batch_size) if batch_size else dataset


def _arrays(block: Block, rows: slice) -> Iterator[np.ndarray]:
    for values in block.values():
        part = values[rows]
        yield from (part.values, part.splits) if isinstance(part, Lists) else [np.asarray(part)]
