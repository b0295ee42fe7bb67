"""`kit.inspect` against the loop that people write to look inside a TFRecord."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

import tfdata_kit as kit

from .timing import Row, medians

Lengths = dict[str, tuple[str, int, int, int]]  # kind, records present, least and greatest length


def python_loop(path: Path) -> Lengths:
    """Kinds, presence and lengths only: less than `kit.inspect` works out."""
    found: Lengths = {}
    for record in tf.data.TFRecordDataset(path):
        for name, feature in tf.train.Example.FromString(record.numpy()).features.feature.items():
            kind = feature.WhichOneof("kind")
            length = len(getattr(feature, kind).value)
            _, present, least, greatest = found.get(name, (kind, 0, length, length))
            found[name] = kind, present + 1, min(least, length), max(greatest, length)
    return found


def survey(path: Path) -> Lengths:
    features = kit.inspect(path).features.items()
    return {name: (f.kind, f.present, f.min_length, f.max_length) for name, f in features}


def table_rows(path: Path, count: int) -> None:
    """Synthetic rows with whole numbers, decimals, words and a list."""
    rng = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for _ in range(count):
            row = {f"count{i}": int(rng.integers(1000)) for i in range(6)}
            row |= {f"share{i}": rng.random() for i in range(6)}
            row |= {f"word{i}": f"w{rng.integers(50)}" for i in range(5)}
            row["items"] = rng.integers(10_000, size=rng.integers(9))
            writer.write(kit.to_example(row).SerializeToString())


def peak_megabytes(path: Path) -> float:
    tracemalloc.start()
    kit.inspect(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(scratch: Path) -> Iterator[Row]:
    digits, table, large = scratch / "digits", scratch / "table", scratch / "large"
    digits.write_bytes(kit.sample("val.tfrecords").read_bytes() * 42)
    table_rows(table, 20_000)
    for work, path in ("42,000 digits", digits), ("20,000 rows of 18 features", table):
        assert survey(path) == python_loop(path)
        loop, ours = medians(lambda path=path: python_loop(path), lambda path=path: survey(path))
        yield Row(f"inspect {work}", "a Python loop over TFRecordDataset", loop / ours, 5)
    large.write_bytes(digits.read_bytes() * 10)
    growth = peak_megabytes(large) / peak_megabytes(digits)
    yield Row("inspect 420,000 digits, peak Python memory", "42,000", growth, 1.2, at_most=True)
