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
from .arrays import ArrayTable, StoredArray, label_column, pixels_kind
from .options import Options
from .streams import GZIP_ERRORS, open_bytes, read_up_to
from .tables import Kind

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}  # by the header's code


def open_idx(path: Path, neighbours: list[Path], options: Options) -> ArrayTable | None:
    """A file of images with its labels. None for a file of labels, which its images bring along.

    `neighbours` are the files of the same split.
    """
    partners = _partners(neighbours)
    if path not in partners:
        return None
    stored = _stored_array(path)
    kinds: dict[str, Kind] = {"image": pixels_kind(str(path), stored.dims, stored.dtype, options)}
    beside = {}
    partner = partners[path]
    if partner and options.label is not False:
        beside["label"], kinds["label"] = label_column(_labels(partner), stored.dims[0], path)
    return ArrayTable(path, stored, kinds, beside)


def _partners(paths: list[Path]) -> dict[Path, Path | None]:
    """Each file of images, with the file of labels that lies beside it or is listed with it."""
    images = [path for path in paths if len(_stored_array(path).dims) > 1]
    labels = [path for path in paths if path not in images]
    if not images:
        raise KitError(f"{paths[0]} holds only labels. Give the file of images, or their folder.")
    if len(images) == len(labels) == 1:
        return {images[0]: labels[0]}
    partners = {path: _labels_beside(path) for path in images}
    if stray := set(labels) - set(partners.values()):
        raise KitError(f"Cannot tell which images {min(stray)} labels. List just the two files.")
    return partners


def _labels_beside(path: Path) -> Path | None:
    name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels")).removesuffix(".gz")
    found = [path.with_name(name + suffix) for suffix in ("", ".gz")]
    return next((other for other in found if other != path and other.is_file()), None)


def _stored_array(path: Path) -> StoredArray:
    @contextmanager
    def opened(skip: int) -> Iterator[IO[bytes]]:
        try:
            with open_bytes(path) as file:
                file.read(skip)
                yield file
        except GZIP_ERRORS as error:
            raise KitError(f"{path} is damaged gzip data ({error}). Fetch it again.") from None

    with opened(0) as file:
        try:
            _, code, rank = struct.unpack(">HBB", file.read(4))
            dims = struct.unpack(f">{rank}I", file.read(4 * rank))
            dtype = np.dtype(_TYPES[code])
        except (struct.error, KeyError):
            raise KitError(f"{path} has no whole IDX header. Fetch it again.") from None
    return StoredArray(dims, dtype, lambda: opened(4 + 4 * rank))


def _labels(path: Path) -> np.ndarray:
    stored = _stored_array(path)
    size, item = math.prod(stored.dims), stored.dtype.itemsize
    with stored.open() as file:
        data = read_up_to(file, size * item + 1)  # on to the gzip checksum
    if len(data) < size * item:
        found = f"{len(data) // item:,} of its {stored.dims[0]:,}"
        raise KitError(f"{path} ends after {found} labels. Fetch it again.")
    return np.frombuffer(data, stored.dtype, size).reshape(stored.dims)
