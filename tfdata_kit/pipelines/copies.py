"""Make private copies of a pipeline, and read them for a bounded time."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import tensorflow as tf

from ..course.why import why
from ..elements.values import Tensors
from ..errors import require, without_noise
from ..time_limit import within
from .stages import CACHES, PASS_THROUGH, Stage, first_of
from .tf_private.dataset_ops import cut_off, shuffled
from .tf_private.graph import read_stages
from .tf_private.support import why_unsupported

Dataset: TypeAlias = tf.data.Dataset
# Given a stage and the copies of its inputs: a dataset to stand in for the stage, or None.
Edit = Callable[[Stage, list[Dataset]], Dataset | None]
# Why reading stopped. It is "unread" if it never began.
End = Literal["end", "limit", "time", "error", "unread"]
GRACE = 2.0  # seconds allowed past a deadline for the element in hand


@dataclass
class Seeds:
    """Seeds for the copies of shuffles. Unseeded ones get fixed seeds, so that results repeat."""

    given: dict[Stage, tuple[int, int]] = field(default_factory=dict)
    handed_out: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # by seed source

    def add(self, last: Stage) -> "Seeds":
        """Choose the seeds of every stage up to `last` that takes any."""
        for stage in last.walk():
            if "seed2" not in stage.args:
                continue
            # Stages with one source are one shuffle that several branches, or both sets, read.
            source = stage.seed_source or f"unshared {len(self.given)}"
            earlier = self.handed_out.setdefault(source, [])
            if earlier:
                seed, seed2 = earlier[0]
            elif stage.seeded:
                seed, seed2 = stage.args["seed"], stage.args["seed2"]
            else:
                seed, seed2 = len(self.handed_out), 1
            # Two readers of one reshuffling shuffle each get an order of their own.
            if stage.reshuffles and not first_of(last.after(stage), *CACHES):
                seed2 += len(earlier)
            earlier.append((seed, seed2))
            self.given[stage] = seed, seed2
        return self

    def shuffle(self, stage: Stage, dataset: Dataset, largest_buffer: int | None = None) -> Dataset:
        """Shuffle `dataset` as `stage` would, perhaps with a smaller buffer."""
        size = stage.args["buffer_size"]
        holds_everything = size < 0
        if largest_buffer and (holds_everything or size > largest_buffer):
            size = largest_buffer
        return shuffled(dataset, size, self.given[stage], stage.reshuffles)


class Failure:
    """An error that reading raised: its kind, its meaning if known, and TensorFlow's words."""

    def __init__(self, error: tf.errors.OpError) -> None:
        self.message = error.message
        without_traceback = without_noise(error.message.split("Traceback (most")[0])
        explanation = why(without_traceback)
        words = " ".join(without_traceback.split())[:400]
        words = words.replace("\ufeff", "\\ufeff")  # a byte order mark would not show
        if explanation:
            self.kind = explanation.kind
            self.meaning = explanation.cause.removesuffix(".").split(". ")[0] + "."
            self.quote = f"TensorFlow says: {words}"
        else:
            self.kind = type(error).__name__
            self.meaning = ""
            self.quote = f"TensorFlow says: {self.kind}: {words}"

    def __str__(self) -> str:
        return f"{self.meaning} {self.quote}".lstrip()


@dataclass(frozen=True)
class Reading:
    """The elements that were read, and why reading stopped."""

    elements: list[Tensors]  # or what `keep` made of them
    end: End
    error: Failure | None = None


@dataclass
class Copier:
    """Builds copies that end by themselves when time is up, even when they yield nothing."""

    seeds: Seeds
    edit: Edit | None = None
    watch: Callable[[Stage, Dataset], Dataset] | None = None  # wraps each stage's output
    serial: bool = False  # one thread does all the work, one element at a time
    guarded: bool = True  # stages that could run on for ever are cut off at the deadline

    def __post_init__(self) -> None:
        self.deadline = 0.0
        self._deadline = tf.Variable(0, dtype=tf.float64, trainable=False)  # for the copies to see

    def stop_at(self, deadline: float) -> None:
        self.deadline = deadline
        self._deadline.assign(deadline)

    @property
    def late(self) -> bool:
        """Whether time is up. What a copy yields from then on is a buffer being flushed."""
        return time.time() >= self.deadline

    def read(
        self,
        source: Iterable,
        seconds: float,
        limit: float = math.inf,
        patience: float = 0,
        keep: Callable[[Tensors], object] = lambda element: element,
    ) -> Reading:
        """Read a copy until it ends or raises, `limit` elements are in hand, or time is up.

        With `patience`, the first element may take that long, and `seconds` count from it as far
        as they fit. What `keep` makes of each element is stored in its place.
        """
        longest = max(seconds, patience)
        self.stop_at(time.time() + longest)
        elements: list[object] = []

        def work() -> End:
            iterator = iter(source)
            try:
                for element in iterator:
                    if self.late:
                        return "time"
                    if not elements:
                        self.stop_at(min(self.deadline, time.time() + seconds))
                    elements.append(keep(element))
                    if len(elements) >= limit:
                        return "limit"
                return "time" if self.late else "end"
            finally:
                # Dropping the iterator waits for its threads, so stop them first.
                self._deadline.assign(0)

        try:
            end = within(longest + GRACE, work)
        except TimeoutError:
            end = "time"
        except tf.errors.OpError as error:
            if not self.late:
                return Reading(elements, "error", Failure(error))
            end = "time"
        return Reading(list(elements), end)  # a copy, as an abandoned thread may still append

    def copy(self, last: Stage) -> Dataset:
        """A copy of the whole pipeline that ends at `last`, ready to be read."""
        dataset = self.build(last)
        if not self.serial:
            return dataset
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.apply_default_optimizations = False
        options.experimental_optimization.inject_prefetch = False
        return dataset.with_options(options)

    def build(self, stage: Stage) -> Dataset:
        """A copy of `stage` and all before it, each one edited, guarded and watched."""
        # global_shuffle fetches by position, which a guard or a watcher before it would prevent.
        inputs = [] if stage.kind == "global_shuffle" else [self.build(s) for s in stage.inputs]
        if stage.kind == "ignore_errors":  # it would retry a missing file for ever
            inputs = [cut_off(inputs[0], self.clock)]
        dataset = self.edit(stage, inputs) if self.edit else None
        if dataset is None:
            dataset = self.plain(stage, inputs)
        may_run_for_ever = not inputs or stage.expands or stage.kind.endswith("repeat")
        if may_run_for_ever and self.guarded:
            dataset = cut_off(dataset, self.clock)
        return self.watch(stage, dataset) if self.watch else dataset

    def plain(self, stage: Stage, inputs: list[Dataset]) -> Dataset:
        """One stage, unedited, over the given inputs."""
        if stage.kind.startswith("assert_") and stage.kind != "assert_cardinality":
            return inputs[0]  # these name their neighbours, which are different in a copy
        if self.serial and stage.kind in PASS_THROUGH and inputs:
            return inputs[0]
        if stage.kind in CACHES:  # a finished cache file is only ever read
            return inputs[0].cache(stage.args["filename"] if is_finished_cache(stage) else "")
        if stage.kind == "shuffle":
            return self.seeds.shuffle(stage, inputs[0])
        seeds = {}
        if stage in self.seeds.given:
            seeds["seed"], seeds["seed2"] = self.seeds.given[stage]
        return stage.make(dict(zip(stage.inputs, inputs, strict=False)), self.serial, **seeds)

    @cached_property
    def clock(self) -> Dataset:
        """Zeros for `cut_off`, which end at the deadline.

        Telling the time is slow, so ever more zeros come between two looks at it.
        """
        deadline = self._deadline  # so that the traced functions do not hold on to the copier
        zero = Dataset.from_tensors(tf.constant(0, tf.int64))

        @tf.autograph.experimental.do_not_convert
        def in_time(_: tf.Tensor) -> tf.Tensor:
            return tf.timestamp() < deadline

        @tf.autograph.experimental.do_not_convert
        def zeros_until_next_look(look: tf.Tensor) -> Dataset:
            return zero.repeat(tf.minimum(look // 16, 255) + 1)  # one at first, and 256 at most

        return Dataset.range(tf.int64.max).take_while(in_time).flat_map(zeros_until_next_look)


def without_cache_files(dataset: Dataset) -> Dataset:
    """A copy with no cache file, which a reader that stops midway would leave locked."""
    if why_unsupported():
        return dataset
    last = read_stages(dataset)
    copier = Copier(Seeds().add(last), guarded=False)
    copier.stop_at(math.inf)
    return copier.copy(last)


def is_finished_cache(stage: Stage) -> bool:
    """Whether this is a cache whose file is complete."""
    name = stage.args.get("filename") if stage.kind == "cache" else None
    return bool(name and tf.io.gfile.exists(name + b".index"))


def is_cache_to_fill(stage: Stage) -> bool:
    """Whether this is a cache that a copy would have to fill before it could read from it."""
    return stage.kind in CACHES and not is_finished_cache(stage)


def hazard(last: Stage) -> str:
    """Why this pipeline cannot be read without disturbing it; empty if it can."""
    return next((f"{s} cannot be read safely: {s.hazard}" for s in last.walk() if s.hazard), "")


def size_in_bytes(values: np.ndarray) -> int:
    """What the values of a tensor take up, counting strings by their length."""
    return sum(map(len, values.flat)) if values.dtype == object else values.nbytes


def check_seconds(seconds: float, name: str = "seconds") -> None:
    fits = isinstance(seconds, int | float) and 0 < seconds < 1e6
    require(fits, name, seconds, "a positive number")
