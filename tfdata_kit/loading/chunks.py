"""What every format is read as: chunks of rows, whose columns each have a kind."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from .log import Log
from .options import Options

CHUNK_BYTES = 4 << 20
CORES = pl.thread_pool_size()  # which respects a container's limit
_THREADS = ThreadPoolExecutor(CORES)  # kept, because each new thread compiles every pattern anew

# Columns that are not the user's begin with a control character.
NAME = "\x1fname"  # of the record: its file and row, as in "train.csv:7", or the file that it is
ROW = "\x1frow"  # its number in its file

RowNumbers = int | list[int] | np.ndarray  # of each row, or of the first if they follow one another
Faults = dict[int, str]  # by row: what is wrong with it
Cast = tuple[pl.Series, Faults]

Role = Literal["cells", "label", "pixels", "array", "image", "mask", "sound", "text"]
IMAGES = ("image", "mask")
MEDIA = (*IMAGES, "sound", "text")  # whose cells are files, or the bytes of files
FILES = ("image", "sound", "text")  # those that a record *is*, where a mask only describes it


@dataclass(frozen=True)
class Kind:
    """What a format knows of a column. Two chunks agree on a column if its kinds are equal.

    Pixels and arrays are stored flat: as a Polars Array, or as a List if `shape[0]` is None.
    """

    role: Role = "cells"
    shape: tuple[int | None, ...] = ()
    is_typed: bool = field(default=False, compare=False)  # so the text "12" is no number
    is_spare: bool = field(default=False, compare=False)  # it is blank, or only counts the rows
    may_group: bool = field(default=False, compare=False)  # a point may stand for thousands
    classes: tuple[str, ...] = field(default=(), compare=False)  # what a label's numbers mean
    # Classes that a label has even if none of their records comes out, as a folder's name is.
    spellings: frozenset[str] = field(default=frozenset(), compare=False)
    where: str = field(default="", compare=False)  # such as "column 2 (age)"
    stored_as: str = field(default="", compare=False)  # its name in the file, if that differs


TYPED = Kind(is_typed=True)


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of a source that is read by itself: a file, or one split of a folder layout."""

    path: Path
    name: str  # from the source's root. The names of its records begin with it
    split: str = ""
    format: str = ""  # a key of `formats.FORMATS`
    content: Any = None  # whatever else its format needs, such as data that is in memory
    prefix: str = ""  # of `name`: the root's own name, if that is a split's, as in "train/"


@dataclass(frozen=True)
class Context:
    """What a format's `read` is told."""

    options: Options
    log: Log
    expected: dict[str, Kind]  # the columns of `like=`, or of the parts before this one


@dataclass(frozen=True)
class Chunk:
    """Some rows of one part."""

    frame: pl.DataFrame
    kinds: dict[str, Kind]
    part: Part
    unit: str  # what `ROW` counts: "line", "row", "image" or "record"; "" if each is a file
    faults: Faults = field(default_factory=dict)  # damage to rows that are still in the frame

    @classmethod
    def of(
        cls, frame: pl.DataFrame, kinds: dict[str, Kind], part: Part, unit: str, rows: RowNumbers
    ) -> "Chunk":
        rows = rows + np.arange(len(frame)) if isinstance(rows, int) else rows
        numbers = pl.Series(ROW, rows, pl.Int64)
        names = f"{part.name}:" + numbers.cast(pl.String) if unit else part.name + frame["path"]
        return cls(frame.hstack([numbers, names.alias(NAME)]), kinds, part, unit)

    def place(self, row: int, column: str) -> str:
        """Where a value is, in words."""
        if not self.unit:
            return str(self.part.path)
        where = self.kinds[column].where or f"column {column!r}"
        return f"{self.part.path}, {self.unit} {self.frame[ROW][row]}, {where}"

    def placed(self, faults: Faults, column: str) -> Faults:
        """The faults of a column's values, each with its place before it."""
        return {row: f"{self.place(row, column)}: {fault}" for row, fault in faults.items()}

    def cells(self, column: str) -> pl.Series:
        return cells_of(self.frame, column)

    @property
    def file_column(self) -> str | None:
        """The column that holds each record's image, sound or text file, if it has one."""
        return next((name for name, kind in self.kinds.items() if kind.role in FILES), None)

    @property
    def has_sounds(self) -> bool:
        return any(kind.role == "sound" for kind in self.kinds.values())

    def having(self, columns: Iterable[pl.Series], /, **kinds: Kind) -> "Chunk":
        return replace(self, frame=self.frame.with_columns(columns), kinds=self.kinds | kinds)

    def renamed(self, names: dict[str, str]) -> "Chunk":
        kinds = {names.get(name, name): kind for name, kind in self.kinds.items()}
        return replace(self, frame=self.frame.rename(names), kinds=kinds)

    def only(self, names: Iterable[str]) -> "Chunk":
        kinds = {name: self.kinds[name] for name in names}
        return replace(self, frame=select(self.frame, [*kinds, ROW, NAME]), kinds=kinds)

    def with_faults(self, faults: Faults) -> "Chunk":
        """With damage noted. The rows stay for now, since their labels still count as classes."""
        return replace(self, faults=faults | self.faults)

    def filtered(self, is_kept: np.ndarray | pl.Series) -> "Chunk":
        return replace(self, frame=self.frame.filter(is_kept))

    def without(self, faults: Faults, log: Log, is_excluded: np.ndarray | None = None) -> "Chunk":
        """Less any excluded rows, and the damaged ones, which go to the log with their messages."""
        is_kept = np.ones(len(self.frame), bool) if is_excluded is None else ~is_excluded
        for row, message in sorted(faults.items()):
            log.damage(self.frame[NAME][row], message)
            is_kept[row] = False
        return replace(self if is_kept.all() else self.filtered(is_kept), faults={})


def select(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Not `frame.select`, to which a column called `*` or `^a$` is a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def cells_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name, which the methods of a Series may take for a pattern too."""
    return frame.get_column(name).alias("")


def item_type(lists: pl.Series) -> pl.DataType:
    """The type of the items in a column of lists or of arrays."""
    return lists.dtype.inner  # type: ignore[attr-defined]


def flattened(lists: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """All the items of a column of lists, and how many each row has."""
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    if not lengths.any():
        return pl.Series(dtype=item_type(lists)), lengths
    if item_type(lists).is_float():
        return pl.Series(lists.name, lists.to_arrow().flatten()), lengths  # a sound is not copied
    filled = lists if lengths.all() else lists.filter(lengths > 0)
    return filled.explode(), lengths


def as_lists(items: pl.Series, lengths: list[int] | np.ndarray) -> pl.Series:
    """The reverse of `flattened`."""
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    flat = items.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())  # or Polars 1.35 panics
    return pl.Series(items.name, pa.LargeListArray.from_arrays(offsets, flat))


def faults_by_row(faults: Faults, lengths: np.ndarray) -> Faults:
    """The faults of a list's items, as those of the rows that hold them."""
    ends = np.cumsum(lengths)
    return {int(ends.searchsorted(item, "right")): fault for item, fault in faults.items()}


def quoted(cell: object) -> str:
    """A cell as a message quotes it."""
    if cell is None or cell == "":
        return "an empty cell"
    return repr(cell[:40]) if isinstance(cell, str) else str(cell)[:40]


Given = TypeVar("Given")
Made = TypeVar("Made")


def in_threads(function: Callable[[Given], Made], items: Iterable[Given]) -> Iterator[Made]:
    """As `map`, on every core, and never more than a few items ahead of whoever reads."""
    waiting: deque[Future[Made]] = deque()
    for item in items:
        waiting.append(_THREADS.submit(function, item))
        if len(waiting) > min(2 * CORES, 16):
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)
