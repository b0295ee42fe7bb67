"""What a trace shows, as plain data: a few elements at each stage, and how they are linked."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase
from typing import Any

import numpy as np

from ...elements import items, label_of, plain
from ...errors import is_count, require
from ..copies import check_seconds, hazard
from ..stages import Stage, describe
from ..tf_private.graph import read
from ..tf_private.support import problem
from .flow import PART_BATCH, WHOLE_BATCH, Cell, Event, Flow

MOST_RECORDS = 100
MOST_BUFFERED, FEW_BUFFERED = 10_000, 32
SPARE = 12  # a row may run this far over `records` to show a stage's elements without gaps


@dataclass(frozen=True, eq=False)
class Record:
    """One example at one stage. `id` stays with it for as long as it can be followed."""

    id: str
    epoch: int
    text: str
    label: int | str | None
    pixels: np.ndarray | None = field(repr=False)
    origin: tuple[int, int] = field(repr=False)
    parents: tuple["Record", ...] = field(repr=False)


@dataclass(frozen=True)
class Element:
    """What a stage yields in one go. Of a large batch, `records` holds only some of `size`."""

    records: tuple[Record, ...]
    size: int
    batched: bool
    time: int
    after_gap: bool  # elements before this one are left out


@dataclass(frozen=True)
class Row:
    """One stage and the elements shown for it."""

    number: int
    name: str
    spec: str
    inputs: tuple[int, ...]
    elements: tuple[Element, ...]
    followed: bool  # false where the stage makes new elements that cannot be linked to its input
    # For a shuffle: when each element entered and left the buffer, and the element if it is shown.
    stays: tuple[tuple[int, float, Element | None], ...] = field(default=(), repr=False)

    def buffer(self, time: int) -> list[Element | None]:
        """What this shuffle holds at `time`, including an element that is drawn just then."""
        return [element for entered, left, element in self.stays if entered <= time <= left]

    def __str__(self) -> str:
        words, epoch = [], 1
        records = (record for element in self.elements for record in element.records)
        short = all(record.pixels is None and len(record.text) <= 12 for record in records)
        for element in self.elements:
            words += ["..."] * element.after_gap
            inside: list[str] = []
            for record in element.records:
                if record.epoch > epoch:
                    (inside if inside else words).append("|")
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

    stages: tuple[Row, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.stages), *self.notes])


def follow(dataset: Any, records: int, epochs: int, seconds: float) -> Trace:
    """Read a copy of `dataset` and choose what to show of it."""
    check_seconds(seconds)
    for name, value in ("records", records), ("epochs", epochs):
        require(is_count(value) and value <= MOST_RECORDS, name, value, f"1 to {MOST_RECORDS}")
    if problem():
        return Trace((), (problem(),))
    last = read(dataset)
    optimization = dataset.options().experimental_optimization
    fuses = optimization.shuffle_and_repeat_fusion
    if fuses is None:
        fuses = optimization.apply_default_optimizations is not False
    flow = Flow(last, MOST_BUFFERED, fuses)
    if reason := hazard(last):
        flow.notes.append(f"No elements were read: {reason}.")
    elif any(s.kind == "shuffle" and s.args["buffer_size"] > FEW_BUFFERED for s in last.walk()):
        if not flow.run(records, epochs, seconds * 0.6).events[last]:  # still filling the buffer
            flow = Flow(last, FEW_BUFFERED, fuses).run(records, epochs, seconds * 0.4)
    else:
        flow.run(records, epochs, seconds)
    stages = list(last.walk())
    chosen, wanted = {}, set[Cell]()
    for stage in reversed(stages):
        chosen[stage] = _choose(flow.events[stage], wanted, records)
        wanted.update(p for cells in chosen[stage].values() for c in cells for p in c.parents)
    cells = [cell for picks in chosen.values() for some in picks.values() for cell in some]
    starts = sorted({number for cell in cells for number, _ in cell.origins})
    marks = {n: ascii_lowercase[i % 26] if starts[1:] else "#" for i, n in enumerate(starts)}
    made: dict[Cell, Record] = {}
    elements: dict[Event, Element] = {}
    rows = []
    for stage in stages:
        for before, event in pairwise([None, *flow.events[stage]]):
            if event in chosen[stage]:
                made |= {cell: _record(cell, marks, made) for cell in chosen[stage][event]}
                shown = tuple(made[cell] for cell in chosen[stage][event])
                gap = before is not None and before not in elements
                elements[event] = Element(shown, len(event.cells), event.batched, event.time, gap)
        rows.append(_row(stage, flow, elements))
    return Trace(tuple(rows), tuple(flow.notes))


def _choose(events: list[Event], wanted: set[Cell], records: int) -> dict[Event, list[Cell]]:
    """The records that later rows show; all of them if they fit; failing both, the first few."""

    def cells(event: Event) -> list[Cell]:
        if len(event.cells) <= WHOLE_BATCH:
            return event.cells
        return [cell for cell in event.cells if cell in wanted] or event.cells[:PART_BATCH]

    room = records + SPARE
    if len(events) > room or sum(len(cells(event)) for event in events) > room:
        linked = [event for event in events if not wanted.isdisjoint(event.cells)]
        events, room = (linked, room) if linked else (events, records)
    chosen = {}
    for event in events:
        if room > 0:
            chosen[event] = cells(event)[: max(room, WHOLE_BATCH)]
            room -= max(len(chosen[event]), 1)
    return chosen


def _row(stage: Stage, flow: Flow, elements: dict[Event, Element]) -> Row:
    events = flow.events[stage]
    held = flow.events[stage.inputs[0]] if stage.kind == "shuffle" else []
    return Row(
        stage.number,
        stage.label,
        describe(stage.spec),
        tuple(earlier.number for earlier in stage.inputs),
        tuple(elements[event] for event in events if event in elements),
        followed=not stage.inputs or all(c.parents for event in events for c in event.cells),
        stays=tuple((e.time, e.drawn_at or float("inf"), elements.get(e)) for e in held),
    )


def _record(cell: Cell, marks: dict[int, str], made: dict[Cell, Record]) -> Record:
    values = {name: plain(value) for name, value in cell.values.items()}
    try:
        found = items(values)
    except (OSError, ValueError):  # bytes that begin like an image and are not one
        found = []
    item = found[0] if found else None
    names = [f"{marks[number]}{position}" for number, position in cell.origins]
    return Record(
        id="+".join(names) if len(names) <= 2 else f"{names[0]}..{names[-1]}",
        epoch=cell.epoch,
        text=" ".join(map(_text, values.values())) or "dataset",
        label=item.label if item and len(found) == 1 else None,
        pixels=item.pixels if item else None,
        origin=cell.origins[0],
        parents=tuple(made[parent] for parent in cell.parents if parent in made),
    )


def _text(value: np.ndarray) -> str:
    words = [str(label_of(each))[:200] for each in value.flat[:8]]
    words = [re.sub(r"^\S*/(?=[^/\s]+\.[\w-]+$)", "", word) for word in words]  # a path's last part
    text = ",".join(
        word if word.isprintable() and "\ufffd" not in word else "bytes" for word in words
    )
    return text[:60] if value.size else "empty"
