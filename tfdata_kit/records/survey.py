"""`inspect`: one pass over TFRecord files, and what it found."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import KitError
from ..paths import Source, expand
from ..progress import progress
from . import code, report
from .columns import Columns, split
from .framing import Block, Damage, compression_of, read
from .pixels import PixelEvidence
from .specs import Parser, decoding_for, field_for
from .summary import Summary, Tally

MAX_FEATURES = 20_000


@dataclass(frozen=True)
class Shard:
    """One TFRecord file and the number of good records in it."""

    path: Path
    compression: str
    records: int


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

    @property
    def records(self) -> int:
        """The number of good records."""
        return sum(shard.records for shard in self.files)

    @property
    def compression(self) -> str:
        """One of "", "GZIP" and "ZLIB", or "mixed" when the files differ."""
        found = {shard.compression for shard in self.files}
        return found.pop() if len(found) == 1 else "mixed"

    @property
    def spec(self) -> Any:
        """A parse spec; for SequenceExamples the pair of specs; None for any other payload."""
        if self.parser is None:
            return None if self.payload == "other" else {}
        return self.parser.spec

    @property
    def code(self) -> str:
        """Plain TensorFlow that defines `dataset` for these files."""
        return code.write(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything found, as strict JSON types."""
        return report.as_dict(self)

    def __repr__(self) -> str:
        return report.as_text(self)

    def _repr_html_(self) -> str:
        return report.as_html(self)


def inspect(source: Source, *, max_records: int | None = None) -> Survey:
    """Say what TFRecord files hold, how to parse them, and where they are damaged.

    Every record is read, unless `max_records` asks for a quick look at the first ones.

    >>> survey = kit.inspect(kit.sample("val.tfrecords"))
    >>> survey.records, survey.payload, survey.damage
    (1000, 'Example', [])
    >>> survey.features["label"].range
    (0, 9)
    >>> survey.spec["label"]
    FixedLenFeature(shape=[], dtype=tf.int64, default_value=None)
    """
    if max_records is not None and max_records < 1:
        raise KitError(f"max_records must be at least 1, not {max_records}.")
    files, refused = [], []
    for path in expand(source):
        try:
            files.append((path, compression_of(path)))
        except KitError as error:
            refused.append(Damage(path, 0, 0, "not a TFRecord", str(error), 0, 0))
    if not files:
        others = f" None of the other {len(refused) - 1} files is one either."
        raise KitError(refused[0].detail + (others if len(refused) > 1 else ""))
    surveyor = _Surveyor(max_records)
    with progress("Reading records", sum(path.stat().st_size for path, _ in files)) as bar:
        for path, compression in files:
            if surveyor.complete:
                surveyor.add_file(path, compression, read(path, compression, bar.update))
    return surveyor.survey(refused)


class _Surveyor:
    def __init__(self, max_records: int | None) -> None:
        self.left, self.complete, self.first_record = max_records, True, b""
        self.features: dict[str, Tally] = defaultdict(Tally)
        self.lists: dict[str, Tally] = defaultdict(Tally)
        self.pixels = PixelEvidence()
        self.shards: list[Shard] = []
        self.damage: list[list[Damage]] = []  # by shard
        self.strays: list[list[Damage]] = []  # by shard: the first, if any
        self.stray_counts: list[int] = []

    def add_file(self, path: Path, compression: str, blocks: Iterator[Block | Damage]) -> None:
        records, stray_count, damage = 0, 0, []
        strays: list[Damage] = []
        for block in blocks:
            if isinstance(block, Damage):
                damage.append(block)
                continue
            taken = block.records[: self.left]
            if taken:
                self.first_record = self.first_record or taken[0][:60]
                columns = split(taken)
                self._add_columns(path, columns)
                if examples := len(taken) - len(columns.strays):
                    self.pixels.add(columns.features, examples)
                if columns.strays and not strays:
                    row = columns.strays[0]
                    place = block.record + row, block.offset + 16 * row + sum(map(len, taken[:row]))
                    strays.append(Damage(path, *place, "not an Example", "", records + row))
                records, stray_count = records + len(taken), stray_count + len(columns.strays)
            if self.left is not None:
                self.left -= len(taken)
            if len(taken) < len(block.records):
                self.complete = False
                break
        self.shards.append(Shard(path, compression, records))
        self.damage.append([replace(one, good_after=records - one.good_before) for one in damage])
        self.strays.append(strays)
        self.stray_counts.append(stray_count)

    def _add_columns(self, path: Path, columns: Columns) -> None:
        for tallies, found in (
            (self.features, columns.features),
            (self.lists, columns.feature_lists),
        ):
            if len(tallies.keys() | found.keys()) > MAX_FEATURES:
                raise KitError(
                    f"{path} has more than {MAX_FEATURES:,} different feature names, which is the "
                    "limit. If the names are data, such as ids, store them as values instead."
                )
            for name, column in found.items():
                tallies[name].add(column)

    def survey(self, refused: list[Damage]) -> Survey:
        strays = sum(self.stray_counts)
        examples = sum(shard.records for shard in self.shards) - strays
        if examples < strays or not examples or (strays and not (self.features or self.lists)):
            damage = [one for found in self.damage for one in found] + refused
            return Survey(
                self.shards, "other", {}, {}, damage, None, self.first_record, self.complete
            )
        shards, damage = [], []
        for shard, found, first, count in zip(
            self.shards, self.damage, self.strays, self.stray_counts, strict=True
        ):
            shards.append(replace(shard, records=shard.records - count))
            for one in first:
                detail = f"its checksums hold; the file has {count:,} like it"
                after = shard.records - count - one.good_before
                found = [*found, replace(one, detail=detail, good_after=after)]
            damage += sorted(found, key=lambda one: one.offset)
        features = {name: self.features[name].summary() for name in sorted(self.features)}
        lists = {name: self.lists[name].summary() for name in sorted(self.lists)}
        payload = "SequenceExample" if lists else "Example"
        parser = self._parser(features, lists, examples)
        damage += refused
        return Survey(
            shards, payload, features, lists, damage, parser, self.first_record, self.complete
        )

    def _parser(
        self, features: dict[str, Summary], lists: dict[str, Summary], records: int
    ) -> Parser | None:
        context, steps = (
            {name: field for name, one in group.items() if (field := field_for(name, one, records))}
            for group in (features, lists)
        )
        parser = Parser(context, steps if lists else None)
        decodings = {parser.list_key(name): decoding_for(lists[name]) for name in steps} | {
            name: decoding_for(features[name]) or self.pixels.decoding(name, features[name])
            for name in context
            if features[name].kind == "bytes_list"
        }
        found = {key: decoding for key, decoding in decodings.items() if decoding}
        return replace(parser, decodings=found) if context or steps else None
