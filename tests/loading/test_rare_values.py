"""Values that are valid but rare. Every tool takes what `load` takes, and gives what it gives."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.loading.head import head


def encoded(height, mode, form="png"):
    noise = np.random.default_rng(height).integers(0, 256, (height, 9, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).convert(mode).save(file, form)
    return file.getvalue()


@pytest.mark.parametrize("shape", [None, (4, 4), (4, 4, 1)])
def test_a_cmyk_jpeg_is_no_damage(write, tmp_path, rows, shape):
    write(encoded(8, "CMYK", "jpeg"), "photos/print.jpg")
    write(encoded(9, "RGB", "jpeg"), "photos/screen.jpg")
    folder = tmp_path / "photos"
    images = [row["image"] for row in rows(kit.load(folder, shape=shape))]
    converted = kit.convert(folder, tmp_path / "out", shape=shape)
    assert [row["image"] for row in rows(kit.load(converted))] == images
    assert [row["image"] for row in head(folder, shape=shape)] == images
    if shape is None:
        assert images[0] == np.asarray(Image.open(folder / "print.jpg").convert("RGB")).tolist()


@pytest.mark.parametrize("shape", [None, (4, 4)])
def test_like_makes_a_cmyk_jpeg_grey(write, shape):
    grey = kit.load(write(encoded(9, "L", "jpeg"), "grey/a.jpg").parent, shape=shape)
    [record] = kit.load(write(encoded(9, "CMYK", "jpeg"), "print/a.jpg").parent, like=grey)
    assert record["image"].shape == (*(shape or (9, 9)), 1)


@pytest.mark.parametrize(("mode", "shape"), [("LA", None), ("LA", (4, 4)), ("RGB", (9, 9, 1))])
def test_head_gives_the_channels_that_load_gives(write_records, rows, mode, shape):
    path = write_records([{"image": encoded(9, mode)}])
    assert list(head(path, shape=shape)) == rows(kit.load(path, shape=shape))


def test_head_makes_a_file_grey_as_load_does(write, rows):
    folder = write(encoded(9, "RGB"), "photos/a.png").parent
    [shown], [loaded] = head(folder, shape=(9, 9, 1)), rows(kit.load(folder, shape=(9, 9, 1)))
    assert shown["image"] == loaded["image"]


def test_a_photo_with_no_objects_has_no_masks(write_records, rows):
    path = write_records(
        {"image/encoded": encoded(8 + n, "RGB"), "image/object/mask": [encoded(8 + n, "1")] * n}
        for n in range(3)
    )
    masks = [row["image/object/mask"] for row in rows(kit.load(path))]
    assert list(map(len, masks)) == [0, 1, 2]
    assert [row["image/object/mask"] for row in head(path)] == masks
    assert kit.audit(path).problems.empty
    assert "indices 0 to 2" in repr(kit.browse(path))


@pytest.mark.parametrize(
    "record",
    [
        kit.to_sequence_example({"label": 1}, {"words": [["red"], ["sky", "line"]]}),
        {"label": 1, "words": "red", "vector": tf.io.serialize_tensor([[0.5, 1.5]])},
    ],
    ids=["sequence", "serialized tensor"],
)
def test_an_audit_shows_records_that_only_tensorflow_decodes(write_records, record):
    audit = kit.audit(write_records([record, record]))
    assert audit.counts["duplicate"] == 1
    assert "red" in audit._repr_html_()


def test_serialized_tensors_of_bfloat16(write_records):
    vector = tf.constant([0.5, -2], tf.bfloat16)
    [batch] = kit.load(write_records([{"v": tf.io.serialize_tensor(vector)}] * 2), batch_size=2)
    assert batch["v"].dtype == tf.bfloat16
    assert tf.cast(batch["v"], tf.float32).numpy().tolist() == [[0.5, -2]] * 2


@pytest.mark.parametrize("spills", [False, True])
def test_a_varying_number_of_matrices(tmp_path, rows, monkeypatch, spills):
    if spills:
        monkeypatch.setattr("tfdata_kit.loading.store.MEMORY_BYTES", 1)
    keypoints = [np.full((people, 17, 3), people, np.float32) for people in range(3)]
    records = [{"keypoints": array} for array in keypoints]
    want = [{"keypoints": [array.tolist() for array in keypoints]}]
    assert rows(kit.load(records, batch_size=3)) == want
    assert rows(kit.load(kit.convert(records, tmp_path), batch_size=3)) == want


def test_lists_of_bytes_are_no_pixels():
    with pytest.raises(kit.KitError, match="expected a pixel"):
        kit.load({"parts": [[b"\xff"] * 4]}, shape=(2, 2))
