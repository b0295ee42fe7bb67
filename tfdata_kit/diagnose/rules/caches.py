"""Rules about caches that are never finished, and about what does not fit in memory."""

from collections.abc import Iterator

import numpy as np
import psutil
import tensorflow as tf

from ...pipelines.copies import is_finished_cache
from ...pipelines.stages import BATCHES, CACHES, PASS_THROUGH, Stage
from ..contents import size_of
from ..probe import Probe, record_bytes, records_per_element
from ..rule import Evidence, rule

_KEEP_THE_COUNT = PASS_THROUGH | BATCHES | CACHES | {"map", "shuffle", "ignore_errors"}


@rule("endless-cache", "mistake")
def endless_cache(probe: Probe) -> Iterator[Evidence]:
    """A cache can never be finished, so it saves no work and grows until there is no room.

    A cache follows an infinite dataset, and no `take` or finite zip ends it first.
    """
    for stage in probe.stages_of_both_sets():
        if stage.kind not in CACHES or not stage.is_infinite:
            continue
        infinite = [s for s in stage.walk() if s.is_infinite_itself][-1]
        space = "disk" if stage.args.get("filename") or stage.kind == "snapshot" else "memory"
        seen = (
            f"comes after {infinite}, which never ends. The cache is never finished, so it is "
            f"never read, and it grows until the {space} is full."
        )
        yield Evidence(stage, seen)


@rule("unfinished-cache", "advice")
def unfinished_cache(probe: Probe) -> Iterator[Evidence]:
    """A cache is never kept, so the work before it is done again in every epoch.

    A `take` stops reading before the cache ahead of it is complete, so TensorFlow throws the cache
    away after each epoch. It is sound if the other set reads the same cache to its end, or a
    shuffle between the two holds it all.
    """
    caches = [stage for stage in probe.stages_of_both_sets() if stage.kind == "cache"]
    for cache in caches:
        if cache not in probe.last_of(cache).lineage():
            continue
        if cache.is_infinite or is_finished_cache(cache):
            continue
        takes = [s for s in probe.later(cache) if s.is_limited_take]
        is_in_both_sets = any(
            other.in_validation != cache.in_validation and other.spec == cache.spec
            for other in caches
        )
        if takes and not is_in_both_sets and not _is_read_through(probe, cache, takes[0]):
            seen = (
                f"is never finished, because {takes[0]} stops reading first. TensorFlow discards "
                'it after each epoch, and warns that it "did not fully read the dataset being '
                'cached".'
            )
            yield Evidence(cache, seen)


def _is_read_through(probe: Probe, cache: Stage, take: Stage) -> bool:
    """Whether the cache is read to its end, or may be for all that is known."""
    available = probe.length(take.previous, probe.one_pass)
    if available is None:
        available = probe.contents(take.previous).elements
    share_taken = take.args["count"] / max(available, 1)
    for stage in take.after(cache):
        if stage.kind == "shuffle":  # it reads a whole buffer ahead of what is taken
            buffer_size = stage.args["buffer_size"]
            length = probe.length(stage, probe.one_pass) or probe.contents(stage).elements
            if buffer_size < 0 or buffer_size + share_taken * length > length:
                return True
    return take.args["count"] >= available


@rule("out-of-memory", "mistake")
def out_of_memory(probe: Probe) -> Iterator[Evidence]:
    """The process will be killed in its first epoch, often with no message.

    A shuffle buffer or a cache with no file would hold more than this machine's whole memory. A
    buffer counts only as far as there are records to fill it. Where they could not be counted in
    time, a cache is judged by those that were, and a buffer gets advice.
    """
    memory = psutil.virtual_memory().total
    for stage in probe.stages_of_both_sets():
        is_cache = stage.kind == "cache" and not stage.args["filename"] and not stage.is_infinite
        if not is_cache and stage.kind != "shuffle":
            continue
        buffer_size = stage.args.get("buffer_size", -1)  # negative if it holds everything
        capacity = buffer_size * records_per_element(stage) if buffer_size > 0 else np.inf
        record_size = _bytes_of_a_record(probe, stage)
        if not record_size or record_size * capacity < memory:
            continue
        # Count the records before they are decoded, where that is quick.
        source = next(s for s in stage.lineage() if s.kind not in _KEEP_THE_COUNT)
        count = np.inf if stage.is_infinite else _record_count(probe, source)
        may_never_fill = not count and buffer_size > 0
        if may_never_fill:
            records = capacity
        elif count:
            records = min(capacity, count)
        else:  # it holds everything, which is at least what was read in time
            records = probe.contents(source).records
        if memory < record_size * records < np.inf:
            seen = (
                f"would hold {records:,} records of {record_size / 1e6:.2g} MB, or "
                f"{record_size * records / 1e9:,.1f} GB, but this machine has "
                f"{memory / 1e9:,.1f} GB of memory."
            )
            cause = "cache" if is_cache else "buffer"
            yield Evidence(stage, seen, cause, maybe_meant=may_never_fill)


def _record_count(probe: Probe, stage: Stage) -> int | None:
    """How many records a stage yields at most, or None if they could not be counted in time."""
    if length := probe.length(stage) or probe.length(stage, probe.one_pass):
        return length * records_per_element(stage)
    contents = probe.contents(stage)
    return contents.records if contents.is_whole else None


def _bytes_of_a_record(probe: Probe, stage: Stage) -> float:
    parts = tf.nest.flatten(stage.spec)
    if all(_has_a_fixed_size(stage, part) for part in parts):
        return record_bytes(stage)
    sample = probe.scan(stage, probe.quick_pass(stage, in_order=True), records=32).sample
    return sum(map(size_of, sample)) / max(len(sample), 1)


def _has_a_fixed_size(stage: Stage, part: tf.TypeSpec) -> bool:
    holds_numbers = isinstance(part, tf.TensorSpec) and part.dtype != tf.string
    return holds_numbers and stage.record_shape(part).is_fully_defined()
