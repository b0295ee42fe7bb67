"""`inspect`: one pass over TFRecord files, and what it found."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import data_files, splits
from ..errors import KitError, is_count, require
from ..paths import Source, entries
from ..progress_bars import progress_bar
from . import manifest as manifests
from .by_feature import StoredFeature, split_by_feature
from .framing import Block, Damage, Shard, compression_of, read, sniff, stops_early
from .raw_pixels import PixelEvidence
from .report import Survey
from .specs import Parser, decoding_for, fields_for
from .summary import Summary, SummaryBuilder

MAX_FEATURES = 20_000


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
    paths = entries(source)
    are_listed = len(paths) > 1  # then each file was asked for, and no name tells a split
    root, depths = data_files.listing(paths)
    compressions, errors = {}, {}
    for name in _data_files(root, depths):
        try:
            compressions[name] = compression_of(root / name)
        except KitError as error:
            errors[name] = str(error)
    if not compressions:
        first, *others = errors.values()
        more = f" None of the other {len(others):,} files is one either." if others else ""
        raise KitError(f"{first}{more} To see other data, use kit.browse or `tfdata-kit head`.")
    side_files = set() if are_listed else data_files.side_files(errors, compressions)
    refused = [
        Damage(root / name, 0, 0, "not a TFRecord", error, good_after=0)
        for name, error in errors.items()
        if name not in side_files
    ]

    surveyor = _Surveyor(max_records)
    size = sum((root / name).stat().st_size for name in compressions)
    with progress_bar("Reading records", size) as bar:
        for name, compression in compressions.items():
            if surveyor.complete:  # until `max_records` is reached
                path = root / name
                surveyor.add_file(path, compression, read(path, compression, bar.update))
    words = data_files.with_splits(root, {name: depths[name] for name in compressions})
    named = {} if are_listed else {root / name: word for name, word in words.items()}
    return _with_splits(surveyor.survey(refused), named)


def _data_files(root: Path, depths: dict[str, int]) -> list[str]:
    """The files to survey. A folder of classes has none, so it gives one file for the refusal."""
    try:
        return list(data_files.with_splits(root, depths))
    except KitError:
        if any(sniff(root / name) is not None for name in depths):
            raise
        return [min(depths)]


def _with_splits(survey: Survey, words: dict[Path, str]) -> Survey:
    """The survey with its splits: by a manifest that covers every file, or else by `words`.

    `words` has, for each file, the word in its path that names a split, such as "val".
    """
    paths = [shard.path for shard in survey.files]
    manifest = None
    with suppress(KitError):  # the records of a folder that cannot be loaded can still be seen
        manifest = manifests.read(paths[0].parent)
    split_of = {}
    if manifest:
        split_of = {path: split for split in manifest.splits for path in manifest.files(split)}
    if not split_of.keys() >= set(paths):
        manifest = None
        names = splits.kept_apart(words.values(), keep_all=True)
        split_of = {path: names[words.get(path, "")] for path in paths}
    by_split = {
        split: [path for path in paths if split_of[path] == split]
        for split in splits.in_order(split_of[path] for path in paths)
    }
    return replace(survey, splits=by_split, manifest=manifest)


@dataclass
class _FileCounts:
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
            self.first_stray = Damage(self.path, *place, "not an Example", "", good_before=before)
        self.records += records
        self.strays += len(strays)

    @property
    def stops_tensorflow_early(self) -> bool:
        return not self.damage and stops_early(self.path, self.compression)

    def shard(self, of_examples: bool) -> Shard:
        good = self.records - self.strays if of_examples else self.records
        return Shard(self.path, self.compression, good)

    def faults(self, of_examples: bool) -> list[Damage]:
        faults = [
            replace(fault, good_after=self.records - fault.good_before) for fault in self.damage
        ]
        if of_examples and (stray := self.first_stray):
            detail = f"its checksums hold; the file has {self.strays:,} like it"
            after = self.records - self.strays - stray.good_before
            faults.append(replace(stray, detail=detail, good_after=after))
        return sorted(faults, key=lambda fault: fault.offset)


class _Surveyor:
    """Adds up what the files hold, one block at a time."""

    def __init__(self, max_records: int | None) -> None:
        self.records_left = max_records
        self.complete = True
        self.first_record = b""
        self.features: dict[str, SummaryBuilder] = defaultdict(SummaryBuilder)
        self.lists: dict[str, SummaryBuilder] = defaultdict(SummaryBuilder)
        self.pixels = PixelEvidence()
        self.files: list[_FileCounts] = []

    def add_file(self, path: Path, compression: str, blocks: Iterator[Block | Damage]) -> None:
        file = _FileCounts(path, compression)
        self.files.append(file)
        for block in blocks:
            if isinstance(block, Damage):
                file.damage.append(block)
                continue
            taken = block.records[: self.records_left]
            if taken:
                self._add_records(file, block, taken)
            if self.records_left is not None:
                self.records_left -= len(taken)
            if len(taken) < len(block.records):
                self.complete = False
                break

    def _add_records(self, file: _FileCounts, block: Block, records: list[bytes]) -> None:
        self.first_record = self.first_record or records[0][:60]
        by_feature = split_by_feature(records)
        _summarise(self.features, by_feature.features, file.path)
        _summarise(self.lists, by_feature.feature_lists, file.path)
        named = by_feature.feature_lists | by_feature.features
        file.presence.update({name: len(stored.rows) for name, stored in named.items()})
        if examples := len(records) - len(by_feature.strays):
            self.pixels.add(by_feature.features, examples)
        file.count(block, len(records), by_feature.strays)

    def survey(self, refused: list[Damage]) -> Survey:
        strays = sum(file.strays for file in self.files)
        examples = sum(file.records for file in self.files) - strays
        # An empty record parses as an Example, so those alone do not outvote a stray.
        has_features = bool(self.features or self.lists)
        of_examples = examples > 0 and examples >= strays and (has_features or not strays)
        survey = Survey(
            files=[file.shard(of_examples) for file in self.files],
            payload="other",
            features={},
            feature_lists={},
            damage=[fault for file in self.files for fault in file.faults(of_examples)] + refused,
            parser=None,
            first_record=self.first_record,
            complete=self.complete,
            presence={file.path: dict(file.presence) for file in self.files},
            joined=[file.path for file in self.files if file.stops_tensorflow_early],
        )
        if not of_examples:
            return survey
        features = {name: self.features[name].summary() for name in sorted(self.features)}
        lists = {name: self.lists[name].summary() for name in sorted(self.lists)}
        return replace(
            survey,
            payload="SequenceExample" if lists else "Example",
            features=features,
            feature_lists=lists,
            parser=self._parser(features, lists, examples),
        )

    def _parser(
        self, features: dict[str, Summary], lists: dict[str, Summary], records: int
    ) -> Parser | None:
        could_have = dict.fromkeys(features | lists, records)
        context, steps = fields_for(features, could_have), fields_for(lists, could_have)
        if not context and not steps:
            return None
        parser = Parser(context, steps if lists else None)
        decodings = {parser.list_key(name): decoding_for(lists[name]) for name in steps}
        for name in context:
            summary = features[name]
            if summary.kind == "bytes_list":
                decodings[name] = decoding_for(summary) or self.pixels.decoding(name, summary)
        known = {key: decoding for key, decoding in decodings.items() if decoding}
        return replace(parser, decodings=known)


def _summarise(
    builders: dict[str, SummaryBuilder], features: dict[str, StoredFeature], path: Path
) -> None:
    if len(builders.keys() | features.keys()) > MAX_FEATURES:
        raise KitError(
            f"{path} has more than {MAX_FEATURES:,} different feature names, which is the "
            "limit. If the names are data, such as ids, store them as values instead."
        )
    for name, stored in features.items():
        builders[name].add(stored)
