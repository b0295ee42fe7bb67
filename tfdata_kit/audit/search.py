"""`audit`: read every record of every split, and compare them all."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from ..elements import Item
from ..errors import KitError
from ..loading.audited_files import CHECKSUMS, checksum
from ..loading.options import Options
from ..loading.read import Reading, read
from ..progress_bars import progress_bar
from .annotations import Annotations
from .identifiers import identifiers
from .likeness import SIDE, groups_of_copies
from .pairs import KINDS, Problem, Record, problems_among_media, problems_among_rows
from .parts import Part
from .results import Audit
from .two_sources import name_prefixes, read_both

_OF_FEEDING = ("batch_size", "shuffle", "seed", "verify")  # options that change no record
_MOST_NAMED = 4  # columns, in the headline


def audit(
    source: object,
    compare_with: object = None,
    *,
    compare_split: str | None = None,
    exclude: Iterable[object] | None = None,
    **options: object,
) -> Audit:
    """Find the damaged, blank, repeated and leaked records of anything that `kit.load` takes.

    It reads every split, and `compare_with` as a second source, of which `compare_split` picks one
    split; alone, it picks one of `source`. `exclude` names records of either to pass over. Other
    options are those of `kit.load`.

    >>> import pandas as pd
    >>> found = kit.audit(pd.DataFrame({"review": ["fine", "awful", "fine"], "label": [1, 0, 1]}))
    >>> found.summary
    "1 problem in 3 records: duplicate 1. Compared the values in 'review'."
    >>> list(found.problems)
    ['kind', 'record', 'other', 'detail']
    """
    given = Options.of({name: value for name, value in options.items() if name not in _OF_FEEDING})
    given = replace(given, on_damage="skip", exclude=exclude)
    if compare_with is None and not compare_split:
        readings = [read(source, given, every_split=True, keep_apart=True)]
    else:
        readings = read_both(source, compare_with, compare_split, given)
    for reading in readings:
        replace(reading.log, damaged=[]).emit_warnings()  # the damage is in the result

    prefixes = name_prefixes(readings)
    parts = _parts(readings, prefixes)
    if label := _common_label(parts, given):
        parts = [replace(part, label=label) for part in parts]
    has_media = any(part.has_media for part in parts)
    columns = _columns_to_compare(parts)
    ids = [] if has_media else identifiers(columns, [part.rows for part in parts], has_images=False)
    columns = [name for name in columns if name not in ids]
    prints = _fingerprints(parts, columns, ids)

    problems = [
        Problem("damaged", prefix + name, "", message)
        for reading, prefix in zip(readings, prefixes, strict=True)
        for name, message in reading.log.damaged
    ]
    records = len(prints) + len(problems)
    faults = prints.drop_nulls("kind").select("kind", "name", "detail")
    problems += [Problem(kind, name, "", detail) for kind, name, detail in faults.rows()]
    for copies in _copies(prints.filter(pl.col("kind").is_null()), parts):
        problems += problems_among_media(copies) if has_media else problems_among_rows(copies, ids)
    problems.sort(key=lambda problem: KINDS.index(problem.kind))

    table = pd.DataFrame(problems, columns=Problem._fields)
    table.attrs[CHECKSUMS] = _checksums(readings, prefixes, problems)
    return Audit(records, table, _compared(parts[0], columns, ids), partial(_look_up, parts))


def _parts(readings: list[Reading], prefixes: list[str]) -> list[Part]:
    parts = []
    sources = ["the first source", "the second source"] if len(readings) > 1 else [""]
    for reading, prefix, source in zip(readings, prefixes, sources, strict=True):
        # Of a leak the last copy is kept, which should be the test split's.
        for split in sorted(reading.splits, key=lambda split: split == "test"):
            title = " of ".join(filter(None, [split, source]))
            parts.append(Part(title, reading.splits[split], prefix))
    return parts


def _checksums(
    readings: list[Reading], prefixes: list[str], problems: list[Problem]
) -> dict[str, str]:
    """Of the files whose rows are named, so that `exclude=` can tell if they were edited since."""
    names = [name for problem in problems for name in (problem.record, problem.other)]
    files = {name.rpartition(":")[0] for name in names if ":" in name}  # as in "train.csv:7"
    return {
        prefix + part.name: checksum(part.path)
        for reading, prefix in zip(readings, prefixes, strict=True)
        for part in reading.source.parts
        if prefix + part.name in files and part.format != "memory"
    }


def _compared(part: Part, columns: list[str], ids: list[str]) -> str:
    if part.has_media:
        return "the images" if part.roles.image else "the sounds"
    listed = ", ".join(map(repr, columns[:_MOST_NAMED]))
    more = f" and {len(columns) - _MOST_NAMED:,} more" if len(columns) > _MOST_NAMED else ""
    passed_over = f", but not {' or '.join(map(repr, ids))}" if ids else ""
    return f"the values in {listed}{more}{passed_over}"


def _common_label(parts: list[Part], options: Options) -> str | None:
    """The one that the user named, or the only column of a table that a test file lacks."""
    plans = [part.rows.plan for part in parts]
    if options.label_column is not None:
        return next((plan.label for plan in plans if plan.label), None)
    if options.label is False or any(part.has_media for part in parts):
        return None
    columns = [set(plan.by_name) for plan in plans]
    unshared = set.union(*columns) - set.intersection(*columns)
    return unshared.pop() if len(unshared) == 1 else None


def _fingerprints(parts: list[Part], columns: list[str], ids: list[str]) -> pl.DataFrame:
    """Of every record, with the number of its `part`."""
    frames = []
    with progress_bar("Auditing", sum(part.rows.records for part in parts), " records") as bar:
        for number, part in enumerate(parts):
            for frame in part.fingerprints(columns, ids):
                frames.append(frame.with_columns(name=part.prefix + frame["name"], part=number))
                bar.update(len(frame))
    return pl.concat(frames)


def _columns_to_compare(parts: list[Part]) -> list[str]:
    """Those of the part that has fewest, as a test file does."""
    fewest = min((part.inputs for part in parts), key=len)
    for part in parts:
        if lacking := set(fewest) - set(part.inputs):
            raise KitError(
                f"The two sources cannot be compared: only one of them has {min(lacking)!r}. "
                "Name the columns that they share with keep=, or audit each by itself."
            )
    if unshared := sorted({name for part in parts for name in part.inputs} - set(fewest)):
        message = f"These columns are not compared, as a split lacks them: {', '.join(unshared)}."
        warnings.warn(message, stacklevel=3)
    return fewest


def _copies(prints: pl.DataFrame, parts: list[Part]) -> Iterable[list[Record]]:
    """The groups of two or more records that are the same, or nearly so."""
    copies = prints.with_columns(key=_group_keys(prints)).filter(pl.col("key").is_duplicated())
    groups = defaultdict(list)
    for row in copies.iter_rows(named=True):
        part = parts[row["part"]]
        label = part.class_name(row["label"])
        annotations = Annotations(row.get("boxes"), row.get("mask"))
        record = Record(
            row["name"], part.title, label, row["fingerprint"], row["rest"], annotations
        )
        groups[row["key"]].append(record)
    return groups.values()


def _group_keys(prints: pl.DataFrame) -> pl.Series:
    """A number for each record, which is the same for its copies."""
    if "thumbnail" not in prints.columns or prints.is_empty():
        return prints["fingerprint"]
    distinct = prints.unique("fingerprint", keep="first", maintain_order=True)
    thumbnails = np.frombuffer(b"".join(distinct["thumbnail"]), np.uint8)
    groups = groups_of_copies(thumbnails.reshape(-1, SIDE, SIDE, 3))
    return prints["fingerprint"].replace_strict(distinct["fingerprint"], groups)


def _look_up(parts: list[Part], names: Collection[str]) -> dict[str, Item]:
    return {name: item for part in parts for name, item in part.look_up(names).items()}
