"""Time copies of a pipeline: as it is, and stage by stage on one thread."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from ...elements.values import Tensors
from ...errors import KitError
from ..copies import Copier, Dataset, Reading, Seeds, is_cache_to_fill
from ..stages import CACHES, Stage, first_of
from ..tf_private.dataset_ops import cut_off, light_map, observe
from ..understudy import Understudy
from .results import StepSeconds

FILLING = 1.0  # seconds for which a cache may fill, so that a second epoch can be timed
BATCHES_SEEN = 9  # of which the model trains on the one of median size
SMALL_BUFFER = 4  # filling a large one would count the stages before it many times over
# Each stage is timed by two stopwatches, one inside the other. Between them is nothing, so the
# time that passes there is the cost of the stopwatches themselves. These are the moments at which
# the time is read, in their order: as the stage is asked for an element, and as that comes out.
MOMENTS = OUTER_IN, GUARD, INNER_IN, INNER_OUT, OUTER_OUT = range(5)


@dataclass(frozen=True)
class TimedPass:
    """One pass, or the start of one, as a Python loop sees it."""

    startup: float
    elements_per_second: float
    records_per_second: float


class Timer:
    """Takes the measurements of one pipeline, as often as it is asked."""

    def __init__(self, last: Stage, patience: float) -> None:
        self.last, self.patience = last, patience
        self.stages = list(last.walk())
        self.seeds = Seeds().add(last)
        # By stage number and moment: the total time that passed since the reading just before.
        self._spent = tf.Variable(np.zeros((len(self.stages) + 1, len(MOMENTS))), trainable=False)
        self._latest = tf.Variable(0, dtype=tf.float64, trainable=False)
        self._copier = Copier(
            self.seeds, self._first_epoch, self._watch, serial=True, guarded=False
        )
        self._watched = self._copier.copy(last).repeat()

    def work(self, seconds: float) -> np.ndarray:
        """The seconds that each stage works for one element of the pipeline's output."""
        self._spent.assign(tf.zeros_like(self._spent))
        self._latest.assign(time.time())
        totals = (self._spent.numpy() for _ in _Ticks(self._watched, seconds))
        reading = self._copier.read(totals, self.patience + seconds)
        _raise_any(reading)
        if not reading.elements:
            why = "The dataset is empty."
            if reading.end == "time":
                why = f"Gave up: no element came within {self.patience:g} s (see patience=)."
            raise KitError(f"{why} kit.trace and kit.diagnose show where the elements stop.")
        first, *rest = reading.elements  # the first also pays for setting up the stopwatches
        spent = (rest[-1] - first) / len(rest) if rest else first
        answering = spent[:, INNER_OUT] - spent[:, OUTER_OUT]
        asking = spent[:, OUTER_IN] - spent[:, INNER_IN]  # what the next stage did before it asked
        work = [answering[s.number] + sum(asking[i.number] for i in s.inputs) for s in self.stages]
        return np.maximum(work, 0)

    def _first_epoch(self, stage: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit under which every stage does its work, and none of it far ahead."""
        if stage.kind == "shuffle":
            return self.seeds.shuffle(stage, inputs[0], SMALL_BUFFER)
        return inputs[0] if is_cache_to_fill(stage) else None

    def _watch(self, stage: Stage, dataset: Dataset) -> Dataset:
        """The dataset, with stopwatches that are read as it is asked and as it answers."""

        def lap(source: Dataset, moment: int) -> Dataset:
            def note(_: Tensors) -> None:
                now = tf.timestamp()
                self._spent.scatter_nd_add([[stage.number, moment]], [now - self._latest])
                self._latest.assign(now)

            return observe(source, note)

        # `cut_off` takes a zero before each element, so a lap on the zeros marks the asking.
        zeros = _zeros()
        inner = lap(cut_off(dataset, lap(zeros, INNER_IN)), INNER_OUT)
        guarded = cut_off(inner, lap(self._copier.clock, GUARD))
        return lap(cut_off(guarded, lap(zeros, OUTER_IN)), OUTER_OUT)

    def training_steps(self, model: Understudy, seconds: float) -> StepSeconds:
        """The seconds of a step of `fit` alone, and when it has to wait for the pipeline.

        Both runs train on one typical batch. The pipeline's own batches may differ in shape, and
        the time to compile the step for each shape is not time spent waiting for input.
        """
        copier = Copier(self.seeds)
        copy = copier.copy(self.last)
        batches = copier.read(copy, seconds / 2, BATCHES_SEEN, self.patience).elements
        if not batches:
            raise KitError(f"Gave up: no batch came within {self.patience:g} s (see patience=).")
        typical_batch = sorted(batches, key=_value_count)[len(batches) // 2]
        try:
            model.make_spare_weights(typical_batch)
        except Exception as error:
            raise KitError(
                "The model refuses this data. kit.diagnose(dataset, model=model) says why."
            ) from error
        ready = Dataset.from_tensors(typical_batch).repeat()
        alone = _step_seconds(model, cut_off(ready, _zeros()), seconds)
        copier.stop_at(time.time() + self.patience + seconds + 3 * alone)
        # `cut_off` waits for a zero before each batch, and now the pipeline has to supply them.
        zeros = light_map(copy.repeat(), lambda _: tf.constant(0, tf.int64))
        fed = _step_seconds(model, cut_off(ready, zeros), seconds)
        copier.stop_at(0)
        return StepSeconds(alone, max(alone, fed))

    def passes(self, seconds: float, guarded: bool) -> list[TimedPass]:
        """The first epoch and, if that filled a cache, the second. Empty if nothing came."""

        def once(stage: Stage, inputs: list[Dataset]) -> Dataset | None:
            """An edit that leaves out a repeat after a cache, so that epochs can be told apart."""
            cached = stage.kind == "repeat" and first_of(stage.trunk(), *CACHES)
            return inputs[0] if cached else None

        copier = Copier(self.seeds, once, guarded=guarded)
        copy, passes = copier.copy(self.last), []
        cached = first_of(self.stages, *CACHES)
        windows = [max(seconds, FILLING), seconds] if cached else [seconds]  # one for each epoch
        for window in windows:
            start = time.perf_counter()
            ticks = _Ticks(copy, window)
            reading = copier.read(ticks, self.patience + window)
            _raise_any(reading)
            if not (times := reading.elements):
                break
            is_whole = ticks.ended and reading.end == "end"
            # The first element may stand for the work of a whole epoch, as after a large shuffle.
            # So the wait for it counts only in a whole pass, or if no other came.
            if is_whole or len(times) == 1:
                rate = len(times) / (times[-1] - ticks.opened)
            else:
                rate = (len(times) - 1) / (times[-1] - times[0])
            passes.append(TimedPass(times[0] - start, rate, rate * self._rows(ticks.first)))
            if not is_whole:
                break
        return passes

    def _rows(self, element: Tensors) -> int:
        """How many records an element holds."""
        if not self.last.batched:
            return 1
        shapes = [getattr(part, "shape", None) for part in tf.nest.flatten(element)]
        sizes = (shape[0] for shape in shapes if shape is not None and shape.rank)
        return next(sizes, None) or 1


@dataclass
class _Ticks:
    """The time at which each element comes, for `seconds` after the first."""

    dataset: Dataset
    seconds: float
    opened: float = 0  # when the iterator was ready
    first: Tensors = None
    ended: bool = False

    def __iter__(self) -> Iterator[float]:
        iterator = iter(self.dataset)
        self.opened = time.perf_counter()
        for count, element in enumerate(iterator, 1):
            now = time.perf_counter()
            if count == 1:
                self.first, began = element, now
            yield now
            if now - began > self.seconds and count > 1:
                return
        self.ended = True


def _zeros() -> Dataset:
    """Zeros for `cut_off` that never end."""
    return Dataset.from_tensors(tf.constant(0, tf.int64)).repeat()


def _value_count(batch: Tensors) -> int:
    parts = tf.nest.flatten(batch, expand_composites=True)
    return sum(int(tf.size(part)) for part in parts if part is not None)


def _step_seconds(model: Understudy, infinite: Dataset, seconds: float) -> float:
    """The mean time of a step of `fit`, after the first, which pays for starting."""
    times: list[float] = []
    model.steps_per_execution = 1  # so that the callback sees every step

    def note(batch: int, logs: dict) -> None:
        times.append(time.perf_counter())
        model.stop_training = len(times) > 2 and times[-1] - times[0] > seconds

    noting = keras.callbacks.LambdaCallback(on_train_batch_end=note)
    model.fit(infinite, verbose=0, shuffle=False, callbacks=[noting])
    return (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else np.inf


def _raise_any(reading: Reading) -> None:
    if reading.error:
        raise KitError(
            f"Reading the dataset raised an error; kit.diagnose names the stage. {reading.error}"
        )
