"""Sound pipelines of kinds that TensorFlow's and Keras's tutorials teach, on synthetic data.

Each is here because it looks like one of the mistakes, and each must get none.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit

D, AUTO = tf.data.Dataset, tf.data.AUTOTUNE
slices, L, Input = D.from_tensor_slices, keras.layers, keras.Input


def segmentation(rng, _):
    """An image and its mask go through two layers with one seed, and are resized differently."""
    masks = rng.integers(1, 4, (40, 5, 5, 1), np.uint8).repeat(8, 1).repeat(8, 2)
    photos = (masks * 60 + rng.integers(0, 60, (40, 40, 40, 3))).astype(np.uint8)
    flips = [keras.layers.RandomFlip("horizontal", seed=7) for _ in range(2)]

    def prepare(row):
        mask = tf.image.resize(row["segmentation_mask"], (32, 32), "nearest") - 1
        return tf.image.resize(row["image"], (32, 32)) / 255, mask

    pets = slices({"image": photos, "segmentation_mask": masks}).map(prepare, AUTO)
    train = pets.take(32).cache().shuffle(1000).batch(8).repeat()
    return train.map(lambda x, y: (flips[0](x), flips[1](y))), pets.skip(32).batch(8)


def paired_translation_of_images(rng, _):
    """A label map and a photograph are enlarged, cropped as a stack and mirrored by one draw."""
    maps = rng.integers(0, 5, (20, 4, 4, 1)).repeat(8, 1).repeat(8, 2).repeat(3, 3) * 60.0
    photos = rng.uniform(0, 255, (20, 32, 32, 3))

    def jitter(source, target):
        both = tf.image.resize(tf.stack([source, target]), (36, 36), "nearest")
        both = tf.image.random_crop(both, (2, 32, 32, 3))
        both = tf.cond(tf.random.uniform([]) < 0.5, lambda: both[:, :, ::-1], lambda: both)
        return both[0] / 127.5 - 1, both[1] / 127.5 - 1

    pairs = slices((np.float32(photos), np.float32(maps)))
    held_out = pairs.skip(16).map(lambda x, y: (x / 127.5 - 1, y / 127.5 - 1))
    return pairs.take(16).map(jitter, AUTO).shuffle(400).batch(1), held_out.batch(1)


def mixup(rng, _):
    """Two shuffles of one set are zipped on purpose, and training's labels are soft."""
    photos = rng.random((300, 12, 12, 1), np.float32)
    labelled = slices((photos, np.eye(10, dtype="f4")[rng.integers(0, 10, 300)]))

    def blend(one, other):
        share = tf.random.uniform([tf.shape(one[0])[0], 1])
        images = share[..., None, None] * one[0] + (1 - share[..., None, None]) * other[0]
        return images, share * one[1] + (1 - share) * other[1]

    streams = [labelled.take(240).shuffle(1000).batch(16) for _ in range(2)]
    return D.zip(*streams).map(blend, AUTO), labelled.skip(240).batch(16)


def next_character(rng, _):
    """A text is cut into windows by batch, which are shuffled and batched again."""
    windows = slices(rng.integers(0, 40, 4000)).batch(21, drop_remainder=True)
    examples = windows.map(lambda window: (window[:-1], window[1:]))
    return examples.shuffle(10_000).batch(16, drop_remainder=True).prefetch(AUTO), None


def skip_grams(rng, _):
    """The true context always comes first among the candidates, so every label is the same."""
    words, candidates = rng.integers(1, 500, 300), rng.integers(1, 500, (300, 5))
    first_is_true = np.tile([1, 0, 0, 0, 0], (300, 1))
    return slices(((words, candidates), first_is_true)).shuffle(1000).batch(32), None


def forecasting(rng, _):
    """Past values of the target are inputs, the split is by time, and the series drifts."""
    hours = np.arange(900)
    series = np.c_[np.sin(hours / 4) + hours / 300, np.cos(hours / 4), hours % 24]
    series = series + rng.normal(0, 0.05, series.shape)
    series = np.float32((series - series[:700].mean(axis=0)) / series[:700].std(axis=0))

    def windows(part):
        cut = keras.utils.timeseries_dataset_from_array(part, None, 7, shuffle=True, batch_size=32)
        return cut.map(lambda window: (window[:, :6], window[:, 6:, :1]))

    return windows(series[:700]), windows(series[700:])


def oversampling(rng, _):
    """Training draws evenly from one endless dataset for each class, and validation does not."""
    payments, is_fraud = rng.normal(size=(2000, 8)).astype("f4"), rng.random(2000) < 0.02
    rows, labels = payments[:1800], is_fraud[:1800]
    by_class = [slices((rows[labels == c], labels[labels == c])) for c in (False, True)]
    balanced = D.sample_from_datasets([part.shuffle(10**5).repeat() for part in by_class])
    return balanced.batch(64).prefetch(2), slices((payments[1800:], is_fraud[1800:])).batch(64)


def spoken_commands(rng, folder):
    """Keras shuffles and batches the sounds, and their spectrograms are cached and reordered."""
    for n in range(40):
        sound = np.sin(np.arange(800) * (1 + n % 2) / 9) * rng.uniform(0.05, 0.9)
        wav = tf.audio.encode_wav(np.float32(sound[:, None]), 8000)
        tf.io.write_file(str(folder / ("yes", "no")[n % 2] / f"{n}.wav"), wav)
    sets = keras.utils.audio_dataset_from_directory(
        folder,
        batch_size=4,
        validation_split=0.3,
        subset="both",
        seed=0,
        output_sequence_length=800,
    )

    def spectrogram(sound, label):
        return tf.abs(tf.signal.stft(sound[..., 0], 63, 32))[..., None], label

    train, held_out = (part.map(spectrogram, AUTO) for part in sets)
    return train.cache().shuffle(1000).prefetch(AUTO), held_out.shard(2, 1).cache()


def detection(rng, _):
    """Boxes are padded with almost nothing and their classes with -1, beside images of any size."""

    def scene(n):
        count = tf.cast(n % 4, tf.int32) + 1
        corners = tf.random.stateless_uniform([count, 2], [n, 0], 2, 12)
        boxes = tf.concat([corners, corners + 9], axis=1)
        photo = tf.random.stateless_uniform([24 + count, 32, 3], [n, 1], -120, 130)
        return photo, boxes, tf.range(count)

    def batches(scenes):
        return scenes.padded_batch(4, padding_values=(0.0, 1e-8, -1), drop_remainder=True)

    return batches(D.range(40).map(scene).shuffle(32)), batches(D.range(40, 52).map(scene))


def translation(rng, _):
    """The decoder's input is the label moved by one token, and each batch has its own length."""
    sentences = [
        tf.ragged.constant([rng.integers(1, 99, rng.integers(3, 12)) for _ in range(200)])
        for _ in range(2)
    ]

    def teacher_forcing(source, target):
        return (source.to_tensor(), target[:, :-1].to_tensor()), target[:, 1:].to_tensor()

    pairs = slices(tuple(sentences))
    parts = pairs.take(160).shuffle(20_000), pairs.skip(160)
    return [part.batch(16).map(teacher_forcing, AUTO).prefetch(AUTO) for part in parts]


def structured_data(rng, _):
    """A dict of columns of all sizes, with a target that was derived from one and then removed."""
    speed = rng.integers(0, 5, 400)
    table = {
        "age": rng.integers(0, 200, (400, 1)),
        "fee": np.float32(rng.lognormal(1, 2, (400, 1)) * (rng.random((400, 1)) < 0.2)),
        "kind": rng.choice(["cat", "dog"], (400, 1)),
    }
    pets = slices((table, np.int64(speed < 4)))
    return pets.take(320).shuffle(320).batch(32), pets.skip(320).shuffle(80).batch(32)


def denoising(rng, _):
    """The target is the input without its noise, and looks like a mask of a few grey levels."""
    shapes = rng.integers(0, 3, (120, 4, 4, 1)).repeat(7, 1).repeat(7, 2).astype("f4") / 2

    def noisy(image):
        return tf.clip_by_value(image + 0.4 * tf.random.normal([28, 28, 1]), 0, 1), image

    clean = slices(shapes)
    return clean.take(100).shuffle(100).map(noisy).batch(8), clean.skip(100).map(noisy).batch(8)


def stack(loss, *layers, metrics=None):
    model = keras.Sequential(layers)
    model.compile("adam", loss, metrics=metrics)
    return model


def wired(loss, inputs, wire):
    model = keras.Model(inputs, wire(inputs))
    model.compile("adam", loss)
    return model


def word_pairs(given):
    target, context = L.Embedding(500, 4)(given[0]), L.Embedding(500, 4)(given[1])
    return keras.ops.einsum("be,bce->bc", target, context)


def encoder_decoder(given):
    source, target = (L.Embedding(99, 4, mask_zero=True)(tokens) for tokens in given)
    return L.Dense(99)(L.GRU(4, return_sequences=True)(target, initial_state=L.GRU(4)(source)))


def columns(given):
    kind = L.StringLookup(vocabulary=["cat", "dog"], output_mode="one_hot")(given["kind"])
    age = L.Normalization(mean=100, variance=3000)(given["age"])
    return L.Dense(1)(L.concatenate([age, given["fee"], kind]))


class Detector(keras.Model):
    """It unpacks the image, boxes and classes itself."""

    def train_step(self, data):
        raise NotImplementedError


def detector():
    model = Detector()
    model.compile("adam")
    return model


LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
MODELS = {
    segmentation: lambda: stack(LOGITS, Input([32, 32, 3]), L.Conv2D(3, 1), metrics=["accuracy"]),
    paired_translation_of_images: lambda: stack("mae", L.Conv2D(3, 1, activation="tanh")),
    mixup: lambda: stack("categorical_crossentropy", L.Flatten(), L.Dense(10, "softmax")),
    next_character: lambda: stack(
        LOGITS, L.Embedding(40, 4), L.GRU(4, return_sequences=True), L.Dense(40)
    ),
    skip_grams: lambda: wired(
        keras.losses.CategoricalCrossentropy(from_logits=True),
        (Input([], dtype="int64"), Input([5], dtype="int64")),
        word_pairs,
    ),
    forecasting: lambda: stack("mse", L.LSTM(4), L.Dense(1), L.Reshape([1, 1]), metrics=["mae"]),
    oversampling: lambda: stack(
        "binary_crossentropy", L.Dense(1, "sigmoid"), metrics=[keras.metrics.AUC()]
    ),
    spoken_commands: lambda: stack(
        LOGITS, L.Resizing(8, 8), L.Conv2D(2, 3), L.Flatten(), L.Dense(2)
    ),
    detection: detector,
    translation: lambda: wired(
        LOGITS, tuple(Input([None], dtype="int64") for _ in "ab"), encoder_decoder
    ),
    structured_data: lambda: wired(
        keras.losses.BinaryCrossentropy(from_logits=True),
        {
            "age": Input([1], name="age"),
            "fee": Input([1], name="fee"),
            "kind": Input([1], dtype="string", name="kind"),
        },
        columns,
    ),
    denoising: lambda: stack("binary_crossentropy", L.Conv2D(1, 1, activation="sigmoid")),
}


@pytest.mark.slow
@pytest.mark.parametrize("build", MODELS)
def test_a_sound_public_pipeline_gets_no_mistake(build, tmp_path):
    train, validation = build(np.random.default_rng(0), tmp_path)
    for model in None, MODELS[build]():
        found = kit.diagnose(train, model=model, validation=validation)
        assert not found.mistakes, found
        assert found.checked == (not isinstance(model, Detector))
        assert not [note for note in found.notes if "failed" in note]
