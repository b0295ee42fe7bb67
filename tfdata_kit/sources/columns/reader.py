"""What the reader of one column does."""

from abc import ABC, abstractmethod
from typing import Any

import polars as pl

from ...errors import KitError
from ..notes import Notes
from ..plan import Column
from ..tables import Chunk

Faults = dict[int, str]  # by row: where the bad value is, and what is wrong with it


class Reader(ABC):
    """Each chunk goes through `check` and then `see`. After the last, `settle` fixes the type."""

    def __init__(self, name: str, like: Column | None) -> None:
        self.name = name
        self.like = like  # the column to match, if the user gave `like=`

    def check(self, chunk: Chunk, notes: Notes) -> tuple[pl.Series, Faults]:
        """The column as it is to be stored, and the rows that cannot be."""
        return chunk.columns[self.name], {}

    @abstractmethod
    def see(self, chunk: Chunk) -> None:
        """Take note of rows that have passed every column's check."""

    @abstractmethod
    def settle(self, notes: Notes) -> Column | None:
        """The type that holds all that was seen, or None if the column held nothing."""

    @abstractmethod
    def finish(self, stored: pl.Series) -> Any:
        """Stored rows in that type, as one column of a block."""

    def unlike(self, found: str) -> KitError:
        assert self.like
        return KitError(f"{self.name!r} is {self.like.type} in like=, but here it is {found}.")


def shown(cell: Any) -> str:
    """A cell as a message quotes it."""
    if isinstance(cell, pl.Series):
        cell = cell.to_list()
    if cell is None or cell == "":
        return "an empty cell"
    return repr(cell[:40]) if isinstance(cell, str) else str(cell)[:40]
