"""`load`: any source as a `tf.data.Dataset` of dicts."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from ..errors import is_count, require
from ..sources.checked_rows import Rows
from .feed_rows import from_rows
from .feed_shards import from_shards
from .request import Request


def load(
    source: Any,
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    split: str | Sequence[str] | None = None,
    like: Any = None,
    on_damage: str = "error",
    verify: bool = True,
    **options: Any,
) -> tf.data.Dataset:
    """One epoch of a source, as dicts of tensors.

    A source is a path, a glob, a folder or a list of these: CSV and other delimited text, Parquet,
    JSON lines, images, IDX, NPZ or TFRecord. It may also be a DataFrame or a mapping of arrays.

    The call reads the whole source once, so types hold for every row of every split, and damage
    stops it here, with the file and the place. With `on_damage="skip"` it keeps what can be read
    and warns of the rest. `verify=False` leaves the checksums and images of TFRecords for
    TensorFlow to meet later. `like` is an earlier result, or a converted folder, whose columns,
    types and class numbers this source is to have.

    The dataset has three more attributes: `records`, `skipped`, and `class_names` (a list or None).

    `options` say what cannot be told from the file: `encoding`, `delimiter`, `header`, `columns`,
    `label`, `shape`, `types`, `lists`, `defaults`, `decimal`, `images`, `fetch_seconds` and
    `fetch_bytes`.

    >>> digits = kit.load(kit.sample("val.csv"), batch_size=32, shuffle=True, seed=0)
    >>> batch = next(iter(digits))
    >>> batch["image"].shape, batch["image"].dtype, digits.records
    (TensorShape([32, 28, 28, 1]), tf.uint8, 1000)
    >>> clicks = kit.load(kit.sample("clicks.txt"), batch_size=2, label=16)
    >>> next(iter(clicks))["column_15"].to_list()
    [[b'best', b'review'], []]
    """
    require(batch_size is None or is_count(batch_size), "batch_size", batch_size, "1 or more")
    require(shuffle in (True, False), "shuffle", shuffle, "True or False")
    require(seed is None or hasattr(seed, "__index__"), "seed", seed, "a whole number")
    request = Request.of(source, like, on_damage, options)
    opened = request.open([request.select(split)], verify)[0]
    request.log.emit_warnings()
    size = int(batch_size) if batch_size else None
    if isinstance(opened, Rows):
        dataset = from_rows(opened, size, shuffle, seed)
    else:
        dataset = from_shards(opened, size, shuffle, seed)
    dataset.records = opened.records
    dataset.skipped = request.log.skipped
    dataset.class_names = opened.plan.class_names
    dataset.plan = opened.plan  # for `like=`
    return dataset
