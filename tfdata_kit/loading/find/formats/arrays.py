"""An array in a file, read as a table: what IDX and NPZ files share."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from io import BufferedIOBase

import numpy as np
import polars as pl

from ....errors import KitError
from ...cells import as_pixels
from ...chunks import CHUNK_BYTES, Chunk, Context, Faults, Kind, Part, RowNumbers
from ...options import CHANNELS, Options, has_channels_first
from .streams import read_up_to

Typed = tuple[pl.Series, Kind]


def flat_image_shape(values: int, options: Options) -> tuple[int, ...] | None:
    """The shape of an image of so many values: the one asked for, a grey square, or None."""
    side = math.isqrt(max(values, 0))
    shape = options.image_shape or (side, side, 1)
    return shape if values > 0 and math.prod(shape) == values else None


def pixel_column(where: object, array: np.ndarray, options: Options) -> tuple[Typed, Faults]:
    """An array with an image along its first axis."""
    sides = array.shape[1:]
    planes = options.planes
    shape: tuple[int, ...] | None = None
    if len(sides) == 3 and options.shape:
        planes = has_channels_first(sides) and sides != options.image_shape
        channels_last = (*sides[1:], sides[0]) if planes else sides
        shape = channels_last if channels_last == options.image_shape else None
    elif len(sides) == 1 or options.shape:
        shape = flat_image_shape(math.prod(sides), options)
    elif len(sides) == 2 or (len(sides) == 3 and sides[2] <= max(CHANNELS)):
        shape = (*sides, 1)[:3]
    if not shape or not sides:
        fitted = f", which shape={options.shape} does not fit" if options.shape else ""
        raise KitError(
            f"{where} holds rows of shape {sides}{fitted}. Images are (height, width) or (height, "
            "width, channels). For flat rows or colour planes, pass a shape= that fits them, such "
            "as (3, 32, 32)."
        )
    pixels, faults = as_pixels(array.reshape(len(array), -1).copy(), shape, planes)
    if array.dtype.kind == "f":
        pixels = pixels.cast(pl.Array(pl.Float32, math.prod(shape)))
    return (pixels, Kind("pixels", shape)), faults


def array_column(where: object, array: np.ndarray) -> Typed:
    """Any other array keeps its shape, in the nearest of the types that a record can store."""
    require_values(where, array.shape)
    rows = storable(where, array).reshape(len(array), math.prod(array.shape[1:]))
    return pl.Series(rows), Kind("array", array.shape[1:])


def storable(where: object, array: np.ndarray) -> np.ndarray:
    """A copy, so that nothing the user does to the array later can show through."""
    if array.dtype.kind == "f":
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64, order="C")
    if array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        raise KitError(f"{where} holds {array.max()}, which is beyond int64. Store it as text.")
    return array.astype(np.uint8 if array.dtype in (np.uint8, np.bool_) else np.int64, order="C")


def require_values(where: object, dims: tuple[int, ...]) -> None:
    if 0 in dims[1:]:
        raise KitError(f"{where} holds an array of shape {dims}, whose rows are empty. Remove it.")


def label_column(labels: np.ndarray, count: int, where: object) -> Typed:
    if labels.shape not in ((count,), (count, 1)):
        raise KitError(
            f"{where} has {count:,} images, but labels of shape {labels.shape}. Give one label "
            "for each image, or pass label=False."
        )
    labels = labels.reshape(-1)
    if labels.dtype.kind in "US":
        text = np.char.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
        return pl.Series(text.tolist(), dtype=pl.String), Kind("label", is_typed=True)
    return pl.Series(storable(where, labels)), Kind("label")


@dataclass(frozen=True)
class StoredArray:
    """An array that is read as it is needed. `open` gives a file at its first value."""

    dims: tuple[int, ...]
    dtype: np.dtype
    open: Callable[[], AbstractContextManager[BufferedIOBase]]


def read_array(
    part: Part, context: Context, name: str, stored: StoredArray, beside: dict[str, Typed]
) -> Iterator[Chunk]:
    """One large array, bit by bit, with small columns beside it. "image" is read as pixels."""
    require_values(part.path, stored.dims)
    count, *sides = stored.dims
    row_bytes = math.prod(sides) * stored.dtype.itemsize
    step = max(1, CHUNK_BYTES // row_bytes)
    with stored.open() as file:
        for start in range(0, count, step):
            wanted = min(step, count - start)
            data = read_up_to(file, wanted * row_bytes)
            whole = len(data) // row_bytes
            if whole < wanted:
                message = f"{part.path} ends after {start + whole:,} of its {count:,} images."
                context.log.damage(f"{part.name}:{start + whole}", message, count - start - whole)
            if whole:
                array = np.ndarray((whole, *sides), stored.dtype, data)
                columns = {
                    key: (values[start : start + whole], kind)
                    for key, (values, kind) in beside.items()
                }
                yield _chunk(part, context, name, array, columns, start)
            if whole < wanted:
                return
        if file.read(1):  # reaching the end is also what checks a gzip checksum
            raise KitError(f"{part.path} goes on after the {count:,} images that it declares.")


def _chunk(
    part: Part, context: Context, name: str, array: np.ndarray, beside: dict[str, Typed], start: int
) -> Chunk:
    faults: Faults = {}
    if name == "image":
        main, faults = pixel_column(part.path, array, context.options)
    else:
        main = array_column(part.path, array)
    chunk = typed_chunk({name: main, **beside}, part, "image", start)
    return chunk.with_faults(chunk.placed(faults, name))


def typed_chunk(columns: dict[str, Typed], part: Part, unit: str, rows: RowNumbers) -> Chunk:
    if not columns:
        raise KitError(f"{part.path} has no columns.")
    lengths = {len(values): name for name, (values, _) in columns.items()}
    if len(lengths) > 1:
        listed = " and ".join(f"{name!r} has {count:,}" for count, name in lengths.items())
        raise KitError(f"The arrays differ in their number of rows: {listed}.")
    frame = pl.DataFrame({name: values for name, (values, _) in columns.items()})
    return Chunk.of(frame, {name: kind for name, (_, kind) in columns.items()}, part, unit, rows)
