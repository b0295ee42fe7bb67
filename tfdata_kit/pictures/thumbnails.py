"""Pixels of any range, and sounds, as small RGB images."""

import numpy as np
from PIL import Image, ImageDraw

from .fonts import font

SMALL_SIDE = 56
_SQUARE = 6  # pixels, of the chequers behind a transparent image
_CHEQUERS = np.array([205, 160], np.uint8)  # greys on which both black and white ink show
_BLANK = "#eeeeee"
_WAVE = "#1f66b3"


def thumbnail(pixels: np.ndarray, size: int) -> Image.Image:
    """Pixels fitted to a square. Ranges other than 0..1 and 0..255 are stretched."""
    array = as_bytes(pixels[..., :3])
    if pixels.shape[2] == 4:  # opacity may have another range than the colours
        array = np.dstack([array, as_bytes(pixels[..., 3:])])
    image = Image.fromarray(array[..., 0] if array.shape[2] == 1 else array)
    scale = size / max(image.size)
    fitted = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(fitted, Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BOX)
    return _on_chequers(image) if image.mode == "RGBA" else image


def strip(frames: list[np.ndarray], width: int) -> Image.Image:
    """Frames side by side. One frame is a plain thumbnail."""
    if len(frames) == 1:
        return thumbnail(frames[0], width)
    step = width // max(len(frames), 3)
    thumbs = [thumbnail(frame, step - 2) for frame in frames]
    image = Image.new("RGB", (step * len(thumbs), max(thumb.height for thumb in thumbs)), _BLANK)
    for place, thumb in enumerate(thumbs):
        image.paste(thumb, (place * step + 1, 0))
    return image


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Pixels of any range, as 0 to 255."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    low, high = values.min(), values.max()
    if low < 0 or high > 255:
        values = (values - low) / (high - low) * 255 if high > low else values.clip(0, 255)
    elif high <= 1.5:  # resizing and brightening overshoot 1 a little
        values = values.clip(0, 1) * 255
    return values.round().astype(np.uint8)


def _on_chequers(image: Image.Image) -> Image.Image:
    rows, columns = np.indices((image.height, image.width)) // _SQUARE
    ground = Image.fromarray(np.take(_CHEQUERS, (rows + columns) % 2)).convert("RGBA")
    return Image.alpha_composite(ground, image).convert("RGB")


def waveform(samples: np.ndarray, seconds: float, width: int) -> Image.Image:
    """The lowest and highest sample in each column, scaled to the loudest, and the duration."""
    height = max(SMALL_SIDE, width // 5)
    image = Image.new("RGB", (width, height), _BLANK)
    draw = ImageDraw.Draw(image)
    if len(samples):
        values = np.nan_to_num(samples, posinf=0, neginf=0)
        starts = np.arange(width) * len(values) // width
        lows = np.minimum.reduceat(values, starts).min(axis=1)
        highs = np.maximum.reduceat(values, starts).max(axis=1)
        scale = (height / 2 - 3) / (max(-lows.min(), highs.max()) or 1)
        for x, (low, high) in enumerate(zip(lows, highs, strict=True)):
            draw.line([x, height / 2 - high * scale, x, height / 2 - low * scale], _WAVE)
    draw.text((width - 3, 2), f"{seconds:.2f} s", "#555555", font(10), "ra")
    return image


def placeholder(words: str) -> Image.Image:
    """A tile that says why it has no picture."""
    image = Image.new("RGB", (SMALL_SIDE, SMALL_SIDE), _BLANK)
    lines = words.replace(" ", "\n")
    ImageDraw.Draw(image).text(
        (SMALL_SIDE / 2, SMALL_SIDE / 2), lines, "#555555", font(11), "mm", 2, "center"
    )
    return image
