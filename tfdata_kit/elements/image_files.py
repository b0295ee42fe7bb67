"""The one place where an image's file, or its bytes, is opened."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import KitError
from ..file_types import HEAD_BYTES, file_type

MAX_PIXELS = 80_000_000

# Not all that Pillow knows: some of its formats start other programs. HEIF needs a plug-in.
_FORMATS = "JPEG PNG GIF BMP DIB WEBP TIFF PPM AVIF JPEG2000 HEIF ICO TGA QOI PCX"
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Encoded = bytes | str | os.PathLike  # an image's bytes, or its file
Size = tuple[int, int]  # width and height


class BadImage(KitError):
    """An image that cannot be read. The message follows the image's name: "is empty"."""


@contextmanager
def opened(image: Encoded) -> Iterator[Image.Image]:
    """The image with only its header read. Whatever fails while it is open raises `BadImage`."""
    Image.init()
    formats = [name for name in _FORMATS.split() if name in Image.OPEN]
    try:
        with io.BytesIO(image) if isinstance(image, bytes) else open(image, "rb") as file:
            head = file.read(HEAD_BYTES)
            picture = Image.open(file, formats=formats)
            if picture.width * picture.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            yield picture
    except UnidentifiedImageError:
        raise BadImage(_what_it_is(head)) from None
    except (KitError, MemoryError):
        raise
    except Exception as error:  # Pillow's parsers raise nearly every kind for a bad file
        raise BadImage(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _what_it_is(head: bytes) -> str:
    kind = file_type(head)
    if kind is None:
        return "is not an image that can be read" if head else "is empty"
    if kind.name == "HEIC":
        return (
            "is a HEIC photo. Export it as JPEG, or install pillow-heif and call "
            "pillow_heif.register_heif_opener() first"
        )
    if kind.is_image:
        return "cannot be read: its header is damaged"
    return f"is {kind.description}, not an image"


def orientation(image: Image.Image) -> int:
    """The EXIF tag of an open image: 1 is upright, and 5 to 8 lie on their side."""
    # Pillow turns a TIFF upright itself, and reports its size so. Asked for tags that its
    # header lacks, it would decode a whole PNG to look further.
    if image.format == "TIFF" or "exif" not in image.info:
        return 1
    tag = image.getexif().get(ExifTags.Base.Orientation)
    return tag if tag in _TURNS else 1


def upright(image: Image.Image, tag: int) -> Image.Image:
    """Not `ImageOps.exif_transpose`, which also rewrites the tags and fails on odd ones."""
    return image.transpose(_TURNS[tag]) if tag in _TURNS else image


def upright_size(size: Size, tag: int) -> Size:
    return size[::-1] if tag >= 5 else size


def decoded(image: Encoded, at_least: Size | None = None) -> Image.Image:
    """A JPEG is decoded smaller and faster where `at_least` allows.

    A file is turned upright. Bytes are not: TensorFlow's decoders do not turn them, and a record's
    boxes are measured on what those give.
    """
    with opened(image) as picture:
        tag = 1 if isinstance(image, bytes) else orientation(picture)
        picture.draft(None, at_least and upright_size(at_least, tag))
        picture.load()
        return upright(picture, tag)


def pixels_of(image: Image.Image, *, keep_ids: bool = False) -> np.ndarray:
    """As [height, width, 1, 3 or 4]. With `keep_ids`, a palette gives indices and not colours."""
    is_deep = image.mode.startswith(("I", "F"))  # more than 8 bits, which converting would clip
    if is_deep or (keep_ids and image.mode in ("P", "L", "1")):
        mode = image.mode
    elif image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = "L" if image.mode in ("L", "1") else "RGB"
    return np.atleast_3d(np.asarray(image if mode == image.mode else image.convert(mode)))
