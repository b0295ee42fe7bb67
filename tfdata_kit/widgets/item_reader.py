"""Read a dataset's examples on demand, for the browser."""

import pickle
import shutil
import tempfile
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..elements import Item
from ..elements.values import Label
from ..errors import KitError
from ..time_limit import within

MOST_IDLE_SECONDS = 60  # for a dataset that yields nothing
MOST_ITEMS = 200_000
MOST_BYTES = 20 * 2**30
KEPT_SIDE = 640  # pixels; an array is reduced to between this and twice this
_MOST_BYTES_IN_MEMORY = 32 * 2**20


class ItemStore:
    """Examples in a temporary file, so that memory does not grow with those out of view."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: list[int] = []
        self._size = 0
        self._lock = threading.Lock()  # a read that was given up on may still append
        self.most_bytes = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Item:
        with self._lock:
            self._file.seek(self._starts[index])
            return pickle.load(self._file)

    def append(self, item: Item) -> None:
        with self._lock:
            self._file.seek(self._size)
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._starts.append(self._size)
            self._size = self._file.tell()

    @property
    def is_full(self) -> bool:
        return len(self) >= MOST_ITEMS or self._size >= self.most_bytes


class ItemReader:
    """The examples read so far. They are kept, so a page of a shuffled dataset stays the same."""

    def __init__(self, elements: Iterable[list[Item]], total: int | None = None) -> None:
        """`elements` gives the examples of each element in turn: `total` of them, if known."""
        self.total = total
        self.items = ItemStore()
        self.classes: list[tuple[Label, ...]] = []  # of each example
        self.counts: Counter[Label] = Counter()
        self.finished = False
        self._elements: Iterator[list[Item]] = iter(elements)
        self._failure: Exception | None = None
        self._has_id_lists = False

    def __getitem__(self, index: int) -> Item:
        return replace(self.items[index], has_id_list=self._has_id_lists)

    def read_until(self, enough: Callable[[], bool], seconds: float) -> None:
        """Read until `enough()`, the end of the data, or `seconds` after the first element."""
        if self.finished or enough():
            return
        if self._failure is None:
            try:
                return within(MOST_IDLE_SECONDS + seconds, lambda: self._read(enough, seconds))
            except TimeoutError:
                self._failure = KitError(
                    f"The dataset gave nothing for {MOST_IDLE_SECONDS} seconds. Does a filter "
                    "after repeat() reject everything? Restart the kernel to stop it."
                )
            except KeyboardInterrupt:
                self._failure = KitError("Reading was interrupted. Run the cell again to go on.")
                raise
            except Exception as error:
                self._failure = error
        raise self._failure  # reading on would number the later examples wrongly

    def _read(self, enough: Callable[[], bool], seconds: float) -> None:
        deadline = float("inf")
        for items in self._elements:
            for item in items:
                self._add(item)
            deadline = min(deadline, time.monotonic() + seconds)  # start-up is not counted
            if enough() or time.monotonic() > deadline:
                return
            if self.items.is_full:
                raise KitError(
                    f"The browser holds at most {MOST_ITEMS:,} examples or "
                    f"{self.items.most_bytes / 2**30:.0f} GB of temporary disk. "
                    f"Browse dataset.skip(...) to see what follows the first {len(self.items):,}."
                )
        self.finished = True

    def _add(self, item: Item) -> None:
        if item.rules_out_one_hot_pairs and not self._has_id_lists:
            # Any [0, 1] so far was taken for one-hot, and has turned out to be a list of classes.
            self._has_id_lists = True
            self.classes = [self[index].classes() for index in range(len(self.classes))]
            self.counts = Counter(label for classes in self.classes for label in classes)
        classes = replace(item, has_id_list=self._has_id_lists).classes()
        self.items.append(item.reduced(KEPT_SIDE))
        self.classes.append(classes)
        self.counts.update(classes)
