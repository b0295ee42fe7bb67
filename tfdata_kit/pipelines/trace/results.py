"""What a trace shows, as plain data: a few elements at each stage, and how they are linked."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class TracedRecord:
    """One example at one stage. `id` stays with it for as long as it can be followed."""

    id: str
    epoch: int
    text: str
    label: int | str | None
    pixels: np.ndarray | None = field(repr=False)
    origin: tuple[int, int] = field(repr=False)  # the stage and position where it first appeared
    parents: tuple["TracedRecord", ...] = field(repr=False)


@dataclass(frozen=True)
class Element:
    """What a stage yields in one go. Of a large batch, `records` holds only some of `size`."""

    records: tuple[TracedRecord, ...]
    size: int
    batched: bool
    time: int  # its place among all the elements of all the stages
    after_gap: bool  # elements before this one are left out


class Stay(NamedTuple):
    """One element's time in a shuffle's buffer."""

    entered: int
    left: float  # infinity if it is still there
    element: Element | None  # None if it is not shown


@dataclass(frozen=True)
class StageRow:
    """One stage and the elements shown for it."""

    number: int
    name: str
    spec: str
    inputs: tuple[int, ...]
    elements: tuple[Element, ...]
    followed: bool  # false where the stage makes new elements that cannot be linked to its input
    stays: tuple[Stay, ...] = field(default=(), repr=False)  # only a shuffle has any

    def buffer(self, time: int) -> list[Element | None]:
        """What this shuffle holds at `time`, including an element that is drawn just then."""
        return [stay.element for stay in self.stays if stay.entered <= time <= stay.left]

    def __str__(self) -> str:
        words: list[str] = []
        epoch = 1
        records = (record for element in self.elements for record in element.records)
        short = all(record.pixels is None and len(record.text) <= 12 for record in records)
        for element in self.elements:
            if element.after_gap:
                words.append("...")
            inside: list[str] = []
            for record in element.records:
                if record.epoch > epoch:
                    border = inside or words  # it goes inside a batch only if it divides one
                    border.append("|")
                    epoch = record.epoch
                inside.append(f"{record.id}={record.text}" if short else record.id)
            if more := element.size - len(element.records):
                inside.append(f"+{more}")
            words.append(f"[{' '.join(inside)}]" if element.batched else " ".join(inside))
        lines = [f"{self.number}. {self.name}  ->  {self.spec}", " ".join(words)]
        return "\n   ".join(filter(None, lines))


@dataclass(frozen=True, repr=False)
class Trace:
    """The stages of a pipeline, sources first."""

    stages: tuple[StageRow, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.stages), *self.notes])
