"""A shortcut through text that holds only the numbers 0 to 255, as nearly every pixel CSV does.

A few passes over its bytes beat any general parser. They are made in Polars, whose comparisons give
packed bits and whose allocator reuses its pages.
"""

import numpy as np
import polars as pl

# Goes before the text, so that every cell has three bytes before its end.
_LEAD = pl.Series([ord("\n")] * 3, dtype=pl.UInt8)
_ZERO = pl.Series([0], dtype=pl.UInt8)


def small_numbers(text: bytes, delimiter: str, width: int) -> pl.Series | None:
    """The cells of these lines, or None unless they are rows of `width` numbers from 0 to 255."""
    if not text.endswith(b"\n"):
        return None
    data = pl.Series(np.frombuffer(text, np.uint8))
    if text.endswith(b"\r\n"):
        data = _without(data, b"\r", before=b"\n")
    if b"." in text:
        data = _without(data, b".0", before=delimiter.encode() + b"\n")
    data = pl.concat([_LEAD, data], rechunk=True)

    is_break = data == ord("\n")
    is_end = is_break | (data == ord(delimiter))
    is_digit = ~is_end
    digits = (data - ord("0")).zip_with(is_digit, _ZERO)
    if digits.to_numpy().max() > 9:
        return None
    # The number that ends before each byte is made of the three bytes before that.
    ends = is_end[3:]
    pairs = is_digit[:-1] & is_digit[1:]  # where a digit is followed by another
    ones = digits[2:-1]
    # `tens` takes in the hundreds: it is 25 for 255. A digit counts there only in the same cell.
    tens = digits[:-3].zip_with(pairs[1:-1], _ZERO) * 10 + digits[1:-2]
    values = tens * 10 + ones
    breaks = is_break[3:].filter(ends)  # for each cell, whether it ends its line
    if (
        (is_end[2:-1] & ends).any()  # an empty cell
        or (pairs[:-2] & pairs[2:]).any()  # four digits
        or tens.to_numpy().max() > 25  # 260 or more
        or (values < ones).any()  # 256 to 259, which wrap round to 0 to 3
        or len(breaks) != breaks.sum() * width  # a row of another width, as is the next
        or not breaks[np.arange(width - 1, len(breaks), width)].all()
    ):
        return None
    return values.filter(ends)


def _without(data: pl.Series, ending: bytes, before: bytes) -> pl.Series:
    """The bytes, less each `ending` that stands right before one of the bytes of `before`."""
    starts = (data == before[0]) | (data == before[-1])
    for byte in reversed(ending):
        starts = starts.shift(-1, fill_value=False) & (data == byte)
    doomed = starts
    for offset in range(1, len(ending)):
        doomed = doomed | starts.shift(offset, fill_value=False)
    return data.filter(~doomed)
