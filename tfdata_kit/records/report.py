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
from .specs import Decoding, Field, Parser, ParseSpec, fields_for
from .summary import MAX_COUNTED_BYTES, MAX_DISTINCT, Summary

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
    def spec(self) -> ParseSpec:
        """A parse spec; for SequenceExamples the pair of specs; None for any other payload."""
        if self.parser is None:
            return None if self.payload == "other" else {}
        return self.parser.spec

    @property
    def code(self) -> str:
        """Plain TensorFlow that defines `dataset`, and `datasets` by name if there are splits."""
        files = {shard.path: shard for shard in self.files}
        parts = {}
        for split, paths in self.splits.items():
            schema, _ = self.schema_of(split, paths)
            parts[split] = [files[path] for path in paths], schema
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
            split_records = sum(records[path] for path in split_paths)
            could_have.update(dict.fromkeys(self.names_in(split_paths), split_records))
        names = self.names_in(paths)

        def fields(summaries: dict[str, Summary]) -> dict[str, Field]:
            return fields_for(
                {key: summaries[key] for key in summaries if key in names}, could_have
            )

        parser = Parser(fields(self.features), fields(self.feature_lists) or None)
        columns = [*parser.features, *map(parser.list_key, parser.feature_lists or {})]
        if not columns:
            return None, None
        decodings = {key: how for key, how in self.parser.decodings.items() if key in columns}
        schema = Schema(columns, replace(parser, decodings=decodings))
        return tfds.apply_features_json(schema, self.features, paths[0].parent, label)

    def names_in(self, paths: list[Path]) -> set[str]:
        """The features and feature lists that any of these files has."""
        return {name for path in paths for name in self.presence[path]}

    def to_dict(self) -> dict[str, Any]:
        """Everything found, as strict JSON types."""
        findings = {
            "records": self.records,
            "complete": self.complete,
            "compression": self.compression,
            "payload": self.payload,
            "files": [asdict(shard) for shard in self.files],
            "features": {name: asdict(summary) for name, summary in self.features.items()},
            "feature_lists": {
                name: asdict(summary) for name, summary in self.feature_lists.items()
            },
            "damage": [asdict(damage) | {"message": str(damage)} for damage in self.damage],
            "code": self.code,
        }
        return json.loads(json.dumps(findings, default=str, allow_nan=False))

    def __repr__(self) -> str:
        parts = [_title(self)]
        for rows in _tables(self):
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
            parts.append("\n".join(lines))
        if notes := _notes(self):
            parts.append("\n".join(notes))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        tables = [markup.table(rows, "text-align:left") for rows in _tables(self)]
        notes = [markup.tag("p", note) for note in _notes(self)]
        return markup.output([f"<p>{markup.tag('b', _title(self))}</p>", *tables, *notes])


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
        decodings = survey.parser.decodings if survey.parser else {}
        rows = _rows(survey.features, decodings, survey.records)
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
    if variety := _variety(summary):
        parts.append(variety)
    return "; ".join(parts) or "no values"


def _variety(summary: Summary) -> str:
    """How a feature's integers or texts differ from one another. Empty if that is not known."""
    first = summary.first_text
    if summary.distinct is None:  # they were too many, or too long, to count
        if first is None:
            return ""
        _, longest = summary.byte_sizes or (0, 0)
        why = "long" if longest > MAX_COUNTED_BYTES else f"over {MAX_DISTINCT:,} distinct"
        return f"{why}, first {_clipped(first)}"
    if summary.distinct == 1:
        return "" if first is None else f"always {_clipped(first)}"
    if all(count == 1 for _, count in summary.commonest):
        return f"all different, first {_clipped(first)}" if first else "all different"
    top = ", ".join(f"{_clipped(value)} ({count:,})" for value, count in summary.commonest[:3])
    return f"{summary.distinct:,} distinct, commonest {top}"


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


def _span(span: tuple[float, float]) -> str:
    low, high = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in span)
    return low if low == high else f"{low} to {high}"


def _clipped(value: int | str) -> str:
    return repr(value[:24] + "..." if isinstance(value, str) and len(value) > 27 else value)


def _printable(text: str) -> str:
    """Text that cannot break a line or send a terminal an escape code."""
    return text if text.isprintable() and text == text.strip() and text else repr(text)
