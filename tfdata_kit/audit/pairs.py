"""Say what is wrong with a group of records that are copies of one another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import combinations
from typing import NamedTuple

from .annotations import Annotations

# Those that name two records come first, so that pairs stay side by side in a grid.
KINDS = ["leak", "conflicting-labels", "duplicate", "near-duplicate", "damaged", "blank"]
_EXACT, _NEAR = "an exact copy", "saved again, resized or brightened"


class Record(NamedTuple):
    name: str
    part: str  # its split, or its source
    label: str | None
    fingerprint: int  # equal only for exact copies
    rest: int  # a hash of an image's other columns, or of a row's ids
    annotations: Annotations


class Problem(NamedTuple):
    kind: str
    record: str
    other: str  # empty where one record is the whole problem
    detail: str


def problems_among_rows(copies: list[Record], ids: list[str]) -> Iterator[Problem]:
    """`copies` are in the order of reading. To leave out each `record` leaves one of them."""

    def likeness(record: Record, other: Record) -> str:
        return _EXACT if record.rest == other.rest else f"the same but for {', '.join(ids)}"

    yield from _conflicts(copies)
    # Rows with different outcomes are different rows.
    are_all_labelled = all(record.label is not None for record in copies)
    by_label = _grouped(copies, lambda record: record.label) if are_all_labelled else [copies]
    for equal in by_label:
        by_part = _grouped(equal, lambda record: record.part)
        for first, *repeats in by_part:
            yield from (_repeat("duplicate", row, first, likeness(row, first)) for row in repeats)
        yield from _leaks(by_part, likeness)


def problems_among_media(alike: list[Record]) -> Iterator[Problem]:
    """As for rows, but an image or a sound is a copy whatever its label says."""
    for copies in _with_the_same_annotations(alike):
        # Rows that share an image and differ otherwise, as its captions do, are different records.
        rests = {record.fingerprint: record.rest for record in reversed(copies)}
        is_shared = any(record.rest != rests[record.fingerprint] for record in copies)
        by_rest = _grouped(copies, lambda record: record.rest) if is_shared else [copies]
        for same_rows in by_rest:
            yield from _conflicts(same_rows)
            for records in _grouped(same_rows, lambda record: record.part):
                yield from _duplicates(records)
        yield from _leaks(_grouped(copies, lambda record: record.part), _likeness)


def _with_the_same_annotations(alike: list[Record]) -> list[list[Record]]:
    """Near copies whose boxes or masks differ are different records. Exact ones stay together."""
    groups: list[list[Record]] = []
    by_fingerprint: dict[int, list[Record]] = {}
    for record in alike:
        agreeing = (
            group for group in groups if group[0].annotations.agree_with(record.annotations)
        )
        group = by_fingerprint.get(record.fingerprint) or next(agreeing, [])
        if not group:
            groups.append(group)
        group.append(record)
        by_fingerprint[record.fingerprint] = group
    return groups


def _grouped(records: list[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())


def _conflicts(copies: list[Record]) -> Iterator[Problem]:
    """Each is set against the copy that stays: the first of the last split, as for a leak."""
    labelled = [record for record in copies if record.label is not None]
    kept = next((record for record in labelled if record.part == labelled[-1].part), None)
    for record in labelled:
        if kept and record.label != kept.label:
            detail = f"labelled {record.label}, and the other {kept.label}"
            yield Problem("conflicting-labels", record.name, kept.name, detail)


def _duplicates(records: list[Record]) -> Iterator[Problem]:
    originals = {records[0].fingerprint: records[0]}
    for record in records[1:]:
        original = originals.setdefault(record.fingerprint, record)
        if original is record:
            yield _repeat("near-duplicate", record, records[0], _NEAR)
        else:
            yield _repeat("duplicate", record, original, _EXACT)


def _repeat(kind: str, record: Record, original: Record, likeness: str) -> Problem:
    place = f"in {record.part}: " if record.part else ""
    return Problem(kind, record.name, original.name, place + likeness)


def _leaks(
    by_part: list[list[Record]], likeness: Callable[[Record, Record], str]
) -> Iterator[Problem]:
    """Enough pairs to name each record on either side."""
    for earlier, later in combinations(by_part, 2):
        pairs = [(record, later[0]) for record in earlier]
        pairs += [(earlier[0], other) for other in later[1:]]
        for record, other in pairs:
            detail = f"in {record.part} and {other.part}: {likeness(record, other)}"
            yield Problem("leak", record.name, other.name, detail)


def _likeness(record: Record, other: Record) -> str:
    return _EXACT if record.fingerprint == other.fingerprint else _NEAR
