"""Rules about randomness: frozen where it should change, or present where it should not be."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from ...errors import counted
from ...pipelines.copies import Dataset
from ...pipelines.stages import CACHES, EXPANDS, Stage, first_of
from ..probe import Epoch, Probe
from ..rule import Evidence, rule

SAMPLE = 48  # records in the miniature epochs that are compared


@rule("frozen-randomness", "mistake")
def frozen_randomness(probe: Probe) -> Iterator[Evidence]:
    """What should be random is the same in every epoch, so it adds no variety.

    A cache follows a shuffle or a random map; two small epochs of an augmentation come out the
    same; or a mapped function calls NumPy's or Python's `random`, itself or through your other
    functions. It is sound if the records are shuffled again after the cache, or with
    `reshuffle_each_iteration=False`. A cache after `list_files` or after a random `take` gets
    advice, as does one whose batches of shuffled files are reordered afterwards.
    """
    by_cache: dict[Stage, Evidence] = {}
    for stage in probe.stages:
        cache = first_of(probe.later(stage), *CACHES)
        if stage.code.python_draw:
            yield _drawn_once(stage)
        elif cache and cache.is_infinite:
            continue  # it is never read back, which has a rule of its own
        elif cache and (stage.reshuffles or stage.code.has("Shuffle")):
            if evidence := _cached_order(probe, stage, cache):
                by_cache.setdefault(cache, evidence)
        elif cache and stage.kind in {"map", "map_and_batch", *EXPANDS}:
            # The fix for the first random function also frees the order and the later functions.
            is_first = cache not in by_cache or by_cache[cache].cause == "cached-order"
            if is_first and (evidence := _cached_map(probe, stage, cache)):
                by_cache[cache] = evidence
        elif stage.kind == "map" and stage.code.augments and stage.code.random != "fresh":
            yield from _repeating_map(probe, stage)
    yield from by_cache.values()


def _drawn_once(stage: Stage) -> Evidence:
    call = stage.code.python_draw
    seen = (
        f"calls {call}, which ran once, when the function was traced. Every element of every "
        "epoch gets that same value."
    )
    draws_integer = call.rpartition(".")[2] in ("randint", "randrange", "integers")
    may_draw_a_seed = draws_integer and stage.code.random == "seeded"
    return Evidence(stage, seen, "python-draw", maybe_meant=may_draw_a_seed)


def _cached_order(probe: Probe, shuffle: Stage, cache: Stage) -> Evidence | None:
    """Evidence that a cache stores one order of a shuffle, which nothing after it makes up for."""
    between, later = cache.after(shuffle), probe.later(cache)
    if any(s.reshuffles for s in between):
        return None  # only the last shuffle before the cache is reported
    later_shuffles = [s for s in later if s.reshuffles]
    is_batched_again = any(s.makes_batches or s.kind == "unbatch" for s in later)
    moved_only_batches = shuffle.batched and not shuffle.shuffles_records
    if any(not s.batched or is_batched_again or moved_only_batches for s in later_shuffles):
        return None  # a later shuffle does all that this one did
    harm = "every batch has the same members" if later_shuffles else "the order is the same"
    seen = f"stores the output of {shuffle}, so {harm} in every epoch."
    if epochs := probe.two_epochs(cache.previous, SAMPLE, probe.in_any_order):
        if epochs[0] == epochs[1]:
            return None
        seen += _would_change(*epochs)
    # Nobody asked list_files to shuffle, and a random subset is often meant to stay the same.
    is_implicit = first_of(shuffle.inputs, "list_files") or shuffle.shuffles_files(cache)
    is_subset = any(s.is_limited_take for s in between)
    # Keras's folder loaders shuffle and batch in one call, so a cache can only come after both.
    follows_loader = cache.uses("ReadFile") and first_of(between, "prefetch")
    maybe_meant = is_implicit or is_subset or (follows_loader and later_shuffles)
    return Evidence(cache, seen, "cached-order", maybe_meant=bool(maybe_meant))


def _cached_map(probe: Probe, stage: Stage, cache: Stage) -> Evidence | None:
    """Evidence that a cache stores the output of a function that is random."""
    code = stage.code
    if not (code.python or code.random) or (code.random == "stateless" and not code.augments):
        return None
    difference = ""
    if stage.inputs:
        frozen = dict.fromkeys(stage.inputs, lambda dataset: dataset.take(SAMPLE // 2).cache())
        same_input = probe.changing(frozen, probe.in_any_order)
        if epochs := probe.two_epochs(stage, SAMPLE, same_input, restart=False):
            difference = _would_change(*epochs)
    if not difference and not code.random:
        return None
    seen = f"stores the output of {stage}, which is random, so every epoch replays the first."
    return Evidence(cache, seen + difference, "cached-map")


def _would_change(first: Epoch, second: Epoch) -> str:
    """A sentence on how two epochs differ; empty if they do not."""
    count = sum(a != b for a, b in zip(first, second, strict=False))
    return f" Uncached, {count} of the first {len(first)} elements would change." if count else ""


def _repeating_map(probe: Probe, stage: Stage) -> Iterator[Evidence]:
    """Run two miniature epochs, over the first records of each source, and compare them."""
    before, restarts_each_pass = stage.previous, stage.code.random == "seeded"
    is_repeated_later = first_of(probe.later(stage), "repeat") is not None
    is_repeated_earlier = stage.is_infinite or any(
        s.kind == "repeat" and s.args["count"] > 1 for s in stage.walk()
    )
    if restarts_each_pass and (is_repeated_later or is_repeated_earlier):
        return  # one iterator serves every epoch, and its random ops carry on
    if is_repeated_earlier and first_of(_not_repeated(stage), "counter", "random", "enumerate"):
        return  # the seeds run on while the data repeats

    def miniature(earlier: Stage, inputs: list[Dataset]) -> Dataset | None:
        """An edit that makes an epoch of the first few records of each source."""
        if earlier.kind == "repeat":
            return probe.one_pass(earlier, inputs)
        if earlier.kind in ("skip", "assert_cardinality"):
            return inputs[0]
        is_source = not earlier.inputs or earlier.expands
        supplies_seeds = (
            earlier.kind in ("counter", "random", "range") and earlier not in before.trunk()
        )
        if is_source and not supplies_seeds:
            return probe.unedited(earlier, inputs).take(SAMPLE)
        return None

    def repeated_records(end: Stage) -> int:
        """How many records two epochs of a stage have, if they are alike, or else 0."""
        epochs = probe.two_epochs(end, SAMPLE, miniature, restart=not is_repeated_later)
        if epochs is None:
            return 0
        first, second = (list(chain(*epoch)) for epoch in epochs)
        only_order_differs = not restarts_each_pass and Counter(first) == Counter(second)
        return len(first) if first == second or only_order_differs else 0

    # Only if its input repeats can a repeated output be blamed on this map.
    if repeated_records(before) and (count := repeated_records(stage)):
        seen = f"repeats itself: two trial epochs of {counted(count, 'record')} came out the same."
        yield Evidence(stage, seen, "seeded" if restarts_each_pass else "same-seeds")


def _not_repeated(stage: Stage) -> Iterator[Stage]:
    """The earlier stages that no repeat starts again."""
    for earlier in stage.inputs:
        if earlier.kind != "repeat":
            yield earlier
            yield from _not_repeated(earlier)


@rule("augmented-validation", "advice")
def augmented_validation(probe: Probe) -> Iterator[Evidence]:
    """Validation is augmented, so its score is noisy and not that of the real data.

    A map changes validation records at random: given one record many times, it gives different
    results. A random layer that is switched off is sound. So is a map that adds parts to a record,
    as when it makes a noisy input for a clean target.
    """
    if probe.validation is None:
        return
    for stage in probe.validation.lineage():
        if stage.kind != "map" or not stage.code.augments:
            continue
        adds_parts = len(stage.part_specs) > len(stage.previous.part_specs)
        if not adds_parts and _varies(probe, stage):
            seen = (
                "changes records at random, so the score depends on the draws as well as the model."
            )
            yield Evidence(stage, seen)


def _varies(probe: Probe, stage: Stage) -> bool:
    """Whether a map gives different results for one element."""
    first_again = {stage.previous: lambda dataset: dataset.take(1).cache().repeat(SAMPLE)}
    epochs = probe.two_epochs(stage, SAMPLE, probe.changing(first_again, probe.in_any_order))
    return epochs is not None and len(set(epochs[0])) > 1
