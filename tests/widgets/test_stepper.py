import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit


@pytest.fixture
def traced():
    return kit.trace(tf.data.Dataset.range(4).shuffle(2, seed=0).batch(2), epochs=1)


def test_it_opens_on_the_whole_picture(traced):
    assert traced.image.value == traced.picture.as_html()
    assert repr(traced).startswith("1. range(4)  ->  int64\n   #0=0 #1=1 #2=2 #3=3\n2. shuffle(2")


def test_stepping_tells_each_move_in_order_and_comes_round(traced, images_in):
    captions, drawn = [], []
    for _ in range(10):
        traced.forward.click()
        captions.append(traced.caption.value)
        drawn.append((images_in(traced.image)[0] < 250).sum())
    assert captions[:2] == ["range(4) yields #0", "range(4) yields #1"]
    assert captions[2].endswith("from the 2 that it holds")
    assert captions[5] == captions[9] == "batch(2) yields a batch of 2"
    assert drawn[0] < drawn[4] < drawn[9]
    traced.forward.click()
    assert traced.image.value == traced.picture.as_html()
    traced.back.click()
    assert traced.caption.value == captions[-1]


def test_a_record_is_drawn_as_its_image():
    red = np.zeros((1, 28, 28, 3), np.uint8) + np.uint8([201, 7, 9])
    png = kit.trace(tf.data.Dataset.from_tensor_slices(red), epochs=1).picture.png
    assert (np.asarray(Image.open(io.BytesIO(png))) == [201, 7, 9]).all(axis=2).sum() == 28 * 28


def test_an_empty_dataset_has_nothing_to_step_through():
    traced = kit.trace(tf.data.Dataset.range(0))
    traced.forward.click()
    assert (traced.notes, traced.caption.value) == (("The dataset is empty.",), "")


def test_too_many_records_are_refused():
    with pytest.raises(kit.KitError, match="records to be 1 to 100"):
        kit.trace(tf.data.Dataset.range(3), records=5000)
