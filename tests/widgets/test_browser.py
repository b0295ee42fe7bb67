import io
import itertools
import time

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.pictures import CELL_HEIGHT, CELL_WIDTH
from tfdata_kit.widgets import reader

TABLE = np.loadtxt(kit.sample("val.csv"), delimiter=",", skiprows=1, max_rows=130, dtype=np.uint8)
LABELS, IMAGES = TABLE[:, 0].astype(np.int64), TABLE[:, 1:].reshape(-1, 28, 28, 1)
DIGITS = tf.data.Dataset.from_tensor_slices((IMAGES, LABELS))


def drawn(browser, place):
    """The 28 x 28 grey values on the sheet at a place."""
    sheet = np.asarray(Image.open(io.BytesIO(bytes(browser.image.value))))
    top, left = place // 12 * CELL_HEIGHT + 3, place % 12 * CELL_WIDTH + 4
    return sheet[top : top + 56 : 2, left : left + 56 : 2, :1]


def raw(image):
    return tf.strings.reduce_join(
        tf.gather([bytes([n]) for n in range(256)], tf.cast(image, "int32"))
    )


FORMS = {
    "tuple": lambda x, y: (x, y),
    "0..1 and one-hot": lambda x, y: (tf.cast(x, tf.float32) / 255, tf.one_hot(y, 10)),
    "0..255 floats": lambda x, y: (tf.cast(x, tf.float32), tf.cast(y, tf.float32)),
    "no channel": lambda x, y: (x[..., 0], y),
    "no channel, one-hot": lambda x, y: (x[..., 0], tf.one_hot(y, 10)),
    "flat": lambda x, y: (tf.reshape(x, [784]), y[None]),
    "flat, one-hot": lambda x, y: (tf.reshape(x, [784]), tf.one_hot(y, 10)),
    "colour": lambda x, y: {"Photo": tf.tile(x, [1, 1, 3]), "Class": y, "note": "x" * 64},
    "nested": lambda x, y: ({"image_raw": x, "id": y + 1}, y, 0.5),
    "png": lambda x, y: {"image/encoded": tf.io.encode_png(x), "image/class/label": y},
    "raw bytes": lambda x, y: (raw(x), y),
    "sparse": lambda x, y: (tf.sparse.from_dense(x), y),
}


@pytest.mark.parametrize("batch_size", [None, 1, 10, 28, 784])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_digit_is_drawn_alike(form, batch_size):
    dataset = DIGITS.take(50).map(FORMS[form])
    browser = kit.browse(dataset.batch(batch_size) if batch_size else dataset)
    assert browser.notice.value == ""
    assert repr(browser).endswith("Labels: " + " ".join(map(str, LABELS[:48])))
    assert np.array_equal(drawn(browser, 29), IMAGES[29])


@pytest.mark.parametrize("name", ["val.csv", "val.tfrecords"])
def test_files_are_browsed(name):
    browser = kit.browse(kit.sample(name))
    assert np.array_equal(drawn(browser, 5), IMAGES[5])
    assert browser.reader.items[5].label == LABELS[5]


def test_a_record_that_is_one_list_is_not_taken_for_a_batch(tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "pairs")) as writer:
        writer.write(kit.to_example({"pair": [1, 2]}).SerializeToString())
    assert kit.browse(tmp_path / "pairs").shown == [0]


def test_images_alone_and_of_several_sizes():
    assert len(kit.browse(DIGITS.map(lambda x, _: x[..., 0]).batch(7)).shown) == 48
    uneven = DIGITS.map(lambda x, y: (x[: 18 + y], y)).ragged_batch(4)
    assert kit.browse(uneven).reader.items[1].pixels.shape == (18 + LABELS[1], 28, 1)
    wide = DIGITS.map(lambda x, _: tf.reshape(x[:10], [280]))
    assert kit.browse(wide, shape=(10, 28)).reader.items[0].pixels.shape == (10, 28, 1)


def test_paging_filtering_jumping_and_counting():
    browser = kit.browse(DIGITS)
    browser.next.click()
    assert np.array_equal(drawn(browser, 0), IMAGES[48])
    browser.next.click()
    assert browser.shown == list(range(96, 130)) and browser.next.disabled
    browser.filter.value = 7
    assert browser.shown == np.flatnonzero(LABELS == 7).tolist()
    browser.cells[1].click()
    assert f"Example {browser.shown[1]}<" in browser.detail.value
    browser.index.value = 50
    assert browser.shown[0] == 48 and browser.filter.label == "all"
    assert all(x in browser.detail.value for x in ["Example 50", "(28, 28, 1)", "uint8", "0 to 25"])
    assert dict(browser.reader.counts) == dict(enumerate(np.bincount(LABELS)))
    browser.index.value = 500
    assert "the data ends after 130" in browser.notice.value


def test_only_what_is_shown_is_read_and_a_vain_search_ends(monkeypatch):
    monkeypatch.setattr(reader, "MOST_ITEMS", 200)
    counter = itertools.count()
    browser = kit.browse(((IMAGES[0], 0) for _ in counter), class_names=["<b>zero", "one"])
    assert next(counter) == 48
    assert "<b>zero" not in browser.counts.value + browser.detail.value
    browser.filter.value = 1
    assert browser.shown == [] and "at most 200 examples" in browser.notice.value


def test_an_error_appears_in_the_widget_after_the_good_examples():
    def fail_at_60(n, pair):
        tf.debugging.Assert(n != 60, ["<bad> record"])
        return pair

    browser = kit.browse(DIGITS.enumerate().map(fail_at_60))
    browser.next.click()
    assert browser.shown == list(range(48, 60))
    assert "&lt;bad&gt; record" in browser.notice.value


def test_a_dataset_that_never_yields_is_given_up(monkeypatch):
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 0.05)
    assert "gave nothing" in repr(kit.browse(time.sleep(1) for _ in range(1)))


def test_an_open_browser_does_not_lock_a_cache_file(tmp_path):
    cached = DIGITS.cache(str(tmp_path / "cache")).batch(10)
    browser = kit.browse(cached)
    assert list(tmp_path.iterdir()) == []
    assert len(list(cached)) == 13
    browser.next.click()
    assert np.array_equal(drawn(browser, 0), IMAGES[48])


def test_an_embedding_has_no_role_unless_named_like_an_image():
    assert kit.roles([{"embedding": np.zeros(64), "Label": 1}]).image is None
    assert kit.roles([{"image_floats": np.zeros(64), "Label": 1}]).shape == (8, 8, 1)


def test_a_misspelt_feature_is_named():
    assert "Did you mean 'Photo'?" in repr(kit.browse(DIGITS.map(FORMS["colour"]), image="Foto"))


def test_a_slider_redraws_and_shows_errors():
    view = kit.slider(lambda n: kit.show(IMAGES[:n]) if n else 1 / n, n=[1, 2, 0])
    control, notice, image = view.widget.children
    control.value = 2
    assert bytes(image.value) == kit.show(IMAGES[:2]).png != view.picture.png
    control.value = 0
    assert "ZeroDivisionError" in notice.value
