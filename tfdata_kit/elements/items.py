"""Split an element into examples, and find which feature plays which part in each."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..names import is_image_name, is_mask_name, label_names
from .batches import can_be_batch, is_batch, unbatched
from .boxes import Boxes, find_boxes
from .hints import Hints, Shape
from .images import UNREADABLE, LazyImage, image_of, is_sequence_name, likely_image
from .masks import Mask, mask_of, paired_mask, required_mask
from .sounds import Sound, is_sound, sound_of
from .values import (
    MOST_LISTED,
    Features,
    Label,
    features_of,
    is_multi_hot,
    is_numeric,
    is_one_hot,
    label_of,
)

_TARGET = "1"  # the second part of a tuple


@dataclass(frozen=True)
class Roles:
    """The names of the features that play each part, and the first image's shape. None if absent.

    Of boxes that are stored as a list for each side, `boxes` names the first list.
    """

    image: str | None
    label: str | None
    shape: tuple[int, ...] | None
    boxes: str | None = field(default=None, repr=False)
    mask: str | None = field(default=None, repr=False)
    sound: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Item:
    """One example. `features` holds all that is not drawn as its image, mask or sound."""

    roles: Roles
    features: Features
    label: Label | None = None
    image: LazyImage | None = None
    boxes: Boxes = Boxes()
    mask: Mask | None = None
    sound: Sound | None = None

    @property
    def pixels(self) -> np.ndarray | None:
        """The image as [height, width, channels]. None if it has none that can be read."""
        try:
            return self.image.pixels() if self.image else None
        except UNREADABLE:
            return None

    @property
    def is_annotated(self) -> bool:
        """Whether it has a mask or a list of boxes, even an empty one."""
        return bool(self.boxes.features or self.mask)

    @property
    def classes(self) -> tuple[Label, ...]:
        """Its label, or else each class among its boxes."""
        if self.label is not None:
            return (self.label,)
        labels = [box.label for box in self.boxes.each if box.label is not None]
        return tuple(dict.fromkeys(labels))

    def reduced(self, side: int) -> "Item":
        """This example with no array of pixels that is far longer than `side`."""
        image = self.image and self.image.reduced(side)
        return replace(self, image=image, mask=self.mask and self.mask.reduced(side))


def items_of(element: Any, hints: Hints | None = None, batched: bool | None = None) -> list[Item]:
    """The examples in one element: several if it is a batch, which shapes tell unless `batched`."""
    hints = hints or Hints()
    features = features_of(element)
    hints.check(features)
    if batched is None:
        batched = is_batch(features, hints)
    examples = unbatched(features) if batched and can_be_batch(features) else [features]
    return [_item(example, hints) for example in examples]


def roles(dataset: Iterable[Any], *, image: str | None = None, label: str | None = None) -> Roles:
    """Which features of an unbatched dataset of dicts are its image, label, boxes, mask and sound.

    A vector or matrix counts as an image only if it is named like one: it may be an embedding.

    >>> kit.roles(kit.load(kit.sample("val.tfrecords")))
    Roles(image='image_raw', label='label', shape=(28, 28, 1))
    """
    features = features_of(next(iter(dataset)))
    [item] = items_of(features, Hints(image or None, label or None), batched=False)
    name = item.roles.image
    if name is None or item.image is None:
        return item.roles
    if image or features[name].ndim == 3 or is_image_name(name):
        return replace(item.roles, shape=item.image.pixels().shape)
    return replace(item.roles, image=None)


def _item(features: Features, hints: Hints) -> Item:
    """Each part is looked for among the features that no earlier part has taken."""
    boxes = find_boxes(features, hints)
    free = _without(features, *boxes.features, *hints.names)

    label_name = hints.label or _find_label(free)
    free = _without(free, label_name)

    has_rate = hints.sample_rate is not None
    sound_name = next((name for name in free if is_sound(name, free[name], has_rate)), None)
    free = _without(free, sound_name)

    image_name, image = _find_image(features, free, hints)
    free = _without(free, image_name)

    mask_name, mask = _find_mask(features, free, hints, image) if image else (None, None)

    box_name = next(iter(boxes.features), None)
    return Item(
        roles=Roles(image_name, label_name, None, box_name, mask_name, sound_name),
        features=_without(features, image_name, mask_name, sound_name),
        label=None if label_name is None else label_of(features[label_name]),
        image=image,
        boxes=boxes,
        mask=mask,
        sound=None if sound_name is None else sound_of(sound_name, features, hints.sample_rate),
    )


def _without(features: Features, *names: str | None) -> Features:
    return {name: value for name, value in features.items() if name not in names}


def _label_candidates(features: Collection[str]) -> list[str]:
    """The names that could be a label's, likeliest first, and last the second part of a tuple."""
    return label_names(features) + [name for name in features if name == _TARGET]


def _find_label(features: Features) -> str | None:
    candidates = _label_candidates(features)
    return next((name for name in candidates if _is_label(name, features[name])), None)


def _is_label(name: str, value: Any) -> bool:
    if is_numeric(value) and value.size > MOST_LISTED:
        if value.size != max(value.shape):  # a mask, or boxes
            return False
        if is_one_hot(value) or is_multi_hot(value):
            return True
        if name == _TARGET:  # a sequence to predict
            return False
    return image_of(value) is None and not is_sound(name, value)


def _find_image(
    features: Features, free: Features, hints: Hints
) -> tuple[str | None, LazyImage | None]:
    shape = hints.shape or _stored_shape(features)
    if hints.image:
        image = image_of(features[hints.image], shape)
        return (hints.image if image else None), image
    # Those named like an image come first, and those named like a mask last.
    in_turn = sorted(free, key=lambda name: (_is_named_as_mask(name), not is_image_name(name)))
    for name in in_turn:
        if image := likely_image(name, free[name], shape):
            return name, image
    return None, None


def _stored_shape(features: Features) -> Shape:
    """The height and width that a record states, if it states one of each."""
    shape = []
    for side in "height", "width":
        stated = [label_of(value) for name, value in features.items() if name.endswith(side)]
        if len(stated) != 1 or not isinstance(stated[0], int) or stated[0] < 2:
            return None
        shape.append(stated[0])
    return shape


def _is_named_as_mask(name: str) -> bool:
    """Unlike an `attention_mask`, or a `masked_image` to be filled in."""
    return is_mask_name(name) and not is_sequence_name(name) and "masked" not in name.lower()


def _find_mask(
    features: Features, free: Features, hints: Hints, image: LazyImage
) -> tuple[str | None, Mask | None]:
    by_name = [name for name in free if _is_named_as_mask(name)]
    targets = _label_candidates(free)
    if not (hints.mask or by_name or targets) or not image.is_readable():
        return None, None
    if hints.mask:
        return hints.mask, required_mask(hints.mask, features[hints.mask], image)
    for name in by_name:
        if mask := mask_of(name, free[name], image):
            return name, mask
    for name in targets:
        if mask := paired_mask(name, free[name], image):
            return name, mask
    return None, None
