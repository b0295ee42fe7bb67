"""Read a dataset's examples on demand, for the browser."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..elements import Item
from ..errors import KitError
from ..time_limit import within

STEP_SECONDS = 5  # of searching, for one click
PATIENCE_SECONDS = 60  # for a dataset that yields nothing
MOST_ITEMS = 200_000
MOST_BYTES = 2**30


class Reader:
    """The examples read so far. They are kept, so a page of a shuffled dataset stays the same."""

    def __init__(self, elements: Iterable[Any], split: Callable[[Any], list[Item]]) -> None:
        self.items: list[Item] = []
        self.counts: Counter[int | str | None] = Counter()
        self.finished = False
        self._elements = elements
        self._iterator: Iterator[Any] | None = None
        self._split = split
        self._bytes = 0
        self._failure: Exception | None = None

    def read_until(self, enough: Callable[[], bool]) -> None:
        """Read until `enough()`, the end of the data, or one step's time is up."""
        if self.finished or enough():
            return
        if self._failure is None:
            try:
                return within(PATIENCE_SECONDS, lambda: self._read(enough))
            except TimeoutError:
                self._failure = KitError(
                    f"The dataset gave nothing for {PATIENCE_SECONDS} seconds. Does a filter after "
                    "repeat() reject everything? Restart the kernel to stop it."
                )
            except Exception as error:
                self._failure = error
        raise self._failure  # reading on would number the later examples wrongly

    def _read(self, enough: Callable[[], bool]) -> None:
        self._iterator = self._iterator or iter(self._elements)
        deadline = float("inf")
        for element in self._iterator:
            found = self._split(element)
            self.items += found
            self.counts.update(item.label for item in found)
            for item in found:
                values = [item.pixels, *item.features.values()]
                self._bytes += sum(getattr(value, "nbytes", 0) for value in values)
            deadline = min(deadline, time.monotonic() + STEP_SECONDS)  # start-up is not counted
            if enough() or time.monotonic() > deadline:
                return
            if len(self.items) >= MOST_ITEMS or self._bytes >= MOST_BYTES:
                raise KitError(
                    f"The browser holds at most {MOST_ITEMS:,} examples or 1 GB. "
                    f"Browse dataset.skip(...) to see what follows the first {len(self.items):,}."
                )
        self.finished = True
