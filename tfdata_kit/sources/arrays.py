"""Images that come as arrays of numbers: IDX and NPZ files, and what pixel CSVs share with them."""

import io
import math
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import KitError
from .blocks import BLOCK_BYTES, Block, Column, Source, Spool
from .cells import TOLERANCE
from .options import Damage, Layout
from .sniff import GZIP_ERRORS, open_bytes

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_IMAGE_KEY = re.compile(r"(?<![a-z])(x|images?|imgs|data|arr_0)(?![a-z])", re.IGNORECASE)
_LABEL_KEY = re.compile(r"(?<![a-z])(y|labels?|targets?|arr_1)(?![a-z])", re.IGNORECASE)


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

    def source(self, path: Path, damage: Damage) -> Source:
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
        return Source(columns, self.spool, finish, names or None)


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


def read_idx(paths: list[Path], layout: Layout, damage: Damage, limit: int | None) -> Source:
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
            _stream(rows, file, path, *_idx_header(file, path), labels, layout, damage, limit)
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
        data = _read(file, math.prod(shape) * dtype.itemsize + 1)  # on to the gzip checksum
    if (count := len(data) // dtype.itemsize) < math.prod(shape):
        raise KitError(f"{path} ends after {count:,} of its {shape[0]:,} labels. Fetch it again.")
    return np.frombuffer(data, dtype, math.prod(shape)).reshape(shape)


def npz_pairs(path: Path) -> dict[str, tuple[str, str | None]]:
    """The keys of images and labels, by what is left of their names: "train" for x_train."""
    try:
        with zipfile.ZipFile(path) as archive:
            keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
    except zipfile.BadZipFile:
        raise KitError(f"{path} is a zip or NPZ file that is cut short. Fetch it again.") from None
    if not keys:
        raise KitError(f"{path} is a zip file or a workbook, not NPZ. Unpack it, or save as CSV.")
    images, labels = (
        {kind.sub("", key).strip("_-").lower(): key for key in keys if kind.search(key)}
        for kind in (_IMAGE_KEY, _LABEL_KEY)
    )
    images = {rest: key for rest, key in images.items() if key not in labels.values()}
    if len(keys) == 1:
        return {"": (keys[0], None)}
    if not images:
        raise KitError(
            f"{path} holds the arrays {', '.join(keys)}. Name them as Keras does, x_train and "
            "y_train, or images and labels."
        )
    return {rest: (key, labels.get(rest)) for rest, key in images.items()}


def read_npz(
    parts: list[tuple[Path, str, str | None]], layout: Layout, damage: Damage, limit: int | None
) -> Source:
    """Each part is a file, its key of images and its key of labels. Nothing is ever unpickled."""
    rows = PixelRows()
    for path, image_key, label_key in parts:
        try:
            with zipfile.ZipFile(path) as archive, archive.open(f"{image_key}.npy") as file:
                labels = None
                if label_key and layout.label is not False:
                    labels = np.lib.format.read_array(archive.open(f"{label_key}.npy"))
                old = np.lib.format.read_magic(file) == (1, 0)
                formats = np.lib.format
                header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
                shape, by_column, dtype = header(file)
                if dtype.kind not in "buif":
                    raise ValueError(f"{image_key} holds {dtype}, not numbers")
                stream = file
                if by_column:
                    whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
                    stream = io.BytesIO(whole.tobytes())
                _stream(rows, stream, path, shape, dtype, labels, layout, damage, limit)
        except (ValueError, zipfile.BadZipFile, *GZIP_ERRORS) as error:
            raise KitError(
                f"{path} cannot be read ({error}). Save plain arrays with numpy.savez; pickled "
                "objects are never loaded, since they can run code."
            ) from None
    return rows.source(parts[0][0], damage)


def _stream(
    rows: PixelRows,
    file: IO[bytes],
    path: Path,
    dims: tuple[int, ...],
    dtype: np.dtype,
    labels: np.ndarray | None,
    layout: Layout,
    damage: Damage,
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
        data = _read(file, wanted * size * dtype.itemsize)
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


def _read(file: IO[bytes], size: int) -> bytes:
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
