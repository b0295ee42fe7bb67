"""YOLO: a text file of boxes for each image, beside it or in the labels/ beside its images/."""

import re
from typing import Any

import yaml

from .... import splits
from ....errors import KitError
from ...chunks import Kind
from ...options import Options
from .layout import BOXES, Layout, Listing, base, folder_splits, folders, stem

_BOX_LINE = re.compile(r"\d+(\.0*)?(\s+[-+.\deE]+){4,}")
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def find(listing: Listing, options: Options) -> Layout | None:
    texts = set(listing.ending("txt"))
    if not texts:
        return None
    files = {image: own for image in listing.images for own in _label_files(image) if own in texts}
    lines = (line for file in list(files.values())[:50] for line in listing.lines(file)[:1])
    if not any(map(_BOX_LINE.fullmatch, lines)):
        return None
    layout = Layout(dict(BOXES), used=set(files.values()))
    about = _description(listing, layout)
    names = about.get("names") or {}
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    names = {int(number): name for number, name in pairs if str(number).isdecimal()}

    # Figures elsewhere in the folder are no records without boxes, and notes are no annotations.
    homes = {folders(name) for pair in files.items() for name in pair}

    def belongs(name: str) -> bool:
        own = folders(name)
        return bool(own in homes or {"images", "labels"} & {*own} or splits.of_folders(own[-1:]))

    images = list(filter(belongs, listing.images))
    strays = sorted(filter(belongs, texts - layout.used))
    strays = [one for one in strays if all(map(_BOX_LINE.fullmatch, listing.lines(one)[:1]))]
    for name, split in zip(images + strays, folder_splits(images + strays), strict=True):
        if name in texts:
            layout.fault(name, split, "is an annotation without its image")
            continue
        try:
            lines = listing.lines(files[name]) if name in files else []  # type: ignore[assignment]
            things = [_thing(line, names, "kpt_shape" in about) for line in lines]
        except ValueError as error:
            layout.fault(name, split, f"has a bad box in {files[name]}: {error}")
            continue
        record = {"boxes": [box for _, box in things], "box_labels": [one for one, _ in things]}
        layout.records.append(record | {"image": name, "path": name, "split": split})
    numbers = [*names, *(one for record in layout.records for one in record.get("box_labels", []))]
    classes = tuple(str(names.get(number, number)) for number in range(max(numbers, default=0) + 1))
    layout.kinds["box_labels"] = Kind("label", (None,), classes=classes)
    return layout


def _label_files(image: str) -> list[str]:
    before, found, after = f"/{stem(image)}.txt".rpartition("/images/")
    return [f"{stem(image)}.txt", f"{before}/labels/{after}"[1:] if found else ""]


def _description(listing: Listing, layout: Layout) -> dict[str, Any]:
    """What data.yaml says, or a plain list of the classes."""
    # One split's folder has it above.
    above = [f"../{path.name}" for path in listing.root.absolute().parent.glob("data.y*ml")]
    for name in listing.ending("yaml", "yml") + above:
        try:
            # This loader makes only text, so the classes yes and no stay words.
            about = yaml.load((listing.root / name).read_bytes(), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise KitError(f"{listing.root / name} is damaged YAML ({error}).") from None
        if isinstance(about, dict) and "names" in about:
            layout.used.add(name)
            return about
    lists = [name for name in listing.files if base(name) in _NAME_LISTS]
    layout.used.update(lists)
    longest = max(map(listing.lines, lists), key=len, default=[])
    for name in lists:  # a labelling tool adds classes at the end, as it meets them
        if listing.lines(name) != longest[: len(listing.lines(name))]:
            raise KitError(
                f"{listing.root / name} numbers the classes otherwise than another list in the "
                "folder. Load each split's folder by itself, and pass like= to the later ones."
            )
    return {"names": longest}


def _thing(line: str, names: dict[int, str], has_keypoints: bool) -> tuple[int, list[float]]:
    """A line has a class and then a box's centre and size, or else the points of an outline."""
    if not _BOX_LINE.fullmatch(line):
        raise ValueError(f"{line[:40]!r} is not a class and four numbers")
    number, *values = map(float, line.split())
    if len(values) > 5 and not has_keypoints:
        xs, ys = values[::2], values[1::2]
        box = [min(ys), min(xs), max(ys), max(xs)]
    else:
        x, y, width, height = values[:4]
        box = [y - height / 2, x - width / 2, y + height / 2, x + width / 2]
    if number not in (names or range(100_000)):
        raise ValueError(f"the class {number:.0f} has no name")
    if max(values[:4]) > 1.01:
        raise ValueError(f"{line[:40]!r} is in pixels, and not in fractions of the image")
    return int(number), box
