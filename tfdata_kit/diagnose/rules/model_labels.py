"""The rule about labels that do not fit the model's output or its loss."""

from collections.abc import Iterator, Mapping

import numpy as np
import tensorflow as tf

from ...pipelines.stages import describe_spec
from ..contents import Contents
from ..model_trial import ModelTrial, error_of, keras_says
from ..parts import part_title, without_last_1
from ..probe import Probe
from ..rule import Evidence, rule

OVERSHOOT = 0.5  # by which noise or resizing may take a target outside 0 to 1 without harm


@rule("model-label", "mistake")
def model_label(probe: Probe) -> Iterator[Evidence]:
    """The labels do not fit the model's output or its loss, so `fit` stops or learns nonsense.

    With `model=`, the loss or a metric refuses the first batch of either set, as when it has no
    labels, text, integers for one-hot rows or the reverse; or a label anywhere in the data has no
    unit, or lies well outside 0 to 1 for a sigmoid or a softmax, whatever the loss. A label that
    the loss ignores is sound. Without a model, a class of -1 beside 0, 1 and 2 is reported. Beside
    only 0 and 1 it gets advice, unless a lookup made it, and so do labels that are still names.
    """
    if probe.model is None:
        for last in probe.sets:
            yield from _wrong_for_any_model(probe.contents(last))
    for trial in probe.model_trials():
        if trial.input_error or (trial.label_error and trial.lacks_batch_axis):
            continue  # model-input reports these
        if outside := trial.index_outside("label"):
            yield _no_unit(trial, *outside)
        elif trial.label_error:
            yield _refused_labels(trial, trial.label_error)
        else:
            yield from _accepted_but_wrong(trial)


def _wrong_for_any_model(contents: Contents) -> Iterator[Evidence]:
    last, classes = contents.stage, contents.classes
    if classes is None or not contents.parts[contents.label].is_single_value:
        return
    if classes.dtype == object:
        if last.yields_tuples:
            seen = "yields labels that are still text, and Keras's losses need numbers."
            yield Evidence(last, seen, "text", maybe_meant=True)
    elif classes.min() == -1 and {0, 1} <= set(classes):
        seen = (
            f"yields the label -1 in {np.sum(classes == -1):,} of {len(classes):,} records. "
            "Classes are numbered from 0, and a lookup gives -1 for a name that it does not know."
        )
        may_be_a_score = classes.max() == 1 and not last.uses("LookupTableFind")
        yield Evidence(last, seen, "negative", maybe_meant=may_be_a_score)


def _no_unit(trial: ModelTrial, name: str, units: int) -> Evidence:
    label = trial.contents.parts[name]
    seen = (
        f"yields {part_title(trial.last, name)} {label.span('g')}, but the "
        f"model's output and loss allow only 0 to {units - 1}."
    )
    return Evidence(trial.last, seen, "negative" if label.low < 0 else "too-high")


def _accepted_but_wrong(trial: ModelTrial) -> Iterator[Evidence]:
    """Labels from which the model learns nonsense, with no error."""
    for head in trial.heads:
        is_only_loss = len(trial.heads) == 1 and not trial.model.adds_losses
        if is_only_loss and head.has_one_unit and head.loss_ignores_predictions:
            seen = "feeds a model of one unit, whose loss is the same whatever it predicts."
            yield Evidence(trial.last, seen, "constant-loss")
        elif label := trial.contents.parts.get(head.label_name):
            is_too_high = label.high >= 1 + OVERSHOOT and head.cannot_fit(label.high)
            is_too_low = label.low <= -OVERSHOOT and head.cannot_fit(label.low)
            if is_too_high or is_too_low:
                seen = (
                    f"yields {part_title(trial.last, head.label_name)} {label.span('g')}, but "
                    "the model's output and loss allow only 0 to 1."
                )
                yield Evidence(trial.last, seen, "not-probabilities")


def _refused_labels(trial: ModelTrial, error: Exception) -> Evidence:
    """Say how the labels differ from what the loss and the metrics take."""
    last, quote = trial.last, keras_says(error)
    if not last.yields_tuples or len(last.spec) < 2:
        what = "one dict" if isinstance(last.spec, Mapping) else "no labels"
        seen = f"yields {what}, but the loss needs pairs of inputs and labels."
        return Evidence(last, seen, "no-labels")
    label_spec = last.spec[1]
    if getattr(label_spec, "dtype", None) == tf.string:
        seen = "yields labels that are still text, and the loss needs numbers."
        return Evidence(last, seen, "text")
    output = tf.nest.flatten(trial.model.forward(trial.batch))[0]
    seen = (
        f"yields the label as {describe_spec(label_spec)}, which does not fit the model's loss "
        f"and metrics, for outputs of {list(output.shape[1:])}."
    )
    if difference := _other_encoding(trial, output.shape):
        return Evidence(last, f"{seen} {difference}", "encoding")
    return Evidence(last, f"{seen} {quote}", "mismatch")


def _other_encoding(trial: ModelTrial, output_shape: tf.TensorShape) -> str:
    """A sentence, if the loss would take integers in place of one-hot rows, or the reverse."""
    inputs, label = trial.batch[:2]
    if not isinstance(label, tf.Tensor) or output_shape[-1] == 1:
        return ""
    if label.shape == output_shape:
        other_shape, sentence = output_shape[:-1], "It is one-hot, and the loss is sparse."
    elif without_last_1(label.shape) == without_last_1(output_shape[:-1]):
        other_shape, sentence = output_shape, "It is an integer, and the loss needs one-hot rows."
    else:
        return ""
    return "" if error_of(trial.model.score, (inputs, tf.zeros(other_shape))) else sentence
