"""`convert`: any source as sharded TFRecords with a manifest.

TensorFlow takes longer to import than most tables take to convert, so `load` is imported only where
something has to be decoded.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ...errors import KitError, counted, is_count, require
from ...progress_bars import progress_bar
from ...records import manifest as manifests
from ...records.manifest import Manifest
from ...records.schema import Schema
from ..find.find import Source, find, is_by_split
from ..log import Log
from ..options import Options, require_split_names
from ..read import read
from ..rows import Rows
from ..shards.shards import Shards
from . import encode, output_folder
from .shard_writer import ShardWriter


def convert(
    source: Any,
    out: str | os.PathLike[str],
    *,
    splits: Mapping[str, float] | None = None,
    group: str | None = None,
    stratify: bool = False,
    seed: int = 0,
    shards: int = 1,
    compression: str = "",
    image_format: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Manifest:
    """Write what `load` gives as ordinary TFRecords, with a manifest that `load` reads them by.

    Args:
        source: any source of `load`, a `tf.data.Dataset`, an iterable of dicts, or a dict that has
            one of these for each split.
        out: the folder to write.
        splits: shares that add up to 1. A record's split follows from its content, so copies stay
            together, and adding, removing or reordering others never moves it. Without this, the
            source's own splits are kept, or everything is "train".
        group: a column, such as a patient's id. Records that agree in it go to one split.
        stratify: whether each class is to have its exact shares. Added records then move a few.
        seed: decides which content goes to which split. 0 gives the splits of `load`.
        shards: the number of files for each split.
        compression: "", "GZIP" or "ZLIB".
        image_format: "raw", "png" or "jpeg", which alone is lossy. By default image files stay
            compressed and lose their metadata, and arrays are raw.
        overwrite: whether to replace an earlier conversion, once the new one is whole.
        options: those of `load` for reading a source, so not `batch_size`, `shuffle` or `verify`.

    >>> shares = {"train": 0.8, "test": 0.2}
    >>> kit.convert(kit.sample("val.csv"), "digits", splits=shares, stratify=True, shards=2)
    1,000 records
      train: 800 in 2 shards
      test: 200 in 2 shards
      columns: image uint8 [28, 28, 1], label int64
    >>> kit.load("digits", split="test").records
    200
    """
    compression = str(compression or "").upper()
    form = image_format and str(image_format).lower().replace("jpg", "jpeg")
    require(compression in ("", "GZIP", "ZLIB"), "compression", compression, "'', GZIP or ZLIB")
    require(form in (None, "raw", "png", "jpeg"), "image_format", form, "raw, png or jpeg")
    require(is_count(shards) and shards < 100_000, "shards", shards, "from 1 to 99,999")
    require(hasattr(seed, "__index__") and 0 <= seed < 2**32, "seed", seed, "from 0 to 2**32 - 1")
    given = Options.of({**options, "splits": splits, "group": group, "stratify": stratify})
    folder = Path(out).expanduser()
    output_folder.replaceable_shards(folder, set(), overwrite)  # to refuse before reading
    _require_safe_target(source, folder, splits)

    if is_by_split(source):
        source = _typed_together(source, given)
    # With splits=, split= is the one of the source's own that is to be divided.
    deal_from, given = (given.split, replace(given, split=None)) if splits else (None, given)
    reading = read(source, given, every_split=True, deal_seed=int(seed), deal_from=deal_from)
    log = reading.log
    by_split = {name or "train": _decodable(rows, log) for name, rows in reading.splits.items()}
    require_split_names(list(by_split))
    counts = {name: rows.records for name, rows in by_split.items()}
    _require_enough_records(counts, shards)
    plan = max((rows.plan for rows in by_split.values()), key=lambda plan: len(plan.columns))
    schema, records = _serialized(by_split, form)
    lacks = {
        name: [column for column in schema.columns if column not in rows.plan.by_name]
        for name, rows in by_split.items()
    }
    log.emit_warnings()

    files = {
        name: [f"{name}-{number:05}-of-{shards:05}.tfrecord" for number in range(shards)]
        for name in by_split
    }
    with output_folder.staging_in(folder) as staging:
        # Asked again, since another conversion may have finished meanwhile.
        old_files = output_folder.replaceable_shards(folder, set(chain(*files.values())), overwrite)
        with progress_bar("Writing records", sum(counts.values()), "", records) as bar:
            writer = ShardWriter(iter(bar), counts, staging, compression)
            entries = writer.write(files)
        manifest = Manifest(
            folder.absolute(),
            entries,
            schema,
            plan.class_names,
            compression,
            int(seed),
            log.skipped,
            plan.options,
            lacks={name: lacking for name, lacking in lacks.items() if lacking},
            dealt_by="content" if splits else "source",
            digest=writer.digest,
            text_classes=plan.text_classes,
            file_column=plan.file_column,
            named_by_path=_can_be_named_by_path(reading.source, list(by_split.values())),
        )
        output_folder.publish(manifest, staging, old_files)
    return manifest


def _require_safe_target(source: object, folder: Path, splits: Mapping[str, float] | None) -> None:
    earlier = None
    with suppress(KitError):  # one that did not finish has no records to move
        earlier = manifests.read(folder)
    source_path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if source_path and not earlier and source_path.resolve() == folder.resolve():
        raise KitError(f"{folder} is the source itself. Convert into another folder.")
    was_dealt_otherwise = earlier and earlier.dealt_by in (None, "hash") and len(earlier.splits) > 1
    if was_dealt_otherwise and len(splits or ()) > 1:
        raise KitError(
            f"{folder} was split by a release before 0.4.0, which did so in another way. New "
            "splits would move its test records into training. Convert into another folder, and "
            "keep this one for any model that was trained on it."
        )


def _typed_together(sources: Mapping[str, object], options: Options) -> Mapping[str, object]:
    """A source for each split. TFRecords beside anything else are loaded, and so become tables."""
    by_split = {name: find(source, options, Log()) for name, source in sources.items()}
    are_records = {name: source.parts[0].format == "TFRecord" for name, source in by_split.items()}
    if all(are_records.values()) and not any(source.manifest for source in by_split.values()):
        return sources
    from ..load import load

    return {
        name: load(source, on_damage=options.on_damage) if are_records[name] else source
        for name, source in sources.items()
    }


def _decodable(rows: Rows | Shards, log: Log) -> Rows | Shards:
    """Less the records whose images do not decode."""
    if not rows.plan.encoded_images and isinstance(rows, Rows):
        return rows
    from ..load import decodable

    return decodable(rows, log, may_hold=False)[0]


def _can_be_named_by_path(source: Source, splits: list[Rows | Shards]) -> bool:
    """Whether each record is a file of a folder, and still has a `path` that no other has."""
    if not all("path" in rows.plan.by_name for rows in splits):
        return False
    if source.manifest or any(part.format != "folder" for part in source.parts):
        return bool(source.manifest and source.manifest.named_by_path)
    return pl.concat(frame["path"] for rows in splits for frame in rows.chunks()).is_unique().all()


def _serialized(
    by_split: Mapping[str, Rows | Shards], image_format: str | None
) -> tuple[Schema, Iterator[bytes]]:
    """TFRecords are copied byte for byte, unless what `load` gives of them is something else."""
    all_shards = [shards for shards in by_split.values() if isinstance(shards, Shards)]
    if all_shards and not image_format and all(shards.is_as_stored for shards in all_shards):
        schema = max((shards.schema for shards in all_shards), key=lambda each: len(each.columns))
        _require_covered(schema.columns, by_split)
        blocks = (records for shards in all_shards for _, records in shards.serialized())
        return schema, (record for records in blocks for record in records.values())
    if all_shards:
        from ..load import as_dataset

        decoded = {name: as_dataset(shards) for name, shards in by_split.items()}
        typed = read(decoded, Options(), every_split=True).splits
        by_split = {name: typed[name] for name in by_split}
    tables = [rows for rows in by_split.values() if isinstance(rows, Rows)]
    columns = {column.name: column for rows in tables for column in rows.plan.columns}
    records = chain.from_iterable(encode.examples(rows, image_format) for rows in tables)
    return encode.schema_for(list(columns.values()), image_format), records


def _require_covered(columns: list[str], by_split: Mapping[str, Rows | Shards]) -> None:
    for name, rows in by_split.items():
        if odd := rows.plan.by_name.keys() - columns:
            raise KitError(
                f"The splits differ in their columns: only {name!r} has {min(odd)!r}. Convert each "
                f"into its own folder, as in split={name!r}."
            )


def _require_enough_records(counts: dict[str, int], shards: int) -> None:
    for name, count in counts.items():
        if count < shards:
            raise KitError(
                f"The split {name!r} would have {count:,} of the {sum(counts.values()):,} records, "
                f"too few for {counted(shards, 'shard')}. Lower shards= or raise its share."
            )
