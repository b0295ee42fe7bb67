"""The small preview that a camera stores in a photo's EXIF block.

It is read far faster than even a reduced decoding of the photo. But an editor may have
changed the photo and left the preview, so it only ever stands in until the photo is decoded.
"""

import numpy as np
from PIL import ExifTags

from ..elements.image_files import BadImage, decoded, opened, orientation, pixels_of, upright
from ..elements.images import LazyImage

_HEADER = len(b"Exif\0\0")  # the block's offsets count from the end of this


def embedded_preview(image: LazyImage) -> np.ndarray | None:
    """The preview's pixels, turned as the image's own are. None if there is none."""
    content = image.content
    if isinstance(content, np.ndarray):
        return None
    try:
        with opened(content) as photo:
            if photo.format not in ("JPEG", "MPO"):  # to find a PNG's tags is to decode it
                return None
            tag = 1 if isinstance(content, bytes) else orientation(photo)
            place = photo.getexif().get_ifd(ExifTags.IFD.IFD1)
            start = _HEADER + place[ExifTags.Base.JpegIFOffset]
            data = photo.info["exif"][start : start + place[ExifTags.Base.JpegIFByteCount]]
        return pixels_of(upright(decoded(data), tag))
    except BadImage:  # no such tags, or odd ones
        return None
