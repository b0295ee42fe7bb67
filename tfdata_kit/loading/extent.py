"""How much of a source a tool needs at once."""

from dataclasses import dataclass
from typing import Literal

# How far to read on, past the few rows that are wanted, to settle their types.
LOOKAHEAD_BYTES = 256 << 20


@dataclass(frozen=True)
class Extent:
    """By default, all of it."""

    rows: int | None = None  # are kept; a large source is then not read to its end
    # Which images, sounds and texts are opened at once. After a sample, the others are opened as
    # they are reached. With "none" so are sounds and texts, but images are left to the caller.
    media: Literal["all", "sample", "none"] = "all"
    sample_size: int = 64  # files of each part
    checksums: bool = True  # whether those of a converted folder are verified at once


WHOLE = Extent()


def judged_early(what: str) -> str:
    return (
        f"Types are judged from the first {what}. kit.load reads them all, and may find wider ones."
    )
