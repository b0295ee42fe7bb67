"""TFRecord files with no manifest, read by the spec that a survey of all their splits infers."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from ..errors import KitError, suggest
from ..progress_bars import progress_bar
from ..records.specs import Field, Parser, field_for
from ..records.summary import Summary
from ..records.survey import Survey, inspect
from ..records.survey_data import Shard
from ..sources.files import File, SourceFiles
from ..sources.formats import of_format
from ..sources.options import Options
from ..sources.read_log import ReadLog
from ..sources.scan import LOOKAHEAD_BYTES
from . import tfds
from .schema import Schema, with_image_shape
from .shards import Shards, intact_copy, intact_records

_LOOKAHEAD_RECORDS = 1000  # of a source too large to survey whole for `head`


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
    wanted = [file for group in groups for file in group]
    units = [[file.path for file in group] for group in groups]
    units += _other_splits(source, wanted, options)
    survey = _survey(units, row_limit, log)
    for paths in units[: len(groups)]:
        _require_examples(survey, paths, log, told_later=bool(row_limit))
        _require_related(survey, paths, source, log)

    surveyed = {shard.path: shard for shard in survey.files}
    found = [[surveyed[path] for path in paths if path in surveyed] for paths in units]
    image_features = _image_features(survey) if verify and not row_limit else []
    checked = found[: len(groups)]
    if not row_limit:
        checked = [_checked(own, survey, image_features, log) for own in checked]
    for own, group in zip(checked, groups, strict=True):
        if not own:
            raise log.no_rows_error(group[0].path)
    if image_features and checked != found[: len(groups)]:  # a bad image may have spoilt the spec
        found[: len(groups)] = checked
        units = [[shard.path for shard in own] for own in found]
        survey = _survey(units, None, log)

    opened = []
    for own, paths, group in zip(checked, units, groups, strict=False):
        schema = _schema(survey, paths, units, options, group[0].path)
        schema, class_names = tfds.apply_features_json(
            schema, survey, group[0].path.parent, options
        )
        inherited = Options(
            label=options.label, shape=options.shape and tuple(map(int, options.shape))
        )
        opened.append(
            Shards(
                own,
                schema,
                sum(map(_record_bytes, own)),
                class_names,
                inherited,
                _byte_sizes(survey),
            )
        )
    return opened


def _other_splits(source: SourceFiles, wanted: list[File], options: Options) -> list[list[Path]]:
    asked = set(wanted)
    others = [file for file in source.context(wanted) if file not in asked]
    by_split: dict[str, list[Path]] = {}
    for file in of_format(others, "TFRecord", options):
        by_split.setdefault(file.split, []).append(file.path)
    return list(by_split.values())


def _survey(units: list[list[Path]], row_limit: int | None, log: ReadLog) -> Survey:
    paths = [path for unit in units for path in unit]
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


def _require_related(survey: Survey, paths: list[Path], source: SourceFiles, log: ReadLog) -> None:
    """Files are unrelated if each has a feature throughout that the other never has."""
    records = {shard.path: shard.records for shard in survey.files}
    kinds: dict[tuple[frozenset[str], frozenset[str]], Path] = {}
    for path in filter(records.get, paths):
        counts = survey.presence[path]
        always = frozenset(name for name in counts if counts[name] >= records[path])
        kinds.setdefault((always, frozenset(counts)), path)
    for (ours, our_path), (theirs, their_path) in combinations(list(kinds.items())[:200], 2):
        (we_always, we_ever), (they_always, they_ever) = ours, theirs
        share_nothing = we_ever and they_ever and not we_ever & they_ever
        if share_nothing or (we_always - they_ever and they_always - we_ever):
            found = (
                f"{our_path} and {their_path} hold different features: only the first has "
                f"{min(we_ever - they_ever)!r}, and only the second {min(they_ever - we_ever)!r}."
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
    survey: Survey, paths: list[Path], units: list[list[Path]], options: Options, name: Path
) -> Schema:
    """For the features that `paths` have. One that another split lacks is not thereby a list."""

    def names_in(unit: list[Path]) -> set[str]:
        return {name for path in unit for name in survey.presence.get(path, ())}

    records = {shard.path: shard.records for shard in survey.files}
    could_have: Counter[str] = Counter()
    for unit in units:
        could_have.update(dict.fromkeys(names_in(unit), sum(records.get(p, 0) for p in unit)))
    own = names_in(paths)

    def fields(summaries: dict[str, Summary]) -> dict[str, Field]:
        found = {}
        for key in filter(own.__contains__, summaries):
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
