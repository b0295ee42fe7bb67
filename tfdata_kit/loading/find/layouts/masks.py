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
_MASK_WORDS |= {"segmentation", "segmentations", "truth", "groundtruth"}
_WORD = "mask|segmentation|seg|gt|label"
_MASK_WORD = re.compile(rf"^({_WORD})(?![a-z])[_. -]*|[_. -]*(?<![a-z])({_WORD})$", re.IGNORECASE)
_FIRST_WORD = re.compile(r"^[^\W\d_]+[_. -]*")
_LAST_WORD = re.compile(r"[_. -]*[^\W\d_]+$")

Key = tuple[Route, str]  # a file's folders and its stem, less what says "image" or "mask"


def find(listing: Listing, options: Options) -> Layout | None:
    if not re.search(f"{_WORD}|annot|trimaps|truth", "\n".join(listing.images).lower()):
        return None  # which spares most folders the rest
    places = {route: _place(route) for route in set(map(folders, listing.images))}
    roles = {role for role, _ in places.values()}
    images, masks = _images_and_masks(listing.images, places)
    mask_of = _paired(images, masks)

    is_inside = all(name.startswith("images/") for name in masks.values())  # as a class would be
    is_declared = {"image", "mask"} <= roles and not is_inside
    if not images or (not is_declared and 2 * len(mask_of) <= len(masks)):
        return None  # "mask" may as well be a class
    if not mask_of:
        raise KitError(
            f"{listing.root} has images and masks, but no mask is named after an image: compare "
            f"{min(images.values())} with {min(masks.values())}. Give each mask its image's name "
            "and subfolder, or load the folder of images alone."
        )

    layout = Layout({"image": Kind("image"), "mask": Kind("mask")})
    listed = image_sets(listing, "Segmentation", images.values(), layout, "image")
    placed = splits.of_routes(route for route, _ in [*images, *masks])
    split_of = {name: placed[route][0] for (route, _), name in [*images.items(), *masks.items()]}
    masked_splits = {split_of[name] for name in [*mask_of, *masks.values()]}
    for image in images.values():
        its_splits = listed.get(image, []) if listed else [split_of[image]]
        for split in its_splits:
            is_unlabelled = split and not listed and split not in masked_splits  # as a test set is
            fault = "" if image in mask_of or is_unlabelled else "has no mask"
            layout.records.append(Record(image, split, mask=mask_of.get(image), fault=fault))
    unmasked = [record.path for record in layout.records if record.fault]
    if len(unmasked) > len(mask_of) and options.on_damage != "skip":
        image, mask = min(mask_of.items())
        raise KitError(
            f"{listing.root / mask} looks like the mask of {image}, but most images have none, "
            f'such as {min(unmasked)}. Pass on_damage="skip" for the pairs alone. For the images '
            "alone, move the masks away."
        )
    if not listed:
        for mask in set(masks.values()) - set(mask_of.values()):
            layout.fault(mask, split_of[mask], "is a mask without its image")
    layout.records.sort(key=lambda record: record.path)
    return layout


def _images_and_masks(
    names: list[str], places: dict[Route, tuple[str, Route]]
) -> tuple[dict[Key, str], dict[Key, str]]:
    by_role: dict[str, dict[Key, str]] = defaultdict(dict)
    # Of two folders, such as SegmentationClass and SegmentationClassVisualization, the one with
    # the shorter name counts.
    for name in sorted(names, key=lambda name: name.rfind("/")):
        role, route = places[folders(name)]
        by_role[role].setdefault((route, base(stem(name))), name)
    images, masks = by_role[""] | by_role["image"], by_role["mask"]
    # A file is a mask by its own name, unless a folder of masks has one for it.
    named = [key for key in images if _MASK_WORD.search(key[1]) and key not in masks]
    return images, masks | {key: images.pop(key) for key in named}


def _paired(images: dict[Key, str], masks: dict[Key, str]) -> dict[str, str]:
    """By image, its mask: a.png or a_mask.png for a.jpg, or mask_1.png for scan_1.png."""
    mask_of, unpaired = {}, {}
    for (route, name), mask in masks.items():
        if image := images.get((route, name)) or images.get((route, _MASK_WORD.sub("", name, 1))):
            mask_of[image] = mask
        else:
            unpaired[route, name] = mask
    return _loosely_paired(images, unpaired) | mask_of if unpaired else mask_of


def _loosely_paired(images: dict[Key, str], masks: dict[Key, str]) -> dict[str, str]:
    """Where just one image fits a mask but for a word of its name, or but for its split."""
    less_a_word, in_any_split = defaultdict(set), defaultdict(set)
    without_split = {route: _without_split(route) for route in {route for route, _ in images}}
    for (route, name), image in images.items():
        less_a_word[route, _FIRST_WORD.sub("", name)].add(image)
        less_a_word[route, _LAST_WORD.sub("", name)].add(image)
        in_any_split[without_split[route], name].add(image)

    mask_of = {}
    for (route, name), mask in masks.items():
        bare = _MASK_WORD.sub("", name, 1)
        candidates = set(in_any_split[route, bare])
        if bare != name:
            candidates |= less_a_word[route, bare]
        if len(candidates) == 1:
            mask_of[candidates.pop()] = mask
    return mask_of


def _without_split(route: Route) -> Route:
    return tuple(folder for folder in route if not splits.of_folders([folder]))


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
