"""IDX files, as MNIST was first published."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from ....errors import KitError
from ...chunks import Chunk, Context, Part
from .arrays import StoredArray, label_column, read_array
from .streams import GZIP_ERRORS, open_bytes, read_up_to

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}  # by the header's code


def paired(parts: list[Part]) -> list[Part]:
    """One split's files of images, each with the path of its labels as its content."""
    images = [part for part in parts if len(_stored_array(part.path).dims) > 1]
    labels = [part.path for part in parts if part not in images]
    if not images:
        raise KitError(f"{labels[0]} holds only labels. Give the file of images, or their folder.")
    if len(images) == len(labels) == 1:
        return [replace(images[0], content=labels[0])]
    pairs = [replace(part, content=_labels_beside(part.path)) for part in images]
    if stray := set(labels) - {part.content for part in pairs}:
        raise KitError(f"Cannot tell which images {min(stray)} labels. List just the two files.")
    return pairs


def read(part: Part, context: Context) -> Iterator[Chunk]:
    stored = _stored_array(part.path)
    beside = {}
    if part.content and context.options.label is not False:
        beside["label"] = label_column(_labels(part.content), stored.dims[0], part.path)
    return read_array(part, context, "image", stored, beside)


def _labels_beside(path: Path) -> Path | None:
    name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels")).removesuffix(".gz")
    candidates = [path.with_name(name + suffix) for suffix in ("", ".gz")]
    return next((other for other in candidates if other != path and other.is_file()), None)


def _stored_array(path: Path) -> StoredArray:
    @contextmanager
    def opened(skip: int) -> Iterator[BufferedIOBase]:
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
        reached = f"{len(data) // item:,} of its {stored.dims[0]:,}"
        raise KitError(f"{path} ends after {reached} labels. Fetch it again.")
    return np.frombuffer(data, stored.dtype, size).reshape(stored.dims)
