import io
import itertools
import re
import time
from html import unescape

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

import tfdata_kit as kit

TABLE = np.loadtxt(kit.sample("val.csv"), delimiter=",", skiprows=1, max_rows=130, dtype=np.uint8)
LABELS, IMAGES = TABLE[:, 0].astype(np.int64), TABLE[:, 1:].reshape(-1, 28, 28, 1)
DIGITS = tf.data.Dataset.from_tensor_slices((IMAGES, LABELS))


@pytest.fixture
def drawn(images_in):
    """A function that gives the 28 x 28 grey values on the page at a place."""
    return lambda browser, place: images_in(browser.sheet.html)[place][::2, ::2, :1]


def cells_of(browser):
    """The text of each row's cells, header first."""
    rows = re.findall(r"<tr>(.*?)</tr>", browser.sheet.html.value, re.DOTALL)
    return [[unescape(x) for x in re.findall(r">([^<]*)</t[dh]>", row)] for row in rows]


def batching(size):
    return f"batches of {size}" if size else "unbatched"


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
    "one-hot of 64": lambda x, y: (x, tf.one_hot(y, 64)),
    "flat, one-hot of 100": lambda x, y: (tf.reshape(x, [784]), tf.one_hot(y, 100)),
    "one-hot as long as the image": lambda x, y: (x, tf.one_hot(y, 28)),
    "flat int32": lambda x, y: (tf.cast(tf.reshape(x, [784]), tf.int32), y),
    "raw bytes": lambda x, y: (raw(x), y),
    "sparse": lambda x, y: (tf.sparse.from_dense(x), y),
}


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [None, 1, 10, 28, 784], ids=batching)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_digit_is_drawn_alike(form, batch_size, drawn):
    dataset = DIGITS.take(50).map(FORMS[form])
    browser = kit.browse(dataset.batch(batch_size) if batch_size else dataset)
    assert browser.notice.value == ""
    assert repr(browser).endswith("Labels: " + " ".join(map(str, LABELS[:48])))
    assert np.array_equal(drawn(browser, 29), IMAGES[29])


@pytest.mark.parametrize("name", ["val.csv", "val.tfrecords"])
def test_files_are_browsed(name, drawn):
    browser = kit.browse(kit.sample(name))
    assert np.array_equal(drawn(browser, 5), IMAGES[5])
    assert browser.reader[5].label == LABELS[5]


def test_a_record_that_is_one_list_is_not_taken_for_a_batch(tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "pairs")) as writer:
        writer.write(kit.to_example({"pair": [1, 2]}).SerializeToString())
    assert kit.browse(tmp_path / "pairs").shown == [0]


def test_images_alone_and_of_several_sizes():
    assert len(kit.browse(DIGITS.map(lambda x, _: x[..., 0]).batch(7)).shown) == 48
    uneven = DIGITS.map(lambda x, y: (x[: 18 + y], y)).ragged_batch(4)
    assert kit.browse(uneven).reader[1].pixels.shape == (18 + LABELS[1], 28, 1)
    wide = DIGITS.map(lambda x, _: tf.reshape(x[:10], [280]))
    assert kit.browse(wide, shape=(10, 28)).reader[0].pixels.shape == (10, 28, 1)


def test_paging_filtering_jumping_and_counting(drawn):
    browser = kit.browse(DIGITS)
    browser.next.click()
    assert np.array_equal(drawn(browser, 0), IMAGES[48])
    browser.next.click()
    assert browser.shown == list(range(96, 130)) and browser.next.disabled
    browser.filter.value = 7
    assert browser.shown == np.flatnonzero(LABELS == 7).tolist()
    browser.sheet.cells[1].click()
    assert f"Example {browser.shown[1]}<" in browser.detail.value
    browser.index.value = 50
    assert browser.shown[0] == 48 and browser.filter.label == "all"
    assert all(x in browser.detail.value for x in ["Example 50", "(28, 28, 1)", "uint8", "0 to 25"])
    assert dict(browser.reader.counts) == dict(enumerate(np.bincount(LABELS)))
    browser.index.value = 500
    assert "the data ends after 130" in browser.notice.value


def test_only_what_is_shown_is_read_and_a_vain_search_ends(monkeypatch):
    monkeypatch.setattr("tfdata_kit.widgets.item_reader.MOST_ITEMS", 200)
    counter = itertools.count()
    browser = kit.browse(((IMAGES[0], 0) for _ in counter), class_names=["<b>zero", "one"])
    assert next(counter) == 49  # a page, and one to tell that there is another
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
    monkeypatch.setattr("tfdata_kit.widgets.item_reader.MOST_IDLE_SECONDS", 0.05)
    monkeypatch.setattr("tfdata_kit.widgets.browser.PAGE_SECONDS", 0)
    assert "gave nothing" in repr(kit.browse(time.sleep(1) for _ in range(1)))


def test_an_open_browser_does_not_lock_a_cache_file(tmp_path, drawn):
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


def test_a_negative_index_is_refused_in_words():
    browser = kit.browse(DIGITS)
    browser.index.value = -1
    assert "There is no index -1: the first is 0." in browser.notice.value


def test_next_goes_on_from_a_page_that_time_cut_short(monkeypatch):
    monkeypatch.setattr("tfdata_kit.widgets.browser.PAGE_SECONDS", -1)
    browser = kit.browse(DIGITS.batch(20))
    assert browser.shown == list(range(20))
    browser.next.click()
    assert (browser.page, browser.shown) == (1, list(range(20, 40)))


def test_next_is_off_when_the_data_ends_with_the_page():
    assert kit.browse(DIGITS.take(48)).next.disabled


TOKENS = np.random.default_rng(0).integers(1, 30_000, (50, 256))
TEXTS = {
    "tokens and a label": (TOKENS, LABELS[:50]),
    "tokens alone": TOKENS,
    "letters as ids": (TOKENS % 100, LABELS[:50]),
    "source and target": (TOKENS, TOKENS[::-1]),
    "a tokenizer's dict": {"input_ids": TOKENS, "attention_mask": np.ones_like(TOKENS)},
    "tokens as floats": (np.float32(TOKENS), LABELS[:50]),
    "tokens as uint16": {"ids": np.uint16(TOKENS), "label": LABELS[:50]},
    "embeddings": {"embedding": np.float32(TOKENS), "label": LABELS[:50]},
}


@pytest.mark.parametrize("batch_size", [None, 32], ids=batching)
@pytest.mark.parametrize("form", TEXTS)
def test_256_numbers_that_are_no_picture_are_listed(form, batch_size):
    dataset = tf.data.Dataset.from_tensor_slices(TEXTS[form])
    browser = kit.browse(dataset.batch(batch_size) if batch_size else dataset)
    rows = cells_of(browser)
    assert [row[0] for row in rows[1:]] == [str(n) for n in range(48)]
    assert any(cell.endswith("256 values") for cell in rows[1])
    assert "<img" not in browser.sheet.html.value + browser.detail.value


@pytest.mark.parametrize("batch_size", [None, 13, 64, 100], ids=batching)
def test_a_table_is_shown_as_rows(batch_size):
    columns = {"city": ["Zürich", "<b>北京"] * 60, "price": np.float32([1.1, np.nan] * 60)}
    dataset = tf.data.Dataset.from_tensor_slices(columns | {"label": [1, 0] * 60})
    dataset = dataset.batch(batch_size) if batch_size else dataset
    browser = kit.browse(dataset, class_names=["stays", "leaves"])
    assert cells_of(browser)[:3] == [
        ["", "city", "price", "label"],
        ["0", "Zürich", "1.1", "leaves"],
        ["1", "<b>北京", "nan", "stays"],
    ]
    assert "<b>北京" not in browser.sheet.html.value


def test_flat_floats_are_drawn_when_told():
    padded = np.pad(IMAGES[..., 0], [(0, 0), (2, 2), (2, 2)]).reshape(-1, 1024) / 255
    dataset = tf.data.Dataset.from_tensor_slices((padded, LABELS))
    assert kit.browse(dataset).reader[0].pixels is None
    for told in {"image": 0}, {"shape": (32, 32)}:
        assert kit.browse(dataset, **told).reader[47].pixels.shape == (32, 32, 1)


def test_a_grey_photo_256_wide_is_not_a_batch_of_small_ones():
    assert kit.browse([np.zeros((192, 256), np.uint8)]).reader[0].pixels.shape == (192, 256, 1)
    assert kit.show(np.zeros((192, 256))).text == "1 image"


RANDOM = np.random.default_rng(0)
NUMBERS = {
    "embeddings": {
        "mean_audio": RANDOM.uniform(-1, 1, (50, 128)),
        "mean_rgb": RANDOM.uniform(-1, 1, (50, 1024)),
    },
    "windows of weather": (RANDOM.random((50, 14, 4)), RANDOM.random(50)),
    "windows alone": RANDOM.random((50, 24, 3)),
    "windows and their forecasts": (RANDOM.random((50, 24, 19)), RANDOM.random((50, 24, 1))),
    "actions": {"action": RANDOM.random((50, 10, 7)), "reward": RANDOM.random(50)},
    "a long signal": (RANDOM.uniform(-1, 1, (50, 5000)), LABELS[:50]),
}


@pytest.mark.parametrize("batch_size", [None, 32], ids=batching)
@pytest.mark.parametrize("form", NUMBERS)
def test_numbers_are_neither_drawn_nor_played_without_evidence(form, batch_size):
    dataset = tf.data.Dataset.from_tensor_slices(NUMBERS[form])
    browser = kit.browse(dataset.batch(batch_size) if batch_size else dataset)
    assert len(cells_of(browser)) == 1 + 48
    assert not re.search("<img|<audio", browser.sheet.html.value + browser.detail.value)


@pytest.mark.parametrize("stored", ["as arrays", "as PNGs"])
def test_a_stack_of_frames_is_a_strip_and_other_cameras_are_in_the_detail(stored, images_in):
    video = np.uint8(np.arange(10) * 20)[:, None, None, None] + np.zeros((32, 32, 3), np.uint8)
    if stored == "as PNGs":
        video = np.array([tf.io.encode_png(frame).numpy() for frame in video], object)
    cameras = dict.fromkeys(["left", "right", "top", "wrist"], video)
    browser = kit.browse([{"action": np.ones((10, 7)), **cameras, "episode": 3}])
    [strip] = images_in(browser.sheet.html)
    assert strip[20, 24::48, 0].tolist() == [0, 40, 80, 100, 140, 180]
    assert len(images_in(browser.detail)) == 4 and "10, of which 6" in browser.detail.value


def counts_of(browser):
    found = re.findall(r">([^<]+)</td><td[^>]*>(\d+)</td>", browser.counts.value)
    return {name: int(count) for name, count in found}


def test_masks_are_counted_and_filtered_by_each_class_that_they_hold():
    masks = np.zeros((20, 28, 28, 1), np.uint8)
    masks[:, 3, 5], masks[:5, 10:] = 2, 1
    pairs = tf.data.Dataset.from_tensor_slices((IMAGES[:20], masks))
    browser = kit.browse(pairs, class_names=["background", "cat", "dog"])
    assert counts_of(browser) == {"background": 20, "cat": 5, "dog": 20}
    browser.filter.label = "cat"
    assert browser.shown == [0, 1, 2, 3, 4]


SEVERAL_LABELS = {
    "multi-hot": [[1, 1, 0, 0, 0], [1, 0, 1, 0, 0], [0, 0, 1, 0, 0]],
    "multi-hot floats": np.float32([[1, 1, 0], [1, 0, 1], [0, 0, 1]]),
    "lists of ids": [[0, 1], [0, 2], [2]],
    "lists of names": [["cat", "dog"], ["cat", "owl"], ["owl"]],
}


@pytest.mark.parametrize("form", SEVERAL_LABELS)
def test_a_record_counts_for_each_of_its_labels(form):
    records = [{"image": IMAGES[0], "labels": labels} for labels in SEVERAL_LABELS[form]]
    browser = kit.browse(records, class_names=None if "names" in form else ["cat", "dog", "owl"])
    assert counts_of(browser) == {"cat": 2, "dog": 1, "owl": 2}
    browser.filter.label = "cat"
    assert repr(browser).endswith("Labels: cat, dog cat, owl")


def test_integer_one_hot_rows_of_two_classes_are_not_lists():
    browser = kit.browse([(IMAGES[0], [0, 1]), (IMAGES[1], [1, 0]), (IMAGES[2], [0, 1])])
    assert counts_of(browser) == {"0": 1, "1": 2}


@pytest.mark.parametrize("price", [np.float32(221900.5), np.float32(1234567.5), 19.99, 12345678.91])
def test_a_price_keeps_its_digits(price):
    browser = kit.browse([{"image": IMAGES[0], "label": price, "asked": price}])
    assert browser.detail.value.count(f">{float(price)}</td>") == 2


def test_marks_survive_paging_and_filtering():
    paths = [f"digits/{number}.png" for number in range(130)]
    records = {"image": IMAGES, "label": LABELS, "path": paths}
    browser = kit.browse(tf.data.Dataset.from_tensor_slices(records).batch(32))
    ticks = browser.sheet.ticks
    ticks[3].click()
    ticks[4].click()
    browser.next.click()
    assert ticks[3].description == f"Mark Example 51, digits/51.png {LABELS[51]}"
    ticks[0].click()
    browser.filter.value = int(LABELS[4])
    ticks[browser.shown.index(4)].click()
    assert browser.marked == ["digits/3.png", "digits/48.png"]
    browser.index.value = 0
    assert [tick.description[:6] for tick in ticks[3:5]] == ["Unmark", "Mark E"]


def test_a_click_that_arrives_after_the_page_has_turned_keeps_its_record():
    browser = kit.browse(DIGITS)
    tick, cell = browser.sheet.ticks[2], browser.sheet.cells[3]
    browser.next.click()
    browser.next.click()
    tick.click()
    cell.click()
    assert (browser.marked, browser.index.value, browser.notice.value) == ([2], 96, "")
    assert not any(tick.description.startswith("Unmark") for tick in browser.sheet.ticks)


def test_a_record_with_no_name_is_marked_by_its_index():
    browser = kit.browse(DIGITS)
    browser.next.click()
    browser.sheet.ticks[2].click()
    assert browser.marked == [50]


def test_a_list_of_sentences_is_not_a_list_of_files():
    sentences = ["Good for the price.", "docs", "5/5, would buy again"]
    assert [row[1] for row in cells_of(kit.browse(sentences))] == ["text", *sentences]
    with pytest.raises(kit.KitError, match="missing.csv"):
        kit.browse(["missing.csv", "also missing.csv"])


def test_a_batch_of_measurements_is_not_one_picture():
    dataset = tf.data.Dataset.from_tensor_slices(np.ones((60, 13), np.float32)).batch(32)
    assert len(cells_of(kit.browse(dataset))) == 1 + 48


def test_the_detail_holds_a_long_text_whole():
    text = "word " * 500 + "end"
    browser = kit.browse(tf.data.Dataset.from_tensors({"text": text, "label": 1}))
    assert text in browser.detail.value and text not in browser.sheet.html.value


def test_detection_records_are_filtered_by_any_of_their_boxes(images_in):
    photo = np.zeros((80, 80, 3), np.uint8)
    boxes = np.float32([[0.1, 0.1, 0.5, 0.5], [0.5, 0.5, 0.9, 0.9]])
    records = [
        {"image": photo, "objects": {"bbox": boxes, "label": labels}}
        for labels in ([0, 0], [0, 1], [1, 1])
    ]
    browser = kit.browse(records, class_names=["cat", "dog"], overlays=False)
    assert not images_in(browser.sheet.html)[0].any() and not images_in(browser.detail)[0].any()
    browser.overlays.value = True
    assert images_in(browser.sheet.html)[0].any() and images_in(browser.detail)[0].any()
    browser.filter.value = 1
    assert browser.shown == [1, 2]
    assert repr(browser).endswith("Labels: cat, dog dog")


def test_large_arrays_are_kept_small_and_described_in_full(monkeypatch):
    monkeypatch.setattr("tfdata_kit.widgets.item_reader.MOST_BYTES", 20 * 2**20)
    photo = np.zeros((3000, 2000, 3), np.uint8)
    photo[1, 1] = 77  # a pixel that the kept copy leaves out
    browser = kit.browse([(photo, n) for n in range(10)])
    assert (len(browser.shown), browser.notice.value) == (10, "")
    assert "(3000, 2000, 3)" in browser.detail.value and "0 to 77" in browser.detail.value


def test_only_the_page_in_view_is_decoded_and_only_once(monkeypatch):
    file = io.BytesIO()
    Image.new("RGB", (1600, 1200), "teal").save(file, "JPEG")
    decoded = []
    load = JpegImageFile.load_read
    monkeypatch.setattr(
        JpegImageFile, "load_read", lambda image, n: decoded.append(image.size) or load(image, n)
    )
    browser = kit.browse([(file.getvalue(), n) for n in range(500)])
    browser.index.value = 490
    browser.index.value = 0
    assert decoded.count((200, 150)) == 48 + 20
