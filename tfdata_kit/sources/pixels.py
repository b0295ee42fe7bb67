"""MNIST-style CSV: one image a row, with or without a header, a label and an index."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ..errors import KitError
from . import bulk
from .arrays import PixelRows, image_shape, narrow, unfit
from .blocks import Rows
from .cells import integers, numerals
from .delimited import CHUNK_BYTES, GLANCE_BYTES, Chunk, chunks, order, position
from .options import Layout, OnDamage
from .sniff import Sheet, is_number

FEWEST_UNNAMED_PIXELS = 64  # a narrower table of numbers is far likelier to be just a table
_PIXEL_STEM = re.compile(r"(pixel|pix|px)s?\W*_*(#_*)+|#x#")
_DIGITS = re.compile(r"\d+")
_LABEL_NAMES = ("label", "labels", "class", "target")
_INDEX_NAME = re.compile(r"|unnamed: \d+|index|idx|row|x|(image|img|row)?[_ ]?id")


@dataclass(frozen=True)
class Plan:
    """Which columns hold the pixels and the label."""

    pixels: list[int]
    shape: tuple[int, ...]
    label: int | None


def plan(sheets: list[Sheet], layout: Layout) -> Plan | None:
    """How to read these files as images, or None if they are an ordinary table."""
    for_tables = layout.types, layout.lists, layout.defaults, layout.images, layout.columns
    if any(option is not None for option in for_tables):
        return None
    sheet = sheets[0]
    names = [name.casefold() for name in sheet.header or [""] * sheet.width]
    columns = list(range(sheet.width))
    if not names[-1] and not any(row[-1].strip() for row in sheet.sample):
        columns.pop()  # every row merely ends in a delimiter
    label = None
    if layout.label is not None and layout.label is not False:
        label = position(layout.label, (sheet.header or names)[: len(columns)], "label", sheet)
        columns.remove(label)

    stems = {i: _DIGITS.sub("#", names[i]) for i in columns}
    stem = Counter(stems.values()).most_common(1)[0][0] if columns else ""
    series = [i for i in columns if stems[i] == stem]
    named = bool(_PIXEL_STEM.fullmatch(stem)) and 2 * len(series) > len(columns)
    if layout.shape is None and not named:
        cells = [row[i] for row in sheet.sample[:10] for i in series]
        numeric = 10 * sum(map(is_number, cells)) > 9 * len(cells)
        if not numeric or len(series) < FEWEST_UNNAMED_PIXELS or len(columns) > len(series) + 2:
            return None
    if "#" not in stem and sheet.header:  # shape= was given, and the pixels have names of their own
        series = [i for i in columns if not _INDEX_NAME.fullmatch(names[i])]
        series = [i for i in series if names[i] not in _LABEL_NAMES]
    others = [i for i in sorted({*columns} - {*series}) if not _INDEX_NAME.fullmatch(names[i])]

    spare = next((n for n in range(3) if image_shape(len(series) - n, layout.shape)), None)
    if spare is None or (spare and (named or others)):
        if layout.shape is None and not named:
            return None
        wanted = f"shape={layout.shape}" if layout.shape else "a square"
        raise KitError(
            f"{sheet.path} has {len(series)} columns of pixels, which do not make {wanted}. "
            "Pass shape=(height, width) or shape=(height, width, channels) to fit them."
        )
    if len(called := [i for i in others if names[i] in _LABEL_NAMES]) == 1:
        others = called
    if layout.label is None and len(others) > 1:
        listed = ", ".join(repr((sheet.header or names)[i]) for i in others[:5])
        raise KitError(
            f"{sheet.path} has several columns besides its pixels: {listed}. Pass label= to keep "
            "one as the label, or types={} to load every column as a table."
        )
    if layout.label is None and others:
        label = others[0]
    if spare:
        series, label = _unnamed_label(sheets, series, spare, label, layout)
    elif stem.count("#") == 1:  # a tool may have sorted them as pixel0, pixel1, pixel10
        series.sort(key=lambda i: int("".join(_DIGITS.findall(names[i])) or 0))
    return Plan(series, image_shape(len(series), layout.shape) or (), label)


def _unnamed_label(
    sheets: list[Sheet], columns: list[int], spare: int, label: int | None, layout: Layout
) -> tuple[list[int], int | None]:
    """The pixels and the label, where one or two unnamed columns are not pixels."""
    sheet = sheets[0]
    if label is not None or spare == 2:  # so the first of the others has to be an index
        firsts = [row[columns[0]] for row in sheet.sample]
        if len(set(firsts)) < len(firsts) or (label is not None and spare == 2):
            raise KitError(
                f"{sheet.path} has {len(columns)} columns of numbers, {spare} more than its "
                "pixels, and the first is not an index. Check label= and shape=, or pass "
                "types={} to load it as a table."
            )
        columns = columns[1:]
        if spare == 1:
            return columns, label
    edges = [str(i) for i in (columns[0], columns[1], columns[-1], columns[-2])]
    seen = []
    for chunk in (c for each in sheets for c in chunks(each, OnDamage("skip"), GLANCE_BYTES // 4)):
        cells = chunk.parse()
        texts = [numerals(cells[edge], layout.decimal) for edge in edges]
        seen.append(np.stack([t.cast(pl.Float64, strict=False).to_numpy() for t in texts]))
        values = np.concatenate(seen, axis=1)
        counting = values.shape[1] > 10 and (np.diff(values[0]) == 1).all()
        if counting and (layout.label is False or values.shape[1] > 100):
            return columns[1:], None
        first, last = _oddness(*values[:2]), _oddness(*values[2:])
        if not counting and max(first, last) > max(3 * min(first, last), 0.2):
            found = columns[0] if first > last else columns[-1]
            return [i for i in columns if i != found], None if layout.label is False else found
    raise KitError(
        f"{sheet.path} has one column more than its {len(columns) - 1} pixels, but neither the "
        f"first nor the last stands out as the label. Pass label={columns[0]} or label=-1."
    )


def _oddness(column: np.ndarray, neighbour: np.ndarray) -> float:
    """How unlike its neighbour a column is, or 0 if it could be the pixel in a corner."""
    if np.isnan(column).mean() > 0.5:
        return np.inf  # text
    known = np.isfinite(column) & np.isfinite(neighbour)
    column, neighbour = column[known], neighbour[known]
    if not len(column) or (column % 1 != 0).mean() > 0.02:
        return 0.0
    background = (column == np.median(neighbour)).mean() >= 0.9
    # Labels stand above a dark edge, or span far less than a bright one.
    apart = column.mean() > 2 * neighbour.mean() or 2 * np.ptp(column) < np.ptp(neighbour)
    if background or not apart:
        return 0.0
    return float(np.abs(np.sort(column) - np.sort(neighbour)).mean())


def read_pixels(
    sheets: list[Sheet], found: Plan, layout: Layout, damage: OnDamage, limit: int | None
) -> Rows:
    labels = [row[found.label] for row in sheets[0].sample] if found.label is not None else []
    named_classes = 2 * sum(map(is_number, labels)) < len(labels)
    if named_classes:
        limit = None  # a class's number depends on all the names
    rows, size = PixelRows(), GLANCE_BYTES if limit else CHUNK_BYTES
    for sheet in sheets:
        places = order(sheet, sheets[0])
        for values, classes in _images(sheet, found, places, named_classes, layout, damage, size):
            if len(values):
                rows.add(sheet.path, found.shape, values, classes)
            if limit and rows.spool.rows >= limit:
                return rows.source(sheet.path, damage)
    return rows.source(sheets[0].path, damage)


def _images(
    sheet: Sheet,
    found: Plan,
    places: list[int],
    named_classes: bool,
    layout: Layout,
    damage: OnDamage,
    size: int,
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """A file's pixels and labels: by the shortcut as far as that goes, and then with care."""
    pixels = [places[i] for i in found.pixels]
    label = None if found.label is None else places[found.label]
    picked, done = _as_slice(pixels), sheet.skip
    for matrix in [None] if named_classes else bulk.matrices(sheet):
        if matrix is None:
            break
        yield matrix[:, picked], None if label is None else matrix[:, label]
        done += len(matrix)
    else:
        return
    for chunk in chunks(replace(sheet, skip=done), damage, size):
        yield _checked(chunk, pixels, label, named_classes, layout, damage)


def _as_slice(columns: list[int]) -> slice | list[int]:
    """The same columns in the form that NumPy takes fastest."""
    in_order = columns == list(range(columns[0], columns[-1] + 1))
    return slice(columns[0], columns[-1] + 1) if in_order else columns


def _checked(
    chunk: Chunk,
    pixels: list[int],
    label: int | None,
    named_classes: bool,
    layout: Layout,
    damage: OnDamage,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels and labels of the rows that are sound."""
    frame, values = _parse(chunk, pixels, layout.decimal)
    faults = {}
    if values.dtype != np.uint8:
        bad = unfit(values)
        faults = {row: pixels[bad[row].argmax()] for row in np.flatnonzero(bad.any(axis=1))}
    classes = None
    if label is not None:
        cells = frame[str(label)].str.strip_chars()
        classes = cells.replace("", None) if named_classes else integers(cells)
        faults |= dict.fromkeys(classes.is_null().arg_true(), label)
    if faults:
        _report(chunk, faults, label, damage)
        good = np.delete(np.arange(len(values)), list(faults))
        values, classes = values[good], None if classes is None else classes[good]
    labels = None if classes is None else classes.to_numpy()
    return values if values.dtype == np.uint8 else narrow(values), labels


def _parse(chunk: Chunk, pixels: list[int], decimal: str | None) -> tuple[pl.DataFrame, np.ndarray]:
    """The chunk, and its pixels by the fastest way that reads them. NaN stands for a bad cell."""
    names = list(map(str, pixels))
    dtype: Any
    for dtype in () if decimal else (pl.UInt8, pl.Float64):
        if dtype == pl.UInt8 and b"." in chunk.data[:4096]:
            continue
        with suppress(pl.exceptions.ComputeError):
            frame = chunk.parse(dict.fromkeys(pixels, dtype))
            return frame, frame[names].to_numpy(order="c")
    frame = chunk.parse()
    cells = numerals(pl.concat(frame[names].get_columns()), decimal)
    return frame, cells.cast(pl.Float64, strict=False).to_numpy().reshape(len(names), -1).T.copy()


def _report(chunk: Chunk, faults: dict[Any, int], label: int | None, damage: OnDamage) -> None:
    cells = chunk.parse()
    for row, column in sorted(faults.items()):
        cell = cells[int(row), column]
        expected = "a whole number or a class as the label" if column == label else "a pixel"
        found = repr(cell[:40]) if cell else "an empty cell"
        advice = " If that is a decimal comma, pass decimal=','." * ("," in cell)
        damage.found(f"{chunk.place(row, column)}: expected {expected}, found {found}.{advice}")
