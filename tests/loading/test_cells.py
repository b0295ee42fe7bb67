"""A column's type, as its cells and the options settle it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.loading.find.formats import csv as csv_table

LIST, NAN = (None,), np.nan


@pytest.fixture
def column(read, write, monkeypatch):
    """Reads cells as one column, a row to a chunk, so that no type can rest on the first chunk."""
    monkeypatch.setattr(csv_table, "CHUNK_BYTES", 1)

    def column(cells, **options):
        table = read(write("n|x\n" + "".join(f"1|{cell}\n" for cell in cells)), **options)
        column.warnings = table.warnings
        return (*table.types["x"], table["x"])

    return column


TYPES = {
    "whole": (["1", "-2", str(2**63 - 1)], ("int64", (), [1, -2, 2**63 - 1])),
    "one decimal": (["1", "2", "2.5"], ("float32", (), [1, 2, 2.5])),
    "one word": (["1", "2", "two"], ("string", (), [b"1", b"2", b"two"])),
    "leading zero": (["90210", "01234"], ("string", (), [b"90210", b"01234"])),
    "beyond int64": (["1", str(2**63)], ("string", (), [b"1", str(2**63).encode()])),
    "telephone": (["+441234567890"], ("string", (), [b"+441234567890"])),
    "ten digits": (["0.5", "1234567.891"], ("float64", (), [0.5, 1234567.891])),
    "longitudes": (["-122.419416", "-122.4"], ("float64", (), [-122.419416, -122.4])),
    "small and fine": (["0.000123456789"], ("float64", (), [0.000123456789])),
    "trailing zeros": (["0.250000000", "1e-3"], ("float32", (), np.float32([0.25, 1e-3]))),
    "past float32's integers": (["16777217", "0.5"], ("float64", (), [16777217, 0.5])),
    "past float32's range": (["1e39", "inf"], ("float64", (), [1e39, np.inf])),
    "below float32's range": (["1e-50"], ("float64", (), [1e-50])),
    "gaps": (["1", "", "NA", "4"], ("float32", (), [1, NAN, NAN, 4])),
    "marks for gaps": (
        ["?", " - ", " n/a ", "#N/A", "--", ".", "2"],
        ("float32", (), [NAN] * 6 + [2]),
    ),
    "NaN": (["1.5", "NaN"], ("float32", (), [1.5, NAN])),
    "a gap among timestamps": (["1704067209", ""], ("float64", (), [1704067209, NAN])),
    "a gap among huge ids": ([str(2**53 + 1), ""], ("string", (), [b"9007199254740993", b""])),
    "spaces around": ([" 1 ", "2\t"], ("int64", (), [1, 2])),
    "spaced thousands": (
        ["1\u2009234", "12\xa0500\u202f000", "7"],
        ("int64", (), [1234, 12500000, 7]),
    ),
    "typeset minus": (["\u22121.5", "1'000.5"], ("float32", (), [-1.5, 1000.5])),
    "NA is a country": (["FR", "NA", ""], ("string", (), [b"FR", b"NA", b""])),
    "list of words": (["a", "", "b,c,a"], ("string", LIST, [[b"a"], [], [b"b", b"c", b"a"]])),
    "city and state": (["Reno,NV", "Paris"], ("string", (), [b"Reno,NV", b"Paris"])),
    "addresses": (["Reno,NV,USA", "Paris"], ("string", (), [b"Reno,NV,USA", b"Paris"])),
    "token ids": (["101 205 102", "7"], ("string", (), [b"101 205 102", b"7"])),
    "a gap among round ids": (["1700000100", ""], ("float64", (), [1700000100, NAN])),
    "three decimals beside one": (["1.500", "2.5"], ("float32", (), [1.5, 2.5])),
    "list of integers": (["1", "NA", "1,2,3"], ("int64", LIST, [[1], [], [1, 2, 3]])),
    "list of decimals": (["1,2,3", "0.5"], ("float32", LIST, [[1, 2, 3], [0.5]])),
    "list of codes": (["1,2,3", "007"], ("string", LIST, [[b"1", b"2", b"3"], [b"007"]])),
    "prose": (["a,b", "Hello, world"], ("string", (), [b"a,b", b"Hello, world"])),
    "names": (["Doe,Jo", "Roe,Al"], ("string", (), [b"Doe,Jo", b"Roe,Al"])),
    "names with a gap": (["Doe,Jo", ""], ("string", (), [b"Doe,Jo", b""])),
    "decimal commas and a word": (["1,5", "2", "x"], ("string", (), [b"1,5", b"2", b"x"])),
}


@pytest.mark.parametrize(("cells", "want"), TYPES.values(), ids=TYPES)
def test_a_type_holds_for_the_whole_column(column, cells, want):
    np.testing.assert_equal(column(cells), want)


@given(st.lists(st.decimals(-(10**9), 10**9, places=6), min_size=1, max_size=4))
def test_every_number_prints_back_as_written(read, tmp_path_factory, numbers):
    path = tmp_path_factory.mktemp("digits") / "data.csv"
    path.write_text("x\n" + "".join(f"{number:f}\n" for number in numbers))
    table = read(path)
    printed = np.array(table["x"], table.types["x"][0]).astype(str)
    assert list(map(float, printed)) == list(map(float, numbers))


@pytest.mark.parametrize(
    ("last", "shape"), [("b,c,a", LIST), ("b, c", ()), ("", ())], ids=["list", "prose", "gap"]
)
def test_the_last_cell_of_a_long_column_of_words_counts(read, write, monkeypatch, last, shape):
    monkeypatch.setattr(csv_table, "CHUNK_BYTES", 5000)
    assert read(write("n|x\n" + "1|a\n" * 3000 + f"1|{last}\n")).types["x"] == ("string", shape)


def test_a_stray_word_is_named(column):
    column(["1,5", "2", "3", "see note", "4"])
    assert "line 5, column 2 (x): 'see note' is not a number" in column.warnings
    for cells, options in (["a", "b", "7"], {}), (["1", "2", "x"], {"types": {"x": "string"}}):
        column(cells, **options)
        assert column.warnings == ""


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (["$12.50", "$7.00"], "Remove the '$'"),
        (["12,5 €"], "Remove the '€'"),
        (["7%", "12%"], "Remove the '%'"),
        (["1 234", "12 500"], "Pass decimal='.' if spaces group thousands"),
    ],
    ids=["dollars", "euros", "per cent", "spaces"],
)
def test_numbers_that_are_read_as_text_are_named(column, cells, says):
    assert column(cells)[0] == "string" and says in column.warnings


def types(dtype, **more):
    return {"types": {"x": dtype}, **more}


OPTIONS = {
    "default": (["1", "", "?"], {"defaults": {"x": -1}}, ("int64", (), [1, -1, -1])),
    "decimal default": (["1", ""], {"defaults": {"x": 0.5}}, ("float32", (), [1, 0.5])),
    "NaN default": (["1", ""], {"defaults": {"x": NAN}}, ("float32", (), [1, NAN])),
    "text default": (["a", ""], {"defaults": {"x": "?"}}, ("string", (), [b"a", b"?"])),
    "default alone": (["", ""], {"defaults": {"x": 0}}, ("int64", (), [0, 0])),
    "int64": (["007", "8.0"], types("int64"), ("int64", (), [7, 8])),
    "float32 rounds": (["1234567.891"], types("float32"), ("float32", (), [1234567.875])),
    "other letter case": (["1", "NA"], {"types": {"X": "string"}}, ("string", (), [b"1", b"NA"])),
    "by position": (["0.1", ""], {"types": {1: "float64"}}, ("float64", (), [0.1, NAN])),
    "list": (["1; 2", ""], {"lists": {"x": ";"}}, ("int64", LIST, [[1, 2], []])),
    "gap in a list": (["1;;2"], {"lists": {"x": ";"}}, ("float32", LIST, [[1, NAN, 2]])),
    "phrases": (["a b, c", " "], {"lists": {"x": ","}}, ("string", LIST, [[b"a b", b"c"], []])),
    "empty lists": (["", ""], {"lists": {"x": ","}}, ("string", LIST, [[], []])),
    "NumPy's print": (
        ["[ 0.5  -2.  ]", "[]"],
        {"lists": {"x": " "}},
        ("float32", LIST, [[0.5, -2], []]),
    ),
    "Python's print": (["['a', 'b c']"], {"lists": {"x": ","}}, ("string", LIST, [[b"a", b"b c"]])),
    "no lists": (["a", "b,c"], {"lists": {}}, ("string", (), [b"a", b"b,c"])),
    "decimal comma": (["1,5", "1.200", "-"], {"decimal": ","}, ("float32", (), [1.5, 1200, NAN])),
    "French": (["1 234,5"], {"decimal": ","}, ("float32", (), [1234.5])),
    "spaces for thousands": (["1 234", "12 500"], {"decimal": "."}, ("int64", (), [1234, 12500])),
    "lakhs": (["1,00,000", "5,000"], {"decimal": "."}, ("int64", (), [100000, 5000])),
    "points for thousands": (["1.500", "950"], {"decimal": ","}, ("int64", (), [1500, 950])),
    "points by one rule": (["1.234", "2.5"], {"decimal": ","}, ("string", (), [b"1.234", b"2.5"])),
    "token ids": (["101 205", "7"], {"lists": {"x": " "}}, ("int64", LIST, [[101, 205], [7]])),
    "comma for thousands": (["1,500", "2"], {"decimal": "."}, ("int64", (), [1500, 2])),
    "comma for a list": (["1,5", "2"], {"lists": {"x": ","}}, ("int64", LIST, [[1, 5], [2]])),
}


@pytest.mark.parametrize(("cells", "options", "want"), OPTIONS.values(), ids=OPTIONS)
def test_options_say_what_the_file_cannot(column, cells, options, want):
    np.testing.assert_equal(column(cells, **options), want)


REFUSALS = {
    "comma": (["2", "1,5"], {}, r"line 3, column 2 \(x\): '1,5' can be read in more than one way"),
    "lakhs": (["1,00,000", "12,50,000", "5,000"], {}, "'1,00,000' can be read in more"),
    "dotted thousands": (["950", "1.500", "12.000"], {}, "line 3, .*'1.500' can be read in more"),
    "a long id and a fraction": ([str(2**53 + 1), "0.5"], {}, "whole numbers too long for a float"),
    "comma and a dash": (["1,5", "-", "2"], {}, "Pass decimal=','"),
    "fraction": (["1", "2.5"], types("int64"), "line 3, column 2 .*expected int64, found '2.5'"),
    "gap in int64": (["1", ""], types("int64"), "found an empty cell. .*defaults="),
    "too large": (["1e39"], types("float32"), "expected float32"),
    "hole in a list": (["1,,2"], types("int64", lists={"x": ","}), "expected int64"),
    "text default": (["1", ""], {"defaults": {"x": "unknown"}}, "is not a number"),
    "no such column": (
        ["1"],
        {"types": {"xx": "int64"}},
        "no column 'xx' for types=. Did you mean 'x'",
    ),
    "no such type": (["1"], types("int"), "one of 'string', 'int64'"),
    "too few names": (["1"], {"columns": ["a"]}, "columns= has 1 names"),
    "no such option": (["1"], {"delimeter": "|"}, "Did you mean 'delimiter'"),
    "no such encoding": (["1"], {"encoding": "excel"}, "such as 'cp1252'"),
    "shape for nothing": (["1"], {"shape": (2, 2), "lists": {}}, "has no image for shape="),
}


@pytest.mark.parametrize(("cells", "options", "says"), REFUSALS.values(), ids=REFUSALS)
def test_what_does_not_fit_is_refused(column, cells, options, says):
    with pytest.raises(KitError, match=says):
        column(cells, **options)


def test_pixels_in_one_cell(read, write, pixels):
    cells = [" ".join(map(str, image.ravel())) for image in pixels[:2]]
    path = write(f"emotion,pixels,usage\n3,{cells[0]},train\n1,1 2 3,test\n4,{cells[1]},test\n")
    options = {"lists": {"pixels": " "}, "shape": (8, 8)}
    with pytest.raises(KitError, match="line 3, column 2 .*64 values, found 3"):
        read(path, **options)
    table = read(path, on_damage="skip", **options)
    assert table.types["pixels"] == ("uint8", (8, 8, 1))
    assert table == {"emotion": [3, 4], "pixels": pixels[:2].tolist(), "usage": [b"train", b"test"]}


def test_a_skipped_row_does_not_decide_a_type(read, write):
    table = read(write("a,b\n1,2\nx,y\n3,4\n"), types={"a": "int64"}, on_damage="skip")
    assert (table, table.skipped) == ({"a": [1, 3], "b": [2, 4]}, 1)


def test_the_click_log_needs_no_options(read):
    cells = [line.split("|") for line in kit.sample("clicks.txt").read_text().splitlines()]
    table = read(kit.sample("clicks.txt"))
    lists = [i for i, (_, shape) in enumerate(table.types.values()) if shape == LIST]
    assert lists == [11, 12, 13, 14, 15, 24, 25, 31]
    assert table["column_5"] == [row[5].encode() for row in cells]
    assert table["column_16"] == [int(row[16]) for row in cells]
    assert [b",".join(items).decode() for items in table["column_13"]] == [r[13] for r in cells]
    want = [np.float32(row[14].split(",")).tolist() if row[14] else [] for row in cells]
    assert table["column_14"] == want


def test_columns_are_named_and_left_out(read, write):
    path = write("r1|5|0\nr2|6|1\n")
    assert read(path, columns=[None, "size", "y"]) == {"size": [5, 6], "y": [0, 1]}
    assert list(read(path, label=-1)) == ["column_0", "column_1", "label"]
