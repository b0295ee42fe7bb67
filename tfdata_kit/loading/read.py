"""The one way from what the user named to rows or shards that are ready to be read."""

import os
from dataclasses import dataclass, replace
from typing import Any

from .. import paths, splits
from ..errors import KitError, require
from .chunks import Part
from .find.find import Source, converted, find
from .find.formats import FORMATS, OWN_OPTIONS
from .log import Log
from .options import Options
from .plan import Plan
from .rows import Rows
from .shards.shards import Shards
from .shards.tfrecords import open_shards
from .tables.evidence import Evidence
from .tables.tables import WHOLE, Extent, TableReader


@dataclass(frozen=True)
class Reading:
    source: Source
    splits: dict[str, Rows | Shards]  # or one called "", if none or several were chosen
    log: Log
    evidence: Evidence


def read(
    source: Any,
    options: Options,
    every_split: bool = False,
    extent: Extent = WHOLE,
    keep_apart: bool = False,
) -> Reading:
    """The split that `options` choose, or with `every_split` and no choice, each of them.

    Files that the user listed are joined, even if they are named like splits, unless `keep_apart`.
    """
    log = Log(
        options.on_damage, frozenset(map(str, () if options.exclude is None else options.exclude))
    )
    like = plan_of(options.like)
    options = replace(options, like=like)
    found = find(source, like.fill_in(options) if like else options, log)
    found = replace(found, is_joined=False) if keep_apart else found
    groups = _groups(found, options.split or _split_of_images(found, options), every_split, log)
    wanted = [part for group in groups.values() for part in group]
    _require_one_format(found, groups, options)
    # Splits that were not asked for still have a say in the plan.
    asked = {splits.OTHER, *(part.split for part in wanted)}
    others = [part for part in found.parts if part.split not in asked]
    if any(part.format == "TFRecord" for part in wanted):
        shards = open_shards(found, groups, others, options, log, extent.verify, extent.rows)
        reading = Reading(found, dict(shards), log, {})
    else:
        rows, evidence = TableReader(options, log, extent).read(found, groups, others)
        reading = Reading(found, dict(rows), log, evidence)
    unknown = sorted(log.exclude - log.excluded)
    if unknown and len(wanted) == len(found.parts) and not extent.rows:
        log.warn(f"exclude= has {len(unknown):,} names of no record, such as {unknown[0]!r}.")
    return reading


def plan_of(like: Any) -> Plan | None:
    """The plan that `like=` stands for."""
    if like is None or isinstance(like, Plan):
        return like
    if isinstance(getattr(like, "plan", None), Plan):
        return like.plan
    if not isinstance(like, str | os.PathLike):
        raise KitError(
            f"Expected like to be a converted folder or what kit.load returned, not "
            f"{type(like).__name__}. A dataset made from that, as by .map or .batch, has lost its "
            "plan."
        )
    found = converted(paths.entries(like))
    if not (found and found.manifest):
        raise KitError(f"like={str(like)!r} is not a converted folder. Pass like=kit.load(...).")
    manifest = found.manifest
    return Plan(manifest.schema.plan_columns(), manifest.class_names, manifest.options)


def _split_of_images(source: Source, options: Options) -> str | None:
    """The split that a pattern such as "train/{id}.jpg" is for, if the source has several."""
    named = splits.usual_names(splits.split_words((options.images or "").partition("{")[0]))
    own = [name for name in named.values() if name in source.splits]
    return own[0] if own and len(source.splits) > 1 else None


def _groups(source: Source, split: splits.Split, every: bool, log: Log) -> dict[str, list[Part]]:
    names = source.splits
    if split is None and source.is_joined:
        log.warn(
            f"The files listed look like the splits {', '.join(map(repr, names))}, and are joined. "
            f"Pass split={names} if that is meant, or else choose one."
        )
        return {"": source.parts}
    by_split = {name: [part for part in source.parts if part.split == name] for name in names}
    if split is None and every:
        return by_split
    chosen = splits.choose(names, split, source.name)
    return {
        split if isinstance(split, str) else "": [one for name in chosen for one in by_split[name]]
    }


def _require_one_format(source: Source, groups: dict[str, list[Part]], options: Options) -> None:
    """And refuse an option that does not apply to it, since an ignored option would mislead."""
    wanted = sum(groups.values(), [])
    formats = {part.format: part for part in reversed(wanted)}
    if "unreadable" in formats:
        unreadable = formats.pop("unreadable")
        if list(formats) != ["TFRecord"]:  # among which it is a damaged shard
            raise unreadable.content
    # Splits may differ in their format, unless they are to be joined, or one is TFRecords.
    for parts in [wanted] if "TFRecord" in formats else groups.values():
        own = {part.format: part.path for part in parts if part.format in formats}
        if len(own) > 1:
            found = " and ".join(f"{path} ({name})" for name, path in own.items())
            raise KitError(
                f"The source mixes formats: {found}. Name the files of one, as in *.csv."
            )
    applying = {name for form in formats for name in FORMATS[form].options}
    for name in OWN_OPTIONS:
        if getattr(options, name) is not None and name not in applying:
            what = "a converted folder" if source.manifest else FORMATS[min(formats)].description
            raise KitError(f"{name}= does not apply to {what}. Leave it out.")
    if set(formats) <= {"folder", "IDX"}:  # which have no columns to choose the label from
        require(options.label_column in (None, "label"), "label", options.label, "False")
