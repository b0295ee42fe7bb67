"""A block of serialized Examples taken apart by feature, without TensorFlow.

Protobuf merges messages that are joined end to end. Read under a schema in which a feature map is
one entry with repeated keys and values, a whole block parses in one call into two flat lists.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

# A serialized Feature begins with the tag of its kind, or is empty.
KINDS = {0: "none", 0x0A: "bytes_list", 0x12: "float_list", 0x1A: "int64_list"}

_SCHEMA = {  # each field as its number, name and type; "*" marks a repeated field
    "Record": ["1 features Map", "2 feature_lists Map"],
    "Map": ["1 entry Entry"],
    "Entry": ["1 key *bytes", "2 value *bytes"],
    "FeatureList": ["1 feature *bytes"],
    "Feature": ["1 bytes_list Bytes", "2 float_list Floats", "3 int64_list Ints"],
    "Bytes": ["1 value *bytes"],
    "Floats": ["1 value *float"],
    "Ints": ["1 value *int64"],
    "Tensor": ["1 dtype int64", "2 shape Shape", "4 content bytes"],
    "Shape": ["2 dim *Dim"],
    "Dim": ["1 size int64"],
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="columns.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind in map(str.split, fields):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if "*" in kind else field.LABEL_OPTIONAL
            if (kind := kind.lstrip("*")) in _SCHEMA:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


MESSAGES = _message_classes()
_MARK = b"\xff"  # the key and value of an entry put between records: no name, since not UTF-8
_MARKED = {"entry": {"key": [_MARK], "value": [_MARK]}}
_BETWEEN = MESSAGES["Record"](features=_MARKED, feature_lists=_MARKED).SerializeToString()


@dataclass(frozen=True)
class Column:
    """One feature in one block. In a feature list, `tags` and `lengths` have an item per step."""

    rows: np.ndarray  # the records that hold it
    tags: np.ndarray  # keys of KINDS
    lengths: np.ndarray
    values: dict[str, Any]  # by kind, end to end: an array of numbers or a list of bytes
    steps: np.ndarray | None = None


@dataclass(frozen=True)
class Columns:
    """A block by feature. `strays` are the rows that are neither Example nor SequenceExample."""

    features: dict[str, Column]
    feature_lists: dict[str, Column]
    strays: list[int]


def split(records: list[bytes]) -> Columns:
    """Take a block of records apart. Where a record repeats a key, the last value counts."""
    if (columns := _try_split(records)) is not None:
        return columns
    strays = _strays(records, 0)
    blanked = list(records)
    for row in strays:
        blanked[row] = b""
    return replace(_try_split(blanked) or Columns({}, {}, []), strays=strays)


def _strays(records: list[bytes], first: int) -> list[int]:
    if _try_split(records) is not None:
        return []
    if len(records) == 1:
        return [first]
    half = len(records) // 2
    return _strays(records[:half], first) + _strays(records[half:], first + half)


def _try_split(records: list[bytes]) -> Columns | None:
    try:
        block = _known(MESSAGES["Record"].FromString(_BETWEEN.join([*records, b""])))
        features = _by_name(block.features, len(records))
        lists = _by_name(block.feature_lists, len(records))
        return Columns(
            {name: _column(*found) for name, found in features.items()},
            {name: _list_column(*found) for name, found in lists.items()},
            [],
        )
    except (DecodeError, UnicodeDecodeError):
        return None


def _known(message: Any) -> Any:
    """Unrelated messages often parse without an error, but they leave unknown fields behind."""
    if len(UnknownFieldSet(message)):
        raise DecodeError
    return message


def _by_name(feature_map: Any, records: int) -> dict[str, tuple[np.ndarray, list[bytes]]]:
    entry = _known(_known(feature_map).entry)
    if len(entry.key) != len(entry.value):
        raise DecodeError
    keys, stored = entry.key[:], entry.value[:]
    period = len(keys) // records
    *names, mark = keys[:period] or [b""]
    # Usually every record has the same keys in the same order, and a column is a slice.
    if mark == _MARK and len(set(names)) == len(names) and keys == keys[:period] * records:
        if stored[period - 1 :: period] != [_MARK] * records:
            raise DecodeError
        rows = np.arange(records)
        return {name.decode(): (rows, stored[at::period]) for at, name in enumerate(names)}
    codes = {key: code for code, key in enumerate(dict.fromkeys([_MARK, *keys]))}
    coded = np.fromiter(map(codes.__getitem__, keys), np.int32, len(keys))
    values, rows = np.array(stored, object), np.cumsum(coded == 0)
    marks, *groups = np.split(np.argsort(coded, kind="stable"), np.cumsum(np.bincount(coded))[:-1])
    if values[marks].tolist() != [_MARK] * records:
        raise DecodeError
    found = {}
    for key, places in zip(list(codes)[1:], groups, strict=True):
        last = places[np.append(rows[places[1:]] != rows[places[:-1]], True)]
        found[key.decode()] = rows[last], values[last].tolist()
    return found


def _column(rows: np.ndarray, features: list[bytes]) -> Column:
    parse = MESSAGES["Feature"].FromString
    tags = np.frombuffer(bytes([feature[0] if feature else 0 for feature in features]), np.uint8)
    merged = _known(parse(b"".join(features)))
    lengths, values = np.zeros(len(features), np.int64), {}
    for tag in set(tags.tobytes()):
        if tag not in KINDS:
            raise DecodeError
        if not tag:
            continue
        kind, places = KINDS[tag], np.flatnonzero(tags == tag)
        flat = _known(getattr(merged, kind)).value
        dtype = np.float32 if kind == "float_list" else np.int64
        values[kind] = flat[:] if kind == "bytes_list" else np.array(flat, dtype)
        own = features if len(places) == len(features) else [features[at] for at in places]
        if len(flat) == len(own) and min(map(len, own)) > 4:  # an empty list takes at most 4 bytes
            lengths[places] = 1
        else:
            sizes = {one: len(getattr(parse(one), kind).value) for one in set(own)}
            lengths[places] = [sizes[one] for one in own]
    if len(merged.ListFields()) != len(values):  # a feature with a second kind behind its first
        raise DecodeError
    return Column(rows, tags, lengths, values)


def _list_column(rows: np.ndarray, lists: list[bytes]) -> Column:
    parse = MESSAGES["FeatureList"].FromString
    steps = np.array([len(parse(one).feature) for one in lists])
    return replace(_column(rows, _known(parse(b"".join(lists))).feature[:]), steps=steps)
