"""manifest.json: what `convert` wrote, and how to read it back. docs/manifest.md has the format."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import KitError, counted
from ..markup import tag
from .schema import Schema

NAME = "manifest.json"
FORMAT, VERSION = "tfdata-kit", 1
SPLIT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
SHARD_NAME = re.compile(SPLIT_NAME.pattern + r"-\d{5}-of-\d{5}\.tfrecord")


@dataclass(frozen=True)
class ShardEntry:
    """One file of a split. `bytes` is its size on disk, `record_bytes` that before compression."""

    file: str
    records: int
    bytes: int
    record_bytes: int


@dataclass(frozen=True, repr=False)
class Manifest:
    """What a converted folder holds."""

    folder: Path
    splits: dict[str, list[ShardEntry]]
    schema: Schema
    class_names: list[str] | None
    compression: str
    seed: int
    skipped: int
    options: dict[str, Any] = field(default_factory=dict)  # those that `like=` passes on
    lacks: dict[str, list[str]] = field(default_factory=dict)  # the columns that each split lacks
    dealt_by: str | None = "source"  # or "content"; from earlier releases, "hash" or None
    digest: str = ""  # of the records, so that no other conversion has the same manifest
    text_classes: list[str] | None = None  # the class names of a label that is stored as text
    file_column: str | None = None  # holds the image, sound or text that each record was made from
    named_by_path: bool = False  # each record was a file, and no two have one `path`

    def schema_of(self, splits: Iterable[str]) -> Schema:
        """For the columns that all of these splits have."""
        lacking = {name for split in splits for name in self.lacks.get(split, [])}
        columns = [name for name in self.schema.columns if name not in lacking]
        return self.schema.only(columns) if lacking else self.schema

    @property
    def counts(self) -> dict[str, int]:
        """The number of records in each split."""
        return {name: sum(s.records for s in shards) for name, shards in self.splits.items()}

    @property
    def records(self) -> int:
        return sum(self.counts.values())

    def files(self, split: str | None = None) -> list[Path]:
        """The shards of one split, or of all."""
        names = self.splits if split is None else [split]
        return [self.folder / shard.file for name in names for shard in self.splits[name]]

    def __fspath__(self) -> str:
        """So that `load(convert(...))` works."""
        return str(self.folder)

    def __repr__(self) -> str:
        packed = f", {self.compression}" if self.compression else ""
        skipped = f"; {self.skipped:,} damaged skipped" if self.skipped else ""
        lines = [f"{self.records:,} records{packed}{skipped}"]
        for name, shards in self.splits.items():
            lines.append(f"  {name}: {self.counts[name]:,} in {counted(len(shards), 'shard')}")
        columns = [f"{column.name} {column.type}" for column in self.schema.plan_columns()]
        for title, names in ("columns", columns), ("classes", self.class_names):
            if names:
                more = f", and {len(names) - 10} more" if len(names) > 10 else ""
                lines.append(f"  {title}: {', '.join(names[:10])}{more}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return tag("pre", self)

    def write(self) -> None:
        _write_text(self.folder, self.to_json())

    def to_json(self) -> str:
        splits = {
            name: {"records": self.counts[name], "shards": [*map(asdict, shards)]}
            for name, shards in self.splits.items()
        }
        details = {
            "compression": self.compression,
            "seed": self.seed,
            "skipped": self.skipped,
            "class_names": self.class_names,
            "splits": splits,
            "schema": self.schema.to_json(),
            "options": self.options,
            "lacks": self.lacks,
            "dealt_by": self.dealt_by,
            "digest": self.digest,
            "text_classes": self.text_classes,
            "file_column": self.file_column,
            "named_by_path": self.named_by_path,
        }
        return _as_json({"complete": True, **details})


def mark_unfinished(folder: Path, files: set[str]) -> None:
    """Say that these shards are being swapped, so that none is read and all can be cleared."""
    _write_text(folder, unfinished(files))


def unfinished(files: set[str]) -> str:
    """The text of a manifest that keeps `load` out of its folder."""
    return _as_json({"complete": False, "files": sorted(files)})


def _as_json(content: dict[str, object]) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, **content}, indent=1) + "\n"


def _write_text(folder: Path, text: str) -> None:
    """Write the manifest in one step, so that nobody reads half of it."""
    draft = folder / f".{NAME}.partial"
    with open(draft, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / NAME)


def _content(folder: Path) -> dict[str, Any] | None:
    """The JSON of the folder's manifest, or None if there is none or it is another program's."""
    path = folder / NAME
    if not path.is_file():
        return None
    text = path.read_text("utf-8-sig", errors="replace")
    try:
        data = json.loads(text)
    except ValueError as error:
        # Only the kit's shards beside it show that a file which is not JSON was the kit's.
        if not any(SHARD_NAME.fullmatch(child.name) for child in folder.iterdir()):
            return None
        raise _damaged(folder, error) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        return None
    if "version" not in data:
        raise _damaged(folder, KeyError("version"))
    if data["version"] != VERSION:
        raise KitError(
            f"{path} has format version {data['version']}, but this release reads versions up "
            f"to {VERSION}. Upgrade tfdata-kit."
        )
    return data


def _damaged(folder: Path, error: Exception) -> KitError:
    return KitError(
        f"{folder / NAME} is damaged ({type(error).__name__}: {error}). Restore it, or convert the "
        "data again into a new folder."
    )


def owned(folder: Path) -> set[str] | None:
    """The shards of an earlier conversion here, finished or not. None if there was none."""
    data = _content(folder)
    if data is None:
        return None
    if data.get("complete"):
        return {path.name for path in _parse(folder, data).files()}
    return {name for name in data.get("files", []) if SHARD_NAME.fullmatch(str(name))}


def read(folder: Path) -> Manifest | None:
    """The manifest of a converted folder, or None for any other folder."""
    data = _content(folder)
    if data is None:
        return None
    if not data.get("complete"):
        raise KitError(f"{folder} holds a conversion that did not finish. Convert the data again.")
    return _parse(folder, data)


def _parse(folder: Path, data: dict[str, Any]) -> Manifest:
    try:
        splits = {
            name: [
                ShardEntry(shard["file"], shard["records"], shard["bytes"], shard["record_bytes"])
                for shard in split["shards"]
            ]
            for name, split in data["splits"].items()
        }
        for shard in chain(*splits.values()):
            if not SHARD_NAME.fullmatch(shard.file):
                raise ValueError(f"{shard.file!r} is not a shard's name")
        schema = Schema.from_json(data["schema"])
        for group in "features", "feature_lists", "decodings":
            for feature in (data["schema"][group] or {}).values():
                if not re.fullmatch(r"[a-z]+\d*", feature["dtype"]):  # it goes into generated code
                    raise ValueError(f"{feature['dtype']!r} is not a type")
        return Manifest(
            folder,
            splits,
            schema,
            class_names=data["class_names"],
            compression=data["compression"],
            seed=data["seed"],
            skipped=data["skipped"],
            # Earlier releases did not write the rest.
            options=dict(data.get("options", {})),
            lacks=dict(data.get("lacks", {})),
            dealt_by=data.get("dealt_by"),
            digest=data.get("digest", ""),
            text_classes=data.get("text_classes"),
            file_column=data.get("file_column", _likely_file_column(schema)),
            named_by_path=bool(data.get("named_by_path")),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _damaged(folder, error) from None


def _likely_file_column(schema: Schema) -> str | None:
    """For a manifest that does not say: an encoded image, or what a folder's files were called."""
    names = [column.name for column in schema.plan_columns() if column.media == "image"]
    if "path" in schema.columns:
        names += [name for name in ("image", "audio", "text") if name in schema.columns]
    return names[0] if names else None
