"""What is not read is called what it is, with a way on that works."""

import json
import re

import polars as pl
import pytest

import tfdata_kit as kit
from tfdata_kit import KitError

ROWS = [(1, "0"), (0, "1"), (1, "2")]


@pytest.mark.parametrize(
    ("table", "text", "option"),
    [
        ("train/a.csv", "y,file\n" + "".join(f"{y},{n}.jpg\n" for y, n in ROWS), "file"),
        ("a.csv", "y;file\n" + "".join(f"{y};{n}.jpg\n" for y, n in ROWS), "train/{file}"),
        ("a.csv", "y,id\n" + "".join(f"{y},{n}\n" for y, n in ROWS), "train/{id}.jpg"),
        ("a.jsonl", "".join(f'{{"f": "./train/{n}.jpg"}}\n' for _, n in ROWS), "f"),
    ],
    ids=["beside", "in a folder", "ids", "JSON lines"],
)
def test_a_table_that_names_the_images_beside_it(read, make, table, text, option):
    root = make("train/0.jpg|train/1.jpg|train/2.jpg", {table: text})
    advice = f"kit.load('set/{table}', images={option!r})"
    assert advice in read(root).warnings
    with pytest.raises(KitError, match=re.escape(advice)):
        read(root, shape=(4, 4))
    assert read(f"set/{table}", images=option, shape=(4, 4)).records == 3
    assert read(f"set/{table}").warnings == ""


def test_ids_are_padded_as_the_files_are(read, make):
    root = make("pics/000.jpg|pics/007.jpg|pics/012.jpg", {"a.csv": "id\n0\n7\n12\n"})
    assert "images='pics/{id:03d}.jpg'" in read(root).warnings
    assert read(root, images="pics/{id:03d}.jpg").records == 3


def test_a_table_beside_its_figure_gets_no_advice(read, make):
    assert "images=" not in read(make("1.jpg", {"a.csv": "n\n1\n2\n3\n"})).warnings


COCO = {"images": [{"id": 0, "file_name": "0.jpg"}], "categories": [{"id": 1, "name": "cat"}]}


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("a.json", json.dumps(COCO), "is a COCO annotation file"),
        ("a.json", json.dumps(COCO, indent=0), "is a COCO annotation file"),
        ("data.yaml", "nc: 1\n", "describes a YOLO data set"),
        ("0.xml", "<annotation></annotation>", "is a Pascal VOC annotation"),
    ],
    ids=["COCO", "indented COCO", "YOLO", "VOC"],
)
def test_a_file_of_annotations_named_directly(read, make, name, text, says):
    root = make("0.jpg", {name: text, "0.txt": "0 0.5 0.5 1 1"})
    with pytest.raises(KitError, match=f"{says}. Name the folder"):
        read(f"set/{name}")
    assert "boxes" in read(root)


def test_labelme(read, make):
    root = make("0.jpg", {"0.json": {"version": "5", "shapes": [], "imagePath": "0.jpg"}})
    for source in root, "set/0.json":
        with pytest.raises(KitError, match="labelme's JSON files.*Convert them to COCO"):
            read(source)
    assert read(root, label=False).paths == ["0.jpg"]


@pytest.mark.parametrize("form", ["ipc", "ipc_stream"])
def test_an_arrow_file(read, make, form):
    data = getattr(pl.DataFrame({"n": [1, 2]}), f"write_{form}")(None).getvalue()
    with pytest.raises(KitError, match=f"is an Arrow file.*polars.read_{form}"):
        read(make("", {"data-00000-of-00001.arrow": data, "state.json": "{\n}"}))
    assert read(getattr(pl, f"read_{form}")("set/data-00000-of-00001.arrow"))["n"] == [1, 2]


SIDE_FILES = {
    "labels.txt": "cat\ndog",
    "val_stats.csv": "a,b\n1,2",
    "train.tfrecord.idx": "0 31",
    "config.yaml": "",
    "mean.npy": b"\x93NUMPY",
}


@pytest.mark.parametrize(
    "pattern", ["{}.tfrecord", "{}/part-0.tfrecord", "toys/1.0.0/{}-00000-of-00001"]
)
def test_inspect_takes_the_folders_that_load_takes(read, make, write_records, pattern):
    for split, count in ("train", 3), ("test", 1):
        name = pattern.format(split)
        beside = name[: name.rfind("/") + 1]
        root = make("", {beside + file: content for file, content in SIDE_FILES.items()})
        write_records([{"n": n} for n in range(count)], f"set/{name}")
    train, survey = read(root, "train"), kit.inspect(root)
    assert (train["n"], train.skipped) == ([0, 1, 2], 0) and "labels.txt" in train.warnings
    assert (survey.records, list(survey.splits), survey.damage) == (4, ["train", "test"], [])

    make("", {pattern.format("train").replace("0-", "1-").replace(".tfr", "2.tfr"): ""})
    assert len(kit.inspect(root).damage) == 1
    with pytest.raises(KitError, match="is empty"):
        read(root, "train")


def test_inspect_calls_a_folder_of_photos_what_it_is(make):
    with pytest.raises(KitError, match="0.jpg is not a TFRecord file. It is a JPEG.*kit.browse"):
        kit.inspect(make("cat/0.jpg|dog/1.jpg"))
