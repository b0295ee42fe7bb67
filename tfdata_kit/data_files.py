"""Which files of a source hold its data, and in which splits. `load` and `inspect` share it."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from . import paths, splits
from .errors import KitError

_HUB_SHARD = re.compile(r"(.+?)-\d{5}-of-\d{5}.*\.parquet")  # as Hugging Face names them
_TFDS_SHARD = re.compile(r"\w+-(.+)\.tfrecord-\d+-of-\d+")  # a data set's name has no hyphen
_ENDING = re.compile(r"(\.[^.]*)(\.(gz|gzip|z|zlib))?$|-\d+-of-\d+$")


def listing(entries: list[Path]) -> tuple[Path, dict[str, int]]:
    """The folder that holds all the entries, and each file once, by its path from there.

    With each goes the number of its folders that lie below what the user named.
    """
    matches = [match for entry in entries for match in paths.matches(entry)]
    if len({match.is_absolute() for match in matches}) > 1:
        matches = [match.absolute() for match in matches]
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in matches]))
    first_names: dict[str, Path] = {}  # a link and its target are one
    for match in matches:
        first_names.setdefault(os.path.realpath(match), match)

    depths: dict[str, int] = {}
    for match in first_names.values():
        name = match.relative_to(root).as_posix()
        if not match.is_dir():
            depths[name] = 0
            continue
        start = "" if name == "." else f"{name}/"
        for inner in paths.walk(str(match)):
            depth = inner.count("/")
            depths[start + inner] = min(depth, depths.get(start + inner, depth))
    if not depths:
        raise KitError(f"The folder {root} holds no data files.")
    return root, depths


def with_splits(root: Path, depths: dict[str, int]) -> dict[str, str]:
    """The data files of a `listing`, each with its split's word or "".

    They lie where the user pointed, in a split's folder, or in a partition such as year=2024.
    """
    file_names = {name: name.rpartition("/")[2] for name in depths}
    hub_shards = {name: _HUB_SHARD.fullmatch(file_names[name]) for name in depths}
    hub_splits = {name: shard[1] for name, shard in hub_shards.items() if shard}
    routes = {name: tuple(name.split("/")[:-1]) for name in hub_splits or depths}
    placed = splits.of_routes(routes.values())

    other_folders = {}
    for name, route in routes.items():
        below = route[len(route) - depths[name] :]
        _, rest = placed[route]
        other_folders[name] = "/".join(step for step in rest if step in below and "=" not in step)
    meant = [name for name in routes if not other_folders[name]]
    if not meant and len(set(other_folders.values())) == 1:  # one folder, such as data/, holds all
        meant = list(routes)
    if not meant:
        example = min(other_folders.values(), default="")
        hint = f" It has subfolders, such as {example!r}: name one." if example else ""
        raise KitError(f"The folder {root} holds no data files.{hint}")

    by_folder = {name: placed[routes[name]][0] for name in meant}
    loose = {file_names[name] for name in meant if not by_folder[name]}
    by_name = _tfds_splits((root / meant[0]).parent, loose) or splits.of_files(loose)
    if len(set(hub_splits.values())) > 1:
        by_name = {file_names[name]: hub_splits[name] for name in meant}
    return {name: by_folder[name] or by_name.get(file_names[name], "") for name in meant}


def _tfds_splits(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The split of each shard, if this is a TensorFlow Datasets folder. It may have any name."""
    if not (folder / "features.json").is_file():
        return {}
    return {shard[0]: shard[1] for shard in map(_TFDS_SHARD.fullmatch, names) if shard}


def side_files(names: Iterable[str], shards: Collection[str]) -> set[str]:
    """The files that only stand beside TFRecord `shards`. One named like them is a damaged shard.

    >>> side_files(["a.record", "b.record", "a.record.idx"], shards=["a.record"])
    {'a.record.idx'}
    """
    endings = set(map(_ending, shards))
    return {name for name in names if shards and _ending(name) not in endings}


def _ending(name: str) -> str:
    """Without its numbers: a file's suffix, or its mark as a shard."""
    ending = _ENDING.search(name.rpartition("/")[2].lower())
    return re.sub(r"\d+", "", ending[0]) if ending else ""
