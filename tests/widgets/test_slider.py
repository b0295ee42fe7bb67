import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import tfdata_kit as kit

plt.switch_backend("agg")


def returns_nothing(n):
    plt.plot(range(n))


def calls_show(n):
    plt.figure(figsize=(3, 2))
    plt.plot(range(n))
    plt.show()


def shows_and_returns_the_figure(n):
    figure, axes = plt.subplots()
    axes.plot(range(n))
    plt.show()
    return figure


def returns_a_figure_of_its_own(n):
    figure = Figure()
    figure.subplots().plot(range(n))
    return figure


DRAWINGS = {
    "returns nothing": returns_nothing,
    "calls show": calls_show,
    "shows and returns the figure": shows_and_returns_the_figure,
    "returns lines": lambda n: plt.plot(range(n)),
    "returns a figure of its own": returns_a_figure_of_its_own,
    "returns kit.show": lambda n: kit.show(np.zeros((n, 28, 28))),
}


@pytest.mark.parametrize("drawing", DRAWINGS)
def test_a_slider_redraws_and_leaves_other_figures_alone(drawing, images_in):
    mine = plt.figure()
    view = kit.slider(DRAWINGS[drawing], n=range(2, 6))
    [first] = images_in(view.image)
    view.controls["n"].index = 3
    [second] = images_in(view.image)
    assert first.min() < 255 and not np.array_equal(first, second)
    assert repr(view).startswith("Slider at n=2") and view.notice.value == ""
    assert plt.get_fignums() == [mine.number] and not mine.axes
    plt.close(mine)


def test_two_figures_are_both_shown(images_in):
    [one] = images_in(kit.slider(calls_show, n=[3]).image)
    [two] = images_in(kit.slider(lambda n: [calls_show(n), calls_show(n)], n=[3]).image)
    assert np.array_equal(two, np.vstack([one, one]))


def test_an_error_shows_in_the_widget_and_leaves_no_figure():
    view = kit.slider(lambda n: plt.plot([0, 1 / n]), n=[1, 0])
    view.controls["n"].index = 1
    assert "ZeroDivisionError" in view.notice.value and plt.get_fignums() == []


def test_a_function_that_draws_nothing_is_refused():
    with pytest.raises(kit.KitError, match="drew nothing"):
        kit.slider(lambda n: n, n=[1])
