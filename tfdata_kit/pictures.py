"""Draw many small images as one PNG. Pillow does this far faster than a grid of plots."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .elements import Item, items, label_of
from .errors import KitError, counted

THUMB = 56
CELL_WIDTH, CELL_HEIGHT = 64, 78
COLUMNS = 12
MOST_SHOWN = 240
INK = "#222222"


@dataclass(frozen=True, repr=False)
class Picture:
    """A PNG for notebooks, with text that says what is in it for terminals and for tests."""

    png: bytes
    text: str

    @classmethod
    def of(cls, image: Image.Image, text: str) -> "Picture":
        buffer = io.BytesIO()
        image.save(buffer, "PNG", compress_level=3)
        return cls(buffer.getvalue(), text)

    @classmethod
    def of_figure(cls, figure: Any, text: str) -> "Picture":
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", bbox_inches="tight")
        return cls(buffer.getvalue(), text)

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        return self.png


@cache
def font(size: int = 12, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Matplotlib's own typeface, which covers far more scripts than Pillow's."""
    name = f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    path = str(distribution("matplotlib").locate_file(name))
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def thumbnail(pixels: np.ndarray, size: int = THUMB) -> Image.Image:
    """Pixels fitted to a square. Ranges other than 0..1 and 0..255 are stretched."""
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
        low, high = values.min(), values.max()
        if low < 0 or high > 255:
            values = (values - low) / (high - low or 1) * 255
        elif high <= 1.5:  # resizing and brightening overshoot 1 a little
            values = values.clip(0, 1) * 255
        pixels = values.round().astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3])
    scale = size / max(image.size)
    fitted = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(fitted, Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX)


def _fit(text: str, width: int) -> str:
    text = " ".join(text.split())[:40]
    while len(text) > 5 and font().getlength(text) > width:
        text = text[:-2] + "…"
    return text


def sheet(shown: Sequence[Item], captions: Sequence[str], columns: int = COLUMNS) -> Image.Image:
    """A grid of thumbnails with a caption under each."""
    rows = max(1, -(-len(shown) // columns))
    page = Image.new("RGB", (columns * CELL_WIDTH, rows * CELL_HEIGHT), "white")
    draw = ImageDraw.Draw(page)
    for place, (item, caption) in enumerate(zip(shown, captions, strict=True)):
        x = place % columns * CELL_WIDTH + CELL_WIDTH // 2
        y = place // columns * CELL_HEIGHT + 3 + THUMB // 2
        if item.pixels is None:
            draw.text((x, y), "no image", "#999999", font(11), "mm")
        else:
            thumb = thumbnail(item.pixels)
            page.paste(thumb, (x - thumb.width // 2, y - thumb.height // 2))
        draw.text((x, y + THUMB // 2 + 9), _fit(caption, CELL_WIDTH - 2), INK, font(), "mm")
    return page


def _gather(images: Any, labels: Any = None) -> list[Item]:
    if hasattr(images, "element_spec"):
        raise KitError("kit.show draws arrays. For a dataset use kit.browse, or show one batch.")
    is_empty = tuple(getattr(images, "shape", ()))[:1] == (0,)
    parts = images if isinstance(images, list) or is_empty else [images]
    found = [item for part in parts for item in items(part)]
    if len(found) > MOST_SHOWN:
        raise KitError(f"kit.show draws up to {MOST_SHOWN} images, not {len(found)}: slice them.")
    if found and all(item.pixels is None for item in found):
        shapes = {name: np.shape(value) for name, value in found[0].features.items()}
        raise KitError(f"Found no image to draw among values of shapes {shapes}.")
    if labels is None:
        return found
    labels = labels.numpy() if hasattr(labels, "numpy") else labels
    if len(found) == 1:
        labels = [labels]
    if len(labels) != len(found):
        raise KitError(f"Got {len(found)} images but {len(labels)} labels.")
    return [Item(i.pixels, label_of(x), {}) for i, x in zip(found, labels, strict=True)]


def show(images: Any, labels: Any = None) -> Picture:
    """Draw an image, a batch or a list of them, with `labels` as captions.

    A mapping draws one titled row for each entry, whose value is images or `(images, labels)`.

    >>> import numpy as np
    >>> kit.show(np.zeros((3, 28, 28)), [7, 2, 1])
    3 images: 7 2 1
    >>> kit.show({"dark": np.zeros((28, 28)), "light": (np.ones((2, 28, 28)), ["a", "b"])})
    dark: 1 image
    light: 2 images: a b
    """
    groups = {"": _gather(images, labels)} if labels is not None else _groups(images)
    margin = max((int(font(13).getlength(title)) + 16 for title in groups if title), default=0)
    sheets, lines = [], []
    for title, found in groups.items():
        captions = ["" if item.label is None else str(item.label) for item in found]
        sheets.append(sheet(found, captions, max(1, min(len(found), COLUMNS))))
        count = counted(len(found), "image")
        lines.append(": ".join(filter(None, [title, count, " ".join(captions).strip()])))
    size = margin + max(s.width for s in sheets), sum(s.height for s in sheets)
    page, y = Image.new("RGB", size, "white"), 0
    for title, part in zip(groups, sheets, strict=True):
        ImageDraw.Draw(page).text((margin - 8, y + 3 + THUMB // 2), title, INK, font(13), "rm")
        page.paste(part, (margin, y))
        y += part.height
    return Picture.of(page, "\n".join(lines))


def _groups(images: Any) -> dict[str, list[Item]]:
    if not isinstance(images, Mapping) or "label" in images:
        return {"": _gather(images)}
    return {
        str(title): _gather(*row) if isinstance(row, tuple) else _gather(row)
        for title, row in images.items()
    }
