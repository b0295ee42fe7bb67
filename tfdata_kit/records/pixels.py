"""Whether raw bytes are pixels. They carry no header, so only their sibling features can say."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..names import is_image_name, is_mask_name
from .columns import Column
from .specs import Decoding
from .summary import Summary

_ROLES = {
    "height": "height|rows|h",
    "width": "width|cols|columns|w",
    "channels": "channels?|depth|c",
    "pixels": "pixels",
    "shape": "shape",
    "space": "colou?r_?space",
}
_NAMES = {role: re.compile(rf"(.*[/_. -])?(?:{words})", re.I) for role, words in _ROLES.items()}
_SPACES = {b"rgba": 4, b"cmyk": 4, b"la": 2}

Layout = tuple[int | str, ...]  # each a size, or the feature that has one or several


class PixelEvidence:
    """For each bytes feature, the layouts of 8-bit values that every record so far bears out."""

    def __init__(self) -> None:
        # Each layout has the size of each axis, or None where that varies.
        self.fits: dict[str, dict[Layout, list[int | None]]] | None = None

    def add(self, features: dict[str, Column], records: int) -> None:
        full = {
            name: column
            for name, column in features.items()
            if len(column.rows) == records and column.lengths.min() == column.lengths.max() > 0
        }
        layouts = dict(_layouts(full, records))
        fits = {}
        for name, column in full.items() if layouts else ():
            if list(column.values) == ["bytes_list"] and column.lengths[0] == 1:
                sizes = np.fromiter(map(len, column.values["bytes_list"]), np.int64)
                fits[name] = {
                    layout: [int(axis[0]) if (axis == axis[0]).all() else None for axis in axes.T]
                    for layout, axes in layouts.items()
                    if (axes > 0).all() and (axes.prod(axis=1, dtype=float) == sizes).all()
                }
        before = fits if self.fits is None else self.fits
        self.fits = {
            name: {
                layout: [new if new == old else None for new, old in zip(shape, was, strict=True)]
                for layout, shape in found.items()
                if len(was := before.get(name, {}).get(layout, [])) == len(shape)
            }
            for name, found in fits.items()
        }

    def decoding(self, name: str, summary: Summary) -> Decoding | None:
        """How to read a feature as pixels, if the layouts that fit it agree."""
        # Bright pixels can pass for text, so there the name decides.
        named = is_image_name(name) or is_mask_name(name)
        if summary.content != "raw" and not (summary.content == "text" and named):
            return None
        fits = (self.fits or {}).get(name, {})
        if len({tuple(shape) for shape in fits.values()}) != 1:
            return None
        layout, shape = next(iter(fits.items()))
        return Decoding("pixels", "uint8", tuple(shape), layout if None in shape else ())


def _layouts(full: dict[str, Column], records: int) -> Iterator[tuple[Layout, np.ndarray]]:
    """Each layout that the features state, with its sizes as [records, axes]."""
    numbers = {
        name: column.values["int64_list"].reshape(records, -1)
        for name, column in full.items()
        if list(column.values) == ["int64_list"]
    }
    scalars = [name for name, values in numbers.items() if values.shape[1] == 1]
    # Unless stated, 2 or 4 bytes a pixel could as well be one uint16 or one float32.
    depths: list[int | str] = [*_named("channels", scalars)] or [1, 3]
    for name in _named("space", list(full)):
        spaces = {
            _SPACES.get(space.lower(), 0) for space in full[name].values.get("bytes_list", ())
        }
        depths += spaces - {0} if len(spaces) == 1 else ()
    heights, widths = _named("height", scalars), _named("width", scalars)
    sides = [(h, w) for h, w in product(heights, widths) if heights[h] == widths[w]]
    for (height, width), depth in product(sides, depths):
        last = numbers[depth] if isinstance(depth, str) else np.full((records, 1), depth)
        yield (height, width, depth), np.hstack([numbers[height], numbers[width], last])
    shapes = _named("shape", list(numbers))
    for name in shapes:
        yield (name,), numbers[name]
    for name in () if sides or shapes else _named("pixels", scalars):
        side = round(max(int(numbers[name][0, 0]), 0) ** 0.5)
        if (numbers[name] == side * side).all():
            yield (side, side, 1), np.tile([side, side, 1], (records, 1))


def _named(role: str, names: list[str]) -> dict[str, str]:
    """The names that play a role, each with its prefix, such as "image/"."""
    return {name: found[1] or "" for name in names if (found := _NAMES[role].fullmatch(name))}
