import time

import keras
import numpy as np
import pytest
import tensorflow as tf
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import tfdata_kit as kit
from tfdata_kit.samples import NOTEBOOKS

D = tf.data.Dataset
pytestmark = pytest.mark.usefixtures("clock")


def slow(value):
    tf.numpy_function(lambda: time.sleep(0.01), [], [])
    return value


def quick(value):
    return value + 1


def slow_numbers():
    for n in range(40):
        time.sleep(0.01)
        yield n


def slow_source():
    return D.from_generator(slow_numbers, output_signature=tf.TensorSpec([], tf.int64))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "name"),
    [
        pytest.param(
            lambda d: d.map(slow).map(quick).cache().shuffle(9).repeat().batch(2),
            "map(slow",
            id="before a cache",
        ),
        pytest.param(lambda d: d.map(quick).batch(4).prefetch(2).map(slow), "map(slow", id="last"),
        pytest.param(
            lambda d: d.map(slow, tf.data.AUTOTUNE).prefetch(9).map(quick),
            "map(slow",
            id="parallel",
        ),
        pytest.param(
            lambda d: d.map(quick).filter(lambda n: slow(n) % 4 == 0), "filter", id="in a filter"
        ),
        pytest.param(
            lambda d: D.zip(d.map(quick), slow_source()).batch(2),
            "from_generator",
            id="in a zipped source",
        ),
        pytest.param(
            lambda d: d.interleave(lambda n: D.range(3).map(slow), 2, 1, 2).map(quick),
            "interleave",
            id="in an interleave",
        ),
        pytest.param(
            lambda d: d.map(quick).map(slow).skip(5).take(1), "map(slow", id="before a skip"
        ),
    ],
)
def test_a_slow_stage_is_found_wherever_it_is(make, name):
    timed = kit.profile(make(D.range(40)), seconds=0.3)
    assert timed.bottleneck.name.startswith(name)
    assert sum(stage.share for stage in timed.stages) == pytest.approx(1)


def test_figures_cannot_beat_the_sleep_and_stay_out_of_a_notebooks_text():
    timed = kit.profile(D.range(40).map(slow).shuffle(10).batch(2), seconds=0.3)
    assert timed.startup_seconds >= 0.1
    assert timed.bottleneck.seconds >= 0.015
    assert timed.records_per_second == pytest.approx(2 * timed.elements_per_second)
    assert timed.spread[0] <= timed.records_per_second <= timed.spread[1]
    assert "Bottleneck: 2. map(slow)" in str(timed)
    shown = timed._repr_mimebundle_()
    assert (shown["text/plain"], shown["image/png"][1:4]) == ("Profile of 4 stages", b"PNG")


def test_a_profile_points_to_the_lesson_for_its_bottleneck(monkeypatch):
    timed = kit.profile(D.range(40).map(quick).map(slow), seconds=0.1)
    assert str(timed).endswith('Lesson: 12_fast_pipelines, "Step 4: parse only once"')
    monkeypatch.chdir(NOTEBOOKS / "labs")
    shell = InteractiveShell.instance()
    try:
        with capture_output() as shown:
            shell.display_formatter.format(timed)
    finally:
        InteractiveShell.clear_instance()
    chart, links = (output.data for output in shown.outputs)
    assert "image/png" in chart
    assert 'href="../12_fast_pipelines.ipynb#Step-4:-parse-only-once"' in links["text/html"]


def test_pipelines_are_compared_in_one_call():
    plain = D.range(4).map(slow)
    both = kit.profile({"plain": plain, "$cached^": plain.cache().prefetch(1)}, seconds=0.7)
    assert both["plain"].records_per_second <= 100
    assert both["plain"].cached_records_per_second is None
    assert any("overlap" in note for note in both["$cached^"].notes)
    assert both._repr_mimebundle_()["text/plain"] == "Speed of 'plain', '$cached^'"


def test_a_slow_start_still_gets_its_shares():
    timed = kit.profile(D.range(10**6).map(slow).shuffle(10**6), seconds=0.1, patience=1.5)
    assert (timed.bottleneck.name, timed.elements_per_second) == ("map(slow)", None)
    assert "No speed was measured" in str(timed)


def test_a_pipeline_that_cannot_be_timed_is_named():
    with pytest.raises(kit.KitError, match="'b': The dataset is empty"):
        kit.profile({"a": D.range(3), "b": D.range(0)}, seconds=0.1)
    with pytest.raises(kit.KitError, match="different shapes"):
        kit.profile(D.range(4).map(tf.range).batch(2))


def steps_advised(dataset):
    return [section.heading[:6] for section in kit.profile(dataset, seconds=0.1).stages[1].advice]


def noisy(value):
    return value + tf.random.uniform([], 0, 9, tf.int64)


def test_no_step_is_advised_that_was_taken_or_would_do_harm():
    numbers, auto = D.range(40), tf.data.AUTOTUNE
    assert steps_advised(numbers.map(quick)) == ["Step 2", "Step 4", "Step 5"]
    assert steps_advised(numbers.map(quick, auto).prefetch(1)) == ["Step 4"]
    assert steps_advised(numbers.map(quick, auto).cache().prefetch(1)) == []
    assert steps_advised(numbers.map(noisy, auto).prefetch(1)) == []


@pytest.fixture
def fit_reads_nothing_ahead(monkeypatch):
    """TensorFlow adds threads and a prefetch. The clock would count all that they read ahead."""
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    real_fit = keras.Model.fit

    def fit(model, dataset, **settings):
        return real_fit(model, dataset.with_options(options), **settings)

    monkeypatch.setattr(keras.Model, "fit", fit)


class Slow(keras.layers.Layer):
    def call(self, inputs):
        tf.numpy_function(lambda: time.sleep(0.02), [], [])
        return inputs


class SlowToCompile(keras.layers.Layer):
    """Like XLA, it takes a second over each shape that it has not seen."""

    def call(self, inputs):
        tf.numpy_function(self.compile_for, [tf.shape(inputs)[1]], [])
        return tf.reduce_mean(inputs, axis=1, keepdims=True)

    def compile_for(self, width):
        time.sleep(0.02 if int(width) in WIDTHS_SEEN else 1)
        WIDTHS_SEEN.add(int(width))


WIDTHS_SEEN = set()


def test_compiling_for_new_shapes_is_not_waiting_for_input(fit_reads_nothing_ahead):
    model = keras.Sequential([keras.Input([None]), SlowToCompile(), keras.layers.Dense(1)])
    model.compile("adam", "mse", jit_compile=False)
    growing = D.range(1, 400).map(lambda n: (tf.ones([n]), 1.0)).padded_batch(2)
    assert kit.profile(growing, model=model, seconds=0.4).waiting < 0.15


@pytest.mark.slow
def test_a_model_waits_for_a_slow_pipeline_and_not_for_a_quick_one(fit_reads_nothing_ahead):
    model = keras.Sequential(
        [keras.Input([1]), Slow(), keras.layers.Dense(1), keras.layers.BatchNormalization()]
    )
    model.compile("adam", "mse", jit_compile=False)
    before = model.get_weights()
    sets = {"slow": D.range(400).map(slow), "quick": D.range(400).map(quick)}
    sets = {name: each.map(lambda n: ([n / 9], 1.0)).batch(6) for name, each in sets.items()}
    timed = kit.profile(sets, model=model, seconds=4)
    assert timed["slow"].gain == pytest.approx(4, rel=0.01)  # on this clock, nothing overlaps
    assert "Training waits for its input 75%" in str(timed["slow"])
    assert "Try: cache()" in str(timed["slow"])
    assert timed["quick"].waiting < 0.15 and timed["quick"].advice == ()
    assert "hardly waits" in str(timed["quick"])
    assert all(map(np.array_equal, before, model.get_weights())) and not model.optimizer.built
    with pytest.raises(kit.KitError, match="kit.diagnose"):
        kit.profile(D.range(9).batch(3), model=model, seconds=0.1)
