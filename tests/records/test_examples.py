import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfdata_kit as kit

SCALARS = {
    tf.int64: st.integers(-(2**63), 2**63 - 1),
    tf.float32: st.floats(width=32, allow_subnormal=False),
    tf.string: st.binary() | st.text(),
}
TYPED = st.one_of(st.tuples(st.just(dtype), st.lists(one)) for dtype, one in SCALARS.items())
STEPS = st.one_of(
    st.tuples(st.just(dtype), st.lists(st.lists(one, max_size=3), max_size=4))
    for dtype, one in SCALARS.items()
)


def encoded(values):
    return [value.encode() if isinstance(value, str) else value for value in values]


@given(st.dictionaries(st.text(min_size=1), TYPED, min_size=1, max_size=4))
def test_round_trip_agrees_with_tensorflow(record):
    data = kit.to_example(
        {name: values for name, (_, values) in record.items()}
    ).SerializeToString()
    spec = {name: tf.io.VarLenFeature(dtype) for name, (dtype, _) in record.items()}
    theirs, ours = tf.io.parse_single_example(data, spec), kit.from_example(data)
    assert set(ours) == set(record)
    for name, (_, values) in record.items():
        np.testing.assert_equal(ours[name].tolist(), encoded(values))
        np.testing.assert_equal(theirs[name].values.numpy().tolist(), encoded(values))


@given(STEPS)
def test_sequence_round_trip_agrees_with_tensorflow(typed):
    dtype, steps = typed
    data = kit.to_sequence_example({"id": 3}, {"x": steps}).SerializeToString()
    context, lists = kit.from_sequence_example(tf.constant(data))
    theirs = tf.io.parse_single_sequence_example(data, None, {"x": tf.io.RaggedFeature(dtype)})[1]
    assert context["id"].tolist() == [3]
    np.testing.assert_equal([step.tolist() for step in lists["x"]], list(map(encoded, steps)))
    np.testing.assert_equal(theirs["x"].to_list(), list(map(encoded, steps)))


@pytest.mark.parametrize(
    ("values", "kind", "stored"),
    [
        pytest.param(True, "int64_list", [1], id="bool"),
        pytest.param([1, 2.5], "float_list", [1, 2.5], id="int beside float"),
        pytest.param("123", "bytes_list", [b"123"], id="digits"),
        pytest.param(
            ["é", b"a\0\0", bytearray(b"b")],
            "bytes_list",
            ["é".encode(), b"a\0\0", b"b"],
            id="text and bytes",
        ),
        pytest.param(np.array(["a", "bc"]), "bytes_list", [b"a", b"bc"], id="text array"),
        pytest.param(np.uint8([[1, 2], [3, 4]]).T, "int64_list", [1, 3, 2, 4], id="transposed"),
        pytest.param([np.float16(0.5), tf.constant(2)], "float_list", [0.5, 2], id="scalars"),
        pytest.param(tf.constant([1.5], tf.bfloat16), "float_list", [1.5], id="bfloat16"),
        pytest.param(tf.constant([b"a\0"]), "bytes_list", [b"a\0"], id="string tensor"),
        pytest.param(np.array([True, False]), "int64_list", [1, 0], id="bool array"),
        pytest.param(np.zeros(0, np.int32), "int64_list", [], id="empty array"),
        pytest.param(range(2), "int64_list", [0, 1], id="range"),
        pytest.param([], None, [], id="empty list"),
    ],
)
def test_inference(values, kind, stored):
    example = kit.to_example({"x": values})
    assert example.features.feature["x"].WhichOneof("kind") == kind
    assert kit.get_feature(example, "x").tolist() == stored


@pytest.mark.parametrize(
    ("values", "kind", "error", "message"),
    [
        pytest.param([1, "a"], None, TypeError, "mixes text and numbers", id="mixed"),
        pytest.param("123", "int64_list", TypeError, "cannot be stored", id="text as int"),
        pytest.param(1, "bytes_list", TypeError, "cannot be stored", id="int as bytes"),
        pytest.param([1, 2.5], "int64_list", TypeError, "2.5", id="fraction as int"),
        pytest.param([1, None], None, TypeError, "NoneType", id="None"),
        pytest.param(np.ma.array([1, 2], mask=[0, 1]), None, TypeError, "NoneType", id="masked"),
        pytest.param(np.array([1], "datetime64[ns]"), None, TypeError, "holds a", id="date"),
        pytest.param(1j, None, TypeError, "complex", id="complex"),
        pytest.param([[1, 2], [3]], None, ValueError, "different lengths", id="ragged"),
        pytest.param(1, "int", ValueError, "kind must be", id="unknown kind"),
        pytest.param(2**63, None, kit.KitError, r"str\(value\)", id="huge int"),
        pytest.param(np.uint64([2**64 - 1]), None, ValueError, "beyond int64", id="huge uint64"),
        pytest.param(
            [0.5, 16777217], None, kit.KitError, "serialize_tensor", id="int beside float"
        ),
        pytest.param(2**60 + 1, "float_list", ValueError, "float32", id="long int as float"),
        pytest.param(10**400, "float_list", ValueError, "float32", id="int beyond float64"),
        pytest.param(1e39, None, ValueError, "inf", id="float beyond float32"),
        pytest.param(123456.789 + 0.004, None, ValueError, "float32", id="lost decimals"),
    ],
)
def test_a_refusal_leaves_the_example_unchanged(values, kind, error, message):
    example = kit.to_example({"old": 1})
    for name in "old", "new":
        with pytest.raises(error, match=message):
            kit.set_feature(example, name, values, kind, allow_overwrite=True)
    assert example == kit.to_example({"old": 1})


def test_overwriting():
    example = kit.to_example({"x": [1, 2]})
    with pytest.raises(ValueError, match="allow_overwrite"):
        kit.set_feature(example, "x", 3)
    kit.set_bytes_feature(example, "x", "a", allow_overwrite=True)
    assert example == kit.to_example({"x": "a"})


def test_typed_forms_and_missing_features():
    example = kit.to_example({"blank": []})
    kit.set_float_feature(example, "float", 1)
    kit.set_int64_feature(example, "int", [])
    assert kit.get_float_feature(example, "float").dtype == np.float32
    for get, dtype in (kit.get_float_feature, np.float32), (kit.get_bytes_feature, object):
        with pytest.raises(TypeError, match="stored as int64_list"):
            get(example, "int")
        for found in get(example, "blank"), get(example, "other", strict=False):
            assert (found.shape, found.dtype) == ((0,), dtype)
    with pytest.raises(KeyError, match="Did you mean 'float'"):
        kit.get_int64_feature(example, "flaot")
    assert sorted(example.features.feature) == ["blank", "float", "int"]


def test_steps_share_one_kind():
    ragged = tf.ragged.constant([[1], [], [2, 3]])
    record = kit.to_sequence_example({}, {"x": [[1], [], [2.5]], "y": ragged})
    lists = kit.from_sequence_example(record)[1]
    assert [step.dtype for step in lists["x"]] == [np.float32] * 3
    assert [step.tolist() for step in lists["y"]] == ragged.to_list()
    with pytest.raises(TypeError, match="sequence of steps"):
        kit.to_sequence_example({}, {"x": "text"})


def test_from_example_drops_nothing_silently():
    with pytest.raises(kit.KitError, match="would drop 'x'"):
        kit.from_example(kit.to_sequence_example({}, {"x": [1]}).SerializeToString())
    with pytest.raises(kit.KitError, match="no Example"):
        kit.from_example(b"\x18\x01")
