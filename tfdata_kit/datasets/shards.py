"""TFRecord files that are ready to read: checked, and with any damage cut out."""

import atexit
import io
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from ..progress_bars import progress_bar
from ..records import framing
from ..records.by_feature import split_by_feature
from ..records.survey_data import Shard
from ..sources.files import File
from ..sources.options import Options
from ..sources.plan import Plan
from ..sources.read_log import ReadLog
from ..sources.row_store import temp_file_error
from .manifest import Manifest, ShardEntry
from .schema import Schema


@dataclass(frozen=True)
class Shards:
    """Files whose records parse with `schema`."""

    files: list[Shard]
    schema: Schema
    record_bytes: int  # of all the records, before compression
    class_names: list[str] | None = None
    options: Options = Options()
    byte_sizes: dict[str, int] = field(default_factory=dict)  # of raw features that have one size

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self.files)

    @property
    def plan(self) -> Plan:
        return Plan(self.schema.plan_columns(), self.class_names, self.options)


def from_manifest(
    manifest: Manifest, files: list[File], log: ReadLog, verify: bool, repair: bool
) -> Shards:
    """Converted shards, checked against the sizes that their manifest gives.

    `verify` checks their checksums and counts too. With `repair`, an intact copy stands in for a
    damaged shard; without, it is left as it is, for a reader who will meet the damage.
    """
    listed = {entry.file: entry for entries in manifest.splits.values() for entry in entries}
    entries = [listed[file.path.name] for file in files]
    shards = []
    with progress_bar("Checking shards", sum(entry.bytes for entry in entries)) as bar:
        for entry in entries:
            shard = Shard(manifest.folder / entry.file, manifest.compression, entry.records)
            fault = _size_fault(shard.path, entry)
            if verify and not fault:
                fault = _record_fault(shard)
            if fault:
                log.damage(fault, count=0)  # how many records are lost is known only below
                if not shard.path.exists():
                    shard = replace(shard, records=0)
                elif repair:
                    shard = intact_copy(shard, [])
                log.skipped += max(0, entry.records - shard.records)
            if shard.records:
                shards.append(shard)
            bar.update(entry.bytes)
    if not shards:
        raise log.no_rows_error(manifest.folder)
    size = sum(entry.record_bytes for entry in entries)
    return Shards(shards, manifest.schema, size, manifest.class_names, manifest.options)


def _size_fault(path: Path, entry: ShardEntry) -> str:
    if not path.exists():
        return f"{path} is missing; the manifest lists it with {entry.records:,} records."
    size = path.stat().st_size
    if size == entry.bytes:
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


def intact_records(
    shard: Shard, log: ReadLog, image_features: list[str] | None = None
) -> Iterator[list[bytes]]:
    """A block at a time, the records whose checksums hold.

    If `image_features` is a list, even an empty one, a record must also be an Example in which
    those images decode.
    """
    for block in framing.read(shard.path, shard.compression):
        if isinstance(block, framing.Damage):
            log.damage(str(block))
            continue
        faults = {} if image_features is None else _faults(block.records, image_features)
        for row, fault in sorted(faults.items()):
            number, offset = block.place(row)
            log.damage(f"{shard.path}, record {number} at offset {offset}: {fault}.")
        if len(faults) < len(block.records):
            yield [record for row, record in enumerate(block.records) if row not in faults]


def each_intact_record(
    shards: list[Shard], log: ReadLog, image_features: list[str] | None = None
) -> Iterator[bytes]:
    """As `intact_records`, one at a time."""
    for shard in shards:
        for records in intact_records(shard, log, image_features):
            yield from records


def _faults(records: list[bytes], image_features: list[str]) -> dict[int, str]:
    columns = split_by_feature(records)
    faults = dict.fromkeys(columns.strays, "it is not an Example")
    for name in columns.features.keys() & image_features:
        column = columns.features[name]
        rows = column.rows.repeat(column.lengths).tolist()
        for row, data in zip(rows, column.values.get("bytes_list", []), strict=False):
            try:
                with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
                    image.verify()  # a PNG's own checksums and end, which TensorFlow insists on
                with Image.open(io.BytesIO(data)) as image:
                    image.draft(None, (1, 1))  # a JPEG is read through, but at an eighth the size
                    image.load()
            except Exception:  # Pillow raises nearly every kind for a bad file
                faults[row] = f"{name!r} is not an image that can be decoded"
    return faults


def intact_copy(shard: Shard, image_features: list[str]) -> Shard:
    """A temporary copy without the damage, since TensorFlow's reader cannot get past any."""
    import tensorflow as tf

    try:
        folder = tempfile.mkdtemp(prefix="tfdata-kit-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        path = Path(folder, shard.path.name)
        count = 0
        with tf.io.TFRecordWriter(bytes(path)) as writer:
            for record in each_intact_record([shard], ReadLog("skip"), image_features):
                writer.write(record)
                count += 1
    except (OSError, tf.errors.OpError) as error:
        raise temp_file_error(error) from None
    return Shard(path, "", count)
