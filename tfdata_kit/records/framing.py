"""The TFRecord container, read and written without TensorFlow.

A record is an 8-byte length, its 4-byte checksum, the data, and the data's 4-byte checksum.
Compression wraps the whole file, so offsets count the bytes after decompression.
"""

import mmap
import struct
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from google_crc32c import value as crc32c

from ..errors import KitError
from ..file_types import file_type
from ..paths import not_data

MAX_RECORD_BYTES = 256 << 20
_BLOCK_BYTES = 4 << 20
_STEP = 1 << 16  # bytes inflated, or searched for a header, at a time
_HEADER, _FOOTER = struct.Struct("<QI"), struct.Struct("<I")
FRAME_BYTES = _HEADER.size + _FOOTER.size  # what a record takes beyond its data
_WINDOW_BITS = {"GZIP": 31, "ZLIB": 15}
_GZIP_START = b"\x1f\x8b\x08"
_EMPTY_THEN_GZIP = bytes(8) + _GZIP_START  # an empty file's checksum and size, then the next file


@dataclass(frozen=True)
class Shard:
    """One TFRecord file and the number of good records in it."""

    path: Path
    compression: str
    records: int


@dataclass(frozen=True)
class Block:
    """Good records that follow one another, with the number and offset of the first."""

    records: list[bytes]
    record: int
    offset: int

    def place(self, row: int) -> tuple[int, int]:
        """The number and the offset of one of them."""
        bytes_before = FRAME_BYTES * row + sum(map(len, self.records[:row]))
        return self.record + row, self.offset + bytes_before


@dataclass(frozen=True)
class Damage:
    """A place where a file cannot be read. Records count from 0, a damaged stretch as one."""

    file: Path
    record: int
    offset: int
    kind: str  # "cut short", "corrupted", "too large", "not an Example" or "not a TFRecord"
    detail: str
    good_before: int = 0
    good_after: int | None = None  # known once the whole file has been read

    def __str__(self) -> str:
        if self.kind == "not a TFRecord":
            return self.detail
        after = "" if self.good_after is None else f", {self.good_after:,} after"
        return (
            f"{self.file}, record {self.record} at offset {self.offset}: {self.kind} "
            f"({self.detail}). Good records: {self.good_before:,} before{after}."
        )


def sniff(path: Path) -> str | None:
    """The compression of a TFRecord file ("", "GZIP" or "ZLIB"), or None for any other file.

    >>> sniff(kit.sample("val.tfrecords")), sniff(kit.sample("val.csv"))
    ('', None)
    """
    compression, head = _head(path)
    if _is_header(head, 0):
        return compression
    if file_type(head):
        return None
    return compression if _has_damaged_start(head) else None


def _has_damaged_start(head: bytes) -> bool:
    """Whether bytes that begin with no sound header still look like records."""
    low_half, high_half = head[:4], head[4:8]  # of the first record's length
    has_small_length = any(low_half) and 0 in low_half and not any(high_half)
    # The file ends inside its header, or goes on with the first byte of every Example.
    if has_small_length and head[_HEADER.size : _HEADER.size + 1] in (b"", b"\n"):
        return True
    if len(head) > FRAME_BYTES:  # it may be a single record, whose data is sound
        data, footer = head[_HEADER.size : -_FOOTER.size], head[-_FOOTER.size :]
        if _masked(crc32c(data)) == _FOOTER.unpack(footer)[0]:
            return True
    return _find_header(head, 0) is not None


def compression_of(path: Path) -> str:
    """Like `sniff`, but any other file raises a KitError that calls it what it is."""
    if (compression := sniff(path)) is not None:
        return compression
    if message := not_data(path):
        raise KitError(message)
    compression, head = _head(path)
    if not head:
        raise KitError(f"{path} is empty or cut short: its {compression} stream holds no records.")
    if kind := file_type(head):
        what = kind.description + (" that is compressed twice" if kind.name == "gzip" else "")
    elif 0 in head[:4096]:
        what = "binary data with no record header in its first 4 MiB"
    elif any(mark in head[:4096] for mark in b",;|\t"):
        what = "a CSV or other delimited text (kit.load reads those)"
    else:
        what = "text"
    wrapped = f"{compression}-compressed, and inside is " if compression else ""
    raise KitError(f"{path} is not a TFRecord file. It is {wrapped}{what}.")


def stops_early(path: Path, compression: str) -> bool:
    """Whether TensorFlow would read only a part of compressed files that were joined end to end.

    It stops after the first ZLIB file, and at a gzip file that is empty.
    """
    if not compression:
        return False
    with open(path, "rb") as file, suppress(zlib.error):
        if compression == "GZIP":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return data.find(_EMPTY_THEN_GZIP) >= 0
        inflater = zlib.decompressobj()
        while not inflater.eof and (chunk := file.read(_STEP // 4)):
            inflater.decompress(chunk)
        return inflater.eof and bool(inflater.unused_data or file.read(1))
    return False


def read(
    path: Path, compression: str, advance: Callable[[int], object] = lambda size: None
) -> Iterator[Block | Damage]:
    """Every good record of a file in blocks, with each damaged place in between.

    Both checksums of each record are verified. `advance` is told of the file's bytes as they pass.

    >>> sum(len(block.records) for block in read(kit.sample("val.tfrecords"), ""))
    1000
    """
    with closing(_chunks(path, compression, advance)) as chunks:
        window = _Window(chunks)
        number = good = 0
        while window.fill(_BLOCK_BYTES):
            offset = window.offset
            if window.fill(_HEADER.size) and _is_header(window.data, window.at):
                length = _HEADER.unpack_from(window.data, window.at)[0]
                if length <= MAX_RECORD_BYTES:  # a record may be larger than a block
                    window.fill(length + FRAME_BYTES)
            if records := window.take_records():
                yield Block(records, number, offset)
                number, good = number + len(records), good + len(records)
            else:
                yield Damage(path, number, offset, *window.pass_damage(), good_before=good)
                number += 1
        if window.failure:
            yield Damage(path, number, window.offset, *window.failure, good_before=good)


def write(path: Path, records: Iterable[bytes], compression: str) -> None:
    """As `tf.io.TFRecordWriter` does."""
    with open(path, "wb", buffering=_STEP) as file:
        if not compression:
            file.writelines(map(_framed, records))
            return
        deflater = zlib.compressobj(wbits=_WINDOW_BITS[compression])
        file.writelines(deflater.compress(_framed(record)) for record in records)
        file.write(deflater.flush())


def _framed(record: bytes) -> bytes:
    return b"".join([_header(len(record)), record, _FOOTER.pack(_masked(crc32c(record)))])


@lru_cache(1024)
def _header(length: int) -> bytes:
    return _HEADER.pack(length, _masked(crc32c(length.to_bytes(8, "little"))))


class _Fault(NamedTuple):
    """The `kind` and `detail` of a `Damage`."""

    kind: str
    detail: str


class _Window:
    """The part of a stream that is in memory, and a position in it."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = chunks
        self.data = b""
        self.start = 0  # where `data` begins in the stream
        self.at = 0  # the position in `data`
        self.failure: _Fault | None = None  # how decompression ended, if badly

    @property
    def offset(self) -> int:
        return self.start + self.at

    def fill(self, size: int) -> int:
        """Hold `size` bytes past the position if the stream has them. Returns how many it holds."""
        available, parts = len(self.data) - self.at, []
        try:
            while available < size and (chunk := next(self.chunks, b"")):
                parts.append(chunk)
                available += len(chunk)
        except EOFError:
            self.failure = _Fault("cut short", "the compressed stream has no end")
        except zlib.error as error:
            reason = str(error).rpartition(": ")[2]
            self.failure = _Fault("corrupted", f"decompression stops: {reason}")
        if parts:
            self.data = b"".join([self.data[self.at :], *parts])
            self.start += self.at
            self.at = 0
        return available

    def take_records(self) -> list[bytes]:
        """The good records from the position on, up to the first that is bad or not all here."""
        # This loop runs once for every record, so it works on local names and literal sizes.
        data, at, size = self.data, self.at, len(self.data)
        header, footer = _HEADER.unpack_from, _FOOTER.unpack_from
        records = []
        verified = set()  # records of one length have one header, which is checked once
        while at + 16 <= size:
            fields = header(data, at)  # the length, and its checksum
            end = at + 12 + fields[0]
            if fields not in verified:
                if fields[0] > MAX_RECORD_BYTES or not _is_header(data, at):
                    break
                verified.add(fields)
            if end + 4 > size:
                break
            record = data[at + 12 : end]
            if _masked(crc32c(record)) != footer(data, end)[0]:
                break
            records.append(record)
            at = end + 4
        self.at = at
        return records

    def pass_damage(self) -> _Fault:
        """Move from a bad record to the next header, and say what was wrong."""
        available, offset = self.fill(_HEADER.size), self.offset
        if available < _HEADER.size:
            self.at += available
            return self._early_end(f"the file ends {available} bytes into a 12-byte header")
        length = _HEADER.unpack_from(self.data, self.at)[0]
        if not _is_header(self.data, self.at):
            self._seek_header()
            lost = self.offset - offset
            detail = f"the header fails its checksum; {lost:,} bytes are unreadable"
            return _Fault("corrupted", detail)
        if length > MAX_RECORD_BYTES:
            self._seek_header()
            detail = f"{length:,} bytes; the limit is {MAX_RECORD_BYTES >> 20} MiB"
            return _Fault("too large", detail)
        size = length + FRAME_BYTES
        available = self.fill(size + _HEADER.size)
        # The length is believed only if the file ends, or a record begins, where it says.
        if available == size or _is_header(self.data, self.at + size):
            self.at += size
        elif not self._seek_header() and available < size:
            return self._early_end(f"the file ends {available:,} bytes into a record of {size:,}")
        return _Fault("corrupted", "the data fails its checksum")

    def _early_end(self, detail: str) -> _Fault:
        """The fault of a stream that ends too soon, unless corrupt compression is what ended it."""
        failure, self.failure = self.failure, None  # so that `read` does not report it again
        return failure if failure and failure.kind == "corrupted" else _Fault("cut short", detail)

    def _seek_header(self) -> bool:
        """Move to the next sound header, or to the end. Returns whether there was one."""
        self.at += 1
        while self.fill(_STEP) >= _HEADER.size:
            if (place := _find_header(self.data, self.at)) is not None:
                self.at = place
                return True
            self.at = len(self.data) - (_HEADER.size - 1)  # a header may straddle the end
        self.at = len(self.data)
        return False


def _chunks(
    path: Path, compression: str, advance: Callable[[int], object]
) -> Generator[bytes, None, None]:
    """A file's bytes, decompressed. All that can be had comes before an EOFError or zlib.error."""
    with open(path, "rb") as file:
        if not compression:
            while data := file.read(_BLOCK_BYTES):
                advance(len(data))
                yield data
            return
        inflater = zlib.decompressobj(_WINDOW_BITS[compression])
        while data := file.read(_STEP // 4):
            advance(len(data))
            while data:
                if inflater.eof:  # gzip files may be joined end to end
                    inflater = zlib.decompressobj(_WINDOW_BITS[compression])
                before = inflater.copy()
                try:
                    chunk = inflater.decompress(data)
                except zlib.error:  # go over it again bytewise, to keep what precedes the fault
                    yield from filter(None, (before.decompress(bytes([byte])) for byte in data))
                    raise
                data = inflater.unused_data
                if chunk:
                    yield chunk
        if not inflater.eof:
            raise EOFError


def _head(path: Path) -> tuple[str, bytes]:
    """A file's compression, and its first bytes after decompression."""
    with open(path, "rb") as file:
        head = file.read(_BLOCK_BYTES)
    # A record of 35,615 bytes begins like gzip, so a sound header decides first.
    if _is_header(head, 0):
        return "", head
    compression = "GZIP" if head.startswith(_GZIP_START) else "ZLIB"
    if head[:64].isascii():  # text may begin with zlib's two-byte mark
        return "", head
    with suppress(zlib.error):
        if compression == "GZIP" or zlib.decompressobj().decompress(head[:4096], 1):
            with closing(_chunks(path, compression, lambda size: None)) as chunks:
                window = _Window(chunks)
                window.fill(_BLOCK_BYTES)
                return compression, window.data
    return "", head


def _masked(crc: int) -> int:
    """A checksum as TFRecord stores it: rotated, and with a constant added."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _is_header(data: bytes, at: int) -> bool:
    length = int.from_bytes(data[at : at + 8], "little")
    return data[at : at + _HEADER.size] == _header(length)


def _find_header(data: bytes, start: int) -> int | None:
    """The first sound header at or after `start`. Only lengths under 4 GiB are looked for."""
    end = len(data) - _HEADER.size + 1  # of the places that have room for a header
    for at in range(start, end, _STEP):
        places = min(_STEP, end - at)
        words = np.ndarray(places + 8, "<u4", data, at, strides=(1,))  # one begins at every byte
        # A header is three words: the length's low half, its high half, and the checksum.
        high_halves, checksums = words[4:-4], words[8:]
        candidates = np.flatnonzero((high_halves == 0) & (checksums != 0))
        for place in candidates.tolist():
            if _is_header(data, at + place):
                return at + place
    return None
