"""Rules about shuffling: how far it reaches, and where it does not belong."""

from collections.abc import Iterator

import numpy as np

from ...pipelines.copies import Dataset
from ...pipelines.stages import CACHES, SAMPLERS, SHUFFLES, Stage, first_of
from ..probe import Probe, is_quick_to_fill, order_matters, records_per_element
from ..rule import Evidence, rule

WINDOW = 32  # consecutive records in which labels are counted
# Shares of the variety that a perfect shuffle gives. Data in time order has less, and may be meant
# to, so with no shuffle at all only far less is a mistake.
ENOUGH_IF_SHUFFLED, ENOUGH_IF_NOT = 0.7, 0.35


@rule("weak-shuffle", "mistake")
def weak_shuffle(probe: Probe) -> Iterator[Evidence]:
    """The data is poorly shuffled, so no batch represents it, and the last classes win.

    Records reach the model in runs of a few classes. After a shuffle, that means under 70% of the
    label variety that a full shuffle gives, counted over 32 records in a row and, with more classes
    than that, over as many records as there are classes. With no shuffle it means under 35%, or
    each class in one run. A `take` of fewer than 32 is a peek, and is left alone.
    """
    on_records = [stage for stage in probe.last.lineage() if not stage.batched]
    if any(stage.is_limited_take and stage.args["count"] < WINDOW for stage in on_records):
        return
    shuffles = [s for s in probe.stages if s.kind in SHUFFLES or s.reshuffles]
    shuffles = [s for s in shuffles if not _shuffles_groups(probe, s)]
    if last_shuffle := first_of((s for s in on_records if s in shuffles), "shuffle"):
        yield from _small_buffer(probe, last_shuffle)
    elif not shuffles and not first_of(probe.stages, *SAMPLERS):
        yield from _no_shuffle(probe)


def _shuffles_groups(probe: Probe, stage: Stage) -> bool:
    """Whether this moves files or the like, and does so in the main pass as it really would."""
    are_expanded_later = any(s.expands for s in probe.later(stage))
    return stage.kind == "shuffle" and are_expanded_later and is_quick_to_fill(stage)


def _small_buffer(probe: Probe, shuffle: Stage) -> Iterator[Evidence]:
    size = shuffle.args["buffer_size"]
    if shuffle.shuffles_files(probe.last):
        return
    if size < 0 or size >= (probe.length(shuffle) or np.inf):
        return  # the buffer holds every record
    # The main pass will do if it was whole. Otherwise read the labels as early as they exist.
    candidates = [shuffle, *probe.later(shuffle)]
    if probe.contents(probe.last).is_whole:
        candidates.insert(0, probe.last)
    stage = next(filter(_class_label, candidates), None)
    if stage is None:
        return
    contents = probe.contents_with_label(stage, _class_label(stage))
    if contents.labels is None or (contents.is_whole and size >= contents.records):
        return
    labels = _numbered(contents.labels)
    if len(labels) < 2 * WINDOW or labels.max() == 0:  # too few, or all of one class
        if not contents.is_whole:
            probe.note(f"Too few labels were read to judge the buffer of {shuffle}.")
        return
    labels = _through_full_buffers(probe, stage, labels)
    if shortfall := _shortfall(labels, ENOUGH_IF_SHUFFLED, contents.classes is not None):
        seen = f"has too small a buffer for data that is sorted by label. {shortfall}"
        yield Evidence(shuffle, seen, "small-buffer")


def _through_full_buffers(probe: Probe, last: Stage, labels: np.ndarray) -> np.ndarray:
    """Send the labels through each shuffle whose buffer was made smaller while they were read."""
    for stage in last.lineage():
        if stage.kind != "shuffle" or is_quick_to_fill(stage) or order_matters(stage, last):
            continue
        elements = Dataset.from_tensor_slices(labels).batch(records_per_element(stage))
        labels = next(iter(probe.seeds.shuffle(stage, elements).rebatch(len(labels)))).numpy()
    return labels


def _no_shuffle(probe: Probe) -> Iterator[Evidence]:
    classes = probe.contents(probe.last).classes
    if classes is None or len(classes) < WINDOW:
        return
    labels = _numbered(classes)
    class_count, runs = labels.max() + 1, _runs(labels)
    runs_if_shuffled = _runs(np.random.default_rng(0).permutation(labels))
    if runs == class_count and runs_if_shuffled > 2 * runs + 5:
        shortfall = f"In {len(labels):,} records, each of the {runs:,} classes comes in one run."
    else:
        shortfall = _shortfall(labels, ENOUGH_IF_NOT, are_classes=True)
    if shortfall:
        seen = f"yields records that are sorted by label, and nothing shuffles them. {shortfall}"
        yield Evidence(probe.last, seen, "no-shuffle")


def _numbered(labels: np.ndarray) -> np.ndarray:
    """The labels as numbers from 0."""
    return np.unique(labels, return_inverse=True)[1]


def _shortfall(labels: np.ndarray, enough: float, are_classes: bool) -> str:
    """A sentence on how poorly the labels are shuffled; empty if they have `enough` variety."""
    shuffled = np.random.default_rng(0).permutation(labels)
    # Among a thousand classes, 32 records look varied though most classes are far away.
    wide_window = min(len(np.unique(labels)), len(labels) // 2) if are_classes else 0
    for window in sorted({WINDOW, max(wide_window, WINDOW)}):
        actual, ideal = _variety(labels, window), _variety(shuffled, window)
        # Rare labels land together by chance, so the shortfall must be large in total too.
        total_shortfall = (ideal - actual) * (len(labels) // window)
        is_too_little = actual - 1 < enough * (ideal - 1)  # even sorted data has one label in each
        if is_too_little and total_shortfall >= 3:
            return (
                f"Over {len(labels):,} records, {window:,} in a row hold {actual:.1f} different "
                f"labels on average; a full shuffle gives {ideal:.1f}."
            )
    return ""


def _class_label(stage: Stage) -> str:
    """The name of the label, if it is one value or one row of scores for each record."""
    parts = stage.dense_specs
    ranks = {name: stage.record_shape(part).rank or 0 for name, part in parts.items()}
    if stage.label_part and ranks[stage.label_part] <= 1:
        return stage.label_part
    integers = [name for name, part in parts.items() if part.dtype.is_integer and ranks[name] == 0]
    return integers[0] if len(integers) == 1 else ""


def _variety(labels: np.ndarray, window: int) -> float:
    """How many different labels that many in a row hold, on average."""
    windows = labels[: len(labels) // window * window].reshape(-1, window)
    changes = np.diff(np.sort(windows), axis=1) != 0
    return float(1 + changes.sum(axis=1).mean())


def _runs(labels: np.ndarray) -> int:
    """How many stretches of equal labels there are."""
    return 1 + int(np.count_nonzero(np.diff(labels)))


@rule("repeat-before-shuffle", "advice")
def repeat_before_shuffle(probe: Probe) -> Iterator[Evidence]:
    """Some records come round twice before others have come once.

    A shuffle follows a `repeat`, which blurs the border between epochs.
    """
    for stage in probe.stages:
        repeat = first_of(stage.trunk(), "repeat")
        if stage.kind != "shuffle" or not repeat:
            continue
        if repeat.args["count"] != 1 and repeat.spec == stage.spec:
            seen = f"comes after {repeat}, so a record can come twice before another comes once."
            yield Evidence(stage, seen)


@rule("shuffled-validation", "advice")
def shuffled_validation(probe: Probe) -> Iterator[Evidence]:
    """Shuffling the validation set gains nothing, and can spoil a later analysis.

    The validation set comes in a new order on each pass. Its score is unharmed, but predictions
    from one pass no longer line up with labels from another, as in a confusion matrix.
    """
    if probe.validation is None:
        return
    for stage in probe.validation.lineage():
        if stage.kind in CACHES:
            return
        if not stage.reshuffles or stage.args.get("buffer_size") == 1:
            continue
        if stage.seed_source and any(s.seed_source == stage.seed_source for s in probe.stages):
            return  # the training set comes from the same shuffle, which is a leak
        seen = (
            "gives a new order on each pass, so predictions from one pass do not line up with "
            "labels from another."
        )
        yield Evidence(stage, seen)
        return
