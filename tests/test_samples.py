import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit


def rows(split):
    return np.loadtxt(kit.sample(f"{split}.csv"), delimiter=",", skiprows=1, dtype=np.uint8)


def test_the_splits_share_no_digit():
    images = [row[1:].tobytes() for split in ("train", "val") for row in rows(split)]
    assert len(set(images)) == len(images) == 5000


@pytest.mark.parametrize(("split", "each"), [("train", 400), ("val", 100)])
def test_a_split_is_stratified_mixed_and_the_same_in_both_formats(split, each):
    table = rows(split)
    assert np.bincount(table[:, 0]).tolist() == [each] * 10
    assert all(len(set(part)) >= 9 for part in np.split(table[:, 0], 10))
    header = kit.sample(f"{split}.csv").read_text().partition("\n")[0]
    assert header.split(",") == ["label", *(f"pixel{n}" for n in range(784))]

    kinds = {"image_raw": tf.string, "pixels": tf.int64, "label": tf.int64}
    records = list(tf.data.TFRecordDataset(str(kit.sample(f"{split}.tfrecords"))))
    parsed = tf.io.parse_example(
        records, {k: tf.io.FixedLenFeature([], v) for k, v in kinds.items()}
    )
    assert np.array_equal(tf.io.decode_raw(parsed["image_raw"], tf.uint8), table[:, 1:])
    assert np.array_equal(parsed["label"], table[:, 0])
    assert set(parsed["pixels"].numpy()) == {784}


def test_the_scratch_folder_goes_when_python_exits():
    script = "import tfdata_kit as kit; (kit.scratch() / 'a').touch(); print(kit.scratch())"
    folder = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert "tfdata-kit-" in folder and not Path(folder).exists()


def test_a_packed_sample_is_a_folder():
    assert len(list(kit.sample("eurosat").glob("*/*.jpg"))) == 750
    assert len(list(kit.sample("spoken-digits").glob("*.wav"))) == 360
