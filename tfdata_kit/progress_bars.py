"""The progress bar for long work."""

from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str, total: float | None, unit: str = "B", over: Any = None
) -> "tqdm[Any]":
    """A bar on standard error that appears only once the work has taken three seconds."""
    return tqdm(over, description, total, unit=unit, unit_scale=unit == "B", delay=3, leave=False)
