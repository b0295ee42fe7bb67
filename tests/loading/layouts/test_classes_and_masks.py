"""Which folders are classes, and which files are masks."""

import io

import pytest
from PIL import Image

from tfdata_kit import KitError


def photos(folders):
    return "|".join(f"{folder}/{n}.jpg" for n, folder in enumerate(folders.split()))


def labels(found):
    return " ".join(found.class_names[number] for number in found["label"])


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("cat/pug dog/collie dog/more", "cat dog dog"),
        ("cat/images dog/images", "cat dog"),
        ("cat/cat dog/dog", "cat dog"),
        ("data/images/cat data/images/dog", "cat dog"),
    ],
)
def test_the_outermost_folders_are_the_classes(read, make, folders, classes):
    assert labels(read(make(photos(folders)))) == classes


@pytest.mark.parametrize(
    ("folders", "level"),
    [
        ("a/cat a/dog b/cat", 1),
        ("a/a/cat a/a/dog b/b/cat", 2),
        ("all/a/cat all/a/dog all/b/cat", 1),
    ],
)
def test_names_that_recur_are_a_question(read, make, folders, level):
    root = make(photos(folders))
    with pytest.raises(KitError, match=f"label=0 for 'a', 'b', or label={level} for 'cat', 'dog'"):
        read(root)
    assert labels(read(root, label=0)) == "a a b"
    assert labels(read(root, label=level)) == labels(read(root, label=-1)) == "cat dog cat"
    assert list(read(root, label=False)) == ["image"]


def test_a_copy_of_the_data_inside_it_is_no_class(read, make):
    root = make(photos("train/cat train/dog again/train/cat again/train/dog"))
    with pytest.raises(KitError, match="'again' may be a second copy"):
        read(root)
    assert labels(read("set/again")) == "cat dog"
    assert read(root, label=0).class_names == ["again", "cat", "dog"]


def test_a_listed_folder_is_a_class_only_if_it_holds_none(read, make):
    make(photos("a/cat a/dog b/dog b/dog/more"))
    assert labels(read(["set/a", "set/b"])) == labels(read("set/*")) == "cat dog dog dog"
    assert labels(read(["set/a/cat", "set/a/dog"])) == "cat dog"
    make(photos("c/fox d/owl e/e f/f g/photos h/photos"))
    for listed, classes in ("cd", "fox owl"), ("ef", "e f"), ("gh", "g h"):
        assert labels(read([f"set/{name}" for name in listed])) == classes


@pytest.mark.parametrize("folders", ["photos", "train/scans test/scans", "a/b"])
def test_the_only_folder_of_media_is_no_class(read, make, folders):
    root = make(photos(folders), {"truth/0.mat": "MATLAB"})
    assert list(read(root, "test" if "test" in folders else None)) == ["image"]


def test_a_split_with_one_class_keeps_its_label(read, make):
    make(photos("train/cat train/dog test/dog later/dog val/images"))
    train = read("set/train")
    assert read("set/test")["label"] == read("set/later", like=train.plan)["label"] == [1]
    assert list(read("set", "val")) == list(read("set/val")) == ["image"]


def test_splits_in_file_names_do_not_depend_on_the_first_files(read, make):
    names = [f"test_{n}.jpg" for n in range(101)] + ["train_1.jpg", "logo.jpg"]
    found = read(make("|".join(names)), "train")
    assert found.paths == ["train_1.jpg"] and "logo.jpg" in found.warnings


def mask():
    file = io.BytesIO()
    Image.new("L", (80, 60), 3).save(file, "png")
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "its_mask"),
    [
        ("image_{}.jpg", "mask_{}.png"),
        ("Img{}.jpg", "Mask{}.png"),
        ("{}.jpg", "mask-{}.png"),
        ("{}_sat.jpg", "{}_mask.png"),
        ("{}/image.jpg", "{}/mask.png"),
        ("images/scan_{}.jpg", "masks/seg_{}.png"),
        ("images/label_{}.jpg", "masks/label_{}.png"),
        ("Training_Images/{}.jpg", "Ground_Truth/{}.png"),
    ],
)
def test_a_mask_beside_its_image_is_not_a_second_photo(read, make, image, its_mask):
    names = [image.format(n) for n in range(12)]
    found = read(make("|".join(names), {its_mask.format(n): mask() for n in range(12)}))
    assert (found.paths, list(found)) == (sorted(names), ["image", "mask"])


def test_a_lone_mask_among_photos_is_a_question(read, make):
    root = make("a.jpg|b.jpg|z.jpg", {"z_mask.png": mask()})
    with pytest.raises(KitError, match="z_mask.png looks like the mask of z.jpg"):
        read(root)
    assert read(root, on_damage="skip").paths == ["z.jpg"]


def test_masks_in_one_folder_serve_every_split_unless_names_recur(read, make):
    masks = {f"masks/{name}.png": mask() for name in "ab"}
    root = make("images/train/a.jpg|images/val/b.jpg", masks)
    assert list(read(root, "train")) == list(read(root, "val")) == ["image", "mask"]
    make("images/val/a.jpg")
    with pytest.raises(KitError, match="val/a.jpg has no mask"):
        read(root, "val")


def test_masks_that_are_named_otherwise_are_refused(read, make):
    root = make("images/a_left.jpg", {"masks/a_ids.png": mask()})
    with pytest.raises(KitError, match="compare images/a_left.jpg with masks/a_ids.png"):
        read(root)
    assert read("set/images").paths == ["a_left.jpg"]


def test_photos_of_masks_are_photos(read, make):
    root = make("with/mask_1.jpg|with/mask_2.jpg|without/face_1.jpg|without/face_2.jpg")
    assert labels(read(root)) == "with with without without"
