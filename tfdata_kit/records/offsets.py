"""Where records begin in an uncompressed TFRecord file."""

import mmap
import struct
from collections.abc import Iterable
from pathlib import Path

from .framing import FRAME_BYTES

_LENGTH = struct.Struct("<Q")


def record_offsets(path: Path, numbers: Iterable[int]) -> list[int]:
    """The offsets of these records, which are in rising order. Only the lengths are read."""
    offsets = []
    offset = reached = 0
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for number in numbers:
            for _ in range(number - reached):
                offset += _LENGTH.unpack_from(data, offset)[0] + FRAME_BYTES
            offsets.append(offset)
            reached = number
    return offsets
