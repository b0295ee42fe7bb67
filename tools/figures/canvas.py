"""The few shapes that every diagram is made of, and their colours.

A diagram lies on its own pale card. An image cannot see a notebook's theme, and on the card it
reads the same in a light one and a dark one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH = 720
CARD, INK, FAINT = "#f7f8fa", "#1f2933", "#5b6573"
# A tone is a fill and an outline. Each has one meaning throughout the course.
TONES = {
    "data": ("#dbe9fb", "#2f6db5"),  # elements, records and files
    "step": ("#ffffff", "#5b6573"),  # stages and code
    "focus": ("#fdebc8", "#a8660b"),  # what the text is about
    "good": ("#d9f0dc", "#2e7d3b"),
    "bad": ("#fbdedb", "#c0392b"),
    "other": ("#e9def6", "#7149a8"),  # a second kind of data
    "idle": ("#eceef1", "#9aa3af"),  # padding, waiting and what is left out
}
_FONTS = {
    False: "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif",
    True: "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
}

Point = tuple[float, float]


@dataclass(frozen=True)
class Box:
    """Where a shape was drawn, for arrows and labels to start from."""

    x: float
    y: float
    width: float
    height: float

    @property
    def left(self) -> Point:
        return self.x, self.y + self.height / 2

    @property
    def right(self) -> Point:
        return self.x + self.width, self.y + self.height / 2

    @property
    def top(self) -> Point:
        return self.x + self.width / 2, self.y

    @property
    def bottom(self) -> Point:
        return self.x + self.width / 2, self.y + self.height


class Canvas:
    def __init__(self, height: int, title: str) -> None:
        self._height, self._title = height, title
        self._shapes: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        align: str = "middle",
        code: bool = False,
        bold: bool = False,
        tone: str | None = None,
        size: int = 14,
    ) -> None:
        """Lines centred on `y`. `align` is "start", "middle" or "end"; `tone` may be "faint"."""
        colour = INK if tone is None else FAINT if tone == "faint" else TONES[tone][1]
        style = f'font-size="{size}" fill="{colour}" text-anchor="{align}"'
        style += f' font-family="{_FONTS[True]}"' if code else ""
        style += ' font-weight="600"' if bold else ""
        lines = text.split("\n")
        for number, line in enumerate(lines):
            baseline = y + size * (0.35 + 1.3 * (number - (len(lines) - 1) / 2))
            self._shapes.append(f'<text x="{x:g}" y="{baseline:.1f}" {style}>{escape(line)}</text>')

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        text: str = "",
        tone: str = "step",
        *,
        code: bool = False,
        dashed: bool = False,
        size: int = 14,
    ) -> Box:
        fill, outline = TONES[tone]
        self._shapes.append(
            f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" rx="4" '
            f'fill="{fill}" {_stroke(outline, dashed)}/>'
        )
        if text:
            self.text(x + width / 2, y + height / 2, text, code=code, size=size)
        return Box(x, y, width, height)

    def cells(
        self,
        x: float,
        y: float,
        values: Sequence[object],
        tone: str | Sequence[str] = "data",
        *,
        width: float = 32,
        height: float = 32,
        gap: float = 4,
    ) -> list[Box]:
        """A row of small boxes, in one tone or in a tone each."""
        tones = [tone] * len(values) if isinstance(tone, str) else tone
        return [
            self.box(x + number * (width + gap), y, width, height, str(value), own, code=True)
            for number, (value, own) in enumerate(zip(values, tones, strict=True))
        ]

    def line(self, *points: Point, tone: str = "step", dashed: bool = False) -> None:
        stroke = _stroke(TONES[tone][1], dashed)
        self._shapes.append(f'<polyline points="{_listed(points)}" fill="none" {stroke}/>')

    def arrow(self, *points: Point, tone: str = "step", dashed: bool = False) -> None:
        (from_x, from_y), (x, y) = points[-2:]
        angle = math.atan2(y - from_y, x - from_x)

        def behind(distance: float, turn: float) -> Point:
            return x - distance * math.cos(angle + turn), y - distance * math.sin(angle + turn)

        self.line(*points[:-1], behind(6, 0), tone=tone, dashed=dashed)
        head = _listed([(x, y), behind(9, 0.45), behind(9, -0.45)])
        self._shapes.append(f'<polygon points="{head}" fill="{TONES[tone][1]}"/>')

    def svg(self) -> str:
        height = self._height
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
                f'viewBox="0 0 {WIDTH} {height}" role="img" font-family="{_FONTS[False]}" '
                'xml:space="preserve">',
                f"<title>{escape(self._title)}</title>",
                f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8" '
                f'fill="{CARD}" stroke="#d5d9df"/>',
                *self._shapes,
                "</svg>\n",
            ]
        )


def _stroke(colour: str, dashed: bool) -> str:
    return f'stroke="{colour}" stroke-width="1.5"' + (' stroke-dasharray="5 4"' if dashed else "")


def _listed(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
