"""Typed rows as a dataset: from tensors if they fit in memory, and otherwise from a generator."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import tensorflow as tf

from ...records.schema import Column
from ..chunks import NAME
from ..rows import Rows
from ..store import joined
from .tensors import Table, Vocabularies, gather, looked_up, numbered_tensors, tensors

PREFETCH = 8  # batches
_FEW_ROWS = 4000  # tracing a gather costs a millisecond a column, which so few never earn back
_FEW_VALUES = 4_000_000  # in all. A shuffle's buffer, and so each checkpoint, holds them again
_FEW_CELLS = 128  # in a batch
_VALUES_PER_GATHER = 250_000
_UNBATCHED_ROWS = 256  # are gathered at a time

no_autograph = tf.autograph.experimental.do_not_convert  # nothing here branches on a tensor


def from_rows(
    rows: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    if rows.is_in_memory:
        frame = joined(map(rows.store.get, rows.pieces))
        table, vocabularies = numbered_tensors(frame, rows.plan.columns)
        return from_table(table, vocabularies, rows.records, batch_size, shuffle, seed)
    chunks = _from_generator(rows, whole_batches(rows.chunk_rows, batch_size), shuffle, seed)
    dataset = _in_batches(chunks, rows.plan.columns, batch_size) if batch_size else chunks.unbatch()
    if not rows.open_media:  # which may yet find damage to skip
        dataset = with_length(dataset, math.ceil(rows.records / (batch_size or 1)))
    # This comes last, or TensorFlow adds a second prefetch of its own.
    return dataset.prefetch(PREFETCH) if batch_size else dataset


def from_table(
    table: Table,
    vocabularies: Vocabularies,
    count: int,
    batch_size: int | None,
    shuffle: bool,
    seed: int | None,
) -> tf.data.Dataset:
    """TensorFlow's operations alone, so that it can be checkpointed or sent to a service."""
    if _is_quicker_in_slices(table, count, batch_size or 1, shuffle):
        dataset = tf.data.Dataset.from_tensor_slices(looked_up(table, vocabularies))
        if _is_large(table, count):
            dataset = with_length(_unhashed(dataset), count)
        dataset = dataset.shuffle(count, seed) if shuffle else dataset
        return dataset.batch(batch_size).prefetch(PREFETCH) if batch_size else dataset

    step = _rows_per_gather(table, batch_size)
    dataset = _gathered(table, vocabularies, count, step, shuffle, seed)
    if not batch_size:
        return with_length(dataset.unbatch(), count)
    if step > batch_size:
        dataset = rebatched(dataset, batch_size)
    return with_length(dataset, math.ceil(count / batch_size)).prefetch(PREFETCH)


def _is_quicker_in_slices(table: Table, count: int, batch_size: int, shuffle: bool) -> bool:
    """Slices cost time for each cell. A gather costs time to trace, and copies each value again."""
    if _has_lists(table) or (shuffle and _is_large(table, count)):
        return False
    is_narrow = batch_size * len(table) <= _FEW_CELLS and not _is_large(table, count)
    return count <= _FEW_ROWS or (is_narrow and not shuffle)


def _rows_per_gather(table: Table, batch_size: int | None) -> int:
    """Each gather has a cost of its own, so many small batches are gathered at once."""
    if _has_lists(table):  # which `rebatch` cannot cut
        return batch_size or _UNBATCHED_ROWS
    return whole_batches(_VALUES_PER_GATHER // _values_in_a_row(table), batch_size)


def _unhashed(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """The same, less the wait of a first iterator, which hashes every tensor of its pipeline.

    That takes a second for each gigabyte, and passes over a dataset that only a function reads.
    """
    return tf.data.Dataset.range(1).flat_map(no_autograph(lambda _: dataset))


def _is_large(table: Table, count: int) -> bool:
    return count * _values_in_a_row(table) > _FEW_VALUES


def _has_lists(table: Table) -> bool:
    return any(isinstance(values, tf.RaggedTensor) for values in table.values())


def _values_in_a_row(table: Table) -> int:
    return sum(math.prod(values.shape[1:]) for values in table.values())


def _gathered(
    table: Table, vocabularies: Vocabularies, count: int, step: int, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """The rows, `step` at a time. Shuffling their numbers at once beats `Dataset.shuffle`."""
    # Numbers come through a dataset that only `epoch` reads, for the reason in `_unhashed`.
    # Strings do not, since each stage would count the bytes of every one at every step.
    numeric = {name: values for name, values in table.items() if values.dtype != tf.string}
    tables = tf.data.Dataset.from_tensors(numeric or {NAME: 0}).repeat()  # it cannot be empty

    @no_autograph
    def epoch(epoch_seed: tf.Tensor) -> tf.data.Dataset:
        numbers = tf.range(count, dtype=tf.int64)
        if shuffle:
            numbers = tf.random.experimental.stateless_shuffle(numbers, tf.stack([epoch_seed, 0]))
        # With its length hidden, a batch has the same spec whether or not the last one is short.
        numbers = tf.raw_ops.PlaceholderWithDefault(input=numbers, shape=[None])
        return tf.data.Dataset.zip(tables, tf.data.Dataset.from_tensors(numbers).rebatch(step))

    @no_autograph
    def step_of_rows(from_dataset: Table, rows: tf.Tensor) -> Table:
        columns = {name: from_dataset.get(name, values) for name, values in table.items()}
        return looked_up(_gather(columns, rows), vocabularies)

    start = _epoch_seed(seed) if shuffle else tf.data.Dataset.range(1)
    return start.flat_map(epoch).map(step_of_rows)


@no_autograph
def _gather(table: Table, rows: tf.Tensor) -> Table:
    return {name: gather(values, rows) for name, values in table.items()}


def _epoch_seed(seed: int | None) -> tf.data.Dataset:
    """One number, seeded as `Dataset.shuffle` is: anew for each epoch, and by `set_seed` too."""
    return tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)


def rebatched(chunks: tf.data.Dataset, batch_size: int) -> tf.data.Dataset:
    """tf.distribute takes a closing `rebatch` for its own and undoes it, so `take` follows it."""
    return chunks.rebatch(batch_size).take(-1)


def with_length(dataset: tf.data.Dataset, length: int) -> tf.data.Dataset:
    return dataset.apply(tf.data.experimental.assert_cardinality(length))


def _from_generator(rows: Rows, step: int, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    """The rows, `step` at a time, since Python is slow to hand over each small batch."""
    columns = rows.plan.columns
    signature = {column.name: _spec(column) for column in columns}

    def generate(epoch_seed: np.ndarray | None = None) -> Iterator[Table]:
        for frame in rows.chunks(step, None if epoch_seed is None else int(epoch_seed)):
            yield tensors(frame, columns)

    @no_autograph
    def epoch(epoch_seed: tf.Tensor | None = None) -> tf.data.Dataset:
        args = () if epoch_seed is None else (epoch_seed,)
        return tf.data.Dataset.from_generator(generate, args=args, output_signature=signature)

    return (_epoch_seed(seed).flat_map(epoch) if shuffle else epoch()).prefetch(1)


def _in_batches(chunks: tf.data.Dataset, columns: list[Column], batch_size: int) -> tf.data.Dataset:
    """By `rebatch`, which is quicker than a gather for each batch but cannot cut lists."""
    lists = [column.name for column in columns if column.varies_in_length]
    if not lists:
        return rebatched(chunks, batch_size)

    @no_autograph
    def cut(table: Table) -> tf.data.Dataset:
        row_numbers = tf.data.Dataset.range(table[lists[0]].nrows())
        return row_numbers.batch(batch_size).map(partial(_gather, table))

    return chunks.flat_map(cut)


def _spec(column: Column) -> tf.TypeSpec:
    if column.varies_in_length:
        return tf.RaggedTensorSpec([None, *column.shape], column.dtype, ragged_rank=1)
    return tf.TensorSpec([None, *column.shape], column.dtype)


def whole_batches(rows: int, batch_size: int | None) -> int:
    """`rows`, rounded down to whole batches, but to no less than one."""
    return max(1, rows // (batch_size or 1)) * (batch_size or 1)


def batched(
    elements: tf.data.Dataset, columns: list[Column], batch_size: int | None
) -> tf.data.Dataset:
    """Single records, whose images were decoded one by one, as `from_table` would give them."""
    is_uneven = any(column.is_uneven for column in columns)
    if batch_size:
        return elements.ragged_batch(batch_size).prefetch(2)
    # Lists go through a batch, so that they are ragged whoever batches them next.
    has_lists = any(column.is_list for column in columns)
    return elements.ragged_batch(1).unbatch() if has_lists and not is_uneven else elements


def for_one_pass(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Untuned, since at its end a pass waits for the autotuner to wake, for up to as long again."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)
