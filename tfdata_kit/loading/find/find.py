"""From what the user named to the parts of a source, each with its format and its split."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

from ... import paths, splits
from ...errors import KitError
from ...names import words
from ...records import manifest as manifests
from ...records import tfds
from ...records.manifest import Manifest
from ..chunks import Part
from ..log import Log
from ..options import Options
from .formats import LAYOUTS, format_of, idx, memory, npz
from .formats.streams import GZIP_ERRORS, open_bytes
from .layouts.layout import Layout, Listing, folders

_HUB_SHARD = re.compile(r"(.+?)-\d{5}-of-\d{5}.*\.parquet")  # as Hugging Face names them


@dataclass(frozen=True)
class Source:
    """One without splits has a single split, named ""."""

    name: str
    parts: list[Part]
    is_a_list: bool = False  # the user named several paths, and so asked to join them
    is_joined: bool = False  # and those paths are themselves named like splits
    manifest: Manifest | None = None
    path: Path | None = None  # the one file or folder that it is

    @property
    def splits(self) -> list[str]:
        return splits.in_order(part.split for part in self.parts)


def find(source: Any, options: Options, log: Log) -> Source:
    if is_by_split(source):
        return _by_split(source, options, log)
    if memory.is_in_memory(source) or memory.is_records(source):
        name = f"The {type(source).__name__}" if memory.is_in_memory(source) else "The data"
        return Source(name, [Part(Path(name), "row", "", "memory", source)])
    if hasattr(source, "shape"):
        raise KitError('An array needs a name: pass it in a dict, as in {"x": array}.')
    entries = paths.entries(source)
    if found := converted(entries):
        return found
    listing, tops = _listing(entries)
    is_a_list = len(entries) > 1
    # With images=, image files are there for a table to refer to.
    has_a_table = options.images and len(listing.images) < len(listing.files)
    layouts = () if has_a_table else (layout(listing, options) for layout in LAYOUTS)
    if layout := next(filter(None, layouts), None):
        parts, used = _layout_parts(layout, listing.root, is_a_list)
    else:
        parts, used = _file_parts(listing, tops, is_a_list, options, log)
    unused = [name for name in listing.files if name not in used]
    log.left_out(unused, "file", f"beside the data in {listing.root}")

    found = Source(paths.short_name(entries), parts, is_a_list)
    # A file or a glob that is named for one split has none, unless an array in it is named so too.
    has_named_arrays = any(part.format == "NPZ" and part.content for part in parts)
    if len(found.splits) == 1 and not entries[0].is_dir() and not has_named_arrays:
        found = replace(found, parts=[replace(part, split="") for part in parts])
    if is_a_list:
        is_one_for_each = all(splits.split_words(one.name) or one.is_file() for one in entries)
        return replace(found, is_joined=is_one_for_each and len(found.splits) > 1)
    return replace(found, path=entries[0] if entries[0].is_file() else listing.root)


def is_by_split(source: Any) -> bool:
    """Whether it is like {"train": a, "val": b}, and not a mapping of columns."""

    def is_source(name: Any, value: Any) -> bool:
        if isinstance(value, list):  # which may as well be a column
            is_files_or_records = value and isinstance(value[0], str | os.PathLike | Mapping)
            return bool(is_files_or_records) and splits.split_words(str(name)) == [name]
        is_path = isinstance(value, str | os.PathLike)
        return is_path or memory.is_in_memory(value) or memory.is_records(value)

    return (
        isinstance(source, Mapping)
        and bool(source)
        and all(map(is_source, source, source.values()))
    )


def _by_split(sources: Mapping[str, Any], options: Options, log: Log) -> Source:
    parts = []
    for split, source in sources.items():
        found = find(source, options, log)
        splits.choose([""] if found.is_joined else found.splits, None, found.name)
        if found.manifest:
            raise KitError(f"{found.name} is a converted folder. Pass kit.load of it instead.")
        for part in found.parts:
            parts.append(replace(part, split=split, name=f"{split}/{part.name}"))
    return Source("The mapping", parts, is_a_list=True)


def _listing(entries: list[Path]) -> tuple[Listing, dict[str, int]]:
    """Every file once, and for each how many of its folders lie below what the user named."""
    matches = [match for entry in entries for match in paths.matches(entry)]
    if len({match.is_absolute() for match in matches}) > 1:
        matches = [match.absolute() for match in matches]
    root = Path(os.path.commonpath([one if one.is_dir() else one.parent for one in matches]))
    depths: dict[str, int] = {}
    met = set()
    for match in matches:
        name, real = match.relative_to(root).as_posix(), os.path.realpath(match)
        if real in met:
            continue
        met.add(real)
        start = "" if name == "." else f"{name}/"
        inside = (
            {start + one: one.count("/") for one in paths.walk(str(match))}
            if match.is_dir()
            else {name: 0}
        )
        depths.update({own: min(depth, depths.get(own, depth)) for own, depth in inside.items()})
    if not depths:
        raise KitError(f"The folder {root} holds no data files.")
    return Listing(root, list(depths)), depths


def _layout_parts(layout: Layout, root: Path, is_a_list: bool) -> tuple[list[Part], set[str]]:
    """A part for each split, and the files that they use."""
    names = splits.kept_apart({record["split"] for record in layout.records}, is_a_list)
    by_split = defaultdict(list)
    for record in layout.records:
        if record["split"] in names:
            by_split[names[record["split"]]].append(record)
    if not by_split:
        raise KitError(f"{root} has annotations, but none of its images is in a split.")
    parts = [
        Part(root, "", split, "folder", replace(layout, records=own))
        for split, own in by_split.items()
    ]
    files = {
        one.get(key) or "" for own in by_split.values() for one in own for key in ("path", "mask")
    }
    return parts, layout.used | files


def _file_parts(
    listing: Listing, depths: dict[str, int], is_a_list: bool, options: Options, log: Log
) -> tuple[list[Part], set[str]]:
    """A part for each data file, and the files that are accounted for."""
    root = listing.root
    if any("_delta_log" in folders(name) for name in listing.files):
        raise KitError(
            f"{root} is a Delta table, whose files also hold rows that its log has removed. Pass "
            "polars.read_delta(folder) instead."
        )
    images = set(listing.images)
    found = _split_words(root, {name: depths[name] for name in depths if name not in images})
    names = splits.kept_apart(found.values(), is_a_list)
    parts = [
        _part(root, name, names[word], options) for name, word in found.items() if word in names
    ]
    # A JSON file beside other data describes it, as Earth Engine's mixer.json does.
    if not is_a_list and not all(part.name.endswith(".json") for part in parts):
        formats = {part.format for part in parts if not part.name.endswith(".json")}
        parts = [
            part
            for part in parts
            if not part.name.endswith(".json") or part.format in formats - {"unreadable"}
        ]
    used = {part.name for part in parts} | (images if options.images else set())
    parts = parts if is_a_list else _without_copies(parts, log)

    expanded = []
    for (_, form), group in groupby(parts, lambda part: (part.split, part.format)):
        if form == "IDX":
            expanded += idx.paired(list(group))
        else:
            expanded += [
                one for part in group for one in (npz.by_split(part) if form == "NPZ" else [part])
            ]
    return expanded, used


def _split_words(root: Path, depths: dict[str, int]) -> dict[str, str]:
    """The data files, each with its split's word or "". Files in other subfolders are not data."""
    if shards := {
        name: found[1]
        for name in depths
        if (found := _HUB_SHARD.fullmatch(name.rpartition("/")[2]))
    }:
        depths = {name: depths[name] for name in shards}
    placed = splits.of_routes(map(folders, depths))

    def inner(name: str) -> tuple[str, ...]:
        """Its folders that are no split, no partition such as year=2024, and not named."""
        below = folders(name)[len(folders(name)) - depths[name] :]
        return tuple(one for one in placed[folders(name)][1] if one in below and "=" not in one)

    meant = [name for name in depths if not inner(name)]
    if not meant and len(set(map(inner, depths))) == 1:  # one folder, such as data/, holds all
        meant = list(depths)
    if not meant:
        hint = (
            f" It has subfolders, such as {'/'.join(inner(min(depths)))!r}: name one."
            if depths
            else ""
        )
        raise KitError(f"The folder {root} holds no data files.{hint}")
    own = {name: name.rpartition("/")[2] for name in meant}
    loose = {own[name] for name in meant if not placed[folders(name)][0]}
    by_name = tfds.splits_in((root / meant[0]).parent, loose) or splits.of_files(loose)
    if len(set(shards.values())) > 1:
        by_name = {own[name]: shards[name] for name in meant}
    return {name: placed[folders(name)][0] or by_name.get(own[name], "") for name in meant}


def _part(root: Path, name: str, split: str, options: Options) -> Part:
    try:
        return Part(root / name, name, split, format_of(root / name, options.encoding))
    except KitError as error:  # which matters only if its split is asked for
        return Part(root / name, name, split, "unreadable", error)


def _without_copies(parts: list[Part], log: Log) -> list[Part]:
    """Of files in one folder and split that hold the same bytes, gzipped or not, one is read."""
    alike: dict[tuple[Any, ...], list[Part]] = defaultdict(list)
    copies = {}
    for part in sorted(parts, key=lambda part: len(part.name)) if len(parts) > 1 else ():
        if part.format != "unreadable":
            earlier = alike[part.split, part.path.parent, hash(next(_unzipped(part.path), b""))]
            if original := next(
                (one for one in earlier if _are_the_same(one.path, part.path)), None
            ):
                copies[part.name] = f"{part.name} (of {original.name})"
            earlier.append(part)
    log.left_out(list(copies.values()), "file", "that only repeat another; list them to join them")
    kept = {(part.split, part.name): part for part in parts if part.name not in copies}
    for (split, name), part in kept.items():
        original = kept.get((split, re.sub(r"(\.[^./]*|~)$", "", name)), part)
        if original is not part and part.format == original.format:
            raise KitError(
                f"{part.path} may be another version of {original.name}. Name the files to read, "
                "as in *.csv, or list them to join them."
            )
    return list(kept.values())


def _unzipped(path: Path) -> Iterator[bytes]:
    with suppress(*GZIP_ERRORS), open_bytes(path) as file:  # whoever reads it names the damage
        while data := file.read(1 << 16):
            yield data


def _are_the_same(one: Path, other: Path) -> bool:
    return all(ours == theirs for ours, theirs in zip_longest(_unzipped(one), _unzipped(other)))


def siblings(path: Path) -> dict[Path, str]:
    """The other splits beside a file or folder that is named for one, each with its usual name."""
    path = Path(os.path.abspath(path))
    for own in path, path.parent:  # as for train.csv, and as for train/labels.csv
        with suppress(OSError):
            beside = [one.name for one in own.parent.iterdir() if one.is_dir() == own.is_dir()]
            if own.is_dir():
                named = splits.of_folders(beside)
            else:
                rest = [word for word in words(own.name) if not splits.split_words(word)]
                named = splits.of_files([one for one in beside if set(rest) <= set(words(one))])
            if own.name in named and (own == path or path.is_file()):
                usual = splits.usual_names(named.values())
                return {
                    own.parent / one / path.relative_to(own): usual[named[one]] for one in named
                }
    return {}


def converted(entries: list[Path]) -> Source | None:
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
    parts = [
        Part(path, path.name, split, "TFRecord")
        for split in manifest.splits
        for path in manifest.files(split)
        if path.name in meant
    ]
    return Source(paths.short_name(entries), parts, manifest=manifest)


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
