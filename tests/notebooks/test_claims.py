"""What the lessons say of TensorFlow without showing it in an output."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.data.experimental.ops.testing import assert_next
from tensorflow.python.distribute.input_ops import auto_shard_dataset

import tfdata_kit as kit

Dataset = tf.data.Dataset


def test_lesson_2_on_csv_readers(tmp_path):
    path = tmp_path / "marked.csv"
    path.write_text('name\n"two\nlines"\n', encoding="utf-8-sig")
    by_line = tf.data.TextLineDataset(str(path))
    by_field = tf.data.experimental.CsvDataset(str(path), [""])
    assert next(iter(by_line)) == next(iter(by_field))[0] == "\ufeffname"
    twice = tf.data.experimental.CsvDataset([str(path)] * 2, [""], header=True)
    assert list(twice.as_numpy_iterator()) == [(b"two\nlines",)] * 2


def test_lesson_2_on_the_loss_of_a_label_of_zeros():
    assert keras.losses.categorical_crossentropy(np.zeros(3), np.array([0.7, 0.2, 0.1])) == 0


@pytest.mark.slow
def test_lesson_3_on_a_script_that_does_not_close_its_writer(tmp_path):
    script = "import tensorflow as tf; writer = tf.io.TFRecordWriter('open'); writer.write(b'x')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert list(tf.data.TFRecordDataset(tmp_path / "open").as_numpy_iterator()) == [b"x"]


def test_lesson_7_on_a_sequence_that_is_absent_or_empty():
    contents = [{"x": [5]}, {}, {"x": []}, {"x": np.int64([])}]
    records = [kit.to_example(features).SerializeToString() for features in contents]
    feature = tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True, default_value=-1)
    assert tf.io.parse_example(records, {"x": feature})["x"][:, 0].numpy().tolist() == [
        5,
        -1,
        -1,
        -1,
    ]


def test_lesson_8_on_one_key_with_two_types():
    spec = {"a": tf.io.SparseFeature("i", "v", tf.int64, 6), "v": tf.io.VarLenFeature(tf.float32)}
    with pytest.raises(ValueError, match="Conflicting type"):
        tf.io.parse_single_example(b"", spec)


def test_lesson_10_on_a_list_that_is_longer_than_its_padding():
    with pytest.raises(tf.errors.DataLossError, match="smaller size"):
        list(Dataset.range(4).map(tf.range).padded_batch(4, [2]))


def test_lesson_11_on_an_operations_own_seed():
    dataset = Dataset.range(3).map(lambda _: tf.random.uniform([], seed=1))
    assert list(dataset) == list(dataset)


def test_lesson_12_on_which_maps_are_made_parallel():
    def is_made_parallel(function):
        try:
            list(Dataset.from_tensors("1").apply(assert_next(["ParallelMap"])).map(function))
        except tf.errors.InvalidArgumentError:
            return False
        return True

    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["1"], [1]), 0)
    assert is_made_parallel(lambda line: tf.io.decode_csv(line, [0])[0])
    assert not is_made_parallel(table.lookup)
    assert not is_made_parallel(lambda _: tf.random.uniform([]))
    assert not is_made_parallel(lambda line: tf.numpy_function(len, [line], tf.int64))


def test_lesson_13_on_saving_a_model_and_its_optimizer_with_the_iterator(tmp_path):
    def new_run():
        model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
        optimizer = keras.optimizers.Adam()
        optimizer.build(model.trainable_weights)
        return tf.train.Checkpoint(model=model, optimizer=optimizer, data=iter(Dataset.range(5)))

    first, second = new_run(), new_run()
    next(first.data)
    first.optimizer.iterations.assign(7)
    second.restore(first.save(tmp_path / "run"))
    assert (next(second.data), int(second.optimizer.iterations)) == (1, 7)
    assert second.model.get_weights()[0] == first.model.get_weights()[0]


def test_lesson_15_on_fewer_files_than_workers():
    records = tf.data.TFRecordDataset([str(kit.sample("val.tfrecords"))])
    with pytest.raises(tf.errors.InvalidArgumentError, match="Could not apply FILE based sharding"):
        list(auto_shard_dataset(records, num_shards=2, index=0))
