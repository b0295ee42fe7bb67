"""`convert`: any source as sharded TFRecords with a manifest."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import KitError, counted, is_count, require
from ..progress_bars import progress_bar
from ..sources.checked_rows import Rows
from ..sources.files import File
from ..sources.splits import Split
from . import output_folder
from .copy_records import copy_records
from .encode import encode
from .manifest import Manifest, ShardEntry
from .request import Request
from .schema import Schema
from .shards import Shards
from .split_shares import assign_splits, check_shares
from .writer import SplitWriter


def convert(
    source: Any,
    out: str | os.PathLike[str],
    *,
    splits: Mapping[str, float] | None = None,
    shards: int = 1,
    seed: int = 0,
    compression: str = "",
    image_format: str | None = None,
    overwrite: bool = False,
    split: str | Sequence[str] | None = None,
    like: Any = None,
    on_damage: str = "error",
    **options: Any,
) -> Manifest:
    """Write what `load` gives as ordinary TFRecords, with a manifest that `load` reads them by.

    `splits` deals the rows out at random by `seed`, keeping their order within each split; rows
    added later move no earlier one. Without it, the source's own splits are kept, or everything is
    "train". Each split has `shards` files. `compression` is "", "GZIP" or "ZLIB". `image_format` is
    "raw", "png" or "jpeg", which alone is lossy. By default a JPEG file keeps its own bytes, other
    image files become PNG, and the rest is raw. The other options are `load`'s.

    >>> kit.convert(kit.sample("val.csv"), "digits", splits={"train": 0.8, "test": 0.2}, shards=2)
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
    if splits is not None:
        check_shares(splits)
    request = Request.of(source, like, on_damage, options)

    names, groups = _splits_to_write(request, splits, split)
    files = [[f"{name}-{i:05}-of-{shards:05}.tfrecord" for i in range(shards)] for name in names]
    new_files = set(chain(*files))
    folder = Path(out).expanduser()
    if not request.manifest and Path(request.source.name).resolve() == folder.resolve():
        raise KitError(f"{folder} is the source itself. Convert into another folder.")
    output_folder.replaceable_shards(folder, new_files, overwrite)  # to refuse before reading

    opened = request.open(groups)
    schemas, records = zip(*(_serialize(one, form) for one in opened), strict=True)
    _require_same_columns(request.source.name, names, schemas)
    request.log.emit_warnings()
    # For each record, the position in `names` of the split that gets it.
    if splits:
        owners = _assign(opened[0], splits, int(seed))
    else:
        owners = np.repeat(np.arange(len(names), dtype=np.uint16), [one.records for one in opened])
    _require_enough_records(names, owners, shards)

    plan = opened[0].plan
    with output_folder.staging_in(folder) as staging:
        # Asked again, since another conversion may have finished meanwhile.
        old_files = output_folder.replaceable_shards(folder, new_files, overwrite)
        entries = _write(chain(*records), owners, staging, files, compression)
        manifest = Manifest(
            folder.absolute(),
            dict(zip(names, entries, strict=True)),
            schemas[0],
            plan.class_names,
            compression,
            int(seed),
            request.log.skipped,
            plan.options,
        )
        output_folder.publish(manifest, staging, old_files)
    return manifest


def _splits_to_write(
    request: Request, splits: Mapping[str, float] | None, split: Split
) -> tuple[list[str], list[list[File]]]:
    """Their names, and the files to read: a group for each name, or one group to share out."""
    own_splits = request.source.splits
    if splits is None and split is None and own_splits != [""]:
        return own_splits, [request.select(name) for name in own_splits]
    only_name = split if isinstance(split, str) else "train"
    names = list(splits) if splits else [only_name]
    return names, [request.select(split)]


def _serialize(opened: Rows | Shards, form: str | None) -> tuple[Schema, Iterator[bytes]]:
    return encode(opened, form) if isinstance(opened, Rows) else copy_records(opened, form)


def _require_same_columns(source_name: str, names: list[str], schemas: Sequence[Schema]) -> None:
    for name, schema in zip(names, schemas, strict=False):
        if odd := set(schema.columns) ^ set(schemas[0].columns):
            raise KitError(
                f"The splits {names[0]!r} and {name!r} of {source_name} differ in their "
                f"columns: only one has {min(odd)!r}. Convert each into its own folder, as in "
                f"split={name!r}."
            )


def _require_enough_records(names: list[str], owners: np.ndarray, shards: int) -> None:
    for name, count in zip(names, np.bincount(owners, minlength=len(names)), strict=True):
        if count < shards:
            raise KitError(
                f"The split {name!r} would have {count:,} of the {len(owners):,} records, too few "
                f"for {counted(shards, 'shard')}. Lower shards= or raise its share."
            )


def _assign(opened: Rows | Shards, splits: Mapping[str, float], seed: int) -> np.ndarray:
    """Class folders are dealt one by one, since a photo that is added lands amid the rows."""
    classes = opened.folder_classes() if isinstance(opened, Rows) else None
    if classes is None:
        return assign_splits(opened.records, splits, seed)
    owners = np.empty(opened.records, np.uint16)
    for name, rows in classes.items():
        owners[rows] = assign_splits(len(rows), splits, seed, name)
    return owners


def _write(
    records: Iterator[bytes],
    owners: np.ndarray,
    staging: Path,
    files: list[list[str]],
    compression: str,
) -> list[list[ShardEntry]]:
    """Send each record to the split that it was dealt to."""
    writers = [
        SplitWriter(staging, names, count, compression)
        for names, count in zip(files, np.bincount(owners).tolist(), strict=True)
    ]
    with ExitStack() as stack, progress_bar("Writing records", len(owners), "", owners) as bar:
        for writer in writers:
            stack.callback(writer.close)
        for owner, record in zip_longest(bar, records):
            if owner is None or record is None:
                raise KitError("The source changed while it was read. Convert it again.")
            writers[owner].write(record)
    return [writer.entries for writer in writers]
