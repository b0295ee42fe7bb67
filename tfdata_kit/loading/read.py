"""The one way from what the user named to rows or shards that are ready to be read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral

from .. import paths, splits
from ..errors import KitError, require
from . import beside
from .audited_files import require_as_audited
from .choice import Choice, choose
from .deal import Dealer
from .exclusion import Exclusion, names_in
from .extent import WHOLE, Extent
from .find.find import Source, converted, find
from .find.formats import FORMATS, OWN_OPTIONS
from .log import Log
from .options import Options
from .plan import Plan
from .read_shards import read_shards
from .rows import Rows
from .shards.shards import Shards
from .tables.census import Census
from .tables.evidence import LABEL, Evidence
from .tables.settle import settle
from .tables.tables import TableReader


@dataclass(frozen=True)
class Reading:
    source: Source
    splits: Mapping[str, Rows | Shards]  # or one called "", if none or several were chosen
    log: Log
    evidence: Evidence  # of a table's columns
    exclusion: Exclusion
    unknown_names: list[str]  # in `exclude=`, of no record in the source or beside it


def read(
    given: object,
    options: Options,
    extent: Extent = WHOLE,
    *,
    every_split: bool = False,
    keep_apart: bool = False,
    deal_seed: int = 0,
    deal_from: splits.Split = None,
    allow_unknown_names: bool = False,
) -> Reading:
    """The split that `options` choose, or with `every_split` and no choice, each of them.

    Files that the user listed are joined, even if they are named like splits, unless `keep_apart`.
    `splits=` divides the source's own split `deal_from`, or else its training data.
    """
    names = names_in(options.exclude)
    like = plan_of(options.like, options.as_supervised)
    options = replace(options, like=like)
    log = Log(options.on_damage)
    source = beside.with_split_in_names(
        find(given, like.fill_in(options) if like else options, log)
    )
    source = replace(source, is_joined=False) if keep_apart else source
    require_as_audited(options.exclude, source)
    choice = choose(source, options, every_split, deal_from, log)
    _require_one_format(source, choice, options)

    exclusion = beside.exclusion_for(source, names)
    log.is_excluded = exclusion.has
    census = Census(exclusion, Dealer(choice.dealt, options, deal_seed, log))
    if choice.dealt:  # the first records of a split are known only once all have been dealt
        extent = replace(extent, rows=None)
    by_split: Mapping[str, Rows | Shards]
    evidence: Evidence = {}
    if any(part.format == "TFRecord" for part in choice.parts):
        by_split = read_shards(source, choice, options, extent, log, census)
    else:
        by_split, evidence = _read_tables(source, choice, options, extent, log, census)

    unknown = beside.names_of_no_record(source, options, census) if census.is_complete else []
    if unknown and not allow_unknown_names:
        raise exclusion.refusal(unknown, source.name)
    exclusion.require_unambiguous()
    return Reading(source, by_split, log, evidence, exclusion, unknown)


def _read_tables(
    source: Source, choice: Choice, options: Options, extent: Extent, log: Log, census: Census
) -> tuple[dict[str, Rows], Evidence]:
    reader = TableReader(options, log, extent, census)
    others = [part for part in choice.not_asked if part.format != "TFRecord"]
    evidence = reader.gather_evidence(choice.parts, others)
    if label := beside.label_of_every_split(source, options, census):
        evidence[LABEL] = label
    plan = settle(evidence, reader.options, options.like, log)
    return reader.typed(choice.groups, plan), evidence


def plan_of(like: object, is_supervised: bool = False) -> Plan | None:
    """The plan that `like=` stands for. For `as_supervised`, a label of text is numbered."""
    if like is None:
        return None
    plan = getattr(like, "plan", like)
    if isinstance(plan, str | os.PathLike):
        plan = _plan_of_folder(plan)
        if is_supervised and plan.has_text_label and not plan.text_classes:
            # The manifest of an earlier release does not list them, so the labels are read.
            first, *_ = read(like, Options(), every_split=True).splits.values()
            plan = replace(plan, text_classes=first.plan.text_classes)
    if not isinstance(plan, Plan):
        raise KitError(
            f"Expected like to be a converted folder or what kit.load returned, not "
            f"{type(like).__name__}. A dataset made from that, as by .map or .batch, has lost its "
            "plan."
        )
    if is_supervised and plan.has_text_label and not plan.text_classes:
        raise KitError(
            f"like= has no classes for its label {plan.label!r}. Pass as_supervised=True in the "
            "first call too."
        )
    return plan.numbered() if is_supervised else plan


def _plan_of_folder(folder: str | os.PathLike[str]) -> Plan:
    source = converted(paths.entries(folder))
    if not (source and source.manifest):
        raise KitError(f"like={str(folder)!r} is not a converted folder. Pass like=kit.load(...).")
    manifest = source.manifest
    columns = manifest.schema.plan_columns()
    return Plan(columns, manifest.class_names, manifest.options, manifest.text_classes)


def _require_one_format(source: Source, choice: Choice, options: Options) -> None:
    """And refuse an option that does not apply to it, since an ignored option would mislead."""
    formats = {part.format: part for part in reversed(choice.parts)}
    if "unreadable" in formats:
        unreadable = formats.pop("unreadable")
        if list(formats) != ["TFRecord"]:  # among which it is a damaged shard
            raise unreadable.content
    # Splits may differ in their format, unless they are to be joined, or one is TFRecords.
    must_agree = [group.parts for group in choice.groups.values()]
    if "TFRecord" in formats:
        must_agree = [choice.parts]
    for parts in must_agree:
        examples = {part.format: part.path for part in parts if part.format in formats}
        if len(examples) > 1:
            listed = " and ".join(f"{path} ({name})" for name, path in examples.items())
            raise KitError(
                f"The source mixes formats: {listed}. Name the files of one, as in *.csv."
            )
    applying = {name for form in formats for name in FORMATS[form].options}
    for name in OWN_OPTIONS:
        if getattr(options, name) is not None and name not in applying:
            what = "a converted folder" if source.manifest else FORMATS[min(formats)].description
            raise KitError(f"{name}= does not apply to {what}. Leave it out.")
    # These have no columns to choose the label from. A folder has levels.
    is_a_level = "folder" in formats and isinstance(options.label, Integral)
    if set(formats) <= {"folder", "IDX"} and not is_a_level:
        require(options.label_column in (None, "label"), "label", options.label, "False")
