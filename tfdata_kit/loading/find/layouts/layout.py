"""What a layout makes of a folder: a record for each image, sound or text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...chunks import Kind

Box = Sequence[float]  # top, left, bottom and right


@dataclass(slots=True)
class Record:
    """One file, and what the layout says of it. With a `fault`, it is damage."""

    path: str
    split: str = ""
    label: str | None = None
    mask: str | None = None
    boxes: Sequence[Box] = ()
    box_labels: Sequence[int | str] = ()
    # The height and width that boxes in pixels were drawn on, or zeros if the annotation omits
    # them. Without it, boxes are in fractions of the upright image.
    stated_size: tuple[float, float] | None = None
    fault: str = ""  # it follows the path in a message: "has no mask"


@dataclass
class Layout:
    """A folder as a table, whose first column holds the file at each record's `path`."""

    kinds: dict[str, Kind]
    records: list[Record] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the files that were read, other than media
    warnings: list[str] = field(default_factory=list)

    def fault(self, name: str, split: str, fault: str) -> None:
        self.records.append(Record(name, split, fault=fault))


def box_kinds(classes: tuple[str, ...] = ()) -> dict[str, Kind]:
    """The columns of images with boxes. The labels are numbers of `classes`, or else names."""
    return {
        "image": Kind("image"),
        "boxes": Kind("array", (None, 4), is_typed=True),
        "box_labels": Kind("label", (None,), is_typed=True, classes=classes),
    }
