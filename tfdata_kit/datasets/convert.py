"""`convert`: any source as sharded TFRecords with a manifest."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, zip_longest
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .. import paths
from ..errors import KitError, counted, is_count, require
from ..progress_bars import progress
from ..sources.options import Layout, OnDamage
from . import manifest as manifests
from .catalog import Catalog
from .encode import encode
from .manifest import Manifest, ShardEntry
from .writer import SplitWriter, staged

_STAGING = ".tfdata-kit-partial-"


def convert(
    source: paths.Source,
    out: str | os.PathLike[str],
    *,
    splits: Mapping[str, float] | None = None,
    shards: int = 1,
    seed: int = 0,
    compression: str = "",
    image_format: str | None = None,
    overwrite: bool = False,
    split: str | Sequence[str] | None = None,
    on_damage: str = "error",
    **layout: Any,
) -> Manifest:
    """Write what `load` gives as ordinary TFRecords, with a manifest that `load` reads them by.

    `splits` deals the rows out at random by `seed`, keeping their order within each split. Without
    it, the source's own splits are kept, or everything is "train". Each split has `shards` files.
    `compression` is "", "GZIP" or "ZLIB". `image_format` is "raw", "png" or "jpeg", which alone is
    lossy; the default is PNG for image files and raw for the rest. The other options are `load`'s.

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
        _check_shares(splits)
    options, damage, catalog = Layout.of(layout), OnDamage(on_damage), Catalog.of(source)

    kept = splits is None and split is None and "" not in catalog.items
    parts: list[Any] = sorted(catalog.items, key=lambda name: name != "train") if kept else [split]
    names = list(splits or (parts if kept or isinstance(split, str) else ["train"]))
    files = [[f"{name}-{i:05}-of-{shards:05}.tfrecord" for i in range(shards)] for name in names]
    folder, new = Path(out).expanduser(), set(chain(*files))
    if re.match(r"[a-z][a-z0-9]+:/", folder.as_posix()):  # what Path makes of gs://bucket
        raise KitError(f"{folder.parts[0]}//... is a URL. Convert locally, and copy the folder.")
    _replaceable(folder, new, overwrite)
    if not catalog.manifest and Path(catalog.name).resolve() == folder.resolve():
        raise KitError(f"{folder} is the source itself. Convert into another folder.")

    opened = [catalog.open(part, options, damage) for part in parts]
    schemas, streams = zip(*(encode(one, form) for one in opened), strict=True)
    for name, one, schema in zip(names, opened, schemas, strict=False):
        if (schema, one.class_names) != (schemas[0], opened[0].class_names):
            raise KitError(
                f"The splits {names[0]!r} and {name!r} of {catalog.name} differ in their columns, "
                f"types or classes. Convert each into its own folder, as in split={name!r}."
            )
    damage.report()
    counts = _counts(opened[0].records, splits) if splits else [one.records for one in opened]
    for name, count in zip(names, counts, strict=True):
        if count < shards:
            raise KitError(
                f"The split {name!r} would have {count:,} of the {sum(counts):,} records, too few "
                f"for {counted(shards, 'shard')}. Lower shards= or raise its share."
            )
    dealt = np.repeat(np.arange(len(names), dtype=np.uint16), counts)
    if splits:
        np.random.RandomState(seed).shuffle(dealt)  # a stream that NumPy never changes

    made = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob(f"{_STAGING}*"):  # left by a run that was killed
            shutil.rmtree(stale)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as staging:
            entries = _write(chain(*streams), dealt, Path(staging), files, compression)
            written = dict(zip(names, entries, strict=True))
            details = opened[0].class_names, compression, int(seed), damage.skipped
            manifest = Manifest(folder.absolute(), written, schemas[0], *details)
            _publish(manifest, Path(staging), _replaceable(folder, new, overwrite))
    except OSError as error:
        raise KitError(f"{folder} could not be written: {error.strerror or error}.") from None
    except tf.errors.OpError as error:
        reason = error.message.rpartition("; ")[2]  # after the name of a file that is now gone
        raise KitError(f"{folder} could not be written: {reason}.") from None
    finally:
        if made:
            with suppress(OSError):
                folder.rmdir()  # which succeeds only if nothing was published
    return manifest


def _check_shares(splits: Mapping[str, float]) -> None:
    shares = list(splits.values()) if isinstance(splits, Mapping) else []
    sound = all(isinstance(share, Real) and share > 0 for share in shares)
    sound = sound and math.isclose(sum(shares), 1, abs_tol=1e-6)
    require(sound, "splits", splits, "shares above 0 that add up to 1, by name")
    for name in splits:
        plain = isinstance(name, str) and bool(manifests.SPLIT_NAME.fullmatch(name))
        require(plain, "a split's name", name, "letters, digits, '_', '-' and '.'")
    distinct = len({name.lower() for name in splits}) == len(splits)
    require(distinct, "the splits' names", list(splits), "different in more than letter case")


def _counts(records: int, splits: Mapping[str, float]) -> list[int]:
    """Whole counts that add up to `records`; the largest remainders are rounded up."""
    exact = np.array(list(splits.values()), float) * records / sum(splits.values())
    counts = exact.astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: records - counts.sum()]] += 1
    return counts.tolist()


def _replaceable(folder: Path, new: set[str], overwrite: bool) -> set[str]:
    """The shards of an earlier conversion, which may go. Anything else in the way is refused."""
    if folder.exists() and not folder.is_dir():
        raise KitError(f"{folder} is a file. Give a folder to write into.")
    old = manifests.owned(folder)
    if old is not None and not overwrite:
        raise KitError(f"{folder} already holds a conversion. Pass overwrite=True to replace it.")
    for name in sorted(new | {manifests.NAME} if old is None else new - old):
        if os.path.lexists(folder / name):
            raise KitError(
                f"{folder / name} is in the way, and no manifest says that the kit wrote it. "
                "Move it, or convert into another folder."
            )
    return old or set()


def _write(
    records: Iterator[bytes], dealt: np.ndarray, staging: Path, files: list[list[str]], packing: str
) -> list[list[ShardEntry]]:
    """Send each record to the split that it was dealt to."""
    writers = [
        SplitWriter(staging, names, count, packing)
        for names, count in zip(files, np.bincount(dealt).tolist(), strict=True)
    ]
    with ExitStack() as stack, progress("Writing records", len(dealt), "", dealt) as owners:
        for writer in writers:
            stack.callback(writer.close)
        for owner, record in zip_longest(owners, records):
            if owner is None or record is None:
                raise KitError("The source changed while it was read. Convert it again.")
            writers[owner].write(record)
    return [writer.entries for writer in writers]


def _publish(manifest: Manifest, staging: Path, old: set[str]) -> None:
    """Move whole shards into place. Until the last step, the folder says that it is unfinished."""
    folder, new = manifest.folder, {path.name for path in manifest.files()}
    for name in new if old else ():  # so that a power cut cannot lose both the old and the new
        with open(staged(staging, name), "ab") as file:
            os.fsync(file.fileno())
    manifests.mark_unfinished(folder, old | new)
    for name in new:
        staged(staging, name).replace(folder / name)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
    manifest.write()
