"""Whether raw bytes are pixels. They carry no header, so only their sibling features can say."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..names import is_image_name, is_mask_name
from .by_feature import StoredFeature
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
_CHANNELS_OF_SPACE = {b"rgba": 4, b"cmyk": 4, b"la": 2}

# For each axis its size, or the feature that states it; or one feature that states them all.
Layout = tuple[int | str, ...]
Shape = list[int | None]  # the size of each axis, or None where it varies between records


class PixelEvidence:
    """For each bytes feature, the layouts of 8-bit values that every record so far bears out."""

    def __init__(self) -> None:
        self.fits: dict[str, dict[Layout, Shape]] | None = None  # None before the first block

    def add(self, features: dict[str, StoredFeature], records: int) -> None:
        """Keep the layouts that this block bears out too."""
        fits = _fits(features, records)
        before = fits if self.fits is None else self.fits
        self.fits = {
            name: _in_both(layouts, before.get(name, {})) for name, layouts in fits.items()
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


def _fits(features: dict[str, StoredFeature], records: int) -> dict[str, dict[Layout, Shape]]:
    """For each feature of one string, the layouts that give its size in every record of a block."""
    regular = {  # the features of which every record has the same number of values
        name: stored
        for name, stored in features.items()
        if len(stored.rows) == records and stored.lengths.min() == stored.lengths.max() > 0
    }
    layouts = dict(_layouts(regular, records))
    if not layouts:
        return {}
    fits = {}
    for name, stored in regular.items():
        if list(stored.values) == ["bytes_list"] and stored.lengths[0] == 1:
            sizes = np.fromiter(map(len, stored.values["bytes_list"]), np.int64)
            fits[name] = {
                layout: [int(axis[0]) if (axis == axis[0]).all() else None for axis in axes.T]
                for layout, axes in layouts.items()
                # The product is taken in floats, where huge sizes cannot wrap round to a match.
                if (axes > 0).all() and (axes.prod(axis=1, dtype=float) == sizes).all()
            }
    return fits


def _in_both(new: dict[Layout, Shape], old: dict[Layout, Shape]) -> dict[Layout, Shape]:
    """The layouts that both have, with None for each size on which they differ."""
    return {
        layout: [
            size if size == was else None for size, was in zip(shape, old[layout], strict=True)
        ]
        for layout, shape in new.items()
        if len(old.get(layout, [])) == len(shape)
    }


def _layouts(
    regular: dict[str, StoredFeature], records: int
) -> Iterator[tuple[Layout, np.ndarray]]:
    """Each layout that the features state, with its sizes as [records, axes]."""
    numbers = {
        name: stored.values["int64_list"].reshape(records, -1)
        for name, stored in regular.items()
        if list(stored.values) == ["int64_list"]
    }
    scalars = [name for name, values in numbers.items() if values.shape[1] == 1]
    # Unless stated, 2 or 4 bytes a pixel could as well be one uint16 or one float32.
    depths: list[int | str] = [*_named("channels", scalars)] or [1, 3]
    for name in _named("space", list(regular)):
        spaces = regular[name].values.get("bytes_list", ())
        channels = {_CHANNELS_OF_SPACE.get(space.lower()) for space in spaces}
        if len(channels) == 1:  # every record agrees
            depths += filter(None, channels)
    heights, widths = _named("height", scalars), _named("width", scalars)
    sides = [(h, w) for h, w in product(heights, widths) if heights[h] == widths[w]]  # same prefix
    for (height, width), depth in product(sides, depths):
        last_axis = numbers[depth] if isinstance(depth, str) else np.full((records, 1), depth)
        yield (height, width, depth), np.hstack([numbers[height], numbers[width], last_axis])
    shapes = _named("shape", list(numbers))
    for name in shapes:
        yield (name,), numbers[name]
    if sides or shapes:
        return
    for name in _named("pixels", scalars):  # a count alone describes only a square
        side = round(max(int(numbers[name][0, 0]), 0) ** 0.5)
        if (numbers[name] == side * side).all():
            yield (side, side, 1), np.tile([side, side, 1], (records, 1))


def _named(role: str, names: list[str]) -> dict[str, str]:
    """The names that play a role, each with its prefix, such as "image/"."""
    return {name: match[1] or "" for name in names if (match := _NAMES[role].fullmatch(name))}
