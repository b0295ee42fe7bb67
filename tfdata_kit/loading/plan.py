"""The plan: one description of what a source holds, which is the same for all its splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..errors import KitError, suggest
from ..names import label_names
from ..records.schema import Column
from .log import Log
from .options import PER_COLUMN, Options


@dataclass(frozen=True)
class Plan:
    """The columns and classes of a source, and the options that gave its columns their meaning.

    Options about one file's spelling, such as `delimiter`, are not among them, so that `like=` can
    apply the rest to a file that was saved another way.
    """

    columns: list[Column]
    class_names: list[str] | None = None  # what the label's numbers stand for
    options: dict[str, Any] = field(default_factory=dict)
    text_classes: list[str] | None = None  # the class names of a label that is given as text
    file_column: str | None = None  # holds each record's image, sound or text file, if it has one

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def encoded_images(self) -> list[Column]:
        """The columns that hold image files or their bytes, and so must be decoded."""
        return [column for column in self.columns if column.media]

    @property
    def label(self) -> str | None:
        """The label's column: the one that the user or the format named, or one called so."""
        given = self.options.get("label")
        names = [] if given is False else [given, "label", "box_labels"]
        return next((name for name in names if name in self.by_name), None)

    @property
    def has_text_label(self) -> bool:
        label = self.label
        return label is not None and self.by_name[label] == Column(label, "string")

    def only(self, names: list[str]) -> "Plan":
        file_column = self.file_column if self.file_column in names else None
        return replace(
            self, columns=[self.by_name[name] for name in names], file_column=file_column
        )

    def numbered(self) -> "Plan":
        """The plan with a label of text as class numbers, which is what `as_supervised` gives."""
        if not self.text_classes:
            return self
        columns = self.by_name | {str(self.label): Column(str(self.label), "int64")}
        return replace(
            self, columns=list(columns.values()), class_names=self.text_classes, text_classes=None
        )

    def names_among(
        self, present: list[str], kept: Sequence[object], where: object, log: Log
    ) -> list[str]:
        """The columns that a source is to give under `like=` this plan, of those `present` in it.

        They are this plan's, and any that `keep=` adds. Only what is predicted may be missing.
        """
        wanted = list(self.by_name)
        extra = [name for name in present if name not in wanted]
        may_lack = [*label_names(wanted)[:1], self.label, "path", "boxes", "mask"]
        if "path" in present and self.options.get("images") and not extra:
            may_lack += wanted  # a folder of images, where this was a table that named them
        if kept:
            may_lack += [name for name in wanted if name not in kept]
        for name in wanted:
            if name not in present and name not in may_lack:
                raise KitError(
                    f"{where} has no column {name!r}, which like= has. "
                    f"{suggest(name, extra or present)} If it is the label, name it with label= in "
                    "the first call."
                )
        # A folder that was converted before records had a path lacks only that.
        left_out = [repr(name) for name in extra if name != "path" and name not in kept]
        log.left_out(left_out, "column", "that like= does not have")
        added = [name for name in extra if name in kept]
        return [name for name in wanted if name in present] + added

    def with_kept(self, kept: list[str]) -> list[str]:
        """What `keep=` means under `like=` this plan. If it names only new columns, it adds."""
        return kept if self.by_name.keys() & kept else [*self.by_name, *kept]

    def fill_in(self, given: Options) -> Options:
        """`given`, with what it leaves open taken from this plan."""
        image = self.by_name.get(self.options.get("images", "")) or self.by_name.get("image")
        taken = dict(self.options)
        if image and image.is_image and None not in image.shape:
            taken.setdefault("shape", image.shape)
        for name, value in list(taken.items()):
            stated = getattr(given, name)
            if stated is not None:
                taken[name] = {**value, **stated} if name in PER_COLUMN else stated
        return replace(given, **taken)
