"""Read a delimited file as chunks of rows that all have the right number of cells.

Polars parses quickly, but pads a short row and cannot name a line. So the cells are counted here
first, and Polars only ever sees clean CSV.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import polars as pl

from ..errors import KitError, counted, suggest
from ..progress_bars import progress
from .options import OnDamage
from .sniff import GZIP_ERRORS, Sheet, is_utf8, open_text, require_utf8

CHUNK_BYTES = 8 << 20
GLANCE_BYTES = 1 << 20  # a chunk for those who may need only the first
_AHEAD_BYTES = 1 << 16  # any more, and each step's scratch arrays cost fresh pages of memory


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


def chunks(sheet: Sheet, damage: OnDamage, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """The file's good rows, about `size` bytes at a time."""
    texts: list[str] = []
    lines: list[int] = []
    held = 0
    with open_text(sheet.path) as file, progress(f"Reading {sheet.path.name}", None) as bar:
        for starts, text in _rows(file, sheet, damage):
            if held >= size:
                yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)
                bar.update(held)
                texts, lines, held = [], [], 0
            texts.append(text)
            lines += starts
            held += len(text)
    if texts and '"' not in texts[-1]:
        texts += filter(None, texts.pop().rsplit("\n", 1))  # so that the last row stands alone
    last = texts[-1].split(sheet.delimiter) if texts else []
    if "" in last and last[0].casefold().rstrip(": ") in ("total", "totals", "grand total"):
        damage.found(f"{sheet.path}, line {lines.pop()} is a spreadsheet's total, not data.")
        texts.pop()
    if texts:
        yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)


def _rows(
    file: IO[str], sheet: Sheet, damage: OnDamage, in_bulk: bool = True
) -> Iterator[tuple[Sequence[int], str]]:
    """Good rows, with the lines they start on. Blank rows and a repeated header are passed over."""
    delimiter, blank = sheet.delimiter, sheet.delimiter + " \t\r\n\x1a"
    names = sheet.header or []
    header = delimiter.join(names) if len(names) > 1 and not "".join(names).isdigit() else None
    unread: deque[str] = deque()  # lines that were read ahead, and must be gone over one by one
    number = 0
    try:
        while True:
            if in_bulk and not unread and number >= sheet.skip:
                ahead = file.read(_AHEAD_BYTES) + file.readline()
                plain = ahead.replace("\r\n", "\n") if "\r" in ahead else ahead
                if count := _clean_rows(plain, sheet, header):
                    yield range(number + 1, number + count + 1), plain[:-1]
                    number += count
                    continue
                unread.extend(io.StringIO(ahead, newline=""))
            if not (text := unread.popleft() if unread else file.readline()):
                return
            line = number = number + 1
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
            if (text[:1] in blank and not text.strip(blank)) or text == header:
                continue
            require_utf8(text, sheet.path, line)
            if width == sheet.width:
                yield (line,), text
            else:
                expected = f"{counted(sheet.width, 'cell')} split by {delimiter!r}"
                damage.found(f"{sheet.path}, line {line}: expected {expected}, but found {width}.")
    except GZIP_ERRORS as error:
        if in_bulk:  # it read past good lines that it never gave, so go back for them
            with open_text(sheet.path) as again:
                yield from _rows(again, replace(sheet, skip=number), damage, in_bulk=False)
        else:
            damage.found(f"{sheet.path}: the gzip data breaks off after line {number} ({error}).")


def _clean_rows(text: str, sheet: Sheet, header: str | None) -> int:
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
