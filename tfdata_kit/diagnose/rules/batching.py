"""Rules about where `batch` stands."""

from collections.abc import Iterator

from ...pipelines.copies import Dataset
from ...pipelines.stages import CACHES, EXPANDS, SHUFFLES, Stage
from ..layout import second_batch
from ..probe import Probe
from ..rule import Evidence, rule

BATCHES_COMPARED = 100  # of each of two epochs


@rule("batched-twice", "mistake")
def batched_twice(probe: Probe) -> Iterator[Evidence]:
    """The model gets batches of batches, which have one axis too many.

    Batches are batched again, so that the model gets two batch axes. Windows that are then batched
    are sound: the first `batch` counts as cutting windows if its records were not shuffled and
    either have no label or are cut with `drop_remainder=True`. It is also sound to reshape or
    `unbatch` afterwards.
    """
    for last in probe.sets:
        stage = second_batch(last)
        if stage is None:
            continue
        first_size = stage.previous.batch_size
        of_size = f" of {first_size}" if first_size else ""
        seen = f"groups what are already batches{of_size}, so each element has two batch axes."
        if probe.contents(last).error:
            seen += " Reading raises an error at the first batch that differs from the others."
        yield Evidence(stage, seen)


@rule("shuffle-after-batch", "mistake")
def shuffle_after_batch(probe: Probe) -> Iterator[Evidence]:
    """The same records share a batch in every epoch.

    A shuffle moves whole batches, and nothing reshuffles the records before they are batched. It is
    sound if the batches are split or batched again later.
    """
    for stage in probe.stages:
        if not _shuffles_only_batches(probe, stage):
            continue
        batches = stage.previous
        epochs = probe.two_epochs(batches, BATCHES_COMPARED, _without_randomness) or [[], []]
        first, second = ([frozenset(batch) for batch in epoch] for epoch in epochs)
        if first and max(map(len, first)) == 1:
            continue  # with batches of one, the order of the two stages does not matter
        unchanged = sum(batch in first for batch in second)
        seen = "comes after batching, so it reorders whole batches, and not the records in them."
        if unchanged > len(second) / 2:
            seen += (
                f" Of {len(second)} batches read in a second epoch, {unchanged} had the same "
                "members."
            )
            yield Evidence(stage, seen)
        elif not any(map(_may_reorder, batches.walk())):
            yield Evidence(stage, seen)


def _shuffles_only_batches(probe: Probe, stage: Stage) -> bool:
    """Whether this shuffles the final batches, of records that no stage has shuffled."""
    if stage.kind not in SHUFFLES or not stage.batched:
        return False
    # Blocks that are split up again, or windows that are batched again, are not batches yet.
    if any(s.makes_batches or s.kind in {"unbatch", *EXPANDS} for s in probe.later(stage)):
        return False
    earlier_shuffles = [s for s in stage.previous.walk() if s.shuffles_records]
    return all(shuffle.shuffles_files(stage) for shuffle in earlier_shuffles)


def _may_reorder(stage: Stage) -> bool:
    """Whether a stage may give another order in each epoch, perhaps out of sight."""
    is_hidden = stage.code.has("Shuffle", "Generator")
    return is_hidden or stage.shuffles_records or stage.kind == "sample_from_datasets"


def _without_randomness(stage: Stage, inputs: list[Dataset]) -> Dataset | None:
    """An edit that leaves out augmentation, so that a record can be recognised again."""
    augments = stage.kind == "map" and stage.code.random and stage.spec == stage.previous.spec
    return inputs[0] if augments or stage.kind in CACHES else None
