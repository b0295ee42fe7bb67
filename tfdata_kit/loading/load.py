"""`load`: any source as a `tf.data.Dataset`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

import polars as pl
import tensorflow as tf

from ..errors import KitError, is_count, require
from .feed import feed, feed_images, feed_shards
from .log import Log
from .options import Options
from .plan import Plan, class_key, class_order
from .read import Extent, Reading, read
from .rows import Rows
from .shards.shards import Shards

_LOOKED_AT = 64  # of a split's files stand for all, with verify=False


def load(
    source: Any,
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    split: str | Sequence[str] | None = None,
    as_supervised: bool = False,
    keep: Sequence[str | int] | None = None,
    exclude: Iterable[str] | None = None,
    like: Any = None,
    on_damage: Literal["error", "skip"] = "error",
    verify: bool = True,
    label: str | int | None = None,
    shape: Sequence[int] | None = None,
    images: str | None = None,
    types: Mapping[Any, str] | None = None,
    lists: Mapping[Any, str] | None = None,
    defaults: Mapping[Any, Any] | None = None,
    decimal: Literal[".", ","] | None = None,
    columns: Sequence[str | None] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    fetch_seconds: float | None = None,
    fetch_bytes: int | None = None,
) -> tf.data.Dataset:
    """One epoch of a source, as dicts of tensors.

    The call reads the whole source once, so types hold for every row of every split, and damage
    stops it here, with the file and the place. The dataset has three more attributes: `records`,
    `skipped`, and `class_names` (a list or None). An option names a column in any letter case, or
    gives its position from 0.

    Args:
        source: a path, a glob, a folder or a list of these; a DataFrame; or a mapping of arrays.
        batch_size: without it, each element is one record.
        shuffle: whether each epoch has a new order.
        seed: makes that series of orders repeatable.
        split: the split to read, or a list of those to join.
        as_supervised: whether to give `(inputs, label)`, with a label of text numbered.
        keep: the columns to give. A label that is named, or trained on, stays too.
        exclude: the names of records to leave out: their paths, or as in "train.csv:7".
        like: an earlier result, or a converted folder, whose columns, types and classes to match.
        on_damage: "skip" keeps what can be read, and warns of the rest.
        verify: False leaves images, sounds, texts and checksums to be checked as they are reached.
        label: the label's column, or False for none.
        shape: (height, width) or (height, width, channels), to resize or fold images to.
        images: a column of paths or URLs, or a pattern of columns such as "train/{id}.jpg".
        types: by column, "string", "int64", "float32" or "float64".
        lists: for each column whose cells hold several values, their separator.
        defaults: by column, the value for a gap.
        decimal: the decimal mark. The other mark groups thousands.
        columns: a new name for every column; None leaves one out.
        header: whether the first row holds names.
        delimiter: the separator of cells; " " is any run of spaces.
        encoding: that of text which is not UTF-8.
        fetch_seconds: how long one URL may take; 20 by default.
        fetch_bytes: how large one download may be; 32 MiB by default.

    >>> digits = kit.load(kit.sample("val.csv"), batch_size=32, shuffle=True, seed=0)
    >>> batch = next(iter(digits))
    >>> batch["image"].shape, batch["image"].dtype, digits.records
    (TensorShape([32, 28, 28, 1]), tf.uint8, 1000)
    >>> penguins = kit.load(
    ...     kit.sample("penguins.csv"), keep=["island", "sex"], label="species", as_supervised=True
    ... )
    >>> inputs, label = next(iter(penguins))
    >>> list(inputs), penguins.class_names[label]
    (['island', 'sex'], 'Adelie')
    """
    given = locals()
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    require(batch_size is None or is_count(batch_size), "batch_size", batch_size, "1 or more")
    require(shuffle in (True, False), "shuffle", shuffle, "True or False")
    require(seed is None or hasattr(seed, "__index__"), "seed", seed, "a whole number")
    reading = read(source, options, extent=Extent() if verify else Extent(None, _LOOKED_AT, False))
    [rows] = reading.splits.values()
    rows, table = checked(rows, reading.log, may_hold=True) if verify else (rows, None)
    size = int(batch_size) if batch_size else None
    if table:
        dataset = feed.from_table(table, rows.records, size, shuffle, seed)
    else:
        dataset = as_dataset(rows, size, shuffle, seed)
    plan = rows.plan
    if as_supervised:
        dataset, plan = _in_pairs(dataset, plan, reading, source, options)
    reading.log.emit_warnings()
    # The name tells `diagnose`, `trace` and `profile` where the user's own stages begin.
    dataset = dataset.with_options(tf.data.Options(), name="kit_load")
    dataset.records = rows.records
    dataset.skipped = reading.log.skipped
    dataset.class_names = plan.class_names
    dataset.plan = plan  # for `like=`
    return dataset


def checked(
    rows: Rows | Shards, log: Log, may_hold: bool
) -> tuple[Rows | Shards, feed.Table | None]:
    """Less the records whose images do not decode. What was decoded may be held, as tensors."""
    if isinstance(rows, Shards):
        return feed_shards.checked(rows, log, may_hold)
    has_images = any(column.media for column in rows.plan.columns)
    return feed_images.checked(rows, log, may_hold) if has_images else (rows, None)


def as_dataset(
    rows: Rows | Shards,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tf.data.Dataset:
    if isinstance(rows, Shards):
        return feed_shards.from_shards(rows, batch_size, shuffle, seed)
    has_images = any(column.media for column in rows.plan.columns)
    return (feed_images.from_images if has_images else feed.from_rows)(
        rows, batch_size, shuffle, seed
    )


def _in_pairs(
    dataset: tf.data.Dataset, plan: Plan, reading: Reading, source: Any, options: Options
) -> tuple[tf.data.Dataset, Plan]:
    """As Keras takes them. A lone input is a tensor, and boxes are a dict with their labels."""
    label = "mask" if "mask" in plan.by_name and not plan.label else plan.label
    if label is None:
        raise KitError(
            f"{reading.source.name} has no label for as_supervised=True. Name its column with "
            "label=, or leave as_supervised out."
        )
    has_boxes = label == "box_labels"
    inputs = [
        name for name in plan.by_name if name != label and not (has_boxes and name == "boxes")
    ]
    if options.keep is None:  # these say which record it is, and nothing of what it shows
        inputs = [name for name in inputs if not _only_names_a_record(name, plan)] or inputs
    numbers = None
    if plan.by_name[label] == replace(
        plan.by_name[label], dtype="string", shape=()
    ):  # in TFRecords
        every = read(source, replace(options, split=None, keep=[label]), every_split=True).splits
        found = pl.concat(
            frame[label].unique() for rows in every.values() for frame in rows.chunks()
        )
        spellings = found.unique().cast(pl.String).to_list()
        plan = replace(plan, class_names=class_order(map(str.strip, spellings)))
        keys = list(map(class_key, plan.class_names or []))
        numbers = tf.constant([keys.index(class_key(one)) for one in spellings], tf.int64)

    @feed.no_autograph
    def pair(row: feed.Table) -> tuple[Any, Any]:
        target = {"boxes": row["boxes"], "labels": row[label]} if has_boxes else row[label]
        if numbers is not None:
            target = tf.gather(numbers, tf.argmax(target[..., None] == spellings, -1))
        return row[inputs[0]] if len(inputs) == 1 else {name: row[name] for name in inputs}, target

    return dataset.map(pair), plan


def _only_names_a_record(name: str, plan: Plan) -> bool:
    """Whether a column is a file's path or rate, or a field of the pattern in `images=`."""
    if name == "path":
        has_images = any(column.media or column.is_image for column in plan.columns)
        return has_images or bool({"audio", "text"} & plan.by_name.keys())
    if name == "sample_rate":
        return "audio" in plan.by_name
    fields = re.findall(r"\{([^{}:]+)", str(plan.options.get("images", "")).casefold())
    return name.casefold().removesuffix("_column") in fields and not plan.by_name[name].media
