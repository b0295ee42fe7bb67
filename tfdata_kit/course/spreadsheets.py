"""CSV files in which other people's text stays text."""

import csv
from collections.abc import Iterable
from pathlib import Path


def cell_text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _harmless(value: object) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = cell_text(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
    return f"'{text}" if is_formula and not isinstance(value, int | float) else text


def write_sheet(path: Path, rows: Iterable[Iterable[object]], encoding: str = "utf-8") -> None:
    with open(path, "w", newline="", encoding=encoding, errors="replace") as file:
        csv.writer(file).writerows(map(_harmless, row) for row in rows)
