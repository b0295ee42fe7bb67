"""`inspect`: one pass over TFRecord files, and what it found."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import KitError, is_count, require
from ..paths import Source, expand
from ..progress_bars import progress
from . import code, report
from .columns import Columns, split
from .facts import Facts, Shard
from .framing import Block, Damage, compression_of, has_joined_streams, read
from .pixels import PixelEvidence
from .specs import Parser, decoding_for, field_for
from .summary import Summary, Tally

MAX_FEATURES = 20_000


@dataclass(frozen=True, repr=False)
class Survey(Facts):
    """What `inspect` found. Print it, display it, or take `.spec` or `.code` from it."""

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
    require(max_records is None or is_count(max_records), "max_records", max_records, "1 or more")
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


@dataclass
class _File:
    """One file's counts. Strays, which are no Examples, are damage only among Examples."""

    path: Path
    compression: str
    records: int = 0
    strays: int = 0
    first_stray: Damage | None = None
    damage: list[Damage] = field(default_factory=list)
    presence: Counter[str] = field(default_factory=Counter)

    def count(self, block: Block, records: int, strays: list[int]) -> None:
        if strays and not self.first_stray:
            place, before = block.place(strays[0]), self.records + strays[0]
            self.first_stray = Damage(self.path, *place, "not an Example", "", before)
        self.records, self.strays = self.records + records, self.strays + len(strays)

    @property
    def is_joined(self) -> bool:
        return self.compression == "ZLIB" and not self.damage and has_joined_streams(self.path)

    def shard(self, of_examples: bool) -> Shard:
        return Shard(self.path, self.compression, self.records - self.strays * of_examples)

    def faults(self, of_examples: bool) -> list[Damage]:
        found = [replace(one, good_after=self.records - one.good_before) for one in self.damage]
        if of_examples and (one := self.first_stray):
            detail = f"its checksums hold; the file has {self.strays:,} like it"
            after = self.records - self.strays - one.good_before
            found.append(replace(one, detail=detail, good_after=after))
        return sorted(found, key=lambda one: one.offset)


class _Surveyor:
    def __init__(self, max_records: int | None) -> None:
        self.left, self.complete, self.first_record = max_records, True, b""
        self.features: dict[str, Tally] = defaultdict(Tally)
        self.lists: dict[str, Tally] = defaultdict(Tally)
        self.pixels = PixelEvidence()
        self.files: list[_File] = []

    def add_file(self, path: Path, compression: str, blocks: Iterator[Block | Damage]) -> None:
        self.files.append(file := _File(path, compression))
        for block in blocks:
            if isinstance(block, Damage):
                file.damage.append(block)
                continue
            taken = block.records[: self.left]
            if taken:
                self.first_record = self.first_record or taken[0][:60]
                columns = split(taken)
                self._add_columns(path, columns)
                found = columns.feature_lists | columns.features
                file.presence.update({name: len(one.rows) for name, one in found.items()})
                if examples := len(taken) - len(columns.strays):
                    self.pixels.add(columns.features, examples)
                file.count(block, len(taken), columns.strays)
            if self.left is not None:
                self.left -= len(taken)
            if len(taken) < len(block.records):
                self.complete = False
                break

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
        strays = sum(file.strays for file in self.files)
        examples = sum(file.records for file in self.files) - strays
        other = examples < strays or not examples or (strays and not (self.features or self.lists))
        shards = [file.shard(not other) for file in self.files]
        damage = [one for file in self.files for one in file.faults(not other)] + refused
        presence = {file.path: dict(file.presence) for file in self.files}
        joined = [file.path for file in self.files if file.is_joined]
        details = self.first_record, self.complete, presence, joined
        if other:
            return Survey(shards, "other", {}, {}, damage, None, *details)
        features = {name: self.features[name].summary() for name in sorted(self.features)}
        lists = {name: self.lists[name].summary() for name in sorted(self.lists)}
        payload = "SequenceExample" if lists else "Example"
        parser = self._parser(features, lists, examples)
        return Survey(shards, payload, features, lists, damage, parser, *details)

    def _parser(
        self, features: dict[str, Summary], lists: dict[str, Summary], records: int
    ) -> Parser | None:
        context, steps = (
            {name: entry for name, one in group.items() if (entry := field_for(name, one, records))}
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
