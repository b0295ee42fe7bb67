"""`head`: the first records of any source, as strict JSON."""

import base64
import json
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from ..errors import KitError, is_count, require, without_noise
from ..records import framing
from ..records.by_feature import KINDS, StoredFeature, split_by_feature
from ..records.survey_data import Shard
from ..sources.files import File
from ..sources.splits import Split
from .infer_schema import NoSpec
from .request import Request
from .shards import each_intact_record

MAX_PIXELS = 10_000  # a larger image is described, not spelt out

Record = dict[str, Any]


def head(
    source: Any,
    n: int = 5,
    *,
    skip: int = 0,
    split: Split = None,
    like: Any = None,
    on_damage: str = "error",
    **options: Any,
) -> Iterator[Record]:
    """The `n` records that `load` gives after the first `skip`. Damage far below does not stop it.

    Bytes that are not text become `{"base64": ...}`, and a payload that is no Example is under
    "record". NaN and the infinities become text, and a large image its `{"shape", "dtype"}`.

    >>> [(row["label"], len(row["image"])) for row in head(kit.sample("val.csv"), 2)]
    [(5, 28), (8, 28)]
    """
    require(is_count(n), "n", n, "1 or more")
    require(skip == 0 or is_count(skip), "skip", skip, "0 or more")
    request = Request.of(source, like, on_damage, options)
    files = request.select(split)
    format = request.format(files)
    if format == "TFRecord":
        records = _from_tfrecords(request, files, skip, n)
    else:
        [rows] = request.rows([files], format, row_limit=skip + n)
        records = rows.one_by_one(min(n, rows.block_rows), skip)
    for record in islice(records, n):
        yield {name: _plain(value) for name, value in record.items()}
    request.log.emit_warnings()


def _from_tfrecords(request: Request, files: list[File], skip: int, n: int) -> Iterator[Record]:
    """The records after the first `skip`: parsed as `load` would, or as stored if it could not."""
    log = request.log
    try:
        [shards] = request.shards([files], verify=False, row_limit=skip + n)
    except NoSpec:
        readable = []
        for file in files:
            compression = framing.sniff(file.path)
            if compression is not None:
                readable.append(Shard(file.path, compression, 0))
        yield from map(_as_stored, islice(each_intact_record(readable, log), skip, None))
        return

    import tensorflow as tf  # here, so that a look at any other format need not wait for it

    decodings = shards.schema.parser.decodings.items()
    image_features = [name for name, decoding in decodings if decoding.method == "image"]
    for record in islice(each_intact_record(shards.files, log, image_features), skip, None):
        try:
            row = shards.schema.parse(tf.constant(record))
        except tf.errors.InvalidArgumentError as error:
            raise KitError(f"A record cannot be parsed: {without_noise(error.message)}") from None
        yield {
            name: list(one.numpy()) if isinstance(one, tf.RaggedTensor) else one.numpy()
            for name, one in row.items()
        }


def _as_stored(record: bytes) -> Record:
    """A record that no spec fits, with a list of values for each feature."""
    columns = split_by_feature([record])
    if columns.strays:
        return {"record": record}
    row: Record = {name: _values(one)[0] for name, one in columns.features.items()}
    for name, steps in columns.feature_lists.items():
        row[f"feature_lists/{name}" if name in row else name] = _values(steps)
    return row


def _values(column: StoredFeature) -> list[Any]:
    """The values of a feature, or of each step of a feature list."""
    flat = {kind: iter(values) for kind, values in column.values.items()}
    return [
        list(islice(flat.get(KINDS[tag], ()), length))
        for tag, length in zip(column.tags.tolist(), column.lengths.tolist(), strict=True)
    ]


def _plain(value: Any) -> Any:
    """The value in the types that JSON has."""
    if isinstance(value, np.ndarray):
        if value.ndim == 3 and value.size > MAX_PIXELS:
            return {"shape": list(value.shape), "dtype": str(value.dtype)}
        if value.dtype.kind in "iub":
            return value.tolist()
        value = list(value) if value.ndim else value[()]  # as NumPy scalars, which keep their type
    if isinstance(value, list):
        return [_plain(one) for one in value]
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        if text.encode() == value and "\0" not in text:
            return text
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, np.floating):
        number = float(str(value))  # the shortest digits that mean this float32
        return number if math.isfinite(number) else json.dumps(number)
    return value.item() if isinstance(value, np.integer | np.bool_) else str(value)
