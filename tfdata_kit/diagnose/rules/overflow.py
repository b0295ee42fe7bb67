"""The rule about arithmetic on small integers that wraps around."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ...elements.values import Tensors
from ...names import is_mask_name
from ...pipelines.copies import Dataset
from ...pipelines.stages import EXPANDS, Stage
from ...pipelines.tf_private.dataset_ops import light_map
from ...pipelines.tf_private.graph import read_stages
from ...pipelines.tf_private.saturation import SMALL_INTEGERS
from ...pipelines.understudy import inputs_of
from ..contents import rows_of
from ..model_trial import ModelTrial
from ..parts import part_title, role_of
from ..probe import Probe, records_per_element
from ..rule import Evidence, rule

TRIAL_RECORDS = 32
_HOW = "computes with integers of 8 or 16 bits, whose results wrap around: in uint8, 0 - 1 is 255."


@rule("integer-overflow", "mistake")
def integer_overflow(probe: Probe) -> Iterator[Evidence]:
    """Pixels wrap around, so dark becomes bright and the model sees scrambled images.

    A function adds, subtracts or multiplies integers of 8 or 16 bits, or casts to them, and on the
    first 32 records some result does not fit. ResNet's and VGG's `preprocess_input` do that to
    `uint8` images. With `model=`, arithmetic inside the model counts too. A label or a mask that
    wraps gets advice, as 255 may be meant for pixels to ignore.
    """
    for stage in probe.stages_of_both_sets():
        if stage.kind not in {"map", *EXPANDS}:
            continue
        wrapped = _wrapped_parts(probe, stage)
        inputs = [n for n in wrapped if role_of(stage, n) != "label" and not is_mask_name(n)]
        if wrapped:
            name = next(iter(inputs or wrapped))
            what = part_title(stage, name)
            seen = f"{_HOW} In a trial, {what} was wrong in {wrapped[name]} of the first records."
            yield Evidence(stage, seen, maybe_meant=not inputs)
    trial = probe.model_trial(probe.last)
    if trial and _wraps_in_model(probe, trial):
        yield Evidence(probe.last, f"feeds a model that {_HOW}")


def _wrapped_parts(probe: Probe, stage: Stage) -> Counter[str]:
    """For each part, the records in which it differs once the stage's arithmetic saturates."""
    if not stage.code.may_wrap or stage.code.python:  # Python's random draws cannot be repeated
        return Counter()
    source = stage.previous

    def compare(dataset: Dataset) -> Iterator[list[str]]:
        first = dataset.take(max(TRIAL_RECORDS // records_per_element(source), 1)).cache()
        for _ in first:  # fill the cache, so that both variants get the same elements
            pass
        wrapping = stage.make({source: first}, serial=True, arithmetic="wrapping")
        saturating = stage.make({source: first}, serial=True, arithmetic="saturating")
        for element, other in zip(wrapping.take(TRIAL_RECORDS), saturating, strict=False):
            yield _differences(stage, element, other)

    reading = probe.read(source, compare, probe.quick_pass(source), serial=True)
    return Counter(name for names in reading.elements for name in names)


def _differences(stage: Stage, a: Tensors, b: Tensors) -> list[str]:
    """The name of each part that differs between two elements, once for each such record."""
    other_parts, names = rows_of(b, stage.batched), []
    for name, rows in rows_of(a, stage.batched).items():
        for row, other in zip(rows, other_parts.get(name, ()), strict=False):
            if not np.array_equal(row, other, equal_nan=np.asarray(row).dtype.kind == "f"):
                names.append(name)
    return names


def _wraps_in_model(probe: Probe, trial: ModelTrial) -> bool:
    """Treat the model as a map, if small integers reach its layers. An Input of floats casts."""
    if trial.input_error or trial.fit_error or trial.model.run_eagerly:
        return False
    inputs = inputs_of(trial.batch)
    reaching = getattr(trial.model.original(), "inputs", None) or tf.nest.flatten(inputs)
    if not any(getattr(tensor, "dtype", None) in SMALL_INTEGERS for tensor in reaching):
        return False
    mapped = light_map(
        Dataset.from_tensors(inputs), lambda x: trial.model.predictions(x, training=False)
    )
    return bool(_wrapped_parts(probe, read_stages(mapped)))
