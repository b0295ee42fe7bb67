"""TFRecords that no manifest describes."""

import json
import pickle

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.datasets.preview import preview


def test_splits_have_one_spec(write_records, tmp_path):
    def png(channels):
        return tf.io.encode_png(np.zeros((2, 2, channels), np.uint8)).numpy()

    write_records([{"tags": [1], "image": png(1), "label": 1}], "train-0")
    write_records([{"tags": [1, 2], "image": png(3)}], "test-0")
    train, test = (kit.load(tmp_path, split=name).element_spec for name in ("train", "test"))
    assert train == test | {"label": tf.TensorSpec([], tf.int64)}
    assert (train["tags"].shape.as_list(), train["image"].shape) == ([None], (2, 2, 3))


def test_unrelated_files_are_joined_only_if_listed(write_records, tmp_path):
    files = [
        write_records([{"size": 1, "label": 0}], "a"),
        write_records([{"text": "x", "label": 1}], "b"),
    ]
    for source in tmp_path, tmp_path / "*":
        with pytest.raises(KitError, match="only the first has 'size', and only the second 'text'"):
            kit.load(source)
    with pytest.warns(match="joined as listed"):
        assert kit.load(files).records == 2


@pytest.mark.parametrize("compression", ["ZLIB", "GZIP"])
def test_compressed_files_joined_end_to_end_come_out_whole(write_records, rows, compression):
    path = write_records([{"id": 1}, {"id": 2}], compression=compression)
    path.write_bytes(path.read_bytes() * 2)
    dataset = kit.load(path)
    assert (dataset.records, [row["id"] for row in rows(dataset)]) == (4, [1, 2, 1, 2])
    by_tensorflow = len(list(tf.data.TFRecordDataset(path, compression)))
    survey = kit.inspect(path)
    assert (
        ("joined end to end" in str(survey))
        == ("were joined" in survey.code)
        == (by_tensorflow < 4)
    )


def test_colour_planes(write_records, tmp_path, rows):
    image = np.arange(75, dtype=np.uint8).reshape(5, 5, 3)
    path = write_records([{"raw": image.transpose(2, 0, 1).tobytes()}])
    converted = kit.convert(path, tmp_path / "out", shape=(3, 5, 5))
    assert rows(kit.load(path, shape=(3, 5, 5))) == [{"raw": image.tolist()}]
    assert rows(kit.load(converted, batch_size=1)) == [{"raw": [image.tolist()]}]


def tensor(*sizes, **details):
    return {"shape": {"dimensions": list(map(str, sizes))}, "dtype": "float32", **details}


def features(**inner):
    return {"pythonClassName": "FeaturesDict", "featuresDict": {"features": inner}}


def old(kind, content):
    return {"type": f"tensorflow_datasets.core.features.{kind}", "content": content}


TFDS = {
    "today's": features(
        label={"classLabel": {"numClasses": "2"}},
        matrix={"tensor": tensor(2, 3, encoding="none")},
        packed={"tensor": tensor(2, encoding="bytes")},
        objects={
            "sequence": {"length": "-1", "feature": features(bbox={"boundingBox": tensor(4)})}
        },
    ),
    "before 4.5": old(
        "FeaturesDict",
        {
            "label": old("ClassLabel", {"num_classes": 2}),
            "matrix": old("Tensor", {"shape": [2, 3], "dtype": "float32"}),
            "packed": old("Tensor", {"shape": [2], "dtype": "float32", "encoding": "bytes"}),
            "objects": old(
                "Sequence",
                {"length": None, "feature": old("FeaturesDict", {"bbox": old("BBoxFeature", {})})},
            ),
        },
    ),
}


@pytest.mark.parametrize("described", TFDS.values(), ids=TFDS)
def test_a_tfds_folder_gives_its_shapes_and_classes(write_records, tmp_path, rows, described):
    (folder := tmp_path / "pets").mkdir()
    (folder / "features.json").write_text(json.dumps(described))
    (folder / "label.labels.txt").write_text("dog\ncat\n")
    record = {"label": 1, "matrix": np.arange(6.0), "packed": np.float32([1, 2]).tobytes()}
    for split in "train", "extra":
        records = [record | {"objects/bbox": np.ones(4 * count)} for count in (1, 2)]
        write_records(records, f"pets/pets_test-{split}.tfrecord-00000-of-00001")
    want = {
        "label": 1,
        "matrix": [[0, 1, 2], [3, 4, 5]],
        "packed": [1, 2],
        "objects/bbox": [[1] * 4],
    }
    for source in folder, kit.convert(folder, tmp_path / "out"):
        dataset = kit.load(source, split="extra")
        assert (dataset.class_names, rows(dataset)[0]) == (["dog", "cat"], want)
        [batch] = rows(kit.load(source, split="train", batch_size=2))
        assert batch["objects/bbox"] == [[[1] * 4], [[1] * 4] * 2]


def test_a_preview_decodes_no_image(photos, tmp_path):
    converted = preview(kit.convert(photos, tmp_path / "out"))
    assert next(iter(converted))["image"].numpy() == (photos / "cat/0.jpg").read_bytes()
    (photos / "dog/5.jpg").write_bytes(b"junk")
    found = preview(photos)
    files = pickle.loads(pickle.dumps([row["image"] for row in found]))
    assert (found.records, found.class_names, files[0].size) == (6, ["cat", "dog"], (9, 5))
    with pytest.raises(KitError, match="5.jpg"):
        files[-1].open()
