"""TFRecords that no manifest describes."""

import json
import zlib

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading import store
from tfdata_kit.loading.head import head
from tfdata_kit.loading.preview import preview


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
    [(name, first), *_] = preview(kit.convert(photos, tmp_path / "out"))
    assert (name, first["image"]) == ("cat/0.jpg", (photos / "cat/0.jpg").read_bytes())
    (photos / "dog/5.jpg").write_bytes(b"junk")
    found = preview(photos)
    assert (found.records, found.class_names) == (6, ["cat", "dog"])
    assert [row["image"] for _, row in found] == sorted(photos.glob("*/*"))


def test_an_empty_gzip_file_in_the_middle_hides_no_record(write_records, rows):
    path, empty = (write_records([{"id": 1}] * n, f"{n}.gz", "GZIP") for n in (2, 0))
    path.write_bytes(path.read_bytes() + empty.read_bytes() + path.read_bytes())
    assert len(rows(kit.load(path))) == 4
    assert "joined end to end" in str(kit.inspect(path))


def test_what_tfds_encodes_is_decoded(write_records, tmp_path, rows):
    depth, matrix = np.float32([[[1.5], [-2]]]), np.arange(6, dtype=np.float32).reshape(2, 3)
    described = features(
        depth={"image": tensor(1, 2, 1)},
        packed={"tensor": tensor(2, 3, encoding="zlib")},
        audio={"audio": {"shape": {"dimensions": ["-1"]}, "dtype": "int64", "sampleRate": "8000"}},
    )
    (tmp_path / "features.json").write_text(json.dumps(described))
    as_png = tf.io.encode_png(depth.view(np.uint8)).numpy()
    record = {"depth": as_png, "packed": zlib.compress(matrix.tobytes()), "audio": [1, 2]}
    write_records([record], "set-train.tfrecord-00000-of-00001")
    write_records([record] * 2, "set-extra-train.tfrecord-00000-of-00001")
    want = [
        {"depth": depth.tolist(), "packed": matrix.tolist(), "audio": [1, 2], "sample_rate": 8000}
    ]
    generated = {}
    exec(kit.inspect(tmp_path).code, generated)
    assert rows(kit.load(tmp_path, split="train")) == rows(generated["datasets"]["train"]) == want
    assert list(head(tmp_path, split="train")) == want
    converted = kit.convert(tmp_path, tmp_path / "out")
    assert converted.counts == {"train": 1, "extra-train": 2}
    assert rows(kit.load(converted, split="train")) == want


def test_a_json_file_beside_the_shards_does_not_block_them(write_records, tmp_path):
    write_records([{"id": 1}], "patches-00000.tfrecord")
    (tmp_path / "patches-mixer.json").write_text('{\n "totalPatches": 1\n}')
    with pytest.warns(match="mixer.json"):
        assert kit.load(tmp_path).records == 1


def test_shape_resizes_encoded_images_and_blends_no_ids(write_records, tmp_path, rows):
    mask = tf.io.encode_png(np.uint8([[[0], [200]]])).numpy()
    photos = [tf.io.encode_jpeg(np.full((side, 40, 3), 90, np.uint8)).numpy() for side in (30, 64)]
    path = write_records({"image": photo, "mask": mask} for photo in photos)
    found = rows(kit.load(path, shape=(5, 7)))
    assert np.array([row["image"] for row in found]).tolist() == np.full((2, 5, 7, 3), 90).tolist()
    assert np.unique(found[0]["mask"]).tolist() == [0, 200]
    assert rows(kit.load(kit.convert(path, tmp_path / "out", shape=(5, 7)))) == found


LAST_RECORDS = {
    "the same": ({"a": 7}, {"a": 7}),
    "a list": ({"a": [7, 8]}, {"a": [7, 8]}),
    "a gap": ({}, {"a": []}),
    "a new feature": ({"a": 7, "b": 1}, {"a": 7, "b": [1]}),
    "a sequence": (kit.to_sequence_example({"a": 7}, {"s": [[1]]}), {"a": 7, "s": [[1]]}),
}


@pytest.mark.parametrize(("last", "want"), LAST_RECORDS.values(), ids=LAST_RECORDS)
def test_the_last_of_many_records_counts(write_records, rows, last, want):
    dataset = kit.load(write_records([kit.to_example({"a": 1})] * 1500 + [last]))
    assert (dataset.records, rows(dataset.skip(1500))) == (1501, [want])


@pytest.mark.parametrize("options", [{}, {"keep": ["tags"]}, {"exclude": ["test-0:7"]}])
def test_many_records_are_the_same_held_or_read_from_their_file(
    write_records, tmp_path, monkeypatch, rows, options
):
    for name in "train-0", "test-0", "test-1":
        records = [{"id": n, "file": name, "tags": [0.5] * (n % 3 + 1)} for n in range(1100)]
        write_records(records, name)
    held = kit.load(tmp_path, split="test", batch_size=300, **options)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    streamed = kit.load(tmp_path, split="test", batch_size=300, **options)
    assert held.element_spec == streamed.element_spec
    assert rows(held) == rows(streamed)
    assert held.records == 2200 - len(options.get("exclude", ()))


def test_instance_masks_are_resized_with_their_image(write_records):
    mask = np.kron(np.uint8([[0, 7], [7, 0]]), np.ones((6, 8), np.uint8))[..., None]
    photo, png = (tf.io.encode_png(pixels).numpy() for pixels in (mask.repeat(3, 2), mask))
    path = write_records({"image/encoded": photo, "image/object/mask": [png] * n} for n in (1, 2))
    [batch] = kit.load(path, shape=(2, 2, 3), batch_size=2)
    small = [[[0], [7]], [[7], [0]]]
    assert batch["image/object/mask"].to_list() == [[small], [small, small]]


def test_a_jpeg_mask_in_a_tfrecord_is_called_blurred(read, write_records):
    jpeg = tf.io.encode_jpeg(np.zeros((8, 8, 1), np.uint8)).numpy()
    assert "'mask' as JPEG" in read(write_records([{"image": jpeg, "mask": jpeg}])).warnings


@pytest.mark.parametrize("keep", [["vector"], ["vector", "id"]])
def test_converting_some_columns_of_some_records_keeps_each_whole(
    write_records, tmp_path, rows, keep
):
    path = write_records([{"id": n, "vector": [n, n + 1]} for n in range(3)], "data")
    converted = kit.convert(path, tmp_path / "out", keep=keep, exclude=["data:1"])
    assert [row["vector"] for row in rows(kit.load(converted))] == [[0, 1], [2, 3]]


@pytest.mark.parametrize("size", [(8, 8), (4, 4)])
def test_a_jpeg_in_a_record_can_be_given_an_alpha_channel(write_records, size):
    jpeg = tf.io.encode_jpeg(np.full((8, 8, 3), 128, np.uint8)).numpy()
    [record] = kit.load(write_records([{"image": jpeg}]), shape=(*size, 4))
    assert np.array_equal(record["image"], np.full((*size, 4), [128, 128, 128, 255]))
