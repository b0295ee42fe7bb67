"""The rows that a scan has checked and kept, ready to be read once in each epoch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from .blocks import BLOCK_BYTES, Block
from .plan import Plan
from .row_store import Piece, RowStore

_USUAL_SIDE = 512  # stands for the side of images whose sizes differ


@dataclass(frozen=True)
class Rows:
    """The checked rows of the splits that were asked for."""

    plan: Plan
    store: RowStore
    pieces: list[Piece]
    finish: Callable[[pl.DataFrame], Block]  # gives stored rows their final types
    photo_columns: list[str]
    has_class_folders: bool

    @property
    def records(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def block_rows(self) -> int:
        """How many rows make a block of a few megabytes."""
        images = [column.shape for column in self.plan.columns if column.is_image]
        pixels = sum(math.prod(side or _USUAL_SIDE for side in shape) for shape in images)
        stored = sum(piece.size for piece in self.pieces) // self.records
        # Finishing a block costs something for each column, so wide rows come in larger blocks.
        size = BLOCK_BYTES * min(4, math.ceil(len(self.plan.columns) / 8))
        return max(1, size // max(pixels, stored, 1))

    def blocks(self, rows: int | None = None, seed: int | None = None) -> Iterator[Block]:
        """Every row once, `rows` at a time; in the source's order, or mixed by `seed`."""
        rows = rows or self.block_rows
        if seed is None:
            return map(self.finish, self.store.in_order(self.pieces, rows))
        return map(self.finish, self.store.shuffled(self.pieces, rows, seed))

    def one_by_one(self, rows: int | None = None, skip: int = 0) -> Iterator[dict[str, Any]]:
        """Each row after the first `skip`, of which `rows` are finished at a time."""
        for frame in self.store.in_order(self.pieces, self.block_rows):
            rest = frame.slice(min(skip, len(frame)))
            for part in rest.iter_slices(rows or len(frame)):
                block = self.finish(part)
                for values in zip(*block.values(), strict=True):
                    yield dict(zip(block, values, strict=True))
            skip = max(0, skip - len(frame))

    def folder_classes(self) -> dict[str, np.ndarray] | None:
        """The rows of each class, if the source is a folder of images for each."""
        if not self.has_class_folders:
            return None
        labels = pl.concat(self.store.in_order(self.pieces, self.records)).get_column("label")
        rows = labels.to_frame().with_row_index().group_by("label").agg("index")
        return {name: np.array(own) for name, own in rows.iter_rows()}
