"""What one pass over a stage held: each part's range and shapes, every label, and a fair sample."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import tensorflow as tf

from ..elements import named
from ..elements.values import Tensors
from ..names import is_mask_name
from ..pipelines.copies import End, Failure, size_in_bytes
from ..pipelines.stages import Stage

MOST_SAMPLED, FEWEST_SAMPLED = 512, 4  # records
MOST_SAMPLED_BYTES = 64_000_000
PART_BYTES = 640  # allowed for each array's overhead, which adds up in a very wide table
MOST_VALUES = 200_000  # of one part, for its statistics
MOST_FINGERPRINTS = 200_000
FEW_CLASSES = 10  # this many different whole numbers may be classes, however far apart they are

SampledRecord = dict[str, np.ndarray]
# One entry for each record. Rows of several lengths come as a list.
PartRows = np.ndarray | list[np.ndarray]
Rows = dict[str, PartRows]  # by the name of the part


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
        return all(
            len(shape) == 3 and shape[2] in (1, 3, 4) and min(shape[:2]) >= 8
            for shape in self.shapes
        )

    @property
    def is_single_value(self) -> bool:
        return self.shapes.keys() <= {(), (1,)}

    @property
    def magnitude(self) -> float:
        """How far from 0 its numbers go."""
        return max(-self.low, self.high)

    def span(self, number_format: str = ".3g") -> str:
        """Its range for a message, such as "from 0 to 255"."""
        return f"from {self.low:{number_format}} to {self.high:{number_format}}"

    def add(self, rows: np.ndarray, position: int, name: str) -> None:
        """Take in the part called `name` of some records, of which the first has `position`."""
        self.shapes[rows.shape[1:]] += len(rows)
        self.first_with_shape.setdefault(rows.shape[1:], position)
        if rows.dtype.kind not in "biuf" or not rows.size:
            return
        low, high = float(rows.min()), float(rows.max())
        if not math.isfinite(low + high):
            is_finite = np.isfinite(rows)
            low = float(rows[is_finite].min(initial=math.inf))
            high = float(rows[is_finite].max(initial=-math.inf))
            is_bad = ~is_finite
            if rows.ndim > 1 and is_mask_name(name):
                is_bad &= rows != -math.inf  # an attention mask hides positions with it
            bad_rows = np.flatnonzero(is_bad.reshape(len(rows), -1).any(axis=1))
            if len(bad_rows):
                self.not_finite += len(bad_rows)
                self.first_not_finite = min(self.first_not_finite, position + bad_rows[0])
        self.low, self.high = min(self.low, low), max(self.high, high)


class Contents:
    """Filled by `add`, one element at a time. `end` and `error` are those of the reading."""

    def __init__(self, stage: Stage, label: str = "") -> None:
        self.stage = stage
        self.label = label or stage.label_part  # the name of the part that is the label
        self.records = self.elements = 0
        self.first: Tensors = None  # the first element, as the stage yields it
        self.end: End = "unread"
        self.error: Failure | None = None
        self.is_representative = False  # what was read is the whole, or a random part of it
        self.parts: dict[str, PartSummary] = defaultdict(PartSummary)
        self.fingerprints: list[int] = []  # of the first records
        self._label_blocks: list[np.ndarray | None] = []  # one for each element
        # Each record draws a random key, and the sample is the records with the lowest keys.
        self._random = np.random.default_rng(0)
        self._key_limit = 1.0  # only a record with a lower key gets in
        self._sampled: dict[float, SampledRecord] = {}

    @property
    def is_whole(self) -> bool:
        return self.end == "end"

    @property
    def was_cut_short(self) -> bool:
        """Whether reading was stopped while elements were still coming."""
        return self.end in ("time", "limit")

    @property
    def sample(self) -> list[SampledRecord]:
        """Records from all over what was read, in their order."""
        return list(self._sampled.values())

    @cached_property
    def labels(self) -> np.ndarray | None:
        """Every label, if each is one value or one-hot, as `class_of` gives them."""
        blocks = [block for block in self._label_blocks if block is not None]
        if not blocks or len(blocks) < len(self._label_blocks):
            return None
        return np.concatenate(blocks)

    @cached_property
    def classes(self) -> np.ndarray | None:
        """Every label, if the labels name classes rather than amounts or sentences."""
        labels = self.labels
        if labels is None or len(distinct := np.unique(labels)) > len(labels) / 2:
            return None
        if labels.dtype == object:
            return labels
        if np.iscomplexobj(labels) or self.parts[self.label].not_finite or np.any(distinct % 1):
            return None
        skips_few_numbers = int(distinct[-1]) - int(distinct[0]) < 1.1 * len(distinct)
        are_ids = labels.dtype.kind != "f" and skips_few_numbers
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

    def add(self, element: Tensors, batched: bool) -> None:
        """Take in one element. An unbatched stage's may come `batched`, as a block of records."""
        if self.first is None:
            self.first = element
            if batched and not self.stage.batched:
                self.first = tf.nest.map_structure(lambda block: block[0], element)
        rows = rows_of(element, batched)
        count = max(map(len, rows.values()), default=1)
        for name, part in rows.items():
            if isinstance(part, list):
                for position, row in enumerate(part, self.records):
                    self.parts[name].add(row[None], position, name)
            else:
                self.parts[name].add(part, self.records, name)
        labels = rows.get(self.label)
        self._label_blocks.append(class_of(labels) if isinstance(labels, np.ndarray) else None)
        if self.records < MOST_FINGERPRINTS:
            self.fingerprints += fingerprints(rows)
        self._add_to_sample(rows, count)
        self.records += count
        self.elements += 1 if self.stage.batched else count

    def _add_to_sample(self, rows: Rows, count: int) -> None:
        keys = self._random.random(count)
        for index in np.flatnonzero(keys < self._key_limit):
            if keys[index] >= self._key_limit:
                continue  # the limit has come down during this loop
            record = {name: _detached(part[index]) for name, part in rows.items()}
            self._sampled[keys[index]] = record
            affordable = MOST_SAMPLED_BYTES / (1 + size_of(record) + PART_BYTES * len(record))
            while len(self._sampled) > np.clip(affordable, FEWEST_SAMPLED, MOST_SAMPLED):
                self._key_limit = max(self._sampled)
                del self._sampled[self._key_limit]


def rows_of(element: Tensors, batched: bool) -> Rows:
    """The parts that have a row for each record. A seed for the whole batch is left out."""
    rows = {name: _rows(part, batched) for name, part in named(element).items()}
    count = max(map(len, rows.values()), default=0)
    return {name: part for name, part in rows.items() if len(part) == count > 0}


def fingerprints(rows: Rows) -> list[int]:
    """One number for each record; equal records get equal numbers."""
    if any(np.ndim(part[0]) for part in rows.values()):
        # Beside a file's contents, its path would make two copies of one file differ.
        rows = {name: part for name, part in rows.items() if name.rpartition(".")[2] != "path"}
    return list(map(hash, zip(*map(_hashable_rows, rows.values()), strict=True)))


def _hashable_rows(part: PartRows) -> list[Hashable]:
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


def _rows(part: Tensors, batched: bool) -> PartRows:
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
    if tensor.dtype == tf.bfloat16:  # NumPy does not count it as a number
        tensor = tf.cast(tensor, tf.float32)
    return np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)


def _detached(row: np.ndarray | bytes) -> np.ndarray:
    """A row that does not keep its whole batch in memory."""
    return np.array(row, object if isinstance(row, bytes) else None)
