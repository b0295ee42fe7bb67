"""Tell a batch from one example, by shapes and names."""

from collections.abc import Iterator

import numpy as np

from .hints import Hints
from .images import DIGIT_PIXELS, evident_image, is_sequence_name
from .sounds import is_sound
from .values import MOST_LISTED, ONLY_PART, Features, Value, is_numeric, is_one_hot, plain


def can_be_batch(features: Features) -> bool:
    """Whether every feature has the same number of rows."""
    lengths = {_row_count(value) for value in features.values()}
    return len(lengths) == 1 and 0 not in lengths


def _row_count(value: Value) -> int:
    is_scalar = isinstance(value, np.ndarray) and value.ndim == 0
    return 0 if is_scalar else len(value)


def is_batch(features: Features, hints: Hints) -> bool:
    """Whether the first axis counts examples. It does unless it is one example's own axis."""
    if not can_be_batch(features):
        return False
    if any(isinstance(value, list) for value in features.values()):  # a ragged batch
        return True
    rank = max(value.ndim for value in features.values())
    if rank == 1:
        # Unnamed integers may be one example's tokens. If not, a list still shows the batch truly.
        if all(name.isdigit() and value.dtype.kind == "i" for name, value in features.items()):
            return False
        return not any(_is_one_vector(name, features, hints) for name in features)
    if rank > 3 or any(_is_column(value) for value in features.values()):
        return True
    deepest = {name: value for name, value in features.items() if value.ndim == rank}
    if rank == 2 and len({value.shape for value in deepest.values()}) > 1:
        return True  # an image and its mask would have one shape
    return not any(_is_one_array(name, value, hints) for name, value in deepest.items())


def unbatched(batch: Features) -> Iterator[Features]:
    for row in zip(*batch.values(), strict=True):
        yield dict(zip(batch, map(plain, row), strict=True))


def _is_column(value: np.ndarray) -> bool:
    """Whether a value has a number or text for each example, and is not one's one-hot label."""
    if value.ndim != 1:
        return False
    return not (is_numeric(value) and len(value) >= MOST_LISTED and is_one_hot(value))


def _is_one_vector(name: str, features: Features, hints: Hints) -> bool:
    """Whether a vector is one example's pixels, tokens or sound, and not a batch of one column."""
    value = features[name]
    if not is_numeric(value):
        return False
    if list(features) == [ONLY_PART] or is_sequence_name(name) or is_sound(name, value):
        return True
    # Beside others of its length, it is more likely a table's column, such as `image_id`.
    return (len(features) == 1 or name == hints.image) and bool(evident_image(name, value, hints))


def _is_one_array(name: str, value: np.ndarray, hints: Hints) -> bool:
    """Whether a matrix or a 3-D array is one image or sound, and not a batch of smaller things."""
    if is_sound(name, value, hints.sample_rate):
        return True
    if is_sound(name, value[0], hints.sample_rate) or not evident_image(name, value, hints):
        return False
    height, width = value.shape[:2]
    may_be_flat_images = value.ndim == 2 and (width > 2 * height or width == DIGIT_PIXELS)
    return not (may_be_flat_images and evident_image(name, value[0], hints))
