"""Images, sounds or texts, each in a file, with a folder for each class or with none."""

import re
from typing import Any

from .... import splits
from ....errors import KitError
from ....splits import Route
from ...chunks import TYPED, Kind
from ...options import Options
from .layout import SOUND_SUFFIXES, Layout, Listing, base, folders

# Such a folder is a part of some layout, and no class.
_STRUCTURE = re.compile(r"(jpeg|png)?images|imgs?|annotations?|annots", re.IGNORECASE)
_TABLE = re.compile(
    r".*(\.(csv|tsv|parquet|jsonl|ndjson|npz|tfrec\w*|records?)(-\d+-of-\d+)?|ubyte)(\.gz)?",
    re.IGNORECASE,
)
_LABEL = Kind("label", is_typed=True)
_KINDS = {
    "image": {"image": Kind("image"), "label": _LABEL},
    "audio": {"audio": Kind("sound"), "sample_rate": TYPED, "label": _LABEL},
    "text": {"text": Kind("text"), "label": _LABEL},
}


def find(listing: Listing, options: Options) -> Layout | None:
    found = {"image": listing.images, "audio": listing.ending(*SOUND_SUFFIXES)}
    if not any(found.values()):
        found = {"text": _texts(listing)}
    medium = max(found, key=lambda medium: len(found[medium]))
    names = found[medium]
    if not names:
        return None
    routes = list(map(folders, names))
    placed = _splits_and_classes(set(routes))
    classes = {name for _, name in placed.values() if name}
    others = set(listing.files) - set(names)
    if len(classes) < 2 and (medium == "text" or any(map(_TABLE.fullmatch, others))):
        return None  # a table's figures, or tables themselves
    if options.label is not False and any(map(_STRUCTURE.fullmatch, classes)):
        if len(classes) > 1 or any(map(folders, others)):
            raise _fits_no_layout(listing, [*classes, *(name.split("/")[0] for name in others)])
        placed = {route: (split, None) for route, (split, _) in placed.items()}

    records: list[dict[str, Any]] = [
        {medium: name, "path": name, "sample_rate": 0, "split": split, "label": label}
        for name, (split, label) in zip(names, map(placed.__getitem__, routes), strict=True)
        if label or medium != "text"  # a text beside the classes is a note on them
    ]
    # A photo may well be called train.jpg, so names count only if all of them name splits.
    if not any(split for split, _ in placed.values()):
        words = [splits.split_words(base(name)) for name in names[:99]]
        if all(words) and len(set(map(tuple, words))) > 1:
            for record in records:
                record["split"] = "".join(splits.split_words(base(record["path"])))
    return Layout(_KINDS[medium], records)


def _texts(listing: Listing) -> list[str]:
    """The text files, if most files lie in folders that hold little else."""
    numbered = [name for name in listing.ending("") if base(name).isdecimal()]
    texts = [name for name in listing.ending("txt") + numbered if "=" not in name]
    return texts if 2 * sum("/" in name for name in texts) > len(listing.files) else []


def _splits_and_classes(routes: set[Route]) -> dict[Route, tuple[str, str | None]]:
    """For each route of folders to a file, its split and its class."""
    placed = splits.of_routes(routes, with_classes=True)
    by_split: dict[str, dict[Route, Route]] = {}
    for route, (split, rest) in placed.items():
        by_split.setdefault(split, {})[route] = rest
    tops = [{rest[:1] for rest in own.values()} for own in by_split.values()]
    # A folder that stands beside another in any split is a class, even where it stands alone.
    classes = set().union(*(names for names in tops if len(names) > 1))
    found: dict[Route, tuple[str, str | None]] = {}
    for split, own in by_split.items():
        depth = _wrappers(list(own.values()), split, classes)
        found |= {route: (split, next(iter(rest[depth:]), None)) for route, rest in own.items()}
    return found


def _wrappers(routes: list[Route], split: str, classes: set[Route]) -> int:
    """How many folders hold all of a split and are no class, as in train/train/cat."""
    depth = 0
    while len(tops := {route[depth : depth + 1] for route in routes}) == 1:
        [top] = tops
        if not top or top in classes:
            break
        holds_classes = all(len(route) > depth + 1 for route in routes)
        repeats_the_split = split and splits.split_words(top[0])
        if not (holds_classes or repeats_the_split):
            break
        depth += 1
    return depth


def _fits_no_layout(listing: Listing, names: list[str]) -> KitError:
    return KitError(
        f"{listing.root} holds {', '.join(map(repr, sorted(set(names))[:6]))}, which are not "
        "classes, and fit no layout that the kit knows: images with masks, COCO, Pascal VOC or "
        "YOLO. Load one of its folders, or list the images in a table and pass images=."
    )
