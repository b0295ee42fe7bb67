"""The three calls leave a dataset as it was, and come back whatever it does."""

import subprocess
import sys
import threading
import time
from functools import partial

import keras
import numpy as np
import psutil
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.pipelines.copies import Copier, Seeds
from tfdata_kit.pipelines.tf_private import graph

D = tf.data.Dataset
NUMBER = tf.TensorSpec([], tf.int64)
CALLS = kit.trace, kit.diagnose, partial(kit.profile, seconds=0.1)


def use_all(dataset):
    for call in CALLS:
        call(dataset)


def values(dataset):
    return [np.ravel(element).tolist() for element in dataset]


def test_shuffles_and_random_state_do_not_advance(global_seed):
    def history(use):
        tf.random.set_seed(1)
        generator, layer = tf.random.Generator.from_seed(2), keras.layers.Dropout(0.5, seed=3)
        noisy = D.range(20).shuffle(20).map(lambda n: layer(generator.normal([2]), training=True))
        dataset = D.zip(noisy, D.random(rerandomize_each_iteration=True), D.range(20).shuffle(20))
        dataset = dataset.map(lambda *parts: tf.concat([parts[0], [parts[1] % 9, parts[2]]], 0))
        use(dataset)
        return values(dataset), values(dataset), values(D.range(9).shuffle(9))

    assert history(use_all) == history(lambda dataset: None)


def test_a_memory_cache_stays_empty():
    offset = tf.Variable(0, dtype=tf.int64)
    dataset = D.range(3).map(lambda n: n + offset).cache()
    use_all(dataset)
    offset.assign(10)
    assert values(dataset) == [[10], [11], [12]]


def test_no_cache_or_snapshot_file_is_written(tmp_path):
    use_all(D.range(5).cache(str(tmp_path / "cache")).snapshot(str(tmp_path / "snapshot")))
    assert list(tmp_path.iterdir()) == []


def test_a_finished_cache_file_is_read_and_left_alone(tmp_path):
    source = tmp_path / "lines.txt"
    source.write_text("a\nb\n")
    dataset = tf.data.TextLineDataset(str(source)).cache(str(tmp_path / "cache"))
    list(dataset)
    source.unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    use_all(dataset)
    assert not kit.diagnose(dataset).mistakes
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_cannot_be_copied_is_not_read(tmp_path):
    once = iter(range(3))
    used_up = D.from_generator(lambda: once, output_signature=NUMBER)
    writes = D.range(1).flat_map(lambda _: D.range(3).cache(str(tmp_path / "cache")))
    for dataset, why in (used_up, "used up"), (writes, "cache files"):
        assert why in kit.trace(dataset).notes[0]
        assert why in kit.diagnose(dataset).notes[0]
        with pytest.raises(kit.KitError, match=why):
            kit.profile(dataset)
    assert (list(once), list(tmp_path.iterdir())) == ([0, 1, 2], [])


def test_a_copy_yields_what_the_original_does():
    words = keras.layers.StringLookup(vocabulary=["a", "b"])
    others = keras.layers.StringLookup(vocabulary=["b", "a"])
    text = D.from_tensor_slices(["a", "b", "c"] * 3).map(lambda w: words(w) * 9 + others(w), 2)
    nested = D.from_tensor_slices([D.range(3), D.range(4)]).interleave(lambda d: d, 2, 1, 2)
    dataset = text.concatenate(nested).shuffle(5, seed=1).map(tf.range).ragged_batch(3)
    last = graph.read_stages(dataset)
    copies = [Copier(Seeds().add(last), serial=serial) for serial in (False, True)]
    read = [[b.to_list() for b in c.read(c.copy(last), 20).elements] for c in copies]
    assert read == [[batch.to_list() for batch in dataset]] * 2


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(
            lambda: D.range(3).repeat().filter(lambda n: n < 0).batch(2).prefetch(1), id="filter"
        ),
        pytest.param(
            lambda: tf.data.TFRecordDataset("no such file").ignore_errors(), id="ignore_errors"
        ),
    ],
)
def test_a_pipeline_that_never_yields_is_given_up_and_stops(make):
    threads = threading.active_count()
    assert "Gave up" in kit.trace(make(), seconds=0.3).notes[0]
    (found,) = kit.diagnose(make(), seconds=3).mistakes
    assert (found.code, "hangs" in found.message) == ("fails", True)
    with pytest.raises(kit.KitError, match="no element came"):
        kit.profile(make(), seconds=0.1, patience=0.3)
    before = psutil.Process().cpu_times().user
    time.sleep(0.5)
    assert psutil.Process().cpu_times().user - before < 0.1
    assert threading.active_count() <= threads


def test_the_process_exits_though_a_read_is_stuck():
    script = """if True:
        import time, tensorflow as tf, tfdata_kit as kit
        D = tf.data.Dataset
        def asleep():
            yield time.sleep(1000)
        inside = D.range(1).flat_map(lambda _: D.range(1).repeat().filter(lambda n: n < 0))
        print(kit.trace(D.from_generator(asleep, tf.int64), seconds=0.1).notes)
        print(kit.diagnose(inside, seconds=0.3).notes)
    """
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert (run.returncode, run.stdout.count("Gave up")) == (0, 2)


def test_little_of_an_endless_generator_is_traced():
    drawn = []

    def endless():
        while True:
            drawn.append(0)
            yield len(drawn)

    kit.trace(D.from_generator(endless, output_signature=NUMBER).shuffle(5).prefetch(1000))
    assert len(drawn) == 24 + 4


@pytest.mark.parametrize("call", CALLS, ids=["trace", "diagnose", "profile"])
def test_bad_input_is_refused(call, monkeypatch):
    with pytest.raises(kit.KitError, match="got list"):
        call([1, 2])
    with pytest.raises(kit.KitError, match="seconds to be a positive number, but got 0"):
        call(D.range(3), seconds=0)
    with tf.Graph().as_default(), pytest.raises(kit.KitError, match="part of a graph"):
        call(D.range(3))
    monkeypatch.setattr(graph, "MOST_BYTES", 100)
    with pytest.raises(kit.KitError, match="GB of arrays"):
        call(D.from_tensor_slices(np.zeros(20)).batch(2))
