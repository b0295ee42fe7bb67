import os

import pytest

from tfdata_kit import KitError, data_files
from tfdata_kit.paths import entries, not_data


def expand(source):
    root, depths = data_files.listing(entries(source))
    return [root / name for name in data_files.with_splits(root, depths)]


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("data")
    return [folder / name for name in names]


def test_folder_and_glob_are_sorted_and_leave_out_side_files(tmp_path):
    make(tmp_path, "manifest.json", "_SUCCESS", ".a.crc", "a.crc", ".DS_Store", "README.md", "d/e")
    data = make(tmp_path, "b", "_0.tfrecord", "a")
    assert expand(tmp_path) == sorted(data)
    assert expand(tmp_path / "*") == [*sorted(data), tmp_path / "d/e"]


def test_a_list_keeps_its_order_and_a_named_side_file(tmp_path):
    files = make(tmp_path, "b", "manifest.json", "a")
    assert expand([files[0], str(files[1]), tmp_path / "a*"]) == files


def test_existing_names_are_literal(tmp_path):
    literal, inside, *_ = make(tmp_path, "a[1]", "run[2]/x.csv", "a1", "run2/y.csv")
    assert expand(literal) == [literal]
    assert expand(tmp_path / "run[2]" / "*.csv") == [inside]


def test_relative_recursive_and_folder_globs(tmp_path, monkeypatch):
    files = [path.relative_to(tmp_path) for path in make(tmp_path, "s-a/x.csv", "s-b/y.csv")]
    monkeypatch.chdir(tmp_path)
    assert expand("**/*.csv") == expand("s-*") == files


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("trian.csv", "does not exist. Did you mean 'train.csv'"),
        ("no/such/file", "does not exist"),
        ("*.tfrecord", "No data file matches"),
        ("outer", "holds no data files. It has subfolders, such as 'inner'"),
        ("gs://bucket/x", "is a URL"),
        ("", "empty string"),
        ([], "list of files is empty"),
        (7, "not int"),
    ],
    ids=[
        "misspelt",
        "missing",
        "no match",
        "only subfolders",
        "URL",
        "empty path",
        "empty list",
        "a number",
    ],
)
def test_refusals(tmp_path, monkeypatch, source, message):
    make(tmp_path, "train.csv", "outer/inner/x", "outer/other/x")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KitError, match=message):
        expand(source)


@pytest.mark.skipif(os.name == "nt", reason="needs pipes and links")
def test_a_pipe_and_a_dangling_link_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(KitError, match="pipe or a device"):
        expand(tmp_path / "pipe")
    (tmp_path / "shard").symlink_to(tmp_path / "gone")
    with pytest.raises(KitError, match="link to a missing file"):
        not_data(*expand(tmp_path))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("", "is empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        ("\n<!DOCTYPE html>", "web page"),
    ],
    ids=["empty", "LFS pointer", "web page"],
)
def test_not_data(tmp_path, text, name):
    [path] = make(tmp_path, "file")
    assert not_data(path) is None
    path.write_text(text)
    assert name in not_data(path)
