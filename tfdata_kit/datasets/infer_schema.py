"""TFRecord files with no manifest, read by the spec that a survey of all their splits infers."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from ..errors import KitError, suggest
from ..progress_bars import progress_bar
from ..records.specs import Field, Parser, field_for
from ..records.summary import Summary
from ..records.survey import Survey, inspect
from ..records.survey_data import Shard
from ..sources.files import File, SourceFiles
from ..sources.formats import files_in_format
from ..sources.options import Options
from ..sources.read_log import ReadLog
from ..sources.scan import LOOKAHEAD_BYTES
from . import tfds
from .schema import Schema, with_image_shape
from .shards import Shards, intact_copy, intact_records

_LOOKAHEAD_RECORDS = 1000  # of a source too large to survey whole for `head`
_MOST_FEATURE_SETS = 200  # that are compared, each with every other


class NoSpec(KitError):
    """Records that no one spec can parse."""


def infer_shards(
    source: SourceFiles,
    groups: list[list[File]],
    options: Options,
    log: ReadLog,
    verify: bool,
    row_limit: int | None,
) -> list[Shards]:
    """Each group of files as `Shards`. With `row_limit`, damage is left for the reader to meet."""
    wanted = [[file.path for file in group] for group in groups]
    others = _other_splits(source, [file for group in groups for file in group], options)
    survey = _survey(wanted + others, row_limit, log)
    for paths in wanted:
        _require_examples(survey, paths, log, told_later=bool(row_limit))
        _require_related(survey, paths, source, log)

    surveyed = {shard.path: shard for shard in survey.files}
    found = [[surveyed[path] for path in paths if path in surveyed] for paths in wanted]
    image_features = _image_features(survey) if verify and not row_limit else []
    checked = found
    if not row_limit:
        checked = [_checked(shards, survey, image_features, log) for shards in found]
    for shards, group in zip(checked, groups, strict=True):
        if not shards:
            raise log.no_rows_error(group[0].path)
    if image_features and checked != found:  # a bad image may have spoilt the spec: survey again
        wanted = [[shard.path for shard in shards] for shards in checked]
        others = [[path for path in paths if path in surveyed] for paths in others]
        survey = _survey(wanted + others, None, log)

    shape = tuple(map(int, options.shape)) if options.shape else None
    for_like = Options(label=options.label, shape=shape)
    opened = []
    for shards, paths, group in zip(checked, wanted, groups, strict=True):
        first = group[0].path  # the user's own file, where `paths` may be copies
        schema = _schema(survey, paths, wanted + others, options, first)
        schema, class_names = tfds.apply_features_json(schema, survey, first.parent, options)
        size = sum(map(_record_bytes, shards))
        opened.append(Shards(shards, schema, size, class_names, for_like, _byte_sizes(survey)))
    return opened


def _other_splits(source: SourceFiles, wanted: list[File], options: Options) -> list[list[Path]]:
    asked = set(wanted)
    others = [file for file in source.files_to_plan(wanted) if file not in asked]
    by_split: dict[str, list[Path]] = {}
    for file in files_in_format(others, "TFRecord", options):
        by_split.setdefault(file.split, []).append(file.path)
    return list(by_split.values())


def _survey(splits: list[list[Path]], row_limit: int | None, log: ReadLog) -> Survey:
    paths = [path for split in splits for path in split]
    is_large = sum(path.stat().st_size for path in paths if path.exists()) > LOOKAHEAD_BYTES
    most = max(row_limit, _LOOKAHEAD_RECORDS) if row_limit and is_large else None
    survey = inspect(paths, max_records=most)
    if not survey.complete:
        log.warn(
            f"Types are judged from the first {survey.records:,} records. kit.load reads them all, "
            "and may find a wider type."
        )
    return survey


def _require_examples(survey: Survey, paths: list[Path], log: ReadLog, told_later: bool) -> None:
    for fault in survey.damage:
        stops = log.on_damage == "error" and not told_later
        if fault.file in paths and (stops or fault.kind == "not a TFRecord"):
            log.damage(str(fault))
    if survey.payload == "other" and survey.records:
        raise NoSpec(
            f"{paths[0]} holds records that are not Examples, so there is no spec to parse them "
            "with. tf.data.TFRecordDataset gives their bytes, and `tfdata-kit head` shows them."
        )


class _FeatureSet(NamedTuple):
    """The features that a file has."""

    always: frozenset[str]  # in every record
    ever: frozenset[str]

    def is_unrelated_to(self, other: "_FeatureSet") -> bool:
        """So if they share none, or if each has one throughout that the other never has."""
        share_nothing = self.ever and other.ever and self.ever.isdisjoint(other.ever)
        each_has_its_own = self.always - other.ever and other.always - self.ever
        return bool(share_nothing or each_has_its_own)


def _require_related(survey: Survey, paths: list[Path], source: SourceFiles, log: ReadLog) -> None:
    """Refuse to join files with unrelated features, unless the user listed them."""
    records = {shard.path: shard.records for shard in survey.files}
    first_with: dict[_FeatureSet, Path] = {}
    for path in filter(records.get, paths):
        counts = survey.presence[path]
        always = frozenset(name for name in counts if counts[name] >= records[path])
        first_with.setdefault(_FeatureSet(always, frozenset(counts)), path)
    for one, other in combinations(list(first_with)[:_MOST_FEATURE_SETS], 2):
        if one.is_unrelated_to(other):
            found = (
                f"{first_with[one]} and {first_with[other]} hold different features: only the "
                f"first has {min(one.ever - other.ever)!r}, and only the second "
                f"{min(other.ever - one.ever)!r}."
            )
            if not source.is_a_list:
                raise KitError(f"{found} Load them one at a time, or list the files to join them.")
            log.warn(f"{found} They are joined as listed, so those features are lists.")
            return


def _checked(
    shards: list[Shard], survey: Survey, image_features: list[str], log: ReadLog
) -> list[Shard]:
    """The shards, with an intact copy in place of each that TensorFlow could not read whole."""
    broken = {fault.file for fault in survey.damage}
    checked = []
    for shard in shards:
        before = log.skipped
        if image_features or shard.path in broken:
            with progress_bar(f"Checking {shard.path.name}", shard.records, "") as bar:
                for records in intact_records(shard, log, image_features):
                    bar.update(len(records))
        needs_a_copy = log.skipped > before or shard.path in survey.joined
        checked.append(intact_copy(shard, image_features) if needs_a_copy else shard)
    return [shard for shard in checked if shard.records]


def _schema(
    survey: Survey, paths: list[Path], splits: list[list[Path]], options: Options, name: Path
) -> Schema:
    """For the features that `paths` have. One that another split lacks is not thereby a list."""

    def names_in(split: list[Path]) -> set[str]:
        return {name for path in split for name in survey.presence.get(path, ())}

    records = {shard.path: shard.records for shard in survey.files}
    could_have: Counter[str] = Counter()  # by feature, the records in the splits that have it
    for split in splits:
        size = sum(records.get(path, 0) for path in split)
        could_have.update(dict.fromkeys(names_in(split), size))
    own = names_in(paths)

    def fields(summaries: dict[str, Summary]) -> dict[str, Field]:
        found = {}
        for key in summaries:
            if key not in own:
                continue
            field = field_for(key, summaries[key], could_have[key])
            if field is None:
                kinds = " and as ".join(summaries[key].kinds)
                raise NoSpec(
                    f"{name}: {key!r} is stored as {kinds}, so no spec reads it in every record. "
                    "kit.inspect(...).code reads the other features."
                )
            found[key] = field
        return found

    parser = Parser(fields(survey.features), fields(survey.feature_lists) or None)
    columns = [*parser.features, *map(parser.list_key, parser.feature_lists or {})]
    if not (columns and survey.parser):
        raise NoSpec(f"{name} holds only empty records.")
    decodings = {key: one for key, one in survey.parser.decodings.items() if key in columns}
    if options.label_column is not None and options.label not in could_have:
        advice = suggest(str(options.label), columns)
        raise KitError(f"{name} has no feature {options.label!r} for label=. {advice}")
    schema = Schema(columns, replace(parser, decodings=decodings))
    if not options.shape:
        return schema
    shaped = with_image_shape(schema, options, _byte_sizes(survey))
    if options.image_shape not in [column.shape for column in shaped.plan_columns()]:
        size = math.prod(options.shape)
        raise KitError(f"{name} has no feature of {size} values for shape={options.shape}.")
    return shaped


def _byte_sizes(survey: Survey) -> dict[str, int]:
    """The size of each feature's values, where they are bytes with no header and all alike."""
    sizes = {name: one.byte_sizes for name, one in survey.features.items() if one.dtype is None}
    return {name: span[0] for name, span in sizes.items() if span and span[0] == span[1]}


def _image_features(survey: Survey) -> list[str]:
    """The features whose values are mostly PNG or JPEG files."""
    formats = {name: summary.formats or {} for name, summary in survey.features.items()}
    return [
        name
        for name, counts in formats.items()
        if 2 * (counts.get("PNG", 0) + counts.get("JPEG", 0)) > sum(counts.values())
    ]


def _record_bytes(shard: Shard) -> int:
    """The size before compression, judged for a compressed file from its first records."""
    if not shard.compression:
        return shard.path.stat().st_size
    first = next(intact_records(shard, ReadLog("skip")), [b""])
    return sum(map(len, first)) * shard.records // len(first)
