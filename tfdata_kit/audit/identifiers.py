"""Find the columns that only number or name a table's rows, and so hide its copies."""

import polars as pl

from ..loading.chunks import cells_of
from ..loading.rows import Rows
from ..loading.shards.shards import Shards
from ..names import is_identifier_name, is_unnamed_index, words
from .fingerprints import row_hashes

_ID_WORDS = {"id", "index", "idx", "key", "uuid", "guid", "filename"}  # as a name's last word
_LEAST_COUNT = 10  # rows that must count up by one, in a column of any other name


def identifiers(columns: list[str], splits: list[Rows | Shards], has_images: bool) -> list[str]:
    """Those that are called so or count up, and that no two different rows of a split share.

    There are none if the other columns are too few to tell most rows apart, since rows would then
    be equal by chance.
    """
    largest = max(splits, key=lambda rows: rows.records)
    first = next(largest.chunks())
    suspects = [
        name
        for name in columns
        if _is_called_so(name, columns) or _counts_up(cells_of(first, name))
    ]
    if not suspects:
        return []
    for rows in splits:
        different_rows = _distinct_rows(columns, rows)
        suspects = [name for name in suspects if _distinct_rows([name], rows) == different_rows]
    others = [name for name in columns if name not in suspects]
    if has_images or not suspects:
        return suspects
    are_enough = others and 2 * _distinct_rows(others, largest) >= _distinct_rows(columns, largest)
    return suspects if are_enough else []


def _is_called_so(name: str, columns: list[str]) -> bool:
    has_an_id_word = bool(_ID_WORDS.intersection(words(name)[-1:]))
    is_an_axis = name.casefold() == "x"  # R calls an index so, but here it may be a coordinate
    is_named = has_an_id_word or (is_identifier_name(name) and not is_an_axis)
    return is_named or is_unnamed_index(name, columns)


def _counts_up(cells: pl.Series) -> bool:
    is_long = cells.dtype.is_integer() and len(cells) >= _LEAST_COUNT
    return is_long and bool((cells.diff().drop_nulls() == 1).all())


def _distinct_rows(columns: list[str], rows: Rows | Shards) -> int:
    return pl.concat(row_hashes(columns, frame) for frame in rows.chunks()).n_unique()
