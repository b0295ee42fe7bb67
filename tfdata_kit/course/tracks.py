"""The core and the tracks. The start page's table of parts is the one list of them."""

import re

from .notebooks import find, read

_TABLE = re.compile(r"^\| Part \|.*\n.*\n((?:\|.*\n?)+)", re.MULTILINE)


def tracks() -> dict[str, list[str]]:
    """By title, with the core first: the names of each part's lessons, and then of its labs."""
    start_page = "\n\n".join(cell.source for cell in read(find("00")).cells)
    (rows,) = _TABLE.findall(start_page)
    parts = {}
    for row in rows.splitlines():
        _, title, lessons, _hours, practice, _ = row.split("|")
        lesson_names = re.findall(r"\]\((\w+)\.ipynb", lessons)
        lab_names = re.findall(r"\]\(labs/(\w+)\.ipynb", practice)
        parts[title.strip(" *")] = lesson_names + lab_names
    return parts
