"""Images beside their masks: in twin folders such as images/ and masks/, or as a_mask.png."""

import re

from .... import splits
from ....names import words
from ...chunks import Kind
from ...options import Options
from .layout import Layout, Listing, base, folders, stem
from .voc import image_sets

_IMAGE_WORDS = {"image", "images", "img", "imgs"}
_MASK_WORDS = {"mask", "masks", "annotation", "annotations", "label", "labels", "trimaps", "gt"}
_MASK_WORDS |= {"segmentation", "segmentations"}
_MASK_ENDING = re.compile(r"[_.-](mask|segmentation|seg|gt|label)$", re.IGNORECASE)


def find(listing: Listing, options: Options) -> Layout | None:
    places = {route: _place(route) for route in set(map(folders, listing.images))}
    has_mask_folders = "mask" in {role for role, _ in places.values()}
    if not has_mask_folders and not any(
        _MASK_ENDING.search(stem(one)) for one in listing.images[:9]
    ):
        return None
    # A mask is matched with its image by its other folders and by its stem. Of two folders, such as
    # SegmentationClass and SegmentationClassVisualization, the one with the shorter name counts.
    images: dict[tuple[str, ...], str] = {}
    masks: dict[tuple[str, ...], str] = {}
    for name in sorted(listing.images, key=lambda name: name.rfind("/")):
        role, rest = places[folders(name)]
        own = base(stem(name))
        if role == "mask" or (not has_mask_folders and _MASK_ENDING.search(own)):
            masks.setdefault((*rest, _MASK_ENDING.sub("", own)), name)
        elif role != "other":
            images.setdefault((*rest, own), name)
    has_image_folders = any(role == "image" for role, _ in places.values())
    is_inside = all(name.startswith("images/") for name in masks.values())  # as a class would be
    is_declared = has_mask_folders and has_image_folders and not is_inside
    if not is_declared and 2 * len(images.keys() & masks.keys()) <= len(masks):
        return None  # "mask" may as well be a class

    layout = Layout({"image": Kind("image"), "mask": Kind("mask")})
    listed = image_sets(listing, "Segmentation", layout)
    placed = splits.of_routes(key[:-1] for key in [*images, *masks])
    masked = {placed[key[:-1]][0] for key in masks}
    for key, name in sorted((masks | images).items(), key=lambda pair: pair[1]):
        for split in listed.get(key[-1], []) if listed else [placed[key[:-1]][0]]:
            is_unlabelled = split and not listed and split not in masked  # as a test set may be
            if key not in images:
                layout.fault(name, split, "is a mask without its image")
            elif key not in masks and not is_unlabelled:
                layout.fault(name, split, "has no mask")
            else:
                layout.records.append(
                    {"image": name, "mask": masks.get(key), "path": name, "split": split}
                )
    return layout


def _place(route: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Whether these folders hold images or masks, and what else they say, such as "train"."""
    role, rest = "", []
    for folder in route:
        own = words(re.sub("annot$", " annotations", folder))  # as CamVid's trainannot is
        if own[:2] == ["segmentation", "object"]:  # VOC's numbers for objects, and not classes
            return "other", route
        is_masks, is_images = _MASK_WORDS & set(own), _IMAGE_WORDS & set(own)
        if is_masks or is_images:
            role = "mask" if is_masks else "image"
            rest += splits.split_words(" ".join(own))
        else:
            rest.append(folder)
    return role, tuple(rest)
