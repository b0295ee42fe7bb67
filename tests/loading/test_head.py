import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.head import head
from tfdata_kit.loading.shards import tfrecords
from tfdata_kit.loading.tables import tables


def first(source, n=5, **options):
    return json.loads(json.dumps(list(head(source, n, **options)), allow_nan=False))


def test_a_table_and_its_conversion(table, tmp_path):
    found = first(table, 100)
    assert len(found) == 40
    assert found[-1] == {
        "id": 39,
        "zip": "é",
        "price": 0.25,
        "stock": "NaN",
        "tags": ["b", "c", "a"],
        "precise": 1234567.891,
    }
    assert first(kit.convert(table, tmp_path / "out", shards=3), 100) == found


@pytest.mark.parametrize("form", ["raw", "png"])
def test_images_are_what_load_gives(photos, tmp_path, rows, form):
    out = kit.convert(photos, tmp_path / "out", image_format=form)
    loaded = [row | {"path": row["path"].decode()} for row in rows(kit.load(photos).take(4))]
    assert first(photos, 4) == first(out, 4) == loaded
    [small] = rows(kit.load(photos, shape=(3, 3)).take(1))
    assert first(photos, 1, shape=(3, 3))[0]["image"] == small["image"]


def test_a_large_image_is_described(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros((1, 200, 100), np.uint8))
    assert first(tmp_path / "a.npz") == [{"image": {"shape": [200, 100, 1], "dtype": "uint8"}}]


@pytest.mark.parametrize(
    ("records", "want"),
    [
        ([{"x": [0.1, np.nan], "b": b"\xff"}], [{"x": [0.1, "NaN"], "b": {"base64": "/w=="}}]),
        ([{"a": 1}, {"a": "x"}], [{"a": [1]}, {"a": ["x"]}]),
        ([kit.to_sequence_example({"n": 2}, {"x": [[1], [2, 3]]})], [{"n": 2, "x": [[1], [2, 3]]}]),
        ([b"plain text", b"\xff"], [{"record": "plain text"}, {"record": {"base64": "/w=="}}]),
    ],
    ids=["NaN and bytes", "mixed kinds", "sequence", "no Examples"],
)
def test_any_tfrecord(write_records, records, want):
    assert first(write_records(records, compression="GZIP")) == want


def test_skip(table, write_records):
    records = write_records({"id": i} for i in range(40))
    for source in table, records:
        assert [row["id"] for row in first(source, 3, skip=38)] == [38, 39]
        assert first(source, skip=99) == []


def test_types_are_those_of_the_whole_source(tmp_path, write_records, monkeypatch):
    (text := tmp_path / "long.csv").write_text(
        "zip,b\n" + "90210,some text\n" * 100_000 + "01234,x\n"
    )
    records = write_records([{"a": 1}] * 2000 + [{"a": [1, 2]}])
    assert (first(text, 1)[0]["zip"], first(records, 1)) == ("90210", [{"a": [1]}])
    monkeypatch.setattr(tables, "LOOKAHEAD_BYTES", 1000)
    monkeypatch.setattr(tfrecords, "LOOKAHEAD_BYTES", 1000)
    for source in text, records:
        with pytest.warns(match="Types are judged from the first"):
            first(source, 1)


@pytest.mark.parametrize("form", ["jpeg", "16-bit png", "tensor"])
def test_records_are_decoded_as_load_decodes_them(write_records, rows, form):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 9, 3), dtype=np.uint8)
    stored = {
        "jpeg": tf.io.encode_jpeg(pixels),
        "16-bit png": tf.io.encode_png(pixels.astype(np.uint16) * 257),
        "tensor": tf.io.serialize_tensor(tf.constant([[7]], tf.int32)),
    }
    path = write_records([{"x": stored[form].numpy()}])
    assert first(path) == rows(kit.load(path))


def test_damage_far_below_does_not_stop_it(tmp_path, write_records):
    (text := tmp_path / "long.csv").write_text("id,b\n" + "1,some text\n" * 200_000 + "short\n")
    records = write_records([{"id": 1}] * 3)
    records.write_bytes(records.read_bytes()[:-1])
    for path in text, records:
        assert [row["id"] for row in first(path, 2)] == [1, 1]
        with pytest.raises(KitError, match="expected 2 cells|cut short"):
            list(head(path, 10**6))


def test_text_and_plain_records_need_no_tensorflow():
    script = (
        "import sys; from tfdata_kit.loading.head import head\n"
        "assert all(len(list(head(path, 2))) == 2 for path in sys.argv[1:])\n"
        "assert 'tensorflow' not in sys.modules"
    )
    samples = map(kit.sample, ["val.csv", "clicks.txt", "val.tfrecords", "eurosat"])
    subprocess.run([sys.executable, "-c", script, *samples], check=True)
