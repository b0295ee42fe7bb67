"""Annotations reach the image that they name, and lie on its objects."""

import ast
import io
import re

import numpy as np
import pytest
from PIL import Image

from tfdata_kit import KitError


def coco(*names, bbox=(20, 6, 20, 30), size=(60, 80)):
    """The image at position n has n + 1 boxes."""
    height, width = size
    return {
        "images": [
            {"id": n, "file_name": name, "height": height, "width": width}
            for n, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "coin"}],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": bbox}
            for n in range(len(names))
            for _ in range(n + 1)
        ],
    }


def voc(name="coin"):
    box = "<xmin>20</xmin><ymin>6</ymin><xmax>40</xmax><ymax>36</ymax>"
    return f"<annotation><object><name>{name}</name><bndbox>{box}</bndbox></object></annotation>"


def counts(found):
    return dict(zip(found.paths, map(len, found["boxes"]), strict=True))


@pytest.mark.parametrize(
    ("photos", "written"),
    [
        ("1/2/0.jpg|2/1/0.jpg", ["1/2/0.jpg", "2/1/0.jpg"]),
        ("images/1/2/0.jpg|images/2/1/0.jpg", ["1\\2\\0.jpg", "./2/1/0.jpg"]),
        ("a/0.jpg|b/0.jpg", ["/home/me/set/a/0.jpg", "/home/me/set/b/0.jpg"]),
        ("images/0.jpg|images/1.jpg", ["../upload/7/0.jpg", "../upload/7/1.jpg"]),
        ("0.jpg|old/0.jpg", ["0.jpg", "old/0.jpg"]),
    ],
    ids=["exact", "below images", "another machine", "moved", "a namesake below"],
)
def test_a_path_reaches_its_own_image(read, make, photos, written):
    found = read(make(photos, {"boxes.json": coco(*written)}))
    assert counts(found) == dict(zip(photos.split("|"), [1, 2], strict=True))


@pytest.mark.parametrize(
    ("photos", "train", "val"),
    [
        ("images/b/0.jpg|images/a/1.jpg", ["b/0.jpg"], ["a/0.jpg", "a/1.jpg"]),
        ("images/b/0.jpg", ["b/0.jpg"], ["a/0.jpg"]),
        ("train/0.jpg", ["0.jpg"], ["0.jpg"]),
        ("images/0.jpg", ["/x/a/0.jpg"], ["/x/b/0.jpg"]),
    ],
    ids=["one file gone", "its folder gone", "its split gone", "two claims"],
)
def test_a_missing_image_is_not_replaced_by_a_namesake(read, make, photos, train, val):
    root = make(photos, {"train.json": coco(*train), "val.json": coco(*val)})
    with pytest.raises(KitError, match="0.jpg is missing, though val.json lists it"):
        read(root, "val")


def test_a_name_that_fits_two_images_is_damage(read, make):
    with pytest.raises(KitError, match="could be a/0.jpg or b/0.jpg"):
        read(make("a/0.jpg|b/0.jpg", {"boxes.json": coco("0.jpg")}))


def test_two_files_that_describe_one_image_are_a_question(read, make):
    files = {"instances.json": coco("0.jpg", "1.jpg"), "old.json": coco("1.jpg")}
    with pytest.raises(KitError, match="both describe images/1.jpg") as refusal:
        read(make("images/0.jpg|images/1.jpg", files))
    source = ast.literal_eval(re.search(r"kit.load\((.*)\)", str(refusal.value))[1])
    assert counts(read(source)) == {"images/0.jpg": 1, "images/1.jpg": 2}


def test_coco_is_found_among_many_json_files_and_beside_its_other_tasks(read, make):
    files = {f"notes/{n}.json": {} for n in range(60)}
    files |= {"instances_val.json": coco("1.jpg"), "person_keypoints_val.json": coco("1.jpg", "2")}
    root = make("0.jpg|1.jpg", files | {"train.json": coco("0.jpg")})
    assert (read(root, "train").paths, read(root, "val").paths) == (["0.jpg"], ["1.jpg"])


@pytest.mark.parametrize(
    ("key", "change", "kept"),
    [
        ("annotations", {"bbox": []}, "12"),
        ("annotations", {"bbox": None}, "12"),
        ("annotations", {"bbox": [1, 2, float("nan"), 4]}, "12"),
        ("annotations", {"category_id": 9}, "12"),
        ("annotations", {"image_id": "0"}, "012"),
        ("images", {"width": None}, "012"),
        ("images", {"id": 1}, "2"),
        ("images", {"file_name": "1.jpg"}, "2"),
    ],
    ids=str,
)
def test_a_bad_entry_is_damage_to_its_record_alone(read, make, key, change, kept):
    data = coco("0.jpg", "1.jpg", "2.jpg")
    data[key][0] |= change
    found = read(make("0.jpg|1.jpg|2.jpg", {"boxes.json": data}), on_damage="skip")
    assert counts(found) == {f"{n}.jpg": int(n) + 1 for n in kept}
    assert np.allclose(found["boxes"][0], [0.1, 0.25, 0.6, 0.5])


def test_voc_lists_in_any_case_with_spaces_and_for_every_year(read, make):
    names = {"2007": ["cat", "cat (1)", "b.1"], "2012": ["cat", "my dog"]}
    files = {f"{year}/Annotations/{name}.xml": voc() for year in names for name in names[year]}
    photos = "|".join(name.replace("Annotations", "JPEGImages")[:-3] + "jpg" for name in files)
    files |= {
        "2007/imagesets/main/Train.TXT": "cat\ncat\nb.1\n",
        "2007/imagesets/main/Validation.txt": "cat (1).jpg\n",
        "2012/ImageSets/Main/train.txt": "my dog  1\n",
        "2012/ImageSets/Main/val2012.txt": "cat\n",
        "2012/ImageSets/Main/train_val.txt": "my dog -1\n",
    }
    root = make(photos, files)

    def short(found):
        return [path.replace("JPEGImages/", "")[:-4] for path in found.paths]

    assert short(read(root, "train")) == ["2007/b.1", "2007/cat", "2012/my dog"]
    assert short(read(root, "val")) == ["2007/cat (1)", "2012/cat"]


def test_voc_in_subfolders_keeps_to_them_and_damage_changes_no_class(read, make):
    files = {f"Annotations/{name}.xml": voc(name[0]) for name in ("a/0", "a/1", "b/0")}
    files["Annotations/a/0.xml"] = voc("A0")
    found = read(make("JPEGImages/a/1.jpg|JPEGImages/b/0.jpg", files), on_damage="skip")
    assert (found.class_names, found["box_labels"]) == (["A0", "a", "b"], [[1], [2]])


def test_a_voc_box_that_is_no_number_is_damage(read, make):
    with pytest.raises(KitError, match="0.jpg has an annotation that cannot be read, 0.xml"):
        read(make("0.jpg", {"0.xml": voc().replace("36", "nan")}))


def test_two_folders_of_voc_for_one_image_are_a_question(read, make):
    root = make("images/0.jpg", {"new/0.xml": voc("new"), "old/0.xml": voc("old")})
    with pytest.raises(KitError, match="both describe images/0.jpg. List the folder"):
        read(root)
    assert read(["set/new", "set/images"]).class_names == ["new"]


def photo(tag, size=(60, 80)):
    """With a white coin where the boxes above are, on the pixels as they are stored."""
    image, exif, file = Image.new("RGB", size[::-1]), Image.Exif(), io.BytesIO()
    image.paste("white", (20, 6, 40, 36))
    exif[274] = tag
    image.save(file, "jpeg", exif=exif)
    return file.getvalue()


def lies_on_the_coin(found, row=0):
    is_white = np.array(found["image"][row])[..., 0] > 128
    height, width = is_white.shape
    ys, xs = np.nonzero(is_white)
    coin = [ys.min() / height, xs.min() / width, (ys.max() + 1) / height, (xs.max() + 1) / width]
    return np.allclose(found["boxes"][row][0], coin)


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_turn_that_keeps_the_size_turns_the_boxes_and_says_so(read, make, tag):
    files = {"0.jpg": photo(tag, (80, 80)), "boxes.json": coco("0.jpg", size=(80, 80))}
    found = read(make("", files))
    assert lies_on_the_coin(found) and ("may not lie on" in found.warnings) == (tag != 1)


def test_other_photos_show_that_the_boxes_were_drawn_upright(read, make):
    data = coco("0.jpg", "1.jpg", bbox=[40, 24, 20, 30])
    data["images"][1] |= {"height": 80, "width": 60}
    assert lies_on_the_coin(read(make("", {"0.jpg": photo(3), "1.jpg": photo(6), "a.json": data})))


@pytest.mark.parametrize(("mask_tag", "is_doubtful"), [(1, True), (3, False)])
def test_a_photo_that_turns_without_its_mask_is_named(read, make, mask_tag, is_doubtful):
    found = read(make("", {"images/0.jpg": photo(3), "masks/0.jpg": photo(mask_tag)}))
    assert ("(images/0.jpg), the mask may not lie" in found.warnings) == is_doubtful


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (coco("0.jpg", bbox=[60, 30, 21, 31]), "^$"),
        (coco("0.jpg", bbox=[60, 30, 75, 55]), r"\(0.jpg\), a box reaches well outside"),
        (coco("0.jpg", size=(80, 60)), "the height and the width swapped"),
    ],
    ids=["a pixel over", "corners for a size", "swapped"],
)
def test_boxes_that_do_not_fit_their_image_are_named(read, make, data, says):
    found = read(make("0.jpg", {"boxes.json": data}))
    assert re.search(says, found.warnings) and np.max(found["boxes"]) <= 1
