"""TFRecord files as a dataset."""

import math
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import polars as pl
import tensorflow as tf

from ...records import manifest as manifests
from ...records.schema import Column
from .. import store
from ..chunks import CHUNK_BYTES, CORES
from ..log import Log
from ..plan import Plan
from ..rows import Rows
from ..shards.shards import Shards
from . import feed
from .feed import Table, no_autograph
from .feed_images import tried

SHUFFLE_BYTES = 96 << 20  # of serialized records; all 70,000 MNIST digits fit
RECORD_OVERHEAD = 300  # about what TensorFlow adds to each record that it holds
MAX_STREAMS = 16  # places that are read at once while shuffling
CHUNK_ROWS = 1024


def from_shards(
    shards: Shards, batch_size: int | None = None, shuffle: bool = False, seed: int | None = None
) -> tf.data.Dataset:
    """TensorFlow's operations alone, so that it can be checkpointed or sent to a service."""
    records = _records(shards, shuffle, seed)
    columns, parse = shards.plan.columns, no_autograph(shards.schema.parse)
    if _is_one_by_one(shards):
        return feed.batched(records.map(parse, tf.data.AUTOTUNE), columns, batch_size)
    rows = feed.whole_batches(min(CHUNK_ROWS, CHUNK_BYTES // _row_bytes(shards)), batch_size)
    if batch_size and any(None in column.shape for column in columns):  # which `rebatch` cannot cut
        return records.batch(batch_size).map(parse, CORES).prefetch(feed.PREFETCH)
    chunks = records.batch(rows).map(parse, CORES)
    if batch_size is None:
        return chunks.unbatch()
    # tf.distribute takes a closing `rebatch` for its own and undoes it, so `take` stands after it.
    return chunks.rebatch(batch_size).take(-1).prefetch(feed.PREFETCH)


def checked(shards: Shards, log: Log, may_hold: bool) -> tuple[Shards, Table | None]:
    """The records whose images decode, and all their tensors if those fit in memory.

    A converted folder was checked as it was written, and is always read from its files.
    """
    if shards.manifest:
        return shards, None
    decodings = shards.schema.parser.decodings
    images = [name for name, decoding in decodings.items() if decoding.method == "image"]
    is_even = not any(column.is_uneven for column in shards.plan.columns)
    most = feed.HELD_BYTES if images else store.MEMORY_BYTES
    hold = may_hold and is_even and _row_bytes(shards) * shards.records <= most
    if not images and hold:
        batches = from_shards(shards, 8 * CHUNK_ROWS)
        return shards, feed.held(batches, batches.element_spec, shards.records)
    if not images:
        return shards, None

    def only_try(record: tf.Tensor) -> Table:
        """A JPEG is decoded at an eighth of its size."""
        parser = shards.schema.parser
        single = [name for name in images if shards.plan.by_name[name].media]
        rest = {name: one for name, one in decodings.items() if name not in single}
        row = replace(parser, decodings=rest).parse(record)
        return {
            name: tf.io.decode_jpeg(row[name], ratio=8) if name in single else row[name]
            for name in images
        }

    function = shards.schema.parse if hold else only_try
    bad, table = tried(
        _records(shards, False, None), function, shards.records, _row_bytes(shards), hold
    )
    places = list(compress(chain.from_iterable(shards.serialized()), bad)) if bad.any() else []
    for place in places:
        name, _, number = place.rpartition(":")
        fault = f"{' or '.join(map(repr, images))} is not an image that can be decoded"
        log.damage(place, f"{shards.files[name].path}, record {number}: {fault}.")
    shards = replace(shards, dropped=shards.dropped | set(places))
    log.stop_at_damage(shards.records)
    if not shards.records:
        raise log.no_rows_error("The source")
    return shards, table if hold else None


def _is_one_by_one(shards: Shards) -> bool:
    """Whether the operations that decode a record take only one."""
    decodings = shards.schema.parser.decodings.values()
    return any(None in one.shape or one.method in ("image", "float_png") for one in decodings)


def _row_bytes(shards: Shards) -> int:
    decodings = shards.schema.parser.decodings.values()
    decoded = sum(Column("", "", one.shape).size * tf.as_dtype(one.dtype).size for one in decodings)
    return max(shards.record_bytes // shards.records, decoded, 1)


def _records(shards: Shards, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    if shards.is_whole and not shards.dropped:
        return _shuffled(shards, seed) if shuffle else _in_order(shards)
    # TensorFlow's reader cannot pass over a record, so the others are kept as a table of their own.
    frames = (pl.DataFrame({"record": list(some.values())}) for some in shards.serialized())
    rows = Rows.of(Plan([Column("record", "string")]), frames)
    return feed.from_rows(rows, None, shuffle, seed).map(no_autograph(lambda row: row["record"]))


def _reader(shards: Shards) -> Any:
    """Opens a file, unless its folder has been converted again since it was loaded."""
    if not shards.manifest:
        return no_autograph(lambda name, compression: tf.data.TFRecordDataset(name, compression))
    path = (shards.manifest.folder / manifests.NAME).absolute()
    as_loaded = path.read_bytes()
    message = f"{ascii(str(path.parent))} has changed since it was loaded. Load it again."

    @no_autograph
    def read(name: tf.Tensor, compression: tf.Tensor) -> tf.data.Dataset:
        is_the_same = tf.Assert(tf.io.read_file(bytes(path)) == as_loaded, [message])
        with tf.control_dependencies([is_the_same]):
            return tf.data.TFRecordDataset(tf.identity(name), compression)

    return read


def _in_order(shards: Shards) -> tf.data.Dataset:
    names = [bytes(shard.path.absolute()) for shard in shards.files.values()]
    compressions = [shard.compression for shard in shards.files.values()]
    return tf.data.Dataset.from_tensor_slices((names, compressions)).flat_map(_reader(shards))


def _shuffled(shards: Shards, seed: int | None) -> tf.data.Dataset:
    size = shards.record_bytes // shards.records + RECORD_OVERHEAD
    held = min(shards.records, SHUFFLE_BYTES // size + 1)
    # What outgrows the buffer is read from many places at once, in case it is sorted by class.
    streams = 1 if held == shards.records else min(MAX_STREAMS, 4 * shards.records // held)
    if streams == 1:
        return _in_order(shards).shuffle(held, seed)
    step = math.ceil(shards.records / streams)
    chunks = [
        (bytes(shard.path.absolute()), shard.compression, start, min(step, shard.records - start))
        for shard in shards.files.values()
        for start in range(0, shard.records, step)
    ]
    reader = _reader(shards)

    @no_autograph
    def read(name: Any, compression: Any, start: Any, count: Any) -> tf.data.Dataset:
        if len(chunks) == len(shards.files):  # each is a whole file
            return reader(name, compression)
        return (
            reader(name, compression).skip(tf.cast(start, tf.int64)).take(tf.cast(count, tf.int64))
        )

    places = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*chunks, strict=True))))
    cycle = min(len(chunks), 4 * MAX_STREAMS)
    return places.shuffle(len(chunks), seed).interleave(read, cycle).shuffle(held, seed)
