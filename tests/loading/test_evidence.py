"""Ordinary files are read on their evidence, or else asked about. The advice is followed too."""

import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tfdata_kit import KitError


def test_a_title_that_is_passed_over_is_named(read, write):
    found = read(write("Prices in May,,\nid,name,price\n1,Bo,4\n"))
    assert found.records == 1 and "line 1 ('Prices in May,,')" in found.warnings


def test_a_first_row_with_gaps_is_no_title(read, write):
    path = write("#ff0000,,,\n#00ff00,5,6,7\n#0000ff,8,9,10\n")
    assert read(path, header=False).records == 3
    with pytest.raises(KitError, match="header=True or header=False"):
        read(path)


def test_rows_whose_writer_left_off_empty_cells_are_whole(read, write):
    found = read(write("day,n,note\n1,3\n2,6\n3,9,closed\n4,12\n"))
    assert found == {"day": [1, 2, 3, 4], "n": [3, 6, 9, 12], "note": [b"", b"", b"closed", b""]}
    once = write("day,n,note\n1,3,a\n2,6\n3,9,b\n")
    with pytest.raises(KitError, match="line 3: expected 3 cells.*defaults={'note': None}"):
        read(once)
    assert read(once, defaults={"note": ""})["note"] == [b"a", b"", b"b"]


def test_no_skip_is_advised_that_would_lose_many_rows(read, write):
    path = write("a,b\n" + "1,2\n" * 70 + "1,2,3\n" * 30)
    with pytest.raises(KitError, match="30 of 100 records are damaged") as refusal:
        read(path)
    assert "skip" not in str(refusal.value).replace(str(path), "")


@pytest.mark.parametrize("last", ["Grand Total,4,30", "TOTAL:,4,30", ",Total,30"])
def test_a_total_is_damage(read, write, last):
    with pytest.raises(KitError, match="line 4 is a spreadsheet's total"):
        read(write(f"region,qty,sales\nNorth,1,10\nSouth,3,20\n{last}\n"))


@pytest.mark.parametrize("cell", ["inf", "+inf", "-Infinity", "1e\N{MINUS SIGN}5", "NA"])
def test_a_long_column_of_numbers_may_begin_without_digits(read, write, cell):
    table = read(write("n,x\n" + f"1,{cell}\n" * 600 + "1,2.5\n"))
    assert (table.types["x"], table["x"][-1]) == (("float32", ()), 2.5)


def test_a_firm_called_total_is_a_row(read, write):
    assert read(write("firm,staff\nShell,90\nBP,70\nTotal,100\n")).records == 3


def test_like_passes_on_the_decimal_mark(read, write):
    first = read(write("ort;einwohner\nAu;1.500\nTal;950\n"), decimal=",")
    assert read(write("ort;einwohner\nBerg;12.000\n", "b.csv"), like=first.plan)["einwohner"] == [
        12000
    ]


@pytest.mark.parametrize("columns", [65, 101, 257])
def test_a_survey_is_no_image(read, write, columns):
    answers = np.random.default_rng(0).integers(1, 6, (5, columns))
    table = pd.DataFrame(answers, columns=[f"V{n + 1}" for n in range(columns)])
    assert len(read(write(table.to_csv(index=False)))) == columns


def test_partitions_give_their_column_as_written(read, write, tmp_path):
    write("x\n1\n", "zip=007/kind=a%20b/part.csv"), write("x\n2\n", "zip=12/kind=c/part.csv")
    assert read(tmp_path) == {"x": [1, 2], "zip": [b"007", b"12"], "kind": [b"a b", b"c"]}


def test_a_file_is_read_once(read, write, tmp_path):
    text = "x,y\n1,2\n3,4\n"
    path, *_ = (
        write(text, "a.csv"),
        write(text, "a (1).csv"),
        write(gzip.compress(text.encode()), "a.csv.gz"),
    )
    found = read(tmp_path)
    assert found.records == 2 and "a (1).csv" in found.warnings and "a.csv.gz" in found.warnings
    assert read([path, path, tmp_path / "." / "a.csv", tmp_path / "a.c?v"]).records == 2
    write("x,y\n1,2\n", "a.csv.bak")
    with pytest.raises(KitError, match=r"a.csv.bak may be another version of a.csv.*\*.csv"):
        read(tmp_path)
    assert read(tmp_path / "*.csv").records == 2


def test_a_delta_table_is_refused(read, write, tmp_path):
    write("{}", "_delta_log/00000000000000000000.json")
    pl.DataFrame({"n": [1]}).write_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(KitError, match="is a Delta table"):
        read(tmp_path)


FRAME = pd.DataFrame({"a": [5, 6, 7], "label": [0, 0, 1]})
FRAMES = {
    "sampled": FRAME.iloc[[2, 0, 1]],
    "a named range": FRAME.set_axis(pd.RangeIndex(2020, 2023, name="year")),
    "words as the index": FRAME.set_axis(["x", "y", "z"]),
    "two levels": FRAME.set_index(["label", "a"]).assign(v=1.5),
    "periods": FRAME.assign(month=pd.period_range("2024-01", periods=3, freq="M")),
    "intervals": FRAME.assign(span=pd.interval_range(0, 3)),
    "an offset": FRAME.assign(at=pd.date_range("2024-01-01 10:00+05:30", periods=3)),
    "times": FRAME.assign(at=pd.date_range("2024-01-01 10:00", periods=3)),
    "categories": FRAME.assign(kind=pd.Categorical(["x", "y", None])),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_parquet_gives_what_its_dataframe_gives(read, tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    assert list(read(tmp_path / "a.parquet").items()) == list(read(frame).items())


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_table_by_column_is_refused(read, write, indent):
    with pytest.raises(KitError, match="pandas.read_json"):
        read(write(FRAME.to_json(indent=indent), "a.json"))


JSON_VALUES = {
    "a float": (2.5, "float32", 2.5),
    "a long number": (2**62 + 1, "int64", 2**62 + 1),
    "beyond int64": (2**63 + 5, "string", b"9223372036854775813"),
    "a word": ("seven", "string", b"seven"),
    "a list": ([7], "string", b"[7]"),
}


@pytest.mark.parametrize(("last", "dtype", "want"), JSON_VALUES.values(), ids=JSON_VALUES)
def test_the_last_json_line_counts(read, write, last, dtype, want):
    found = read(write('{"x": 1}\n' * 5000 + json.dumps({"x": last, "new": 1}) + "\n", "a.jsonl"))
    assert (found.types["x"][0], found["x"][-1], found["new"][-1]) == (dtype, want, 1)


def test_decimal_does_not_touch_a_json_number(read, write):
    path = write('{"x": 1.234}\n{"x": 2}\n{"x": "3,5"}\n', "a.jsonl")
    np.testing.assert_allclose(read(path, decimal=",")["x"], [1.234, 2, 3.5])


def test_integers_survive_or_are_refused(read, write, tmp_path):
    large = np.array([2**63 + 5, 1], np.uint64)
    assert read({"n": large})["n"] == [b"9223372036854775813", b"1"]
    with pytest.raises(KitError, match="beyond int64"):
        read({"n": large[:, None]})
    pl.DataFrame({"n": [2**53 + 1]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"n": [0.5]}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(KitError, match="too long for a float"):
        read(tmp_path)
    assert read(tmp_path, types={"n": "string"})["n"] == [b"9007199254740993", b"0.5"]


def test_a_column_may_be_called_what_polars_takes_for_a_pattern(read, write):
    assert read(write("*,^a$,a\n1,2.5,x\n")) == {"*": [1], "^a$": [2.5], "a": [b"x"]}
    found = read(write('^a$,^b$,^c$\nu,"1,2,3",\nv,4,1.5\n'), defaults={"^c$": 0})
    assert found == {"^a$": [b"u", b"v"], "^b$": [[1, 2, 3], [4]], "^c$": [0, 1.5]}


def test_keep_picks_columns_and_spares_the_others_all_questions(read, write):
    path = write('Age,odd,fare,y\n30,"1,5",7.5,1\n')
    assert list(read(path, keep=["fare", "age"])) == ["fare", "Age"]
    assert list(read(path, keep=["age"], label="y")) == ["Age", "y"]
    with pytest.raises(KitError, match="no column 'fair' for keep=. Did you mean 'fare'"):
        read(path, keep=["fair"])


def test_exclude_takes_rows_by_their_line_and_spares_their_damage(read, write):
    found = read(write("a,b\n1,2\nshort\n3,4\n5,6\n"), exclude=["data.csv:3", "data.csv:4"])
    assert (found["a"], found.skipped) == ([1, 5], 0)


def test_a_first_row_that_begins_as_pandas_header_does_is_data_if_its_word_recurs(read, write):
    assert read(write(",cat,0\n5,cat,1\n6,dog,0\n")).records == 3
    assert list(read(write(",kind,0\n5,cat,1\n6,dog,0\n"))) == ["column_0", "kind", "0"]
