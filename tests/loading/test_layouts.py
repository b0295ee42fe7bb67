"""Folders of sounds, texts, masks and boxes, and tables that name their images. All synthetic."""

import io
import json
import re
import unicodedata
import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.head import head


def picture(form="jpeg", size=(80, 60), colour=(200, 40, 40)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, form)
    return file.getvalue()


def palette_mask(ids):
    image = Image.fromarray(np.array(ids, np.uint8)).convert("P")
    image.putpalette(np.random.default_rng(0).integers(0, 256, 768, np.uint8).tobytes())
    file = io.BytesIO()
    image.save(file, "png")
    return file.getvalue()


def wav(samples, rate=8000, width=2):
    samples = np.array(samples).reshape(len(samples), -1)
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        whole = (samples * 2 ** (8 * width - 1)).astype(int).ravel().tolist()
        sound.writeframes(b"".join(one.to_bytes(width, "little", signed=True) for one in whole))
    return file.getvalue()


@pytest.fixture
def folder(write, tmp_path):
    def folder(files):
        for name, content in files.items():
            write(content, f"set/{name}")
        return tmp_path / "set"

    return folder


# One photo of 80 x 60 with a coin and a brick, and one with nothing, in each layout.
BOXES = [[0.1, 0.25, 0.6, 0.5], [0.5, 0.5, 1.0, 1.0]]


def coco(names, first_id=3, group=False):
    categories = [{"id": first_id + 4, "name": "coin"}, {"id": first_id, "name": "brick"}]
    if group:
        categories = [one | {"supercategory": "toys"} for one in categories]
        categories.append({"id": 0, "name": "toys", "supercategory": "none"})
    images = [
        {"id": at, "file_name": name, "width": 80, "height": 60} for at, name in enumerate(names)
    ]
    things = [
        {"image_id": 0, "category_id": first_id + 4, "bbox": [20, 6, 20, 30], "segmentation": []},
        {"image_id": 0, "category_id": first_id, "bbox": [40, 30, 40, 30]},
    ]
    return json.dumps({"images": images, "annotations": things, "categories": categories})


def voc(with_things=True, size="<size><width>80</width><height>60</height></size>"):
    def thing(name, *edges):
        sides = zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
        box = "".join(f"<{side}>{at}</{side}>" for side, at in sides)
        return f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"

    things = thing("coin", 20, 6, 40, 36) + thing("brick", 40, 30, 80.0, 60)
    return f"<annotation>{size}{things * with_things}</annotation>"


YOLO = "1 0.375 0.35 0.25 0.5\n0 0.75 0.75 0.5 0.5\n"
JPEG = picture()
LAYOUTS = {
    "COCO": {
        "annotations/instances_train2017.json": coco(["a.jpg", "b.jpg"]),
        "annotations/instances_val2017.json": coco(["a.jpg"]),
        "annotations/captions_train2017.json": '{"images": [{"file_name": "a.jpg"}]}',
        **dict.fromkeys(["train2017/a.jpg", "train2017/b.jpg", "val2017/a.jpg"], JPEG),
    },
    "Roboflow's COCO": {
        "train/_annotations.coco.json": coco(["a.jpg", "b.jpg"], 1, group=True),
        "valid/_annotations.coco.json": coco(["a.jpg"], 1, group=True),
        "README.roboflow.txt": "notes",
        **dict.fromkeys(["train/a.jpg", "train/b.jpg", "valid/a.jpg"], JPEG),
    },
    "VOC": {
        "Annotations/a.xml": voc(),
        "Annotations/b.xml": voc(False),
        "Annotations/c.xml": voc(size=""),
        "ImageSets/Main/train.txt": "a\nb\n",
        "ImageSets/Main/val.txt": "c\n",
        "ImageSets/Main/trainval.txt": "a\nb\nc\n",
        "ImageSets/Main/coin_train.txt": "a 1\nb -1\n",
        **dict.fromkeys(["JPEGImages/a.jpg", "JPEGImages/b.jpg", "JPEGImages/c.jpg"], JPEG),
    },
    "Roboflow's VOC": {
        **{"train/a.xml": voc(), "train/b.xml": voc(False), "valid/a.xml": voc()},
        **dict.fromkeys(["train/a.jpg", "train/b.jpg", "valid/a.jpg"], JPEG),
    },
    "YOLO": {
        "data.yaml": "names:\n  0: brick\n  1: coin\n",
        **dict.fromkeys(["labels/train/a.txt", "labels/val/a.txt"], YOLO),
        **dict.fromkeys(["images/train/a.jpg", "images/train/b.jpg", "images/val/a.jpg"], JPEG),
    },
    "Roboflow's YOLO, with outlines": {
        "data.yaml": "train: ../train/images\nnames: ['brick', 'coin']\n",
        "train/labels/a.txt": "1 0.25 0.1 0.5 0.1 0.4 0.6\n0 0.75 0.75 0.5 0.5",
        **{"train/labels/b.txt": "", "valid/labels/a.txt": YOLO},
        **dict.fromkeys(["train/images/a.jpg", "train/images/b.jpg", "valid/images/a.jpg"], JPEG),
    },
    "Darknet": {
        "train/_darknet.labels": "brick\ncoin\n",
        **dict.fromkeys(["train/a.txt", "valid/a.txt"], YOLO),
        **dict.fromkeys(["train/a.jpg", "train/b.jpg", "valid/a.jpg"], JPEG),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(read, folder, layout):
    root = folder(LAYOUTS[layout])
    train, val = read(root, "train"), read(root, "val")
    assert train.types["boxes"] == ("float32", (None, 4))
    assert (train.class_names, train["box_labels"]) == (["brick", "coin"], [[1, 0], []])
    np.testing.assert_allclose(
        np.array([train["boxes"][0], val["boxes"][0]], float), [BOXES] * 2, atol=1e-6
    )
    assert [path[-5:] for path in train.paths] == ["a.jpg", "b.jpg"] and val.records == 1
    assert "val" in val.paths[0] or layout == "VOC"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_annotation_without_its_image_is_damage(read, folder, layout):
    files = LAYOUTS[layout]
    gone = next(name for name in files if name.endswith("a.jpg"))
    extra = {gone.replace("a.jpg", "z.jpg"): JPEG} if "Darknet" in layout else {}
    root = folder({name: one for name, one in files.items() if name != gone} | extra)
    with pytest.raises(KitError, match=r"a\.\w+ is (missing|an annotation without its image)"):
        read(root, "train")
    kept = read(root, "train", on_damage="skip")
    assert kept.skipped == 1 and kept.paths[0].endswith("b.jpg")


def test_a_bad_yolo_line_is_named(read, folder):
    for line, says in ("2 0.5 0.5 0.1 0.1", "class 2 has no name"), ("0 40 30 9 9", "in pixels"):
        with pytest.raises(KitError, match=f"labels/val/a.txt: .*{says}"):
            read(folder(LAYOUTS["YOLO"] | {"labels/val/a.txt": line}), "val")


IDS = [[0, 1, 2, 255]] * 2
MASKED = {
    "twin folders": ("images/{}.jpg", "masks/{}.png"),
    "in a split": ("train/images/{}.jpg", "train/masks/{}_mask.png"),
    "named for a split": ("train_images/{}.jpg", "train_masks/{}.png"),
    "CamVid": ("train/{}.png", "trainannot/{}.png"),
    "Carvana": ("train/{}.jpg", "train_masks/{}_mask.gif"),
    "VOC": ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
    "side by side": ("{}.jpg", "{}_mask.png"),
}


@pytest.mark.parametrize(("image", "mask"), MASKED.values(), ids=MASKED)
def test_a_mask_keeps_its_ids(read, folder, image, mask):
    files = {image.format(name): picture(size=(4, 2)) for name in "ab"}
    root = folder(files | {mask.format(name): palette_mask(IDS) for name in "ab"})
    found = read(root)
    assert (found.class_names, found.paths) == (None, list(files))
    assert np.squeeze(found["mask"]).tolist() == [IDS] * 2
    assert set(np.ravel(read(root, shape=(7, 13))["mask"])) == {0, 1, 2, 255}


@pytest.mark.parametrize(
    ("mask", "says"),
    [
        (None, "b.jpg has no mask"),
        (palette_mask([[1]]), "has the size"),
        (picture("png", (4, 2)), "colours"),
    ],
    ids=["missing", "another size", "in colour"],
)
def test_a_mask_that_does_not_fit_is_damage(read, folder, mask, says):
    files = dict.fromkeys(["images/a.jpg", "images/b.jpg"], picture(size=(4, 2)))
    root = folder(
        files | {"masks/a.png": palette_mask(IDS)} | ({"masks/b.png": mask} if mask else {})
    )
    with pytest.raises(KitError, match=says):
        read(root)
    assert read(root, on_damage="skip").paths == ["images/a.jpg"]


def test_a_test_split_may_have_no_masks(read, folder):
    files = dict.fromkeys(["train/a.jpg", "test/b.jpg"], picture(size=(4, 2)))
    root = folder(files | {"train_masks/a.png": palette_mask(IDS)})
    assert (list(read(root, "train")), list(read(root, "test"))) == (["image", "mask"], ["image"])


def test_pictures_of_the_annotations_are_not_taken_for_the_data(read, folder):
    files = {"JPEGImages/a.jpg": JPEG, "SegmentationClass/a.png": palette_mask(np.ones((60, 80)))}
    root = folder(files | {"SegmentationClassVisualization/a.jpg": JPEG})
    assert np.unique(read(root)["mask"]).tolist() == [1]
    root = folder({"Annotations/a.xml": voc(), "AnnotationsVisualization/a.jpg": JPEG})
    assert read(root).paths == ["JPEGImages/a.jpg"]


def test_voc_gives_boxes_unless_its_masks_are_asked_for(read, folder):
    masks = {"SegmentationClass/a.png": palette_mask(np.ones((60, 80)))}
    masks |= {"SegmentationObject/a.png": palette_mask(np.zeros((60, 80)))}
    root = folder(LAYOUTS["VOC"] | masks | {"ImageSets/Segmentation/train.txt": "a"})
    assert "boxes" in read(root, "train")
    assert np.unique(read(root, "train", keep=["image", "mask"])["mask"]).tolist() == [1]


@pytest.mark.parametrize(
    "files",
    [
        {"images/a.jpg": JPEG, "annotations/a.json": "{}"},
        {"images/a.jpg": JPEG, "depth/a.png": JPEG},
    ],
    ids=["unknown annotations", "unknown twins"],
)
def test_a_folder_that_fits_no_layout_is_refused(read, folder, files):
    with pytest.raises(KitError, match="fit no layout"):
        read(folder(files))


def test_a_class_may_be_called_mask(read, folder):
    root = folder({"mask/1.jpg": JPEG, "no_mask/1.jpg": JPEG})
    assert read(root).class_names == ["mask", "no_mask"]


def test_spellings_of_one_class_get_one_number(read, folder):
    apart = unicodedata.normalize("NFD", "café")
    names = ["train/cat", "train/café", "train/dog", "test/Dog", f"test/{apart}"]
    root = folder({f"{name}/1.jpg": JPEG for name in names})
    assert read(root, "test").class_names == read(root / "test").class_names
    assert len(read(root, "test").class_names) == 3
    assert sorted(read(root, "test")["label"]) == sorted(read(root, "train")["label"][::2])


def test_class_folders_of_texts(read, folder):
    files = {
        "train/neg/1.txt": "Dull,\nand long",
        "train/pos/2.txt": "\ufeffTrès bien",
        "test/pos/3.txt": "",
    }
    root = folder(files | {"train/urls.txt": "not a review"})
    found = read(root, "train")
    assert found == {"text": [b"Dull,\nand long", "Très bien".encode()], "label": [0, 1]}
    assert "urls.txt" in found.warnings and read(root, "test")["label"] == [1]
    (root / "train/pos/2.txt").write_bytes("Très".encode("cp1252"))
    with pytest.raises(KitError, match="2.txt' is not text in this encoding"):
        read(root, "train")
    assert read(root, "train", encoding="cp1252")["text"][1] == "Très".encode()


def test_a_text_file_with_no_table_gives_its_lines(read, write):
    lines = ["Great product", "it broke, sadly, after a week", "loved it, really", '"no']
    assert read(write("\r\n\r\n".join(lines), "a.txt")) == {"text": [one.encode() for one in lines]}


def test_class_folders_of_sounds(read, folder):
    root = folder({"high/1.wav": wav([0.5, -0.25, 0]), "low/1.WAV": wav([[0.5, 0.25]], 44100, 3)})
    found = read(root)
    assert found.types["audio"] == ("float32", (None, 2))
    assert found["audio"] == [[[0.5, 0.5], [-0.25, -0.25], [0, 0]], [[0.5, 0.25]]]
    assert (found["sample_rate"], found["label"]) == ([8000, 44100], [0, 1])
    (root / "low/2.wav").write_bytes(b"RIFF")
    with pytest.raises(KitError, match="2.wav' cannot be read"):
        read(root)


@pytest.fixture
def competition(folder):
    files = {f"train/{n}.jpg": picture(colour=(n, n, n)) for n in (1, 2, 10)}
    files |= {f"test/{n}.jpg": picture(colour=(n, n, n)) for n in (7, 100)}
    tables = {"train.csv": "id,species\n10,coin\n1,brick\n2,coin\n"}
    return folder(files | tables | {"sample_submission.csv": "id,species\n7,coin\n100,coin\n"})


def test_a_table_is_joined_to_its_photos(read, competition):
    train = read(competition / "train.csv", images="train/{id}.jpg")
    assert (train["id"], train["label"], train.class_names) == (
        [10, 1, 2],
        [1, 0, 1],
        ["brick", "coin"],
    )
    assert [image[0][0][0] for image in train["image"]] == train["id"]
    assert train.paths == ["train/10.jpg", "train/1.jpg", "train/2.jpg"]
    assert read(competition, images="train/{id}.jpg") == train
    test = read(competition / "test", like=train.plan)
    assert dict(zip(test.paths, test["image"], strict=True))["100.jpg"][0][0] == [100] * 3
    (competition / "train/2.jpg").unlink()
    with pytest.raises(KitError, match=r"line 4, .*train/2.jpg' cannot be read: No such file"):
        read(competition / "train.csv", images="train/{id}.jpg")


def hub_file(path, columns, features):
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(metadata), path)


@pytest.fixture
def hub(tmp_path):
    label = {"_type": "ClassLabel", "names": ["dog", "cat"]}
    features = {"image": {"_type": "Image"}, "audio": {"_type": "Audio"}, "label": label}
    for split, labels in ("train", [1, 0]), ("unsupervised", [-1, -1]):
        columns = {
            "image": [{"bytes": picture("png", (3, 2)), "path": f"{n}.png"} for n in (1, 2)],
            "audio": [{"bytes": wav([0.5] * n), "path": None} for n in (1, 2)],
            "label": labels,
            "objects": [{"bbox": [[1.0, 2, 3, 4]]}, {"bbox": []}],
        }
        hub_file(tmp_path / f"hub/data/{split}-00000-of-00001.parquet", columns, features)
    (tmp_path / "hub/README.md").write_text("A synthetic set")
    return tmp_path / "hub"


def test_a_hugging_face_repository(read, hub):
    train = read(hub, "train")
    assert (train.class_names, train["label"], train.paths) == (
        ["dog", "cat"],
        [1, 0],
        ["1.png", "2.png"],
    )
    assert train["image"] == [[[[200, 40, 40]] * 3] * 2] * 2
    assert (train["audio"], train["sample_rate"]) == ([[[0.5]], [[0.5], [0.5]]], [8000] * 2)
    assert train["objects/bbox"] == [[[1, 2, 3, 4]], []]
    assert read(hub, "unsupervised")["label"] == [-1, -1]


def test_a_16_bit_colour_png_keeps_its_values(read, write):
    deep = np.arange(12, dtype=np.uint16).reshape(2, 2, 3) * 20
    found = read(write(tf.io.encode_png(deep).numpy(), "a.png"))
    assert (found.types["image"][0], found["image"]) == ("float32", [deep.tolist()])


@pytest.fixture(params=["boxes", "masks", "sounds", "texts", "competition", "hub"])
def any_layout(request, folder):
    if request.param == "competition":
        return request.getfixturevalue("competition") / "train.csv", {"images": "train/{id}.jpg"}
    if request.param == "hub":
        return request.getfixturevalue("hub"), {"split": "train"}
    masks = {f"masks/{name}.png": palette_mask(IDS) for name in "ab"}
    files = {
        "boxes": LAYOUTS["YOLO"],
        "masks": masks | {f"images/{name}.jpg": picture(size=(4, 2)) for name in "ab"},
        "sounds": {"a/1.wav": wav([0.5, 0]), "b/1.wav": wav([0.25])},
        "texts": {"a/1.txt": "one", "b/1.txt": "two"},
    }
    return folder(files[request.param]), {"split": "train"} if request.param == "boxes" else {}


@pytest.mark.slow
def test_every_tool_gets_every_layout(any_layout, rows, tmp_path):
    source, options = any_layout
    loaded = kit.load(source, batch_size=2, **options)
    manifest = kit.convert(source, tmp_path / "out", **options)
    for other in (
        kit.load(manifest, batch_size=2),
        kit.load(source, batch_size=2, verify=False, **options),
    ):
        assert (other.element_spec, other.class_names) == (loaded.element_spec, loaded.class_names)
        assert rows(other) == rows(loaded)
    assert list(head(source, **options)) == list(head(manifest))
    generated = {}
    exec(kit.inspect(manifest).code, generated)
    assert rows(generated["dataset"]) == rows(kit.load(source, **options))
    [first, *_] = head(source, **options)
    if source.name != "hub":  # whose records are named by their rows
        fewer = [
            kit.load(one, exclude=[first["path"]], **own)
            for one, own in ((source, options), (manifest, {}))
        ]
        assert rows(fewer[0]) == rows(fewer[1]) == rows(kit.load(source, **options))[1:]


def test_as_supervised_gives_what_keras_takes(any_layout):
    source, options = any_layout
    inputs, label = kit.load(source, as_supervised=True, **options).element_spec
    assert isinstance(inputs, dict) == (source.name == "hub")
    assert list(label) == ["boxes", "labels"] if isinstance(label, dict) else label.dtype.is_integer


@pytest.mark.slow
def test_the_guide_takes_each_layout_to_a_model(write, tmp_path, monkeypatch):
    small = {n: picture(size=(8, 8), colour=(n % 2 * 255, 0, 255 - n % 2 * 255)) for n in range(12)}
    files = {f"things/{name}": content for name, content in LAYOUTS["YOLO"].items()}
    for n, kind in enumerate(["cat", "dog"]):
        files |= {f"pets/train/{kind}/1.jpg": small[n], f"reviews/{kind}/1.txt": f"A {kind}"}
        files |= {
            f"clips/{kind}/1.wav": wav([0.5] * (n + 1)),
            f"roads/masks/{n}.png": palette_mask(IDS),
        }
        files |= {f"roads/images/{n}.jpg": picture(size=(4, 2))}
    files |= {f"contest/{'train' if n < 2 else 'test'}/{n}.jpg": small[n] for n in (0, 1, 2, 11)}
    for name, content in (files | {"contest/train.csv": "id,species\n0,blue\n1,red\n"}).items():
        write(content, name)
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["a", "b"]}}
    columns = {"image": [{"bytes": small[0], "path": None}] * 2, "label": [0, 1]}
    hub_file(tmp_path / "hub/data/train-00000-of-00001.parquet", columns, features)

    guide = (Path(__file__).parents[2] / "docs/folders.md").read_text("utf-8")
    shared, *examples = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(shared, names)
    assert len(examples) == 7
    for example in examples:
        exec(example, names)
        assert names["model"].optimizer.iterations > 0
    submission = pd.read_csv("submission.csv")
    assert submission["id"].tolist() == [11, 2] and set(submission["species"]) <= {"blue", "red"}


def test_boxes_never_go_to_a_namesake_of_a_missing_image(read, folder, tmp_path):
    files = {"a/1.jpg": JPEG, "a/1.xml": voc(with_things=False), "b/1.xml": voc()}
    found = read(folder(files), on_damage="skip")
    assert (found["boxes"], found.skipped) == ([[]], 1)
    for name in "a/1.xml", "b/1.xml":
        (tmp_path / "set" / name).unlink()
    found = read(folder({"coco.json": coco(["b/1.jpg", "a/1.jpg"])}), on_damage="skip")
    assert (found["boxes"], found.skipped) == ([[]], 1)


def test_a_second_download_of_coco_is_left_out(read, folder):
    notes = coco(["1.jpg"])
    found = read(folder({"1.jpg": JPEG, "notes.json": notes, "notes (1).json": notes}))
    assert found.records == 1 and "notes (1).json" in found.warnings


@pytest.mark.parametrize("tag", [5, 6, 7, 8])
@pytest.mark.parametrize(
    "notes", [{"1.json": coco(["1.jpg"])}, {"1.xml": voc()}], ids=["COCO", "VOC"]
)
def test_boxes_turn_with_their_photo(read, folder, notes, tag):
    photo, exif, file = Image.new("RGB", (80, 60)), Image.Exif(), io.BytesIO()
    photo.paste("white", (20, 6, 40, 36))  # the coin
    exif[274] = tag
    photo.save(file, "jpeg", exif=exif)
    found = read(folder({"1.jpg": file.getvalue(), **notes}))
    ys, xs = np.nonzero(np.array(found["image"][0])[..., 0] > 128)
    coin = [ys.min() / 80, xs.min() / 60, (ys.max() + 1) / 80, (xs.max() + 1) / 60]
    assert found["boxes"][0][0] == pytest.approx(coin)


def test_yolo_class_lists_must_agree_and_names_stay_words(read, folder):
    files = {
        f"{split}/1.{end}": one
        for split in ("train", "val")
        for end, one in [("jpg", JPEG), ("txt", YOLO)]
    }
    lists = {"train/classes.txt": "cat\ndog", "val/classes.txt": "dog\ncat"}
    with pytest.raises(KitError, match="numbers the classes otherwise"):
        read(folder(files | lists), "val")
    assert read(folder({"data.yaml": "names: [yes, no]"}), "val").class_names == ["yes", "no"]


def test_a_mask_of_other_proportions_is_damage_though_both_are_resized(read, folder):
    files = {f"images/{n}.png": picture("png", (8, 4)) for n in (1, 2)}
    masks = {
        "masks/1.png": palette_mask(np.ones((2, 4))),
        "masks/2.png": palette_mask(np.ones((8, 4))),
    }
    found = read(folder(files | masks), shape=(4, 4), on_damage="skip")
    assert (found.paths, found.skipped) == (["images/1.png"], 1)


@pytest.mark.parametrize(
    ("above", "classes"), [("", ["dev", "hr"]), ("images/", ["mask", "nomask"])]
)
def test_classes_that_are_named_like_a_split_or_a_mask(read, folder, above, classes):
    files = {f"{above}{name}/{name}1.jpg": JPEG for name in classes}
    assert read(folder(files)).class_names == classes


@pytest.mark.parametrize("column", ["image_id", "image"])
def test_the_image_is_the_input_whatever_its_id_is_called(folder, column):
    root = folder({"train/1.jpg": JPEG, "train.csv": f"{column},breed\n1,pug\n"})
    pairs = kit.load(root / "train.csv", images=f"train/{{{column}}}.jpg", as_supervised=True)
    assert pairs.element_spec[0].shape == (60, 80, 3)


def test_a_pattern_of_images_takes_a_format_or_names_the_one_that_is_wrong(read, competition):
    table = competition / "train.csv"
    assert read(table, images="train/{id:s}.jpg") == read(table, images="train/{id:d}.jpg")
    with pytest.raises(KitError, match=r"such as \{id:05d\}, not \{id:zz\}"):
        read(table, images="train/{id:zz}.jpg")


def test_a_format_for_text_is_applied_and_the_column_may_have_any_name(read, competition):
    (table := competition / "more.csv").write_text("^id$,^file$\n1,train/2.jpg\n")
    assert read(table, images="train/{^id$:0<2s}.jpg").paths == ["train/10.jpg"]
    assert read(table, images="^file$").paths == ["train/2.jpg"]
