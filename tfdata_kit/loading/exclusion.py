"""`exclude=`: which records a list of names means.

A record's name is its file and row, as in "train.csv:7", or the path of the file that it is. Such a
path may also be written from a folder further up, or from the working folder. A file's path alone
names every record that is in that file, or that has it as its image.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import KitError, counted
from .cells import as_text
from .chunks import NAME, Chunk
from .media.media import content


def names_in(exclude: Any) -> list[str]:
    """The names in any form that `exclude=` takes."""
    if exclude is None:
        return []
    if hasattr(exclude, "columns"):  # an audit's problems
        if "record" not in exclude.columns:
            raise KitError(
                "The table in exclude= has no column 'record'. Pass its column of names."
            )
        exclude = exclude["record"]
    return list(dict.fromkeys(filter(None, _each_name(exclude))))  # `other` has empty cells


def _each_name(given: object) -> Iterator[str]:
    if hasattr(given, "numpy"):  # a tensor
        given = given.numpy()
    if isinstance(given, bytes):
        yield given.decode(errors="backslashreplace")
    elif isinstance(given, str):
        yield str(given)
    elif isinstance(given, os.PathLike):
        yield Path(given).as_posix()
    elif isinstance(given, Integral):
        raise KitError(
            f"exclude= has the index {given}, which names no record. A browser gives indices for a "
            "dataset: browse the file or folder itself, as in kit.browse('train.csv'), and its "
            ".marked has names such as 'train.csv:7'."
        )
    elif hasattr(given, "__iter__"):
        for inner in given:
            yield from _each_name(inner)
    else:
        raise KitError(f"Expected exclude to hold records' names, but it has {given!r}.")


class Exclusion:
    """Tells which records of one source are named, and remembers which names meant any."""

    def __init__(self, names: list[str], root: Path | None, prefix: str = "") -> None:
        """The source's records are named from `root`, with `prefix` before that."""
        self.names = names
        self._matched: set[str] = set()
        self._example = ""  # of a valid name
        self._files_named: dict[str, set[int]] = defaultdict(set)  # by name, a hash of each file
        # The given names, under each form in which a record or its file may have them.
        self._by_form: dict[str, set[str]] = defaultdict(set)
        folders = [Path.cwd()]
        if root:
            root = Path(os.path.abspath(root))
            base = root.parent if prefix else root
            folders = [base, root, *root.parents, *folders]
        places = cache(lambda file: _places(file, folders))
        for name in names:
            file, row = file_and_row(name)
            forms = [name] if row else [name, *places(file)]
            if root:
                inside = filter(lambda place: Path(place).is_relative_to(base), places(file))
                forms += [Path(place).relative_to(base).as_posix() + row for place in inside]
            for form in forms:
                self._by_form[form].add(name)
        self._forms = pl.Series([form for form in self._by_form if _is_utf8(form)], dtype=pl.String)

    @property
    def unmatched(self) -> list[str]:
        return [name for name in self.names if name not in self._matched]

    @property
    def has_named_files(self) -> bool:
        """Whether a name was taken for a `path`, which records of other splits may have too."""
        return bool(self._files_named)

    def names_for(self, file: str) -> set[str]:
        """Those of the given names that mean a file of the source."""
        return self._by_form.get(file, set())

    def has(self, name: str) -> bool:
        """Whether a record is named, itself or by the file that it is in."""
        file, _ = file_and_row(name)
        return self._match(name) | self._match(file)

    def among(self, chunk: Chunk) -> np.ndarray:
        """For each row, whether it is named."""
        if not self.names or not len(chunk.frame):
            return np.zeros(len(chunk.frame), bool)
        names = chunk.frame[NAME]
        self._example = self._example or names[0]
        is_named = names.is_in(self._forms.implode())
        for name in names.filter(is_named):
            self._match(name)
        is_whole_file = bool(chunk.unit) and self._match(chunk.part.name)
        return is_named.to_numpy() | is_whole_file | self._named_by_file(chunk)

    def _named_by_file(self, chunk: Chunk) -> np.ndarray:
        """For each row, whether its file is named: by its `path`, or by where it lies."""
        is_named = np.zeros(len(chunk.frame), bool)
        if not chunk.file_column:
            return is_named
        files = chunk.cells(chunk.file_column)
        has_paths = "path" in chunk.kinds and chunk.kinds["path"].role == "cells"
        paths = as_text(chunk.cells("path")) if has_paths else [""] * len(files)
        for row, (cell, path) in enumerate(zip(files.to_list(), paths, strict=True)):
            file = cell if chunk.unit == "record" or not cell else content(cell)
            if isinstance(file, str) and "://" not in file:
                file = os.path.normpath(file)
            forms = [path, file] if isinstance(file, str) else [path]
            for form in forms:
                is_named[row] |= self._match(form)
                for name in self._by_form.get(form, ()):
                    self._files_named[name].add(hash(tuple(file) if type(file) is list else file))
        return is_named

    def _match(self, form: str) -> bool:
        self._matched.update(self._by_form.get(form, ()))
        return form in self._by_form

    def require_unambiguous(self) -> None:
        """Hugging Face keeps only a file's last name as its path, which other files have too."""
        for name, files in self._files_named.items():
            if len(files) > 1:
                raise KitError(
                    f"{name!r} in exclude= is the path of {len(files):,} different files. Name the "
                    f"record as kit.audit and kit.browse do, such as {self._example!r}."
                )

    def refusal(self, unknown: list[str], where: str) -> KitError:
        valid = f"Its records have names such as {self._example!r}. " if self._example else ""
        return KitError(
            f"exclude= has {counted(len(unknown), 'name')} of no record in {where}, such as "
            f"{unknown[0]!r}. {valid}Correct those names, or leave out any that are of another "
            "source."
        )


def file_and_row(name: str) -> tuple[str, str]:
    """As "train.csv" and ":7". A name with no row is all file."""
    file = re.sub(r":\d+$", "", name)
    return file, name[len(file) :]


def _places(file: str, folders: list[Path]) -> list[str]:
    """Where a file is, from the first folder that has it; or else all that it could be."""
    places = [os.path.normpath(os.path.join(folder, file)) for folder in folders]
    return [place for place in places if os.path.lexists(place)][:1] or places


def _is_utf8(text: str) -> bool:
    """Polars holds no other text, and a path need not be."""
    return text.isascii() or text.encode(errors="replace").decode() == text
