"""The panels by the browser's page: one example in detail, and the count of each label."""

from collections import Counter
from dataclasses import replace

from ..elements import Hints, Item
from ..elements.image_files import BadImage
from ..elements.images import LazyImage, PixelSummary, evident_frames
from ..elements.items import spaced
from ..elements.sounds import Sound
from ..elements.values import Label
from ..markup import output, table, tag
from ..pictures.html_layout import FAULT_STYLE, OUTLINE, feature_text, player_html
from ..pictures.overlays import ClassStyles
from ..pictures.picture import TAKES_KEYS, image_tag, png_of
from ..pictures.tiles import Painter, Tile, heading

_SMALLEST_SIDE = 224
_LARGEST_SIDE = 480
_SOUND_WIDTH = 420
_MOST_FEATURES = 200
_MOST_PICTURES = 7  # besides the first
_MOST_COUNTED = 40
_MOST_LETTERS = 5000  # of a text; a list of numbers gets fewer
_MOST_SOUND_BYTES = 32 * 2**20
_TITLE = "font-weight: bold; line-height: 1.4; margin: 4px 0; overflow-wrap: anywhere"
_FITTED = "max-width: 100%; max-height: 340px"
_CELL = "padding: 0 10px 0 0; line-height: 1.5; vertical-align: top; white-space: pre-wrap"

Fact = tuple[str, str]  # a name and its value


def _scrolling(html: str) -> str:
    style = "max-height: 420px; overflow: auto"
    return f'<div class="kit-panel" {TAKES_KEYS} style="{style}">{html}</div>'


def detail_html(index: int, item: Item, painter: Painter) -> str:
    """An example's picture, if it has one, beside its faults and a table of all that it holds."""
    facts: list[Fact] = []
    names = list(item.features)
    picture = ""
    faults = tag("div", item.fault, FAULT_STYLE) if item.fault else ""
    if item.image or item.sound:
        if item.roles.label:
            called = "label" if item.roles.label.isdigit() else item.roles.label  # a tuple's part
            facts.append((called, painter.classes.listed(item.label_classes)))
            names.remove(item.roles.label)
        side = _SOUND_WIDTH
        if item.image:
            image_facts, side = _image_facts(item.image)
            facts += image_facts
        if item.frame_count > 1:
            facts.append(("frames", f"{item.frame_count:,}, of which {len(item.frames)} are drawn"))
            side = _LARGEST_SIDE
        if item.sound:
            facts += _sound_facts(item.sound)
        tile = painter.tile(item, side)
        picture = _picture_html(tile)
        faults = "".join(tag("div", fault, FAULT_STYLE) for fault in tile.faults)
        others = _other_pictures(item, painter)
        picture += "".join(others.values())
        names = [name for name in names if name not in others]

    for name in names[:_MOST_FEATURES]:
        is_single = getattr(item.features[name], "ndim", 1) == 0
        most = _MOST_LETTERS if is_single or not picture else 120
        facts.append((name, feature_text(item, name, painter.classes, most)))
    if len(names) > _MOST_FEATURES:
        facts.append(("…", f"{len(names) - _MOST_FEATURES:,} more features"))

    facts = [fact for fact in facts if fact != ("path", item.name)]  # the heading has it
    title = tag("div", heading(index, item.name), _TITLE)
    words = f"{faults}{_scrolling(table(facts, _CELL, header=False))}"
    halves = f'{picture}<div style="flex: 1 1 180px; min-width: 0">{words}</div>'
    body = f'<div style="display: flex; flex-wrap: wrap; gap: 0 12px">{halves}</div>'
    return output([title, body])


def _other_pictures(item: Item, painter: Painter) -> dict[str, str]:
    """The features that are images too, such as a robot's other cameras."""
    pictures: dict[str, str] = {}
    for name, value in item.features.items():
        frames = evident_frames(name, value, Hints())
        if frames and len(pictures) < _MOST_PICTURES:
            bare = Item(replace(item.roles, label=None), {}, spaced(frames), caption=name)
            side = _SMALLEST_SIDE if len(frames) == 1 else _LARGEST_SIDE
            pictures[name] = _picture_html(painter.tile(bare, side), tag("div", name))
    return pictures


def _picture_html(tile: Tile, title: str = "") -> str:
    html = title + image_tag(png_of(tile.image), tile.caption, f"{_FITTED}; {OUTLINE}")
    if tile.sound and len(tile.sound.wav) <= _MOST_SOUND_BYTES:
        html += f"<div>{player_html(tile.sound)}</div>"
    return f'<div style="min-width: 0">{html}</div>'


def _image_facts(image: LazyImage) -> tuple[list[Fact], int]:
    """What the whole image is like, and how large to draw it."""
    try:
        pixels = image.pixels(at_least=_LARGEST_SIDE)
    except BadImage:  # its tile says why
        return [], _SMALLEST_SIDE
    width, height = image.size
    summary = image.original or PixelSummary.of(pixels)
    rows = [("shape", str((height, width, pixels.shape[2]))), ("dtype", summary.dtype)]
    if summary.shape[:2] == (height, width):  # a JPEG decoded smaller has another range
        rows.append(("range", f"{summary.low:g} to {summary.high:g}"))
    return rows, min(max(_SMALLEST_SIDE, 3 * width, 3 * height), _LARGEST_SIDE)


def _sound_facts(sound: Sound) -> list[Fact]:
    try:
        samples, rate = sound.samples()
    except ValueError:  # its tile says why
        return []
    note = ", assumed: set sample_rate" if sound.rate_is_assumed else ""
    rows = [("samples", str(samples.shape)), ("rate", f"{rate:,} Hz{note}")]
    return rows + ([("peak", f"{abs(samples).max():.3g}")] if len(samples) else [])


def counts_html(
    counts: Counter[Label], labels: list[Label], classes: ClassStyles, extent: str
) -> str:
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
