"""One split of one source, as the audit reads it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import polars as pl

from ..elements import Hints, Item, Roles, items_of
from ..elements.values import Features
from ..gaps import is_missing
from ..loading.chunks import NAME, in_threads
from ..loading.preview import Named, Preview
from ..loading.rows import Rows, each_record
from ..loading.shards.shards import Shards
from ..pictures.overlays import ClassStyles
from . import fingerprints
from .identifiers import identifiers

_IMAGES_AT_ONCE = 64  # for one thread


@dataclass(frozen=True, eq=False)
class Part:
    title: str  # such as "train", or "the second source"
    rows: Rows | Shards
    prefix: str  # of each name, where two sources have names in common
    label: str | None = None  # the label's column, which this part may lack; by default, a guess

    def _records(self) -> Iterator[Named]:
        return iter(Preview(self.rows, None, ()))

    def _item(self, record: Features) -> Item:
        """A record as an example, with its label as its caption."""
        label = self.rows.plan.label
        hints = Hints(label=None if label == "box_labels" else label)
        [item] = items_of(record, hints, batched=False)
        classes = ClassStyles(self.rows.plan.class_names)
        return replace(item, caption=classes.listed(item.label_classes))

    @cached_property
    def roles(self) -> Roles:
        _, record = next(self._records())
        item = self._item(record)
        # The plan knows a column of images even if the first is damaged.
        known = [column.name for column in self.rows.plan.columns if column.media == "image"]
        drawn = item.roles.image if len(item.frames) == 1 else None
        roles = replace(item.roles, image=drawn or next(iter(known), None))
        if self.label:
            return replace(roles, label=self.label if self.label in record else None)
        return roles

    @property
    def has_media(self) -> bool:
        return bool(self.roles.image or self.roles.sound)

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that say what a record is: not what it is called, nor how it is labelled."""
        if self.roles.image:
            return ["an image"]  # whatever its column is called
        if self.roles.sound:
            return [self.roles.sound]
        return sorted(self._columns - {self.roles.label}) or sorted(self._columns)

    @cached_property
    def beside_the_image(self) -> list[str]:
        """The columns in which rows that share an image may differ, such as a caption."""
        _, record = next(self._records())
        roles = self.roles
        drawn = {roles.image, roles.label, roles.mask, *self._item(record).boxes.features}
        return sorted(self._columns - drawn)

    @property
    def _columns(self) -> set[str]:
        plan = self.rows.plan
        return set(plan.by_name) - ({"path"} if plan.file_column else set())

    def fingerprints(self, columns: list[str], ids: list[str]) -> Iterator[pl.DataFrame]:
        """Some at a time. Records that are no images are told apart by `columns`, and not `ids`."""
        if not self.roles.image:
            of_rows = partial(fingerprints.of_rows, columns, ids, self.roles)
            return in_threads(of_rows, self.rows.chunks())
        rest = self.beside_the_image
        passed_over = identifiers(rest, [self.rows], has_images=True) if rest else []
        rest = [name for name in rest if name not in passed_over]
        records = self._records()
        batches = iter(lambda: list(islice(records, _IMAGES_AT_ONCE)), [])
        return in_threads(partial(fingerprints.of_images, rest, self.roles), batches)

    def class_name(self, label: bytes) -> str | None:
        """Labels are compared by name, since two sources may number their classes differently."""
        text, names = label.decode(errors="replace"), self.rows.plan.class_names or []
        if text.isdecimal() and int(text) < len(names):
            return names[int(text)]
        is_unlabelled = bool(names) and text == "-1"  # as Hugging Face marks a test split
        return None if is_unlabelled or is_missing(text) else text

    def look_up(self, names: Collection[str]) -> dict[str, Item]:
        """Those of these records that are in this part."""
        wanted = {name.removeprefix(self.prefix) for name in names if name.startswith(self.prefix)}
        records: Iterable[Named] = self._records()
        are_decoded = isinstance(self.rows, Rows) or not self.rows.any_needs_tensorflow
        if are_decoded and not self.roles.image:  # a table may be long, and Polars picks sooner
            frames = (rows.filter(rows[NAME].is_in(list(wanted))) for rows in self.rows.chunks())
            records = (
                named for rows in frames if len(rows) for named in each_record(rows, self.rows.plan)
            )
        return {
            self.prefix + name: self._item(record) for name, record in records if name in wanted
        }
