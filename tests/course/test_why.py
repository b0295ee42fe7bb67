"""Every message in the error index is provoked for real, and every fix is run."""

import io
import os
import re
import runpy
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path

import keras
import nbformat
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.course.why import IGNORED, index
from tfdata_kit.samples import NOTEBOOKS

ROOT = Path(__file__).parents[2]
CASES = tomllib.loads(Path(__file__).with_name("error_cases.toml").read_text(encoding="utf-8"))
STORED = tomllib.loads((ROOT / "tfdata_kit/course/error_index.toml").read_text(encoding="utf-8"))
MESSAGES = {name: e["messages"] for group in STORED.values() for name, e in group.items()}
ENTRIES = {entry.name: entry for entries in index().values() for entry in entries}

# What the programs in error_cases.toml use.
D, slices, Fixed = tf.data.Dataset, tf.data.Dataset.from_tensor_slices, tf.io.FixedLenFeature
X, Y = np.ones((8, 4), np.float32), np.arange(8) % 3
PHOTOS = np.ones((8, 8, 8, 3), np.float32)
RECORD = kit.to_example({"tokens": [4, 5, 6], "lengths": [1, 2]}).SerializeToString()
LIBRARIES = {"pd": pd, "os": os, "Image": Image}


def rows(labels=Y):
    return slices((X, labels)).batch(4)


def dense(loss="sparse_categorical_crossentropy", shape=(4,), before=()):
    """Adam and a metric make variables in the first step, so a failed one spoils the next."""
    first = [] if shape is None else [keras.Input(shape)]
    hidden, last = keras.layers.Dense(2), keras.layers.Dense(3, "softmax")
    model = keras.Sequential([*first, *before, hidden, last])
    model.compile("adam", loss, metrics=["accuracy"])
    return model


def without_input(loss="sparse_categorical_crossentropy"):
    return dense(loss, shape=None, before=[keras.layers.Flatten()])


def reader(*layers):
    return dense(shape=None, before=[*layers, keras.layers.GlobalAveragePooling1D()])


def named_input(name, **options):
    given = keras.Input([4], name=name)
    model = keras.Model({name: given}, keras.layers.Dense(1)(given))
    model.compile("adam", "mse", metrics=["mae"], **options)
    return model


def keras_model(sequential):
    model = keras.Model(sequential.inputs[0], sequential.outputs[0])
    model.compile("adam", sequential.loss)
    return model


def fit(model, dataset):
    model.fit(dataset, verbose=0, shuffle=False)


def after_failing(model, dataset):
    with pytest.raises(ValueError):
        fit(model, dataset)
    return model


def feature_list(*steps):
    features = [{"int64_list": {"value": step}} for step in steps]
    lists = {"feature_list": {"row": {"feature": features}}}
    return tf.train.SequenceExample(feature_lists=lists).SerializeToString()


def one_argument(element):
    return element


def saved(form, **options):
    Image.new("RGB", (8, 8)).save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def photo_folder():
    for n in range(5):
        tf.io.write_file(f"photos/{n % 2}/{n}.png", saved("PNG"))
    return "photos"


def record_file(compression="", change=lambda data: data):
    with tf.io.TFRecordWriter("records", compression) as writer:
        for _ in range(3):
            writer.write(RECORD)
    Path("records").write_bytes(change(Path("records").read_bytes()))
    return "records"


def save(dataset):
    tf.train.Checkpoint(iterator=iter(dataset)).save("checkpoint")


def sharded_by_file(dataset):
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.FILE
    return dataset.with_options(options)


def first_of_two_workers(dataset):
    from tensorflow.python.distribute.input_ops import auto_shard_dataset

    return list(auto_shard_dataset(dataset, 2, 0))


def raised_by(program, names):
    with warnings.catch_warnings(), pytest.raises(Exception) as raised:
        warnings.filterwarnings("error", "Your input|The structure")
        exec(program, names)
    return raised.value


def assert_explained(name, errors):
    for error in errors:
        assert kit.why(error).name == name, error
    text = re.sub(IGNORED, "", "".join(f"{type(e).__name__}: {e}" for e in errors)).lower()
    unseen = [m for m in MESSAGES[name] if not re.search(ENTRIES[name].patterns[m], text)]
    if unseen and f"keras=={keras.__version__}\n" not in (ROOT / "constraints.txt").read_text():
        pytest.xfail(f"the errors are explained, but only the pinned versions say {unseen}")
    assert not unseen, errors


def assert_fix_runs(name, names):
    """Any `model` is the very one that failed, unless the fix makes another."""
    exec(ENTRIES[name].fix, names)
    exec(CASES["after"].get(name, ""), names)
    if "dataset" in names:
        list(names["dataset"].take(20))
    if "model" in names and "dataset" in names:
        fit(names["model"], names["dataset"].take(2))


def test_every_entry_has_a_case():
    assert sorted(ENTRIES) == sorted([*CASES["raised"], *CASES["logged"], *CASES["pasted"]])


@pytest.mark.parametrize("name", CASES["pasted"])
def test_a_line_that_only_some_machines_log_is_explained(name):
    assert_explained(name, [CASES["pasted"][name]])
    assert_fix_runs(name, dict(globals()))
    assert kit.why(f"{CASES['pasted'][name]}\nInvalid PNG").name == "not-an-image"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES["raised"])
def test_an_error_is_provoked_explained_and_mended(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (set_up, *programs), names = CASES["raised"][name], globals() | LIBRARIES
    exec(set_up, names)
    assert_explained(name, [raised_by(program, names) for program in programs])
    assert_fix_runs(name, names)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES["logged"])
def test_a_line_of_the_log_is_provoked_explained_and_mended(name):
    set_up, program = CASES["logged"][name]
    start = "import time, tensorflow as tf; D = tf.data.Dataset; slices = D.from_tensor_slices"
    run = subprocess.run(
        [sys.executable, "-c", f"{start}\n{set_up}\n{program}"],
        env=os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert_explained(name, [run.stderr])
    exec(set_up, names := dict(globals()))
    assert_fix_runs(name, names)


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        ("WARNING:tensorflow:Your input ran out of data; interrupting training.", "ran-out"),
        ("DataLossError (see above for traceback): corrupted record at 48213", "changed-bytes"),
        ("corrupted record at 0 (Is this even a TFRecord file?)", "unreadable-start"),
        ("Arguments target and output must have\n   the same RANK (ndim).", "integers-for-one-hot"),
        ("must have the same rank", "integers-for-one-hot"),
        ("'\x1b[0;31mTensor\x1b[0m' object has no attribute ‘numpy’", "no-value"),
        ("ValueError: Target data is missing. Your model has `loss`: mse", "no-labels"),
        ("OutOfRangeError: End of sequence\nYour input ran out of data", "ran-out"),
    ],
)
def test_pasted_text_is_known_in_any_dress(pasted, name):
    assert kit.why(pasted).name == name


@pytest.mark.parametrize(
    "error", ["", "rank", KeyError("label"), TypeError("f() takes 1 positional argument but 2")]
)
def test_an_unknown_error_is_said_to_be_unknown(error):
    found = kit.why(error)
    assert not found and not found.fix
    assert "does not know this error" in str(found)


def test_with_no_argument_the_last_error_is_explained(monkeypatch):
    monkeypatch.delattr(sys, "last_value", raising=False)
    assert "No error has been raised" in str(kit.why())
    monkeypatch.setattr(sys, "last_value", raised_by("rows()[0]", globals()), raising=False)
    assert kit.why().name == "not-an-array"
    assert re.match(
        r"About the last error raised.*TypeError:\s.*\ssubscriptable", str(kit.why()), re.S
    )
    try:
        len(rows().repeat())
    except TypeError:
        assert kit.why().name == "no-length"
    with pytest.raises(kit.KitError, match="an exception or its text"):
        kit.why(rows())


def test_the_answer_begins_with_the_line_that_it_explains():
    log = "Epoch 1/3\n<b>\nValueError: \x1b[1mInvalid PNG\x1b[0m <data> [Op:DecodePng]\nBye"
    assert str(kit.why(log)).startswith("About: ValueError: Invalid PNG <data>\nAn image cannot")
    assert "Invalid PNG &lt;data&gt;" in kit.why(log)._repr_html_()
    assert str(kit.why(KeyError("label"))).startswith("About: KeyError: 'label'\nkit.why does not")


def test_a_notebook_shows_code_as_code_and_links_to_the_section(monkeypatch):
    monkeypatch.chdir(NOTEBOOKS)
    page = kit.why("`predicate` must return a `tf.bool` scalar tensor")._repr_html_()
    assert "<code>filter</code>" in page and "label &gt; 0" in page
    assert '<a href="./appendix.ipynb#Choose-elements">Appendix, Choose elements</a>' in page


def test_each_entry_names_a_heading_of_its_lesson():
    headings = set()
    for lesson in {entry.lesson for entry in ENTRIES.values()}:
        cells = nbformat.read(NOTEBOOKS / f"{lesson}.ipynb", as_version=4).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        headings |= {(lesson, heading) for heading in re.findall(r"^#+ (.*)", prose, re.M)}
    assert {(entry.lesson, entry.section) for entry in ENTRIES.values()} - headings == set()


def test_the_page_of_errors_is_that_of_the_index():
    page = runpy.run_path(str(ROOT / "docs/rebuild_errors.py"))["page"]()
    stored = (ROOT / "docs/errors.md").read_text(encoding="utf-8")
    assert stored == page, "Run: python docs/rebuild_errors.py"


def test_why_loads_no_library_and_no_tool():
    code = "import sys, tfdata_kit as kit; assert kit.why('End of sequence'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not re.search(r"tensorflow|polars|tfdata_kit\.(diagnose|pipelines|records)", loaded)
