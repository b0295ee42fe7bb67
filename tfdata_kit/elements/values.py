"""An element's tensors as named NumPy arrays, as labels and as text."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from ..errors import counted

Label = int | str
Tensors: TypeAlias = Any  # an element: a tensor or an array, or tuples and dicts of them
Value: TypeAlias = np.ndarray | list  # one part of an element; a ragged one is nested lists
Features = dict[str, Any]  # a `Value` for each name

# `named` calls a part of a tuple by its position, and one inside that as in "0.age".
ONLY_PART = "0"  # of an element that is one tensor
SECOND_PART = "1"

MOST_LISTED = 8  # values of a label that is a list
_MOST_STRAY = 0.2  # the share of a text's letters that may be in another encoding than UTF-8
_CONTROL = re.compile(rb"[\0-\x08]")
_PATH = re.compile(r".*\w\.[a-z]\w*|.*\*.*\.\w+|\S*[/*]\S*", re.IGNORECASE)  # a suffix, or a folder


def plain(value: Tensors) -> Any:
    """A tensor as a NumPy array; a ragged one as nested lists, a sparse one made dense."""
    # Tensors are told by their attributes, so that drawing never has to load TensorFlow.
    if hasattr(value, "dense_shape"):
        values = plain(value.values)
        blank = b"" if values.dtype == object else 0
        dense = np.full(plain(value.dense_shape), blank, values.dtype)
        dense[tuple(plain(value.indices).T)] = values
        return dense
    if hasattr(value, "flat_values"):
        return value.to_list()
    if hasattr(value, "numpy"):
        value = value.numpy()
    if isinstance(value, bytes):
        return np.asarray(value, dtype=object)
    try:
        array = np.asarray(value)
    except ValueError:  # lists of several lengths
        return list(value)
    if array.dtype.name == "bfloat16":  # which NumPy does not count among the floats
        return array.astype(np.float32)
    # NumPy's own bytes type drops trailing NULs, which are black pixels here.
    return np.asarray(value, dtype=object) if array.dtype.kind == "S" else array


def named(element: Tensors, name: str = "") -> dict[str, Tensors]:
    """The parts of an element, or of its spec, by key or by position in a tuple."""
    if isinstance(element, Mapping):
        parts = list(element.items())
    elif isinstance(element, tuple):
        keys = getattr(element, "_fields", range(len(element)))  # a named tuple has fields
        parts = list(zip(keys, element, strict=True))
    else:
        return {name or ONLY_PART: element}
    flat: dict[str, Tensors] = {}
    for key, part in parts:
        flat |= named(part, f"{name}.{key}" if name else str(key))
    return flat


def features_of(element: Tensors) -> Features:
    """An element of any nesting as one flat dict of arrays."""
    return {name: plain(part) for name, part in named(element).items()}


def is_numeric(value: object) -> TypeGuard[np.ndarray]:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def only_object(value: object) -> bytes | Path | None:
    """The one string of bytes, or the one file, that a feature holds. None if it is not that."""
    if isinstance(value, np.ndarray) and value.dtype == object and value.size == 1:
        return value.item()
    return None


def as_text(data: bytes) -> str | None:
    """The text that bytes spell. None if they are binary."""
    if _CONTROL.search(data):
        return None
    text = data.decode(errors="replace")
    return text if text.count("\ufffd") <= _MOST_STRAY * len(text) else None


def are_paths(values: object) -> bool:
    """Whether this is a list of paths, be they right or wrong, and not of sentences or arrays."""

    def is_path(value: object) -> bool:
        if isinstance(value, str):
            return os.path.exists(value) or bool(_PATH.fullmatch(value))
        return isinstance(value, os.PathLike)

    return isinstance(values, list) and bool(values) and all(map(is_path, values))


def is_one_hot(vector: np.ndarray) -> bool:
    """Whether a vector shares a total of 1 among classes, as smoothed labels do too."""
    return bool(vector.min() >= 0) and math.isclose(vector.sum(dtype=float), 1, abs_tol=1e-3)


def is_multi_hot(vector: np.ndarray) -> bool:
    return bool(((vector == 0) | (vector == 1)).all())


def classes_in(label: Value, is_id_list: bool = False) -> tuple[Label, ...]:
    """The one class that a label is, those that it lists, or those that its ones pick.

    A row of zeros gives "none". Only the integers [0, 1] could be either a list or a one-hot row.
    """
    flat = np.ravel(label)
    if flat.size != 1 and is_numeric(flat):
        if not flat.any():
            return ("none",)
        is_listed = is_id_list and flat.size == 2 and flat.dtype.kind == "i"
        if is_one_hot(flat) and not is_listed:
            return (int(flat.argmax()),)
        if is_multi_hot(flat) and not is_listed:
            flat = np.flatnonzero(flat)
        elif (flat % 1).any():  # quantities, which are no classes
            return (text_of(flat, 40),)
    return tuple(dict.fromkeys(map(_one_class, flat))) or ("none",)


def _one_class(value: object) -> Label:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return int(value)
    return text_of(value, 5000)


def label_of(value: object) -> Label:
    """A label in short: an integer, or text with few digits and few classes."""
    if isinstance(value, float | np.floating) and not value.is_integer():
        return f"{value:.4g}"
    classes = classes_in(plain(value))
    if len(classes) == 1:
        return classes[0]
    return ",".join(map(str, classes[:MOST_LISTED])) + (",…" if classes[MOST_LISTED:] else "")


def text_of(value: object, most: int) -> str:
    """A feature as a person would write it, in about `most` characters."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.ndarray | list):
        return _text_of_list(value, most)
    if isinstance(value, bytes):
        text = as_text(value)
        value = counted(len(value), "byte") if text is None else text
    if isinstance(value, np.floating):
        value = float(str(value))  # its own digits, without the exponent that NumPy gives a million
    text = str(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _text_of_list(values: Value, most: int) -> str:
    words: list[str] = []
    room = most
    for value in values:
        if room <= 0:
            shape = getattr(values, "shape", [len(values)])
            return f"[{', '.join(words)}, …] {' × '.join(map(str, shape))} values"
        words.append(text_of(value, max(room, 20)))
        room -= len(words[-1]) + 2
    return f"[{', '.join(words)}]"
