"""The rules that look at values, on faulty pipelines and on the sound ones that look like them."""

import itertools
from collections import namedtuple
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.diagnose import probe

D = tf.data.Dataset
slices = D.from_tensor_slices
RANDOM = np.random.default_rng(0)
PHOTOS = RANDOM.integers(0, 256, (240, 12, 12, 3), np.uint8)
TABLE = RANDOM.normal(40, 4, (240, 5)).astype(np.float32)
CLASSES = RANDOM.integers(0, 4, 240)
PRICES = RANDOM.lognormal(0, 2, 240).astype(np.float32)
Row = namedtuple("Row", ["size", "price"])


def verdicts(made, is_whole=True, **options):
    """The findings that are not about speed, with `?` after advice."""
    train, validation = made if isinstance(made, tuple | list) else (made, None)
    found = kit.diagnose(train, validation=validation, **options)
    assert found.checked == is_whole and not [note for note in found.notes if "failed" in note]
    speed = ("serial-map", "no-prefetch", "python-map")
    return [f.code + "?" * (f.severity == "advice") for f in found.findings if f.code not in speed]


def sets(x=PHOTOS, y=CLASSES, train=lambda x, y: (x, y), validation=lambda x, y: (x, y)):
    whole = slices((x, y))
    return whole.take(160).map(train).batch(16), whole.skip(160).map(validation).batch(40)


def unit(x, y):
    return tf.cast(x, tf.float32) / 255, y


def signed(x, y):
    return tf.cast(x, tf.float32) / 127.5 - 1, y


def after_unit(change):
    return lambda x, y: (change(unit(x, y)[0]), y)


def spoilt(array, value, at=200):
    array = array.astype(np.float32)
    array[at] = value
    return array


def generated(rows):
    signature = tf.TensorSpec([5], tf.float32), tf.TensorSpec([], tf.int64)
    return D.from_generator(rows, output_signature=signature)


def with_boxes(boxes, name="boxes"):
    return slices({"image": PHOTOS[: boxes.shape[0]], name: boxes})


def mapped(change):
    return slices((PHOTOS, CLASSES)).map(lambda x, y: (change(x), y))


def decoded_for_vgg(image):
    pixels = tf.io.decode_png(tf.io.encode_png(image), channels=3)
    return keras.applications.vgg16.preprocess_input(tf.image.random_flip_left_right(pixels))


def moved_by_layers():
    flip, turn = keras.layers.RandomFlip(), keras.layers.RandomRotation(0.2)
    return lambda image: tf.cast(turn(flip(image)), tf.uint8)


def plus_python_draw(image):
    draw = tf.numpy_function(lambda: np.uint8(np.random.randint(99)), [], tf.uint8)
    return image // 2 + tf.ensure_shape(draw, [])


def padded_classes(n):
    """The classes of a few boxes, in batches that are padded to several widths."""
    return tf.gather(PHOTOS, n), tf.pad([n % 2], [[0, n // 80]])


WRAPS = ["integer-overflow"]
CASES = {
    # integer-overflow
    "bytes, centred": (lambda: mapped(lambda x: x - 128).batch(8), WRAPS),
    "decoded, flipped and preprocessed": (lambda: mapped(decoded_for_vgg), WRAPS),
    "doubled in a tf.function": (lambda: mapped(tf.function(lambda x: x * 2)), WRAPS),
    "brightened and cast back": (
        lambda: mapped(lambda x: tf.cast(tf.cast(x, tf.float32) * 1.5, tf.uint8)),
        WRAPS,
    ),
    "a label that wraps to 255": (
        lambda: slices((TABLE, np.uint8(PHOTOS // 64))).map(lambda x, y: (x, y - 1)),
        ["integer-overflow?"],
    ),
    "inverted": (lambda: mapped(lambda x: 255 - tf.image.random_flip_up_down(x)), []),
    "a wrap that is not used": (lambda: mapped(lambda x: tf.where(x > 9, x - 9, x)), []),
    "resized and cast back": (
        lambda: mapped(lambda x: tf.cast(tf.image.resize(x, (20, 20)), tf.uint8)),
        [],
    ),
    "brightened by TensorFlow": (lambda: mapped(lambda x: tf.image.random_brightness(x, 0.5)), []),
    "moved by Keras's layers, and cast back": (lambda: mapped(moved_by_layers()), []),
    "with a number that Python draws": (lambda: mapped(plus_python_draw), []),
    # skew
    "only training is scaled": (lambda: sets(train=unit), ["skew"]),
    "only validation is scaled": (lambda: sets(validation=unit), ["skew"]),
    "-1 to 1 against 0 to 1": (lambda: sets(train=signed, validation=unit), ["skew"]),
    "0 to 1 against -1 to 1": (lambda: sets(train=unit, validation=signed), ["skew"]),
    "standardised against raw": (
        lambda: sets(TABLE, train=lambda x, y: ((x - 40) / 4, y)),
        ["skew"],
    ),
    "targets in thousands": (lambda: sets(TABLE, PRICES, lambda x, y: (x, y / 1000)), ["skew"]),
    "one-hot against integers": (lambda: sets(train=lambda x, y: (x, tf.one_hot(y, 4))), ["skew"]),
    "grey against colour": (lambda: sets(validation=lambda x, y: (x[..., :1], y)), ["skew"]),
    "a column fewer": (lambda: sets(TABLE, validation=lambda x, y: (x[1:], y)), ["skew"]),
    "validation has no label": (lambda: sets(validation=lambda x, y: x), ["skew"]),
    "sorted, so that a class is unseen": (
        lambda: sets(y=np.sort(CLASSES)),
        ["skew", "weak-shuffle"],
    ),
    "two classes, and validation has one": (
        lambda: sets(y=np.r_[CLASSES[:160] % 2, [1] * 80]),
        ["skew"],
    ),
    "a rare class that chance left out": (lambda: sets(y=np.r_[[9] * 3, CLASSES[3:]]), []),
    "brightness in training": (
        lambda: sets(
            train=after_unit(lambda x: tf.image.random_brightness(x, 0.5)), validation=unit
        ),
        [],
    ),
    "noise in training": (
        lambda: sets(
            train=after_unit(lambda x: x + tf.random.normal([12, 12, 3])), validation=unit
        ),
        [],
    ),
    "validation is not batched": (lambda: (sets()[0], sets()[1].unbatch()), ["skew?"]),
    "batches of batches, unbatched again": (lambda: (sets()[0].batch(2).unbatch(), sets()[1]), []),
    "crops in training": (lambda: sets(train=lambda x, y: (x[:8, :8], y)), []),
    "weights in training": (lambda: sets(train=lambda x, y: (x, y, tf.cast(y, tf.float32))), []),
    "labels with an axis of one": (lambda: sets(train=lambda x, y: (x, y[None])), []),
    "heavy tails": (lambda: sets(PRICES, spoilt(PRICES[::-1], 1e6)), []),
    "a trend through time": (
        lambda: sets(TABLE + np.float32(np.arange(240)[:, None]), np.arange(240)),
        [],
    ),
    # not-finite
    "NaN in an input": (lambda: slices((spoilt(TABLE, np.nan), CLASSES)), ["not-finite"]),
    "infinity in a label": (
        lambda: slices((TABLE, spoilt(PRICES, np.inf))).batch(7),
        ["not-finite"],
    ),
    "infinity among classes": (lambda: slices((TABLE, spoilt(CLASSES, np.inf))), ["not-finite"]),
    "NaN in validation": (lambda: sets(spoilt(TABLE, np.nan)), ["not-finite"]),
    "the logarithm of zero": (
        lambda: slices(spoilt(PRICES, 0)).map(tf.math.log).shuffle(99),
        ["not-finite"],
    ),
    "NaN in a list": (
        lambda: slices(tf.ragged.constant([[[1.0]], [], [[2, np.nan]]])).ragged_batch(2),
        ["not-finite"],
    ),
    "NaN in a named tuple": (lambda: slices(Row(PRICES, spoilt(PRICES, np.nan))), ["not-finite"]),
    "NaN that is filtered": (lambda: slices(spoilt(PRICES, np.nan)).filter(tf.math.is_finite), []),
    "NaN in a column named like a mask": (
        lambda: slices({"customer_segmentation": spoilt(PRICES, np.nan)}).batch(8),
        ["not-finite"],
    ),
    "NaN in a mask": (lambda: slices({"mask": spoilt(TABLE, np.nan)}), ["not-finite"]),
    "an additive mask": (lambda: slices({"attention_mask": spoilt(TABLE, -np.inf)}), []),
    # label-leak
    "the label in a dict": (lambda: slices(({"a": PRICES, "b": CLASSES}, CLASSES)), ["label-leak"]),
    "the label, standardised with the rest": (
        lambda: slices(((np.c_[TABLE, PRICES] - 3) / 7, PRICES)).batch(9),
        ["label-leak"],
    ),
    "the label, before it was one-hot": (
        lambda: slices((np.c_[CLASSES, TABLE], np.eye(4)[CLASSES])),
        ["label-leak"],
    ),
    "the label beside an image": (lambda: slices(((PHOTOS, CLASSES), CLASSES)), ["label-leak?"]),
    "a very wide table": (
        lambda: slices({f"gene{n}": PRICES + n for n in range(1000)} | {"label": CLASSES}).batch(
            99
        ),
        [],
    ),
    "labels that are padded": (
        lambda: D.range(240).map(padded_classes).padded_batch(8),
        [],
    ),
    "an autoencoder": (lambda: slices((TABLE, TABLE)), []),
    "a straight line": (lambda: slices((PRICES, 2 * PRICES + 1)), []),
    "windows of a count": (
        lambda: keras.utils.timeseries_dataset_from_array(np.arange(99.0), np.arange(5.0, 99), 5),
        [],
    ),
    "a strong predictor": (lambda: slices((np.c_[TABLE, PRICES + TABLE[:, 0] / 9], PRICES)), []),
    "a class's name beside its number": (
        lambda: slices({"x": TABLE, "label": CLASSES, "name": CLASSES.astype(str)}),
        [],
    ),
    # one-class
    "every label is 0": (lambda: slices((TABLE, CLASSES * 0)).shuffle(240).batch(8), ["one-class"]),
    "labels scaled with the images": (
        lambda: slices((PHOTOS, CLASSES)).map(lambda x, y: (x, tf.one_hot(y // 255, 4))),
        ["one-class"],
    ),
    "one text label": (lambda: slices({"x": TABLE, "label": ["train"] * 240}), ["one-class"]),
    "one positive in 240": (lambda: slices((TABLE, np.arange(240) == 239)), []),
    "a peek": (lambda: slices((TABLE, np.sort(CLASSES))).take(5), []),
    # model-label, with no model
    "a label of -1": (lambda: slices((TABLE, CLASSES - 1)), ["model-label"]),
    "-1, 0 and 1": (lambda: slices((TABLE, CLASSES % 3 - 1)), ["model-label?"]),
    "labels for a hinge loss": (lambda: slices((TABLE, CLASSES % 2 * 2 - 1)), []),
    "labels that are names": (lambda: slices((TABLE, CLASSES.astype(str))), ["model-label?"]),
    # endless-validation
    "validation repeats": (lambda: (sets()[0], sets()[1].repeat()), ["endless-validation"]),
    "validation repeats and is cut": (lambda: (sets()[0], sets()[1].repeat().take(4)), []),
    "a generator that ends": (
        lambda: (sets(TABLE)[0], generated(lambda: zip(TABLE[160:], CLASSES, strict=False))),
        [],
    ),
    # advice
    "scaled twice": (lambda: slices((PHOTOS, CLASSES)).map(unit).map(unit), ["image-scale?"]),
    "scaled and then centred as bytes": (
        lambda: slices((PHOTOS, CLASSES)).map(unit).map(signed),
        ["image-scale?"],
    ),
    "floats to 255": (lambda: slices(np.float32(PHOTOS)), ["image-scale?"]),
    "flat floats to 255": (lambda: slices(np.float32(PHOTOS).reshape(240, -1)), ["image-scale?"]),
    "dark images": (lambda: slices((PHOTOS // 20, CLASSES)).map(unit), []),
    "fractions past 1": (
        lambda: with_boxes(np.float32([[0, 0, 0.5, 1.4]] * 9)),
        ["boxes-outside?"],
    ),
    "pixels past the image": (
        lambda: with_boxes(tf.ragged.constant([[[1, 1, 9, 30]], []], ragged_rank=1)).ragged_batch(
            2
        ),
        ["boxes-outside?"],
    ),
    "sides in pixels": (lambda: with_boxes(TABLE, "image/object/bbox/xmax"), ["boxes-outside?"]),
    "sides that fit": (lambda: with_boxes(TABLE / 99, "image/object/bbox/xmax"), []),
    "boxes that fit": (lambda: with_boxes(np.float32([[[1, 1, 12, 12], [-1] * 4]] * 9)), []),
    "four numbers that are no box": (lambda: with_boxes(TABLE[:, :4], name="pose"), []),
    "a take that the cache outlasts": (
        lambda: slices(TABLE).cache().shuffle(9).batch(8).take(5).repeat(),
        ["unfinished-cache?"],
    ),
    "a take after the whole cache is shuffled": (
        lambda: slices(TABLE).cache().shuffle(240).take(9),
        [],
    ),
    "a cache that validation finishes": (
        lambda: ((whole := slices(TABLE).cache()).take(200), whole.skip(200)),
        [],
    ),
    "validation in one fixed order": (
        lambda: (sets()[0], sets()[1].shuffle(2, reshuffle_each_iteration=False)),
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    make, expected = CASES[name]
    assert verdicts(make()) == expected


def test_validation_steps_end_an_endless_validation_set():
    train, validation = sets()
    assert verdicts((train, validation.repeat()), validation_steps=2) == []


def test_a_generator_that_goes_round_is_endless(monkeypatch):
    monkeypatch.setattr(probe, "MOST_RECORDS", 600)
    rows = generated(lambda: itertools.cycle(zip(TABLE[160:], CLASSES, strict=False)))
    assert verdicts((sets(TABLE)[0], rows), is_whole=False) == ["endless-validation"]


def test_the_first_nan_is_traced_to_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n5,0\n6,7\n")
    lines = tf.data.TextLineDataset(str(tmp_path / "t.csv")).skip(1).shuffle(9)
    ratios = lines.batch(2).map(lambda line: tf.divide(*tf.io.decode_csv(line, [0.0, 0.0])))
    (found,) = kit.diagnose(ratios.prefetch(1)).mistakes
    assert found.stage == "map(lambda)"
    assert f"beginning with line 4 of {tmp_path / 't.csv'}." in found.message
    assert "in 1 of 4 records" in found.message


def scenes(count=12, side=48):
    """Noisy pictures of two rectangles, and masks that mark them as classes 1 and 4."""
    masks = np.zeros((count, side, side, 1), np.uint8)
    for n, mask in enumerate(masks):
        mask[2 + n : 22 + n, 3:20], mask[28:44, 22 + n : 36 + n] = 1, 4
    return (masks * 50 + RANDOM.integers(0, 40, (count, side, side, 3))).astype(np.uint8), masks


IMAGES, MASKS = scenes()
flip, flip_by = tf.image.random_flip_left_right, tf.image.stateless_random_flip_left_right


def pairs(function):
    return slices((IMAGES, MASKS)).map(function)


def both(change):
    return lambda image, mask: (change(image), change(mask))


def together(change):
    def apply(image, mask):
        stacked = change(tf.concat([image, mask], -1))
        return stacked[..., :3], stacked[..., 3:]

    return apply


def by_layers(make, *seeds):
    first, second = (make(seed=seed) for seed in seeds)
    batches = slices((IMAGES, MASKS)).shuffle(12).batch(4)
    return batches.map(lambda image, mask: (first(image) / 255, second(mask)))


def rotation(interpolation):
    return lambda seed: keras.layers.RandomRotation(0.2, interpolation=interpolation, seed=seed)


def with_seeds(function):
    seeds = D.random(1, rerandomize_each_iteration=True).batch(2)
    return D.zip(slices((IMAGES, MASKS)), seeds).map(lambda pair, seed: function(*pair, seed))


def resized(method, then=tf.identity):
    @tf.function
    def resize(image, mask):
        image = tf.image.resize(image, (31, 31)) / 255
        return image, then(tf.image.resize(mask, tf.shape(image)[:2], method))

    return resize


def brighter(image, mask):
    return tf.image.random_contrast(tf.image.random_brightness(image, 0.3), 0.5, 1.5), mask


WRONG, RIGHT = ["mask-mismatch"], []
MASK_CASES = {
    "separate flips": (lambda: pairs(both(flip)), WRONG),
    "only the image is flipped": (lambda: pairs(lambda x, y: (flip(x), y)).batch(4), WRONG),
    "separate crops": (
        lambda: pairs(both(lambda a: tf.image.random_crop(a, [24, 24, a.shape[2]]))),
        WRONG,
    ),
    "layers with two seeds": (lambda: by_layers(keras.layers.RandomFlip, 1, 2), WRONG),
    "rotations with two seeds": (lambda: by_layers(rotation("nearest"), 1, 2), WRONG),
    "stateless flips with two seeds": (
        lambda: with_seeds(lambda x, y, seed: (flip_by(x, seed), flip_by(y, seed + 1))),
        WRONG,
    ),
    "flips in two branches": (
        lambda: D.zip(slices(IMAGES).map(flip), slices(MASKS).map(flip)),
        WRONG,
    ),
    "flips in a dict": (
        lambda: pairs(lambda x, y: {"image": flip(x), "segmentation_mask": flip(y)}),
        WRONG,
    ),
    "one flip of both": (lambda: pairs(together(flip)), RIGHT),
    "one crop of both": (
        lambda: pairs(together(lambda a: tf.image.random_crop(a, [24, 24, 4]))),
        RIGHT,
    ),
    "layers with one seed": (lambda: by_layers(keras.layers.RandomFlip, 1, 1), RIGHT),
    "rotations with one seed": (lambda: by_layers(rotation("nearest"), 1, 1), RIGHT),
    "stateless flips with one seed": (
        lambda: with_seeds(lambda x, y, seed: (flip_by(x, seed), flip_by(y, seed))),
        RIGHT,
    ),
    "brightness and contrast": (lambda: pairs(brighter), RIGHT),
    "two views of a photograph": (lambda: slices(PHOTOS).map(lambda x: (flip(x), flip(x))), RIGHT),
    "bilinear": (lambda: pairs(resized("bilinear")), WRONG),
    "bilinear, and cast back": (
        lambda: pairs(resized("bilinear", lambda m: tf.cast(m, tf.uint8))),
        WRONG,
    ),
    "bilinear in its own branch": (
        lambda: D.zip(slices(IMAGES), slices(MASKS).map(lambda m: tf.image.resize(m, (31, 31)))),
        WRONG,
    ),
    "a bilinear rotation": (lambda: by_layers(rotation("bilinear"), 1, 1), WRONG),
    "two values, blended": (
        lambda: slices((IMAGES, MASKS // 4)).map(resized("bilinear")),
        ["mask-mismatch?"],
    ),
    "nearest": (lambda: pairs(resized("nearest")), RIGHT),
    "bilinear, and then a threshold": (
        lambda: pairs(resized("bilinear", lambda m: m > 0.5)),
        RIGHT,
    ),
    "a depth map": (lambda: slices((IMAGES, IMAGES[..., :1] / 7)).map(resized("bilinear")), RIGHT),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MASK_CASES)
def test_masks(name):
    make, expected = MASK_CASES[name]
    assert verdicts(make()) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (both(flip), WRONG),
        (together(flip), RIGHT),
        (resized("bilinear"), WRONG),
        (resized("nearest"), RIGHT),
    ],
    ids=["separate flips", "one flip", "bilinear", "nearest"],
)
def test_masks_that_one_function_loads_and_changes(change, expected, tmp_path):
    for n, (image, mask) in enumerate(zip(IMAGES, MASKS, strict=True)):
        Image.fromarray(image).save(tmp_path / f"{n}.png")
        Image.fromarray(mask[..., 0]).save(tmp_path / f"{n}.png.mask", "PNG")

    def load(path):
        image = tf.io.decode_png(tf.io.read_file(path), 3)
        mask = tf.io.decode_png(tf.io.read_file(path + ".mask"), 1)
        return change(tf.ensure_shape(image, [48, 48, 3]), tf.ensure_shape(mask, [48, 48, 1]))

    assert verdicts(D.list_files(str(tmp_path / "*.png")).map(load).batch(4)) == expected


BOXES = np.float32([[[2 + n, 3, 22 + n, 20], [28, 22 + n, 44, 36 + n]] for n in range(12)])


def boxed(change):
    return slices((IMAGES, BOXES)).map(lambda image, boxes: (change(image), boxes))


def mirrored_together(image, boxes):
    top, left, bottom, right = tf.unstack(boxes, 4, axis=-1)
    mirrored = image[:, ::-1], tf.stack([top, 48 - right, bottom, 48 - left], axis=-1)
    return tf.cond(tf.random.uniform([]) < 0.5, lambda: mirrored, lambda: (image, boxes))


def loaded_and_flipped(n):
    return flip(tf.gather(IMAGES, n)), tf.gather(BOXES, n)


def ragged_scenes():
    boxes = tf.ragged.constant(
        [rows[: n % 3].tolist() for n, rows in enumerate(BOXES)], ragged_rank=1, inner_shape=(4,)
    )
    return slices({"image": IMAGES, "objects": {"boxes": boxes}}).ragged_batch(4)


STAY = ["boxes-left-behind"]
BOX_CASES = {
    "a random flip": (lambda: boxed(flip).batch(4), STAY),
    "a flip of every image": (lambda: boxed(lambda x: x[::-1]), STAY),
    "a quarter turn": (lambda: boxed(tf.image.rot90), STAY),
    "a central crop": (
        lambda: boxed(lambda x: x[4:44, 4:44]).map(lambda x, b: (x, b)),
        [*STAY, "boxes-outside?"],
    ),
    "a random crop, and then fractions": (
        lambda: boxed(lambda x: tf.image.random_crop(x, [32, 32, 3])).map(lambda x, b: (x, b / 48)),
        STAY,
    ),
    "loaded and flipped by one function": (lambda: D.range(12).map(loaded_and_flipped), STAY),
    "a ragged batch whose first image has none": (
        lambda: ragged_scenes().map(lambda row: row | {"image": flip(row["image"])}),
        STAY,
    ),
    "flipped together": (lambda: slices((IMAGES, BOXES)).map(mirrored_together), []),
    "flipped by one map each": (
        lambda: boxed(lambda x: x[::-1, ::-1]).map(lambda x, b: (x, 48 - tf.roll(b, 2, -1))),
        [],
    ),
    "red for blue, and brighter": (
        lambda: boxed(lambda x: tf.image.random_brightness(x[..., ::-1], 0.2)),
        [],
    ),
    "padded at the right and the bottom": (
        lambda: boxed(lambda x: tf.image.pad_to_bounding_box(x, 0, 0, 64, 80)),
        [],
    ),
    "resized, with fractions": (
        lambda: slices((IMAGES, BOXES / 48)).map(
            lambda x, b: (tf.image.resize(x[..., :1], (20, 30)) / 255, b)
        ),
        [],
    ),
}


@pytest.mark.parametrize("name", BOX_CASES)
def test_boxes(name):
    make, expected = BOX_CASES[name]
    assert verdicts(make()) == expected


def test_records_with_no_boxes_do_not_count_as_trials():
    flipped = ragged_scenes().map(lambda row: row | {"image": flip(row["image"])})
    (finding,) = kit.diagnose(flipped).mistakes
    assert finding.message.endswith("of 32 trials.")


def decode(number):
    return tf.fill([224, 224, 3], tf.cast(number, tf.float32) / 10**5)


def of_any_size(number):
    return tf.fill([200 + number % 50, 224, 3], 0.5)


MEMORY_CASES = {
    "a buffer": (lambda many: many.map(decode).shuffle(10**5), "60.2 GB"),
    "a cache of batches": (lambda many: many.map(decode).batch(32).cache(), "60.2 GB"),
    "a buffer of batches": (
        lambda many: many.take(30_000).map(decode).batch(50).shuffle(560),
        "16.9 GB",
    ),
    "no known length": (lambda many: many.filter(lambda n: n >= 0).map(decode).cache(), "60.2 GB"),
    "repeated": (lambda many: many.take(1000).repeat(100).map(decode).shuffle(10**5), "60.2 GB"),
    "no known size": (lambda many: many.map(of_any_size).cache(), "100,000 records"),
    "a buffer larger than the data": (lambda many: many.take(99).map(decode).shuffle(10**6), ""),
    "a small buffer": (lambda many: many.map(decode).shuffle(1000), ""),
    "paths shuffled": (lambda many: many.shuffle(10**5).map(decode), ""),
    "a cache in a file": (lambda many: many.map(decode).cache("never written"), ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MEMORY_CASES)
def test_what_cannot_fit_in_memory(name, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=16 * 10**9))
    monkeypatch.setattr(probe, "MOST_IN_A_PASS", 100)
    make, says = MEMORY_CASES[name]
    found = kit.diagnose(make(D.range(10**5))).mistakes
    messages = [finding.message for finding in found if finding.code == "out-of-memory"]
    assert [says in message for message in messages] == [True] * bool(says)
