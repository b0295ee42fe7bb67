"""Rules about bounding boxes that no longer mark what they did."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from .. import trials
from ..contents import Contents, SampledRecord
from ..parts import Changes, part_title
from ..probe import Probe
from ..rule import Evidence, rule

MOST_BOXES = 500  # in one record; more are anchors, whose offsets may be anything
_MAY_MOVE = "Reverse", "Slice", "StridedSlice", "Transpose", "Roll", "Pad", "Crop", "ImageProj"
_BOX_NAME = re.compile(r"box", re.IGNORECASE)
_BOX_SIDE = re.compile(r".*bbox[/.][xy](min|max)")  # as the Object Detection API stores fractions


class _PartNames(NamedTuple):
    image: str
    boxes: str


@rule("boxes-outside", "advice")
def boxes_outside(probe: Probe) -> Iterator[Evidence]:
    """Boxes lie outside their images, often because their units or order were mistaken.

    Boxes have corners below 0, above 1 where they are fractions, or beyond the image's longer side
    where they are pixels. Boxes are rows of four numbers beside an image; a single row must have
    `box` in its name. Rows of -1 are padding. The Object Detection API's lists of sides, such as
    `image/object/bbox/xmin`, are checked too.
    """
    last, contents = probe.last, probe.contents(probe.last)
    image = _image_name(contents)
    longest_side = 1  # with no image, only fractions can be checked
    if image:
        longest_side = max(max(shape[:2]) for shape in contents.parts[image].shapes)
    for name in _box_names(contents):
        sides = contents.values(name)
        sides = sides[(sides != -1) & (sides != 0)]  # without padding
        if not len(sides) or np.mean(sides < 0) > 0.25:
            continue  # there are no boxes, or they are offsets
        are_fractions = np.quantile(sides, 0.9) <= 2 or _BOX_SIDE.fullmatch(name)
        limit = 1 if are_fractions else longest_side
        if outside := np.sum((sides < -0.01 * limit) | (sides > 1.01 * limit)):
            bounds = "fractions of 0 to 1" if limit == 1 else f"pixels of 0 to {limit}"
            seen = (
                f"yields boxes that leave their image: in {part_title(last, name)}, {outside:,} "
                f"sides lie outside {bounds}, from {sides.min():.4g} to {sides.max():.4g}."
            )
            yield Evidence(last, seen)


def _image_name(contents: Contents) -> str:
    return next((name for name, part in contents.parts.items() if part.is_image), "")


def _box_names(contents: Contents) -> Iterator[str]:
    for name, part in contents.parts.items():
        ranks = (1, 2) if _BOX_NAME.search(name) else (2,)
        has_rows_of_four = all(
            len(shape) in ranks and shape[-1] == 4 and np.prod(shape) <= 4 * MOST_BOXES
            for shape in part.shapes
        )
        if _BOX_SIDE.fullmatch(name) or (has_rows_of_four and _image_name(contents)):
            yield name


@rule("boxes-left-behind", "mistake")
def boxes_left_behind(probe: Probe) -> Iterator[Evidence]:
    """An image is flipped, turned or cropped but its boxes are not, so they mark the wrong things.

    One record with a test pattern is sent through the maps many times, and its boxes come out the
    same though the pattern has moved. Changes of colour and size are sound, and so is padding or
    cutting at the right and the bottom.
    """
    for last in probe.sets:
        movers = [s for s in last.lineage() if s.kind == "map" and s.code.has(*_MAY_MOVE)]
        if not movers or not (names := _image_and_boxes(probe.contents(last))):
            continue
        latest, earliest = movers[0], movers[-1]
        start = earliest.previous.without_seeds
        changes: Changes = {}
        original = []
        if start_names := _image_and_boxes(probe.scan(start, records=8)):
            changes = {
                start_names.image: partial(trials.chequered, batched=start.batched, cells=12),
                # Halved boxes lie off the middle, where a flip would leave them as they are.
                start_names.boxes: lambda boxes: tf.cast(boxes / 2, boxes.dtype),
            }
            original = _pairs(trials.run(probe, [start], start, changes)[:1], start_names)
        records = trials.run(probe, [start], last, changes)
        results = _pairs(records, names)
        if 0 < len(results) < len(records):
            # Records with no boxes are no trials, and among few a random flip may be missed.
            needed = trials.TRIALS * len(records) // len(results)
            results = _pairs(trials.run(probe, [start], last, changes, needed), names)
        stayed = trials.left_behind(original + results)
        if results and stayed >= len(results) / 5:
            seen = (
                f"moves the image, but {part_title(last, names.boxes)} holds boxes that stay where "
                f"they were, in {stayed} of {len(results)} trials."
            )
            yield Evidence(next((s for s in movers if s.code.random), latest), seen)


def _image_and_boxes(contents: Contents) -> _PartNames | None:
    image, boxes = _image_name(contents), next(_box_names(contents), "")
    return _PartNames(image, boxes) if image and boxes else None


def _pairs(records: list[SampledRecord], names: _PartNames) -> list[trials.Pair]:
    """Each image in grey with its boxes, if it has any."""
    with_boxes = [record for record in records if np.any(record[names.boxes] > 0)]
    return [(trials.grey(record[names.image]), record[names.boxes]) for record in with_boxes]
