"""From what the user named to the parts of a source, each with its format and its split."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, groupby, zip_longest
from pathlib import Path
from typing import Any

from ... import data_files, paths, splits
from ...errors import KitError, counted
from ...names import words
from ...records import manifest as manifests
from ...records.manifest import Manifest
from ..chunks import Part
from ..log import Log
from ..options import Options
from .formats import LAYOUTS, format_of, idx, memory, npz
from .formats.streams import GZIP_ERRORS, open_bytes
from .layouts.layout import Layout
from .layouts.listing import Listing, folders, suffix
from .named_images import images_option

_MOST_TABLES_TRIED = 4


@dataclass(frozen=True)
class Source:
    """One without splits has a single split, named ""."""

    name: str
    parts: list[Part]
    is_a_list: bool = False  # the user named several paths, and so asked to join them
    is_joined: bool = False  # and those paths are themselves named like splits
    manifest: Manifest | None = None
    path: Path | None = None  # the one file or folder that it is
    listed_in: Path | None = None  # the folder that holds all of a list's paths

    @property
    def splits(self) -> list[str]:
        return splits.in_order(part.split for part in self.parts)

    def parts_of(self, names: list[str]) -> list[Part]:
        return [part for name in names for part in self.parts if part.split == name]

    @property
    def root(self) -> Path | None:
        """The folder that its records are named from. Data in memory, or by split, has none."""
        if self.manifest:
            return self.manifest.folder
        if self.path:
            return self.path if self.path.is_dir() else self.path.parent
        return self.listed_in


def find(source: Any, options: Options, log: Log) -> Source:
    if is_by_split(source):
        return _by_split(source, options, log)
    if memory.is_in_memory(source) or memory.is_records(source):
        name = f"The {type(source).__name__}" if memory.is_in_memory(source) else "The data"
        return Source(name, [Part(Path(name), "row", "", "memory", source)])
    if hasattr(source, "shape"):
        raise KitError('An array needs a name: pass it in a dict, as in {"x": array}.')
    entries = paths.entries(source)
    return converted(entries) or _in_files(entries, options, log)


def _in_files(entries: list[Path], options: Options, log: Log) -> Source:
    listing = Listing(*data_files.listing(entries))
    is_a_list = len(entries) > 1
    # With images=, image files are there for a table to refer to.
    has_a_table = options.images and len(listing.images) < len(listing.files)
    layouts = () if has_a_table else (layout(listing, options) for layout in LAYOUTS)
    if layout := next(filter(None, layouts), None):
        parts, used = _layout_parts(layout, listing.root, is_a_list, log)
    else:
        parts, used = _file_parts(listing, is_a_list, options, log)
    unused = [name for name in listing.files if name not in used]
    log.left_out(unused, "file", f"beside the data in {listing.root}")

    source = Source(paths.short_name(entries), parts, is_a_list)
    # A file or a glob that is named for one split has none, unless an array in it is named so too.
    has_named_arrays = any(part.format == "NPZ" and part.content for part in parts)
    if len(source.splits) == 1 and not entries[0].is_dir() and not has_named_arrays:
        source = replace(source, parts=[replace(part, split="") for part in parts])
    if is_a_list:
        each_is_a_split = all(splits.split_words(path.name) or path.is_file() for path in entries)
        is_joined = each_is_a_split and len(source.splits) > 1
        return replace(source, is_joined=is_joined, listed_in=listing.root)
    return replace(source, path=entries[0] if entries[0].is_file() else listing.root)


def is_by_split(source: object) -> bool:
    """Whether it is like {"train": a, "val": b}, and not a mapping of columns."""

    def is_source(name: object, value: object) -> bool:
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


def _by_split(sources: Mapping[str, object], options: Options, log: Log) -> Source:
    parts = []
    for split, source in sources.items():
        inner = find(source, options, log)
        splits.choose([""] if inner.is_joined else inner.splits, None, inner.name)
        if inner.manifest:
            raise KitError(f"{inner.name} is a converted folder. Pass kit.load of it instead.")
        for part in inner.parts:
            parts.append(replace(part, split=split, name=f"{split}/{part.name}"))
    return Source("The mapping", parts, is_a_list=True)


def _layout_parts(
    layout: Layout, root: Path, is_a_list: bool, log: Log
) -> tuple[list[Part], set[str]]:
    """A part for each split, and the files that they use."""
    names = splits.kept_apart({record.split for record in layout.records}, is_a_list)
    records = [record for record in layout.records if record.split in names]
    if not records:
        raise KitError(f"{root} has annotations, but none of its images is in a split.")
    by_split = defaultdict(list)
    for record in records:
        by_split[names[record.split]].append(record)

    for warning in layout.warnings:
        log.warn(warning)
    images = {split: {record.path for record in by_split[split]} for split in by_split}
    for first, second in combinations(splits.in_order(images), 2):
        if shared := images[first] & images[second]:
            log.warn(
                f"{root} lists {counted(len(shared), 'image')} in both {first!r} and {second!r}, "
                f"such as {min(shared)}."
            )
    parts = [
        Part(root, "", split, "folder", replace(layout, records=by_split[split]))
        for split in by_split
    ]
    masks = {record.mask for record in records if record.mask}
    return parts, layout.used.union(masks, *images.values())


def _file_parts(
    listing: Listing, is_a_list: bool, options: Options, log: Log
) -> tuple[list[Part], set[str]]:
    """A part for each data file, and the files that are accounted for."""
    root = listing.root
    if any("_delta_log" in folders(name) for name in listing.files):
        raise KitError(
            f"{root} is a Delta table, whose files also hold rows that its log has removed. Pass "
            "polars.read_delta(folder) instead."
        )
    images = set(listing.images)
    depths = {name: depth for name, depth in listing.depths.items() if name not in images}
    word_of = data_files.with_splits(root, depths)
    files = [_part(root, name, word, options) for name, word in word_of.items()]
    if not is_a_list and (side_files := _side_files(files)):
        # They have no say in the splits either.
        rest = {name: depths[name] for name in word_of if name not in side_files}
        word_of = data_files.with_splits(root, rest)
        files = [replace(part, split=word_of[part.name]) for part in files if part.name in word_of]
    names = splits.kept_apart(word_of.values(), is_a_list)
    parts = [replace(part, split=names[part.split]) for part in files if part.split in names]
    used = {part.name for part in parts} | (images if options.images else set())
    if not is_a_list:
        parts = _without_copies(parts, log)
    if images and not options.images:
        _offer_images(parts, listing.images, options, log)

    expanded = []
    for (_, form), group in groupby(parts, lambda part: (part.split, part.format)):
        if form == "IDX":
            expanded += idx.paired(list(group))
        elif form == "NPZ":
            expanded += [piece for part in group for piece in npz.by_split(part)]
        else:
            expanded += group
    return expanded, used


def _side_files(files: list[Part]) -> set[str]:
    """Those that only describe the data, as a label map or Earth Engine's mixer.json does."""
    shards = [part.name for part in files if part.format == "TFRecord"]
    if shards:
        return data_files.side_files([part.name for part in files], shards)
    notes = [part for part in files if suffix(part.name) == "json"]
    formats = {part.format for part in files if suffix(part.name) != "json"}
    readable = formats - {"unreadable"}
    return {part.name for part in notes if formats and part.format not in readable}


def _offer_images(tables: list[Part], images: list[str], options: Options, log: Log) -> None:
    """Give the `images=` for a table that names the images beside it."""
    for part in sorted(tables, key=lambda part: part.split != "train")[:_MOST_TABLES_TRIED]:
        if option := images_option(part, images, options):
            message = (
                f"{part.path} names the images beside it. To read them, use "
                f"kit.load({str(part.path)!r}, images={option!r}). For the table alone, name "
                "only its file."
            )
            if options.shape or options.as_supervised:  # which are surely meant for the images
                raise KitError(message)
            log.warn(message)
            return


def _part(root: Path, name: str, split: str, options: Options) -> Part:
    try:
        return Part(root / name, name, split, format_of(root / name, options.encoding))
    except KitError as error:  # which matters only if its split is asked for
        return Part(root / name, name, split, "unreadable", error)


def _without_copies(parts: list[Part], log: Log) -> list[Part]:
    """Of files in one folder and split that hold the same bytes, gzipped or not, one is read."""
    if len(parts) == 1:
        return parts
    alike: dict[tuple[str, Path, int], list[Part]] = defaultdict(list)  # by their first bytes too
    copies = {}
    readable = [part for part in parts if part.format != "unreadable"]
    for part in sorted(readable, key=lambda part: len(part.name)):
        earlier = alike[part.split, part.path.parent, hash(next(_unzipped(part.path), b""))]
        originals = (other for other in earlier if _are_the_same(other.path, part.path))
        if original := next(originals, None):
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


def _are_the_same(path: Path, other: Path) -> bool:
    return all(ours == theirs for ours, theirs in zip_longest(_unzipped(path), _unzipped(other)))


def siblings(path: Path) -> dict[Path, str]:
    """The other splits beside a file or folder that is named for one, each with its usual name."""
    path = Path(os.path.abspath(path))
    for start in path, path.parent:  # as for train.csv, and as for train/labels.csv
        with suppress(OSError):
            word_of = _splits_beside(start)
            if start.name in word_of and (start == path or path.is_file()):
                usual, inner = splits.usual_names(word_of.values()), path.relative_to(start)
                return {start.parent / name / inner: usual[word] for name, word in word_of.items()}
    return {}


def _splits_beside(path: Path) -> dict[str, str]:
    """The split's word of each folder beside a folder, or of each like-named file beside a file."""
    is_folder = path.is_dir()
    names = [other.name for other in os.scandir(path.parent) if other.is_dir() == is_folder]
    if is_folder:
        return splits.of_folders(names)
    rest = {word for word in words(path.name) if not splits.split_words(word)}
    return splits.of_files([name for name in names if rest <= set(words(name))])


def converted(entries: list[Path]) -> Source | None:
    """The shards meant, if the entries are a converted folder or files in one."""
    covered = list(filter(None, map(_in_manifest, entries)))
    if not covered:
        return None
    manifest, _ = covered[0]
    in_one_folder = all(other.folder.samefile(manifest.folder) for other, _ in covered)
    if len(covered) < len(entries) or not in_one_folder:
        raise KitError(
            f"{manifest.folder} has a manifest, which does not cover the other files listed. "
            "Load each alone, and join them with Dataset.concatenate."
        )
    meant = {name for _, names in covered for name in names}
    parts = [part for part in shard_parts(manifest) if part.name in meant]
    return Source(paths.short_name(entries), parts, manifest=manifest)


def shard_parts(manifest: Manifest) -> list[Part]:
    return [
        Part(path, path.name, split, "TFRecord")
        for split in manifest.splits
        for path in manifest.files(split)
    ]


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
