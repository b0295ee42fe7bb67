"""Each fix is printed for the programs that it suits, and following it mends them."""

import os
import re
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.diagnose.causes import causes_by_rule
from tfdata_kit.diagnose.findings import split_fix
from tfdata_kit.diagnose.rules import RULES

D = tf.data.Dataset
CAUSES = causes_by_rule()
OPTIONS = "model", "validation", "steps", "epochs", "validation_steps"
ADVICE_FOR_A_MISTAKE = {("skew", "not-batched")}


def diagnose(program, names):
    exec(program, variables := {**names, "D": D, "os": os})
    options = {name: variables[name] for name in OPTIONS if name in variables}
    diagnosis = kit.diagnose(variables["dataset"], **options)
    assert not [note for note in diagnosis.notes if "failed" in note]
    return diagnosis


def causes_in(findings):
    by_fix = {(code, c.fix): name for code in CAUSES for name, c in CAUSES[code].items()}
    return [f"{finding.code}.{by_fix[finding.code, finding.fix]}" for finding in findings]


def test_the_causes_are_those_of_the_rules():
    assert sorted(CAUSES) == sorted(rule.code for rule in RULES)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("rule", "name"),
    [(rule, name) for rule in RULES for name in rule.causes],
    ids=lambda value: getattr(value, "code", value),
)
def test_the_wrong_example_gets_its_fix_and_the_right_one_is_clean(
    rule, name, names, tmp_path, monkeypatch
):
    if rule.code == "out-of-memory":
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10**6))
    cause = rule.causes[name]
    for folder in "wrong", "right":
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "wrong")
    diagnosis = diagnose(cause.wrong, names)
    findings = [finding for finding in diagnosis.findings if finding.code == rule.code]
    assert [(f.fix, f.wrong) for f in findings] == [(cause.fix, cause.wrong)], diagnosis
    is_advice = (rule.code, name) in ADVICE_FOR_A_MISTAKE
    assert findings[0].severity == ("advice" if is_advice else rule.severity)

    monkeypatch.chdir(tmp_path / "right")
    diagnosis = diagnose(cause.right, names)
    diagnosis.assert_clean()
    assert rule.code not in [finding.code for finding in diagnosis.findings]
    line_of_code = split_fix(cause.fix)[1]
    assert line_of_code.rpartition(" = ")[2] in cause.right


DIGITS = "dataset = D.from_tensor_slices((images, labels))"
FOLDER = "dataset = keras.utils.image_dataset_from_directory(image_folder, image_size=(28, 28))"
TABLE = "table = np.random.default_rng(0).normal(50, 3, (300, 4)).astype('f4')\n"
SPLIT = "\nvalidation, dataset = dataset.take(1), dataset.skip(1)"
# Programs unlike the examples, and the cause that each must get.
CASES = {
    "frozen-randomness.cached-order": FOLDER + ".cache()",
    "frozen-randomness.cached-map": FOLDER
    + ".map(lambda x, y: (tf.image.random_flip_left_right(x), y)).cache()",
    "weak-shuffle.no-shuffle": FOLDER.replace("28))", "28), shuffle=False)"),
    "leaky-split.loader": FOLDER + SPLIT,
    "label-leak.column": TABLE
    + "dataset = D.from_tensor_slices(({'name': labels.astype(str), 'x': table}, labels))",
    "label-leak.window": TABLE + "dataset = D.from_tensor_slices((table, table[:, -1]))",
    "fails.empty": DIGITS + ".batch(500, drop_remainder=True)",
    "fails.compression": "dataset = tf.data.TFRecordDataset([record_file, gzipped_file])",
    "fails.damaged-file": "dataset = tf.data.TFRecordDataset(csv_files)",
    "fails.not-a-record": "dataset = D.from_tensors(record_file).map("
    "lambda path: tf.io.parse_single_example(tf.io.read_file(path), "
    "kit.inspect(record_file).spec))",
}


@pytest.mark.parametrize("cause", CASES)
def test_a_program_gets_the_fix_for_its_cause(cause, names):
    assert causes_in(diagnose(CASES[cause], names).mistakes) == [cause]


PARSE = "dataset = tf.data.TextLineDataset(files){}.map(lambda x: tf.io.decode_csv(x, [0, 0.0, 0]))"
LINES = [f"{n},{n / 4},{n % 3}" for n in range(20)]
# The lines of a file, what the finding says of them, and its cause.
TEXTS = {
    "a byte order mark": (["\ufeff" + LINES[0], *LINES[1:]], "a real record", "byte-order-mark"),
    "a header": (["id,size,label", *LINES], "table.csv is a header", "header"),
    "a marked header": (["\ufeffid,size,label", *LINES], "is a header", "header"),
    "NA with a space, in line 1": (["0, NA,0", *LINES[1:]], "' NA' for a", "missing-value"),
    "a blank line": ([*LINES[:5], "", *LINES[5:]], "Line 6 of", "blank-line"),
    "semicolons": ([line.replace(",", ";") for line in LINES], "';' between", "separator"),
    "a short row": ([*LINES[:7], "7,1", *LINES[8:]], "has 2 cells where 3", "bad-line"),
    "a short first row": (["0,0", *LINES[1:]], "Line 1 of", "bad-line"),
    "a typing error": ([*LINES[:19], "19,4.7s,1"], "has '4.7s' in a", "bad-line"),
}


@pytest.mark.slow
@pytest.mark.parametrize("before", ["", ".shuffle(20).batch(8)"], ids=["by line", "by batch"])
@pytest.mark.parametrize("name", TEXTS)
def test_a_line_that_does_not_parse_gets_its_own_fix(name, before, tmp_path):
    lines, words, cause = TEXTS[name]
    (tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
    mistakes = diagnose(PARSE.format(before), {"tf": tf, "files": tmp_path / "table.csv"}).mistakes
    assert causes_in(mistakes) == [f"fails.{cause}"]
    assert words in mistakes[0].message


def test_one_grey_image_among_colour_ones_is_named(names):
    grey, *others = sorted(Path(names["image_folder"]).glob("*/*"))[::-1]
    for path in others:
        Image.open(path).convert("RGB").save(path)
    files = D.list_files(names["image_folder"] + "/*/*").map(tf.io.read_file)
    mistakes = kit.diagnose(files.map(tf.io.decode_png).batch(8)).mistakes
    assert causes_in(mistakes) == ["fails.uneven-channels"]
    assert f"in the file {grey} it has [28, 28, 1]" in mistakes[0].message


def test_files_that_are_not_images_are_named(names):
    bad_files = {Path(names["image_folder"], name) for name in ("3/page.png", "7/empty.png")}
    for file in bad_files:
        file.write_text("<html>" * (file.stem == "page"))
    (finding,) = diagnose(FOLDER, names).mistakes
    assert set(map(Path, re.findall(r"\S+\.png", finding.message))) == bad_files


def test_the_fix_for_a_shuffled_validation_subset_keeps_the_sets_apart(names):
    def subset(name, **options):
        return keras.utils.image_dataset_from_directory(
            names["image_folder"], validation_split=0.3, subset=name, seed=1, **options
        )

    options = {"image_size": (8, 8)}
    train = subset("training", **options)
    findings = kit.diagnose(train, validation=subset("validation", **options)).findings
    (fix,) = [finding.fix for finding in findings if finding.code == "shuffled-validation"]
    assert 'subset="both"' in fix and "Never pass `shuffle=False`" in fix

    train, validation = subset("both", **options)
    assert not set(train.file_paths) & set(validation.file_paths)
    assert causes_in(kit.diagnose(train, validation=validation).findings) == [
        "image-scale.unscaled"
    ]
    unshuffled = subset("validation", shuffle=False, **options)
    assert "leaky-split.overlap" in causes_in(kit.diagnose(train, validation=unshuffled).mistakes)


def test_the_fix_for_a_window_that_holds_its_target_predicts_the_next_step():
    series, sequence_length = np.random.default_rng(0).normal(size=200).cumsum(), 5
    windows = keras.utils.timeseries_dataset_from_array
    (finding,) = kit.diagnose(windows(series[:, None], series, 5, shuffle=True, seed=0)).mistakes
    for part in series[:150], series[150:]:  # each set's own
        targets = eval(re.search("`part` becomes `(.*?)`", finding.fix)[1])
        inputs, labels = next(iter(windows(part, targets, sequence_length)))
        assert list(inputs[0]) == list(part[:5]) and labels[0] == part[5]


def test_two_sets_that_are_scaled_alike_are_mended_in_one_round(data):
    model = keras.Sequential([keras.layers.Rescaling(1 / 255), keras.layers.Flatten()])
    model.add(keras.layers.Dense(10, activation="softmax"))
    model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")

    def diagnose_split(records):
        validation = records.take(99).batch(32)
        return kit.diagnose(records.skip(99).batch(32), model=model, validation=validation)

    (finding,) = diagnose_split(data.scaled).mistakes
    assert "Remove the scaling from the pipelines of all the sets" in finding.fix
    diagnose_split(data.digits).assert_clean()


def test_the_header_that_fails_is_not_the_one_that_was_skipped(tmp_path):
    files = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for file in files:
        file.write_text("id,size\n1,2\n3,4\n")
    lines = tf.data.TextLineDataset(files).skip(1)
    found = kit.diagnose(lines.map(lambda line: tf.io.decode_csv(line, [0, 0])))
    assert "second.csv is a header" in found.mistakes[0].message


def test_repeating_no_times_is_what_leaves_a_dataset_empty():
    [finding] = kit.diagnose(tf.data.Dataset.range(9).repeat(0).batch(3)).mistakes
    assert "repeat(0)" in finding.message
