"""The three calls leave a dataset as it was, and come back whatever it does."""

import csv
import itertools
import sqlite3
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


class Reader:
    def __init__(self, source):
        self.source = source

    def __iter__(self):
        yield from self.rows()

    def rows(self):
        for _ in self.source:
            yield 1


def through_a_helper(source):
    def helper():
        return (1 for _ in source)

    return lambda: helper()


def by_default(source):
    def rows(source=source):
        for _ in source:
            yield 1

    return rows


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "rows").write_text("1\n" * 100)
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute("create table rows (n)").executemany(
        "insert into rows values (?)", [[1]] * 100
    )
    with open(tmp_path / "rows") as file:
        cursor = database.execute("select n from rows")
        yield {
            "iterator": iter(range(100)),
            "file": file,
            "csv": csv.reader(file),
            "cursor": cursor,
        }
    database.close()


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("iterator", through_a_helper),
        ("file", through_a_helper),
        ("cursor", by_default),
        ("csv", lambda source: Reader(source).rows),
        ("file", lambda source: partial(iter, Reader(source))),
        (
            "cursor",
            lambda source: partial(lambda held: (1 for _ in held["rows"]), {"rows": source}),
        ),
        ("iterator", lambda source: source.__iter__),
    ],
)
def test_a_source_that_would_be_used_up_is_reported_and_left_unread(kind, function, sources):
    dataset = D.from_generator(function(sources[kind]), output_signature=NUMBER).batch(2)
    assert "used up" in kit.trace(dataset).notes[0]
    assert [finding.code for finding in kit.diagnose(dataset).mistakes] == ["used-up-source"]
    with pytest.raises(kit.KitError, match="used up"):
        kit.profile(dataset)
    assert len(list(sources[kind])) == 100


def test_a_source_that_starts_again_is_read(sources, tmp_path):
    file, cursor, counter = sources["file"], sources["cursor"], itertools.count()

    def rewinds():
        file.seek(0)
        yield from map(int, file)

    def asks_again():
        cursor.execute("select n from rows")
        yield from (n for (n,) in cursor)

    with open(tmp_path / "log", "w") as log:

        def logs():
            print("reading", file=log)
            yield next(counter)

        for rows in rewinds, asks_again, logs, Reader([1, 2]).rows:
            kit.diagnose(D.from_generator(rows, output_signature=NUMBER)).assert_clean()


def test_what_kit_load_makes_is_one_stage_that_needs_no_advice():
    rows = D.range(60).shuffle(60).batch(8).map(lambda n: tf.gather(tf.range(60.0), n))
    loaded = rows.with_options(tf.data.Options(), name="kit_load_8")
    traced = kit.trace(loaded.map(tf.abs)).stages
    assert [stage.name for stage in traced] == ["kit.load()", "map(abs)"]
    assert traced[0].elements[0].size == 8
    assert kit.profile(loaded, seconds=0.1).advice == ()
    for dataset, codes in [
        (loaded, []),
        (loaded.shuffle(4), []),
        (loaded.cache(), ["frozen-randomness"]),
        (loaded.cache().shuffle(4), ["frozen-randomness"]),
        (loaded.skip(2), ["leaky-split"]),
        (loaded.batch(8), ["batched-twice"]),
    ]:
        assert [finding.code for finding in kit.diagnose(dataset).findings] == codes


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


@pytest.mark.slow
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
