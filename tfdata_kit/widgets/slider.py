"""A slider over a drawing."""

import io
from collections.abc import Callable, Iterable
from functools import partial
from unittest.mock import patch

import ipywidgets as w
from PIL import Image

from ..errors import KitError
from ..pictures import Picture
from ..pictures.picture import png_of
from .view import View, with_notice


class Slider(View):
    """Sliders, and the drawing for the values that they stand at."""

    def __init__(self, draw: Callable[..., object], choices: dict[str, list[object]]) -> None:
        self._draw = draw
        self._choices = choices
        self.controls = {name: _control(name, values) for name, values in choices.items()}
        self.picture = self._drawing()
        self.image, self.notice = w.HTML(self.picture.as_html()), w.HTML()
        for control in self.controls.values():
            control.observe(with_notice(self._redraw, self.notice), "index")
        self.widget = w.VBox([*self.controls.values(), self.notice, self.image])

    def _redraw(self) -> None:
        self.image.value = self._drawing().as_html()

    def _drawing(self) -> Picture:
        values = {
            name: self._choices[name][control.index] for name, control in self.controls.items()
        }
        text = "Slider at " + ", ".join(f"{name}={value!r}" for name, value in values.items())
        drawn = _capture(partial(self._draw, **values))
        return Picture(drawn.png, f"{text}: {drawn.text}" if drawn.text else text, drawn.html)


def _control(name: str, values: list[object]) -> w.SelectionSlider:
    if not values:
        raise KitError(f"There are no values of {name} to slide over.")
    return w.SelectionSlider(
        options=[(str(value), place) for place, value in enumerate(values)],
        description=name,
        continuous_update=False,
        style={"description_width": "initial"},
        layout={"width": "480px", "max_width": "95%"},
    )


def _capture(draw: Callable[[], object]) -> Picture:
    """The picture or figure that a function returns, or else those that it makes with pyplot."""
    import matplotlib.pyplot as plt
    from matplotlib.figure import Figure

    earlier = set(plt.get_fignums())
    shots: list[Picture] = []

    def take_figures(*_: object, **__: object) -> None:
        """Stands in for plt.show(), which would put the figures outside the widget."""
        for number in sorted(set(plt.get_fignums()) - earlier):
            figure = plt.figure(number)
            if figure.axes:
                shots.append(Picture.of_figure(figure, ""))
            plt.close(figure)
        plt.figure()  # for whatever is drawn next

    try:
        plt.figure()  # so that plt.plot() never lands on a figure from outside
        with patch.object(plt, "show", take_figures):
            result = draw()
        if isinstance(result, Picture):
            return result
        if isinstance(result, Figure) and result.axes and not shots:
            return Picture.of_figure(result, "")
        take_figures()
    finally:
        for number in set(plt.get_fignums()) - earlier:
            plt.close(number)
    if not shots:
        raise KitError("The slider's function drew nothing. Use pyplot, or return kit.show(...).")
    return shots[0] if len(shots) == 1 else _stacked(shots)


def _stacked(pictures: list[Picture]) -> Picture:
    images = [Image.open(io.BytesIO(picture.png or b"")) for picture in pictures]
    size = max(image.width for image in images), sum(image.height for image in images)
    page = Image.new("RGB", size, "white")
    y = 0
    for image in images:
        page.paste(image, (0, y))
        y += image.height
    return Picture(png_of(page), "")


def slider(draw: Callable[..., object], **choices: Iterable[object]) -> Slider:
    """Redraw `draw(name=value)` as a slider moves. A saved notebook keeps the first drawing.

    `draw` is ordinary pyplot code, or it returns a matplotlib figure or the result of `kit.show`.

    >>> import numpy as np
    >>> kit.slider(lambda count: kit.show(np.zeros((count, 28, 28))), count=[2, 4, 8])
    Slider at count=2: 2 images
    """
    if not choices:
        raise KitError("Name the values to slide over, as in kit.slider(draw, size=[1, 10, 100]).")
    return Slider(draw, {name: list(values) for name, values in choices.items()})
