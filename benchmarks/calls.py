"""The short calls, from Python and from a terminal, where start-up is most of the time."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

import tfdata_kit as kit

from . import recipes
from .inputs import customers, repeated
from .loading import PANDAS, compare, same_columns, same_digits
from .timing import Row, medians

FIRST_RECORD = """
import sys, tensorflow as tf
for record in tf.data.TFRecordDataset(sys.argv[1]).take(1):
    print(tf.train.Example.FromString(record.numpy()))
"""
COUNT_RECORDS = """
import sys, tensorflow as tf
print(sum(len(batch) for batch in tf.data.TFRecordDataset(sys.argv[1]).batch(4096)))
"""
FIRST_ROWS = "import sys, pandas; print(pandas.read_csv(sys.argv[1], nrows=5))"
WRITE_DIGITS = """
import sys
from benchmarks.recipes import write_digits
write_digits(*sys.argv[1:])
"""
DESCRIBE = """
import sys, pandas, matplotlib.pyplot as plt
table = pandas.read_csv(sys.argv[1])
print(table.describe(include="all"), table.isna().sum(), table.duplicated().sum())
table.hist()
plt.savefig(sys.argv[2])
"""


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def command(*arguments: object) -> None:
    python(Path(sys.executable).with_name("tfdata-kit"), *arguments)


def by_hand(label: int, weights: np.ndarray, name: str) -> tf.train.Example:
    feature = {
        "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
        "weights": tf.train.Feature(float_list=tf.train.FloatList(value=weights)),
        "name": tf.train.Feature(bytes_list=tf.train.BytesList(value=[name.encode()])),
    }
    return tf.train.Example(features=tf.train.Features(feature=feature))


def from_python(scratch: Path) -> Iterator[Row]:
    for size in 3, 784:
        row = {"label": 7, "weights": np.linspace(0, 1, size, dtype=np.float32), "name": "seven"}
        assert kit.to_example(row) == by_hand(**row)
        ours, theirs = medians(
            lambda row=row: [kit.to_example(row) for _ in range(5000)],
            lambda row=row: [by_hand(**row) for _ in range(5000)],
        )
        work = f"to_example of a label, a word and {size} floats"
        yield Row(work, "writing the Example out", theirs / ours, None)

    digits, table = kit.sample("val.csv"), customers(500, scratch / "small.csv")
    yield from compare(
        "1,000-digit CSV to shuffled batches of 32",
        same_digits,
        lambda: kit.load(digits, batch_size=32, shuffle=True, seed=0),
        [(PANDAS, lambda: recipes.pandas_digits(digits), None)],
        rounds=9,
    )
    yield from compare(
        "500 rows of 15 columns to batches of 32",
        same_columns,
        lambda: kit.load(table, batch_size=32),
        [(PANDAS, lambda: recipes.pandas_table(table, 32), None)],
        rounds=9,
    )


def from_a_terminal(scratch: Path) -> Iterator[Row]:
    records, csv = scratch / "digits.tfrecords", repeated("train.csv", 42_000, scratch / "d.csv")
    records.write_bytes(kit.sample("val.tfrecords").read_bytes() * 42)
    table, out = customers(200_000, scratch / "large.csv"), scratch / "out"

    def afresh(*arguments: object) -> None:
        shutil.rmtree(out, ignore_errors=True)
        command(*arguments)

    # Where the two sides do different jobs, there is no target.
    for work, ours, against, theirs, target in [
        (
            "head of a TFRecord of 42,000 digits",
            ("head", records),
            "a script that prints the first Example",
            (FIRST_RECORD, records),
            2,
        ),
        (
            "inspect of that TFRecord",
            ("inspect", records),
            "a script that only counts its records",
            (COUNT_RECORDS, records),
            None,
        ),
        (
            "head of a table of 200,000 rows",
            ("head", table),
            "a pandas script that prints five",
            (FIRST_ROWS, table),
            None,
        ),
        (
            "convert of the 42,000-digit CSV",
            ("convert", csv, out),
            "a script with pandas and an Example loop",
            (WRITE_DIGITS, csv, scratch / "usual.tfrecord"),
            2,
        ),
        (
            "run explore of that table",
            ("run", "explore", "-o", out, "-p", "source", table),
            "a pandas script that describes and charts it",
            (DESCRIBE, table, scratch / "chart.png"),
            None,
        ),
    ]:
        kits, usual = medians(partial(afresh, *ours), partial(python, "-c", *theirs))
        yield Row(f"tfdata-kit {work}", against, usual / kits, target)


def run(scratch: Path) -> Iterator[Row]:
    yield from from_python(scratch)
    yield from from_a_terminal(scratch)
