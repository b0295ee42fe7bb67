"""Faults are planted, and must be found under the right names."""

import csv
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageEnhance

import tfdata_kit as kit
from tfdata_kit.cli import main


def photo(kind, number):
    return (kit.sample("eurosat") / kind / f"{kind}_{number}.jpg").read_bytes()


def rows_of(found):
    return sorted(map(tuple, found.problems[["kind", "record", "other"]].to_numpy()))


@pytest.fixture
def photos(tmp_path):
    """Two splits of forests and rivers, with no fault yet."""
    for kind in "Forest", "River":
        for number in range(1, 13):
            path = (
                tmp_path / "photos" / ("train" if number < 10 else "val") / kind / f"{number}.jpg"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(photo(kind, number))
    return tmp_path / "photos"


@pytest.fixture
def faulty(photos):
    shutil.copy(photos / "train/River/1.jpg", photos / "train/River/copy.jpg")
    shutil.copy(photos / "train/River/2.jpg", photos / "train/Forest/wrong.jpg")
    Image.open(photos / "train/River/3.jpg").resize((96, 96)).save(photos / "train/River/large.png")
    Image.open(photos / "train/Forest/4.jpg").save(photos / "val/Forest/seen.jpg", quality=85)
    Image.new("RGB", (64, 64), "teal").save(photos / "train/River/plain.jpg")
    (photos / "train/Forest/0.jpg").write_bytes(b"")
    (photos / "val/River/cut.jpg").write_bytes(photo("River", 40)[:-900])
    return photos


def test_each_planted_fault_is_found_by_name(faulty):
    found = kit.audit(faulty)
    assert rows_of(found) == [
        ("blank", "train/River/plain.jpg", ""),
        ("conflicting-labels", "train/River/2.jpg", "train/Forest/wrong.jpg"),
        ("damaged", "train/Forest/0.jpg", ""),
        ("damaged", "val/River/cut.jpg", ""),
        ("duplicate", "train/River/2.jpg", "train/Forest/wrong.jpg"),
        ("duplicate", "train/River/copy.jpg", "train/River/1.jpg"),
        ("leak", "train/Forest/4.jpg", "val/Forest/seen.jpg"),
        ("near-duplicate", "train/River/large.png", "train/River/3.jpg"),
    ]
    assert found.records == 31 and "labelled River, and the other Forest" in repr(found)


def test_leaving_out_each_record_gives_clean_shards(faulty, tmp_path):
    bad = kit.audit(faulty).problems["record"]
    assert kit.audit(faulty, exclude=bad).problems.empty
    kit.convert(faulty, tmp_path / "shards", exclude=bad)
    assert kit.audit(tmp_path / "shards").summary == (
        "0 problems in 24 records: all is well. Compared the images."
    )


def test_one_copy_stays_of_a_leak_whose_labels_conflict(photos):
    shutil.copy(photos / "train/River/1.jpg", photos / "val/Forest/seen.jpg")
    assert rows_of(kit.audit(photos)) == [
        (kind, "train/River/1.jpg", "val/Forest/seen.jpg")
        for kind in ("conflicting-labels", "leak")
    ]


def test_converted_records_keep_their_names(photos, tmp_path):
    shutil.copy(photos / "train/River/1.jpg", photos / "val/River/seen.jpg")
    kit.convert(photos, tmp_path / "shards")
    assert rows_of(kit.audit(tmp_path / "shards")) == rows_of(kit.audit(photos)) != []


def test_images_in_a_tfrecord_are_audited_though_the_first_is_damaged(tmp_path):
    import tensorflow as tf

    again = io.BytesIO()
    Image.open(io.BytesIO(photo("River", 1))).save(again, "JPEG", quality=80)
    images = [photo("River", 99)[:40], *(photo("River", n) for n in range(1, 30)), again.getvalue()]
    with tf.io.TFRecordWriter(str(tmp_path / "r.tfrecord")) as writer:
        for number, image in enumerate(images):
            writer.write(kit.to_example({"image": image, "id": number}).SerializeToString())
    assert rows_of(kit.audit(tmp_path / "r.tfrecord", shuffle=True, batch_size=4)) == [
        ("damaged", "r.tfrecord:0", ""),
        ("near-duplicate", "r.tfrecord:30", "r.tfrecord:1"),
    ]


def turned(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90, expand=True).save(path, exif=exif)


CHANGES = {
    "saved again": lambda image, path: image.save(path, quality=75),
    "halved": lambda image, path: image.resize((32, 32)).save(path, quality=90),
    "stretched": lambda image, path: image.resize((613, 401)).save(path),
    "brightened": lambda image, path: ImageEnhance.Brightness(image).enhance(1.15).save(path),
    "turned by its tag": turned,
}


def test_copies_are_found_among_many_look_alikes(tmp_path):
    shutil.copytree(kit.sample("eurosat"), tmp_path / "all")
    originals = sorted(tmp_path.glob("**/*.jpg"))
    planted = set()
    for number, original in enumerate(originals[::30]):
        change = list(CHANGES)[number % len(CHANGES)]
        copy = original.with_name(f"z {change} {number}.jpg")
        CHANGES[change](Image.open(original), copy)
        planted.add((copy.name, original.name))
    found = kit.audit(originals[0].parents[1]).problems
    pairs = found[["record", "other"]].map(lambda name: name.rpartition("/")[2])
    assert set(map(tuple, pairs.to_numpy())) == planted


def test_different_digits_are_no_copies():
    assert kit.audit(kit.sample("train.tfrecords"), kit.sample("val.csv")).problems.empty


def test_a_shape_in_another_colour_is_no_copy(tmp_path):
    for colour in "red", "green":
        image = Image.new("RGB", (64, 64), "white")
        image.paste(colour, (10, 10, 30, 40))
        image.save(tmp_path / f"{colour}.png")
    assert kit.audit(tmp_path).problems.empty


def test_black_drawings_on_a_transparent_ground_are_told_apart(tmp_path):
    for number in range(3):
        drawing = np.zeros((40, 40, 4), np.uint8)
        drawing[number * 10 : number * 10 + 8, :, 3] = 255
        Image.fromarray(drawing).save(tmp_path / f"{number}.png")
    assert kit.audit(tmp_path).problems.empty


def test_the_same_digits_leak_between_two_formats():
    found = kit.audit(kit.sample("val.csv"), kit.sample("val.tfrecords"))
    assert found.counts["leak"] == len(found.problems) == 1000


def test_namesakes_in_two_sources_are_told_apart(photos):
    shutil.copy(photos / "train/River/1.jpg", photos / "val/River/2.jpg")
    found = kit.audit(photos / "train", photos / "val")
    assert rows_of(found) == [("leak", "train/River/1.jpg", "val/River/2.jpg")]
    [(one, other)] = found.examples()
    assert np.array_equal(one.pixels, other.pixels) and one.pixels.any()
    again = kit.audit(photos / "train", photos / "val", exclude=found.problems["other"])
    assert again.problems.empty and again.records == found.records - 1


def test_a_leak_from_the_end_of_a_long_table_is_found(tmp_path):
    frame = pd.DataFrame({"a": np.arange(210_000), "b": 0.1, "label": np.arange(210_000) % 2})
    frame.to_csv(tmp_path / "train.csv", index=False)
    # The test file has other types, another order and no label.
    frame.tail(3)[["b", "a"]].astype(float).to_parquet(tmp_path / "held.parquet")
    found = kit.audit(tmp_path / "train.csv", tmp_path / "held.parquet")
    assert found.problems["record"].tolist() == [f"train.csv:{n}" for n in range(209_999, 210_002)]
    assert found.counts["leak"] == found.problems["other"].nunique() == 3


def test_rows_are_named_by_their_lines(tmp_path):
    rows = [
        "size,city,sold",
        "1,Oslo,yes",
        "2,Bern,no",
        "1,Oslo,yes",
        "1,Oslo,no",
        "NA,,no",
        "3,a,b,c",
    ]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    assert rows_of(kit.audit(tmp_path / "t.csv", label="sold")) == [
        ("blank", "t.csv:6", ""),
        ("conflicting-labels", "t.csv:5", "t.csv:2"),
        ("damaged", "t.csv:7", ""),
        ("duplicate", "t.csv:4", "t.csv:2"),
    ]


def test_a_second_source_may_lack_the_named_label():
    train = pd.DataFrame({"age": [1, 2], "sold": [0, 1]})
    assert kit.audit(train, train[["age"]].tail(1), label="sold").counts["leak"] == 1


def test_sources_that_cannot_be_compared_are_refused(photos):
    one, other = pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"a": [1], "c": [2]})
    for second in other, photos:
        with pytest.raises(kit.KitError, match="cannot be compared.*keep="):
            kit.audit(one, second)
    assert kit.audit(one, other, keep=["a"]).counts["leak"] == 1


def test_texts_and_sounds_are_compared_by_what_they_hold(tmp_path):
    import soundfile

    tone = np.sin(np.arange(800) / 3) / 2
    sounds = {"a/1": tone, "a/2": tone, "b/3": -tone, "b/4": 0 * tone}
    for name, text in {"a/1": "Fine.", "a/2": "Fine.\n", "b/3": "Bad.", "b/4": " "}.items():
        for folder in "texts", "sounds":
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"texts/{name}.txt").write_text(text)
        soundfile.write(tmp_path / f"sounds/{name}.wav", sounds[name], 8000)
    for folder, suffix in ("texts", "txt"), ("sounds", "wav"):
        assert rows_of(kit.audit(tmp_path / folder)) == [
            ("blank", f"b/4.{suffix}", ""),
            ("duplicate", f"a/2.{suffix}", f"a/1.{suffix}"),
        ]


def test_a_notebook_shows_each_pair_side_by_side(faulty):
    shutil.move(faulty / "val/Forest/seen.jpg", faulty / "val/Forest/<b>.jpg")
    html = kit.audit(faulty)._repr_html_()
    pictures = re.findall(r'alt="(\S+)', html)
    assert pictures[:2] == ["train/Forest/4.jpg", "val/Forest/&lt;b&gt;.jpg"]
    assert "0.jpg" in html and "<b>" not in html


def test_the_browser_pages_through_the_problems_and_marks_them(faulty):
    browser = kit.browse(kit.audit(faulty))
    assert len(browser.shown) == 13 and browser.notice.value == ""
    browser.filter.label = "conflicting-labels"
    browser.sheet.ticks[1].click()
    assert browser.marked == ["train/Forest/wrong.jpg"] and "Forest<" in browser.detail.value
    browser.filter.label = "duplicate"
    assert sum(tick.description.startswith("Unmark") for tick in browser.sheet.ticks[:4]) == 1


def test_an_audit_with_no_problem_is_shown_too(photos):
    found = kit.audit(photos)
    assert "all is well" in found._repr_html_() and kit.browse(found).shown == []


def test_the_command_writes_a_csv_and_fails_on_a_leak(photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos / "train/River/1.jpg", photos / "train/River/copy.jpg")
    assert main(["audit", "photos"]) == 0
    shutil.copy(photos / "train/River/2.jpg", photos / "val/River/seen.jpg")
    assert main(["audit", "photos"]) == 1
    assert "leak 1, duplicate 1" in capsys.readouterr().out
    rows = list(csv.DictReader(io.StringIO((tmp_path / "problems.csv").read_text())))
    assert [row["record"] for row in rows] == ["train/River/2.jpg", "train/River/copy.jpg"]
    assert main(["convert", "photos", "shards", "--exclude", "problems.csv"]) == 0
    assert main(["audit", "shards"]) == 0


def test_exclude_reads_problems_that_a_spreadsheet_has_saved_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-t.csv").write_text("n\n1\n1\n2\n")
    assert main(["audit", "./-t.csv"]) == 0
    written = (tmp_path / "problems.csv").read_text()
    assert "'-t.csv:3" in written
    (tmp_path / "problems.csv").write_text(written.replace(",", ";") + ";;;\n", "utf-8-sig")
    capsys.readouterr()
    assert main(["head", "./-t.csv", "--exclude", "problems.csv"]) == 0
    assert capsys.readouterr().out.splitlines() == ['{"n": 1}', '{"n": 2}']


def test_only_an_audits_file_is_replaced(photos, tmp_path):
    (tmp_path / "problems.csv").write_text("my,own\n1,2\n")
    with pytest.raises(kit.KitError, match="is not from an audit"):
        kit.audit(photos).to_csv(tmp_path / "problems.csv")
    assert (tmp_path / "problems.csv").read_text() == "my,own\n1,2\n"


def test_listed_files_of_two_splits_are_kept_apart(tmp_path):
    (tmp_path / "train.csv").write_text("x,y,label\n1,2,0\n3,4,1\n")
    (tmp_path / "test.csv").write_text("x,y,label\n1,3,1\n1,2,0\n")
    found = kit.audit([tmp_path / "train.csv", tmp_path / "test.csv"])
    assert rows_of(found) == [("leak", "train.csv:2", "test.csv:3")]


def write(folder, **tables):
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def test_the_test_splits_copy_is_the_one_that_stays(tmp_path):
    table = "a,b\n1,2\n"
    found = kit.audit(write(tmp_path, train=table, val=table, test=table))
    assert set(found.problems["record"]) == {"train.csv:2", "val.csv:2"}


@pytest.mark.parametrize("label", ["price", None])
def test_a_split_that_lacks_the_label_gets_no_other(tmp_path, label):
    write(tmp_path, train="x,y,z,price\n1,2,3,10\n4,5,6,11\n", test="x,y,z\n1,2,3\n4,9,6\n")
    assert rows_of(kit.audit(tmp_path, label=label)) == [("leak", "train.csv:2", "test.csv:2")]


def test_rows_that_differ_in_what_the_test_split_lacks_are_no_duplicates(tmp_path):
    write(tmp_path, train="a,b,Survived\n1,2,0\n1,2,1\n", test="a,b\n5,6\n")
    assert list(kit.audit(tmp_path).problems["kind"]) == ["conflicting-labels"]
    write(tmp_path, train="a,b,c,d\n1,2,3,4\n")
    with pytest.warns(UserWarning, match="not compared, as a split lacks them: c, d"):
        kit.audit(tmp_path)


def test_compare_split_alone_is_another_split_of_the_source(tmp_path):
    write(tmp_path, train="a,b\n1,2\n", test="a,b\n1,2\n")
    found = kit.audit(tmp_path, split="train", compare_split="test")
    assert rows_of(found) == [("leak", "train.csv:2", "test.csv:2")]


def test_the_command_keeps_the_list_that_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, a="n\n1\n1\n2\n"))
    main(["audit", "a.csv"])
    assert main(["audit", "a.csv", "--exclude", "problems.csv"]) == 0
    assert "a.csv:3" in (tmp_path / "problems.csv").read_text()


def test_columns_named_like_patterns_are_audited_as_any_others():
    def problems(values, label):
        table = pd.DataFrame({values: ["x", "y", "x"], label: ["u", "v", "u"]})
        return kit.audit(table, label=label).problems

    assert len(problems("a", "b")) == 1
    assert problems("^a$", "^b$").equals(problems("a", "b"))


def test_a_problems_file_is_refused_once_its_rows_may_have_moved(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write(tmp_path, a="n,word\n1,x\n2\n3,y\n1,x\n4,z\n"))
    main(["audit", "a.csv"])
    assert kit.load("a.csv", exclude=pd.read_csv("problems.csv")).records == 3
    write(tmp_path, a="n,word\n1,x\n3,y\n1,x\n4,z\n")  # less the damaged line
    assert main(["convert", "a.csv", "shards", "--exclude", "problems.csv"])
    assert "a.csv has changed since the audit" in capsys.readouterr().err
    with pytest.raises(kit.KitError, match="a.csv has changed since the audit"):
        kit.load("a.csv", exclude=pd.read_csv("problems.csv"))
    main(["audit", "a.csv"])
    assert main(["convert", "a.csv", "shards", "--exclude", "problems.csv"]) == 0
    assert [int(row["n"]) for row in kit.load("shards")] == [1, 3, 4]


def test_a_problems_file_survives_a_move_and_a_choice_of_the_other_copy(tmp_path):
    (folder := tmp_path / "first").mkdir()
    write(folder, train="a,b\n1,2\n3,4\n", test="a,b\n5,6\n1,2\n")
    kit.audit(folder).to_csv(tmp_path / "problems.csv")
    moved = folder.rename(tmp_path / "second")
    problems = pd.read_csv(tmp_path / "problems.csv")
    assert kit.load(moved, split="train", exclude=problems).records == 1
    problems["record"] = problems["other"]
    assert kit.load(moved, split="test", exclude=problems).records == 1
    write(moved, test="a,b\n1,2\n5,6\n")
    with pytest.raises(kit.KitError, match="test.csv has changed"):
        kit.load(moved, split="test", exclude=problems)


def test_a_problems_file_with_no_checksums_still_names_its_records(tmp_path, monkeypatch, capsys):
    problems = "kind,record,other,detail\nduplicate,a.csv:3,a.csv:2,an exact copy\n"
    monkeypatch.chdir(write(tmp_path, a="n\n1\n1\n2\n", problems=problems))
    assert main(["head", "a.csv", "--exclude", "problems.csv"]) == 0
    assert capsys.readouterr().out.splitlines() == ['{"n": 1}', '{"n": 2}']


def test_names_of_a_source_do_not_fit_a_namesake_in_a_folder_inside_its_own(tmp_path):
    (inner := tmp_path / "later").mkdir()
    first = write(tmp_path, data="a,b\n1,2\n3,4\n") / "data.csv"
    second = write(inner, data="a,b\n5,6\n1,2\n") / "data.csv"
    names = list(kit.audit(first, compare_with=second).problems["record"])
    assert [int(row["a"]) for row in kit.load(first, exclude=names)] == [3]
    with pytest.raises(kit.KitError, match="name of no record"):
        kit.load(second, exclude=names)
