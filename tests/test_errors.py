import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.errors import without_noise


def test_tensorflows_own_names_are_removed():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[\[") as raised:
        list(tf.data.Dataset.from_tensors("x").map(tf.strings.to_number))
    said = without_noise(str(raised.value))
    assert said == "StringToNumberOp could not correctly convert string: x"


def test_a_nested_list_of_the_users_is_kept():
    spec = {"label": tf.io.FixedLenFeature([1, 2], tf.int64, [[1.5, 2]])}
    assert "[[1.5, 2]]" in kit.explain(kit.sample("val.tfrecords"), spec)[0].message
