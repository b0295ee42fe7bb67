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
from ..chunks import IMAGES, NAME, TYPED, Chunk, Kind, Part
from ..log import Log
from ..media.media import file_cells
from ..options import PER_COLUMN, Options, find_column
from ..plan import Plan
from .cast import pixels_in_cells

_FIELD = re.compile(r"\{([^{}:]+)(?::([^{}]*))?\}")  # {id} or {id:05d}, in a pattern for images=


class Naming:
    """Names the chunks of a source alike, and learns which columns the options mean."""

    def __init__(self, given: Options, like: Plan | None) -> None:
        self.given, self.like = given, like
        self.options = like.fill_in(given) if like else given  # in which columns go by name
        self.expected: dict[str, Kind] = {}  # the columns of `like`, or else of the first part
        for column in like.columns if like else ():
            self.expected[column.name] = Kind("pixels" if column.is_image else "cells")
        self._spellings = {name.casefold(): name for name in self.expected}
        self._new_names: dict[str, dict[str, str]] = {}  # by part, those of `columns=`
        self._met: dict[str, None] = {}  # every name, in order
        self._has_images = False

    def __call__(self, chunk: Chunk, log: Log) -> Chunk:
        is_first = not self._met
        chunk, positions = self._renamed(chunk)
        self.expected = self.expected or chunk.kinds
        chunk = _with_partitions(chunk)
        self._met.update(dict.fromkeys(chunk.kinds))
        if is_first or chunk.unit != "line" or chunk.part.format == "JSON lines":
            self._resolve(
                positions + [name for name in chunk.kinds if name not in positions], chunk
            )
        if self.options.images and chunk.part.format != "folder":
            chunk = self._with_images(chunk, is_first, log)
        chunk = self._with_pixels(self._with_label(chunk), log)
        self._met.update(dict.fromkeys(chunk.kinds))
        self._has_images |= any(kind.role in ("pixels", *IMAGES) for kind in chunk.kinds.values())
        return self._kept(chunk)

    def _renamed(self, chunk: Chunk) -> tuple[Chunk, list[str]]:
        """Also each column's name by position, with "" for one that `columns=` leaves out."""
        names = dict(zip(chunk.kinds, chunk.kinds, strict=True))
        label = self.options.label_column
        if self.options.columns is not None:
            if chunk.part.name not in self._new_names:
                self._new_names[chunk.part.name] = _new_names(chunk, self.options.columns)
            names |= self._new_names[chunk.part.name]
        elif label is not None and "label" not in names:
            at = find_column(label, list(names))
            if f"column_{at}" in names:  # which has no name of its own
                names[f"column_{at}"] = "label"
        # Names that differ only in letter case are one column, unless one file has both.
        spelt = {own: self._spellings.setdefault(new.casefold(), new) for own, new in names.items()}
        names = spelt if len(set(spelt.values())) == len(set(names.values())) else names
        if any(own != new for own, new in names.items()):
            kept = {own: names[own] for own in chunk.kinds if names[own]}
            chunk = chunk.only(kept).renamed(kept)
        return chunk, list(names.values())

    def _resolve(self, positions: list[str], chunk: Chunk) -> None:
        def name_of(key: Any) -> Any:
            at = find_column(key, positions)
            return key if at is None else positions[at]

        options = self.options
        changes = {
            option: {name_of(key): value for key, value in given.items()}
            for option in PER_COLUMN
            if (given := getattr(options, option))
        }
        changes["keep"] = options.keep and list(map(name_of, options.keep))  # type: ignore[assignment]
        changes["images"] = options.images and name_of(options.images)  # type: ignore[assignment]
        own = [name for name, kind in chunk.kinds.items() if kind.role == "label"]
        if own and own[0] not in ("label", "box_labels"):
            changes["label"] = own[0]  # type: ignore[assignment]
        elif not own and options.label_column is not None:
            changes["label"] = name_of(options.label)
        self.options = replace(options, **changes)  # type: ignore[arg-type]

    def _with_images(self, chunk: Chunk, is_first: bool, log: Log) -> Chunk:
        """The images that a column names take its place. Those of a pattern become `image`."""
        images = str(self.options.images)
        is_pattern = images not in chunk.kinds and _FIELD.search(images)
        used = [self._column(chunk, key) for key, _ in _FIELD.findall(images)] if is_pattern else []
        name = "image" if is_pattern else self._column(chunk, images)
        cells = [chunk.cells(one).cast(pl.String).str.strip_chars() for one in used or [name]]
        faults = {
            row: f"{chunk.place(row, column)}: expected an image's name, found an empty cell."
            for column, one in zip(used or [name], cells, strict=True)
            for row in (one.fill_null("") == "").arg_true()
        }
        files = cells[0].fill_null("").to_list()
        if is_pattern:
            files = [_filled_in(images, row) for row in zip(*cells, strict=True)]
            if is_first and self.options.label is None and not self.like:
                others = [
                    one for one in chunk.kinds if one not in used and not chunk.kinds[one].is_spare
                ]
                label = label_names(others) or (others if len(others) == 1 else [])
                self.options = replace(self.options, label=next(iter(label), None))
            chunk = _under(chunk, self.options.label, "label")
            chunk = _under(_under(chunk, "image", "image_column"), "path", "path_column")
        where = chunk.kinds[(used or [name])[0]].where if (used or [name])[0] in chunk.kinds else ""
        in_memory = chunk.part.format == "memory"
        start = "" if in_memory else chunk.part.name[: chunk.part.name.rfind("/") + 1]
        paths = pl.Series(
            [file if "://" in file else start + file for file in files], dtype=pl.String
        )
        paths = paths.zip_with(paths.str.len_bytes() > len(start), chunk.frame[NAME])
        columns = [file_cells(chunk.part.path.parent, files).alias(name), paths.alias(NAME)]
        kinds = {name: Kind("image", where=where)}
        if "path" not in chunk.kinds:
            columns, kinds["path"] = [*columns, paths.alias("path")], TYPED
        return chunk.having(columns, **kinds).without(faults, log)

    def _column(self, chunk: Chunk, key: str) -> str:
        names = list(chunk.kinds)
        at = find_column(key, names)
        if at is None:
            raise _no_such_column(chunk.part.path, key, "images", names)
        return names[at]

    def _with_label(self, chunk: Chunk) -> Chunk:
        """A table's label is numbered if it is for a pattern's images, or for training as it is."""
        name = self.options.label if self.options.label in chunk.kinds else "label"
        if name not in chunk.kinds or self.options.label is False:
            return chunk
        kind, cells = chunk.kinds[str(name)], chunk.frame.get_column(str(name))
        is_asked_for = self.options.as_supervised or _FIELD.search(self.options.images or "")
        is_numbered = self.like.class_names if self.like else is_asked_for
        is_single = cells.dtype != pl.List and name not in (self.options.lists or {})
        if kind.role == "cells" and is_numbered and is_single:
            return chunk.having([], **{str(name): replace(kind, role="label")})
        return chunk

    def _with_pixels(self, chunk: Chunk, log: Log) -> Chunk:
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
            chunk = chunk.having([pixels.alias(name)], **{name: kind}).without(faults, log)
        return chunk

    def _kept(self, chunk: Chunk) -> Chunk:
        """The columns of `keep=`, and the label if it was named or is to be trained on."""
        if self.options.keep is None:
            return chunk
        labels = [self.options.label, "label"] if self.given.label_column is not None else []
        if self.options.as_supervised:
            labels = [self.options.label, "label", "mask", "boxes", "box_labels"]
        names = dict.fromkeys([*self.options.keep, *labels])
        return chunk.only(name for name in names if name in chunk.kinds)

    def require_known(self, part: Part) -> None:
        """Refuse an option that names no column. One that `like=` passed on need not."""
        known = list(self._met)
        for option in (*PER_COLUMN, "keep", "label"):
            given = getattr(self.given, option)
            if option == "label":
                is_read = "label" in known and (part.format == "NPZ" or self._has_images)
                given = [] if is_read or self.given.label_column is None else [given]
            for key in given or ():
                if find_column(key, known) is None:
                    raise _no_such_column(part.path, key, option, known)
        if self.given.shape and not self._has_images:
            raise KitError(
                f"{part.path} has no image for shape={self.given.shape}. Name its column with "
                "images= or lists=, or leave shape= out."
            )


def _no_such_column(where: object, key: Any, option: str, known: list[str]) -> KitError:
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


def _with_partitions(chunk: Chunk) -> Chunk:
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


def _under(chunk: Chunk, name: Any, new: str) -> Chunk:
    """With a column renamed, if the chunk has it. One that had the new name makes way."""
    if name not in chunk.kinds or name == new:
        return chunk
    return _under(chunk, new, f"{new}_column").renamed({name: new})


def _filled_in(pattern: str, cells: Sequence[str | None]) -> str:
    values = iter(cells)

    def value(field: re.Match[str]) -> str:
        cell, spec = next(values) or "", field[2] or "s"
        try:
            if spec.endswith("s"):
                return format(cell, spec)
            return format(int(cell), spec) if cell.isdecimal() else cell
        except ValueError:
            raise KitError(
                f"Expected images= to have a format such as {{id:05d}}, not {field[0]}."
            ) from None

    return _FIELD.sub(value, pattern)
