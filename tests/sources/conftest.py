import numpy as np
import pytest

from tfdata_kit.datasets.catalog import Catalog
from tfdata_kit.sources.options import Layout, OnDamage


class Read(dict):
    """A source's columns as plain lists, with its types, classes and count of skipped rows."""

    def __init__(self, source, split=None, on_damage="error", **layout):
        damage = OnDamage(on_damage)
        opened = Catalog.of(source).rows(split, Layout.of(layout), damage)
        self.types = {column.name: (column.dtype, column.shape) for column in opened.columns}
        self.class_names, self.skipped = opened.class_names, damage.skipped
        for block in opened.blocks():
            for name, values in block.items():
                rows = [v.tolist() for v in values] if isinstance(values, list) else values.tolist()
                self.setdefault(name, []).extend(rows)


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
