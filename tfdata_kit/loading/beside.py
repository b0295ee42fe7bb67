"""The splits beside a source: `test.csv` for `train.csv`, or `pets/test` for `pets/train`.

Their records do not come out. But their classes are numbered with the source's, and `exclude=` may
name them, so that one audit's list serves for each split.
"""

import os
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

from .. import splits
from ..errors import KitError
from .chunks import Part
from .deal import Dealer
from .exclusion import Exclusion
from .extent import Extent
from .find.find import Source, find, shard_parts, siblings
from .log import Log
from .options import Options
from .shards import selection
from .shards.tfrecords import ShardOpener
from .tables.census import Census
from .tables.evidence import Seen
from .tables.settle import classes_of
from .tables.tables import TableReader


def with_split_in_names(source: Source) -> Source:
    """The records of `pets/train` have the names that they have in `pets`: "train/cat/1.jpg"."""
    if not (source.path and source.root):
        return source
    root = Path(os.path.abspath(source.root))
    if all(path.is_relative_to(root) or not path.exists() for path in siblings(source.path)):
        return source
    prefix = f"{root.name}/"
    parts = [replace(part, name=prefix + part.name, prefix=prefix) for part in source.parts]
    return replace(source, parts=parts)


def exclusion_for(source: Source, names: list[str]) -> Exclusion:
    return Exclusion(names, source.root, source.parts[0].prefix)


def label_of_every_split(source: Source, options: Options, census: Census) -> Seen | None:
    """The evidence of the label in all of the source, and if it has classes, beside it too."""
    if not census.labels:
        return None
    ours = _in_order(census.labels)
    if not classes_of(ours):
        return ours
    by_split = dict(census.labels)
    unread = _unread(source, census)
    others_by_split = _census_of(source, unread, options, Exclusion([], None)).labels
    paths = siblings(source.path) if source.path else {}
    if own_split := paths.pop(Path(os.path.abspath(source.path or "")), None):
        by_split = {own_split: ours}  # under its split's name, so that training's come first
    for path, split in paths.items():
        if labels := _census_at(path, options, []).labels:
            others_by_split[split] = _in_order(labels)

    has_training_data = "train" in {*by_split, *others_by_split} or bool(source.manifest)
    for split, seen in others_by_split.items():
        # A stray dev/ beside test/, or a file of notes, has no say unless it shares a class.
        is_trusted = has_training_data and split != splits.OTHER
        if seen.kind == ours.kind and (is_trusted or {*classes_of(seen)} & {*classes_of(ours)}):
            by_split[split] = by_split[split] + seen if split in by_split else seen
    return _in_order(by_split)


def _unread(source: Source, census: Census) -> list[Part]:
    """The parts that a census has not seen. Of a converted folder, also those not named."""
    if not source.manifest:
        return [part for part in source.parts if part not in census.parts]
    seen = {part.path.name for part in census.parts}
    return [part for part in shard_parts(source.manifest) if part.path.name not in seen]


def _in_order(labels: dict[str, Seen]) -> Seen:
    """Training's first, since classes that a format declares keep the order that they come in."""
    return reduce(add, (labels[split] for split in splits.in_order(labels)))


def names_of_no_record(source: Source, options: Options, census: Census) -> list[str]:
    """Those in `exclude=` that mean nothing in any part of the source, nor beside it."""
    exclusion = census.exclusion
    may_be_ambiguous = source.manifest and not source.manifest.named_by_path
    if exclusion.unmatched or (may_be_ambiguous and exclusion.has_named_files):
        _census_of(source, _unread(source, census), options, exclusion)
    names = exclusion.unmatched
    if not names:
        return []
    own_path = Path(os.path.abspath(source.path or ""))
    for path in [*(siblings(source.path) if source.path else ()), *_neighbours(source, names)]:
        if names and path != own_path:
            names = _census_at(path, options, names).exclusion.unmatched
    return names


def _neighbours(source: Source, names: list[str]) -> list[Path]:
    """Its counterparts in the folders that names begin with, as 2023/data.csv is of 2024/data.csv.

    An audit of two such sources names their records from the folder above both.
    """
    if not source.root:
        return []
    above = Path(os.path.abspath(source.root)).parent
    file = source.path.name if source.path and source.path.is_file() else ""
    folders = sorted({name.partition("/")[0] for name in names if "/" in name} - {"", ".", ".."})
    return [above / folder / file for folder in folders if os.path.exists(above / folder / file)]


def _census_at(path: Path, options: Options, names: list[str]) -> Census:
    try:
        source = with_split_in_names(find(path, options, Log()))
    except KitError:
        return Census(Exclusion(names, None), Dealer([], options, 0, Log()))
    return _census_of(source, source.parts, options, exclusion_for(source, names))


def _census_of(source: Source, parts: list[Part], options: Options, exclusion: Exclusion) -> Census:
    """Of as much as can be read. Its faults are told when it is itself asked for."""
    log = Log("skip", exclusion.has)
    census = Census(exclusion, Dealer([], options, 0, log))
    tables = [part for part in parts if part.format not in ("TFRecord", "unreadable")]
    with suppress(KitError):
        TableReader(options, log, Extent(media="none"), census).take_census(tables)
    for split in splits.in_order(part.split for part in parts):
        files = [part for part in parts if (part.split, part.format) == (split, "TFRecord")]
        if files:
            with suppress(KitError):
                opener = ShardOpener(source, files, options, Extent(checksums=False), log)
                shards = selection.with_label(opener.open(files, log), options, files[0].path)
                selection.take_census(shards, options, census)
    return census
