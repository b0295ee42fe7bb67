"""Files in folders and in zips, read alike. No zip is unpacked, so its names reach no disk."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from ...errors import KitError

MOST_ENTRIES = 50_000  # in one zip
MOST_INNER_BYTES = 200 * 2**20  # of a zip inside another, which is held in memory
_CLUTTER = re.compile(r"\.[^.].*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_UTF8_NAMES, _ENCRYPTED = 0x800, 0x1  # flags of an entry


@dataclass(frozen=True)
class SentFile:
    """A file that was handed in. `parts` is its path from the top of the download."""

    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # unless it is inside a zip

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def is_loose(self) -> bool:
        """Whether it lies at the top, in no folder."""
        return len(self.parts) == 1

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    @property
    def may_hold_work(self) -> bool:
        return self.is_zip or ".ipynb" in self.parts[-1].lower()

    def without_top(self) -> "SentFile":
        return replace(self, parts=self.parts[1:])

    def read(self, most: int) -> bytes:
        """The first `most` bytes, or a `KitError` that says why they cannot be had."""
        try:
            with self.open() as file:
                return file.read(most)
        except (
            OSError,
            EOFError,
            ValueError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise KitError(f"{self.name} cannot be read: {error}.") from None

    def text(self, most: int) -> str:
        """The first `most` bytes as text, or "" if they cannot be had."""
        with suppress(KitError):
            return self.read(most).decode("utf-8-sig", errors="replace")
        return ""


def _tidy(parts: Iterable[str]) -> tuple[str, ...]:
    """A path's parts in one spelling (a Mac writes "ë" as two characters), or () for clutter."""
    kept = [unicodedata.normalize("NFC", part) for part in parts if part not in ("", ".", "..")]
    return () if any(map(_CLUTTER.fullmatch, kept)) else tuple(kept)


def on_disk(path: Path, parts: tuple[str, ...]) -> SentFile:
    size = path.stat().st_size if path.exists() else 0  # a broken link is reported when it is read
    return SentFile(parts, size, lambda: open(path, "rb"), path)


def in_folder(folder: Path) -> list[SentFile]:
    """Every file under a folder. An empty folder at its top is listed like a file."""
    files = []
    for top in sorted(folder.iterdir()):
        inside = [path for path in sorted(top.rglob("*")) if path.is_file()]
        for path in inside or [top]:
            if parts := _tidy(path.relative_to(folder).parts):
                files.append(on_disk(path, parts))
    return files


def _entry_name(entry: zipfile.ZipInfo) -> str:
    if not entry.flag_bits & _UTF8_NAMES:  # many programs write UTF-8 without saying so
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode("utf-8")
    return entry.filename


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED:
        raise OSError("it needs a password")
    # Python puts no bound on what the other methods expand to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise OSError("it is not zipped in the ordinary way (Deflate)")
    return archive.open(entry)


def in_zip(file: SentFile) -> list[SentFile]:
    """The files in a zip, as though it were a folder, or a `KitError`."""
    if not file.path and file.size > MOST_INNER_BYTES:
        raise KitError(f"{file.name} is over {MOST_INNER_BYTES >> 20} MB, and was not opened.")
    try:
        archive = zipfile.ZipFile(file.path or io.BytesIO(file.read(MOST_INNER_BYTES)))
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
        raise KitError(f"{file.name} is not a zip, or is damaged or cut short.") from None
    if len(archive.infolist()) > MOST_ENTRIES:
        raise KitError(f"{file.name} holds over {MOST_ENTRIES:,} files, and was not opened.")
    files = []
    for entry in archive.infolist():
        name = _entry_name(entry).replace("\\", "/")
        parts = _tidy(name.split("/"))
        if parts and not name.endswith("/"):
            opener = partial(_open_entry, archive, entry)
            files.append(SentFile(file.parts + parts, entry.file_size, opener))
    return sorted(files, key=lambda file: file.parts)
