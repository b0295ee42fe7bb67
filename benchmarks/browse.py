"""A page of the browser against the usual grid of matplotlib axes, each ending as a PNG."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import tfdata_kit as kit

from .timing import Row, medians


def run(scratch: Path) -> Iterator[Row]:
    browser = kit.browse(kit.sample("train.csv"))
    digits = list(kit.load(kit.sample("train.csv")).take(48).as_numpy_iterator())
    assert all(
        np.array_equal(d["image"], i.pixels)
        for d, i in zip(digits, browser.reader.items, strict=True)
    )

    def grid() -> None:
        figure = Figure(figsize=(7.68, 3.12))  # the sheet's size in pixels
        for axes, digit in zip(figure.subplots(4, 12).flat, digits, strict=True):
            axes.imshow(digit["image"], cmap="gray")
            axes.set_title(str(digit["label"]))
            axes.axis("off")
        figure.savefig(io.BytesIO(), format="png")

    # A click also reads its 48 digits and redraws the counts and the detail view.
    usual, ours = medians(grid, browser.next.click, rounds=9)
    assert browser.page == 9
    yield Row("Turning to a page of 48 digits", "a matplotlib grid", usual / ours, 10)
