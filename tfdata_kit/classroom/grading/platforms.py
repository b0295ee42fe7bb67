"""Whose each file is, from the names that a learning platform gives to a download."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import yaml

from ...errors import KitError
from .sent_files import SentFile

# smithzoe_LATE_1234_56789_lab3.ipynb: the user's number, then the file's. A name is not \w+, which
# lacks the vowel signs of Hindi and Thai.
_CANVAS = re.compile(
    r"(?:LATE_)?(?P<name>(?P<anonymous>anon_[^\W_]+)|[^\s.]*?)"
    r"(?(anonymous)|(?:_LATE|_late)?_(?P<id>\d+))"  # an anonymous user has no number
    r"_(?:(?P<file>\d+)_.+|text\.html|link\.html)"
)
_UNLIKE_A_FILE_NUMBER = re.compile(r"\d\d?|20\d\d[01]\d[0-3]\d")  # too short, or a date
# Zoe Smith_1234_assignsubmission_file, as a folder or as the start of a file's name.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+.*")
# Lab 3_zsmith_attempt_2026-03-01-14-05-59_lab3.ipynb. The word "attempt" may be translated.
_BLACKBOARD = re.compile(
    r"(?P<owner>.+?_.+?)_[^\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:(?P<receipt>\.txt)|_.+)"
)
_RECEIPT_NAME = re.compile(r"\A[^:\n]+: *(?P<name>.+) \((?P<id>[^()\n]+)\)\s*$", re.MULTILINE)
_RECEIPT_FILE = re.compile(r"^\s+Filename: *(.+?)\s*$", re.MULTILINE)
GRADESCOPE_LIST = "submission_metadata.yml"
_NAMES = {
    "canvas": _CANVAS,
    "moodle": _MOODLE,
    "blackboard": _BLACKBOARD,
    "gradescope": re.compile(GRADESCOPE_LIST),
}

Tops = dict[str, list[SentFile]]  # files, by the first part of their path


class Owner(NamedTuple):
    """Somebody who handed in the file or folder called `top`."""

    top: str
    name: str
    id: str = ""
    time: str = ""


def has_name(name: str, platform: str | None) -> bool:
    """Whether this platform, or with None any platform, names files so."""
    patterns = [_NAMES[platform]] if platform else _NAMES.values()
    return any(pattern.fullmatch(name) for pattern in patterns)


def has_work(files: list[SentFile]) -> bool:
    return any(file.may_hold_work for file in files)


def is_receipt(file: SentFile) -> bool:
    match = _BLACKBOARD.fullmatch(file.parts[0])
    return bool(match and match["receipt"])


def _matches(pattern: re.Pattern[str], names: Iterable[str]) -> list[re.Match[str]]:
    return [match for name in names if (match := pattern.fullmatch(name))]


def _blackboard_owners(tops: Tops) -> list[Owner]:
    """Only a receipt has the student's name, and the names of files that Blackboard renamed."""
    by_name = {match[0]: match for match in _matches(_BLACKBOARD, tops)}
    # Both the title and a user name may hold "_". The title is what all of them begin with.
    title = os.path.commonprefix([match["owner"] for match in by_name.values()]).rpartition("_")[0]
    people: dict[str, tuple[str, ...]] = {}  # the name and the id in each owner's receipt
    for name, match in list(by_name.items()):
        receipt = tops[name][0].text(2**20) if match["receipt"] else ""
        if person := _RECEIPT_NAME.match(receipt):
            people[match["owner"]] = person.groups()
        # Students write the comments above the list of files, so a name must be nobody else's.
        for listed in _RECEIPT_FILE.findall(receipt.rpartition("\nFiles:")[2]):
            by_name.setdefault(listed, match)
    named = []
    for top, match in by_name.items():
        user = match["owner"].removeprefix(f"{title}_")
        name, id = people.get(match["owner"], (user, user))
        named.append(Owner(top, name, id, match["time"]))
    return named


def _gradescope_owners(tops: Tops) -> list[Owner]:
    """Its folders have numbers, and a list says who is behind each: a whole group may be."""
    if GRADESCOPE_LIST not in tops:
        return []
    try:
        # This loader builds no Ruby object, and keeps the zeros that an id starts with.
        entries = yaml.load(tops[GRADESCOPE_LIST][0].text(2**28), yaml.BaseLoader)
        return [
            Owner(top, person[":name"], person.get(":sid") or person.get(":email", ""))
            for top, entry in entries.items()
            for person in entry[":submitters"]
        ]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise KitError(f"{GRADESCOPE_LIST} does not list submitters. Export it again.") from None


def owners(tops: Tops, platform: str) -> list[Owner]:
    """Those whom the platform names. In a plain download, that is nobody."""
    if platform == "plain":
        return []
    if platform == "blackboard":
        return _blackboard_owners(tops)
    if platform == "gradescope":
        return _gradescope_owners(tops)
    matches = _matches(_NAMES[platform], tops)
    return [Owner(match[0], match["name"] or match["id"], match["id"] or "") for match in matches]


def _is_convincing(platform: str, tops: Tops) -> bool:
    """Whether names that fit a platform's pattern are unlike those that people make up."""
    if platform == "blackboard":
        return any("_attempt_" in top or is_receipt(files[0]) for top, files in tops.items())
    if platform != "canvas":
        return True
    names = [file.name for files in tops.values() for file in files]  # which may repeat
    matches = [match for match in _matches(_CANVAS, names) if match["file"]]
    numbers = {match["file"] for match in matches}
    people = {(match["name"].lower(), match["id"]) for match in matches}
    return (
        len(numbers) == len(matches)  # each file has a number of its own
        and len({id or name for name, id in people}) == len(people)  # and so has each person
        and (len({name for name, _ in people}) > 1 or len(matches) < 2)
        and not (numbers and all(map(_UNLIKE_A_FILE_NUMBER.fullmatch, numbers)))
    )


def detect(tops: Tops) -> str:
    """The one platform that accounts for every notebook, or "plain" if none accounts for any."""
    with_work = {top for top, files in tops.items() if has_work(files)}
    claims = {name: {owner.top for owner in owners(tops, name)} for name in _NAMES}
    suspects = [name for name, claimed in claims.items() if claimed & (with_work or set(tops))]
    sure = [name for name in suspects if with_work <= claims[name] and _is_convincing(name, tops)]
    if not suspects:
        return "plain"
    if len(sure) == 1:
        return sure[0]
    raise KitError(
        f"Names such as {min(claims[suspects[0]])!r} may or may not be a platform's, so it is not "
        f"clear whose each file is. Pass --platform {' or '.join(suspects)} if the download came "
        "from there, or --platform plain if each file or folder is one student's."
    )
