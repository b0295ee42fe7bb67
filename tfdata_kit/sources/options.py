"""What the user says about a source: its layout, and what to do with damaged rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from ..errors import KitError, counted, is_count, require, suggest

TYPES = ("string", "int64", "float32", "float64")


@dataclass(frozen=True)
class Layout:
    """What cannot be told from the file. None means: work it out."""

    delimiter: str | None = None
    header: bool | None = None
    columns: Sequence[str | None] | None = None
    label: str | int | None = None  # False says that there is none
    shape: tuple[int, ...] | None = None
    types: Mapping[str, str] | None = None
    lists: Mapping[str, str] | None = None
    defaults: Mapping[str, Any] | None = None
    decimal: str | None = None
    images: str | None = None
    fetch_seconds: float | None = None
    fetch_bytes: int | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Layout":
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                raise KitError(f"There is no option {name!r}. {suggest(name, known)}")
        return cls(**options)

    def __post_init__(self) -> None:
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
        for name in "types", "lists", "defaults":
            value = getattr(self, name)
            require(isinstance(value, Mapping | None), name, value, "a dict keyed by column")
        for kind in (self.types or {}).values():
            require(kind in TYPES, "a type", kind, f"one of {', '.join(map(repr, TYPES))}")
        for inner in (self.lists or {}).values():
            require(isinstance(inner, str) and inner != "", "a list's separator", inner, "text")

    def allow(self, what: str, *names: str) -> None:
        """Refuse every option but these, since an ignored option would mislead."""
        for option in fields(self):
            if getattr(self, option.name) is not None and option.name not in names:
                raise KitError(f"{option.name}= does not apply to {what}. Leave it out.")


@dataclass
class OnDamage:
    """Stops at the first damaged row, or counts those left out."""

    on_damage: str = "error"
    skipped: int = 0
    examples: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        known = self.on_damage in ("error", "skip")
        require(known, "on_damage", self.on_damage, "'error' or 'skip'")

    def found(self, message: str, count: int = 1) -> None:
        if self.on_damage == "error":
            raise KitError(f'{message} Fix it, or pass on_damage="skip" to keep the rest.')
        self.skipped += count
        if len(self.examples) < 3:
            self.examples.append(message)

    def report(self) -> None:
        if self.examples:
            count = f"Skipped {counted(self.skipped, 'damaged record')}:"
            more = ["..."] * (self.skipped > len(self.examples) == 3)
            warnings.warn("\n  ".join([count, *self.examples, *more]), stacklevel=3)

    def nothing_left(self, where: object) -> KitError:
        return KitError(" ".join([f"{where} has no rows that can be read.", *self.examples[:1]]))
