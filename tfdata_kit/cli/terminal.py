"""Records as a terminal should show them: short, and with no control characters."""

import json
from typing import Any

_LONGEST_VALUE = 120  # characters


def shortened(value: Any) -> Any:
    """A value that takes a line or two, and says how much of it is left out."""
    if len(json.dumps(value)) <= _LONGEST_VALUE:
        return value
    if isinstance(value, dict):
        return {key: shortened(inner) for key, inner in value.items()}
    if isinstance(value, str):
        cut = len(value) > _LONGEST_VALUE
        return f"{value[:_LONGEST_VALUE]}... ({len(value):,} characters)" if cut else value
    has_long_items = isinstance(value[0], list | dict) or len(str(value[0])) > 40
    shown = 1 if has_long_items else 8
    more = [f"... ({len(value):,} items)"] if len(value) > shown else []
    return [*map(shortened, value[:shown]), *more]


def printable(line: str) -> str:
    """JSON in which no character can command a terminal."""
    if line.isprintable():
        return line
    return "".join(
        character if character.isprintable() else json.dumps(character)[1:-1] for character in line
    )
