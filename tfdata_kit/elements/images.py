"""Tell an image from other values, and decode it only when, and as far as, it is needed."""

import io
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from PIL import Image

from ..errors import KitError
from ..file_types import file_type
from ..names import is_image_name
from .hints import Shape
from .values import as_text, is_numeric, only_object

# What comes of opening bytes that begin like an image and are not one.
UNREADABLE = (KitError, OSError, ValueError, SyntaxError, Image.DecompressionBombError)

_SEQUENCE_NAME = re.compile(
    r"(.*[/_.])?(tokens?|(token|input|word|type|segment)_ids|(attention|padding|input)_mask"
    r"|embeddings?|logits)",
    re.IGNORECASE,
)
_DIGIT_PIXELS = 28 * 28  # a vector of this length is taken for a picture, however noisy
_LEAST_LIKENESS = 0.25  # the correlation of a picture's neighbouring rows
_SMALLEST_SIDE = 8  # a shorter flat vector is more likely a row of measurements


class UnopenedImage(Protocol):
    """An image file of a source. `sources` has the class, and may not be imported from here."""

    @property
    def name(self) -> str: ...

    @property
    def path(self) -> str: ...

    @property
    def size(self) -> tuple[int, int]: ...

    def open(self, at_least: tuple[int, int] | None = None) -> Image.Image: ...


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
    """An array of [height, width, channels], an encoded image's bytes, or a file.

    Bytes are not turned by their EXIF tag: TensorFlow's decoders do not turn them, and a record's
    boxes are measured on what those give.
    """

    content: np.ndarray | bytes | UnopenedImage
    original: PixelSummary | None = None  # set when `content` is a reduced copy

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height. Of an encoded image, only the header is read."""
        if isinstance(self.content, np.ndarray):
            height, width = (self.original or self.content).shape[:2]
            return width, height
        if isinstance(self.content, bytes):
            return Image.open(io.BytesIO(self.content)).size
        return self.content.size

    @property
    def height_and_width(self) -> tuple[int, int]:
        """The size in NumPy's order."""
        width, height = self.size
        return height, width

    def is_readable(self) -> bool:
        """Whether its header can be read."""
        try:
            return min(self.size) > 0
        except UNREADABLE:
            return False

    def pixels(self, at_least: int | None = None, *, keep_ids: bool = False) -> np.ndarray:
        """The array. A JPEG is decoded faster and smaller if a side of `at_least` will do.

        With `keep_ids`, a palette image gives its indices and not its colours.
        """
        if isinstance(self.content, np.ndarray):
            return self.content
        size = (at_least, at_least) if at_least else None
        if isinstance(self.content, bytes):
            image: Image.Image = Image.open(io.BytesIO(self.content))
            image.draft(None, size)
        else:
            image = self.content.open(size)
        return np.atleast_3d(np.asarray(_in_usual_mode(image, keep_ids)))

    def reduced(self, side: int) -> "LazyImage":
        """This image, with rows and columns left out of an array that is far longer than `side`."""
        if not isinstance(self.content, np.ndarray) or max(self.size) < 2 * side:
            return self
        step = max(self.size) // side
        return LazyImage(self.content[::step, ::step].copy(), PixelSummary.of(self.content))


def _in_usual_mode(image: Image.Image, keep_ids: bool) -> Image.Image:
    if keep_ids and image.mode in ("P", "L", "1"):
        return image
    if image.mode.startswith(("I", "F")):  # more than 8 bits, which converting would clip
        return image
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def encoded_image(content: Any) -> LazyImage | None:
    """The image in a file or in a file's bytes. None for anything else."""
    if isinstance(content, bytes):
        kind = file_type(content)
        return LazyImage(content) if kind and kind.is_image else None
    return LazyImage(content) if hasattr(content, "open") else None


def image_of(value: Any, shape: Shape = None) -> LazyImage | None:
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
        # The cut drops the guessed channels from a shape that has its own.
        candidates = [(*shape, channels)[:3] for channels in (1, 3, 4)]
    else:
        sides = {channels: math.isqrt(length // channels) for channels in (1, 3)}
        candidates = [(side, side, c) for c, side in sides.items() if side >= _SMALLEST_SIDE]
    return next((one for one in candidates if math.prod(one) == length), None)


def is_round_length(length: int) -> bool:
    """Whether people pad sequences, or cut batches, to this length: 256 or 100, but not 784."""
    return length % 100 == 0 or length.bit_count() == 1


def is_sequence_name(name: str) -> bool:
    return bool(_SEQUENCE_NAME.fullmatch(name))


def _is_sequence(name: str, value: Any) -> bool:
    """Whether numbers that could be laid out as an image are more likely tokens or an embedding."""
    if not is_numeric(value) or value.ndim not in (1, 2) or not value.size:
        return False
    if is_sequence_name(name):
        return True
    if is_image_name(name) or value.dtype == np.uint8:
        return False
    if value.ndim == 2:
        return value.dtype.kind == "i" and value.shape[0] != value.shape[1] and value.max() > 255
    if np.count_nonzero(value) == 1 and value.max() == 1:  # one-hot
        return True
    if value.dtype.kind == "i":
        return is_round_length(value.size) or value.max() > 255 or _is_noise(value)
    is_usual_length = value.size >= 256 and (value.size % 64 == 0 or value.size % 100 == 0)
    return is_usual_length and _is_noise(value)


def _is_noise(vector: np.ndarray) -> bool:
    """Whether a vector, folded into a square, has rows that are nothing like their neighbours."""
    shape = _folded_shape(vector.size, None)
    if shape is None or vector.size == _DIGIT_PIXELS:
        return False
    rows = np.nan_to_num(vector.astype(float), posinf=0, neginf=0).reshape(shape[0], -1)
    rows -= rows.mean()
    return bool((rows[1:] * rows[:-1]).sum() < _LEAST_LIKENESS * (rows**2).sum())


def likely_image(name: str, value: Any, shape: Shape = None) -> LazyImage | None:
    """Like `image_of`, for a feature that nobody has said is an image."""
    is_shape_known = shape is not None and not is_sequence_name(name)
    if not is_shape_known and _is_sequence(name, value):
        return None
    return image_of(value, shape)
