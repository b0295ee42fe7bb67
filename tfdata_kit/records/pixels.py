"""Whether raw bytes are pixels. They carry no header, so only their sibling features can say."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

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
_NAMES = {role: re.compile(rf"(.*[/_. -])?({words})", re.I) for role, words in _ROLES.items()}
_IMAGE_NAME = re.compile("image|img|pixel|mask|photo|picture|frame", re.I)
_SPACES = {"rgba": 4, "cmyk": 4, "la": 2}


@dataclass
class PixelEvidence:
    """For each bytes feature, the layouts that every record so far agrees with."""

    # Feature -> the names of its height and width -> bytes per pixel seen (0: not a whole number).
    depths: dict[str, dict[tuple[str, str], set[float]]] = field(default_factory=dict)
    shapes: dict[str, set[tuple[int, ...]]] = field(default_factory=dict)

    def add(self, features: dict[str, Column]) -> None:
        blobs = {name: one for name, one in features.items() if _scalars(one, "bytes_list")}
        for name in _named("shape", features):
            values, lengths = features[name].values.get("int64_list", ()), features[name].lengths
            seen = self.shapes.setdefault(name, set())
            if len(seen) < 2 and len(values) == lengths.sum() and np.ptp(lengths) == 0:
                seen.update(map(tuple, np.reshape(values, (len(lengths), -1)).tolist()))
        for height in _named("height", features):
            for width in _named("width", features):
                if _prefix("height", height) == _prefix("width", width):
                    self._compare(blobs, features, height, width)

    def _compare(
        self, blobs: dict[str, Column], features: dict[str, Column], height: str, width: str
    ) -> None:
        sides = features[height], features[width]
        for name, blob in blobs.items():
            seen = self.depths.setdefault(name, {}).setdefault((height, width), set())
            if not all(_scalars(s, "int64_list") and len(s.rows) == len(blob.rows) for s in sides):
                seen.add(0)
            elif len(seen) < 2:
                rows, columns = (side.values["int64_list"].clip(0).astype(float) for side in sides)
                sizes = np.fromiter(map(len, blob.values["bytes_list"]), float)
                area = np.where(rows * columns > 0, rows * columns, np.inf)
                seen.update(np.unique(sizes / area)[:2].tolist())

    def decoding(self, name: str, features: dict[str, Summary], records: int) -> Decoding | None:
        """How to read a feature as 8-bit pixels, if its size in every record bears that out."""
        always = {
            key: one
            for key, one in features.items()
            if (one.present, one.min_length) == (records, one.max_length)
        }
        blob, named = features[name], bool(_IMAGE_NAME.search(name))
        if name not in always or blob.max_length != 1 or not blob.byte_sizes:
            return None
        if blob.content != "raw" and not (blob.content == "text" and named):
            return None
        constants = {key: _constant(one) for key, one in always.items() if one.max_length == 1}
        stated = {constants[key] for key in _named("channels", constants)}
        stated |= {_SPACES.get(str(constants[key]).lower()) for key in _named("space", constants)}
        counts = {constants[key] for key in _named("channels", constants)}
        # Unless stated, 2 or 4 bytes a pixel could as well be one uint16 or float32.
        allowed = stated if counts else stated | {1, 3}
        fits: dict[tuple[int | str, ...], None] = {}
        for sides, depths in self.depths.get(name, {}).items():
            if len(depths) == 1 and depths <= allowed - {0} and set(sides) <= set(always):
                height, width = (constants[side] or side for side in sides)
                fits[height, width, int(min(depths))] = None
        size, greatest = blob.byte_sizes
        if size == greatest > 0 and not fits:
            for key, shapes in self.shapes.items():
                if key in always and len(shapes) == 1 and min(min(shapes), default=0) > 0:
                    fits |= {shape: None for shape in shapes if math.prod(shape) == size}
            side = math.isqrt(size)
            counted = any(constants[key] == size for key in _named("pixels", constants))
            if counted and side * side == size and not fits:
                fits[side, side, 1] = None
        return Decoding("pixels", "uint8", next(iter(fits))) if len(fits) == 1 else None


def _named(role: str, names: dict) -> list[str]:
    return [name for name in names if _NAMES[role].fullmatch(name)]


def _prefix(role: str, name: str) -> str:
    return _NAMES[role].sub(r"\1", name, count=1)


def _scalars(column: Column, kind: str) -> bool:
    return list(column.values) == [kind] and bool((column.lengths == 1).all())


def _constant(summary: Summary) -> int | str | None:
    return summary.commonest[0][0] if summary.distinct == 1 else None
