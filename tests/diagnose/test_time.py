"""`diagnose` gets past a slow start, and says so when it could not."""

import time

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.diagnose import probe

D = tf.data.Dataset
pytestmark = pytest.mark.usefixtures("clock")


def slow(*element):
    tf.numpy_function(lambda: time.sleep(0.01), [], [])
    return element


def with_gap(count):
    """Values that begin with a NaN, so that a finding shows that they were read."""
    return np.r_[np.nan, np.arange(count - 1.0)]


SLOW_STARTS = {
    "a large buffer": lambda: (
        D.from_tensor_slices(with_gap(9)).repeat(10**4).map(slow).shuffle(10**5)
    ),
    "windows": lambda: (
        D.from_tensor_slices(with_gap(10**6))
        .window(50, shift=1, drop_remainder=True)
        .flat_map(lambda window: window.batch(50))
        .shuffle(10**6)
        .batch(32)
    ),
    "rejection sampling": lambda: (
        D.from_tensor_slices((np.full(2000, np.nan), np.int32(np.arange(2000) % 100 == 0)))
        .repeat()
        .rejection_resample(lambda _, label: label, [0.5, 0.5], initial_dist=[0.99, 0.01])
        .map(lambda _, record: record)
        .shuffle(1000)
        .batch(256)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SLOW_STARTS)
def test_a_slow_start_still_gets_a_verdict(name, clock, monkeypatch):
    clock.tick = 1e-3 if name == "windows" else 1e-4  # what filling the real buffer would cost
    monkeypatch.setattr(probe, "MOST_IN_A_PASS", 2000)
    monkeypatch.setattr(probe, "MOST_RECORDS", 2000)
    found = kit.diagnose(SLOW_STARTS[name](), seconds=6)
    assert [finding.code for finding in found.mistakes] == ["not-finite"], found


def late(seconds):
    def numbers():
        time.sleep(seconds)
        yield from with_gap(3)

    return D.from_generator(numbers, output_signature=tf.TensorSpec([], tf.float64))


def test_the_first_element_may_take_a_good_part_of_the_time():
    assert [f.code for f in kit.diagnose(late(2), seconds=6).mistakes] == ["not-finite"]


def test_when_nothing_was_read_the_headline_says_so():
    found = kit.diagnose(late(1), seconds=0.5)
    assert not found.checked
    with pytest.raises(AssertionError, match="Could not check"):
        found.assert_clean(allow_partial=True)
    assert repr(found).startswith("Could not check the dataset")
    assert "No mistakes" not in repr(found) + found._repr_html_()


def test_an_unread_validation_set_is_named():
    found = kit.diagnose(D.from_tensor_slices(np.zeros(1)), validation=late(99), seconds=6)
    assert repr(found).startswith("Could not check the validation set")


def test_a_partial_read_says_how_far_it_went(monkeypatch):
    monkeypatch.setattr(probe, "MOST_RECORDS", 1000)
    assert repr(kit.diagnose(D.counter())).startswith(
        "No mistakes found in the first 1,000 records."
    )


def test_a_partial_read_is_not_called_checked():
    gap_at_the_end = D.from_tensor_slices(with_gap(2000)[::-1]).map(slow)
    found = kit.diagnose(gap_at_the_end, seconds=2)
    assert not found.checked and not found.mistakes
    found.assert_clean(allow_partial=True)
    with pytest.raises(AssertionError, match="No mistakes found in the first"):
        found.assert_clean()
    found = kit.diagnose(gap_at_the_end, seconds=600)
    assert found.checked
    with pytest.raises(AssertionError, match=r"(?s)not-finite.*Fix:"):
        found.assert_clean(allow_partial=True)


def test_a_partly_read_validation_set_is_not_called_checked():
    found = kit.diagnose(D.range(9), validation=D.range(9, 2000).map(slow).map(abs), seconds=2)
    assert not found.checked
    assert "records of the validation set" in repr(found).splitlines()[0]
