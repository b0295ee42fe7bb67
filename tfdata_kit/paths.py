"""From a `source` (a path, a glob, a folder or a list of these) to the files it means."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from .errors import KitError, suggest
from .file_types import HEAD_BYTES, file_type

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# What writers leave beside their data. A leading "_" is not enough: AudioSet has `_0.tfrecord`.
_SIDE_FILE = re.compile(
    r"\..*|.*\.(crc|md|pbtxt|labels\.txt)|(manifest|dataset_info|features)\.json"
    r"|_(success|metadata|started_\d+|committed_\d+)|(readme|licen[cs]e)(\.txt)?"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


def expand(source: Source) -> list[Path]:
    """The files of a source. Those of a folder or a glob come sorted and without side files.

    >>> [path.name for path in expand(kit.sample("val.csv").parent / "val.*")]
    ['val.csv', 'val.tfrecords']
    """
    if isinstance(source, str | os.PathLike):
        try:
            return _expand_one(os.path.expanduser(source))
        except OSError as error:
            raise KitError(f"{source} cannot be read: {error.strerror}.") from None
    if not isinstance(source, list | tuple):
        raise KitError(
            f"Expected a path, a glob, a folder or a list of these, not {type(source).__name__}."
        )
    if not source:
        raise KitError("The list of files is empty.")
    return [path for part in source for path in expand(part)]


def not_data(path: Path) -> str | None:
    """A message that says what a file is if it stands where data should be, otherwise None.

    >>> _ = Path("train.csv").write_text("")
    >>> not_data(Path("train.csv"))
    'train.csv is empty (0 bytes). Its writer may have failed, or may not be closed yet.'
    """
    with open(path, "rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        return f"{path} is empty (0 bytes). Its writer may have failed, or may not be closed yet."
    found = file_type(head)
    if found and found.name == "LFS":
        return f"{path} is a Git LFS pointer, not the data. Fetch the data with `git lfs pull`."
    if found and found.name == "HTML":
        return f"{path} is a web page, not the data. Download the raw file instead."
    return None


def _expand_one(name: str) -> list[Path]:
    path = Path(name)
    if not name:
        raise KitError("The path is an empty string.")
    if path.is_dir():
        files = _data_files(path.iterdir())
        if not files:
            inside = sorted(child.name for child in path.iterdir() if child.is_dir())
            hint = f" It has subfolders, such as {inside[0]!r}: name one." if inside else ""
            raise KitError(f"The folder {path} holds no data files.{hint}")
    elif path.is_file():
        files = [path]
    elif path.exists():
        raise KitError(f"{path} is a pipe or a device. Save its contents to a file first.")
    elif "://" in name:
        raise KitError(f"{name} is a URL. The kit reads local files: download it first.")
    elif any(wildcard in name for wildcard in "*?["):
        files = _matches(path)
    else:
        near = [child.name for child in path.parent.iterdir()] if path.parent.is_dir() else []
        raise KitError(f"{path} does not exist. {suggest(path.name, near) if near else ''}".strip())
    for file in files:
        if not os.access(file, os.R_OK):
            problem = "permission denied" if file.exists() else "it is a link to a missing file"
            raise KitError(f"{file} cannot be read: {problem}.")
    return files


def _matches(pattern: Path) -> list[Path]:
    # The part that exists is literal, so "run[1]/*.csv" works.
    root = next(parent for parent in pattern.parents if parent.is_dir())
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)
    found = sorted(root / name for name in names)
    folders = [path for path in found if path.is_dir()]
    files = _data_files(found) or _data_files(path for one in folders for path in one.iterdir())
    if not files:
        raise KitError(f"No data file matches {pattern}.")
    return files


def _data_files(paths: Iterable[Path]) -> list[Path]:
    # A dangling link stays in, to be reported: it may be a shard that has gone missing.
    files = (path for path in paths if path.is_file() or not path.exists())
    return sorted(path for path in files if not _SIDE_FILE.fullmatch(path.name))
