"""Read a delimited file as chunks of rows that all have the right number of cells.

Polars parses quickly, but pads a short row and cannot name a line. So each line is counted here
first, and Polars only ever sees clean CSV.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any, cast

import numpy as np
import polars as pl

from ..errors import KitError, suggest
from ..progress import progress
from .options import Damage
from .sniff import GZIP_ERRORS, Sheet, open_text

CHUNK_BYTES = 8 << 20
GLANCE_BYTES = 1 << 20  # a chunk for those who may need only the first
_SHORTCUT_BYTES = 1 << 18  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Chunk:
    """Rows as clean CSV, and the line of the file on which each began."""

    sheet: Sheet
    data: bytes
    lines: list[int]

    def parse(self, types: Mapping[int, Any] | None = None) -> pl.DataFrame:
        """Columns named "0", "1", ..., as text unless `types` says otherwise by position."""
        schema = {str(i): (types or {}).get(i, pl.String) for i in range(self.sheet.width)}
        return pl.read_csv(
            self.data,
            has_header=False,
            separator=self.sheet.delimiter,
            schema=schema,
            empty_string_is_null=False,
        )

    def place(self, row: int, column: int) -> str:
        name = self.sheet.header[column] if self.sheet.header else ""
        named = f" ({name})" if name else ""
        return f"{self.sheet.path}, line {self.lines[row]}, column {column + 1}{named}"


def chunks(sheet: Sheet, damage: Damage, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """The file's good rows, about `size` bytes at a time."""
    return cast(Iterator[Chunk], chunks_or_bytes(sheet, damage, size, shortcut=False))


def chunks_or_bytes(
    sheet: Sheet, damage: Damage, size: int, shortcut: bool = True
) -> Iterator[Chunk | np.ndarray]:
    """Like `chunks`, but rows that hold only the numbers 0 to 255 come parsed, as a matrix."""
    texts: list[str] = []
    lines: list[int] = []
    held = 0
    with open_text(sheet.path) as file, progress(f"Reading {sheet.path.name}", None) as bar:
        for line, row in _rows(file, sheet, damage, shortcut):
            if texts and (held >= size or not isinstance(row, str)):
                yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)
                bar.update(held)
                texts, lines, held = [], [], 0
            if isinstance(row, str):
                texts.append(row)
                lines.append(line)
                held += len(row)
            else:
                yield row
                bar.update(_SHORTCUT_BYTES)
    last = texts[-1].split(sheet.delimiter) if texts else []
    if "" in last and last[0].casefold().rstrip(": ") in ("total", "totals", "grand total"):
        damage.found(f"{sheet.path}, line {lines.pop()} is a spreadsheet's total, not data.")
        texts.pop()
    if texts:
        yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)


def _rows(
    file: IO[str], sheet: Sheet, damage: Damage, shortcut: bool
) -> Iterator[tuple[int, str | np.ndarray]]:
    """Each good row's line number and text. Blank rows and a repeated header are passed over."""
    delimiter, blank = sheet.delimiter, sheet.delimiter + " \t\r\n\x1a"
    names = sheet.header or []
    header = delimiter.join(names) if len(names) > 1 and not "".join(names).isdigit() else None
    unread: deque[str] = deque()  # lines that were read ahead, and must be gone over one by one
    number = 0
    try:
        while True:
            if shortcut and not unread and number >= sheet.skip:
                ahead = file.read(_SHORTCUT_BYTES) + file.readline()
                if (matrix := _small_numbers(ahead, sheet)) is not None:
                    yield number + 1, matrix
                    number += len(matrix)
                    continue
                unread.extend(io.StringIO(ahead, newline=""))
            if not (text := unread.popleft() if unread else file.readline()):
                return
            number += 1
            line = number
            if line <= sheet.skip:
                continue
            if '"' in text or sheet.spaced:
                taken = [text]
                try:
                    cells = _cells(taken, unread, file, sheet)
                except csv.Error as error:
                    unread.extendleft(reversed(taken[1:]))
                    taken, cells = [text], text.rstrip("\r\n").split(delimiter)
                    if delimiter != "\t":  # in tab-separated text, a quote is often just a quote
                        place = f"{sheet.path}, line {line}"
                        damage.found(f"{place}: a quoted cell does not close properly ({error}).")
                        continue
                number += len(taken) - 1
                width, text = len(cells), _joined(cells, delimiter)
            else:
                width, text = text.count(delimiter) + 1, text.rstrip("\r\n\x1a")
            if text[:1] in blank and not text.strip(blank) or text == header:
                continue
            if not text.isascii() and text != text.encode(errors="replace").decode():
                raise KitError(
                    f"{sheet.path}, line {line} is not UTF-8 text. Save the file as UTF-8."
                )
            if width == sheet.width:
                yield line, text
            else:
                damage.found(
                    f"{sheet.path}, line {line}: expected {sheet.width} cell{'s' * (sheet.width > 1)}"
                    f" split by {delimiter!r}, but found {width}."
                )
    except GZIP_ERRORS as error:
        if shortcut:  # it read past good lines that it never gave, so go back for them
            with open_text(sheet.path) as again:
                yield from _rows(again, replace(sheet, skip=number), damage, shortcut=False)
        else:
            damage.found(f"{sheet.path}: the gzip data breaks off after line {number} ({error}).")


def _small_numbers(text: str, sheet: Sheet) -> np.ndarray | None:
    """Whole rows of the numbers 0 to 255 as a matrix, or None if `text` holds anything else.

    Nearly every pixel CSV is like this, and a few passes over its bytes beat any general parser.
    """
    if not text.isascii() or not text.endswith("\n") or "." in text or '"' in text:
        return None
    text = text.replace("\r\n", "\n") if "\r" in text else text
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


def _cells(taken: list[str], unread: deque[str], file: IO[str], sheet: Sheet) -> list[str]:
    """The cells of the row that starts at `taken[0]`. Further lines it covers join `taken`."""

    def lines() -> Iterator[str]:
        yield taken[0]
        while text := unread.popleft() if unread else file.readline():
            taken.append(text)
            yield text

    reader = csv.reader(
        lines(), delimiter=sheet.delimiter, skipinitialspace=sheet.spaced, strict=True
    )
    return next(reader)


def _joined(cells: list[str], delimiter: str) -> str:
    text = delimiter.join(cells)
    if text.count(delimiter) < len(cells) and not any(sign in text for sign in '"\r\n'):
        return text
    quoted = io.StringIO()
    csv.writer(quoted, delimiter=delimiter).writerow(cells)
    return quoted.getvalue().removesuffix("\r\n")


def position(name: str | int, names: list[str], option: str, sheet: Sheet) -> int:
    """The column that an option means, by name in any letter case or by position from 0."""
    if name in names:
        return names.index(str(name))
    folded = [known.casefold() for known in names]
    if str(name).casefold() in folded:
        return folded.index(str(name).casefold())
    if not str(name).removeprefix("-").isdecimal():
        advice = suggest(str(name), filter(None, names))
        if sheet.header is None:
            advice += " The file has no header; columns= gives names."
        raise KitError(f"{sheet.path} has no column {name!r} for {option}=. {advice}")
    if not -len(names) <= int(name) < len(names):
        raise KitError(
            f"{sheet.path} has no column {name} for {option}=: they run from 0 to {len(names) - 1}."
        )
    return int(name) % len(names)


def order(sheet: Sheet, first: Sheet) -> list[int]:
    """Where each column of the first file is in this one."""
    if sheet.header and first.header:
        ours, theirs = ([name.casefold() for name in s.header or []] for s in (sheet, first))
        if ours != theirs and sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            return [ours.index(name) for name in theirs]
        if odd := sorted(set(ours) ^ set(theirs)):
            raise KitError(
                f"{first.path} and {sheet.path} have different columns: only one of them has "
                f"{odd[0]!r}. Load them one at a time."
            )
    if sheet.width != first.width:
        raise KitError(
            f"{first.path} has {first.width} columns, but {sheet.path} has {sheet.width}. "
            "Load them one at a time."
        )
    return list(range(first.width))
