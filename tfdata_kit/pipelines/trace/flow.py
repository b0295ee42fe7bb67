"""Run a copy of a pipeline on one thread and note each element as it leaves each stage.

On one thread, a stage asks for input only when it needs it, so the order of these events says
which input became which output. Shuffles and caches hold elements back, so those carry a tag.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import tensorflow as tf

from ...elements import named
from ...elements.values import Tensors
from ..copies import Copier, Dataset, Reading, Seeds, is_cache_to_fill, size_in_bytes
from ..stages import BATCHES, CACHES, PASS_THROUGH, Stage
from ..tf_private.dataset_ops import light_map, observe

MOST_BYTES = 500_000_000
EVENT_BYTES = 1000  # about what an event takes beyond its values
MOST_PARTS = 6  # of an element; labels and images are kept first
KEPT_SIDE = 32  # pixels, to about which a large image is thinned out
WHOLE_BATCH, PART_BATCH = 8, 6  # a batch of up to 8 is shown whole, a larger one by its first 6
_ONE_TO_ONE = PASS_THROUGH | {
    *("map", "filter", "take", "take_while", "skip", "shard", "repeat", "enumerate", "scan"),
    *("ignore_errors", "unique", "concatenate", "choose_from_datasets", "sample_from_datasets"),
}
_SPLITS = {"unbatch", "rebatch"}
_MOVES_ROWS = "RandomShuffle", "StatelessShuffle", "Roll", "TopK"

Values = dict[str, np.ndarray]  # of an element or a record, by the name of the part


@dataclass(eq=False)
class SeenRecord:
    """One record at one stage. `origins` are where it first appeared, as (stage, position)."""

    values: Values
    epoch: int
    origins: tuple[tuple[int, int], ...]
    parents: tuple["SeenRecord", ...] = ()


@dataclass(eq=False)
class Event:
    """One element leaving one stage."""

    time: int
    position: int
    batched: bool
    records: list[SeenRecord]
    drawn_at: int | None = None  # when it left the shuffle buffer that it went into


@dataclass
class Flow:
    """The events of every stage."""

    last: Stage
    most_buffered: int
    fuses: bool = True  # TensorFlow may join a shuffle and a repeat into one op
    events: dict[Stage, list[Event]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._shrunk: list[Stage] = []  # shuffles that were given a smaller buffer
        self._ticks = count()
        self._bytes = 0
        self._is_over = False
        self._passes: dict[Stage, int] = defaultdict(int)
        self._in_this_pass: dict[Stage, int] = defaultdict(int)  # records yielded
        self._handled: dict[Stage, int] = defaultdict(int)  # events that the next stage has met
        self._tags: dict[Stage, int] = {}  # the input event that a shuffle or cache last gave out
        self._waiting_rows: dict[Stage, deque[SeenRecord]] = defaultdict(deque)  # to be split
        self._split: set[Stage] = set()  # stages that yield batches, as they are split later
        for stage in reversed(list(self.last.walk())):
            if stage.kind in _SPLITS or (stage in self._split and stage.kind in _ONE_TO_ONE):
                self._split.update(stage.inputs)
        self._seeds = Seeds().add(self.last)
        self._copier = Copier(self._seeds, self._edit, self._watch, serial=True)

    def run(self, records: int, epochs: int, seconds: float) -> "Flow":
        """Read until `records` can be shown, or for `epochs` passes if the dataset is shorter."""
        copier = self._copier
        copy = copier.copy(self.last)

        def elements() -> Iterator[None]:
            shown = 0
            for _ in range(epochs):
                for _ in copy:
                    if copier.late:
                        return
                    size = len(self.events[self.last][-1].records)
                    shown += max(size, 1) if size <= WHOLE_BATCH else WHOLE_BATCH
                    yield
                    if shown >= records:
                        return
                if not shown:
                    return

        reading = copier.read(elements(), seconds)
        self._is_over = True  # an abandoned read must not go on adding events
        self._explain(reading)
        return self

    def _explain(self, reading: Reading) -> None:
        """Add a note on whatever makes the trace differ from a real run."""
        came = len(reading.elements)
        for stage in self._shrunk:
            if len(self.events[stage.previous]) >= self.most_buffered:
                size = f"{self.most_buffered:,} elements"
                self.notes.append(
                    f"To save time, stage {stage.number} was given a buffer of {size}."
                )
        if reading.end == "time":
            what = "no more came" if came else "no element came out"
            self.notes.append(f"Gave up: {what} in time. Allow more with seconds=.")
        elif reading.error and "MemoryError" in reading.error.message:
            self.notes.append(f"Gave up after holding {MOST_BYTES // 10**6} MB of elements.")
        elif reading.error:
            self.notes.append(f"Reading raised an error. {reading.error}")
        elif not came:
            self.notes.append("The dataset is empty.")

    def _edit(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        if stage.kind == "shuffle" or is_cache_to_fill(stage):
            return self._tag(stage, inputs)
        if self.fuses and _is_fused_repeat(stage):
            # A plain repeat opens its input once more than it reads it, which draws a seed and so
            # changes the order of the next pass. The joined op does not, and nor does this.
            rest = Dataset.from_tensors(inputs[0]).repeat(stage.args["count"] - 1)
            as_it_is = tf.autograph.experimental.do_not_convert(lambda one_pass: one_pass)
            return inputs[0].concatenate(rest.flat_map(as_it_is))
        return None

    def _tag(self, stage: Stage, inputs: list[Dataset]) -> Dataset:
        """A shuffle or cache whose elements each carry the number of their input event."""
        earlier = self.events[stage.previous]

        def latest(_: Tensors) -> tf.Tensor:
            return tf.numpy_function(lambda: np.int64(len(earlier) - 1), [], tf.int64)

        def untag(pair: Tensors) -> None:
            _, tag = pair
            tf.numpy_function(lambda index: self._tags.update({stage: int(index)}), [tag], [])

        tagged = Dataset.zip((inputs[0], light_map(Dataset.range(tf.int64.max), latest)))
        if stage.kind in CACHES:
            return observe(tagged.cache(), untag, tagged=True)
        if stage.args["buffer_size"] > self.most_buffered:
            self._shrunk.append(stage)
        return observe(self._seeds.shuffle(stage, tagged, self.most_buffered), untag, tagged=True)

    def _watch(self, stage: Stage, dataset: Dataset) -> Dataset:
        """The dataset, calling `_note` for each element that leaves it."""

        def report(pair: Tensors) -> None:
            element, position = pair
            parts = _dense(element)
            by_priority = sorted(parts, key=lambda n: n != stage.label_part and "image" not in n)
            kept = by_priority[:MOST_PARTS]
            names = [name for name in parts if name in kept]  # in their own order again

            def note(position: np.int64, *values: np.ndarray | bytes) -> None:
                self._note(stage, int(position), dict(zip(names, map(_small, values), strict=True)))

            tf.numpy_function(note, [position, *(parts[name] for name in names)], [])

        return observe(Dataset.zip((dataset, Dataset.range(tf.int64.max))), report, tagged=True)

    def _note(self, stage: Stage, position: int, values: Values) -> None:
        """Add the event of an element leaving `stage`, as number `position` of its pass."""
        if self._is_over or self._copier.late:
            return
        self._bytes += EVENT_BYTES + sum(map(size_in_bytes, values.values()))
        if self._bytes > MOST_BYTES:
            raise MemoryError
        if position == 0:
            self._passes[stage] += 1
            self._in_this_pass[stage] = 0
        batched = (stage.batched or stage in self._split) and _has_rows(values)
        rows = _rows_of(values) if batched else [values]
        now = next(self._ticks)
        links = self._links(stage, rows, self._new_inputs(stage), now)
        if links is None or len(links) != len(rows):
            links = [()] * len(rows)
        records = [
            self._record(stage, row, parents) for row, parents in zip(rows, links, strict=True)
        ]
        self.events[stage].append(Event(now, position, batched, records))

    def _new_inputs(self, stage: Stage) -> list[Event]:
        """The elements that have reached a stage since it last yielded one."""
        arrived = []
        for earlier in stage.inputs:
            arrived += self.events[earlier][self._handled[earlier] :]
            self._handled[earlier] = len(self.events[earlier])
        return arrived

    def _latest_inputs(self, stage: Stage) -> list[Event]:
        """The last element that each input of a stage has yielded, if it has yielded any."""
        return [self.events[earlier][-1] for earlier in stage.inputs if self.events[earlier]]

    def _record(self, stage: Stage, values: Values, parents: tuple[SeenRecord, ...]) -> SeenRecord:
        """The next record of a stage. With no known parents, it originates here."""
        if parents:
            origins = tuple(origin for parent in parents for origin in parent.origins)
            input_epochs = [parent.epoch for parent in parents]
        else:
            origins = ((stage.number, self._in_this_pass[stage]),)
            latest = self._latest_inputs(stage)
            input_epochs = [event.records[-1].epoch for event in latest if event.records]
        self._in_this_pass[stage] += 1
        epoch = max(self._passes[stage], min(input_epochs, default=1))
        return SeenRecord(values, epoch, origins, parents)

    def _links(
        self, stage: Stage, rows: list[Values], arrived: list[Event], now: int
    ) -> list[tuple[SeenRecord, ...]] | None:
        """For each record leaving `stage`, the records it was made from, if that is certain."""
        if stage in self._tags:
            source = self.events[stage.previous][self._tags[stage]]
            source.drawn_at = now
            return [(seen,) for seen in source.records]
        if stage.kind in _SPLITS:
            waiting = self._waiting_rows[stage]
            for event in arrived:
                if event.position == 0 and not self._in_this_pass[stage]:
                    waiting.clear()  # a remainder that the last pass dropped
                if event.batched:
                    waiting.extend(event.records)
            return [(waiting.popleft(),) for _ in rows] if len(waiting) >= len(rows) else None
        if not arrived:
            return None
        if stage.kind in BATCHES - {"map_and_batch"}:
            return [tuple(event.records) for event in arrived[-len(rows) :]]
        if stage.kind == "zip":
            latest = self._latest_inputs(stage)
            sides = [event.records for event in latest if len(event.records) == len(rows)]
            return list(zip(*sides, strict=True))
        if stage.kind not in _ONE_TO_ONE:
            return None
        records = max(arrived, key=lambda event: event.time).records
        if len(rows) > 1 and stage.code.ops and _reorders(stage, records, rows):
            return None
        return [tuple(records)] if len(rows) == 1 else [(seen,) for seen in records]


def _has_rows(values: Values) -> bool:
    """Whether every part has a first axis, of one length."""
    lengths = {len(part) if part.ndim else None for part in values.values()}
    return len(lengths) == 1 and None not in lengths


def _rows_of(batch: Values) -> list[Values]:
    return [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]


def _is_fused_repeat(stage: Stage) -> bool:
    """Whether a finite repeat follows a shuffle, but for stages that TensorFlow optimises away."""
    if stage.kind != "repeat" or stage.args["count"] < 2:
        return False
    earlier = next(s for s in stage.previous.trunk() if not _does_nothing(s))
    return earlier.kind == "shuffle" and earlier.reshuffles


def _does_nothing(stage: Stage) -> bool:
    if stage.kind == "map":
        return not stage.code.ops and stage.spec == stage.previous.spec
    return stage.label in ("take(-1)", "skip(0)", "repeat(1)", "prefetch(0)", "shard(1, 0)")


def _reorders(stage: Stage, records: list[SeenRecord], rows: list[Values]) -> bool:
    """Whether a function over a batch may have moved records to other rows."""
    # The last part is usually the label, which most functions leave as it is.
    before = [_last_part(record.values) for record in records]
    after = [_last_part(row) for row in rows]
    moved = before != after and sorted(before) == sorted(after)
    return moved or stage.code.has(*_MOVES_ROWS)


def _last_part(values: Values) -> str:
    parts = list(values.values())
    return str(np.asarray(parts[-1]).tolist()) if parts else ""


def _dense(element: Tensors) -> dict[str, tf.Tensor]:
    """The parts that have values to look at, with ragged and sparse ones padded."""
    dense = {}
    for name, part in named(element).items():
        if isinstance(part, tf.SparseTensor):  # its dense form may be vast
            part = tf.sparse.reorder(part)
            by_row = tf.RaggedTensor.from_value_rowids(
                part.values, part.indices[:, 0], nrows=part.dense_shape[0], validate=False
            )
            part = part.values if part.shape.rank == 1 else by_row
        if isinstance(part, tf.RaggedTensor):
            part = part.to_tensor()
        if isinstance(part, tf.Tensor) and part.dtype not in (tf.variant, tf.resource):
            dense[name] = part
    return dense


def _small(value: np.ndarray | bytes) -> np.ndarray:
    """A copy of a tensor's value, with the pixels of a large image thinned out."""
    array = np.asarray(value, dtype=object if isinstance(value, bytes) else None)
    if array.ndim >= 3:
        height, width, channels = array.shape[-3:]
        step = min(height, width) // KEPT_SIDE
        if channels <= 4 and step > 1:
            array = array[..., ::step, ::step, :]
    return array.copy()
