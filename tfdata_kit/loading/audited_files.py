"""An audit names rows by their numbers, which an edit of their file can give to other rows.

So its problems carry each such file's checksum: in the table's `attrs`, or in a column of the CSV.
"""

import csv
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import KitError
from .beside import exclusion_for
from .exclusion import file_and_row
from .find.find import Source

CHECKSUMS = "file_checksums"
_PREFIX = "crc-"  # of a checksum, so that a spreadsheet leaves it as text


def checksum(path: Path) -> str:
    crc = 0
    with suppress(OSError), open(path, "rb") as file:
        while data := file.read(1 << 20):
            crc = zlib.crc32(data, crc)
    return f"{_PREFIX}{crc:08x}"


def records_listed_in(path: str | Path) -> dict[str, str] | None:
    """The name and the checksums of each record in an audit's file. None for any other path."""
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        # A spreadsheet may have saved it again, with another separator.
        if header := re.match(r"kind(\W)record\1", file.readline(100)):
            file.seek(0)
            rows = csv.DictReader(file, delimiter=header[1], restval="")
            return {_unguarded(row["record"]): row.get(CHECKSUMS, "") for row in rows}
    return None


def _unguarded(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from taking it for a formula."""
    return re.sub(r"^'(?=[=+@-])", "", cell)


def require_as_audited(exclude: object, source: Source) -> None:
    """Refuse an audit's names for a file of this source that is not as it was then."""
    audited = _files_and_checksums(exclude)
    files = exclusion_for(source, [file for file, _ in audited])
    for part in source.parts:
        names = files.names_for(part.name)
        expected = [checksums for file, checksums in audited if file in names]
        if not expected:
            continue
        actual = checksum(part.path)
        if not all(actual in checksums for checksums in expected):
            raise KitError(
                f"{part.path} has changed since the audit in exclude=, so its row numbers may now "
                "mean other rows. Audit it again, without exclude=."
            )


def _files_and_checksums(exclude: Any) -> set[tuple[str, str]]:
    """A row of the CSV has the checksums for both its records, so either may be put in `record`."""
    if isinstance(exclude, dict):  # from `records_listed_in`
        by_name = exclude
    elif CHECKSUMS in getattr(exclude, "columns", ()):  # the CSV, read as a table
        by_name = dict(zip(exclude["record"], exclude[CHECKSUMS], strict=True))
    else:
        by_name = getattr(exclude, "attrs", {}).get(CHECKSUMS, {})
    return {
        (file_and_row(str(name))[0], checksums)
        for name, checksums in by_name.items()
        if str(checksums).startswith(_PREFIX)
    }
