"""Fit captions under tiles, so that two different captions never read the same."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator

from .fonts import text_width

WIDEST_CELL = 128
_MARGIN = 4
_WORD = re.compile(r"[^ _/,-]*[ _/,-]+|[^ _/,-]+")  # with the marks after it, where a line may end

Lines = tuple[str, ...]


def fit_captions(captions: Iterable[str], narrowest: int) -> tuple[int, dict[str, Lines]]:
    """The narrowest cell, within reason, that holds every caption, and each one's lines."""
    texts = {caption: " ".join(caption.split()) for caption in captions}
    widths = range(narrowest, max(narrowest, WIDEST_CELL) + 1, 8)
    for width in widths:
        lines = {caption: _wrapped(text, width - _MARGIN) for caption, text in texts.items()}
        if all(lines.values()):
            return width, lines

    room = widths[-1] - _MARGIN
    for caption, text in texts.items():
        if not lines[caption]:
            others = [other for other in texts.values() if other != text]
            choices = _shortenings(text, others, room)
            lines[caption] = next(choice for choice in choices if choice not in lines.values())
    return widths[-1], lines


def _wrapped(text: str, room: int) -> Lines:
    """Text on one or two lines, broken between words. Empty if it does not fit."""
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and text_width((lines[-1] + word).strip()) > room:
            lines.append("")
        lines[-1] += word
        if len(lines) > 2 or text_width(lines[-1].strip()) > room:
            return ()
    return tuple(line.strip() for line in lines)


def _head(text: str, room: float) -> str:
    """As much of the text's start as fits."""
    length = 1
    while length < len(text) and text_width(text[: length + 1]) <= room:
        length += 1
    return text[:length]


def _cut(text: str, room: int, ending: str = "") -> str:
    """Text and then `ending` on one line, with an ellipsis between them if it is too long."""
    if _head(text, room - text_width(ending)) == text:
        return text + ending
    return f"{_head(text, room - text_width('…' + ending))}…{ending}"


def _shortenings(text: str, others: list[str], room: int) -> Iterator[Lines]:
    """Two lines that show the start and where it differs from the others; then numbered ones."""
    first = _head(text, room)
    rest = text[len(first) :]
    shared = max((len(os.path.commonprefix([text, other])) for other in others), default=0)
    shown = len(first) + len(_cut(rest, room).removesuffix("…"))
    if shared >= shown:  # the difference would be cut off, so the second line skips ahead to it
        word_starts = [word.start() for word in _WORD.finditer(text) if word.start() <= shared]
        resume = max(word_starts[-1], shared - 8)
        first, rest = _cut(text, room), f"…{text[resume:]}"
    yield first, _cut(rest, room)
    for number in itertools.count(2):
        yield first, _cut(rest, room, f" ({number})")
