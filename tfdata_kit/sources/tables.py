"""What every format is opened as: a table of named columns, read in chunks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from .read_log import ReadLog


@dataclass(frozen=True)
class Cells:
    """An ordinary column: numbers, text or lists."""

    is_list: bool = False  # the format says so, as Parquet can
    is_text: bool = field(default=False, compare=False)  # likewise: "12" is then no number
    # A column that holds nothing of its own may go, but only if every row bears that out.
    drop_if: Literal["blank", "counter", None] = field(default=None, compare=False)


@dataclass(frozen=True)
class Labels:
    """The label of an image: a number, or the name of a class."""

    are_names: bool = field(default=False, compare=False)
    classes: tuple[str, ...] = field(default=(), compare=False)  # if known before reading


@dataclass(frozen=True)
class Pixels:
    """An image as a flat row of numbers."""

    shape: tuple[int, ...]
    planes: bool = False  # all the red values come first
    stored_as_floats: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Arrays:
    """Any other array of a fixed shape, as a flat row."""

    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class ImageFiles:
    """The path or URL of an image."""


# What a format knows of a column before reading it. Two tables agree on a column if its kinds are
# equal, so the fields in which they may differ have `compare=False`.
Kind = Cells | Labels | Pixels | Arrays | ImageFiles

# Where a value is, in words: from its row, its column's name and its position in a flat row.
Place = Callable[[int, str, int], str]


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table, as its format gave them."""

    columns: dict[str, pl.Series]
    locate: Place
    folder: Path = Path()  # what the paths in its cells are relative to
    first_row: int = 0  # its number in the table

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def place(self, row: int, name: str, item: int = 0) -> str:
        return self.locate(int(row), name, int(item))

    def take(self, rows: np.ndarray) -> "Chunk":
        """Only these rows, each of which still knows its place in the file."""
        return replace(
            self,
            columns={name: values.gather(rows) for name, values in self.columns.items()},
            locate=lambda row, name, item: self.place(rows[row], name, item),
        )

    def renamed(self, names: dict[str, str]) -> "Chunk":
        """With each column under its name in `names`."""
        own = {new: old for old, new in names.items()}
        return replace(
            self,
            columns={names[name]: values for name, values in self.columns.items()},
            locate=lambda row, name, item: self.place(row, own[name], item),
        )


class Table(ABC):
    """One file, or one split's image files, with its columns known and no row yet read."""

    name: str  # for messages
    kinds: dict[str, Kind]  # by column

    @property
    def positions(self) -> list[str]:
        """The names that options can refer to, in the file's order."""
        return list(self.kinds)

    @abstractmethod
    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        """Every row that the format can make out. The others go to `log`."""
