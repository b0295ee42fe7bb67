"""A YOLO folder is read as its YAML file declares."""

import numpy as np
import pytest

from tfdata_kit import KitError

BOX = "0 0.5 0.5 0.2 0.4"
EDGES = [0.3, 0.4, 0.7, 0.6]


@pytest.fixture
def yolo(make):
    def yolo(folders, files, line=BOX):
        photos = [f"{folder}/{n}.jpg" for n, folder in enumerate(folders.split())]
        labels = {name.replace("images", "labels")[:-3] + "txt": line for name in photos}
        return make("|".join(photos), labels | files)

    return yolo


@pytest.mark.parametrize(
    "paths",
    [
        "train: [images/val1, images/b]\nval: images/test1",
        "path: ../datasets/toys\ntrain: [images/val1, images/b]\nvalidation: images/test1/\ntest:",
        "train: [/content/set/images/val1, 'C:\\set\\images\\b']\nval: ../images/test1",
        "path: C:\\seg_train\\\ntrain: [images/val1, images/b]\nval: images/test1",
        "path: images\ntrain: [val1, b]\nval: test1\ntest: null",
        "train: lists/a.txt\nval: [lists/b.txt]",
    ],
    ids=[
        "lists of folders",
        "path",
        "another machine",
        "split in path",
        "path inside",
        "text lists",
    ],
)
def test_the_yaml_file_gives_the_splits(read, yolo, paths):
    lists = {
        "lists/a.txt": "./../images/val1/0.jpg\r\nimages/b/1.jpg",
        "lists/b.txt": "/x/images/test1/2.jpg",
    }
    root = yolo("images/val1 images/b images/test1", {"data.yaml": f"nc: 2\n{paths}"} | lists)
    assert sorted(read(root, "train").paths) == ["images/b/1.jpg", "images/val1/0.jpg"]
    val = read(root, "val")
    assert (val.paths, val.class_names) == (["images/test1/2.jpg"], ["0", "1"])
    assert "not in the folder" not in val.warnings


def test_a_missing_split_never_takes_the_training_images(read, yolo):
    root = yolo("images", {"data.yaml": "nc: 1\ntrain: images\nval: ../valid/images"})
    assert "gives val as ../valid/images, which is not in the folder" in read(root).warnings
    with pytest.raises(KitError, match="has no split 'val'"):
        read(root, "val")


def test_a_val_that_repeats_train_is_left_out_and_an_overlap_is_named(read, yolo):
    root = yolo("images/a images/b", {"data.yaml": "nc: 1\ntrain: images\nval: images"})
    assert "Left out the split 'val'" in read(root).warnings
    yolo("", {"data.yaml": "nc: 1\ntrain: images\nval: images/b"})
    assert "1 image in both 'train' and 'val'" in read(root, "val").warnings


def test_a_listed_image_that_is_missing_is_damage(read, yolo):
    lists = {"train.txt": "images/a/0.jpg\nimages/a/1.jpg", "val.txt": "images/b/1.jpg"}
    root = yolo("images/a images/b", {"data.yaml": "nc: 1\ntrain: train.txt\nval: val.txt"} | lists)
    with pytest.raises(KitError, match='a/1.jpg is missing, though train.txt lists it.*"skip"'):
        read(root, "train")
    assert read(root, "train", on_damage="skip").paths == ["images/a/0.jpg"]


def test_of_several_yaml_files_it_asks_unless_one_is_data_yaml(read, yolo, tmp_path):
    model = {"yolov5s.yaml": "nc: 80\nbackbone: []", "args.yaml": "epochs: 3"}
    root = yolo("images", {"a.yaml": "names: [person]"} | model)
    assert read(root).class_names == ["person"]
    yolo("", {"configs/b.yaml": "names: [helmet]"})
    with pytest.raises(KitError, match="Rename the one that you mean to data.yaml"):
        read(root)
    (tmp_path / "set/configs/b.yaml").rename(tmp_path / "set/data.yaml")
    assert read(root).class_names == ["helmet"]


def test_two_data_sets_in_one_folder_are_a_question(read, yolo):
    root = yolo("a/images b/c/images", {"a/data.yaml": "names: [x]", "b/c/data.yaml": "names: [y]"})
    with pytest.raises(KitError, match="Name the folder of one"):
        read(root)
    assert read("set/b").class_names == ["y"]


def test_with_no_yaml_file_darknets_lists_give_the_splits(read, yolo):
    root = yolo("images images", {"train.txt": "data/images/0.jpg", "valid.txt": "images/1.jpg"})
    assert (read(root, "train").paths, read(root, "val").paths) == (
        ["images/0.jpg"],
        ["images/1.jpg"],
    )


def test_a_part_of_the_data_set_keeps_its_classes_and_keypoints(read, yolo):
    about = {"pose.yaml": "names: [cat]\nkpt_shape: [2, 2]\ntrain: train/images"}
    yolo("train/images", about, f"{BOX} 0.1 0.1 0.9 0.9")
    found = read("set/train")
    assert found.class_names == ["cat"] and np.allclose(found["boxes"], [[EDGES]])


@pytest.mark.parametrize(
    "lines",
    [
        f"{BOX} 0.45 0.45 2 0.55 0.55 2",
        f"{BOX} 0.45 0.45 1",
        "0 0.4 0.3 0.6 0.3 0.5 0.7\n0 0.4 0.3 0.6 0.3 0.6 0.7 0.4 0.7",
    ],
    ids=["visibility", "an odd count", "outlines of two lengths"],
)
def test_long_lines_that_can_be_read_in_one_way(read, yolo, lines):
    assert np.allclose(read(yolo("images", {}, lines))["boxes"][0], EDGES)


def test_long_lines_that_can_be_read_in_two_ways_need_a_yaml_file(read, yolo):
    root = yolo("images", {}, f"{BOX} 0.1 0.1 0.9 0.9")
    with pytest.raises(KitError, match="could be outlines, or boxes with keypoints"):
        read(root)
    yolo("", {"data.yaml": "names: [cat, dog]"})
    assert np.allclose(read(root)["boxes"], [0.1, 0.1, 0.9, 0.9])
    yolo("", {"data.yaml": "names: [cat, dog]\nkpt_shape: [2, 2]"})
    assert np.allclose(read(root)["boxes"], EDGES)


def test_keypoints_that_the_yaml_file_omits_are_damage(read, yolo):
    root = yolo("images", {"data.yaml": "nc: 1"}, f"{BOX} 0.45 0.45 2 0.55 0.55 2")
    with pytest.raises(KitError, match="give kpt_shape"):
        read(root)


def test_the_figures_of_a_training_run_are_not_data(read, yolo, make):
    yolo("train", {})
    root = make("test/1.jpg|runs/detect/train/curve.jpg|runs/detect/val/curve.jpg")
    assert (read(root, "train").paths, read(root, "test").paths) == (
        ["train/0.jpg"],
        ["test/1.jpg"],
    )


def test_the_only_box_may_be_in_the_last_file(read, yolo):
    found = read(yolo("images " * 60, {"labels/9.txt": BOX}, line=""))
    assert (found.records, sum(map(len, found["boxes"]))) == (60, 1)
