import csv
import gzip
import io
import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdata_kit import KitError
from tfdata_kit.loading.find.formats import csv as table
from tfdata_kit.loading.find.formats.csv import rows
from tfdata_kit.loading.find.formats.csv.rows import _is_well_quoted

CLEAN = "id,name,price\n1,Zoë,2.5\n2,Bo,4\n3,Cy,6\n"
WANT = {"id": [1, 2, 3], "name": ["Zoë".encode(), b"Bo", b"Cy"], "price": [2.5, 4, 6]}


@pytest.fixture(autouse=True, scope="module", params=[3, 12, 1 << 18], ids="chunk {}".format)
def _chunk_size(request):
    """Small chunks give these short files the seams that long ones have."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "CHUNK_BYTES", request.param)
        yield


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", other) for other in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\r\r\n", ",\n", "\n,,\n")),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "\n \n" + CLEAN,
        "Prices\n" + CLEAN,
        "Prices for May,,\n,,\n" + CLEAN,
        "# exported\nPrices for May\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("2,Bo", "id,name,price\n2,Bo"),
        CLEAN.replace("2,Bo,4", '"2","Bo"," 4 "'),
        gzip.compress(CLEAN.encode(), mtime=0),
        "sep=:\n" + CLEAN.replace(",", ":"),
        '"sep=|"\r\n' + CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",,,\n"),
        CLEAN + "\x1a",
        "id  name  price\n 1  Zoë     2.5\n 2  Bo        4\n 3  Cy        6\n",
        "Prices in May\nid  name  price\n 1  Zoë     2.5\n 2  Bo        4\n 3  Cy        6\n",
        "Prices for all of May\n\nid   name  price\n1    Zoë   2.5  \n2    Bo    4\n3    Cy    6\n",
        '"id" "name" "price"\n1 "Zoë" 2.5\n2 "Bo" 4\n3 "Cy" 6\n',
        "# id name price\n1   Zoë 2.5\n2   Bo 4\n3   Cy 6\n",
    ],
    ids=[
        "clean",
        "semicolons",
        "tabs",
        "pipes",
        "spaced",
        "CRLF",
        "CR",
        "blank lines",
        "CR CR LF",
        "trailing comma",
        "empty rows",
        "BOM",
        "no last break",
        "blank start",
        "title",
        "padded title",
        "comment and title",
        "sep line",
        "repeated header",
        "quotes",
        "gzip",
        "sep line with a colon",
        "quoted sep line",
        "spare columns",
        "end mark",
        "aligned",
        "aligned under three words",
        "aligned under a title",
        "write.table",
        "savetxt",
    ],
)
def test_every_way_of_saving_gives_the_same_table(read, write, content):
    assert read(write(content)) == WANT


def test_files_are_joined_by_column_name(read, write):
    first = write("id,name,price\n1,Zoë,2.5\n", "a.csv")
    write("Title\nPrice;ID;Name\n4;2;Bo\n6;3;Cy\n", "b.csv")
    assert read(first.parent) == WANT


def test_files_with_other_columns_are_refused(read, write):
    with pytest.raises(KitError, match="only one of them has 'cost'"):
        read([write(CLEAN), write(CLEAN.replace("price", "cost"), "b.csv")])


@given(
    st.lists(st.text(' ab,;|"\n\ré', max_size=6).map("x".__add__), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
    st.sampled_from(["\r\n", "\n", "\r"]),
)
def test_any_quoted_text_comes_back(read, tmp_path_factory, texts, delimiter, ending):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([["n", "text"], *enumerate(texts)])
    path = tmp_path_factory.mktemp("quoted") / "data.csv"
    path.write_bytes(text.getvalue().encode())
    assert read(path, lists={})["text"] == [text.encode() for text in texts]


def test_a_quote_inside_a_cell_is_text(read, write):
    assert read(write('n,size\n1,5" nail\n2,6" nail\n'))["size"] == [b'5" nail', b'6" nail']
    assert read(write('n\ttext\n1\t"Hi," I said\n'))["text"] == [b'"Hi," I said']


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("9,Di", "line 5: expected 3 cells split by ',', but found 2"),
        ("9,Di,1,1", "line 5: expected 3 cells split by ',', but found 4"),
        ('9,"Di,1', "line 5: a quoted cell does not close"),
    ],
    ids=["short", "long", "stray quote"],
)
def test_a_bad_row_is_named_by_line_or_skipped(read, write, row, says):
    path = write(f'id,name,price\n1,"two\nlines",2\n\n{row}\n2,Bo,4\n3,Cy,6\n')
    with pytest.raises(KitError, match=f"data.csv, {says}"):
        read(path)
    kept = read(path, on_damage="skip")
    assert (kept["id"], kept.skipped) == ([1, 2, 3], 1)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "mac_roman", "utf-8-sig"])
def test_other_encodings(read, write, encoding):
    path = write(CLEAN.replace(",", "\t").replace("\n", "\r\n").encode(encoding))
    assert read(path, encoding=encoding) == WANT


def test_aligned_numbers_before_a_tab_and_a_name(read, write):
    table = read(write('18.5   8   ?    \t"red van"\n 9.0  12   3.5  \t"bus"\n'))
    np.testing.assert_equal(
        list(table.values()), [[18.5, 9], [8, 12], [np.nan, 3.5], [b"red van", b"bus"]]
    )


def test_a_short_last_row_does_not_hide_the_alignment(read, write):
    with pytest.raises(KitError, match="line 3: expected 3 cells"):
        read(write("1.0  2.0  3.0\n1.0  2.0  5.0\n4.0  5.0\n"))


def test_spaces_in_a_list_do_not_outvote_the_commas(read, write):
    found = read(write("1,0.5  0.25\n2,0.5  0.75\n"), lists={1: " "})
    assert found == {"column_0": [1, 2], "column_1": [[0.5, 0.25], [0.5, 0.75]]}


def test_quotes_in_tab_separated_reviews_swallow_no_rows(read, write):
    found = read(write('text\tn\n"Hi there\t1\nplain\t0\nthe end"\t1\n"two\nlines"\t0\n'))
    assert found["text"] == [b'"Hi there', b"plain", b'the end"', b"two\nlines"]


def test_a_gap_in_the_only_column_is_a_row(read, write):
    np.testing.assert_equal(read(write('x\n1\n\n""\n4\n'))["x"], [1, np.nan, 4])


ONE_COLUMN = {
    "sentences": ("text\nI like it\nNot at all good\n", [b"I like it", b"Not at all good"]),
    "rooms": ("room\nRoom 12\nRoom 14\n", [b"Room 12", b"Room 14"]),
    "thousands": ("amount\n1 234\n12 500\n", [b"1 234", b"12 500"]),
    "models": ("Product name\nPhone 12\nWatch 7\n", [b"Phone 12", b"Watch 7"]),
}


@pytest.mark.parametrize(("content", "want"), ONE_COLUMN.values(), ids=ONE_COLUMN)
def test_spaces_inside_one_column_do_not_split_it(read, write, content, want):
    assert list(read(write(content), header=True).values()) == [want]


def test_a_long_quoted_cell_is_one_cell(read, write, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_BYTES", 50_000)
    long = "17,looks like a data row\n" * 6000
    found = read(write(f'id,text\n1,a\n2,"{long}"\n3,b\n'), on_damage="skip")
    assert (found, found.skipped) == ({"id": [1, 2, 3], "text": [b"a", long.encode(), b"b"]}, 0)


BROKEN_CELLS = {
    "cut inside": ('2,"5,one\n6,two\n7,three\n', [1]),
    "prose inside": ('2,"Dear all\nwell, then\nso, goodbye\n', [1]),
    "bare quotes inside": ('2,"5,one\n6,a "b" c\n7,three"\n3,b\n', [1, 3]),
}


@pytest.mark.parametrize(("rest", "ids"), BROKEN_CELLS.values(), ids=BROKEN_CELLS)
def test_the_lines_of_a_broken_cell_never_become_rows(read, write, rest, ids):
    found = read(write(f"id,text\n1,a\n{rest}"), on_damage="skip")
    assert (found["id"], found.skipped) == (ids, 1)
    assert (
        "line 3: a quoted cell does not close properly, and takes in all up to line 5"
        in found.warnings
    )


def test_a_cell_past_the_limit_is_refused(read, write, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 100)
    with pytest.raises(KitError, match="line 3: a quoted cell does not close within the limit"):
        read(write('id,text\n1,a\n2,"' + "5,one\n" * 50), on_damage="skip")


def test_a_short_first_row_is_not_a_title(read, write):
    with pytest.raises(KitError, match="line 1 has 1 of the 4 cells"):
        read(write("r1\n" + "r2,a,1,2\n" * 3))


def test_a_total_is_not_a_row(read, write):
    path = write(CLEAN + "Total,,12.5\n")
    with pytest.raises(KitError, match="line 5 is a spreadsheet's total"):
        read(path)
    assert read(path, on_damage="skip") == WANT


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (CLEAN.encode("latin-1"), "line 2 is not UTF-8.*encoding='cp1252'.*encoding='utf-16'"),
        ((CLEAN.replace("ë", "e") * 30 + CLEAN).encode("cp1252"), "line 122 is not UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-16.*encoding='utf-16'"),
        (b"", "empty"),
        (b"id,name\n", "no rows"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b'[{"a": 1}]\n', "JSON"),
        (b"PAR1\0\0\0", "Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-8], "gzip data breaks off after line 4"),
        (b"Ann,31\nBob,42\n", "header=True or header=False"),
        (b"0,1,2\n5,6,7\n", "header=True or header=False"),
        (b"a,a\n1,2\n", "2 columns named 'a'"),
    ],
    ids=[
        "Latin-1",
        "cp1252 far down",
        "UTF-16",
        "empty",
        "header alone",
        "LFS",
        "JSON array",
        "cut Parquet",
        "cut gzip",
        "a word and a number",
        "numbered top",
        "twin names",
    ],
)
def test_refusals_name_the_cause(read, write, content, says):
    with pytest.raises(KitError, match=says):
        read(write(content))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("name,city\nAnn,Paris\n", ["name", "city"]),
        ("who,where\nAnn,Paris\nBob,Rome\n", ["who", "where"]),
        ("country,2019,2020\nFrance,1,2\nItaly,3,4\n", ["country", "2019", "2020"]),
        ("red,round\nred,flat\nblue,round\n", ["column_0", "column_1"]),
        ("Ann,3.5\nBob,4.25\n", ["column_0", "column_1"]),
        ("Ann,1\nBob,0\nCy,1\n", ["column_0", "column_1"]),
        ("country,2000,2005,2010\nPeru,1.5,2.5,3.1\n", ["country", "2000", "2005", "2010"]),
        ("Q1: colour,Q2: pet\nred,dog\nblue,cat\n", ["Q1: colour", "Q2: pet"]),
        ("ham\tSee you\nspam\tWin cash\nham\tOn my way\n", ["column_0", "column_1"]),
        ("# of rooms,price\n1,200\n3,400\n", ["# of rooms", "price"]),
        ('"x","y"\n"1",5,6\n"2",7,8\n', ["column_0", "x", "y"]),
    ],
    ids=[
        "usual name",
        "capitals below",
        "years",
        "repeated word",
        "fraction on top",
        "repeated number",
        "every fifth year",
        "questions",
        "messages",
        "hash",
        "R row names",
    ],
)
def test_the_header_is_told_from_the_rows(read, write, content, names):
    assert list(read(write(content))) == names


def test_quotes_are_judged_as_the_grammar_of_rfc_4180_judges_them():
    grammar = re.compile(r'(("([^"]|"")*"|[^",\r\n]*)(,|\r?\n))*')
    for pieces in itertools.product(["a", '"', ",", "\n", "\r\n"], repeat=6):
        text = "".join(pieces) + "\n"
        assert _is_well_quoted(text.encode(), ",") == bool(grammar.fullmatch(text)), text
