"""Columns of images, sounds and texts. A cell holds a file's bytes, or says where the file is."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from ...elements.image_files import BadImage
from ..chunks import IMAGES, MEDIA, NAME, Chunk, as_lists
from ..log import Log
from ..options import Options
from . import images, sounds
from .images import Decoder
from .urls import Downloads, is_url

_ELSEWHERE = b"@"  # begins a cell that is a path or a URL. No format that is read begins so.

Value = TypeVar("Value")
Number = TypeVar("Number", int, np.ndarray)


class ImageDetails(NamedTuple, Generic[Number]):
    """The numbers that are kept of one image, or an array of each for many."""

    height: Number  # when upright, and before any resizing
    width: Number
    channels: Number  # 1 or 3, not counting alpha
    is_jpeg: Number
    is_translucent: Number
    bits: Number  # of one value
    decoder: Number  # a `Decoder`


def details(name: str) -> str:
    """The hidden column that `opened` adds: `ImageDetails`, or a sound's samples and channels."""
    return f"\x1fdetails of {name}"


def image_details(frame: pl.DataFrame, name: str) -> ImageDetails[np.ndarray]:
    return ImageDetails(*frame[details(name)].to_numpy().T)


def file_cells(folder: Path, names: list[str]) -> pl.Series:
    """Cells for URLs, and for paths in `folder` that hold wherever the user moves to."""
    start = os.path.join(folder.absolute(), "")
    whole = (name if is_url(name) or os.path.isabs(name) else start + name for name in names)
    # As bytes, because a path need not be UTF-8.
    return pl.Series([_ELSEWHERE + os.fsencode(name) for name in whole], dtype=pl.Binary)


def content(cell: bytes) -> str | bytes:
    """The path or URL that a cell gives, or the bytes that it holds."""
    return os.fsdecode(cell[1:]) if cell.startswith(_ELSEWHERE) else cell


def media_in(chunk: Chunk) -> list[str]:
    return [name for name, kind in chunk.kinds.items() if kind.role in MEDIA]


def fetched(chunk: Chunk, downloads: Downloads, log: Log) -> Chunk:
    """With the bytes behind each URL in its place."""
    for name in media_in(chunk):
        if not has_urls(chunk.cells(name)):
            continue
        cells = chunk.cells(name).to_list()
        urls = {row: url for row, url in enumerate(map(str, map(content, cells))) if is_url(url)}
        replies = downloads.get(urls.values())
        faults = {}
        for row, url in urls.items():
            reply = replies[url]
            if isinstance(reply, str):  # which says why there are no bytes
                faults[row] = f"{chunk.place(row, name)}: cannot fetch {url!r} ({reply})."
            else:
                cells[row] = reply
        chunk = chunk.having([pl.Series(name, cells, pl.Binary)]).without(faults, log)
    return chunk


def has_urls(cells: pl.Series) -> bool:
    """Paths are absolute, so a cell that goes on as `http` does is a URL."""
    return any(cells.bin.starts_with(_ELSEWHERE + start).any() for start in (b"ht", b"HT", b"Ht"))


def opened(chunk: Chunk, names: list[str], options: Options, log: Log) -> Chunk:
    """With texts and sounds read, and with the `details` of images and sounds."""
    for name in names:
        role = chunk.kinds[name].role
        if role == "text":
            chunk, texts = _read_each(chunk, name, partial(_text, options.encoding), log)
            chunk = chunk.having([pl.Series(name, texts, pl.String)])
        elif role == "sound":
            chunk, clips = _read_each(chunk, name, sounds.read, log)
            chunk = _with_sounds(chunk, name, clips) if clips else chunk
        else:
            describe = partial(_image, role, _is_made_grey(name, options), options, log)
            chunk, rows = _read_each(chunk, name, describe, log)
            chunk = chunk.having([pl.Series(details(name), np.array(rows, np.int32))])
        if not len(chunk.frame):
            return chunk
    return _with_fitting_masks(chunk, bool(options.shape), log)


def _read_each(
    chunk: Chunk, name: str, read: Callable[[str | bytes], Value], log: Log
) -> tuple[Chunk, list[Value]]:
    """The rows whose file can be read, and what `read` makes of each."""
    values, faults = [], {}
    for row, cell in enumerate(chunk.cells(name).fill_null(b"").to_list()):
        try:
            values.append(read(content(cell)))
        except (BadImage, OSError, RuntimeError, ValueError) as error:
            called = content(cell) if cell.startswith(_ELSEWHERE) else chunk.frame[NAME][row]
            faults[row] = f"{chunk.place(row, name)}: {called!r} {_reason(error)}."
    return chunk.without(faults, log), values


def _reason(error: Exception) -> str:
    if isinstance(error, BadImage):
        return str(error)
    if isinstance(error, UnicodeError):
        return "is not text in this encoding. Pass its own, such as encoding='cp1252'"
    reason = getattr(error, "error_string", None) or getattr(error, "strerror", error)
    return f"cannot be read: {str(reason).rstrip('.')}"


def _is_made_grey(name: str, options: Options) -> bool:
    """Whether `like=` or `shape=` gives a column of images one channel."""
    if options.like and name in options.like.by_name:
        return options.like.by_name[name].shape[2:] == (1,)
    return len(options.shape or ()) == 3 and options.image_shape[2] == 1


def _image(
    role: str, is_made_grey: bool, options: Options, log: Log, image: str | bytes
) -> ImageDetails[int]:
    header = images.header(image)
    if header.pages > 1:
        called = image if isinstance(image, str) else "an image"
        log.warn(f"Left out all but the first page of {called} ({header.pages} pages).")
    size = header.height, header.width
    is_resized = bool(options.shape) and options.image_shape[:2] != size
    is_plain = header.is_plain_grey_png if role == "mask" else header.is_plain
    if not is_plain or (header.is_cmyk and is_made_grey):
        decoder = Decoder.PILLOW
    elif isinstance(image, str):
        decoder = Decoder.FILE_RESIZED if is_resized else Decoder.FILE
    else:
        decoder = Decoder.BYTES_RESIZED if is_resized else Decoder.BYTES
    return ImageDetails(
        *size, header.channels, header.is_jpeg, header.is_translucent, header.bits, decoder
    )


def _text(encoding: str | None, file: str | bytes) -> str:
    with open(file, "rb", buffering=0) as text:
        return text.read().decode(encoding or "utf-8").removeprefix("\ufeff")


def _with_sounds(chunk: Chunk, name: str, clips: list[sounds.Sound]) -> Chunk:
    arrays = [clip.samples for clip in clips]
    samples = pl.Series(name, np.concatenate(arrays, axis=None))
    columns = [
        as_lists(samples, [array.size for array in arrays]),
        pl.Series(details(name), np.array([array.shape for array in arrays])),
        pl.Series("sample_rate", [clip.rate for clip in clips], pl.Int64),
    ]
    return chunk.having(columns)


def _with_fitting_masks(chunk: Chunk, are_resized: bool, log: Log) -> Chunk:
    """A mask has its image's size; or, if both are to be resized, about its proportions."""
    if not {details("image"), details("mask")} <= set(chunk.frame.columns):
        return chunk
    image, mask = (chunk.frame[details(name)].to_numpy()[:, :2] for name in IMAGES)
    taller, wider = (mask / image).T
    fits = np.isclose(taller, wider, rtol=0.1) if are_resized else (image == mask).all(axis=1)
    faults = {
        row: f"{chunk.place(row, 'mask')}: the mask of {chunk.frame[NAME][row]!r} has the size "
        f"{mask[row].tolist()}, but the image has {image[row].tolist()}."
        for row in np.flatnonzero(~fits).tolist()
    }
    return chunk.without(faults, log)


def in_steps(chunk: Chunk, rows: int) -> list[Chunk]:
    return [replace(chunk, frame=frame) for frame in chunk.frame.iter_slices(rows)]
