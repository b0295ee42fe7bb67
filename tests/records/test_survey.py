import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfdata_kit as kit
from tfdata_kit.records import framing, survey

RECORD = st.fixed_dictionaries(
    {},
    optional={
        "i": st.lists(st.integers(-(2**63), 2**63 - 1), max_size=3),
        "f": st.lists(st.integers(-9, 9), max_size=2).map(np.float32),
        "b": st.lists(st.sampled_from([b"", b"a", b"\0\xff", b"word"]), max_size=2),
    },
)


@given(st.lists(RECORD, min_size=1, max_size=8).filter(any), st.sampled_from([60, 1 << 22]))
def test_summaries_and_spec_match_the_records(write, records, block):
    path = write(records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(framing, "_BLOCK_BYTES", block)
        found = kit.inspect(path)
    assert (found.records, found.payload, found.damage) == (len(records), "Example", [])
    assert set(found.features) == {name for record in records for name in record}
    parsed = tf.io.parse_example(
        [kit.to_example(record).SerializeToString() for record in records], found.spec
    )
    for name, one in found.features.items():
        lengths = [len(record[name]) for record in records if name in record]
        assert (one.present, one.min_length, one.max_length) == (
            len(lengths),
            min(lengths),
            max(lengths),
        )
        rows = [list(record.get(name, [])) for record in records]
        assert [tf.reshape(row, [-1]).numpy().tolist() for row in parsed[name]] == rows
        if name != "b" and any(rows):
            assert one.range == (min(sum(rows, [])), max(sum(rows, [])))


def test_values(write):
    numbers = [1.5, np.nan, np.inf, -2.0]
    found = kit.inspect(write({"x": x, "word": "ab"[x == 1.5], "none": []} for x in numbers))
    assert (found.features["x"].range, found.features["x"].not_finite) == ((-2, 1.5), 2)
    assert found.features["word"].commonest == (("a", 3), ("b", 1))
    assert found.features["none"].kind == "none"
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()


@pytest.mark.parametrize(
    "other",
    [pytest.param(0, id="zero"), pytest.param(-1, id="negative"), pytest.param(10**12, id="huge")],
)
def test_commonest_integers(write, other):
    one = kit.inspect(write([{"x": [7, other]}, {"x": 7}])).features["x"]
    assert (one.distinct, one.commonest) == (2, ((7, 2), (other, 1)))


def test_counting_stops_rather_than_misleads(write):
    found = kit.inspect(write([{"id": list(range(1500)), "name": list(map(str, range(1500)))}]))
    assert (found.features["id"].commonest, found.features["id"].range) == ((), (0, 1499))
    assert "over 1,000 distinct, first '0'" in str(found)


def test_the_last_of_a_repeated_key_counts(write):
    first, last = (kit.to_example({"x": x}).SerializeToString() for x in ([1, 2], 9))
    one = kit.inspect(write([first + last])).features["x"]
    assert (one.present, one.max_length, one.range) == (1, 1, (9, 9))


def test_a_feature_of_two_kinds_is_named_and_left_out(write, run_code):
    found = kit.inspect(write([{"x": 1, "y": 1}, {"x": 1.5, "y": 2}]))
    assert (found.features["x"].kind, list(found.spec)) == ("mixed", ["y"])
    assert "no spec can parse it" in str(found)
    assert len(run_code(found)) == 2


def test_sequences(write, run_code):
    lists = [{"x": [[1, 2], [3]], "even": [1.0, 2.0]}, {"x": [], "even": [3.0, 4.0], "rare": ["a"]}]
    found = kit.inspect(write(kit.to_sequence_example({"x": 5}, one) for one in lists))
    steps = found.feature_lists["x"]
    assert found.payload == "SequenceExample"
    assert (steps.min_length, steps.max_length, steps.step_lengths) == (0, 2, (1, 2))
    assert found.spec[1]["even"] == tf.io.FixedLenSequenceFeature([], tf.float32)
    first, second = run_code(found)
    assert (first["x"], first["feature_lists/x"].to_list()) == (5, [[1, 2], [3]])
    assert (first["rare"].to_list(), second["rare"].to_list()) == ([], [[b"a"]])


def example_list():
    inner = kit.to_example({"relevance": 1}).SerializeToString()
    return (b"\n" + bytes([len(inner)]) + inner) * 2


@pytest.mark.parametrize(
    "record",
    [
        pytest.param(b"plain text", id="text"),
        pytest.param(b"\x18\x05", id="unknown field"),
        pytest.param(b"\n\x04chr1\x10\n", id="another message"),
        pytest.param(b"\n\x7f", id="cut message"),
        pytest.param(example_list(), id="list of Examples"),
    ],
)
def test_other_payloads(write, run_code, record):
    found = kit.inspect(write([record] * 3, "ZLIB"))
    assert (found.payload, found.records, found.spec, found.damage) == ("other", 3, None, [])
    assert [one.numpy() for one in run_code(found)] == [record] * 3


def test_a_feature_that_holds_two_kinds_at_once(write):
    entry = b"\n\x01x\x12\x0a" + b"\x1a\x03\n\x01\x01" + b"\n\x03\n\x01a"
    assert kit.inspect(write([b"\n\x11\n\x0f" + entry])).payload == "other"


def test_empty_examples(write, run_code):
    found = kit.inspect(write([b"", b""]))
    assert (found.payload, found.spec, len(run_code(found))) == ("Example", {}, 2)


def test_a_stray_record_among_examples(write):
    good = kit.to_example({"x": 1}).SerializeToString()
    found = kit.inspect(write([good, good, good[:-2], good]))
    [damage] = found.damage
    assert (found.records, found.features["x"].present) == (3, 3)
    assert (damage.kind, damage.record, damage.offset) == (
        "not an Example",
        2,
        2 * (len(good) + 16),
    )
    assert (damage.good_before, damage.good_after) == (2, 1)


def test_shards_with_damage_and_different_compression(write, run_code, tmp_path):
    for name, compression in ("a", ""), ("b", "GZIP"), ("c", ""):
        write(({"x": x} for x in range(5)), compression, tmp_path / name)
    data = bytearray((tmp_path / "c").read_bytes())
    data[len(data) // 5 + 14] ^= 1
    (tmp_path / "c").write_bytes(data)
    (tmp_path / "d").write_bytes(b"")
    found = kit.inspect(tmp_path)
    corrupt, empty = found.damage
    assert (found.records, found.compression) == (14, "mixed")
    assert (corrupt.file.name, corrupt.good_before, corrupt.good_after) == ("c", 1, 3)
    assert "d is empty" in str(empty)
    assert "c, record 1 at offset 30: corrupted" in str(found)
    assert str(tmp_path) not in str(found)
    assert "DAMAGED" in found.code
    assert [int(one["x"]) for one in run_code(found)] == [*range(5), *range(5), 0]


def test_names_and_paths_stay_text(write, run_code, tmp_path):
    names = ["<b>x</b>", "'\"\\", "a\nraise SystemExit", "\x1b[31m", "größe {0}"]
    found = kit.inspect(write([dict.fromkeys(names, "<i>")], path=tmp_path / "it's [a] file"))
    assert set(run_code(found)[0]) == set(names)
    assert "<b>x" not in found._repr_html_()
    assert "<i>" not in found._repr_html_()
    assert "\x1b" not in str(found)


def test_limits(write, monkeypatch):
    path = write({f"key{number}": 1} for number in range(9))
    assert "the first 4 Examples" in str(kit.inspect(path, max_records=4))
    assert kit.inspect(path, max_records=9).complete
    monkeypatch.setattr(survey, "MAX_FEATURES", 8)
    with pytest.raises(kit.KitError, match="more than 8 different feature names"):
        kit.inspect(path)


def test_inspecting_does_not_load_tensorflow():
    script = (
        "import sys, tfdata_kit as kit; kit.inspect(kit.sample('val.tfrecords')).to_dict();"
        "print('tensorflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_sound_is_named(write):
    wav = tf.audio.encode_wav(tf.zeros([80, 1]), 8000).numpy()
    assert "WAV sound, 204 bytes" in str(kit.inspect(write([{"audio": wav}])))
