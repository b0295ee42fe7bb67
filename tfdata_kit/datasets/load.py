"""`load`: any source as a `tf.data.Dataset` of dicts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from .. import paths
from ..sources.blocks import BLOCK_BYTES, Block, Lists, Source
from ..sources.options import Damage, Layout, is_count, require
from .catalog import Catalog
from .shards import Shards

SHUFFLE_BYTES = 96 << 20  # of serialized records; all 70,000 MNIST digits fit
RECORD_OVERHEAD = 300  # about what TensorFlow adds to each record that it holds
MAX_STREAMS = 16  # places that are read at once while shuffling
BLOCK_ROWS = 1024
PREFETCH = 8  # batches

_as_written = tf.autograph.experimental.do_not_convert  # nothing here branches on a tensor


def load(
    source: paths.Source,
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    split: str | Sequence[str] | None = None,
    on_damage: str = "error",
    verify: bool = True,
    **layout: Any,
) -> tf.data.Dataset:
    """One epoch of a CSV, table, image folder, IDX, NPZ or TFRecord source, as dicts of tensors.

    The call reads the whole source once, so types hold for every row and damage stops it here, with
    the file and the place. With `on_damage="skip"` it keeps what can be read and warns of the rest.
    `verify=False` leaves the checksums and images of TFRecords for TensorFlow to meet later.

    The dataset has three more attributes: `records`, `skipped`, and `class_names` (a list or None).

    `layout` says what cannot be told from the file: `delimiter`, `header`, `columns`, `label`,
    `shape`, `types`, `lists`, `defaults`, `decimal`, `images`, `fetch_seconds` and `fetch_bytes`.

    >>> digits = kit.load(kit.sample("val.csv"), batch_size=32, shuffle=True, seed=0)
    >>> batch = next(iter(digits))
    >>> batch["image"].shape, batch["image"].dtype, digits.records
    (TensorShape([32, 28, 28, 1]), tf.uint8, 1000)
    >>> clicks = kit.load(kit.sample("clicks.txt"), batch_size=2, label=16)
    >>> next(iter(clicks))["column_15"].to_list()
    [[b'best', b'review'], []]
    """
    require(batch_size is None or is_count(batch_size), "batch_size", batch_size, "1 or more")
    require(shuffle in (True, False), "shuffle", shuffle, "True or False")
    require(seed is None or hasattr(seed, "__index__"), "seed", seed, "a whole number")
    damage = Damage(on_damage)
    opened = Catalog.of(source).open(split, Layout.of(layout), damage, verify)
    damage.report()
    size = int(batch_size) if batch_size else None
    if isinstance(opened, Source):
        reader = _from_blocks if opened.spool.array() is None else _from_memory
        length = tf.data.experimental.assert_cardinality(math.ceil(opened.records / (size or 1)))
        dataset = reader(opened, size, shuffle, seed).apply(length)
    else:
        dataset = from_shards(opened, size, shuffle, seed)
    dataset.records, dataset.skipped = opened.records, damage.skipped
    dataset.class_names = opened.class_names
    return dataset


def _epochs(epoch: Callable[..., tf.data.Dataset], seed: int | None) -> tf.data.Dataset:
    """Seeded as `Dataset.shuffle` is: anew for each epoch, and by `tf.random.set_seed` too."""
    return tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1).flat_map(epoch)


def _from_memory(
    source: Source, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Any block can be picked from one array, which spares a generator's set-up and copies."""
    columns, count = source.columns, source.records
    table: Any = source.spool.array()
    rows = _whole_batches(source.block_rows // 4, batch_size)

    @lru_cache(maxsize=8)
    def order(epoch_seed: int) -> np.ndarray:
        return np.random.default_rng(epoch_seed).permutation(count) if shuffle else np.arange(count)

    def pick(epoch_seed: np.ndarray, start: np.ndarray) -> list[np.ndarray]:
        picked = order(int(epoch_seed))[start : start + rows]
        return [*map(_aligned, source.finish(table.take(picked)).values())]

    @_as_written
    def epoch(epoch_seed: tf.Tensor) -> tf.data.Dataset:
        @_as_written
        def block(start: tf.Tensor) -> dict[str, tf.Tensor]:
            parts = tf.numpy_function(pick, [epoch_seed, start], [c.dtype for c in columns])
            pairs = zip(columns, tf.nest.flatten(parts), strict=True)
            return {c.name: tf.ensure_shape(part, [None, *c.shape]) for c, part in pairs}

        return tf.data.Dataset.range(0, count, rows).map(block)

    blocks = _epochs(epoch, seed) if shuffle else tf.data.Dataset.range(1).flat_map(epoch)
    return _cut(blocks.prefetch(2), batch_size, ragged=False)


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a multiple of 64 bytes, which TensorFlow need not copy again."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % 64)
    copy[:] = array
    return copy


def _from_blocks(
    source: Source, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Python hands over a few large blocks, and TensorFlow cuts them to size."""
    columns = source.columns
    uneven = any(column.is_image and None in column.shape for column in columns)
    ragged = any(column.is_list for column in columns)
    rows = _whole_batches(source.block_rows, batch_size)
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

    @_as_written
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

    @_as_written
    def epoch(*epoch_seed: tf.Tensor) -> tf.data.Dataset:
        signature = tf.TensorSpec([len(specs)], tf.int64), *alike
        return tf.data.Dataset.from_generator(generate, args=epoch_seed, output_signature=signature)

    dataset = (_epochs(epoch, seed) if shuffle else epoch()).prefetch(2).map(assemble).prefetch(2)
    if not uneven:
        return _cut(dataset, batch_size, ragged)
    dataset = dataset.unbatch().map(lambda row: row)  # which turns lists into plain tensors
    return dataset.ragged_batch(batch_size) if batch_size else dataset


def _arrays(block: Block, rows: slice) -> Iterator[np.ndarray]:
    for values in block.values():
        part = values[rows]
        yield from (part.values, part.splits) if isinstance(part, Lists) else [np.asarray(part)]


def from_shards(
    shards: Shards, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """TensorFlow ops alone, so that it can be checkpointed or sent to a tf.data service."""
    parser = shards.schema.parser

    @_as_written
    def parse(serialized: tf.Tensor) -> dict[str, Any]:
        parsed = parser.parse(serialized)
        return {
            name: parsed[name].with_row_splits_dtype(tf.int64)
            if isinstance(parsed[name], tf.RaggedTensor)
            else parsed[name]
            for name in shards.schema.columns
        }

    records = _serialized(shards, shuffle, seed)
    shapes: list[Any] = [decoding.shape for decoding in parser.decodings.values()]
    if any(None in shape for shape in shapes):
        dataset = records.map(parse, num_parallel_calls=tf.data.AUTOTUNE)
        return dataset.ragged_batch(batch_size) if batch_size else dataset
    fields = [*parser.features.values(), *(parser.feature_lists or {}).values()]
    ragged = any(field.shape is None for field in fields)
    row_bytes = max(shards.record_bytes // shards.records, sum(map(math.prod, shapes)), 1)
    rows = _whole_batches(min(BLOCK_ROWS, BLOCK_BYTES // row_bytes), batch_size)
    blocks = records.batch(batch_size if ragged and batch_size else rows)
    return _cut(blocks.map(parse, num_parallel_calls=2), batch_size, ragged)


def _serialized(shards: Shards, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    files = [(str(one.path.absolute()), one.compression, one.records) for one in shards.files]
    if not shuffle:
        names, compressions, _ = map(list, zip(*files, strict=True))
        if len(set(compressions)) == 1:
            return tf.data.TFRecordDataset(names, compressions[0])
        return tf.data.Dataset.from_tensor_slices((names, compressions)).flat_map(
            tf.data.TFRecordDataset
        )
    size = shards.record_bytes // shards.records + RECORD_OVERHEAD
    held = min(shards.records, SHUFFLE_BYTES // size + 1)
    # What outgrows the buffer is read from many places at once, in case it is sorted by class.
    streams = 1 if held == shards.records else min(MAX_STREAMS, 4 * shards.records // held)
    step = math.ceil(shards.records / streams)
    stretches = [
        (name, compression, start, min(step, count - start))
        for name, compression, count in files
        for start in range(0, count, step)
    ]

    @_as_written
    def read(name: Any, compression: Any, start: Any, count: Any) -> tf.data.Dataset:
        records = tf.data.TFRecordDataset(name, compression)
        if len(stretches) == len(files):
            return records
        return records.skip(tf.cast(start, tf.int64)).take(tf.cast(count, tf.int64))

    places = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*stretches, strict=True))))
    cycle = 1 if streams == 1 else min(len(stretches), 4 * MAX_STREAMS)
    places = places.shuffle(len(stretches), seed) if cycle > 1 else places
    return places.interleave(read, cycle).shuffle(held, seed)


def _whole_batches(rows: int, batch_size: int | None) -> int:
    return max(1, rows // (batch_size or 1)) * (batch_size or 1)


def _cut(blocks: tf.data.Dataset, batch_size: int | None, ragged: bool) -> tf.data.Dataset:
    """Blocks as rows or batches. Ragged ones, which `rebatch` cannot cut, are batches already."""
    if batch_size is None:
        return blocks.unbatch()
    # tf.distribute takes a closing `rebatch` for its own and undoes it, so `take` stands after it.
    return (blocks if ragged else blocks.rebatch(batch_size).take(-1)).prefetch(PREFETCH)
