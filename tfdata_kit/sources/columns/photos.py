"""A column of image files, named by path or URL."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...errors import KitError, counted
from ..blocks import Photos
from ..image_files import BadImage, ImageFile, ImageInfo, Size, with_channels
from ..options import CHANNELS, Options
from ..plan import Column
from ..read_log import ReadLog, some_of
from ..tables import Chunk
from ..urls import Downloads, is_url
from .reader import ColumnReader, Faults

KEPT_BYTES = 256 << 20  # of checked images stay decoded, so that an epoch need not decode them
_SMALL = 512 * 512  # a larger image that is not resized is checked at an eighth of its size


class ImageFileReader(ColumnReader):
    """Gives each image as an `ImageFile`, unopened, for those who will look at only a few."""

    def __init__(self, name: str, options: Options, like: Column | None) -> None:
        super().__init__(name, like)
        self._downloads = Downloads(options)

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        """Cells become URLs and absolute paths, which hold wherever the user moves to."""
        cells = chunk.columns[self.name]
        cells = cells if cells.dtype == pl.Binary else cells.cast(pl.String).str.strip_chars()
        names = [os.fsdecode(cell or "") for cell in cells]
        folder = chunk.folder.absolute()
        whole = [name if is_url(name) else str(folder / name) for name in names]
        faults = {}
        for row, name in enumerate(names):
            if not name:
                place = chunk.place(row, self.name)
                faults[row] = f"{place}: expected an image's path or URL, found an empty cell."
        # As bytes, because a path need not be UTF-8.
        return pl.Series(list(map(os.fsencode, whole)), dtype=pl.Binary), faults

    def observe(self, chunk: Chunk) -> None:
        """Nothing is opened."""

    def settle(self, log: ReadLog) -> Column:
        return Column(self.name, "uint8", (None, None, None))

    def finish(self, stored: pl.Series) -> list[ImageFile] | Photos:
        names = list(map(os.fsdecode, stored))
        self._downloads.fetch(filter(is_url, names))
        return list(map(self._file, names))

    def _file(self, name: str) -> ImageFile:
        return self._downloads.file(name) if is_url(name) else ImageFile(name, name)


@dataclass(frozen=True)
class _CommonShape:
    """What holds all the images seen so far. A side is None where they differ."""

    width: int | None
    height: int | None
    channels: int
    bits: frozenset[int]

    @classmethod
    def of(cls, info: ImageInfo) -> "_CommonShape":
        channels = 4 if info.channels == 2 else info.channels  # grey with alpha becomes RGBA
        return cls(*info.size, channels, frozenset([info.bits]))

    def widened(self, info: ImageInfo) -> "_CommonShape":
        other = self.of(info)
        return _CommonShape(
            self.width if self.width == other.width else None,
            self.height if self.height == other.height else None,
            max(self.channels, other.channels),
            self.bits | other.bits,
        )


class PhotoReader(ImageFileReader):
    """Checks that images decode and learns their common shape; later, decodes them to it."""

    def __init__(self, name: str, options: Options, like: Column | None) -> None:
        super().__init__(name, options, like)
        if like and not (like.is_image and like.dtype in ("uint8", "float32")):
            raise self.like_error("an image file")
        asked = like.shape if like else tuple(options.shape or ())
        self._channels = asked[2] if len(asked) == 3 else None
        if len(asked) == 3 and self._channels not in CHANNELS:
            raise KitError(f"Images have 1, 3 or 4 channels, but shape= is {asked}.")
        self._size: Size | None = None  # to resize to
        if asked and asked[0] and asked[1]:
            self._size = int(asked[1]), int(asked[0])
        self._common: _CommonShape | None = None
        self._infos: dict[str, ImageInfo] = {}  # of the chunk in hand
        self._first_by_bits: dict[int, str] = {}  # an image of each depth, to name in a refusal
        self._with_pages: list[str] = []
        self._kept: dict[str, np.ndarray] = {}  # decoded images, by name
        self._room = KEPT_BYTES
        self.opened = 0
        self.fetched = 0

    def check(self, chunk: Chunk, log: ReadLog) -> tuple[pl.Series, Faults]:
        stored, faults = super().check(chunk, log)
        names = {row: os.fsdecode(name) for row, name in enumerate(stored) if row not in faults}
        distinct = list(dict.fromkeys(names.values()))
        urls = list(filter(is_url, distinct))
        self._downloads.fetch(urls)
        self.opened += len(distinct)
        self.fetched += len(urls)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            tried = pool.map(lambda name: self._check_image(name, log.rows_are_wanted), distinct)
            results = dict(zip(distinct, tried, strict=True))
        self._infos = {
            name: found for name, found in results.items() if isinstance(found, ImageInfo)
        }
        for row, name in names.items():
            if name not in self._infos:
                faults[row] = f"{chunk.place(row, self.name)}: {results[name]}."
            elif self._infos[name].pages > 1 and log.rows_are_wanted:
                self._with_pages.append(f"{name} ({self._infos[name].pages} pages)")
        return stored, faults

    def _check_image(self, name: str, wanted: bool) -> ImageInfo | str:
        """What the image is like, or why it cannot be read."""
        file = self._file(name)
        try:
            info = file.info()
            is_small = info.size[0] * info.size[1] <= _SMALL
            info = replace(info, size=self._size or info.size)
            if not wanted and self._common and self._common.widened(info) == self._common:
                return info  # damaged or not, it changes nothing
            keep = wanted and self._room > 0 and (self._size or is_small)
            # One that is not kept is decoded only to prove that it can be, so as small as may be.
            pixels = file.pixels(self._size) if keep else file.pixels(None, at_least=(1, 1))
        except BadImage as error:
            return str(error)
        if keep:
            self._kept[name] = pixels
            self._room -= pixels.nbytes
        return self._like_fault(name, info) or replace(info, channels=pixels.shape[2])

    def _like_fault(self, name: str, info: ImageInfo) -> str:
        if not self.like:
            return ""
        width, height = info.size
        sides = zip(self.like.shape, (height, width), strict=False)
        if any(wanted not in (None, side) for wanted, side in sides):
            return f"{name!r} is {height} high and {width} wide, but like= has {self.like.type}"
        if (info.bits > 8) != (self.like.dtype == "float32"):
            return f"{name!r} is a {info.bits}-bit image, but like= has {self.like.type}"
        return ""

    def observe(self, chunk: Chunk) -> None:
        for name in map(os.fsdecode, chunk.columns[self.name]):
            info = self._infos[name]
            self._common = self._common.widened(info) if self._common else _CommonShape.of(info)
            self._first_by_bits.setdefault(info.bits, name)

    def settle(self, log: ReadLog) -> Column:
        common = self._common
        assert common  # a source without an intact row is refused before this
        if len(common.bits) > 1:
            found = [f"{name} is {bits}-bit" for bits, name in self._first_by_bits.items()]
            raise KitError(
                f"{', but '.join(found)}, so their values have different scales. Save all the "
                "images at one depth, or load each kind alone."
            )
        if self._with_pages:
            log.warn(
                f"Left out all but the first page of {counted(len(self._with_pages), 'image')}: "
                f"{some_of(self._with_pages)}."
            )
        self._channels = int(self._channels or common.channels)
        dtype = "uint8" if common.bits == {8} else "float32"
        return self.like or Column(self.name, dtype, (common.height, common.width, self._channels))

    def finish(self, stored: pl.Series) -> Photos:
        files = [self._file(os.fsdecode(name)) for name in stored]

        def pixels(file: ImageFile) -> np.ndarray:
            found = self._kept[file.name] if file.name in self._kept else file.pixels(self._size)
            return with_channels(found, self._channels or 1)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return Photos(list(pool.map(pixels, files)), [file.path for file in files])
