"""Send one record through augmentation many times, to see what moves with its image."""

import numpy as np
import tensorflow as tf

from ..pipelines.copies import Dataset
from ..pipelines.stages import Stage
from .contents import SampledRecord
from .parts import Changes, changed
from .probe import Probe

TRIALS = 32
# An image has moved if its `likeness` before and after is below this. Added noise lowers it too.
MOVED, MOVED_IN_NOISE = 0.4, 0.15

Pair = tuple[np.ndarray, np.ndarray]  # an image in grey, and its mask or boxes


def run(
    probe: Probe,
    starts: list[Stage],
    end: Stage,
    changes: Changes | None = None,
    records: int = TRIALS,
) -> list[SampledRecord]:
    """The records at `end`, when each start repeats its first element, with any changes made."""
    in_order = probe.quick_pass(end, in_order=True)

    def repeat_first(dataset: Dataset) -> Dataset:
        first = dataset.take(1)
        if changes:
            element = probe.scan(starts[0], in_order, records=1).first
            first = Dataset.from_tensors(changed(element, changes))
        return first.cache().repeat(TRIALS**2)  # enough to fill batches and to pass filters

    edit = probe.changing(dict.fromkeys(starts, repeat_first), in_order)
    return probe.scan(end, edit, records, serial=True).sample


def chequered(
    image: tf.Tensor, batched: bool, cells: int, shades: np.ndarray | None = None
) -> np.ndarray:
    """Random chequers in the shape of `image`, the same each time. By default in its own shades."""
    array = image.numpy()
    image_shape = array.shape[1:] if batched else array.shape
    size = image_shape[:2]
    cells = min(cells, min(size) // 2)
    is_light = stretched(np.random.default_rng(0).random((cells, cells)) < 0.5, size)
    if len(image_shape) > 2:
        is_light = is_light[..., None]
    dark, light = (array.min(), array.max()) if shades is None else shades[:2]
    return np.broadcast_to(np.where(is_light, light, dark), array.shape).astype(array.dtype)


def left_behind(pairs: list[Pair]) -> int:
    """How many pairs repeat an earlier pair's mask or boxes, although their image has moved."""
    first_image_with: dict[bytes, np.ndarray] = {}
    count = 0
    for image, annotation in pairs:
        first = first_image_with.setdefault(annotation.astype(np.float32).tobytes(), image)
        count += _has_moved(first, image)
    return count


def _has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether an image has moved. Resizing does not count, nor padding at the right and bottom."""
    # `padded`, `in_place` and `flipped` are likenesses, each supposing that this is what happened.
    resized = stretched(before, after.shape)
    height, width = np.minimum(before.shape, after.shape)
    padded = likeness(before[:height, :width], after[:height, :width])
    in_place = np.fmax(likeness(resized, after), padded)
    # A photograph may be much like its mirror image, so look for a flip that fits even better.
    flipped = max(likeness(np.flip(resized, axis), after) for axis in (0, 1))
    return bool(in_place < MOVED or flipped > max(in_place + 0.03, 0.95))


def grey(image: np.ndarray) -> np.ndarray:
    return np.atleast_3d(image).mean(axis=2, dtype=np.float64)


def stretched(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A plane resized to `shape`, each pixel taking the nearest value."""
    return tf.image.resize(plane[..., None].astype(float), shape, "nearest").numpy()[..., 0]


def likeness(a: np.ndarray, b: np.ndarray) -> float:
    """The size of the correlation of two planes, from 0 to 1; NaN if one is flat."""
    with np.errstate(all="ignore"):
        return abs(np.corrcoef(a.ravel(), b.ravel())[0, 1])
