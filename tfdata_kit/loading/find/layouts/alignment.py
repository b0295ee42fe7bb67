"""Keep boxes and masks on their objects, or warn that they may not be.

A photo is turned upright by its EXIF tag, but some tools draw on the pixels as they are stored.
Only the size that an annotation states can show which, and only after a quarter turn.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....elements.image_files import BadImage
from ....errors import counted
from ...log import Log
from ...media.images import Header, header
from .layout import Box, Record

_WELL_OUTSIDE = 0.05  # as a fraction of the image. Less is a slip of the hand, or rounding.
_UNREAD = Header(1, 1, 3, is_plain=False)


def aligned(records: list[Record], root: Path, log: Log) -> list[Record]:
    """The records, with every box in fractions of its upright image."""

    def warn(paths: list[str], doubt: str) -> None:
        if paths:
            named = ", ".join(paths[:3]) + (", ..." if paths[3:] else "")
            log.warn(f"In {counted(len(paths), 'image')} of {root} ({named}), {doubt}")

    in_pixels = [record for record in records if record.boxes and record.stated_size]
    masked = [record for record in records if record.mask]
    photos = {record.path: _header(root, record.path) for record in in_pixels + masked}

    # Where the size does not show it, the other photos tell what the labelling tool did.
    shown = {record.path: _is_drawn_upright(record, photos[record.path]) for record in in_pixels}
    tool_turns_photos = set(shown.values()) - {None} == {True}
    boxes = {}
    for record in in_pixels:
        is_upright = tool_turns_photos if shown[record.path] is None else shown[record.path]
        boxes[record.path] = _in_fractions(record, photos[record.path], bool(is_upright))
    warn(
        [path for path in shown if shown[path] is None and photos[path].orientation != 1],
        "the boxes may not lie on their objects: EXIF turns the photo, and nothing shows whether "
        "they were drawn before or after that. Check them with kit.browse.",
    )
    warn(
        [record.path for record in in_pixels if _has_swapped_size(record, photos[record.path])],
        "the boxes may not lie on their objects: the annotation has the height and the width "
        "swapped. Check them with kit.browse.",
    )
    warn(
        [record.path for record in masked if _turns_alone(record, photos[record.path], root)],
        "the mask may not lie on its object: EXIF turns the photo, but not the mask. Check it "
        "with kit.browse. If it is off, remove the photo's EXIF orientation.",
    )

    records = [
        replace(record, boxes=boxes[record.path]) if record.path in boxes else record
        for record in records
    ]
    warn(
        [record.path for record in records if any(map(_is_well_outside, record.boxes))],
        "a box reaches well outside the image, and was clipped. It may be in another format, or "
        "for another size. Check it with kit.browse.",
    )
    return records


def _header(root: Path, name: str) -> Header:
    try:
        return header(os.path.join(root, name))
    except (BadImage, OSError):
        return _UNREAD  # whoever opens it next reports the damage


def _is_drawn_upright(record: Record, photo: Header) -> bool | None:
    """None if the stated size would be the same either way."""
    height, width = record.stated_size or (0, 0)
    if photo.orientation < 5 or photo.height == photo.width or height == width:
        return None
    return (height > width) == (photo.height > photo.width)


def _has_swapped_size(record: Record, photo: Header) -> bool:
    is_swapped = record.stated_size == (photo.width, photo.height)
    return is_swapped and photo.width != photo.height and photo.orientation < 5


def _turns_alone(record: Record, photo: Header, root: Path) -> bool:
    """A quarter turn of an oblong photo is no doubt: its mask has the right size or is damage."""
    keeps_its_size = photo.orientation < 5 or photo.height == photo.width
    if photo.orientation == 1 or not keeps_its_size:
        return False
    return _header(root, str(record.mask)).orientation != photo.orientation


def _in_fractions(record: Record, photo: Header, is_upright: bool) -> Sequence[Box]:
    tag = 1 if is_upright else photo.orientation
    height, width = record.stated_size or (0, 0)
    if not height * width:
        height, width = (photo.width, photo.height) if tag >= 5 else (photo.height, photo.width)
    return [
        _turned((top / height, left / width, bottom / height, right / width), tag)
        for top, left, bottom, right in record.boxes
    ]


def _turned(box: Box, tag: int) -> Box:
    """Each EXIF turn swaps the axes or not, and then mirrors neither, one or both."""
    top, left, bottom, right = box
    if tag in (5, 6, 7, 8):
        top, left, bottom, right = left, top, right, bottom
    if tag in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if tag in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return top, left, bottom, right


def _is_well_outside(box: Box) -> bool:
    return min(box) < -_WELL_OUTSIDE or max(box) > 1 + _WELL_OUTSIDE
