"""Rules about labels: that they vary, fit their encoding, and stay out of the features."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ...elements import label_of
from ...names import label_names
from ...pipelines.stages import Stage, first_of
from ..contents import Contents, PartSummary, class_of
from ..parts import part_title, role_of
from ..probe import Probe
from ..rule import Evidence, rule

FEWEST_RECORDS = 30  # among fewer, a column may agree with the label by chance
FEWEST_ALIKE = 16  # records; a smaller set of one class is taken for a quick look at the data
MOST_COLUMNS = 4096  # of one feature, that are compared with the label
_RESCALED = "is a rescaled copy of the label"


@rule("one-class", "mistake")
def one_class(probe: Probe) -> Iterator[Evidence]:
    """The model sees only one label, and learns to predict it for everything.

    Every training label is the same, in 16 records or more. The finding names the stage where the
    labels stop varying. If only the start was read, and that was not shuffled, it is advice. A
    constant that you zip to the inputs is sound, as is a label that always picks the first of
    several candidates, as in word2vec.
    """
    contents = probe.contents(probe.last)
    if contents.labels is None or contents.records < FEWEST_ALIKE:
        return
    if not _has_one_label(contents) or _scores_candidates(contents):
        return
    stage = probe.first_where(probe.last, _has_one_label)
    if stage.kind == "zip" and first_of(stage.inputs[-1].walk(), "from_tensors"):
        return  # one class, labelled as such on purpose
    which = "all" if contents.is_whole else "the first"
    seen = (
        f"gives {which} {contents.records:,} records the label {label_of(contents.labels[0])!r}, "
        "so a model can be right without learning anything."
    )
    if not contents.is_representative:
        seen += " If other classes come later, the data is sorted and needs a full shuffle."
    cause = "sorted-split" if stage.kind in ("take", "skip") else "lost-labels"
    yield Evidence(stage, seen, cause, maybe_meant=not contents.is_representative)


def _scores_candidates(contents: Contents) -> bool:
    """Whether the label scores each of several candidates, of which the true one comes first."""
    shapes = contents.parts[contents.label].shapes
    inputs = _features(contents).values()
    has_several_scores = math.prod(next(iter(shapes))) > 1
    return has_several_scores and len(inputs) > 1 and any(part.shapes == shapes for part in inputs)


def _has_one_label(contents: Contents) -> bool:
    labels = contents.labels
    if labels is None or not np.all(labels == labels[0]):
        return False
    first, *others = contents.column(contents.label)  # soft labels may differ in one class
    return all(np.array_equal(label, first) for label in others)


class _Leak(NamedTuple):
    feature: str
    column: int  # counted through the flattened feature
    how: str  # such as "equals the label"


@rule("label-leak", "mistake")
def label_leak(probe: Probe) -> Iterator[Evidence]:
    """The label is among the inputs, so the model scores well without learning anything.

    A feature, or one column of a feature, is the label: equal to it, a rescaled copy among three or
    more columns, or text that names the class. A feature that is the model's only input, as in an
    autoencoder, is sound, and so are sample weights. Beside an image it is advice, as some losses
    take the label as an input.
    """
    contents, last = probe.contents(probe.last), probe.last
    labels = _varied_labels(contents)
    if labels is None:
        return
    features = _features(contents)
    stacks = {name: rows for name in features if (rows := _stacked(contents, name)) is not None}
    leaks = _leaks(last, stacks, labels)
    # A feature that is not compared, such as a list or a photograph, counts as several columns.
    columns = sum(np.size(stacks[name][0]) if name in stacks else 3 for name in features)
    # Synthetic data, such as y = 2x + 1 or windows of a count, is a straight line in every column.
    if columns < 3 or len(leaks) > 2:
        leaks = [leak for leak in leaks if leak.how != _RESCALED]
    if not leaks or len(leaks) == columns:
        return
    leak = leaks[0]
    what, feature = part_title(last, leak.feature), stacks[leak.feature][0, ...]
    if feature.size > 1:
        what += f" at {[int(index) for index in np.unravel_index(leak.column, feature.shape)]}"
    seen = (
        f"gives the model its label as an input: {what} {leak.how} in all {len(labels):,} records "
        "that were compared."
    )
    may_be_a_window = feature.size > 1 and len(features) == 1
    is_beside_image = any(part.is_image for part in features.values())
    cause = "window" if may_be_a_window else "column"
    yield Evidence(last, seen, cause, maybe_meant=is_beside_image)


def _leaks(last: Stage, features: dict[str, np.ndarray], labels: np.ndarray) -> list[_Leak]:
    """The columns that give the label away. Each feature has a row for each of the `labels`."""
    leaks: list[_Leak] = []
    for name, rows in features.items():
        table = rows.reshape(len(rows), -1)
        if table.dtype != object and labels.dtype != object:
            leaks += _numbers_that_copy(name, table, labels)
        elif last.yields_tuples:  # a plain record may hold a class's name beside its number
            leaks += _text_that_names(name, table, labels)
    return leaks


def _varied_labels(contents: Contents) -> np.ndarray | None:
    """One label for each record of the sample, unless a column could agree with them by chance."""
    if contents.labels is None or len(contents.sample) < FEWEST_RECORDS:
        return None
    rows = _stacked(contents, contents.label, most_columns=math.inf)
    labels = None if rows is None else class_of(rows)
    if labels is None:
        return None
    _, counts = np.unique(labels, return_counts=True)
    outside_commonest_class = len(labels) - counts.max()
    return labels if outside_commonest_class >= 5 else None


def _stacked(
    contents: Contents, name: str, most_columns: float = MOST_COLUMNS
) -> np.ndarray | None:
    """One part of the whole sample as an array, if every record has it in the same shape."""
    rows = contents.column(name)
    if len(contents.parts[name].shapes) > 1 or len(rows) < len(contents.sample):
        return None
    return np.stack(rows) if 0 < rows[0].size <= most_columns else None


def _features(contents: Contents) -> dict[str, PartSummary]:
    """The parts that a model is fed: the first of a pair, or all that are not named as labels."""
    if contents.stage.yields_tuples:
        left_out = {name for name in contents.parts if role_of(contents.stage, name) != "input"}
    else:
        left_out = set(label_names(contents.parts))
    left_out.add(contents.label)
    return {name: part for name, part in contents.parts.items() if name not in left_out}


def _text_that_names(feature: str, table: np.ndarray, labels: np.ndarray) -> Iterator[_Leak]:
    """The columns in which each value goes with one label, and each label with one value."""
    classes = len(set(labels))
    if classes > len(labels) / 5:
        return
    for index, column in enumerate(table.T):
        if len(set(column)) == len(set(zip(column, labels, strict=True))) == classes:
            yield _Leak(feature, index, "names the label's class")


def _numbers_that_copy(feature: str, table: np.ndarray, labels: np.ndarray) -> Iterator[_Leak]:
    """The columns that are perfectly correlated with the labels."""
    if np.iscomplexobj(table) or np.iscomplexobj(labels):
        return
    table, labels = table.astype(np.float64), labels.astype(np.float64)
    with np.errstate(all="ignore"):  # a constant column, or one with NaN, matches nothing
        is_equal = np.isclose(table, labels[:, None], rtol=1e-6, atol=0).all(axis=0)
        table, labels = table - table.mean(axis=0), labels - labels.mean()
        correlation = labels @ table / np.linalg.norm(table, axis=0) / np.linalg.norm(labels)
    for index in np.flatnonzero(np.abs(correlation) > 1 - 1e-8).tolist():
        yield _Leak(feature, index, "equals the label" if is_equal[index] else _RESCALED)


@rule("empty-one-hot", "mistake")
def empty_one_hot(probe: Probe) -> Iterator[Evidence]:
    """`tf.one_hot` makes a row of zeros of a label that is out of range, with no error.

    Labels are rows with at most one 1, and some have none. Multi-hot labels, sequences and masks
    are sound, and so are rows that a later filter drops.
    """
    encoder = _label_encoder(probe.last)
    stage = encoder or probe.last
    if filters := [s for s in probe.later(stage) if s.kind == "filter"]:
        stage = filters[-1]  # rows that a filter drops never reach the model
    if not (name := _one_hot_label(stage)):
        return
    # The main pass will do, unless a later function changes the rows.
    if not any(s.code.name for s in probe.later(stage)) and _one_hot_label(probe.last) == name:
        stage = probe.last
    labels = probe.contents_with_label(stage, name).labels
    if labels is None:
        return
    is_empty = labels < 0
    if is_empty.any() and (encoder or not is_empty.all()):
        depth = stage.part_specs[name].shape[-1]
        seen = (
            f"yields {is_empty.sum():,} of {len(labels):,} labels as rows of zeros, which "
            f"teach a model nothing. tf.one_hot does that to any label outside 0 to {depth - 1}."
        )
        yield Evidence(encoder or stage, seen)


def _label_encoder(last: Stage) -> Stage | None:
    """The stage in which `tf.one_hot` makes rows of the labels."""
    for stage in last.trunk():
        if stage.code.has("OneHot") and _one_hot_label(stage):
            # If the label was a row before this stage, it is a feature that is encoded here.
            return stage if stage.inputs and not _one_hot_label(stage.previous) else None
    return None


def _one_hot_label(stage: Stage) -> str:
    """The name of the label, if it is a row of two or more numbers for each record."""
    parts = stage.part_specs
    is_label_alone = len(parts) == 1 and any(s.code.has("OneHot") for s in stage.trunk())
    name = next(iter(parts)) if is_label_alone else stage.label_part
    spec = stage.dense_specs.get(name)
    if spec is None or spec.dtype == tf.string:
        return ""
    is_row = spec.shape.rank == (2 if stage.batched else 1)
    return name if is_row and (spec.shape[-1] or 0) > 1 else ""
