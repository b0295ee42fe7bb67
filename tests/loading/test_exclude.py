"""`exclude=`: the forms that a name may take, and the names that stop the call."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tfdata_kit as kit
from tfdata_kit import KitError


@pytest.fixture
def pets(tmp_path, monkeypatch):
    """Two splits whose files have the same names, and different pixels."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for split in "train", "test":
        for name in "cat/0.png", "cat/1.png", "dog/0.png":
            (path := Path("pets", split, name)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(random.integers(0, 256, (16, 16), np.uint8)).save(path)
    return Path("pets")


def test_a_path_may_be_written_from_any_folder_above(read, pets):
    photo = pets / "train/cat/1.png"
    for name in "cat/1.png", "train/cat/1.png", photo, photo.absolute(), f"./{photo}":
        assert read(pets / "train", exclude=[name]).paths == ["cat/0.png", "dog/0.png"]


def test_the_bytes_of_a_path_tensor(read, pets):
    batch = next(iter(kit.load(pets, split="test", batch_size=2)))
    for exclude in batch["path"], batch["path"].numpy(), list(batch["path"]):
        assert read(pets, "test", exclude=exclude).paths == ["test/dog/0.png"]


def test_one_splits_problems_spare_their_namesakes_in_another(read, pets):
    shutil.copy(pets / "train/cat/0.png", pets / "train/cat/1.png")
    problems = kit.audit(pets / "train").problems
    assert [read(pets / split, exclude=problems).records for split in ("train", "test")] == [2, 3]


def test_a_path_that_several_files_have_is_refused(read, pets):
    both = {"train": pets / "train", "test": pets / "test"}
    for source in both, kit.convert(both, "shards"):
        with pytest.raises(KitError, match="'cat/0.png' in exclude= is the path of 2 different"):
            read(source, "test", exclude=["cat/0.png"])


def test_a_files_path_names_every_record_of_it(read, write, pets):
    rows = ["photo,note", *(f"pets/train/cat/{n}.png,{note}" for n in "01" for note in "ab")]
    table = write("\n".join(rows))
    assert read(table, images="photo", exclude=["pets/train/cat/0.png"]).records == 2
    assert read(table, images="photo", exclude=["data.csv:2"]).records == 3
    write("n\n1\n2\n", "parts/a.csv"), write("n\n3\n", "parts/b.csv")
    assert read("parts", exclude=["a.csv"])["n"] == [3]


def test_a_column_called_path_names_nothing(read, write, tmp_path):
    shards = kit.convert(write("path,text\n/home,a\n/home,b\n/home,a\n"), tmp_path / "out")
    assert read(shards, exclude=kit.audit(shards).problems)["text"] == [b"a", b"b"]
    with pytest.raises(KitError, match="no record"):
        read(shards, exclude=["/home"])


def test_one_audit_serves_two_sources_whose_names_are_alike(read, write):
    first = write("id,v\n1,a\n2,b\n3,c\n", "2023/data.csv")
    second = write("id,v\n9,z\n7,x\n1,a\n7,x\n", "2024/data.csv")
    problems = kit.audit(first, second).problems
    assert problems["record"].tolist() == ["2023/data.csv:2", "2024/data.csv:5"]
    assert read(first, exclude=problems)["id"] == [2, 3]
    assert read(second, exclude=problems)["id"] == [9, 7, 1]
    assert kit.audit(first, second, exclude=problems).records == 5


def test_two_tables_in_memory_are_told_apart():
    first, second = pd.DataFrame({"v": [1, 2]}), pd.DataFrame({"v": [3, 3, 1]})
    problems = kit.audit(first, second).problems
    assert problems["record"].tolist() == ["row:0", "compare_with/row:1"]
    assert kit.audit(first, second, exclude=problems).records == 3


def test_a_name_must_mean_a_record_here_or_in_a_split_beside(read, write):
    write("n\n1\n", "train.csv"), write("n\n1\n", "notes.csv")
    test = write("n\n2\n", "test.csv")
    assert read(test, exclude=["train.csv:2"]).records == 1
    for name in "train.csv:3", "notes.csv:2":
        with pytest.raises(KitError, match=f"such as '{name}'. .* names such as 'test.csv:2'"):
            read(test, exclude=[name])


def test_an_index_is_refused_with_the_way_to_a_name(read, write):
    with pytest.raises(KitError, match="the index 3.*browse the file"):
        read(write("n\n1\n"), exclude=[3])


def test_an_audit_of_a_file_that_was_edited_since_is_refused(read, write):
    table = write("id,v\n1,a\n2\n3,c\n3,c\n4,d\n")
    names = kit.audit(table).problems["record"]
    write("id,v\n1,a\n3,c\n3,c\n4,d\n")
    with pytest.raises(KitError, match="has changed since the audit"):
        read(table, exclude=names)
    assert read(table, exclude=kit.audit(table).problems)["id"] == [1, 3, 4]


def test_an_empty_name_means_nothing(write, pets):
    table = write("path\npets/train/cat/0.png\npets/train/cat/1.png\n")
    assert kit.load(table, images="path", exclude=["", "data.csv:2"]).records == 1
