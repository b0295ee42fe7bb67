"""Rules about shuffling: where it stands, how far it reaches, and whether branches keep step."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ....elements import named
from ...copies import Dataset
from ...element_tensors import label_name
from ...stages import CACHES, EXPANDS, SHUFFLES, Stage
from ..findings import Finding, advice, mistake
from ..probe import MOST_RECORDS, Probe

WINDOW = 32  # consecutive records in which labels are counted
WELL_MIXED = 0.7  # of the variety that a perfect shuffle gives


def shuffles_files(stage: Stage, last: Stage) -> bool:
    """Whether a shuffle moves file names, each of which later becomes many records."""
    opens = (s.kind in EXPANDS or s.kind.endswith("Dataset") for s in last.after(stage))
    return stage.spec == tf.TensorSpec([], tf.string) and any(opens)


def shuffle_after_batch(probe: Probe) -> Iterator[Finding]:
    for stage in probe.stages:
        if stage.kind not in SHUFFLES or not stage.batched:
            continue
        # Blocks that are split up again, or windows that are batched again, are not batches yet.
        if any(s.groups or s.kind in {"unbatch", *EXPANDS} for s in probe.last.after(stage)):
            continue
        batches, earlier = stage.inputs[0], list(stage.inputs[0].walk())
        mixers = [s for s in earlier if s.reshuffles and not s.batched]
        if any(not shuffles_files(s, stage) for s in mixers):
            continue
        passes = probe.epochs(batches, 100, _without_randomness)
        first, second = ([frozenset(batch) for batch in p] for p in passes or ([], []))
        same = sum(batch in first for batch in second)
        may_vary = mixers or any(
            s.kind == "sample_from_datasets" or s.code.has("Shuffle", "Generator") for s in earlier
        )
        if passes and max(map(len, first)) == 1:
            continue
        if 2 * same > len(second):
            seen = f" Of {len(second)} batches read in a second epoch, {same} had the same members."
        elif may_vary:
            continue
        else:
            seen = ""
        size = next((s.args["batch_size"] for s in earlier[::-1] if "batch_size" in s.args), 32)
        evidence = f"comes after batching, so it reorders whole batches and never mixes them.{seen}"
        fix = f"dataset = dataset.shuffle(buffer_size).batch({size})"
        yield mistake("shuffle-after-batch", stage, evidence, fix)


def _without_randomness(stage: Stage, inputs: list[Dataset]) -> Dataset | None:
    """An edit that leaves out augmentation, so that a record can be recognised again."""
    noisy = stage.kind == "map" and stage.code.random and stage.spec == stage.inputs[0].spec
    return inputs[0] if noisy or stage.kind in CACHES else None


def weak_shuffle(probe: Probe) -> Iterator[Finding]:
    trunk = list(probe.last.trunk())
    shuffle = next((s for s in trunk if s.kind == "shuffle" and not s.batched), None)
    if shuffle is None or (size := shuffle.args["buffer_size"]) < 0:
        return
    later = probe.last.after(shuffle)
    is_peek = any(
        0 <= s.args["count"] < WINDOW for s in later if s.kind == "take" and not s.batched
    )
    if is_peek or shuffles_files(shuffle, probe.last) or size >= (probe.length(shuffle) or np.inf):
        return
    # Read labels as early as they exist, unless a later shuffle of blocks goes on mixing them.
    labelled = [s for s in (shuffle, *later) if _class_label(s)]
    stage = min(labelled, key=lambda s: _class_label(s) != label_name(s.spec), default=None)
    stage = next((s for s in later[::-1] if s.kind in SHUFFLES and _class_label(s)), stage)
    if stage is None:
        return
    labels, end = probe.labels(stage, _class_label(stage), _classes)
    if end == "end" and size >= len(labels):
        return
    whole = len(labels) // WINDOW * WINDOW
    if whole < 2 * WINDOW or len(np.unique(labels)) < 2:
        if end in ("time", "limit"):
            probe.note(f"Too few labels were read to judge the buffer of {shuffle}.")
        return
    shuffled = np.random.default_rng(0).permutation(labels)
    found, ideal = (_variety(each[:whole].reshape(-1, WINDOW)) for each in (labels, shuffled))
    # Rare labels land together by chance, so the shortfall must be large in windows too.
    if found - 1 < WELL_MIXED * (ideal - 1) and (ideal - found) * whole / WINDOW >= 3:
        evidence = (
            f"has too small a buffer for data that is sorted by label. Over {len(labels):,} "
            f"records, {WINDOW} in a row hold {found:.1f} different labels on average; a full "
            f"shuffle gives {ideal:.1f}."
        )
        count = probe.length(shuffle) or (len(labels) if end == "end" else "number_of_records")
        fix = f"dataset = dataset.shuffle({count})  # or shuffle once, when the files are written"
        yield mistake("weak-shuffle", shuffle, evidence, fix)


def _class_label(stage: Stage) -> str:
    """The name of the label, if it is one value or one row of scores for each record."""
    parts = {n: p for n, p in named(stage.spec).items() if isinstance(p, tf.TensorSpec)}
    ranks = {
        n: 0 if p.shape.rank is None else p.shape.rank - stage.batched for n, p in parts.items()
    }
    if (name := label_name(stage.spec)) and ranks[name] in (0, 1):
        return name
    integers = [name for name, part in parts.items() if part.dtype.is_integer and ranks[name] == 0]
    return integers[0] if len(integers) == 1 else ""


def _classes(labels: tf.Tensor) -> tf.Tensor:
    return tf.bitcast(tf.fingerprint(labels), tf.int64)


def _variety(windows: np.ndarray) -> float:
    return float(1 + (np.diff(np.sort(windows), axis=1) != 0).sum(axis=1).mean())


def misaligned_zip(probe: Probe) -> Iterator[Finding]:
    for stage in probe.stages:
        branches = [s for s in stage.inputs if stage.kind == "zip" and not _is_filler(s, stage)]
        if len(branches) < 2:
            continue
        # Branches that each carry their own labels are paired at random on purpose, as in mixup.
        if all(isinstance(s.spec, tuple | dict) and label_name(s.spec) for s in branches):
            continue
        racing = [s for b in branches for s in b.trunk() if s.args.get("deterministic") == b"false"]
        inner = [s for b in branches for s in b.trunk() if s.code.has("Shuffle")]
        paired, read = _pairs_kept(probe, branches)
        fix = "dataset = tf.data.Dataset.zip(inputs, labels).shuffle(buffer_size)  # zip first"
        if paired < read:
            shuffles = [s for b in branches for s in b.trunk() if s.kind == "shuffle"]
            which = " and ".join(str(s.number) for s in sorted(shuffles, key=lambda s: s.number))
            evidence = (
                f"joins branches that were shuffled apart (stage{'s' * (len(shuffles) > 1)} "
                f"{which}). Of {read:,} pairs, {paired:,} came from the same position."
            )
            if any(s.inputs[0].kind == "list_files" for s in shuffles):
                evidence += " list_files shuffles unless it is told not to."
                fix = f"files = tf.data.Dataset.list_files(pattern, shuffle=False)\n{fix}"
        elif racing:
            evidence = f"has a branch whose order depends on timing: {racing[0]}."
        elif len(inner) == 1:
            evidence = f"has one branch that is shuffled inside {inner[0]}."
        else:
            continue
        lengths = {probe.length(branch) for branch in branches} - {None}
        if len(lengths) > 1:
            evidence += " The branches differ in length, so they may not be meant as pairs."
        yield (advice if len(lengths) > 1 else mistake)("misaligned-zip", stage, evidence, fix)


def _is_filler(branch: Stage, joined: Stage) -> bool:
    """Whether a branch supplies seeds, counts or a constant, which go with any record."""
    sources = {s.kind for s in branch.walk() if not s.inputs}
    others = {s.kind for s in joined.inputs[-1].walk() if not s.inputs}
    numbering = branch is joined.inputs[0] and branch.kind == "range" and others != {"range"}
    expanded = any(s.kind in {"unbatch", *EXPANDS} for s in branch.walk())
    constant = sources == {"from_tensors"} and not expanded
    counts = sources == {"range"} and branch.endless and not joined.endless
    # rejection_resample zips the data with its running estimate of the class shares.
    estimate = any(s.code.name == "update_estimate_and_tile" for s in branch.walk())
    return estimate or numbering or constant or counts or branch.supplies_seeds


def _pairs_kept(probe: Probe, branches: list[Stage]) -> tuple[int, int]:
    """Send positions through each branch's shuffles, and count how many still meet."""
    shuffles = [s for branch in branches for s in branch.trunk() if s.kind == "shuffle"]
    if not shuffles:
        return 0, 0
    lengths = (probe.length(shuffle) for shuffle in shuffles)
    count = min(min((n for n in lengths if n is not None), default=1000), MOST_RECORDS) or 1
    orders = []
    for branch in branches:
        positions = Dataset.range(count)
        for stage in reversed(list(branch.trunk())):
            if stage.kind == "shuffle":
                positions = probe.seeds.shuffle(stage, positions)
            elif stage.kind in CACHES:
                positions = positions.cache()
        # Few files may agree by luck, and a cached shuffle falls behind only in the second epoch.
        epochs = positions.batch(count).repeat(max(2, 100 // count))
        orders.append(np.ravel(list(epochs)))
    return int(np.all(np.equal(orders, orders[0]), axis=0).sum()), len(orders[0])
