"""Segmentation masks: a class for each pixel, or a layer for each object."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import KitError
from .image_files import BadImage, Size
from .images import LazyImage, encoded_image, image_of
from .values import Value, is_numeric, only_object

_SMALLEST_SIDE = 8
MOST_CLASSES = 256  # that are drawn and counted
_FEW_CLASSES = 16
_MOST_EDGES = 0.2  # the share of a mask's foreground pixels that differ from their neighbour


@dataclass(frozen=True, eq=False)
class Mask:
    """One layer of class ids or, with `is_per_object`, a layer of yes and no for each object."""

    layers: tuple[LazyImage, ...]
    is_per_object: bool = False

    def ids(self) -> list[int]:
        """The classes in it, the background too. Objects' layers and painted colours name none."""
        try:
            pixels = self.layers[0].pixels(keep_ids=True)
        except BadImage:  # its tile says so
            return []
        ids = class_ids(pixels).ravel()
        if self.is_per_object or is_painted(pixels, ids):
            return []
        last_of_each_run = ids[np.append(ids[:-1] != ids[1:], True)]  # far fewer to sort
        return np.unique(last_of_each_run)[:MOST_CLASSES].tolist()

    def reduced(self, side: int) -> "Mask":
        return Mask(tuple(layer.reduced(side) for layer in self.layers), self.is_per_object)


def is_grey(pixels: np.ndarray) -> bool:
    """Whether the channels are equal in every pixel."""
    return bool((pixels == pixels[..., :1]).all())


def class_ids(pixels: np.ndarray) -> np.ndarray:
    """A layer as [height, width] integers. A mask painted in colours gives 0xRRGGBB."""
    if pixels.shape[2] > 1:
        channels = pixels[..., :3].astype(np.int64)
        return channels[..., 0] if is_grey(channels) else channels @ [0x10000, 0x100, 1]
    return np.nan_to_num(pixels[..., 0], posinf=0, neginf=0).round().astype(np.int64)


def nearest_pixels(pixels: np.ndarray, size: Size) -> np.ndarray:
    """A layer at another width and height. Blending neighbours would make up class ids."""
    width, height = size
    rows = (np.arange(height) + 0.5) * pixels.shape[0] / height
    columns = (np.arange(width) + 0.5) * pixels.shape[1] / width
    return pixels[np.ix_(rows.astype(int), columns.astype(int))]


def is_painted(pixels: np.ndarray, ids: np.ndarray) -> bool:
    """Whether a layer's `class_ids` are colours."""
    return pixels.shape[2] > 1 and ids.max() > 255


def mask_of(name: str, value: Value, image: LazyImage) -> Mask | None:
    """The mask that a feature holds for `image`. None if it cannot be one."""
    is_per_object = bool(re.search(r"(^|[/.])objects?[/.]", name))
    if isinstance(value, np.ndarray) and value.dtype == object:
        files = [layer for layer in map(encoded_image, value.flat) if layer]
        if files:
            return Mask(tuple(files), is_per_object or len(files) > 1)
    if not is_numeric(value) or value.ndim < 2:  # flat, or raw bytes
        layer = image_of(value, image.height_and_width)
        return Mask((layer,), is_per_object) if layer else None
    if not value.size or value.ndim > 4:
        return None
    extent = image.height_and_width
    has_layers_first = value.shape[1:] == extent and value.shape[:2] != extent
    if value.ndim == 4 or has_layers_first:
        return Mask(tuple(LazyImage(np.atleast_3d(layer)) for layer in value), is_per_object=True)
    array = np.atleast_3d(value)
    has_colours = array.shape[2] in (3, 4) and array.dtype == np.uint8 and array.max() > 1
    if array.shape[2] > 1 and not has_colours:  # one-hot, or a model's scores
        array = array.argmax(axis=2)[..., None]
    return Mask((LazyImage(array),), is_per_object)


def required_mask(name: str, value: Value, image: LazyImage) -> Mask | None:
    """The mask in a feature that the user says is one. None if it is empty."""
    mask = mask_of(name, value, image)
    if mask is None and np.array(value, dtype=object).size:
        raise KitError(f"Expected {name!r} to be a mask: class ids by row and column, or a PNG.")
    return mask


def paired_mask(name: str, target: Value, image: LazyImage) -> Mask | None:
    """The target of an (image, target) pair as a mask. None for a label, or another picture."""
    if is_numeric(target) and target.ndim == 3 and target.shape[:2] == image.height_and_width:
        is_one_hot = target.shape[2] > 1 and np.allclose(target.sum(axis=2), 1, atol=1e-3)
        if is_one_hot:
            return mask_of(name, target, image)
    is_grid = is_numeric(target) and target.ndim > 1
    layer = image_of(target) if is_grid else encoded_image(only_object(target))
    if layer is None or not layer.is_readable() or not _could_cover(layer, image):
        return None
    try:
        return Mask((layer,)) if _holds_classes(layer.pixels(keep_ids=True)) else None
    except BadImage:  # its tile will say so
        return Mask((layer,))


def _could_cover(layer: LazyImage, image: LazyImage) -> bool:
    """Whether a layer has the image's proportions, perhaps turned, and is not the image itself."""
    short, long = sorted(layer.size)
    image_short, image_long = sorted(image.size)
    if short * image_long != long * image_short or short < min(image_short, _SMALLEST_SIDE):
        return False
    in_layer, in_image = layer.content, image.content
    if isinstance(in_layer, np.ndarray) and isinstance(in_image, np.ndarray):
        return not np.array_equal(in_layer, in_image)
    return not (
        isinstance(in_layer, bytes) and isinstance(in_image, bytes) and in_layer == in_image
    )


def _holds_classes(pixels: np.ndarray) -> bool:
    """Whether an image has few values, or lies in flat regions."""
    rows = pixels[:: max(1, len(pixels) // 64)]  # some rows are enough to tell
    if rows.shape[2] > 1:
        return rows.dtype == np.uint8 and len(np.unique(class_ids(rows))) <= _FEW_CLASSES
    _, areas = np.unique(rows, return_counts=True)
    foreground = rows.size - areas.max()
    edges = np.count_nonzero(rows[:, 1:] != rows[:, :-1])
    return bool(len(areas) <= _FEW_CLASSES or edges <= _MOST_EDGES * foreground)


def has_blended_ids(layer: LazyImage) -> bool:
    """Whether resizing has mixed class ids. Fractions up to 1 may be a model's probabilities."""
    values = layer.content
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return False
    return bool(values.max() > 1.5 and (values != values.round()).any())
