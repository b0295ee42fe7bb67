"""TFRecord files as a source: checked, with their schema, and with any damage cut out."""

import atexit
import io
import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from PIL import Image

from ..errors import KitError, suggest
from ..progress_bars import progress
from ..records import framing
from ..records.columns import split
from ..records.facts import Shard
from ..records.specs import Decoding, Parser
from ..records.survey import Survey, inspect
from ..sources.images import FAILURES
from ..sources.options import Layout, OnDamage
from .manifest import Manifest, Schema, ShardEntry


@dataclass(frozen=True)
class Shards:
    """Files in which every record is sound and parses with `schema`."""

    files: list[Shard]
    schema: Schema
    record_bytes: int  # of all the records, before compression
    class_names: list[str] | None = None

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self.files)


def from_manifest(
    manifest: Manifest, entries: list[ShardEntry], damage: OnDamage, verify: bool
) -> Shards:
    """Converted shards, checked against the sizes and counts that their manifest gives."""
    files = []
    with progress("Checking shards", sum(entry.bytes for entry in entries)) as bar:
        for entry in entries:
            shard = Shard(manifest.folder / entry.file, manifest.compression, entry.records)
            if fault := size_fault(shard.path, entry) or (verify and _record_fault(shard)):
                damage.found(fault, 0)
                shard = _salvage(shard, []) if shard.path.exists() else replace(shard, records=0)
                damage.skipped += max(0, entry.records - shard.records)
            files += [shard] * bool(shard.records)
            bar.update(entry.bytes)
    if not files:
        raise damage.nothing_left(manifest.folder)
    size = sum(entry.record_bytes for entry in entries)
    return Shards(files, manifest.schema, size, manifest.class_names)


def size_fault(path: Path, entry: ShardEntry) -> str:
    if not path.exists():
        return f"{path} is missing; the manifest lists it with {entry.records:,} records."
    if (size := path.stat().st_size) == entry.bytes:
        return ""
    how = "cut short" if size < entry.bytes else "too long"
    return f"{path} is {how}: it has {size:,} bytes, but the manifest says {entry.bytes:,}."


def _record_fault(shard: Shard) -> str:
    count = 0
    for block in framing.read(shard.path, shard.compression):
        if isinstance(block, framing.Damage):
            return str(block)
        count += len(block.records)
    if count == shard.records:
        return ""
    return f"{shard.path} has {count:,} records, but the manifest says {shard.records:,}."


def from_survey(paths: list[Path], layout: Layout, damage: OnDamage, verify: bool) -> Shards:
    """Any files of Examples or SequenceExamples, through the spec that `inspect` infers."""
    survey = inspect(paths)
    if survey.damage and damage.on_damage == "error":
        damage.found(str(survey.damage[0]))
    if survey.payload == "other" and survey.records:
        raise KitError(
            f"{paths[0]} holds records that are not Examples, so there is no spec to parse them "
            "with. tf.data.TFRecordDataset gives their bytes, and `tfdata-kit head` shows them."
        )
    for fault in survey.damage:
        if fault.kind == "not a TFRecord":
            damage.found(str(fault))
    pictured = _image_features(survey) if verify else []
    broken = {fault.file for fault in survey.damage}
    files = []
    for shard in survey.files:
        before = damage.skipped
        if pictured or shard.path in broken:
            with progress(f"Checking {shard.path.name}", shard.records, "") as bar:
                for records in sound_records(shard, damage, pictured):
                    bar.update(len(records))
        files.append(_salvage(shard, pictured) if damage.skipped > before else shard)
    files = [shard for shard in files if shard.records]
    if not files:
        raise damage.nothing_left(paths[0])
    if pictured and files != survey.files:
        survey = inspect([shard.path for shard in files])
    size = sum(_record_bytes(shard) for shard in files)
    return Shards(files, schema_of(survey, layout), size)


def schema_of(survey: Survey, layout: Layout) -> Schema:
    path, parser = survey.files[0].path, survey.parser
    for name, summary in (survey.features | survey.feature_lists).items():
        if summary.kind == "mixed":
            raise KitError(
                f"{path}: {name!r} is stored as {' and as '.join(summary.kinds)}, so no spec reads "
                "it in every record. kit.inspect(...).code reads the other features."
            )
    if parser is None:
        raise KitError(f"{path} holds only empty records.")
    columns = [*parser.features, *map(parser.list_key, parser.feature_lists or {})]
    if layout.label not in (None, False, *columns):
        advice = suggest(str(layout.label), columns)
        raise KitError(f"{path} has no feature {layout.label!r} for label=. {advice}")
    return Schema(columns, _shaped(parser, survey, layout.shape) if layout.shape else parser)


def _shaped(parser: Parser, survey: Survey, asked: tuple[int, ...]) -> Parser:
    """The parser with `asked` as the shape of each feature that has just that many values."""
    shape, size = (*asked, 1)[:3], math.prod(asked)
    features, decodings = dict(parser.features), dict(parser.decodings)
    fits = any(decoding.shape == shape for decoding in decodings.values())
    for name, field in parser.features.items():
        summary = survey.features[name]
        if field.shape == (size,) and field.dtype != "string":
            features[name], fits = replace(field, shape=shape), True
        elif summary.byte_sizes == (size, size) and summary.dtype is None:
            decodings[name], fits = Decoding("pixels", "uint8", shape), True
    if not fits:
        raise KitError(f"{survey.files[0].path} has no feature of {size} values for shape={asked}.")
    return replace(parser, features=features, decodings=decodings)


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
    first = next(sound_records(shard, OnDamage("skip")))
    return sum(map(len, first)) * shard.records // len(first)


def sound_records(
    shard: Shard, damage: OnDamage, pictured: list[str] | None = None
) -> Iterator[list[bytes]]:
    """Records whose checksums hold; with `pictured`, Examples whose images decode too."""
    for block in framing.read(shard.path, shard.compression):
        if isinstance(block, framing.Damage):
            damage.found(str(block))
            continue
        faults = {} if pictured is None else _faults(block.records, pictured)
        for row, fault in sorted(faults.items()):
            number, offset = block.place(row)
            damage.found(f"{shard.path}, record {number} at offset {offset}: {fault}.")
        if len(faults) < len(block.records):
            yield [record for row, record in enumerate(block.records) if row not in faults]


def _faults(records: list[bytes], pictured: list[str]) -> dict[int, str]:
    columns = split(records)
    faults = dict.fromkeys(columns.strays, "it is not an Example")
    for name in columns.features.keys() & pictured:
        column = columns.features[name]
        rows = column.rows.repeat(column.lengths).tolist()
        for row, data in zip(rows, column.values.get("bytes_list", []), strict=False):
            try:
                with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
                    image.verify()  # a PNG's own checksums and end, which TensorFlow insists on
                with Image.open(io.BytesIO(data)) as image:
                    image.draft(None, (1, 1))  # a JPEG is read through, but at an eighth the size
                    image.load()
            except FAILURES:
                faults[row] = f"{name!r} is not an image that can be decoded"
    return faults


def _salvage(shard: Shard, pictured: list[str]) -> Shard:
    """A temporary copy without the damage, since TensorFlow's reader cannot get past any."""
    import tensorflow as tf  # only here, so that `head` need not wait for it

    folder = tempfile.mkdtemp(prefix="tfdata-kit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path, count = Path(folder, shard.path.name), 0
    with tf.io.TFRecordWriter(bytes(path)) as writer:
        for record in chain.from_iterable(sound_records(shard, OnDamage("skip"), pictured)):
            writer.write(record)
            count += 1
    return Shard(path, "", count)
