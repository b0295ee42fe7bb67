"""A source's records for someone who will look at a few: no image is decoded, or even opened."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .chunks import NAME
from .extent import Extent
from .log import Log
from .media import images
from .media.media import content
from .options import Options
from .read import read
from .rows import Rows, each_record
from .shards.shards import Shards

_AT_ONCE = 48  # URLs are fetched, and sounds read, as their records are reached

Named = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Preview:
    """Gives each record's name and values. An image is its file's path, or its encoded bytes."""

    rows: Rows | Shards
    seed: int | None
    size: tuple[int, ...]  # to resize images to, if any

    @property
    def records(self) -> int:
        return self.rows.records

    @property
    def class_names(self) -> list[str] | None:
        return self.rows.plan.class_names

    def __iter__(self) -> Iterator[Named]:
        columns = [column for column in self.rows.plan.columns if column.media]
        for name, record in named_records(self.rows, _AT_ONCE, self.seed):
            for column in columns:
                image = content(record[column.name])
                record[column.name] = Path(image) if isinstance(image, str) else image
                if self.size:
                    shape = (*self.size[:2], column.shape[2])
                    record[column.name] = images.pixels(image, replace(column, shape=shape))
            yield name, record


def preview(
    source: Any, *, shuffle: bool = False, seed: int | None = None, **given: Any
) -> Preview:
    """Takes the options of `load`."""
    ignored = ("batch_size", "verify", "as_supervised")  # which change no record
    options = Options.of({name: value for name, value in given.items() if name not in ignored})
    reading = read(source, options, Extent(media="none"))
    reading.log.emit_warnings()
    [rows] = reading.splits.values()
    seed = int(np.random.default_rng(seed).integers(2**32)) if shuffle else None
    return Preview(rows, seed, options.image_shape)


def named_records(
    rows: Rows | Shards, step: int, seed: int | None = None, log: Log | None = None
) -> Iterator[Named]:
    """Each record in NumPy's types, with its images still encoded. `step` are opened at a time."""
    if isinstance(rows, Rows):
        for frame in rows.chunks(step if rows.open_media else None, seed):
            for some in frame.iter_slices(_AT_ONCE):
                yield from each_record(some, rows.plan)
    elif any(map(rows.needs_tensorflow, rows.schema.columns)):
        yield from _parsed(rows, seed, log)
    elif seed is not None:
        yield from named_records(Rows.of(rows.plan, rows.chunks()), step, seed)
    else:
        for frame in rows.chunks(log):
            for some in frame.iter_slices(_AT_ONCE):
                yield from each_record(some, rows.plan)


def _parsed(shards: Shards, seed: int | None, log: Log | None) -> Iterator[Named]:
    import tensorflow as tf  # here, so that a look at any other record need not wait for it

    parser = shards.schema.parser
    encoded = [column.name for column in shards.plan.columns if column.media]
    decodings = {name: one for name, one in parser.decodings.items() if name not in encoded}
    schema = replace(shards.schema, parser=replace(parser, decodings=decodings))
    for part, records in shards.serialized(log):
        named = list(zip(shards.as_chunk(part, records).frame[NAME], records.values(), strict=True))
        if seed is not None:
            np.random.default_rng(seed).shuffle(named)
        for record_name, record in named:
            row = schema.parse(tf.constant(record))
            is_ragged = {name: isinstance(one, tf.RaggedTensor) for name, one in row.items()}
            yield (
                record_name,
                {
                    name: list(one.numpy()) if is_ragged[name] else one.numpy()
                    for name, one in row.items()
                },
            )
