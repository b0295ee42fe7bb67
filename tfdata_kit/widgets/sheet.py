"""The browser's page: tiles or rows, each of which can be chosen and marked."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import ipywidgets as w

from ..pictures.html_layout import Grid
from .view import Script

PAGE_SIZE = 48
ROW_HEIGHT = 26
_TICK_COLUMN = 24  # pixels
_PAGES_KEPT = 4  # the buttons of this many pages still answer a click that was on its way

_TICK = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E"
    "%3Cpath d='M1.5 4l2 2 3-4' fill='none' stroke='white' stroke-width='1.3'/%3E%3C/svg%3E"
)
# An HTML widget reports no clicks, so clear buttons lie over the tiles, in a grid like theirs.
# Their words are for screen readers. Rows are held to one line, so that buttons fit them too.
RULES = f"""
.kit-buttons {{pointer-events: none}}
.kit-buttons button {{pointer-events: auto; font-size: 0; background: none; box-shadow: none}}
.kit-buttons .kit-target.kit-marked {{background: #e5342c40}}
.kit-buttons .kit-target:hover {{box-shadow: inset 0 0 0 1px #888 !important}}
.kit-buttons .kit-target.kit-chosen {{box-shadow: inset 0 0 0 2px #2196f3 !important}}
.kit-buttons .kit-mark {{z-index: 1; border: 1px solid #777; border-radius: 3px; background: #fffa}}
.kit-buttons .kit-mark.kit-marked {{background: #e5342c url("{_TICK}")}}
.kit-buttons button:focus-visible {{outline: 2px solid #2196f3 !important}}
.kit-sheet .widget-html, .kit-sheet .kit-rows {{overflow: visible !important}}
.kit-sheet .kit-rows {{max-height: none !important}}
.kit-sheet tr {{height: {ROW_HEIGHT}px}}
.kit-sheet :is(td, th) {{white-space: nowrap !important; max-width: 40em !important;
  overflow: hidden; text-overflow: ellipsis; padding-block: 2px !important}}
.kit-sheet thead {{position: sticky; top: 0; z-index: 2;
  background: var(--jp-layout-color1, Canvas)}}
.kit-sheet th:first-child {{padding-left: 28px !important}}
"""
_SCROLL = """
const sheet = this.closest('.kit-sheet');
sheet.scrollTop = 0;
const examples = sheet.querySelectorAll('.kit-gallery > div, tbody tr');
examples[{place}]?.scrollIntoView({{block: 'nearest'}})
"""
# JupyterLab takes the arrow keys for itself, unless the element that has the focus is so marked.
_KEEP_KEYS = """
window.kitKeepKeys ??= ({target}) =>
  target.closest?.('.kit-sheet') && target.setAttribute('data-lm-suppress-shortcuts', 'true');
document.addEventListener('focusin', window.kitKeepKeys)
"""

Action = Callable[[int], Callable[..., None]]  # gives the callback for an example's index
Look = tuple[str, tuple[str, ...]]  # a button's words, and its CSS classes


class Example(NamedTuple):
    """What the buttons over a tile or a row need to know of it."""

    number: int  # its index among all the examples
    name: str
    is_marked: bool
    is_chosen: bool


class Sheet:
    """`html` holds the tiles or rows. `cells` choose them, and `ticks` mark them.

    Each page has buttons of its own. A click that was made while the page was turning therefore
    reaches the example that was in view, and not the one that has taken its place.
    """

    def __init__(self, choose: Action, mark: Action) -> None:
        self._choose, self._mark = choose, mark
        self.html = w.HTML(layout={"grid_area": "1 / 1", "margin": "0", "min_width": "0"})
        self.cells: list[w.Button] = []
        self.ticks: list[w.Button] = []
        self._numbers: list[int] = []
        self._recent_pages: deque[list[w.Button]] = deque()
        self._cell_layout = w.Layout(width="auto", margin=f"0 0 0 -{_TICK_COLUMN}px", padding="0")
        self._tick_layout = w.Layout(width="16px", height="16px", margin="4px", padding="0")
        self._style = w.ButtonStyle()

        self._buttons = w.GridBox(layout={"grid_area": "1 / 1", "overflow": "visible"})
        self._buttons.add_class("kit-buttons")
        self._script = Script(_KEEP_KEYS)
        self.widget = w.GridBox(
            [self.html, self._buttons, self._script.widget],
            layout={
                "grid_template_columns": "100%",
                "max_height": "min(560px, 60vh)",
                "overflow": "auto",
            },
        ).add_class("kit-sheet")

    def show(self, html: str, grid: Grid | None, examples: Sequence[Example]) -> None:
        """`html` has these examples as tiles in that grid, or with no grid as a table's rows."""
        is_new_page = [example.number for example in examples] != self._numbers
        if is_new_page:
            self._buttons.children = ()  # so that no old button lies over a new tile
        self.html.value = html

        # Ticks and cells take turns in one grid, so that Tab goes in reading order. Each tick has
        # a narrow column of its own, over which its cell reaches back.
        layout = self._buttons.layout
        layout.grid_template_columns = (
            grid.columns(_TICK_COLUMN) if grid else f"{_TICK_COLUMN}px 1fr"
        )
        layout.grid_auto_rows = f"{grid.row_height if grid else ROW_HEIGHT}px"
        layout.padding = "0" if grid else f"{ROW_HEIGHT}px 0 0"  # below the table's header
        self._cell_layout.height = f"{grid.tile_height if grid else ROW_HEIGHT}px"
        if is_new_page:
            self._make_buttons(examples)
        else:
            self.update(examples)

    def update(self, examples: Sequence[Example]) -> None:
        """Show the marks and the choice among the examples on the page."""
        for example, cell, tick in zip(examples, self.cells, self.ticks, strict=True):
            cell.description, cell._dom_classes = _cell_look(example)
            tick.description, tick._dom_classes = _tick_look(example)

    def scroll_to(self, place: int) -> None:
        self._script.run(_SCROLL.format(place=place))

    def _make_buttons(self, examples: Sequence[Example]) -> None:
        self._numbers = [example.number for example in examples]
        self.cells[:] = [
            self._button(_cell_look(example), self._cell_layout, self._choose(example.number))
            for example in examples
        ]
        self.ticks[:] = [
            self._button(_tick_look(example), self._tick_layout, self._mark(example.number))
            for example in examples
        ]
        buttons = [button for pair in zip(self.ticks, self.cells, strict=True) for button in pair]
        self._buttons.children = buttons
        self._recent_pages.append(buttons)
        if len(self._recent_pages) > _PAGES_KEPT:
            for button in self._recent_pages.popleft():
                button.close()

    def _button(self, look: Look, layout: w.Layout, callback: Callable[..., None]) -> w.Button:
        words, classes = look
        button = w.Button(description=words, _dom_classes=classes, layout=layout, style=self._style)
        button.on_click(callback)
        return button


def _cell_look(example: Example) -> Look:
    is_on = {"kit-target": True, "kit-chosen": example.is_chosen, "kit-marked": example.is_marked}
    return example.name, tuple(name for name in is_on if is_on[name])


def _tick_look(example: Example) -> Look:
    if example.is_marked:
        return f"Unmark {example.name}", ("kit-mark", "kit-marked")
    return f"Mark {example.name}", ("kit-mark",)
