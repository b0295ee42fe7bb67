import sys
import time

import numpy as np
import pytest
import tensorflow as tf
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tfdata_kit.course import expect as expect_module
from tfdata_kit.course.checks import judge

RAGGED = tf.ragged.constant([[1], [2, 3]])


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (tf.constant([1, 2]), [1, 2]),
        ([tf.constant(1), tf.constant(2)], [1, 2]),
        (tf.constant(0.1) * 3, 0.3),
        ({"a": tf.constant(b"x\0")}, {"a": b"x\0"}),
        ([b"a\0", b"b"], [b"a\0", b"b"]),
        (tf.constant(["a"]), tf.constant(["a"])),
        (RAGGED, RAGGED),
        ([], []),
        (tf.sparse.from_dense([0, 1]), tf.sparse.from_dense([0, 1])),
    ],
    ids=[
        "tensor",
        "list of tensors",
        "rounding",
        "dict",
        "trailing zero",
        "text",
        "ragged",
        "empty",
        "sparse",
    ],
)
def test_equal_answers_are_right(got, want):
    assert judge("t", lambda expect: expect.equal(got, want)).status == "right"


@pytest.mark.parametrize(
    ("got", "want", "says"),
    [
        (None, 3, "is a `return` missing?"),
        (None, (np.zeros(2), 1), "is a `return` missing?"),
        ([1, 2], [1, 2, 3], "to be [1, 2, 3]\nGot [1, 2]"),
        (1, [1, 1], "shape (2,)"),
        (tf.zeros([28, 28]), (np.zeros(2), 1), "to have 2 parts\nGot 28 parts"),
        (28, {"a": 1}, "Got the single value 28"),
        (28, 3, "Got 28 as the answer"),
        ("1", 1, "Got '1'"),
        (b"x", b"x\0", "Got b'x'"),
        ([b"x"], [b"x\0"], "Got [b'x']"),
        (np.zeros(2), np.zeros(2, np.float32), "dtype float32\nGot float64"),
        ({"b": 1}, {"a": 1}, "keys ['a']\nGot a dict with keys ['b']"),
        (RAGGED.to_tensor(), RAGGED, "a RaggedTensor"),
        (RAGGED + 1, RAGGED, "the answer[0] to be [1]"),
        (tf.data.Dataset.range(2).repeat(), [0, 1], "a dataset"),
        (np.float32(0.1), np.float32(0.2), "to be 0.2\nGot 0.1"),
        (float("nan"), 1.0, "Got nan"),
    ],
    ids=[
        "none",
        "none for a pair",
        "short",
        "scalar",
        "image for a pair",
        "number for a dict",
        "number",
        "text",
        "zero byte",
        "zero byte in a list",
        "dtype",
        "keys",
        "dense",
        "ragged",
        "dataset",
        "float32",
        "nan",
    ],
)
def test_wrong_answers_say_what_was_expected_and_what_came(got, want, says):
    outcome = judge("t", lambda expect: expect.equal(got, want))
    assert outcome.status == "wrong" and says in outcome.message


def test_a_wrong_image_is_drawn_beside_the_right_one():
    outcome = judge("t", lambda expect: expect.equal(np.ones((28, 28)), np.eye(28)))
    assert outcome.picture.text == "expected: 1 image\nyours: 1 image"


def test_a_blank_is_not_attempted_even_inside_map():
    def blank(x):
        raise NotImplementedError("your code here")

    assert judge("t", lambda _: tf.data.Dataset.range(1).map(blank)).status == "not attempted"
    assert judge("t", lambda _: eval("undefined")).status == "wrong"  # the answer's own slip
    assert judge("t", lambda _: undefined).status == "not attempted"  # noqa: F821


def test_reading_is_bounded_in_count_and_time(monkeypatch):
    endless = tf.data.Dataset.range(3).repeat()
    assert "one that goes on" in judge("t", lambda expect: expect.all(endless, 10)).message
    assert "Got 2 elements" in judge("t", lambda expect: expect.take(endless.take(2), 3)).message
    monkeypatch.setattr(expect_module, "PATIENCE_SECONDS", 0.05)
    stalled = (time.sleep(2) for _ in range(1))
    assert "still working" in judge("t", lambda expect: expect.take(stalled, 1)).message


def test_an_outcome_shows_text_as_text():
    assert "<b>" not in judge("<b>", lambda expect: expect.equal("<b>", "x"))._repr_html_()


@pytest.mark.parametrize(
    "call", ["double(1)", "tf.data.Dataset.range(1).map(double)"], ids=["plain", "mapped"]
)
def test_an_error_names_the_line_of_the_answer(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell replaces it
    shell = InteractiveShell(user_ns={}, config=Config(HistoryManager={"enabled": False}))
    shell.user_ns.update(tf=tf, judge=judge)
    shell.run_cell("def double(x):\n    y = x\n    return 2 * why", store_history=True)
    shell.run_cell(f"outcome = judge('t', lambda expect: {call})", store_history=True)
    assert shell.user_ns["outcome"].message.splitlines()[1:] == [
        "Got NameError: name 'why' is not defined",
        "In double, at line 3 of its cell:",
        "    return 2 * why",
    ]
