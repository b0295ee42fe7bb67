"""A source's files, with the split and class of each."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import splits
from .read_log import ReadLog
from .splits import Split


@dataclass(frozen=True)
class File:
    path: Path
    split: str = ""
    folders: tuple[str, ...] = ()  # between the source and the file, less a split's own
    arrays: str = ""  # which group of an NPZ file's arrays is meant

    @property
    def class_name(self) -> str | None:
        return self.folders[0] if self.folders else None


@dataclass(frozen=True)
class SourceFiles:
    """A source's files. One without splits has a single split, named ""."""

    name: str
    files: list[File]
    is_a_list: bool = False  # the user named several paths, and so asked to join them
    splits_are_listed: bool = False  # and those paths are themselves named like splits
    own_split: str | None = None  # the folder given is this split; the others are its siblings
    data: Any = None  # a DataFrame or a mapping of arrays, in place of files

    @property
    def splits(self) -> list[str]:
        """The splits that can be asked for."""
        return [""] if self.own_split or self.splits_are_listed else splits_of(self.files)

    def select(self, split: Split, log: ReadLog) -> list[File]:
        """The files that `split` asks for."""
        names = splits_of(self.files)
        if self.splits_are_listed and split is None:
            log.warn(
                f"The files listed look like the splits {', '.join(map(repr, names))}, and "
                f"are joined. Pass split={names} if that is meant, or else choose one."
            )
            return self.files
        if self.own_split:
            splits.choose([""], split, self.name)  # only to refuse any `split`
            chosen = [self.own_split]
        else:
            chosen = splits.choose(names, split, self.name)
        return [file for name in chosen for file in self.files if file.split == name]

    def files_to_plan(self, wanted: Collection[File]) -> list[File]:
        """The files that the plan must fit: every real split's, training's first."""
        asked = {file.split for file in wanted}
        names = [name for name in splits_of(self.files) if name != splits.OTHER or name in asked]
        return [file for name in names for file in self.files if file.split == name]


def splits_of(files: Iterable[File]) -> list[str]:
    return splits.in_order(file.split for file in files)
