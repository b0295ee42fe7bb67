"""A file's bytes or lines, whether or not it is gzipped."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from ....errors import KitError

GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
MAX_ROW_BYTES = 32 << 20
_FIRST_BYTES = 1 << 20  # for those who want only the first rows, and not the damage far below
# A run under this share of the size asked for is a file's end. A full one stays above it, even
# when text in UTF-32 has shrunk to a quarter of its bytes as UTF-8.
_SHORT_RUN = 1 / 8


def open_bytes(path: Path) -> BufferedIOBase:
    with open(path, "rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else open(path, "rb")


def read_up_to(file: BufferedIOBase, size: int) -> bytes:
    """Up to `size` bytes, including all that precede a break in compressed data."""
    parts = []
    with suppress(EOFError):
        while size and (part := file.read1(min(size, 4 << 20))):
            parts.append(part)
            size -= len(part)
    return b"".join(parts)


class Lines:
    """A file as runs of whole lines of about `size` bytes, in UTF-8. Lines end in LF, CRLF or CR.

    Gzip data that breaks off ends them, and `broken` then says how.
    """

    def __init__(self, path: Path, encoding: str | None, size: int) -> None:
        self._path, self._encoding, self._size = path, encoding, size
        self.broken = ""

    def __iter__(self) -> Iterator[bytes]:
        """A file's last few lines join the run before, since a row is judged by those around it."""
        runs = self._runs()
        held = next(runs, b"")
        for run in runs:
            if len(run) < self._size * _SHORT_RUN:
                held += run
            else:
                yield held
                held = run
        if held:
            yield held

    def _runs(self) -> Iterator[bytes]:
        rest = b""
        for number, data in enumerate(self._as_utf8()):
            if number == 0:
                data = data.removeprefix(codecs.BOM_UTF8)
            # A CR at the very end may be half of a CRLF.
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if end:
                yield b"".join([rest, memoryview(data)[:end]])
                rest = data[end:]
            elif len(rest) > MAX_ROW_BYTES:
                limit = f"the limit of {MAX_ROW_BYTES >> 20} MiB"
                raise KitError(f"{self._path} has a line longer than {limit}.")
            else:
                rest += data
        rest = rest.rstrip(b"\x1a")  # the mark with which old Windows programs end a file
        if rest and not self.broken:
            yield rest + b"\n"

    def damage(self, line: int) -> str:
        return f"{self._path}: the gzip data breaks off after line {line} ({self.broken})."

    def _as_utf8(self) -> Iterator[bytes]:
        if self._encoding is None:
            yield from self._bytes()
            return
        try:
            for text in codecs.iterdecode(self._bytes(), self._encoding):
                yield text.encode()
        except UnicodeError as error:
            message = f"{self._path} is not {self._encoding} text ({error}). Check encoding=."
            raise KitError(message) from None

    def _bytes(self) -> Iterator[bytes]:
        try:
            with open_bytes(self._path) as file:
                step = min(self._size, _FIRST_BYTES)
                while data := read_up_to(file, step):
                    yield data
                    step = self._size
                file.read(1)  # raises again at the break that `read_up_to` stopped before
        except GZIP_ERRORS as error:
            self.broken = str(error)


def decoded(data: bytes, path: Path, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + len((data[: error.start] + b".").splitlines()) - 1
        raise KitError(
            f"{path}, line {line} is not UTF-8 text. Pass its encoding: Excel saves CSV as "
            "encoding='cp1252' in Western Europe and America, and Unicode text as "
            "encoding='utf-16'."
        ) from None
