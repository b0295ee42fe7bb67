"""Rules about records that reach both the training and the validation set."""

import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ....elements import named
from ...stages import BATCHES, CACHES, PASSES, SHUFFLES, Stage
from ..findings import Finding, advice, mistake
from ..probe import Probe
from .order import shuffles_files

_KEEP_RECORDS = PASSES | CACHES | SHUFFLES | BATCHES | {"map", "repeat", "unbatch", "rebatch"}
_FIX = (
    "dataset = dataset.shuffle(buffer_size, seed=0, reshuffle_each_iteration=False)\n"
    "validation, train = dataset.take(n), dataset.skip(n).shuffle(buffer_size)"
)
MOST_HELD_OUT = 20_000


def leaky_split(probe: Probe) -> Iterator[Finding]:
    validation = probe.validation
    splits = [(s, shuffle) for s in probe.stages if (shuffle := _reshuffled_before(s))]
    if validation and (shared := _shared(probe, validation)):
        stage, shuffle = splits[0] if splits else (probe.last, None)
        why = f" It splits after {shuffle}, which reshuffles on every pass." if shuffle else ""
        fix = _FIX if splits else "validation, train = dataset.take(n), dataset.skip(n)"
        yield mistake("leaky-split", stage, f"yields validation records. {shared}{why}", fix)
        return
    for other in validation.walk() if validation else ():
        if theirs := _reshuffled_before(other):
            for stage, shuffle in splits:
                # Built twice with one seed, the halves agree in the first epoch and no other.
                twins = (
                    shuffle.seeded and shuffle.label == theirs.label and stage.kind != other.kind
                )
                if twins or (shuffle.state and shuffle.state == theirs.state):
                    yield _found(probe, stage, shuffle)
                    return
    for stage, shuffle in splits:
        if stage.kind == "take":
            total = probe.length(stage.inputs[0])
            if total and total / 2 <= stage.args["count"] < total and not validation and total > 20:
                evidence = (
                    f"keeps a different part in each epoch, as {shuffle} reshuffles. If the rest "
                    "is a validation set, it leaks; pass validation= to find out."
                )
                yield advice("leaky-split", stage, evidence, _FIX)
        elif stage.kind != "shard" or not shuffle.seeded:  # workers that share a seed agree
            yield _found(probe, stage, shuffle)
            return


def _reshuffled_before(stage: Stage) -> Stage | None:
    """The shuffle that changes which records this stage selects by position."""
    by_index = stage.kind == "filter" and stage.code.uses_first
    by_index = by_index and stage.inputs[0].kind == "enumerate"
    by_count = stage.kind in ("take", "skip") and stage.args["count"] > 0
    if not (by_index or by_count or (stage.kind == "shard" and stage.args["num_shards"] > 1)):
        return None

    def search(earlier: Stage) -> Stage | None:
        if earlier.kind in CACHES or earlier.kind.endswith("repeat"):
            return None  # a fixed order, or a place in a stream of epochs
        if earlier.reshuffles and earlier.args.get("buffer_size") != 1:
            is_header = stage.args.get("count") == 1 and shuffles_files(earlier, stage)
            return None if is_header else earlier
        return next(filter(None, map(search, earlier.inputs)), None)

    return search(stage.inputs[0])


def _found(probe: Probe, stage: Stage, shuffle: Stage) -> Finding:
    evidence = f"splits the data after {shuffle}, which reshuffles on every pass."
    count = min(stage.args.get("count", 1000), MOST_HELD_OUT)
    side = stage.inputs[0] if stage.kind in ("take", "skip") else stage
    noisy = any(s.code.random or s.code.python for s in side.walk())
    if not noisy and (passes := probe.epochs(side, count)):
        first, second = ({mark for element in p for mark in element} for p in passes)
        if crossed := len(first - second):
            evidence += (
                f" Of {len(first):,} records on one side, {crossed:,} cross in the next epoch."
            )
    return mistake("leaky-split", stage, evidence, _FIX)


def _shared(probe: Probe, validation: Stage) -> str:
    """Evidence that the two sets overlap by more than equal values could explain."""
    pairs = [
        (ours, theirs)
        for ours in _comparable(probe.last)
        for theirs in _comparable(validation)
        if _record_spec(ours) == _record_spec(theirs)
    ]
    # The records in their latest form, then their earliest, as the sets may be processed apart.
    for ours, theirs in dict.fromkeys(pairs[:1] + pairs[-1:]):
        if _is_index(ours) and _maps(probe.last, ours) != _maps(validation, theirs):
            continue  # the same row numbers, perhaps of different tables
        (train, end), (held_out, other_end) = probe.records(ours), probe.records(theirs)
        if {end, other_end} & {"time", "limit"}:
            probe.note("Only the start of each set was compared for shared records.")
        if not len(train) or not len(held_out):
            continue
        shared = int(np.isin(held_out, train).sum())
        # A record that is new to a set matches one in it about as often as its own records do.
        chance = min(_repeats(train), 1 - (1 - _repeats(held_out)) ** (len(train) / len(held_out)))
        chance = _repeats(train) if len(held_out) < 100 else chance
        expected = len(held_out) * chance
        if shared > expected + 5 * math.sqrt(expected * (1 - chance)) + (chance > 0):
            return f"Of {len(held_out):,} validation records, {shared:,} are in one training epoch."
    if not pairs:
        probe.note("The two sets have no form of record in common, so they were not compared.")
    return ""


def _repeats(marks: np.ndarray) -> float:
    """The share of records that have an equal elsewhere in their own set."""
    return float(1 - (np.unique(marks, return_counts=True)[1] == 1).sum() / len(marks))


def _comparable(last: Stage) -> list[Stage]:
    """Stages that yield the same records as `last`, latest first, before any augmentation."""
    found: list[Stage] = []
    stage = last
    while True:
        found = [] if stage.code.random or stage.kind == "padded_batch" else [*found, stage]
        data = [s for s in stage.inputs if not s.supplies_seeds]
        is_seeding = stage.kind in ("zip", "enumerate") and len(data) == 1
        if stage.kind not in _KEEP_RECORDS and not is_seeding:
            return found or [last]
        stage = data[0] if is_seeding else stage.inputs[0]


def _record_spec(stage: Stage) -> list[tuple[object, int | None]]:
    """The type and rank of each part of one record."""
    parts = [part for part in named(stage.spec).values() if hasattr(part, "dtype")]
    return [(p.dtype, p.shape.rank and p.shape.rank - stage.batched) for p in parts]


def _is_index(stage: Stage) -> bool:
    return all(dtype in (tf.int32, tf.int64) and rank == 0 for dtype, rank in _record_spec(stage))


def _maps(last: Stage, stage: Stage) -> list[Stage]:
    return [s for s in last.after(stage) if s.kind == "map"]
