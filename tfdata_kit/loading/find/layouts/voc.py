"""Pascal VOC: an XML file of boxes for each image, in Annotations/ or beside the image."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from ....errors import KitError
from ...options import Options
from .image_sets import image_sets
from .layout import Layout, Record, box_kinds
from .listing import Listing, base, folder_splits, parent, stem
from .matching import Mention, match, unclaimed, why_unmatched

_MASKS = re.compile(r"(^|/)(Segmentation\w+|masks|trimaps)/")
_ANNOTATIONS_FOLDER = re.compile(r"(.*/)?annotations/", re.IGNORECASE)
_EDGES = ("ymin", "xmin", "ymax", "xmax")


def is_annotation(head: bytes) -> bool:
    return bool(re.search(rb"<annotation[\s>]", head))


def find(listing: Listing, options: Options) -> Layout | None:
    def is_voc(file: str) -> bool:
        return is_annotation(listing.head(file))

    wants_masks = "mask" in (options.keep or ())
    if wants_masks or len(listing.files) == 1 or not any(map(is_voc, listing.ending("xml"))):
        return None
    photos = [name for name in listing.images if not _MASKS.search(name)]
    # The XML file's own name says which image is meant. Its <filename> is often out of date.
    mentions = {
        file: Mention(_ANNOTATIONS_FOLDER.sub("", stem(file)), parent(file), split)
        for file, split in folder_splits(listing.ending("xml")).items()
    }
    paths = match(mentions.values(), photos, key=stem)
    images = {file: paths.get(mention) for file, mention in mentions.items()}
    files = [file for file in images if images[file] or is_voc(file)]
    _require_one_file_for_each_image(listing.root, images, mentions)
    namesakes = unclaimed(photos, paths, key=stem)

    layout = Layout(box_kinds(), used=set(files))
    listed = image_sets(listing, "Main", files, layout, "annotation")
    for file in files:
        its_splits = listed.get(file, [""]) if listed else [mentions[file].split]
        for split in its_splits:
            layout.records.append(_record(listing.root, file, images[file], split, namesakes))
    return layout


def _require_one_file_for_each_image(
    root: Path, images: dict[str, str | None], mentions: dict[str, Mention]
) -> None:
    described_by: dict[tuple[str, str], str] = {}
    for file, image in images.items():
        first = described_by.setdefault((mentions[file].split, image or file), file)
        if first != file:
            raise KitError(
                f"{root / first} and {file} both describe {image}. List the folder of annotations "
                "that you mean and the folder of images, or move the other away."
            )


def _record(
    root: Path, file: str, image: str | None, split: str, namesakes: dict[str, list[str]]
) -> Record:
    record = Record(image or file, split)
    try:
        annotation = ElementTree.parse(root / file).getroot()
        objects = annotation.findall("object")  # not their parts, such as a person's head
        record.box_labels = [element.findtext("name", "") for element in objects]
        height, width = _numbers(annotation, "size", ["height", "width"], default="0")
        record.stated_size = height, width
        record.boxes = [_numbers(element, "bndbox", _EDGES) for element in objects]
    except (ElementTree.ParseError, LookupError, ValueError, OSError) as error:
        record.fault = f"has an annotation that cannot be read, {file} ({error})"
    if image is None:
        reason = why_unmatched(base(stem(file)), namesakes)
        record.fault = f"is an annotation without its image{reason}"
    return record


def _numbers(
    element: ElementTree.Element, group: str, names: Iterable[str], default: str = ""
) -> list[float]:
    numbers = [float(element.findtext(f"{group}/{name}") or default) for name in names]
    if not math.isfinite(sum(numbers)):
        raise ValueError(f"<{group}> holds {numbers}")
    return numbers
