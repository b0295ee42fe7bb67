"""The panels under the browser's page: one example in detail, and the count of each label."""

from collections import Counter

import numpy as np

from ..elements import Item
from ..elements.images import UNREADABLE, LazyImage, Measures
from ..elements.sounds import Sound
from ..elements.values import Label
from ..markup import output, table, tag
from ..pictures.overlays import Classes
from ..pictures.picture import image_tag, png_of
from ..pictures.tiles import Painter
from ..pictures.web import FAULT_STYLE, OUTLINE, cell_text, player_html

_SMALLEST_SIDE, _LARGEST_SIDE = 224, 480
_SOUND_WIDTH = 420
_MOST_FEATURES = 200
_MOST_COUNTED = 40
_MOST_LETTERS = 5000  # of a text; a list of numbers gets fewer
_MOST_SOUND_BYTES = 32 * 2**20
_CELL = "padding: 0 10px 0 0; line-height: 1.5; vertical-align: top; white-space: pre-wrap"

Row = tuple[str, str]


def _scrolling(html: str) -> str:
    return f'<div class="kit-panel" style="max-height: 420px; overflow: auto">{html}</div>'


def detail_html(index: int, item: Item, painter: Painter) -> str:
    rows: list[Row] = []
    if item.label is not None and item.roles.label and (item.image or item.sound):
        rows.append(("label", painter.classes.name(item.label)))
    listed = [name for name in item.features if not rows or name != item.roles.label]
    picture = faults = ""
    if item.image or item.sound:
        facts, side = _image_facts(item.image) if item.image else ([], _SOUND_WIDTH)
        rows += facts + (_sound_facts(item.sound) if item.sound else [])
        tile = painter.tile(item, side)
        picture = image_tag(png_of(tile.image), tile.caption, f"max-width: 100%; {OUTLINE}")
        if item.sound and len(item.sound.wav) <= _MOST_SOUND_BYTES:
            picture += f"<div>{player_html(item.sound)}</div>"
        faults = "".join(tag("div", fault, FAULT_STYLE) for fault in tile.faults)

    for name in listed[:_MOST_FEATURES]:
        is_single = getattr(item.features[name], "ndim", 1) == 0
        most = _MOST_LETTERS if is_single or not picture else 120
        rows.append((name, cell_text(item, name, painter.classes, most)))
    if len(listed) > _MOST_FEATURES:
        rows.append(("…", f"{len(listed) - _MOST_FEATURES:,} more features"))

    words = f"<b>Example {index}</b>{faults}{_scrolling(table(rows, _CELL, header=False))}"
    halves = f"<div>{picture}</div>" if picture else ""
    halves += f'<div style="flex: 1 1 180px; min-width: 0">{words}</div>'
    return output([f'<div style="display: flex; flex-wrap: wrap; gap: 0 12px">{halves}</div>'])


def _image_facts(image: LazyImage) -> tuple[list[Row], int]:
    """What the whole image is like, and how large to draw it."""
    rows = []
    if not isinstance(image.content, np.ndarray | bytes):
        rows.append(("file", image.content.name))
    try:
        pixels = image.pixels(at_least=_LARGEST_SIDE)
    except UNREADABLE:  # its tile says why
        return rows, _SMALLEST_SIDE
    width, height = image.size
    measures = image.original or Measures.of(pixels)
    rows += [("shape", str((height, width, pixels.shape[2]))), ("dtype", measures.dtype)]
    if measures.shape[:2] == (height, width):  # and not of a JPEG that was decoded smaller
        rows.append(("range", f"{measures.low:g} to {measures.high:g}"))
    return rows, min(max(_SMALLEST_SIDE, 3 * width, 3 * height), _LARGEST_SIDE)


def _sound_facts(sound: Sound) -> list[Row]:
    try:
        samples, rate = sound.samples()
    except ValueError:  # its tile says why
        return []
    note = ", assumed: set sample_rate" if sound.rate_is_assumed else ""
    rows = [("samples", str(samples.shape)), ("rate", f"{rate:,} Hz{note}")]
    return rows + ([("peak", f"{abs(samples).max():.3g}")] if len(samples) else [])


def counts_html(counts: Counter[Label], labels: list[Label], classes: Classes, extent: str) -> str:
    if not labels:
        return ""
    most = max(counts.values(), default=1)
    shown = labels
    if len(labels) > _MOST_COUNTED:
        shown = [label for label, _ in counts.most_common(_MOST_COUNTED)]
    rows = [_count_row(classes.name(label), counts[label], most) for label in shown]
    rest = f"The commonest {len(shown)} of {len(labels):,}" if len(shown) < len(labels) else ""
    return output(
        [f"<b>Labels in {extent}</b>", _scrolling(f"<table>{''.join(rows)}</table>"), rest]
    )


def _count_row(name: str, count: int, most: int) -> str:
    bar = f'<div style="width: {80 * count / most:.0f}px; height: 10px; background: #4a90d9"></div>'
    number = tag("td", f"{count:,}", f"{_CELL}; white-space: nowrap")
    return f"<tr>{tag('td', name[:200], _CELL)}{number}<td>{bar}</td></tr>"
