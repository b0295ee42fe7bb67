"""The laws of loading, for every kind of source in conftest.py and through every tool."""

from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.head import head
from tfdata_kit.loading.preview import preview

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLASSES = ["ant", "bee", "cat"]
SPLITS = ["train", "test"]
SHARES = {"train": 0.6, "val": 0.4}


class Tools:
    """One kind of source, and what each tool gives of it."""

    def __init__(self, kind, folder, content_of):
        self.kind, self.content_of = kind, content_of
        self._folders = (folder / f"place {number}" for number in count())

    def new_folder(self):
        folder = next(self._folders)
        folder.mkdir()
        return folder

    def written(self, records):
        return self.kind.write(records, self.new_folder())

    def load(self, source, **options):
        return kit.load(source, **self.kind.options | options)

    def convert(self, source, **options):
        return kit.convert(source, self.new_folder(), **self.kind.options | options)

    def audit(self, source, **options):
        return kit.audit(source, **self.kind.options | options)

    def contents(self, dataset):
        return [self.content_of(element) for element in dataset.as_numpy_iterator()]

    def headed(self, source, **options):
        return [self.content_of(row) for row in head(source, 99, **self.kind.options | options)]

    def named(self, source, **options):
        """By name, each record's content, as the browser gets them."""
        pairs = list(preview(source, **self.kind.options | options))
        assert len(dict(pairs)) == len(pairs), "two records have one name"
        return {name: self.content_of(record) for name, record in pairs}

    def labelled(self, dataset):
        """By content, the class that each record of a supervised dataset has."""
        classes = {}
        for inputs, label in dataset.as_numpy_iterator():
            if not isinstance(inputs, dict):
                is_text = isinstance(inputs, bytes)
                inputs = {"text" if is_text else "audio" if inputs.ndim == 2 else "image": inputs}
            [number] = np.ravel(label["labels"] if isinstance(label, dict) else label)
            classes[self.content_of(inputs)] = dataset.class_names[number]
        return classes


@pytest.fixture
def tools(source_kind, tmp_path, content_of):
    return Tools(source_kind, tmp_path, content_of)


def of_split(records, split):
    return [record for record in records if record.split == split]


def contents(records):
    return sorted(record.content for record in records)


def labels(records):
    return {record.content: record.label for record in records}


def harmless(chance):
    """Options that change no record, in some combination."""
    return {
        "shuffle": chance.random() < 0.5,
        "seed": chance.randrange(99),
        "verify": chance.random() < 0.7,
        "on_damage": chance.choice(["error", "skip"]),
    }


def test_each_record_comes_out_once_through_every_tool(tools, records, chance):
    source, split = tools.written(records), chance.choice(SPLITS)
    expected = contents(of_split(records, split))
    loaded = tools.load(source, split=split, **harmless(chance))
    assert (sorted(tools.contents(loaded)), loaded.records) == (expected, len(expected))
    assert sorted(tools.headed(source, split=split)) == expected
    assert sorted(tools.named(source, split=split).values()) == expected
    assert sorted(tools.contents(kit.load(tools.convert(source), split=split))) == expected
    found = tools.audit(source)
    assert (found.records, len(found.problems)) == (len(records), 0)


def test_a_converted_folder_gives_the_tensors_of_its_source(tools, records, chance, rows):
    source, split = tools.written(records), chance.choice(SPLITS)
    direct, converted = (
        tools.load(source, split=split),
        kit.load(tools.convert(source), split=split),
    )
    assert (rows(converted), converted.class_names) == (rows(direct), direct.class_names)


def test_classes_keep_their_numbers_whatever_is_excluded(tools, records, chance):
    source, lost = tools.written(records), chance.choice(["ant", "bee"])
    names = tools.named(source, split="train")
    exclude = [name for name in names if labels(records)[names[name]] == lost]
    converted = tools.convert(source, exclude=exclude)
    for split in SPLITS:
        kept = [r for r in of_split(records, split) if (r.split, r.label) != ("train", lost)]
        options = {"as_supervised": True, **harmless(chance)}
        datasets = [
            tools.load(source, split=split, exclude=exclude, **options),
            kit.load(converted, split=split, **options),
        ]
        if tools.kind.split_path:
            own_path = source / tools.kind.split_path.format(split)
            datasets.append(tools.load(own_path, exclude=exclude, **options))
        for dataset in datasets:
            assert (dataset.class_names, tools.labelled(dataset)) == (CLASSES, labels(kept))


def test_like_gives_the_classes_of_the_first_source(tools, records, chance):
    source, later = tools.written(records), of_split(records, "test")
    first = chance.choice(
        [
            lambda: tools.load(source, split="train", as_supervised=True),
            lambda: tools.load(source, split="train"),
            lambda: tools.convert(source),
            lambda: kit.load(tools.convert(source), split="train"),
        ]
    )()
    second = tools.load(tools.written(later), like=first, as_supervised=True)
    assert (second.class_names, tools.labelled(second)) == (CLASSES, labels(later))

    stranger = later[0]._replace(label="asp")
    with_stranger = tools.written([stranger, *later[1:]])
    with pytest.raises(KitError, match="'asp'"):
        tools.load(with_stranger, like=first, as_supervised=True)
    skipping = tools.load(with_stranger, like=first, as_supervised=True, on_damage="skip")
    assert (skipping.skipped, tools.labelled(skipping)) == (1, labels(later[1:]))


def test_a_name_means_one_record_in_every_tool(tools, records, chance):
    source, split = tools.written(records), chance.choice(SPLITS)
    names = tools.named(source, split=SPLITS)
    assert names == tools.named(source, split="train") | tools.named(source, split="test")
    if tools.kind.split_path:
        own_path = source / tools.kind.split_path.format(split)
        assert tools.named(own_path) == tools.named(source, split=split)

    exclude = chance.sample(sorted(names), 7)
    gone = {names[name] for name in exclude}
    expected = [one for one in contents(of_split(records, split)) if one not in gone]
    given = chance.choice([exclude, map(Path, exclude), map(str.encode, exclude)])
    loaded = tools.load(source, split=split, exclude=given, **harmless(chance))
    assert (sorted(tools.contents(loaded)), loaded.records) == (expected, len(expected))
    assert sorted(tools.headed(source, split=split, exclude=exclude)) == expected
    assert sorted(tools.named(source, split=split, exclude=exclude).values()) == expected
    assert tools.convert(source, exclude=exclude).counts[split] == len(expected)
    assert tools.audit(source, exclude=exclude).records == len(records) - len(exclude)


def test_a_name_of_no_record_stops_every_tool(tools, records, chance):
    source, split = tools.written(records), chance.choice(SPLITS)
    names = tools.named(source, split=SPLITS)
    wrong = chance.choice(sorted(names)) + "000"
    for tool in tools.load, tools.headed, tools.named, tools.convert, tools.audit:
        with pytest.raises(KitError, match="no record") as refusal:
            tool(source, split=split, exclude=[wrong])
        assert any(repr(name) in str(refusal.value) for name in names), "it shows no valid name"


def test_excluding_an_audits_problems_leaves_one_of_each(tools, records, chance):
    twice, leaked = chance.sample([r for r in of_split(records, "train") if r.label != "ant"], 2)
    copies = [twice._replace(file="again"), leaked._replace(file="seen", split="test")]
    source = tools.written(records + copies)
    found = tools.audit(source)
    assert Counter(found.problems["kind"]) == {"duplicate": 1, "leak": 1}
    exclude = chance.choice([found.problems, found.problems["record"]])
    kept = {s: tools.contents(tools.load(source, split=s, exclude=exclude)) for s in SPLITS}
    assert sorted(kept["train"] + kept["test"]) == contents(records)
    assert leaked.content in kept["test"]


def dealt(tools, source, **options):
    """By content, the split that a source's records are dealt to."""
    pairs = {
        (content, split)
        for split in SHARES
        for content in tools.named(source, splits=SHARES, split=split, **options).values()
    }
    assert len(dict(pairs)) == len(pairs), "copies were dealt apart"
    return dict(pairs)


def test_a_split_follows_from_content(tools, records, chance):
    records = [r._replace(split="train", file=f"{at}") for at, r in enumerate(records)]
    copies = [record._replace(file=f"copy {record.file}") for record in records[:8]]
    source = tools.written(records + copies)
    expected = dealt(tools, source)
    assert sorted(expected) == contents(records)

    converted = tools.convert(source, splits=SHARES)
    assert kit.audit(converted).counts["leak"] == 0
    split = chance.choice(list(SHARES))
    in_split = [one for one in contents(records + copies) if expected[one] == split]
    loaded = tools.load(source, splits=SHARES, split=split, **harmless(chance))
    assert (sorted(tools.contents(loaded)), loaded.records) == (in_split, len(in_split))
    assert sorted(tools.contents(kit.load(converted, split=split))) == in_split
    assert sorted(tools.headed(source, splits=SHARES, split=split)) == in_split
    again = preview(tools.convert(source), splits=SHARES, split=split)
    assert sorted(tools.content_of(record) for _, record in again) == in_split

    # Other records, another order, other names and, where the record is a file, other labels.
    others = [record._replace(file=f"new {record.file}") for record in chance.sample(records, 28)]
    if tools.kind.is_file:
        others = [record._replace(label=chance.choice(["elk", "fox"])) for record in others]
    assert dealt(tools, tools.written(others)).items() <= expected.items()


def test_no_option_moves_a_record_among_stratified_classes(tools, records, chance):
    records = [r._replace(split="train", file=f"{at}") for at, r in enumerate(records)]
    source = tools.written(records)
    if tools.kind.has_boxes:
        with pytest.raises(KitError, match="needs a label that holds classes"):
            tools.load(source, splits=SHARES, split="val", stratify=True)
        return
    expected = dealt(tools, source, stratify=True)
    in_val = Counter(record.label for record in records if expected[record.content] == "val")
    assert in_val == {"ant": 3, "bee": 6, "cat": 6}  # of 8, 14 and 14

    names = tools.named(source)
    exclude = chance.sample(sorted(names), 9)
    kept = {names[name]: expected[names[name]] for name in names if name not in exclude}
    options = {"exclude": exclude, "like": tools.load(source), "on_damage": "skip"}
    if not tools.kind.is_file:
        options["keep"] = ["number"]
    assert dealt(tools, source, stratify=True, **options) == kept
