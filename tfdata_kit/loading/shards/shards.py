"""TFRecord files that are ready to be read where they lie."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ...names import label_names
from ...records import framing
from ...records.by_feature import StoredFeature, split_by_feature
from ...records.framing import Shard
from ...records.manifest import Manifest
from ...records.schema import Column, Schema
from ..chunks import NAME, TYPED, Chunk, Kind, Part, as_lists
from ..log import Log
from ..plan import Plan
from .quick_survey import Parsed


@dataclass(frozen=True)
class Shards:
    """Files whose intact records parse with `schema`."""

    files: dict[Part, Shard]  # each with the number of its intact records
    schema: Schema
    record_bytes: int  # of all the records, before compression
    class_names: list[str] | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those that `like=` passes on
    text_classes: list[str] | None = None
    file_column: str | None = None
    manifest: Manifest | None = None
    is_whole: bool = True  # TensorFlow's reader, which cannot get past any damage, reads it all
    # By file, the numbers of the intact records that are left out.
    dropped: dict[Part, np.ndarray] = field(default_factory=dict)
    is_as_stored: bool = True  # the columns are all that the records hold, unchanged
    parsed: Parsed | None = None

    @property
    def stored_records(self) -> int:
        return sum(shard.records for shard in self.files.values())

    @property
    def records(self) -> int:
        return self.stored_records - sum(map(len, self.dropped.values()))

    @cached_property
    def plan(self) -> Plan:
        columns = self.schema.plan_columns()
        plan = Plan(columns, self.class_names, self.options, self.text_classes, self.file_column)
        return plan.only(self.schema.columns)

    def without(self, rows: Iterable[tuple[Part, np.ndarray]]) -> "Shards":
        """Less some records, which are given by file and number."""
        by_part = defaultdict(list)
        for part, numbers in [*self.dropped.items(), *rows]:
            if len(numbers):
                by_part[part].append(numbers)
        dropped = {part: np.unique(np.concatenate(arrays)) for part, arrays in by_part.items()}
        return replace(self, dropped=dropped)

    def serialized(self, log: Log | None = None) -> Iterator[tuple[Part, dict[int, bytes]]]:
        """The records that come out, some at a time: their file, and each by its number."""
        for part, shard in self.files.items():
            left = shard.records  # a survey that stopped early vouches for no more
            dropped = set(self.dropped[part].tolist()) if part in self.dropped else set()
            for block in intact_records(part.name, shard, log or Log(), not self.is_whole):
                surveyed = islice(block.items(), left)
                left = max(0, left - len(block))
                records = {number: record for number, record in surveyed if number not in dropped}
                if records:
                    yield part, records

    def chunks(self, log: Log | None = None) -> Iterator[pl.DataFrame]:
        """As `Rows.chunks`, without TensorFlow. A column that needs it has its values as stored."""
        return (self.as_chunk(part, records).frame for part, records in self.serialized(log))

    def as_chunk(self, part: Part, records: dict[int, bytes]) -> Chunk:
        block = split_by_feature(list(records.values()))
        list_key = self.schema.parser.list_key
        stored = {list_key(key): steps for key, steps in block.feature_lists.items()}
        stored |= block.features
        columns = {
            column.name: self._column(column, stored.get(column.name), len(records))
            for column in self.plan.columns
        }
        kinds = {column.name: self._kind(column) for column in self.plan.columns}
        chunk = Chunk.of(pl.DataFrame(columns), kinds, part, "record", list(records))
        if self.manifest and self.manifest.named_by_path:
            paths = pl.Series(NAME, stored["path"].values["bytes_list"], pl.Binary)
            return chunk.having([paths.cast(pl.String)])
        return chunk

    def _kind(self, column: Column) -> Kind:
        """What the column would be in a table."""
        is_stored_bytes = self.needs_tensorflow(column.name) or column.dtype == "string"
        if column.media:
            return Kind("mask" if column.media == "mask" else "image")
        if column.name == self.file_column and is_stored_bytes and len(column.shape) != 2:
            return Kind("text")
        if column.name == self.file_column:
            return Kind("image" if column.is_image else "sound", column.shape)
        if column.name == self.label and self.class_names:
            return Kind("label", column.shape, classes=tuple(self.class_names))
        if column.shape and not is_stored_bytes:
            return Kind("pixels" if column.is_image else "array", column.shape)
        return TYPED

    @property
    def label(self) -> str | None:
        """The plan's, or the column that TensorFlow Datasets has class names for."""
        named = label_names(self.schema.columns) if self.class_names else []
        return self.plan.label or (named[0] if named else None)

    @property
    def any_needs_tensorflow(self) -> bool:
        return any(map(self.needs_tensorflow, self.schema.columns))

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
        elif name in schema.renumbered:
            values = np.array([schema.renumbered[name][value] for value in values], np.int64)
        elif not decoding and column.dtype != "string":
            values = np.asarray(values, column.dtype)
        series = pl.Series(values, dtype=pl.Binary if isinstance(values, list) else None)
        if column.is_list or (self.needs_tensorflow(name) and len(series) != count):
            return as_lists(series, lengths)
        is_array = column.shape and not column.media and not self.needs_tensorflow(name)
        return series.reshape((count, column.size)) if is_array else series


def intact_records(
    name: str, shard: Shard, log: Log, are_checked: bool
) -> Iterator[dict[int, bytes]]:
    """By number, the records whose checksums hold and, if they `are_checked`, that are Examples."""
    for block in framing.read(shard.path, shard.compression):
        if isinstance(block, framing.Damage):
            log.damage(f"{name}:{block.record}", str(block))
            continue
        records = dict(enumerate(block.records, block.record))
        strays = split_by_feature(block.records).strays if are_checked else []
        for row in strays:
            number, offset = block.place(row)
            fault = f"{shard.path}, record {number} at offset {offset}: it is not an Example."
            log.damage(f"{name}:{number}", fault)
            del records[number]
        yield records
