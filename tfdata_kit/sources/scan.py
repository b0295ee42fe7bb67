"""One pass over a source's tables, which settles its plan and keeps the rows that are wanted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..progress_bars import progress_bar
from .blocks import Block
from .checked_rows import Rows
from .columns import traits
from .columns.cells import CellReader
from .columns.labels import LabelReader
from .columns.photos import ImageFileReader, PhotoReader
from .plan import Column, Plan
from .read_log import ReadLog
from .row_store import Piece, RowStore, size_of
from .source_columns import SourceColumns
from .tables import Chunk, Table

# How far a scan with a `row_limit` reads on, past the rows that it keeps, to settle their types.
LOOKAHEAD_BYTES = 256 << 20
LOOKAHEAD_IMAGES = 2000
_IMAGES_AT_ONCE = 64


def scan(
    groups: list[list[Table]],
    source_columns: SourceColumns,
    log: ReadLog,
    row_limit: int | None = None,
) -> list[Rows]:
    """The rows of each group of tables, under one plan that fits all the source's tables.

    With `row_limit`, only that many rows are wanted, and a large source is not read to its end.
    """
    reading = _Scan(source_columns, log, row_limit)
    kept = []
    for group in groups:
        pieces = [piece for table in group for piece in reading.read(table, wanted=True)]
        if not pieces:
            raise log.no_rows_error(group[0].name)
        kept.append(pieces)
    for table in source_columns.tables:
        if not any(table in group for group in groups):
            reading.read(table, wanted=False)
    log.rows_are_wanted = True
    if reading.stopped_early:
        log.warn(
            f"Types are judged from the first {reading.rows_read:,} rows. kit.load reads them "
            "all, and may find a wider type."
        )
    settled = [reader.settle(log) for reader in source_columns.readers.values()]
    columns = {column.name: column for column in settled if column}
    return [
        reading.rows_of(source_columns.columns_of(group, columns, log), pieces)
        for group, pieces in zip(groups, kept, strict=True)
    ]


class _Scan:
    def __init__(self, source_columns: SourceColumns, log: ReadLog, row_limit: int | None) -> None:
        self._source_columns = source_columns
        self._log = log
        self._row_limit = row_limit
        self._readers = source_columns.readers
        self._labels = [one for one in self._readers.values() if isinstance(one, LabelReader)]
        self._photos = [one for one in self._readers.values() if isinstance(one, PhotoReader)]
        self._store = RowStore()
        self._bytes_read = 0
        self._rows_kept = 0
        self.rows_read = 0
        self.stopped_early = False

    def read(self, table: Table, wanted: bool) -> list[Piece]:
        """Pass the table through the readers, and keep its rows if they are `wanted`."""
        pieces = []
        self._log.rows_are_wanted = wanted and not self._has_enough
        with progress_bar(f"Reading {table.name}", None, " rows") as bar:
            for chunk in self._chunks(table):
                if self._has_enough and self._has_read_far():
                    self.stopped_early = True
                    break
                bar.update(len(chunk))
                chunk = self._intact_rows(chunk)
                if not len(chunk):
                    continue
                self._observe(chunk)
                frame = pl.DataFrame([values.alias(name) for name, values in chunk.columns.items()])
                self.rows_read += len(frame)
                if self._row_limit:
                    self._bytes_read += size_of(frame)
                if self._log.rows_are_wanted:
                    pieces += self._store.add(frame)
                    self._rows_kept += len(frame)
                    self._log.rows_are_wanted = not self._has_enough
        return pieces

    @property
    def _has_enough(self) -> bool:
        return self._row_limit is not None and self._rows_kept >= self._row_limit

    def _has_read_far(self) -> bool:
        """Whether to stop looking ahead. Any download is too dear for a row that is not shown."""
        if any(reader.needs_every_row for reader in self._labels):
            return False
        many_images = any(one.fetched or one.opened > LOOKAHEAD_IMAGES for one in self._photos)
        return many_images or self._bytes_read > LOOKAHEAD_BYTES

    def _chunks(self, table: Table) -> Iterator[Chunk]:
        """With columns under the source's names; in small steps if each row opens an image."""
        first_row = 0
        for chunk in table.chunks(self._log):
            chunk = replace(self._source_columns.aligned(table, chunk), first_row=first_row)
            first_row += len(chunk)
            if not self._photos:
                yield chunk
                continue
            start = 0
            while start < len(chunk):
                # A step ends at the limit, so that a bad image beyond it is not reported.
                missing = (self._row_limit or 0) - self._rows_kept
                stop = start + (missing if 0 < missing < _IMAGES_AT_ONCE else _IMAGES_AT_ONCE)
                part = chunk.take(np.arange(start, min(stop, len(chunk))))
                yield replace(part, first_row=chunk.first_row + start)
                start = stop

    def _intact_rows(self, chunk: Chunk) -> Chunk:
        """The rows that pass every column's check, as they are to be stored."""
        stored, faults = {}, {}
        for name in reversed(chunk.columns):  # so that a row's first fault is the one that stays
            stored[name], found = self._readers[name].check(chunk, self._log)
            faults.update(found)
        for _, message in sorted(faults.items()):
            self._log.damage(message)
        chunk = replace(chunk, columns={name: stored[name] for name in chunk.columns})
        if not faults:
            return chunk
        return chunk.take(np.delete(np.arange(len(chunk)), list(faults)))

    def _observe(self, chunk: Chunk) -> None:
        """Show each reader its column. Those of plain cells are judged together, for speed."""
        together = {}
        for name in chunk.columns:
            reader = self._readers[name]
            if isinstance(reader, CellReader) and reader.judges_whole_cells:
                together[name] = reader
            else:
                reader.observe(chunk)
        cells = {name: chunk.columns[name] for name in together}
        for name, found in traits.of_columns(cells, self._source_columns.options.decimal).items():
            together[name].observe_traits(chunk, found)

    def rows_of(self, columns: list[Column], pieces: list[Piece]) -> Rows:
        readers = {column.name: self._readers[column.name] for column in columns}

        def finish(frame: pl.DataFrame) -> Block:
            return {name: one.finish(frame.get_column(name)) for name, one in readers.items()}

        labels = [one for one in readers.values() if isinstance(one, LabelReader)]
        class_names = labels[0].class_names if labels else self._source_columns.like_class_names
        plan = Plan(columns, class_names, self._source_columns.options_for_like)
        photos = [name for name, reader in readers.items() if isinstance(reader, ImageFileReader)]
        has_class_folders = bool(photos and labels)
        return Rows(plan, self._store, pieces, finish, photos, has_class_folders)
