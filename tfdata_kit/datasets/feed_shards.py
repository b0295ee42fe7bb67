"""Checked TFRecord files as a dataset."""

import math
from typing import Any

import tensorflow as tf

from ..sources.blocks import BLOCK_BYTES
from .batching import cut_into_batches, no_autograph, whole_batches
from .shards import Shards

SHUFFLE_BYTES = 96 << 20  # of serialized records; all 70,000 MNIST digits fit
RECORD_OVERHEAD = 300  # about what TensorFlow adds to each record that it holds
MAX_STREAMS = 16  # places that are read at once while shuffling
BLOCK_ROWS = 1024


def from_shards(
    shards: Shards, batch_size: int | None = None, shuffle: bool = False, seed: int | None = None
) -> tf.data.Dataset:
    """TensorFlow ops alone, so that it can be checkpointed or sent to a tf.data service."""
    parser = shards.schema.parser

    @no_autograph
    def parse(serialized: tf.Tensor) -> dict[str, Any]:
        return shards.schema.parse(serialized)

    records = _shuffled(shards, seed) if shuffle else _in_order(shards)
    shapes: list[Any] = [decoding.shape for decoding in parser.decodings.values()]
    if any(None in shape for shape in shapes):  # images of different sizes are parsed one by one
        dataset = records.map(parse, num_parallel_calls=tf.data.AUTOTUNE)
        return dataset.ragged_batch(batch_size).prefetch(1) if batch_size else dataset
    fields = [*parser.features.values(), *(parser.feature_lists or {}).values()]
    ragged = any(field.shape is None for field in fields)
    decoded_bytes = sum(map(math.prod, shapes))
    row_bytes = max(shards.record_bytes // shards.records, decoded_bytes, 1)
    rows = whole_batches(min(BLOCK_ROWS, BLOCK_BYTES // row_bytes), batch_size)
    blocks = records.batch(batch_size if ragged and batch_size else rows)
    return cut_into_batches(blocks.map(parse, num_parallel_calls=2), batch_size, ragged)


def _in_order(shards: Shards) -> tf.data.Dataset:
    names = [bytes(shard.path.absolute()) for shard in shards.files]
    compressions = [shard.compression for shard in shards.files]
    if len(set(compressions)) == 1:
        return tf.data.TFRecordDataset(names, compressions[0])
    files = tf.data.Dataset.from_tensor_slices((names, compressions))
    return files.flat_map(tf.data.TFRecordDataset)


def _shuffled(shards: Shards, seed: int | None) -> tf.data.Dataset:
    size = shards.record_bytes // shards.records + RECORD_OVERHEAD
    held = min(shards.records, SHUFFLE_BYTES // size + 1)
    # What outgrows the buffer is read from many places at once, in case it is sorted by class.
    streams = 1 if held == shards.records else min(MAX_STREAMS, 4 * shards.records // held)
    step = math.ceil(shards.records / streams)
    stretches = [
        (bytes(shard.path.absolute()), shard.compression, start, min(step, shard.records - start))
        for shard in shards.files
        for start in range(0, shard.records, step)
    ]

    @no_autograph
    def read(name: Any, compression: Any, start: Any, count: Any) -> tf.data.Dataset:
        records = tf.data.TFRecordDataset(name, compression)
        if len(stretches) == len(shards.files):  # each is a whole file
            return records
        return records.skip(tf.cast(start, tf.int64)).take(tf.cast(count, tf.int64))

    names, compressions, starts, counts = map(list, zip(*stretches, strict=True))
    places = tf.data.Dataset.from_tensor_slices((names, compressions, starts, counts))
    cycle = 1 if streams == 1 else min(len(stretches), 4 * MAX_STREAMS)
    if cycle > 1:
        places = places.shuffle(len(stretches), seed)
    return places.interleave(read, cycle).shuffle(held, seed)
