"""`explain`: why a parse spec fails on some records, or passes and misleads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from ..errors import KitError, suggest
from ..paths import Source
from ..progress_bars import progress_bar
from . import spec_faults
from .by_feature import FeatureBlock, split_by_feature
from .framing import Block, read
from .generated_code import spec_source
from .report import MAX_DAMAGE, damage_line, short_name
from .spec_faults import Entry
from .specs import ParseSpec
from .survey import Survey, inspect

MAX_PRINTED_ENTRIES = 30

Entries = dict[tuple[str, bool], Entry]  # by name, and whether it is a feature list


@dataclass(frozen=True, repr=False)
class Mismatch:
    """One way in which a spec and the records disagree. `record` is the first at fault."""

    feature: str | None
    problem: str
    message: str
    fix: str = ""
    file: Path | None = None
    record: int | None = None
    records: int = 0  # how many are at fault

    def __repr__(self) -> str:
        return f"{self.message}\n    {self.fix}" if self.fix else self.message


class Explanation(list[Mismatch]):
    """A list of mismatches that prints as a report. `.spec` is a spec that works."""

    def __init__(self, mismatches: list[Mismatch], survey: Survey) -> None:
        super().__init__(mismatches)
        self.survey = survey

    @property
    def spec(self) -> ParseSpec:
        return self.survey.spec

    def __repr__(self) -> str:
        if not self:
            return f"The spec fits all {self.survey.records:,} records."
        parts = [repr(mismatch) for mismatch in self]
        if parser := self.survey.parser:
            if len(parser.features) + len(parser.feature_lists or ()) > MAX_PRINTED_ENTRIES:
                parts.append("\nA spec that works: this result's .spec")
            else:
                parts.append(f"\nA spec that works:\n{spec_source(parser)}")
        return "\n".join(parts)


def explain(source: Source, spec: ParseSpec) -> Explanation:
    """Compare a parse spec with every record. The list is empty when the spec fits.

    `spec` is a dict for `tf.io.parse_example`, or the (context, sequence) pair of dicts for
    `tf.io.parse_sequence_example`.

    >>> import tensorflow as tf
    >>> spec = {"lable": tf.io.FixedLenFeature([], tf.int64, default_value=0)}
    >>> kit.explain(kit.sample("val.tfrecords"), spec)[0]
    'lable' is in no record. Parsing raises no error, and always gives the default.
        Did you mean 'label'?
    """
    entries, is_pair = _entries(spec), not isinstance(spec, Mapping)
    survey = inspect(source)
    mismatches = [
        Mismatch(
            None,
            "damage",
            damage_line(survey, damage),
            file=damage.file,
            record=damage.record,
            records=1,
        )
        for damage in survey.damage[:MAX_DAMAGE]
    ]
    if survey.payload == "other":
        if survey.records:
            message = "The records are not Examples or SequenceExamples, so no spec parses them."
            fix = f"The first begins {survey.first_record!r}"
            first_file = survey.files[0].path
            mismatches.append(Mismatch(None, "not Examples", message, fix, first_file, record=0))
        return Explanation(mismatches, survey)
    to_check: Entries = {}
    for (name, in_list), entry in entries.items():
        if reason := spec_faults.why_invalid(entry, in_list, in_context=is_pair and not in_list):
            fix = _working_entry(survey, name, in_list)
            mismatches.append(Mismatch(name, "invalid", f"{name!r}: {reason}.", fix))
        elif unknown := list(_unknown_keys(survey, name, entry, in_list)):
            mismatches += unknown
        else:
            to_check[name, in_list] = entry
    mismatches += _check_records(survey, to_check)
    if survey.feature_lists and not any(in_list for _, in_list in entries):
        names = ", ".join(map(repr, survey.feature_lists))
        message = f"These are SequenceExamples. This spec silently drops their sequences: {names}."
        fix = "Use tf.io.parse_sequence_example, with a context spec and a sequence spec."
        mismatches.append(
            Mismatch(next(iter(survey.feature_lists)), "sequences dropped", message, fix)
        )
    return Explanation(mismatches, survey)


def _entries(spec: ParseSpec) -> Entries:
    pair = spec if isinstance(spec, tuple | list) and len(spec) == 2 else (spec, None)
    if not all(part is None or isinstance(part, Mapping) for part in pair) or not any(pair):
        raise KitError(
            "The spec must be a dict of names to tf.io features, with at least one entry, or a "
            "(context, sequence) pair of such dicts. kit.inspect(source).spec makes one."
        )
    return {
        (name, in_list): entry
        for part, in_list in zip(pair, (False, True), strict=True)
        for name, entry in (part or {}).items()
    }


def _unknown_keys(survey: Survey, name: str, entry: Entry, in_list: bool) -> Iterator[Mismatch]:
    """The keys that an entry reads and no record has."""
    on_this_side, on_the_other = survey.features, survey.feature_lists
    if in_list:
        on_this_side, on_the_other = on_the_other, on_this_side
    keys = spec_faults.keys_read(name, entry)
    unknown = [key for key in keys if key not in on_this_side]
    for key in unknown:
        message = f"{key!r} is in no record."
        fix = suggest(str(key), [*on_this_side, *on_the_other])
        if key in on_the_other and in_list:
            message = f"{key!r} is a plain feature, not a feature list."
            fix = "Move it to the context spec."
        elif key in on_the_other:
            message = f"{key!r} is a feature list."
            fix = "Move it to the sequence spec."
        if spec_faults.is_required(entry, in_list):
            message += " The spec requires it, so parsing fails at record 0."
        elif len(unknown) == len(keys):
            result = "the default" if isinstance(entry, tf.io.FixedLenFeature) else "no values"
            message += f" Parsing raises no error, and always gives {result}."
        yield Mismatch(
            key, "unknown key", message, fix, survey.files[0].path, record=0, records=survey.records
        )


def _check_records(survey: Survey, entries: Entries) -> list[Mismatch]:
    """One mismatch for each way in which an entry fails, however many records fail so."""
    mismatches: dict[tuple[str, bool, str, str], Mismatch] = {}
    if not entries:
        return []
    for path, block, by_feature in _blocks(survey):
        for (name, in_list), entry in entries.items():
            group = by_feature.feature_lists if in_list else by_feature.features
            for fault in spec_faults.faults(name, entry, group, len(block.records), in_list):
                rows = np.setdiff1d(fault.rows, by_feature.strays)  # those are reported as damage
                if not len(rows):
                    continue
                identity = name, in_list, fault.key, fault.problem
                if identity not in mismatches:
                    fix = _working_entry(survey, fault.key, in_list)
                    record = block.record + int(rows[0])
                    mismatches[identity] = Mismatch(
                        fault.key, fault.problem, fault.message, fix, path, record
                    )
                first = mismatches[identity]
                mismatches[identity] = replace(first, records=first.records + len(rows))
    return [
        replace(mismatch, message=_sentence(survey, mismatch)) for mismatch in mismatches.values()
    ]


def _sentence(survey: Survey, mismatch: Mismatch) -> str:
    file = short_name(survey, mismatch.file or Path())
    return (
        f"{mismatch.feature!r} {mismatch.message}. First at record {mismatch.record} of {file}; "
        f"{mismatch.records:,} of {survey.records:,} in all."
    )


def _blocks(survey: Survey) -> Iterator[tuple[Path, Block, FeatureBlock]]:
    size = sum(shard.path.stat().st_size for shard in survey.files)
    with progress_bar("Checking the spec", size) as bar:
        for shard in survey.files:
            for block in read(shard.path, shard.compression, bar.update):
                if isinstance(block, Block):
                    yield shard.path, block, split_by_feature(block.records)


def _working_entry(survey: Survey, key: str, in_list: bool) -> str:
    """The fix to propose for a key: the entry that parses it, if there is one."""
    if key not in (survey.feature_lists if in_list else survey.features):
        return ""
    parser = survey.parser
    fields = parser and (parser.feature_lists if in_list else parser.features)
    if not fields or key not in fields:
        return "Its kind changes between records, so no spec parses it: rewrite it as one kind."
    return f"This parses it in every record: {fields[key]}"
