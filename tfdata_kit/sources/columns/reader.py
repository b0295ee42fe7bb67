"""What the reader of one column does."""

from abc import ABC, abstractmethod
from typing import Any

import polars as pl

from ...errors import KitError
from ..plan import Column
from ..read_log import ReadLog
from ..tables import Chunk

Faults = dict[int, str]  # by row: where the bad value is, and what is wrong with it


class ColumnReader(ABC):
    """Reads one column of a source.

    Each chunk goes through `check` and then `observe`. After the last, `settle` fixes the type, and
    from then on `finish` converts stored rows, once in each epoch.
    """

    def __init__(self, name: str, like: Column | None) -> None:
        self.name = name
        self.like = like  # the column to match, if the user gave `like=`

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        """The column as it is to be stored, and the rows that cannot be."""
        return chunk.columns[self.name], {}

    @abstractmethod
    def observe(self, chunk: Chunk) -> None:
        """Take note of rows that have passed every column's check."""

    @abstractmethod
    def settle(self, log: ReadLog) -> Column | None:
        """The type that holds all that was seen, or None if the column held nothing."""

    @abstractmethod
    def finish(self, stored: pl.Series) -> Any:
        """Stored rows in that type, as one column of a block."""

    def like_error(self, found: str) -> KitError:
        """The refusal of a column that is `found`, and so cannot match `like`."""
        assert self.like
        return KitError(f"{self.name!r} is {self.like.type} in like=, but here it is {found}.")


def quote_cell(cell: Any) -> str:
    """A cell as a message quotes it."""
    if isinstance(cell, pl.Series):
        cell = cell.to_list()
    if cell is None or cell == "":
        return "an empty cell"
    return repr(cell[:40]) if isinstance(cell, str) else str(cell)[:40]
