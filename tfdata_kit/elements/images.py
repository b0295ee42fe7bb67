"""Tell an image from other values, and decode it only when, and as far as, it is needed."""

import math
import os
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..file_types import file_type
from ..names import is_image_name
from .hints import Hints, Shape
from .image_files import (
    BadImage,
    Encoded,
    Size,
    decoded,
    opened,
    orientation,
    pixels_of,
    upright_size,
)
from .values import Value, as_text, is_numeric, only_object

_SEQUENCE_NAME = re.compile(
    r"(.*[/_.])?(tokens?|(token|input|word|type|segment)_ids|(attention|padding|input)_mask"
    r"|embeddings?|features?|logits)",
    re.IGNORECASE,
)
DIGIT_PIXELS = 28 * 28  # MNIST and its many relatives are stored flat, with no word of a shape
_SMALLEST_SQUARE = 8  # a side; fewer numbers are more likely a row of measurements
_SMALLEST_OBLONG = 16


@dataclass(frozen=True)
class PixelSummary:
    """The shape, type and range of an image's numbers."""

    shape: tuple[int, ...]
    dtype: str
    low: float
    high: float

    @classmethod
    def of(cls, pixels: np.ndarray) -> "PixelSummary":
        return cls(pixels.shape, str(pixels.dtype), float(pixels.min()), float(pixels.max()))


@dataclass(frozen=True, eq=False)
class LazyImage:
    """An array of [height, width, channels], an encoded image's bytes, or a file."""

    content: np.ndarray | Encoded
    original: PixelSummary | None = None  # set when `content` is a reduced copy

    @cached_property
    def size(self) -> Size:
        """Width and height. Of an encoded image, only the header is read."""
        if isinstance(self.content, np.ndarray):
            height, width = (self.original or self.content).shape[:2]
            return width, height
        with opened(self.content) as image:
            is_file = not isinstance(self.content, bytes)
            return upright_size(image.size, orientation(image)) if is_file else image.size

    @property
    def height_and_width(self) -> tuple[int, int]:
        """The size in NumPy's order."""
        return self.size[::-1]

    def is_readable(self) -> bool:
        """Whether its header can be read."""
        try:
            return min(self.size) > 0
        except BadImage:
            return False

    def pixels(self, at_least: int | None = None, *, keep_ids: bool = False) -> np.ndarray:
        """The array. A JPEG is decoded faster and smaller if a side of `at_least` will do.

        With `keep_ids`, a palette image gives its indices and not its colours.
        """
        if isinstance(self.content, np.ndarray):
            return self.content
        size = (at_least, at_least) if at_least else None
        return pixels_of(decoded(self.content, size), keep_ids=keep_ids)

    def reduced(self, side: int) -> "LazyImage":
        """This image, with rows and columns left out of an array that is far longer than `side`."""
        if not isinstance(self.content, np.ndarray) or max(self.size) < 2 * side:
            return self
        step = max(self.size) // side
        return LazyImage(self.content[::step, ::step].copy(), PixelSummary.of(self.content))


def encoded_image(content: object) -> LazyImage | None:
    """The image in a file or in a file's bytes. None for anything else."""
    if isinstance(content, bytes):
        kind = file_type(content)
        return LazyImage(content) if kind and kind.is_image else None
    return LazyImage(content) if isinstance(content, os.PathLike) else None


def image_of(value: object, shape: Shape = None) -> LazyImage | None:
    """The image that an array, raw bytes, encoded bytes or a file could be. None if none."""
    content = only_object(value)
    if encoded := encoded_image(content):
        return encoded
    if isinstance(content, bytes) and (shape is not None or as_text(content) is None):
        value = np.frombuffer(content, np.uint8)
    if not is_numeric(value) or not value.size:
        return None
    if value.ndim == 1:
        folded = _folded_shape(value.size, shape)
        return LazyImage(value.reshape(folded)) if folded else None
    array = value[..., None] if value.ndim == 2 else value
    is_image = array.ndim == 3 and array.shape[2] in (1, 3, 4) and min(array.shape[:2]) > 1
    return LazyImage(array) if is_image else None


def _folded_shape(length: int, shape: Shape) -> tuple[int, ...] | None:
    """The shape of a flat image: the given one, or else a grey or colour square."""
    if shape:
        # A shape that states its channels keeps them, as only three sizes are taken.
        candidates = [(*shape, channels)[:3] for channels in (1, 3, 4)]
    else:
        sides = {channels: math.isqrt(length // channels) for channels in (1, 3)}
        candidates = [(side, side, c) for c, side in sides.items() if side >= _SMALLEST_SQUARE]
    return next((candidate for candidate in candidates if math.prod(candidate) == length), None)


def is_sequence_name(name: str) -> bool:
    return bool(_SEQUENCE_NAME.fullmatch(name))


def evident_image(name: str, value: np.ndarray, hints: Hints) -> LazyImage | None:
    """Like `image_of`, but numbers are an image only on evidence, or if someone has said so."""
    image = image_of(value, hints.shape)
    if image is None or not isinstance(image.content, np.ndarray):
        return image
    if name == hints.image or (name == hints.usual_image and _is_drawable(image.content)):
        return image
    if is_sequence_name(name):
        return None
    if is_image_name(name) or _is_shaped_as_image(value, image.content, hints):
        return image
    return None


def _is_drawable(pixels: np.ndarray) -> bool:
    """Whether it is neither a narrow table of measurements, nor rows of token ids."""
    height, width, _ = pixels.shape
    is_tokens = pixels.dtype.kind == "i" and pixels.max() > 255
    return height == width or (min(height, width) >= _SMALLEST_SQUARE and not is_tokens)


def _is_shaped_as_image(value: np.ndarray, pixels: np.ndarray, hints: Hints) -> bool:
    """Unlike an embedding, a batch of tokens, or a window of 14 days by 4 measurements."""
    if value.ndim < 2:  # flat, or raw bytes
        return bool(hints.shape) or pixels.size == DIGIT_PIXELS
    height, width, _ = pixels.shape
    is_square = height == width >= _SMALLEST_SQUARE
    is_large = is_square or min(height, width) >= _SMALLEST_OBLONG
    if value.dtype == np.uint8:
        return is_large or value.ndim == 3
    return is_large if value.ndim == 3 else is_square


def evident_frames(name: str, value: Value, hints: Hints) -> list[LazyImage]:
    """The image that a feature holds, or each frame of a stack. Empty if it holds neither."""
    if not isinstance(value, np.ndarray):
        return []
    if image := evident_image(name, value, hints):
        return [image]
    if not value.size or not value.ndim:
        return []
    is_stack = value.dtype == object or (value.ndim > 2 and value.shape[2] >= _SMALLEST_SQUARE)
    if not is_stack or not evident_image(name, value[0, ...], hints):
        return []
    frames = (image_of(value[place, ...], hints.shape) for place in range(len(value)))
    return [frame for frame in frames if frame]
