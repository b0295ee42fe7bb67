"""What a YOLO data set declares: its classes, whether it has keypoints, and its splits.

The keys are read as Ultralytics reads them. Its paths are often those of another machine.
"""

import posixpath
from dataclasses import dataclass, field

import yaml

from .... import splits
from ....errors import KitError
from .layout import Layout
from .listing import Listing, base, parent, stem, suffix
from .matching import Mention, match

_SPLIT_KEYS = ("train", "val", "validation", "valid", "test", "minival")
_NOTHING = ("", "~", "null", "None")
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


@dataclass(frozen=True)
class Description:
    """`file` is "" where there is no YAML file."""

    file: str
    names: dict[int, str]  # empty if nothing names or counts the classes
    has_keypoints: bool = False
    entries: dict[str, list[str]] = field(default_factory=dict)  # by split: its folders and lists
    start: str = ""  # the folder that those paths begin in


def describe(listing: Listing, layout: Layout) -> Description:
    """From the folder's YAML file, from the one above a split's folder, or from a list of names."""
    inside = listing.ending("yaml", "yml")
    description = _chosen(listing, inside) or _chosen(listing, _unlisted_yaml(listing))
    if description is None:
        names = dict(enumerate(_listed_names(listing, layout)))
        return Description("", names, entries=_darknet_lists(listing))
    layout.used.add(description.file)
    if description.file in inside:
        return description
    # The user has named a part of the data set, so its splits do not apply.
    return Description(description.file, description.names, description.has_keypoints)


def _unlisted_yaml(listing: Listing) -> list[str]:
    root = listing.root.absolute()
    names = [path.name for path in root.glob("*.y*ml")]
    above = "*.y*ml" if splits.of_folders([root.name]) else "data.y*ml"
    return sorted(names) or sorted(f"../{path.name}" for path in root.parent.glob(above))


def _chosen(listing: Listing, files: list[str]) -> Description | None:
    """data.yaml, of which one at the top overrules those below, or else the only one."""
    usual = [file for file in files if base(stem(file)) == "data"]
    at_the_top = [file for file in usual if not parent(file)]
    for group in at_the_top, usual, files:
        descriptions = list(filter(None, (_read(listing, file) for file in group)))
        if len(descriptions) > 1:
            first, second, *_ = descriptions
            advice = "Rename the one that you mean to data.yaml."
            raise KitError(
                f"{listing.root / first.file} and {second.file} both describe a YOLO data set. "
                + ("Name the folder of one." if usual else advice)
            )
        if descriptions:
            return descriptions[0]
    return None


def _read(listing: Listing, file: str) -> Description | None:
    """None for the YAML file of a model, or of anything else."""
    path = listing.root / file
    text = path.read_bytes()
    if b"names" not in text and b"nc:" not in text:
        return None
    try:
        # This loader makes only text, so the classes yes and no stay words.
        stated = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise KitError(f"{path} is damaged YAML ({error}).") from None
    if not isinstance(stated, dict) or "backbone" in stated:
        return None
    stated = {key: value for key, value in stated.items() if value not in _NOTHING}
    if not stated.keys() & {"names", "nc"}:
        return None
    try:
        names = stated.get("names") or list(map(str, range(int(float(stated["nc"])))))
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        entries = {}
        for split in stated.keys() & _SPLIT_KEYS:
            written = stated[split] if isinstance(stated[split], list) else [stated[split]]
            entries[split] = [entry.replace("\\", "/") for entry in written]
        start = stated.get("path", "").replace("\\", "/")
        classes = {int(number): str(name) for number, name in numbered}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise KitError(
            f"{path} is not as YOLO writes it. Give `names` as a list, `nc` as a number, and each "
            "split as a path or a list of paths."
        ) from None
    return Description(file, classes, "kpt_shape" in stated, dict(sorted(entries.items())), start)


def _darknet_lists(listing: Listing) -> dict[str, list[str]]:
    """By split, a file such as train.txt that lists its images."""
    endings = set(map(suffix, listing.images))
    lists: dict[str, list[str]] = {}
    for name in listing.ending("txt"):
        word = base(stem(name)).lower()
        if word in _SPLIT_KEYS and endings.intersection(map(suffix, listing.lines(name)[:1])):
            lists.setdefault(word, []).append(name)
    return lists


def _listed_names(listing: Listing, layout: Layout) -> list[str]:
    lists = [name for name in listing.files if base(name) in _NAME_LISTS]
    layout.used.update(lists)
    longest = max(map(listing.lines, lists), key=len, default=[])
    for name in lists:  # a labelling tool adds classes at the end, as it meets them
        if listing.lines(name) != longest[: len(listing.lines(name))]:
            raise KitError(
                f"{listing.root / name} numbers the classes otherwise than another list in the "
                "folder. Load each split's folder by itself, and pass like= to the later ones."
            )
    return longest


def declared_splits(
    listing: Listing, description: Description, layout: Layout
) -> dict[str, list[str]]:
    """The images of each split that is here. A missing part of such a split is damage."""
    images: dict[str, list[str]] = {}
    mentions = []
    for split, entries in description.entries.items():
        places = {entry: _place(listing, description, entry) for entry in entries}
        if all(place is None for place in places.values()):
            layout.warnings.append(
                f"{listing.root / description.file} gives {split} as {entries[0]}, which is not "
                "in the folder."
            )
            continue
        images[split] = []
        for entry, place in places.items():
            if place is None:
                layout.fault(entry, split, f"is missing, though {description.file} lists it")
            elif suffix(place) == "txt":
                layout.used.add(place)
                lines = listing.lines(place)
                mentions += [Mention(line.replace("\\", "/"), place, split) for line in lines]
            else:
                images[split] += [name for name in listing.images if name.startswith(place)]

    paths = match(mentions, listing.images) if mentions else {}
    for mention in dict.fromkeys(mentions):
        if mention in paths:
            images[mention.split].append(paths[mention])
        else:
            layout.fault(mention.name, mention.split, f"is missing, though {mention.file} lists it")

    # Ultralytics insists on a val, so a data set that has none gives its training images again.
    for split in sorted(images.keys() - {"train"}):
        if images[split] and set(images[split]) == set(images.get("train", ())):
            del images[split]
            layout.warnings.append(
                f"Left out the split {split!r}: {listing.root / description.file} gives it the "
                "same images as 'train'."
            )
    return {split: list(dict.fromkeys(names)) for split, names in images.items()}


def _place(listing: Listing, description: Description, entry: str) -> str | None:
    """The list that an entry means, or the folder with a slash at its end."""
    place = _located(listing, description.file, posixpath.join(description.start, entry))
    return _located(listing, description.file, entry) if place is None else place


def _located(listing: Listing, file: str, entry: str) -> str | None:
    """A path that leads elsewhere loses its first folders until it leads to one here.

    It keeps the last that names a split, or a missing ../valid/images would mean all of images/.
    """
    entry = entry.removeprefix(f"{listing.root.absolute().as_posix()}/")
    steps = posixpath.normpath(entry).split("/")
    while steps:
        for start in dict.fromkeys([parent(file), ""]):
            place = posixpath.normpath(start + "/".join(steps))
            if place in listing.depths:
                return place
            folder = "" if place == "." else f"{place}/"
            if any(name.startswith(folder) for name in listing.images):
                return folder
        dropped = steps.pop(0)
        if splits.of_folders([dropped]) and not splits.of_folders([*map(stem, steps)]):
            break
    return None
