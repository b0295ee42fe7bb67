"""Split an element into examples, and find which feature plays which part in each."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..names import is_image_name, is_mask_name, label_names
from .batches import can_be_batch, is_batch, unbatched
from .boxes import Boxes, find_boxes
from .hints import Hints, Shape
from .image_files import BadImage
from .images import LazyImage, evident_frames, image_of, is_sequence_name
from .masks import Mask, mask_of, paired_mask, required_mask
from .sounds import Sound, find_sound
from .values import (
    MOST_LISTED,
    SECOND_PART,
    Features,
    Label,
    Tensors,
    Value,
    classes_in,
    features_of,
    is_multi_hot,
    is_numeric,
    is_one_hot,
    label_of,
)

_MOST_FRAMES = 6  # in a strip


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
    frames: tuple[LazyImage, ...] = ()  # its image, or some of a stack's at even steps
    frame_count: int = 0
    boxes: Boxes = Boxes()
    mask: Mask | None = None
    sound: Sound | None = None
    name: str = ""  # its path, or its file and row
    caption: str = ""  # in place of its classes
    has_id_list: bool = False  # the label [0, 1] is two classes, and not a one-hot row
    fault: str = ""  # why its file could not be read
    half: Literal["first", "second"] | None = None  # of a pair that an audit found

    @property
    def image(self) -> LazyImage | None:
        return self.frames[0] if self.frames else None

    @property
    def pixels(self) -> np.ndarray | None:
        """The image as [height, width, channels]. None if it has none that can be read."""
        try:
            return self.image.pixels() if self.image else None
        except BadImage:
            return None

    @property
    def label(self) -> Label | None:
        return None if self.roles.label is None else label_of(self.features[self.roles.label])

    @property
    def label_classes(self) -> tuple[Label, ...]:
        name = self.roles.label
        return () if name is None else classes_in(self.features[name], self.has_id_list)

    @property
    def rules_out_one_hot_pairs(self) -> bool:
        """Whether its label shows that the others' are not all one-hot rows of two classes."""
        return self.roles.label is not None and np.size(self.features[self.roles.label]) != 2

    @property
    def is_annotated(self) -> bool:
        """Whether it has a mask or a list of boxes, even an empty one."""
        return bool(self.boxes.features or self.mask) and len(self.frames) == 1

    def mask_class(self, number: int) -> Label:
        """Beside a label, the class names are the label's and not the mask's."""
        return number if self.roles.label is None else f"mask {number}"

    def classes(self) -> tuple[Label, ...]:
        """Each class in its label, its boxes and its mask."""
        in_mask = map(self.mask_class, self.mask.ids() if self.mask else ())
        return tuple(dict.fromkeys([*self.label_classes, *self.boxes.classes, *in_mask]))

    def reduced(self, side: int) -> "Item":
        """This example with no array of pixels that is far longer than `side`."""
        frames = tuple(frame.reduced(side) for frame in self.frames)
        return replace(self, frames=frames, mask=self.mask and self.mask.reduced(side))


def items_of(
    element: Tensors, hints: Hints | None = None, batched: bool | None = None
) -> list[Item]:
    """The examples in one element: several if it is a batch, which shapes tell unless `batched`."""
    hints = hints or Hints()
    features = features_of(element)
    hints.check(features)
    if batched is None:
        batched = is_batch(features, hints)
    examples = unbatched(features) if batched and can_be_batch(features) else [features]
    return [_item(example, hints) for example in examples]


def roles(
    dataset: Iterable[Tensors], *, image: str | None = None, label: str | None = None
) -> Roles:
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
    if item.frame_count == 1 and (image or features[name].ndim == 3 or is_image_name(name)):
        return replace(item.roles, shape=item.image.pixels().shape)
    return replace(item.roles, image=None)


def _item(features: Features, hints: Hints) -> Item:
    """Each part is looked for among the features that no earlier part has taken."""
    boxes = find_boxes(features, hints)
    free = _without(features, *boxes.features, *hints.names)

    label_name = hints.label or _find_label(free)
    free = _without(free, label_name)

    sound_name, sound = find_sound(free, hints.sample_rate)
    free = _without(free, sound_name)

    image_name, frames = _find_frames(features, free, hints)
    free = _without(free, image_name)

    mask_name, mask = None, None
    if len(frames) == 1:
        mask_name, mask = _find_mask(features, free, hints, frames[0])

    box_name = next(iter(boxes.features), None)
    path = features.get("path")
    is_named = isinstance(path, np.ndarray) and path.ndim == 0 and not is_numeric(path)
    return Item(
        roles=Roles(image_name, label_name, None, box_name, mask_name, sound_name),
        features=_without(features, image_name, mask_name, sound_name),
        frames=spaced(frames),
        frame_count=len(frames),
        boxes=boxes,
        mask=mask,
        sound=sound,
        name=str(label_of(path)) if is_named else "",
    )


def spaced(frames: list[LazyImage]) -> tuple[LazyImage, ...]:
    """As many frames as a strip holds, from the first to the last."""
    places = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_FRAMES))
    return tuple(frames[round(place)] for place in places)


def _without(features: Features, *names: str | None) -> Features:
    return {name: value for name, value in features.items() if name not in names}


def _label_candidates(features: Collection[str]) -> list[str]:
    """The names that could be a label's, likeliest first, and last the second part of a tuple."""
    return label_names(features) + [name for name in features if name == SECOND_PART]


def _find_label(features: Features) -> str | None:
    candidates = _label_candidates(features)
    return next((name for name in candidates if _is_label(name, features[name])), None)


def _is_label(name: str, value: Value) -> bool:
    if not is_numeric(value):
        return image_of(value) is None
    if sum(side > 1 for side in value.shape) > 1:  # a mask, boxes, or a window to forecast
        return False
    if value.size <= MOST_LISTED or is_one_hot(value) or is_multi_hot(value):
        return True
    # A long vector in a pair is more likely a sequence to predict.
    return name != SECOND_PART and image_of(value) is None


def _find_frames(
    features: Features, free: Features, hints: Hints
) -> tuple[str | None, list[LazyImage]]:
    if shape := hints.shape or _stored_shape(features):
        hints = replace(hints, shape=shape)
    # Those named like an image come first, and those named like a mask last.
    in_turn = sorted(free, key=lambda name: (_is_named_as_mask(name), not is_image_name(name)))
    candidates = [hints.image] if hints.image else in_turn
    for name in candidates:
        if frames := evident_frames(name, features[name], hints):
            return name, frames
    return None, []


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
