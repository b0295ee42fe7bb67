"""Spreadsheets and pages in which other people's text stays text."""

import base64
import csv
import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import markup

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem}}
table {{border-collapse: collapse; margin: 1rem 0; font-size: 14px; display: block; overflow: auto}}
td, th {{border-bottom: 1px solid #ddd; padding: 3px 10px; text-align: left; vertical-align: top}}
pre {{background: #f6f6f6; padding: 8px; white-space: pre-wrap; font-size: 13px}}
pre:empty, .prompt {{display: none}}
h1, h2, p, pre, summary {{overflow-wrap: anywhere}}
h1 {{font-size: 1.6rem; line-height: 1.25}}
img {{max-width: 100%}}
summary {{cursor: pointer; font-weight: bold; margin: 1rem 0}}
</style></head><body><h1>{title}</h1>
{body}
</body></html>
"""


def cell_text(value: object) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def write_sheet(path: Path, rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> str:
        text = cell_text(value)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
        return f"'{text}" if is_formula and not isinstance(value, int | float) else text

    with open(path, "w", newline="", encoding=encoding, errors="replace") as file:
        csv.writer(file).writerows(map(cell, row) for row in rows)


def table(rows: Sequence[Sequence[object]]) -> str:
    """The rows of a sheet as HTML."""
    return markup.table([[*map(cell_text, row)] for row in rows])


def image(png: bytes, description: str) -> str:
    """An HTML image that needs no other file."""
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<p><img alt="{html.escape(description)}" src="{source}"></p>'


def is_page(path: Path) -> bool:
    """Whether `write_page` wrote this file."""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(500).startswith(_PAGE[: _PAGE.index("default-src")])


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a page that reads offline: it may load nothing and run no script."""
    page = _PAGE.format(title=html.escape(title), body="\n".join(parts))
    path.write_text(page, encoding="utf-8", errors="replace")
