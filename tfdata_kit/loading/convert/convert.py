"""`convert`: any source as sharded TFRecords with a manifest."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from google_crc32c import extend as crc32c

from ...errors import KitError, counted, is_count, require
from ...progress_bars import progress_bar
from ...records import manifest as manifests
from ...records.manifest import Manifest, ShardEntry
from ...records.schema import Schema
from ..deal import check_names, check_shares, deal
from ..find.find import find, is_by_split
from ..load import as_dataset, checked, load
from ..log import Log
from ..options import Options
from ..read import read
from ..rows import Rows
from ..shards.shards import Shards
from . import encode, output_folder
from .output_folder import SplitWriter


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
        splits: shares that add up to 1. A record is dealt by a hash of its file's name or of its
            values, so adding, removing or reordering others never moves it. Without this, the
            source's own splits are kept, or everything is "train".
        group: a column, such as a patient's id. Records that agree in it go to one split.
        stratify: whether each class is to have its exact shares. Added records then move a few.
        seed: decides the hash.
        shards: the number of files for each split.
        compression: "", "GZIP" or "ZLIB".
        image_format: "raw", "png" or "jpeg", which alone is lossy. By default image files stay
            compressed and lose their metadata, and arrays are raw.
        overwrite: whether to replace an earlier conversion, once the new one is whole.
        options: those of `load`.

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
    require(
        bool(splits) or not (group or stratify), "splits", splits, "given with group or stratify"
    )
    if splits is not None:
        check_shares(splits)
        check_names(list(splits))
    folder = Path(out).expanduser()
    output_folder.replaceable_shards(folder, set(), overwrite)  # to refuse before reading
    _require_safe_target(source, folder, splits)

    given = Options.of(options)
    if is_by_split(source):
        source = {name: _beside_others(one, given) for name, one in source.items()}
    reading = read(source, given, every_split=splits is None)
    log = reading.log
    found = {name or "train": checked(rows, log, False)[0] for name, rows in reading.splits.items()}
    names = list(splits or found)
    check_names(names)
    # For each record, the position in `names` of the split that gets it.
    if splits:
        owners = deal(next(iter(found.values())), splits, int(seed), group, stratify, log)
    else:
        owners = np.repeat(
            np.arange(len(names), dtype=np.uint16), [one.records for one in found.values()]
        )
    _require_enough_records(names, owners, shards)
    plan = max((rows.plan for rows in found.values()), key=lambda plan: len(plan.columns))
    schema, records = _serialized(found, form)
    lacks = {
        name: [one for one in schema.columns if one not in rows.plan.by_name]
        for name, rows in found.items()
    }
    log.emit_warnings()

    files = [[f"{name}-{i:05}-of-{shards:05}.tfrecord" for i in range(shards)] for name in names]
    with output_folder.staging_in(folder) as staging:
        # Asked again, since another conversion may have finished meanwhile.
        old_files = output_folder.replaceable_shards(folder, set(chain(*files)), overwrite)
        entries, digest = _write(records, owners, staging, files, compression)
        manifest = Manifest(
            folder.absolute(),
            dict(zip(names, entries, strict=True)),
            schema,
            plan.class_names,
            compression,
            int(seed),
            log.skipped,
            plan.options,
            {name: lacking for name, lacking in lacks.items() if lacking},
            "hash" if splits else "source",
            digest,
        )
        output_folder.publish(manifest, staging, old_files)
    return manifest


def _require_safe_target(source: Any, folder: Path, splits: Mapping[str, float] | None) -> None:
    earlier = None
    with suppress(KitError):  # one that did not finish has no records to move
        earlier = manifests.read(folder)
    is_path = isinstance(source, str | os.PathLike)
    if is_path and not earlier and Path(source).expanduser().resolve() == folder.resolve():
        raise KitError(f"{folder} is the source itself. Convert into another folder.")
    if earlier and not earlier.dealt_by and len(earlier.splits) > 1 and len(splits or ()) > 1:
        raise KitError(
            f"{folder} was dealt by the order of its records, as releases before 0.3.0 did. A "
            "new deal would move its test records into training. Convert into another folder, and "
            "keep this one for any model that was trained on it."
        )


def _beside_others(source: Any, options: Options) -> Any:
    """One split's source. TFRecords are loaded, so that they can be typed with the other splits."""
    is_records = find(source, options, Log()).parts[0].format == "TFRecord"
    return load(source, on_damage=options.on_damage) if is_records else source  # type: ignore[arg-type]


def _serialized(
    found: dict[str, Rows | Shards], form: str | None
) -> tuple[Schema, Iterator[bytes]]:
    """TFRecords are copied byte for byte, unless what `load` gives of them is something else."""
    shards = [one for one in found.values() if isinstance(one, Shards)]
    if shards and not form and all(one.is_as_stored for one in shards):
        schema = max((one.schema for one in shards), key=lambda schema: len(schema.columns))
        _require_covered(schema.columns, found)
        return schema, (
            record for one in shards for some in one.serialized() for record in some.values()
        )
    if shards:
        decoded = {name: as_dataset(rows) for name, rows in found.items()}
        typed = read(decoded, Options(), every_split=True).splits
        found = {name: typed[name] for name in found}
    columns = {column.name: column for rows in found.values() for column in rows.plan.columns}
    records = (encode.examples(rows, form) for rows in found.values() if isinstance(rows, Rows))
    return encode.schema_for(list(columns.values()), form), chain.from_iterable(records)


def _require_covered(columns: list[str], found: dict[str, Rows | Shards]) -> None:
    for name, rows in found.items():
        if odd := rows.plan.by_name.keys() - columns:
            raise KitError(
                f"The splits differ in their columns: only {name!r} has {min(odd)!r}. Convert each "
                f"into its own folder, as in split={name!r}."
            )


def _require_enough_records(names: list[str], owners: np.ndarray, shards: int) -> None:
    for name, count in zip(names, np.bincount(owners, minlength=len(names)), strict=True):
        if count < shards:
            raise KitError(
                f"The split {name!r} would have {count:,} of the {len(owners):,} records, too few "
                f"for {counted(shards, 'shard')}. Lower shards= or raise its share."
            )


def _write(
    records: Iterator[bytes],
    owners: np.ndarray,
    staging: Path,
    files: list[list[str]],
    compression: str,
) -> tuple[list[list[ShardEntry]], str]:
    """Send each record to the split that it was dealt to. Also gives a digest of them all."""
    writers = [
        SplitWriter(staging, names, count, compression)
        for names, count in zip(files, np.bincount(owners).tolist(), strict=True)
    ]
    digest = crc32c(0, owners.tobytes())
    with ExitStack() as stack, progress_bar("Writing records", len(owners), "", owners) as bar:
        for writer in writers:
            stack.callback(writer.close)
        for owner, record in zip_longest(bar, records):
            if owner is None or record is None:
                raise KitError("The source changed while it was read. Convert it again.")
            writers[owner].write(record)
            digest = crc32c(digest, record)
    return [writer.entries for writer in writers], f"{digest:08x}"
