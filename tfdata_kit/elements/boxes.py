"""Bounding boxes, in the Object Detection API's layout, in TFDS's, or as the user says."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from ..errors import KitError
from .hints import BOX_FORMATS, Hints
from .values import Features, Label, Value, is_numeric, label_of

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_API_NAME = re.compile(r"(.*)bbox[/.]xmin")  # image/object/bbox/xmin
_TFDS_NAME = re.compile(r"(.*[/.])?(objects|faces)[/.]bbox|bbox")
_NAMES_FROM_LOAD = {"boxes", "box_labels"}
# What a box's class is called, beside the boxes. Text comes first, since it needs no class names.
_CLASS_NAMES = ["class/text", "class/label", "label", "labels", "classes", "class", "category"]
_SLACK = 0.5  # pixels that rounding may put a box outside its image


@dataclass(frozen=True)
class Box:
    """Left, top, right and bottom, as fractions of the image if `is_relative`, else in pixels."""

    edges: tuple[float, ...]
    is_relative: bool
    label: Label | None

    def fractions(self, size: tuple[int, int]) -> tuple[float, ...]:
        """The edges as fractions of an image of this width and height."""
        if self.is_relative:
            return self.edges
        width, height = size
        left, top, right, bottom = self.edges
        return left / width, top / height, right / width, bottom / height

    def fault(self, size: tuple[int, int]) -> str | None:
        """What is wrong with this box on an image of this width and height."""
        if not all(map(math.isfinite, self.edges)):
            return "has an edge that is not a number"
        width, height = size
        left, top, right, bottom = np.multiply(self.fractions(size), [width, height, width, height])
        if left > right or top > bottom:
            return "is inverted"
        if min(left, top) < -_SLACK or right > width + _SLACK or bottom > height + _SLACK:
            is_in_pixels = self.is_relative and max(self.edges) > 2
            return "is outside the image" + (": are these pixels?" if is_in_pixels else "")
        if left == right or top == bottom:
            return "has no area"
        if max(right, bottom) <= 1 and not self.is_relative:
            return "lies within one pixel: are these fractions?"
        return None


@dataclass(frozen=True)
class Boxes:
    """One example's boxes."""

    each: tuple[Box, ...] = ()
    features: tuple[str, ...] = ()  # those that the boxes and their classes were read from
    faults: tuple[str, ...] = ()  # of the lists as a whole

    @property
    def classes(self) -> tuple[Label, ...]:
        return tuple(dict.fromkeys(box.label for box in self.each if box.label is not None))


def find_boxes(features: Features, hints: Hints) -> Boxes:
    if hints.boxes:
        return _from_rows(hints.boxes, features, hints)
    if features.keys() >= _NAMES_FROM_LOAD and np.shape(features["boxes"])[1:] == (4,):
        return _from_rows("boxes", features, replace(hints, box_labels="box_labels"))
    for name, value in features.items():
        if "bbox" not in name or not is_numeric(value):
            continue
        sides = [name.removesuffix("xmin") + side for side in _SIDES]
        api_name = _API_NAME.fullmatch(name)
        if api_name and all(is_numeric(features.get(side)) for side in sides):
            return _from_sides(sides, api_name[1], features, hints)
        if _TFDS_NAME.fullmatch(name) and value.size % 4 == 0:
            return _from_rows(name, features, hints)
    return Boxes()


def _from_sides(names: list[str], prefix: str, features: Features, hints: Hints) -> Boxes:
    """One list for each side."""
    sides = [features[name].ravel() for name in names]
    faults = []
    if len({len(side) for side in sides}) > 1:
        lengths = ", ".join(f"{len(side)} {name}" for name, side in zip(_SIDES, sides, strict=True))
        faults.append(f"the boxes' lists differ in length: {lengths}")
    rows = np.array(list(zip(*sides, strict=False)), float).reshape(-1, 4)
    # The lists' names settle the order of the sides, so a format can only say their unit.
    is_relative = hints.box_format is None or hints.box_format.startswith("rel_")
    box_format = "rel_xyxy" if is_relative else "xyxy"
    return _labelled(rows, box_format, names, prefix, faults, features, hints)


def _from_rows(name: str, features: Features, hints: Hints) -> Boxes:
    """Four numbers for each box."""
    value = features[name]
    if not is_numeric(value) or value.size % 4 or (value.ndim > 1 and value.shape[-1] != 4):
        described = f"{value.dtype} of shape {value.shape}" if hasattr(value, "shape") else "ragged"
        raise KitError(
            f"Expected {name!r} to hold four numbers for each box, but it is {described}."
        )
    rows = value.astype(float).reshape(-1, 4)
    if hints.boxes and not hints.box_format and (rows > 2).any():
        in_pixels = ", ".join(repr(form) for form in BOX_FORMATS if not form.startswith("rel_"))
        raise KitError(
            f"The boxes in {name!r} are in pixels. Set box_format to one of {in_pixels}."
        )
    prefix = re.sub(r"[^/.]*$", "", name)  # "objects/" of "objects/bbox"
    return _labelled(rows, hints.box_format or "rel_yxyx", [name], prefix, [], features, hints)


def _labelled(
    rows: np.ndarray,
    box_format: str,
    names: list[str],
    prefix: str,
    faults: list[str],
    features: Features,
    hints: Hints,
) -> Boxes:
    """The `rows` read from the features in `names`, with the classes found under `prefix`."""
    class_features = _class_features(prefix, len(rows), features, hints)
    labels: list[Label] = []
    for name in class_features:
        labels = _labels(features[name], len(rows))
        if labels:  # a list of texts may be left empty, beside a list of numbers
            break
    if labels and len(labels) != len(rows):
        faults = [*faults, f"the boxes number {len(rows)}, but their classes {len(labels)}"]
    boxes = []
    for place, row in enumerate(rows):
        label = labels[place] if place < len(labels) else None
        is_padding = set(row) in ({0}, {-1}) and label in (None, 0, -1, "", "none")
        if not is_padding:
            boxes.append(Box(_edges(row, box_format), box_format.startswith("rel_"), label))
    return Boxes(tuple(boxes), (*names, *class_features), tuple(faults))


def _class_features(prefix: str, count: int, features: Features, hints: Hints) -> list[str]:
    if hints.box_labels:
        return [hints.box_labels]
    by_path = {name.replace(".", "/"): name for name in features if name != hints.label}
    paths = [prefix.replace(".", "/") + name for name in _CLASS_NAMES]
    names = [by_path[path] for path in paths if path in by_path]
    # Beside boxes that are in no group, a lone `label` is more likely the whole image's.
    return [name for name in names if prefix or np.shape(features[name])[:1] == (count,)]


def _labels(value: Value, count: int) -> list[Label]:
    """The class of each of `count` boxes."""
    is_one_hot = np.ndim(value) == 2 and len(value) == count
    if not is_one_hot:
        value = np.ravel(value)
    return [label_of(label) for label in value]


def _edges(row: np.ndarray, box_format: str) -> tuple[float, ...]:
    """Four numbers of any format as left, top, right and bottom."""
    order = box_format.removeprefix("rel_")
    if order == "yxyx":
        top, left, bottom, right = row.tolist()
        return left, top, right, bottom
    if order == "xyxy":
        return tuple(row.tolist())
    x, y, width, height = row.tolist()
    if order == "xywh":
        return x, y, x + width, y + height
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2  # center_xywh
