"""What a file is, told from its first bytes."""

import re
from typing import NamedTuple

HEAD_BYTES = 512  # enough for every signature


class FileType(NamedTuple):
    name: str
    description: str  # completes "The file is ..."
    signature: bytes  # a pattern that its first bytes match
    is_image: bool = False


_TYPES = [
    FileType("PNG", "a PNG image", rb"\x89PNG\r\n\x1a\n", True),
    FileType("JPEG", "a JPEG image", rb"\xff\xd8\xff[\xc0-\xfe]", True),
    FileType("GIF", "a GIF image", rb"GIF8[79]a", True),
    FileType("WebP", "a WebP image", rb"RIFF....WEBP", True),
    FileType("BMP", "a BMP image", rb"BM....\0\0\0\0....[\x0c\x28\x34\x38\x6c\x7c]\0\0\0", True),
    FileType("TIFF", "a TIFF image", rb"II\*\0(?!\0\0\0\0)|MM\0\*(?!\0\0\0\0)", True),
    FileType("JPEG 2000", "a JPEG 2000 image", rb"\0\0\0\x0cjP  ", True),
    FileType("AVIF", "an AVIF image", rb"....ftypavi[fs]", True),
    FileType("HEIC", "a HEIC photo", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", True),
    FileType("WAV", "a WAV sound", rb"RIFF....WAVE"),
    FileType("ZIP", "a ZIP or NPZ archive", rb"PK\x03\x04"),
    FileType("NPY", "one NumPy array", rb"\x93NUMPY"),
    FileType("IDX", "an IDX file", rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04](?!\0\0\0\0)"),
    FileType("Parquet", "a Parquet file", rb"PAR1[\0-\x1f]"),
    FileType("Feather", "an Arrow file", rb"ARROW1\0\0"),
    FileType("Arrow", "an Arrow file", rb"\xff{4}...\0[\x04-\x20]\0\0\0"),
    FileType("HDF5", "an HDF5 file", rb"\x89HDF"),
    FileType("XLS", "an Excel workbook", rb"\xd0\xcf\x11\xe0"),
    FileType("gzip", "gzip data", rb"\x1f\x8b\x08"),
    FileType("tar", "a tar archive", rb".{257}ustar[\0 ][0 ][0\0]"),
    FileType("LFS", "a Git LFS pointer", rb"version https://git-lfs"),
    FileType("HTML", "a web page", rb"(?i:\s*<(!doctype html|html))"),
    FileType("JSON lines", "JSON text", rb'(\xef\xbb\xbf)?\s*\{ *["}]'),
    FileType("JSON", "JSON text", rb"(\xef\xbb\xbf)?\s*(\[ *\{|[\[{]\r?\n)"),
]
# One pattern for all, since every record's bytes may be asked about. Group "t3" is `_TYPES[3]`.
_SIGNATURES = re.compile(
    b"|".join(b"(?P<t%d>%b)" % (number, kind.signature) for number, kind in enumerate(_TYPES)),
    re.DOTALL,
)


def file_type(head: bytes) -> FileType | None:
    """The type of a file that begins so. Plain text, TFRecords and raw bytes have no signature.

    >>> file_type(b"RIFF\\x24\\0\\0\\0WAVEfmt ").name, file_type(b"label,pixel0")
    ('WAV', None)
    """
    match = _SIGNATURES.match(head[:HEAD_BYTES])
    if not (match and match.lastgroup):
        return None
    return _TYPES[int(match.lastgroup.removeprefix("t"))]
