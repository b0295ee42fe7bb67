"""The rule about a model that takes the data, and still cannot learn from it."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ..model_trial import ModelTrial
from ..parts import part_title
from ..probe import Probe
from ..rule import Evidence, rule


@rule("model-output", "mistake")
def model_output(probe: Probe) -> Iterator[Evidence]:
    """The model cannot learn, although `fit` may run without an error.

    It needs `model=`. On the first training batch, whose values are finite, the loss is NaN or
    infinite, or no weight gets a gradient. Or an output is always 1, or can leave 0 to 1 while its
    loss takes probabilities, as a cross-entropy and Dice do. Outputs and losses are judged by what
    they compute, so your own count too. Logits with `from_logits=True` are sound.
    """
    trial = probe.model_trial(probe.last)
    if trial and not trial.loss_error:
        yield from _wrong_activations(trial) or _useless_loss(trial)


def _wrong_activations(trial: ModelTrial) -> list[Evidence]:
    evidence = []
    for head in trial.heads:
        predictions = f"predictions for {part_title(trial.last, head.label_name)}"
        if head.is_always_one:
            seen = f"feeds a model whose {predictions} are always 1, whatever its weights."
            evidence.append(Evidence(trial.last, seen, "always-one"))
        elif head.leaves_0_to_1 and head.loss_takes_probabilities:
            seen = (
                f"feeds a model whose {predictions} are not limited to 0 to 1, but whose loss "
                "takes them for probabilities."
            )
            evidence.append(Evidence(trial.last, seen, "logits"))
    return evidence


def _useless_loss(trial: ModelTrial) -> Iterator[Evidence]:
    if any(part.not_finite for part in trial.contents.parts.values()):
        return  # not-finite reports the data
    model = trial.model
    loss = float(model.score(trial.batch))
    outputs = tf.nest.flatten(model.forward(trial.batch), expand_composites=True)
    floats = [tf.cast(output, tf.float32) for output in outputs if _is_float(output)]
    if any(np.isnan(output).any() for output in floats):
        seen = "yields only finite values, but the model's predictions for its first batch are NaN."
        yield Evidence(trial.last, seen, "nan-predictions")
    elif not np.isfinite(loss):
        seen = f"yields only finite values, but the loss on its first batch is {loss}."
        yield Evidence(trial.last, seen, "nan-loss")
    elif not trial.fit_error and model.original().weights and not model.has_gradients:
        seen = "feeds a model in which no weight gets a gradient, so training changes nothing."
        yield Evidence(trial.last, seen, "no-gradient")


def _is_float(output: tf.Tensor | None) -> bool:
    return output is not None and output.dtype.is_floating
