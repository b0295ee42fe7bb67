"""A source is read in chunks. Where they are cut must not show in what comes out."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.find.formats import csv, json_lines, memory

SALES = "name,amount\na,1\nb,5\nTotal,6"


@pytest.mark.parametrize("ending", ["", "\n", "\r\n", "\n,", "\n,\n", "\n\n\n"])
def test_a_total_is_found_however_the_file_ends(read, write, ending):
    kept = read(write(SALES + ending), on_damage="skip")
    assert (kept, kept.skipped) == ({"name": [b"a", b"b"], "amount": [1, 5]}, 1)


@pytest.mark.parametrize(
    ("in_the_chunk", "past_it"),
    [("", "Total,50\n"), ("Total,50\n", ",\n" * 500)],
    ids=["the total", "blank rows"],
)
def test_a_total_is_found_at_a_seam(read, write, monkeypatch, in_the_chunk, past_it):
    chunk = "name,amount\n" + "a,1\n" * 50 + in_the_chunk
    monkeypatch.setattr(csv, "CHUNK_BYTES", len(chunk))
    kept = read(write(chunk + past_it), on_damage="skip")
    assert (kept["amount"], kept.skipped) == ([1] * 50, 1)


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(
    ("lines", "values"),
    [
        ('{"a": [1]}\n{"a": [2]}', [[1], [2]]),
        ('{"a": 1}\n{}', [1, np.nan]),
        ('{"a": 1}\n{"a": "NA"}', [1, np.nan]),
    ],
    ids=["lists", "an empty object", "a word for a gap"],
)
def test_the_last_json_line_needs_no_line_break(read, write, lines, values, ending):
    np.testing.assert_equal(read(write(lines + ending, "a.ndjson"))["a"], values)


MIXED = {
    "a boolean and a word": ([True, "unknown"], [b"True", b"unknown"]),
    "a text and a list": (["red", ["red", "blue"]], [b"red", b'["red", "blue"]']),
    "NaN and a list": ([np.nan, ["red"]], [[], [b"red"]]),
    "a list and a list of lists": ([[1], [[1, 2]]], [b"[1]", b"[[1, 2]]"]),
    "no items and a list of lists": ([[], [[1, 2]]], [[], [[1, 2]]]),
}


@pytest.mark.parametrize("are_apart", [False, True], ids=["in one chunk", "in two"])
@pytest.mark.parametrize(("stored", "values"), MIXED.values(), ids=MIXED)
def test_a_value_does_not_depend_on_its_neighbours(
    read, write, monkeypatch, stored, values, are_apart
):
    if are_apart:
        monkeypatch.setattr(json_lines, "CHUNK_BYTES", 1)
        monkeypatch.setattr(memory, "_RECORDS_AT_ONCE", 1)
    records = [{"id": number, "a": value} for number, value in enumerate(stored)]
    path = write("".join(json.dumps(record) + "\n" for record in records), "a.jsonl")
    assert read(path)["a"] == read(records)["a"] == values


@pytest.mark.parametrize("first", [1, np.nan], ids=["read by Polars", "read by Python"])
def test_a_key_and_a_field_of_one_name_are_refused(read, write, first):
    line = json.dumps({"a/b": first, "a": {"b": 2}}) + "\n"
    with pytest.raises(KitError, match="Two columns are named 'a/b'"):
        read(write(line * 2, "a.jsonl"))


def test_a_label_never_replaces_an_input_of_its_name(read):
    inputs = {"size": [1, 2], "label": [0, 1]}
    assert read(tf.data.Dataset.from_tensor_slices((inputs, [0, 1]))) == inputs
    with pytest.raises(KitError, match="each have a different 'size'"):
        read(tf.data.Dataset.from_tensor_slices((inputs, {"size": [3, 4]})))


def test_images_are_decoded_though_the_first_thousand_records_have_none(write_records, pixels):
    image = tf.io.encode_png(pixels[0]).numpy()
    records = [{"id": number, "crops": [image] * (number > 1000)} for number in range(1002)]
    *_, last = kit.load(write_records(records))
    assert last["crops"].numpy().tolist() == [pixels[0].tolist()]


@pytest.mark.parametrize("shared", [[1.5, np.nan], {"pair": [[1, 2], [3, 4]]}], ids=["NaN", "dict"])
def test_a_label_may_repeat_an_input(read, shared):
    pairs = tf.data.Dataset.from_tensor_slices(({"x": shared}, {"x": shared}))
    assert read(pairs).records == 2


def test_a_file_of_empty_objects_is_not_dropped_in_silence(read, write):
    with pytest.raises(KitError, match="b.jsonl has no columns"):
        read([write('{"a": 1}\n', "a.jsonl"), write("{}\n{}\n", "b.jsonl")])
