"""Draw a trace: one row a stage, with a coloured line following each record down the page."""

import colorsys
import textwrap
from dataclasses import dataclass, replace
from itertools import groupby

from PIL import Image, ImageDraw

from ...markup import output, tag
from ...pictures import INK, Picture, font, thumbnail
from ...pictures.fonts import is_drawn_well, text_width
from ...pictures.picture import png_of
from .results import Element, StageRow, Trace, TracedRecord

MARGIN = 270  # the column of stage names
CELL = 28  # the side of one record's square, in pixels as all sizes here are
ROW = 108  # from one stage to the next
TRAY = 8  # how many buffered elements are drawn
GREY, PALE, EPOCH = "#666666", "#eef0f3", "#b3261e"
_OVERLAY = (
    f"font: 11px/16px sans-serif; color: {INK}; background: white; white-space: nowrap; "
    "overflow: hidden; text-overflow: ellipsis"
)


@dataclass(frozen=True)
class _Box:
    left: int
    top: int
    width: int

    @property
    def middle(self) -> int:
        return self.left + self.width // 2


class Drawing:
    """The layout of a trace, worked out once and drawn at any moment."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._overlays: list[str] = []  # words for a browser to write, where the typeface fails
        self.records: dict[TracedRecord, _Box] = {}
        self.frames: dict[int, _Box] = {}  # by the element's time, which is unique
        self.borders: list[tuple[int, _Box, int]] = []  # time, place, the epoch that begins
        for index, row in enumerate(trace.stages):
            self._place(row, 24 + index * ROW)
        # The records of each source are spread over the whole range of hues.
        self.colours: dict[tuple[int, int], tuple[int, ...]] = {}
        for _, group in groupby(sorted({r.origin for r in self.records}), lambda origin: origin[0]):
            origins = list(group)
            self.colours |= {origin: _hue(i / len(origins)) for i, origin in enumerate(origins)}
        self.width = max([700, *(box.left + box.width + 24 for box in self.frames.values())])
        self.notes = [line for note in trace.notes for line in textwrap.wrap(note, self.width // 8)]
        self.notes_top = len(trace.stages) * ROW or 12
        self.height = self.notes_top + 18 * len(self.notes)

    def _place(self, row: StageRow, top: int) -> None:
        records = [record for element in row.elements for record in element.records]
        longest = max((text_width(r.text, 11) for r in records if r.pixels is None), default=0)
        share_of_row = max(760 / max(len(records), 1) - 6, 2 * CELL)
        width = int(max(CELL, min(longest + 8, 150, share_of_row)))
        x, epoch = MARGIN, 1
        for element in row.elements:
            if element.after_gap:
                x += 12  # room for the dots
            start = x
            for record in element.records:
                if record.epoch > epoch:
                    epoch = record.epoch
                    self.borders.append((element.time, _Box(x + 2, top, 0), epoch))
                    if x == start:  # the border stays outside the element's frame
                        start += 14
                    x += 14
                self.records[record] = _Box(x, top, width)
                x += width + 6
            if element.size > len(element.records) or not element.records:
                x += 38  # room for the count of those left out
            self.frames[element.time] = _Box(start, top, x - start - 6)
            if element.batched:
                x += 10

    def picture(self, text: str, time: int | None = None) -> Picture:
        """Everything, or what has happened up to `time` with the latest element marked."""
        self._overlays = []
        picture = Picture(png_of(self._page(time)), text, scrolls=True)
        if not self._overlays:
            return picture
        parts = ['<div style="position: relative">', picture.as_html(), *self._overlays, "</div>"]
        return replace(picture, html=output(parts))

    def _overlay(self, text: str, left: int, middle: int, width: int, style: str) -> None:
        if not is_drawn_well(text):
            place = f"position: absolute; left: {left}px; top: {middle - 8}px; width: {width}px"
            self._overlays.append(tag("div", text, f"{place}; {_OVERLAY}; {style}"))

    def _page(self, time: int | None) -> Image.Image:
        page = Image.new("RGB", (self.width * 2, self.height * 2), "white")
        rows = [
            (row, [e for e in row.elements if time is None or e.time <= time])
            for row in self.trace.stages
        ]
        records = [record for _, shown in rows for element in shown for record in element.records]
        for record in records:
            for parent in record.parents:
                self._link(ImageDraw.Draw(page), parent, record)
        page = page.reduce(2)  # Pillow has no other way to smooth a line
        draw = ImageDraw.Draw(page)
        for index, (row, shown) in enumerate(rows):
            self._heading(page, row, 24 + index * ROW, time)
            for element in shown:
                self._element(page, element, element.time == time)
        for when, box, epoch in self.borders:
            if time is None or when <= time:
                draw.line([box.left, box.top - 16, box.left, box.top + CELL + 18], EPOCH, 2)
                _write(draw, box.left + 4, box.top - 13, f"epoch {epoch}", EPOCH, 10, halo=2)
        for index, line in enumerate(self.notes):
            _write(draw, 8, self.notes_top + 18 * index + 4, line, EPOCH, 13)
            self._overlay(line, 8, self.notes_top + 18 * index + 4, self.width, f"color: {EPOCH}")
        return page

    def _link(self, draw: ImageDraw.ImageDraw, parent: TracedRecord, record: TracedRecord) -> None:
        """The line from a record to what it became, on a page of twice the size."""
        start, end = self.records[parent], self.records[record]
        top, bottom = start.top + CELL + 18, end.top - 3
        colour = self.colours[parent.origin]
        if end.top - start.top > ROW:  # a whole line would seem to touch the other branch's rows
            draw.line([2 * start.middle, 2 * top, 2 * start.middle, 2 * top + 24], colour, 3)
            draw.line([2 * end.left + 8, 2 * bottom - 24, 2 * end.left + 8, 2 * bottom], colour, 3)
            return
        points = []
        for step in range(25):
            t = step / 24
            x = start.middle + (end.middle - start.middle) * t * t * (3 - 2 * t)  # an S-curve
            points.append((2 * x, 2 * (top + (bottom - top) * t)))
        draw.line(points, colour, 3)

    def _heading(self, page: Image.Image, row: StageRow, top: int, time: int | None) -> None:
        draw, y = ImageDraw.Draw(page), top - 2
        name = f"{row.number}. {row.name}"
        name_lines = textwrap.wrap(name, 33, max_lines=2, placeholder="…")
        details = textwrap.wrap(row.spec, 42, max_lines=2, placeholder="…")
        if row.inputs and row.inputs != (row.number - 1,):
            details.append(f"reads stages {', '.join(map(str, row.inputs))}"[:42])
        if not row.followed:
            details.append("new elements, not linked to its input")
        for line in name_lines:
            draw.text((8, y), line, INK, font(12, bold=True), "lm")
            self._overlay(line, 8, y, MARGIN - 24, "font-weight: bold")
            y += 15
        for line in details:
            _write(draw, 8, y, line, GREY, 11)
            self._overlay(line, 8, y, MARGIN - 24, "")
            y += 15
        if row.stays:
            self._buffer(page, row, y, time)

    def _buffer(self, page: Image.Image, row: StageRow, y: int, time: int | None) -> None:
        """A tray with the first few of the elements that a shuffle holds."""
        draw = ImageDraw.Draw(page)
        first = row.elements[0].time if row.elements else row.stays[-1].entered
        buffered = row.buffer(first if time is None else time)
        title = "buffer at the first draw" if time is None else "buffer now"
        _write(draw, 8, y, f"{title}: {len(buffered):,}", GREY, 11)
        draw.rounded_rectangle([8, y + 8, MARGIN - 24, y + 38], 4, PALE, GREY)
        drawn = [element for element in buffered if element and element.records][:TRAY]
        for place, element in enumerate(drawn):
            x = 14 + place * 25
            if element.batched:
                draw.rectangle([x + 1, y + 10, x + 22, y + 30], "white", INK)
            self._cell(page, element.records[0], _Box(x, y + 14, 18), 18)
        if len(buffered) > len(drawn):
            _write(draw, MARGIN - 27, y + 23, f"+{len(buffered) - len(drawn)}", GREY, 9, "rm")

    def _element(self, page: Image.Image, element: Element, latest: bool) -> None:
        draw, box = ImageDraw.Draw(page), self.frames[element.time]
        zipped = any("+" in record.id or ".." in record.id for record in element.records)
        bottom = box.top + CELL + 17
        if zipped:
            bottom += 12  # room for a second name
        corners = [box.left - 5, box.top - 5, box.left + box.width + 4, bottom]
        if element.batched or latest:
            draw.rounded_rectangle(corners, 5, "#ffe9a8" if latest else PALE, INK)
        if element.after_gap:
            _write(draw, box.left - 9, box.top + CELL // 2, "…", GREY, 10, "mm")
        if more := element.size - len(element.records):
            _write(draw, box.left + box.width, box.top + CELL // 2, f"+{more}", INK, 11, "rm")
        for record in element.records:
            place = self.records[record]
            self._cell(page, record, place, CELL)
            if zipped and record.pixels is not None and record.label is not None:
                right, base = place.left + place.width, place.top + CELL
                _write(draw, right, base, str(record.label)[:3], INK, 10, "rs", halo=2)
                self._overlay(str(record.label)[:2], right - 22, base - 6, 22, "")
            for line, name in enumerate(record.id.replace("..", "+..").split("+")):
                y = place.top + CELL + 9 + 13 * line
                size = 9 if len(name) < 6 else 8
                _write(draw, place.middle, y, name, INK, size, "mm", halo=2 * line)

    def _cell(self, page: Image.Image, record: TracedRecord, box: _Box, height: int) -> None:
        draw, middle = ImageDraw.Draw(page), box.top + height // 2
        corners = [box.left - 2, box.top - 2, box.left + box.width + 1, box.top + height + 1]
        draw.rectangle(corners, "white", self.colours[record.origin], 2)
        if record.pixels is not None:
            thumb = thumbnail(record.pixels, height)
            page.paste(thumb, (box.middle - thumb.width // 2, middle - thumb.height // 2))
            return
        self._overlay(record.text, box.left, middle, box.width, "text-align: center")
        text = record.text
        size = 11 if font(11).getlength(text) <= box.width else 9
        while len(text) > 1 and font(size).getlength(text) > box.width:
            text = text[:-2] + "…"
        _write(draw, box.middle, middle, text, INK, size, "mm")


def _write(
    draw: ImageDraw.ImageDraw,
    x: int,
    y: int,
    text: str,
    colour: str,
    size: int,
    anchor: str = "lm",
    halo: int = 0,
) -> None:
    draw.text((x, y), text, colour, font(size), anchor, stroke_width=halo, stroke_fill="white")


def _hue(place: float) -> tuple[int, ...]:
    """Neighbours at the source get neighbouring colours, so a shuffle shows in the colours."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(0.85 * place, 0.85, 0.9))
