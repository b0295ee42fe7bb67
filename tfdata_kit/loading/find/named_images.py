"""The `images=` that joins a table to the image files beside it."""

import posixpath
from collections import Counter, defaultdict

import polars as pl

from ...errors import KitError
from ..chunks import Context, Part
from ..log import Log
from ..options import Options
from .formats import FORMATS
from .layouts.listing import base, parent, stem

_TABLES = ("text", "JSON lines", "Parquet")
_MOST_ROWS = 200  # from all through the table's first chunk


def images_option(part: Part, images: list[str], options: Options) -> str | None:
    """A column, or a pattern such as "train/{id}.jpg", that leads most rows to an image."""
    if part.format not in _TABLES:
        return None
    as_stored = Options(encoding=options.encoding, delimiter=options.delimiter)
    try:
        chunk = next(iter(FORMATS[part.format].read(part, Context(as_stored, Log(), {}))))
    except (KitError, StopIteration):  # the call that reads the table will say why
        return None
    namesakes = defaultdict(list)
    for image in images:
        path = posixpath.relpath(image, parent(part.name) or ".")
        namesakes[base(image)].append(path)
        for name in {base(stem(image)), base(stem(image)).lstrip("0") or "0"}:
            namesakes[name].append(path)

    rows = chunk.frame.gather_every(len(chunk.frame) // _MOST_ROWS + 1)
    reached: dict[str, set[str]] = defaultdict(set)  # by option, the images that it leads to
    hits: Counter[str] = Counter()
    for column in chunk.kinds:
        cells = rows.get_column(column).alias("")
        if cells.dtype != pl.String and not cells.dtype.is_integer():
            continue
        for cell in cells.cast(pl.String).drop_nulls():
            written = cell.strip().removeprefix("./")
            for path in namesakes.get(base(written), ()):
                if option := _option(column, written, path):
                    reached[option].add(path)
                    hits[option] += 1
    # A label of 0 or 1 also leads to 0.png and 1.png, but to no others.
    working = [option for option in reached if 2 * hits[option] > len(rows)]
    return max(working, key=lambda option: (len(reached[option]), -len(option)), default=None)


def _option(column: str, cell: str, path: str) -> str | None:
    """The `images=` that makes this path of this cell, if the cell ends the path or its stem."""
    whole = path if path.endswith(cell) else stem(path)
    if not whole.endswith(cell):
        return None
    before, after = whole.removesuffix(cell), path[len(whole) :]
    if cell.isdecimal() and set(base(before)) == {"0"}:
        return f"{parent(before)}{{{column}:0{len(base(whole))}d}}{after}"
    return f"{before}{{{column}}}{after}" if before or after else column
