"""From a `source` (a path, a glob, a folder or a list of these) to the files it means."""

import glob
import os
import re
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from .errors import KitError, suggest
from .file_types import HEAD_BYTES, file_type

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# What writers leave beside their data. A leading "_" is not enough: AudioSet has `_0.tfrecord`.
_SIDE_FILE = re.compile(
    r"\..*|.*\.(crc|md|pbtxt|labels\.txt)|(manifest|dataset_info|features)\.json"
    r"|_(success|metadata|started_\d+|committed_\d+)|(readme|licen[cs]e)((\.\w+)?\.txt)?"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


def entries(source: Source) -> list[Path]:
    """The paths and globs that a source is made of."""
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source):
            raise KitError("The path is an empty string.")
        if "://" in os.fspath(source):
            raise KitError(f"{source} is a URL. The kit reads local files: download it first.")
        return [Path(source).expanduser()]
    if not isinstance(source, list | tuple):
        raise KitError(
            f"Expected a path, a glob, a folder or a list of these, not {type(source).__name__}."
        )
    if not source:
        raise KitError("The list of files is empty.")
    return [entry for part in source for entry in entries(part)]


def short_name(parts: list[Path]) -> str:
    """What a message calls a source with these entries."""
    return str(parts[0]) + (", ..." if len(parts) > 1 else "")


def matches(entry: Path) -> list[Path]:
    """The files and folders that one path or glob names."""
    try:
        matched = _matches(entry)
    except OSError as error:
        raise KitError(f"{entry} cannot be read: {error.strerror}.") from None
    for path in matched:
        require_readable(path)
    return matched


def walk(folder: str, above: frozenset[str] = frozenset()) -> list[str]:
    """The files below a folder, through links too, as sorted paths from it with forward slashes."""
    real = os.path.realpath(folder)
    if real in above:  # a link back to where the walk has been
        return []
    try:
        inside = sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError as error:
        raise KitError(f"{folder} cannot be read: {error.strerror}.") from None
    names = []
    for entry in filter(_is_data, inside):
        if entry.is_dir():
            names += [f"{entry.name}/{name}" for name in walk(entry.path, above | {real})]
        else:
            names.append(entry.name)
    return names


def require_readable(path: Path) -> None:
    if not os.access(path, os.R_OK):
        problem = "permission denied" if path.exists() else "it is a link to a missing file"
        raise KitError(f"{path} cannot be read: {problem}.")


def not_data(path: Path) -> str | None:
    """A message that says what a file is if it stands where data should be, otherwise None.

    >>> _ = Path("train.csv").write_text("")
    >>> not_data(Path("train.csv"))
    'train.csv is empty (0 bytes). Its writer may have failed, or may not be closed yet.'
    """
    require_readable(path)
    with open(path, "rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        return f"{path} is empty (0 bytes). Its writer may have failed, or may not be closed yet."
    kind = file_type(head)
    if kind and kind.name == "LFS":
        return f"{path} is a Git LFS pointer, not the data. Fetch the data with `git lfs pull`."
    if kind and kind.name == "HTML":
        return f"{path} is a web page, not the data. Download the raw file instead."
    return None


def _matches(entry: Path) -> list[Path]:
    if entry.is_dir() or entry.is_file():
        return [entry]
    if entry.exists():
        raise KitError(f"{entry} is a pipe or a device. Save its contents to a file first.")
    if not any(wildcard in str(entry) for wildcard in "*?["):
        near = [child.name for child in entry.parent.iterdir()] if entry.parent.is_dir() else []
        advice = f" {suggest(entry.name, near)}" if near else ""
        raise KitError(f"{entry} does not exist.{advice}")
    # The part that exists is literal, so "run[1]/*.csv" works.
    root = next(parent for parent in entry.parents if parent.is_dir())
    names = glob.glob(str(entry.relative_to(root)), root_dir=root, recursive=True)
    matched = sorted(filter(_is_data, (root / name for name in names)))
    if not matched:
        raise KitError(f"No data file matches {entry}.")
    return matched


def _is_data(path: Path | os.DirEntry[str]) -> bool:
    if path.is_dir():
        return not path.name.startswith(".") and path.name not in ("__MACOSX", "__pycache__")
    # A dangling link stays in, to be reported: it may be a shard that has gone missing.
    return (path.is_file() or not os.path.exists(path)) and not _SIDE_FILE.fullmatch(path.name)
