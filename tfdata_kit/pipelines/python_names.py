"""Find what a Python function uses from outside itself, without running it."""

import dis
import inspect
import io
import itertools
import queue
import random
import sysconfig
from collections import deque
from collections.abc import Iterator
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, MethodWrapperType

import numpy as np

_GENERATORS = np.random.RandomState, np.random.Generator, random.Random
_NOT_DRAWS = "seed", "get_state", "set_state", "getstate", "setstate"
# Libraries are not followed: Keras draws Python numbers to seed its own generators.
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_LIBRARY_FOLDERS = "site-packages", "dist-packages"
_METHODS = MethodType, BuiltinMethodType, MethodWrapperType
MOST_VALUES = 5000  # the search stops after this many
MOST_ITEMS = 20  # of one list or dict

NamedValue = tuple[str, object]  # a dotted name as the code writes it, and what it stands for


def random_call(function: object) -> str:
    """The first call for NumPy's or Python's random numbers that it makes, as written."""
    for path, value in _reached(function):
        if not isinstance(value, _METHODS):
            continue
        # `np.random.rand` and `random.random` are methods of generators too.
        if isinstance(value.__self__, _GENERATORS) and value.__name__ not in _NOT_DRAWS:
            return path
    return ""


def used_up(function: object) -> str:
    """The name of an iterator, file, cursor or queue that it reads and never starts again."""
    reached = list(_reached(function))
    paths = {path for path, _ in reached}
    for path, value in reached:
        is_started_again = paths & {f"{path}.seek", f"{path}.execute"}
        if path.endswith((".pop", ".popleft")) or (_runs_out(value) and not is_started_again):
            return path
    return ""


def _runs_out(value: object) -> bool:
    if isinstance(value, io.IOBase):
        return value.closed or value.readable()  # a file that is only written, as a log is, is fine
    # Keras's iterators over images have a `reset`, and go round for ever.
    if isinstance(value, itertools.count | itertools.cycle) or hasattr(type(value), "reset"):
        return False
    return isinstance(value, Iterator | queue.Queue)


def closure(function: object) -> dict[str, object]:
    """The variables that a function takes from the functions around it."""
    if not isinstance(function, FunctionType):
        return {}
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # a variable that was never assigned
            continue
    return variables


def _reached(function: object) -> Iterator[NamedValue]:
    """Each value that a function names, itself or through the user's other code, with its name."""
    waiting: deque[NamedValue] = deque([("an argument", function)])
    seen: dict[object, object] = {}
    while waiting and len(seen) < MOST_VALUES:
        path, value = waiting.popleft()
        yield path, value
        # A method is a new object each time it is looked up, so its id says nothing.
        key = (value.__func__, id(value.__self__)) if isinstance(value, MethodType) else id(value)
        if key not in seen:
            seen[key] = value  # kept alive, so that no other object gets its id
            waiting += _inside(path, value)


def _inside(path: str, value: object) -> Iterator[NamedValue]:
    """The values that a container holds, or that calling or looping over `value` would use."""
    body = value.__func__ if isinstance(value, MethodType) else value
    if isinstance(body, FunctionType) and not _is_library(body):
        known = body.__globals__ | closure(body)
        if isinstance(value, MethodType):
            known["self"] = value.__self__
        yield from _names_used(body.__code__, known)
        inner: list[object] = [body.__defaults__, body.__kwdefaults__]
    elif isinstance(value, partial):
        inner = [value.func, value.args, value.keywords]
    elif isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        inner = list(itertools.islice(items, MOST_ITEMS))
    elif isinstance(value, _METHODS):
        inner = [value.__self__]
    else:  # a Keras layer's own code is its `call`, and tf.function's is `__wrapped__`
        inner = [
            _attribute(value, name) for name in ("__wrapped__", "call", "__call__", "__iter__")
        ]
    yield from ((path, item) for item in inner if item is not None)


def _is_library(function: FunctionType) -> bool:
    file = function.__code__.co_filename
    return file.startswith(_LIBRARIES) or any(folder in file for folder in _LIBRARY_FOLDERS)


def _names_used(code: CodeType, known: dict[str, object]) -> Iterator[NamedValue]:
    """Each dotted name in the code and in the functions defined inside it, with its value."""
    path, value = "", None
    steps = [step for step in dis.get_instructions(code) if step.opname != "PUSH_NULL"]
    for step, following in itertools.pairwise(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            path, value = step.argval, known.get(step.argval)
        elif "LOAD_FAST" in step.opname:  # newer Pythons load two variables in one step
            path = step.argval if isinstance(step.argval, str) else step.argval[-1]
            value = known.get(path) if path == "self" else None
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


def _attribute(owner: object, name: str) -> object:
    """An attribute, found without running any property of the user's."""
    if owner is np:  # NumPy loads np.random only when it is asked for
        return np.random if name == "random" else None
    if isinstance(owner, _GENERATORS):
        return getattr(owner, name, None)
    value = inspect.getattr_static(owner, name, None)
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    is_method = isinstance(value, FunctionType) and hasattr(type(owner), name)
    return MethodType(value, owner) if is_method else value
