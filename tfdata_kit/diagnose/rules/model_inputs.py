"""The rule about inputs that the model cannot take. Keras judges that, in trial steps."""

from collections.abc import Iterator, Mapping

import tensorflow as tf

from ...pipelines.stages import describe_spec
from ..model_trial import ModelTrial, keras_says
from ..parts import part_title
from ..probe import Probe
from ..rule import Evidence, rule


@rule("model-input", "mistake")
def model_input(probe: Probe) -> Iterator[Evidence]:
    """The model cannot take the inputs, so `fit` will stop.

    It needs `model=`. The model raises an error on the first batch of either set, as when that has
    no batch axis, another shape or type, or other keys than the inputs' names; or an `Embedding`
    refuses the largest id anywhere in the data. The step is also traced as `fit` would trace it,
    and compiled with XLA if the model's `jit_compile` is true.
    """
    for trial in probe.model_trials():
        if outside := trial.index_outside("input"):
            name, rows = outside
            seen = (
                f"yields ids {trial.contents.parts[name].span(',.0f')} in "
                f"{part_title(trial.last, name)}, but an Embedding has only {rows:,} rows."
            )
            yield Evidence(trial.last, seen, "embedding")
        elif trial.loss_error and trial.lacks_batch_axis:
            seen = "yields single records with no batch axis, and fit does not batch a dataset."
            yield Evidence(trial.last, f"{seen} {keras_says(trial.loss_error)}", "not-batched")
        elif trial.input_error:
            yield _refused_inputs(trial, trial.input_error)
        elif trial.fit_error:
            yield _refused_in_fit(trial, trial.fit_error)
        elif trial.spec_error:
            seen = f"yields {describe_spec(trial.last.spec)}, and fit needs to know every rank."
            yield Evidence(trial.last, f"{seen} {keras_says(trial.spec_error)}", "lost-shape")


def _refused_inputs(trial: ModelTrial, error: Exception) -> Evidence:
    """Set the inputs beside those that the model declares."""
    last = trial.last
    given = last.spec[0] if last.yields_tuples else last.spec
    declared = getattr(trial.model.original(), "inputs", None) or []  # a subclass declares none
    wanted = {tensor.name: tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in declared}
    if len(wanted) == 1:
        verdict = f"but the model takes {describe_spec(*wanted.values())}"
    elif wanted:
        verdict = f"but the model takes {describe_spec(wanted)}"
    else:
        verdict = "which it refuses"
    seen = f"gives the model {describe_spec(given)}, {verdict}. {keras_says(error)}"
    if isinstance(given, Mapping):
        return Evidence(last, seen, "dict" if last.yields_tuples else "not-a-pair")
    return Evidence(last, seen, "mismatch")


def _refused_in_fit(trial: ModelTrial, error: Exception) -> Evidence:
    last = trial.last
    if not trial.model.jit_compile or not isinstance(error, tf.errors.OpError):
        seen = "feeds a model whose step works when it is called, but not when fit traces it."
        return Evidence(last, f"{seen} {keras_says(error)}", "in-graph")
    for name, spec in last.part_specs.items():
        if getattr(spec, "dtype", None) == tf.string:
            seen = (
                f"yields strings in {part_title(last, name)}, and the model is compiled with XLA."
            )
            return Evidence(last, seen, "xla")
    seen = "yields batches for which XLA cannot compile the model's step."
    return Evidence(last, f"{seen} {keras_says(error)}", "xla")
