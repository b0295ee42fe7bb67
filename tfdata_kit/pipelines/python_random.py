"""Find a call for NumPy's or Python's random numbers in a function, without running it."""

import dis
import inspect
import random
import sysconfig
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from types import FunctionType, MethodType
from typing import Any

import numpy as np

_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_NOT_DRAWS = "seed", "get_state", "set_state", "getstate", "setstate"
# Libraries are not followed: Keras draws Python numbers to seed its own generators.
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_LIBRARY_FOLDERS = "site-packages", "dist-packages"
MOST_FUNCTIONS = 200


def random_call(function: Any) -> str:
    """The first such call that `function` or the user's functions it names make, as written."""
    waiting = [function]
    seen: set[tuple[FunctionType, int]] = set()
    while waiting and len(seen) < MOST_FUNCTIONS:
        body, owner = _unwrapped(waiting.pop(0))
        if body is None or (body, id(owner)) in seen:
            continue
        seen.add((body, id(owner)))
        for path, value in _names_used(body.__code__, _known_names(body, owner)):
            if _draws(value):
                return path
            waiting += value if isinstance(value, list | tuple) else [value]
    return ""


def closure(function: Any) -> dict[str, Any]:
    """The variables that a function takes from the functions around it."""
    if not isinstance(function, FunctionType):
        return {}
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # a variable that was never assigned
            continue
    return found


def _draws(value: Any) -> bool:
    """Whether this is a generator's method, as `np.random.rand` and `random.random` also are."""
    owner = value.__self__ if inspect.isroutine(value) and hasattr(value, "__self__") else None
    return isinstance(owner, _GENERATORS) and value.__name__ not in _NOT_DRAWS


def _unwrapped(value: Any) -> tuple[FunctionType | None, Any]:
    """The user's own code that calling `value` runs, and the object that is its `self`."""
    if isinstance(value, partial):
        return _unwrapped(value.func)
    if isinstance(value, MethodType):
        return _unwrapped(value.__func__)[0], value.__self__
    if not callable(value) or isinstance(value, type):
        return None, None
    if isinstance(value, FunctionType) and not _is_library(value):
        return value, None
    if wrapped := inspect.getattr_static(value, "__wrapped__", None):  # tf.function, decorators
        return _unwrapped(wrapped)
    for name in "call", "__call__":  # a Keras layer's own code is its `call`
        method = inspect.getattr_static(type(value), name, None)
        if isinstance(method, FunctionType) and not _is_library(method):
            return method, value
    return None, None


def _is_library(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    return file.startswith(_LIBRARIES) or any(folder in file for folder in _LIBRARY_FOLDERS)


def _known_names(function: FunctionType, owner: Any) -> dict[str, Any]:
    known = function.__globals__ | closure(function)
    if owner is not None and function.__code__.co_argcount:
        known[function.__code__.co_varnames[0]] = owner
    return known


def _names_used(code: Any, known: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each dotted name in the code and in the functions defined inside it, with its value."""
    path, value = "", None
    steps = [step for step in dis.get_instructions(code) if step.opname != "PUSH_NULL"]
    for step, following in pairwise(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            path, value = step.argval, known.get(step.argval)
        elif "LOAD_FAST" in step.opname:  # newer Pythons load two variables in one step
            path = step.argval if isinstance(step.argval, str) else step.argval[-1]
            is_self = code.co_argcount and path == code.co_varnames[0] == "self"
            value = known.get(path) if is_self else None
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and value is not None:
            path, value = f"{path}.{step.argval}", _attribute(value, step.argval)
        else:
            value = None
        if value is np.random.default_rng and following.opname in ("PRECALL", "CALL"):
            yield f"{path}()", np.random.default_rng().random  # made with no seed, to be drawn from
        elif value is not None:
            yield path, value
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _names_used(constant, known)


def _attribute(owner: Any, name: str) -> Any:
    """An attribute, found without running any property of the user's."""
    if owner is np:  # which loads np.random only when it is asked for
        return np.random if name == "random" else None
    if isinstance(owner, _GENERATORS):
        return getattr(owner, name, None)
    value = inspect.getattr_static(owner, name, None)
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    is_method = isinstance(value, FunctionType) and hasattr(type(owner), name)
    return MethodType(value, owner) if is_method else value
