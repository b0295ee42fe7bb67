"""A source and the one that it is compared with: reading both, and telling their names apart."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from ..errors import KitError
from ..loading.audited_files import require_as_audited
from ..loading.chunks import NAME
from ..loading.exclusion import names_in
from ..loading.options import Options
from ..loading.read import Reading, read

_SECOND = "compare_with/"  # begins the names of a second source that no folder tells apart


def read_both(
    source: object, compare_with: object, compare_split: str | None, options: Options
) -> list[Reading]:
    """The second source is given those names in `exclude=` that mean nothing in the first."""
    first = _read(source, replace(options, exclude=names_in(options.exclude)))
    names = [name.removeprefix(_SECOND) for name in first.exclusion.unmatched]
    for_second = replace(options, split=compare_split, exclude=names)
    if compare_with is None:
        second = _read(source, replace(for_second, exclude=first.exclusion.names))
    else:
        for_second = replace(for_second, splits=None, group=None, stratify=False)
        second = _read_with_or_without_label(compare_with, for_second)
    for reading in first, second:
        require_as_audited(options.exclude, reading.source)
    in_neither = set(second.unknown_names)
    unknown = [name for name in first.unknown_names if name.removeprefix(_SECOND) in in_neither]
    if unknown:
        raise first.exclusion.refusal(unknown, "either source")
    return [first, second]


def _read(source: object, options: Options) -> Reading:
    return read(source, options, every_split=True, keep_apart=True, allow_unknown_names=True)


def _read_with_or_without_label(source: object, options: Options) -> Reading:
    try:
        return _read(source, options)
    except KitError:
        if options.label is None:
            raise
    # A competition's test file lacks the label's column.
    return _read(source, replace(options, label=None))


def name_prefixes(readings: list[Reading]) -> list[str]:
    """For each source, what is put before its names so that none means a record of the other.

    That is its folder, as in "2024/data.csv:7", which `exclude=` takes for that source alone too.
    """
    if len(readings) == 1:
        return [""]
    folders = [_named_from(reading) for reading in readings]
    first, second = ({part.name for part in reading.source.parts} for reading in readings)
    are_namesakes = _names(readings[0]).is_in(_names(readings[1]).implode()).any()
    if not (folders[0] and folders[1]) or folders[0] == folders[1]:
        return ["", _SECOND if are_namesakes else ""]
    if not (are_namesakes or first & second):
        return ["", ""]
    above = os.path.commonpath(map(str, folders))
    if Path(above) in folders:  # whose bare names would fit the other source too
        above = os.path.dirname(above)
    routes = [Path(os.path.relpath(str(folder), above)).as_posix() for folder in folders]
    return ["" if route == "." else f"{route}/" for route in routes]


def _named_from(reading: Reading) -> Path | None:
    """The folder that a source's names start from. None for data in memory."""
    if not reading.source.root:
        return None
    root = Path(os.path.abspath(reading.source.root))
    return root.parent if reading.source.parts[0].prefix else root


def _names(reading: Reading) -> pl.Series:
    damaged = pl.Series([damage.name for damage in reading.log.damaged], dtype=pl.String)
    intact = (chunk[NAME] for rows in reading.splits.values() for chunk in rows.chunks())
    return pl.concat([damaged, *intact])
