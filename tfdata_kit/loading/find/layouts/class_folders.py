"""Images, sounds or texts, each in a file, with a folder for each class or with none."""

import re

from .... import splits
from ....errors import KitError
from ...chunks import TYPED, Kind
from ...options import Options
from .class_levels import GENERIC_FOLDER, splits_and_classes
from .layout import Layout, Record
from .listing import SOUND_SUFFIXES, Listing, base, folders

_TABLE = re.compile(
    r".*(\.(csv|tsv|parquet|jsonl|ndjson|npz|arrow|tfrec\w*|records?)|-\d+-of-\d+|ubyte)(\.gz)?",
    re.IGNORECASE,
)
LABELME = (
    "labelme's JSON files, which the kit does not read. Convert them to COCO, as labelme's own "
    "labelme2coco.py does, and load the folder that this makes"
)
_LABEL = Kind("label", is_typed=True)
_KINDS = {
    "image": {"image": Kind("image"), "label": _LABEL},
    "audio": {"audio": Kind("sound"), "sample_rate": TYPED, "label": _LABEL},
    "text": {"text": Kind("text"), "label": _LABEL},
}


def find(listing: Listing, options: Options) -> Layout | None:
    media = {"image": listing.images, "audio": listing.ending(*SOUND_SUFFIXES)}
    if not any(media.values()):
        media = {"text": _texts(listing)}
    medium = max(media, key=lambda medium: len(media[medium]))
    names = media[medium]
    if not names:
        return None
    placed = splits_and_classes(listing, names, options)
    classes = {label for _, label in placed.values() if label}
    others = sorted(set(listing.files) - set(names))
    if medium == "text" and not classes:
        return None  # they are tables
    if len(classes) < 2 and any(map(_TABLE.fullmatch, others)):
        return None  # they are a table's images, or its figures
    if options.label is not False:
        _require_no_other_layout(listing, names, others, classes)

    records = []
    for name in names:
        split, label = placed[folders(name)]
        if label or medium != "text":  # a text beside the classes is a note on them
            records.append(Record(name, split, None if options.label is False else label))
    if not any(split for split, _ in placed.values()):
        _take_splits_from_file_names(records)
    return Layout(_KINDS[medium], records)


def is_labelme(head: bytes) -> bool:
    return bool(re.search(rb'"(shapes|imagePath|imageData)" *:', head))


def _texts(listing: Listing) -> list[str]:
    """The text files, if most files lie in folders that hold little else."""
    numbered = [name for name in listing.ending("") if base(name).isdecimal()]
    texts = [name for name in listing.ending("txt") + numbered if "=" not in name]
    return texts if 2 * sum("/" in name for name in texts) > len(listing.files) else []


def _take_splits_from_file_names(records: list[Record]) -> None:
    """A photo may well be called train.jpg, so most files must name a split, and not all one."""
    names = [base(record.path) for record in records]
    words = {name: "".join(splits.split_words(name)) for name in set(names)}
    named = sum(bool(words[name]) for name in names)
    if 2 * named > len(records) and len(set(words.values()) - {""}) > 1:
        for record, name in zip(records, names, strict=True):
            record.split = words[name]


def _require_no_other_layout(
    listing: Listing, media: list[str], others: list[str], classes: set[str]
) -> None:
    """Refuse a folder whose labels lie in files or folders that no layout reads."""
    if not classes and any(map(is_labelme, map(listing.head, listing.ending("json")))):
        raise KitError(f"{listing.root} holds {LABELME}. For the images alone, pass label=False.")
    tops = {name.partition("/")[0] for name in media if "/" in name}
    beside = {name.partition("/")[0] for name in others if "/" in name} - tops
    has_unread_annotations = not classes and beside and all(map(GENERIC_FOLDER.fullmatch, tops))
    if any(map(GENERIC_FOLDER.fullmatch, classes)) or (tops and has_unread_annotations):
        held = ", ".join(map(repr, sorted((classes or tops) | beside)[:6]))
        raise KitError(
            f"{listing.root} holds {held}, which are not classes, and fit no layout that the kit "
            "knows: images with masks, COCO, Pascal VOC or YOLO. Load one of its folders, or list "
            "the images in a table and pass images=."
        )
