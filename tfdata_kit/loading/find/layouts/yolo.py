"""YOLO: a text file of boxes for each image, beside it or in the labels/ beside its images/."""

import re
from collections import Counter
from collections.abc import Iterable

from .... import splits
from ....errors import KitError
from ...options import Options
from .layout import Box, Layout, Record, box_kinds
from .listing import Listing, folder_splits, folders, parent, stem
from .yolo_yaml import Description, declared_splits, describe

_LINE = re.compile(r"\d+(\.0*)?(\s+[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?){4,}")
_IMAGES_FOLDER = re.compile(r"(.*/)?images/", re.IGNORECASE)  # the last in a path
_LARGEST_FRACTION = 1.01  # as Ultralytics allows
_MOST_CLASSES = 100_000
_BOX_NUMBERS = 5  # a centre and a size, and perhaps a detector's confidence


def find(listing: Listing, options: Options) -> Layout | None:
    label_files = _label_files(listing)
    if not any(_begins_with_a_box(listing, file) for file in label_files.values()):
        return None
    layout = Layout({})
    description = describe(listing, layout)
    by_split = declared_splits(listing, description, layout)
    _add_splits_of_folders(by_split, listing, label_files, layout)

    lines = {image: listing.lines(file) for image, file in label_files.items()}
    has_keypoints = description.has_keypoints
    if not description.file:
        has_keypoints = _must_be_keypoints(listing, lines.values())
    for split, images in by_split.items():
        for image in images:
            record = Record(image, split)
            try:
                objects = [
                    _object(line, description, has_keypoints) for line in lines.get(image, ())
                ]
                record.box_labels = [number for number, _ in objects]
                record.boxes = [box for _, box in objects]
            except ValueError as error:
                record.fault = f"has a bad box in {label_files[image]}: {error}"
            layout.records.append(record)
    layout.used.update(
        label_files[record.path] for record in layout.records if record.path in lines
    )
    _add_strays(listing, label_files, by_split, layout)

    used = {int(number) for record in layout.records for number in record.box_labels}
    numbers = range(max([0, *description.names, *used]) + 1)
    layout.kinds = box_kinds(tuple(description.names.get(n, str(n)) for n in numbers))
    return layout


def _label_files(listing: Listing) -> dict[str, str]:
    """By image, its text file, if it has one."""
    texts = {stem(name): name for name in listing.ending("txt")}
    if not texts:
        return {}
    files = {}
    for image in listing.images:
        places = [
            _IMAGES_FOLDER.sub(rf"\1{name}/", stem(image), 1) for name in ("labels", "Labels")
        ]
        place = next((place for place in [*places, stem(image)] if place in texts), None)
        if place is not None:
            files[image] = texts[place]
    return files


def _begins_with_a_box(listing: Listing, file: str) -> bool:
    return any(map(_LINE.fullmatch, listing.lines(file)[:1]))


def _add_splits_of_folders(
    by_split: dict[str, list[str]], listing: Listing, label_files: dict[str, str], layout: Layout
) -> None:
    """Folders give the splits that the YAML file does not, from the images that it leaves over."""
    declared = {image for images in by_split.values() for image in images}
    taken = {*map(splits.usual, by_split), ""} if by_split else set()
    homes = set(map(parent, label_files))
    above_homes = {folders(home)[:-1] for home in homes if home}
    for image, split in folder_splits(listing.images).items():
        # A figure elsewhere, as in runs/detect/val, is not a record without boxes.
        is_beside_a_home = split and folders(image)[:-1] in above_homes
        is_data = parent(image) in homes or is_beside_a_home or _IMAGES_FOLDER.match(image)
        if is_data and image not in declared and splits.usual(split) not in taken:
            by_split.setdefault(split, []).append(image)


def _add_strays(
    listing: Listing, label_files: dict[str, str], by_split: dict[str, list[str]], layout: Layout
) -> None:
    """A file of boxes without an image is damage, in the split of the files beside it."""
    beside = {
        parent(label_files.get(image, image)): split
        for split, images in by_split.items()
        for image in images
    }
    strays = set(listing.ending("txt")) - layout.used - set(label_files.values())
    for file, split in folder_splits(sorted(strays)).items():
        is_in_place = parent(file) in beside or "labels" in folders(file)
        if is_in_place and _begins_with_a_box(listing, file):
            split = beside.get(parent(file), split)
            layout.fault(file, split, "is an annotation without its image")


def _must_be_keypoints(listing: Listing, files: Iterable[list[str]]) -> bool:
    """With no YAML file: whether long lines are a box and its keypoints, and not an outline.

    Every object has as many keypoints as the next. An outline has any number of x and y.
    """
    rows = (line.split()[1:] for lines in files for line in lines if _LINE.fullmatch(line))
    long_rows = [row for row in rows if len(row) > _BOX_NUMBERS]
    if not long_rows:
        return False
    [(_, alike)] = Counter(map(len, long_rows)).most_common(1)
    if 2 * alike <= len(long_rows):
        return False
    outlines = sum(_can_be_an_outline(list(map(float, row))) for row in long_rows)
    if 2 * outlines < len(long_rows):
        return True
    raise KitError(
        f"{listing.root} has YOLO lines that could be outlines, or boxes with keypoints. Add a "
        "data.yaml that gives the classes, as in `names: [cat, dog]`. For keypoints, also give "
        "their count and the numbers in each, as in `kpt_shape: [17, 2]`."
    )


def _can_be_an_outline(values: list[float]) -> bool:
    return len(values) % 2 == 0 and max(values) <= _LARGEST_FRACTION


def _object(line: str, description: Description, has_keypoints: bool) -> tuple[int, Box]:
    """A line has a class, and then a box's centre and size or else the points of an outline."""
    if not _LINE.fullmatch(line):
        raise ValueError(f"{line[:40]!r} is not a class and four numbers")
    number, *values = map(float, line.split())
    if int(number) not in (description.names or range(_MOST_CLASSES)):
        raise ValueError(f"the class {number:.0f} has no name")
    if max(values[:4]) > _LARGEST_FRACTION:
        raise ValueError(f"{line[:40]!r} is in pixels, and not in fractions of the image")
    if has_keypoints or len(values) <= _BOX_NUMBERS:
        x, y, width, height = values[:4]
        return int(number), (y - height / 2, x - width / 2, y + height / 2, x + width / 2)
    if not _can_be_an_outline(values):
        raise ValueError(
            f"{line[:40]!r} is not an outline. If it has keypoints, give kpt_shape in data.yaml"
        )
    xs, ys = values[::2], values[1::2]
    return int(number), (min(ys), min(xs), max(ys), max(xs))
