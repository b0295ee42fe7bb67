"""A record's split follows from what it is."""

import json
import shutil
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import tfdata_kit as kit
from tfdata_kit import KitError

SPLITS = {"train": 0.6, "val": 0.2, "test": 0.2}


@pytest.fixture
def dealt(tmp_path):
    """Converts a source, and gives each record's `key` with its split."""
    numbers = count()

    def dealt(source, key="id", splits=SPLITS, **options):
        manifest = kit.convert(source, tmp_path / f"out{next(numbers)}", splits=splits, **options)
        batches = {name: kit.load(manifest, split=name, batch_size=99_999) for name in splits}
        return [(one, name) for name in splits for one in next(iter(batches[name]))[key].numpy()]

    return dealt


def test_adding_removing_and_reordering_rows_moves_none(dealt):
    before = dict(dealt({"id": np.arange(300), "x": np.arange(300) % 7}))
    ids = np.random.default_rng(0).permutation(np.arange(5, 400))
    # The new gap also turns x from whole numbers into floats, and the columns change places.
    changed = {"x": np.where(ids == 399, np.nan, ids % 7), "id": ids}
    after = dict(dealt(changed, splits=dict(reversed(SPLITS.items()))))
    assert all(after[one] == before[one] for one in range(5, 300))


def test_a_rows_split_never_changes_from_release_to_release(dealt):
    table = {"id": range(12), "x": [0.1] * 12, "tags": [["a", "é"]] * 12}
    found = dict(dealt({name: list(values) for name, values in table.items()}))
    assert "".join(found[one][1] for one in range(12)) == "rrrrerrreraa"


def test_too_few_different_rows_are_refused(dealt):
    for ids in np.zeros(5000, int), np.arange(5000) % 3:
        with pytest.raises(KitError, match=r"Only \d of them differ, and equal records share"):
            dealt({"id": ids})


def test_rows_of_zeros_and_ones_meet_their_shares(dealt):
    bits = np.random.default_rng(0).integers(0, 2, (20, 3000))
    table = {f"answer {number}": column for number, column in enumerate(bits)}
    counts = Counter(split for _, split in dealt(table, "answer 0"))
    assert all(abs(counts[name] / 3000 - share) < 0.025 for name, share in SPLITS.items())


ROWS = [(number, number % 9, f"0.{number % 89}0", ["", "1"][number % 2]) for number in range(200)]
RESPELLINGS = {
    "a column is renamed": ("id,z,p,g", ROWS, {}),
    "a row makes a column text": ("id,a,p,g", [*ROWS, (999, 1, "unknown", 1)], {}),
    "pandas wrote its index": (",id,a,p,g", [(500 - row[0], *row) for row in ROWS], {}),
    "keep=": ("id,a,p,g", ROWS, {"keep": ["id"]}),
    "defaults=": ("id,a,p,g", ROWS, {"defaults": {"g": 5}}),
    "types=": ("id,a,p,g", ROWS, {"types": {"p": "string"}}),
    "columns=": ("id,a,p,g", ROWS, {"columns": ["id", "b", None, "h"], "header": True}),
    "as_supervised=": ("id,a,p,g", ROWS, {"label": "a", "as_supervised": True}),
}


@pytest.mark.filterwarnings("ignore:.*is not a number")
@pytest.mark.parametrize(("header", "rows", "options"), RESPELLINGS.values(), ids=RESPELLINGS)
def test_a_row_is_dealt_by_its_values_as_stored(read, write, header, rows, options):
    def in_val(names, rows, **options):
        table = write("\n".join([names, *(",".join(map(str, row)) for row in rows)]))
        return set(read(table, "val", splits=SPLITS, **options)["id"]) - {999}

    assert in_val(header, rows, **options) == in_val("id,a,p,g", ROWS)


def test_copies_of_a_photo_stay_together_whatever_their_metadata_or_lossless_format(read, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "someone"
    for number in range(30):
        image = Image.fromarray(np.random.default_rng(number).integers(0, 256, (8, 8, 3), np.uint8))
        image.save(tmp_path / f"{number}-lossy.jpg")
        image.save(tmp_path / f"{number}-lossy.jpeg", exif=exif)
        for suffix in "png", "bmp":
            image.save(tmp_path / f"{number}-lossless.{suffix}")
    stems = Counter(Path(path).stem for path in read(tmp_path, "val", splits=SPLITS).paths)
    assert set(stems.values()) == {2}


def test_a_class_that_misses_a_split_is_named_but_a_price_is_no_class(read):
    table = {"id": np.arange(900), "kind": ["Rare"] + ["usual"] * 899}
    table["price"] = 1000 * (np.arange(900) % 438) + 500
    assert "1 class, such as 'Rare'" in read(table, "val", splits=SPLITS, label="kind").warnings
    assert read(table, "val", splits=SPLITS, label="price").warnings == ""
    with pytest.raises(KitError, match="'price' is a quantity"):
        read(table, "val", splits=SPLITS, label="price", stratify=True)


def test_load_divides_the_training_split_and_leaves_the_test_split(read, write):
    write("id,x\n" + "".join(f"{number},1\n" for number in range(50)), "data/train.csv")
    folder = write("id,x\n70,1\n71,1\n", "data/test.csv").parent
    shares = {"train": 0.7, "val": 0.3}
    ids = {split: read(folder, split, splits=shares)["id"] for split in ("train", "val", "test")}
    assert sorted(ids["train"] + ids["val"]) == list(range(50)) and ids["test"] == [70, 71]
    assert ids["val"] == read(folder / "train.csv", "val", splits=shares)["id"]
    with pytest.raises(KitError, match="holds the splits 'train', 'test', 'val'. Choose one"):
        read(folder, splits=shares)


def test_a_group_may_be_a_column_that_is_not_kept(read):
    visits = {"patient": np.arange(400) % 50, "id": np.arange(400)}
    ids = read(visits, "val", splits=SPLITS, group="patient", keep=["id"])["id"]
    assert set(Counter(number % 50 for number in ids).values()) == {8}


def test_a_converted_folder_is_dealt_as_its_source_is(dealt, table, tmp_path):
    assert dealt(kit.convert(table, tmp_path / "whole")) == dealt(table)


@pytest.mark.parametrize("stratify", [False, True])
def test_a_group_stays_together(dealt, stratify):
    visits = {"Patient": np.arange(400) % 50, "id": np.arange(400), "label": np.arange(400) % 2}
    found = set(dealt(visits, "Patient", group="patient", stratify=stratify))
    assert len(found) == 50 and {split for _, split in found} == set(SPLITS)


def test_stratify_gives_each_class_its_exact_shares(dealt):
    table = {"id": np.arange(510), "kind": ["rare"] * 10 + ["usual"] * 500}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        counts = Counter(dealt(table, "kind", label="kind", stratify=True))
    assert [counts[b"rare", name] for name in SPLITS] == [6, 2, 2]
    assert [counts[b"usual", name] for name in SPLITS] == [300, 100, 100]


@pytest.mark.parametrize(
    ("options", "says"),
    [({"stratify": True}, "needs a label"), ({"group": "idd"}, "Did you mean 'id'")],
    ids=["no label", "no such group"],
)
def test_refusals(dealt, options, says):
    with pytest.raises(KitError, match=says):
        dealt({"id": np.arange(50)}, **options)


@pytest.mark.parametrize("dealt_by", [{}, {"dealt_by": "hash"}], ids=["0.2.0", "0.3.0"])
def test_a_folder_that_was_dealt_the_old_way_is_not_overwritten(table, tmp_path, dealt_by):
    path = kit.convert(table, tmp_path / "out", splits=SPLITS).folder / "manifest.json"
    kit.convert(table, tmp_path / "out", splits=SPLITS, overwrite=True)
    as_released = json.loads(path.read_text())
    del as_released["dealt_by"], as_released["digest"], as_released["lacks"]
    path.write_text(json.dumps(as_released | dealt_by))
    with pytest.raises(KitError, match="would move its test records"):
        kit.convert(table, tmp_path / "out", splits=SPLITS, overwrite=True)
    assert (
        kit.load(shutil.copytree(path.parent, tmp_path / "kept"), split=list(SPLITS)).records == 40
    )


def test_columns_named_like_patterns_are_dealt_and_loaded(write, tmp_path):
    table = write('^a$,^b$\nu,"1,2,3"\nu,4\nv,5\nv,6\n')
    halves = {"train": 0.5, "test": 0.5}
    kit.convert(table, tmp_path / "out", splits=halves, label="^a$", stratify=True)
    rows = kit.load(tmp_path / "out", split="test").as_numpy_iterator()
    assert [row["^a$"] for row in rows] == [b"u", b"v"]


def test_missing_images_are_not_taken_for_copies_of_one_another(read, write, tmp_path):
    for number in range(40):
        Image.new("L", (2, 2), number).save(tmp_path / f"{number}.png")
    table = write("photo,n\n" + "".join(f"{number}.png,1\n" for number in range(90)))
    options = {"images": "photo", "splits": SPLITS, "on_damage": "skip"}
    assert sum(read(table, split, **options).records for split in SPLITS) == 40
    assert read(table, "val", group="photo", **options) == read(table, "val", **options)
