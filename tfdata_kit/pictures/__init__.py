"""Draw examples, for `kit.show` and the browser. Pillow does this far faster than plots do."""

from .fonts import INK, font
from .picture import Picture
from .showing import show
from .thumbnails import thumbnail

__all__ = ["INK", "Picture", "font", "show", "thumbnail"]
