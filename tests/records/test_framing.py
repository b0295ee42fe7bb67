import gzip
import struct
import tracemalloc
import zlib

import google_crc32c
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfdata_kit as kit
from tfdata_kit.records import framing
from tfdata_kit.records.framing import Block, Damage, read, sniff

RECORDS = [bytes([number]) * 20 + bytes(14) for number in range(1, 7)]
SIZE = 50  # of each, framed


def contents(path):
    items = list(read(path, sniff(path)))
    records = [record for item in items if isinstance(item, Block) for record in item.records]
    return records, [item for item in items if isinstance(item, Damage)]


def header(length):
    data = struct.pack("<Q", length)
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


@given(st.lists(st.binary(max_size=300), min_size=1), st.sampled_from(["", "GZIP", "ZLIB"]))
def test_reads_what_tensorflow_writes(write, records, compression):
    path = write(records, compression)
    assert sniff(path) == compression
    assert contents(path) == (records, [])


@given(st.lists(st.binary(max_size=300), min_size=1), st.sampled_from(["", "GZIP", "ZLIB"]))
def test_tensorflow_reads_what_is_written(write, records, compression):
    path = write(records, compression)
    by_tensorflow = path.read_bytes()
    framing.write(path, records, compression)
    assert list(tf.data.TFRecordDataset(path, compression).as_numpy_iterator()) == records
    assert compression or path.read_bytes() == by_tensorflow


@pytest.mark.parametrize(
    "length",
    [
        pytest.param(0x8B1F, id="like gzip"),
        pytest.param(0x088B1F, id="like gzip with deflate"),
        pytest.param(0x9C78, id="like zlib"),
        pytest.param(9 << 20, id="over a block"),
    ],
)
def test_lengths_that_look_compressed_or_exceed_a_block(write, length):
    records = [b"x" * length, b"y"]
    assert contents(write(records)) == (records, [])


@pytest.mark.parametrize(
    "block", [pytest.param(64, id="tiny blocks"), pytest.param(1 << 22, id="one block")]
)
def test_any_flipped_byte_costs_only_its_record(write, monkeypatch, block):
    path = write(RECORDS)
    whole = path.read_bytes()
    monkeypatch.setattr(framing, "_BLOCK_BYTES", block)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        records, [damage] = contents(path)
        hit = at // SIZE
        assert records == RECORDS[:hit] + RECORDS[hit + 1 :]
        assert (damage.kind, damage.record, damage.offset) == ("corrupted", hit, hit * SIZE)
        assert ("header" in damage.detail) == (at % SIZE < 12)


def test_a_cut_anywhere_is_cut_short(write):
    path = write(RECORDS)
    whole = path.read_bytes()
    for size in (size for size in range(2, len(whole)) if size % SIZE):
        path.write_bytes(whole[:size])
        records, [damage] = contents(path)
        assert records == RECORDS[: size // SIZE]
        assert (damage.kind, damage.good_before) == ("cut short", size // SIZE)
        assert ("header" in damage.detail) == (size % SIZE < 12)


def test_a_cut_file_with_another_appended(write):
    path, second = write([b"a", b"x" * 5000]), write(RECORDS)
    path.write_bytes(path.read_bytes()[:100] + second.read_bytes())
    records, [damage] = contents(path)
    assert (records, damage.kind) == ([b"a", *RECORDS], "corrupted")


def test_a_long_hole_of_zeros(write):
    path = write(RECORDS)
    path.write_bytes(path.read_bytes() + bytes(9 << 20) + path.read_bytes())
    records, [damage] = contents(path)
    assert records == RECORDS * 2
    assert f"{9 << 20:,} bytes" in damage.detail


@pytest.mark.parametrize(
    "length",
    [
        pytest.param(framing.MAX_RECORD_BYTES + 1, id="just over"),
        pytest.param(2**40, id="a terabyte"),
        pytest.param(2**64 - 1, id="the greatest"),
    ],
)
def test_a_huge_length_is_refused_before_allocating(write, length):
    path = write(RECORDS)
    path.write_bytes(header(length) + path.read_bytes())
    tracemalloc.start()
    records, [damage] = contents(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (records, damage.kind) == (RECORDS, "too large")
    assert "256 MiB" in damage.detail
    assert peak < 32 << 20


@pytest.mark.parametrize(
    "compress", [pytest.param(gzip.compress, id="gzip"), pytest.param(zlib.compress, id="zlib")]
)
def test_damaged_compression(write, compress):
    records = [np.random.default_rng(seed).bytes(500) for seed in range(100)]
    path = write(records)
    whole = compress(path.read_bytes())
    for data, kind, good in [
        (whole[:-3], "cut short", range(100, 101)),
        (whole[: len(whole) // 2], "cut short", range(45, 51)),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "corrupted", range(100, 101)),
        (whole + b"trailing text", "corrupted", range(100, 101)),
    ]:
        path.write_bytes(data)
        found, [damage] = contents(path)
        assert (damage.kind, found) == (kind, records[: len(found)])
        assert len(found) in good


def test_gzip_files_joined_end_to_end(write):
    path = write(RECORDS, "GZIP")
    path.write_bytes(path.read_bytes() * 2)
    assert contents(path) == (RECORDS * 2, [])


@pytest.mark.parametrize(
    ("data", "name"),
    [
        pytest.param(b"", "is empty", id="empty"),
        pytest.param(gzip.compress(b""), "is empty", id="empty gzip"),
        pytest.param(b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer", id="LFS"),
        pytest.param(b"label,pixel0\n1,0\n", "It is a CSV", id="CSV"),
        pytest.param(b"x^2,y\n1,0\n", "It is a CSV", id="CSV that starts as zlib"),
        pytest.param(
            gzip.compress(b"a;b\n1;2\n"), "GZIP-compressed, and inside is a CSV", id="gzipped CSV"
        ),
        pytest.param(
            gzip.compress(gzip.compress(header(0))), "compressed twice", id="gzipped twice"
        ),
        pytest.param(b'{"a": 1, "b": 2}', "JSON", id="JSON"),
        pytest.param(b"PK\x03\x04" + header(0) * 2, "ZIP", id="ZIP"),
        pytest.param(
            struct.pack(">4I", 2051, 1, 28, 28) + bytes(784), "an IDX file", id="IDX images"
        ),
        pytest.param(
            struct.pack(">2I", 2049, 3) + bytes([1, 2, 3]), "an IDX file", id="IDX labels"
        ),
        pytest.param(bytes(1000), "binary data", id="zeros"),
    ],
)
def test_other_files_are_called_what_they_are(tmp_path, data, name):
    path = tmp_path / "data.tfrecord"
    path.write_bytes(data)
    assert sniff(path) is None
    with pytest.raises(kit.KitError, match=f"data.tfrecord.*{name}"):
        kit.inspect(path)
