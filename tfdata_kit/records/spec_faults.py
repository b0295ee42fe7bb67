"""What each entry of a parse spec demands of a record, and the records that fail it.

An entry is `in_list` when it belongs to a sequence spec, and so reads a feature list.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from ..errors import counted, without_noise
from .by_feature import KINDS, NO_KIND, StoredFeature
from .specs import DTYPES, KIND_OF

Entry: TypeAlias = (
    tf.io.FixedLenFeature
    | tf.io.FixedLenSequenceFeature
    | tf.io.VarLenFeature
    | tf.io.SparseFeature
    | tf.io.RaggedFeature
)
_NO_VALUES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Fault:
    """The rows of a block that fail one demand, and what is wrong with the first of them."""

    key: str
    problem: str
    rows: np.ndarray
    message: str


def why_invalid(entry: object, in_list: bool, in_context: bool) -> str | None:
    """Why TensorFlow refuses an entry before it reads any record, if it does."""
    if not isinstance(entry, Entry):
        return f"its entry is a {type(entry).__name__}, not a tf.io feature such as FixedLenFeature"
    try:
        if (dtype := tf.as_dtype(entry.dtype).name) not in KIND_OF:
            return f"records hold only tf.string, tf.float32 and tf.int64; tf.{dtype} needs a cast"
        nothing, spec = tf.constant([], tf.string), {"entry": entry}
        if in_context and isinstance(entry, tf.io.SparseFeature | tf.io.FixedLenSequenceFeature):
            return f"a context spec cannot hold a {type(entry).__name__}"
        if in_list:
            tf.io.parse_sequence_example(nothing, None, spec)
        else:
            tf.io.parse_example(nothing, spec)
    except (TypeError, ValueError, tf.errors.InvalidArgumentError) as error:
        reason = without_noise(str(error)).rstrip(".")
        if reason.startswith("Input to reshape"):
            fixed = isinstance(entry, tf.io.FixedLenFeature)
            needs = f"fill the shape {entry.shape}" if fixed else "be one value, the padding"
            return f"its default has size {np.size(entry.default_value)}, but must {needs}"
        return f"TensorFlow refuses its entry: {reason.replace('feature entry', 'the feature')}"
    return None


def keys_read(name: str, entry: Entry) -> dict[str, str]:
    """The stored keys that an entry reads, each with the kind it expects."""
    kind = KIND_OF[tf.as_dtype(entry.dtype).name]
    if isinstance(entry, tf.io.SparseFeature):
        return dict.fromkeys(tf.nest.flatten(entry.index_key), "int64_list") | {
            entry.value_key: kind
        }
    if isinstance(entry, tf.io.RaggedFeature):
        partitions = [part.key for part in entry.partitions if hasattr(part, "key")]
        return {entry.value_key or name: kind} | dict.fromkeys(partitions, "int64_list")
    return {name: kind}


def is_required(entry: Entry, in_list: bool) -> bool:
    """Whether parsing fails on a record that lacks the feature."""
    if isinstance(entry, tf.io.FixedLenSequenceFeature):
        return in_list and not entry.allow_missing
    return isinstance(entry, tf.io.FixedLenFeature) and entry.default_value is None


def faults(
    name: str, entry: Entry, features: dict[str, StoredFeature], records: int, in_list: bool
) -> Iterator[Fault]:
    """Everything in one block that the entry does not fit."""
    wrong_kinds = [
        fault
        for key, kind in keys_read(name, entry).items()
        if key in features and (fault := _wrong_kind(key, kind, features[key]))
    ]
    yield from wrong_kinds
    stored = features.get(name)
    if is_required(entry, in_list):
        yield from _missing(name, stored, records, in_list)
    if isinstance(entry, tf.io.FixedLenFeature | tf.io.FixedLenSequenceFeature):
        if stored:
            yield from _wrong_length(name, entry, stored, in_list)
    elif isinstance(entry, tf.io.SparseFeature) and not wrong_kinds:
        yield from _bad_indices(entry, features, records)
    elif isinstance(entry, tf.io.RaggedFeature) and entry.partitions and not wrong_kinds:
        yield from _bad_partitions(name, entry, features)


def _records_of(stored: StoredFeature) -> np.ndarray:
    """The record of each item of `tags` and `lengths`."""
    return stored.rows if stored.steps is None else np.repeat(stored.rows, stored.steps)


def _other_kind(stored: StoredFeature, kind: str) -> np.ndarray:
    return np.isin(stored.tags, [tag for tag in KINDS if KINDS[tag] not in ("none", kind)])


def _missing(
    name: str, stored: StoredFeature | None, records: int, in_list: bool
) -> Iterator[Fault]:
    rows = np.arange(records)
    if stored is not None:
        holders = stored.rows if in_list else stored.rows[stored.tags != NO_KIND]
        rows = np.setdiff1d(rows, holders)
    if len(rows):
        blank = stored is not None and rows[0] in stored.rows
        state = "has no kind, which counts as absent" if blank else "is absent"
        yield Fault(name, "missing", rows, f"{state}, but the spec requires it")


def _wrong_kind(key: str, kind: str, stored: StoredFeature) -> Fault | None:
    wrong = _other_kind(stored, kind)
    if not wrong.any():
        return None
    stored_kind = KINDS[stored.tags[wrong][0]]
    message = f"is stored as {stored_kind}, but the spec expects {kind} (tf.{DTYPES[kind]})"
    return Fault(key, "wrong kind", np.unique(_records_of(stored)[wrong]), message)


def _wrong_length(name: str, entry: Entry, stored: StoredFeature, in_list: bool) -> Iterator[Fault]:
    shape = tf.TensorShape(entry.shape).as_list()
    size, lengths = math.prod(shape), stored.lengths
    if isinstance(entry, tf.io.FixedLenSequenceFeature) and not in_list:
        left_over = lengths % size if size else lengths
        wrong, needs = left_over != 0, f"a multiple of {size}"
    else:
        wrong, needs = lengths != size, str(size)
        if not in_list:
            wrong &= stored.tags != NO_KIND  # a feature with no kind is missing, not short
    wrong &= ~_other_kind(stored, keys_read(name, entry)[name])  # those are reported already
    if wrong.any():
        length = lengths[wrong][0]
        message = f"has {counted(length, 'value')}{' in a step' if in_list else ''}"
        message += f", but shape {shape} needs {needs}"
        if not length and entry.default_value is not None:
            message += " (a default replaces an absent feature, not an empty one)"
        if length == 1 and "bytes_list" in stored.values:
            message += " (a string is one value, however many bytes it has)"
        yield Fault(name, "wrong length", np.unique(_records_of(stored)[wrong]), message)


def _bad_indices(entry: Entry, features: dict[str, StoredFeature], records: int) -> Iterator[Fault]:
    """The faults under a SparseFeature: too few or many indices, too large ones, or disorder."""

    def lengths(key: str) -> np.ndarray:
        by_record = np.zeros(records, np.int64)
        if key in features:
            by_record[features[key].rows] = features[key].lengths
        return by_record

    index_keys, value_counts = tf.nest.flatten(entry.index_key), lengths(entry.value_key)
    for key, size in zip(index_keys, tf.nest.flatten(entry.size), strict=False):
        counts = lengths(key)
        if len(rows := np.flatnonzero(counts != value_counts)):
            message = f"has {counts[rows[0]]} indices for the {value_counts[rows[0]]} values of "
            yield Fault(key, "bad index", rows, message + repr(entry.value_key))
        elif counts.any():
            indices = features[key].values["int64_list"]
            if (outside := (indices < 0) | (indices >= size)).any():
                rows = np.unique(np.repeat(np.arange(records), counts)[outside])
                message = f"holds the index {indices[outside][0]}, outside a size of {size}"
                yield Fault(key, "bad index", rows, message)
    are_all_counted_right = all((lengths(key) == value_counts).all() for key in index_keys)
    if entry.already_sorted and value_counts.any() and are_all_counted_right:
        owners = np.repeat(np.arange(records), value_counts)  # the record of each value
        columns = [features[key].values["int64_list"] for key in index_keys]
        order = np.lexsort([*reversed(columns), owners])  # by the last of these first
        if len(rows := np.unique(owners[order != np.arange(len(order))])):
            message = "is out of order, but the spec says already_sorted=True"
            yield Fault(index_keys[0], "unsorted", rows, message)


def _bad_partitions(name: str, entry: Entry, features: dict[str, StoredFeature]) -> Iterator[Fault]:
    """The faults under a RaggedFeature, whose partitions must each divide what is inside them."""
    value_key = entry.value_key or name
    wrong: dict[int, str] = {}
    for (row, _), step_values in sorted(_values_by_step(keys_read(name, entry), features).items()):
        count = len(step_values.get(value_key, ()))
        for partition in reversed(entry.partitions):  # the innermost first
            key = getattr(partition, "key", "")  # a UniformRowLength has none
            rows = _rows_made(partition, step_values.get(key, _NO_VALUES), count)
            if rows is None:
                wrong.setdefault(row, f"has {count} items that {partition} cannot divide into rows")
                break
            count = rows
    if wrong:
        yield Fault(value_key, "bad partition", np.array(list(wrong)), next(iter(wrong.values())))


def _values_by_step(
    kinds: dict[str, str], features: dict[str, StoredFeature]
) -> dict[tuple[int, int], dict[str, np.ndarray]]:
    """By record and step, the values that it holds under each of the keys of `kinds`."""
    by_step: dict[tuple[int, int], dict[str, np.ndarray]] = {}
    for key, kind in kinds.items():
        if stored := features.get(key):
            owners, ends = _records_of(stored), np.cumsum(stored.lengths)
            steps = np.arange(len(owners)) - np.searchsorted(owners, owners)
            values = stored.values.get(kind, _NO_VALUES)
            for row, step, end, length in zip(owners, steps, ends, stored.lengths, strict=True):
                by_step.setdefault((row, step), {})[key] = values[end - length : end]
    return by_step


def _rows_made(partition: object, given: np.ndarray, count: int) -> int | None:
    """How many rows a partition makes of `count` items, or None if it does not fit them."""
    ragged = tf.io.RaggedFeature
    if isinstance(partition, ragged.UniformRowLength):
        rows, left = divmod(count, partition.length) if partition.length else (0, count)
        return None if left else rows
    if isinstance(partition, ragged.ValueRowIds):
        fits = len(given) == count and (np.diff(given, prepend=0) >= 0).all()
        return int(given.max(initial=-1)) + 1 if fits else None
    splits = given  # the other partitions are all ways of writing RowSplits
    if isinstance(partition, ragged.RowLengths):
        splits = np.append(0, np.cumsum(given))
    elif isinstance(partition, ragged.RowStarts):
        splits = np.append(given, count)
    elif isinstance(partition, ragged.RowLimits):
        splits = np.append(0, given)
    if not len(splits) or splits[0] != 0 or splits[-1] != count or (np.diff(splits) < 0).any():
        return None
    return len(splits) - 1
