"""Which files a path, a glob, a folder or a list means, and which split and class each is in."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from .. import paths
from ..errors import KitError
from . import splits
from .files import File, SourceFiles, splits_of
from .image_files import is_image_file
from .read_log import ReadLog

_DATA_NAME = re.compile(
    r".*(\.(csv|tsv|parquet|jsonl|ndjson|npz|tfrec\w*|records?)(-\d+-of-\d+)?|ubyte)(\.gz)?",
    re.IGNORECASE,
)
_TFDS_SHARD = re.compile(r".*-(\w+)\.tfrecord-\d+-of-\d+")
_ALSO_A_CLASS = ("train", "valid")  # beside `bus`, and beside `invalid`


def locate(source: paths.Source, log: ReadLog, images_are_named: bool = False) -> SourceFiles:
    """`images_are_named` says that image files are there for a table to refer to."""
    entries = paths.entries(source)
    name = paths.short_name(entries)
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
    inside = []
    for match in matches:
        inside += [match] if match in named else _walk(match)
    found = list(dict.fromkeys(inside))  # a glob may match both a folder and what is in it
    folders = {path.parent if path in named else path for path in matches}
    root = Path(os.path.commonpath(list(folders)))
    if not found:
        raise KitError(f"The folder {root} holds no data files.")

    images = dict.fromkeys(filter(is_image_file, found))  # a set that keeps its order
    others = [path for path in found if path not in images]
    photos = _image_files(root, images) if images else []
    if images and _images_are_the_data(photos, others, images_are_named):
        files = photos
    else:
        files = _data_files(root, others, named)
    if len(splits_of(files)) == 1 and not entry.is_dir():  # a glob for one split
        files = [replace(file, split="") for file in files]

    used = {file.path for file in files} | (set(images) if images_are_named else set())
    unused = [path.relative_to(root) for path in found if path not in used]
    log.left_out(unused, "file", f"beside the data in {root}")
    return root, files


def _images_are_the_data(photos: list[File], others: list[Path], images_are_named: bool) -> bool:
    """Whether a folder's images are what it is for, and not a figure or two beside a table."""
    if others and images_are_named:
        return False
    has_classes = len({file.class_name for file in photos} - {None}) > 1
    has_data = any(_DATA_NAME.fullmatch(path.name) for path in others)
    return has_classes or not has_data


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
    # A route is the names of the folders that lead from the root to a file.
    routes = {path: path.parent.parts[len(root.parts) :] for path in found}
    subfolders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for route in set(routes.values()):
        for depth, name in enumerate(route):
            subfolders[route[:depth]].add(name)

    def named_in(parent: tuple[str, ...]) -> dict[str, list[str]]:
        """The split words of those folders in `parent` that are splits."""
        named = splits.of_folders(subfolders[parent])
        is_alone_among_others = len(named) == 1 and len(subfolders[parent]) > 1
        if with_classes and is_alone_among_others:
            [name] = named
            has_subfolders = (*parent, name) in subfolders
            if name.lower() in _ALSO_A_CLASS and not has_subfolders:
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

    def placed(file: File) -> File:
        if file.split or file.path.name not in words:
            return file
        return replace(file, split=_one_split(words[file.path.name], file.path))

    return list(map(placed, files))


def _under_usual_names(files: list[File]) -> list[File]:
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
    return _under_usual_names(_by_name_splits(meant))


def _image_files(root: Path, found: Collection[Path]) -> list[File]:
    files = _by_folder_splits(root, found, with_classes=True)
    # A photo may well be called train.jpg, so names count only if all of them name splits.
    if all(not file.split and splits.split_words(file.path.name) for file in files):
        named = _by_name_splits(files)
        files = named if len(splits_of(named)) > 1 else files
    files = _under_usual_names(files)
    by_split = [[file for file in files if file.split == name] for name in splits_of(files)]
    top_folders = [{file.class_name for file in own} for own in by_split]
    # A folder that stands beside another in any split is a class, even where it stands alone.
    classes = set().union(*(names for names in top_folders if len(names) > 1))
    return [file for own in by_split for file in _unwrapped(own, classes)]


def _unwrapped(files: list[File], classes: set[str | None]) -> list[File]:
    """Without the folders that hold all of a split and are no class, as in train/train/cat."""
    while len({file.class_name for file in files}) == 1:
        top = files[0].class_name
        if top is None or top in classes:
            break
        holds_classes = all(len(file.folders) > 1 for file in files)
        repeats_the_split = files[0].split and splits.split_words(top)
        if not (holds_classes or repeats_the_split):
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
        shares_a_class = classes & {file.class_name for file in theirs}
        if shares_a_class or _are_a_pair(named, name, root.name):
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
    if are_images and len({file.path.parent for file in files}) > 1:  # each folder is a class
        files = [replace(file, folders=file.folders or (file.path.parent.name,)) for file in files]
    return SourceFiles(name, files)
