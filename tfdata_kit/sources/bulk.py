"""Shortcuts for stretches of delimited text with nothing odd in them. Each declines if unsure."""

import numpy as np

from .sniff import Sheet, is_utf8


def clean_rows(text: str, sheet: Sheet, header: str | None) -> int:
    """How many lines `text` has, if each is a row with the right number of cells; otherwise 0."""
    odd = sheet.spaced or '"' in text or "\r" in text or (header and header in text)
    if odd or not text.endswith("\n") or not is_utf8(text):
        return 0
    data = np.frombuffer(text.encode(), np.uint8)
    breaks = np.flatnonzero(data == ord("\n"))
    ends = np.flatnonzero((data == ord("\n")) | (data == ord(sheet.delimiter)))  # of the cells
    firsts = np.append(data[0], data[breaks[:-1] + 1])
    could_be_blank = (firsts <= ord(" ")) | (firsts == ord(sheet.delimiter))
    even = np.array_equal(ends[sheet.width - 1 :: sheet.width], breaks)
    return len(breaks) if even and not could_be_blank.any() else 0


def small_numbers(text: str, sheet: Sheet) -> np.ndarray | None:
    """Whole rows of the numbers 0 to 255 as a matrix, or None if `text` holds anything else.

    Nearly every pixel CSV is like this, and a few passes over its bytes beat any general parser.
    """
    if not text.isascii() or not text.endswith("\n") or "." in text or '"' in text:
        return None
    data = np.frombuffer(f"\n\n\n{text}".encode(), np.uint8)
    digits = data - np.uint8(ord("0"))
    is_digit = digits < 10
    ends = np.flatnonzero(~is_digit[3:])  # of the cells
    rows, odd = divmod(len(ends), sheet.width)
    if (
        odd
        or np.count_nonzero(data == ord(sheet.delimiter)) != len(ends) - rows
        or (data[3:][ends[sheet.width - 1 :: sheet.width]] != ord("\n")).any()
        or not (is_digit[2:-1] | is_digit[3:]).all()  # an empty cell
    ):
        return None
    digits *= is_digit.view(np.uint8)
    pairs = is_digit[:-1] & is_digit[1:]
    hundreds = digits[:-3] * pairs[1:-1].view(np.uint8)
    rest = digits[1:-2] * np.uint8(10) + digits[2:-1]
    rest *= is_digit[2:-1].view(np.uint8)
    if (pairs[:-2] & pairs[2:]).any() or (hundreds + (rest > 55).view(np.uint8)).max() > 2:
        return None  # four digits, or more than 255
    return (hundreds * np.uint8(100) + rest).take(ends).reshape(rows, sheet.width)
