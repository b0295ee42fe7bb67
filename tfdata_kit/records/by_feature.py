"""A block of serialized Examples taken apart by feature, without TensorFlow.

The records are joined and parsed in one call (`messages` says how), with a mark between them that
shows where each one ends. A DecodeError from any step means that some record is no Example.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from .messages import MESSAGES

# A serialized Feature begins with the tag of its kind, or is empty.
NO_KIND = 0
KINDS = {NO_KIND: "none", 0x0A: "bytes_list", 0x12: "float_list", 0x1A: "int64_list"}

# The key and value of an entry that is put between records. It is not UTF-8, so it is no name.
_MARK = b"\xff"
_MARKED = {"entry": {"key": [_MARK], "value": [_MARK]}}
_BETWEEN = MESSAGES["Record"](features=_MARKED, feature_lists=_MARKED).SerializeToString()
_MOST_BYTES_IF_EMPTY = 4  # of a serialized Feature that holds no values

# By name: the records that hold a feature or feature list, and its bytes in each of them.
_Entries = dict[str, tuple[np.ndarray, list[bytes]]]


@dataclass(frozen=True)
class StoredFeature:
    """One feature in one block. In a feature list, `tags` and `lengths` have an item per step."""

    rows: np.ndarray  # the records that hold it
    tags: np.ndarray  # keys of KINDS
    lengths: np.ndarray  # how many values each holds
    values: dict[str, Any]  # by kind, end to end: an array of numbers or a list of bytes
    steps: np.ndarray | None = None  # of a feature list: how many steps each record has


@dataclass(frozen=True)
class FeatureBlock:
    """A block by feature. `strays` are the rows that are neither Example nor SequenceExample."""

    features: dict[str, StoredFeature]
    feature_lists: dict[str, StoredFeature]
    strays: list[int]


def split_by_feature(records: list[bytes]) -> FeatureBlock:
    """Take a block of records apart. Where a record repeats a key, the last value counts."""
    if (block := _try_split(records)) is not None:
        return block
    strays = _find_strays(records, 0)
    blanked = list(records)
    for row in strays:
        blanked[row] = b""  # an Example with no features, so the others keep their rows
    return replace(_try_split(blanked) or FeatureBlock({}, {}, []), strays=strays)


def _find_strays(records: list[bytes], first: int) -> list[int]:
    """The rows that do not parse, found by halving. `first` is the row of `records[0]`."""
    if _try_split(records) is not None:
        return []
    if len(records) == 1:
        return [first]
    half = len(records) // 2
    return _find_strays(records[:half], first) + _find_strays(records[half:], first + half)


def _try_split(records: list[bytes]) -> FeatureBlock | None:
    try:
        block = _all_known(MESSAGES["Record"].FromString(_BETWEEN.join([*records, b""])))
        features = _by_name(block.features, len(records))
        lists = _by_name(block.feature_lists, len(records))
        return FeatureBlock(
            {name: _feature(rows, stored) for name, (rows, stored) in features.items()},
            {name: _feature_list(rows, stored) for name, (rows, stored) in lists.items()},
            [],
        )
    except (DecodeError, UnicodeDecodeError):
        return None


def _all_known(message: Message) -> Message:
    """The message, unless it has unknown fields, as an unrelated one that parses often does."""
    if len(UnknownFieldSet(message)):
        raise DecodeError
    return message


def _by_name(feature_map: Message, records: int) -> _Entries:
    entry = _all_known(_all_known(feature_map).entry)
    if len(entry.key) != len(entry.value):
        raise DecodeError
    keys, stored = entry.key[:], entry.value[:]
    # Usually every record has the same keys in the same order, and a feature is a slice.
    period = len(keys) // records  # the entries of one record, with its mark
    *names, mark = keys[:period] or [b""]
    is_regular = mark == _MARK and len(set(names)) == len(names) and keys == keys[:period] * records
    if not is_regular:
        return _grouped_by_key(keys, stored, records)
    if stored[period - 1 :: period] != [_MARK] * records:
        raise DecodeError
    rows = np.arange(records)
    return {name.decode(): (rows, stored[at::period]) for at, name in enumerate(names)}


def _grouped_by_key(keys: list[bytes], stored: list[bytes], records: int) -> _Entries:
    """The entries of records that differ in their keys, or in the order of them."""
    codes = {key: code for code, key in enumerate(dict.fromkeys([_MARK, *keys]))}
    key_codes = np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys))
    values = np.array(stored, object)
    # An entry's record is the number of marks before it.
    rows = np.cumsum(key_codes == codes[_MARK])
    # The places of the entries, grouped by key. The mark has code 0, so its group comes first.
    group_ends = np.cumsum(np.bincount(key_codes))
    marks, *groups = np.split(np.argsort(key_codes, kind="stable"), group_ends[:-1])
    if values[marks].tolist() != [_MARK] * records:
        raise DecodeError
    entries = {}
    for key, places in zip(list(codes)[1:], groups, strict=True):
        is_last_in_record = np.append(rows[places[1:]] != rows[places[:-1]], True)
        last = places[is_last_in_record]
        entries[key.decode()] = rows[last], values[last].tolist()
    return entries


def _feature(rows: np.ndarray, features: list[bytes]) -> StoredFeature:
    """One parse of the joined Features gives every kind's values end to end.

    That is because joined messages merge, and ours, unlike TensorFlow's, may hold several kinds. A
    Feature's first byte tells which is its own.
    """
    first_bytes = bytes([feature[0] if feature else NO_KIND for feature in features])
    tags = np.frombuffer(first_bytes, np.uint8)
    merged = _all_known(MESSAGES["Feature"].FromString(b"".join(features)))
    lengths = np.zeros(len(features), np.int64)
    values = {}
    for tag in set(first_bytes) - {NO_KIND}:
        if tag not in KINDS:
            raise DecodeError
        kind = KINDS[tag]
        flat = _all_known(getattr(merged, kind)).value
        dtype = np.float32 if kind == "float_list" else np.int64
        values[kind] = flat[:] if kind == "bytes_list" else np.array(flat, dtype)
        places = np.flatnonzero(tags == tag)
        of_this_kind = features if len(places) == len(features) else [features[at] for at in places]
        lengths[places] = _lengths(of_this_kind, kind, total=len(flat))
    if len(merged.ListFields()) != len(values):  # a feature with a second kind behind its first
        raise DecodeError
    return StoredFeature(rows, tags, lengths, values)


def _lengths(features: list[bytes], kind: str, total: int) -> int | list[int]:
    """How many values each serialized Feature holds. If all hold one, none needs parsing."""
    if total == len(features) and min(map(len, features)) > _MOST_BYTES_IF_EMPTY:
        return 1
    parse = MESSAGES["Feature"].FromString
    sizes = {feature: len(getattr(parse(feature), kind).value) for feature in set(features)}
    return [sizes[feature] for feature in features]


def _feature_list(rows: np.ndarray, lists: list[bytes]) -> StoredFeature:
    parse = MESSAGES["FeatureList"].FromString
    steps = np.array([len(parse(stored).feature) for stored in lists])
    merged = _all_known(parse(b"".join(lists)))
    return replace(_feature(rows, merged.feature[:]), steps=steps)
