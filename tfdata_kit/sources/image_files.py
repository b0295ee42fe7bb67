"""One image file: whether it is one, what it is like, and its pixels."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import KitError
from ..file_types import HEAD_BYTES, file_type

MAX_PIXELS = 80_000_000
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow's, by channels

# Not all that Pillow knows: some of its formats start other programs. HEIF needs a plug-in.
_FORMATS = ["PNG", "JPEG", "GIF", "BMP", "DIB", "WEBP", "TIFF", "PPM", "AVIF", "JPEG2000", "HEIF"]
_FORMATS += ["ICO", "TGA", "QOI", "PCX"]
# A file so named is an image or is damage. Those that cannot be read are thereby reported.
_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jpe|jf?if|pjpeg|mpo|gif|bmp|dib|webp|tiff?|p[bgpn]m|avif|jp2|j2k|hei[cf]|ico"
    r"|tga|qoi|pcx|jxl)",
    re.IGNORECASE,
)
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# A JPEG decodes only to a half, a quarter or an eighth. One that nearly reaches a size will do.
_NEARLY = 0.85

Size = tuple[int, int]  # width and height


class BadImage(KitError):
    """An image that cannot be read. The message is a clause that names it."""


def is_image_file(path: Path) -> bool:
    if _SUFFIX.fullmatch(path.suffix):
        return True
    with suppress(OSError), open(path, "rb") as file:
        found = file_type(file.read(HEAD_BYTES))
        return bool(found and found.is_image)
    return False


@dataclass(frozen=True)
class ImageInfo:
    """What an image is like when upright."""

    size: Size
    channels: int
    bits: int  # of one value: 8, 16 or 32
    pages: int


@dataclass(frozen=True)
class ImageFile:
    name: str  # as the user knows it: a path or a URL
    path: str  # of the file itself, or of its download
    failure: str = ""  # why there is no download

    @property
    def size(self) -> Size:
        return self.info().size

    def info(self) -> ImageInfo:
        """From the header alone, so an alpha channel counts even if it hides nothing."""
        with self._opened() as image:
            return _info_of(image)

    def open(self, at_least: Size | None = None) -> Image.Image:
        """The image, upright. A JPEG is decoded smaller and faster where `at_least` allows."""
        with self._opened() as image:
            if at_least:
                image.draft(None, at_least[::-1] if _is_sideways(image) else at_least)
            image.load()
            # Not `ImageOps.exif_transpose`, which also rewrites the tags and fails on odd ones.
            turn = _TURNS.get(_orientation(image))
            return image if turn is None else image.transpose(turn)

    def pixels(self, size: Size | None, at_least: Size | None = None) -> np.ndarray:
        """As [height, width, channels], with as few channels as hold it, resized to `size`."""
        if size:
            at_least = math.ceil(size[0] * _NEARLY), math.ceil(size[1] * _NEARLY)
        image = self.open(at_least)
        with self._errors_as_bad_image():
            if image.mode not in ("L", "RGB"):
                image = image.convert(_mode(image))
            if image.mode == "RGBA" and _is_opaque(image):
                was_grey = self.info().channels == 2  # grey and alpha
                image = image.convert("L" if was_grey else "RGB")
            if size and size != image.size:
                image = image.resize(size, Image.Resampling.BILINEAR)
            return np.atleast_3d(np.asarray(image))

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        if self.failure:
            raise BadImage(f"cannot fetch {self.name!r} ({self.failure})")
        Image.init()
        formats = [name for name in _FORMATS if name in Image.OPEN]
        with self._errors_as_bad_image(), open(self.path, "rb") as file:
            image = Image.open(file, formats=formats)
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            yield image

    @contextmanager
    def _errors_as_bad_image(self) -> Iterator[None]:
        try:
            yield
        except UnidentifiedImageError:
            raise BadImage(f"{self.name!r} {self._what_it_is()}") from None
        except (KitError, MemoryError):
            raise
        except Exception as error:  # Pillow's parsers raise nearly every kind for a bad file
            reason = getattr(error, "strerror", None) or error
            raise BadImage(f"cannot read the image {self.name!r} ({reason})") from None

    def _what_it_is(self) -> str:
        with open(self.path, "rb") as file:
            found = file_type(file.read(HEAD_BYTES))
        if found and found.name == "HEIC":
            return (
                "is a HEIC photo. Export it as JPEG, or install pillow-heif and call "
                "pillow_heif.register_heif_opener() first"
            )
        if found and not found.is_image:
            return f"is {found.description}, not an image"
        return "is empty" if not os.path.getsize(self.path) else "is not an image that can be read"


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """The image with so many channels. One that loses its alpha is laid on a plain ground."""
    if pixels.shape[2] == channels:
        return pixels
    if pixels.dtype != np.uint8:
        return np.repeat(pixels, channels, axis=2)
    image = as_pillow(pixels)
    if image.mode == "RGBA":
        visible = pixels[pixels[..., 3] > 0, :3]
        is_drawn_in_white = len(visible) > 0 and visible.min() >= 250
        ground = "black" if is_drawn_in_white else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    return np.atleast_3d(np.asarray(image.convert(_MODES[channels])))


def as_pillow(pixels: np.ndarray) -> Image.Image:
    """Pillow wants a grey image without its axis of channels."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _is_opaque(image: Image.Image) -> bool:
    least_alpha, _ = image.getchannel("A").getextrema()
    return least_alpha == 255


def _orientation(image: Image.Image) -> int:
    found = image.getexif().get(ExifTags.Base.Orientation)
    return found if isinstance(found, int) else 1


def _is_sideways(image: Image.Image) -> bool:
    # Pillow turns a TIFF upright itself, and reports its size so.
    return image.format != "TIFF" and _orientation(image) in _SIDEWAYS


def _bits(image: Image.Image) -> int:
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format != "TIFF"):
        return 16
    return 32 if image.mode in ("I", "F") else 8


def _is_grey(image: Image.Image) -> bool:
    return image.mode != "P" and Image.getmodebase(image.mode) == "L"


def _mode(image: Image.Image) -> str:
    if _bits(image) > 8:
        return "F"
    if image.has_transparency_data:
        return "RGBA"
    return "L" if _is_grey(image) else "RGB"


def _info_of(image: Image.Image) -> ImageInfo:
    size = (image.height, image.width) if _is_sideways(image) else image.size
    has_alpha = image.has_transparency_data and _bits(image) == 8
    # A phone's JPEG may carry a second picture, but that is a preview or a depth map.
    pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    colours = 1 if _is_grey(image) else 3
    return ImageInfo(size, colours + int(has_alpha), _bits(image), pages)
