"""Divide a download among its students.

Each file or folder at its top is one student's, whom a platform's name for it gives, or else its
own name. Where a folder could be one student's or several, the command stops.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import KitError
from . import platforms, sent_files
from .platforms import GRADESCOPE_LIST, Owner, Tops
from .sent_files import SentFile

MOST_STUDENTS = 2_000
_MOST_WRAPPERS = 4  # folders and zips around a platform's files
_TABLE_OR_NOTE = re.compile(r".+\.(csv|tsv|xlsx?|ods|md|txt|ya?ml|log)", re.IGNORECASE)
_ENDING = re.compile(r"(?<=.)(\.ipynb.*|\.(zip|pdf|html?|py|json|txt|docx?))$", re.IGNORECASE)


@dataclass
class Student:
    """`attempts` holds their files by the time of handing in, or under "" if there is none."""

    name: str
    id: str = ""
    attempts: dict[str, list[SentFile]] = field(default_factory=dict)


# Each student once, with all that they sent, and notes on the platform and on what is nobody's.
Download = tuple[list[Student], list[str]]


def _by_top(files: list[SentFile]) -> Tops:
    tops: Tops = {}
    for file in files:
        tops.setdefault(file.parts[0], []).append(file)
    return tops


def _is_stray(file: SentFile) -> bool:
    """Whether it is a loose table or note, such as a roster, and no renamed notebook."""
    is_note = file.is_loose and _TABLE_OR_NOTE.fullmatch(file.name)
    return bool(is_note) and not file.text(9).startswith("{")


def _contents(files: list[SentFile]) -> list[SentFile]:
    """What is inside the one folder or zip that `files` are; nothing if they are a plain file."""
    if files[0].is_loose and files[0].is_zip:
        try:
            files = sent_files.in_zip(files[0])
        except KitError:
            return []
    return [file.without_top() for file in files if not file.is_loose]


def _unwrapped(files: list[SentFile], platform: str | None, depth: int = 0) -> list[SentFile]:
    """The files with a platform's names, out of any folder or zip around them, such as late/."""
    tops = _by_top(files)
    if GRADESCOPE_LIST in tops or depth == _MOST_WRAPPERS:
        return files
    unwrapped = []
    for top, inside in tops.items():
        contents = [] if platforms.has_name(top, platform) else _contents(inside)
        contents = _unwrapped(contents, platform, depth + 1)
        is_wrapper = any(platforms.has_name(file.parts[0], platform) for file in contents)
        unwrapped += contents if is_wrapper else inside
    return unwrapped


def _refuse_doubtful_folders(unnamed: Tops, platform: str) -> None:
    """Stop at one that holds several notebooks, or is unlike the submissions beside it."""
    has_loose = any(".ipynb" in top.lower() for top in unnamed)
    for top, files in unnamed.items():
        is_odd = not files[0].is_loose and (has_loose or platform != "plain")
        if is_odd or sum(file.may_hold_work for file in _contents(files)) > 1:
            advice = (
                "If it holds the class, unzip it if need be, and name it in place of the "
                "download. If it is one student's, name their notebook."
                if len(unnamed) == 1 and platform == "plain"
                else "If it is several students', move their notebooks to the top of the download, "
                "each named for its student. If each file or folder at the top is one student's, "
                "pass --platform plain."
            )
            raise KitError(f"{top!r} could be one student's or several students'. {advice}")


def _divide(files: list[SentFile], asked: str | None) -> Download:
    platform = asked or platforms.detect(_by_top(_unwrapped(files, None)))
    tops = _by_top(files if platform == "plain" else _unwrapped(files, platform))
    owners = platforms.owners(tops, platform)
    claimed = {GRADESCOPE_LIST, *(owner.top for owner in owners)}
    unnamed, notes = {}, []
    for top, inside in tops.items():
        if top in claimed:
            continue
        if platforms.has_work(inside) or (platform == "plain" and not _is_stray(inside[0])):
            unnamed[top] = inside
            owners.append(Owner(top, _ENDING.sub("", top) if inside[0].is_loose else top))
        else:
            notes.append(f"  {top!r} is nobody's submission, and has no row")
    if asked != "plain" or len(unnamed) == 1:  # a lone folder is more likely the whole class
        _refuse_doubtful_folders(unnamed, platform)

    students: dict[tuple[str, str], Student] = {}
    for top, name, id, time in sorted(owners, key=lambda owner: owner.name.casefold()):
        student = students.setdefault((name, id), Student(name, id))
        student.attempts.setdefault(time, []).extend(tops.get(top, []))
    return list(students.values()), [*notes, f"Platform: {platform}"]


def find_download(source: Path, platform: str | None, skip: Collection[Path]) -> Download:
    """The students in a folder or a zip, leaving out the paths in `skip`."""
    if not source.exists():
        raise KitError(f"{source} does not exist. Name the folder or zip of the submissions.")
    if source.is_dir():
        files = sent_files.in_folder(source)
        for path in map(Path.resolve, skip):
            files = [f for f in files if f.path and not f.path.resolve().is_relative_to(path)]
    else:
        files = [sent_files.on_disk(source, (source.name,))]
        if files[0].is_zip:
            files = [file.without_top() for file in sent_files.in_zip(files[0])]
    students, notes = _divide(files, platform)
    if not students:
        raise KitError(f"{source} holds no submissions.")
    if len(students) > MOST_STUDENTS:
        raise KitError(f"{source} holds over {MOST_STUDENTS:,} students. Grade it in parts.")
    return students, notes
