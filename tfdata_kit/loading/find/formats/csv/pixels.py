"""A delimited file with an image on each row, and perhaps a label and other columns."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .....errors import KitError
from .....names import is_identifier_name, label_names
from ....cells import as_pixels, to_numbers
from ....chunks import CHUNK_BYTES, Chunk, Context, Kind, quoted
from .dialect import Dialect
from .pixel_layout import PixelLayout
from .rows import read_rows


def pixel_chunks(dialect: Dialect, layout: PixelLayout, context: Context) -> Iterator[Chunk]:
    options = context.options
    beside = _columns_beside(dialect, layout, has_label=options.label is not False)
    header = dialect.header or [""] * dialect.width
    first, last = layout.pixels[0], layout.pixels[-1]
    in_order = layout.pixels == list(range(first, last + 1))  # and so quick to take, as a slice
    # The shortcut reads 007 as 7, which is right for pixels and for a label's number alone.
    try_uint8 = set(beside) <= {"label"} and not options.decimal
    rows_above = 0
    for cells, lines in read_rows(dialect, context.log, CHUNK_BYTES, try_uint8):
        if not len(lines):
            continue
        is_text = isinstance(cells, pl.DataFrame)
        numbers = _numbers(cells, options.decimal) if is_text else cells
        values = numbers[:, first : last + 1] if in_order else numbers[:, layout.pixels]
        image, unfit = as_pixels(values, layout.shape, options.planes)
        columns, kinds = {"image": image}, {"image": Kind("pixels", layout.shape)}
        blank = dialect.blank_columns(cells) if is_text else set()
        for name, at in beside.items():
            columns[name] = cells.to_series(at) if is_text else pl.Series(cells[:, at])
            if name == "label":
                kinds[name] = Kind("label", where=dialect.where(at))
                continue
            is_index = is_identifier_name(header[at]) and _counts_rows(numbers[:, at], rows_above)
            kinds[name] = Kind(is_spare=is_index or at in blank, where=dialect.where(at))
        rows_above += len(lines)

        faults = {}
        for row in unfit:
            worst = int(np.abs(np.nan_to_num(values[row], nan=np.inf)).argmax())
            at = layout.pixels[worst]
            faults[row] = _not_a_pixel(cells[row, at], lines[row], at, dialect)
        chunk = Chunk.of(pl.DataFrame(columns), kinds, dialect.part, "line", lines)
        yield chunk.with_faults(faults)


def _counts_rows(numbers: np.ndarray, rows_above: int) -> bool:
    """Whether these are the rows' own numbers, counted from 0 or from 1."""
    positions = rows_above + np.arange(len(numbers))
    return np.array_equal(numbers, positions) or np.array_equal(numbers, positions + 1)


def _not_a_pixel(cell: str | None, line: int, position: int, dialect: Dialect) -> str:
    place = f"{dialect.part.path}, line {line}, {dialect.where(position)}"
    advice = " If that is a decimal comma, pass decimal=','." if "," in (cell or "") else ""
    return f"{place}: expected a pixel, found {quoted(cell)}.{advice}"


def _numbers(cells: pl.DataFrame, decimal: str | None) -> np.ndarray:
    """With NaN for a cell that is no number."""
    stacked = pl.concat(cells.get_columns())
    return to_numbers(stacked, "float64", decimal).to_numpy().reshape(cells.width, -1).T


def _columns_beside(dialect: Dialect, layout: PixelLayout, has_label: bool) -> dict[str, int]:
    """The position of each column that is not a pixel, under the name that it comes out with."""
    names = dialect.names
    others = sorted(set(range(dialect.width)) - {*layout.pixels, layout.label})
    beside = {"label": layout.label} if has_label and layout.label is not None else {}
    left_out = [] if has_label else label_names(names[at] for at in others)[:1]
    for at in others:
        is_taken = names[at].casefold() in ("image", *beside)
        name = f"{names[at]}_column" if is_taken else names[at]
        if name in beside:
            raise KitError(f"{dialect.part.path} has two columns named {names[at]!r}. Rename one.")
        if names[at] not in left_out:
            beside[name] = at
    return beside
