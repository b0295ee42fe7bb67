"""HTML in which other people's text stays text."""

from collections.abc import Sequence
from html import escape


def tag(name: str, text: object, style: str = "") -> str:
    """An element that holds `text`."""
    styled = f' style="{style}"' if style else ""
    return f"<{name}{styled}>{escape(str(text))}</{name}>"


def table(rows: Sequence[Sequence[object]], style: str = "", header: bool = True) -> str:
    """A table whose cells have `style`."""
    head = f"<thead>{_rows(rows[:1], 'th', style)}</thead>" if header else ""
    body = _rows(rows[1:] if header else rows, "td", style)
    return f"<table>{head}<tbody>{body}</tbody></table>"


def _rows(rows: Sequence[Sequence[object]], cell_tag: str, style: str) -> str:
    lines = ("".join(tag(cell_tag, cell, style) for cell in row) for row in rows)
    return "".join(f"<tr>{line}</tr>" for line in lines)


def output(parts: Sequence[str]) -> str:
    """A cell's output. The classes keep MathJax from typesetting text between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
