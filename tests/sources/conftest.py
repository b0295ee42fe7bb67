import warnings

import numpy as np
import pytest

from tfdata_kit.datasets.request import Request


def plain_rows(values):
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return values.tolist()
    return [np.asarray(row, object).tolist() for row in values]


class Read(dict):
    """A source's columns as plain lists, read as `kit.load` reads them but with no dataset built.

    That spares hundreds of tests TensorFlow's tracing.
    """

    def __init__(self, source, split=None, like=None, on_damage="error", **options):
        request = Request.of(source, like, on_damage, options)
        [rows] = request.open([request.select(split)])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            request.log.emit_warnings()
        self.warnings = "\n".join(str(warning.message) for warning in caught)
        self.plan, self.class_names = rows.plan, rows.plan.class_names
        self.types = {column.name: (column.dtype, column.shape) for column in rows.plan.columns}
        self.records, self.skipped = rows.records, request.log.skipped
        for block in rows.blocks():
            for name, values in block.items():
                self.setdefault(name, []).extend(plain_rows(values))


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
