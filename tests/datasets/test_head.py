import json
import subprocess
import sys

import numpy as np
import pytest

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.datasets.head import head


def first(source, n=5, **options):
    return json.loads(json.dumps(list(head(source, n, **options)), allow_nan=False))


def test_a_table_and_its_conversion(table, tmp_path):
    found = first(table, 100)
    assert len(found) == 40
    assert found[-1] == {
        "id": 39,
        "zip": "é",
        "price": 0.25,
        "stock": [],
        "tags": ["b", "c"],
        "precise": 1234567.891,
    }
    assert first(kit.convert(table, tmp_path / "out", shards=3), 100) == found


@pytest.mark.parametrize("form", ["raw", "png"])
def test_images_are_what_load_gives(photos, tmp_path, rows, form):
    out = kit.convert(photos, tmp_path / "out", image_format=form)
    assert first(photos, 4) == first(out, 4) == rows(kit.load(photos).take(4))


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
)
def test_any_tfrecord(write_records, records, want):
    assert first(write_records(records, compression="GZIP")) == want


def test_the_rest_of_a_file_is_not_read(tmp_path, write_records):
    (text := tmp_path / "long.csv").write_text("id,b\n" + "1,some text\n" * 200_000 + "short\n")
    records = write_records([{"id": 1}] * 3)
    records.write_bytes(records.read_bytes()[:-1])
    for path in text, records:
        assert [row["id"] for row in first(path, 2)] == [1, 1]
        with pytest.raises(KitError, match="expected 2 cells|cut short"):
            list(head(path, 10**6))


def test_tensorflow_is_not_imported():
    script = (
        "import sys; from tfdata_kit.datasets.head import head\n"
        "assert all(len(list(head(path, 2))) == 2 for path in sys.argv[1:])\n"
        "assert 'tensorflow' not in sys.modules"
    )
    samples = map(kit.sample, ["val.csv", "val.tfrecords", "clicks.txt"])
    subprocess.run([sys.executable, "-c", script, *samples], check=True)
