"""Find the images that are copies of one another, though saved again, resized or brightened.

Each image becomes a 16 x 16 thumbnail. Two are compared by the steps in brightness between
neighbouring pixels, which tell photos apart far better than the brightness itself does.
"""

import numpy as np
from PIL import Image

from ..pictures.thumbnails import as_bytes

SIDE = 16

# How far below 1 the correlation of a copy's steps may be. Different handwritten digits come as
# near as 0.014, and pages of print 0.04: drawings on a plain ground differ in few places.
_SLACK_ON_PLAIN_GROUND = 0.005
_SLACK = 0.03
_PLAIN_SHARE = 0.2  # of the steps, that are level
# Saving a JPEG adds about as much noise to a faint forest as to a crisp town, so faint images get
# more slack. Different forests stay 0.47 apart.
_NOISE = 0.6  # a variance, in grey levels
_MOST_SLACK = 0.2
_MOST_CHANGE = 64  # of any thumbnail pixel's colour, so that a red shirt is no copy of a blue one

_MOST_IN_HEAP = 512
_ROUNDS = 8


def thumbnail_of(pixels: np.ndarray, box: tuple[float, ...] | None = None) -> Image.Image:
    """The pixels, or the `box` of them, as a small RGB square. What is transparent is grey."""
    values = as_bytes(pixels)
    image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)  # type: ignore[arg-type]
    if small.mode == "RGBA":
        small = Image.alpha_composite(Image.new("RGBA", small.size, "grey"), small)
    return small.convert("RGB")


def groups_of_copies(thumbnails: np.ndarray) -> list[int]:
    """For each of [n, 16, 16, 3] thumbnails, the place of the first among its copies.

    To compare every pair would take a time that grows with the square of their number. So they are
    dealt into heaps of like images, and compared within each. Copies that one dealing happens to
    part meet in another.
    """
    random = np.random.default_rng(0)
    grey = thumbnails @ np.array([0.299, 0.587, 0.114], np.float32)
    looks = _unit(grey.reshape(-1, SIDE * SIDE))
    earlier = list(range(len(grey)))  # an earlier copy of each, or itself if it is the first

    def first(place: int) -> int:
        while earlier[place] != place:
            earlier[place] = earlier[earlier[place]]  # this shortens the way for next time
            place = earlier[place]
        return place

    rounds = _ROUNDS if len(grey) > _MOST_IN_HEAP else 1  # in a single heap, every pair meets
    for _ in range(rounds):
        for heap in _heaps(looks, random):
            for pair in heap[_copies(grey[heap], thumbnails[heap])].tolist():
                lower, other = sorted(map(first, pair))
                earlier[other] = lower
    return list(map(first, range(len(grey))))


def _unit(rows: np.ndarray) -> np.ndarray:
    """Rows whose products are correlations."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-3)


def _heaps(looks: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """All the places, halved again and again along random directions."""
    heaps = [np.arange(len(looks))]
    while len(heaps[0]) > _MOST_IN_HEAP:
        along = looks @ random.standard_normal(looks.shape[1], np.float32)
        in_order = [heap[along[heap].argsort()] for heap in heaps]
        heaps = [half for heap in in_order for half in np.array_split(heap, 2)]
    return heaps


def _copies(grey: np.ndarray, thumbnails: np.ndarray) -> np.ndarray:
    """Pairs of places: each image that is a copy of one before it, and the nearest such."""
    steps = np.hstack([np.diff(grey, axis=axis).reshape(len(grey), -1) for axis in (1, 2)])
    is_plain = (abs(steps) < 0.5).mean(axis=1) > _PLAIN_SHARE
    slack = np.where(is_plain, _SLACK_ON_PLAIN_GROUND, _SLACK) + _NOISE / (steps.var(axis=1) + 1e-3)

    edges = _unit(steps)
    likeness = np.tril(edges @ edges.T, -1)
    nearest = likeness.argmax(axis=1)
    allowed = np.maximum(slack, slack[nearest]).clip(max=_MOST_SLACK)
    [alike] = np.nonzero(likeness.max(axis=1) >= 1 - allowed)

    change = abs(thumbnails[alike].astype(np.int16) - thumbnails[nearest[alike]])
    copies = alike[change.max(axis=(1, 2, 3)) <= _MOST_CHANGE]
    return np.column_stack([copies, nearest[copies]])
