import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdata_kit as kit

Fixed, Steps = tf.io.FixedLenFeature, tf.io.FixedLenSequenceFeature
Ragged, Sparse, VarLen = tf.io.RaggedFeature, tf.io.SparseFeature, tf.io.VarLenFeature

VALUES = st.sampled_from([[], np.int64([]), np.float32([]), 1, [1, 2], [1, 2, 3, 4], 0.5, "a"])
COMMON = [VarLen(tf.int64), Ragged(tf.int64), Steps([], tf.int64, True), Steps([2], tf.int64, True)]
ENTRIES = [*COMMON, Fixed([], tf.int64), Fixed([2], tf.int64, [0, 0]), Fixed([], tf.string, "")]


def first_failure(parse, records):
    for number, record in enumerate(records):
        try:
            parse(record.SerializeToString())
        except (tf.errors.InvalidArgumentError, ValueError):
            return number
    return None


def first_mismatch(path, spec):
    return min((mismatch.record for mismatch in kit.explain(path, spec)), default=None)


@settings(max_examples=200)
@given(st.lists(st.none() | VALUES, max_size=3), VALUES, st.sampled_from(ENTRIES))
def test_agrees_with_the_example_parser(write, values, last, entry):
    records = [kit.to_example({} if value is None else {"x": value}) for value in [*values, last]]
    failure = first_failure(lambda data: tf.io.parse_example([data], {"x": entry}), records)
    assert first_mismatch(write(records), {"x": entry}) == failure


@settings(max_examples=200)
@given(
    st.lists(st.none() | st.lists(VALUES, max_size=2), max_size=2),
    st.sampled_from([*COMMON, Steps([], tf.int64)]),
)
def test_agrees_with_the_sequence_parser(write, lists, entry):
    records = [tf.train.SequenceExample() for _ in range(len(lists) + 1)]
    for record, steps in zip(records, [*lists, [1]], strict=True):
        if steps is not None:
            features = [kit.to_example({"x": step}).features.feature["x"] for step in steps]
            record.feature_lists.feature_list["x"].feature.extend(features)
    spec = None, {"x": entry}
    failure = first_failure(lambda data: tf.io.parse_sequence_example([data], *spec), records)
    assert first_mismatch(write(records), spec) == failure


@settings(max_examples=150)
@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=4),
    st.sampled_from(["RowSplits", "RowLengths", "RowStarts", "RowLimits", "ValueRowIds"]),
)
def test_agrees_with_validated_partitions(write, partition, name):
    record = kit.to_example({"x": [7, 8, 9], "p": partition})
    spec = {"x": Ragged(tf.int64, partitions=[getattr(Ragged, name)("p")], validate=True)}
    failure = first_failure(lambda data: tf.io.parse_single_example(data, spec), [record])
    assert first_mismatch(write([record]), spec) == failure


@pytest.fixture(scope="module")
def path(write):
    same = {"image/label": 1, "v": [0.5, 1.5], "data": b"1234"}
    return write([same | {"i": [0, 1], "n": 1}, same | {"i": [4, 2]}, same | {"i": [1], "n": 2}])


@pytest.mark.parametrize(
    ("spec", "problem", "record", "words"),
    [
        pytest.param({"n": Fixed([], tf.int64)}, "missing", 1, "1 of 3 in all", id="absent"),
        pytest.param(
            {"v": Fixed([2], tf.int64)},
            "wrong kind",
            0,
            "float_list, but the spec expects int64",
            id="float as int",
        ),
        pytest.param(
            {"i": Fixed([2], tf.int64)},
            "wrong length",
            2,
            "has 1 value, but shape [2] needs 2",
            id="too short",
        ),
        pytest.param(
            {"data": Fixed([4], tf.string)},
            "wrong length",
            0,
            "a string is one value",
            id="bytes as values",
        ),
        pytest.param(
            {"i": Steps([2], tf.int64, True)},
            "wrong length",
            2,
            "a multiple of 2",
            id="partial step",
        ),
        pytest.param(
            {"DATA": Fixed([], tf.string)},
            "unknown key",
            0,
            "Did you mean 'data'?",
            id="upper case",
        ),
        pytest.param(
            {"label": Fixed([], tf.int64, 0)},
            "unknown key",
            0,
            "Did you mean 'image/label'?",
            id="no prefix",
        ),
        pytest.param(
            {"dat": VarLen(tf.string)}, "unknown key", 0, "always gives no values", id="misspelt"
        ),
        pytest.param(
            {"s": Sparse("j", "v", tf.float32, 9)},
            "unknown key",
            0,
            "'j' is in no record",
            id="unknown index key",
        ),
        pytest.param(
            {"s": Sparse("i", "v", tf.float32, 9)},
            "bad index",
            2,
            "1 indices for the 2 values",
            id="too few indices",
        ),
        pytest.param(
            {"s": Sparse("i", "i", tf.int64, 4)},
            "bad index",
            1,
            "index 4, outside a size of 4",
            id="index too large",
        ),
        pytest.param(
            {"s": Sparse("i", "i", tf.int64, 9, True)},
            "unsorted",
            1,
            "already_sorted",
            id="unsorted",
        ),
        pytest.param(
            {"i": Ragged(tf.int64, None, [Ragged.UniformRowLength(2)])},
            "bad partition",
            2,
            "rows",
            id="odd row",
        ),
        pytest.param(
            {"n": Fixed([], tf.int32)}, "invalid", None, "tf.int32 needs a cast", id="int32"
        ),
        pytest.param(
            {"n": Fixed([None], tf.int64)}, "invalid", None, "First dimension", id="unknown shape"
        ),
        pytest.param(
            {"v": Fixed([2], tf.float32, [0.0])},
            "invalid",
            None,
            "size 1, but must fill the shape [2]",
            id="short default",
        ),
        pytest.param(
            {"i": Steps([], tf.int64)}, "invalid", None, "allow_missing", id="no allow_missing"
        ),
        pytest.param({"i": tf.int64}, "invalid", None, "not a tf.io feature", id="bare dtype"),
    ],
)
def test_each_mismatch(path, spec, problem, record, words):
    found = kit.explain(path, spec)
    assert [(one.problem, one.record) for one in found] == [(problem, record)]
    assert words in str(found[0])
    assert "'v': tf.io.FixedLenFeature([2], tf.float32)" in str(found)
    assert kit.explain(path, found.spec) == []


def test_sequences_under_an_example_spec(write):
    path = write([kit.to_sequence_example({"id": 1}, {"rows": [[1], [2]]})])
    unknown, dropped = kit.explain(path, {"id": Fixed([], tf.int64), "rows": VarLen(tf.int64)})
    assert "'rows' is a feature list" in unknown.message
    assert (dropped.problem, dropped.feature) == ("sequences dropped", "rows")
    assert kit.explain(path, kit.inspect(path).spec) == []


def test_the_file_at_fault_is_named(write):
    good, bad = write([{"x": 1}]), write([{"x": 1}, {"x": 1}, {"x": "one"}], "GZIP")
    [found] = kit.explain([good, bad], {"x": Fixed([], tf.int64)})
    assert (found.file, found.record) == (bad, 2)
    assert "no spec parses it" in found.fix


def test_files_that_no_spec_fits(write):
    spec, cut = {"x": Fixed([], tf.int64)}, write([{"x": 1}, {"x": 2}])
    cut.write_bytes(cut.read_bytes()[:-1])
    assert [one.problem for one in kit.explain(cut, spec)] == ["damage"]
    assert [one.problem for one in kit.explain(write([b"text"]), spec)] == ["not Examples"]


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param({}, id="empty"),
        pytest.param(None, id="None"),
        pytest.param("x", id="text"),
        pytest.param(Fixed([], tf.int64), id="FixedLenFeature"),
        pytest.param(VarLen(tf.int64), id="VarLenFeature"),
    ],
)
def test_a_spec_that_is_no_dict(path, spec):
    with pytest.raises(kit.KitError, match="must be a dict"):
        kit.explain(path, spec)
