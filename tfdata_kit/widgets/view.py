"""Show a live widget, and leave a picture of it in the saved notebook."""

from collections.abc import Callable

import ipywidgets as w
from IPython.display import display

from ..errors import KitError
from ..markup import tag
from ..pictures import Picture

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# The picture is an output of its own, hidden by a rule that travels inside the widget. When there
# is no kernel to bring the widget back, the rule is gone too and the picture shows.
_HIDE_PICTURE = (
    "<style>.jp-OutputArea-child:has(.kit-live) + .jp-OutputArea-child {display: none}</style>"
)


class View:
    """A widget and the picture that stands in for it where there is no kernel."""

    def __init__(self, widget: w.Widget, picture: Picture) -> None:
        self.widget = widget
        self.picture = picture

    def __repr__(self) -> str:
        return self.picture.text

    def _ipython_display_(self) -> None:
        live = w.VBox([self.widget, w.HTML(_HIDE_PICTURE, layout={"display": "none"})])
        live.add_class("kit-live")
        reference = {"model_id": live.model_id, "version_major": 2, "version_minor": 0}
        display({_WIDGET_VIEW: reference}, raw=True)
        display(self.picture)


def describe(error: Exception) -> str:
    """An error as a line of text."""
    return str(error) if isinstance(error, KitError) else f"{type(error).__name__}: {error}"


def guarded(action: Callable[[], object], notice: w.HTML) -> Callable[..., None]:
    """A callback that writes its errors in `notice`. JupyterLab would bury them in its log."""

    def callback(*_: object) -> None:
        notice.value = ""
        try:
            action()
        except Exception as error:
            style = "color: #c62828; white-space: pre-wrap; line-height: 1.4"
            notice.value = tag("div", describe(error), style)

    return callback
