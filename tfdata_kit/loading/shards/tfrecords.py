"""TFRecord files opened as `Shards`: by their manifest, or by a survey of all their splits."""

from collections import Counter, deque
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from ...errors import KitError
from ...names import is_mask_name
from ...progress_bars import progress_bar
from ...records import framing
from ...records.framing import Shard
from ...records.manifest import Manifest, ShardEntry
from ...records.report import Survey
from ...records.schema import Schema
from ...records.specs import decoding_for
from ...records.survey import inspect
from ..chunks import Part
from ..extent import LOOKAHEAD_BYTES, Extent, judged_early
from ..find.find import Source
from ..log import Log
from ..options import Options
from .quick_survey import FIRST_RECORDS, Parsed, quick_survey
from .shards import Shards, intact_records

_MOST_FEATURE_SETS = 200  # that are compared, each with every other


class NoSpec(KitError):
    """Records that no one spec can parse."""


class ShardOpener:
    """Opens any of a source's TFRecord files as they are stored, with one spec for them all."""

    def __init__(
        self, source: Source, parts: list[Part], options: Options, extent: Extent, log: Log
    ) -> None:
        self._source, self._options, self._extent = source, options, extent
        self._survey: Survey | None = None
        self._parsed: Parsed | None = None
        if not source.manifest:
            by_split: dict[str, list[Path]] = {}
            for part in parts:
                if part.format == "TFRecord":
                    by_split.setdefault(part.split, []).append(part.path)
            if not (extent.rows or options.shape):
                self._survey, self._parsed = quick_survey(sum(by_split.values(), []))
            self._survey = _survey(by_split, extent.rows, log, self._survey)

    @property
    def is_complete(self) -> bool:
        return not self._survey or self._survey.complete

    @property
    def byte_sizes(self) -> dict[str, int]:
        """The size of each feature's values, where they are bytes with no header and all alike."""
        features = self._survey.features if self._survey else {}
        spans = {
            name: summary.byte_sizes for name, summary in features.items() if not summary.dtype
        }
        return {name: span[0] for name, span in spans.items() if span and span[0] == span[1]}

    def open(self, parts: list[Part], log: Log) -> Shards:
        """Where only the first records are wanted, damage is left for whoever reads them."""
        damage_log = log.unread() if self._extent.rows else log
        if self._survey:
            shards = _from_survey(self._survey, parts, self._source, self._options, damage_log, log)
            return replace(shards, parsed=self._parsed)
        assert self._source.manifest
        return _from_manifest(self._source.manifest, parts, damage_log, self._extent.checksums)


def _from_manifest(manifest: Manifest, parts: list[Part], log: Log, verify: bool) -> Shards:
    """Checked against the sizes that the manifest gives, and with `verify` by their checksums."""
    listed = {entry.file: entry for entries in manifest.splits.values() for entry in entries}
    entries = {part: listed[part.path.name] for part in parts}
    files = {}
    is_whole = True
    with progress_bar("Checking shards", sum(entry.bytes for entry in entries.values())) as bar:
        for part, entry in entries.items():
            shard = Shard(manifest.folder / entry.file, manifest.compression, entry.records)
            if verify or _size_fault(shard.path, entry):
                shard, is_intact = _verified(shard, entry, log)
                is_whole &= is_intact or not shard.records
            if shard.records:
                files[part] = shard
            bar.update(entry.bytes)
    return Shards(
        files,
        manifest.schema_of(part.split for part in parts),
        sum(entry.record_bytes for entry in entries.values()),
        manifest.class_names,
        manifest.options,
        manifest.text_classes,
        manifest.file_column,
        manifest,
        is_whole,
    )


def _verified(shard: Shard, entry: ShardEntry, log: Log) -> tuple[Shard, bool]:
    """The shard with the number of its intact records, and whether it is as the manifest says."""
    fault = _size_fault(shard.path, entry)
    count, damage = 0, []
    blocks = framing.read(shard.path, shard.compression) if shard.path.exists() else ()
    for block in blocks:
        if isinstance(block, framing.Damage):
            damage.append(block)
        else:
            count += len(block.records)
    if damage and not fault:
        fault = str(damage[0])
    if count != entry.records and not fault:
        fault = f"{shard.path} has {count:,} records, but the manifest says {entry.records:,}."
    if fault:  # under the name of the first record that is lost, which stands for them all
        name = f"{entry.file}:{damage[0].record if damage else count}"
        log.damage(name, fault, max(0, entry.records - count))
    return replace(shard, records=count), not fault


def _size_fault(path: Path, entry: ShardEntry) -> str:
    if not path.exists():
        return f"{path} is missing; the manifest lists it with {entry.records:,} records."
    size = path.stat().st_size
    if size == entry.bytes:
        return ""
    how = "cut short" if size < entry.bytes else "too long"
    return f"{path} is {how}: it has {size:,} bytes, but the manifest says {entry.bytes:,}."


def _survey(
    by_split: dict[str, list[Path]], limit: int | None, log: Log, quick: Survey | None
) -> Survey:
    paths = sum(by_split.values(), [])
    is_large = sum(path.stat().st_size for path in paths) > LOOKAHEAD_BYTES
    survey = quick or inspect(
        paths, max_records=max(limit, FIRST_RECORDS) if limit and is_large else None
    )
    if not survey.complete:
        log.warn(judged_early(f"{survey.records:,} records"))
    if survey.payload == "other" and survey.records:
        raise NoSpec(
            f"{paths[0]} holds records that are not Examples, so there is no spec to parse them "
            "with. tf.data.TFRecordDataset gives their bytes, and `tfdata-kit head` shows them."
        )
    splits = {
        name: list(filter(survey.presence.__contains__, files)) for name, files in by_split.items()
    }
    return replace(survey, splits=splits, manifest=None)


def _from_survey(
    survey: Survey,
    parts: list[Part],
    source: Source,
    options: Options,
    damage_log: Log,
    log: Log,
) -> Shards:
    surveyed = {shard.path: shard for shard in survey.files}
    broken = {fault.file for fault in survey.damage}
    files = {}
    for part in parts:
        if part.format != "TFRecord":
            log.damage(part.name, str(part.content))
        elif part.path in surveyed:
            files[part] = surveyed[part.path]
    for part, shard in files.items():
        if part.path in broken:  # it is read again, only to have each damaged record named
            deque(intact_records(part.name, shard, damage_log, True), maxlen=0)
    paths = [shard.path for shard in files.values() if shard.records]
    if not paths:
        damage_log.stop_at_damage(0)
        raise damage_log.no_rows_error(parts[0].path)
    _require_related(survey, paths, source.is_a_list, log)
    schema, class_names = _schema(survey, paths, options)
    for name, summary in survey.features.items():
        if is_mask_name(name) and "JPEG" in (summary.formats or ()):
            log.warn(
                f"{paths[0]} stores {name!r} as JPEG, which blurs a mask's ids, so it is only "
                "pixels. If it is black and white, take `mask > 127`. Otherwise store it as PNG."
            )
    images = [column.name for column in schema.plan_columns() if column.media == "image"]
    return Shards(
        files,
        schema,
        sum(map(_record_bytes, files.values())),
        class_names,
        file_column=images[0] if images else None,
        is_whole=not {shard.path for shard in files.values()} & {*broken, *survey.joined},
    )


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
    for first, other in combinations(list(first_with)[:_MOST_FEATURE_SETS], 2):
        (we_always, ours), (they_always, theirs) = first, other
        if (ours and theirs and not ours & theirs) or (we_always - theirs and they_always - ours):
            difference = (
                f"{first_with[first]} and {first_with[other]} hold different features: only the "
                f"first has {min(ours - theirs)!r}, and only the second {min(theirs - ours)!r}."
            )
            if not is_a_list:
                raise KitError(
                    f"{difference} Load them one at a time, or list the files to join them."
                )
            log.warn(f"{difference} They are joined as listed, so those features are lists.")
            return


def _schema(survey: Survey, paths: list[Path], options: Options) -> tuple[Schema, list[str] | None]:
    present = survey.names_in(paths)
    # A feature and a feature list may have one name.
    for key, summary in [*survey.features.items(), *survey.feature_lists.items()]:
        if key in present and summary.kind == "mixed":
            raise NoSpec(
                f"{paths[0]}: {key!r} is stored as {' and as '.join(summary.kinds)}, so no spec "
                "reads it in every record. kit.inspect(...).code reads the other features."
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
    first = next(intact_records("", shard, Log(), False), {0: b""})
    return sum(map(len, first.values())) * shard.records // len(first)
