"""Where records begin in an uncompressed TFRecord file."""

from collections.abc import Iterable
from pathlib import Path

from .framing import FRAME_BYTES

_LENGTH_BYTES = 8


def record_offsets(path: Path, numbers: Iterable[int]) -> list[int]:
    """The offsets of these records, which are in rising order. Only the lengths are read."""
    offsets = []
    offset = reached = 0
    with open(path, "rb") as file:
        for number in numbers:
            for _ in range(number - reached):
                file.seek(offset)
                offset += int.from_bytes(file.read(_LENGTH_BYTES), "little") + FRAME_BYTES
            offsets.append(offset)
            reached = number
    return offsets
