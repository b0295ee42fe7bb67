"""Pascal VOC's splits: lists such as ImageSets/Main/train.txt, for each year's folder."""

import re
from collections import defaultdict
from collections.abc import Iterable

from .... import splits
from .layout import Layout
from .listing import Listing, base, stem

_LIST = re.compile(r"(?P<home>(.*/)?)ImageSets/((?P<task>.*)/)?(?P<name>.*)\.txt", re.IGNORECASE)
_FLAG = re.compile(r"\s+(-?1|0)$")  # whether the image shows a class


def image_sets(
    listing: Listing, task: str, files: Iterable[str], layout: Layout, noun: str
) -> dict[str, list[str]]:
    """The splits of each of `files` that a list names. A line that names none is damage.

    `noun` is what the files are, for that message.
    """
    listed: dict[str, list[str]] = defaultdict(list)
    for home, lists in _lists(listing, task, layout).items():
        known = _by_name([file for file in files if file.startswith(home)], home)
        for name, split in lists.items():
            lines = listing.lines(name)
            has_flags = all(map(_FLAG.search, lines))
            for line in dict.fromkeys(lines):
                entry = line.replace("\\", "/")
                spellings = [entry, stem(entry), base(stem(entry)), entry.lower()]
                spellings += [_FLAG.sub("", entry)] if has_flags else []
                file = next((known[key] for key in spellings if key in known), None)
                if file is None:
                    layout.fault(home + entry, split, f"is listed in {name}, but has no {noun}")
                elif split not in listed[file]:
                    listed[file].append(split)
    return dict(listed)


def _lists(listing: Listing, task: str, layout: Layout) -> dict[str, dict[str, str]]:
    """By the folder that holds ImageSets, and then by a list's file, its split."""
    lists: dict[str, dict[str, str]] = defaultdict(dict)
    for parts in filter(None, map(_LIST.fullmatch, listing.ending("txt"))):
        name = parts["name"].lower().rstrip("0123456789_-")  # as in train2017
        # A list such as cat_train.txt is for one class.
        is_a_split = name and "".join(splits.split_words(name)) == name
        if is_a_split and (parts["task"] or task).lower() == task.lower():
            # The usual name, so that one year's val joins another's Validation.
            lists[parts["home"]][parts.string] = splits.usual(name)
    if lists:  # beside which the lists for other tasks, or for one class, need no mention
        layout.used.update(filter(_LIST.fullmatch, listing.ending("txt")))
    for home, split_of in lists.items():
        if {"train", "val"} <= set(split_of.values()):  # which trainval only joins
            lists[home] = {file: split for file, split in split_of.items() if split != "trainval"}
    return lists


def _by_name(files: list[str], home: str) -> dict[str, str]:
    """The files under each name that a list may give them. The more exact names overrule."""
    below_their_folder = {stem(file[len(home) :]).partition("/")[2]: file for file in files}
    by_stem = {base(stem(file)): file for file in files}
    in_lower_case = {name.lower(): file for name, file in by_stem.items()}
    return in_lower_case | by_stem | below_their_folder
