"""Find out how fast a pipeline is, and which stage holds it back."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from statistics import median

import keras
import numpy as np

from ...errors import KitError
from ..copies import Dataset, check_seconds, hazard
from ..stages import CACHES, Stage
from ..tf_private.graph import read_stages
from ..tf_private.support import why_unsupported
from ..understudy import Understudy, why_not_tried
from .advice import steps_left
from .results import Comparison, Profile, StageCost, StepSeconds
from .timing import TimedPass, Timer

ROUNDS = 3
FLOOR = 5e-6  # seconds a record, below which the stopwatches tell nothing apart
SLOW = 1e-4  # seconds a record, above which a guard against overrunning costs too little to matter


def profile(
    dataset: Dataset | Mapping[str, Dataset],
    *,
    model: keras.Model | None = None,
    seconds: float = 3,
    patience: float = 10,
) -> Profile | Comparison:
    """Time a dataset, or compare a mapping of names to datasets, on private copies.

    Each pipeline is read for about `seconds` in all, plus its start-up, and is given up on if no
    element comes within `patience` seconds. A notebook shows a chart, and `print` a table.

    With a compiled Keras `model`, which is left as it was, it also says whether training waits for
    its input, and how much faster it could be. That takes `seconds` more.

    >>> import time
    >>> import tensorflow as tf
    >>> def wait(x):
    ...     return tf.numpy_function(lambda x: time.sleep(0.01) or x, [x], tf.int64)
    >>> timed = kit.profile(tf.data.Dataset.range(50).map(wait).batch(2), seconds=0.5)
    >>> [stage.name for stage in timed.stages]
    ['range(50)', 'map(wait)', 'batch(2)']
    >>> timed.elements_per_second < 60
    True
    """
    check_seconds(seconds)
    check_seconds(patience, "patience")
    several = isinstance(dataset, Mapping)
    datasets = dataset if several else {"": dataset}
    if not datasets:
        raise KitError('Name at least one dataset, as in kit.profile({"plain": dataset}).')
    if why_unsupported():
        untimed = Profile(stages=(), notes=(why_unsupported(),))
        return Comparison(dict.fromkeys(map(str, dataset), untimed)) if several else untimed
    if model is not None and (reason := why_not_tried(model)):
        raise KitError(f"{reason} Leave out model=.")

    @contextmanager
    def errors_named(name: str) -> Iterator[None]:
        """Where there are several datasets, an error says which one it is about."""
        try:
            yield
        except KitError as error:
            raise KitError(f"{name!r}: {error}" if several else str(error)) from None

    pipelines = {}
    for name in datasets:
        with errors_named(name):
            pipelines[str(name)] = _Measurements(read_stages(datasets[name]), seconds, patience)
    for _ in range(ROUNDS):  # in turns, so that a busy spell hits all alike
        for name, pipeline in pipelines.items():
            with errors_named(name):
                pipeline.measure()
    if model is not None:
        for name, pipeline in pipelines.items():
            with errors_named(name):
                pipeline.steps = pipeline.timer.training_steps(Understudy(model), seconds / 2)
    profiles = {name: pipeline.result() for name, pipeline in pipelines.items()}
    return Comparison(profiles) if several else profiles[""]


class _Measurements:
    """The measurements of one pipeline, round by round."""

    def __init__(self, last: Stage, seconds: float, patience: float) -> None:
        if reason := hazard(last):
            raise KitError(f"The dataset cannot be timed, because {reason}.")
        self.timer = Timer(last, patience)
        self.read_seconds = seconds / (2 * ROUNDS)  # a round reads once for shares, once for speed
        self.steps: StepSeconds | None = None
        self.seconds_left = seconds + patience
        self.work: list[np.ndarray] = []  # by round, then by stage
        self.passes: list[list[TimedPass]] = []  # by round, then by epoch

    def measure(self) -> None:
        if self.seconds_left <= 0:
            return
        start, stages = time.perf_counter(), self.timer.stages
        self.work.append(self.timer.work(self.read_seconds))
        rows = max(stage.args.get("batch_size", 1) for stage in stages)
        may_stall = any(
            s.kind in ("filter", "unique")
            or (s.kind == "shuffle" and not 0 < s.args["buffer_size"] <= 10**5)
            for s in stages
        )
        guarded = may_stall or self.work[-1].sum() / rows > SLOW
        if passes := self.timer.passes(self.read_seconds, guarded):
            self.passes.append(passes)
            self.seconds_left -= time.perf_counter() - start
        else:
            self.seconds_left = 0  # another round would only wait as long again

    def result(self) -> Profile:
        stages, work = self.timer.stages, np.median(self.work, axis=0)
        first_epochs = [epochs[0] for epochs in self.passes]
        second_epochs = [epochs[1] for epochs in self.passes if len(epochs) > 1]
        speed = _median(epoch.elements_per_second for epoch in first_epochs)
        # A stage that does two seconds of work in each second gains twice from its threads.
        threads = [stage.parallel_calls if stage.parallel_calls > 0 else np.inf for stage in stages]
        speedups = np.clip(work * (speed or 0), 1, threads)
        by_round = _shares(np.array(self.work) / speedups)
        shares = _shares(work / speedups)
        costs = tuple(
            StageCost(
                number=stage.number,
                name=stage.label,
                advice=steps_left(stage, self.timer.last),
                seconds=float(work[index]),
                speedup=float(speedups[index]),
                share=float(shares[index]),
                low=float(by_round[:, index].min()),
                high=float(by_round[:, index].max()),
            )
            for index, stage in enumerate(stages)
        )
        rates = [epoch.records_per_second for epoch in first_epochs]
        return Profile(
            costs,
            elements_per_second=speed,
            records_per_second=_median(rates),
            spread=(min(rates), max(rates)) if rates else None,
            cached_records_per_second=_median(epoch.records_per_second for epoch in second_epochs),
            startup_seconds=_median(epoch.startup for epoch in first_epochs),
            notes=tuple(self._notes(costs, first_epochs)),
            steps=self.steps,
        )

    def _notes(self, costs: tuple[StageCost, ...], passes: list[TimedPass]) -> list[str]:
        stages, notes = self.timer.stages, []
        top, *rest = sorted(costs, key=lambda cost: -cost.share)
        rows = passes[0].records_per_second / passes[0].elements_per_second if passes else 1
        if not passes:
            notes.append("No speed was measured: the first element did not come within patience=.")
        if top.seconds < FLOOR * rows:
            notes.append("Every stage is too quick to time well, so the shares are rough.")
        elif rest and rest[0].high >= top.low:
            notes.append(f"Within the noise, stage {rest[0].number} may cost as much.")
        if len(self.work) < ROUNDS:
            notes.append("The pipeline is too slow for three rounds, so the noise may be larger.")
        if any(stage.parallel_calls != 1 or stage.kind == "prefetch" for stage in stages):
            notes.append("Stages overlap in a real run, so a share is not all time you would save.")
        if caches := [stage.number for stage in stages if stage.kind in CACHES]:
            notes.append(
                f"Shares are for the first epoch, while stage {caches[-1]} fills its cache."
            )
        return notes


def _median(values: Iterable[float]) -> float | None:
    listed = list(values)
    return median(listed) if listed else None


def _shares(work: np.ndarray) -> np.ndarray:
    return work / np.maximum(work.sum(axis=-1, keepdims=True), 1e-12)
