"""A source's records for someone who will look at a few: files are opened as they are reached."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..elements.image_files import BadImage
from ..records.schema import Column
from .chunks import NAME
from .extent import Extent
from .log import Log
from .media import images
from .media.media import content, details
from .options import Options
from .plan import Plan
from .read import read
from .rows import Rows, Values, each_record
from .shards.shards import Shards

_AT_ONCE = 48  # URLs are fetched, and sounds read, as their records are reached

Named = tuple[str, Values]


class Shown(NamedTuple):
    """A record for the browser. One that is damaged has what could be read of it."""

    name: str
    values: Values
    fault: str = ""


@dataclass(frozen=True)
class Preview:
    """Gives each record's name and values. An image is its file's path, or its encoded bytes."""

    rows: Rows | Shards
    seed: int | None
    shape: tuple[int, ...]  # that `shape=` gives images, with or without their channels

    @property
    def records(self) -> int:
        return self.rows.records

    @property
    def class_names(self) -> list[str] | None:
        return self.rows.plan.class_names

    def __iter__(self) -> Iterator[Named]:
        for name, record in named_records(self.rows, _AT_ONCE, self.seed):
            yield name, self._with_files(record)

    def shown(self) -> Iterator[Shown]:
        """Every record, even a damaged one, with masks and resized images as `load` has them."""
        if isinstance(self.rows, Rows) and self.rows.open_media:
            records = _opened_or_damaged(self.rows, self.seed)
        else:
            records = (Shown(*named) for named in named_records(self.rows, _AT_ONCE, self.seed))
        for record in records:
            yield record if record.fault else self._decoded(record)

    def _with_files(self, record: Values) -> Values:
        for column in self.rows.plan.encoded_images:
            image = content(record[column.name])
            record[column.name] = Path(image) if isinstance(image, str) else image
        return record

    def _decoded(self, record: Shown) -> Shown:
        """An image at its own size is left for whoever draws it, who may need only a thumbnail."""
        values, fault = self._with_files(dict(record.values)), ""
        for column in self.rows.plan.encoded_images:
            is_a_mask_file = column.media == "mask" and isinstance(self.rows, Rows)
            if is_a_mask_file or self.shape:
                try:
                    values[column.name] = self._pixels(content(record.values[column.name]), column)
                except (BadImage, OSError) as error:
                    fault = f"the {column.media} {error}"
                    del values[column.name]
        return Shown(record.name, values, fault)

    def _pixels(self, image: str | bytes, column: Column) -> np.ndarray:
        shape = (*self.shape, *(None, None, column.shape[2])[len(self.shape) :])
        if column.media == "mask":
            ids = images.pixels(image, replace(column, dtype="int32", shape=shape))
            return ids.astype(np.uint8) if ids.min() >= 0 and ids.max() <= 255 else ids
        dtype = "uint8" if images.header(image).bits == 8 else "float32"
        return images.pixels(image, replace(column, dtype=dtype, shape=shape))


def _opened_or_damaged(rows: Rows, seed: int | None) -> Iterator[Shown]:
    """Rows with their sounds, texts and URLs read. A damaged one keeps only its label."""
    assert rows.open_media
    for frame in replace(rows, open_media=None).chunks(_AT_ONCE, seed):
        log = Log()
        opened = rows.open_media(frame, log)
        intact = dict(each_record(opened, rows.plan)) if len(opened) else {}
        for column in rows.plan.by_name:
            if intact and details(column) in opened.columns:  # a sound, in channels of its own
                for name, (samples, _) in zip(intact, opened[details(column)], strict=True):
                    sound = intact[name][column]
                    intact[name][column] = sound.reshape(samples, -1) if samples else sound
        faults = dict(log.damaged)
        for name, record in each_record(frame, rows.plan):
            if name in intact:
                yield Shown(name, intact[name])
            else:
                label = {key: record[key] for key in record if key == rows.plan.label}
                yield Shown(name, label, faults[name])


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
    return Preview(rows, seed, options.image_shape[: len(options.shape or ())])


def named_records(
    rows: Rows | Shards, step: int, seed: int | None = None, log: Log | None = None
) -> Iterator[Named]:
    """Each record in NumPy's types, with its images still encoded. `step` are opened at a time."""
    if isinstance(rows, Rows):
        yield from _records_in(rows.chunks(step if rows.open_media else None, seed), rows.plan)
    elif rows.any_needs_tensorflow:
        yield from _parsed(rows, seed, log)
    elif seed is not None:
        yield from named_records(Rows.of(rows.plan, rows.chunks()), step, seed)
    else:
        yield from _records_in(rows.chunks(log), rows.plan)


def _records_in(frames: Iterator[pl.DataFrame], plan: Plan) -> Iterator[Named]:
    for frame in frames:
        for block in frame.iter_slices(_AT_ONCE):
            yield from each_record(block, plan)


def _parsed(shards: Shards, seed: int | None, log: Log | None) -> Iterator[Named]:
    import tensorflow as tf  # here, so that a look at any other record need not wait for it

    def as_numpy(tensor: tf.Tensor | tf.RaggedTensor) -> object:
        return list(tensor.numpy()) if isinstance(tensor, tf.RaggedTensor) else tensor.numpy()

    parser = shards.schema.parser
    encoded = [column.name for column in shards.plan.encoded_images]
    decodings = {name: parser.decodings[name] for name in parser.decodings if name not in encoded}
    schema = replace(shards.schema, parser=replace(parser, decodings=decodings))
    # Traced, as in a dataset. Run eagerly, `map_fn` fails on a list that has no images.
    one_record = tf.TensorSpec([], tf.string)
    parse = tf.function(schema.parse, autograph=False).get_concrete_function(one_record)
    for part, records in shards.serialized(log):
        named = list(zip(shards.as_chunk(part, records).frame[NAME], records.values(), strict=True))
        if seed is not None:
            np.random.default_rng(seed).shuffle(named)
        for name, record in named:
            row = parse(tf.constant(record))
            yield name, {key: as_numpy(tensor) for key, tensor in row.items()}
