"""The browser: digits against a grid of matplotlib axes, and photos against decoding them."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from matplotlib.figure import Figure
from PIL import Image

import tfdata_kit as kit

from .timing import Row, medians

PHOTOS = 2000
PHOTO_SIZE = 4000, 3000


def run(scratch: Path) -> Iterator[Row]:
    yield from turning_digits()
    yield from opening_photos(scratch)


def turning_digits() -> Iterator[Row]:
    browser = kit.browse(kit.sample("train.csv"))
    digits = list(kit.load(kit.sample("train.csv")).take(48).as_numpy_iterator())
    for index, digit in enumerate(digits):
        assert np.array_equal(digit["image"], browser.reader.items[index].pixels)

    def grid() -> None:
        figure = Figure(figsize=(7.68, 3.12))  # the page's size in pixels
        for axes, digit in zip(figure.subplots(4, 12).flat, digits, strict=True):
            axes.imshow(digit["image"], cmap="gray")
            axes.set_title(str(digit["label"]))
            axes.axis("off")
        figure.savefig(io.BytesIO(), format="png")

    # A click also reads its 48 digits and redraws the counts and the detail view.
    usual, ours = medians(grid, browser.next.click, rounds=9)
    assert browser.page == 9
    yield Row("Turning to a page of 48 digits", "a matplotlib grid", usual / ours, 10)


def synthetic_photo(seed: int) -> Image.Image:
    """Patches of colour under grain, which as a JPEG weighs about what a phone's photo does."""
    random = np.random.default_rng(seed)
    patches = Image.fromarray(random.integers(30, 226, (30, 40, 3), np.uint8))
    smooth = np.asarray(patches.resize(PHOTO_SIZE, Image.Resampling.BICUBIC))
    grain = random.integers(-7, 8, (*smooth.shape[:2], 1), np.int16)
    return Image.fromarray((smooth + grain).clip(0, 255).astype(np.uint8))


def photo_folder(scratch: Path) -> list[Path]:
    """Two classes of photos, in the browser's order. They are links to eight, to spare the disk."""
    originals = [scratch / f"{seed}.jpg" for seed in range(8)]
    for seed, original in enumerate(originals):
        synthetic_photo(seed).save(original, quality=90)
        assert 2e6 < original.stat().st_size < 5e6
    files = [scratch / "photos" / "ab"[n >= PHOTOS / 2] / f"{n:04}.jpg" for n in range(PHOTOS)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        os.link(originals[number % len(originals)], file)
    return files


def opening_photos(scratch: Path) -> Iterator[Row]:
    files = photo_folder(scratch)

    def decode_in_full() -> None:
        for file in files[:48]:
            with Image.open(file) as image:
                image.load()

    def first_page() -> None:
        browser = kit.browse(scratch / "photos")
        assert len(browser.shown) == 48 and browser.picture.png  # which a notebook stores

    usual, ours = medians(decode_in_full, first_page, rounds=5)
    yield Row("The first page of 2,000 12-megapixel JPEGs", "decoding those 48", usual / ours, 4)

    process = psutil.Process()
    before = most = process.memory_info().rss
    browser = kit.browse(scratch / "photos")
    while not browser.next.disabled:
        browser.next.click()
        assert not browser.notice.value, browser.notice.value
        most = max(most, process.memory_info().rss)
    assert browser.shown[-1] == PHOTOS - 1
    added = (most - before) / 1e6
    yield Row("Paging to the last of them", "memory before", added, 500, at_most=True, unit=" MB")
