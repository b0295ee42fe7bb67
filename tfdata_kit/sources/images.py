"""Image files, from class folders or from a table's column of paths and URLs."""

import http.client
import os
import re
import shutil
import tempfile
import time
import urllib.parse
import urllib.request
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageOps, UnidentifiedImageError

from ..errors import KitError
from ..progress_bars import progress
from .blocks import Block, Column, Rows, Spool
from .options import Layout, OnDamage

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".pgm"}
SUFFIXES |= {".ppm", ".heic", ".heif", ".avif"}  # the last three are reported, not passed over
FORMATS = ["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM"]
MAX_PIXELS = 80_000_000
FETCH_SECONDS = 20
FETCH_BYTES = 32 << 20
MODES = {1: "L", 3: "RGB", 4: "RGBA"}
FAILURES = (
    OSError,
    ValueError,
    SyntaxError,  # Pillow's word for a broken PNG
    http.client.HTTPException,
    Image.DecompressionBombError,
)


@dataclass(frozen=True)
class _Seen:
    file: Path
    size: tuple[int, int]
    channels: int
    deep: bool  # more than 8 bits a pixel


class Images:
    """Checks that images decode and learns their common shape; later, decodes them to it."""

    def __init__(self, layout: Layout, damage: OnDamage) -> None:
        self._layout, self._damage = layout, damage
        self._sizes: set[tuple[int, int]] = set()
        self._channels, self._deep = 1, False
        self._downloads = ""
        if layout.shape and layout.shape[2:] and layout.shape[2] not in MODES:
            raise KitError(f"Images have 1, 3 or 4 channels, but shape= is {layout.shape}.")

    def check(
        self, names: Sequence[str], places: Sequence[str], folder: Path, wanted: int | None = None
    ) -> tuple[list[int], pl.Series]:
        """The positions of the first `wanted` images that decode, and the files that hold them."""
        if not self._downloads and any(map(_is_url, names)):
            self._downloads = tempfile.mkdtemp(prefix="tfdata-kit-")
            weakref.finalize(self, shutil.rmtree, self._downloads, ignore_errors=True)
        kept: list[int] = []
        files: list[bytes] = []
        start = 0
        with ThreadPoolExecutor(8) as pool, progress("Checking images", len(names), "") as bar:
            while step := names[start : start + min(64, wanted - len(kept) if wanted else 64)]:
                for row, seen in enumerate(pool.map(lambda n: self._see(n, folder), step), start):
                    if isinstance(seen, str):
                        self._damage.found(f"{places[row]}: {seen}.")
                        continue
                    kept.append(row)
                    files.append(os.fsencode(seen.file))
                    self._sizes.add(seen.size)
                    self._channels = max(self._channels, seen.channels)
                    self._deep |= seen.deep
                start += len(step)
                bar.update(len(step))
        return kept, pl.Series(files, dtype=pl.Binary)

    def column(self, name: str) -> Column:
        heights, widths = ({size[axis] for size in self._sizes} for axis in (1, 0))
        found = [*(sides.pop() if len(sides) == 1 else None for sides in (heights, widths))]
        asked = self._layout.shape or ()
        shape = (*asked, *[*found, self._channels][len(asked) :])
        return Column(name, "float32" if self._deep else "uint8", shape)

    def read(self, files: pl.Series) -> np.ndarray | list[np.ndarray]:
        column = self.column("")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            images = list(pool.map(lambda file: _pixels(os.fsdecode(file), column), files))
        return images if None in column.shape else np.stack(images)

    def _see(self, name: str, folder: Path) -> _Seen | str:
        """What the image is like, or why it cannot be read."""
        if not name.strip():
            return "expected an image's path or URL, found an empty cell"
        try:
            file = self._fetch(name.strip()) if _is_url(name) else (folder / name).absolute()
            image = _decode(file)
        except UnidentifiedImageError:
            return f"{name!r} is not an image in a known format ({', '.join(FORMATS)})"
        except FAILURES as error:
            return f"cannot read the image {name!r} ({getattr(error, 'strerror', '') or error})"
        channels = 1 if Image.getmodebase(image.mode) == "L" and image.mode != "P" else 3
        if image.has_transparency_data and not _is_deep(image):
            channels = 4 if np.asarray(image.convert("RGBA"))[..., 3].min() < 255 else channels
        return _Seen(file, image.size, channels, _is_deep(image))

    def _fetch(self, url: str) -> Path:
        seconds = self._layout.fetch_seconds or FETCH_SECONDS
        limit = self._layout.fetch_bytes or FETCH_BYTES
        deadline = time.monotonic() + seconds
        too_large = OSError(f"it is larger than {limit:,} bytes; fetch_bytes= raises the limit")
        too_slow = OSError(f"it took over {seconds:g} seconds; fetch_seconds= allows longer")
        request = urllib.request.Request(
            urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]"),
            headers={"User-Agent": "tfdata-kit"},
        )
        try:
            with (
                urllib.request.build_opener(_WebOnly).open(request, timeout=seconds) as response,
                tempfile.NamedTemporaryFile(dir=self._downloads, delete=False) as file,
            ):
                if (response.length or 0) > limit:
                    raise too_large
                while data := response.read1(1 << 16):
                    if file.tell() + len(data) > limit:
                        raise too_large
                    if time.monotonic() > deadline:
                        raise too_slow
                    file.write(data)
        except TimeoutError:
            raise too_slow from None
        return Path(file.name)


class _WebOnly(urllib.request.FTPHandler):
    """Stops the one kind of redirect out of http(s) that urllib would follow."""

    def ftp_open(self, req: urllib.request.Request) -> urllib.response.addinfourl:
        raise OSError("it redirects to FTP")


def read_folders(
    files: Sequence[tuple[Path, str | None]],
    class_names: list[str] | None,
    layout: Layout,
    damage: OnDamage,
    limit: int | None,
) -> Rows:
    """Image files, each with the name of its class, or None throughout if there are no classes."""
    images, spool = Images(layout, damage), Spool()
    paths = [str(path) for path, _ in files]
    kept, found = images.check(paths, [str(path.parent) for path, _ in files], Path(), limit)
    if not kept:
        raise damage.nothing_left(files[0][0].parent)
    numbers = {name: number for number, name in enumerate(class_names or [])}
    labels = [numbers.get(files[row][1] or "", 0) for row in kept]
    spool.add(pl.DataFrame({"image": found, "label": labels}))

    def finish(frame: pl.DataFrame) -> Block:
        block: Block = {"image": images.read(frame["image"])}
        return block | {"label": frame["label"].to_numpy()} if class_names else block

    columns = [images.column("image"), *[Column("label", "int64")] * bool(class_names)]
    return Rows(columns, spool, finish, class_names, from_image_files=True)


def _is_url(name: str) -> bool:
    return bool(re.match(r"\s*https?://", name, re.IGNORECASE))


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def _decode(file: Path | str) -> Image.Image:
    """The image, turned upright if its camera recorded a rotation."""
    with Image.open(file, formats=FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
        ImageOps.exif_transpose(image, in_place=True)  # which also loads it
        return image


def _pixels(file: str, column: Column) -> np.ndarray:
    height, width, channels = column.shape
    image = _decode(file)
    image = image.convert("F" if _is_deep(image) else MODES[channels or 1])
    size = (width or image.width, height or image.height)
    if size != image.size:
        image = image.resize(size, Image.Resampling.BILINEAR)
    pixels = np.asarray(image, column.dtype).reshape(image.height, image.width, -1)
    return np.broadcast_to(pixels, (image.height, image.width, channels or 1))
