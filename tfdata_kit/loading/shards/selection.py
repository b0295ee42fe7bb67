"""The records of `Shards` that come out, and the class numbers of their labels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ...errors import KitError, suggest
from ..cells import gaps
from ..chunks import ROW, Chunk, Faults, flattened
from ..classes import class_numbers
from ..log import Log
from ..options import Options, find_column
from ..tables.census import Census
from .shards import Shards


def feature_named(key: str | int, option: str, shards: Shards, where: Path) -> str:
    columns = shards.schema.columns
    at = find_column(key, columns)
    if at is None:
        raise KitError(
            f"{where} has no feature {key!r} for {option}=. {suggest(str(key), columns)}"
        )
    return columns[at]


def with_label(shards: Shards, options: Options, where: Path) -> Shards:
    """With the label that `label=` or `like=` names, or with none."""
    columns, stored = shards.schema.columns, shards.label
    label = options.label
    if label is None and options.like and options.like.label in columns:
        label = options.like.label
    if label is False:
        # As in a folder of photos or a file of pixels. In a table it is a column like any other.
        is_of_media = shards.file_column or any(column.is_image for column in shards.plan.columns)
        if stored and not shards.plan.by_name[stored].shape and is_of_media:
            others = [name for name in columns if name != stored]
            shards = replace(shards, schema=shards.schema.only(others), is_as_stored=False)
    # Converting a file of pixels, or one with no header, calls its label `label`.
    elif label is None or (shards.manifest and "label" in columns and label not in columns):
        return shards
    else:
        label = feature_named(label, "label", shards, where)
    if label is False or (shards.manifest and label != stored):
        shards = replace(shards, class_names=None, text_classes=None)
    return replace(shards, options=shards.options | {"label": label})


def take_census(shards: Shards, options: Options, census: Census) -> Shards:
    """Notes every record, and gives the shards without those that are excluded."""
    label = shards.label
    if label and shards.plan.by_name[label].shape and not shards.class_names:
        label = None
    excluded = []
    for part, records in shards.serialized():
        chunk = shards.as_chunk(part, records)
        is_excluded = census.note(chunk, chunk, label, options)
        excluded.append((part, chunk.frame[ROW].to_numpy()[is_excluded]))
    return shards.without(excluded)


def with_class_numbers(shards: Shards, classes: list[str], log: Log) -> Shards:
    """With each label as its position in `classes`. A record with any other label is damage."""
    label, declared = shards.label, shards.class_names or []
    if label is None or declared == classes:
        return replace(shards, class_names=classes, text_classes=None)
    numbers: dict[int | bytes, int] = {}
    damaged = []
    for chunk in _label_chunks(shards, label):
        labels = chunk.cells(label)
        _, faults = class_numbers(labels, declared, classes)
        damaged.append((chunk.part, _logged(chunk, label, faults, log)))
        distinct = (flattened(labels)[0] if labels.dtype == pl.List else labels).unique()
        numbers.update(zip(distinct, class_numbers(distinct, declared, classes)[0], strict=True))
    schema = replace(shards.schema, renumbered={label: numbers})
    shards = replace(shards, schema=schema, class_names=classes, text_classes=None)
    return replace(shards.without(damaged), is_as_stored=False)


def without_missing_labels(shards: Shards, label: str, log: Log) -> Shards:
    """A record whose label is NaN is damage, as it is in a table."""
    damaged = []
    for chunk in _label_chunks(shards, label):
        rows = np.flatnonzero(gaps(chunk.cells(label))).tolist()
        faults = dict.fromkeys(rows, "expected a number as the label, found NaN.")
        damaged.append((chunk.part, _logged(chunk, label, faults, log)))
    return shards.without(damaged)


def _label_chunks(shards: Shards, label: str) -> Iterator[Chunk]:
    labels = replace(shards, schema=shards.schema.only([label]))
    return (labels.as_chunk(part, records) for part, records in labels.serialized())


def _logged(chunk: Chunk, label: str, faults: Faults, log: Log) -> np.ndarray:
    """The numbers of the records that have these faults."""
    chunk.without(chunk.placed(faults, label), log)
    return chunk.frame[ROW].to_numpy()[list(faults)]
