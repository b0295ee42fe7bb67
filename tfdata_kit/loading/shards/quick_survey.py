"""A survey of the first records, which TensorFlow's parser bears out for all the rest.

That is three times as quick, where TensorFlow is loaded already and there is nothing to decode.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from ...records import framing
from ...records.framing import Shard
from ...records.messages import MESSAGES
from ...records.report import Survey
from ...records.schema import Schema
from ...records.survey import inspect
from .. import store
from ..chunks import in_threads

FIRST_RECORDS = 1000


class Parsed(NamedTuple):
    """The tensors that a survey made, so that they need not be made again."""

    schema: Schema
    batches: dict[Path, list[dict[str, Any]]]


def quick_survey(paths: list[Path]) -> tuple[Survey | None, Parsed | None]:
    """None for files that need the full survey. What was parsed is kept if it fits in memory."""
    tf = sys.modules.get("tensorflow")
    if not tf:
        return None, None
    first = inspect(paths, max_records=FIRST_RECORDS)
    if first.complete:
        return first, None
    # A list that has been empty so far may yet hold images.
    is_plain = all(
        summary.content == "text" or summary.kind in ("int64_list", "float_list")
        for summary in first.features.values()
    )
    if not (is_plain and first.payload == "Example" and first.parser) or first.parser.decodings:
        return None, None

    schema = Schema(list(first.parser.features), first.parser)
    parse = partial(_parse, schema, set(first.features))
    files = []
    batches: dict[Path, list[dict[str, Any]]] = {path: [] for path in paths}
    room = store.MEMORY_BYTES
    try:
        for path in paths:
            compression = framing.compression_of(path)
            if framing.stops_early(path, compression):
                return None, None
            count = 0
            for records, batch in in_threads(parse, framing.read(path, compression)):
                count += len(records)
                room -= sum(map(len, records))
                if room > 0:
                    batches[path].append(batch)
            files.append(Shard(path, compression, count))
    except (ValueError, DecodeError, tf.errors.OpError):
        return None, None
    return _for_all(first, files), Parsed(schema, batches) if room > 0 else None


def _parse(
    schema: Schema, names: set[str], block: framing.Block | framing.Damage
) -> tuple[list[bytes], dict[str, Any]]:
    """A block's records and their tensors. Raises if they hold anything but these features."""
    if isinstance(block, framing.Damage):
        raise ValueError
    # Messages that are joined end to end merge, so this one has every name in the block.
    merged = MESSAGES["Record"].FromString(b"".join(block.records))
    keys = merged.features.entry.key
    # If the parser needs every feature, then counting the names shows that there is no other.
    needed = [field for field in schema.parser.features.values() if field.shape is not None]
    is_counted = len(needed) == len(names) and len(keys) == len(block.records) * len(names)
    is_more = merged.feature_lists.entry.key or len(UnknownFieldSet(merged))
    if is_more or not (is_counted or set(keys) == set(map(str.encode, names))):
        raise ValueError
    return block.records, schema.parse(block.records)


def _for_all(first: Survey, files: list[Shard]) -> Survey:
    total = sum(shard.records for shard in files)
    features = {
        name: replace(summary, present=total) if summary.present == first.records else summary
        for name, summary in first.features.items()
    }
    presence = {shard.path: dict.fromkeys(features, shard.records) for shard in files}
    return replace(first, files=files, features=features, presence=presence, complete=True)
