"""A record's content as a number, its *key*. Records with equal content have equal keys.

Dealing rests on these keys, so they must be the same on every machine and in every release. That
rules out Polars' own hash, and the output of any lossy decoder.
"""

import hashlib
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from ..elements.image_files import BadImage, opened, orientation, pixels_of, upright
from ..elements.masks import is_grey
from ..names import is_image_name, is_unnamed_index
from .cells import as_text, gaps, items, numerals, to_numbers
from .chunks import Chunk, Kind, in_threads
from .media import sounds
from .media.media import content
from .media.metadata import bare_jpeg
from .media.urls import Downloads, is_url

_LEAST_PICTURE = 64  # values, as in 8 x 8 pixels
_FEW_VALUES = 5
_FILES_AT_ONCE = 32  # for one thread
_START_OF_SCAN = b"\xff\xda"  # of a JPEG, where its headers end


def record_keys(
    stored: Chunk, named: Chunk, decimal: str | None, downloads: Downloads
) -> np.ndarray:
    """A record with a file or a picture is that alone. Any other is all of its values.

    `stored` is the chunk as its format gave it, and `named` is after `images=` and `shape=`.
    """
    if named.file_column:
        return _file_keys(named, named.file_column, downloads)
    for name, kind in named.kinds.items():
        if _is_picture(name, kind):
            pictures = np.ascontiguousarray(named.cells(name).to_numpy(), "<f4")
            return np.array([_bytes_key(picture.data) for picture in pictures], np.uint64)
    return _row_keys(stored, decimal)


def _is_picture(name: str, kind: Kind) -> bool:
    if kind.role != "array" or None in kind.shape:
        return kind.role == "pixels"
    is_large = np.prod(np.array(kind.shape)) >= _LEAST_PICTURE
    return bool(is_large) and (len(kind.shape) > 1 or is_image_name(name))


def mixed(keys: np.ndarray) -> np.ndarray:
    """Keys spread evenly over 64 bits, by the last steps of the SplitMix64 generator. 0 stays 0."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


# Files


def _file_keys(chunk: Chunk, name: str, downloads: Downloads) -> np.ndarray:
    kind, cells = chunk.kinds[name], chunk.cells(name)
    if cells.dtype != pl.Binary:  # a converted folder holds them decoded
        key_of = _samples_key if kind.role == "sound" else pixels_key
        inner = [side or 1 for side in kind.shape[1:]]
        arrays = (np.reshape(values, (-1, *inner)) for values in cells.to_numpy())
        return np.array(list(map(key_of, arrays)), np.uint64)

    def files_in(batch: pl.Series) -> list[str | bytes]:
        if chunk.unit == "record":  # a TFRecord holds its files, and never points to one
            return batch.to_list()
        files = list(map(content, batch))
        replies = downloads.get(file for file in files if isinstance(file, str) and is_url(file))
        fetched = {url: reply for url, reply in replies.items() if isinstance(reply, bytes)}
        return [fetched.get(file, file) if isinstance(file, str) else file for file in files]

    cells = cells.fill_null(b"")
    batches = (cells.slice(start, _FILES_AT_ONCE) for start in range(0, len(cells), _FILES_AT_ONCE))
    keys = in_threads(
        lambda files: [_file_key(kind, file) for file in files], map(files_in, batches)
    )
    return np.array([key for batch in keys for key in batch], np.uint64)


def _file_key(kind: Kind, file: str | bytes) -> int:
    try:
        data = Path(file).read_bytes() if isinstance(file, str) else file
        if kind.role == "image":
            return image_key(data)
        if kind.role == "sound":
            return _sound_key(data)
        return _bytes_key(data.removeprefix(b"\xef\xbb\xbf").strip())
    except (BadImage, OSError, RuntimeError, ValueError):
        return _bytes_key(os.fsencode(file))  # whoever opens it next names the damage


def image_key(data: bytes, pixels: np.ndarray | None = None) -> int:
    """A JPEG is its compressed pixels, and any other image its `pixels`. Metadata never counts."""
    if data.startswith(b"\xff\xd8"):
        try:
            return _bytes_key(bare_jpeg(data).partition(_START_OF_SCAN)[2])
        except (IndexError, struct.error):
            raise BadImage("cannot be read: its header is damaged") from None
    if pixels is None:
        with opened(data) as picture:
            pixels = pixels_of(upright(picture, orientation(picture)))
    return pixels_key(pixels)


def pixels_key(pixels: np.ndarray) -> int:
    """The same whether a grey image has one channel or three, and with or without a solid alpha."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() == 255:
        pixels = pixels[..., :3]
    # A few rows are tried first, since they show most colour images at once.
    if pixels.shape[2] == 3 and is_grey(pixels[::8]) and is_grey(pixels):
        pixels = pixels[..., :1]
    values = pixels if pixels.dtype == np.uint8 else pixels.astype("<f4")
    return _bytes_key(f"{pixels.shape}".encode() + values.tobytes())


def _sound_key(data: bytes) -> int:
    if not data.startswith((b"RIFF", b"RF64", b"fLaC")):  # and so is lossy
        return _bytes_key(data)
    return _samples_key(sounds.read(data).samples)


def _samples_key(samples: np.ndarray) -> int:
    """Of the channels' mean, since a mono sound is repeated where others are stereo."""
    return _bytes_key(samples.mean(axis=1).astype("<f4").tobytes())


def _bytes_key(data: bytes | memoryview) -> int:
    return int.from_bytes(hashlib.sha1(data, usedforsecurity=False).digest()[:8])


# Rows


def _row_keys(chunk: Chunk, decimal: str | None) -> np.ndarray:
    """The sum of the cells' keys, so that neither the order of columns nor their names count.

    That would make 0,1,0 the same as 1,0,0. So in a row of a few values that mostly repeat, each is
    weighted by its column's name.
    """
    stored_names = {name: kind.stored_as or name for name, kind in chunk.kinds.items()}
    every = stored_names.values()
    names = [name for name in chunk.kinds if not is_unnamed_index(stored_names[name], every)]
    by_column = in_threads(lambda name: cell_keys(chunk.cells(name), decimal), names)
    cells = np.column_stack(list(by_column))
    in_order = np.sort(cells, axis=1)
    different = np.count_nonzero(np.diff(in_order, axis=1, prepend=np.uint64(0)), axis=1)
    mostly_repeat = 2 * different <= np.count_nonzero(cells, axis=1)
    weights = _text_keys([stored_names[name].casefold() for name in names]) | np.uint64(1)
    cells[mostly_repeat & (different <= _FEW_VALUES)] *= weights
    return cells.sum(axis=1)


def cell_keys(cells: pl.Series, decimal: str | None) -> np.ndarray:
    """A key for each cell that does not depend on its column's type. A missing value has 0.

    So "7", 7 and 7.0 are equal, as are "True" and 1, and "a;b" and the list ["a", "b"].
    """
    if cells.dtype == pl.Array:
        cells = cells.arr.to_list()
    if cells.dtype in (pl.String, pl.Binary):
        cells = as_text(cells)
        if decimal:
            is_number = to_numbers(cells, "float64", decimal).is_not_null()
            cells = numerals(cells, decimal).zip_with(is_number, cells)
        cells = cells.str.replace_many([";", "|"], [",", ","])
    elif cells.dtype != pl.List:
        return _value_keys(cells)
    values, lengths = items(cells, ",", of_numbers=False)
    ends = np.cumsum(lengths)
    positions = np.arange(len(values)) - np.repeat(ends - lengths, lengths)
    weighted = _value_keys(values) * (mixed(positions.astype(np.uint64)) | np.uint64(1))
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weighted)])
    return totals[ends] - totals[ends - lengths]


def _value_keys(values: pl.Series) -> np.ndarray:
    if values.dtype not in (pl.String, pl.Binary):
        return _number_keys(values)
    texts = as_text(values).fill_null("")
    numbers = texts.cast(pl.Float64, strict=False)
    keys = _number_keys(numbers)
    is_word = numbers.is_null()
    if is_word.any():  # each different word is judged once
        words = texts.filter(is_word)
        distinct = words.unique()
        word_keys = pl.Series(_word_keys(distinct))
        keys[is_word.to_numpy()] = words.replace_strict(distinct, word_keys).to_numpy()
    return keys


def _word_keys(words: pl.Series) -> np.ndarray:
    words = words.str.strip_chars()
    numbers = to_numbers(words.str.to_lowercase().replace({"true": "1", "false": "0"}), "float64")
    is_text = numbers.is_null().to_numpy() & ~gaps(words)
    return np.where(is_text, _text_keys(words.to_list()), _number_keys(numbers))


def _number_keys(values: pl.Series) -> np.ndarray:
    """A fraction counts only as far as float32 holds it, since a source may have stored it so."""
    numbers = values.cast(pl.Float64).to_numpy()
    with np.errstate(over="ignore"):
        numbers = np.where(numbers == numbers.round(), numbers, numbers.astype(np.float32))
    bits = (numbers + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
    return np.where(np.isnan(numbers), np.uint64(0), mixed(~bits))


def _text_keys(texts: list[str]) -> np.ndarray:
    return mixed(np.array([zlib.crc32(text.encode()) + 1 for text in texts], np.uint64))
