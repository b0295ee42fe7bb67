"""The data against a model. Keras confirms each mistake."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.diagnose import model_trial

L, Input, slices = keras.layers, keras.Input, tf.data.Dataset.from_tensor_slices
RANDOM = np.random.default_rng(0)
BYTES = RANDOM.integers(0, 256, (96, 16, 16, 3)).astype(np.float32)
PHOTOS, TABLE = BYTES / 255, RANDOM.normal(size=(96, 4)).astype(np.float32)
CLASSES, TOKENS = RANDOM.integers(0, 3, 96), RANDOM.integers(0, 50, (96, 6))
WORDS = np.array([f"w{a} w{b}" for a, b in TOKENS[:, :2]])
MASKS = RANDOM.integers(0, 3, (96, 16, 16))
SPARSE, ONE_HOT = "sparse_categorical_crossentropy", "categorical_crossentropy"
pytestmark = pytest.mark.filterwarnings("ignore")


def rows(x=TABLE, y=CLASSES):
    return slices((x, y)).batch(16)


def at_the_end(array, value):
    array = array.copy()
    array.flat[-1] = value
    return array


def compiled(model, loss=SPARSE, **options):
    model.compile("sgd", loss, **options)
    return model


def net(*layers, loss=SPARSE, units=3, **options):
    last = L.Dense(units, "softmax" if units > 1 else "sigmoid")
    return compiled(keras.Sequential([*layers, L.Flatten(), last]), loss, **options)


def on_photos(*layers):
    return net(Input([16, 16, 3]), *layers, L.Conv2D(2, 3))


def segmenter(loss=SPARSE):
    return compiled(keras.Sequential([L.Conv2D(3, 1, activation="softmax")]), loss)


def by_name(*names):
    given = {name: Input([4], name=name) for name in names}
    return compiled(keras.Model(given, L.Dense(3, "softmax")(sum(given.values()))))


def two_heads():
    given = Input([4])
    heads = {
        "kind": L.Dense(3, "softmax", name="kind")(given),
        "size": L.Dense(1, name="size")(given),
    }
    return compiled(keras.Model(given, heads), {"kind": SPARSE, "size": "mse"})


def preprocessed(prepare):
    given = Input([16, 16, 3])
    features = L.Flatten()(L.Conv2D(2, 3)(prepare(given)))
    return compiled(keras.Model(given, L.Dense(3, "softmax")(features)))


def adapted(pixels):
    (layer := L.Normalization()).adapt(pixels)
    return layer


def vectorizer():
    (layer := L.TextVectorization(output_sequence_length=2)).adapt(WORDS)
    return layer


class Reader(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.words, self.last = L.Embedding(50, 4), L.Dense(3, "softmax")

    def call(self, tokens):
        return self.last(keras.ops.mean(self.words(tokens), axis=1))


# The dataset, the model, and words of the finding.
REFUSED = {
    "model-input": {
        "no batch axis": (lambda: slices((PHOTOS, CLASSES)), on_photos, "no batch axis"),
        "no batch axis, and no Input": (
            lambda: slices((PHOTOS, CLASSES)),
            lambda: net(L.Conv2D(2, 3)),
            "no batch axis",
        ),
        "another size": (lambda: rows(PHOTOS[:, :12]), on_photos, "takes float32[?, 16, 16, 3]"),
        "grey": (lambda: rows(PHOTOS[..., :1]), on_photos, "[?, 16, 16, 1]"),
        "flat": (lambda: rows(PHOTOS.reshape(96, -1)), on_photos, "[?, 768]"),
        "text": (lambda: rows(TABLE.astype(str)), lambda: net(Input([4])), "string"),
        "other keys": (
            lambda: rows({"Age": TABLE, "fees": TABLE}),
            lambda: by_name("age", "fee"),
            "age:",
        ),
        "columns for one input": (
            lambda: rows(dict(zip("abcd", TABLE.T, strict=True))),
            lambda: net(Input([4])),
            "takes float32[?, 4]",
        ),
        "one dict": (lambda: slices({"image": PHOTOS, "label": CLASSES}).batch(8), on_photos, ""),
        "an unused string under XLA": (
            lambda: rows({"age": TABLE, "id": WORDS}),
            lambda: compiled(by_name("age"), jit_compile=True),
            "strings in the input 'id'",
        ),
        "a late token": (
            lambda: rows(at_the_end(TOKENS, 50)),
            lambda: net(L.Embedding(50, 4)),
            "from 0 to 50",
        ),
        "a token in a subclass": (
            lambda: rows(at_the_end(TOKENS, 77)),
            lambda: compiled(Reader()),
            "only 50 rows",
        ),
    },
    "model-label": {
        "none": (lambda: slices(TABLE).batch(8), net, "no labels"),
        "names": (lambda: rows(y=np.array(["a", "b", "c"])[CLASSES]), net, "still text"),
        "integers": (rows, lambda: net(loss=ONE_HOT), "needs one-hot"),
        "integers in a column": (
            lambda: rows(y=CLASSES[:, None]),
            lambda: net(loss=ONE_HOT),
            "needs one-hot",
        ),
        "one-hot": (lambda: rows(y=np.eye(3)[CLASSES]), net, "the loss is sparse"),
        "too wide": (
            lambda: rows(y=np.eye(5)[CLASSES]),
            lambda: net(loss=ONE_HOT),
            "outputs of [3]",
        ),
        "a weighted metric": (
            rows,
            lambda: net(weighted_metrics=[keras.metrics.Precision()]),
            "metrics",
        ),
        "a metric beside one's own": (
            rows,
            lambda: net(metrics=(lambda y, predicted: y, keras.metrics.Precision())),
            "Incompatible shapes",
        ),
        "a metric": (rows, lambda: net(metrics=[keras.metrics.Precision()]), "metrics"),
        "a late -1": (lambda: rows(y=at_the_end(CLASSES, -1)), net, "from -1 to 2"),
        "counted from 1": (lambda: rows(y=CLASSES + 1), net, "from 1 to 3"),
        "too few units": (rows, lambda: net(units=2), "only 0 to 1"),
        "255 in a mask": (lambda: rows(PHOTOS, at_the_end(MASKS, 255)), segmenter, "0 to 255"),
        "one of two heads": (
            lambda: rows(y={"kind": at_the_end(CLASSES, 3), "size": TABLE[:, 0]}),
            two_heads,
            "the label 'kind'",
        ),
    },
}


def fit(model, dataset):
    model.fit(dataset, verbose=0, shuffle=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name"), [(code, name) for code in REFUSED for name in REFUSED[code]]
)
def test_what_fit_refuses_is_named(code, name):
    dataset, model, words = REFUSED[code][name]
    (found,) = kit.diagnose(dataset(), model=model()).mistakes
    assert found.code == code and words in found.message
    with pytest.raises((tf.errors.OpError, ValueError, TypeError, AttributeError)):
        fit(model(), dataset())


BINARY = "binary_crossentropy"
IGNORING = keras.losses.SparseCategoricalCrossentropy(ignore_class=255)
TWICE, resnet = ["model-scale"], keras.applications.resnet.preprocess_input
# What `fit` takes without a word.
TAKEN = {
    "three classes, one unit": (rows, lambda: net(loss=BINARY, units=1), ["model-label"]),
    "integers, one unit and a categorical loss": (
        lambda: rows(y=CLASSES % 2),
        lambda: net(loss=ONE_HOT, units=1),
        ["model-label"],
    ),
    "text that the model numbers": (
        lambda: rows(WORDS),
        lambda: net(vectorizer(), L.Embedding(52, 4)),
        [],
    ),
    "two classes, one unit": (lambda: rows(y=CLASSES % 2), lambda: net(loss=BINARY, units=1), []),
    "a regression on -1": (
        lambda: rows(y=at_the_end(CLASSES, -1)),
        lambda: compiled(keras.Sequential([L.Dense(1)]), "mse"),
        [],
    ),
    "255, ignored": (lambda: rows(PHOTOS, at_the_end(MASKS, 255)), lambda: segmenter(IGNORING), []),
    "weights": (lambda: slices((TABLE, CLASSES, TABLE[:, 0] ** 2)).batch(8), net, []),
    "a column to spare": (lambda: rows({"age": TABLE, "id": TOKENS}), lambda: by_name("age"), []),
    "two heads": (lambda: rows(y={"kind": CLASSES, "size": TABLE[:, 0] * 9}), two_heads, []),
    "tokens that fit": (lambda: rows(TOKENS), lambda: compiled(Reader()), []),
    "a metric of one's own": (rows, lambda: net(metrics=[lambda y, predicted: y]), []),
    "batches made elsewhere": (
        lambda: slices((TABLE.reshape(6, 16, 4), CLASSES.reshape(6, 16))),
        net,
        [],
    ),
    "Rescaling, twice": (
        lambda: rows(PHOTOS),
        lambda: on_photos(L.RandomFlip(), L.Rescaling(1 / 255)),
        TWICE,
    ),
    "a Lambda, twice": (
        lambda: rows(PHOTOS * 2 - 1),
        lambda: on_photos(L.Lambda(lambda x: x / 127.5 - 1)),
        TWICE,
    ),
    "a mean of 120 taken away": (lambda: rows(PHOTOS), lambda: preprocessed(resnet), TWICE),
    "adapted to bytes": (lambda: rows(PHOTOS), lambda: on_photos(adapted(BYTES)), TWICE),
    "adapted to these pixels": (lambda: rows(PHOTOS), lambda: on_photos(adapted(PHOTOS)), []),
    "from 0..1 to -1..1": (lambda: rows(PHOTOS), lambda: on_photos(L.Rescaling(2, -1)), []),
    "scaled by the model alone": (lambda: rows(BYTES), lambda: on_photos(L.Rescaling(1 / 255)), []),
    "scaled by neither": (lambda: rows(BYTES), on_photos, ["image-scale"]),
}


@pytest.mark.parametrize("name", TAKEN)
def test_what_fit_takes_in_silence(name):
    dataset, model, codes = TAKEN[name]
    found = kit.diagnose(dataset().prefetch(1), model=model())
    assert ([finding.code for finding in found.findings], found.notes) == (codes, ())


@pytest.mark.slow
def test_efficientnet_scales_its_own_pixels():
    base = keras.applications.EfficientNetB0(weights=None, include_top=False, pooling="avg")
    model = net(Input([32, 32, 3]), base)
    for pixels, codes in (PHOTOS, TWICE), (BYTES, []):
        found = kit.diagnose(rows(pixels.repeat(2, 1).repeat(2, 2)).prefetch(1), model=model)
        assert [finding.code for finding in found.findings] == codes


def ending(activation, loss, units=1):
    """A model that gives each pixel, or each row of a table, that many outputs."""
    return compiled(keras.Sequential([L.Dense(units, activation=activation)]), loss)


def with_heads(loss, nest=list, activation="sigmoid"):
    given = Input([4])
    heads = {"sold": L.Dense(1, activation, name="sold"), "size": L.Dense(1, name="size")}
    outputs = {name: head(given) for name, head in heads.items()}
    return compiled(keras.Model(given, outputs if nest is dict else list(outputs.values())), loss)


def soft_dice(y, p):
    return -2 * tf.reduce_sum(y * p) / (tf.reduce_sum(y) + tf.reduce_sum(p))


def masked(y, p):
    is_known = tf.cast(y != 255, tf.float32)
    return keras.losses.binary_crossentropy(y * is_known, p * is_known)


def contrastive(y, distance):
    return (1 - y) * distance**2 + y * tf.maximum(1 - distance, 0) ** 2


class AddsLoss(L.Dense):
    def call(self, inputs):
        outputs = super().call(inputs)
        self.add_loss(tf.reduce_mean(outputs**2))
        return outputs


def poisoned():
    model = net(Input([4]))
    model.set_weights([weight * np.nan for weight in model.get_weights()])
    return model


YES_NO, SHAPES, SIZES = CLASSES % 2, np.float32(MASKS[..., None] > 1), PHOTOS[:, 0, 0, 0] * 1e5
LOSSES = keras.losses
RANGE, LOGITS = "allow only 0 to 1", "takes them for probabilities"
# The inputs, the labels, the model, and words of its only mistake, if it has one.
COMPUTED = {
    "logits, sparse": (TABLE, CLASSES, lambda: ending(None, SPARSE, 3), LOGITS),
    "logits, one-hot": (TABLE, np.eye(3)[CLASSES], lambda: ending(None, ONE_HOT, 3), LOGITS),
    "logits that all lie near 0": (TABLE / 1e4, YES_NO, lambda: ending(None, "bce"), LOGITS),
    "relu, focal": (
        TABLE,
        YES_NO,
        lambda: ending("relu", LOSSES.BinaryFocalCrossentropy()),
        LOGITS,
    ),
    "logits, Dice": (PHOTOS, SHAPES, lambda: ending(None, "dice"), LOGITS),
    "logits in one head": (
        TABLE,
        (YES_NO, SIZES),
        lambda: with_heads(["bce", "mse"], activation=None),
        LOGITS,
    ),
    "softmax of one": (TABLE, SIZES % 1, lambda: ending("softmax", "mse"), "always 1"),
    "255, bce": (PHOTOS, SHAPES * 255, lambda: ending("sigmoid", "bce"), RANGE),
    "255, in a list": (PHOTOS, SHAPES * 255, lambda: ending("sigmoid", [BINARY]), RANGE),
    "255, Dice": (PHOTOS, SHAPES * 255, lambda: ending("sigmoid", "dice"), RANGE),
    "255, one's own Dice": (PHOTOS, SHAPES * 255, lambda: ending("sigmoid", soft_dice), RANGE),
    "-1, Tversky": (PHOTOS, SHAPES * 2 - 1, lambda: ending("sigmoid", "tversky"), RANGE),
    "bytes for an autoencoder": (PHOTOS, BYTES, lambda: ending("sigmoid", "mse", 3), RANGE),
    "1 and 2, from logits": (
        TABLE,
        YES_NO + 1,
        lambda: ending(None, LOSSES.BinaryCrossentropy(from_logits=True)),
        RANGE,
    ),
    "a late 2, in a dict": (
        TABLE,
        {"sold": at_the_end(YES_NO, 2), "size": SIZES},
        lambda: with_heads({"size": "mse", "sold": "bce"}, dict),
        "the label 'sold' from 0 to 2",
    ),
    "weights that are NaN": (TABLE, CLASSES, poisoned, "are NaN"),
    "a rounded output": (
        TABLE,
        SIZES,
        lambda: compiled(keras.Sequential([Input([4]), L.Dense(1, tf.round)]), "mse"),
        "no weight gets",
    ),
    "two heads in a list": (TABLE, (YES_NO, SIZES), lambda: with_heads(["bce", "mse"]), ""),
    "a saturated sigmoid": (abs(TABLE) * 1e6, YES_NO, lambda: ending("sigmoid", "bce"), ""),
    "255, masked": (PHOTOS, at_the_end(SHAPES, 255), lambda: ending("sigmoid", masked), ""),
    "255, divided by the loss": (
        PHOTOS,
        SHAPES * 255,
        lambda: ending("sigmoid", lambda y, p: LOSSES.dice(y / 255, p)),
        "",
    ),
    "hinge": (TABLE, YES_NO * 2 - 1, lambda: ending(None, "hinge"), ""),
    "categorical hinge": (
        TABLE,
        np.eye(3)[CLASSES],
        lambda: ending(None, "categorical_hinge", 3),
        "",
    ),
    "Poisson": (TABLE, TOKENS[:, 0], lambda: ending("exponential", "poisson"), ""),
    "cosine": (
        PHOTOS,
        TABLE[:, None, None] + 0 * SHAPES,
        lambda: ending(None, "cosine_similarity", 4),
        "",
    ),
    "contrastive": (TABLE, YES_NO, lambda: ending("softplus", contrastive), ""),
    "no bias": (
        TABLE / 1e4,
        SIZES,
        lambda: compiled(keras.Sequential([L.Dense(1, use_bias=False)]), "mse"),
        "",
    ),
    "only an added loss": (
        TABLE,
        SIZES,
        lambda: compiled(keras.Sequential([AddsLoss(1)]), None),
        "",
    ),
}


@pytest.mark.parametrize("name", COMPUTED)
def test_a_model_is_judged_by_what_it_computes(name):
    inputs, labels, model, words = COMPUTED[name]
    diagnosis = kit.diagnose(rows(inputs, labels), model=model())
    assert diagnosis.checked, diagnosis
    assert [words in f.message for f in diagnosis.mistakes] == [True] * bool(words), diagnosis


def test_a_shape_that_only_the_spec_lacks_is_a_mistake_just_if_this_keras_refuses_it():
    shapeless = rows().map(lambda x, y: (tf.numpy_function(np.abs, [x], tf.float32), y))
    try:
        fit(net(), shapeless)
        expected = []
    except ValueError:
        expected = ["model-input"]
    assert [f.code for f in kit.diagnose(shapeless, model=net()).mistakes] == expected


class OwnStep(keras.Sequential):
    def train_step(self, data):
        return {}


@pytest.mark.parametrize("reason", ["train_step", "jax", "failed"])
def test_a_model_that_could_not_be_tried_is_not_called_clean(reason, monkeypatch):
    model = compiled(OwnStep([L.Dense(3)])) if reason == "train_step" else net()
    if reason == "jax":
        monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    elif reason == "failed":
        monkeypatch.setattr(model_trial, "heads_of", lambda *_: 1 / 0)
    diagnosis = kit.diagnose(rows(), model=model)
    assert repr(diagnosis).startswith("Could not check the model.") and not diagnosis.checked
    assert reason in diagnosis.notes[0]
    with pytest.raises(AssertionError, match="leave out model="):
        diagnosis.assert_clean(allow_partial=True)


def test_bytes_that_wrap_inside_the_model():
    def taking(dtype):
        return net(
            Input([16, 16, 3], dtype=dtype), L.Lambda(lambda x: tf.cast(x - 128, "float32") / 128)
        )

    for dtype, codes in ("uint8", ["integer-overflow"]), ("float32", []):
        mistakes = kit.diagnose(rows(np.uint8(BYTES)), model=taking(dtype)).mistakes
        assert [finding.code for finding in mistakes] == codes


def test_the_validation_set_is_tried_too():
    validation = rows(TABLE[::-1] * 2, at_the_end(CLASSES, 7))
    (found,) = kit.diagnose(rows(), model=net(), validation=validation).mistakes
    assert found.code == "model-label" and "of the validation set" in found.message


@pytest.mark.parametrize("is_built", [True, False])
def test_the_model_trains_afterwards_as_if_it_had_never_been_tried(is_built):
    def history(tried):
        keras.utils.set_random_seed(0)
        first = [Input([16, 16, 3])] if is_built else []
        model = net(*first, L.BatchNormalization(), L.Dropout(0.5), metrics=["accuracy"])
        if tried:
            kit.diagnose(rows(PHOTOS), model=model)
            kit.diagnose(rows(PHOTOS[:, :8], np.eye(3)[CLASSES]), model=model)
            kit.profile(rows(PHOTOS), model=model, seconds=0.1)
        assert model.built == is_built and not model.optimizer.built
        logs = model.fit(rows(PHOTOS), verbose=0, shuffle=False).history
        if tried:
            kit.diagnose(rows(PHOTOS), model=model)
        state = [*model.variables, *model.optimizer.variables, *model.metrics_variables]
        return logs, [variable.numpy().tolist() for variable in state], random.random()

    try:
        assert history(tried=True) == history(tried=False)
    finally:
        tf.random.set_seed(None)


def test_a_model_must_be_compiled():
    for model in keras.Sequential([L.Dense(1)]), "model":
        with pytest.raises(kit.KitError, match="a Keras model that has been compiled"):
            kit.diagnose(rows(), model=model)
