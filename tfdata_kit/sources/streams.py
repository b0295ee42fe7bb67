"""A file's bytes or lines, whether or not it is gzipped."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import KitError

GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
MAX_ROW_BYTES = 32 << 20
_FIRST_BYTES = 1 << 20  # for those who want only the first rows, and not the damage far below


def open_bytes(path: Path) -> Any:
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else open(path, "rb")


def read_up_to(file: Any, size: int) -> bytes:
    """Up to `size` bytes, including all that precede a break in compressed data."""
    parts = []
    with suppress(EOFError):
        while size and (part := file.read1(min(size, 4 << 20))):
            parts.append(part)
            size -= len(part)
    return b"".join(parts)


def stretches(path: Path, encoding: str | None, size: int) -> Iterator[bytes]:
    """About `size` bytes of whole lines at a time, in UTF-8. Lines end in LF, CRLF or CR."""
    rest = b""
    for number, block in enumerate(_as_utf8(path, encoding, size)):
        if number == 0:
            block = block.removeprefix(codecs.BOM_UTF8)
        # A CR at the very end may be half of a CRLF.
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([rest, memoryview(block)[:end]])
            rest = block[end:]
        elif len(rest) > MAX_ROW_BYTES:
            raise KitError(f"{path} has a line longer than the limit of {MAX_ROW_BYTES >> 20} MiB.")
        else:
            rest += block
    if rest.rstrip(b"\x1a"):  # the mark with which old Windows programs end a file
        yield rest.rstrip(b"\x1a") + b"\n"


def not_utf8(path: Path, line: int) -> KitError:
    return KitError(
        f"{path}, line {line} is not UTF-8 text. Pass its encoding: Excel saves CSV as "
        "encoding='cp1252' in Western Europe and America, and Unicode text as encoding='utf-16'."
    )


def _as_utf8(path: Path, encoding: str | None, size: int) -> Iterator[bytes]:
    if encoding is None:
        yield from _blocks(path, size)
        return
    try:
        for text in codecs.iterdecode(_blocks(path, size), encoding):
            yield text.encode()
    except UnicodeError as error:
        raise KitError(f"{path} is not {encoding} text ({error}). Check encoding=.") from None


def _blocks(path: Path, size: int) -> Iterator[bytes]:
    with open_bytes(path) as file:
        step = min(size, _FIRST_BYTES)
        while block := read_up_to(file, step):
            yield block
            step = size
        file.read(1)  # raises again at the break that `read_up_to` stopped before
