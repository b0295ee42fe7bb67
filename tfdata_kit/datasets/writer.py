"""TFRecord files written a block at a time, which is several times faster than record by record."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from google_crc32c import value as crc32c

_WINDOW_BITS = {"GZIP": 31, "ZLIB": 15}


class ShardWriter:
    """Fills files with so many records each, one file after another."""

    def __init__(self, paths: Sequence[Path], counts: Iterable[int], compression: str) -> None:
        self.record_bytes = [0] * len(paths)
        self._paths, self._room, self._compression = paths, list(counts), compression
        self._at = 0
        self._packer: Any = None

    def write(self, records: list[bytes]) -> None:
        while records:
            room = self._room[self._at]
            taken, records = records[:room], records[room:]
            data = framed(taken)
            if self._compression:
                bits = _WINDOW_BITS[self._compression]
                self._packer = self._packer or zlib.compressobj(wbits=bits)
                data = self._packer.compress(data)
                data += self._packer.flush() if len(taken) == room else b""
            with open(self._paths[self._at], "ab") as file:
                file.write(data)
            self.record_bytes[self._at] += sum(map(len, taken))
            self._room[self._at] -= len(taken)
            if len(taken) == room:
                self._at, self._packer = self._at + 1, None


def framed(records: list[bytes]) -> bytes:
    """Each record between its header and its checksum."""
    headers = map(_header, map(len, records))
    return b"".join(chain.from_iterable(zip(headers, records, _checksums(records), strict=True)))


@lru_cache(maxsize=4096)
def _header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + _checksums([packed])[0]


def _checksums(parts: list[bytes]) -> list[bytes]:
    crc = np.fromiter(map(crc32c, parts), np.uint32, len(parts))
    return ((crc >> 15 | crc << 17) + np.uint32(0xA282EAD8)).astype("<u4").view("V4").tolist()
