"""Figures that a notebook hands to `tfdata-kit run`."""

from typing import Any

from IPython.display import display
from nbformat import NotebookNode

_KEY = "tfdata_kit_figures"


def record(**figures: Any) -> None:
    """Record numbers or text as columns of results.csv. Nothing is shown.

    The figures travel in an output's metadata, which nbval ignores, so they may be timings.

    >>> kit.record(accuracy=0.97, records=4000)
    """
    from IPython import get_ipython

    values = {name: x.item() if hasattr(x, "item") else x for name, x in figures.items()}
    if get_ipython() is not None:
        display({"text/plain": ""}, metadata={_KEY: values}, raw=True)


def recorded(notebook: NotebookNode) -> dict[str, Any]:
    """Every figure that an executed notebook recorded."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return {k: v for output in outputs for k, v in output.get("metadata", {}).get(_KEY, {}).items()}
