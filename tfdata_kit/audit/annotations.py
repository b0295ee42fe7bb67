"""Tell whether two images that look alike also have their boxes and masks in the same places.

Under a fixed camera, photos differ in little but the objects that were marked in them.
"""

import zlib
from typing import NamedTuple

import numpy as np

from ..elements.boxes import Boxes
from ..elements.image_files import Size
from ..elements.masks import nearest_pixels

_MASK_SIDE = 64
_BOX_SLACK = 0.02  # of the image's side, which allows for rounding in a copy that was resized
_MASK_SLACK = 0.1  # of the pixels that are not background


class Annotations(NamedTuple):
    """As bytes, for a column of a table. None where the record has no such thing."""

    boxes: bytes | None = None
    mask: bytes | None = None

    def agree_with(self, other: "Annotations") -> bool:
        return _boxes_agree(self.boxes, other.boxes) and _masks_agree(self.mask, other.mask)


def packed_boxes(boxes: Boxes, size: Size) -> bytes:
    """For each box, a number for its class and its four edges as fractions."""
    rows = [(zlib.crc32(str(box.label).encode()), *box.fractions(size)) for box in boxes.each]
    return np.array(rows, np.float64).tobytes()


def packed_mask(ids: np.ndarray) -> bytes:
    """The ids at the middles of a small grid."""
    grid = nearest_pixels(ids, (_MASK_SIDE, _MASK_SIDE))
    return np.atleast_3d(grid).sum(axis=2).astype(np.uint8).tobytes()


def _boxes_agree(first: bytes | None, second: bytes | None) -> bool:
    if first is None or second is None or first == second:
        return True
    if len(first) != len(second):
        return False
    ours, theirs = (np.frombuffer(boxes).reshape(-1, 5) for boxes in (first, second))
    are_close = abs(ours[:, None] - theirs[None]).max(axis=2) <= _BOX_SLACK
    return bool(are_close.any(axis=0).all() and are_close.any(axis=1).all())


def _masks_agree(first: bytes | None, second: bytes | None) -> bool:
    if first is None or second is None:
        return True
    ours, theirs = np.frombuffer(first, np.uint8), np.frombuffer(second, np.uint8)
    marked = len(ours) - np.bincount(ours).max()
    return bool((ours != theirs).sum() <= _MASK_SLACK * marked)
