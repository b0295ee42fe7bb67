"""Parquet, JSON lines, DataFrames and mappings."""

import datetime
import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf

from tfdata_kit import KitError

ROWS = [
    {"id": 1, "zip": "01234", "age": 31, "fare": 7.25, "lon": -122.419416, "tags": ["a", "b"]},
    {"id": 2, "zip": "Zoë", "age": None, "fare": 8.1, "lon": 2.0, "tags": []},
]
CSV = 'id,zip,age,fare,lon,tags\n1,01234,31,7.25,-122.419416,"a,b"\n2,Zoë,,8.1,2,\n'
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def parquet(frame, write, name="a.parquet"):
    frame.write_parquet(path := write(b"", name))
    return path


FORMS = {
    "Parquet": lambda write: parquet(pl.DataFrame(ROWS), write),
    "JSON lines": lambda write: write(LINES, "a.jsonl"),
    "JSON lines from Windows": lambda write: write("\ufeff" + LINES.replace("\n", "\r\n\r\n"), "a"),
    "gzipped JSON lines": lambda write: write(gzip.compress(LINES.encode()), "a.jsonl.gz"),
    "Polars": lambda write: pl.DataFrame(ROWS),
    "lazy Polars": lambda write: pl.LazyFrame(ROWS),
    "pandas": lambda write: pd.DataFrame(ROWS),
    "pandas with its own types": lambda write: (
        pd.DataFrame(ROWS).convert_dtypes().astype({"id": "Int8", "zip": "category"})
    ),
    "pandas with an index": lambda write: pd.DataFrame(ROWS).set_index("id"),
    "mapping": lambda write: {name: [row[name] for row in ROWS] for name in ROWS[0]},
    "mapping of Series": lambda write: dict(pd.DataFrame(ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_what_the_csv_gives(read, write, form):
    want, found = read(write(CSV), lists={"tags": ","}), read(FORMS[form](write))
    assert list(found.types.items()) == list(want.types.items())
    np.testing.assert_equal(dict(found), dict(want))


def test_options_apply_to_typed_columns(read):
    frame = pl.DataFrame({"a": [1, None], "b": ["1;2", None], "c": ["7", "8"], "d": [0, 0]})
    options = {"defaults": {"a": 0}, "lists": {"b": ";"}, "columns": ["a", "b", "c", None]}
    assert read(frame, **options) == {"a": [1, 0], "b": [[1, 2], []], "c": [b"7", b"8"]}
    with pytest.raises(KitError, match="row 1, column 'a': expected int64"):
        read(frame, types={"a": "int64"})


def test_rarer_types_lose_nothing(read, write):
    frame = pl.DataFrame(
        {
            "flag": [True],
            "day": [datetime.date(2024, 2, 29)],
            "blob": [b"\xff\0"],
            "big": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "place": [{"city": "Oslo", "at": {"x": 1.5}}],
            "objects": [[{"id": 1}, {"id": 2}]],
            "nested": [[[1], [2, 3]]],
            "vector": pl.Series([[1, 2]], dtype=pl.Array(pl.Int16, 2)),
        }
    )
    assert read(parquet(frame, write)) == {
        "flag": [1],
        "day": [b"2024-02-29"],
        "blob": [b"\xff\0"],
        "big": [b"18446744073709551615"],
        "place/city": [b"Oslo"],
        "place/at/x": [1.5],
        "objects/id": [[1, 2]],
        "nested": [b"[[1], [2, 3]]"],
        "vector": [[1, 2]],
    }


def test_a_partitioned_parquet_folder_keeps_its_partition_column(read, write, tmp_path):
    for year in 2023, 2024:
        parquet(pl.DataFrame({"n": range(1500)}), write, f"year={year}/part.parquet")
    assert read(tmp_path) == {"n": [*range(1500)] * 2, "year": [2023] * 1500 + [2024] * 1500}


def test_json_keys_may_come_and_go(read, write):
    lines = '{"a": 1, "o": null}\n{"b": "x", "a": NaN, "o": {"k": true}, "m": [1]}\n{"m": "one"}\n'
    want = {"a": [1, np.nan, np.nan], "b": [b"", b"x", b""], "o/k": [np.nan, 1, np.nan]}
    np.testing.assert_equal(dict(read(write(lines))), want | {"m": [b"", b"[1]", b"one"]})


def test_a_bad_json_line_is_named_or_skipped(read, write):
    path = write('{"a": 1}\n{"a": \n[2]\n{"a": 3}\n')
    with pytest.raises(KitError, match="line 2 is not JSON"):
        read(path)
    kept = read(path, on_damage="skip")
    assert (kept, kept.skipped) == ({"a": [1, 3]}, 2)


def test_a_mapping_keeps_its_names_and_shapes(read, pixels):
    data = {
        "photo": pixels,
        "v": tf.ones([20, 3]),
        "r": tf.ragged.range([2] * 20),
        "y": np.array(["a"] * 20),
    }
    found = read(data)
    assert found.types == {
        "photo": ("uint8", (8, 8, 1)),
        "v": ("float32", (3,)),
        "r": ("int64", (None,)),
        "y": ("string", ()),
    }
    assert (
        found["photo"]
        == read({"photo": pixels.reshape(20, 64)}, shape=(8, 8))["photo"]
        == pixels.tolist()
    )


REFUSALS = {
    "lengths": ({"a": [1], "b": [1, 2]}, "'a' has 1 and 'b' has 2"),
    "no rows": (pd.DataFrame({"a": []}), "has no rows"),
    "no columns": ({}, "has no columns"),
    "a single value": ({"a": 1}, "a value for each row"),
    "twin names": (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
}


@pytest.mark.parametrize(("source", "says"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(read, source, says):
    with pytest.raises(KitError, match=says):
        read(source)


def test_a_time_zone_that_polars_lacks_is_kept_in_a_list_and_in_an_arrow_table(read, write):
    india = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    noon = datetime.datetime(2020, 1, 1, 12, tzinfo=india)
    table = pa.table({"one": [noon], "several": [[noon, noon]]})
    pq.write_table(table, path := write(b"", "a.parquet"))
    text = b"2020-01-01 12:00:00+05:30"
    assert read(table) == read(path) == {"one": [text], "several": [[text, text]]}


def test_a_struct_with_such_a_time_zone_still_gives_a_column_for_each_field(read):
    noon = datetime.datetime.fromisoformat("2020-01-01 12:00:00-03:30")
    visit, text = {"at": noon, "n": 1}, b"2020-01-01 12:00:00-03:30"
    found = read(pa.table({"one": [visit], "all": [[visit]]}))
    assert found == {"one/at": [text], "one/n": [1], "all/at": [[text]], "all/n": [[1]]}


def test_an_index_that_no_longer_fits_its_arrow_table_is_not_made_up(read, write):
    table = pa.Table.from_pandas(pd.DataFrame({"v": [5, 6, 7]}, pd.RangeIndex(20, 23, name="year")))
    assert read(table) == {"year": [20, 21, 22], "v": [5, 6, 7]}
    pq.write_table(table.slice(1), path := write(b"", "a.parquet"))
    assert read(table.slice(1)) == read(path) == {"v": [6, 7]}


def test_types_reads_numbers_from_bytes(read):
    assert read({"n": np.array([b"7", b"12"])}, types={"n": "int64"}) == {"n": [7, 12]}


def test_lists_that_are_all_empty_are_no_pixels(read):
    with pytest.raises(KitError, match="expected 4 values, found 0"):
        read({"pixels": [[], []]}, shape=(2, 2))
