"""Typefaces for text that is drawn into a PNG."""

import unicodedata
from functools import cache, lru_cache
from importlib.metadata import distribution

from PIL import ImageFont

INK = "#222222"


@cache
def _bundled(bold: bool = False) -> str:
    """Matplotlib's own typeface, which covers far more scripts than Pillow's."""
    name = f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    return str(distribution("matplotlib").locate_file(name))


@cache
def _open(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def font(size: int = 12, bold: bool = False) -> ImageFont.FreeTypeFont:
    return _open(_bundled(bold), size)


def font_for(text: str, size: int = 12) -> ImageFont.FreeTypeFont:
    """The usual typeface, or an installed one that has the letters of `text` which it lacks."""
    if text.isascii() or _covers(_bundled(), text):
        return font(size)
    return _open(_installed_for(text) or _bundled(), size)


def is_drawn_well(text: str) -> bool:
    """Whether the usual typeface has every letter, and none joins or runs from the right."""
    if text.isascii():
        return True
    runs_from_right = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return _covers(_bundled(), text) and not runs_from_right


@lru_cache(maxsize=10_000)
def text_width(text: str, size: int = 12) -> float:
    """About the width in pixels, whichever typeface draws it: a wide letter is a square."""
    narrow = "".join(x for x in text if unicodedata.east_asian_width(x) not in ("W", "F"))
    return font(size).getlength(narrow) + size * (len(text) - len(narrow))


def _covers(path: str, text: str) -> bool:
    from matplotlib.font_manager import get_font

    try:
        face = get_font(path)
    except (OSError, RuntimeError):  # a font file that FreeType cannot scale or read
        return False
    return all(face.get_char_index(ord(letter)) for letter in text)


@cache
def _installed() -> list[str]:
    """The system's typefaces, plain ones first."""
    from matplotlib.font_manager import fontManager

    faces = [face for face in fontManager.ttflist if "mpl-data" not in face.fname]
    faces.sort(key=lambda face: (face.weight != 400, "Sans" not in face.name, face.name))
    return list(dict.fromkeys(face.fname for face in faces))


@lru_cache(maxsize=10_000)
def _installed_for(text: str) -> str | None:
    return next((path for path in _installed() if _covers(path, text)), None)
