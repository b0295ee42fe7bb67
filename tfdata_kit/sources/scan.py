"""One pass over a source's tables, which settles its plan and keeps the rows that are wanted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..progress_bars import progress
from .blocks import Block, Rows
from .columns import traits
from .columns.cells import CellReader
from .columns.labels import LabelReader
from .columns.photos import FileReader, PhotoReader
from .notes import Notes
from .plan import Column, Plan
from .roster import Roster
from .spool import Piece, Spool, size_of
from .tables import Chunk, Table

# How far a glance reads on, past the rows that it shows, to settle their types.
GLANCE_BYTES = 256 << 20
GLANCE_IMAGES = 2000
_IMAGES_AT_ONCE = 64


def scan(
    groups: list[list[Table]], roster: Roster, notes: Notes, glance: int | None = None
) -> list[Rows]:
    """The rows of each group of tables, under one plan that fits all the tables in `roster`.

    With `glance`, only that many rows are wanted, and a large source is not read to its end.
    """
    reading = _Reading(roster, notes, glance)
    kept = []
    for group in groups:
        pieces = [piece for table in group for piece in reading.read(table, wanted=True)]
        if not pieces:
            raise notes.nothing_left(group[0].name)
        kept.append(pieces)
    for table in roster.tables:
        if not any(table in group for group in groups):
            reading.read(table, wanted=False)
    notes.rows_are_wanted = True
    if reading.stopped_early:
        notes.warn(
            f"Types are judged from the first {reading.rows:,} rows. kit.load reads them all, and "
            "may find a wider type."
        )
    settled = [reader.settle(notes) for reader in roster.readers.values()]
    columns = {column.name: column for column in settled if column}
    return [
        reading.rows_of(roster.columns_of(group, columns, notes), pieces)
        for group, pieces in zip(groups, kept, strict=True)
    ]


class _Reading:
    def __init__(self, roster: Roster, notes: Notes, glance: int | None) -> None:
        self._roster, self._notes, self._glance = roster, notes, glance
        self._readers = readers = roster.readers
        self._labels = [one for one in readers.values() if isinstance(one, LabelReader)]
        self._photos = [one for one in readers.values() if isinstance(one, PhotoReader)]
        self._spool = Spool()
        self._bytes = self._kept = self.rows = 0
        self.stopped_early = False

    def read(self, table: Table, wanted: bool) -> list[Piece]:
        pieces = []
        self._notes.rows_are_wanted = wanted and not self._has_enough
        with progress(f"Reading {table.name}", None, " rows") as bar:
            for chunk in self._chunks(table):
                if self._has_enough and self._has_read_far():
                    self.stopped_early = True
                    break
                bar.update(len(chunk))
                chunk = self._sound_rows(chunk)
                if not len(chunk):
                    continue
                self._see(chunk)
                frame = pl.DataFrame([values.alias(name) for name, values in chunk.columns.items()])
                self.rows += len(frame)
                self._bytes += size_of(frame) if self._glance else 0
                if self._notes.rows_are_wanted:
                    pieces += self._spool.add(frame)
                    self._kept += len(frame)
                    self._notes.rows_are_wanted = not self._has_enough
        return pieces

    @property
    def _has_enough(self) -> bool:
        return self._glance is not None and self._kept >= self._glance

    def _has_read_far(self) -> bool:
        if any(reader.needs_every_row for reader in self._labels):
            return False
        many_images = any(one.fetched or one.opened > GLANCE_IMAGES for one in self._photos)
        return many_images or self._bytes > GLANCE_BYTES

    def _chunks(self, table: Table) -> Iterator[Chunk]:
        """With columns under the source's names; in small steps if each row opens an image."""
        first_row = 0
        for chunk in table.chunks(self._notes):
            chunk = replace(self._roster.aligned(table, chunk), first_row=first_row)
            first_row += len(chunk)
            if not self._photos:
                yield chunk
                continue
            start = 0
            while start < len(chunk):
                missing = (self._glance or 0) - self._kept
                stop = start + (missing if 0 < missing < _IMAGES_AT_ONCE else _IMAGES_AT_ONCE)
                part = chunk.take(np.arange(start, min(stop, len(chunk))))
                yield replace(part, first_row=chunk.first_row + start)
                start = stop

    def _sound_rows(self, chunk: Chunk) -> Chunk:
        stored, faults = {}, {}
        for name in reversed(chunk.columns):  # so that a row's first fault is the one that stays
            stored[name], found = self._readers[name].check(chunk, self._notes)
            faults.update(found)
        for _, message in sorted(faults.items()):
            self._notes.damage(message)
        chunk = replace(chunk, columns={name: stored[name] for name in chunk.columns})
        return chunk.take(np.delete(np.arange(len(chunk)), list(faults))) if faults else chunk

    def _see(self, chunk: Chunk) -> None:
        together = {}
        for name in chunk.columns:
            reader = self._readers[name]
            if isinstance(reader, CellReader) and reader.judges_whole_cells:
                together[name] = reader
            else:
                reader.see(chunk)
        cells = {name: chunk.columns[name] for name in together}
        for name, found in traits.of_columns(cells, self._roster.options.decimal).items():
            together[name].see_traits(chunk, found)

    def rows_of(self, columns: list[Column], pieces: list[Piece]) -> Rows:
        readers = {column.name: self._readers[column.name] for column in columns}

        def finish(frame: pl.DataFrame) -> Block:
            return {name: one.finish(frame.get_column(name)) for name, one in readers.items()}

        labels = [one for one in readers.values() if isinstance(one, LabelReader)]
        class_names = labels[0].class_names if labels else self._roster.lent_class_names
        plan = Plan(columns, class_names, self._roster.options_to_lend)
        photos = [name for name, reader in readers.items() if isinstance(reader, FileReader)]
        return Rows(plan, self._spool, pieces, finish, photos, bool(photos and labels))
