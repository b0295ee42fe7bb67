"""What a pass over TFRecord files found, and that as text, as HTML and as JSON data."""

import json
import os
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import markup
from ..errors import counted
from . import generated_code, tfds
from .framing import Damage, Shard
from .manifest import Manifest
from .schema import Schema
from .specs import Decoding, Field, Parser, field_for
from .summary import MAX_COUNTED_BYTES, MAX_DISTINCT, Range, Summary

_MAX_ROWS = 60  # of a table
MAX_DAMAGE = 10  # damaged places that are listed one by one


@dataclass(frozen=True, repr=False)
class Survey:
    """What `inspect` found. Print it, display it, or take `.spec` or `.code` from it."""

    files: list[Shard]
    payload: str  # "Example", "SequenceExample" or "other"
    features: dict[str, Summary]
    feature_lists: dict[str, Summary]
    damage: list[Damage]
    parser: Parser | None  # None when there is nothing to parse
    first_record: bytes  # its first 60 bytes
    complete: bool  # False when `max_records` ended the pass
    # By file, the number of records that have each feature or feature list.
    presence: dict[Path, dict[str, int]] = field(default_factory=dict)
    joined: list[Path] = field(default_factory=list)  # files of which TensorFlow reads a part
    splits: dict[str, list[Path]] = field(default_factory=dict)  # one called "", if there are none
    manifest: Manifest | None = None  # of the converted folder that the files are in

    @property
    def records(self) -> int:
        """The number of good records."""
        return sum(shard.records for shard in self.files)

    @property
    def compression(self) -> str:
        """One of "", "GZIP" and "ZLIB", or "mixed" when the files differ."""
        kinds = {shard.compression for shard in self.files}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    @property
    def spec(self) -> Any:
        """A parse spec; for SequenceExamples the pair of specs; None for any other payload."""
        if self.parser is None:
            return None if self.payload == "other" else {}
        return self.parser.spec

    @property
    def code(self) -> str:
        """Plain TensorFlow that defines `dataset`, and `datasets` by name if there are splits."""
        files = {shard.path: shard for shard in self.files}
        parts = {
            name: ([files[path] for path in paths], self.schema_of(name, paths)[0])
            for name, paths in self.splits.items()
        }
        summaries = (self.features | self.feature_lists).values()
        is_mixed = any(summary.kind == "mixed" for summary in summaries)
        return generated_code.script(parts, self.damage, bool(self.joined), is_mixed)

    def schema_of(
        self, split: str, paths: list[Path], label: object = None
    ) -> tuple[Schema | None, list[str] | None]:
        """How to read some of the files, and their classes, by all that their folder says.

        A feature that another split lacks is not thereby a list.
        """
        if self.manifest:
            return self.manifest.schema_of([split]), self.manifest.class_names
        if self.parser is None:
            return None, None
        records = {shard.path: shard.records for shard in self.files}
        could_have: Counter[str] = Counter()  # by feature, the records in the splits that have it
        for split_paths in self.splits.values():
            names = {name for path in split_paths for name in self.presence[path]}
            could_have.update(dict.fromkeys(names, sum(map(records.__getitem__, split_paths))))
        names = {name for path in paths for name in self.presence[path]}

        def fields(summaries: dict[str, Summary]) -> dict[str, Field]:
            here = {key: summaries[key] for key in summaries if key in names}
            entries = {key: field_for(key, here[key], could_have[key]) for key in here}
            return {key: entry for key, entry in entries.items() if entry}

        parser = Parser(fields(self.features), fields(self.feature_lists) or None)
        columns = [*parser.features, *map(parser.list_key, parser.feature_lists or {})]
        decodings = {key: how for key, how in self.parser.decodings.items() if key in columns}
        schema = Schema(columns, replace(parser, decodings=decodings))
        if not columns:
            return None, None
        return tfds.apply_features_json(schema, self.features, paths[0].parent, label)

    def to_dict(self) -> dict[str, Any]:
        """Everything found, as strict JSON types."""
        return as_dict(self)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def as_dict(survey: Survey) -> dict[str, Any]:
    findings = {
        "records": survey.records,
        "complete": survey.complete,
        "compression": survey.compression,
        "payload": survey.payload,
        "files": [asdict(shard) for shard in survey.files],
        "features": {name: asdict(summary) for name, summary in survey.features.items()},
        "feature_lists": {name: asdict(summary) for name, summary in survey.feature_lists.items()},
        "damage": [asdict(damage) | {"message": str(damage)} for damage in survey.damage],
        "code": survey.code,
    }
    return json.loads(json.dumps(findings, default=str, allow_nan=False))


def as_text(survey: Survey) -> str:
    parts = [_title(survey)]
    for rows in _tables(survey):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        parts.append("\n".join(lines))
    if notes := _notes(survey):
        parts.append("\n".join(notes))
    return "\n\n".join(parts)


def as_html(survey: Survey) -> str:
    tables = [markup.table(rows, "text-align:left") for rows in _tables(survey)]
    notes = [markup.tag("p", note) for note in _notes(survey)]
    return markup.output([f"<p>{markup.tag('b', _title(survey))}</p>", *tables, *notes])


def short_name(survey: Survey, path: Path) -> str:
    """A file's path from the folder that holds all the files of the survey."""
    paths = [shard.path for shard in survey.files] + [damage.file for damage in survey.damage]
    folder = os.path.commonpath({os.path.dirname(os.path.abspath(file)) for file in paths})
    return _printable(os.path.relpath(path, folder))


def damage_line(survey: Survey, damage: Damage) -> str:
    return str(damage).replace(str(damage.file), short_name(survey, damage.file), 1)


def _title(survey: Survey) -> str:
    files = survey.files
    name = short_name(survey, files[0].path) if len(files) == 1 else f"{len(files):,} files"
    noun = "record" if survey.payload == "other" else survey.payload
    count = counted(survey.records, noun)
    compression = f"{survey.compression} compression" if survey.compression else "uncompressed"
    state = "DAMAGED" if survey.damage else "checksums verified"
    return f"{name}: {'' if survey.complete else 'the first '}{count}, {compression}, {state}"


def _tables(survey: Survey) -> list[list[list[str]]]:
    """A table of the features and one of the feature lists, each as rows of cells."""
    tables = []
    if survey.features:
        rows = _rows(
            survey.features, survey.parser.decodings if survey.parser else {}, survey.records
        )
        tables.append([["feature", "kind", "present", "length", "values"], *rows])
    if survey.feature_lists:
        rows = _rows(survey.feature_lists, {}, survey.records)
        tables.append([["feature list", "kind", "present", "steps x length", "values"], *rows])
    return tables


def _rows(
    summaries: dict[str, Summary], decodings: dict[str, Decoding], records: int
) -> list[list[str]]:
    rows = []
    for name, summary in list(summaries.items())[:_MAX_ROWS]:
        present = "all" if summary.present == records else f"{summary.present:,}"
        length = _span((summary.min_length, summary.max_length))
        length += f" x {_span(summary.step_lengths)}" if summary.step_lengths else ""
        values = _values(summary, decodings.get(name))
        rows.append([_printable(name), summary.kind, present, length, values])
    if len(summaries) > _MAX_ROWS:
        rows.append([f"and {len(summaries) - _MAX_ROWS:,} more", "", "", "", ""])
    return rows


def _values(summary: Summary, decoding: Decoding | None) -> str:
    """What the "values" column says of one feature."""
    if summary.kind == "mixed":
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary.kinds.items())
        return f"{kinds}: no spec can parse it"
    if summary.byte_sizes and (summary.content != "text" or decoding):
        return _bytes(summary, f"{_span(summary.byte_sizes)} bytes", decoding)
    parts = []
    if summary.content == "text":
        parts.append("text")
    elif summary.range:
        parts.append(_span(summary.range))
    if summary.not_finite:
        parts.append(f"{summary.not_finite:,} NaN or infinite")
    varies = bool(summary.commonest) and summary.distinct != 1
    if varies and all(count == 1 for _, count in summary.commonest):
        first = f", first {_clipped(summary.first_text)}" if summary.first_text else ""
        parts.append(f"all different{first}")
    elif varies:
        top = ", ".join(f"{_clipped(value)} ({count:,})" for value, count in summary.commonest[:3])
        parts.append(f"{summary.distinct:,} distinct, commonest {top}")
    elif summary.first_text is not None:
        short = summary.byte_sizes and summary.byte_sizes[1] <= MAX_COUNTED_BYTES
        variety = f"over {MAX_DISTINCT:,} distinct, first" if short else "long, first"
        parts.append(f"{'always' if summary.distinct else variety} {_clipped(summary.first_text)}")
    return "; ".join(parts) or "no values"


def _bytes(summary: Summary, size: str, decoding: Decoding | None) -> str:
    """The same for a feature whose bytes are not plain text."""
    if decoding and decoding.method == "pixels":
        shape = " x ".join(map(str, decoding.sizes or decoding.shape))
        return f"raw, {size}: uint8 pixels, {_printable(shape)}"
    if summary.content == "raw":
        return f"raw, {size}"
    if summary.content == "mixed":
        formats = ", ".join(f"{count:,} {name}" for name, count in (summary.formats or {}).items())
        return f"{formats}: left as bytes"
    if summary.content == "WAV":
        return f"WAV sound, {size}"
    name = "serialized tensor" if summary.content == "tensor" else summary.content
    if summary.shape is None:
        return f"{name} whose dtype or rank varies: left as bytes"
    return f"{name}, {summary.dtype}, {' x '.join(map(_span, summary.shape)) or 'scalar'}"


def _notes(survey: Survey) -> list[str]:
    notes = []
    if survey.payload == "other" and survey.records:
        notes.append("These are not Examples or SequenceExamples, so no parse spec applies.")
        notes.append(f"The first record begins {survey.first_record!r}")
    notes += [
        f"{short_name(survey, path)} is several files joined end to end. TFRecordDataset "
        "stops before the last of them, with no error; kit.load and kit.convert read them all."
        for path in survey.joined[:MAX_DAMAGE]
    ]
    notes += [damage_line(survey, damage) for damage in survey.damage[:MAX_DAMAGE]]
    if len(survey.damage) > MAX_DAMAGE:
        notes.append(f"And {len(survey.damage) - MAX_DAMAGE:,} more damaged places.")
    return notes


def _span(span: Range) -> str:
    low, high = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in span)
    return low if low == high else f"{low} to {high}"


def _clipped(value: int | str) -> str:
    return repr(value[:24] + "..." if isinstance(value, str) and len(value) > 27 else value)


def _printable(text: str) -> str:
    """Text that cannot break a line or send a terminal an escape code."""
    return text if text.isprintable() and text == text.strip() and text else repr(text)
