"""A slider over a drawing."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from ..errors import KitError
from ..pictures import Picture
from .view import View, guarded


def slider(draw: Callable[..., Any], **choices: Sequence[Any]) -> View:
    """Redraw `draw(name=value)` as a slider moves. A saved notebook keeps the first drawing.

    `draw` returns a matplotlib figure or the result of `kit.show`.

    >>> import numpy as np
    >>> kit.slider(lambda count: kit.show(np.zeros((count, 28, 28))), count=[2, 4, 8])
    Slider at count=2: 2 images
    """
    if not choices:
        raise KitError("Name the values to slide over, as in kit.slider(draw, size=[1, 10, 100]).")
    sliders = {
        name: w.SelectionSlider(
            options=list(values),
            description=name,
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "480px"},
        )
        for name, values in choices.items()
    }

    def picture() -> Picture:
        values = {name: control.value for name, control in sliders.items()}
        text = "Slider at " + ", ".join(f"{name}={value!r}" for name, value in values.items())
        drawn = draw(**values)
        if isinstance(drawn, Picture):
            return Picture(drawn.png, f"{text}: {drawn.text}")
        import matplotlib.pyplot as plt

        plt.close(drawn)  # or the notebook would show it too
        return Picture.of_figure(drawn, text)

    first = picture()
    image, notice = w.Image(value=first.png, layout={"align_self": "flex-start"}), w.HTML()
    redraw = guarded(lambda: setattr(image, "value", picture().png), notice)
    for control in sliders.values():
        control.observe(redraw, "value")
    return View(w.VBox([*sliders.values(), notice, image]), first)
