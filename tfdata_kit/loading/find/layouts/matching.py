"""Find the image that each annotation names."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .... import splits
from .listing import base, folder_splits, folders, parent


class Mention(NamedTuple):
    """An image's name, as a file of annotations or a list writes it."""

    name: str
    file: str  # where it is written: a file, or a folder with a slash at its end
    split: str


class _Fit(NamedTuple):
    """How well an image fits a mention. The weightiest comes first, so that fits compare."""

    is_exact: bool  # the name leads to it from the annotation's folder, or from the root
    in_its_split: bool = False
    shared_folders: int = 0
    in_images_folder: bool = False


def match(
    mentions: Iterable[Mention], images: list[str], key: Callable[[str], str] = str
) -> dict[Mention, str]:
    """The image of each mention that has one. `key` writes an image's name as mentions do.

    A mention gets none if two images fit it equally, or if its image fits another one better.
    """
    index = _Index(images, key)
    by_file = defaultdict(list)
    for mention in mentions:
        by_file[mention.file].append(mention)

    claims: dict[str, dict[Mention, tuple[bool, _Fit]]] = defaultdict(dict)
    for group in by_file.values():
        candidates = {mention: index.by_path(mention) for mention in group}
        # Paths from another machine lead nowhere. Only then do the file names alone count.
        is_by_path = any(candidates.values())
        if not is_by_path:
            candidates = {mention: index.by_file_name(mention) for mention in group}
        for mention, fitting in candidates.items():
            fits = {image: index.fit(mention, image) for image in fitting}
            best_fit = max(fits.values(), default=None)
            best = [image for image in fits if fits[image] == best_fit]
            if len(best) == 1:
                claims[best[0]][mention] = is_by_path, fits[best[0]]

    matched = {}
    for image, claimants in claims.items():
        strongest = max(claimants.values())
        winners = [mention for mention in claimants if claimants[mention] == strongest]
        is_by_path, _ = strongest
        # Two paths that only share a file name must not put one image into two splits.
        names, in_splits = {m.name for m in winners}, {m.split for m in winners}
        if is_by_path or len(names) == 1 or len(in_splits) == 1:
            matched.update(dict.fromkeys(winners, image))
    return matched


def why_unmatched(name: str, namesakes: dict[str, list[str]]) -> str:
    """What to add to a fault, given the images that went to no annotation, by their file names."""
    free = namesakes.get(base(name), [])
    return f" (it could be {free[0]} or {free[1]}: move one away)" if len(free) > 1 else ""


def unclaimed(
    images: list[str], matched: dict[Mention, str], key: Callable[[str], str] = str
) -> dict[str, list[str]]:
    taken = set(matched.values())
    namesakes = defaultdict(list)
    for image in images:
        if image not in taken:
            namesakes[base(key(image))].append(image)
    return namesakes


class _Index:
    def __init__(self, images: list[str], key: Callable[[str], str]) -> None:
        self._keys = {image: key(image) for image in images}
        self._splits = {image: splits.usual(word) for image, word in folder_splits(images).items()}
        self._splits_with_folders = set(self._splits.values()) - {""}
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        for image, written in self._keys.items():
            self._by_key[written].append(image)
            self._by_file_name[base(written)].append(image)

    def by_path(self, mention: Mention) -> list[str]:
        """The images at that very path, or else those where one path is the end of the other."""
        if exact := self._exact(mention):
            return exact
        written = f"/{posixpath.normpath(mention.name)}"
        # A name without folders says nothing of where it is, so it stays in its split's folder.
        has_folders = "/" in mention.name
        namesakes = self._by_file_name[base(written)] if has_folders else self.by_file_name(mention)
        paths = {image: f"/{self._keys[image]}" for image in namesakes}
        return [
            image
            for image, path in paths.items()
            if path.endswith(written) or ("/" in image and written.endswith(path))
        ]

    def by_file_name(self, mention: Mention) -> list[str]:
        namesakes = self._by_file_name[base(mention.name)]
        split = splits.usual(mention.split)
        if split not in self._splits_with_folders:
            return namesakes
        return [image for image in namesakes if self._splits[image] == split]

    def _exact(self, mention: Mention) -> list[str]:
        beside = self._by_key.get(posixpath.normpath(parent(mention.file) + mention.name))
        return beside or self._by_key.get(posixpath.normpath(mention.name), [])

    def fit(self, mention: Mention, image: str) -> _Fit:
        if image in self._exact(mention):
            return _Fit(is_exact=True)
        near = {*folders(mention.file), *folders(mention.name)}
        return _Fit(
            is_exact=False,
            in_its_split=self._splits[image] == splits.usual(mention.split) != "",
            shared_folders=len(near.intersection(folders(image))),
            in_images_folder="images/" in image.lower(),
        )
