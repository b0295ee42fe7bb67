"""The account of what did not come out: damaged records, and all else that was left out."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import KitError, counted

_FEW = 3  # damaged records that a warning names, and that are always few enough to skip
_MOST_COUNTED = 10_000


class NoRows(KitError):
    """A source that is empty, or holds only a header."""


class Damage(NamedTuple):
    name: str  # of the record
    message: str


@dataclass
class Log:
    on_damage: str = "skip"
    is_excluded: Callable[[str], bool] = lambda name: False  # damage to such a record is no matter
    skipped: int = 0
    damaged: list[Damage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_closed: bool = False  # all the records that are wanted have been read

    def unread(self) -> "Log":
        """A log that nobody will read, as for the splits that were not asked for."""
        return Log("skip", self.is_excluded)

    def damage(self, name: str, message: str, count: int = 1) -> None:
        if not self.is_excluded(name) and not self.is_closed:
            self.skipped += count
            self.damaged.append(Damage(name, message))

    def stop_at_damage(self, intact: float) -> None:
        """Raise the first damage, unless it is to be skipped. `intact` records were read."""
        if self.on_damage == "skip" or not self.damaged:
            return
        advice = 'Fix it, or pass on_damage="skip" to keep the rest.'
        if self.skipped > min(1, intact):
            count = f"In all, {self.skipped:,} of {self.skipped + intact:,} records are damaged."
            count = count if math.isfinite(intact) else ""
            is_few = self.skipped <= min(intact, max(_FEW, intact / 3))
            offer = 'Fix them, or pass on_damage="skip" to keep the rest.' if is_few else ""
            advice = f"{count} {offer}".strip()
        raise KitError(f"{self.damaged[0].message} {advice}")

    def stop_at_heavy_damage(self, intact: int) -> None:
        """Midway: read on to count the damage, unless there is too much of it to be worth that."""
        if self.skipped > _MOST_COUNTED:
            self.stop_at_damage(intact)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def left_out(self, names: Sequence[object], noun: str, why: str) -> None:
        if names:
            more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
            listed = ", ".join(map(str, names[:8]))
            self.warn(f"Left out {counted(len(names), noun)} {why}: {listed}{more}.")

    def emit_warnings(self) -> None:
        """Raise the warnings, as from the user's call to the function that calls this."""
        messages = list(dict.fromkeys(self.warnings))
        if self.damaged:
            lines = [f"Skipped {counted(self.skipped, 'damaged record')}:"]
            lines += [damage.message for damage in self.damaged[:_FEW]]
            messages.append("\n  ".join([*lines, "..."] if self.damaged[_FEW:] else lines))
        for message in messages:
            warnings.warn(message, stacklevel=3)

    def no_rows_error(self, where: object) -> KitError:
        message = f"{where} has no rows that can be read."
        return KitError(f"{message} {self.damaged[0].message}") if self.damaged else NoRows(message)
