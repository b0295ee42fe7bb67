"""A finished drawing, in the forms that notebooks and terminals show."""

import base64
import io
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# On an element that scrolls, or inside one. Without it, JupyterLab takes the arrow keys for itself.
TAKES_KEYS = 'tabindex="0" data-lm-suppress-shortcuts="true"'


def png_of(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def data_url(data: bytes, mime_type: str) -> str:
    return f"data:{mime_type};base64,{base64.b64encode(data).decode()}"


def image_tag(png: bytes, alt: str, style: str) -> str:
    return f'<img src="{data_url(png, "image/png")}" alt="{escape(alt)}" style="{style}">'


@dataclass(frozen=True, repr=False)
class Picture:
    """A PNG for notebooks, with text that says what is in it for terminals and for tests.

    It has `html` where a browser does better: for rows, players and other scripts' letters.
    Rows have no PNG.
    """

    png: bytes | None
    text: str
    html: str | None = None
    scrolls: bool = False  # in a narrow window, where its words would shrink past reading

    @classmethod
    def of_figure(cls, figure: "Figure", text: str) -> "Picture":
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", bbox_inches="tight")
        return cls(buffer.getvalue(), text)

    def as_html(self) -> str:
        if self.html:
            return self.html
        style = "max-width: none" if self.scrolls else "max-width: 100%; height: auto"
        image = image_tag(self.png or b"", self.text[:200], style)
        return f"<div {TAKES_KEYS}>{image}</div>" if self.scrolls else image

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> object:
        if self.scrolls:  # with this metadata, Jupyter does not shrink it to fit
            return self.png, {"unconfined": True}
        return self.png

    def _repr_html_(self) -> str | None:
        return self.html
