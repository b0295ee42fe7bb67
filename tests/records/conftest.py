import itertools

import pytest
import tensorflow as tf

import tfdata_kit as kit


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes dicts, messages or bytes with TensorFlow's own writer, and returns the path."""
    folder, numbers = tmp_path_factory.mktemp("records"), itertools.count()

    def write(records, compression="", path=None):
        path = path or folder / f"file-{next(numbers)}"
        with tf.io.TFRecordWriter(str(path), compression) as writer:
            for record in records:
                record = kit.to_example(record) if isinstance(record, dict) else record
                writer.write(record if isinstance(record, bytes) else record.SerializeToString())
        return path

    return write


@pytest.fixture(scope="session")
def run_code():
    """Runs a survey's generated code, and returns the elements of its `dataset`."""

    def run_code(survey):
        names = {}
        exec(survey.code, names)
        return list(names["dataset"])

    return run_code
