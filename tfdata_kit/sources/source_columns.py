"""All the columns of a source's tables: the one name of each, and the reader that it gets."""

from dataclasses import replace
from typing import Any

import polars as pl

from ..errors import KitError, suggest
from ..names import is_image_name
from .columns.arrays import ArrayReader, PixelListReader, PixelReader
from .columns.cells import CellReader, DroppableReader
from .columns.labels import LabelReader
from .columns.photos import ImageFileReader, PhotoReader
from .columns.reader import ColumnReader
from .options import Options, find_column
from .plan import Column, Plan
from .read_log import ReadLog
from .tables import Arrays, Cells, Chunk, ImageFiles, Kind, Labels, Pixels, Table

_BY_COLUMN = ("types", "lists", "defaults")


class SourceColumns:
    def __init__(
        self,
        tables: list[Table],
        groups: list[list[Table]],
        given: Options,
        like: Plan | None,
        open_images: bool = True,
    ) -> None:
        """`groups` are the tables that are wanted; the rows in each are joined."""
        self._like, self._open_images = like, open_images
        self._names = _spellings(tables, like)
        self.options = self._by_name(given, tables)
        for group in groups:
            self._require_same_columns(group)
        wanted = [table for group in groups for table in group]
        # Another split counts unless it holds something else under the same name.
        self.tables = wanted + [
            table for table in tables if table not in wanted and not self._clash(wanted[0], table)
        ]
        for table in wanted:
            if clash := self._clash(wanted[0], table):
                raise KitError(f"{clash}. Load them one at a time.")

        kinds: dict[str, list[Kind]] = {}
        for table in self.tables:
            for name, kind in self._kinds(table).items():
                kinds.setdefault(name, []).append(kind)
        self._pixel_list = self._list_to_fold(kinds)
        self.readers = {name: self._reader(name, found) for name, found in kinds.items()}
        images = (ImageFileReader, PixelReader)
        if given.shape and not any(isinstance(one, images) for one in self.readers.values()):
            raise KitError(
                f"{wanted[0].name} has no image for shape={given.shape}. Name its column with "
                "images= or lists=, or leave shape= out."
            )
        self._order = {table: self._joined_names(group) for group in groups for table in group}

    @property
    def options_for_like(self) -> Options:
        """Those that `like=` passes on, in values that JSON can hold."""
        own = self.options
        label = own.label if isinstance(own.label, str | bool | None) else int(own.label)
        return Options(
            label=label,
            images=own.images,
            shape=tuple(map(int, own.shape)) if own.shape else None,
            types=own.types,
            lists=own.lists,
            defaults={name: str(value) for name, value in (own.defaults or {}).items()} or None,
        )

    @property
    def like_class_names(self) -> list[str] | None:
        return self._like.class_names if self._like else None

    def aligned(self, table: Table, chunk: Chunk) -> Chunk:
        """The chunk with the names and order of the tables that it is joined with."""
        if any(own != name for own, name in self._names[table].items()):
            chunk = chunk.renamed(self._names[table])
        order = self._order.get(table, list(chunk.columns))
        if order == list(chunk.columns):
            return chunk
        blank = pl.Series([""] * len(chunk))
        return replace(chunk, columns={name: chunk.columns.get(name, blank) for name in order})

    def columns_of(
        self, group: list[Table], settled: dict[str, Column], log: ReadLog
    ) -> list[Column]:
        """The columns that a group gives: its own, or those of `like`."""
        own = [name for name in self._order[group[0]] if name in settled]
        names = self._like.names_among(own, group[0].name, log) if self._like else own
        return [settled[name] for name in names]

    def _kinds(self, table: Table) -> dict[str, Kind]:
        return {self._names[table][own]: kind for own, kind in table.kinds.items()}

    def _joined_names(self, group: list[Table]) -> list[str]:
        return list(dict.fromkeys(name for table in group for name in self._names[table].values()))

    def _require_same_columns(self, group: list[Table]) -> None:
        def needed(table: Table) -> set[str]:
            kinds = self._kinds(table).items()
            return {name for name, kind in kinds if not getattr(kind, "drop_if", None)}

        first = group[0]
        for table in group[1:]:
            odd = (needed(first) - set(self._kinds(table))) | (
                needed(table) - set(self._kinds(first))
            )
            if odd:
                raise KitError(
                    f"{first.name} and {table.name} have different columns: only one of them has "
                    f"{min(odd)!r}. Load them one at a time."
                )

    def _clash(self, first: Table, other: Table) -> str:
        ours, theirs = self._kinds(first), self._kinds(other)
        for name, kind in ours.items():
            if theirs.get(name, kind) != kind:
                return (
                    f"As {name!r}, {first.name} has {_describe(kind)}, but {other.name} has "
                    f"{_describe(theirs[name])}"
                )
        return ""

    def _by_name(self, given: Options, tables: list[Table]) -> Options:
        """The options with each column under its one name, and with those that `like` passes on."""

        def name_of(key: str | int, option: str) -> str:
            for table in tables:
                position = find_column(key, table.positions)
                if position is not None:
                    own = table.positions[position]
                    return self._names[table].get(own, own)
            names = tables[0].positions
            advice = suggest(str(key), filter(None, names))
            if str(key).removeprefix("-").isdecimal():
                advice = f"They run from 0 to {len(names) - 1}."
            elif "column_0" in names and "column_1" in names:
                advice += " The file has no header; columns= gives names."
            raise KitError(f"{tables[0].name} has no column {key!r} for {option}=. {advice}")

        if given.label_column is not None and given.label not in tables[0].kinds:
            name_of(given.label_column, "label")
        options = self._like.fill_in_options(given) if self._like else given
        changes: dict[str, Any] = {}
        if given.images:
            changes["images"] = name_of(given.images, "images")
        if isinstance(given.label, str):
            changes["label"] = _first_spelling(given.label, self._names)
        for option in _BY_COLUMN:
            own = getattr(given, option)
            inherited = getattr(self._like.options, option) if self._like else None
            if own is not None or inherited is not None:
                named = {name_of(key, option): value for key, value in (own or {}).items()}
                changes[option] = {**(inherited or {}), **named}
        return replace(options, **changes)

    def _list_to_fold(self, kinds: dict[str, list[Kind]]) -> str | None:
        """The list column that `shape` makes an image of."""
        options = self.options
        has_image = any(isinstance(own[0], Pixels | ImageFiles) for own in kinds.values())
        if not options.shape or options.images or has_image:
            return None
        typed = [name for name, own in kinds.items() if getattr(own[0], "is_list", False)]
        lists = list(dict.fromkeys([*(options.lists or {}), *typed]))
        if len(lists) > 1:
            lists = list(filter(is_image_name, lists)) or lists
        if len(lists) > 1:
            raise KitError(
                f"shape= could be for {lists[0]!r} or for {lists[1]!r}. With columns=, call the "
                "one that holds the pixels 'image'."
            )
        return lists[0] if lists else None

    def _reader(self, name: str, kinds: list[Any]) -> ColumnReader:
        options, kind = self.options, kinds[0]
        like = self._like.column(name) if self._like else None
        if isinstance(kind, ImageFiles) or name == options.images:
            return (PhotoReader if self._open_images else ImageFileReader)(name, options, like)
        if name == self._pixel_list:
            return PixelListReader(name, options, like)
        if isinstance(kind, Pixels):
            return PixelReader(name, kinds, like)
        if isinstance(kind, Labels):
            return LabelReader(name, kinds, options, self._like)
        if isinstance(kind, Arrays):
            return ArrayReader(name, kind, like)
        kind = replace(kind, is_text=any(own.is_text for own in kinds))
        mentioned = any(name in (getattr(options, option) or {}) for option in _BY_COLUMN)
        if all(own.drop_if for own in kinds) and not (like or mentioned):
            return DroppableReader(name, kind, options, like)
        return CellReader(name, replace(kind, drop_if=None), options, like)


def _spellings(tables: list[Table], like: Plan | None) -> dict[Table, dict[str, str]]:
    """For each table's columns, the first spelling of the name in any letter case."""
    first = {column.name.casefold(): column.name for column in like.columns} if like else {}
    found = {}
    for table in tables:
        names = {own: first.get(own.casefold(), own) for own in table.kinds}
        distinct = len(set(names.values())) == len(names)  # a file may have both `a` and `A`
        found[table] = names if distinct else {own: own for own in names}
        first = {name.casefold(): name for name in found[table].values()} | first
    return found


def _first_spelling(name: str, spellings: dict[Table, dict[str, str]]) -> str:
    names = [one for own in spellings.values() for one in own.values()]
    same = [one for one in names if one.casefold() == name.casefold()]
    return name if name in same or not same else same[0]


def _describe(kind: Kind) -> str:
    if isinstance(kind, Pixels | Arrays):
        return f"{kind.shape} {getattr(kind, 'dtype', 'images')}"
    if isinstance(kind, Cells):
        return "lists" if kind.is_list else "single values"
    return "labels" if isinstance(kind, Labels) else "image files"
