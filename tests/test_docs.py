"""The examples in docs/ run, and print what the pages show."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit

ROOT = Path(__file__).parents[1]
GUIDES = [
    "audit",
    "browser",
    "checks",
    "converting",
    "errors",
    "images",
    "instructors",
    "manifest",
    "pipelines",
    "reference",
    "tables",
    "tfrecords",
    "your-own-data",
]
EXAMPLE = re.compile(r"(?<!not run -->\n)```python\n([^`]*)```(?:\n\n```text\n(.*?)```)?", re.S)


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("name", GUIDES)
def test_a_guides_examples_print_what_it_shows(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples = EXAMPLE.findall(page(name))
    assert examples and len(examples) == page(name).count("```python") - page(name).count(
        "not run -->"
    )
    names = {}
    for code, shown in examples:
        exec(code, names)
        printed = capsys.readouterr().out
        assert not shown or printed == shown


def test_the_cheat_sheets_pipeline_has_nothing_to_diagnose():
    spec = {"image_raw": tf.io.FixedLenFeature([], tf.string)}
    spec["label"] = tf.io.FixedLenFeature([], tf.int64)

    def parse(record):
        example = tf.io.parse_single_example(record, spec)
        pixels = tf.reshape(tf.io.decode_raw(example["image_raw"], tf.uint8), [28, 28, 1])
        return pixels / 255, example["label"]

    def augment(image, label):
        return tf.image.random_flip_left_right(image), label

    names = {"tf": tf, "parse": parse, "augment": augment}
    exec(EXAMPLE.search(page("cheat-sheet"))[1], names)
    found = kit.diagnose(names["make_dataset"]([str(kit.sample("val.tfrecords"))], training=True))
    assert found.checked and not found.findings, found


SPEC_ROW = r"^\| ([^|]+) \| `(.+)` and `(.+)` \| `(.+)` \| (dense|ragged|sparse) `(.+)` \|$"
SPECS = re.findall(SPEC_ROW, page("cheat-sheet"), re.M)
TENSORS = {"dense": tf.Tensor, "ragged": tf.RaggedTensor, "sparse": tf.SparseTensor}


@pytest.mark.parametrize("row", SPECS, ids=lambda row: row[0])
def test_a_spec_on_the_cheat_sheet_gives_what_it_says(row):
    _, first, second, entry, kind, wanted = row
    records = [
        kit.to_example(eval(f"dict({held})")).SerializeToString() for held in (first, second)
    ]
    spec = {"x": eval(entry, {**vars(tf.io), "tf": tf})}
    parsed = tf.io.parse_example(records, spec)["x"]
    assert isinstance(parsed, TENSORS[kind])
    values = tf.sparse.to_dense(parsed) if kind == "sparse" else parsed
    assert (values.to_list() if kind == "ragged" else np.array(values).tolist()) == eval(wanted)


def test_every_spec_on_the_cheat_sheet_is_tried():
    assert len(SPECS) == len(re.findall(r"^\|.*Feature\(", page("cheat-sheet"), re.M)) > 0


def test_the_cheat_sheets_old_and_new_names_exist():
    rows = re.findall(r"^\| (`tf\..*) \| (.*) \|$", page("cheat-sheet"), re.M)
    assert rows
    for old, new in rows:
        for name in re.findall("`(.*?)`", old):
            assert callable(eval(name, {"tf": tf.compat.v1}))
        for name in re.findall("`(.*?)`", new):
            assert callable(eval(name, {"tf": tf}))


def test_the_architecture_diagram_is_as_its_code_draws_it(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    drawn = runpy.run_module("figures.architecture")["architecture"]().svg()
    assert (ROOT / "docs/images/architecture.svg").read_text(encoding="utf-8") == drawn


@pytest.mark.slow
@pytest.mark.parametrize("example", [0, 1], ids=["a table", "photos"])
def test_files_lead_to_right_predictions_in_a_new_process(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = EXAMPLE.findall(page("predicting"))
    (prepare, _), (train, _), (predict, shown) = blocks[3 * example : 3 * example + 3]
    keras.utils.set_random_seed(0)
    try:
        exec(prepare, {})
        exec(train, {})
    finally:
        tf.random.set_seed(None)
    assert subprocess.check_output([sys.executable, "-c", predict], text=True) == shown != ""
