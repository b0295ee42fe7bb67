"""Delimited text, read as a table, as an image on each row, or as a text on each line."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from .....errors import KitError
from ....chunks import CHUNK_BYTES, TYPED, Chunk, Context, Kind, Part
from ..streams import Lines, decoded
from .dialect import Dialect, sniff
from .pixel_layout import pixel_layout
from .pixels import pixel_chunks
from .rows import read_rows


def read(part: Part, context: Context) -> Iterator[Chunk]:
    dialect = sniff(part, context)
    if dialect is None:
        return _lines(part, context)
    if layout := pixel_layout(dialect, context):
        return pixel_chunks(dialect, layout, context)
    return _table(dialect, context)


def _table(dialect: Dialect, context: Context) -> Iterator[Chunk]:
    names = dialect.names
    if context.options.columns is not None:
        names = [f"column_{position}" for position in range(dialect.width)]  # to be renamed
    elif dialect.header is None and len(context.expected) == dialect.width:
        names = list(context.expected)
    [(commonest, count)] = Counter(names).most_common(1)
    if count > 1:
        raise KitError(
            f"{dialect.part.path} has {count} columns named {commonest!r}. Pass columns= to rename "
            "them."
        )
    # A spreadsheet writes semicolons, or tabs, where a comma is the decimal mark.
    may_group = dialect.delimiter not in ", "
    # Each chunk costs something for each column, so wide rows come in larger ones.
    size = CHUNK_BYTES * max(1, min(4, dialect.width // 1000))
    for cells, lines in read_rows(dialect, context.log, size):
        spare = dialect.blank_columns(cells) if context.options.columns is None else ()
        kinds = {
            name: Kind(
                is_spare=at in spare, may_group=may_group, where=dialect.where(at), stored_as=stored
            )
            for at, (name, stored) in enumerate(zip(names, dialect.names, strict=True))
        }
        cells.columns = names
        yield Chunk.of(cells, kinds, dialect.part, "line", lines)


def _lines(part: Part, context: Context) -> Iterator[Chunk]:
    """A text for each line that is not blank."""
    lines = Lines(part.path, context.options.encoding, CHUNK_BYTES)
    first = 1
    for data in lines:
        text = decoded(data, part.path, first).replace("\r\n", "\n").replace("\r", "\n")
        texts = pl.Series("text", text.split("\n")[:-1], pl.String)
        filled = (texts.str.strip_chars() != "").to_numpy()
        numbers = first + np.flatnonzero(filled)
        yield Chunk.of(texts.filter(filled).to_frame(), {"text": TYPED}, part, "line", numbers)
        first += len(texts)
    if lines.broken:
        context.log.damage(f"{part.name}:{first}", lines.damage(first - 1))
