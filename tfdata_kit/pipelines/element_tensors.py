"""Pick an element apart inside a mapped function: its tensors, its label, its fingerprint."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..elements import named
from ..names import label_names


def label_name(spec: Any) -> str | None:
    """Which part is the label: the second of a pair or triple, or one named like a label."""
    names = [name for name, part in named(spec).items() if isinstance(part, tf.TensorSpec)]
    if "1" in names and len(spec) <= 3:
        return "1"
    return next(iter(label_names(names)), None)


def dense(element: Any) -> dict[str, tf.Tensor]:
    """The parts that have values to look at, with ragged and sparse ones padded."""
    found = {}
    for name, part in named(element).items():
        if isinstance(part, tf.SparseTensor):  # its dense form may be vast
            part = tf.sparse.reorder(part)
            rows = part.indices[:, 0], part.dense_shape[0]
            by_row = tf.RaggedTensor.from_value_rowids(part.values, *rows, validate=False)
            part = part.values if part.shape.rank == 1 else by_row
        if isinstance(part, tf.RaggedTensor):
            part = part.to_tensor()
        if isinstance(part, tf.Tensor) and part.dtype not in (tf.variant, tf.resource):
            found[name] = part
    return found


def fingerprints(element: Any, batched: bool) -> tf.Tensor:
    """One number for each record in the element; equal records get equal numbers."""
    parts = list(dense(element).values())
    parts += [p.indices for p in named(element).values() if _is_sparse_record(p, batched)]
    marks = []
    for part in parts or [tf.zeros([])]:
        rows = tf.concat([tf.shape(part), [1]], 0)[0] if batched else 1  # a scalar is one row
        marks.append(tf.fingerprint(tf.reshape(part, [rows, tf.size(part) // tf.maximum(rows, 1)])))
    if batched:  # a part with fewer rows, such as a seed for the whole batch, goes round again
        rows = tf.range(tf.reduce_max([tf.shape(mark)[0] for mark in marks]))
        marks = [tf.gather(mark, rows % tf.shape(mark)[0]) for mark in marks]
    return tf.bitcast(tf.fingerprint(tf.concat(marks, 1)), tf.int64)


def size_in_bytes(values: np.ndarray) -> int:
    """What the values of a tensor take up, counting strings by their length."""
    return sum(map(len, values.flat)) if values.dtype == object else values.nbytes


def _is_sparse_record(part: Any, batched: bool) -> bool:
    return isinstance(part, tf.SparseTensor) and not batched
