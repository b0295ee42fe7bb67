"""COCO: a JSON file for each split, which lists its images, their boxes and the categories."""

import json
from collections import defaultdict
from typing import Any

from .... import splits
from ....errors import KitError
from ...chunks import Kind
from ...options import Options
from .layout import BOXES, Finder, Layout, Listing, base, folder_splits, folders, upright_boxes


def find(listing: Listing, options: Options) -> Layout | None:
    files = listing.ending("json")
    # COCO's own download also has captions and keypoints for the same images.
    files = [name for name in files if "instances" in name] or files
    # A folder with a JSON file for each image is something else, and would be slow to find out.
    if not listing.images or len(files) > 50:
        return None
    found: dict[str, dict[str, Any]] = {}
    for name in sorted(files, key=len):
        data = _coco(listing, name)
        # A second download, such as "annotations (1).json", would double every record.
        twins = [one for one in found if found[one] == data and folders(one) == folders(name)]
        if data and not any(splits.split_words(one) == splits.split_words(name) for one in twins):
            found[name] = data
    found = dict(sorted(found.items()))
    if not found:
        return None
    try:
        return _layout(listing, found)
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise KitError(
            f"{listing.root} has COCO annotations that are damaged ({error!r})."
        ) from None


def _coco(listing: Listing, name: str) -> dict[str, Any] | None:
    text = (listing.root / name).read_bytes()
    if b'"images"' not in text or b'"file_name"' not in text:
        return None
    try:
        data = json.loads(text, object_hook=_without_outlines)
    except ValueError as error:
        raise KitError(f"{listing.root / name} is damaged JSON ({error}).") from None
    return data if isinstance(data, dict) and {"images", "categories"} <= data.keys() else None


def _without_outlines(found: dict[str, Any]) -> dict[str, Any]:
    found.pop("segmentation", None)  # which would take most of the memory
    return found


def _layout(listing: Listing, found: dict[str, dict[str, Any]]) -> Layout:
    classes = _classes(list(found.values()))
    layout = Layout(
        BOXES | {"box_labels": Kind("label", (None,), classes=classes)}, used=set(found)
    )
    finder = Finder(listing.images, base)
    for (file, data), split in zip(found.items(), folder_splits(found), strict=True):
        split = split or "".join(splits.split_words(base(file)))
        numbers = {
            one["id"]: classes.index(one["name"])
            for one in data["categories"]
            if one["name"] in classes
        }
        things = defaultdict(list)
        for thing in data.get("annotations", []):
            things[thing["image_id"]].append(thing)
        names = [image["file_name"].replace("\\", "/") for image in data["images"]]
        paths = finder.find_each({name: (base(name), split, f"{file}/{name}") for name in names})
        for image, written in zip(data["images"], names, strict=True):
            path, own = paths.get(written), things.pop(image["id"], [])
            if path is None:
                layout.fault(written, split, f"is missing, though {file} lists it")
                continue
            labels = [numbers[thing["category_id"]] for thing in own]
            boxes = [_box(thing["bbox"], image) for thing in own]
            if boxes:
                boxes = upright_boxes(boxes, listing.root / path, image["height"], image["width"])
            record = {"image": path, "path": path, "boxes": boxes, "box_labels": labels}
            layout.records.append(record | {"split": split})
        for image_id in things:
            layout.fault(file, split, f"has boxes for the image {image_id}, which it does not list")
    return layout


def _classes(files: list[dict[str, Any]]) -> tuple[str, ...]:
    """In the order of their ids, less the empty group that Roboflow puts above them all."""
    categories = sorted(
        (one for data in files for one in data["categories"]), key=lambda one: one["id"]
    )
    used = {thing["category_id"] for data in files for thing in data.get("annotations", [])}
    groups = {one.get("supercategory") for one in categories if one["id"] != 0}
    names = (
        one["name"]
        for one in categories
        if one["id"] in used or one["id"] != 0 or one["name"] not in groups
    )
    return tuple(dict.fromkeys(names))


def _box(bbox: list[Any], image: dict[str, Any]) -> list[float]:
    left, top, wide, high = map(float, bbox)
    width, height = float(image["width"]), float(image["height"])
    return [top / height, left / width, (top + high) / height, (left + wide) / width]
