"""Run a trace, and choose the few elements of each stage that it shows."""

import re
from itertools import chain, cycle, pairwise
from string import ascii_lowercase

import numpy as np

from ...elements import items_of, label_of, plain
from ...errors import is_count, require
from ..copies import Dataset, check_seconds, hazard
from ..stages import Stage, describe_spec
from ..tf_private.graph import read_stages
from ..tf_private.support import why_unsupported
from .flow import PART_BATCH, WHOLE_BATCH, Event, Flow, SeenRecord
from .results import Element, StageRow, Stay, Trace, TracedRecord

MOST_RECORDS = 100
MOST_BUFFERED = 10_000  # in the copy of a shuffle
FEW_BUFFERED = 32  # in a second try, if that buffer did not fill in time
SPARE = 12  # a row may run this far over `records` to show a stage's elements without gaps


def follow(dataset: Dataset, records: int, epochs: int, seconds: float) -> Trace:
    """Read a copy of `dataset` and choose what to show of it."""
    check_seconds(seconds)
    for name, value in ("records", records), ("epochs", epochs):
        require(is_count(value) and value <= MOST_RECORDS, name, value, f"1 to {MOST_RECORDS}")
    if why_unsupported():
        return Trace((), (why_unsupported(),))
    flow = _run(dataset, records, epochs, seconds)
    return Trace(_rows(flow, records), tuple(flow.notes))


def _run(dataset: Dataset, records: int, epochs: int, seconds: float) -> Flow:
    last = read_stages(dataset)
    optimization = dataset.options().experimental_optimization
    fuses = optimization.shuffle_and_repeat_fusion
    if fuses is None:
        fuses = optimization.apply_default_optimizations is not False
    flow = Flow(last, MOST_BUFFERED, fuses)
    if reason := hazard(last):
        flow.notes.append(f"No elements were read: {reason}.")
        return flow
    if not any(s.kind == "shuffle" and s.args["buffer_size"] > FEW_BUFFERED for s in last.walk()):
        return flow.run(records, epochs, seconds)
    # The real buffer gives the real order. Some time is kept back, in case it is slow to fill.
    flow.run(records, epochs, seconds * 0.6)
    if flow.events[last]:
        return flow
    return Flow(last, FEW_BUFFERED, fuses).run(records, epochs, seconds * 0.4)


def _rows(flow: Flow, records: int) -> tuple[StageRow, ...]:
    stages = list(flow.last.walk())
    chosen = {}
    wanted: set[SeenRecord] = set()
    for stage in reversed(stages):  # from the end, so that each row shows what the next one used
        chosen[stage] = _choose(flow.events[stage], wanted, records)
        for picked in chosen[stage].values():
            wanted.update(parent for seen in picked for parent in seen.parents)
    shown_records = [seen for stage in stages for seen in chain(*chosen[stage].values())]
    prefixes = _id_prefixes(shown_records)
    traced: dict[SeenRecord, TracedRecord] = {}
    elements: dict[Event, Element] = {}
    for stage in stages:
        for before, event in pairwise([None, *flow.events[stage]]):
            if event not in chosen[stage]:
                continue
            for seen in chosen[stage][event]:
                traced[seen] = _record(seen, prefixes, traced)
            shown = tuple(traced[seen] for seen in chosen[stage][event])
            gap = before is not None and before not in elements
            elements[event] = Element(shown, len(event.records), event.batched, event.time, gap)
    return tuple(_row(stage, flow, elements) for stage in stages)


def _id_prefixes(shown: list[SeenRecord]) -> dict[int, str]:
    """For each stage where records begin, how their ids start: "#", or a letter among several."""
    starts = sorted({number for seen in shown for number, _ in seen.origins})
    return dict(zip(starts, cycle(ascii_lowercase if len(starts) > 1 else "#")))


def _choose(
    events: list[Event], wanted: set[SeenRecord], records: int
) -> dict[Event, list[SeenRecord]]:
    """The records that later rows show; all of them if they fit; failing both, the first few."""

    def shown_of(event: Event) -> list[SeenRecord]:
        if len(event.records) <= WHOLE_BATCH:
            return event.records
        return [seen for seen in event.records if seen in wanted] or event.records[:PART_BATCH]

    room = records + SPARE
    if len(events) > room or sum(len(shown_of(event)) for event in events) > room:
        linked = [event for event in events if not wanted.isdisjoint(event.records)]
        if linked:
            events = linked
        else:
            room = records
    chosen = {}
    for event in events:
        if room > 0:
            chosen[event] = shown_of(event)[: max(room, WHOLE_BATCH)]
            room -= max(len(chosen[event]), 1)
    return chosen


def _row(stage: Stage, flow: Flow, elements: dict[Event, Element]) -> StageRow:
    events = flow.events[stage]
    buffered = flow.events[stage.previous] if stage.kind == "shuffle" else []
    are_linked = all(seen.parents for event in events for seen in event.records)
    return StageRow(
        stage.number,
        stage.label,
        describe_spec(stage.spec),
        tuple(earlier.number for earlier in stage.inputs),
        tuple(elements[event] for event in events if event in elements),
        followed=are_linked or not stage.inputs,
        stays=tuple(Stay(e.time, e.drawn_at or np.inf, elements.get(e)) for e in buffered),
    )


def _record(
    seen: SeenRecord, prefixes: dict[int, str], traced: dict[SeenRecord, TracedRecord]
) -> TracedRecord:
    values = {name: plain(value) for name, value in seen.values.items()}
    try:
        items = items_of(values)
    except (OSError, ValueError):  # bytes that begin like an image and are not one
        items = []
    item = items[0] if items else None
    names = [f"{prefixes[number]}{position}" for number, position in seen.origins]
    return TracedRecord(
        id="+".join(names) if len(names) <= 2 else f"{names[0]}..{names[-1]}",
        epoch=seen.epoch,
        text=" ".join(map(_text, values.values())) or "dataset",
        label=item.label if item and len(items) == 1 else None,
        pixels=item.pixels if item else None,
        origin=seen.origins[0],
        parents=tuple(traced[parent] for parent in seen.parents if parent in traced),
    )


def _text(value: np.ndarray) -> str:
    words = [str(label_of(item))[:200] for item in value.flat[:8]]
    words = [re.sub(r"^\S*/(?=[^/\s]+\.[\w-]+$)", "", word) for word in words]  # a path's last part
    text = ",".join(
        word if word.isprintable() and "\ufffd" not in word else "bytes" for word in words
    )
    return text[:60] if value.size else "empty"
