"""The browser: pages of examples, with a filter, a detail view, marks and counts."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import ipywidgets as w

from ..elements import Item
from ..elements.values import Label
from ..errors import KitError, counted
from ..markup import output, tag
from ..pictures import Picture
from ..pictures.html_layout import Grid, faults_html, gallery_html, notes_html, rows_html, rows_of
from ..pictures.showing import picture_of
from ..pictures.tiles import Gallery, Painter, has_tiles, heading, tile_side
from .item_reader import ItemReader
from .panels import counts_html, detail_html
from .sheet import PAGE_SIZE, RULES, Example, Sheet
from .view import View, error_text, style_sheet, with_notice

PAGE_SECONDS = 30  # after which a page is shown as far as it has come
SEARCH_SECONDS = 5  # for one click, when looking for a label or counting
_ALL = object()  # the filter's "all". To a Dropdown, None means that nothing is chosen
_MOST_CHOICES = 2000  # in the filter; a regression's targets would make it too long
_MOST_MARKS_NAMED = 6
_MARKS_STYLE = "line-height: 1.4; overflow-wrap: anywhere"
_RULES = """
.kit-panel td {overflow-wrap: anywhere}
.kit-panel td:first-child {overflow-wrap: break-word; min-width: 3em; max-width: 16em}
"""


class Browser(View):
    """Controls over an `ItemReader`. `shown` holds the indices of the examples on the page."""

    def __init__(self, reader: ItemReader, painter: Painter, title: str) -> None:
        self.reader, self._painter, self._title = reader, painter, title
        self.shown: list[int] = []
        self._marked: list[str | int] = []
        self._start = 0  # of the page, among the examples that pass the filter
        self._label: Label | None = None
        self._items: dict[int, Item] = {}
        self._gallery: Gallery | None = None
        self._problem = ""
        self._is_setting_controls = False
        self._is_open = False  # until then, previews stay, so that the widget comes sooner

        self.status, self.notice, self.notes = w.HTML(), w.HTML(), w.HTML()
        self.marks, self.counts = w.HTML(), w.HTML()
        self.sheet = Sheet(
            choose=lambda index: self._callback(partial(self._click, index)),
            mark=lambda index: self._callback(partial(self._mark, index)),
        )
        # The detail stands beside the page, where a click is seen to work, if there is room.
        self.detail = w.HTML(layout={"flex": "2 1 280px", "min_width": "0"})
        page = [self.sheet.widget, self.notes, self.marks]
        column = w.VBox(page, layout={"flex": "4 1 440px", "min_width": "0"})
        parts = [w.HTML(tag("b", title))] if title else []
        parts += [
            w.HBox(self._make_controls(), layout={"flex_flow": "wrap"}),
            self.status,
            self.notice,
            w.HBox([column, self.detail], layout={"flex_flow": "wrap", "grid_gap": "0 8px"}),
            self.counts,
            style_sheet(RULES + _RULES),
        ]
        show_first_page = self._callback(lambda: self._turn_to(0))
        show_first_page()
        self.widget = w.VBox(parts)
        self._is_open = True

    @property
    def marked(self) -> list[str | int]:
        """The names of the marked records, for `exclude=`. One that has no name gives its index."""
        return list(self._marked)

    @property
    def page(self) -> int:
        """The page's number, from 0."""
        return math.ceil(self._start / PAGE_SIZE)  # a page cut short by time counts as one

    @cached_property
    def picture(self) -> Picture:  # type: ignore[override]
        self._replace_previews()  # the first page's previews, now that the widget is on show
        captions = " ".join(map(self._painter.caption, self._items.values())).strip()
        summary = f"Browser, page {self.page + 1}, {self._span()}."
        summary += f" Labels: {captions}" if captions else ""
        text = "\n".join(filter(None, [self._title or summary, self._problem]))
        if self._gallery is None:
            rows_and_notice = self.sheet.html.value + self.notes.value + self.notice.value
            return Picture(None, text, rows_and_notice or tag("div", text))
        return picture_of({"": self._gallery}, text)

    def _make_controls(self) -> list[w.Widget]:
        narrow, style = {"width": "84px"}, {"description_width": "initial"}
        self.previous = w.Button(description="Previous", layout=narrow)
        self.next = w.Button(description="Next", layout=narrow)
        chosen_by = "Problem" if self._painter.in_pairs else "Label"
        self.filter = w.Dropdown(description=chosen_by, style=style, layout={"width": "180px"})
        self.index = w.IntText(description="Go to index", style=style, layout={"width": "160px"})
        self.more = w.Button(
            description="Count more", tooltip="Read on and count labels", layout={"width": "104px"}
        )
        self.overlays = w.Checkbox(
            value=self._painter.overlays,
            description="Boxes and masks",
            indent=False,
            layout={"width": "auto", "display": "none"},
        )
        self.previous.on_click(self._callback(lambda: self._turn_to(self._start - PAGE_SIZE)))
        self.next.on_click(self._callback(lambda: self._turn_to(self._start + len(self.shown))))
        self.more.on_click(self._callback(self._count_more))
        self.filter.observe(self._callback(self._apply_filter), "value")
        self.index.observe(self._callback(self._jump), "value")
        self.overlays.observe(self._callback(self._switch_overlays), "value")
        return [self.previous, self.next, self.filter, self.index, self.more, self.overlays]

    def _callback(self, action: Callable[[], None]) -> Callable[..., None]:
        """A control's callback. It does nothing when the browser itself has set the control."""
        act = with_notice(action, self.notice)

        def callback(*_: object) -> None:
            if not self._is_setting_controls:
                act()

        return callback

    @contextmanager
    def _setting_controls(self) -> Iterator[None]:
        self._is_setting_controls = True
        try:
            yield
        finally:
            self._is_setting_controls = False

    # What the controls do

    def _turn_to(self, start: int) -> None:
        start = max(0, start)
        goal = start + PAGE_SIZE + 1  # one more tells whether there is a next page
        seconds = PAGE_SECONDS if self._label is None else SEARCH_SECONDS
        try:
            self.reader.read_until(lambda: self._match_count() >= goal, seconds)
        except Exception as error:
            self._problem = error_text(error)
            raise
        finally:  # what was read before an error is still worth seeing
            if start < self._match_count() or start == 0:
                self._start = start
            self._draw()
            if self._is_open:
                self.sheet.scroll_to(0)

    def _apply_filter(self) -> None:
        self._label = None if self.filter.value is _ALL else self.filter.value
        self._turn_to(0)

    def _jump(self) -> None:
        index = self.index.value
        if index < 0:
            raise KitError(f"There is no index {index:,}: the first is 0.")
        try:
            self.reader.read_until(lambda: len(self.reader.classes) > index, PAGE_SECONDS)
        finally:
            self._draw_status()
        read = len(self.reader.classes)
        if index >= read:
            end = "the data ends" if self.reader.finished else "reading has paused"
            raise KitError(f"Index {index:,} was not reached: {end} after {read:,} examples.")
        self._label = None
        try:
            self._turn_to(index - index % PAGE_SIZE)
        finally:
            self._select(index)
            self.sheet.scroll_to(self.shown.index(index))

    def _count_more(self) -> None:
        goal = len(self.reader.classes) + 10_000
        try:
            self.reader.read_until(lambda: len(self.reader.classes) >= goal, SEARCH_SECONDS)
        finally:
            self._draw()

    def _switch_overlays(self) -> None:
        self._painter.overlays = self.overlays.value
        self._draw()

    def _click(self, index: int) -> None:
        if index in self._items:  # a late click may be for a page that has been turned since
            self._select(index)

    def _mark(self, index: int) -> None:
        key = self.reader[index].name or index
        if key in self._marked:
            self._marked.remove(key)
        else:
            self._marked.append(key)
        self._click(index)
        self.sheet.update(self._examples())
        latest = ", ".join(map(str, self._marked[-_MOST_MARKS_NAMED:]))
        earlier = "…, " if len(self._marked) > _MOST_MARKS_NAMED else ""
        count = counted(len(self._marked), "record")
        words = f"This browser's .marked has {count}: {earlier}{latest}"
        self.marks.value = output([tag("div", words, _MARKS_STYLE)]) if self._marked else ""

    # What is drawn

    def _match_count(self) -> int:
        return len(self.reader.classes) if self._label is None else self.reader.counts[self._label]

    def _span(self) -> str:
        return f"indices {self.shown[0]} to {self.shown[-1]}" if self.shown else "no examples"

    def _draw(self) -> None:
        matches = [
            index
            for index, classes in enumerate(self.reader.classes)
            if self._label is None or self._label in classes
        ]
        self.shown = matches[self._start : self._start + PAGE_SIZE]
        self._items = {index: self.reader[index] for index in self.shown}
        self.__dict__.pop("picture", None)  # the cached picture is of the last page
        if self.shown and self.index.value not in self.shown:
            with self._setting_controls():
                self.index.value = self.shown[0]
        if has_tiles(self._items.values()):
            self._draw_tiles(use_previews=True)
        else:
            self._draw_rows()
        self._draw_status()
        if self.shown:
            self._select(self.index.value)
        else:
            self.detail.value = ""
        if self._is_open:
            self._replace_previews()

    def _replace_previews(self) -> None:
        if self._gallery and self._gallery.has_previews:
            self._draw_tiles(use_previews=False)

    def _draw_tiles(self, *, use_previews: bool) -> None:
        items = self._items.values()
        gallery = self._painter.gallery(self._items, tile_side(items), use_previews=use_previews)
        self._gallery = gallery
        self.sheet.show(output([gallery_html(gallery)]), Grid.of(gallery), self._examples())
        self.notes.value = output([notes_html(gallery)])
        if any(item.is_annotated for item in items):
            self.overlays.layout.display = None

    def _draw_rows(self) -> None:
        self._gallery = None
        rows = rows_of(self._items, self._painter.classes)
        html = output([rows_html(rows, self._items.values())]) if self.shown else ""
        self.sheet.show(html, None, self._examples())
        faults = [
            f"{heading(index, item.name)}: {item.fault}"
            for index, item in self._items.items()
            if item.fault
        ]
        self.notes.value = output([faults_html(faults)]) if faults else ""

    def _examples(self) -> list[Example]:
        return [
            Example(
                index,
                f"{heading(index, item.name)} {self._painter.caption(item)}".strip(),
                is_marked=(item.name or index) in self._marked,
                is_chosen=index == self.index.value,
            )
            for index, item in self._items.items()
        ]

    def _draw_status(self) -> None:
        reader, classes = self.reader, self._painter.classes
        read = len(reader.classes)
        extent = f"all {read:,}" if reader.finished else f"the first {read:,}"
        if reader.total and not reader.finished:
            extent += f" of {reader.total:,}"
        has_more = self._start + len(self.shown) < self._match_count()
        if not has_more and not reader.finished:
            advice = "Next reads on."
        else:
            advice = "Click one for detail, or its box to mark it."
        self.status.value = f"Page {self.page + 1}: {self._span()}. Read {extent}. {advice}"
        self.previous.disabled = self._start == 0
        self.next.disabled = reader.finished and not has_more
        self.more.disabled = reader.finished

        # Ids sort before texts, since Python cannot compare the two.
        labels = sorted({*reader.counts, *classes.names}, key=lambda x: (isinstance(x, str), x))
        if not self._painter.in_pairs:  # where two tiles are one problem, and the title counts them
            self.counts.value = counts_html(reader.counts, labels, classes, extent)
        self._offer_labels(labels)

    def _offer_labels(self, labels: list[Label]) -> None:
        """Fill the filter. Where there are no labels, hide it and the button that counts them."""
        classes = self._painter.classes
        offered = dict.fromkeys([*labels[:_MOST_CHOICES], self._label])
        options = (("all", _ALL), *((classes.name(x), x) for x in offered if x is not None))
        with self._setting_controls():
            if self.filter.options != options:
                self.filter.options = options
            self.filter.value = _ALL if self._label is None else self._label
        for control in self.filter, self.more:
            control.layout.display = None if labels else "none"

    def _select(self, index: int) -> None:
        with self._setting_controls():
            self.index.value = index
        self.sheet.update(self._examples())
        self.detail.value = detail_html(index, self._items[index], self._painter)
