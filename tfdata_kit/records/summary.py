"""What is known of one feature, added up block by block in bounded memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from .by_feature import KINDS, StoredFeature
from .byte_formats import ByteFormat, identify

MAX_DISTINCT = 1000  # values are counted exactly up to this many different ones, then not at all
MAX_COUNTED_BYTES = 1000

Range = tuple[int, int]  # the least and the greatest
Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Summary:
    """One feature over all records. For a feature list, lengths count steps."""

    kind: str  # "bytes_list", "float_list", "int64_list", "none" or "mixed"
    present: int
    min_length: int
    max_length: int
    kinds: dict[str, int]  # how often each kind is stored
    step_lengths: Range | None = None  # values in one step of a feature list
    range: tuple[float, float] | None = None  # of the finite numbers
    not_finite: int = 0
    distinct: int | None = None
    commonest: tuple[tuple[int | str, int], ...] = ()
    first_text: str | None = None
    content: str | None = None  # a format of `ByteFormat`, or "PNG or JPEG", or "mixed"
    formats: dict[str, int] | None = None
    byte_sizes: Range | None = None
    dtype: str | None = None  # of the images or tensors, where all agree
    shape: tuple[Range, ...] | None = None  # their least and greatest size on each axis
    channels: tuple[int, ...] = ()  # every channel count among the images


class _Span(Generic[Number]):
    """The least and the greatest number so far."""

    range: tuple[Number, Number] | None = None

    def include(self, low: Number, high: Number) -> None:
        least, greatest = self.range or (low, high)
        self.range = min(least, low), max(greatest, high)

    def add(self, values: np.ndarray) -> None:
        if len(values):
            self.include(values.min().item(), values.max().item())


class SummaryBuilder:
    """A Summary in the making."""

    def __init__(self) -> None:
        self.present = self.not_finite = 0
        self.kinds: Counter[str] = Counter()
        self.lengths, self.steps, self.byte_sizes = (_Span[int]() for _ in range(3))
        self.numbers = _Span[float]()
        self.axes: dict[int, _Span[int]] = defaultdict(_Span)  # of images or tensors
        self.counts: Counter[Any] | None = Counter()  # None once counting has been given up
        self.first: bytes | None = None
        self.formats: Counter[str] = Counter()
        self.layouts: set[tuple[str | None, int]] = set()  # the dtypes and ranks in headers
        self.channels: set[int] = set()
        self.is_list = False

    def add(self, stored: StoredFeature) -> None:
        self.present += len(stored.rows)
        tags = stored.tags.tobytes()
        self.kinds.update({KINDS[tag]: tags.count(tag) for tag in sorted(set(tags))})
        self.lengths.add(stored.lengths)
        if stored.steps is not None:
            self.is_list = True
            self.steps.add(stored.steps)
        for kind, values in stored.values.items():
            if kind == "bytes_list":
                self._add_bytes(values)
            elif kind == "float_list":
                finite = values[np.isfinite(values)]
                self.not_finite += len(values) - len(finite)
                self.numbers.add(finite)
            else:
                self.numbers.add(values)
                if self.counts is not None:
                    self._count(_integer_counts(values))

    def _add_bytes(self, values: list[bytes]) -> None:
        if not values:
            return
        self.first = self.first or values[0][:MAX_COUNTED_BYTES]
        self.byte_sizes.add(np.fromiter(map(len, values), np.int64, len(values)))
        formats = identify(values)
        for content, count in formats.items():
            self.formats[content.format] += count
            if content.shape is not None:
                self.layouts.add((content.dtype, len(content.shape)))
                if content.format != "tensor":
                    self.channels.add(content.shape[2])
                for axis, size in enumerate(content.shape):
                    self.axes[axis].include(size, size)
        _, longest = self.byte_sizes.range or (0, 0)
        if list(formats) != [ByteFormat("text")] or longest > MAX_COUNTED_BYTES:
            self.counts = None
        self._count(values)

    def _count(self, values: list[bytes] | dict[int, int]) -> None:
        if self.counts is not None:
            self.counts.update(values)
            if len(self.counts) > MAX_DISTINCT:
                self.counts = None

    def summary(self) -> Summary:
        kinds = [kind for kind in self.kinds if kind != "none"] or ["none"]
        kind = kinds[0] if len(kinds) == 1 else "mixed"
        counts = self.counts if self.counts and kind != "mixed" else {}
        commonest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:5]
        content = self._content() if self.formats else None
        dtype = shape = None
        if len(self.layouts) == 1:
            [(dtype, rank)] = self.layouts
            shape = tuple(self.axes[axis].range or (0, 0) for axis in range(rank))
        least, greatest = (self.steps if self.is_list else self.lengths).range or (0, 0)
        is_text = content == "text"
        return Summary(
            kind=kind,
            present=self.present,
            min_length=least,
            max_length=greatest,
            kinds=dict(self.kinds),
            step_lengths=(self.lengths.range or (0, 0)) if self.is_list else None,
            range=self.numbers.range,
            not_finite=self.not_finite,
            distinct=len(counts) or None,
            commonest=tuple(
                (value.decode() if is_text else value, count) for value, count in commonest
            ),
            first_text=(self.first or b"").decode(errors="ignore") if is_text else None,
            content=content,
            formats=dict(self.formats) or None,
            byte_sizes=self.byte_sizes.range,
            dtype=dtype,
            shape=shape,
            channels=tuple(sorted(self.channels)),
        )

    def _content(self) -> str:
        formats = " or ".join(sorted(self.formats, reverse=True))
        if len(self.formats) == 1 or formats == "PNG or JPEG":
            return formats
        # Some raw bytes pass for text by chance.
        return "raw" if formats == "text or raw" else "mixed"


def _integer_counts(values: np.ndarray) -> dict[int, int]:
    if len(values) and values.min() >= 0 and values.max() < MAX_DISTINCT:  # no need to sort
        counts = np.bincount(values)
        distinct, counts = np.flatnonzero(counts), counts[counts > 0]
    else:
        distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))
