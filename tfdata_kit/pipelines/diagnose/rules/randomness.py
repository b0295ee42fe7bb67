"""Rules about caches, and about randomness that is the same in every epoch."""

from collections import Counter
from collections.abc import Iterator

from ....errors import counted
from ...copies import Dataset
from ...stages import CACHES, EXPANDS, Stage
from ..findings import Finding, advice, mistake
from ..probe import Probe
from .order import shuffles_files

SAMPLE = 48  # records in the miniature epochs that are compared


def endless_cache(probe: Probe) -> Iterator[Finding]:
    for stage in probe.stages:
        if stage.kind in CACHES and stage.endless:
            cause = next(s for s in reversed(list(stage.walk())) if s.forever)
            space = "disk" if stage.args.get("filename") or stage.kind == "snapshot" else "memory"
            evidence = (
                f"comes after {cause}, which never ends. The cache is never finished, so it is "
                f"never read, and it grows until the {space} is full."
            )
            yield mistake("endless-cache", stage, evidence, "dataset = dataset.cache().repeat()")


def frozen_randomness(probe: Probe) -> Iterator[Finding]:
    for stage in probe.stages:
        later = probe.last.after(stage)
        cache = next((s for s in later if s.kind in CACHES), None)
        if cache and cache.endless:
            continue  # never read back, and reported as that
        if stage.code.baked:
            evidence = (
                f"calls {stage.code.baked}, which ran once, when the function was traced. Every "
                "element of every epoch gets that same value."
            )
            fix = "tf.random.uniform(shape)  # or wrap the call in tf.numpy_function"
            yield mistake("frozen-randomness", stage, evidence, fix)
        elif cache and (stage.reshuffles or stage.code.has("Shuffle")):
            yield from _cached_order(probe, stage, cache)
        elif cache and stage.kind in {"map", "map_and_batch", *EXPANDS}:
            yield from _cached_map(probe, stage, cache)
        elif stage.kind == "map" and stage.code.augments and stage.code.random != "fresh":
            yield from _repeating_map(probe, stage)


def _cached_order(probe: Probe, shuffle: Stage, cache: Stage) -> Iterator[Finding]:
    between, later = cache.after(shuffle), probe.last.after(cache)
    if any(s.reshuffles for s in between):
        return  # the last shuffle before the cache speaks for all
    regrouped = any(s.groups or s.kind == "unbatch" for s in later)
    if any(s.reshuffles and (not s.batched or regrouped or shuffle.batched) for s in later):
        return
    reordered = any(s.reshuffles for s in later)
    what = "every batch has the same members" if reordered else "the order is the same"
    evidence = f"stores the output of {shuffle}, so {what} in every epoch."
    if passes := probe.epochs(cache.inputs[0], SAMPLE, probe.light):
        if passes[0] == passes[1]:
            return
        moved = sum(a != b for a, b in zip(*passes, strict=False))
        evidence += f" Uncached, {moved} of the first {len(passes[0])} elements would change."
    # Nobody asked list_files to shuffle, and a random subset is often meant to stay the same.
    implicit = shuffle.inputs[0].kind == "list_files" or shuffles_files(shuffle, cache)
    subset = any(s.kind == "take" and s.args["count"] >= 0 for s in between)  # -1 takes all
    fix = f"dataset = dataset.cache().shuffle(buffer_size){'.batch(batch_size)' * cache.batched}"
    yield (advice if implicit or subset else mistake)("frozen-randomness", cache, evidence, fix)


def _cached_map(probe: Probe, stage: Stage, cache: Stage) -> Iterator[Finding]:
    code = stage.code
    if not (code.python or code.random) or (code.random == "stateless" and not code.augments):
        return

    def same_input(each: Stage, inputs: list[Dataset]) -> Dataset | None:
        if each is stage.inputs[0]:
            light = probe.light(each, inputs)
            whole = probe.plain(each, inputs) if light is None else light
            return whole.take(SAMPLE // 2).cache()
        return probe.light(each, inputs)

    passes = probe.epochs(stage, SAMPLE, same_input, restart=False)
    changed = sum(a != b for a, b in zip(*passes, strict=False)) if passes else 0
    if changed or code.random:
        evidence = (
            f"stores the output of {stage}, which is random, so every epoch replays the first."
        )
        if passes and changed:
            evidence += f" Uncached, {changed} of the first {len(passes[0])} elements would change."
        fix = "dataset = dataset.cache().map(augment)  # cache only the steps that are not random"
        yield mistake("frozen-randomness", cache, evidence, fix)


def _repeating_map(probe: Probe, stage: Stage) -> Iterator[Finding]:
    """Run two miniature epochs, over the first records of each source, and compare them."""
    before = stage.inputs[0]
    repeated = any(s.kind == "repeat" for s in probe.last.after(stage))
    loops = stage.endless or any(s.kind == "repeat" and s.args["count"] > 1 for s in stage.walk())
    if stage.code.random == "seeded" and (repeated or loops):
        return  # one iterator serves every epoch, and its random ops carry on
    if loops and any(s.kind in ("counter", "random", "enumerate") for s in _beside(stage)):
        return  # the seeds run on while the data repeats

    def miniature(each: Stage, inputs: list[Dataset]) -> Dataset | None:
        if each.kind == "repeat":
            return probe.one_pass(each, inputs)
        if each.kind in ("skip", "assert_cardinality"):
            return inputs[0]
        opens = not each.inputs or each.kind in EXPANDS or each.kind.endswith("Dataset")
        supplies_seeds = each.kind in ("counter", "random", "range") and each not in before.trunk()
        return probe.plain(each, inputs).take(SAMPLE) if opens and not supplies_seeds else None

    def same(each: Stage) -> int:
        passes = probe.epochs(each, SAMPLE, miniature, restart=not repeated)
        first, second = ([mark for element in p for mark in element] for p in passes or ([], []))
        in_any_order = stage.code.random == "stateless" and Counter(first) == Counter(second)
        return len(first) if first == second or in_any_order else 0

    if same(before) and (count := same(stage)):
        tried = counted(count, "record")
        evidence = f"repeats itself: two trial epochs of {tried} came out the same."
        if stage.code.random == "seeded":
            evidence += " Seeded random ops start again with each new iterator."
        fix = (
            "seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).batch(2)\n"
            "dataset = tf.data.Dataset.zip(dataset, seeds).map(augment)  # with stateless ops"
        )
        yield mistake("frozen-randomness", stage, evidence, fix)


def _beside(stage: Stage) -> Iterator[Stage]:
    """The earlier stages that no repeat starts again."""
    for earlier in stage.inputs:
        if earlier.kind != "repeat":
            yield earlier
            yield from _beside(earlier)
