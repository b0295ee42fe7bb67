"""The measurements that rules take, all on copies and within one time budget."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import tensorflow as tf

from ..elements.values import Tensors
from ..pipelines.copies import Copier, Dataset, Edit, Reading, Seeds, hazard, is_cache_to_fill
from ..pipelines.stages import Stage, first_of
from ..pipelines.understudy import Understudy
from .contents import Contents, fingerprints, rows_of
from .layout import second_batch
from .model_trial import ModelTrial

MOST_RECORDS = 200_000  # in one read
MOST_IN_A_PASS = 5_000_000  # in the main pass over a set that is sure to end
FEW_BUFFERED = 32  # elements, in the copy of a shuffle whose real buffer is slow to fill
# After these, the order of the input decides which records come out, or which belong together.
_BY_POSITION = {"take", "skip", "shard", "enumerate", "window", "take_while", "scan"}
# Small records reach Python in blocks, which grow so that a slow pipeline still yields some.
_BLOCKS = [*(2**power for power in range(8)), *[256] * (MOST_RECORDS // 256)]
_SMALL_RECORD = 4096  # values
_USUAL_BATCH = 32  # records, where a batch's size is not known

Epoch = list[tuple[int, ...]]  # for each element, the fingerprints of its records


@dataclass(frozen=True)
class Allowance:
    """The time that one read may take."""

    share: float  # of diagnose's `seconds`, counted from the read's first element
    patience: float  # how long it waits for that element, as a share of the time that is left


MAIN_PASSES = Allowance(share=0.55, patience=0.8)  # over all the sets together
OTHER_READ = Allowance(share=0.12, patience=0.5)
NO_WAITING = Allowance(share=0.12, patience=0)


@dataclass
class Probe:
    """A pipeline under examination, with what `diagnose` was told about its use."""

    last: Stage
    validation: Stage | None
    seconds: float
    steps: int | None = None
    epochs: int = 1
    validation_steps: int | None = None
    model: Understudy | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.deadline = time.time() + self.seconds
        self.stages = list(self.last.walk())  # of the training set
        self.sets = [self.last]  # the last stage of each
        if self.validation:
            self.sets.append(self.validation)
            for stage in self.validation.walk():
                stage.in_validation = True
        self.seeds = Seeds()
        for last in self.sets:
            self.seeds.add(last)
        self._contents: dict[Stage, Contents] = {}
        self._model_trials: dict[Stage, ModelTrial] = {}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def last_of(self, stage: Stage) -> Stage:
        """The end of the set, training or validation, that `stage` is part of."""
        return self.validation if self.validation and stage.in_validation else self.last

    def later(self, stage: Stage) -> list[Stage]:
        """The stages after `stage`, to the end of its own set."""
        return self.last_of(stage).after(stage)

    def stages_of_both_sets(self) -> list[Stage]:
        return [stage for last in self.sets for stage in last.walk()]

    def model_trial(self, last: Stage) -> ModelTrial | None:
        """A trial of the model on one set, if there is a model and the set gave a batch."""
        contents = self.contents(last)
        if not self.model or contents.first is None or second_batch(last):
            return None
        return self._model_trials.setdefault(last, ModelTrial(self.model, contents))

    def model_trials(self) -> Iterator[ModelTrial]:
        return filter(None, map(self.model_trial, self.sets))

    # Lengths

    def length(self, stage: Stage, edit: Edit | None = None) -> int | None:
        """How many elements `stage` yields, if TensorFlow can tell without reading them."""
        if hazard(stage):
            return None
        copier = Copier(self.seeds, edit, guarded=False)
        count = int(copier.build(stage).cardinality())
        return count if count >= 0 else None

    # Reading

    def read(
        self,
        stage: Stage,
        then: Callable[[Dataset], Iterable],
        edit: Edit | None = None,
        limit: float = MOST_RECORDS,
        serial: bool = False,
        keep: Callable[[Tensors], object] = lambda element: element,
        allowance: Allowance = OTHER_READ,
    ) -> Reading:
        """Copy the pipeline as far as `stage`, with an `edit`, and read what `then` makes of it.

        What `keep` makes of each of the first `limit` elements is stored in the reading.
        """
        if reason := hazard(stage):
            self.note(f"Only the structure was checked, because {reason}.")
            return Reading([], "unread")
        if time.time() >= self.deadline:
            self.note(f"Some measurements were left out, to keep within seconds={self.seconds:g}.")
            return Reading([], "unread")
        copier = Copier(self.seeds, edit, serial=serial)
        source = then(copier.copy(stage))
        seconds_left = max(self.deadline - time.time(), 0)
        seconds = min(allowance.share * self.seconds, seconds_left)
        return copier.read(source, seconds, limit, allowance.patience * seconds_left, keep)

    def contents(self, stage: Stage) -> Contents:
        """What one pass over `stage` holds. It is read once, however many rules ask."""
        if stage not in self._contents:
            self._contents[stage] = self._one_pass_contents(stage)
        return self._contents[stage]

    def contents_with_label(self, stage: Stage, name: str) -> Contents:
        """The same, with the part called `name` for the label."""
        if name == stage.label_part:
            return self.contents(stage)
        return self.scan(stage, label_part=name)

    def first_where(self, last: Stage, holds: Callable[[Contents], object]) -> Stage:
        """The stage that makes something true of the records, given that it holds at `last`."""
        stages = list(last.lineage())
        for stage in stages:
            can_change_it = stage.code.name or stage.kind in ("take", "skip")
            if can_change_it and stage.inputs and not holds(self.contents(stage.previous)):
                return stage
        return stages[-1]  # it holds from the source on

    def leave_unread(self, last: Stage) -> None:
        """Spare later rules the wait for a set that is known to hang."""
        self._contents[last] = Contents(last)

    def _one_pass_contents(self, stage: Stage) -> Contents:
        records, allowance = MOST_RECORDS, OTHER_READ
        if stage in self.sets:
            records = MOST_IN_A_PASS if self._ends(stage) else MOST_RECORDS
            allowance = Allowance(MAIN_PASSES.share / len(self.sets), MAIN_PASSES.patience)
        contents = self.scan(stage, records=records, allowance=allowance)
        # A single pass ends on a short batch, or none, where a repeat would have filled it. If that
        # may be why it failed, read again with the repeat, a little past that place.
        is_empty = contents.is_whole and not contents.records
        if first_of(stage.walk(), "repeat") and (contents.error or is_empty):
            past_the_end = 2 * contents.records + 4 * records_per_element(stage)
            records = past_the_end if stage.is_infinite else MOST_RECORDS
            repeated = self.scan(stage, self.in_any_order, records, allowance=NO_WAITING)
            if repeated.records or repeated.error:
                contents = repeated
        contents.is_representative = contents.is_whole or self._is_fully_shuffled(stage)
        return contents

    def _is_fully_shuffled(self, last: Stage) -> bool:
        """Whether a buffer holds all the records, and does so in a quick pass too."""
        shuffles = [s for s in last.lineage() if s.kind == "shuffle" and is_quick_to_fill(s)]
        return any(s.args["buffer_size"] >= (self.length(s) or math.inf) for s in shuffles)

    def _ends(self, last: Stage) -> bool:
        """Whether one pass is sure to end, as one over a counter or a generator is not."""
        if self.length(last, self.one_pass) is not None:
            return True
        return not any(
            stage.code.has("GeneratorDataset")
            or (stage.is_infinite_itself and stage.kind != "repeat")
            for stage in last.lineage()
        )

    def scan(
        self,
        stage: Stage,
        edit: Edit | None = None,
        records: int | None = None,
        label_part: str = "",
        serial: bool = False,
        allowance: Allowance = OTHER_READ,
    ) -> Contents:
        """Summarise about that many `records` of a copy. With no `edit`, that is a quick pass."""
        edit = edit or self.quick_pass(stage)
        contents = Contents(stage, label_part)
        in_blocks = not stage.batched and _has_small_records(stage)
        elements = math.ceil((records or MOST_RECORDS) / records_per_element(stage))

        def start_of(dataset: Dataset) -> Dataset:
            start = dataset.take(elements)
            return start.batch(1).rebatch(_BLOCKS) if in_blocks else start

        add = partial(contents.add, batched=stage.batched or in_blocks)
        reading = self.read(
            stage, start_of, edit, limit=math.inf, serial=serial, keep=add, allowance=allowance
        )
        contents.end = "limit" if contents.elements >= elements else reading.end
        contents.error = reading.error
        return contents

    def count(self, stage: Stage, limit: int) -> Contents:
        """Up to `limit` elements of `stage`, repeats and all."""
        return self.scan(stage, self.in_any_order, limit * records_per_element(stage))

    def two_epochs(
        self, stage: Stage, count: int, edit: Edit | None = None, restart: bool = True
    ) -> list[Epoch] | None:
        """Fingerprints of the first `count` elements of two epochs, or None if they do not come.

        With `restart` each epoch has an iterator of its own; without, it is as under `repeat`.
        """
        epochs: list[Epoch] = []

        def twice(dataset: Dataset) -> Iterable:
            start = dataset.take(count).enumerate()
            return chain(start, start) if restart else start.repeat(2)

        def add(numbered: tuple[tf.Tensor, Tensors]) -> None:
            position, element = numbered
            if position.numpy() == 0:
                epochs.append([])
            epochs[-1].append(tuple(fingerprints(rows_of(element, stage.batched))))

        reading = self.read(stage, twice, edit, serial=True, keep=add)
        return epochs if reading.end == "end" and len(epochs) == 2 else None

    # Edits: each gives a dataset to stand in for a stage of a copy, or None to leave it as it is.

    def unedited(self, stage: Stage, inputs: list[Dataset]) -> Dataset:
        """An unedited copy of one stage, for an edit to build on."""
        return Copier(self.seeds, serial=True).plain(stage, inputs)

    def one_pass(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit that leaves out repeats and caches, so as to go through the data once."""
        if stage.kind == "repeat":
            is_left_out = stage.args["count"] != 0 and not self._keeps_up_with_zip(stage)
        elif stage.kind == "assert_cardinality":  # whose count includes any repeats
            is_left_out = first_of(stage.walk(), "repeat") is not None
        else:
            is_left_out = is_cache_to_fill(stage)
        return inputs[0] if is_left_out else None

    def _keeps_up_with_zip(self, repeat: Stage) -> bool:
        """Whether a repeat is there to keep up with another branch of a zip."""
        joined = first_of(self.later(repeat), "zip")
        repeats_a_constant = repeat.previous.kind == "from_tensors"
        return joined is not None and (repeats_a_constant or not joined.is_infinite)

    def in_any_order(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit for when order does not matter: no caches, and no buffer that is slow to fill."""
        if stage.kind == "shuffle":
            largest_buffer = None if is_quick_to_fill(stage) else FEW_BUFFERED
            return self.seeds.shuffle(stage, inputs[0], largest_buffer)
        return inputs[0] if stage.kind == "prefetch" or is_cache_to_fill(stage) else None

    def changing(self, changes: dict[Stage, Callable[[Dataset], Dataset]], others: Edit) -> Edit:
        """The edit `others`, with a change to what some of the stages then yield."""

        def edit(stage: Stage, inputs: list[Dataset]) -> Dataset | None:
            edited = others(stage, inputs)
            if stage not in changes:
                return edited
            return changes[stage](self.unedited(stage, inputs) if edited is None else edited)

        return edit

    def quick_pass(self, last: Stage, in_order: bool = False) -> Edit:
        """An edit that gives the very records of one pass over `last`, without a slow start.

        With `in_order` they come unshuffled, as far as that leaves them the same records.
        """

        def edit(stage: Stage, inputs: list[Dataset]) -> Dataset | None:
            if stage.kind == "prefetch":
                return inputs[0]
            if stage.kind != "shuffle" or order_matters(stage, last):
                return self.one_pass(stage, inputs)
            return inputs[0] if in_order else self.in_any_order(stage, inputs)

        return edit


def order_matters(shuffle: Stage, last: Stage) -> bool:
    """Whether other records would reach `last`, or be paired, if `shuffle` gave another order."""
    is_repeated = False
    for stage in last.after(shuffle):
        is_repeated = is_repeated or stage.kind == "repeat"
        if stage.kind == "zip":
            if len(stage.data_inputs) > 1:
                return True
        elif stage.kind in _BY_POSITION and stage.args.get("count") != -1 and not is_repeated:
            return True  # after a repeat, every record gets its turn
    return False


def is_quick_to_fill(shuffle: Stage) -> bool:
    """Whether a buffer of modest size is filled straight from memory, with no function called."""
    in_memory = not any(stage.code.ops for stage in shuffle.walk())
    return in_memory and 0 < shuffle.args["buffer_size"] <= 10 * MOST_RECORDS


def records_per_element(stage: Stage) -> int:
    return (stage.batch_size or _USUAL_BATCH) if stage.batched else 1


def _has_small_records(stage: Stage) -> bool:
    parts = stage.part_specs.values()
    if not all(isinstance(p, tf.TensorSpec) and p.shape.is_fully_defined() for p in parts):
        return False
    return sum(part.shape.num_elements() for part in parts) <= _SMALL_RECORD


def record_bytes(stage: Stage) -> int:
    """The size of one record, as far as its spec tells. An unknown size counts as 1."""
    total = 0
    for part in stage.dense_specs.values():
        if part.shape.rank:
            total += math.prod(size or 1 for size in stage.record_shape(part)) * part.dtype.size
    return total
