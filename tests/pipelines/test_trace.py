import time
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdata_kit as kit

D = tf.data.Dataset
STEPS = {
    "shuffle": lambda d: d.shuffle(4, seed=1),
    "cache": lambda d: d.cache(),
    "repeat": lambda d: d.repeat(2),
    "skip": lambda d: d.skip(1),
    "shard": lambda d: d.shard(2, 0),
    "filter": lambda d: d.filter(lambda n: n != 3),
    "blocks": lambda d: d.batch(3).shuffle(2, seed=2).rebatch(2, drop_remainder=True).unbatch(),
    "parallel": lambda d: d.map(tf.identity, 2).prefetch(2),
}


def ids(row):
    return [[record.id for record in element.records] for element in row.elements]


@settings(max_examples=12)
@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=4))
def test_links_and_order_are_those_of_the_real_pipeline(names):
    dataset = D.range(7)
    for name in names:
        dataset = STEPS[name](dataset)
    stages = kit.trace(dataset, epochs=1).stages
    records = [record for row in stages for element in row.elements for record in element.records]
    assert all(record.id == f"#{record.text}" for record in records)
    real = [[f"#{n}"] for n in dataset.as_numpy_iterator()]
    assert ids(stages[-1]) == real[:24]


def unoptimised(dataset):
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)


REPEATS = {
    "joined with the shuffle": lambda d: d.repeat(2),
    "joined past a map that does nothing": lambda d: d.map(tf.identity).repeat(2).batch(3),
    "joined inside another repeat": lambda d: d.repeat(2).repeat(2),
    "kept apart by a prefetch": lambda d: d.prefetch(1).repeat(2),
    "kept apart by the options": lambda d: unoptimised(d.repeat(2)),
}


@pytest.mark.parametrize("name", REPEATS)
def test_the_second_pass_over_a_repeated_shuffle_is_the_real_one(name):
    dataset = REPEATS[name](D.range(5).shuffle(4, seed=1))
    shown = sum(ids(kit.trace(dataset, records=100).stages[-1]), [])
    assert shown == [f"#{n}" for _ in range(2) for element in dataset for n in np.ravel(element)]


def test_running_out_of_time_invents_no_short_batch():
    def slow(number):
        tf.numpy_function(lambda: time.sleep(0.05), [], [])
        return number

    traced = kit.trace(D.range(1000).map(slow).batch(500), seconds=0.5)
    assert traced.stages[-1].elements == ()
    assert "Gave up" in traced.notes[0]


def count_to(_, stop):
    return D.range(stop)


NAMES = {
    "flat_map(count_to)": lambda: D.range(3).flat_map(partial(count_to, stop=2)),
    "map(Rescaling)": lambda: D.range(3).map(keras.layers.Rescaling(2.0)),
    "flat_map(TextLineDataset)": lambda: D.from_tensors("a").flat_map(tf.data.TextLineDataset),
    "window(5, shift=1)": lambda: D.range(9).window(5, shift=1),
    "window(5, stride=2)": lambda: D.range(9).window(5, stride=2),
    "interleave(range, cycle_length=2, block_length=3)": lambda: D.range(3).interleave(
        D.range, 2, 3
    ),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_stage_is_named_with_its_function_and_arguments(name):
    assert kit.trace(NAMES[name]()).stages[-1].name == name


def test_equal_values_are_told_apart():
    order = [[f"#{n}"] for n in D.range(6).shuffle(6, seed=3).as_numpy_iterator()]
    assert (
        ids(kit.trace(D.from_tensor_slices([0] * 6).shuffle(6, seed=3), epochs=1).stages[1])
        == order
    )


def test_digits_keep_their_pixels_and_labels(data):
    last = kit.trace(data.digits.shuffle(600).batch(32)).stages[-1]
    assert (last.name, last.spec) == ("batch(32)", "(uint8[?, 28, 28, 1], int64[?])")
    assert [(len(e.records), e.size) for e in last.elements] == [(6, 32)] * 3
    for record in last.elements[0].records:
        assert np.array_equal(record.pixels, data.x[int(record.id[1:])])
        assert record.label == data.y[int(record.id[1:])]


def test_an_epoch_border_inside_a_batch():
    last = kit.trace(D.range(3).repeat().batch(2), records=6).stages[-1]
    assert str(last).endswith("[#0=0 #1=1] [#2=2 | #0=0] [#1=1 #2=2]")


def test_the_buffer_holds_what_came_in_and_has_not_left():
    row = kit.trace(D.range(9).shuffle(3), epochs=1).stages[1]
    left = set()
    for n, element in enumerate(row.elements):
        held = {each.records[0].id for each in row.buffer(element.time)}
        assert held == {f"#{i}" for i in range(min(n + 3, 9))} - left
        left.add(element.records[0].id)
    assert len(left) == 9


def test_a_zip_shows_both_origins():
    stages = kit.trace(D.zip(D.range(3).skip(1), D.range(3)), epochs=1).stages
    assert (stages[-1].inputs, ids(stages[-1])) == ((2, 3), [["a1+b0"], ["a2+b1"]])


@pytest.mark.parametrize(
    "step",
    [
        pytest.param(lambda d: d.flat_map(lambda n: D.from_tensors(n).repeat(2)), id="flat_map"),
        pytest.param(lambda d: d.interleave(D.range, 2, num_parallel_calls=2), id="interleave"),
        pytest.param(lambda d: d.batch(4).map(lambda batch: batch[::-1]), id="reversed batch"),
        pytest.param(lambda d: d.batch(4).map(tf.random.shuffle), id="shuffled batch"),
        pytest.param(
            lambda d: d.group_by_window(lambda n: n % 2, lambda _, w: w.batch(2), 2),
            id="group_by_window",
        ),
    ],
)
def test_no_link_is_guessed(step):
    last = kit.trace(step(D.range(8))).stages[-1]
    assert last.elements
    assert not last.followed
    assert not any(record.parents for element in last.elements for record in element.records)


def test_stages_have_the_names_their_author_used(data):
    numbers = D.from_generator(lambda: range(3), output_signature=tf.TensorSpec([], tf.int64))
    records = tf.data.TFRecordDataset([data.records] * 2)
    dataset = D.zip(numbers.unique().enumerate(), records.batch(2).unbatch(), D.counter())
    assert [row.name for row in kit.trace(dataset).stages] == [
        *("from_generator()", "unique()", "enumerate()", "TFRecordDataset(2 files)"),
        *("batch(2)", "unbatch()", "counter()", "zip()"),
    ]


def test_an_error_is_noted_under_what_came_before_it():
    traced = kit.trace(D.range(1, 4).map(tf.range).batch(2))
    assert ids(traced.stages[1]) == [["#0"], ["#1"]]
    assert "different shapes" in traced.notes[0]


def test_a_buffer_that_is_slow_to_fill_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr("tfdata_kit.pipelines.trace.follow.MOST_BUFFERED", 50)
    traced = kit.trace(D.range(10**9).shuffle(10**8))
    assert len(traced.stages[1].elements) == 24
    assert "buffer of 50" in traced.notes[0]
