"""The usual ways to read and write the same data, which `loading.py` measures the kit against."""

import json
from collections import defaultdict
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import polars as pl
import tensorflow as tf

AUTOTUNE = tf.data.AUTOTUNE
DIGIT_SPEC = {
    "image": tf.io.FixedLenFeature([], tf.string),
    "label": tf.io.FixedLenFeature([], tf.int64),
}
WHOLE, DECIMAL = (2, 9, 16, 23, 26, 32), (12, 14, 20, 21, 22, 25, 29, 30)
LISTS = (11, 12, 13, 14, 15, 24, 25, 31)


def _pipeline(lines, parse, batch_size: int, vectorised: bool) -> tf.data.Dataset:
    """Parse each record and then batch, or batch first as TensorFlow's guide advises."""
    if vectorised:
        return lines.batch(batch_size).map(parse, num_parallel_calls=AUTOTUNE).prefetch(AUTOTUNE)
    return lines.map(parse).ragged_batch(batch_size)


def digits_csv(path: Path, count: int, vectorised: bool) -> tf.data.Dataset:
    def parse(lines):
        label, *pixels = tf.io.decode_csv(lines, [[0]] * 785)
        image = tf.reshape(tf.stack(pixels, -1), [-1, 28, 28, 1] if vectorised else [28, 28, 1])
        return {"image": tf.cast(image, tf.uint8), "label": tf.cast(label, tf.int64)}

    lines = tf.data.TextLineDataset(path).skip(1).shuffle(count, seed=0)
    return _pipeline(lines, parse, 32, vectorised)


def digits_tfrecord(path: Path, count: int, vectorised: bool) -> tf.data.Dataset:
    def parse(records):
        parser = tf.io.parse_example if vectorised else tf.io.parse_single_example
        parsed = parser(records, DIGIT_SPEC)
        pixels = tf.io.decode_raw(parsed["image"], tf.uint8)
        image = tf.reshape(pixels, [-1, 28, 28, 1] if vectorised else [28, 28, 1])
        return {"image": image, "label": parsed["label"]}

    return _pipeline(tf.data.TFRecordDataset(path).shuffle(count, seed=0), parse, 32, vectorised)


def clicks(path: Path, vectorised: bool) -> tf.data.Dataset:
    types = dict.fromkeys(WHOLE, tf.int64) | dict.fromkeys(DECIMAL, tf.float32)
    defaults = [
        tf.zeros([], tf.string if i in LISTS else types.get(i, tf.string)) for i in range(33)
    ]

    def items(cells, dtype):
        if vectorised:
            values = tf.strings.split(cells, ",")
            values = tf.ragged.boolean_mask(values, values != "")
        else:  # one op, where tf.strings.split takes dozens for each cell
            values = tf.compat.v1.string_split([cells], ",").values
        return tf.strings.to_number(values, dtype) if dtype else values

    def parse(lines):
        cells = tf.io.decode_csv(lines, defaults, field_delim="|")
        return {
            f"column_{i}": items(cell, types.get(i)) if i in LISTS else cell
            for i, cell in enumerate(cells)
        }

    lines = tf.data.TextLineDataset(path)
    if vectorised:
        return _pipeline(lines, parse, 512, vectorised)
    return lines.map(parse, num_parallel_calls=8).padded_batch(512)


def pandas_digits(path: Path) -> tf.data.Dataset:
    table = pd.read_csv(path).to_numpy()
    images = table[:, 1:].astype(np.uint8).reshape(-1, 28, 28, 1)
    rows = tf.data.Dataset.from_tensor_slices({"image": images, "label": table[:, 0].astype(int)})
    return rows.shuffle(len(table), seed=0).batch(32)


def pandas_table(path: Path, batch_size: int) -> tf.data.Dataset:
    return tf.data.Dataset.from_tensor_slices(dict(pd.read_csv(path))).batch(batch_size)


def keras_photos(folder: Path, size: tuple[int, int]) -> tf.data.Dataset:
    return keras.utils.image_dataset_from_directory(
        folder, image_size=size, batch_size=32, shuffle=False, verbose=False
    )


def write_digits(source: Path, out: Path) -> None:
    table = pd.read_csv(source).to_numpy()
    with tf.io.TFRecordWriter(str(out)) as writer:
        for label, pixels in zip(table[:, 0], table[:, 1:].astype(np.uint8), strict=True):
            feature = {
                "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[pixels.tobytes()])),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            }
            example = tf.train.Example(features=tf.train.Features(feature=feature))
            writer.write(example.SerializeToString())


def pandas_json(path: Path, batch_size: int) -> tf.data.Dataset:
    table = pd.read_json(path, lines=True, precise_float=True)
    return tf.data.Dataset.from_tensor_slices(dict(table)).batch(batch_size)


def polars_table(path: Path, batch_size: int) -> tf.data.Dataset:
    table = pl.read_csv(path)
    columns = {column.name: tf.constant(column.to_numpy()) for column in table}
    rows = tf.data.Dataset.range(len(table)).shuffle(len(table), seed=0).batch(batch_size)
    return rows.map(lambda own: {name: tf.gather(one, own) for name, one in columns.items()})


def table_tfrecord(path: Path, spec: dict, batch_size: int) -> tf.data.Dataset:
    records = tf.data.TFRecordDataset(path)
    return _pipeline(records, lambda batch: tf.io.parse_example(batch, spec), batch_size, True)


def keras_texts(folder: Path) -> tf.data.Dataset:
    return keras.utils.text_dataset_from_directory(folder, shuffle=False, verbose=False)


def write_photos(folder: Path, out: Path) -> None:
    """Each JPEG is decoded to check it, and its bytes are written."""
    with tf.io.TFRecordWriter(str(out)) as writer:
        for label, inner in enumerate(sorted(folder.iterdir())):
            for path in sorted(inner.iterdir()):
                data = path.read_bytes()
                tf.io.decode_jpeg(data)
                feature = {
                    "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[data])),
                    "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
                }
                example = tf.train.Example(features=tf.train.Features(feature=feature))
                writer.write(example.SerializeToString())


def photos_tfrecord(path: Path, size: tuple[int, int]) -> tf.data.Dataset:
    def parse(record):
        row = tf.io.parse_single_example(record, DIGIT_SPEC)
        return tf.image.resize(tf.io.decode_jpeg(row["image"], 3), size), row["label"]

    return tf.data.TFRecordDataset(path).map(parse, AUTOTUNE).batch(32).prefetch(AUTOTUNE)


def keras_sounds(folder: Path) -> tf.data.Dataset:
    return keras.utils.audio_dataset_from_directory(
        folder, output_sequence_length=16_000, shuffle=False, verbose=False
    )


def _photo(path: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), 3), size)


def masks(folder: Path, size: tuple[int, int]) -> tf.data.Dataset:
    def load(image, mask):
        ids = tf.io.decode_png(tf.io.read_file(mask), 1)
        return _photo(image, size), tf.image.resize(ids, size, "nearest")

    files = tuple(sorted(map(str, (folder / name).iterdir())) for name in ("images", "masks"))
    pairs = tf.data.Dataset.from_tensor_slices(files).map(load, AUTOTUNE)
    return pairs.batch(32).prefetch(AUTOTUNE)


def coco(folder: Path, size: tuple[int, int]) -> tf.data.Dataset:
    described = json.loads((folder / "boxes.json").read_text())
    boxes, labels = defaultdict(list), defaultdict(list)
    for annotation in described["annotations"]:
        left, top, width, height = annotation["bbox"]
        edges = [top / 240, left / 320, (top + height) / 240, (left + width) / 320]
        boxes[annotation["image_id"]].append(edges)
        labels[annotation["image_id"]].append(annotation["category_id"])
    ids = [image["id"] for image in described["images"]]
    rows = {
        "image": [str(folder / image["file_name"]) for image in described["images"]],
        "boxes": tf.ragged.constant([boxes[number] for number in ids], ragged_rank=1),
        "box_labels": tf.ragged.constant([labels[number] for number in ids]),
    }
    dataset = tf.data.Dataset.from_tensor_slices(rows)
    dataset = dataset.map(lambda row: row | {"image": _photo(row["image"], size)}, AUTOTUNE)
    return dataset.ragged_batch(32).prefetch(AUTOTUNE)


def pandas_parquet(path: Path, batch_size: int) -> tf.data.Dataset:
    return tf.data.Dataset.from_tensor_slices(dict(pd.read_parquet(path))).batch(batch_size)


def hugging_face(path: Path) -> tf.data.Dataset:
    table = pd.read_parquet(path)
    rows = ([image["bytes"] for image in table["image"]], table["label"])
    dataset = tf.data.Dataset.from_tensor_slices(rows)
    dataset = dataset.map(
        lambda data, label: (tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE"), label),
        AUTOTUNE,
    )
    return dataset.batch(32).prefetch(AUTOTUNE)


def npz(path: Path) -> tf.data.Dataset:
    with np.load(path) as arrays:
        rows = {"image": arrays["x"][..., None], "label": arrays["y"]}
    return tf.data.Dataset.from_tensor_slices(rows).shuffle(len(rows["label"]), seed=0).batch(32)
