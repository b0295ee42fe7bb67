"""Delimited tables of text, numbers, lists and images."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..errors import KitError
from .blocks import Block, Column, Lists, Rows, Spool
from .cells import Profile, integers, numerals, split
from .delimited import CHUNK_BYTES, GLANCE_BYTES, Chunk, chunks, order, position
from .images import Images
from .options import Layout, OnDamage
from .sniff import Sheet

_POLARS = {"int64": pl.Int64, "float32": pl.Float32, "float64": pl.Float64}


@dataclass
class _Field:
    """One column of the file: what the user said of it, and what its cells have shown."""

    name: str
    profile: Profile
    dtype: str | None
    default: Any
    first_comma: str = ""  # a place and value to quote, should commas prove ambiguous

    @property
    def is_blank(self) -> bool:
        said = self.dtype or self.profile.separator or self.default is not None
        return self.profile.blank and not said

    def see(self, cells: pl.Series, chunk: Chunk, rows: np.ndarray, column: int) -> None:
        if self.dtype is None:
            self.profile.see(cells)
        elif self.dtype != "string":
            self.profile.missing |= numerals(cells).has_nulls()
        if self.profile.ambiguous and not self.first_comma:
            row = int(cells.str.contains(",", literal=True).arg_max() or 0)
            self.first_comma = f"{chunk.place(rows[row], column)}: {cells[row]!r}"

    def misfits(self, cells: pl.Series) -> np.ndarray:
        """The rows that cannot be read as the type that the user gave."""
        if self.dtype in (None, "string"):
            return np.empty(0, int)
        values, lengths = self._numerals(cells)
        bad = _cast(values, str(self.dtype)).is_null().to_numpy()
        return np.unique(np.repeat(np.arange(len(cells)), lengths)[bad])

    def settle(self, sheet: Sheet) -> Column:
        profile = self.profile
        if profile.ambiguous:
            raise KitError(
                f"{self.first_comma} could be a number or a list. Pass decimal=',' if the comma is "
                f"a decimal mark, decimal='.' if it groups thousands, lists={{{self.name!r}: ','}} "
                f"for a list, or types={{{self.name!r}: 'string'}} for text."
            )
        if self.default is not None:
            self._take_default(sheet)
        self.dtype = self.dtype or profile.dtype
        gaps = self.dtype != "string" and profile.missing and self.default is None
        return Column(self.name, self.dtype, (None,) if profile.list_separator or gaps else ())

    def _take_default(self, sheet: Sheet) -> None:
        profile, given = self.profile, f"{sheet.path}: the default {self.default!r}"
        if profile.list_separator:
            raise KitError(f"{given} is for the list {self.name!r}, where empty means no items.")
        text = pl.Series([str(self.default)])
        if self.dtype is None and profile.number:
            if profile.filled and text.cast(pl.Float64, strict=False).has_nulls():
                raise KitError(f"{given} is not a number, as the rest of {self.name!r} is.")
            profile.see_numbers(text)  # 0.5 makes whole numbers decimal
        dtype = self.dtype or profile.dtype
        self.default = str(self.default) if dtype == "string" else _cast(text, dtype)[0]
        if self.default is None:
            raise KitError(f"{given} does not fit {self.name!r}, which is {dtype}.")

    def finish(self, cells: pl.Series, column: Column) -> np.ndarray | Lists:
        separator = self.profile.list_separator
        if column.dtype == "string":
            if separator:
                items, lengths = split(cells, separator, trim=not self.profile.tidy)
                return _lists(_text(items), lengths)
            return _text(cells if self.default is None else cells.replace("", self.default))
        if separator:  # the careful way below is needed only where the plain one leaves gaps
            items, lengths = split(cells, separator, trim=False)
            plain = items.cast(_POLARS[column.dtype], strict=False)
            if not (plain.has_nulls() or plain.is_nan().any()):
                return _lists(plain.to_numpy(), lengths)
        elif not self.profile.decimal:
            plain = cells.cast(_POLARS[column.dtype], strict=False)
            if not (self.profile.missing or plain.has_nulls()):
                return plain.to_numpy()
        values, lengths = self._numerals(cells)
        numbers = _cast(values, column.dtype).to_numpy()
        if column.is_list:
            return _lists(numbers, lengths)
        filled = np.full(len(cells), self.default or 0, column.dtype)
        filled[lengths == 1] = numbers
        return filled

    def _numerals(self, cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
        """All the numbers in `cells`, still as text, and how many each cell holds."""
        if separator := self.profile.list_separator:
            return split(numerals(cells), separator)
        values = numerals(cells, self.profile.decimal)
        return values.drop_nulls(), values.is_not_null().to_numpy().astype(np.int64)


def read_table(sheets: list[Sheet], layout: Layout, damage: OnDamage, limit: int | None) -> Rows:
    """Read every row, or with `limit` just enough to have that many."""
    first = sheets[0]
    names = column_names(first, layout)
    fields = _fields(first, names, layout)
    pictured = position(layout.images, names, "images", first) if layout.images else None
    images, spool = Images(layout, damage), Spool()
    for sheet in sheets:
        places = order(sheet, first)
        for chunk in chunks(sheet, damage, GLANCE_BYTES if limit else CHUNK_BYTES):
            frame = chunk.parse().select(**{str(i): str(places[i]) for i in fields})
            rows = _fitting(frame, fields, chunk, places, damage)
            frame = frame[rows] if len(rows) < len(frame) else frame
            if pictured is not None:
                wanted = limit and limit - spool.rows
                cells = frame[str(pictured)].to_list()
                where = [chunk.place(row, places[pictured]) for row in rows]
                kept, files = images.check(cells, where, sheet.path.parent, wanted)
                frame, rows = frame[kept].with_columns(files.alias(str(pictured))), rows[kept]
            if len(frame):
                for i in fields.keys() - {pictured}:
                    fields[i].see(frame[str(i)], chunk, rows, places[i])
                spool.add(frame)
            if limit and spool.rows >= limit:
                break
        if limit and spool.rows >= limit:
            break
    if not spool.rows:
        raise damage.nothing_left(first.path)

    last = first.width - 1
    unnamed = layout.columns is None and not (first.header and first.header[last])
    if unnamed and last not in (0, pictured) and fields[last].is_blank:
        del fields[last]  # every row merely ends in a delimiter
    columns = {
        i: images.column(field.name) if i == pictured else field.settle(first)
        for i, field in fields.items()
    }

    def finish(frame: pl.DataFrame) -> Block:
        return {
            column.name: images.read(frame[str(i)])
            if i == pictured
            else fields[i].finish(frame[str(i)], column)
            for i, column in columns.items()
        }

    return Rows(list(columns.values()), spool, finish, from_image_files=pictured is not None)


def column_names(sheet: Sheet, layout: Layout) -> list[str]:
    """A name for each column; "" for one that the user leaves out."""
    if layout.columns is not None:
        if len(layout.columns) != sheet.width:
            raise KitError(
                f"columns= has {len(layout.columns)} names, but {sheet.path} has {sheet.width} "
                f"columns split by {sheet.delimiter!r}. Name each, with None for one to leave out."
            )
        return ["" if name in (None, "_") else str(name) for name in layout.columns]
    given = sheet.header or [""] * sheet.width
    names = [name or f"column_{i}" for i, name in enumerate(given)]
    if layout.label is not None and layout.label is not False:
        label = position(layout.label, names, "label", sheet)
        names[label] = given[label] or "label"
    return names


def _fields(sheet: Sheet, names: list[str], layout: Layout) -> dict[int, _Field]:
    def by_position(option: str) -> Mapping[int, Any]:
        given = getattr(layout, option) or {}
        return {position(name, names, option, sheet): given[name] for name in given}

    counts = Counter(filter(None, names))
    if not counts:
        raise KitError("columns= leaves out every column.")
    if (most := counts.most_common(1)[0])[1] > 1:
        raise KitError(
            f"{sheet.path} has {most[1]} columns named {most[0]!r}. Pass columns= to rename them."
        )
    if layout.label is not None and layout.label is not False:
        position(layout.label, names, "label", sheet)
    types, lists, defaults = map(by_position, ("types", "lists", "defaults"))
    fields = {}
    for i, name in enumerate(names):
        profile = Profile(lists.get(i), layout.decimal)
        profile.comma_numbers = i not in lists and i not in types and not layout.decimal
        profile.guess_list = profile.tidy = profile.comma_numbers and layout.lists is None
        if name:
            fields[i] = _Field(name, profile, types.get(i), defaults.get(i))
    return fields


def _fitting(
    frame: pl.DataFrame,
    fields: dict[int, _Field],
    chunk: Chunk,
    places: list[int],
    damage: OnDamage,
) -> np.ndarray:
    """The rows whose cells all fit the types that the user gave."""
    faults: dict[int, int] = {}
    for i, field in fields.items():
        for row in field.misfits(frame[str(i)]).tolist():
            faults.setdefault(row, i)
    for row, i in sorted(faults.items()):
        found = frame[str(i)][row][:40]
        damage.found(f"{chunk.place(row, places[i])}: expected {fields[i].dtype}, found {found!r}.")
    return np.delete(np.arange(len(frame)), list(faults))


def _cast(values: pl.Series, dtype: str) -> pl.Series:
    if dtype == "int64":
        return integers(values)
    numbers = values.cast(_POLARS[dtype], strict=False)
    if numbers.is_infinite().any():  # written as inf, or too large for the type?
        return numbers.set(numbers.is_infinite() & values.str.contains(r"\d"), None)
    return numbers


def _text(cells: pl.Series) -> np.ndarray:
    return cells.cast(pl.Binary).to_numpy()


def _lists(values: np.ndarray, lengths: np.ndarray) -> Lists:
    return Lists(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))
