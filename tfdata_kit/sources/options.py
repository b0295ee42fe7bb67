"""What the user says about a source."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from ..errors import KitError, is_count, require, suggest

TYPES = ("string", "int64", "float32", "float64")
CHANNELS = (1, 3, 4)
PER_COLUMN = ("types", "lists", "defaults")  # the options that are dicts keyed by column


@dataclass(frozen=True)
class Options:
    """What cannot be told from the file. None means: work it out."""

    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: Sequence[str | None] | None = None
    label: str | int | None = None  # False says that there is none
    shape: tuple[int, ...] | None = None
    types: Mapping[Any, str] | None = None
    lists: Mapping[Any, str] | None = None
    defaults: Mapping[Any, Any] | None = None
    decimal: str | None = None
    images: str | None = None
    fetch_seconds: float | None = None
    fetch_bytes: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        known = [option.name for option in fields(cls)]
        for name in given:
            if name not in known:
                raise KitError(f"There is no option {name!r}. {suggest(name, known)}")
        return cls(**given)

    def __post_init__(self) -> None:
        if self.encoding is not None:
            known = _is_encoding(self.encoding)
            require(known, "encoding", self.encoding, "a name such as 'cp1252' or 'utf-16'")
        if self.delimiter is not None:
            single = len(str(self.delimiter).encode()) == 1 and self.delimiter not in '"\r\n'
            require(single, "delimiter", self.delimiter, "one ASCII character, such as '|'")
        require(self.header in (None, True, False), "header", self.header, "True or False")
        require(self.decimal in (None, ".", ","), "decimal", self.decimal, "'.' or ','")
        require(not isinstance(self.columns, str), "columns", self.columns, "a list of names")
        require(isinstance(self.images, str | None), "images", self.images, "one column's name")
        if self.shape is not None:
            fits = isinstance(self.shape, tuple | list) and len(self.shape) in (2, 3)
            fits = fits and all(is_count(side) for side in self.shape)
            require(fits, "shape", self.shape, "(height, width) or (height, width, channels)")
        for name in PER_COLUMN:
            value = getattr(self, name)
            require(isinstance(value, Mapping | None), name, value, "a dict keyed by column")
        for kind in (self.types or {}).values():
            require(kind in TYPES, "a type", kind, f"one of {', '.join(map(repr, TYPES))}")
        for inner in (self.lists or {}).values():
            require(isinstance(inner, str) and inner != "", "a list's separator", inner, "text")

    @property
    def label_column(self) -> str | int | None:
        """The name or position given for the label, if any."""
        return None if self.label is False else self.label

    @property
    def planes(self) -> bool:
        """Whether `shape` puts the channels first, as CIFAR's (3, 32, 32) does."""
        return has_channels_first(self.shape or ())

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        """`shape` as height, width and channels. Two numbers mean a grey image."""
        if self.shape is None:
            return None
        sides = [int(side) for side in self.shape]
        if self.planes:
            channels, height, width = sides
            return height, width, channels
        return tuple(sides) if len(sides) == 3 else (*sides, 1)

    def allow_only(self, what: str, names: Sequence[str]) -> None:
        """Refuse every option but these, since an ignored option would mislead."""
        for option in fields(self):
            if getattr(self, option.name) is not None and option.name not in names:
                raise KitError(f"{option.name}= does not apply to {what}. Leave it out.")


def has_channels_first(shape: Sequence[int]) -> bool:
    """Whether the first of an image's three sides can be its channels, and the last cannot."""
    return len(shape) == 3 and shape[0] in CHANNELS and shape[2] > max(CHANNELS)


def find_column(key: str | int, names: Sequence[str]) -> int | None:
    """The column that an option means, by name in any letter case or by position from 0."""
    if key in names:
        return names.index(key)
    folded = [name.casefold() for name in names]
    if str(key).casefold() in folded:
        return folded.index(str(key).casefold())
    if str(key).removeprefix("-").isdecimal() and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    return None


def renamed(names: Sequence[str], columns: Sequence[str | None], where: str) -> list[str]:
    """The names that `columns=` gives, with "" for each column that it leaves out."""
    if len(columns) != len(names):
        raise KitError(
            f"columns= has {len(columns)} names, but {where} has {len(names)} columns. Name each, "
            "with None for one to leave out."
        )
    new = ["" if name in (None, "_") else str(name) for name in columns]
    if not any(new):
        raise KitError("columns= leaves out every column.")
    return new


def _is_encoding(name: Any) -> bool:
    try:
        "".encode(codecs.lookup(name).name)  # which refuses codecs that are not for text
    except (LookupError, TypeError):
        return False
    return True
