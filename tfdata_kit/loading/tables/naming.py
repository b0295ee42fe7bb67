"""The columns of a chunk under the names, and in the roles, that the user's options give them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

import polars as pl

from ...errors import KitError, suggest
from ...names import is_image_name, label_names
from ..cells import as_text
from ..chunks import IMAGES, TYPED, Chunk, Kind, Part
from ..media.media import file_cells
from ..options import PER_COLUMN, Options, find_column
from .cast import pixels_in_cells

_FIELD = re.compile(r"\{([^{}:]+)(?::([^{}]*))?\}")  # {id} or {id:05d}, in a pattern for images=


class Naming:
    """Names the chunks of a source alike, and learns which columns the options mean."""

    def __init__(self, given: Options) -> None:
        self.given, self.like = given, given.like
        # With what `like=` passes on, and with a name for each column that was given by position.
        self.options = self.like.fill_in(given) if self.like else given
        self._label_as_given = self.options.label_column
        self.expected: dict[str, Kind] = {}  # the columns of `like`, or else of the first part
        if self.like:
            for column in self.like.columns:
                self.expected[column.name] = Kind("pixels" if column.is_image else "cells")
        self._spellings = {name.casefold(): name for name in self.expected}
        self._new_names: dict[str, dict[str, str]] = {}  # by part, those of `columns=`
        self._names_seen: dict[str, None] = {}  # every name, in order
        self._has_images = False

    def named(self, chunk: Chunk) -> Chunk:
        """The same rows, with every column that `columns=` does not leave out."""
        is_first = not self._names_seen
        chunk, positions = self._renamed(chunk)
        self.expected = self.expected or chunk.kinds
        chunk = with_partitions(chunk)
        self._names_seen.update(dict.fromkeys(chunk.kinds))
        if is_first or chunk.unit != "line" or chunk.part.format == "JSON lines":
            added = [name for name in chunk.kinds if name not in positions]
            self._resolve(positions + added, chunk)
        if self.options.images and chunk.part.format != "folder":
            chunk = self._with_images(chunk, is_first)
        chunk = self._with_pixels(self._with_label(chunk))
        self._names_seen.update(dict.fromkeys(chunk.kinds))
        self._has_images |= any(kind.role in ("pixels", *IMAGES) for kind in chunk.kinds.values())
        return chunk

    def label_in(self, chunk: Chunk) -> str | None:
        """The column whose values may be classes: the format's label, or a single value's."""
        for name, kind in chunk.kinds.items():
            if kind.role == "label":
                return name
        name = str(self.options.label) if self.options.label in chunk.kinds else "label"
        if self.options.label is False or name not in chunk.kinds:
            return None
        is_list = chunk.cells(name).dtype == pl.List or name in (self.options.lists or {})
        return name if chunk.kinds[name].role == "cells" and not is_list else None

    def _renamed(self, chunk: Chunk) -> tuple[Chunk, list[str]]:
        """Also each column's name by position, with "" for one that `columns=` leaves out."""
        names = dict(zip(chunk.kinds, chunk.kinds, strict=True))
        if self.options.columns is not None:
            if chunk.part.name not in self._new_names:
                self._new_names[chunk.part.name] = _new_names(chunk, self.options.columns)
            names |= self._new_names[chunk.part.name]
        elif self._label_as_given is not None and "label" not in names:
            at = find_column(self._label_as_given, list(names))
            if f"column_{at}" in names:  # which has no name of its own
                names[f"column_{at}"] = "label"
        # Names that differ only in letter case are one column, unless one file has both.
        spelt = {old: self._spellings.setdefault(new.casefold(), new) for old, new in names.items()}
        names = spelt if len(set(spelt.values())) == len(set(names.values())) else names
        if any(old != new for old, new in names.items()):
            kept = {old: names[old] for old in chunk.kinds if names[old]}
            chunk = chunk.only(kept).renamed(kept)
        return chunk, list(names.values())

    def _resolve(self, positions: list[str], chunk: Chunk) -> None:
        """Put a column's own name wherever an option has its position, or another letter case."""

        def name_of(key: str | int) -> str | int:
            at = find_column(key, positions)
            return key if at is None else positions[at]

        options = self.options
        resolved: dict[str, Any] = {}
        for option in PER_COLUMN:
            if by_column := getattr(options, option):
                resolved[option] = {name_of(key): value for key, value in by_column.items()}
        if options.keep is not None:
            resolved["keep"] = list(map(name_of, options.keep))
        if options.images:
            resolved["images"] = name_of(options.images)
        declared = [name for name, kind in chunk.kinds.items() if kind.role == "label"]
        if declared and declared[0] not in ("label", "box_labels"):
            resolved["label"] = declared[0]
        elif not declared and options.label_column is not None and chunk.part.format != "folder":
            resolved["label"] = name_of(options.label_column)
        self.options = replace(options, **resolved)

    def _with_images(self, chunk: Chunk, is_first: bool) -> Chunk:
        """The images that a column names take its place. Those of a pattern become `image`."""
        images = str(self.options.images)
        if images in chunk.kinds and chunk.kinds[images].role in IMAGES:
            return chunk  # it holds them itself, where the table of `like=` named them
        is_pattern = images not in chunk.kinds and _FIELD.search(images)
        keys = [key for key, _ in _FIELD.findall(images)] if is_pattern else [images]
        used = [self._column(chunk, key) for key in keys]
        where = chunk.kinds[used[0]].where
        cells = [as_text(chunk.cells(name)).str.strip_chars().fill_null("") for name in used]
        faults = {
            row: f"{chunk.place(row, name)}: expected an image's name, found an empty cell."
            for name, texts in zip(used, cells, strict=True)
            for row in (texts == "").arg_true()
        }
        name, files = used[0], cells[0].to_list()
        if is_pattern:
            name, files = "image", [_filled_in(images, row) for row in zip(*cells, strict=True)]
            if is_first and self.options.label is None and not self.like:
                self.options = replace(self.options, label=_label_beside(used, chunk))
            chunk = _with_renamed(chunk, self.options.label, "label")
            chunk = _with_renamed(chunk, "image", "image_column")
            chunk = _with_renamed(chunk, "path", "path_column")
        columns = [file_cells(chunk.part.path.parent, files).alias(name)]
        kinds = {name: Kind("image", where=where)}
        if "path" not in chunk.kinds:
            columns.append(_paths(chunk.part, files))
            kinds["path"] = TYPED
        return chunk.having(columns, **kinds).with_faults(faults)

    def _column(self, chunk: Chunk, key: str) -> str:
        names = list(chunk.kinds)
        at = find_column(key, names)
        if at is None:
            raise _no_such_column(chunk.part.path, key, "images", names)
        return names[at]

    def _with_label(self, chunk: Chunk) -> Chunk:
        """A table's label is numbered if it is for a pattern's images, or for training as it is."""
        name = self.label_in(chunk)
        is_numbered = self.options.as_supervised or _FIELD.search(self.options.images or "")
        if self.like and name in self.like.by_name:
            is_numbered = self.like.class_names
        if name and is_numbered:
            return chunk.having([], **{name: replace(chunk.kinds[name], role="label")})
        return chunk

    def _with_pixels(self, chunk: Chunk) -> Chunk:
        """With `shape=`, a column of lists is an image if the source has no other."""
        roles = {kind.role for kind in chunk.kinds.values()}
        if not self.options.shape or roles & {"pixels", *IMAGES}:
            return chunk
        lists = [
            name
            for name, kind in chunk.kinds.items()
            if kind.role in ("cells", "array")
            and (name in (self.options.lists or {}) or chunk.frame[name].dtype == pl.List)
        ]
        lists = list(filter(is_image_name, lists)) or lists
        if len(lists) > 1:
            raise KitError(
                f"shape= could be for {lists[0]!r} or for {lists[1]!r}. With columns=, call the "
                "one that holds the pixels 'image'."
            )
        for name in lists:
            pixels, faults = pixels_in_cells(chunk, name, self.options)
            kind = Kind("pixels", self.options.image_shape, where=chunk.kinds[name].where)
            chunk = chunk.having([pixels.alias(name)], **{name: kind}).with_faults(faults)
        return chunk

    def kept(self, chunk: Chunk) -> Chunk:
        """The columns of `keep=`, and the label if it was named or is to be trained on."""
        if self.options.keep is None:
            return chunk
        labels = [self.options.label, "label"] if self.given.label_column is not None else []
        if self.options.as_supervised:
            labels = [self.options.label, "label", "mask", "boxes", "box_labels"]
        kept = list(map(str, self.options.keep))
        names = dict.fromkeys([*(self.like.with_kept(kept) if self.like else kept), *labels])
        return chunk.only(name for name in names if name in chunk.kinds)

    def require_known(self, part: Part) -> None:
        """Refuse an option that names no column. One that `like=` passed on need not."""
        known = list(self._names_seen)
        for option in (*PER_COLUMN, "keep", "label"):
            given = getattr(self.given, option)
            if option == "label":
                is_read = "label" in known and (part.format == "NPZ" or self._has_images)
                is_read |= part.format == "folder"  # where it is a level of folders
                given = [] if is_read or self.given.label_column is None else [given]
            for key in given or ():
                if find_column(key, known) is None:
                    raise _no_such_column(part.path, key, option, known)
        if self.given.shape and not self._has_images:
            raise KitError(
                f"{part.path} has no image for shape={self.given.shape}. Name its column with "
                "images= or lists=, or leave shape= out."
            )


def _no_such_column(where: object, key: object, option: str, known: list[str]) -> KitError:
    advice = suggest(str(key), known)
    if str(key).removeprefix("-").isdecimal():
        advice = f"They run from 0 to {len(known) - 1}."
    elif "column_0" in known and "column_1" in known:
        advice += " The file has no header; columns= gives names."
    return KitError(f"{where} has no column {key!r} for {option}=. {advice}")


def _new_names(chunk: Chunk, columns: Sequence[str | None]) -> dict[str, str]:
    if len(columns) != len(chunk.kinds):
        raise KitError(
            f"columns= has {len(columns)} names, but {chunk.part.path} has {len(chunk.kinds)} "
            "columns. Name each, with None for one to leave out."
        )
    new = ["" if name in (None, "_") else str(name) for name in columns]
    kept = list(filter(None, new))
    if not kept or len(set(kept)) < len(kept):
        raise KitError("columns= must keep some columns, and give no two of them one name.")
    return dict(zip(chunk.kinds, new, strict=True))


def _label_beside(used: list[str], chunk: Chunk) -> str | None:
    """The label of a table that names its images: a column that is called so, or the only other."""
    others = [name for name, kind in chunk.kinds.items() if name not in used and not kind.is_spare]
    labels = label_names(others) or (others if len(others) == 1 else [])
    return labels[0] if labels else None


def _paths(table: Part, files: list[str]) -> pl.Series:
    """The column `path`: each image's URL, or its path from the source's root."""
    name = "" if table.format == "memory" else table.name.removeprefix(table.prefix)
    folder = name[: name.rfind("/") + 1]
    return pl.Series(
        "path", [file if "://" in file else folder + file for file in files], pl.String
    )


def with_partitions(chunk: Chunk) -> Chunk:
    """Folders such as year=2024 hold a column that the file itself lacks."""
    if chunk.part.format not in ("text", "JSON lines", "Parquet"):
        return chunk
    folders = takewhile(lambda folder: "=" in folder[1:], reversed(chunk.part.path.parent.parts))
    for folder in reversed(list(folders)):
        name, _, value = map(unquote, folder.partition("="))
        if name not in chunk.kinds:
            value = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
            cells = pl.repeat(value, len(chunk.frame), dtype=pl.String, eager=True)
            chunk = chunk.having([cells.alias(name)], **{name: Kind()})
    return chunk


def _with_renamed(chunk: Chunk, name: object, new: str) -> Chunk:
    """With a column renamed, if the chunk has it. One that had the new name makes way."""
    if name not in chunk.kinds or name == new:
        return chunk
    return _with_renamed(chunk, new, f"{new}_column").renamed({str(name): new})


def _filled_in(pattern: str, cells: Sequence[str]) -> str:
    values = iter(cells)

    def value(field: re.Match[str]) -> str:
        cell, spec = next(values), field[2] or "s"
        try:
            if spec.endswith("s"):
                return format(cell, spec)
            return format(int(cell), spec) if cell.isdecimal() else cell
        except ValueError:
            raise KitError(
                f"Expected images= to have a format such as {{id:05d}}, not {field[0]}."
            ) from None

    return _FIELD.sub(value, pattern)
