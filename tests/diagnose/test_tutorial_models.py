"""Sound programs of kinds that TensorFlow's and Keras's tutorials teach, on synthetic data.

Each has a model, output, loss or arithmetic that looks like a mistake, and each must get none.
A program returns its training set, its validation set or None, and its compiled model.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import Input, layers, losses, ops

import tfdata_kit as kit

AUTOTUNE, slices = tf.data.AUTOTUNE, tf.data.Dataset.from_tensor_slices
SPARSE_LOGITS = losses.SparseCategoricalCrossentropy(from_logits=True)
COUNT = 96
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def slow_program(function):
    PROGRAMS.append(pytest.param(function, marks=pytest.mark.slow))
    return function


def photos(rng, side=16, channels=3):
    return rng.integers(0, 256, (COUNT, side, side, channels), np.uint8)


def floats(rng, *shape):
    return rng.normal(size=(COUNT, *shape)).astype(np.float32)


def split(*arrays, augment=None):
    whole = slices(arrays)
    train = whole.skip(32).shuffle(COUNT)
    if augment:
        train = train.map(augment, num_parallel_calls=AUTOTUNE)
    return train.batch(16).prefetch(AUTOTUNE), whole.take(32).batch(16)


def both(sets, function):
    return [dataset.map(function) for dataset in sets]


def compiled(model, loss, **options):
    model = keras.Sequential(model) if isinstance(model, list) else model
    model.compile(optimizer="adam", loss=loss, **options)
    return model


@program
def image_classification_with_augmentation_layers(rng):
    stack = [
        Input([16, 16, 3]),
        layers.RandomFlip("horizontal"),
        layers.RandomBrightness(0.3),
        layers.RandomContrast(0.3),
        layers.Rescaling(1 / 255),
        layers.Conv2D(4, 3, activation="relu"),
        layers.Dropout(0.2),
        layers.Flatten(),
        layers.Dense(5),
    ]
    return *split(photos(rng), rng.integers(0, 5, COUNT)), compiled(stack, SPARSE_LOGITS)


@program
def transfer_learning_with_a_frozen_base(rng):
    base = keras.Sequential([layers.Conv2D(4, 3), layers.BatchNormalization()], trainable=False)
    image = Input([16, 16, 3])
    features = base(keras.applications.mobilenet_v2.preprocess_input(image), training=False)
    logit = layers.Dense(1)(layers.GlobalAveragePooling2D()(features))
    loss, metrics = losses.BinaryCrossentropy(from_logits=True), [keras.metrics.BinaryAccuracy()]
    model = compiled(keras.Model(image, logit), loss, metrics=metrics)
    return *split(photos(rng), rng.integers(0, 2, COUNT)), model


@program
def augmentation_of_bytes_with_tf_image(rng):
    def augment(image, label):
        image = tf.image.random_crop(tf.image.resize_with_crop_or_pad(image, 20, 20), [16, 16, 3])
        image = tf.image.random_saturation(tf.image.random_brightness(image, 0.4), 0.5, 2)
        return tf.where(image < 200, image, 255 - image), label

    sets = split(photos(rng), rng.integers(0, 3, COUNT), augment=augment)
    preprocess = keras.applications.resnet50.preprocess_input
    sets = both(sets, lambda image, label: (preprocess(tf.cast(image, tf.float32)), label))
    stack = [layers.Flatten(), layers.Dense(3, activation="softmax")]
    return *sets, compiled(stack, "sparse_categorical_crossentropy")


@program
def segmentation_with_pixel_weights(rng):
    trimaps = rng.integers(1, 4, (COUNT, 4, 4, 1), np.uint8).repeat(4, 1).repeat(4, 2)

    def weigh(image, trimap):
        mask = trimap - 1
        return image / 255, mask, tf.gather([0.4, 0.4, 0.2], tf.cast(mask, tf.int32))

    model = compiled([layers.Conv2D(3, 1)], SPARSE_LOGITS, weighted_metrics=["accuracy"])
    return *both(split(photos(rng), trimaps), weigh), model


@program
def regression_on_normalised_columns(rng):
    table = floats(rng, 6) * [1, 800, 40, 3, 1, 1] + [5, 3000, 100, 15, 76, 0]
    normalize = layers.Normalization()
    normalize.adapt(table[32:])
    stack = [normalize, layers.Dense(8, activation="relu"), layers.Dense(1)]
    return *split(table, rng.uniform(9, 46, COUNT)), compiled(stack, "mean_absolute_error")


@program
def fraud_with_a_biased_sigmoid(rng):
    rare = keras.initializers.Constant(-6.4)
    stack = [layers.Dropout(0.5), layers.Dense(1, activation="sigmoid", bias_initializer=rare)]
    metrics = [keras.metrics.Precision(), keras.metrics.AUC(curve="PR")]
    model = compiled(stack, losses.BinaryCrossentropy(), metrics=metrics)
    return *split(floats(rng, 8), np.float32(np.arange(COUNT) % 16 == 5)[:, None]), model


@program
def sentiment_from_raw_text(rng):
    reviews = [" ".join(f"word{n}" for n in rng.integers(0, 40, 7)) for _ in range(COUNT)]
    vectorize = layers.TextVectorization(max_tokens=50, output_sequence_length=8)
    vectorize.adapt(reviews[32:])
    stack = [vectorize, layers.Embedding(50, 4), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    model = compiled([*stack, layers.Activation("sigmoid")], "binary_crossentropy")
    return *split(reviews, rng.integers(0, 2, COUNT)), model


@program
def several_topics_for_each_text(rng):
    topics = np.float32(rng.random((COUNT, 6)) < 0.3)
    stack = [layers.Dense(8, activation="relu"), layers.Dense(6, activation="sigmoid")]
    model = compiled(stack, "binary_crossentropy", metrics=["binary_accuracy"])
    return *split(abs(floats(rng, 30)), topics), model


@program
def tickets_with_two_inputs_and_two_outputs(rng):
    title, tags = Input([None], dtype="int64", name="title"), Input([4], name="tags")
    words = layers.GlobalAveragePooling1D()(layers.Embedding(30, 4)(title))
    features = layers.concatenate([words, tags])
    outputs = [layers.Dense(1, name="priority")(features), layers.Dense(4, name="team")(features)]
    loss = {
        "priority": losses.BinaryCrossentropy(from_logits=True),
        "team": losses.CategoricalCrossentropy(from_logits=True),
    }
    model = keras.Model({"title": title, "tags": tags}, outputs)
    inputs = {"title": rng.integers(0, 30, (COUNT, 5)), "tags": floats(rng, 4)}
    labels = {"priority": rng.random((COUNT, 1)), "team": np.eye(4)[rng.integers(0, 4, COUNT)]}
    return *split(inputs, labels), compiled(model, loss, loss_weights={"priority": 1, "team": 0.2})


@program
def siamese_pairs_with_a_contrastive_loss(rng):
    def contrastive(is_different, distance):
        margin = ops.square(ops.maximum(1 - distance, 0))
        return ops.mean((1 - is_different) * ops.square(distance) + is_different * margin)

    left, right, tower = Input([10]), Input([10]), layers.Dense(4, activation="tanh")
    squares = ops.sum(ops.square(tower(left) - tower(right)), axis=1, keepdims=True)
    model = keras.Model((left, right), ops.sqrt(ops.maximum(squares, 1e-7)))
    pairs = floats(rng, 10), floats(rng, 10)
    return *split(pairs, np.float32(rng.integers(0, 2, COUNT))), compiled(model, contrastive)


@program
def ratings_from_two_embeddings(rng):
    ids = Input([2], dtype="int64")
    user, film = layers.Embedding(40, 4)(ids[:, 0]), layers.Embedding(40, 4)(ids[:, 1])
    model = keras.Model(ids, ops.sigmoid(ops.sum(user * film, axis=1, keepdims=True)))
    ratings = rng.integers(0, 10, COUNT) / 9
    return *split(rng.integers(0, 40, (COUNT, 2)), ratings), compiled(model, "binary_crossentropy")


class CtcLoss(layers.Layer):
    def call(self, labels, logits):
        lengths = [ops.full(ops.shape(x)[:1], x.shape[1], "int32") for x in (labels, logits)]
        self.add_loss(ops.mean(ops.ctc_loss(labels, logits, *lengths)))
        return logits


@slow_program
def captchas_with_the_loss_in_a_layer(rng):
    image, text = Input([16, 16, 1], name="image"), Input([3], dtype="int32", name="text")
    logits = layers.Dense(9)(layers.Reshape([16, 16])(image))
    model = compiled(keras.Model({"image": image, "text": text}, CtcLoss()(text, logits)), None)
    rows = {"image": photos(rng, channels=1) / 255, "text": rng.integers(1, 9, (COUNT, 3))}
    return slices(rows).shuffle(COUNT).batch(16), None, model


@program
def entity_tags_with_a_masked_loss(rng):
    def masked_loss(tags, probabilities):
        is_token = ops.cast(tags > 0, "float32")
        loss = losses.sparse_categorical_crossentropy(tags, probabilities)
        return ops.sum(loss * is_token) / ops.sum(is_token)

    lengths = rng.integers(3, 9, COUNT)
    tokens, tags = (tf.ragged.constant([rng.integers(1, n, k) for k in lengths]) for n in (50, 6))
    sentences = slices((tokens, tags)).map(lambda x, y: (x, y)).shuffle(COUNT).padded_batch(16)
    stack = [layers.Embedding(50, 4), layers.Dense(6, activation="softmax")]
    return sentences, None, compiled(stack, masked_loss)


@program
def super_resolution_of_bytes(rng):
    def shrink(image, _):
        return tf.cast(tf.image.resize(image, (8, 8), "area"), tf.uint8), image

    stack = [layers.Rescaling(1 / 255), layers.UpSampling2D(), layers.Conv2D(3, 3, padding="same")]
    return *both(split(photos(rng), np.zeros(COUNT)), shrink), compiled(stack, "mae")


@program
def anomalies_by_reconstruction(rng):
    beats = floats(rng, 140).cumsum(axis=1)
    beats = (beats - beats[32:].min()) / np.ptp(beats[32:])  # validation may fall a little outside
    stack = [layers.Dense(8, activation="relu"), layers.Dense(140, activation="sigmoid")]
    return *split(beats, beats), compiled(stack, "mae")


@program
def keypoints_as_fractions(rng):
    stack = [layers.Rescaling(1 / 127.5, -1), layers.SeparableConv2D(8, 16, activation="sigmoid")]
    return *split(photos(rng), rng.random((COUNT, 1, 1, 8))), compiled(stack, "mse")


@program
def smoothed_labels_in_mixed_precision(rng):
    stack = [
        layers.Rescaling(1 / 255, dtype="mixed_bfloat16"),
        layers.Flatten(dtype="mixed_bfloat16"),
        layers.Dense(4, dtype="mixed_bfloat16"),
        layers.Activation("softmax", dtype="float32"),
    ]
    model = compiled(stack, losses.CategoricalCrossentropy(label_smoothing=0.1), jit_compile=True)
    return *split(photos(rng), np.eye(4)[rng.integers(0, 4, COUNT)]), model


@program
def nodes_with_a_log_softmax(rng):
    stack = [layers.BatchNormalization(), layers.Dense(7, activation="log_softmax")]
    return *split(floats(rng, 20), rng.integers(0, 7, COUNT)), compiled(stack, SPARSE_LOGITS)


@program
def a_mean_and_a_variance_for_each_target(rng):
    def negative_log_likelihood(target, outputs):
        mean, variance = outputs[:, :1], ops.softplus(outputs[:, 1:])
        return ops.log(variance) + ops.square(ops.reshape(target, (-1, 1)) - mean) / variance

    model = compiled([layers.Dense(2)], negative_log_likelihood)
    return *split(floats(rng, 11), rng.uniform(3, 9, COUNT)), model


@slow_program
def a_transformer_with_a_learning_rate_schedule(rng):
    tokens = Input([None], dtype="int64")
    embedded = layers.Embedding(40, 8, mask_zero=True)(tokens)
    attended = layers.MultiHeadAttention(2, 4)(embedded, embedded, use_causal_mask=True)
    model = keras.Model(tokens, layers.Dense(40)(layers.LayerNormalization()(embedded + attended)))
    schedule = keras.optimizers.schedules.CosineDecay(1e-3, 100, warmup_steps=10)
    model.compile(optimizer=keras.optimizers.AdamW(schedule), loss=[SPARSE_LOGITS])
    text = rng.integers(1, 40, (COUNT, 11))
    return *split(text[:, :-1], text[:, 1:]), model


@program
def a_distilled_distribution(rng):
    soft_labels = rng.dirichlet(np.ones(5), COUNT)
    model = compiled([layers.Dense(5, activation="softmax")], losses.KLDivergence())
    return *split(floats(rng, 12), soft_labels), model


@program
def a_focal_loss_from_logits(rng):
    masks = np.float32(rng.random((COUNT, 4, 4, 1)) < 0.2).repeat(4, 1).repeat(4, 2)
    stack = [layers.Rescaling(1 / 255), layers.Conv2D(1, 3, padding="same")]
    return *split(photos(rng), masks), compiled(
        stack, losses.BinaryFocalCrossentropy(from_logits=True)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("build", PROGRAMS)
def test_a_sound_tutorial_gets_no_mistake(build):
    train, validation, model = build(np.random.default_rng(0))
    diagnosis = kit.diagnose(train, model=model, validation=validation)
    diagnosis.assert_clean()
    assert not [note for note in diagnosis.notes if "failed" in note]
