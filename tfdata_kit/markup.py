"""HTML in which other people's text stays text."""

from collections.abc import Sequence
from html import escape


def tag(name: str, text: object, style: str = "") -> str:
    """An element that holds `text`."""
    styled = f' style="{style}"' if style else ""
    return f"<{name}{styled}>{escape(str(text))}</{name}>"


def table(rows: Sequence[Sequence[object]], style: str = "", header: bool = True) -> str:
    """A table whose cells have `style`."""

    def lines(name: str, some: Sequence[Sequence[object]]) -> str:
        return "".join(f"<tr>{''.join(tag(name, x, style) for x in row)}</tr>" for row in some)

    head = f"<thead>{lines('th', rows[:1])}</thead>" if header else ""
    return f"<table>{head}<tbody>{lines('td', rows[header:])}</tbody></table>"


def output(parts: Sequence[str]) -> str:
    """A cell's output. The classes keep MathJax from typesetting text between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
