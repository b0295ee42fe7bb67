"""`kit.load` and `kit.convert` against the usual recipes, and at ten times the size."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tensorflow as tf

import tfdata_kit as kit

from . import recipes
from .inputs import (
    customers,
    measurements,
    photos,
    photos_with_masks,
    repeated,
    review_files,
    review_table,
    sounds,
    with_points,
)
from .timing import Row, medians

DIGITS, CLICKS, CUSTOMERS, PHOTOS = 42_000, 60_000, 200_000, 3000
PANDAS = "pd.read_csv and from_tensor_slices"


def drain(dataset: tf.data.Dataset, epochs: int = 1) -> list[object]:
    """Read to the last batch, and return the iterators so that they can be dropped off the clock.

    Dropping one may wait for TensorFlow's autotuner to wake, which can double either side's time.
    """
    iterators = []
    for _ in range(epochs):
        iterators.append(iter(dataset))
        for _ in iterators[-1]:
            pass
    return iterators


def digits_of(dataset: tf.data.Dataset) -> list[tuple[int, bytes]]:
    batches = dataset.as_numpy_iterator()
    pairs = (pair for batch in batches for pair in zip(batch["label"], batch["image"], strict=True))
    return sorted((int(label), image.tobytes()) for label, image in pairs)


def same_digits(ours, theirs) -> bool:
    return digits_of(ours) == digits_of(theirs)


def same_columns(ours, theirs) -> bool:
    """Equal but for padding, and for the float64 in which pandas holds every decimal."""

    def same(mine, other) -> bool:
        if isinstance(mine, tf.RaggedTensor):
            mine = mine.to_tensor()
            other = other.to_tensor() if isinstance(other, tf.RaggedTensor) else other
        other = tf.cast(other, mine.dtype) if other.dtype.is_floating else other
        return np.array_equal(mine, other)

    pairs = zip(ours, theirs, strict=True)
    return all(a.keys() == b.keys() and all(same(a[n], b[n]) for n in a) for a, b in pairs)


def same_rows(ours, theirs) -> bool:
    """In any order. Decimals are compared as float32."""

    def rows(dataset) -> list[tuple]:
        table = next(dataset.rebatch(CUSTOMERS).as_numpy_iterator())
        columns = [table[name] for name in sorted(table)]
        narrowed = [cells.astype("f") if cells.dtype.kind == "f" else cells for cells in columns]
        return sorted(zip(*(cells.tolist() for cells in narrowed), strict=True))

    return rows(ours) == rows(theirs)


def same_photos(ours, theirs) -> bool:
    """Keras samples the image where the kit averages it, so single pixels differ a little."""
    return all(
        np.array_equal(batch["label"], labels)
        and np.abs(batch["image"].numpy() - images).mean() < 8
        for batch, (images, labels) in zip(ours, theirs, strict=True)
    )


def compare(work, same, ours, others, rounds=5, epochs=1) -> Iterator[Row]:
    """`others` has a name, a function and a target for each rival. A function gives a dataset."""
    for name, theirs, _ in others:
        assert same(ours(), theirs()), f"{work}: the values of {name} differ"
    spent = []
    sides = [ours, *(theirs for _, theirs, _ in others)]
    base, *seconds = medians(
        *(lambda s=s: spent.append(drain(s(), epochs)) for s in sides), rounds=rounds
    )
    spent.clear()
    for (name, _, target), taken in zip(others, seconds, strict=True):
        yield Row(work if epochs == 1 else f"{work}, {epochs} epochs", name, taken / base, target)


def over_epochs(work, same, ours, name, theirs, first, five) -> Iterator[Row]:
    yield from compare(work, same, ours, [(name, theirs, first)])
    yield from compare(work, same, ours, [(name, theirs, five)], rounds=3, epochs=5)


def digits(scratch: Path) -> Iterator[Row]:
    csv = repeated("train.csv", DIGITS, scratch / "digits.csv")
    yield from compare(
        "42,000-digit CSV to shuffled batches of 32",
        same_digits,
        lambda: kit.load(csv, batch_size=32, shuffle=True, seed=0),
        [
            (PANDAS, lambda: recipes.pandas_digits(csv), 3),
            ("batched decode_csv", lambda: recipes.digits_csv(csv, DIGITS, vectorised=True), 2.5),
            ("per-record decode_csv", lambda: recipes.digits_csv(csv, DIGITS, False), 20),
        ],
    )
    points = with_points(csv, scratch / "points.csv")
    yield from compare(
        "The same digits written as 7.0",
        same_digits,
        lambda: kit.load(points, batch_size=32, shuffle=True, seed=0),
        [(PANDAS, lambda: recipes.pandas_digits(points), 1.2)],
    )

    folder, usual = scratch / "converted", scratch / "usual.tfrecord"
    ours, theirs = medians(
        lambda: (shutil.rmtree(folder, ignore_errors=True), kit.convert(csv, folder)),
        lambda: recipes.write_digits(csv, usual),
        rounds=5,
    )
    (shard,) = folder.glob("*.tfrecord")
    written = [digits_of(recipes.digits_tfrecord(path, 1, True)) for path in (shard, usual)]
    assert written[0] == written[1], "the converted values differ"
    yield Row("42,000-digit CSV to TFRecord", "pandas and an Example loop", theirs / ours, 2.5)

    shares = {"train": 0.8, "val": 0.2}
    ours, theirs = medians(
        lambda: kit.convert(csv, scratch / "dealt", splits=shares, overwrite=True),
        lambda: recipes.write_digits(csv, usual),
    )
    yield Row("The same, with splits=", "that loop, which makes no splits", theirs / ours, None)

    loaded = kit.load(folder, batch_size=32, shuffle=True, seed=0)
    singly, batched = (recipes.digits_tfrecord(shard, DIGITS, way) for way in (False, True))
    yield from compare(
        "42,000 digits from TFRecord to shuffled batches of 32, per epoch",
        same_digits,
        lambda: loaded,
        [
            ("parse_single_example", lambda: singly, 2.5),
            ("batched parse_example", lambda: batched, 1),
        ],
        rounds=7,
    )


def tables(scratch: Path) -> Iterator[Row]:
    narrow = customers(CUSTOMERS, scratch / "customers.csv")
    yield from compare(
        "200,000 rows of 15 columns to batches of 256",
        same_columns,
        lambda: kit.load(narrow, batch_size=256),
        [(PANDAS, lambda: recipes.pandas_table(narrow, 256), 2)],
    )
    yield from compare(
        "200,000 rows of 15 columns to shuffled batches of 256",
        same_rows,
        lambda: kit.load(narrow, batch_size=256, shuffle=True, seed=0),
        [
            (
                "pl.read_csv, shuffled indices and tf.gather",
                lambda: recipes.polars_table(narrow, 256),
                1.2,
            )
        ],
    )
    lines = scratch / "customers.jsonl"
    pd.read_csv(narrow).to_json(lines, orient="records", lines=True)
    yield from compare(
        "Those rows as JSON lines",
        same_columns,
        lambda: kit.load(lines, batch_size=256),
        [("pd.read_json and from_tensor_slices", lambda: recipes.pandas_json(lines, 256), 3)],
    )
    (shard,) = kit.convert(narrow, scratch / "customers").files()
    records = shard.replace(scratch / "customers.tfrecord")
    spec = kit.inspect(records).spec
    yield from over_epochs(
        "Those rows as a TFRecord with no manifest",
        same_columns,
        lambda: kit.load(records, batch_size=256),
        "batched parse_example",
        lambda: recipes.table_tfrecord(records, spec, 256),
        0.5,
        1.2,
    )
    quoted = review_table(25_000, scratch / "reviews.csv")
    yield from compare(
        "25,000 quoted reviews to batches of 32",
        same_columns,
        lambda: kit.load(quoted, batch_size=32),
        [(PANDAS, lambda: recipes.pandas_table(quoted, 32), 1)],
    )
    wide, wider = (measurements(200, n, scratch / f"wide{n}.csv") for n in (1500, 6000))
    yield from compare(
        "200 rows of 1,500 columns to batches of 32",
        same_columns,
        lambda: kit.load(wide, batch_size=32),
        [(PANDAS, lambda: recipes.pandas_table(wide, 32), 1)],
        rounds=9,
    )
    few, many = medians(
        *(lambda p=p: drain(kit.load(p, batch_size=32)) for p in (wide, wider)), rounds=5
    )
    yield Row("200 rows, four times the columns: time", "1,500 columns", many / few, 5, True)

    log = repeated("clicks.txt", CLICKS, scratch / "clicks.txt")
    yield from compare(
        "60,000 rows of 33 columns, 8 of them lists, to batches of 512",
        same_columns,
        lambda: kit.load(log, batch_size=512),
        [
            ("map with 8 parallel calls, then padded_batch", lambda: recipes.clicks(log, False), 5),
            ("vectorised decode_csv", lambda: recipes.clicks(log, vectorised=True), 1),
        ],
    )


def same_texts(ours, theirs) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(np.array_equal(batch["text"], texts) for batch, (texts, _) in pairs)


def same_sounds(ours, theirs) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(np.array_equal(batch["audio"], sounds) for batch, (sounds, _) in pairs)


def same_masks(ours, theirs) -> bool:
    """Two ways of taking the nearest pixel may differ at an edge."""
    pairs = zip(ours, theirs, strict=True)
    return all(np.mean(batch["mask"] != masks) < 0.01 for batch, (_, masks) in pairs)


def folders(scratch: Path) -> Iterator[Row]:
    usual = "image_dataset_from_directory"
    large = photos(600, scratch / "large", (1024, 768))
    yield from compare(
        "600 JPEGs of 1024 × 768 to batches of 32 at 224 × 224",
        same_photos,
        lambda: kit.load(large, batch_size=32, shape=(224, 224)),
        [(usual, lambda: recipes.keras_photos(large, (224, 224)), 1)],
    )
    for name, suffix, side in ("JPEGs", "jpg", 64), ("PNGs", "png", 32):
        small = photos(10_000, scratch / name, (side, side), suffix)
        yield from over_epochs(
            f"10,000 {name} of {side} × {side}",
            same_photos,
            partial(kit.load, small, batch_size=32),
            usual,
            partial(recipes.keras_photos, small, (side, side)),
            0.8,
            2.5,
        )
    folder = photos(3000, scratch / "photos", (500, 375))
    yield from over_epochs(
        "3,000 JPEGs of 500 × 375, to 224 × 224",
        same_photos,
        lambda: kit.load(folder, batch_size=32, shape=(224, 224)),
        usual,
        lambda: recipes.keras_photos(folder, (224, 224)),
        0.8,
        2,
    )
    records = scratch / "photos.tfrecord"
    ours, theirs = medians(
        lambda: kit.convert(folder, scratch / "photo shards", overwrite=True),
        lambda: recipes.write_photos(folder, records),
    )
    yield Row("Those JPEGs to TFRecord", "a loop that decodes each and writes it", theirs / ours, 2)
    shares = {"train": 0.8, "val": 0.2}
    [dealt] = medians(lambda: kit.convert(folder, scratch / "dealt", splits=shares, overwrite=True))
    yield Row("The same, with splits=", "that loop, which makes no splits", theirs / dealt, None)
    yield from over_epochs(
        "Those JPEGs in a TFRecord with no manifest, to 224 × 224",
        same_photos,
        lambda: kit.load(records, batch_size=32, shape=(224, 224)),
        "parse_single_example and decode_jpeg",
        lambda: recipes.photos_tfrecord(records, (224, 224)),
        0.7,
        1,
    )
    clips = sounds(2000, scratch / "sounds")
    yield from over_epochs(
        "2,000 WAV clips of a second",
        same_sounds,
        lambda: kit.load(clips, batch_size=32),
        "audio_dataset_from_directory",
        lambda: recipes.keras_sounds(clips),
        0.7,
        2,
    )
    pairs = photos_with_masks(1000, scratch / "pairs")
    yield from over_epochs(
        "1,000 images of 320 × 240 with masks, to 128 × 128",
        same_masks,
        lambda: kit.load(pairs, batch_size=32, shape=(128, 128)),
        "a parallel map by hand",
        lambda: recipes.masks(pairs, (128, 128)),
        0.8,
        3,
    )
    texts = review_files(10_000, scratch / "texts")
    yield from over_epochs(
        "10,000 text files",
        same_texts,
        lambda: kit.load(texts, batch_size=32),
        "text_dataset_from_directory",
        lambda: recipes.keras_texts(texts),
        1,
        2,
    )


def large_tfrecord(scratch: Path) -> Iterator[Row]:
    """In bytes that the process reads and writes, so no clock is needed."""
    path = scratch / "large.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in range(20_000):
            writer.write(kit.to_example({"id": number, "text": "x" * 50_000}).SerializeToString())
    size, counters = path.stat().st_size, psutil.Process().io_counters
    dataset = kit.load(path, batch_size=64, shuffle=True, seed=0)
    before = counters().read_chars
    drain(dataset)
    read = counters().read_chars - before
    yield Row(
        "Bytes read in a shuffled epoch of a 1 GB TFRecord", "its size", read / size, 1.5, True
    )
    for option, options in {
        "exclude=": {"exclude": ["large.tfrecord:5"]},
        "splits=": {"splits": {"train": 0.8, "val": 0.2}, "split": "train"},
    }.items():
        before = counters().write_chars
        drain(kit.load(path, batch_size=64, shuffle=True, seed=0, **options))
        written = (counters().write_chars - before) / 1e6
        yield Row(f"Bytes written to load it with {option}", "", written, 1, True, " MB")


def alone(job: str, path: Path, rows: int) -> tuple[float, float]:
    """The seconds and peak megabytes of one job, in a process of its own."""
    command = [sys.executable, "-m", __name__, job, str(path), str(rows)]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return float(process.stdout.read()), peak / 1e6


def timed_job(job: str, path: Path, rows: int) -> float:
    """The median of three runs. The first also pays for TensorFlow's start."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        if job == "convert":
            count = kit.convert(path, path.with_suffix(""), overwrite=True).records
        else:
            size = 512 if path.suffix == ".txt" else 32
            shape = (224, 224) if path.name == "photos" else None
            batches = kit.load(path, batch_size=size, shuffle=True, seed=0, shape=shape)
            iterator = iter(batches)
            count = sum(len(next(iter(batch.values()))) for batch in iterator)
        seconds.append(time.perf_counter() - start)
        iterator = batches = None  # dropped off the clock, as in `drain`
        assert count == rows, f"{job} gave {count} of {rows} rows"
    return statistics.median(seconds)


def growth(scratch: Path) -> Iterator[Row]:
    pictures = photos(PHOTOS, scratch / "pictures", (500, 375))
    for times in 1, 10:
        (folder := scratch / f"times{times}").mkdir()
        repeated("train.csv", DIGITS * times, folder / "digits.csv")
        repeated("clicks.txt", CLICKS * times, folder / "clicks.txt")
        for picture, copy in product(pictures.glob("*/*"), range(times)):
            link = folder / "photos" / picture.parent.name / f"{copy}-{picture.name}"
            link.parent.mkdir(parents=True, exist_ok=True)
            os.link(picture, link)  # since making photos is slow
    for work, job, name, rows in [
        ("Digit CSV, shuffled", "load", "digits.csv", DIGITS),
        ("CSV to TFRecord", "convert", "digits.csv", DIGITS),
        ("Digit TFRecord, shuffled", "load", "digits", DIGITS),
        ("33-column table, shuffled", "load", "clicks.txt", CLICKS),
        ("JPEGs of 500 × 375, shuffled", "load", "photos", PHOTOS),
    ]:
        small, large = (alone(job, scratch / f"times{k}" / name, rows * k) for k in (1, 10))
        usual = f"{rows:,} rows"
        if name != "photos":  # of which the few are decoded once, and the many are checked first
            yield Row(f"{work}, ten times the rows: time", usual, large[0] / small[0], 12, True)
        extra = large[1] - small[1]
        yield Row(f"{work}, ten times the rows: extra memory", usual, extra, 300, True, " MB")


def run(scratch: Path) -> Iterator[Row]:
    for topic in digits, tables, folders, large_tfrecord, growth:
        yield from topic(scratch)


if __name__ == "__main__":
    print(timed_job(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
