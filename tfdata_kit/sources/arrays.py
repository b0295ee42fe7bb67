"""An array in a file, read as a table: what IDX and NPZ files share."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from ..errors import KitError
from .blocks import BLOCK_BYTES
from .options import CHANNELS, Options, has_channels_first
from .read_log import ReadLog
from .streams import read_up_to
from .tables import Arrays, Chunk, Kind, Labels, Pixels, Table

FEWEST_UNNAMED_PIXELS = 64  # a shorter row of numbers is far likelier to be just that


def flat_image_shape(values: int, options: Options) -> tuple[int, ...] | None:
    """The shape of an image of so many values: the one asked for, a grey square, or None."""
    side = math.isqrt(max(values, 0))
    shape = options.image_shape or (side, side, 1)
    return shape if values > 0 and math.prod(shape) == values else None


def pixels_kind(where: str, dims: tuple[int, ...], dtype: np.dtype, options: Options) -> Pixels:
    """How an array of `dims`, with an image along its first axis, is read."""
    sides = dims[1:]
    planes = options.planes
    shape: tuple[int, ...] | None = None
    if len(sides) == 3 and options.image_shape:
        planes = has_channels_first(sides) and sides != options.image_shape
        channels_last = (*sides[1:], sides[0]) if planes else sides
        if channels_last == options.image_shape:
            shape = channels_last
    elif len(sides) == 1 or options.shape:
        shape = flat_image_shape(math.prod(sides), options)
    elif len(sides) == 2:
        shape = (*sides, 1)
    elif len(sides) == 3 and sides[2] <= max(CHANNELS):
        shape = sides
    if not shape or not sides:
        fitted = f", which shape={options.shape} does not fit" if options.shape else ""
        raise KitError(
            f"{where} holds an array of shape {dims}{fitted}. Images are (count, height, width) "
            "or (count, height, width, channels). For flat rows or colour planes, pass a shape= "
            "that fits them, such as (3, 32, 32)."
        )
    return Pixels(shape, planes, stored_as_floats=dtype.kind == "f")


def array_kind(dims: tuple[int, ...], dtype: np.dtype) -> Arrays:
    """Any other array keeps its shape, in the nearest of the types that a record can store."""
    if dtype.kind == "f":
        return Arrays(dims[1:], "float32" if dtype.itemsize <= 4 else "float64")
    return Arrays(dims[1:], "uint8" if dtype in (np.uint8, np.bool_) else "int64")


def require_values(where: str, dims: tuple[int, ...]) -> None:
    if 0 in dims[1:]:
        raise KitError(f"{where} holds an array of shape {dims}, whose rows are empty. Remove it.")


def flat_rows(array: np.ndarray) -> pl.Series:
    """A column with each row's values end to end, in a type and byte order that Polars takes."""
    dtype = array.dtype.newbyteorder("=")
    if dtype in (np.bool_, np.float16):
        dtype = np.dtype(np.uint8 if dtype == np.bool_ else np.float32)
    return pl.Series(np.ascontiguousarray(array, dtype).reshape(-1, math.prod(array.shape[1:])))


def flat_values(array: np.ndarray) -> pl.Series:
    """As `flat_rows`, for an array with a single value in each row."""
    return flat_rows(array[:, None]).arr.first()


def label_column(labels: np.ndarray, count: int, path: Path) -> tuple[pl.Series, Labels]:
    if labels.shape not in ((count,), (count, 1)):
        raise KitError(
            f"{path} has {count:,} images, but labels of shape {labels.shape}. Give one label "
            "for each image, or pass label=False."
        )
    labels = labels.reshape(-1)
    if labels.dtype.kind in "US":
        text = np.char.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
        names = pl.Series(text.tolist(), dtype=pl.String).str.strip_chars()
        return names, Labels(are_names=True, classes=tuple(filter(None, names.unique())))
    return flat_values(labels), Labels()


@dataclass(frozen=True)
class StoredArray:
    """An array that is read as it is needed. `open` gives a file at its first value."""

    dims: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], AbstractContextManager[IO[bytes]]]


class ArrayTable(Table):
    """One large array that is read bit by bit, and small columns beside it that are in memory."""

    def __init__(
        self, path: Path, stored: StoredArray, kinds: dict[str, Kind], beside: dict[str, pl.Series]
    ) -> None:
        """The first of `kinds` is for `stored`, and the others are for the columns `beside` it."""
        require_values(str(path), stored.dims)
        self.name, self.kinds = str(path), kinds
        self._stored, self._beside = stored, beside
        self.other_names: list[str] = []  # such as that of the array which became "label"

    @property
    def positions(self) -> list[str]:
        return [*self.kinds, *self.other_names]

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        count, dtype = self._stored.dims[0], self._stored.dtype
        row_values = math.prod(self._stored.dims[1:])
        row_bytes = row_values * dtype.itemsize
        step = max(1, BLOCK_BYTES // row_bytes)
        with self._stored.open() as file:
            for start in range(0, count, step):
                wanted = min(step, count - start)
                data = read_up_to(file, wanted * row_bytes)
                whole = len(data) // row_bytes
                if whole:
                    values = np.frombuffer(data, dtype, whole * row_values)
                    yield self._chunk(values.reshape(whole, -1), start)
                if whole < wanted:
                    message = f"{self.name} ends after {start + whole:,} of its {count:,} images."
                    log.damage(message, count - start - whole)
                    return
            if file.read(1):  # reaching the end is also what checks a gzip checksum
                raise KitError(
                    f"{self.name} goes on after the {count:,} images that its header declares."
                )

    def _chunk(self, values: np.ndarray, start: int) -> Chunk:
        columns = {next(iter(self.kinds)): flat_rows(values)}
        columns |= {name: one.slice(start, len(values)) for name, one in self._beside.items()}
        return Chunk(columns, lambda row, name, item: f"{self.name}, image {start + row}")
