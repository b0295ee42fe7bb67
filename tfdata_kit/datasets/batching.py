"""Large blocks, which are cheap to make, cut into the batches that were asked for."""

import tensorflow as tf

PREFETCH = 8  # batches

no_autograph = tf.autograph.experimental.do_not_convert  # nothing here branches on a tensor


def whole_batches(rows: int, batch_size: int | None) -> int:
    """`rows`, rounded down to whole batches, but to no less than one."""
    return max(1, rows // (batch_size or 1)) * (batch_size or 1)


def cut_into_batches(
    blocks: tf.data.Dataset, batch_size: int | None, ragged: bool
) -> tf.data.Dataset:
    """Blocks as rows or batches. Ragged ones, which `rebatch` cannot cut, are batches already."""
    if batch_size is None:
        return blocks.unbatch()
    if ragged:
        return blocks.prefetch(PREFETCH)
    # tf.distribute takes a closing `rebatch` for its own and undoes it, so `take` stands after it.
    return blocks.rebatch(batch_size).take(-1).prefetch(PREFETCH)
