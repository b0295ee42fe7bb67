"""From whatever the user named to a source that is ready to read."""

import os
from dataclasses import dataclass
from pathlib import Path

from .. import paths
from ..errors import KitError
from ..sources import find
from ..sources.arrays import class_order
from ..sources.blocks import Rows
from ..sources.options import Layout, OnDamage
from . import manifest as manifests
from .manifest import Manifest, ShardEntry
from .shards import Shards, from_manifest, from_survey


@dataclass(frozen=True)
class Catalog:
    """The splits of a source, and the files in each. A source without splits has one, named ""."""

    name: str
    items: dict[str, list[find.Item]]
    manifest: Manifest | None = None

    @classmethod
    def of(cls, source: paths.Source) -> "Catalog":
        parts = list(source) if isinstance(source, list | tuple) else [source]
        if not parts or not all(isinstance(part, str | os.PathLike) and part for part in parts):
            paths.expand(source)  # which says what is wrong with it
        named = [Path(part).expanduser() for part in parts]  # type: ignore[arg-type]
        name = str(named[0]) + ", ..." * (len(named) > 1)
        converted = [_converted(path) for path in named]
        if not any(converted):
            return cls(name, find.locate(source))
        manifest = next(found[0] for found in converted if found)
        if not all(found and found[0].folder.samefile(manifest.folder) for found in converted):
            raise KitError(
                f"{manifest.folder} has a manifest, which does not cover the other files listed. "
                "Load each alone, and join them with Dataset.concatenate."
            )
        files = {file for found in converted if found for file in found[1]}
        items = {
            split: [find.Item(path) for path in manifest.files(split) if path.name in files]
            for split in manifest.splits
        }
        return cls(name, {split: found for split, found in items.items() if found}, manifest)

    def select(self, split: find.Split) -> list[find.Item]:
        chosen = find.choose(self.items, split, self.name)
        return [item for name in chosen for item in self.items[name]]

    def kind(self, split: find.Split) -> str:
        return "TFRecord" if self.manifest else find.kind_of_all(self.select(split))

    def entries(self, split: find.Split) -> list[ShardEntry]:
        splits = self.manifest.splits.values() if self.manifest else []
        listed = {entry.file: entry for entries in splits for entry in entries}
        return [listed[item.path.name] for item in self.select(split)]

    def open(
        self, split: find.Split, layout: Layout, damage: OnDamage, verify: bool = True
    ) -> Rows | Shards:
        """Read and check the whole of a split."""
        if self.kind(split) != "TFRecord":
            return self.rows(split, layout, damage)
        self.check_options(layout)
        if self.manifest:
            return from_manifest(self.manifest, self.entries(split), damage, verify)
        return from_survey([item.path for item in self.select(split)], layout, damage, verify)

    def check_options(self, layout: Layout) -> None:
        """Refuse the options that mean nothing for TFRecords."""
        if self.manifest:
            layout.allow("a converted folder", "label")
        layout.allow("TFRecord files", "label", "shape")

    def rows(
        self, split: find.Split, layout: Layout, damage: OnDamage, limit: int | None = None
    ) -> Rows:
        # Classes are numbered over all the splits, in case one lacks a class.
        classes = class_order(i.part for items in self.items.values() for i in items if i.part)
        return find.read(self.kind(split), self.select(split), classes, layout, damage, limit)


def _converted(path: Path) -> tuple[Manifest, set[str]] | None:
    """The manifest and the shards meant, if `path` is a converted folder or files in one."""
    if path.is_dir() or path.name == manifests.NAME:
        manifest = manifests.read(path if path.is_dir() else path.parent)
        return (manifest, {file.name for file in manifest.files()}) if manifest else None
    if manifests.SHARD_NAME.fullmatch(path.name) or not path.exists():
        manifest = manifests.read(path.parent)
        # Matched against the manifest and not the folder, so that a missing shard is noticed.
        files = {f.name for f in manifest.files() if f.match(path.name)} if manifest else set()
        if manifest and files:
            return manifest, files
    return None
