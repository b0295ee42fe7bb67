"""The rule about records that reach both the training and the validation set."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...pipelines.stages import (
    BATCHES,
    CACHES,
    PASS_THROUGH,
    SHUFFLES,
    FunctionSummary,
    Stage,
    first_of,
)
from ..contents import MOST_FINGERPRINTS
from ..probe import Probe
from ..rule import Evidence, rule

_KEEP_RECORDS = PASS_THROUGH | CACHES | SHUFFLES | BATCHES | {"map", "repeat", "unbatch", "rebatch"}
MOST_COMPARED = 20_000  # elements of each of two epochs


class _MovingSplit(NamedTuple):
    """A stage that selects records by position, and the shuffle that changes which they are."""

    stage: Stage
    shuffle: Stage

    @property
    def cause(self) -> str:
        """Whether the user wrote the shuffle, or a loader has it inside."""
        is_in_loader = (
            self.shuffle.kind != "shuffle"
            or self.shuffle.previous.kind == "list_files"
            or first_of(self.stage.after(self.shuffle), "prefetch")  # Keras's loaders end with one
        )
        return "loader" if is_in_loader else "reshuffled"


@rule("leaky-split", "mistake")
def leaky_split(probe: Probe) -> Iterator[Evidence]:
    """The model trains on its validation records, so the validation score is too good.

    A `skip`, an unseeded `shard` or a filter on `enumerate` follows a shuffle that reshuffles, or
    `validation` shares more records with training than equal values explain. Records are compared
    by exact value, before any augmentation, so near-duplicates are not found. A `take` alone may be
    a sample: it gets advice if it keeps half or more, and is a mistake once `validation` comes from
    the same shuffle.
    """
    splits = _moving_splits(probe.last)
    if probe.validation and (evidence := _leak_into(probe, probe.validation, splits)):
        yield evidence
        return
    for split in splits:
        stage, shuffle = split
        if stage.kind == "take":
            total = probe.length(stage.previous) or 0
            if not probe.validation and total > 20 and total / 2 <= stage.args["count"] < total:
                seen = (
                    f"keeps a different part in each epoch, as {shuffle} reshuffles. If the rest "
                    "is a validation set, it leaks; pass validation= to find out."
                )
                yield Evidence(stage, seen, split.cause, maybe_meant=True)
        elif stage.kind != "shard" or not shuffle.seeded:  # workers that share a seed agree
            yield _split_evidence(probe, split)
            return


def _leak_into(probe: Probe, validation: Stage, splits: list[_MovingSplit]) -> Evidence | None:
    """Evidence that training has records of this validation set, or will in a later epoch."""
    if shared := _shared_records(probe, validation):
        seen = f"yields validation records. {shared}"
        if not splits:
            return Evidence(probe.last, seen, "overlap")
        seen += f" It splits after {splits[0].shuffle}, which reshuffles on every pass."
        return Evidence(splits[0].stage, seen, splits[0].cause)
    for other in _moving_splits(validation):
        for split in splits:
            if _are_halves(split, other):
                return _split_evidence(probe, split)
    return None


def _are_halves(a: _MovingSplit, b: _MovingSplit) -> bool:
    """Whether two splits follow one shuffle, or two that were built alike with one seed."""
    if a.shuffle.seed_source and a.shuffle.seed_source == b.shuffle.seed_source:
        return True
    # Built twice with one seed, the halves agree in the first epoch and no other.
    return a.shuffle.seeded and a.shuffle.label == b.shuffle.label and a.stage.kind != b.stage.kind


def _moving_splits(last: Stage) -> list[_MovingSplit]:
    splits = []
    for stage in last.walk():
        if _selects_by_position(stage) and (shuffle := _reshuffle_before(stage, stage.previous)):
            splits.append(_MovingSplit(stage, shuffle))
    return splits


def _selects_by_position(stage: Stage) -> bool:
    if stage.kind == "filter":
        return stage.code.uses_first and stage.previous.kind == "enumerate"
    if stage.kind == "shard":
        return stage.args["num_shards"] > 1
    return stage.kind in ("take", "skip") and stage.args["count"] > 0


def _reshuffle_before(split: Stage, earlier: Stage) -> Stage | None:
    """Search back from `earlier` for a shuffle that gives `split` another order on each pass."""
    if earlier.kind in CACHES or earlier.kind.endswith("repeat"):
        return None  # a fixed order, or a place in a stream of epochs
    if earlier.reshuffles and earlier.args.get("buffer_size") != 1:
        skips_a_header = split.args.get("count") == 1 and earlier.shuffles_files(split)
        return None if skips_a_header else earlier
    for branch in earlier.inputs:
        if shuffle := _reshuffle_before(split, branch):
            return shuffle
    return None


def _split_evidence(probe: Probe, split: _MovingSplit) -> Evidence:
    seen = f"splits the data after {split.shuffle}, which reshuffles on every pass."
    if split.stage.kind in ("take", "skip"):
        seen += _crossing(probe, split.stage.previous, split.stage.args["count"])
    return Evidence(split.stage, seen, split.cause)


def _crossing(probe: Probe, whole: Stage, border: int) -> str:
    """A sentence on the records that were seen on one side of the border, and then on the other."""
    epochs = probe.two_epochs(whole, MOST_COMPARED)
    if not epochs or len(epochs[0]) == MOST_COMPARED:
        return ""
    first, second = epochs
    ahead, behind = set(chain(*first[:border])), set(chain(*first[border:]))
    behind_in_second = set(chain(*second[border:]))
    crossed = len((ahead - behind) & behind_in_second)
    if not crossed:
        return ""  # as when augmentation makes every record look new
    return f" Of {len(ahead):,} records on one side, {crossed:,} cross in the next epoch."


def _shared_records(probe: Probe, validation: Stage) -> str:
    """A sentence on the records in both sets, if there are more than equal values explain."""
    pairs = [
        (train_stage, validation_stage)
        for train_stage in _comparable(probe.last)
        for validation_stage in _comparable(validation)
        if _record_spec(train_stage) == _record_spec(validation_stage)
    ]
    if not pairs:
        probe.note("The two sets have no form of record in common, so they were not compared.")
        return ""
    # Compare the records in their latest form, which the main pass has mostly read already. Then
    # compare them in their earliest, if the sets are processed differently.
    latest, earliest = pairs[0], pairs[-1]
    chosen = [latest]
    if earliest != latest and _functions(probe.last) != _functions(validation):
        chosen.append(earliest)
    for stages in chosen:
        is_mapped_later = any(first_of(probe.later(stage), "map") for stage in stages)
        if _yields_row_numbers(stages[0]) and is_mapped_later:
            continue  # the same row numbers, perhaps of different tables
        passes = [probe.contents(stage) for stage in stages]
        if any(read.was_cut_short or read.records > MOST_FINGERPRINTS for read in passes):
            probe.note("Only the start of each set was compared for shared records.")
        train, held_out = (np.array(contents.fingerprints) for contents in passes)
        if not len(train) or not len(held_out):
            continue
        shared = int(np.isin(held_out, train).sum())
        if shared > _most_shared_by_chance(train, held_out):
            return f"Of {len(held_out):,} validation records, {shared:,} are in one training epoch."
    return ""


def _functions(last: Stage) -> list[FunctionSummary]:
    return [stage.code for stage in last.lineage() if stage.kind == "map"]


def _most_shared_by_chance(train: np.ndarray, held_out: np.ndarray) -> float:
    """How many validation records could equal a training record though the sets are separate."""
    # A record that is new to a set matches one in it about as often as its own records do.
    chance = _share_duplicated(train)
    if len(held_out) >= 100:  # enough for a second estimate, scaled to the size of training
        chance = min(chance, 1 - (1 - _share_duplicated(held_out)) ** (len(train) / len(held_out)))
    if chance == 0:
        return 0
    expected = len(held_out) * chance
    standard_deviation = math.sqrt(expected * (1 - chance))
    return expected + 5 * standard_deviation + 1


def _share_duplicated(fingerprints: np.ndarray) -> float:
    """The share of records that have an equal elsewhere in their own set."""
    _, counts = np.unique(fingerprints, return_counts=True)
    return float(1 - (counts == 1).sum() / len(fingerprints))


def _comparable(last: Stage) -> list[Stage]:
    """Stages that yield the same records as `last`, latest first, before any augmentation."""
    stages: list[Stage] = []
    for stage in last.lineage():
        if stage.code.random or stage.kind == "padded_batch":
            stages.clear()  # from here on, the records are changed by chance or by their neighbours
        else:
            stages.append(stage)
        if stage.kind not in _KEEP_RECORDS and stage.without_seeds is stage:
            break
    return stages or [last]


def _record_spec(stage: Stage) -> list[tuple[tf.DType, int | None]]:
    """The type and rank of each part of one record."""
    parts = [part for part in stage.part_specs.values() if hasattr(part, "dtype")]
    return [(part.dtype, stage.record_shape(part).rank) for part in parts]


def _yields_row_numbers(stage: Stage) -> bool:
    return all(dtype in (tf.int32, tf.int64) and rank == 0 for dtype, rank in _record_spec(stage))
