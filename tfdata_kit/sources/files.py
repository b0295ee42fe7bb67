"""Which files a source means, and the split and class of each."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import paths
from ..errors import KitError
from . import splits
from .image_files import is_image_file
from .read_log import ReadLog
from .splits import Split

_DATA_NAME = re.compile(
    r".*(\.(csv|tsv|parquet|jsonl|ndjson|npz|tfrec\w*|records?)(-\d+-of-\d+)?|ubyte)(\.gz)?",
    re.IGNORECASE,
)
_TFDS_SHARD = re.compile(r".*-(\w+)\.tfrecord-\d+-of-\d+")
_ALSO_A_CLASS = ("train", "valid")  # beside `bus`, and beside `invalid`


@dataclass(frozen=True)
class File:
    path: Path
    split: str = ""
    folders: tuple[str, ...] = ()  # between the source and the file, less a split's own
    arrays: str = ""  # which group of an NPZ file's arrays is meant

    @property
    def class_name(self) -> str | None:
        return self.folders[0] if self.folders else None


@dataclass(frozen=True)
class SourceFiles:
    """A source's files. One without splits has a single split, named ""."""

    name: str
    files: list[File]
    is_a_list: bool = False  # the user named several paths, and so asked to join them
    own_split: str | None = None  # the folder given is this split; the others are its siblings
    splits_are_listed: bool = False  # and those paths are themselves named like splits
    data: Any = None  # a DataFrame or a mapping of arrays, in place of files

    @property
    def splits(self) -> list[str]:
        """The splits that can be asked for."""
        return [""] if self.own_split or self.splits_are_listed else self._names

    @property
    def _names(self) -> list[str]:
        return splits.in_order(file.split for file in self.files)

    def select(self, split: Split, log: ReadLog) -> list[File]:
        """The files that `split` asks for."""
        if self.splits_are_listed and split is None:
            log.warn(
                f"The files listed look like the splits {', '.join(map(repr, self._names))}, and "
                f"are joined. Pass split={self._names} if that is meant, or else choose one."
            )
            return self.files
        if self.own_split:
            splits.choose([""], split, self.name)
            chosen = [self.own_split]
        else:
            chosen = splits.choose(self._names, split, self.name)
        return [file for name in chosen for file in self.files if file.split == name]

    def context(self, wanted: Collection[File]) -> list[File]:
        """The files that the plan must fit: every real split's, training's first."""
        asked = {file.split for file in wanted}
        names = [name for name in self._names if name != splits.OTHER or name in asked]
        return [file for name in names for file in self.files if file.split == name]


def locate(source: paths.Source, log: ReadLog, images_are_named: bool = False) -> SourceFiles:
    """`images_are_named` says that image files are there for a table to refer to."""
    entries = paths.entries(source)
    name = str(entries[0]) + (", ..." if len(entries) > 1 else "")
    if len(entries) > 1:
        return replace(_listed(name, entries, log, images_are_named), is_a_list=True)
    root, files = _in_entry(entries[0], log, images_are_named)
    return _with_siblings(SourceFiles(name, files), root)


def _in_entry(entry: Path, log: ReadLog, images_are_named: bool) -> tuple[Path, list[File]]:
    """The folder that one path or glob lies in, and its files."""
    matches = paths.matches(entry)
    if matches == [entry] and not entry.is_dir():
        return entry.parent, [File(entry)]
    named = {path for path in matches if not path.is_dir()}
    inside = [path for match in matches for path in ([match] if match in named else _walk(match))]
    found = list(dict.fromkeys(inside))
    folders = {path.parent if path in named else path for path in matches}
    root = Path(os.path.commonpath(list(folders)))
    if not found:
        raise KitError(f"The folder {root} holds no data files.")

    images = {path: None for path in found if is_image_file(path)}
    others = [path for path in found if path not in images]
    photos = _image_files(root, images) if images else []
    has_classes = len({file.class_name for file in photos} - {None}) > 1
    has_data = any(_DATA_NAME.fullmatch(path.name) for path in others)
    if images and not (others and images_are_named) and (has_classes or not has_data):
        files = photos
    else:
        files = _data_files(root, others, named)
    if len(set(splits_of(files))) == 1 and not entry.is_dir():  # a glob for one split
        files = [replace(file, split="") for file in files]

    used = {file.path for file in files} | (set(images) if images_are_named else set())
    unused = [path.relative_to(root) for path in found if path not in used]
    log.left_out(unused, "file", f"beside the data in {root}")
    return root, files


def splits_of(files: Iterable[File]) -> list[str]:
    return splits.in_order(file.split for file in files)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """The files below a folder, through links too, without hidden and side files."""
    if folder.resolve() in above:  # a link back to where the walk has been
        return []
    found = []
    for path in paths.children(folder):
        found += _walk(path, above | {folder.resolve()}) if path.is_dir() else [path]
    return found


def _by_folder_splits(root: Path, found: Iterable[Path], with_classes: bool) -> list[File]:
    """Each file with the split of the outermost folder that names one."""
    routes = {path: path.parent.parts[len(root.parts) :] for path in found}
    subfolders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for route in set(routes.values()):
        for depth, name in enumerate(route):
            subfolders[route[:depth]].add(name)

    def named_in(parent: tuple[str, ...]) -> dict[str, list[str]]:
        named = splits.of_folders(subfolders[parent])
        if with_classes and len(named) == 1 < len(subfolders[parent]):
            [name] = named
            if name.lower() in _ALSO_A_CLASS and (*parent, name) not in subfolders:
                return {}
        return named

    named = {parent: named_in(parent) for parent in list(subfolders)}

    def placed(path: Path, route: tuple[str, ...]) -> File:
        for depth, name in enumerate(route):
            if words := named[route[:depth]].get(name):
                split = _one_split(words, root.joinpath(*route[: depth + 1]))
                return File(path, split, route[:depth] + route[depth + 1 :])
        return File(path, "", route)

    return [placed(path, route) for path, route in routes.items()]


def _one_split(words: list[str], path: Path) -> str:
    if splits.is_ambiguous(words):
        raise KitError(
            f"{path} is named for more than one split: {' and '.join(words)}. Rename it, or load "
            "it by its own path."
        )
    return words[0]


def _by_name_splits(files: list[File]) -> list[File]:
    """The files that no folder gave a split take it from their own names."""
    loose = {file.path.name for file in files if not file.split}
    if not loose:
        return files
    if (files[0].path.parent / "features.json").is_file():  # TFDS allows any name for a split
        shards = filter(None, map(_TFDS_SHARD.fullmatch, loose))
        if named := {shard[0]: shard[1] for shard in shards}:
            return [replace(file, split=named.get(file.path.name, "")) for file in files]
    words = splits.of_files(loose)
    if len(files) == 1 and any(map(splits.is_ambiguous, words.values())):
        return files  # there is nothing to mix it with
    return [
        replace(file, split=_one_split(words[file.path.name], file.path))
        if not file.split and file.path.name in words
        else file
        for file in files
    ]


def _settled(files: list[File]) -> list[File]:
    """Splits under their usual names. Beside several, a file that is in none is left out."""
    usual = splits.usual_names({file.split for file in files} - {""})
    if not usual:
        return files
    if len(usual) == 1:
        usual[""] = splits.OTHER
    return [replace(file, split=usual[file.split]) for file in files if file.split in usual]


def _data_files(root: Path, found: list[Path], named: set[Path]) -> list[File]:
    """The files that lie in the folder or in a split's folder, or that a glob names outright."""

    def is_meant(file: File) -> bool:
        partitions = all("=" in folder for folder in file.folders)  # as in year=2024/part.parquet
        return partitions or file.path in named

    files = _by_folder_splits(root, found, with_classes=False)
    meant = list(filter(is_meant, files))
    if not meant:
        inner = files[0].path.parent.relative_to(root)
        raise KitError(
            f"The folder {root} holds no data files. It has subfolders, such as {str(inner)!r}: "
            "name one."
        )
    return _settled(_by_name_splits(meant))


def _image_files(root: Path, found: Collection[Path]) -> list[File]:
    files = _by_folder_splits(root, found, with_classes=True)
    # A photo may well be called train.jpg, so names count only if all of them name splits.
    if all(not file.split and splits.split_words(file.path.name) for file in files):
        named = _by_name_splits(files)
        files = named if len(splits_of(named)) > 1 else files
    files = _settled(files)
    by_split = [[file for file in files if file.split == name] for name in splits_of(files)]
    tops = [{file.class_name for file in own} for own in by_split]
    classes = set().union(*(names for names in tops if len(names) > 1))
    return [file for own in by_split for file in _unwrapped(own, classes)]


def _unwrapped(files: list[File], classes: set[str | None]) -> list[File]:
    """Without the folders that hold all of a split and are no class, as in train/train/cat."""
    while len({file.class_name for file in files}) == 1:
        top = files[0].class_name
        if top is None or top in classes:
            break
        holds_classes = all(len(file.folders) > 1 for file in files)
        if not (holds_classes or (files[0].split and splits.split_words(top))):
            break
        files = [replace(file, folders=file.folders[1:]) for file in files]
    return files


def _with_siblings(source: SourceFiles, root: Path) -> SourceFiles:
    """Class folders in `pets/test` are planned with those in `pets/train`, to number them alike."""
    root = Path(os.path.abspath(root))
    classes = {file.class_name for file in source.files} - {None}
    if source.splits != [""] or not classes or not is_image_file(source.files[0].path):
        return source
    try:
        named = splits.of_folders([path.name for path in root.parent.iterdir() if path.is_dir()])
    except PermissionError:
        return source
    if root.name not in named:
        return source
    files = [replace(file, split=root.name) for file in source.files]
    for name in sorted(named.keys() - {root.name}):
        sibling = root.parent / name
        images = list(filter(is_image_file, _walk(sibling)))
        theirs = _image_files(sibling, images) if images else []
        if classes & {file.class_name for file in theirs} or _are_a_pair(named, name, root.name):
            files += [replace(file, split=name) for file in theirs if file.class_name]
    return replace(source, files=files, own_split=root.name)


def _are_a_pair(named: dict[str, list[str]], *names: str) -> bool:
    """Whether one of two folders is for training, which a stray `dev` beside `test` is not."""
    return any("train" in splits.usual_names(named[name]).values() for name in names)


def _listed(name: str, entries: list[Path], log: ReadLog, images_are_named: bool) -> SourceFiles:
    """Several paths. Listing them asks to join them, though the splits inside one stay apart."""
    groups = [_in_entry(entry, log, images_are_named)[1] for entry in entries]
    files = [file for group in groups for file in group]
    if any(file.split for file in files):
        return SourceFiles(
            name, [replace(file, split=file.split or splits.OTHER) for file in files]
        )

    are_images = all(is_image_file(file.path) for file in files)
    names = [entry.name for entry in entries]
    found = splits.of_folders(names) if are_images else splits.of_files(names)
    words = [found.get(entry.name, [splits.OTHER])[0] for entry in entries]
    if len(set(words) - {splits.OTHER}) > 1:
        usual = splits.usual_names(set(words))
        pairs = zip(words, groups, strict=True)
        files = [replace(file, split=usual[word]) for word, group in pairs for file in group]
        return SourceFiles(name, files, splits_are_listed=True)
    if are_images and len({file.path.parent for file in files}) > 1:
        files = [replace(file, folders=file.folders or (file.path.parent.name,)) for file in files]
    return SourceFiles(name, files)
