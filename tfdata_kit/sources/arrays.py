"""Images that come as arrays of numbers: what IDX, NPZ and pixel CSV files share."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import KitError
from ..records.values import TOLERANCE
from .blocks import BLOCK_BYTES, Block, Column, Rows, Spool
from .options import Layout, OnDamage


class PixelRows:
    """Collects flat images and their labels. Labels that are text become numbered classes."""

    def __init__(self) -> None:
        self.spool = Spool()
        self._dtype = "uint8"
        self._classes: dict[str, int] = {}  # in the order met
        self._form: tuple[Path, tuple[int, ...], str] | None = None

    def add(
        self, path: Path, shape: tuple[int, ...], pixels: np.ndarray, labels: np.ndarray | None
    ) -> None:
        kind = "no" if labels is None else "text" if labels.dtype.kind in "OU" else "numbered"
        self._form = first, *form = self._form or (path, shape, kind)
        if form != [shape, kind]:
            raise KitError(
                f"{first} has images of shape {form[0]} with {form[1]} labels, but {path} has "
                f"{shape} with {kind} labels. Load them one at a time."
            )
        if pixels.dtype != np.uint8:
            self._dtype = "float32"
        rows = np.zeros(len(pixels), [("image", pixels.dtype, pixels.shape[1:]), ("label", "i8")])
        rows["image"] = pixels
        if labels is not None:
            rows["label"] = [*map(self._number, labels.tolist())] if kind == "text" else labels
        self.spool.add(rows)

    def _number(self, name: str) -> int:
        return self._classes.setdefault(name, len(self._classes))

    def source(self, path: Path, damage: OnDamage) -> Rows:
        if not self._form:
            raise damage.nothing_left(path)
        _, shape, kind = self._form
        dtype, names = self._dtype, class_order(self._classes)
        renumbered = np.argsort([self._classes[name] for name in names]).astype(np.int64)

        def finish(rows: np.ndarray) -> Block:
            block = {"image": rows["image"].astype(dtype, copy=False).reshape(-1, *shape)}
            if kind != "no":
                block["label"] = renumbered[rows["label"]] if names else rows["label"]
            return block

        columns = [Column("image", dtype, shape), *[Column("label", "int64")] * (kind != "no")]
        return Rows(columns, self.spool, finish, names or None)


def class_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, as Keras numbers classes, except that 2 comes before 10."""
    names = sorted(set(names))
    return sorted(names, key=int) if all(map(str.isdecimal, names)) else names


def image_shape(pixels: int, asked: tuple[int, ...] | None) -> tuple[int, ...] | None:
    """The shape of an image of so many values: the one asked for, a grey square, or None."""
    side = math.isqrt(max(pixels, 0))
    shape = (*asked, 1)[:3] if asked else (side, side, 1)
    return tuple(map(int, shape)) if pixels > 0 and math.prod(shape) == pixels else None


def unfit(values: np.ndarray) -> np.ndarray:
    """Where a value is no pixel: not a finite number, or one that float32 would move."""
    with np.errstate(over="ignore", invalid="ignore"):
        return ~(np.abs(values.astype(np.float32) - values) <= TOLERANCE)


def narrow(values: np.ndarray) -> np.ndarray:
    """As uint8 if all the values are whole and from 0 to 255, or else as float32."""
    with np.errstate(invalid="ignore"):
        small = values.astype(np.uint8)
    return small if np.array_equal(small, values) else values.astype(np.float32)


def add_images(
    rows: PixelRows,
    file: IO[bytes],
    path: Path,
    dims: tuple[int, ...],
    dtype: np.dtype,
    labels: np.ndarray | None,
    layout: Layout,
    damage: OnDamage,
    limit: int | None,
) -> None:
    """Add the images that follow in `file`, a few megabytes at a time."""
    size = math.prod(dims[1:])
    shape = image_shape(size, layout.shape or (dims[1:] if len(dims) in (3, 4) else None))
    if shape is None or len(dims) < 2 or (shape[2] > 4 and not layout.shape):
        raise KitError(
            f"{path} holds an array of shape {dims}, but images are (count, height, width) or "
            "(count, height, width, channels). For flat rows, pass a shape= that fits them."
        )
    classes = None if labels is None else _classes(labels, dims[0], path)
    count = min(dims[0], max(0, limit - rows.spool.rows)) if limit else dims[0]
    step = max(1, BLOCK_BYTES // (size * dtype.itemsize))
    for start in range(0, count, step):
        wanted = min(step, count - start)
        data = read_up_to(file, wanted * size * dtype.itemsize)
        whole = len(data) // (size * dtype.itemsize)
        pixels = np.frombuffer(data, dtype, whole * size).reshape(whole, size)
        good = np.ones(whole, bool) if dtype == np.uint8 else ~unfit(pixels).any(axis=1)
        for row in np.flatnonzero(~good):
            value = pixels[row][unfit(pixels[row])][0]
            damage.found(f"{path}, image {start + row}: expected a pixel, found {value}.")
        pixels = pixels[good].astype(np.float32) if dtype.kind == "f" else narrow(pixels[good])
        if len(pixels):
            kept = None if classes is None else classes[start : start + whole][good]
            rows.add(path, shape, pixels, kept)
        if whole < wanted:
            message = f"{path} ends after {start + whole:,} of its {dims[0]:,} images."
            damage.found(message, dims[0] - start - whole)
            return
    if not limit and file.read(1):  # reaching the end is also what checks a gzip checksum
        raise KitError(f"{path} goes on after the {dims[0]:,} images that its header declares.")


def read_up_to(file: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes, including all that precede a break in compressed data."""
    parts = []
    with suppress(EOFError):
        while size and (part := file.read1(min(size, BLOCK_BYTES))):  # type: ignore[attr-defined]
            parts.append(part)
            size -= len(part)
    return b"".join(parts)


def _classes(labels: np.ndarray, count: int, path: Path) -> np.ndarray:
    if labels.shape not in ((count,), (count, 1)):
        raise KitError(
            f"{path} has {count:,} images, but labels of shape {labels.shape}. Give one class "
            "for each image, or pass label=False."
        )
    labels = labels.reshape(-1)
    if labels.dtype.kind in "US":
        return labels.astype(str)
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int64)
    if not np.array_equal(whole, labels):
        odd = int(np.argmax(whole != labels))
        raise KitError(f"{path}, image {odd}: expected a whole label, found {labels[odd]}.")
    return whole
