"""One image: what its header says, and its pixels where TensorFlow's decoders would misread it."""

import math
import os
import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...elements.image_files import (
    MAX_PIXELS,
    BadImage,
    Size,
    opened,
    orientation,
    pixels_of,
    upright,
    upright_size,
)
from ...records.byte_formats import from_header
from ...records.schema import Column
from ...records.specs import LEAST_SHARE_OF_SIZE
from .mask_ids import mask_ids

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's, by channels
_JPEG_FORMATS = ("JPEG", "MPO")  # a phone's MPO adds a preview or a depth map, which is no page
_BITS_PER_SAMPLE = 258  # TIFF's tag
_HEAD_BYTES = 2048
_PNG_EXTRAS = re.compile(rb"Exif|eXIf|tRNS|acTL")
_PNG_TYPE, _GREY_8_BIT = slice(24, 26), b"\x08\x00"  # the bit depth, and the colour type


class Decoder(IntEnum):
    """How an image is decoded: by Pillow, or by TensorFlow from the cell's bytes or its file."""

    PILLOW = 0
    BYTES = 1
    BYTES_RESIZED = 2
    FILE = 3
    FILE_RESIZED = 4

    @property
    def reads_a_file(self) -> bool:
        return self in (Decoder.FILE, Decoder.FILE_RESIZED)

    @property
    def resizes(self) -> bool:
        return self in (Decoder.BYTES_RESIZED, Decoder.FILE_RESIZED)


class Header(NamedTuple):
    """What an image is like when upright."""

    height: int
    width: int
    channels: int  # 1 or 3, not counting alpha
    is_plain: bool  # an upright JPEG or an opaque 8-bit PNG, which TensorFlow decodes rightly
    is_jpeg: bool = False
    is_translucent: bool = False
    bits: int = 8  # of one value: 8, 16 or 32
    pages: int = 1
    orientation: int = 1  # the EXIF tag, of which 1 means that it is stored upright
    is_plain_grey_png: bool = False  # of 8 bits, so that TensorFlow gives a mask's ids
    is_cmyk: bool = False  # which TensorFlow can decode to RGB, but not to grey


def header(image: str | bytes) -> Header:
    """From a path or from bytes. The usual image takes a tenth of the time that Pillow would."""
    head = _head(image) if isinstance(image, str) else image[:_HEAD_BYTES]
    stated = from_header(head)
    if stated and stated.dtype == "uint8" and stated.shape and stated.format in ("JPEG", "PNG"):
        height, width, channels = stated.shape
        is_png = stated.format == "PNG"
        is_plain = _is_plain_png(head) if is_png else b"Exif" not in head
        if is_plain and channels in (1, 3) and 0 < height * width <= MAX_PIXELS:
            is_grey_png = is_png and head[_PNG_TYPE] == _GREY_8_BIT
            return Header(
                height,
                width,
                channels,
                is_plain=True,
                is_jpeg=not is_png,
                is_plain_grey_png=is_grey_png,
                is_cmyk=stated.is_cmyk,
            )
    with opened(image) as picture:
        tag = orientation(picture)
        width, height = upright_size(picture.size, tag)
        is_jpeg = picture.format in _JPEG_FORMATS
        is_grey = picture.mode != "P" and Image.getmodebase(picture.mode) == "L"
        return Header(
            height,
            width,
            channels=1 if is_grey else 3,
            is_plain=is_jpeg and tag == 1 and picture.mode in ("L", "RGB"),
            is_jpeg=is_jpeg,
            bits=16 if stated and stated.dtype == "uint16" else _bits(picture),
            pages=1 if is_jpeg else getattr(picture, "n_frames", 1),
            is_translucent=_is_translucent(picture),
            orientation=tag,
        )


def _is_plain_png(head: bytes) -> bool:
    """Whether its pixels begin here, and no chunk here gives a turn, transparency or animation."""
    before, pixels_mark, after = head.partition(b"IDAT")
    return bool(pixels_mark) and not _PNG_EXTRAS.search(before) and b"eXIf" not in after


def _is_translucent(picture: Image.Image) -> bool:
    return picture.has_transparency_data and bool((pixels_of(picture)[..., 3:] < 255).any())


def _head(path: str) -> bytes:
    file = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))  # twice as quick as `open`
    try:
        return os.read(file, _HEAD_BYTES)
    finally:
        os.close(file)


def _bits(picture: Image.Image) -> int:
    if picture.mode.startswith("I;16") or (picture.mode == "I" and picture.format != "TIFF"):
        return 16
    if picture.mode in ("I", "F"):
        return 32
    if max(getattr(picture, "tag_v2", {}).get(_BITS_PER_SAMPLE, [8])) > 8:
        raise BadImage("is a 16-bit colour TIFF, which would lose half its bits. Save it as PNG")
    return 8


def pixels(image: str | bytes, column: Column) -> np.ndarray:
    """The image upright, with the type and shape of its column."""
    height, width, channels = column.shape
    size = (width, height) if width and height else None
    if column.media == "mask":
        ids = _mask(image)
        return (_nearest(ids, size) if size else ids).astype(column.dtype)
    with opened(image) as picture:
        tag = orientation(picture)
        if size:
            nearly = (
                math.ceil(size[0] * LEAST_SHARE_OF_SIZE),
                math.ceil(size[1] * LEAST_SHARE_OF_SIZE),
            )
            picture.draft(None, upright_size(nearly, tag))
        # Pillow reads a 16-bit colour PNG as if it had 8 bits.
        is_deep_colour = column.dtype == "float32" and _bits(picture) == 8
        values = _deep_png(image) if is_deep_colour else pixels_of(upright(picture, tag))
    values = _with_channels(values, channels or values.shape[2])
    return _resized(values, size).astype(column.dtype, copy=False)


def _mask(image: str | bytes) -> np.ndarray:
    with opened(image) as picture:
        values = pixels_of(upright(picture, orientation(picture)), keep_ids=True)
        is_jpeg = picture.format in _JPEG_FORMATS
    return mask_ids(values, is_jpeg)


def _nearest(ids: np.ndarray, size: Size) -> np.ndarray:
    """The pixels that `tf.image.resize` takes, in its own float32, so that the two agree."""
    for axis, wanted in enumerate(size[::-1]):
        middles = np.arange(wanted, dtype=np.float32) + np.float32(0.5)
        scale = np.float32(ids.shape[axis]) / np.float32(wanted)
        ids = ids.take((middles * scale).astype(int), axis, mode="clip")
    return ids


def _deep_png(image: str | bytes) -> np.ndarray:
    import tensorflow as tf

    data = tf.io.read_file(os.fsencode(image)) if isinstance(image, str) else image
    return tf.io.decode_png(data, dtype=tf.uint16).numpy()


def _with_channels(values: np.ndarray, channels: int) -> np.ndarray:
    """An image that loses its alpha is laid on a plain background."""
    if values.shape[2] == channels:
        return values
    if values.dtype != np.uint8:
        colours = values[..., :3] if values.shape[2] > 2 else values[..., :1]
        grey = colours.mean(axis=2, keepdims=True)
        return colours if colours.shape[2] == channels else grey.repeat(channels, axis=2)
    image = as_pillow(values)
    if image.mode == "RGBA":
        visible = values[values[..., 3] > 0, :3]
        is_drawn_in_white = len(visible) > 0 and visible.min() >= 250
        background = "black" if is_drawn_in_white else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), image)
    return np.atleast_3d(np.asarray(image.convert(_MODES[channels])))


def _resized(values: np.ndarray, size: Size | None) -> np.ndarray:
    method = Image.Resampling.BILINEAR
    if size is None or size == (values.shape[1], values.shape[0]):
        return values
    if values.dtype == np.uint8:
        return np.atleast_3d(np.asarray(as_pillow(values).resize(size, method)))
    layers = np.moveaxis(values.astype(np.float32), 2, 0)  # Pillow has floats only in grey
    return np.dstack([np.asarray(Image.fromarray(layer).resize(size, method)) for layer in layers])


def as_pillow(values: np.ndarray) -> Image.Image:
    """Pillow wants a grey image without its axis of channels."""
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
