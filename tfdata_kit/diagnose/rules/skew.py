"""The rule about a validation set that differs from the training set."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from ...elements import label_of
from ...errors import counted
from ...pipelines.stages import SAMPLERS, Stage, describe_spec, first_of
from ..contents import Contents, PartSummary
from ..layout import hides_batches, second_batch
from ..parts import part_title, role_of, without_last_1
from ..probe import Probe
from ..rule import Evidence, rule

FAR_APART = 20  # the ratio of sizes from which two scales differ
FEWEST_VALUES = 20
SURELY_SEEN = 15  # records of a class that a fair split would have given the validation set
WIDEST_ROW = 2000  # floats; a longer row is taken for a sound, whose length may vary


@rule("skew", "mistake")
def skew(probe: Probe) -> Iterator[Evidence]:
    """The model is validated on data unlike its training data, so the score misleads.

    The validation set differs from training in spec, scale or classes.

    - Spec: a part is missing, is text on one side, or has other axes, as one-hot labels have
      against integers. Other batch sizes, image sizes and lengths are sound, as are sample weights.
      A validation set that is not batched gets advice.
    - Scale: a part is 20 times larger on one side, is standardised on one side only, or is an image
      that goes well below zero on one side only. The spread that augmentation adds is sound.
    - Classes: one set lacks classes that chance would have put there, as when a sorted file is cut
      by `take` and `skip`. Classes that make up under 15% of training get advice.
    """
    train, validation = probe.last, probe.validation
    if validation is None or second_batch(train) or second_batch(validation):
        return
    if seen := _spec_skew(train, validation):
        yield Evidence(validation, seen, "preparation")
        return
    if train.batched and not validation.batched and not hides_batches(validation):
        seen = "yields single records, but training yields batches, and fit does not batch for you."
        yield Evidence(validation, seen, "not-batched", maybe_meant=True)
    yield from _scale_skew(probe.contents(train), probe.contents(validation))
    if not first_of(probe.stages_of_both_sets(), *SAMPLERS):  # they change the classes on purpose
        yield from _class_skew(probe.contents(train), probe.contents(validation))


def _spec_skew(train: Stage, validation: Stage) -> str:
    """How the first part that one model could not take from both sets differs; empty if none."""
    validation_specs = validation.part_specs
    for name, spec in train.part_specs.items():
        if role_of(train, name) == "weight" or not hasattr(spec, "shape"):
            continue
        other = validation_specs.get(name)
        if other is None or not hasattr(other, "shape"):
            return (
                f"yields {describe_spec(validation.spec)}, but training yields "
                f"{describe_spec(train.spec)}."
            )
        is_label = name == train.label_part
        shape, other_shape = train.record_shape(spec), validation.record_shape(other)
        shapes_agree = _shapes_agree(shape, other_shape, spec.dtype, is_label)
        if hides_batches(train) or hides_batches(validation):
            shapes_agree |= _shapes_agree(spec.shape, other.shape, spec.dtype, is_label=False)
        if shapes_agree and (spec.dtype == tf.string) == (other.dtype == tf.string):
            continue
        return (
            f"yields {part_title(train, name)} as {describe_spec(other)}, but training yields it "
            f"as {describe_spec(spec)}."
        )
    return ""


def _shapes_agree(a: tf.TensorShape, b: tf.TensorShape, dtype: tf.DType, is_label: bool) -> bool:
    """Whether one model could take both shapes."""
    if a.rank is None or b.rank is None:
        return True
    if a.rank == b.rank and None in (*a[-1:], *b[-1:]):
        return True  # a last axis of unknown size fits any other
    sizes, other_sizes = without_last_1(a), without_last_1(b)
    if len(sizes) != len(other_sizes):
        return False
    if sizes[-1:] == other_sizes[-1:]:
        return True
    # The last axis counts channels, columns or classes, which must agree, unless it is a length.
    is_tokens = not dtype.is_floating
    is_sound = len(sizes) == 1 and not is_label and (sizes[0] or 0) > WIDEST_ROW
    is_grey_image = len(sizes) == 2 and a.rank == 3  # with its channel dropped, the width is last
    return is_tokens or is_sound or is_grey_image


@dataclass(frozen=True)
class _Scale:
    """The size of one part's numbers in one set."""

    part: PartSummary
    values: np.ndarray  # from the sample

    @property
    def typical(self) -> float:
        """A size that neither outliers nor a blank background decide."""
        return float(np.quantile(np.abs(self.values[self.values != 0]), 0.9))

    @property
    def is_standardised(self) -> bool:
        return abs(self.values.mean()) < 0.3 and 0.7 < self.values.std() < 1.3

    def is_far_below(self, other: "_Scale") -> bool:
        has_far_larger = other.part.magnitude > FAR_APART * self.part.magnitude
        if has_far_larger and other.typical > FAR_APART * self.typical:
            return True
        # The other may be nearer in size, and still be plainly not standardised.
        return self.is_standardised and max(abs(np.median(other.values)), other.typical / 2) > 6


def _scale_skew(train: Contents, validation: Contents) -> Iterator[Evidence]:
    names = [name for name in train.parts if _scales_differ(train, validation, name)]
    if not names:
        return
    name = names[0]
    seen = (
        f"yields {part_title(train.stage, name)} {validation.parts[name].span()}, but in training "
        f"it runs {train.parts[name].span()}."
    )
    if len(names) > 1:
        seen += f" The scale differs in {counted(len(names) - 1, 'more part')} too."
    yield Evidence(validation.stage, seen, "preparation")


def _scales_differ(train: Contents, validation: Contents, name: str) -> bool:
    if name not in validation.parts:
        return False
    a, b = (_Scale(contents.parts[name], contents.values(name)) for contents in (train, validation))
    if min(np.count_nonzero(a.values), np.count_nonzero(b.values)) < FEWEST_VALUES:
        return False
    is_image = train.parts[name].is_image
    has_floats = any(
        contents.stage.part_specs[name].dtype.is_floating for contents in (train, validation)
    )
    if not (is_image or has_floats):
        return False  # ids and counts
    if a.is_far_below(b) or b.is_far_below(a):
        return True
    return is_image and _only_one_is_centred(a, b, train.stage)


def _only_one_is_centred(train: _Scale, validation: _Scale, last: Stage) -> bool:
    """Whether the pixels of only one set go well below zero, other than by augmentation."""
    if train.part.low >= 0:
        return np.quantile(validation.values, 0.05) < -0.1 * train.part.high
    random_functions = [s.code for s in last.walk() if s.code.random or s.code.python]
    adds_gaussian_noise = any(code.draws_gaussian_noise for code in random_functions)
    if validation.part.low < 0 or adds_gaussian_noise:
        return False
    allowance = 0.6 if random_functions else 0.1  # random brightness takes pixels below zero
    return np.quantile(train.values, 0.05) < -allowance * validation.part.high


def _class_skew(train: Contents, validation: Contents) -> Iterator[Evidence]:
    if train.classes is None or validation.labels is None or not train.is_representative:
        return
    train_counts = Counter(train.classes.tolist())
    validation_counts = Counter(validation.labels.tolist())
    train_total, validation_total = train_counts.total(), validation_counts.total()

    untrained = [label for label in validation_counts if label not in train_counts]
    untrained_records = sum(validation_counts[label] for label in untrained)
    # New classes turn up by chance about as often as training holds a class only once.
    chance = sum(count == 1 for count in train_counts.values()) / train_total
    if untrained_records >= 5 and untrained_records / validation_total > 3 * chance + 0.02:
        seen = (
            f"has {_listed(untrained)}, which training never shows, in {untrained_records:,} of "
            f"{validation_total:,} records."
        )
        yield Evidence(validation.stage, seen, "classes")
        return

    untested = [
        label
        for label, count in train_counts.items()
        if label not in validation_counts and count / train_total * validation_total >= SURELY_SEEN
    ]
    untested_share = sum(train_counts[label] for label in untested) / train_total
    if validation.is_representative and untested_share >= 0.05:
        seen = (
            f"has no record of {_listed(untested)} among {validation_total:,}, though that is "
            f"{untested_share:.0%} of training."
        )
        yield Evidence(validation.stage, seen, "classes", maybe_meant=untested_share < 0.15)


def _listed(labels: list[float | bytes]) -> str:
    names = [repr(label_of(label)) for label in sorted(labels)]
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    noun = "classes" if len(names) > 1 else "class"
    return f"the {noun} {', '.join(names[:5])}{more}"
