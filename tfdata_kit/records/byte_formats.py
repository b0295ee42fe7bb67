"""What the bytes in a `bytes_list` are: text, an image, a sound, a serialized tensor, or raw.

Image headers are unpacked here, as opening each value in Pillow would cost more than the survey.
"""

import math
import re
import struct
from collections import Counter
from typing import NamedTuple

from google.protobuf.message import DecodeError

from ..file_types import file_type
from .messages import MESSAGES

_TENSOR = b"\x08"  # a serialized tensor begins with the tag of its dtype
_SHAPE_TAG = 0x12  # its third byte, after that tag and the dtype
_FIRST_BYTES = (b"\x89", b"\xff", b"RIFF", _TENSOR)  # a quick sieve: most values are none of these
_PNG_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # by colour type
_PNG_PALETTE = 3
_PNG_HEADER_AT = 16  # past the signature, and the length and name of the first chunk
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the segments that state the size
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_DTYPES = {  # TensorFlow's DataType numbers, with the bytes a value takes
    1: ("float32", 4), 2: ("float64", 8), 3: ("int32", 4), 4: ("uint8", 1), 5: ("int16", 2),
    6: ("int8", 1), 7: ("string", 0), 8: ("complex64", 8), 9: ("int64", 8), 10: ("bool", 1),
    14: ("bfloat16", 2), 17: ("uint16", 2), 18: ("complex128", 16), 19: ("float16", 2),
    22: ("uint32", 4), 23: ("uint64", 8),
}  # fmt: skip


class ByteFormat(NamedTuple):
    """A format, and the dtype and shape that its header states."""

    format: str  # "text", "PNG", "JPEG", "WAV", "tensor" or "raw"
    dtype: str | None = None
    shape: tuple[int, ...] | None = None
    is_cmyk: bool = False  # a JPEG for print, which decodes to three channels


def identify(values: list[bytes]) -> Counter[ByteFormat]:
    """How many of the values have each format. Only headers are read; nothing is decoded."""
    counts: Counter[ByteFormat] = Counter()
    plain = []
    for value in values:
        if value.startswith(_FIRST_BYTES) and (content := from_header(value)):
            counts[content] += 1
        else:
            plain.append(value)
    if plain:
        counts[ByteFormat("text" if _is_text(b"\n".join(plain)) else "raw")] = len(plain)
    return counts


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return not _CONTROL.search(data)


def from_header(value: bytes) -> ByteFormat | None:
    kind = file_type(value)
    try:
        match kind and kind.name:
            case "PNG":
                return _png(value)
            case "JPEG":
                return _jpeg(value)
            case "WAV":
                return ByteFormat("WAV")
        return _tensor(value) if value.startswith(_TENSOR) else None
    except (struct.error, LookupError, DecodeError):
        return None


def _png(value: bytes) -> ByteFormat:
    width, height, bits, colour = struct.unpack_from(">IIBB", value, _PNG_HEADER_AT)
    channels = _PNG_CHANNELS[colour]
    if colour == _PNG_PALETTE and b"tRNS" in value[: value.find(b"IDAT")]:  # with transparency
        channels = 4
    return ByteFormat("PNG", "uint16" if bits == 16 else "uint8", (height, width, channels))


def _jpeg(value: bytes) -> ByteFormat | None:
    at = 2  # from segment to segment: each is 0xFF, a marker, and a length that counts itself
    while value[at] == 0xFF:
        marker = value[at + 1]
        if marker in _JPEG_FRAMES:
            height, width, components = struct.unpack_from(">HHB", value, at + 5)
            shape = height, width, 1 if components == 1 else 3
            return ByteFormat("JPEG", "uint8", shape, is_cmyk=components == 4)
        if marker == 0xFF:  # padding
            at += 1
        else:
            at += 2 + struct.unpack_from(">H", value, at + 2)[0]
    return None


def _tensor(value: bytes) -> ByteFormat | None:
    if value[2] != _SHAPE_TAG:
        return None
    tensor = MESSAGES["Tensor"].FromString(value)
    dtype, item_bytes = _DTYPES[tensor.dtype]
    shape = [dim.size for dim in tensor.shape.dim]
    size, stored = math.prod(shape), len(tensor.content)
    # Strings, and the lone values of `tf.make_tensor_proto`, are kept in typed fields instead.
    has_its_values = stored == size * item_bytes or (size == 1 and not stored)
    if min(shape, default=0) >= 0 and has_its_values:
        return ByteFormat("tensor", dtype, tuple(shape))
    return None
