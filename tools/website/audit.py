"""Check a built site: every local link leads somewhere, and nothing loads from another host."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

_LOADING_ATTRIBUTES = "src", "href", "xlink:href", "data", "poster"
_IN_STYLES = re.compile(r"""(?:url\(\s*["']?|@import\s+["'])([^"')]+)""")


def _addresses(file: Path, page: BeautifulSoup | None) -> Iterator[tuple[str, bool]]:
    """Each address in a page or a style sheet, and whether a browser loads it without a click."""
    if page is None:
        styles = [file.read_text(encoding="utf-8")]
    else:
        styles = [tag.get_text() for tag in page.select("style")]
        styles += [str(tag["style"]) for tag in page.select("[style]")]
        for tag in page.find_all():
            for name in _LOADING_ATTRIBUTES:
                if tag.has_attr(name):
                    yield str(tag[name]), tag.name != "a"
    for style in styles:
        yield from ((address, True) for address in _IN_STYLES.findall(style))


def faults(site: Path) -> list[str]:
    site = site.resolve()
    pages = {file: BeautifulSoup(file.read_bytes(), "html.parser") for file in site.rglob("*.html")}
    anchors = {file: {tag["id"] for tag in page.select("[id]")} for file, page in pages.items()}

    def fault(file: Path, address: str, is_loaded: bool) -> str | None:
        parts = urlsplit(address)
        if parts.scheme == "data":
            return None
        if parts.scheme or parts.netloc:
            return "is loaded from another host" if is_loaded else None
        target = (file.parent / unquote(parts.path)).resolve() if parts.path else file
        if not target.is_file() or not target.is_relative_to(site):
            return "leads to no file of the site"
        if parts.fragment and target in anchors and unquote(parts.fragment) not in anchors[target]:
            return "leads to no heading of that page"
        return None

    found = set()
    for file in [*pages, *site.rglob("*.css")]:
        for address, is_loaded in _addresses(file, pages.get(file)):
            if problem := fault(file, address, is_loaded):
                found.add(f"{file.relative_to(site).as_posix()}: {address} {problem}")
    return sorted(found)
