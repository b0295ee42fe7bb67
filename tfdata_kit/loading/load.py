"""`load`: any source as a `tf.data.Dataset`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import tensorflow as tf

from ..errors import KitError, is_count, require
from .extent import Extent
from .feed import feed, feed_images, feed_shards
from .feed.tensors import Table
from .log import Log
from .options import Options
from .plan import Plan
from .read import read
from .rows import Rows
from .shards.shards import Shards


def load(
    source: Any,
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    split: str | Sequence[str] | None = None,
    splits: Mapping[str, float] | None = None,
    group: str | None = None,
    stratify: bool = False,
    as_supervised: bool = False,
    keep: Sequence[str | int] | None = None,
    exclude: Iterable[Any] | None = None,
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
        splits: shares that add up to 1, as in {"train": 0.8, "val": 0.2}, to make splits by. A
            record's split follows from its content, so copies stay together, whatever the `seed`.
        group: a column, such as a patient's id. Records that agree in it go to one split.
        stratify: whether each class is to have its exact shares. Added records then move a few.
        as_supervised: whether to give `(inputs, label)`, with a label of text numbered.
        keep: the columns to give. A label that is named, or trained on, stays too.
        exclude: the records to leave out: paths, names such as "train.csv:7", or an audit's
            `problems`.
        like: an earlier result, or a converted folder, whose columns, types and classes to match.
        on_damage: "skip" keeps what can be read, and warns of the rest.
        verify: False leaves images, sounds, texts and checksums to be checked as they are reached.
        label: the label's column, the level of folders that holds the classes (0 is the
            outermost), or False for none.
        shape: (height, width) or (height, width, channels), to resize or fold images to.
        images: a column of paths or URLs, or a pattern of columns such as "train/{id}.jpg".
        types: by column, "string", "int64", "float32" or "float64".
        lists: for each column whose cells hold several values, their separator.
        defaults: by column, what to put for a missing value.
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
    options = Options(
        split=split,
        splits=splits,
        group=group,
        stratify=stratify,
        as_supervised=as_supervised,
        keep=keep,
        exclude=exclude,
        like=like,
        on_damage=on_damage,
        label=label,
        shape=shape,
        images=images,
        types=types,
        lists=lists,
        defaults=defaults,
        decimal=decimal,
        columns=columns,
        header=header,
        delimiter=delimiter,
        encoding=encoding,
        fetch_seconds=fetch_seconds,
        fetch_bytes=fetch_bytes,
    )
    require(batch_size is None or is_count(batch_size), "batch_size", batch_size, "1 or more")
    require(shuffle in (True, False), "shuffle", shuffle, "True or False")
    require(seed is None or hasattr(seed, "__index__"), "seed", seed, "a whole number")
    reading = read(source, options, _extent(options, verify))
    [rows] = reading.splits.values()
    table = None
    if isinstance(rows, Rows) and rows.open_media:
        rows = feed_images.skipping_undecodable(rows) if on_damage == "skip" else rows
    elif verify or on_damage == "skip":
        rows, table = decodable(rows, reading.log, may_hold=True)
    size = int(batch_size) if batch_size else None
    if table:
        dataset = feed.from_table(table, {}, rows.records, size, shuffle, seed)
    else:
        dataset = as_dataset(rows, size, shuffle, seed)
    plan = rows.plan
    if as_supervised:
        dataset = _in_pairs(dataset, plan, reading.source.name, has_keep=keep is not None)
    reading.log.emit_warnings()
    # The name tells `diagnose`, `trace` and `profile` where the user's own stages begin, and
    # how large the batches are by then.
    dataset = dataset.with_options(tf.data.Options(), name=f"kit_load_{size or 0}")
    dataset.records = rows.records
    dataset.skipped = reading.log.skipped
    dataset.class_names = plan.class_names
    dataset.plan = plan  # for `like=`
    return dataset


def _extent(options: Options, verify: bool) -> Extent:
    """To skip rightly, all must be checked at once, unless nothing is judged from a sample.

    A good image would otherwise be skipped for differing from the first few, and TensorFlow's
    reader cannot get past a damaged record.
    """
    is_skipping = options.on_damage == "skip"
    is_shape_given = len(options.shape or ()) == 3
    opens_all = verify or (is_skipping and not is_shape_given)
    return Extent(media="all" if opens_all else "sample", checksums=verify or is_skipping)


def decodable(rows: Rows | Shards, log: Log, may_hold: bool) -> tuple[Rows | Shards, Table | None]:
    """Less the records whose images do not decode. What was decoded may be held, as tensors."""
    if isinstance(rows, Shards):
        return feed_shards.decodable(rows, log, may_hold)
    if rows.plan.encoded_images:
        return feed_images.decodable(rows, log, may_hold)
    return rows, None


def as_dataset(
    rows: Rows | Shards,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
) -> tf.data.Dataset:
    if isinstance(rows, Shards):
        return feed_shards.from_shards(rows, batch_size, shuffle, seed)
    if rows.plan.encoded_images:
        return feed_images.from_images(rows, batch_size, shuffle, seed)
    return feed.from_rows(rows, batch_size, shuffle, seed)


def _in_pairs(dataset: tf.data.Dataset, plan: Plan, where: str, has_keep: bool) -> tf.data.Dataset:
    """As Keras takes them. A lone input is a tensor, and boxes are a dict with their labels."""
    label = "mask" if "mask" in plan.by_name and not plan.label else plan.label
    if label is None:
        has_only_files = plan.by_name.keys() <= {"image", "audio", "sample_rate", "text", "path"}
        is_a_folder = has_only_files and "path" in plan.by_name
        advice = "Keep a folder for each class" if is_a_folder else "Name its column with label="
        raise KitError(
            f"{where} has no label for as_supervised=True. {advice}, or leave as_supervised out."
        )
    has_boxes = label == "box_labels"
    targets = [label, "boxes"] if has_boxes else [label]
    inputs = [name for name in plan.by_name if name not in targets]
    if not has_keep:  # these say which record it is, and nothing of what it shows
        inputs = [name for name in inputs if not _only_names_a_record(name, plan)] or inputs

    @feed.no_autograph
    def pair(row: Table) -> tuple[tf.Tensor | Table, tf.Tensor | Table]:
        features = row[inputs[0]] if len(inputs) == 1 else {name: row[name] for name in inputs}
        target = {"boxes": row["boxes"], "labels": row[label]} if has_boxes else row[label]
        return features, target

    return dataset.map(pair)


def _only_names_a_record(name: str, plan: Plan) -> bool:
    """Whether a column is a file's path or rate, or a field of the pattern in `images=`."""
    if name == "path":
        has_images = any(column.media or column.is_image for column in plan.columns)
        return has_images or bool({"audio", "text"} & plan.by_name.keys())
    if name == "sample_rate":
        return "audio" in plan.by_name
    fields = re.findall(r"\{([^{}:]+)", str(plan.options.get("images", "")).casefold())
    return name.casefold().removesuffix("_column") in fields and not plan.by_name[name].media
