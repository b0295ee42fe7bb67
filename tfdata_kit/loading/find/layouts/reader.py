"""A layout's records as a chunk of rows."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ....errors import KitError
from ...chunks import MEDIA, TYPED, Chunk, Context, Kind, Part, as_lists
from ...media.media import file_cells
from ..formats.arrays import typed_chunk
from .alignment import aligned
from .layout import Layout, Record


def read(part: Part, context: Context) -> Iterator[Chunk]:
    layout: Layout = part.content
    log = context.log
    for record in layout.records:
        if record.fault:
            log.damage(part.name + record.path, f"{part.path / record.path} {record.fault}.")
    records = [record for record in layout.records if not record.fault]
    log.stop_at_damage(len(records))
    if layout.kinds.keys() & {"boxes", "mask"}:
        records = aligned(records, part.path, log)

    kinds = layout.kinds | {"path": TYPED}
    if not any(record.label for record in records):  # as in a competition's test set
        kinds.pop("label", None)
    if not any(record.mask for record in records):
        kinds.pop("mask", None)
    strays = [record.path for record in records if "label" in kinds and not record.label]
    if strays:
        raise KitError(
            f"{part.path / strays[0]} is in no class's folder. Move it into one, or elsewhere."
        )

    columns = {}
    for name, kind in kinds.items():
        column = _column(name, kind, records, part.path)
        if kind.role == "label" and not kind.classes:
            kind = replace(kind, spellings=_class_names(layout.records))
        columns[name] = column, kind
    yield typed_chunk(columns, part, "", 0)


def _class_names(records: list[Record]) -> frozenset[str]:
    """Those of the damaged records too, so that damage changes no class's number."""
    names = {record.label or "" for record in records}
    names.update(str(label) for record in records for label in record.box_labels)
    return frozenset(_as_text(name).strip() for name in names) - {""}


def _as_text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _column(name: str, kind: Kind, records: list[Record], root: Path) -> pl.Series:
    if name == "mask":
        return file_cells(root, [str(record.mask) for record in records])
    if kind.role in MEDIA:
        return file_cells(root, [record.path for record in records])
    if name == "boxes":
        edges = np.array([box for record in records for box in record.boxes], np.float32)
        lengths = [4 * len(record.boxes) for record in records]
        return as_lists(pl.Series(edges.clip(0, 1).ravel()), lengths)
    if name == "box_labels":
        labels = [label for record in records for label in record.box_labels]
        lengths = [len(record.box_labels) for record in records]
        return as_lists(pl.Series(labels, dtype=pl.Int64 if kind.classes else pl.String), lengths)
    if name == "sample_rate":
        return pl.zeros(len(records), pl.Int64, eager=True)  # until the sounds are opened
    texts = [record.path if name == "path" else str(record.label) for record in records]
    return pl.Series(list(map(_as_text, texts)), dtype=pl.String)
