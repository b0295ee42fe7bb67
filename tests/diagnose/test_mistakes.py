"""Each rule on pipelines that are wrong in several ways, and on their nearest sound twins."""

import inspect
import random
import re
import warnings
from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit

D, Lines, Records = tf.data.Dataset, tf.data.TextLineDataset, tf.data.TFRecordDataset
slices, AUTO = D.from_tensor_slices, tf.data.AUTOTUNE
LABEL = {"label": tf.io.FixedLenFeature([], tf.int64)}


def noise(x, y):
    return x + tf.random.uniform(tf.shape(x)), y


def seeded_noise(x, y):
    return x + tf.random.uniform(tf.shape(x), seed=1), y


def stateless(pair, seed):
    return tf.image.stateless_random_brightness(pair[0], 0.3, seed), pair[1]


def constant_seed(x, y):
    return stateless((x, y), (1, 2))


def by_index(index, pair):
    return stateless(pair, tf.stack([index, 0]))


def numpy_noise(x, y):
    return tf.numpy_function(lambda a: a + np.float32(np.random.rand()), [x], tf.float32), y


def numpy_double(x, y):
    return tf.numpy_function(lambda a: a * 2, [x], tf.float32), y


def baked_numpy(x, y):
    return x + np.random.rand(), y


def baked_python(x, y):
    return x * random.uniform(0, 1), y


STEPS = [baked_python]
CONSTANT = np.random.default_rng(0).random()


def through(x, y, amount):
    return baked_numpy(x * amount, y)


class Jitter:
    generator = np.random.default_rng(0)

    def __call__(self, x, y):
        return x + self.amount(), y

    def amount(self):
        return self.generator.normal()


def in_classes(count, each):
    return slices((np.random.default_rng(0).random(count * each), np.repeat(range(count), each)))


def flip_layer(dataset, training=True):
    layer = keras.layers.RandomFlip()
    return dataset.map(lambda x, y: (layer(x, training=training), y))


def one_hot(depth, shift=0):
    return lambda x, y: (x, tf.one_hot(y + shift, depth))


def parse(line):
    *values, label = tf.io.decode_csv(line, [0.0, 0.0, 0])
    return tf.stack(values, -1), label


def generated(numbers):
    return D.from_generator(numbers, output_signature=tf.TensorSpec([], tf.int64))


def seeds(**options):
    return D.random(1, **options).batch(2)


def headless(name):
    return Lines(name).skip(1)


def halves(dataset):
    return D.zip(dataset.map(lambda x, _: x), dataset.map(lambda _, y: y))


def fifths(dataset):
    return dataset.enumerate().filter(lambda i, _: i % 5 > 0)


def growing():
    return D.range(1, 9).map(lambda n: tf.range(n))


def folder(d, **options):
    return keras.utils.image_dataset_from_directory(
        d.path("images"), image_size=(28, 28), batch_size=8, verbose=False, **options
    )


WRONG = {
    "shuffle-after-batch": [
        lambda d: d.digits.batch(32).shuffle(100),
        lambda d: d.scaled.map(noise).batch(32).map(noise).prefetch(1).shuffle(9).repeat(),
        lambda d: growing().padded_batch(2).shuffle(4),
        lambda d: d.digits.shuffle(600, reshuffle_each_iteration=False).batch(8).shuffle(9),
        lambda d: d.digits.repeat().batch(32).shuffle(10),
        lambda d: generated(lambda: range(64)).batch(8).shuffle(8),
        lambda d: D.list_files(d.files("bare")).flat_map(Lines).batch(8).shuffle(8),
        lambda d: kit.load(d.records, batch_size=50).shuffle(8),
    ],
    "frozen-randomness": [
        lambda d: d.digits.shuffle(600).cache().batch(8),
        lambda d: d.digits.shuffle(600).batch(8).cache().repeat(),
        lambda d: d.digits.shuffle(600).batch(8).cache().shuffle(10),
        lambda d: d.digits.shuffle(600).cache(d.path("never_written")),
        lambda d: d.scaled.map(noise, AUTO).cache().shuffle(600),
        lambda d: flip_layer(d.scaled.batch(8)).cache(),
        lambda d: d.scaled.map(numpy_noise).cache(),
        lambda d: d.scaled.map(constant_seed).shuffle(600),
        lambda d: d.scaled.shuffle(600).repeat().map(constant_seed),
        lambda d: d.scaled.enumerate().shuffle(600).map(by_index).repeat(),
        lambda d: D.zip(d.scaled, seeds()).map(stateless).batch(8),
        lambda d: d.scaled.map(seeded_noise).shuffle(600),
        lambda d: d.scaled.map(baked_numpy),
        lambda d: d.scaled.map(lambda x, y: baked_numpy(x, y)),
        lambda d: d.scaled.map(partial(through, amount=2)),
        lambda d: d.scaled.map(Jitter()),
        lambda d: d.scaled.map(tf.function(lambda x, y: STEPS[0](x, y))),
        lambda d: d.scaled.map(lambda x, y: (x + np.random.default_rng().random(), y)),
        lambda d: d.scaled.filter(lambda x, y: y + np.random.randint(9) > 0),
        lambda d: D.zip(d.scaled, D.counter().batch(2)).shuffle(99).map(stateless),
        lambda d: d.scaled.map(baked_python, AUTO),
        lambda d: folder(d).cache(),
        lambda d: kit.load(kit.sample("val.csv"), shuffle=True).cache(),
    ],
    "endless-cache": [
        lambda d: d.digits.repeat().cache(),
        lambda d: d.digits.shuffle(600).repeat().filter(lambda x, y: y > 2).batch(8).cache(),
        lambda d: D.range(2).flat_map(lambda n: D.range(5).repeat()).cache().take(9),
    ],
    "leaky-split": [
        lambda d: d.digits.shuffle(600).skip(100),
        lambda d: d.digits.shuffle(600, seed=1).batch(8).skip(10).prefetch(1),
        lambda d: d.digits.shuffle(600).shard(2, 0),
        lambda d: fifths(d.digits.shuffle(600)),
        lambda d: D.list_files(d.path("images/*/*")).skip(10),
        lambda d: kit.load(kit.sample("val.csv"), shuffle=True).skip(100),
    ],
    "weak-shuffle": [
        lambda d: d.by_class.shuffle(20).batch(32),
        lambda d: d.by_class.map(lambda x, y: (x / 255, y)).shuffle(100).batch(32),
        lambda d: d.by_class.batch(8).cache(),
        lambda d: folder(d, shuffle=False),
        lambda d: D.zip(d.by_class.shuffle(20), seeds()).map(lambda pair, _: pair),
        lambda d: D.range(10).shuffle(10).flat_map(lambda y: D.range(50).map(lambda n: (n, y))),
        lambda d: in_classes(1000, 20).shuffle(1000).batch(32),
        lambda d: in_classes(5000, 3).shuffle(500),
        lambda d: d.by_class.shuffle(20).take(-1),
        lambda d: d.by_class.map(lambda x, y: (y, x)).shuffle(20),
        lambda d: d.by_class.repeat().shuffle(50).map(one_hot(10)),
        lambda d: d.by_class.map(lambda x, y: {"image": x, "label": y // 5}).shuffle(30),
        lambda d: slices(np.arange(3000)).shuffle(100).batch(8).map(lambda n: (n, n // 1000)),
    ],
    "batched-twice": [
        lambda d: folder(d).batch(4),
        lambda d: folder(d, label_mode=None, shuffle=False).map(lambda x: x / 255).batch(8),
        lambda d: d.digits.batch(20).batch(5).prefetch(1),
        lambda d: d.images.shuffle(600).batch(32, drop_remainder=True).batch(2),
        lambda d: kit.load(d.records, batch_size=50, shuffle=True).batch(50),
    ],
    "misaligned-zip": [
        lambda d: D.zip(d.images.shuffle(600), d.labels.shuffle(600)),
        lambda d: D.zip(d.images.shuffle(50), d.labels).batch(8),
        lambda d: D.zip(d.images.shuffle(50, seed=1), d.labels.shuffle(50, seed=2)),
        lambda d: D.zip(d.images.shuffle(50, seed=1), d.labels.shuffle(60, seed=1)),
        lambda d: D.zip({"a": D.list_files(d.files("bare")), "b": D.list_files(d.files("words"))}),
        lambda d: halves(d.digits.shuffle(600, seed=1)),
        lambda d: D.zip(d.images.map(tf.identity, 2, deterministic=False), d.labels),
    ],
    "header-in-data": [
        lambda d: Lines(d.files("headed")).skip(1),
        lambda d: tf.data.experimental.CsvDataset(d.files("headed"), [""] * 3).skip(1),
        lambda d: slices(d.files("headed")).map(Lines).flat_map(lambda lines: lines).skip(1),
        lambda d: Lines(d.files("words")).skip(1).shuffle(9).batch(2),
        lambda d: D.list_files(d.files("headed")).interleave(Lines, 3).skip(1),
        lambda d: Lines(d.files("headed")[0]).concatenate(Lines(d.files("headed")[1])).skip(1),
        lambda d: Lines(d.files("headed")[:1] * 2).skip(1).map(tf.strings.split),
    ],
    "empty-one-hot": [
        lambda d: d.digits.map(one_hot(9)).shuffle(600).batch(8).repeat(),
        lambda d: d.digits.batch(8).map(one_hot(10, shift=1)),
        lambda d: d.labels.map(lambda y: tf.one_hot(y - 1, 10)),
        lambda d: slices((d.x, tf.one_hot(d.y, 9))).batch(8),
        lambda d: d.digits.map(one_hot(9)).map(lambda x, y: (x, y * 0.9 + 0.01)),
    ],
}

SOUND = [
    lambda d: in_classes(1000, 20).shuffle(20_000).batch(32),
    lambda d: in_classes(1000, 20).shuffle(20_000, reshuffle_each_iteration=False).shuffle(100),
    lambda d: slices((d.x, np.linspace(0, 1, 600))).batch(8),
    lambda d: d.digits.batch(10, drop_remainder=True).shuffle(60).batch(4),
    lambda d: d.digits.shuffle(600).batch(6).map(lambda x, y: (x, tf.reduce_max(y))).batch(4),
    lambda d: d.digits.shuffle(600).batch(6).batch(4).unbatch(),
    lambda d: d.scaled.map(lambda x, y: (x + CONSTANT, y)),
    lambda d: d.scaled.map(lambda x, y: numpy_noise(x, y)),
    lambda d: d.digits.shuffle(100).take(5),
    lambda d: d.by_class.shuffle(10).take(5),
    lambda d: d.digits.shuffle(600).batch(8).shuffle(10),
    lambda d: d.digits.batch(8).cache(),
    lambda d: d.digits.batch(50).shuffle(12).unbatch().shuffle(200).batch(8),
    lambda d: D.range(200).batch(5).shuffle(40).batch(4),
    lambda d: growing().shuffle(8).rebatch(5, True).map(lambda w: (w[:-1], w[1:])).batch(2),
    lambda d: growing().shuffle(8).unbatch().batch(4).map(lambda w: (w[:-1], w[1:])).batch(2),
    lambda d: (
        D.range(50).window(5, 1, drop_remainder=True).flat_map(lambda w: w.batch(5)).shuffle(9)
    ),
    lambda d: generated(lambda: np.random.permutation(64)).batch(8).shuffle(8),
    lambda d: d.scaled.cache().shuffle(600).map(noise).batch(8).repeat(),
    lambda d: d.digits.shuffle(600).cache().shuffle(600),
    lambda d: d.digits.shuffle(600, reshuffle_each_iteration=False).cache(),
    lambda d: d.scaled.map(numpy_double).cache(),
    lambda d: d.scaled.map(numpy_noise),
    lambda d: flip_layer(d.scaled),
    lambda d: flip_layer(d.scaled, training=False).cache(),
    lambda d: D.zip(d.scaled, seeds(rerandomize_each_iteration=True)).map(stateless),
    lambda d: D.zip(d.scaled.shuffle(600), seeds()).map(stateless),
    lambda d: D.zip(d.scaled.repeat(), seeds()).map(stateless).take(700),
    lambda d: D.zip(d.scaled.repeat(3), seeds()).map(stateless),
    lambda d: d.scaled.repeat(3).enumerate().map(by_index),
    lambda d: d.scaled.shuffle(600).map(seeded_noise),
    lambda d: d.scaled.map(seeded_noise).repeat(),
    lambda d: d.scaled.repeat(3).map(seeded_noise),
    lambda d: D.range(9).map(lambda n: tf.random.stateless_normal([2], [n, 0])).cache(),
    lambda d: d.digits.repeat().take(50).cache(),
    lambda d: d.digits.repeat(2).cache().repeat(),
    lambda d: D.zip(d.digits, D.counter()).cache(),
    lambda d: d.digits.shuffle(600, reshuffle_each_iteration=False).skip(100).shuffle(500),
    lambda d: d.digits.skip(100).shuffle(500),
    lambda d: d.digits.shuffle(600, seed=1).repeat(3).skip(700),
    lambda d: d.digits.shuffle(600, seed=1).shard(2, 0),
    lambda d: d.digits.shuffle(600).filter(lambda x, y: y < 5),
    lambda d: d.by_class.shuffle(600).batch(32),
    lambda d: d.by_class.map(lambda x, y: (x / 255, y)).shuffle(550).batch(32),
    lambda d: d.digits.shuffle(10).batch(32),
    lambda d: d.by_class.shuffle(600).repeat(2).shuffle(10),
    lambda d: D.zip(d.images.shuffle(50, seed=1), d.labels.shuffle(50, seed=1)),
    lambda d: D.zip(d.images, d.labels).shuffle(600).enumerate(),
    lambda d: halves(d.digits.shuffle(600, reshuffle_each_iteration=False)),
    lambda d: D.zip(d.digits.shuffle(600), d.digits.shuffle(600)),
    lambda d: D.zip(d.images.shuffle(600), D.from_tensors(1).repeat()),
    lambda d: D.zip(*(D.list_files(d.files(kind), shuffle=False) for kind in ("bare", "words"))),
    lambda d: D.list_files(d.files("headed")).interleave(headless, 2).map(parse),
    lambda d: slices(d.files("headed")).interleave(Lines, 3).skip(3),
    lambda d: Lines(d.files("headed")).filter(lambda line: line != "id,size,label"),
    lambda d: Lines(d.files("bare")).skip(1),
    lambda d: slices(d.files("bare")).map(Lines).flat_map(lambda lines: lines),
    lambda d: slices(d.files("headed")).map(Lines).flat_map(lambda lines: lines.skip(1)),
    lambda d: Lines(d.files("bare")[:1] * 2).skip(1),
    lambda d: Lines(d.files("headed")[:1]).skip(1).repeat(2),
    lambda d: d.digits.map(one_hot(10)).batch(8),
    lambda d: d.digits.map(one_hot(9)).filter(lambda x, y: tf.reduce_sum(y) > 0),
    lambda d: d.digits.map(lambda x, y: (tf.one_hot(y, 9), y)),
    lambda d: slices((d.x, np.float32(d.x[:, 14, 10:16, 0] > 99))),
    lambda d: growing().map(lambda n: (n, tf.one_hot(n, 9))).padded_batch(4),
    lambda d: growing().ragged_batch(3),
    lambda d: growing().shuffle(9).bucket_by_sequence_length(tf.size, [4], [2, 2]).shuffle(4),
    lambda d: D.range(3).repeat(9).batch(8, drop_remainder=True),
    lambda d: tf.data.experimental.CsvDataset(d.files("headed"), [""] * 3, header=True).skip(1),
    lambda d: d.labels.shuffle(600).rejection_resample(lambda y: y % 2, [0.5, 0.5]),
    lambda d: slices(tf.sparse.from_dense(np.eye(6))).shuffle(6).batch(2),
    lambda d: D.sample_from_datasets([d.by_class.shuffle(600), d.digits]).batch(8),
    lambda d: D.list_files(d.path("images/*/*")).map(tf.io.read_file).cache().shuffle(60),
    lambda d: folder(d, label_mode="categorical"),
    lambda d: keras.utils.timeseries_dataset_from_array(d.y, d.y[5:], 5, shuffle=True),
    lambda d: tf.data.experimental.make_csv_dataset(d.files("headed"), 8, label_name="label"),
    lambda d: tf.data.experimental.make_batched_features_dataset(d.records, 8, LABEL),
    lambda d: kit.load(kit.sample("val.csv"), batch_size=32, shuffle=True).shuffle(4),
    lambda d: kit.load(kit.sample("clicks.txt"), batch_size=32, shuffle=True, label=16),
    lambda d: kit.load(d.records, batch_size=32, shuffle=True).repeat(),
    lambda d: kit.load(d.path("images")).cache().shuffle(60).batch(8),
]


def codes(dataset, **options):
    return [finding.code for finding in kit.diagnose(dataset, **options).mistakes]


def source(value):
    """A case is named by its own code."""
    if callable(value):
        return " ".join(inspect.getsource(value).split()).partition("lambda d:")[2][:90].strip(", ")


@pytest.mark.parametrize(("code", "make"), [(c, m) for c in WRONG for m in WRONG[c]], ids=source)
def test_a_wrong_pipeline_gets_that_mistake_alone(data, code, make):
    assert codes(make(data)) == [code]


@pytest.mark.slow
@pytest.mark.parametrize("make", SOUND, ids=source)
def test_a_sound_pipeline_gets_no_mistake(data, make):
    found = kit.diagnose(make(data))
    found.assert_clean()
    assert not [note for note in found.notes if "failed" in note]


def test_a_function_may_rely_on_repeat_for_full_batches():
    full = D.range(20).repeat().batch(8).map(lambda batch: tf.reshape(batch, [2, 4]))
    kit.diagnose(full).assert_clean(allow_partial=True)


def test_a_global_seed_freezes_augmentation_and_really_does(data, global_seed):
    dataset = data.scaled.take(4).map(noise).batch(4)
    assert np.array_equal(next(iter(dataset))[0], next(iter(dataset))[0])
    assert codes(dataset) == ["frozen-randomness"]
    assert codes(data.scaled.shuffle(600).map(noise)) == []


def split(dataset, other=None):
    return dataset.take(500), (dataset if other is None else other).skip(500)


def coarse(dataset):
    return dataset.map(lambda x, y: (x[14, 14] // 128, y))


def with_paths(images, folder):
    return slices({"image": images, "path": [f"{folder}/{n}.png" for n in range(len(images))]})


def looked_up(table):
    return D.range(len(table)).map(lambda n: tf.gather(table, n))


@pytest.mark.parametrize(
    ("make", "leaks"),
    [
        (lambda d: split(d.digits.shuffle(600)), True),
        (lambda d: split(d.digits.shuffle(600, seed=1))[::-1], True),
        (lambda d: split(d.digits.shuffle(600, seed=1), d.digits.shuffle(600, seed=1)), True),
        (lambda d: split(coarse(d.digits).shuffle(600)), True),
        (lambda d: (d.digits.take(502).shuffle(9).repeat().batch(8), d.digits.skip(500)), True),
        (lambda d: (d.scaled.map(noise).batch(8), d.scaled.skip(550).batch(50)), True),
        (lambda d: (d.digits.map(one_hot(10)), slices((d.x[:9], d.y[:9])).map(one_hot(10))), True),
        (lambda d: (Records(d.records).shuffle(9), Records(d.records).take(20)), True),
        (lambda d: (with_paths(d.x[:300], "train"), with_paths(d.x[290:400], "val")), True),
        (lambda d: split(d.digits), False),
        (lambda d: split(d.digits.shuffle(600, reshuffle_each_iteration=False)), False),
        (lambda d: split(coarse(d.digits)), False),
        (lambda d: split(d.labels), False),
        (lambda d: (looked_up(d.x[:500]), looked_up(d.x[500:])), False),
        (lambda d: (d.digits.take(500).shuffle(500).take(400), d.digits.skip(500)), False),
        (lambda d: folder(d, validation_split=0.2, subset="both", seed=1), False),
    ],
    ids=source,
)
def test_records_shared_with_validation(data, make, leaks):
    train, validation = make(data)
    assert codes(train, validation=validation) == ["leaky-split"] * leaks


def test_a_verdict_does_not_depend_on_what_else_is_alive(data):
    mixed = data.digits.shuffle(600)
    train = mixed.take(500)
    alone = kit.diagnose(train)
    assert [(f.code, f.severity) for f in alone.findings] == [("leaky-split", "advice")]
    validation = mixed.skip(500)
    assert kit.diagnose(train) == alone
    assert codes(train, validation=validation) == codes(validation) == ["leaky-split"]
    assert codes(mixed.take(5)) == []


def flipped_by_layer(training):
    layer = keras.layers.RandomFlip()
    return lambda x, y: (layer(x, training=training), y)


@pytest.mark.parametrize(
    ("make", "is_advised"),
    [
        (lambda d: d.map(noise), True),
        (lambda d: d.cache().batch(8).map(seeded_noise), True),
        (lambda d: d.map(flipped_by_layer(training=True)), True),
        (lambda d: d.map(flipped_by_layer(training=False)), False),
        (lambda d: d.map(constant_seed), False),
        (lambda d: d.map(numpy_double), False),
        (lambda d: d.map(lambda x, _: x).map(lambda x: noise(x, x)), False),
    ],
    ids=["noise", "batches", "layer", "layer off", "fixed seed", "not random", "denoising"],
)
def test_augmentation_of_the_validation_set(data, make, is_advised):
    train = data.scaled.skip(100).shuffle(500).map(noise)
    found = kit.diagnose(train, validation=make(data.scaled.take(100))).findings
    assert [f.code for f in found].count("augmented-validation") == is_advised


def test_shared_records_are_counted(data):
    (found,) = kit.diagnose(data.digits.take(507), validation=data.digits.skip(500)).mistakes
    assert "Of 100 validation records, 7 are" in found.message


@pytest.mark.parametrize("batch", [None, 8], ids=["records", "batches"])
def test_no_more_records_cross_than_the_other_side_holds(data, batch):
    numbered = data.digits.take(200).shuffle(200).enumerate()  # which makes each record look new
    for whole in numbered, data.digits.take(200).shuffle(200):
        split = whole.batch(batch).skip(160 // batch) if batch else whole.skip(160)
        crossed = re.findall(r"(\d+) cross", kit.diagnose(split).mistakes[0].message)
        assert crossed == [] if whole is numbered else 20 < int(crossed[0]) <= 40


@pytest.mark.parametrize(
    ("known", "steps"),
    [(True, 3), (True, 2), (True, 4), (False, 2), (False, 3)],
    ids=["two epochs a pass", "one pass in all", "uneven", "unknown length", "unknown and short"],
)
def test_steps_and_epochs_run_short_just_when_they_do_in_keras(known, steps):
    dataset = slices((np.ones((6, 1)), np.arange(6.0))).filter(lambda x, y: True).batch(1)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(6)) if known else dataset
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
    model.compile("sgd", "mse", run_eagerly=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(dataset, steps_per_epoch=steps, epochs=3, verbose=0)
    ran_short = int(model.optimizer.iterations) < 3 * steps
    assert codes(dataset, steps=steps, epochs=3) == ["too-few-batches"] * ran_short


@pytest.mark.parametrize("known", [True, False], ids=["known length", "unknown length"])
def test_too_few_batches_is_exact(data, known):
    dataset = (data.digits if known else data.digits.filter(lambda x, y: y >= 0)).batch(32)
    assert codes(dataset, steps=19) == codes(dataset.repeat(2), steps=38) == []
    assert codes(dataset.repeat(), steps=10**9) == []
    (found,) = kit.diagnose(dataset, steps=20).mistakes
    assert found.code == "too-few-batches"
    assert "19 batches, but 20 steps" in found.message


@pytest.mark.parametrize(
    ("make", "stage", "words"),
    [
        (lambda d: growing().batch(2).map(tf.identity).prefetch(1), "batch(2)", "different shapes"),
        (lambda d: Lines(d.files("headed")[0]).map(parse).batch(4), "map(parse)", "as CSV"),
        (lambda d: Records(d.path("packed.tfrecords")).batch(2), "TFRecordDataset", "compression"),
        (lambda d: Records(d.records, "GZIP").map(tf.identity), "TFRecordDataset", "compression"),
        (lambda d: Records(d.path("cut.tfrecords")).repeat(), "TFRecordDataset", "cut short"),
        (lambda d: Records([d.records, d.path("gone")]).batch(2), "TFRecordDataset", "missing"),
        (lambda d: slices([d.path("gone")]).map(tf.io.read_file).batch(1), "map(", "missing"),
        (lambda d: generated(lambda: (1 // n for n in (1, 0))).batch(1), "from_gen", "ZeroDiv"),
        (lambda d: D.range(3).batch(8, drop_remainder=True).repeat(), "batch(8", "empty"),
        (lambda d: D.range(3).filter(lambda n: n > 9).batch(2), "filter", "empty"),
        (lambda d: D.range(3).cache(d.path("no/folder")).batch(2), "cache", "folder"),
        (
            lambda d: Records(d.records).map(
                lambda r: tf.io.parse_example(r, {"lable": LABEL["label"]})
            ),
            "map(lambda)",
            "feature spec",
        ),
    ],
    ids=source,
)
def test_a_failure_names_its_stage_and_cause(data, make, stage, words):
    (found,) = kit.diagnose(make(data)).mistakes
    if words != "empty":
        with pytest.raises(tf.errors.OpError):
            list(make(data))
    assert (found.code, found.stage[: len(stage)]) == ("fails", stage)
    assert words in found.message
    assert "{{" not in found.message


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("land,sales\nNA,1\nFR,2\nDE,NA\n", {}, "Line 4 of {} has 'NA' for a missing value"),
        ('land,sales\nNA,1\n"a,b",2\n"c,d","NA"\n', {}, "Line 4 of {} has 'NA'"),
        ("id,land,sales\nx,FR,1\nx,DE,oops\n", {"select_cols": [1, 2]}, "Line 3 of {} has 'oops'"),
        ("land,sales\nFR,1\nDE\n", {}, "Line 3 of {} has 1 cell where 2 are expected"),
    ],
    ids=["a word that is sound in another column", "quotes", "selected columns", "a short row"],
)
def test_the_line_that_csv_dataset_fails_on_is_named(tmp_path, rows, options, words):
    path = tmp_path / "sales.csv"
    path.write_text(rows)
    dataset = tf.data.experimental.CsvDataset(str(path), ["", 0.0], header=True, **options)
    (found,) = kit.diagnose(dataset).mistakes
    assert words.format(path) in found.message


def test_a_header_that_breaks_parsing_gets_both_findings(data):
    assert codes(Lines(data.files("headed")).skip(1).map(parse)) == ["fails", "header-in-data"]


def test_a_locked_cache_file(tmp_path):
    dataset = D.range(5).cache(str(tmp_path / "cache"))
    writing = iter(dataset)
    next(writing)
    assert "locked" in kit.diagnose(dataset).mistakes[0].message
    with pytest.raises(tf.errors.AlreadyExistsError):
        list(dataset)


def test_a_failing_validation_set_is_named(data):
    (found,) = kit.diagnose(growing(), validation=growing().batch(2)).mistakes
    assert "validation set" in found.message


@pytest.mark.parametrize(
    ("code", "with_it", "without"),
    [
        ("unknown-shape", lambda d: d.scaled.map(numpy_double), lambda d: growing()),
        ("python-map", lambda d: d.scaled.map(numpy_double), lambda d: d.scaled.map(noise)),
        (
            "repeat-before-shuffle",
            lambda d: d.digits.repeat(2).shuffle(600),
            lambda d: d.digits.shuffle(600).repeat(2),
        ),
        (
            "parse-per-record",
            lambda d: Lines(d.files("bare")).map(parse).batch(8),
            lambda d: Lines(d.files("bare")).batch(8).map(parse),
        ),
        (
            "serial-map",
            lambda d: Lines(d.files("bare")).map(parse),
            lambda d: Lines(d.files("bare")).map(parse, AUTO),
        ),
        ("no-prefetch", lambda d: d.digits.batch(8), lambda d: d.digits.batch(8).prefetch(1)),
        (
            "huge-prefetch",
            lambda d: d.digits.batch(8).prefetch(10_000),
            lambda d: d.digits.batch(8).prefetch(AUTO),
        ),
        (
            "ignore-errors",
            lambda d: Records(d.path("cut.tfrecords")).ignore_errors(),
            lambda d: d.digits.ignore_errors(),
        ),
    ],
    ids=source,
)
def test_advice(data, code, with_it, without):
    found = kit.diagnose(with_it(data))
    assert code in [finding.code for finding in found.findings]
    assert not found.mistakes
    assert code not in [finding.code for finding in kit.diagnose(without(data)).findings]
