"""The account of what did not come out: damaged rows, and all else that was left out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import KitError, counted, require

_MOST_EXAMPLES = 3  # of damage, in a warning


class NoRows(KitError):
    """A file that is empty, or holds only a header."""


@dataclass
class ReadLog:
    """Stops at the first damaged row, or counts those left out. Gathers warnings for the end."""

    on_damage: str = "error"
    skipped: int = 0
    # Rows that only inform the plan, such as another split's, are passed over in silence.
    rows_are_wanted: bool = True
    examples: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        known = self.on_damage in ("error", "skip")
        require(known, "on_damage", self.on_damage, "'error' or 'skip'")

    def damage(self, message: str, count: int = 1) -> None:
        """Stop the call, or with `on_damage="skip"` count so many records as skipped."""
        if not self.rows_are_wanted:
            return
        if self.on_damage == "error":
            raise KitError(f'{message} Fix it, or pass on_damage="skip" to keep the rest.')
        self.skipped += count
        if len(self.examples) < _MOST_EXAMPLES:
            self.examples.append(message)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def left_out(self, names: Sequence[object], noun: str, why: str) -> None:
        if names:
            self.warn(f"Left out {counted(len(names), noun)} {why}: {some_of(names)}.")

    def emit_warnings(self) -> None:
        """Raise the warnings, as from the user's call to the function that calls this."""
        messages = list(dict.fromkeys(self.warnings))
        if self.examples:
            count = f"Skipped {counted(self.skipped, 'damaged record')}:"
            is_cut_short = len(self.examples) == _MOST_EXAMPLES and self.skipped > _MOST_EXAMPLES
            more = ["..."] if is_cut_short else []
            messages.append("\n  ".join([count, *self.examples, *more]))
        for message in messages:
            warnings.warn(message, stacklevel=3)

    def no_rows_error(self, where: object) -> KitError:
        message = f"{where} has no rows that can be read."
        return KitError(f"{message} {self.examples[0]}") if self.examples else NoRows(message)


def some_of(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
