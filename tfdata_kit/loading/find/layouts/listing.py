"""The files of a source, and the parts of their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .... import splits
from ....file_types import HEAD_BYTES, file_type

# A file so named is an image or is damage. Those that cannot be read are thereby reported.
_IMAGE_SUFFIX = re.compile(
    r"a?png|jpe?g|jpe|jf?if|pjpeg|mpo|gif|bmp|dib|webp|tiff?|p[bgpn]m|avif|jp2|j2k|hei[cf]|ico"
    r"|tga|qoi|pcx|jxl"
)
SOUND_SUFFIXES = ("wav", "flac", "ogg", "mp3")
_SELDOM_IMAGES = ("txt", "xml", "json", *SOUND_SUFFIXES)


@dataclass(frozen=True)
class Listing:
    """The files below a folder. Their names are paths from that folder, with forward slashes."""

    root: Path
    depths: dict[str, int]  # by name: how many of its folders lie below what the user named

    @cached_property
    def files(self) -> list[str]:
        return list(self.depths)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        by_suffix = defaultdict(list)
        for name in self.files:
            by_suffix[suffix(name)].append(name)
        return dict(by_suffix)

    def ending(self, *suffixes: str) -> list[str]:
        return [name for ending in suffixes for name in self._by_suffix.get(ending, [])]

    @cached_property
    def images(self) -> list[str]:
        """The files that are named like an image, or that begin as one."""
        image_suffixes = set(filter(_IMAGE_SUFFIX.fullmatch, self._by_suffix))
        # Hundreds of texts or annotations are what they are called, and slow to look into.
        many = {ending for ending in _SELDOM_IMAGES if len(self.ending(ending)) > 100}
        unknown = self.ending(*(self._by_suffix.keys() - image_suffixes - many))
        images = {*self.ending(*image_suffixes), *filter(self._begins_as_an_image, unknown)}
        return [name for name in self.files if name in images]

    def _begins_as_an_image(self, name: str) -> bool:
        kind = file_type(self.head(name))
        return bool(kind and kind.is_image)

    def head(self, name: str) -> bytes:
        try:
            with open(self.root / name, "rb") as file:
                return file.read(HEAD_BYTES)
        except OSError:
            return b""  # whoever reads it will say why

    def lines(self, name: str) -> list[str]:
        """Those of a small text file that are not blank."""
        text = (self.root / name).read_text("utf-8-sig", errors="replace")
        return list(filter(None, map(str.strip, text.splitlines())))


def suffix(name: str) -> str:
    _, point, ending = base(name).rpartition(".")
    return ending.lower() if point else ""


def stem(name: str) -> str:
    """The name without its suffix, but with its folders."""
    ending = suffix(name)
    return name[: -len(ending) - 1] if ending else name


def base(name: str) -> str:
    """The name without its folders."""
    return name.rpartition("/")[2]


def parent(name: str) -> str:
    """The name's folders, with a slash at the end unless there are none."""
    return name[: name.rfind("/") + 1]


def folders(name: str) -> tuple[str, ...]:
    return tuple(name.split("/")[:-1])


def folder_splits(names: Iterable[str]) -> dict[str, str]:
    """By file, the split that its folders name, or ""."""
    routes = {name: folders(name) for name in names}
    placed = splits.of_routes(routes.values())
    return {name: placed[route][0] for name, route in routes.items()}
