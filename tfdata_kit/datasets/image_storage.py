"""How `convert` stores an image in a record, and how a parser reads it back."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..errors import KitError, counted
from ..file_types import file_type
from ..records.specs import Decoding, Field, Parser
from ..sources.image_files import as_pillow
from ..sources.plan import Column

JPEG_QUALITY = 95
ONE_STRING = Field("string", ())
_COLOUR_SPACES = {1: b"grayscale", 3: b"RGB", 4: b"RGBA"}
NO_IMAGES = "image_format= was given, but the source has no images. Leave it out."


class ImageStorage(NamedTuple):
    """How a column of images is stored."""

    form: str  # "raw", "png" or "jpeg"
    keeps_jpegs: bool = False  # a JPEG file that needs no change is stored as it is instead


def choose_storage(column: Column, from_files: bool, asked: str | None) -> ImageStorage:
    """`asked` is `image_format=`. Without it, image files stay compressed and the rest is raw."""
    if not (from_files and column.dtype == "uint8"):
        return ImageStorage(asked or "raw")
    keeps_jpegs = asked in (None, "jpeg") and column.shape[2] in (1, 3)
    return ImageStorage(asked or "png", keeps_jpegs)


def add_image_to_parser(
    parser: Parser, column: Column, storage: ImageStorage, taken: list[str]
) -> None:
    """Add to `parser` how the image `column` is read when it is stored so."""
    name, form = column.name, storage.form
    height, width, channels = column.shape
    fits = {"raw": True, "png": channels in _COLOUR_SPACES, "jpeg": channels in (1, 3)}[form]
    if form != "raw" and not (fits and column.dtype == "uint8"):
        raise KitError(
            f"{form.upper()} cannot hold {name!r}, which is {column.dtype} with "
            f"{counted(channels or 1, 'channel')}. Pass image_format='raw'."
        )
    if clash := set(taken) & set(_details(name, (1, 1, 1), form)):
        raise KitError(f"{clash.pop()!r} is needed for the image {name!r}. Rename that column.")
    parser.features[name] = ONE_STRING
    if form != "raw":
        parser.decodings[name] = Decoding("image", "uint8", column.shape, exact=storage.keeps_jpegs)
        return
    # Raw bytes do not say their shape, so a side that varies is read from the feature beside them.
    sides = (height or f"{name}/height", width or f"{name}/width")
    parser.features.update({side: Field("int64", ()) for side in sides if isinstance(side, str)})
    sizes = (*sides, channels or 1) if None in column.shape else ()
    parser.decodings[name] = Decoding("pixels", column.dtype, column.shape, sizes)


def _details(name: str, shape: tuple[Any, ...], form: str) -> dict[str, Any]:
    """The features that go beside an image, for readers who have no manifest."""
    details = dict(zip(("height", "width", "channels"), shape, strict=True))
    details |= {"format": form.encode(), "colorspace": _COLOUR_SPACES.get(shape[2], b"other")}
    return {f"{name}/{key}": value for key, value in details.items()}


def set_image_details(features: Any, name: str, shape: tuple[Any, ...], form: str) -> None:
    for key, value in _details(name, shape, form).items():
        kind = "bytes_list" if isinstance(value, bytes) else "int64_list"
        getattr(features[key], kind).value[:] = [value]


def image_bytes(pixels: np.ndarray, form: str) -> bytes:
    if form == "raw":
        return pixels.tobytes()
    file = io.BytesIO()
    as_pillow(pixels).save(file, form, quality=JPEG_QUALITY)
    return file.getvalue()


def photo_bytes(pixels: np.ndarray, file: str, storage: ImageStorage) -> tuple[bytes, str]:
    """An image's bytes and their format: the file's own if they give these very pixels.

    That one test rules out a photo that was turned or resized, and any that TensorFlow misreads.
    """
    data = Path(file).read_bytes() if storage.keeps_jpegs else b""
    found = file_type(data)
    if found and found.name == "JPEG":
        decoding = Decoding("image", "uint8", (None, None, pixels.shape[2]), exact=True)
        with suppress(tf.errors.InvalidArgumentError):
            if np.array_equal(decoding.apply(tf.constant(data), {}), pixels):
                return data, "jpeg"
    return image_bytes(pixels, storage.form), storage.form
