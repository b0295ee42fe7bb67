"""All the columns of a source's tables: the one name of each, and the reader that it gets."""

from dataclasses import replace

import polars as pl

from ..errors import KitError
from .column_names import first_spellings, options_by_name
from .columns.arrays import PixelReader
from .columns.choose import choose_readers
from .columns.photos import ImageFileReader
from .options import Options
from .plan import Column, Plan
from .read_log import ReadLog
from .tables import Arrays, Cells, Chunk, Kind, Labels, Pixels, Table


class SourceColumns:
    """Matches up the columns of a source's tables, and refuses tables that cannot be joined."""

    def __init__(
        self,
        tables: list[Table],
        groups: list[list[Table]],
        given: Options,
        like: Plan | None,
        open_images: bool = True,
    ) -> None:
        """`groups` are the tables that are wanted; the rows in each are joined."""
        self._like = like
        self._names = first_spellings(tables, like)
        self.options = options_by_name(given, self._names, like)
        for group in groups:
            self._require_same_columns(group)
        wanted = [table for group in groups for table in group]
        for table in wanted:
            if clash := self._clash(wanted[0], table):
                raise KitError(f"{clash}. Load them one at a time.")
        # Another split has a say in the plan, unless it holds something else under the same name.
        others = [table for table in tables if table not in wanted]
        self.tables = wanted + [table for table in others if not self._clash(wanted[0], table)]

        kinds: dict[str, list[Kind]] = {}
        for table in self.tables:
            for name, kind in self._kinds(table).items():
                kinds.setdefault(name, []).append(kind)
        self.readers = choose_readers(kinds, self.options, like, open_images)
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
        blank = pl.Series([""] * len(chunk))  # for a droppable column that only another file has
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
            only_in_first = needed(first) - set(self._kinds(table))
            only_in_other = needed(table) - set(self._kinds(first))
            if odd := only_in_first | only_in_other:
                raise KitError(
                    f"{first.name} and {table.name} have different columns: only one of them has "
                    f"{min(odd)!r}. Load them one at a time."
                )

    def _clash(self, first: Table, other: Table) -> str:
        """How two tables differ in the kind of a column that both have, or "" if they do not."""
        ours, theirs = self._kinds(first), self._kinds(other)
        for name, kind in ours.items():
            if theirs.get(name, kind) != kind:
                return (
                    f"As {name!r}, {first.name} has {_describe(kind)}, but {other.name} has "
                    f"{_describe(theirs[name])}"
                )
        return ""


def _describe(kind: Kind) -> str:
    if isinstance(kind, Pixels):
        return f"{kind.shape} images"
    if isinstance(kind, Arrays):
        return f"{kind.shape} {kind.dtype}"
    if isinstance(kind, Cells):
        return "lists" if kind.is_list else "single values"
    return "labels" if isinstance(kind, Labels) else "image files"
