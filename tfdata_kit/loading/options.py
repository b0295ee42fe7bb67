"""What the user says about a source. `load` explains each option."""

import codecs
import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

from ..errors import KitError, is_count, require, suggest
from ..records.manifest import SPLIT_NAME
from ..splits import Split

TYPES = ("string", "int64", "float32", "float64")
CHANNELS = (1, 3, 4)
PER_COLUMN = ("types", "lists", "defaults")  # the options that are dicts keyed by column
PASSED_ON = ("label", "images", "shape", "decimal", *PER_COLUMN)  # by `like=`


@dataclass(frozen=True)
class Options:
    """None means: work it out."""

    split: Split = None
    splits: Mapping[str, float] | None = None
    group: str | None = None
    stratify: bool = False
    like: Any = None
    on_damage: Literal["error", "skip"] = "error"
    exclude: object = None
    keep: Sequence[str | int] | None = None
    as_supervised: bool = False
    label: str | int | None = None  # False says that there is none
    shape: Sequence[int] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: Sequence[str | None] | None = None
    types: Mapping[Any, str] | None = None
    lists: Mapping[Any, str] | None = None
    defaults: Mapping[Any, object] | None = None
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
        known = self.on_damage in ("error", "skip")
        require(known, "on_damage", self.on_damage, "'error' or 'skip'")
        if self.encoding is not None:
            known = _is_encoding(self.encoding)
            require(known, "encoding", self.encoding, "a name such as 'cp1252' or 'utf-16'")
        if self.delimiter is not None:
            single = isinstance(self.delimiter, str) and len(self.delimiter.encode()) == 1
            single = single and self.delimiter not in '"\r\n'
            require(single, "delimiter", self.delimiter, "one ASCII character, such as '|'")
        require(self.header in (None, True, False), "header", self.header, "True or False")
        require(self.decimal in (None, ".", ","), "decimal", self.decimal, "'.' or ','")
        require(isinstance(self.images, str | None), "images", self.images, "a name or a pattern")
        if self.shape is not None:
            fits = isinstance(self.shape, tuple | list) and len(self.shape) in (2, 3)
            fits = fits and all(map(is_count, self.shape))
            require(fits, "shape", self.shape, "(height, width) or (height, width, channels)")
        for name in "columns", "keep", "exclude":
            value = getattr(self, name)
            require(not isinstance(value, str | Real), name, value, "a list of names")
        for name in "fetch_seconds", "fetch_bytes":
            value = getattr(self, name)
            is_positive = isinstance(value, Real) and float(value) > 0
            require(value is None or is_positive, name, value, "a number above 0")
        has_columns = self.keep is None or (isinstance(self.keep, Sized) and len(self.keep) > 0)
        require(has_columns, "keep", self.keep, "a list of one or more columns")
        require(isinstance(self.columns, Sized | None), "columns", self.columns, "a list of names")
        require(isinstance(self.group, str | Integral | None), "group", self.group, "one column")
        is_one_column = isinstance(self.label, str | Integral | None) and self.label is not True
        require(is_one_column, "label", self.label, "one column's name or position, or False")
        if self.splits is None:
            needs_splits = self.group is not None or self.stratify
            require(not needs_splits, "splits", None, "given with group or stratify")
        else:
            _require_shares(self.splits)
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

    @cached_property
    def image_shape(self) -> tuple[int, ...]:
        """`shape` as height, width and channels, or (). Two numbers mean a grey image."""
        sides = tuple(map(int, self.shape or ()))
        if self.planes:
            return (*sides[1:], sides[0])
        return (*sides, 1) if len(sides) == 2 else sides

    def words_are_missing(self, column: str) -> bool:
        """Whether the column's default is NaN, which can only be meant for its words."""
        return str((self.defaults or {}).get(column)).lower() == "nan"

    def passed_on(self) -> dict[str, Any]:
        """Those that `like=` passes on, in values that JSON can hold."""
        given = {name: getattr(self, name) for name in PASSED_ON}
        if not isinstance(self.label, str | bool | None):
            given["label"] = int(self.label)
        given["shape"] = self.shape and list(map(int, self.shape))
        given["defaults"] = self.defaults and {key: str(v) for key, v in self.defaults.items()}
        return {name: value for name, value in given.items() if value is not None}


def has_channels_first(shape: Sequence[int]) -> bool:
    """Whether the first of an image's three sides can be its channels, and the last cannot."""
    return len(shape) == 3 and shape[0] in CHANNELS and shape[2] > max(CHANNELS)


def find_column(key: str | int | None, names: Sequence[str]) -> int | None:
    """The column that an option means, by name in any letter case or by position from 0."""
    if isinstance(key, str) and key in names:
        return names.index(key)
    text = str(key)
    folded = [name.casefold() for name in names]
    if text.casefold() in folded:
        return folded.index(text.casefold())
    if text.removeprefix("-").isdecimal() and -len(names) <= int(text) < len(names):
        return int(text) % len(names)
    return None


def _require_shares(splits: Mapping[str, float]) -> None:
    shares = list(splits.values()) if isinstance(splits, Mapping) else []
    valid = all(isinstance(share, Real) and share >= 1e-6 for share in shares)
    valid = valid and math.isclose(sum(shares), 1, abs_tol=1e-6)
    require(valid, "splits", splits, "shares of a millionth or more that add up to 1, by name")
    require_split_names(list(splits))


def require_split_names(names: list[str]) -> None:
    """Each must be able to name a file, on any system."""
    for name in names:
        plain = isinstance(name, str) and bool(SPLIT_NAME.fullmatch(name))
        require(plain, "a split's name", name, "letters, digits, '_', '-' and '.'")
    distinct = len({name.lower() for name in names}) == len(names)
    require(distinct, "the splits' names", names, "different in more than letter case")


def _is_encoding(name: str) -> bool:
    try:
        "".encode(codecs.lookup(name).name)  # which refuses codecs that are not for text
    except (LookupError, TypeError):
        return False
    return True
