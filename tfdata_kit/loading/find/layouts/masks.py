"""Images with their masks: in twin folders such as images/ and masks/, or side by side."""

import re
from collections import defaultdict

from .... import splits
from ....errors import KitError
from ....names import words
from ....splits import Route
from ...chunks import Kind
from ...options import Options
from .image_sets import image_sets
from .layout import Layout, Record
from .listing import Listing, base, folders, stem

_IMAGE_WORDS = {"image", "images", "img", "imgs"}
_MASK_WORDS = {"mask", "masks", "annotation", "annotations", "label", "labels", "trimaps", "gt"}
_MASK_WORDS |= {"segmentation", "segmentations"}
_WORD = "mask|segmentation|seg|gt|label"
_MASK_WORD = re.compile(rf"^({_WORD})(?![a-z])[_. -]*|[_. -]*(?<![a-z])({_WORD})$", re.IGNORECASE)
_FIRST_WORD = re.compile(r"^[^\W\d_]+[_. -]*")
_LAST_WORD = re.compile(r"[_. -]*[^\W\d_]+$")

Key = tuple[Route, str]  # a file's folders and its stem, less what says "image" or "mask"


def find(listing: Listing, options: Options) -> Layout | None:
    if not re.search(f"{_WORD}|annot|trimaps", "\n".join(listing.images).lower()):
        return None  # which spares most folders the rest
    places = {route: _place(route) for route in set(map(folders, listing.images))}
    roles = {role for role, _ in places.values()}
    images: dict[Key, str] = {}
    masks: dict[Key, str] = {}
    # Of two folders, such as SegmentationClass and SegmentationClassVisualization, the one with
    # the shorter name counts.
    for name in sorted(listing.images, key=lambda name: name.rfind("/")):
        role, route = places[folders(name)]
        own_name = base(stem(name))
        if role == "mask" or ("mask" not in roles and _MASK_WORD.search(own_name)):
            masks.setdefault((route, own_name), name)
        elif role != "other":
            images.setdefault((route, own_name), name)
    mask_of = _paired(images, masks)

    is_inside = all(name.startswith("images/") for name in masks.values())  # as a class would be
    is_declared = {"image", "mask"} <= roles and not is_inside
    if not is_declared and 2 * len(mask_of) <= len(masks):
        return None  # "mask" may as well be a class

    layout = Layout({"image": Kind("image"), "mask": Kind("mask")})
    listed = image_sets(listing, "Segmentation", images.values(), layout, "image")
    placed = splits.of_routes(route for route, _ in [*images, *masks])
    masked_splits = {placed[route][0] for route, _ in masks}
    for (route, _), image in images.items():
        for split in listed.get(image, []) if listed else [placed[route][0]]:
            is_unlabelled = split and not listed and split not in masked_splits  # as a test set is
            fault = "" if image in mask_of or is_unlabelled else "has no mask"
            layout.records.append(Record(image, split, mask=mask_of.get(image), fault=fault))
    paired = set(mask_of.values())
    for (route, _), mask in masks.items():
        if mask not in paired and not listed:
            layout.fault(mask, placed[route][0], "is a mask without its image")
    layout.records.sort(key=lambda record: record.path)

    unmasked = sum(bool(record.fault) for record in layout.records)
    if "mask" not in roles and unmasked > len(mask_of) and options.on_damage != "skip":
        image, mask = min(mask_of.items())
        raise KitError(
            f"{listing.root / mask} looks like the mask of {base(image)}, but most images have "
            'none. Pass on_damage="skip" for the pairs alone, or move or rename such files.'
        )
    return layout


def _paired(images: dict[Key, str], masks: dict[Key, str]) -> dict[str, str]:
    """By image, its mask: a.png or a_mask.png for a.jpg, or mask_1.png for scan_1.png."""
    less_a_word = defaultdict(set)
    for (route, name), image in images.items():
        for word in _FIRST_WORD, _LAST_WORD:
            less_a_word[route, word.sub("", name)].add(image)

    exact, near = {}, {}
    for (route, name), mask in masks.items():
        bare = _MASK_WORD.sub("", name, 1)
        if image := images.get((route, name)) or images.get((route, bare), ""):
            exact[image] = mask
        elif bare != name and len(less_a_word[route, bare]) == 1:
            near[less_a_word[route, bare].pop()] = mask
    return near | exact


def _place(route: Route) -> tuple[str, Route]:
    """Whether these folders hold images or masks, and what else they say, such as "train"."""
    role, rest = "", []
    for folder in route:
        said = words(re.sub("annot$", " annotations", folder))  # as CamVid's trainannot is
        if said[:2] == ["segmentation", "object"]:  # VOC's numbers for objects, and not classes
            return "other", route
        is_masks, is_images = _MASK_WORDS & set(said), _IMAGE_WORDS & set(said)
        if is_masks or is_images:
            role = "mask" if is_masks else "image"
            rest += splits.split_words(" ".join(said))
        else:
            rest.append(folder)
    return role, tuple(rest)
