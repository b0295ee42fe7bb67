"""`kit.load` and `kit.convert` against the usual recipes, and at ten times the size."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
import tensorflow as tf

import tfdata_kit as kit

from . import recipes
from .timing import Row, medians

DIGITS, CLICKS = 42_000, 60_000


def repeated(sample: str, rows: int, path: Path) -> Path:
    lines = kit.sample(sample).read_bytes().splitlines(keepends=True)
    header = [lines.pop(0)] if sample.endswith(".csv") else []
    with open(path, "wb") as file:
        file.writelines(header)
        file.writelines(islice(cycle(lines), rows))
    return path


def drain(dataset: tf.data.Dataset) -> Iterator[object]:
    """Read to the last batch, and return the iterator so that it can be dropped off the clock.

    Dropping one may wait for TensorFlow's autotuner to wake, which can double either side's time.
    """
    iterator = iter(dataset)
    for _ in iterator:
        pass
    return iterator


def digits_of(dataset: tf.data.Dataset) -> list[tuple[int, bytes]]:
    batches = dataset.as_numpy_iterator()
    pairs = (pair for batch in batches for pair in zip(batch["label"], batch["image"], strict=True))
    return sorted((int(label), image.tobytes()) for label, image in pairs)


def clicks_of(dataset: tf.data.Dataset) -> list[int]:
    def plain(values):
        return values.to_list() if isinstance(values, tf.RaggedTensor) else values.numpy().tolist()

    return [hash(repr([plain(batch[name]) for name in sorted(batch)])) for batch in dataset]


def compare(work, values_of, sides, names, targets, rounds=5) -> Iterator[Row]:
    """`sides` are the kit, the per-record recipe and the vectorised one; each gives a dataset."""
    ours, *theirs = (values_of(side()) for side in sides)
    assert ours and all(values == ours for values in theirs), f"{work}: the values differ"
    spent = []
    runs = [lambda side=side: spent.append(drain(side())) for side in sides]
    base, *others = medians(*runs, rounds=rounds)
    spent.clear()
    for name, seconds, target in zip(names, others, targets, strict=True):
        yield Row(work, name, seconds / base, target)


def speeds(scratch: Path) -> Iterator[Row]:
    csv = repeated("train.csv", DIGITS, scratch / "digits.csv")
    yield from compare(
        "42,000-digit CSV to shuffled batches of 32, call to last batch",
        digits_of,
        [
            lambda: kit.load(csv, batch_size=32, shuffle=True, seed=0),
            lambda: recipes.digits_csv(csv, DIGITS, vectorised=False),
            lambda: recipes.digits_csv(csv, DIGITS, vectorised=True),
        ],
        ["per-record decode_csv", "batched decode_csv"],
        [20, 2.5],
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

    datasets = [
        kit.load(folder, batch_size=32, shuffle=True, seed=0),
        recipes.digits_tfrecord(shard, DIGITS, vectorised=False),
        recipes.digits_tfrecord(shard, DIGITS, vectorised=True),
    ]
    yield from compare(
        "42,000 digits from TFRecord to shuffled batches of 32, per epoch",
        digits_of,
        [lambda dataset=dataset: dataset for dataset in datasets],
        ["parse_single_example", "batched parse_example"],
        [2.5, 1],
        rounds=7,
    )

    log = repeated("clicks.txt", CLICKS, scratch / "clicks.txt")
    yield from compare(
        "60,000 rows of 33 columns to batches of 512, call to last batch",
        clicks_of,
        [
            lambda: kit.load(log, batch_size=512),
            lambda: recipes.clicks(log, vectorised=False),
            lambda: recipes.clicks(log, vectorised=True),
        ],
        ["per-record decode_csv", "vectorised decode_csv"],
        [5, 1],
    )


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
            batches = kit.load(path, batch_size=size, shuffle=True, seed=0)
            iterator = iter(batches)
            count = sum(len(next(iter(batch.values()))) for batch in iterator)
        seconds.append(time.perf_counter() - start)
        iterator = batches = None  # dropped off the clock, as in `drain`
        assert count == rows, f"{job} gave {count} of {rows} rows"
    return statistics.median(seconds)


def growth(scratch: Path) -> Iterator[Row]:
    for times in 1, 10:
        (folder := scratch / f"times{times}").mkdir()
        repeated("train.csv", DIGITS * times, folder / "digits.csv")
        repeated("clicks.txt", CLICKS * times, folder / "clicks.txt")
    for work, job, name, rows in [
        ("Digit CSV, shuffled", "load", "digits.csv", DIGITS),
        ("CSV to TFRecord", "convert", "digits.csv", DIGITS),
        ("Digit TFRecord, shuffled", "load", "digits", DIGITS),
        ("33-column table, shuffled", "load", "clicks.txt", CLICKS),
    ]:
        small, large = (alone(job, scratch / f"times{k}" / name, rows * k) for k in (1, 10))
        usual = f"{rows:,} rows"
        yield Row(f"{work}, ten times the rows: time", usual, large[0] / small[0], 12, True)
        extra = large[1] - small[1]
        yield Row(f"{work}, ten times the rows: extra memory", usual, extra, 300, True, " MB")


def run(scratch: Path) -> Iterator[Row]:
    yield from speeds(scratch)
    yield from growth(scratch)


if __name__ == "__main__":
    print(timed_job(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
