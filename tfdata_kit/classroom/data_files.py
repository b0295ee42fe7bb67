"""The files that go with a lab. What its text or code names is never looked at: that leaked."""

import glob
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import KitError

# Past these, a lab's folder is not copied whole for each student who is graded.
MOST_FOLDER_FILES = 5_000
MOST_FOLDER_BYTES = 500 * 2**20
_NEVER_DATA = re.compile(r"\..*|__pycache__|.*\.ipynb|.*_autograder\.zip", re.IGNORECASE)
# The headings of `grade`'s sheet and of each platform's export, and the names of `grade`'s pages.
_GRADES = re.compile(
    r"student_id\W+submission\W+score|SIS Login ID|\[Total Pts: |Identifier\W+Full name"
    r"|\A.*(_feedback/[^/]+|_written)\.html\n"
)

Files = dict[Path, Path]  # where each file is, by its name from the lab's folder


def files_at(path: Path, apart: Collection[Path] = ()) -> Iterator[Path]:
    """The data file at a path, or those at any depth of the folder there, less those `apart`."""
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            is_loop = path.resolve().is_relative_to(child.resolve())
            if not (_NEVER_DATA.fullmatch(child.name) or is_loop or child.resolve() in apart):
                yield from files_at(child, apart)


def _matches(name: str, start: Path) -> list[Path]:
    is_literal = (start / name).exists()
    names = [name] if is_literal else glob.glob(name, root_dir=start, recursive=True)
    return [Path(os.path.abspath(start / name)) for name in names]


def listed(names: Sequence[str], homes: Collection[Path], apart: Collection[Path]) -> set[Path]:
    """The files that `--data` means. `homes` are the notebooks' folders, as absolute paths."""
    files: set[Path] = set()
    for name in names:
        matched = {
            file
            for home in homes
            # A path is meant as the notebook would write it, or else from where it was typed.
            for match in _matches(name, home) or _matches(name, Path.cwd())
            if match.is_relative_to(home)
            and not any(map(_NEVER_DATA.fullmatch, match.relative_to(home).parts))
            for file in files_at(match, apart)
        }
        if not matched:
            raise KitError(
                f"--data {name} means no data file in a notebook's own folder. Name a file, a "
                "folder or a pattern there; notebooks and hidden files are never copied."
            )
        files |= matched
    return files


def by_name(files: Iterable[Path], home: Path) -> Files:
    """Those of the files that lie in `home`."""
    return {file.relative_to(home): file for file in sorted(files) if file.is_relative_to(home)}


def whole_folder(home: Path, apart: Collection[Path]) -> Files:
    """Every data file beside a lab, for its checks."""
    files, size = [], 0
    for file in files_at(home, apart):
        files.append(file)
        size += file.stat().st_size
        if len(files) > MOST_FOLDER_FILES or size > MOST_FOLDER_BYTES:
            raise KitError(
                f"{home} holds over {MOST_FOLDER_FILES:,} files or {MOST_FOLDER_BYTES >> 20} MB, "
                "which is too much to copy for each student. Give the lab a folder of its own, "
                "or, if this is grade, pass --data PATH or --no-other-data."
            )
    return by_name(files, home)


def refuse_grades(files: Iterable[Path]) -> None:
    """Stop at a class's marks among files that students, or their code, could read."""
    for path in files:
        with open(path, encoding="latin-1") as file:
            heading = file.readline(4096).replace("\0", "")  # of which UTF-16 is full
        if _GRADES.search(f"{path.as_posix()}\n{heading}"):
            raise KitError(
                f"{path} holds students' marks, and would go out with the lab. Keep grades, "
                "exports and submissions outside the lab's folder."
            )


def home_of(notebook: Path) -> Path:
    return Path(os.path.abspath(notebook.parent))


def copy_files(files: Files, folder: Path) -> None:
    """Copy each original to its name under `folder`, in place of whatever has that name."""
    for name, original in files.items():
        copy = folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)  # a link would be written through
        shutil.copyfile(original, copy)
