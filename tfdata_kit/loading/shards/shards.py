"""TFRecord files that are ready to be read where they lie."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ...records import framing
from ...records.by_feature import StoredFeature, split_by_feature
from ...records.framing import Shard
from ...records.manifest import Manifest
from ...records.schema import Column, Schema
from ..chunks import NAME, as_lists
from ..log import Log
from ..plan import Plan

PLACE = "\x1fplace"  # of a record in its file, which is also its name unless it has a path


@dataclass(frozen=True)
class Shards:
    """Files whose intact records parse with `schema`."""

    files: dict[str, Shard]  # by name, each with the number of its intact records
    schema: Schema
    record_bytes: int  # of all the records, before compression
    class_names: list[str] | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that `like=` passes on
    manifest: Manifest | None = None
    is_whole: bool = True  # TensorFlow's reader, which cannot get past any damage, reads it all
    dropped: frozenset[str] = frozenset()  # the places of intact records that are left out
    is_as_stored: bool = True  # the columns are all that the records hold, unchanged

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self.files.values()) - len(self.dropped)

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.schema.plan_columns(), self.class_names, self.options)

    def serialized(self, log: Log | None = None) -> Iterator[dict[str, bytes]]:
        """The records that come out, by place, some at a time."""
        for name, shard in self.files.items():
            left = shard.records  # a survey that stopped early vouches for no more
            for records in intact_records(name, shard, log or Log(), not self.is_whole):
                some = islice(records.items(), left)
                left = max(0, left - len(records))
                records = {at: one for at, one in some if at not in self.dropped}
                if records:
                    yield records

    def chunks(self, log: Log | None = None) -> Iterator[pl.DataFrame]:
        """As `Rows.chunks`, without TensorFlow. A column that needs it has its values as stored."""
        for records in self.serialized(log):
            block = split_by_feature(list(records.values()))
            stored = {
                self.schema.parser.list_key(key): one for key, one in block.feature_lists.items()
            }
            stored |= block.features
            frame = pl.DataFrame(
                {
                    one.name: self._column(one, stored.get(one.name), len(records))
                    for one in self.plan.columns
                }
            )
            places = pl.Series(PLACE, list(records))
            has_paths = self.manifest and frame.schema.get("path") == pl.Binary
            names = frame["path"].cast(pl.String) if has_paths else places
            names = names.zip_with(names != "", places)
            yield frame.hstack([places, names.alias(NAME)])

    def needs_tensorflow(self, name: str) -> bool:
        """Whether `chunks` leaves a column as stored, other than an encoded image."""
        parser = self.schema.parser
        decoding = parser.decodings.get(name)
        is_plain = not decoding or (decoding.method == "pixels" and not decoding.sizes)
        is_plain = is_plain or bool(self.plan.by_name[name].media)
        is_stored = name in parser.features or name in self.schema.constants
        return not (is_plain and is_stored) or name in self.schema.planes

    def _column(self, column: Column, stored: StoredFeature | None, count: int) -> pl.Series:
        schema, name = self.schema, column.name
        if name in schema.constants:
            return pl.repeat(schema.constants[name], count, dtype=pl.Int64, eager=True)
        lengths = np.zeros(count, np.int64)
        values: Any = []
        if stored:
            steps = np.ones(len(stored.rows), int) if stored.steps is None else stored.steps
            np.add.at(lengths, stored.rows.repeat(steps), stored.lengths)
            values = next(iter(stored.values.values()), [])
        decoding = schema.parser.decodings.get(name)
        if decoding and not column.media and not self.needs_tensorflow(name):
            values = np.frombuffer(b"".join(values), decoding.dtype)
            lengths *= int(np.prod(decoding.shape))  # type: ignore[arg-type]
        elif not decoding and column.dtype != "string":
            values = np.asarray(values, column.dtype)
        if name in schema.renumbered:
            values = np.take(schema.renumbered[name], values)
        series = pl.Series(values, dtype=pl.Binary if isinstance(values, list) else None)
        if column.is_list or (self.needs_tensorflow(name) and len(series) != count):
            return as_lists(series, lengths)
        is_array = column.shape and not column.media and not self.needs_tensorflow(name)
        return series.reshape((count, column.size)) if is_array else series


def intact_records(
    name: str, shard: Shard, log: Log, are_checked: bool
) -> Iterator[dict[str, bytes]]:
    """By place, the records whose checksums hold and, if they `are_checked`, that are Examples."""
    for block in framing.read(shard.path, shard.compression):
        if isinstance(block, framing.Damage):
            log.damage(f"{name}:{block.record}", str(block))
            continue
        records = {
            f"{name}:{number}": one for number, one in enumerate(block.records, block.record)
        }
        for row in split_by_feature(block.records).strays if are_checked else ():
            number, offset = block.place(row)
            fault = f"{shard.path}, record {number} at offset {offset}: it is not an Example."
            log.damage(f"{name}:{number}", fault)
            del records[f"{name}:{number}"]
        yield records
