"""The measurements that rules take, all on copies and within one time budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from ...elements import named
from ..copies import Copier, Dataset, Edit, Reading, Seeds, hazard, on_disk
from ..element_tensors import fingerprints
from ..stages import CACHES, Stage
from ..tf_private.dataset_ops import light_map

MOST_RECORDS = 200_000  # in one read
MOST_BUFFERED = 10_000  # where the order does not matter
READS = 6  # one read may take this fraction of the time


@dataclass
class Probe:
    """A pipeline under examination."""

    last: Stage
    validation: Stage | None
    steps: int | None
    seconds: float
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.deadline = time.time() + self.seconds
        self.stages = list(self.last.walk())
        self.seeds = Seeds().add(self.last)
        if self.validation:
            self.seeds.add(self.validation)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def plain(self, stage: Stage, inputs: list[Dataset]) -> Dataset:
        """An unedited copy of one stage, for an edit to build on."""
        return Copier(self.seeds, serial=True).plain(stage, inputs)

    def length(self, stage: Stage) -> int | None:
        """How many elements `stage` yields, if TensorFlow can tell without reading them."""

        def unguarded(each: Stage) -> Dataset:
            return self.plain(each, [unguarded(earlier) for earlier in each.inputs])

        if hazard(stage):
            return None
        count = int(unguarded(stage).cardinality())
        return count if count >= 0 else None

    def read(
        self,
        stage: Stage,
        then: Callable[[Dataset], Any],
        edit: Edit | None = None,
        limit: float = MOST_RECORDS,
        serial: bool = False,
    ) -> Reading:
        """Read what `then` makes of a copy of the pipeline as far as `stage`."""
        if reason := hazard(stage):
            self.note(f"Only the structure was checked, because {reason}.")
            return Reading([], "unread")
        if time.time() >= self.deadline:
            self.note(f"Some measurements were left out, to keep within seconds={self.seconds:g}.")
            return Reading([], "unread")
        allowed = min(self.seconds / READS, self.deadline - time.time())
        copier = Copier(self.seeds, edit, serial=serial)
        return copier.read(then(copier.copy(stage)), allowed, limit)

    def column(
        self,
        stage: Stage,
        pick: Callable[[Any], tf.Tensor],
        edit: Edit | None = None,
        limit: int = MOST_RECORDS,
    ) -> tuple[np.ndarray, str]:
        """The vectors that `pick` makes of each element, joined, and why reading stopped."""

        def gather(dataset: Dataset) -> Dataset:
            values = light_map(dataset, pick).unbatch().take(limit)
            return values.batch(64)  # Python's loop would cost more than most pipelines do

        reading = self.read(stage, gather, edit or self.one_pass)
        found = np.concatenate(reading.elements) if reading.elements else np.zeros(0, np.int64)
        return found, "limit" if len(found) == limit else reading.end

    def records(self, stage: Stage) -> tuple[np.ndarray, str]:
        """A fingerprint of each record in one pass."""
        return self.column(stage, lambda element: fingerprints(element, stage.batched))

    def labels(self, stage: Stage, name: str, pick: Callable[[Any], Any]) -> tuple[np.ndarray, str]:
        """What `pick` makes of the part called `name`, which it is given with a batch axis."""

        def rows(element: Any) -> tf.Tensor:
            label = named(element)[name]
            return pick(label if stage.batched else label[None])

        return self.column(stage, rows)

    def epochs(
        self, stage: Stage, count: int, edit: Edit | None = None, restart: bool = True
    ) -> list[list[tuple[int, ...]]] | None:
        """Fingerprints of the first `count` elements of two epochs, or None if they do not come.

        With `restart` each epoch has an iterator of its own; without, it is as under `repeat`.
        """

        def twice(dataset: Dataset) -> Any:
            marked = light_map(dataset, lambda e: fingerprints(e, stage.batched)).take(count)
            marked = marked.enumerate()
            return (e for _ in range(2) for e in marked) if restart else marked.repeat(2)

        reading = self.read(stage, twice, edit, serial=True)
        passes: list[list[tuple[int, ...]]] = []
        for position, marks in reading.elements:
            passes += [] if position.numpy() else [[]]
            passes[-1].append(tuple(marks.numpy().tolist()))
        return passes if reading.end == "end" and len(passes) == 2 else None

    def one_pass(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit that goes through the data once, and keeps none of it."""
        if stage.kind == "repeat" and stage.args["count"] and not self._filler(stage):
            return inputs[0]
        if stage.kind == "assert_cardinality" or (stage.kind in CACHES and not on_disk(stage)):
            return inputs[0]
        return None

    def _filler(self, stage: Stage) -> bool:
        """Whether a repeat is there to keep up with another branch of a zip."""
        root = self.last if stage in self.stages else self.validation
        zips = [s for s in root.after(stage) if s.kind == "zip"] if root else []
        constant = stage.inputs[0].kind == "from_tensors"
        return bool(zips) and (constant or not zips[0].endless)

    def light(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit for when order does not matter: no caches, and no large buffers."""
        if stage.kind == "shuffle":
            return self.seeds.shuffle(stage, inputs[0], MOST_BUFFERED)
        if stage.kind == "prefetch" or (stage.kind in CACHES and not on_disk(stage)):
            return inputs[0]
        return None
