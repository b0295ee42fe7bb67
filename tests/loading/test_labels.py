"""Labels and booleans, in the cases that the battery of laws does not write."""

import json

import numpy as np
import pandas as pd
import pytest

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.find.formats import csv


def labels(dataset):
    return [int(label) for _, label in dataset]


def test_a_class_whose_only_row_is_damaged_keeps_its_number(read, write):
    table = write("label,px0,px1,px2,px3\nant,1,2,3,4\nbee,1,x,3,4\ncat,1,2,3,4\n")
    found = read(table, on_damage="skip")
    assert (found.class_names, found["label"]) == (["ant", "bee", "cat"], [0, 2])


def test_a_lone_test_split_is_numbered_with_the_rest(read, write):
    write("x,label\n1,ant\n2,bee\n", "data/animals.csv")
    folder = write("x,label\n3,bee\n", "data/test.csv").parent
    assert read(folder, "test", as_supervised=True)["label"] == [1]


def test_a_number_that_is_no_class_is_damage(read, write, write_records):
    first = kit.load(write("x,label\n1,ant\n2,bee\n"), as_supervised=True)
    table = {"x": [1, 2, 3], "label": [1, 7, -1]}
    records = write_records(pd.DataFrame(table).to_dict("records"))
    for source in table, write("x,label\n1,1\n2,7\n3,-1\n", "new.csv"), records:
        with pytest.raises(KitError, match="expected a class that like= has, found '7'"):
            read(source, like=first)
        assert read(source, like=first, on_damage="skip")["label"] == [1]


def test_labels_may_be_bytes_of_any_kind(write_records):
    table = {"x": [1, 2, 3], "label": [b"\xff", b"cat", b"\xff"]}
    for source in table, write_records(pd.DataFrame(table).to_dict("records")):
        dataset = kit.load(source, as_supervised=True)
        assert (dataset.class_names, labels(dataset)) == (["\\xff", "cat"], [0, 1, 0])


def test_a_label_typed_as_text_is_numbered_though_it_looks_like_numbers(write):
    table = write("x,code\n1,30\n2,007\n")
    dataset = kit.load(table, label="code", types={"code": "string"}, as_supervised=True)
    assert (dataset.class_names, labels(dataset)) == (["007", "30"], [1, 0])
    assert labels(
        kit.load(write("x,code\n1,30\n", "new.csv"), like=dataset, as_supervised=True)
    ) == [1]


def test_no_label_in_tfrecords(read, photos, tmp_path):
    shards = kit.convert(photos, tmp_path / "out")
    found = read(shards, label=False)
    assert (list(found), found.class_names) == (["image"], None)
    with pytest.raises(KitError, match="has no label"):
        kit.load(kit.sample("val.tfrecords"), label=False, as_supervised=True)


def test_a_folder_from_before_classes_were_stored_gives_them_to_like(write, tmp_path):
    first = {"train": write("x,kind\n1,cat\n", "a.csv"), "test": write("x,kind\n1,ant\n", "b.csv")}
    path = kit.convert(first, tmp_path / "out", label="kind").folder / "manifest.json"
    as_released = json.loads(path.read_text())
    del as_released["text_classes"], as_released["file_column"], as_released["named_by_path"]
    path.write_text(json.dumps(as_released))
    assert labels(kit.load(path.parent / "train-*", as_supervised=True)) == [1]
    assert labels(kit.load(write("x,kind\n5,cat\n"), like=path.parent, as_supervised=True)) == [1]


def test_a_label_by_position_holds_in_every_chunk(read, write, monkeypatch):
    monkeypatch.setattr(csv, "CHUNK_BYTES", 200)
    lines = [f"{'junk' if number % 3 else 'fine'}\tnote {number}" for number in range(100)]
    lines[80] = 'fine\t"a quote that never closes'
    found = read(write("\n".join(lines), "notes.tsv"), label=0)
    assert list(found) == ["label", "column_1"] and set(found["label"]) == {b"junk", b"fine"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep": []}, "keep to be a list of one or more columns"),
        ({"label": ["a", "b"]}, "label to be one column's name or position"),
        ({"label": True}, "label to be one column's name or position"),
    ],
    ids=str,
)
def test_an_option_of_the_wrong_form_is_refused(write, options, expected):
    with pytest.raises(KitError, match=f"Expected {expected}"):
        kit.load(write("a,b\n1,2\n"), **options)


@pytest.mark.parametrize("cells", ["True,False,True", "TRUE,,false", "NA, true ,False"])
@pytest.mark.parametrize("times", [1, 400])
def test_true_and_false_load_as_in_a_dataframe(rows, write, cells, times):
    cells = cells.split(",") * times
    table = write("n,vip\n" + "".join(f"1,{cell}\n" for cell in cells))
    values = [{"true": True, "false": False}.get(cell.strip().lower()) for cell in cells]
    frame = pd.DataFrame({"n": 1, "vip": values})
    from_text, from_frame = (kit.load(source, batch_size=2000) for source in (table, frame))
    assert from_text.element_spec == from_frame.element_spec and rows(from_text) == rows(from_frame)
    assert rows(kit.load(frame, like=from_text, batch_size=2000)) == rows(from_text)
    assert rows(kit.load(table, like=from_frame, batch_size=2000)) == rows(from_text)


def test_a_default_may_be_a_boolean_or_empty(read, write):
    assert np.isnan(read(write("n,c\n1,2\n3\n"), defaults={"c": ""})["c"][1])
    assert read(write("n,vip\n1,False\n2,\n"), defaults={"vip": True})["vip"] == [0, 1]


def test_against_stored_words_like_gives_them_or_refuses(read, write, tmp_path):
    words = kit.convert({"n": [1, 2], "vip": ["TRUE", "FALSE"]}, tmp_path / "out")
    table = write("n,vip\n1,TRUE\n")
    assert read(table, like=words)["vip"] == [b"TRUE"]
    with pytest.raises(KitError, match="holds booleans.*dtype={'vip': str}"):
        read(pd.read_csv(table), like=words)
    assert read(pd.read_csv(table, dtype={"vip": str}), like=words)["vip"] == [b"TRUE"]


def test_missing_whole_numbers_are_named_at_once_and_both_ways_keep_every_row(read, write):
    train = write("Id,cars,baths,price\n1,2,1,100\n2,1,3,90\n", "a.csv")
    test = write("Id,cars,baths\n3,NA,1\n4,1,\n", "b.csv")
    options = {"label": "price", "keep": ["cars", "baths"], "as_supervised": True}
    with pytest.raises(KitError) as refusal:
        read(test, like=kit.load(train, **options))
    message = str(refusal.value)
    assert "defaults={'cars': 0, 'baths': 0}" in message and "skip" not in message
    assert "types={'cars': 'float32', 'baths': 'float32'}" in message
    filled = read(
        test, like=kit.load(train, **options), defaults={"cars": 0, "baths": 0}, keep=["id"]
    )
    assert filled == {"cars": [0, 1], "baths": [1, 0], "Id": [3, 4]}
    wider = kit.load(train, types={"cars": "float32", "baths": "float32"}, **options)
    assert np.isnan(read(test, like=wider)["cars"]).tolist() == [True, False]


def test_the_advice_on_a_stray_word_gives_numbers(read, write):
    table = write("year,feb\n2000,0.5\n2001,0.25\n2002,***\n")
    assert "defaults={'feb': 'nan'}" in read(table).warnings
    found = read(table, defaults={"feb": "nan"})
    assert found["feb"][:2] == [0.5, 0.25] and np.isnan(found["feb"][2]) and not found.warnings


def test_a_label_that_a_default_filled_in_is_a_class_of_the_converted_folder(write, tmp_path):
    table = write("x,label\n1,cat\n2,\n")
    shards = kit.convert(table, tmp_path / "out", defaults={"label": "unknown"})
    assert kit.load(shards, as_supervised=True).class_names == ["cat", "unknown"]
