"""Timing that holds up on a noisy machine, and the row that a benchmark reports."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measured figure beside its target, such as a speed-up over `against`."""

    work: str
    against: str
    value: float
    target: float | None  # None for a figure that is only reported
    at_most: bool = False  # the target is a ceiling, not a floor
    unit: str = "x"

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value <= self.target if self.at_most else self.value >= self.target


def medians(*sides: Callable[[], object], rounds: int = 3) -> list[float]:
    """Median seconds of each side. The sides take turns, so drift hits them all alike."""
    seconds: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, samples in zip(sides, seconds, strict=True):
            start = time.perf_counter()
            side()
            samples.append(time.perf_counter() - start)
    return [statistics.median(samples) for samples in seconds]
