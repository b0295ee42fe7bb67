"""Boxes and masks drawn over a thumbnail, in a colour for each class."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from ..elements import Item
from ..elements.boxes import Box
from ..elements.masks import MOST_CLASSES, class_ids, has_blended_ids, is_painted, nearest_pixels
from ..elements.values import Label
from .fonts import font, is_drawn_well

ClassNames = Sequence[str] | Mapping[Any, str] | None
Legend = dict[str, str]  # a colour for each class's name

FAULT = "#e5342c"
# After Sasha Trubetskoy's list of distinct colours, less red, which marks faults.
_COLOURS = [
    *["#42d4f4", "#3cb44b", "#4363d8", "#ffe119", "#f032e6", "#f58231", "#911eb4"],
    *["#bfef45", "#fabed4", "#469990", "#dcbeff", "#9a6324", "#fffac8", "#a9a9a9"],
    *["#000075", "#aaffc3", "#808000", "#ffd8b1", "#005f30", "#7fa8ff", "#5c3a5e"],
]
_GOLDEN_RATIO = 0.618034  # steps of this much keep any run of hues far apart
_OPACITY = 0.5


class ClassStyles:
    """The name and the colour of each class."""

    def __init__(self, class_names: ClassNames) -> None:
        listed = () if class_names is None else class_names
        pairs = listed.items() if isinstance(listed, Mapping) else enumerate(listed)
        self.names: dict[Label, str] = dict(pairs)
        self._numbers: dict[Label | None, int] = {}  # of the labels that are not ids

    def name(self, label: Label | None) -> str:
        return "" if label is None else str(self.names.get(label, label))

    def listed(self, labels: Sequence[Label]) -> str:
        return ", ".join(map(self.name, labels))

    def colour(self, label: Label | None) -> str:
        """An id always has the same colour. Texts take theirs in the order that they are met."""
        if isinstance(label, int):
            number = label
        else:
            number = self._numbers.setdefault(label, len(self._numbers) + 1)
        if 0 <= number < len(_COLOURS):
            return _COLOURS[number]
        hue = 0.08 + 0.82 * (number * _GOLDEN_RATIO % 1)  # any but the reds at either end
        channels = colorsys.hls_to_rgb(hue, 0.35 + 0.15 * (number % 3), 0.85)
        return "#" + bytes(round(255 * channel) for channel in channels).hex()


def faults_of(item: Item, size: tuple[int, int], classes: ClassStyles) -> list[str]:
    """What is wrong with an example's boxes and mask, on an image of this width and height."""
    faults = list(item.boxes.faults)
    for place, box in enumerate(item.boxes.each):
        if fault := box.fault(size):
            name = "" if box.label is None else f" ({classes.name(box.label)})"
            faults.append(f"box {place}{name} {fault}")
    layers = item.mask.layers if item.mask else ()
    if any(map(has_blended_ids, layers)):
        faults.append("the mask's ids are fractions: resize it with method='nearest'")
    width, height = size
    for mask_width, mask_height in sorted({layer.size for layer in layers} - {size}):
        faults.append(f"the mask is {mask_height} × {mask_width}, but the image {height} × {width}")
    return faults


def overlaid(
    thumb: Image.Image, item: Item, size: tuple[int, int], classes: ClassStyles
) -> tuple[Image.Image, Legend]:
    """A copy of the thumbnail under the example's mask and boxes."""
    canvas = np.array(thumb.convert("RGB"))
    legend: Legend = {}
    for region, name, colour in _regions(item, thumb.size, classes):
        _paint(canvas, region, colour)
        legend[name] = colour
    image = Image.fromarray(canvas)
    for box in item.boxes.each:
        _draw_box(image, box, size, classes)
        legend[classes.name(box.label)] = classes.colour(box.label)
    legend.pop("", None)
    return image, legend


def _regions(
    item: Item, size: tuple[int, int], classes: ClassStyles
) -> list[tuple[np.ndarray, str, str]]:
    """Where each class of the mask lies, with its name and colour. Class 0 is the background."""
    if item.mask is None:
        return []
    regions = []
    for place, layer in enumerate(item.mask.layers):
        pixels = layer.pixels(keep_ids=True)
        ids = class_ids(nearest_pixels(pixels, size))
        if item.mask.is_per_object:
            has_box = len(item.boxes.each) == len(item.mask.layers)
            label = item.boxes.each[place].label if has_box else f"object {place}"
            regions.append((ids != 0, classes.name(label), classes.colour(label)))
            continue
        for number in np.unique(ids[ids != 0])[:MOST_CLASSES].tolist():
            if is_painted(pixels, ids):
                regions.append((ids == number, "", f"#{number % 2**24:06x}"))
                continue
            name = classes.names.get(item.mask_class(number), f"mask {number}")
            regions.append((ids == number, name, classes.colour(number)))
    return regions


def _paint(canvas: np.ndarray, region: np.ndarray, colour: str) -> None:
    """Tint a region, and outline it in the full colour."""
    tint = np.array(ImageColor.getrgb(colour))
    padded = np.pad(region, 1, "edge")
    above, below = padded[:-2, 1:-1], padded[2:, 1:-1]
    left, right = padded[1:-1, :-2], padded[1:-1, 2:]
    inside = above & below & left & right
    canvas[region] = canvas[region] * (1 - _OPACITY) + tint * _OPACITY
    canvas[region & ~inside] = tint


def _draw_box(image: Image.Image, box: Box, size: tuple[int, int], classes: ClassStyles) -> None:
    """A faulty box is red and crossed out, and is kept at the border if it lies beyond it."""
    fractions = np.nan_to_num(box.fractions(size)).clip(0, 1)
    left, right = sorted(round(x * (image.width - 1)) for x in fractions[::2])
    top, bottom = sorted(round(y * (image.height - 1)) for y in fractions[1::2])
    colour, name = classes.colour(box.label), classes.name(box.label)
    draw = ImageDraw.Draw(image)
    if box.fault(size):
        colour, name = FAULT, f"! {name}"
        draw.line([left, top, right, bottom], colour)
        draw.line([left, bottom, right, top], colour)
    draw.rectangle([left, top, right, bottom], outline=colour, width=2)

    name = " ".join(name.split())[:40]
    if name and is_drawn_well(name):  # the legend names the others
        points = 10 if max(image.size) < 300 else 13
        face = font(points)
        width, height = face.getlength(name) + 3, points + 2
        x, y = max(0, min(left, image.width - width)), max(0, top - height)
        draw.rectangle([x, y, x + width, y + height], colour)
        is_light = np.dot(ImageColor.getrgb(colour), [0.3, 0.6, 0.1]) > 130
        draw.text((x + 2, y + height / 2), name, "black" if is_light else "white", face, "lm")
