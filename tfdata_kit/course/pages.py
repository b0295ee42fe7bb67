"""Web pages that can be sent alone: they load nothing and run no script."""

import html
from collections.abc import Iterable
from pathlib import Path

from ..pictures.picture import data_url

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


def image(png: bytes, description: str) -> str:
    """An HTML image that needs no other file."""
    source = data_url(png, "image/png")
    return f'<p><img alt="{html.escape(description)}" src="{source}"></p>'


def is_page(path: Path) -> bool:
    """Whether `write_page` wrote this file."""
    opening = _PAGE[: _PAGE.index("default-src")]  # the part that earlier releases wrote too
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(len(opening)) == opening


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a page whose body is `parts`, each of which is HTML."""
    page = _PAGE.format(title=html.escape(title), body="\n".join(parts))
    path.write_text(page, encoding="utf-8", errors="replace")
