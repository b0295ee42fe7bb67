"""Image files without their metadata."""

import struct

import numpy as np

_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # a JPEG's segments, but for JFIF's and Adobe's


def bare_jpeg(data: bytes) -> bytes:
    """The same pixels, without what says where, when and with what the photo was taken."""
    kept, at = [data[:2]], 2
    while data[at + 1] != 0xDA:  # from segment to segment, until the pixels begin
        is_padding = data[at] != 0xFF or data[at + 1] == 0xFF
        end = at + 1 if is_padding else at + 2 + struct.unpack_from(">H", data, at + 2)[0]
        if not is_padding and data[at + 1] not in _METADATA:
            kept.append(data[at:end])
        at = end
    # A phone may add a second picture, or a film, with metadata of its own.
    return b"".join([*kept, memoryview(data)[at : _end_of_picture(data, at)]])


def _end_of_picture(data: bytes, start: int) -> int:
    """Just past the first end marker. NumPy finds it several times as fast as `bytes.find`."""
    codes = np.frombuffer(data, np.uint8, offset=start)
    is_marker = (codes[:-1] == 0xFF) & (codes[1:] == 0xD9)
    return start + int(is_marker.argmax()) + 2 if is_marker.any() else len(data)


def bare_png(data: bytes) -> bytes:
    kept, at = [data[:8]], 8
    while at + 12 <= len(data) and kept[-1][4:8] != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind.isupper():  # which marks the parts that the pixels need
            kept.append(data[at : at + size + 12])
        at += size + 12
    return b"".join(kept)
