"""Redirected output is UTF-8, even where the system would choose a code page, as Windows does."""

import os
import subprocess
import sys

import pytest
import tensorflow as tf

import tfdata_kit as kit


def run_under_cp1252(*words):
    program = "import sys; from tfdata_kit.cli import main; sys.exit(main())"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(command, env=environment, capture_output=True)


@pytest.fixture
def cities(tmp_path):
    path = tmp_path / "cities.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        writer.write(kit.to_example({"città": "北京"}).SerializeToString())
    return path


def test_a_report_holds_chinese_values(cities):
    assert "北京" in run_under_cp1252("inspect", cities).stdout.decode()


def test_python_accepts_the_code(cities):
    code = run_under_cp1252("inspect", cities, "--code").stdout
    assert "città" in code.decode()
    compile(code, "read.py", "exec")


def test_an_error_names_the_file(tmp_path):
    assert "数据.csv" in run_under_cp1252("head", tmp_path / "数据.csv").stderr.decode()
