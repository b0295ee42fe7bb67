"""Examples and SequenceExamples to and from ordinary values."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from tensorflow.core.example.example_pb2 import Example, SequenceExample
from tensorflow.core.example.feature_pb2 import Feature

from ..errors import KitError, suggest
from .by_feature import split_by_feature
from .feature_values import NUMPY_DTYPES, check_kind, choose_kind, flatten, storable

Record: TypeAlias = Example | SequenceExample  # a SequenceExample's features are its context


def get_feature(
    example: Record, name: str, kind: str | None = None, strict: bool = True
) -> np.ndarray:
    """One feature's values as a flat array. Bytes come as `bytes` objects, exactly as stored.

    Raises TypeError if the feature is not of `kind`, and KeyError if it is missing. With
    `strict=False` a missing feature gives an empty array, as one with no kind always does.

    >>> example = kit.to_example({"label": 7})
    >>> kit.get_feature(example, "label"), kit.get_feature(example, "id", strict=False).size
    (array([7]), 0)
    """
    check_kind(kind)
    features = _features(example)
    if name not in features and strict:
        raise KeyError(f"There is no feature {name!r}. {suggest(name, features)}")
    feature = features.get(name, Feature())
    stored = feature.WhichOneof("kind")
    if kind and stored and kind != stored:
        raise TypeError(f"{name!r} is stored as {stored}, not {kind}.")
    return _array(feature, kind)


def set_feature(
    example: Record,
    name: str,
    values: object,
    kind: str | None = None,
    allow_overwrite: bool = False,
) -> None:
    """Store a scalar, list, array or tensor, flattened. A failure leaves the example unchanged.

    The kind is inferred from all the values unless given. Text is stored as UTF-8. Raises
    ValueError if the feature exists, unless `allow_overwrite`, or if a number would be changed.

    >>> example = kit.to_example({})
    >>> kit.set_feature(example, "scores", [1, 2.5])
    >>> kit.get_feature(example, "scores")
    array([1. , 2.5], dtype=float32)
    """
    features = _features(example)
    if _valid_name(name) in features and not allow_overwrite:
        raise ValueError(f"{name!r} is already set. Pass allow_overwrite=True to replace it.")
    feature = _feature(name, values, kind)  # first, since features[name] would create the entry
    features[name].CopyFrom(feature)


def get_bytes_feature(example: Record, name: str, strict: bool = True) -> np.ndarray:
    """`get_feature` for a bytes_list.

    >>> kit.get_bytes_feature(kit.to_example({"zip": "01234"}), "zip")
    array([b'01234'], dtype=object)
    """
    return get_feature(example, name, "bytes_list", strict)


def get_float_feature(example: Record, name: str, strict: bool = True) -> np.ndarray:
    """`get_feature` for a float_list.

    >>> kit.get_float_feature(kit.to_example({"ink": 0.5}), "ink")
    array([0.5], dtype=float32)
    """
    return get_feature(example, name, "float_list", strict)


def get_int64_feature(example: Record, name: str, strict: bool = True) -> np.ndarray:
    """`get_feature` for an int64_list.

    >>> kit.get_int64_feature(kit.to_example({"label": 7}), "label")
    array([7])
    """
    return get_feature(example, name, "int64_list", strict)


def set_bytes_feature(
    example: Record, name: str, values: object, allow_overwrite: bool = False
) -> None:
    """`set_feature` for a bytes_list.

    >>> kit.set_bytes_feature(kit.to_example({}), "tags", ["wifi", b"lift"])
    """
    set_feature(example, name, values, "bytes_list", allow_overwrite)


def set_float_feature(
    example: Record, name: str, values: object, allow_overwrite: bool = False
) -> None:
    """`set_feature` for a float_list.

    >>> kit.set_float_feature(kit.to_example({}), "price", 80)
    """
    set_feature(example, name, values, "float_list", allow_overwrite)


def set_int64_feature(
    example: Record, name: str, values: object, allow_overwrite: bool = False
) -> None:
    """`set_feature` for an int64_list.

    >>> kit.set_int64_feature(kit.to_example({}), "label", 7)
    """
    set_feature(example, name, values, "int64_list", allow_overwrite)


def to_example(mapping: Mapping[str, object]) -> Example:
    """A `tf.train.Example` with a feature for each item, stored as `set_feature` would.

    >>> kit.to_example({"label": 7}).features.feature["label"].int64_list.value
    [7]
    """
    example = Example()
    features = example.features.feature
    for name, values in mapping.items():
        # Each is filled in place, which spares the copy that `set_feature` makes.
        kind, flat = storable(_valid_name(name), values, None)
        feature = features[name]  # looking it up creates it, even with no kind
        if kind:
            getattr(feature, kind).SetInParent()
            getattr(feature, kind).value.extend(flat)
    return example


def from_example(example: object) -> dict[str, np.ndarray]:
    """A flat array for each feature of an Example, given as itself, as bytes or as a tensor.

    >>> kit.from_example(kit.to_example({"label": 7, "name": "seven"}).SerializeToString())
    {'label': array([7]), 'name': array([b'seven'], dtype=object)}
    """
    return _arrays(_message(example, Example).features.feature)


def to_sequence_example(
    context: Mapping[str, object], feature_lists: Mapping[str, Iterable[object]]
) -> SequenceExample:
    """A `tf.train.SequenceExample`. Each feature list is a sequence of steps, all of one kind.

    >>> record = kit.to_sequence_example({"label": 1}, {"rows": [[0, 9], [], [4]]})
    >>> len(record.feature_lists.feature_list["rows"].feature)
    3
    """
    example = SequenceExample()
    for name, values in context.items():
        set_feature(example, name, values)
    for name, given in feature_lists.items():
        if isinstance(given, str | bytes | Mapping) or not np.iterable(given):
            raise TypeError(f"{name!r} must be a sequence of steps, not a {type(given).__name__}.")
        steps = list(given)
        kinds = {kind for step in steps for kind in flatten(name, step)[1]}
        kind = choose_kind(name, kinds)
        stored = example.feature_lists.feature_list[_valid_name(name)]
        stored.feature.extend(_feature(name, step, kind) for step in steps)
    return example


def from_sequence_example(
    example: object,
) -> tuple[dict[str, np.ndarray], dict[str, list[np.ndarray]]]:
    """The context as `from_example` gives it, and for each feature list an array per step.

    >>> kit.from_sequence_example(kit.to_sequence_example({"label": 1}, {"rows": [[0, 9], [4]]}))
    ({'label': array([1])}, {'rows': [array([0, 9]), array([4])]})
    """
    message = _message(example, SequenceExample)
    lists = message.feature_lists.feature_list
    steps = {name: [_array(step) for step in lists[name].feature] for name in sorted(lists)}
    return _arrays(message.context.feature), steps


def _features(example: Record) -> Mapping[str, Feature]:
    if isinstance(example, Example):
        return example.features.feature
    if isinstance(example, SequenceExample):
        return example.context.feature
    raise TypeError(
        f"Expected a tf.train.Example, not {type(example).__name__}. "
        "For a serialized record, use from_example or tf.train.Example.FromString."
    )


def _valid_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"A feature's name must be a str, not {name!r}.")
    return name


def _feature(name: str, values: object, kind: str | None) -> Feature:
    kind, flat = storable(name, values, kind)
    return Feature(**{kind: {"value": flat}}) if kind else Feature()


def _array(feature: Feature, kind_if_none: str | None = None) -> np.ndarray:
    kind = feature.WhichOneof("kind") or kind_if_none or "bytes_list"
    return np.array(getattr(feature, kind).value[:], NUMPY_DTYPES[kind])


def _arrays(features: Mapping[str, Feature]) -> dict[str, np.ndarray]:
    return {name: _array(features[name]) for name in sorted(features)}


def _message(given: object, wanted: type[Record]) -> Record:
    """An Example or SequenceExample of the class `wanted`, from itself, its bytes or a tensor."""
    if isinstance(given, wanted):
        return given
    if isinstance(given, Example | SequenceExample):
        given = given.SerializeToString()
    data = given.numpy() if hasattr(given, "numpy") else given
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"Expected one {wanted.__name__} or its bytes, not {type(data).__name__}.")
    block = split_by_feature([bytes(data)])
    if block.strays:
        raise KitError(f"These bytes are no {wanted.__name__}. They begin {bytes(data[:40])!r}.")
    if block.feature_lists and wanted is Example:
        raise KitError(
            "This is a SequenceExample, and reading it as an Example would drop "
            f"{', '.join(map(repr, sorted(block.feature_lists)))}. Use from_sequence_example."
        )
    return wanted.FromString(bytes(data))
