"""DataFrames, mappings of arrays and Parquet files as tables."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ..errors import KitError
from .blocks import BLOCK_BYTES
from .options import Options, renamed
from .read_log import ReadLog
from .tables import Chunk, Place, Table
from .typed_columns import TypedColumn, from_arrays, from_polars, pandas_columns

_PARQUET_BYTES = 32 << 20  # read at once


def is_in_memory(source: Any) -> bool:
    is_pandas = hasattr(source, "iloc") and hasattr(source, "columns")
    return is_pandas or isinstance(source, pl.DataFrame | pl.LazyFrame | Mapping)


class TypedTable(Table):
    """A table whose format gives its columns types. `columns=` renames them or leaves them out."""

    def __init__(self, name: str, typed: dict[str, TypedColumn], options: Options) -> None:
        if not typed:
            raise KitError(f"{name} has no columns.")
        self.name = name
        new = list(typed)
        if options.columns is not None:
            new = renamed(new, options.columns, name)
        self._new_names = dict(zip(typed, new, strict=True))
        self.kinds = {self._new_names[own]: kind for own, (_, kind) in typed.items()}
        self.kinds.pop("", None)  # the name of those that are left out
        if len(self.kinds) < len(new) - new.count(""):
            raise KitError("columns= gives two columns one name.")

    @property
    def positions(self) -> list[str]:
        return list(self._new_names.values())

    def named(self, typed: dict[str, TypedColumn]) -> dict[str, pl.Series]:
        """The values of the columns that are kept, under their new names."""
        return {new: typed[own][0] for own, new in self._new_names.items() if new}


class FrameTable(TypedTable):
    """A pandas or Polars DataFrame, or a mapping of arrays."""

    def __init__(self, name: str, data: Any, options: Options) -> None:
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            typed = from_polars(data.lazy().collect().get_columns(), options)
        else:
            pairs = data.items() if isinstance(data, Mapping) else pandas_columns(data)
            typed = from_arrays(pairs, options)
        super().__init__(name, typed, options)
        self._columns = self.named(typed)
        lengths = {len(values): name for name, values in self._columns.items()}
        if len(lengths) > 1:
            found = " and ".join(f"{name!r} has {count:,}" for count, name in lengths.items())
            raise KitError(f"The arrays differ in their number of rows: {found}.")

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        frame = pl.DataFrame(self._columns)
        step = math.ceil(len(frame) * BLOCK_BYTES / (frame.estimated_size() + 1)) or 1
        for start in range(0, len(frame), step):
            yield Chunk(frame.slice(start, step).to_dict(), _by_row(self.name, start))


class ParquetTable(TypedTable):
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        # Folders such as year=2024 hold a column that the file itself lacks.
        in_partition = "=" in path.parent.name
        self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=in_partition)
        super().__init__(str(path), self._typed(self._scan.head(0)), options)

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        count = self._collect(self._scan.select(pl.len())).item()
        start, step = 0, 1000
        while start < count:
            columns = self.named(self._typed(self._scan.slice(start, step)))
            yield Chunk(columns, _by_row(self.name, start), self._path.parent)
            size = sum(values.estimated_size() for values in columns.values())
            start += step
            # The size of these rows tells how many to read next. A row counts as 8 bytes or more.
            step = math.ceil(step * _PARQUET_BYTES / max(size, 8 * step))

    def _typed(self, rows: pl.LazyFrame) -> dict[str, TypedColumn]:
        return from_polars(self._collect(rows).get_columns(), self._options)

    def _collect(self, rows: pl.LazyFrame) -> pl.DataFrame:
        try:
            return rows.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise KitError(f"{self._path} is damaged Parquet ({reason}). Fetch it again.") from None


def _by_row(name: str, start: int) -> Place:
    return lambda row, column, item: f"{name}, row {start + row}, column {column!r}"
