"""A shortcut through text that holds only the numbers 0 to 255, as nearly every pixel CSV does.

A few passes over its bytes beat any general parser. They are made in Polars, whose comparisons give
packed bits and whose allocator reuses its pages.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

import numpy as np
import polars as pl

from ..progress_bars import progress
from .sniff import GZIP_ERRORS, Sheet, open_bytes

STRETCH_BYTES = 1 << 20
LEAD = b"\n\n\n"  # so that even the first cell has three bytes before its end
_THREADS, _BUFFERS = 2, 6
_ZERO = pl.Series([0], dtype=pl.UInt8)


def matrices(sheet: Sheet) -> Iterator[np.ndarray | None]:
    """Each stretch of the file with a row for each line, or None if it needs a careful reader."""

    def parse(text: np.ndarray) -> np.ndarray | None:
        matrix = small_numbers(text, sheet)
        if matrix is None and b"\r\n" in (copy := text.tobytes()):
            return small_numbers(np.frombuffer(copy.replace(b"\r\n", b"\n"), np.uint8), sheet)
        return matrix

    with ThreadPoolExecutor(_THREADS) as pool:
        parsing: deque[Future[np.ndarray | None]] = deque()
        for text in _stretches(sheet):
            parsing.append(pool.submit(parse, text))
            if len(parsing) == _BUFFERS:
                yield parsing.popleft().result()
        yield from map(Future.result, parsing)


def _stretches(sheet: Sheet) -> Iterator[np.ndarray]:
    """Whole lines from the first row of data on, after `LEAD`; no lines if it cannot go on.

    A few buffers take turns, since fresh memory would cost as much as parsing does.
    """
    buffers = np.empty((_BUFFERS, len(LEAD) + 2 * STRETCH_BYTES), np.uint8)
    buffers[:, : len(LEAD)] = lead = np.frombuffer(LEAD, np.uint8)
    try:
        with open_bytes(sheet.path) as file, progress(f"Reading {sheet.path.name}", None) as bar:
            above = b"".join(file.readline(STRETCH_BYTES) for _ in range(sheet.skip))
            if not len(above.splitlines()) == above.count(b"\n") == sheet.skip:  # a bare CR
                yield lead
            for buffer in cycle(buffers):
                if not (size := file.readinto(buffer[len(LEAD) :][:STRETCH_BYTES])):
                    return
                rest = np.frombuffer(file.readline(STRETCH_BYTES), np.uint8)
                buffer[len(LEAD) + size :][: len(rest)] = rest
                bar.update(size + len(rest))
                yield buffer[: len(LEAD) + size + len(rest)]
    except GZIP_ERRORS:
        yield lead


def small_numbers(text: np.ndarray, sheet: Sheet) -> np.ndarray | None:
    """The lines after `LEAD` as a matrix, or None unless they are rows of the numbers 0 to 255."""
    if len(text) == len(LEAD) or text[-1] != ord("\n"):
        return None
    data = pl.Series(text)
    is_break = data == ord("\n")
    is_end = is_break | (data == ord(sheet.delimiter))
    is_digit = ~is_end
    digits = (data - ord("0")).zip_with(is_digit, _ZERO)
    if digits.to_numpy().max() > 9:
        return None
    # The number that ends before each byte is made of the three bytes before that.
    ends, pairs = is_end[3:], is_digit[:-1] & is_digit[1:]
    ones, tens = digits[2:-1], digits[:-3].zip_with(pairs[1:-1], _ZERO) * 10 + digits[1:-2]
    breaks = is_break[3:].filter(ends)  # for each cell, whether it ends its line
    if (
        (is_end[2:-1] & ends).any()  # an empty cell
        or (pairs[:-2] & pairs[2:]).any()  # four digits
        or tens.to_numpy().max() > 25
        or ((tens == 25) & (ones > 5)).any()
        or len(breaks) != breaks.sum() * sheet.width
        or not breaks[np.arange(sheet.width - 1, len(breaks), sheet.width)].all()
    ):
        return None
    return (tens * 10 + ones).filter(ends).to_numpy().reshape(-1, sheet.width)
