"""Read a delimited file as chunks of rows that all have the right number of cells.

Polars parses quickly, but pads a short row and cannot name a line. So each line is counted here
first, and Polars only ever sees clean CSV.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import polars as pl

from ..errors import KitError, suggest
from ..progress import progress
from .options import Damage
from .sniff import GZIP_ERRORS, Sheet, open_text

CHUNK_BYTES = 8 << 20
GLANCE_BYTES = 1 << 20  # a chunk for those who may need only the first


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
    with open_text(sheet.path) as file, progress(f"Reading {sheet.path.name}", None) as bar:
        texts: list[str] = []
        lines: list[int] = []
        held = 0
        for line, text in _rows(file, sheet, damage):
            texts.append(text)
            lines.append(line)
            held += len(text)
            if held >= size:
                yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)
                bar.update(held)
                texts, lines, held = [], [], 0
        if texts:
            yield Chunk(sheet, "\n".join([*texts, ""]).encode(), lines)


def _rows(file: IO[str], sheet: Sheet, damage: Damage) -> Iterator[tuple[int, str]]:
    """Each good row's line number and text. Blank rows and a repeated header are passed over."""
    delimiter, blank = sheet.delimiter, sheet.delimiter + " \t\r\n\x1a"
    repeated = sheet.header if sheet.width > 1 and not "".join(sheet.header or []).isdigit() else []
    header = delimiter.join(repeated or [])
    unread: deque[str] = deque()  # lines that a quote which never closed had swallowed
    number = 0
    try:
        while text := unread.popleft() if unread else file.readline():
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
                    damage.found(
                        f"{sheet.path}, line {line}: a quoted cell does not close properly "
                        f"({error})."
                    )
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
                    f"{sheet.path}, line {line}: expected {sheet.width} cells split by "
                    f"{delimiter!r}, but found {width}."
                )
    except GZIP_ERRORS as error:
        damage.found(f"{sheet.path}: the gzip data breaks off after line {number} ({error}).")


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
