"""What several rules need to know of how a set is batched."""

from ..pipelines.stages import EXPANDS, Stage, first_of


def second_batch(last: Stage) -> Stage | None:
    """A stage that batches whole batches of examples, and whose extra axis reaches the end."""
    for stage in last.lineage():
        if not stage.makes_batches or not stage.previous.batched:
            continue
        is_split_again = first_of(last.after(stage), "unbatch", *EXPANDS)
        keeps_extra_axis = not is_split_again and _lowest_rank(last) == _lowest_rank(stage)
        if keeps_extra_axis and _yields_batches_of_examples(stage.previous):
            return stage
    return None


def _yields_batches_of_examples(stage: Stage) -> bool:
    """Whether a batched stage yields batches for a model, as opposed to windows of a series."""
    earlier = list(stage.lineage())
    # The stage that made the batches. Failing that it is the source, as `kit.load` is.
    batch = next((s for s in earlier if s.makes_batches or s.kind == "rebatch"), earlier[-1])
    between = stage.after(batch)
    if any(_lowest_rank(s) != _lowest_rank(batch) for s in between):
        return False  # a function has made one example of each group
    is_from_loader = batch.inner or first_of(between, "prefetch")  # Keras's loaders end with one
    is_shuffled = any(s.reshuffles and not _keeps_neighbours(s, batch) for s in batch.walk())
    has_labels = batch.label_part and not batch.args.get("drop_remainder")
    return bool(is_from_loader or is_shuffled or has_labels)


def _keeps_neighbours(shuffle: Stage, batch: Stage) -> bool:
    """Whether a shuffle moves whole files or documents, whose pieces reach `batch` in order."""
    split = first_of(batch.after(shuffle), "unbatch", "rebatch")
    return shuffle.shuffles_files(batch) or (split is not None and not split.previous.batched)


def _lowest_rank(stage: Stage) -> int | None:
    """The lowest rank among the parts, which drops when a function merges or reduces an axis."""
    ranks = [part.shape.rank for part in stage.part_specs.values() if hasattr(part, "shape")]
    return min((rank for rank in ranks if rank is not None), default=None)


def hides_batches(stage: Stage) -> bool:
    """Whether batches may have been made out of sight, as by a generator."""
    return not stage.batched and bool(first_of(stage.walk(), "from_generator", "load"))
