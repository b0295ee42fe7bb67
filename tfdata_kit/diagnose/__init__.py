"""Name the mistakes in a pipeline that raise no error, and the cause of those that do."""

import keras
import tensorflow as tf

from ..errors import counted, is_count, require
from ..pipelines.copies import check_seconds
from ..pipelines.tf_private.graph import read_stages
from ..pipelines.tf_private.support import why_unsupported
from ..pipelines.understudy import Understudy, why_not_tried
from .findings import Diagnosis, Finding
from .probe import Probe
from .rules import RULES


def diagnose(
    dataset: tf.data.Dataset,
    *,
    model: keras.Model | None = None,
    validation: tf.data.Dataset | None = None,
    steps: int | None = None,
    epochs: int = 1,
    validation_steps: int | None = None,
    seconds: float = 30,
) -> Diagnosis:
    """Check a training pipeline for mistakes, reading only private copies of it.

    Give it what `model.fit` will get: `validation` is its `validation_data`, and `steps` its
    `steps_per_epoch`, the batches of one epoch. With a compiled Keras `model`, which is left as it
    was, it also checks that the model can learn from the data. All the reading stops within about
    `seconds`.

    >>> import tensorflow as tf
    >>> numbers = tf.data.Dataset.range(100)
    >>> diagnosis = kit.diagnose(numbers.batch(10).shuffle(10), steps=8, epochs=3)
    >>> [finding.code for finding in diagnosis.findings]
    ['shuffle-after-batch', 'too-few-batches', 'no-prefetch']
    >>> print(diagnosis.findings[-1].fix)
    End the pipeline with `prefetch(tf.data.AUTOTUNE)`.
    >>> kit.diagnose(numbers.shuffle(100).batch(10).prefetch(1))
    No mistakes found.
    """
    check_seconds(seconds)
    require(is_count(epochs), "epochs", epochs, "1 or more")
    for name, count in ("steps", steps), ("validation_steps", validation_steps):
        require(count is None or is_count(count), name, count, "1 or more")
    is_usable = validation is not None or validation_steps is None
    require(is_usable, "validation", validation, "a dataset when validation_steps is given")
    if why_unsupported():
        return Diagnosis((), (why_unsupported(),), unread="the dataset")
    probe = Probe(
        read_stages(dataset),
        None if validation is None else read_stages(validation),
        seconds,
        steps=None if steps is None else int(steps),
        epochs=int(epochs),
        validation_steps=None if validation_steps is None else int(validation_steps),
    )
    if model is not None:
        _prepare_model(probe, model)
    findings = _run_rules(probe)
    passes = [probe.contents(last) for last in probe.sets]
    unread = [contents.stage.set_name for contents in passes if not contents.records]
    part_read = [
        f"the first {counted(contents.records, 'record')}{contents.stage.of_set}"
        for contents in passes
        if not contents.is_whole
    ]
    return Diagnosis(
        findings,
        tuple(probe.notes),
        unread=" or ".join(unread),
        part_read=" and ".join(part_read),
        model_untried=model is not None and probe.model is None,
    )


def _prepare_model(probe: Probe, model: keras.Model) -> None:
    """Give the probe an understudy of the model, or else a note that says why it has none."""
    if reason := why_not_tried(model):
        probe.note(reason)
        return
    try:
        probe.model = Understudy(model)
    except Exception as error:  # a model may be of a form that nobody foresaw
        probe.note(_failure_note("Trying the model", error))
        if not model.built:
            probe.note("A model that is not built has to be copied. Call it on one batch first.")


def _run_rules(probe: Probe) -> tuple[Finding, ...]:
    """Every finding, mistakes first. A rule that raises costs a note, and the others still run."""
    findings: list[Finding] = []
    for rule in RULES:
        try:
            findings += rule.findings(probe)
        except Exception as error:  # a pipeline may be of a form that nobody foresaw
            probe.note(_failure_note(f"The rule {rule.code}", error))
            if rule.code.startswith("model-"):
                probe.model = None  # so it counts as not tried
    findings.sort(key=lambda finding: finding.severity != "mistake")
    return tuple(dict.fromkeys(findings))


def _failure_note(what: str, error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{what} failed, and was left out: {type(error).__name__}: {first_line}"
