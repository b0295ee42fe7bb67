"""Find the image and the label in a dataset element, whatever its structure."""

import io
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from .errors import KitError, suggest

_ENCODED = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
_IMAGE_NAME = re.compile(r"image|img|pixel|encoded|photo|picture", re.IGNORECASE)
_LABEL_NAMES = [r"labels?", r"(.*[/_.])?labels?", r"(.*[/_.])?(class|target|digit|y)", r"1"]
_SMALLEST_SIDE = 8  # a shorter flat vector is more likely a row of measurements

Shape = Sequence[int] | None


@dataclass(frozen=True)
class Item:
    """One example: its pixels as [height, width, channels], its label and its other features."""

    pixels: np.ndarray | None
    label: int | str | None
    features: dict[str, Any]


@dataclass(frozen=True)
class Roles:
    """The names of the image and the label, and the first image's shape. None if absent."""

    image: str | None
    label: str | None
    shape: tuple[int, ...] | None


def plain(value: Any) -> Any:
    """A tensor as a NumPy array; a ragged one as nested lists, a sparse one made dense."""
    if hasattr(value, "dense_shape"):
        values = plain(value.values)
        blank = b"" if values.dtype == object else 0
        dense = np.full(plain(value.dense_shape), blank, values.dtype)
        dense[tuple(plain(value.indices).T)] = values
        return dense
    if hasattr(value, "to_list"):
        return value.to_list()
    if hasattr(value, "numpy"):
        value = value.numpy()
    # NumPy's own bytes type drops trailing NULs, which are black pixels here.
    array = np.asarray(value)
    return np.asarray(value, dtype=object) if array.dtype.kind == "S" else array


def named(element: Any, name: str = "") -> dict[str, Any]:
    """The parts of an element, or of its spec, by key or by position in a tuple."""
    if isinstance(element, Mapping):
        parts = list(element.items())
    elif isinstance(element, tuple):
        parts = list(zip(getattr(element, "_fields", range(len(element))), element, strict=True))
    else:
        return {name or "0": element}
    found: dict[str, Any] = {}
    for key, part in parts:
        found |= named(part, f"{name}.{key}" if name else str(key))
    return found


def leaves(element: Any) -> dict[str, Any]:
    return {name: plain(part) for name, part in named(element).items()}


def label_names(names: Collection[str]) -> list[str]:
    """The names that could be a label's, likeliest first."""
    return [n for form in _LABEL_NAMES for n in names if re.fullmatch(form, n, re.IGNORECASE)]


def pixels_of(value: Any, shape: Shape = None) -> np.ndarray | None:
    """One image as [height, width, channels], from an array or raw or encoded bytes; else None."""
    if not isinstance(value, np.ndarray | bytes):
        return None
    array = plain(value)
    if array.dtype == object and array.size == 1 and isinstance(data := array.item(), bytes):
        if data.startswith(_ENCODED):
            with Image.open(io.BytesIO(data)) as image:
                array = np.asarray(image if image.mode in ("L", "I;16") else image.convert("RGB"))
            shape = None
        elif shape is None and re.fullmatch(r"[^\0-\b\ufffd]*", data.decode(errors="replace")):
            return None  # text
        else:
            array = np.frombuffer(data, np.uint8)
    if array.dtype.kind not in "biuf" or not array.size:
        return None
    if array.ndim == 1:
        squares = [(side, side, c) for c in (1, 3) if (side := math.isqrt(array.size // c))]
        shapes = [(*shape, c)[:3] for c in (1, 3, 4)] if shape else squares
        fits = [s for s in shapes if math.prod(s) == array.size]
        return array.reshape(fits[0]) if fits and (shape or fits[0][0] >= _SMALLEST_SIDE) else None
    if array.ndim == 2:
        array = array[..., None]
    is_image = array.ndim == 3 and array.shape[2] in (1, 3, 4) and min(array.shape[:2]) > 1
    return array if is_image else None


def label_of(value: Any) -> int | str:
    """A label as an integer or text. A one-hot row gives its position, a row of zeros "none"."""
    flat = np.ravel(np.array(value, dtype=object)).tolist()
    if len(flat) == 1:
        only = flat[0]
        if isinstance(only, bytes):
            return only.decode(errors="replace")
        if isinstance(only, float):
            return int(only) if only.is_integer() else f"{only:.4g}"
        return int(only) if isinstance(only, int) else str(only)
    if all(isinstance(x, int | float) and 0 <= x <= 1 for x in flat):
        if not any(flat):
            return "none"
        if math.isclose(sum(flat), 1, abs_tol=1e-3):
            return int(np.argmax(flat))
    return ",".join(str(label_of(x)) for x in flat[:8])


def _is_batch(found: dict[str, Any], shape: Shape) -> bool:
    lengths = {len(v) if isinstance(v, list) or v.ndim else None for v in found.values()}
    if len(lengths) != 1 or None in lengths or 0 in lengths:
        return False
    for value in found.values():
        if isinstance(value, list):  # ragged: perhaps a batch of images of several sizes
            continue
        whole, first = pixels_of(value, shape), pixels_of(value[0], shape)
        if whole is None or value.dtype == object:
            continue
        # A matrix is one grey image unless its rows are flat images and it is not square.
        if value.ndim == 3 or (len(found) == 1 and (first is None or len(set(value.shape)) == 1)):
            return False
        if first is None and not any(np.ndim(v) > 2 for v in found.values()):
            flat_images = (pixels_of(v[0], shape) is not None for v in found.values())
            return any(flat_images)
    return True


def _find(
    found: dict[str, Any], image: str | None, label: str | None, shape: Shape
) -> tuple[str | None, str | None, np.ndarray | None]:
    """The names of the image and the label in one example, and the image's pixels."""
    for asked in image, label:
        if asked is not None and asked not in found:
            raise KitError(f"The elements have no feature {asked!r}. {suggest(asked, found)}")
    label = label or next((n for n in label_names(found) if pixels_of(found[n]) is None), None)
    sides = [[v for n, v in found.items() if n.endswith(side)] for side in ("height", "width")]
    if shape is None and all(len(s) == 1 and isinstance(label_of(s[0]), int) for s in sides):
        shape = [int(label_of(side[0])) for side in sides]
    for name in [image] if image else sorted(found, key=lambda n: not _IMAGE_NAME.search(n)):
        if name != label and (pixels := pixels_of(found[name], shape)) is not None:
            return name, label, pixels
    return None, label, None


def _item(found: dict[str, Any], image: str | None, label: str | None, shape: Shape) -> Item:
    image, label, pixels = _find(found, image, label, shape)
    others = {name: value for name, value in found.items() if name not in (image, label)}
    return Item(pixels, None if label is None else label_of(found[label]), others)


def roles(dataset: Any, *, image: str | None = None, label: str | None = None) -> Roles:
    """Which features of an unbatched dataset of dicts are its image and its label.

    A vector or matrix counts as an image only if it is named like one: it may be an embedding.

    >>> kit.roles(kit.load(kit.sample("val.tfrecords")))
    Roles(image='image_raw', label='label', shape=(28, 28, 1))
    """
    found = leaves(next(iter(dataset)))
    name, label, pixels = _find(found, image or None, label or None, None)
    if (
        name is None
        or pixels is None
        or not (image or found[name].ndim == 3 or _IMAGE_NAME.search(name))
    ):
        return Roles(None, label, None)
    return Roles(name, label, pixels.shape)


def items(
    element: Any,
    *,
    image: str | None = None,
    label: str | None = None,
    shape: Shape = None,
    batched: bool | None = None,
) -> list[Item]:
    """The examples in one element: several if it is a batch.

    `image` and `label` name the features to use, and `shape` is that of a flat image that is not
    square. Left out, they and `batched` are found from names and shapes.
    """
    found = leaves(element)
    if not (_is_batch(found, shape) if batched is None else batched):
        return [_item(found, image, label, shape)]
    rows = zip(*found.values(), strict=True)
    return [
        _item(dict(zip(found, map(_row, row), strict=True)), image, label, shape) for row in rows
    ]


def _row(value: Any) -> Any:
    try:
        return plain(value)
    except ValueError:  # a row of a ragged batch that is itself ragged
        return value
