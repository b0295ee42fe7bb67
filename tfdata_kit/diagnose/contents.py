"""What one pass over a stage held: each part's range and shapes, every label, and a fair sample."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from ..elements import named
from ..names import is_mask_name
from ..pipelines.copies import Failure, size_in_bytes
from ..pipelines.stages import Stage

MOST_SAMPLED, FEWEST_SAMPLED = 512, 4  # records
MOST_SAMPLED_BYTES = 64_000_000
PART_BYTES = 640  # what each part of a record counts as besides, as a table may be very wide
MOST_VALUES = 200_000  # of one part, for its statistics
MOST_FINGERPRINTS = 200_000
FEW_CLASSES = 10  # up to which any whole numbers may be classes

SampledRecord = dict[str, np.ndarray]
# By part, one entry for each record. Rows of several lengths come as a list.
Rows = dict[str, Any]


@dataclass
class PartSummary:
    """One part of the elements, over all that was read. Positions count records from 0."""

    low: float = math.inf  # of its finite numbers
    high: float = -math.inf
    not_finite: int = 0  # records
    first_not_finite: float = math.inf
    shapes: Counter[tuple[int, ...]] = field(default_factory=Counter)
    first_with_shape: dict[tuple[int, ...], int] = field(default_factory=dict)

    @property
    def is_image(self) -> bool:
        return all(len(s) == 3 and s[2] in (1, 3, 4) and min(s[:2]) >= 8 for s in self.shapes)

    @property
    def is_single_value(self) -> bool:
        return self.shapes.keys() <= {(), (1,)}

    def add(self, rows: np.ndarray, position: int, name: str) -> None:
        self.shapes[rows.shape[1:]] += len(rows)
        self.first_with_shape.setdefault(rows.shape[1:], position)
        if rows.dtype.kind not in "biuf" or not rows.size:
            return
        low, high = float(rows.min()), float(rows.max())
        if not math.isfinite(low + high):
            finite = np.isfinite(rows)
            # An attention mask hides a position by adding minus infinity to its score.
            hidden = (rows == -math.inf) & (rows.ndim > 1 and is_mask_name(name))
            spoilt = np.flatnonzero(~(finite | hidden).reshape(len(rows), -1).all(axis=1))
            self.not_finite += len(spoilt)
            self.first_not_finite = min([self.first_not_finite, *(position + spoilt[:1])])
            low = float(rows[finite].min(initial=math.inf))
            high = float(rows[finite].max(initial=-math.inf))
        self.low, self.high = min(self.low, low), max(self.high, high)


class Contents:
    """Filled by `add`, one element at a time. `end` and `error` are those of the reading."""

    def __init__(self, stage: Stage, label: str = "") -> None:
        self.stage, self.label = stage, label or stage.label_part
        self.records = self.elements = 0
        self.first: Any = None  # the first element, as the stage yields it
        self.end = "unread"
        self.error: Failure | None = None
        self.is_representative = (
            False  # what was read stands for the whole: it is all, or a random part
        )
        self.parts: dict[str, PartSummary] = defaultdict(PartSummary)
        self.fingerprints: list[int] = []  # of the first records
        self._labels: list[np.ndarray | None] = []
        # Each record draws a ticket, and the sample is those whose ticket is under the bar.
        self._random = np.random.default_rng(0)
        self._bar = 1.0
        self._sampled: dict[float, SampledRecord] = {}

    @property
    def is_whole(self) -> bool:
        return self.end == "end"

    @property
    def was_cut_short(self) -> bool:
        """Whether reading was stopped while elements were still coming."""
        return self.end in ("time", "limit")

    @cached_property
    def specs(self) -> dict[str, tf.TypeSpec]:
        return named(self.stage.spec)

    @property
    def sample(self) -> list[SampledRecord]:
        """Records from all over what was read, in their order."""
        return list(self._sampled.values())

    @cached_property
    def labels(self) -> np.ndarray | None:
        """Every label, if each is one value or one-hot, as `class_of` gives them."""
        blocks = [block for block in self._labels if block is not None]
        return np.concatenate(blocks) if blocks and len(blocks) == len(self._labels) else None

    @cached_property
    def classes(self) -> np.ndarray | None:
        """Every label, if the labels name classes rather than amounts or sentences."""
        labels = self.labels
        if labels is None or len(distinct := np.unique(labels)) > len(labels) / 2:
            return None
        if labels.dtype == object:
            return labels
        if labels.dtype.kind == "c" or self.parts[self.label].not_finite or np.any(distinct % 1):
            return None
        are_numbered = int(distinct[-1]) - int(distinct[0]) < 1.1 * len(distinct)  # with few gaps
        are_ids = labels.dtype.kind != "f" and are_numbered
        return labels.astype(np.int64) if are_ids or len(distinct) <= FEW_CLASSES else None

    def column(self, name: str) -> list[np.ndarray]:
        """One part of each record in the sample."""
        return [record[name] for record in self.sample if name in record]

    def values(self, name: str) -> np.ndarray:
        """Finite numbers of one part, from the sample."""
        values = np.concatenate([np.zeros(0, bool), *map(np.ravel, self.column(name))])
        if values.dtype.kind not in "biuf":
            return np.zeros(0)
        if len(values) > MOST_VALUES:
            values = np.random.default_rng(0).choice(values, MOST_VALUES)
        return values[np.isfinite(values)].astype(np.float64)

    def add(self, element: Any, batched: bool) -> None:
        if self.first is None:  # a block of one record may stand for that record
            is_block = batched and not self.stage.batched
            self.first = (
                tf.nest.map_structure(lambda part: part[0], element) if is_block else element
            )
        rows = rows_of(element, batched)
        count = max(map(len, rows.values()), default=1)
        for name, part in rows.items():
            if isinstance(part, list):
                for position, row in enumerate(part, self.records):
                    self.parts[name].add(row[None], position, name)
            else:
                self.parts[name].add(part, self.records, name)
        labels = rows.get(self.label)
        self._labels.append(class_of(labels) if isinstance(labels, np.ndarray) else None)
        if self.records < MOST_FINGERPRINTS:
            self.fingerprints += fingerprints(rows)
        self._sample(rows, count)
        self.records += count
        self.elements += 1 if self.stage.batched else count

    def _sample(self, rows: Rows, count: int) -> None:
        tickets = self._random.random(count)
        for index in np.flatnonzero(tickets < self._bar):
            if tickets[index] >= self._bar:
                continue  # the bar has come down since
            record = {name: _own_copy(part[index]) for name, part in rows.items()}
            self._sampled[tickets[index]] = record
            most = MOST_SAMPLED_BYTES / (1 + size_of(record) + PART_BYTES * len(record))
            while len(self._sampled) > np.clip(most, FEWEST_SAMPLED, MOST_SAMPLED):
                self._bar = max(self._sampled)
                del self._sampled[self._bar]


def rows_of(element: Any, batched: bool) -> Rows:
    """The parts that have a row for each record, as a seed for the whole batch has not."""
    found = {name: _rows(part, batched) for name, part in named(element).items()}
    count = max(map(len, found.values()), default=0)
    return {name: part for name, part in found.items() if len(part) == count > 0}


def fingerprints(rows: Rows) -> list[int]:
    """One number for each record; equal records get equal numbers."""
    if any(np.ndim(part[0]) for part in rows.values()):
        # Beside a file's contents, its path would make two copies of one file differ.
        rows = {name: part for name, part in rows.items() if name.rpartition(".")[2] != "path"}
    return list(map(hash, zip(*map(_comparable, rows.values()), strict=True)))


def _comparable(part: np.ndarray | list[np.ndarray]) -> list[Any]:
    """Each row as a value of Python's, which can be hashed."""
    if isinstance(part, np.ndarray) and part.ndim == 1:
        return part.tolist()
    return [tuple(row.flat) if row.dtype == object else row.tobytes() for row in part]


def class_of(labels: np.ndarray) -> np.ndarray | None:
    """One value for each row of labels, or None if they are neither single values nor one-hot.

    A one-hot row gives the position of its 1, and -1 if it has none.
    """
    if labels.size == len(labels):
        return labels.reshape(-1).copy()
    if labels.ndim != 2 or labels.dtype.kind not in "biuf" or not labels.size:
        return None
    is_empty = ~labels.any(axis=1)
    has_a_class = (np.abs(labels.sum(axis=1) - 1) < 0.01) & (labels.max(axis=1) >= 0.5)
    if labels.min() >= 0 and np.all(is_empty | has_a_class):
        return np.where(is_empty, -1, labels.argmax(axis=1))
    return None


def size_of(record: SampledRecord) -> int:
    return sum(map(size_in_bytes, record.values()))


def _rows(part: Any, batched: bool) -> np.ndarray | list[np.ndarray]:
    """A part's values with one entry for each record; none if it has no values to look at."""
    if isinstance(part, tf.Tensor) and part.dtype not in (tf.variant, tf.resource):
        array = _array(part) if batched else _array(part)[None]
        return array if array.ndim else []  # a scalar belongs to the batch, not to a record
    if isinstance(part, tf.RaggedTensor):
        if not batched:
            return [_array(part.flat_values)]
        flat = part.merge_dims(1, part.ragged_rank)
        return np.split(_array(flat.values), flat.row_splits.numpy()[1:-1])
    if isinstance(part, tf.SparseTensor):
        if not batched:
            return [_array(part.values)]
        part = tf.sparse.reorder(part)
        ends = np.searchsorted(part.indices.numpy()[:, 0], range(1, int(part.dense_shape[0])))
        return np.split(_array(part.values), ends)
    return []


def _array(tensor: tf.Tensor) -> np.ndarray:
    if tensor.dtype == tf.bfloat16:  # which NumPy does not count as a number
        tensor = tf.cast(tensor, tf.float32)
    return np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)


def _own_copy(row: Any) -> np.ndarray:
    """A row that does not keep its whole batch in memory."""
    return np.array(row, object if isinstance(row, bytes) else None)
