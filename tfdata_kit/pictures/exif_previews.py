"""The small preview that a camera stores in a photo's EXIF block.

It is read far faster than even a reduced decoding of the photo. But an editor may have
changed the photo and left the preview, so it only ever stands in until the photo is decoded.
"""

import io

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ..elements.images import UNREADABLE, LazyImage

_HEADER = len(b"Exif\0\0")  # which the block's offsets do not count


def embedded_preview(image: LazyImage) -> np.ndarray | None:
    """The preview's pixels, turned as the image's own are. None if there is none."""
    content = image.content
    if isinstance(content, np.ndarray):
        return None
    file = io.BytesIO(content) if isinstance(content, bytes) else content.path
    try:
        with Image.open(file, formats=["JPEG"]) as photo:
            exif = photo.getexif()
            place = exif.get_ifd(ExifTags.IFD.IFD1)
            start = _HEADER + place[ExifTags.Base.JpegIFOffset]
            data = photo.info["exif"][start : start + place[ExifTags.Base.JpegIFByteCount]]
        preview = Image.open(io.BytesIO(data), formats=["JPEG"]).convert("RGB")
        if not isinstance(content, bytes):
            preview.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(preview, in_place=True)
    except (*UNREADABLE, KeyError, TypeError):  # no such tags, or odd ones
        return None
    return np.asarray(preview)
