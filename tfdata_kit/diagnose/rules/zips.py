"""The rule about branches of a zip that fall out of step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...pipelines.copies import Dataset
from ...pipelines.stages import CACHES, EXPANDS, Stage, first_of
from ..probe import MOST_RECORDS, Probe
from ..rule import Evidence, rule


@rule("misaligned-zip", "mistake")
def misaligned_zip(probe: Probe) -> Iterator[Evidence]:
    """Inputs are paired with the wrong labels, so the model cannot learn.

    Positions sent through each branch's shuffles no longer meet in the zip, or a branch has
    `deterministic=False`. It is sound if the shuffles agree, if a branch is a counter, seeds or a
    constant, or if every branch has its own labels. Branches of different lengths get advice. Two
    unlabelled sets of equal length that you pair at random on purpose look like a mistake.
    """
    for stage in probe.stages_of_both_sets():
        if stage.kind != "zip":
            continue
        branches = [s for s in stage.inputs if not _goes_with_any_record(s, stage)]
        # Branches that each carry their own labels are paired at random on purpose, as in mixup.
        are_all_labelled = all(isinstance(s.spec, tuple | dict) and s.label_part for s in branches)
        if len(branches) < 2 or are_all_labelled:
            continue
        evidence = _out_of_step(probe, stage, branches)
        if evidence is None:
            continue
        if len({probe.length(branch) for branch in branches} - {None}) > 1:
            doubt = "The branches differ in length, so they may not be meant as pairs."
            evidence = replace(evidence, seen=f"{evidence.seen} {doubt}", maybe_meant=True)
        yield evidence


def _out_of_step(probe: Probe, joined: Stage, branches: list[Stage]) -> Evidence | None:
    earlier = [stage for branch in branches for stage in branch.trunk()]
    if shuffles := [stage for stage in earlier if stage.kind == "shuffle"]:
        are_paired = _positions_meet(probe, branches, shuffles)
        if not are_paired.all():
            return _shuffled_apart(joined, shuffles, are_paired)
    for stage in earlier:
        if stage.args.get("deterministic") == b"false":
            return Evidence(
                joined, f"has a branch whose order depends on timing: {stage}.", "timing"
            )
    with_inner_shuffle = [stage for stage in earlier if stage.code.has("Shuffle")]
    if len(with_inner_shuffle) == 1:
        seen = f"has one branch that is shuffled inside {with_inner_shuffle[0]}."
        return Evidence(joined, seen, "shuffled-apart")
    return None


def _shuffled_apart(joined: Stage, shuffles: list[Stage], are_paired: np.ndarray) -> Evidence:
    numbers = " and ".join(map(str, sorted(stage.number for stage in shuffles)))
    noun = "stages" if len(shuffles) > 1 else "stage"
    seen = f"joins branches that were shuffled apart ({noun} {numbers})."
    lists_files = any(stage.previous.kind == "list_files" for stage in shuffles)
    if lists_files:
        seen += " list_files shuffles unless it is told not to."
    seen += (
        f" Of {len(are_paired):,} pairs in trial epochs, {are_paired.sum():,} came from the same "
        "position."
    )
    return Evidence(joined, seen, "two-lists" if lists_files else "shuffled-apart")


def _goes_with_any_record(branch: Stage, joined: Stage) -> bool:
    """Whether a branch supplies seeds, counts or a constant, which go with any record."""
    sources = _source_kinds(branch)
    is_first_range = branch is joined.previous and branch.kind == "range"
    if is_first_range and _source_kinds(joined.inputs[-1]) != {"range"}:
        return True  # it numbers the records
    is_constant = sources == {"from_tensors"} and not first_of(branch.walk(), "unbatch", *EXPANDS)
    is_counter = sources == {"range"} and branch.is_infinite and not joined.is_infinite
    # rejection_resample zips the data with its running estimate of the class shares.
    is_estimate = any(s.code.name == "update_estimate_and_tile" for s in branch.walk())
    return is_constant or is_counter or is_estimate or branch.supplies_seeds


def _source_kinds(last: Stage) -> set[str]:
    return {stage.kind for stage in last.walk() if not stage.inputs}


def _positions_meet(probe: Probe, branches: list[Stage], shuffles: list[Stage]) -> np.ndarray:
    """Send positions through each branch's shuffles. True for each pair that still agrees."""
    lengths = (probe.length(shuffle) for shuffle in shuffles)
    shortest = min((length for length in lengths if length is not None), default=1000)
    count = min(shortest, MOST_RECORDS) or 1
    orders = []
    for branch in branches:
        positions = Dataset.range(count)
        for stage in reversed(list(branch.trunk())):
            if stage.kind == "shuffle":
                positions = probe.seeds.shuffle(stage, positions)
            elif stage.kind in CACHES:
                positions = positions.cache()
        # Few files may agree by luck, and a cached shuffle falls behind only in the second epoch.
        epochs = positions.batch(count).repeat(max(2, 100 // count))
        orders.append(np.ravel(list(epochs)))
    return np.all(np.equal(orders, orders[0]), axis=0)
