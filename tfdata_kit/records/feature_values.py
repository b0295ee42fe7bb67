"""Python values, arrays and tensors turned into what a Feature can hold, with nothing lost."""

from typing import Any

import numpy as np

from ..errors import KitError

TOLERANCE = 0.001  # how far float32 may move a value
_ALWAYS_CLOSE = 2**14  # float32 moves no number below this by as much as TOLERANCE
NUMPY_DTYPES = {"bytes_list": object, "float_list": np.float32, "int64_list": np.int64}
_KIND_OF_DTYPE = {"b": "int64_list", "i": "int64_list", "u": "int64_list", "f": "float_list"}
_KIND_OF_DTYPE |= {"S": "bytes_list", "U": "bytes_list", "T": "bytes_list"}
_KIND_OF_TYPE = {bytes: "bytes_list", int: "int64_list", float: "float_list"}
_TIMES = "mM"  # dates and durations, which would come out as bare numbers without their unit


class PrecisionError(KitError, ValueError):
    """A number that a Feature would change."""


def check_kind(kind: str | None) -> None:
    if kind is not None and kind not in NUMPY_DTYPES:
        raise ValueError(f"kind must be one of {', '.join(map(repr, NUMPY_DTYPES))}, not {kind!r}.")


def flatten(name: str, values: object) -> tuple[list[Any], set[str]]:
    """The values in row-major order, and the kinds among them."""
    items = values if type(values) is list else [values]
    types = set(map(type, items))
    if len(types) == 1 and (kind := _KIND_OF_TYPE.get(types.pop())):  # the usual case, and quick
        return items, {kind}
    flat: list[Any] = []
    kinds: set[str] = set()

    def visit(value: object) -> tuple[int, ...]:
        """Add a value to `flat`, and return its shape."""
        if isinstance(value, bytes | str | bytearray | memoryview):
            kinds.add("bytes_list")
            flat.append(value.encode() if isinstance(value, str) else bytes(value))
        elif isinstance(value, int | float):
            kinds.add("int64_list" if isinstance(value, int) else "float_list")
            flat.append(value)
        elif isinstance(value, list | tuple | range):
            shapes = {visit(item) for item in value}
            if len(shapes) > 1:
                raise ValueError(
                    f"{name!r} has rows of different lengths, and a feature is one flat list. "
                    "Store the row lengths in a second feature, or use to_sequence_example."
                )
            return (len(value), *next(iter(shapes), ()))
        elif hasattr(value, "numpy"):
            return visit(value.numpy())
        elif hasattr(value, "__array__") and np.asanyarray(value).dtype.kind not in _TIMES:
            array = np.asanyarray(value)
            kind = _KIND_OF_DTYPE.get(array.dtype.kind)
            if kind:
                kinds.add(kind)
            if kind in (None, "bytes_list") or np.ma.is_masked(array):
                return visit(array.tolist())  # each value needs a look of its own
            flat.extend(array.ravel().tolist())
            return array.shape
        else:
            raise TypeError(
                f"{name!r} holds a {type(value).__name__}. A feature holds text, bytes, integers "
                "or floats. For a missing value, leave the feature out or give []."
            )
        return ()

    visit(values)
    return flat, kinds


def choose_kind(name: str, kinds: set[str]) -> str | None:
    """The one kind that holds them all. An empty list has none."""
    if "bytes_list" in kinds and len(kinds) > 1:
        raise TypeError(f"{name!r} mixes text and numbers. A feature holds one kind.")
    return "float_list" if "float_list" in kinds else next(iter(kinds), None)


def storable(name: str, values: object, kind: str | None) -> tuple[str | None, list[Any]]:
    """The kind, given or inferred, and the values ready to be stored as it."""
    check_kind(kind)
    flat, kinds = flatten(name, values)
    inferred = choose_kind(name, kinds)
    kind = kind or inferred
    if not flat:
        return kind, flat
    if (kind == "bytes_list") != (inferred == "bytes_list"):
        what = "text or bytes" if inferred == "bytes_list" else "numbers"
        raise TypeError(f"{name!r} holds {what}, which cannot be stored as {kind}.")
    if kind == "int64_list":
        are_int64 = inferred == kind and min(flat) >= -(2**63) and max(flat) < 2**63
        if not are_int64:
            _check_integers(name, flat)
        return kind, list(map(int, flat))
    if kind == "float_list" and not max(map(abs, flat)) < _ALWAYS_CLOSE:  # `max` may be NaN
        _check_floats(name, flat)
    return kind, flat


def _check_integers(name: str, flat: list[float]) -> None:
    for value in flat:
        if not isinstance(value, int) and not value.is_integer():
            raise TypeError(f"{name!r} holds {value!r}, which cannot be stored as int64_list.")
        if not -(2**63) <= value < 2**63:
            raise PrecisionError(
                f"{name!r} holds {value}, which is beyond int64. To keep it exactly, "
                "store it as text: str(value)."
            )


def _check_floats(name: str, flat: list[float]) -> None:
    # Both bounds round to infinity, and they keep a huge int from overflowing float64.
    bounded = [min(max(value, -1e39), 1e39) for value in flat]
    with np.errstate(over="ignore"):
        narrowed = np.array(bounded, np.float32).tolist()
    for value, stored in zip(flat, narrowed, strict=True):
        # Python compares an int with a float exactly, where their difference would be rounded.
        if value != stored and (isinstance(value, int) or abs(value - stored) > TOLERANCE):
            raise PrecisionError(
                f"{name!r} holds {value!r}, which float32 would turn into {stored!r}. To keep it "
                "exactly, store bytes: tf.io.serialize_tensor(tf.constant(values, tf.float64)), "
                "read back with tf.io.parse_tensor. Whole numbers also fit an int64_list."
            )
