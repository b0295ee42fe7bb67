"""Pascal VOC: an XML file of boxes for each image, in Annotations/ or beside the image."""

import re
from typing import Any
from xml.etree import ElementTree

from .... import splits
from ....elements.image_files import BadImage
from ...chunks import Kind
from ...media.images import header
from ...options import Options
from .layout import (
    BOXES,
    Finder,
    Layout,
    Listing,
    base,
    folder_splits,
    folders,
    stem,
    upright_boxes,
)

_MASKS = re.compile(r"(^|/)(Segmentation\w+|masks|trimaps)/")


def find(listing: Listing, options: Options) -> Layout | None:
    files = listing.ending("xml")
    is_voc = any(b"<annotation" in listing.head(name) for name in files[:5])
    if not is_voc or "mask" in (options.keep or ()):
        return None
    layout = Layout(BOXES | {"box_labels": Kind("label", (None,), is_typed=True)}, used=set(files))
    photos = [name for name in listing.images if not _MASKS.search(name)]
    finder = Finder(photos, _own)
    listed = image_sets(listing, "Main", layout)
    split_of = dict(zip(files, folder_splits(files), strict=True))
    images = finder.find_each({file: (_own(file), split_of[file], file) for file in files})
    for file, split in split_of.items():
        image = images.get(file)
        try:
            record = _record(listing, file, image) if image else None
            fault = "is an annotation without its image"
        except (ElementTree.ParseError, LookupError, ValueError, OSError, BadImage) as error:
            record, fault = None, f"is no annotation that can be read ({error})"
        for name in listed.get(_own(file), [""]) if listed else [split]:
            if record:
                layout.records.append(record | {"split": name})
            else:
                layout.fault(file, name, fault)
    annotated = set(map(_own, files))
    for own in sorted(listed.keys() - annotated):
        for split in listed[own]:
            layout.fault(
                finder.find(own, "", "") or own, split, "is in ImageSets, but has no annotation"
            )
    return layout


def _own(name: str) -> str:
    return base(stem(name))


def _record(listing: Listing, file: str, image: str) -> dict[str, Any]:
    annotation = ElementTree.parse(listing.root / file).getroot()
    height, width = (
        float(annotation.findtext(f"size/{side}") or 0) for side in ("height", "width")
    )
    if not height * width:
        height, width = header(str(listing.root / image))[:2]
    sides = {"ymin": height, "xmin": width, "ymax": height, "xmax": width}
    things = annotation.findall("object")  # not their parts, such as a person's head
    boxes = [
        [float(one.findtext(f"bndbox/{edge}", "")) / side for edge, side in sides.items()]
        for one in things
    ]
    return {
        "image": image,
        "path": image,
        "box_labels": [one.findtext("name", "") for one in things],
        "boxes": upright_boxes(boxes, listing.root / image, height, width),
    }


def image_sets(listing: Listing, task: str, layout: Layout) -> dict[str, list[str]]:
    """By stem, the splits whose lists in ImageSets name an image."""
    lists = [name for name in listing.ending("txt") if "ImageSets" in folders(name)]
    layout.used.update(lists)
    # The lists such as cat_train.txt are for one class each.
    found = {_own(name): name for name in lists if folders(name)[-1] == task}
    found = {own: name for own, name in found.items() if "".join(splits.split_words(own)) == own}
    if {"train", "val"} <= found.keys():
        found.pop("trainval", None)  # which only joins those two
    listed: dict[str, list[str]] = {}
    for split, name in found.items():
        for line in listing.lines(name):
            listed.setdefault(line.split()[0], []).append(split)
    return listed
