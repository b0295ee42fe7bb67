"""COCO: a JSON file for each split, which lists its images, their boxes and the categories."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from .... import splits
from ....errors import KitError
from ...options import Options
from .layout import Box, Layout, Record, box_kinds
from .listing import Listing, base, folder_splits, parent, suffix
from .matching import Mention, match, unclaimed, why_unmatched

Json = dict[str, Any]


def find(listing: Listing, options: Options) -> Layout | None:
    if not listing.images:
        return None
    files: dict[str, Json] = {}
    for name in sorted(_candidates(listing), key=len):
        data = read_file(listing.root / name)
        # A second download, such as "annotations (1).json", says nothing new.
        is_a_copy = any(
            _place(earlier) == _place(name) and files[earlier] == data for earlier in files
        )
        if data and not is_a_copy:
            files[name] = data
    if not files:
        return None
    try:
        return _layout(listing, dict(sorted(files.items())))
    except (KeyError, TypeError, AttributeError) as error:
        raise KitError(
            f"{listing.root} has COCO annotations that are damaged ({error!r})."
        ) from None


def _candidates(listing: Listing) -> list[str]:
    """The JSON files, less those that COCO's own download has for its other tasks."""
    names = listing.ending("json")
    instances = [name for name in names if base(name).startswith("instances_")]
    other_tasks = {
        parent(name) + base(name).replace("instances", task, 1)
        for name in instances
        for task in ("captions", "person_keypoints", "stuff", "panoptic", "image_info")
    }
    return [name for name in names if name not in other_tasks]


def _place(name: str) -> tuple[str, list[str]]:
    return parent(name), splits.split_words(base(name))


def read_file(path: Path) -> Json | None:
    """What a JSON file holds, if it is COCO's."""
    text = path.read_bytes()
    if not all(key in text for key in (b'"images"', b'"categories"', b'"file_name"')):
        return None
    try:
        data = json.loads(text, object_hook=_without_outlines)
    except ValueError as error:
        raise KitError(f"{path} is damaged JSON ({error}).") from None
    return data if isinstance(data, dict) and {"images", "categories"} <= data.keys() else None


def _without_outlines(entry: Json) -> Json:
    entry.pop("segmentation", None)  # which would take most of the memory
    return entry


def _layout(listing: Listing, files: dict[str, Json]) -> Layout:
    # Training's classes come first, as they do when each split is loaded by its own path.
    training_first = sorted(files, key=lambda name: "train" not in splits.split_words(name))
    classes = _classes([files[name] for name in training_first])
    layout = Layout(box_kinds(classes), used=set(files))
    mentions = {}
    for file, split in folder_splits(files).items():
        split = split or "".join(splits.split_words(base(file)))
        names = (image["file_name"].replace("\\", "/") for image in files[file]["images"])
        mentions[file] = [Mention(name, file, split) for name in names]
    paths = match((mention for group in mentions.values() for mention in group), listing.images)
    _require_one_file_for_each_image(listing, paths)
    namesakes = unclaimed(listing.images, paths)

    for file, data in files.items():
        numbers = _class_numbers(data, classes)
        # Some tools write an id as 7 in one list and as "7" in the other.
        objects = defaultdict(list)
        for annotation in data.get("annotations", []):
            objects[str(annotation.get("image_id"))].append(annotation)
        id_counts = Counter(str(image["id"]) for image in data["images"])
        path_counts = Counter(map(paths.get, mentions[file]))
        for image, mention in zip(data["images"], mentions[file], strict=True):
            image_id = str(image["id"])
            record = Record(paths.get(mention, mention.name), mention.split)
            if mention not in paths:
                reason = why_unmatched(mention.name, namesakes)
                record.fault = f"is missing, though {file} lists it{reason}"
            elif id_counts[image_id] > 1:
                record.fault = f"shares the id {image_id} with another image in {file}"
            elif path_counts[record.path] > 1:
                record.fault = f"is listed more than once in {file}"
            else:
                try:
                    _add_boxes(record, image, objects[image_id], numbers)
                except (TypeError, ValueError) as error:
                    record.fault = f"has a bad annotation in {file}: {error}"
            layout.records.append(record)
        split = mentions[file][0].split if mentions[file] else ""
        for image_id in sorted(objects.keys() - id_counts.keys()):
            layout.fault(file, split, f"has boxes for the image {image_id}, which it does not list")
    return layout


def _require_one_file_for_each_image(listing: Listing, paths: dict[Mention, str]) -> None:
    described_by: dict[tuple[str, str], str] = {}
    for mention, image in paths.items():
        first = described_by.setdefault((splits.usual(mention.split), image), mention.file)
        if first != mention.file:
            globs = {f"{parent(name)}*{name[-len(suffix(name)) - 1 :]}" for name in paths.values()}
            source = [str(listing.root / name) for name in [first, *sorted(globs)]]
            listed = f", or list it with its images: kit.load({source})" if len(globs) < 5 else ""
            raise KitError(
                f"{listing.root / first} and {mention.file} both describe {image}. Keep only the "
                f"one that you mean in the folder{listed}."
            )


def _classes(files: list[Json]) -> tuple[str, ...]:
    """In the order of their ids, less the empty group that Roboflow puts above them all."""
    by_id = (sorted(data["categories"], key=lambda category: category["id"]) for data in files)
    categories = [category for listed in by_id for category in listed]
    used = {entry.get("category_id") for data in files for entry in data.get("annotations", [])}
    groups = {category.get("supercategory") for category in categories if category["id"] != 0}
    names = []
    for category in categories:
        is_empty_group = category["id"] == 0 and 0 not in used and category["name"] in groups
        if not is_empty_group:
            names.append(str(category["name"]))
    return tuple(dict.fromkeys(names))


def _class_numbers(data: Json, classes: tuple[str, ...]) -> dict[str, int]:
    """By a category's id in this file. An id that two categories share has no number."""
    names = defaultdict(set)
    for category in data["categories"]:
        names[str(category["id"])].add(str(category["name"]))
    numbers = {name: number for number, name in enumerate(classes)}
    return {
        category_id: numbers[name]
        for category_id, (name, *rivals) in names.items()
        if name in numbers and not rivals
    }


def _add_boxes(record: Record, image: Json, objects: list[Json], numbers: dict[str, int]) -> None:
    category_ids = [str(annotation.get("category_id")) for annotation in objects]
    for category_id in category_ids:
        if category_id not in numbers:
            raise ValueError(f"the id {category_id} belongs to no category, or to several")
    record.box_labels = [numbers[category_id] for category_id in category_ids]
    record.boxes = [_box(annotation.get("bbox")) for annotation in objects]
    record.stated_size = float(image.get("height") or 0), float(image.get("width") or 0)


def _box(bbox: list[float] | None) -> Box:
    numbers = list(map(float, bbox or ()))
    if len(numbers) != 4 or not math.isfinite(sum(numbers)):
        raise ValueError(f"the bbox {bbox} is not four numbers")
    left, top, width, height = numbers
    return top, left, top + height, left + width
