"""IDX files, as MNIST was first published."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import KitError
from .arrays import PixelRows, add_images, read_up_to
from .blocks import Rows
from .options import Layout, OnDamage
from .sniff import GZIP_ERRORS, open_bytes

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def read_idx(paths: list[Path], layout: Layout, damage: OnDamage, limit: int | None) -> Rows:
    """Image files, each with the file of labels that lies beside it or is listed with it."""
    shapes = {}
    for path in paths:
        with _opened(path) as file:
            shapes[path] = _idx_header(file, path)[0]
    images = [path for path in paths if len(shapes[path]) > 1]
    spare = [path for path in paths if len(shapes[path]) == 1]
    if not images:
        raise KitError(f"{paths[0]} holds only labels. Give the file of images, or their folder.")
    partners = {path: _labels_beside(path) for path in images}
    if len(images) == len(spare) == 1:
        partners = {images[0]: spare[0]}
    if stray := set(spare) - set(partners.values()):
        raise KitError(f"Cannot tell which images {min(stray)} labels. List just the two files.")
    rows = PixelRows()
    for path, partner in partners.items():
        labels = _idx_labels(partner) if partner and layout.label is not False else None
        with _opened(path) as file:
            add_images(rows, file, path, *_idx_header(file, path), labels, layout, damage, limit)
    return rows.source(images[0], damage)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with open_bytes(path) as file:
            yield file
    except GZIP_ERRORS as error:
        raise KitError(f"{path} is damaged gzip data ({error}). Fetch it again.") from None


def _idx_header(file: IO[bytes], path: Path) -> tuple[tuple[int, ...], np.dtype]:
    try:
        _, code, rank = struct.unpack(">HBB", file.read(4))
        return struct.unpack(f">{rank}I", file.read(4 * rank)), np.dtype(IDX_TYPES[code])
    except (struct.error, KeyError):
        raise KitError(f"{path} does not start with a whole IDX header. Fetch it again.") from None


def _labels_beside(path: Path) -> Path | None:
    name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels")).removesuffix(".gz")
    found = [path.with_name(name + suffix) for suffix in ("", ".gz")]
    return next((other for other in found if other != path and other.is_file()), None)


def _idx_labels(path: Path) -> np.ndarray:
    with _opened(path) as file:
        shape, dtype = _idx_header(file, path)
        data = read_up_to(file, math.prod(shape) * dtype.itemsize + 1)  # on to the gzip checksum
    if (count := len(data) // dtype.itemsize) < math.prod(shape):
        raise KitError(f"{path} ends after {count:,} of its {shape[0]:,} labels. Fetch it again.")
    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)
