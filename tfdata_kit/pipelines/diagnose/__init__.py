"""Name the mistakes in a pipeline that raise no error, and the cause of those that do."""

from typing import Any

from ...errors import is_count, require
from ..copies import check_seconds
from ..tf_private.graph import read
from ..tf_private.support import problem
from .findings import LESSONS, Diagnosis
from .probe import Probe
from .rules.advice import general_advice
from .rules.contents import empty_one_hot, header_in_data
from .rules.failures import fails, too_few_batches
from .rules.order import misaligned_zip, shuffle_after_batch, weak_shuffle
from .rules.randomness import endless_cache, frozen_randomness
from .rules.splits import leaky_split

RULES = (
    fails,
    endless_cache,
    misaligned_zip,
    header_in_data,
    shuffle_after_batch,
    frozen_randomness,
    leaky_split,
    too_few_batches,
    weak_shuffle,
    empty_one_hot,
    general_advice,
)


def diagnose(
    dataset: Any, *, validation: Any = None, steps: int | None = None, seconds: float = 30
) -> Diagnosis:
    """Check a training pipeline for mistakes, reading only private copies of it.

    `validation` is the dataset that should share no record with it, and `steps` the number of
    batches that will be asked of it. All the reading stops within about `seconds`.

    >>> import tensorflow as tf
    >>> numbers = tf.data.Dataset.range(100)
    >>> found = kit.diagnose(numbers.batch(10).shuffle(10).prefetch(1), steps=25)
    >>> [finding.code for finding in found.findings]
    ['shuffle-after-batch', 'too-few-batches']
    >>> found.findings[0].fix
    'dataset = dataset.shuffle(buffer_size).batch(10)'
    >>> kit.diagnose(numbers.shuffle(100).batch(10).prefetch(1))
    No mistakes found.
    """
    check_seconds(seconds)
    require(steps is None or is_count(steps), "steps", steps, "1 or more")
    if problem():
        return Diagnosis((), (problem(),))
    held_out = None if validation is None else read(validation)
    probe = Probe(read(dataset), held_out, steps and int(steps), seconds)
    findings = list(dict.fromkeys(finding for rule in RULES for finding in rule(probe)))
    findings.sort(key=lambda found: (found.severity != "mistake", list(LESSONS).index(found.code)))
    return Diagnosis(tuple(findings), tuple(probe.notes))
