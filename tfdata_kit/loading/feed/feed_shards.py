"""TFRecord files as a dataset."""

from dataclasses import replace
from itertools import compress

import numpy as np
import tensorflow as tf

from ...records.schema import Column
from .. import store
from ..chunks import CHUNK_BYTES, CORES
from ..log import Log
from ..shards.shards import Shards
from . import feed
from .feed import no_autograph
from .feed_images import try_each
from .serialized import serialized_records
from .tensors import Table, concatenated

CHUNK_ROWS = 1024


def from_shards(
    shards: Shards, batch_size: int | None = None, shuffle: bool = False, seed: int | None = None
) -> tf.data.Dataset:
    """TensorFlow's operations alone, so that it can be checkpointed or sent to a service."""
    records = serialized_records(shards, shuffle, seed)
    columns, parse = shards.plan.columns, no_autograph(shards.schema.parse)
    if _is_one_by_one(shards):
        return feed.batched(records.map(parse, tf.data.AUTOTUNE), columns, batch_size)
    rows = feed.whole_batches(min(CHUNK_ROWS, CHUNK_BYTES // _row_bytes(shards)), batch_size)
    if batch_size and any(None in column.shape for column in columns):  # which `rebatch` cannot cut
        return records.batch(batch_size).map(parse, CORES).prefetch(feed.PREFETCH)
    chunks = records.batch(rows).map(parse, CORES)
    if batch_size is None:
        return chunks.unbatch()
    return feed.rebatched(chunks, batch_size).prefetch(feed.PREFETCH)


def decodable(shards: Shards, log: Log, may_hold: bool) -> tuple[Shards, Table | None]:
    """The records whose images decode, and all their tensors if those fit in memory.

    A converted folder was checked as it was written, and is always read from its files.
    """
    if shards.manifest:
        return shards, None
    decodings = shards.schema.parser.decodings
    images = [name for name, decoding in decodings.items() if decoding.method == "image"]
    is_even = not any(column.is_uneven for column in shards.plan.columns)
    most = store.DECODED_BYTES if images else store.MEMORY_BYTES
    keep_in_memory = may_hold and is_even and _row_bytes(shards) * shards.records <= most
    if not images:
        return shards, _all_tensors(shards) if keep_in_memory else None

    def decode_cheaply(record: tf.Tensor) -> Table:
        """A JPEG at an eighth of its size. That op reads a PNG too, but no list of images."""
        parser = shards.schema.parser
        with_one_image = [name for name in images if shards.plan.by_name[name].media]
        rest = {
            name: decoding for name, decoding in decodings.items() if name not in with_one_image
        }
        row = replace(parser, decodings=rest).parse(record)
        return {
            name: tf.io.decode_jpeg(row[name], ratio=8) if name in with_one_image else row[name]
            for name in images
        }

    function = shards.schema.parse if keep_in_memory else decode_cheaply
    bad, table = try_each(
        serialized_records(shards, False, None),
        function,
        shards.records,
        _row_bytes(shards),
        keep_in_memory,
    )
    if bad.any():
        places = ((part, number) for part, records in shards.serialized() for number in records)
        undecodable = list(compress(places, bad))
        fault = f"{' or '.join(map(repr, images))} is not an image that can be decoded"
        for part, number in undecodable:
            log.damage(f"{part.name}:{number}", f"{part.path}, record {number}: {fault}.")
        shards = shards.without((part, np.array([number])) for part, number in undecodable)
    log.stop_at_damage(shards.records)
    if not shards.records:
        raise log.no_rows_error("The source")
    return shards, table if keep_in_memory else None


def _all_tensors(shards: Shards) -> Table:
    parsed = shards.parsed
    if parsed and parsed.schema == shards.schema and not shards.dropped:
        made = [batch for part in shards.files for batch in parsed.batches[part.path]]
        with tf.device("CPU"):
            return {name: tf.concat([batch[name] for batch in made], 0) for name in made[0]}
    batches = feed.for_one_pass(from_shards(shards, 8 * CHUNK_ROWS))
    return concatenated(batches, batches.element_spec, shards.records)


def _is_one_by_one(shards: Shards) -> bool:
    """Whether the operations that decode a record take only one."""
    decodings = shards.schema.parser.decodings.values()
    return any(
        None in decoding.shape or decoding.method in ("image", "float_png")
        for decoding in decodings
    )


def _row_bytes(shards: Shards) -> int:
    decodings = shards.schema.parser.decodings.values()
    decoded = sum(
        Column("", "", decoding.shape).size * tf.as_dtype(decoding.dtype).size
        for decoding in decodings
    )
    return max(shards.record_bytes // shards.stored_records, decoded, 1)
