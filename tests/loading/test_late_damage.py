"""Damage that is met after `load` has returned, and large TFRecords that are read in place."""

import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.loading import store
from tfdata_kit.loading.feed import serialized


def ids(dataset):
    return [int(row["id"]) for row in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("shape", [None, (8, 8, 3)])
def test_unverified_photos_are_skipped_only_if_damaged(tmp_path, shape):
    for number in range(70):
        side = 50 if number == 69 else 64  # which the sample of 64 files passes over
        Image.effect_noise((side, side), 60).convert("RGB").save(tmp_path / f"{number:02}.jpg")
    cut = tmp_path / "11.jpg"
    cut.write_bytes(cut.read_bytes()[:1200])
    with pytest.warns(match="Skipped 1 damaged record"):
        dataset = kit.load(tmp_path, verify=False, on_damage="skip", shape=shape)
        assert sum(1 for _ in dataset) == 69


def test_an_unverified_shard_is_skipped_past_its_damage(tmp_path):
    [shard] = kit.convert({"id": list(range(100))}, tmp_path).files()
    data = bytearray(shard.read_bytes())
    data[len(data) // 2 + 14] ^= 255
    shard.write_bytes(data)
    with pytest.warns(match="Skipped 1 damaged record"):
        assert len(ids(kit.load(tmp_path, verify=False, on_damage="skip"))) == 99


def test_a_file_that_shrinks_after_loading_raises(tmp_path):
    [shard] = kit.convert({"id": list(range(100))}, tmp_path).files()
    dataset = kit.load(tmp_path)
    shard.write_bytes(shard.read_bytes()[: shard.stat().st_size // 2])  # at a record's end
    with pytest.raises(tf.errors.OpError, match="100 elements but contained only 50"):
        ids(dataset)


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_a_large_file_is_divided_and_shuffled_in_place(write_records, monkeypatch, compression):
    records = write_records([{"id": n, "text": "x" * n} for n in range(600)], "big", compression)
    monkeypatch.setattr(serialized, "SHUFFLE_BYTES", 20_000)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(store.Store, "put", lambda *_: pytest.fail("the records were copied"))
    options = {"splits": {"train": 0.7, "val": 0.3}, "exclude": ["big:5"], "seed": 0}
    train = kit.load(records, split="train", shuffle=True, **options)
    shuffled, val = ids(train), ids(kit.load(records, split="val", **options))
    assert sorted(shuffled + val) == [n for n in range(600) if n != 5]
    assert max(shuffled[:20]) > 400 > 200 > min(shuffled[:20])

    iterator = iter(train)
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    next(iterator)
    saved = checkpoint.write(str(records.parent / "saved"))
    rest = [int(row["id"]) for row in iterator]
    checkpoint.read(saved)
    assert [int(row["id"]) for row in iterator] == rest
