import warnings

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.loading.load import as_dataset, decodable
from tfdata_kit.loading.options import Options
from tfdata_kit.loading.read import read as read_source
from tfdata_kit.loading.rows import each_record


class Read(dict):
    """A source's columns as plain lists, read as `kit.load` reads them.

    Only images are put through a dataset, which spares hundreds of tests TensorFlow's tracing.
    """

    def __init__(self, source, split=None, **options):
        reading = read_source(source, Options.of({"split": split, **options}))
        [rows] = reading.splits.values()
        rows, _ = decodable(rows, reading.log, may_hold=False)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            reading.log.emit_warnings()
        self.warnings = "\n".join(str(warning.message) for warning in caught)
        self.plan, self.class_names = rows.plan, rows.plan.class_names
        self.types = {column.name: (column.dtype, column.shape) for column in rows.plan.columns}
        self.records, self.skipped = rows.records, reading.log.skipped
        records = (one for frame in rows.chunks() for _, one in each_record(frame, rows.plan))
        if any(column.media for column in rows.plan.columns):
            records = as_dataset(rows).as_numpy_iterator()
        for record in records:
            for name in self.types:
                self.setdefault(name, []).append(np.asarray(record[name], object).tolist())
        self.paths = [path.decode() for path in self.pop("path", [])]


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(0, 256, (20, 8, 8, 1), dtype=np.uint8)


@pytest.fixture(scope="session")
def rows():
    """A dataset's elements as dicts of plain lists, with None for NaN so that gaps are equal."""

    def plain(value):
        if isinstance(value, tf.RaggedTensor):
            return value.to_list()
        array = np.asarray(value.numpy(), object)
        return np.where(array != array, None, array).tolist()

    return lambda dataset: [{name: plain(v) for name, v in row.items()} for row in dataset]


@pytest.fixture
def table(tmp_path):
    """Forty rows. Only the last has a gap, a list of three, and a number too fine for float32."""
    lines = [f"{i}|0{i}|{i}.5|{i}|a|{i}.0" for i in range(39)] + ["39|é|0.25||b,c,a|1234567.891"]
    path = tmp_path / "table.txt"
    path.write_text("\n".join(["id|zip|price|stock|tags|precise", *lines]), "utf-8")
    return path


@pytest.fixture
def digits(tmp_path):
    path = tmp_path / "digits.csv"
    path.write_text("".join(kit.sample("val.csv").read_text().splitlines(True)[:31]))
    return path


@pytest.fixture
def photos(tmp_path):
    """Two classes of JPEGs whose sizes differ."""
    random = np.random.default_rng(0)
    for i in range(6):
        folder = tmp_path / "photos" / ("cat", "dog")[i % 2]
        folder.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 256, (5 + i, 9 - i, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"{i}.jpg")
    return tmp_path / "photos"


@pytest.fixture
def write_records(tmp_path):
    def write(records, name="data.tfrecord", compression=""):
        with tf.io.TFRecordWriter(str(tmp_path / name), compression) as writer:
            for record in records:
                record = kit.to_example(record) if isinstance(record, dict) else record
                writer.write(record if isinstance(record, bytes) else record.SerializeToString())
        return tmp_path / name

    return write
