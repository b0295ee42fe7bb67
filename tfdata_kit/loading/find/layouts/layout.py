"""What the folder layouts share. Each turns the listing of a folder into records."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .... import splits
from ....elements.image_files import BadImage, opened, orientation
from ....errors import KitError
from ....file_types import HEAD_BYTES, file_type
from ...chunks import MEDIA, TYPED, Chunk, Context, Kind, Part, as_lists, flattened
from ...media.images import header
from ...media.media import file_cells
from ..formats.arrays import typed_chunk

# A file so named is an image or is damage. Those that cannot be read are thereby reported.
_IMAGE_SUFFIX = re.compile(
    r"a?png|jpe?g|jpe|jf?if|pjpeg|mpo|gif|bmp|dib|webp|tiff?|p[bgpn]m|avif|jp2|j2k|hei[cf]|ico"
    r"|tga|qoi|pcx|jxl"
)
SOUND_SUFFIXES = ("wav", "flac", "ogg", "mp3")
_NO_IMAGE = ("txt", "xml", "json", *SOUND_SUFFIXES)  # which come in thousands, and need no look
BOXES = {"image": Kind("image"), "boxes": Kind("array", (None, 4), is_typed=True)}


@dataclass(frozen=True)
class Listing:
    """The files below a folder. Their names are paths from that folder, with forward slashes."""

    root: Path
    files: list[str]

    @cached_property
    def by_suffix(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.files:
            found.setdefault(suffix(name), []).append(name)
        return found

    def ending(self, *suffixes: str) -> list[str]:
        return [name for own in suffixes for name in self.by_suffix.get(own, [])]

    @cached_property
    def images(self) -> list[str]:
        named = {own for own in self.by_suffix if _IMAGE_SUFFIX.fullmatch(own)}
        many = [own for own in _NO_IMAGE if len(self.ending(own)) > 100]
        others = self.ending(*(self.by_suffix.keys() - {*named, *many}))
        found = {*self.ending(*named), *filter(self._begins_as_an_image, others)}
        return [name for name in self.files if name in found]

    def _begins_as_an_image(self, name: str) -> bool:
        found = file_type(self.head(name))
        return bool(found and found.is_image)

    def head(self, name: str, size: int = HEAD_BYTES) -> bytes:
        try:
            with open(self.root / name, "rb") as file:
                return file.read(size)
        except OSError:
            return b""  # whoever reads it will say why

    def lines(self, name: str) -> list[str]:
        """Those of a small text file that are not blank."""
        text = (self.root / name).read_text("utf-8-sig", errors="replace")
        return list(filter(None, map(str.strip, text.splitlines())))


def suffix(name: str) -> str:
    _, point, found = base(name).rpartition(".")
    return found.lower() if point else ""


def stem(name: str) -> str:
    """The name without its suffix, but with its folders."""
    return name[: -len(suffix(name)) - 1] if suffix(name) else name


def base(name: str) -> str:
    """The name without its folders."""
    return name.rpartition("/")[2]


def folders(name: str) -> tuple[str, ...]:
    return tuple(name.split("/")[:-1])


def folder_splits(names: Iterable[str]) -> list[str]:
    """The split that each file's folders name, or ""."""
    routes = list(map(folders, names))
    placed = splits.of_routes(routes)
    return [placed[route][0] for route in routes]


class Finder:
    """Finds the image that an annotation means, where several splits have one of that name."""

    def __init__(self, images: list[str], key: Callable[[str], str]) -> None:
        self._found: dict[str, dict[str, list[str]]] = {}  # by split, and then by key
        for name, split in zip(images, folder_splits(images), strict=True):
            for own in {"", splits.usual_names([split])[split]}:
                self._found.setdefault(own, {}).setdefault(key(name), []).append(name)

    def find(self, key: str, split: str, near: str) -> str | None:
        """In the split's own folder if it has one: the image with most folders of `near`."""
        among = self._found.get(splits.usual_names([split])[split]) or self._found.get("", {})
        return max(among.get(key, []), key=lambda name: _likeness(name, near), default=None)

    def find_each(self, wanted: dict[str, tuple[str, str, str]]) -> dict[str, str]:
        """By annotation, its image. Of two that come to the same one, the farther has none."""
        claims = defaultdict(list)
        for annotation, (key, split, near) in wanted.items():
            if image := self.find(key, split, near):
                claims[split, image].append((_likeness(image, near), annotation))
        return {max(own)[1]: image for (_, image), own in claims.items()}


def _likeness(name: str, near: str) -> tuple[int, bool]:
    return len({*folders(name)} & {*folders(near)}), "images/" in name.lower()


def upright_boxes(boxes: list[list[float]], path: Path, height: float, width: float) -> list[Any]:
    """Boxes that were drawn on a photo as it is stored turn with it, as its EXIF says."""
    with suppress(BadImage, OSError):  # whoever opens it next reports that
        if boxes and height != width and header(str(path))[:2] == (width, height):
            with opened(str(path)) as picture:
                tag = orientation(picture)
            if tag in (5, 6, 7, 8):  # which swap the axes, and then mirror neither, one or both
                boxes = [[left, top, right, bottom] for top, left, bottom, right in boxes]
            if tag in (6, 7):
                boxes = [[top, 1 - right, bottom, 1 - left] for top, left, bottom, right in boxes]
            if tag in (7, 8):
                boxes = [[1 - bottom, left, 1 - top, right] for top, left, bottom, right in boxes]
    return boxes


@dataclass
class Layout:
    """A folder as a table. A record is a dict, whose first medium gives its `path`.

    A record with a "fault" is damage. `used` are the files that were read, other than media.
    """

    kinds: dict[str, Kind]
    records: list[dict[str, Any]] = field(default_factory=list)
    used: set[str] = field(default_factory=set)

    def fault(self, name: str, split: str, fault: str) -> None:
        self.records.append({"path": name, "split": split, "fault": fault})


def read(part: Part, context: Context) -> Iterator[Chunk]:
    layout: Layout = part.content
    records = []
    for record in layout.records:
        if "fault" in record:
            context.log.damage(record["path"], f"{part.path / record['path']} {record['fault']}.")
        else:
            records.append(record)
    kinds = dict(layout.kinds)
    for name in kinds.keys() & {"label", "mask"}:  # which a test set may lack
        is_refused = name == "label" and context.options.label is False
        if is_refused or all(record.get(name) is None for record in records):
            del kinds[name]
    columns = {}
    for name, kind in kinds.items():
        values = [record.get(name) for record in records]
        if name == "label" and None in values:
            stray = part.path / records[values.index(None)]["path"]
            raise KitError(f"{stray} is in no class's folder. Move it into one, or elsewhere.")
        column = _column(values, kind, part.path)
        if kind.role == "label" and not kind.classes:
            names = flattened(column)[0] if kind.shape else column
            kind = replace(kind, spellings=frozenset(names.unique().str.strip_chars()) - {""})
        columns[name] = column, kind
    columns["path"] = _column([record["path"] for record in records], TYPED, part.path), TYPED
    yield typed_chunk(columns, part, "", 0)


def _column(values: list[Any], kind: Kind, root: Path) -> pl.Series:
    if kind.role in MEDIA:
        return file_cells(root, values)
    if kind.shape:
        flat = [item for row in values for item in row]
        if kind.role == "label":
            items = pl.Series(flat, dtype=pl.Int64 if kind.classes else pl.String)
            return as_lists(items, list(map(len, values)))
        boxes = np.array(flat, np.float32).clip(0, 1).ravel()
        return as_lists(pl.Series(boxes), [4 * len(row) for row in values])
    if values and isinstance(values[0], str):  # a name, which need not be UTF-8
        values = [os.fsencode(name).decode(errors="backslashreplace") for name in values]
    return pl.Series(values, dtype=None if values else pl.String)
