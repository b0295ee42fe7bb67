"""See what your data and your `tf.data` pipelines really do.

Importing the kit is instant: each name loads its module, and TensorFlow, on first use.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MODULES = {
    "errors": ["KitError"],
    "gaps": ["is_missing"],
    "samples": ["sample"],
    "scratch_folder": ["scratch"],
    "elements": ["roles"],
    "pictures": ["show"],
    "records.examples": [
        "to_example",
        "from_example",
        "to_sequence_example",
        "from_sequence_example",
        "get_feature",
        "get_bytes_feature",
        "get_float_feature",
        "get_int64_feature",
        "set_feature",
        "set_bytes_feature",
        "set_float_feature",
        "set_int64_feature",
    ],
    "records.survey": ["inspect"],
    "records.explain": ["explain"],
    "audit": ["audit"],
    "diagnose": ["diagnose"],
    "pipelines.profile": ["profile"],
    "loading.load": ["load"],
    "loading.convert.convert": ["convert"],
    "course.checks": ["check"],
    "course.progress": ["progress"],
    "course.why": ["why"],
    "runs.recording": ["record"],
    "runs.sharding": ["describe_file", "settle_types", "splits_of"],
    "widgets.browse": ["browse"],
    "widgets.stepper": ["trace"],
    "widgets.slider": ["slider"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


class _Kit(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Python binds each imported folder here, and diagnose/ would then hide `diagnose`.
        if name not in _HOMES or not isinstance(value, ModuleType):
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that a function that uses the kit can be sent to Beam's or joblib's workers."""
        return import_module, (self.__name__,)


sys.modules[__name__].__class__ = _Kit
