"""Lay examples out as HTML, which takes the page's colours and wraps to its width."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..elements import Item
from ..elements.sounds import Sound
from ..elements.values import is_numeric, text_of
from ..markup import tag
from .overlays import FAULT, ClassStyles
from .picture import TAKES_KEYS, data_url, image_tag, png_of
from .png_layout import listed_faults
from .tiles import LINE_HEIGHT, MARGIN, Gallery, Tile

FAULT_STYLE = f"color: {FAULT}; white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.4"
OUTLINE = "outline: 1px solid #8884"  # so that a black image shows on a dark page

_PAIR_EDGE = "; box-shadow: inset 2px 0 #8888"  # where a pair of tiles begins
_PAIR_SHADES = ("background: none", "background: #4a90d930")  # of pairs of rows, by turns
_SCROLLING = "max-height: 600px; overflow: auto"
_PLAYER_HEIGHT = 40
_MOST_SOUND_BYTES = 8 * 2**20  # in one gallery; a notebook that holds more is slow to open
_MOST_COLUMNS = 40
_ROW_LETTERS = 600  # shared among a row's cells
_CELL = (
    "padding: 3px 8px; text-align: left; vertical-align: top; line-height: 1.4; "
    "border-bottom: 1px solid #8884; max-width: none"
)


class Grid(NamedTuple):
    """The CSS grid of a gallery's cells, in pixels."""

    cell_width: int
    tile_height: int  # of a picture and its caption
    row_height: int  # with room for a sound's player
    in_pairs: bool

    @classmethod
    def of(cls, gallery: Gallery) -> "Grid":
        row_height = gallery.cell_height + (_PLAYER_HEIGHT if gallery.has_sound else 0)
        return cls(gallery.cell_width, gallery.cell_height, row_height, gallery.in_pairs)

    def columns(self, first: int = 0) -> str:
        """As many as fit, and never half of a pair. With `first`, each is cut in two there."""
        column = f" {first}px {self.cell_width - first}px" if first else f" {self.cell_width}px"
        return f"repeat(auto-fill,{column * (2 if self.in_pairs else 1)})"


def gallery_html(gallery: Gallery) -> str:
    cells = []
    room = _MOST_SOUND_BYTES
    for place, tile in enumerate(gallery.tiles.values()):
        player = ""
        if tile.sound and len(tile.sound.wav) <= room:
            room -= len(tile.sound.wav)
            player = player_html(tile.sound)
        edge = _PAIR_EDGE if gallery.in_pairs and place % 2 == 0 else ""
        cells.append(
            f'<div style="text-align: center{edge}">{_tile_html(tile, gallery)}{player}</div>'
        )
    grid = Grid.of(gallery)
    style = f"grid-template-columns: {grid.columns()}; grid-auto-rows: {grid.row_height}px"
    return f'<div class="kit-gallery" style="display: grid; {style}">{"".join(cells)}</div>'


def _tile_html(tile: Tile, gallery: Gallery) -> str:
    top = MARGIN + (gallery.picture_height - tile.image.height) // 2
    bottom = MARGIN + gallery.picture_height - tile.image.height - top + 2
    place = f"display: block; margin: {top}px auto {bottom}px; max-width: none; {OUTLINE}"
    lines = "\n".join(gallery.lines[tile.marked_caption])
    style = f"font: 12px/{LINE_HEIGHT}px sans-serif; white-space: pre; overflow: hidden"
    colour = f"; color: {FAULT}" if tile.faults else ""
    alt = f"{tile.name} {tile.caption}".strip()
    return image_tag(png_of(tile.image), alt, place) + tag("div", lines, style + colour)


def player_html(sound: Sound) -> str:
    style = f"width: 97%; height: {_PLAYER_HEIGHT - 8}px; margin-top: 2px"
    return f'<audio controls src="{data_url(sound.wav, "audio/wav")}" style="{style}"></audio>'


def notes_html(gallery: Gallery) -> str:
    """A swatch for each class, then a line for each fault."""
    swatches = [
        f'<span style="white-space: nowrap; margin-right: 8px">'
        f"{tag('span', '■', f'color: {colour}; font-size: 16px')} {escape(name[:60])}</span>"
        for name, colour in gallery.legend.items()
    ]
    return f'<div style="line-height: 1.4">{" ".join(swatches)}</div>{faults_html(gallery.faults)}'


def faults_html(faults: list[str]) -> str:
    return "".join(tag("div", fault, FAULT_STYLE) for fault in listed_faults(faults))


def feature_text(item: Item, name: str, classes: ClassStyles, most: int) -> str:
    """One feature as text. A class id or a one-hot row is given by its class's name."""
    value = item.features.get(name, "")
    if name == item.roles.label and is_numeric(value) and value.size:
        return classes.listed(item.label_classes)
    # A column with missing values holds a list of one value or none.
    if isinstance(value, np.ndarray) and value.shape in ((0,), (1,)):
        return text_of(value[0], most) if len(value) else ""
    return text_of(value, most)


def rows_of(items: Mapping[int, Item], classes: ClassStyles) -> list[list[str]]:
    """A header, and a row of text for each example."""
    names = list(dict.fromkeys(name for item in items.values() for name in item.features))
    shown = names[:_MOST_COLUMNS]
    most = max(40, _ROW_LETTERS // max(1, len(shown)))
    rest = [f"and {len(names) - len(shown):,} more"] if names != shown else []
    rows = [["", *shown, *rest]]
    for index, item in items.items():
        cells = [feature_text(item, name, classes, most) for name in shown]
        rows.append([f"{index} ⚠" if item.fault else str(index), *cells, *("…" for _ in rest)])
    return rows


def rows_html(rows: Sequence[Sequence[str]], items: Iterable[Item] = ()) -> str:
    """With the `items` of the rows, the two halves of each pair share a shade."""

    def cell(kind: str, text: str) -> str:
        is_short = len(text) <= 24
        wrapping = "pre" if is_short else "pre-wrap; overflow-wrap: anywhere; min-width: 14em"
        return tag(kind, text, f"{_CELL}; white-space: {wrapping}")

    head = "".join(cell("th", name) for name in rows[0])
    body = ""
    pairs = 0
    for (index, *texts), item in zip_longest(rows[1:], items):
        half = item.half if item else None
        pairs += half == "first"
        style = f' style="{_PAIR_SHADES[pairs % 2]}"' if half else ""
        cells = "".join(cell("td", text) for text in texts)
        body += f"<tr{style}>{cell('th', index)}{cells}</tr>"
    style = "border-collapse: collapse; table-layout: auto; font-size: 13px; margin: 0"
    table = f'<table style="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="kit-rows" {TAKES_KEYS} style="{_SCROLLING}">{table}</div>'
