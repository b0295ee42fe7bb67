"""Rules about sets that end too soon for `fit`, or never."""

from collections.abc import Iterator

from ...errors import counted
from ...pipelines.stages import Stage, first_of
from ..contents import Contents
from ..probe import Probe
from ..rule import Evidence, rule


@rule("too-few-batches", "mistake")
def too_few_batches(probe: Probe) -> Iterator[Evidence]:
    """The data will run out before `fit` has made all its steps.

    The dataset ends before `steps` batches have come in each of `epochs`, or the validation set
    before `validation_steps`. Keras 3 starts a dataset again if it knows the length and an epoch
    ends exactly there, so that is sound.
    """
    if probe.steps:
        yield from _runs_out(probe, probe.last, probe.steps, probe.epochs)
    if probe.validation and probe.validation_steps:
        yield from _runs_out(probe, probe.validation, probe.validation_steps, epochs=1)


def _runs_out(probe: Probe, last: Stage, steps: int, epochs: int) -> Iterator[Evidence]:
    if last.is_infinite:
        return
    count, needed = probe.length(last), steps * epochs
    if count and count % steps == 0:
        return  # an epoch ends where the dataset does, and Keras starts it again
    if count is None:
        contents = probe.count(last, needed)
        if contents.end == "time":
            probe.note(f"There was no time to count {needed:,} batches.")
        if not contents.is_whole:
            return
        count = contents.elements
    if 0 < count < needed:
        asked = f"{steps:,} steps are asked for in one epoch"
        if epochs > 1:
            asked = f"{epochs:,} epochs of {counted(steps, 'step')} need {needed:,} in all"
        seen = f"ends after {counted(count, 'batch' if last.batched else 'element')}, but {asked}."
        yield Evidence(last, seen, "validation" if last.in_validation else "training")


@rule("endless-validation", "mistake")
def endless_validation(probe: Probe) -> Iterator[Evidence]:
    """`fit` will validate for ever at the end of its first epoch.

    The validation set never ends, and no `validation_steps` is given. A Python generator cannot be
    seen to be infinite: it is reported if it did not end while it was read, and its records had
    begun to repeat.
    """
    last = probe.validation
    if not last or probe.validation_steps:
        return
    harm = "With no validation_steps, fit would never finish its first epoch."
    if last.is_infinite:
        # Look at the records' own stages before any branch of seeds, which is infinite by design.
        infinite = next(s for s in (*last.lineage(), *last.walk()) if s.is_infinite_itself)
        yield Evidence(infinite, f"never ends. {harm}")
    elif first_of(last.walk(), "from_generator") and probe.length(last) is None:
        contents = probe.contents(last)
        if contents.was_cut_short and _repeats_itself(contents):
            seen = f"had not ended after {contents.records:,} records, and was repeating them."
            yield Evidence(last, f"{seen} {harm}")


def _repeats_itself(contents: Contents) -> bool:
    """Whether many records came twice, though they are too detailed to be equal by chance."""
    if not contents.sample:
        return False
    parts = contents.sample[0].values()
    are_detailed = any(part.dtype.kind == "f" or part.size > 64 for part in parts)
    return are_detailed and 8 < len(set(contents.fingerprints)) < len(contents.fingerprints) / 2
