"""One image: what its header says, and its pixels where TensorFlow's decoders would misread it."""

import math
import os
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...elements.image_files import (
    MAX_PIXELS,
    BadImage,
    opened,
    orientation,
    pixels_of,
    upright,
    upright_size,
)
from ...records.byte_formats import from_header
from ...records.schema import Column
from ...records.specs import NEARLY

# The ways to decode an image. TensorFlow's have `FROM_FILE` added if the cell is a path.
BY_PILLOW, AS_IT_IS, RESIZED = 0, 1, 2
FROM_FILE = 2

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow's, by channels
_HEAD_BYTES = 2048


class Header(NamedTuple):
    """What an image is like when upright."""

    height: int
    width: int
    channels: int
    bits: int  # of one value: 8, 16 or 32
    pages: int
    is_plain: bool  # an upright JPEG or an opaque 8-bit PNG, which TensorFlow decodes rightly


def way(is_plain: bool, is_resized: bool, is_file: bool) -> int:
    if not is_plain:
        return BY_PILLOW
    return (RESIZED if is_resized else AS_IT_IS) + FROM_FILE * is_file


def header(image: str | bytes) -> Header:
    """From a path or from bytes. The usual image takes a tenth of the time that Pillow would."""
    head = _head(image) if isinstance(image, str) else image[:_HEAD_BYTES]
    found = from_header(head)
    if found and found.dtype == "uint8" and found.shape and found.format in ("JPEG", "PNG"):
        height, width, channels = found.shape
        # These mark a turn, transparency or an animation. In a PNG they come before the data.
        is_marked = b"Exif" in head or b"eXIf" in head or b"tRNS" in head or b"acTL" in head
        is_whole = found.format == "JPEG" or b"IDAT" in head
        if is_whole and not is_marked and channels in (1, 3) and 0 < height * width <= MAX_PIXELS:
            return Header(height, width, channels, 8, 1, True)
    with opened(image) as picture:
        tag = orientation(picture)
        width, height = upright_size(picture.size, tag)
        bits = 16 if found and found.dtype == "uint16" else _bits(picture)
        # A phone's JPEG may carry a second picture, but that is a preview or a depth map.
        is_jpeg = picture.format in ("JPEG", "MPO")
        pages = 1 if is_jpeg else getattr(picture, "n_frames", 1)
        is_grey = picture.mode != "P" and Image.getmodebase(picture.mode) == "L"
        channels = 1 if is_grey else 3
        if picture.has_transparency_data and pixels_of(picture)[..., 3:].min(initial=255) < 255:
            channels = 4
        is_plain = is_jpeg and tag == 1 and picture.mode in ("L", "RGB")
        return Header(height, width, channels, bits, pages, is_plain)


def _head(path: str) -> bytes:
    file = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))  # twice as quick as `open`
    try:
        return os.read(file, _HEAD_BYTES)
    finally:
        os.close(file)


def _bits(picture: Any) -> int:
    if picture.mode.startswith("I;16") or (picture.mode == "I" and picture.format != "TIFF"):
        return 16
    if picture.mode in ("I", "F"):
        return 32
    if picture.format == "TIFF" and max(picture.tag_v2.get(258, [8])) > 8:  # its bits per sample
        raise BadImage("is a 16-bit colour TIFF, which would lose half its bits. Save it as PNG")
    return 8


def pixels(image: str | bytes, column: Column) -> np.ndarray:
    """The image upright, with the type and shape of its column."""
    height, width, channels = column.shape
    size = (width, height) if width and height else None
    with opened(image) as picture:
        tag = orientation(picture)
        if size:
            picture.draft(None, upright_size(tuple(math.ceil(side * NEARLY) for side in size), tag))  # type: ignore[arg-type]
        is_deep_colour = column.dtype == "float32" and _bits(picture) == 8  # Pillow drops 8 bits
        found = _deep_png(image) if is_deep_colour else None
        if found is None:
            found = pixels_of(upright(picture, tag), keep_ids=column.media == "mask")
    if column.media == "mask":
        return _resized(_ids(found), size, Image.Resampling.NEAREST).astype(column.dtype)
    found = _resized(
        _with_channels(found, channels or found.shape[2]), size, Image.Resampling.BILINEAR
    )
    return found.astype(column.dtype, copy=False)


def _deep_png(image: str | bytes) -> np.ndarray:
    import tensorflow as tf

    data = tf.io.read_file(os.fsencode(image)) if isinstance(image, str) else image
    return tf.io.decode_png(data, dtype=tf.uint16).numpy()


def _ids(mask: np.ndarray) -> np.ndarray:
    colours = mask[..., :3]
    if (colours != colours[..., :1]).any():
        raise BadImage("has colours, not ids. Save the mask as a grey or a palette PNG")
    return (mask[..., :1] != 0 if mask.dtype == bool else mask[..., :1]).astype(np.int32)


def _with_channels(found: np.ndarray, channels: int) -> np.ndarray:
    """An image that loses its alpha is laid on a plain ground."""
    if found.shape[2] == channels:
        return found
    if found.dtype != np.uint8:
        colours = found[..., :3] if found.shape[2] > 2 else found[..., :1]
        grey = colours.mean(axis=2, keepdims=True)
        return colours if colours.shape[2] == channels else grey.repeat(channels, axis=2)
    image = as_pillow(found)
    if image.mode == "RGBA":
        visible = found[found[..., 3] > 0, :3]
        is_drawn_in_white = len(visible) > 0 and visible.min() >= 250
        ground = "black" if is_drawn_in_white else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    return np.atleast_3d(np.asarray(image.convert(_MODES[channels])))


def _resized(found: np.ndarray, size: Any, method: Image.Resampling) -> np.ndarray:
    if size in (None, found.shape[1::-1]):
        return found
    if found.dtype == np.uint8:
        return np.atleast_3d(np.asarray(as_pillow(found).resize(size, method)))
    layers = np.moveaxis(found.astype(np.float32), 2, 0)  # Pillow has floats only in grey
    return np.dstack([np.asarray(Image.fromarray(layer).resize(size, method)) for layer in layers])


def as_pillow(found: np.ndarray) -> Image.Image:
    """Pillow wants a grey image without its axis of channels."""
    return Image.fromarray(found[..., 0] if found.shape[2] == 1 else found)
