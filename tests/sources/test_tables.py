import numpy as np
import pytest

import tfdata_kit as kit
from tfdata_kit import KitError
from tfdata_kit.sources import tables

LIST = (None,)


@pytest.fixture
def column(read, write, monkeypatch):
    """Reads cells as one column, a row to a chunk, so that no type can rest on the first chunk."""
    monkeypatch.setattr(tables, "CHUNK_BYTES", 1)

    def column(cells, **layout):
        table = read(write("n|x\n" + "".join(f"1|{cell}\n" for cell in cells)), **layout)
        return (*table.types["x"], table["x"])

    return column


@pytest.mark.parametrize(
    ("cells", "want"),
    [
        (["1", "-2", str(2**63 - 1)], ("int64", (), [1, -2, 2**63 - 1])),
        (["1", "2", "2.5"], ("float32", (), [1, 2, 2.5])),
        (["1", "2", "two"], ("string", (), [b"1", b"2", b"two"])),
        (["90210", "01234"], ("string", (), [b"90210", b"01234"])),
        (["1", str(2**63)], ("string", (), [b"1", str(2**63).encode()])),
        (["+441234567890"], ("string", (), [b"+441234567890"])),
        (["0.5", "1234567.891"], ("float64", (), [0.5, 1234567.891])),
        (["16777217", "0.5"], ("float64", (), [16777217, 0.5])),
        (["1e39", "inf"], ("float64", (), [1e39, np.inf])),
        (["1", "", "NA", "4"], ("int64", LIST, [[1], [], [], [4]])),
        (["1.5", "NaN"], ("float32", LIST, [[1.5], []])),
        (["FR", "NA", ""], ("string", (), [b"FR", b"NA", b""])),
        (["a", "", "b,c"], ("string", LIST, [[b"a"], [], [b"b", b"c"]])),
        (["1", "NA", "1,2,3"], ("int64", LIST, [[1], [], [1, 2, 3]])),
        (["1,2,3", "0.5"], ("float32", LIST, [[1, 2, 3], [0.5]])),
        (["1,2,3", "007"], ("string", LIST, [[b"1", b"2", b"3"], [b"007"]])),
        (["a,b", "Hello, world"], ("string", (), [b"a,b", b"Hello, world"])),
        (["Doe,Jo", "Roe,Al"], ("string", (), [b"Doe,Jo", b"Roe,Al"])),
    ],
)
def test_a_type_holds_for_the_whole_column(column, cells, want):
    assert column(cells) == want


@pytest.mark.parametrize(
    ("cells", "layout", "want"),
    [
        (["1", ""], {"defaults": {"x": -1}}, ("int64", (), [1, -1])),
        (["1", ""], {"defaults": {"x": 0.5}}, ("float32", (), [1, 0.5])),
        (["a", ""], {"defaults": {"x": "?"}}, ("string", (), [b"a", b"?"])),
        (["007", "8.0"], {"types": {"x": "int64"}}, ("int64", (), [7, 8])),
        (["1", "NA"], {"types": {"X": "string"}}, ("string", (), [b"1", b"NA"])),
        (["0.1", ""], {"types": {1: "float64"}}, ("float64", LIST, [[0.1], []])),
        (["1; 2", ""], {"lists": {"x": ";"}}, ("int64", LIST, [[1, 2], []])),
        (["a b, c", " "], {"lists": {"x": ","}}, ("string", LIST, [[b"a b", b"c"], []])),
        (["", ""], {"lists": {"x": ","}}, ("string", LIST, [[], []])),
        (["a", "b,c"], {"lists": {}}, ("string", (), [b"a", b"b,c"])),
        (["1,5", "1.200"], {"decimal": ","}, ("float32", (), [1.5, 1200])),
        (["1,500", "2"], {"decimal": "."}, ("int64", (), [1500, 2])),
        (["1,5", "2"], {"lists": {"x": ","}}, ("int64", LIST, [[1, 5], [2]])),
    ],
)
def test_options_say_what_the_file_cannot(column, cells, layout, want):
    assert column(cells, **layout) == want


@pytest.mark.parametrize(
    ("cells", "layout", "says"),
    [
        (["2", "1,5"], {}, r"line 3, column 2 \(x\): '1,5' could be a number or a list"),
        (["1", "2.5"], {"types": {"x": "int64"}}, "line 3, column 2 .*expected int64, found '2.5'"),
        (["1e39"], {"types": {"x": "float32"}}, "expected float32"),
        (["1,,2"], {"types": {"x": "int64"}, "lists": {"x": ","}}, "expected int64"),
        (["1", ""], {"defaults": {"x": "none"}}, "is not a number"),
        (["1"], {"types": {"xx": "int64"}}, "no column 'xx' for types=. Did you mean 'x'"),
        (["1"], {"types": {"x": "int"}}, "one of 'string', 'int64'"),
        (["1"], {"columns": ["a"]}, "columns= has 1 names"),
        (["1"], {"delimeter": "|"}, "Did you mean 'delimiter'"),
    ],
)
def test_what_does_not_fit_is_refused(column, cells, layout, says):
    with pytest.raises(KitError, match=says):
        column(cells, **layout)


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
