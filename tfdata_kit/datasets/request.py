"""The one way from what the user named to rows or shards that are ready to read.

`load`, `convert`, `head` and `preview` all come through here, so they cannot disagree.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import paths
from ..errors import KitError, require
from ..sources import formats
from ..sources.checked_rows import Rows
from ..sources.files import File, SourceFiles
from ..sources.frames import is_in_memory
from ..sources.locate import locate
from ..sources.options import Options
from ..sources.plan import Plan
from ..sources.read_log import ReadLog
from ..sources.scan import scan
from ..sources.source_columns import SourceColumns
from ..sources.splits import Split
from . import manifest as manifests
from .infer_schema import infer_shards
from .manifest import Manifest
from .match_like import match_like
from .shards import Shards, from_manifest


@dataclass(frozen=True)
class Request:
    """A source whose files have been found, with all that the user said about it."""

    source: SourceFiles
    manifest: Manifest | None
    options: Options
    like: Plan | None
    log: ReadLog

    @classmethod
    def of(cls, source: Any, like: Any, on_damage: str, given: Mapping[str, Any]) -> "Request":
        options = Options.of(given)
        log = ReadLog(on_damage)
        plan = _plan_of(like)
        if is_in_memory(source):
            name = "The mapping" if isinstance(source, Mapping) else "The DataFrame"
            return cls(SourceFiles(name, [File(Path())], data=source), None, options, plan, log)
        if hasattr(source, "shape"):
            raise KitError('An array needs a name: pass it in a dict, as in {"x": array}.')
        if converted := _converted(paths.entries(source)):
            files, manifest = converted
            return cls(files, manifest, options, plan, log)
        names_images = bool(options.images or (plan and plan.options.images))
        found = formats.with_array_groups(locate(source, log, names_images))
        return cls(found, None, options, plan, log)

    def select(self, split: Split) -> list[File]:
        return self.source.select(split, self.log)

    def format(self, files: list[File]) -> str:
        """The format of these files, once the options are known to apply to it."""
        if self.manifest:
            self.options.allow_only("a converted folder", ["label"])
            return "TFRecord"
        in_memory = self.source.data is not None
        format = "memory" if in_memory else formats.format_of_all(files, self.options)
        known = formats.FORMATS[format]
        self.options.allow_only(known.description, known.options)
        if format in ("images", "IDX"):  # which have no columns to choose the label from
            label = self.options.label
            require(label is None or label is False or label == "label", "label", label, "False")
        return format

    def open(self, groups: list[list[File]], verify: bool = True) -> list[Rows] | list[Shards]:
        """Each group of files, read and checked, under one plan."""
        format = self.format([file for group in groups for file in group])
        if format == "TFRecord":
            return self.shards(groups, verify)
        return self.rows(groups, format)

    def shards(
        self, groups: list[list[File]], verify: bool, row_limit: int | None = None
    ) -> list[Shards]:
        """With `row_limit`, that many records will be read, and their damage is told only then."""
        if self.manifest:
            whole = not row_limit
            found = [
                from_manifest(self.manifest, group, self.log, verify=verify and whole, repair=whole)
                for group in groups
            ]
        else:
            found = infer_shards(self.source, groups, self.options, self.log, verify, row_limit)
        return [match_like(one, self.like, self.log) for one in found] if self.like else found

    def rows(
        self,
        groups: list[list[File]],
        format: str,
        row_limit: int | None = None,
        open_images: bool = True,
    ) -> list[Rows]:
        """With `row_limit`, only so many rows are kept. Without `open_images`, none is checked."""
        wanted = [file for group in groups for file in group]
        options = self.like.fill_in_options(self.options) if self.like else self.options
        tables = formats.open_tables(self.source, wanted, format, options, self.like, self.log)
        grouped = [[tables[file] for file in group if file in tables] for group in groups]
        source_columns = SourceColumns(
            list(tables.values()), grouped, self.options, self.like, open_images
        )
        return scan(grouped, source_columns, self.log, row_limit)


def _plan_of(like: Any) -> Plan | None:
    if like is None or isinstance(like, Plan):
        return like
    if isinstance(getattr(like, "plan", None), Plan):
        return like.plan
    if isinstance(like, str | os.PathLike):
        if converted := _converted(paths.entries(like)):
            return converted[1].plan
        raise KitError(f"like={str(like)!r} is not a converted folder. Pass like=kit.load(...).")
    raise KitError(
        f"Expected like to be a converted folder or what kit.load returned, not "
        f"{type(like).__name__}. A dataset made from that, as by .map or .batch, has lost its plan."
    )


def _converted(entries: list[Path]) -> tuple[SourceFiles, Manifest] | None:
    """The shards meant, if the entries are a converted folder or files in one."""
    found = list(filter(None, map(_in_manifest, entries)))
    if not found:
        return None
    manifest, _ = found[0]
    in_one_folder = all(one.folder.samefile(manifest.folder) for one, _ in found)
    if len(found) < len(entries) or not in_one_folder:
        raise KitError(
            f"{manifest.folder} has a manifest, which does not cover the other files listed. "
            "Load each alone, and join them with Dataset.concatenate."
        )
    meant = {name for _, names in found for name in names}
    files = [
        File(path, split)
        for split in manifest.splits
        for path in manifest.files(split)
        if path.name in meant
    ]
    return SourceFiles(paths.short_name(entries), files), manifest


def _in_manifest(path: Path) -> tuple[Manifest, set[str]] | None:
    """The manifest that covers a path or a glob, and the names of the shards that it means."""
    if path.is_dir() or path.name == manifests.NAME:
        manifest = manifests.read(path if path.is_dir() else path.parent)
        return (manifest, {file.name for file in manifest.files()}) if manifest else None
    if manifests.SHARD_NAME.fullmatch(path.name) or not path.exists():
        manifest = manifests.read(path.parent)
        if manifest:
            # Matched against the manifest and not the folder, so that a missing shard is noticed.
            names = {file.name for file in manifest.files() if file.match(path.name)}
            return (manifest, names) if names else None
    return None
