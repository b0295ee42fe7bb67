"""Give each record a number that only its exact copies share, or find it blank or damaged."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ..elements import Roles, items_of, plain
from ..elements.image_files import BadImage, Encoded, opened, orientation, pixels_of, upright
from ..elements.images import encoded_image, image_of
from ..elements.values import Features, classes_in
from ..loading.cells import as_text
from ..loading.chunks import NAME, cells_of
from ..loading.content import image_key, pixels_key
from ..loading.preview import Named
from .annotations import packed_boxes, packed_mask
from .likeness import thumbnail_of

_LEAST_SIDE = 64  # a JPEG is decoded at about this size, which is far quicker than in full
_FAINTEST = 2  # grey levels, by which saving may vary a plain colour

SCHEMA = {
    "name": pl.String,
    "label": pl.Binary,  # its digits or its text; empty if it has none
    "rest": pl.UInt64,  # a hash of the columns that the fingerprint leaves out
    "fingerprint": pl.UInt64,
    "thumbnail": pl.Binary,
    "boxes": pl.Binary,
    "mask": pl.Binary,
    "kind": pl.String,  # of its fault. A record that has one is compared with no other
    "detail": pl.String,
}


class _ImageFacts(NamedTuple):
    """The last columns of `SCHEMA`, in its order."""

    fingerprint: int = 0
    thumbnail: bytes | None = None
    boxes: bytes | None = None
    mask: bytes | None = None
    kind: str | None = None
    detail: str | None = None


def of_images(rest: list[str], roles: Roles, records: list[Named]) -> pl.DataFrame:
    """Each image is decoded once, for its fingerprint, its thumbnail and its faults."""
    rows = []
    for name, record in records:
        label = _label_text(record.get(roles.label or "", b""))
        rest_hash = hash(tuple(str(np.asarray(record[column]).tolist()) for column in rest))
        rows.append((name, label, abs(rest_hash), *_of_image(roles, record)))
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _label_text(label: object) -> bytes:
    return ", ".join(sorted(map(str, classes_in(plain(label))))).encode()


def _of_image(roles: Roles, record: Features) -> _ImageFacts:
    # A flat image may need the height and the width that its record gives.
    image = image_of(plain(record[str(roles.image)])) or items_of(record, batched=False)[0].image
    if image is None:
        return _ImageFacts(kind="damaged", detail=f"its {roles.image} is not an image")
    try:
        pixels, fingerprint, thumbnail = _decoded(image.content)
    except BadImage as error:
        return _ImageFacts(kind="damaged", detail=f"the image {error}")
    try:
        mask = _mask_ids(record[roles.mask]) if roles.mask else None
    except BadImage as error:
        return _ImageFacts(kind="damaged", detail=f"the mask {error}")

    tolerance = _FAINTEST if pixels.dtype == np.uint8 else 0
    # A few of the pixels are looked at first, which settles it for most images.
    if _spread(pixels[::8, ::8]) <= tolerance and _spread(pixels) <= tolerance:
        return _ImageFacts(kind="blank", detail="the image is all one colour")
    boxes = None
    if roles.boxes:
        boxes = packed_boxes(items_of(record, batched=False)[0].boxes, image.size)
    return _ImageFacts(fingerprint, thumbnail, boxes, None if mask is None else packed_mask(mask))


def _decoded(image: np.ndarray | Encoded) -> tuple[np.ndarray, int, bytes]:
    """Its pixels, perhaps at a smaller size; the key that dealing goes by; and its thumbnail."""
    if isinstance(image, np.ndarray):
        return image, pixels_key(image), thumbnail_of(image).tobytes()
    try:
        data = image if isinstance(image, bytes) else Path(image).read_bytes()
    except OSError as error:
        raise BadImage(f"cannot be read: {error.strerror}") from None
    with opened(data) as picture:
        # The box leaves out the padding of a JPEG that is decoded smaller.
        _, box = picture.draft(None, (_LEAST_SIDE, _LEAST_SIDE)) or (None, None)
        pixels, tag = pixels_of(picture), orientation(picture)
    key = image_key(data, pixels if tag == 1 else None)
    return pixels, key, upright(thumbnail_of(pixels, box), tag).tobytes()


def _mask_ids(mask: object) -> np.ndarray | None:
    if encoded := encoded_image(mask):
        return encoded.pixels(keep_ids=True)
    return mask if isinstance(mask, np.ndarray) and mask.ndim in (2, 3) else None


def _spread(pixels: np.ndarray) -> float:
    return np.ptp(pixels.reshape(-1, pixels.shape[2]).astype(np.float32), axis=0).max()


def of_rows(columns: list[str], ids: list[str], roles: Roles, rows: pl.DataFrame) -> pl.DataFrame:
    """By the values in `columns`, whichever types a source gave them."""
    cells = _comparable_columns(columns, rows)
    is_blank = pl.Series(np.all([_is_empty(column, bool(roles.sound)) for column in cells], axis=0))
    labels = pl.Series([b""] * len(rows))
    if roles.label:
        labels = _comparable(cells_of(rows, roles.label))
    if labels.dtype == pl.List:
        labels = pl.Series(map(_label_text, labels.to_list()))
    detail = "the sound is silent" if roles.sound else "it has no values"
    return pl.select(
        name=rows[NAME],
        label=labels,
        rest=row_hashes(ids, rows) if ids else pl.lit(0, pl.UInt64),
        fingerprint=cells.hash_rows(),
        kind=pl.when(is_blank).then(pl.lit("blank")),
        detail=pl.when(is_blank).then(pl.lit(detail)),
    )


def row_hashes(columns: list[str], rows: pl.DataFrame) -> pl.Series:
    return _comparable_columns(columns, rows).hash_rows()


def _comparable_columns(columns: list[str], rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {str(at): _comparable(cells_of(rows, name)) for at, name in enumerate(columns)}
    )


def _comparable(cells: pl.Series) -> pl.Series:
    """Single values as their text, so that 1 is 1.0, and a float32's 0.1 is a float64's."""
    if cells.dtype.is_nested():
        return cells.arr.to_list() if cells.dtype == pl.Array else cells
    texts = as_text(cells)
    texts = texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts.str.strip_chars()
    return texts.cast(pl.Binary).fill_null(b"")


def _is_empty(cells: pl.Series, is_sound: bool) -> pl.Series:
    if cells.dtype == pl.Binary:
        return cells.bin.size() == 0
    if is_sound:
        return (cells.list.max() == cells.list.min()).fill_null(True)
    return cells.list.len() == 0
