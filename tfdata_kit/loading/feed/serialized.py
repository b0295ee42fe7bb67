"""The records of TFRecord files as a dataset of their bytes, in order or shuffled."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
import tensorflow as tf

from ...records import manifest as manifests
from ...records.offsets import record_offsets
from ...records.schema import Column
from ..chunks import CHUNK_BYTES
from ..plan import Plan
from ..rows import Rows
from ..shards.shards import Shards
from . import feed
from .feed import no_autograph

SHUFFLE_BYTES = 96 << 20  # of serialized records; all 70,000 MNIST digits fit
RECORD_OVERHEAD = 300  # about what TensorFlow adds to each record that it holds
MAX_STREAMS = 16  # places that are read at once while shuffling
_STREAMS_PER_BUFFER = 4  # for each time that the source would fill the buffer
_MOST_OPEN_FILES = 64
_MOST_FILTERED_AT_ONCE = 256  # records


class Stretch(NamedTuple):
    """Records that follow one another in a file. In the dataset, each field is a tensor."""

    file: bytes
    compression: str
    offset: int  # in bytes, at which to start reading
    skip: int  # records to pass over after that, since a compressed file has no offsets
    records: int
    first: int  # the position of its first record among those of all the files


def serialized_records(shards: Shards, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    """Each record that comes out, once. Files are read where they lie, unless they are damaged."""
    if not shards.is_whole:
        return _copied(shards, shuffle, seed)
    record_size = shards.record_bytes // shards.stored_records + RECORD_OVERHEAD
    buffer_size = min(shards.records, SHUFFLE_BYTES // record_size + 1)
    # What outgrows the buffer is read from many places at once, in case it is sorted by class.
    is_large = shuffle and buffer_size < shards.records
    streams = _STREAMS_PER_BUFFER * shards.records // buffer_size if is_large else 1
    streams = min(streams, MAX_STREAMS)
    stretches = _stretches(shards, math.ceil(shards.stored_records / streams))
    read = _reader(shards, stretches, min(_MOST_FILTERED_AT_ONCE, CHUNK_BYTES // record_size + 1))
    files, compressions, *numbers = map(list, zip(*stretches, strict=True))
    dataset = tf.data.Dataset.from_tensor_slices(
        (files, compressions, *np.array(numbers, np.int64))
    )
    if is_large:
        cycle_length = min(len(stretches), _MOST_OPEN_FILES)
        dataset = dataset.shuffle(len(stretches), seed).interleave(read, cycle_length)
    else:
        dataset = dataset.flat_map(read)
    return dataset.shuffle(buffer_size, seed) if shuffle else dataset


def _copied(shards: Shards, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    """TensorFlow's reader cannot get past damage, so the intact records are kept as a table."""
    frames = (pl.DataFrame({"record": list(block.values())}) for _, block in shards.serialized())
    rows = Rows.of(Plan([Column("record", "string")]), frames)
    return feed.from_rows(rows, None, shuffle, seed).map(no_autograph(lambda row: row["record"]))


def _stretches(shards: Shards, most_records: int) -> list[Stretch]:
    stretches = []
    first = 0
    for shard in shards.files.values():
        starts = range(0, shard.records, most_records)
        has_offsets = len(starts) > 1 and not shard.compression
        offsets = record_offsets(shard.path, starts) if has_offsets else [0] * len(starts)
        for start, offset in zip(starts, offsets, strict=True):
            records = min(most_records, shard.records - start)
            skip = 0 if has_offsets else start
            file = bytes(shard.path.absolute())
            stretches.append(Stretch(file, shard.compression, offset, skip, records, first + start))
        first += shard.records
    return stretches


def _reader(
    shards: Shards, stretches: list[Stretch], at_once: int
) -> Callable[..., tf.data.Dataset]:
    """A function from the fields of a stretch to its records, less those that are left out."""
    are_whole_files = len(stretches) <= len(shards.files)
    require_unchanged = _manifest_guard(shards)
    is_kept = tf.constant(_is_kept(shards)) if shards.dropped else None

    @no_autograph
    def read(*fields: tf.Tensor) -> tf.data.Dataset:
        stretch = Stretch(*fields)
        with tf.control_dependencies(require_unchanged()):
            file = tf.identity(stretch.file)
        if are_whole_files:
            records = tf.data.TFRecordDataset(file, stretch.compression)
        else:
            records = _from_offset(file, stretch).skip(stretch.skip).take(stretch.records)
        # Without this, a file that was cut since it was loaded would end early in silence.
        records = feed.with_length(records, stretch.records)
        if is_kept is None:
            return records

        @no_autograph
        def kept(number: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
            start = stretch.first + number * at_once
            return tf.boolean_mask(batch, is_kept[start : start + tf.size(batch, tf.int64)])

        return records.batch(at_once).enumerate().map(kept).unbatch()

    return read


def _from_offset(file: tf.Tensor, stretch: Stretch) -> tf.data.Dataset:
    """`TFRecordDataset` has no argument for the offset that its operation takes."""
    variant = tf.raw_ops.TFRecordDatasetV2(
        filenames=[file],
        compression_type=stretch.compression,
        buffer_size=256 << 10,
        byte_offsets=[stretch.offset],
    )
    return tf.data.experimental.from_variant(variant, tf.TensorSpec([], tf.string))


def _is_kept(shards: Shards) -> np.ndarray:
    """For each record of all the files, whether it comes out."""
    by_file = {part: np.ones(shard.records, bool) for part, shard in shards.files.items()}
    for part, numbers in shards.dropped.items():
        by_file[part][numbers] = False
    return np.concatenate(list(by_file.values()))


def _manifest_guard(shards: Shards) -> Callable[[], list[tf.Operation]]:
    """Makes the operations that fail if a folder has been converted again since it was loaded."""
    if not shards.manifest:
        return list
    path = (shards.manifest.folder / manifests.NAME).absolute()
    as_loaded = path.read_bytes()
    message = f"{ascii(str(path.parent))} has changed since it was loaded. Load it again."
    return lambda: [tf.Assert(tf.io.read_file(bytes(path)) == as_loaded, [message])]
