"""The lessons' diagrams, drawn in one style. `make figures` writes them to notebooks/figures."""

import pkgutil
from importlib import import_module

from .canvas import Canvas


def all_figures() -> dict[str, Canvas]:
    """By file name. `def shuffle_buffer()` in lesson11.py makes 11_shuffle_buffer.svg."""
    figures = {}
    for found in pkgutil.iter_modules(__path__):
        if found.name.startswith("lesson"):
            module = import_module(f"{__name__}.{found.name}")
            number = found.name.removeprefix("lesson")
            for name, draw in vars(module).items():
                if getattr(draw, "__module__", "") == module.__name__ and name[0] != "_":
                    figures[f"{number}_{name}.svg"] = draw()
    return figures
