"""Image files without their metadata."""

import struct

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
    pixels, end, _ = data[at:].partition(b"\xff\xd9")
    return b"".join([*kept, pixels, end])


def bare_png(data: bytes) -> bytes:
    kept, at = [data[:8]], 8
    while at + 12 <= len(data) and kept[-1][4:8] != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind.isupper():  # which marks the parts that the pixels need
            kept.append(data[at : at + size + 12])
        at += size + 12
    return b"".join(kept)
