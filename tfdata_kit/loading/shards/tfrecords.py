"""TFRecord files opened as `Shards`: by their manifest, or by a survey of all their splits."""

import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from ...errors import KitError
from ...progress_bars import progress_bar
from ...records import framing
from ...records.framing import Shard
from ...records.manifest import Manifest, ShardEntry
from ...records.report import Survey
from ...records.schema import Schema
from ...records.specs import decoding_for
from ...records.survey import inspect
from ..chunks import Part, in_threads
from ..find.find import Source
from ..log import Log
from ..options import Options
from .shards import Shards, intact_records
from .shards_as_asked import as_asked, without_excluded

# How far to read on, past the few rows that are wanted, to settle their types.
LOOKAHEAD_BYTES = 256 << 20
_LOOKAHEAD_RECORDS = 1000
_MOST_FEATURE_SETS = 200  # that are compared, each with every other


class NoSpec(KitError):
    """Records that no one spec can parse."""


def judged_early(what: str) -> str:
    return (
        f"Types are judged from the first {what}. kit.load reads them all, and may find wider ones."
    )


def open_shards(
    source: Source,
    groups: dict[str, list[Part]],
    others: list[Part],
    options: Options,
    log: Log,
    verify: bool,
    limit: int | None,
) -> dict[str, Shards]:
    """Each group of files. With a `limit` on the records to read, damage is left for the reader."""
    told = Log() if limit else log
    byte_sizes: dict[str, int] = {}
    if source.manifest:
        found = {
            name: _from_manifest(source.manifest, parts, told, verify and not limit)
            for name, parts in groups.items()
        }
    else:
        by_split: dict[str, list[Path]] = {}
        for part in [*(part for group in groups.values() for part in group), *others]:
            if part.format == "TFRecord":
                by_split.setdefault(part.split, []).append(part.path)
        survey = _survey(by_split, limit, log, may_be_quick=not (limit or options.shape))
        found = {
            name: _from_survey(survey, parts, source, options, told, log)
            for name, parts in groups.items()
        }
        # The size of each feature's values, where they are bytes with no header and all alike.
        spans = {name: one.byte_sizes for name, one in survey.features.items() if not one.dtype}
        byte_sizes = {name: span[0] for name, span in spans.items() if span and span[0] == span[1]}
    log.stop_at_damage(sum(shards.records for shards in found.values()))
    for name, shards in found.items():
        where = groups[name][0].path
        shards = as_asked(without_excluded(shards, log), options, byte_sizes, where, log)
        if not shards.records:
            raise log.no_rows_error(where)
        found[name] = shards
    return found


def _from_manifest(manifest: Manifest, parts: list[Part], log: Log, verify: bool) -> Shards:
    """Checked against the sizes that the manifest gives, and with `verify` by their checksums."""
    listed = {entry.file: entry for entries in manifest.splits.values() for entry in entries}
    entries = [listed[part.name] for part in parts]
    files = {}
    is_whole = True
    with progress_bar("Checking shards", sum(entry.bytes for entry in entries)) as bar:
        for entry in entries:
            shard = Shard(manifest.folder / entry.file, manifest.compression, entry.records)
            fault = _size_fault(shard.path, entry)
            if verify or fault:
                exists = shard.path.exists()
                blocks = framing.read(shard.path, shard.compression) if exists else ()
                count = 0
                for block in blocks:
                    if isinstance(block, framing.Damage):
                        fault = fault or str(block)
                    else:
                        count += len(block.records)
                if count != entry.records and not fault:
                    says = f"the manifest says {entry.records:,}"
                    fault = f"{shard.path} has {count:,} records, but {says}."
                shard = replace(shard, records=count)
            if fault:
                log.damage(entry.file, fault, max(0, entry.records - shard.records))
                is_whole &= not shard.records
            if shard.records:
                files[entry.file] = shard
            bar.update(entry.bytes)
    schema = manifest.schema_of(part.split for part in parts)
    size = sum(entry.record_bytes for entry in entries)
    return Shards(files, schema, size, manifest.class_names, manifest.options, manifest, is_whole)


def _size_fault(path: Path, entry: ShardEntry) -> str:
    if not path.exists():
        return f"{path} is missing; the manifest lists it with {entry.records:,} records."
    size = path.stat().st_size
    if size == entry.bytes:
        return ""
    how = "cut short" if size < entry.bytes else "too long"
    return f"{path} is {how}: it has {size:,} bytes, but the manifest says {entry.bytes:,}."


def _survey(
    by_split: dict[str, list[Path]], limit: int | None, log: Log, may_be_quick: bool
) -> Survey:
    paths = sum(by_split.values(), [])
    is_large = sum(path.stat().st_size for path in paths) > LOOKAHEAD_BYTES
    survey = (may_be_quick and _quick_survey(paths)) or inspect(
        paths, max_records=max(limit, _LOOKAHEAD_RECORDS) if limit and is_large else None
    )
    if not survey.complete:
        log.warn(judged_early(f"{survey.records:,} records"))
    if survey.payload == "other" and survey.records:
        raise NoSpec(
            f"{paths[0]} holds records that are not Examples, so there is no spec to parse them "
            "with. tf.data.TFRecordDataset gives their bytes, and `tfdata-kit head` shows them."
        )
    splits = {
        name: list(filter(survey.presence.__contains__, own)) for name, own in by_split.items()
    }
    return replace(survey, splits=splits, manifest=None)


def _quick_survey(paths: list[Path]) -> Survey | None:
    """The survey of the first records, if TensorFlow's parser bears it out for all the rest.

    That is three times as quick, where TensorFlow is loaded already and there is nothing to decode.
    """
    tf = sys.modules.get("tensorflow")
    first = tf and inspect(paths, max_records=_LOOKAHEAD_RECORDS)
    if not (tf and first) or first.complete:
        return first or None
    is_plain = all(one.content in (None, "text") for one in first.features.values())
    if not (is_plain and first.payload == "Example" and first.parser) or first.parser.decodings:
        return None

    def count(block: framing.Block | framing.Damage) -> int:
        if isinstance(block, framing.Damage):
            raise ValueError
        tf.io.parse_example(block.records, first.spec)
        # Messages that are joined end to end merge, so this one has every name in the block.
        merged = tf.train.SequenceExample.FromString(b"".join(block.records))
        is_more = merged.feature_lists.feature_list or len(UnknownFieldSet(merged))
        if is_more or merged.context.feature.keys() != first.features.keys():
            raise ValueError
        return len(block.records)

    files = []
    try:
        for path in paths:
            compression = framing.compression_of(path)
            if framing.stops_early(path, compression):
                return None
            files.append(
                Shard(path, compression, sum(in_threads(count, framing.read(path, compression))))
            )
    except (ValueError, DecodeError, tf.errors.OpError):
        return None
    total = sum(shard.records for shard in files)
    features = {
        name: replace(one, present=total) if one.present == first.records else one
        for name, one in first.features.items()
    }
    presence = {shard.path: dict.fromkeys(features, shard.records) for shard in files}
    return replace(first, files=files, features=features, presence=presence, complete=True)


def _from_survey(
    survey: Survey,
    parts: list[Part],
    source: Source,
    options: Options,
    told: Log,
    log: Log,
) -> Shards:
    surveyed = {shard.path: shard for shard in survey.files}
    broken = {fault.file for fault in survey.damage}
    files = {}
    for part in parts:
        if part.format != "TFRecord":
            log.damage(part.name, str(part.content))
        elif part.path in surveyed:
            files[part.name] = surveyed[part.path]
            for _ in (
                intact_records(part.name, files[part.name], told, True)
                if part.path in broken
                else ()
            ):
                pass  # only to have each damaged record named
    paths = [shard.path for shard in files.values() if shard.records]
    if not paths:
        told.stop_at_damage(0)
        raise told.no_rows_error(parts[0].path)
    _require_related(survey, paths, source.is_a_list, log)
    schema, class_names = _schema(survey, paths, options)
    size = sum(map(_record_bytes, files.values()))
    is_whole = not {shard.path for shard in files.values()} & {*broken, *survey.joined}
    return Shards(files, schema, size, class_names, is_whole=is_whole)


def _require_related(survey: Survey, paths: list[Path], is_a_list: bool, log: Log) -> None:
    """Refuse to join files with unrelated features, unless the user listed them.

    They are unrelated if they share none, or if each has one throughout that the other never has.
    """
    records = {shard.path: shard.records for shard in survey.files}
    first_with: dict[tuple[frozenset[str], frozenset[str]], Path] = {}
    for path in paths:
        counts = survey.presence[path]
        always = frozenset(name for name in counts if counts[name] >= records[path])
        first_with.setdefault((always, frozenset(counts)), path)
    for one, other in combinations(list(first_with)[:_MOST_FEATURE_SETS], 2):
        (we_always, ours), (they_always, theirs) = one, other
        if (ours and theirs and not ours & theirs) or (we_always - theirs and they_always - ours):
            found = (
                f"{first_with[one]} and {first_with[other]} hold different features: only the "
                f"first has {min(ours - theirs)!r}, and only the second {min(theirs - ours)!r}."
            )
            if not is_a_list:
                raise KitError(f"{found} Load them one at a time, or list the files to join them.")
            log.warn(f"{found} They are joined as listed, so those features are lists.")
            return


def _schema(survey: Survey, paths: list[Path], options: Options) -> tuple[Schema, list[str] | None]:
    summaries = survey.features | survey.feature_lists
    for key in sorted({name for path in paths for name in survey.presence[path]}):
        if summaries[key].kind == "mixed":
            raise NoSpec(
                f"{paths[0]}: {key!r} is stored as {' and as '.join(summaries[key].kinds)}, so no "
                "spec reads it in every record. kit.inspect(...).code reads the other features."
            )
    for key, summary in survey.features.items():
        # Among values that are mostly images, the others are damage.
        counts = Counter(summary.formats)
        if (
            survey.parser
            and summary.content == "mixed"
            and 2 * (counts["PNG"] + counts["JPEG"]) > counts.total()
        ):
            decoding = decoding_for(replace(summary, content="PNG"))
            survey.parser.decodings.update({key: decoding} if decoding else {})
    schema, class_names = survey.schema_of("", paths, options.label)
    if schema is None:
        raise NoSpec(f"{paths[0]} holds only empty records.")
    return schema, class_names


def _record_bytes(shard: Shard) -> int:
    """The size before compression, judged for a compressed file from its first records."""
    if not shard.compression:
        return shard.path.stat().st_size
    first = next(intact_records("", shard, Log(), False), {"": b""})
    return sum(map(len, first.values())) * shard.records // len(first)
