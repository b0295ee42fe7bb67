"""`head`: the first records of any source, as strict JSON."""

import base64
import json
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .. import splits
from ..elements.image_files import BadImage
from ..errors import is_count, require
from ..records import framing
from ..records.by_feature import KINDS, StoredFeature, split_by_feature
from ..records.framing import Shard
from ..records.schema import Column
from ..records.specs import Decoding
from .extent import Extent
from .find.find import find
from .log import Log
from .media import images
from .media.media import content
from .options import Options
from .preview import named_records
from .read import read
from .rows import Rows, Values
from .shards.shards import Shards, intact_records
from .shards.tfrecords import NoSpec

_LOOKED_AT = 2000  # of a split's files, to settle their channels
MAX_PIXELS = 10_000  # a larger image is described, not spelt out


def head(source: Any, n: int = 5, *, skip: int = 0, **given: Any) -> Iterator[Values]:
    """The `n` records that `load` gives after the first `skip`. Damage far below does not stop it.

    Bytes that are not text become `{"base64": ...}`, and a payload that is no Example is under
    "record". NaN and the infinities become text, and a large image its `{"shape", "dtype"}`.

    >>> [(row["label"], len(row["image"])) for row in head(kit.sample("val.csv"), 2)]
    [(5, 28), (8, 28)]
    """
    require(is_count(n), "n", n, "1 or more")
    require(skip == 0 or is_count(skip), "skip", skip, "0 or more")
    options = Options.of(given)
    records: Iterator[Values | None]
    extent = Extent(rows=skip + n, media="sample", sample_size=_LOOKED_AT, checksums=False)
    try:
        reading = read(source, options, extent)
        [rows] = reading.splits.values()
        log = reading.log
        log.is_closed = False
        records = (
            _decoded(rows, *named, log)
            for named in islice(named_records(rows, 1, log=log), skip, None)
        )
    except NoSpec:
        log = Log(options.on_damage)
        records = map(_as_stored, islice(_serialized(source, options, log), skip, None))
    for record in islice((record for record in records if record is not None), n):
        log.stop_at_damage(intact=math.inf)
        yield {name: _plain(value) for name, value in record.items()}
    log.stop_at_damage(intact=math.inf)
    log.emit_warnings()


def _decoded(rows: Rows | Shards, name: str, record: Values, log: Log) -> Values | None:
    """The record with its images as `load` gives them, or None if one is damaged."""
    try:
        for column in rows.plan.encoded_images:
            record[column.name] = _image(rows, content(record[column.name]), column)
    except BadImage as error:
        log.damage(name, f"{name!r} {error}.")
        return None
    return record


def _image(rows: Rows | Shards, image: str | bytes, column: Column) -> np.ndarray:
    """TensorFlow is loaded only where the values are shown, and Pillow's would differ."""
    pixels, header = images.pixels(image, column), images.header(image)
    is_resized = pixels.shape[:2] != (header.height, header.width)
    is_made_grey = pixels.shape[2] < header.channels
    is_changed = is_resized or is_made_grey
    if pixels.size > MAX_PIXELS:
        return pixels
    if isinstance(rows, Shards):
        decoding = rows.schema.parser.decodings[column.name]
        is_alike = decoding.exact or image[1:4] == b"PNG"
        if is_alike and header.is_plain and not is_changed:
            return pixels
    elif header.is_cmyk and is_made_grey:
        return pixels
    elif header.is_plain and is_changed and column.media == "image" and column.shape[2] != 4:
        resize = "bilinear" if is_resized else ""
        decoding = Decoding("image", "uint8", column.shape, exact=True, resize=resize)
    else:
        return pixels

    import tensorflow as tf

    data = Path(image).read_bytes() if isinstance(image, str) else image
    return decoding.apply(tf.constant(data), {}).numpy()


def _serialized(source: object, options: Options, log: Log) -> Iterator[bytes]:
    located = find(source, options, Log())
    chosen = splits.choose(located.splits, options.split, located.name)
    for part in located.parts:
        if part.split in chosen and part.format == "TFRecord":
            shard = Shard(part.path, framing.compression_of(part.path), 0)
            for records in intact_records(part.name, shard, log, are_checked=False):
                yield from records.values()


def _as_stored(record: bytes) -> Values:
    """A record that no spec fits, with a list of values for each feature."""
    columns = split_by_feature([record])
    if columns.strays:
        return {"record": record}
    row: Values = {name: _values(feature)[0] for name, feature in columns.features.items()}
    for name, steps in columns.feature_lists.items():
        row[f"feature_lists/{name}" if name in row else name] = _values(steps)
    return row


def _values(column: StoredFeature) -> list[list[object]]:
    """The values of a feature, or of each step of a feature list."""
    flat = {kind: iter(values) for kind, values in column.values.items()}
    return [
        list(islice(flat.get(KINDS[tag], ()), length))
        for tag, length in zip(column.tags.tolist(), column.lengths.tolist(), strict=True)
    ]


def _plain(value: object) -> object:
    """The value in the types that JSON has."""
    if isinstance(value, np.ndarray):
        if value.ndim == 3 and value.size > MAX_PIXELS:
            return {"shape": list(value.shape), "dtype": str(value.dtype)}
        if value.dtype.kind in "iub":
            return value.tolist()
        value = list(value) if value.ndim else value[()]  # as NumPy scalars, which keep their type
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        if text.encode() == value and "\0" not in text:
            return text
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, np.floating):
        number = float(str(value))  # the shortest digits that mean this float32
        return number if math.isfinite(number) else json.dumps(number)
    return value.item() if isinstance(value, np.integer | np.bool_) else str(value)
