"""Show a live widget, and leave a picture of it in the saved notebook.

A widget dies with its kernel, so the picture is an output of its own. Style rules keep one of the
two in sight. That which hides the picture travels inside the widget, and goes when the widget does.
"""

import itertools
import secrets
from collections.abc import Callable
from dataclasses import replace

import ipywidgets as w
from IPython.display import display

from ..errors import KitError
from ..markup import tag
from ..pictures import Picture
from ..pictures.html_layout import FAULT_STYLE

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
STILL = "kit-still"
BUSY = '<span class="kit-busy">Working…</span>'

# In place of a dead widget, JupyterLab and Notebook 7 (.jp-OutputArea-child) and Notebook 6
# (.output_area) show an error. These rules hide it, and say what to do.
_OUTPUT = ":is(.jp-OutputArea-child, .output_area)"
_DEAD = f"{_OUTPUT}:has(.jupyter-widgets, .jupyter-widgets-view):not(:has(.kit-live, .{STILL}))"
_HOW_TO_REVIVE = "To use its controls, run the cells above first, and then this one."
_WHEN_DEAD = (
    f".{STILL} {{overflow-x: auto}}"
    f"{_DEAD}:has(+ * .{STILL}) {{display: none}}"
    f'{_DEAD} + * .{STILL}::after {{content: "{_HOW_TO_REVIVE}"; '
    "display: block; font-size: 12px; opacity: 0.7}"
)
# The busy sign takes no room, so nothing jumps, and waits a moment, so quick work does not blink.
# Notebook 6 would squeeze a tall widget into a scrolling box.
_WHEN_LIVE = """
.kit-live, .kit-live .widget-html-content {min-width: 0; max-width: 100%}
.kit-live {position: relative}
div.output_scroll:has(.kit-live) {height: auto; box-shadow: none}
.kit-live .widget-html:has(.kit-busy) {position: static}
.kit-busy {position: absolute; z-index: 2; left: 40%; top: 90px; padding: 4px 16px;
  border-radius: 16px; color: white; background: #1f66b3; animation: kit-appear 0.2s step-end}
@keyframes kit-appear {from {opacity: 0}}
"""


class View:
    """A widget and the picture that stands in for it where there is no kernel."""

    widget: w.Widget
    picture: Picture

    def __repr__(self) -> str:
        return self.picture.text

    def _ipython_display_(self) -> None:
        name = f"kit-{secrets.token_hex(8)}"  # a class of this widget's own picture
        rules = f"{_WHEN_LIVE} .{name}, {_OUTPUT}:has(.{name}) {{display: none}}"
        live = w.VBox([self.widget, style_sheet(rules)])
        live.add_class("kit-live")
        reference = {"model_id": live.model_id, "version_major": 2, "version_minor": 0}
        # Not display(live), whose text form would be saved with the notebook.
        display({WIDGET_VIEW: reference}, raw=True)

        # The markup follows as an update. A tool that compares outputs and ignores updates, as
        # nbval does, then sees the picture alone and not a name that differs in every run.
        handle = display(self.picture, display_id=True)
        if handle is not None:
            picture = self.picture
            still = f'<div class="{STILL} {name}">{picture.as_html()}</div>'
            handle.update(replace(picture, html=f"{still}<style>{_WHEN_DEAD}</style>"))


class Script:
    """Runs the kit's own JavaScript in the page, since ipywidgets has no call that scrolls.

    An image with no source runs its `onerror` as soon as it is shown. There, `this` is the image.
    """

    def __init__(self, at_start: str = "") -> None:
        self.widget = w.HTML(layout={"display": "none"})
        self._turns = itertools.count()  # so that each request differs from the last
        self._at_start = f'<img src="" onerror="{at_start}">' if at_start else ""
        self.widget.value = self._at_start

    def run(self, code: str) -> None:
        request = f'<img src="" data-turn="{next(self._turns)}" onerror="{code}">'
        self.widget.value = self._at_start + request


def style_sheet(rules: str) -> w.HTML:
    return w.HTML(f"<style>{rules}</style>", layout={"display": "none"})


def error_text(error: Exception) -> str:
    """An error as a line of text."""
    return str(error) if isinstance(error, KitError) else f"{type(error).__name__}: {error}"


def with_notice(action: Callable[[], object], notice: w.HTML) -> Callable[..., None]:
    """A callback that shows in `notice` that it is busy, and then any error.

    JupyterLab would bury the error in its log.
    """

    def callback(*_: object) -> None:
        notice.value = BUSY
        try:
            action()
        except Exception as error:
            notice.value = tag("div", error_text(error), FAULT_STYLE)
        finally:
            if notice.value == BUSY:
                notice.value = ""

    return callback
