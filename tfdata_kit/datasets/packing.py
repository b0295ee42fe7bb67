"""Blocks on their way from Python into TensorFlow.

Each tensor that crosses has a fixed cost, so arrays of one type and shape cross end to end.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from ..sources.blocks import Block, Lists
from ..sources.plan import Column

_TEXT = tf.TensorSpec([None], tf.string)
_COUNTS = tf.TensorSpec([None], tf.int64)


class Packing:
    """`pack` runs in Python and gives `signature`; `unpack` undoes it in TensorFlow ops."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        specs = []  # of each array: a column, or a list's values and then its row splits
        for column in columns:
            if column.is_list:
                specs += [tf.TensorSpec([None], column.dtype), _COUNTS]
            else:
                specs.append(tf.TensorSpec([None, *column.shape], column.dtype))
        self._groups: dict[tf.TensorSpec, list[int]] = {}  # the numbers of the arrays of each spec
        for number, spec in enumerate(specs):
            self._groups.setdefault(spec, []).append(number)
        as_one_string = (tf.TensorSpec([], tf.string), _COUNTS)  # with the size of each text
        joined = (as_one_string if spec == _TEXT else spec for spec in self._groups)
        self.signature = (_COUNTS, *joined)

    def pack(self, block: Block, rows: slice) -> tuple[Any, ...]:
        """The length of each array, and then each group of arrays joined."""
        arrays: list[Any] = []
        for values in block.values():
            part = values[rows]
            arrays += [part.values, part.row_splits] if isinstance(part, Lists) else [part]
        packed: list[Any] = [np.array([len(array) for array in arrays], np.int64)]
        for spec, numbers in self._groups.items():
            group = [arrays[number] for number in numbers]
            if spec.dtype == tf.string:
                sizes = np.concatenate([one.offsets[1:] - one.offsets[:-1] for one in group])
                packed.append((b"".join(one.joined() for one in group), sizes))
            else:
                packed.append(np.concatenate(group) if len(group) > 1 else np.asarray(group[0]))
        return tuple(packed)

    def unpack(self, lengths: tf.Tensor, *packed: Any) -> dict[str, Any]:
        tensors: dict[int, tf.Tensor] = {}
        for (spec, numbers), values in zip(self._groups.items(), packed, strict=True):
            if spec.dtype == tf.string:
                data, sizes = values
                texts = tf.strings.substr(data, tf.cumsum(sizes, exclusive=True), sizes)
                values = tf.ensure_shape(texts, [None])
            parts = tf.split(values, tf.gather(lengths, numbers)) if len(numbers) > 1 else [values]
            tensors.update(zip(numbers, parts, strict=True))
        arrays = (tensors[number] for number in range(len(tensors)))
        block = {}
        for column in self._columns:
            values = next(arrays)
            if column.is_list:
                values = tf.RaggedTensor.from_row_splits(values, next(arrays), validate=False)
            block[column.name] = values
        return block
