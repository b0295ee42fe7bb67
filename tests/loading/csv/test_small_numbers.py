import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdata_kit import KitError
from tfdata_kit.loading.find.formats.csv import pixels
from tfdata_kit.loading.find.formats.csv.small_numbers import small_numbers

CELLS = st.integers(0, 255).map(str) | st.sampled_from(
    [
        "",
        "256",
        "300",
        "999",
        "1000",
        "0000",
        "007",
        "-1",
        "1.",
        "7.0",
        "1.00",
        "1.5",
        ".0",
        "1.0.0",
        " 1",
        ":",
        "/",
        "é",
    ]
)
HEADER = "label," + ",".join(f"pixel{i}" for i in range(64))
TABLE = np.random.default_rng(0).integers(0, 256, (90, 65))
LINES = [",".join(map(str, row)) for row in TABLE]
CLEAN = "\n".join([HEADER, *LINES, ""])


def parsed(text, width):
    cells = small_numbers(text.encode(), ",", width)
    return None if cells is None else cells.to_numpy().reshape(-1, width)


@pytest.fixture(params=[100, 700], ids=["under a line", "a few lines"])
def short_chunks(request, monkeypatch):
    monkeypatch.setattr(pixels, "CHUNK_BYTES", request.param)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_rows_are_read_rightly_or_declined(rows):
    found = parsed("".join(",".join(row) + "\n" for row in rows), len(rows[0]))
    rows = [[cell.removesuffix(".0") for cell in row] for row in rows]
    plain = all(c.isdigit() and len(c) < 4 and int(c) < 256 for row in rows for c in row)
    if plain and len(set(map(len, rows))) == 1:
        assert found.tolist() == [[*map(int, row)] for row in rows]
    else:
        assert found is None


def test_every_small_number_is_known():
    for number in range(1100):
        found = parsed(f"99,{number}\n{number},25\n", 2)
        assert found is None if number > 255 else found.tolist() == [[99, number], [number, 25]]


def test_a_short_row_beside_a_long_one_is_declined():
    assert parsed("1\n2,3,4\n", 2) is None


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        "\ufeff" + CLEAN,
        "My digits\n" + CLEAN,
        "\n".join([HEADER, *(line.replace(",", ".0,") + ".0" for line in LINES), ""]),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["clean", "CRLF", "semicolons", "BOM", "title", "7.0", "gzip"],
)
def test_usual_files_take_the_shortcut_all_the_way(read, write, monkeypatch, content):
    monkeypatch.setattr(pixels, "CHUNK_BYTES", 700)
    monkeypatch.setattr(pixels, "to_numbers", None)  # which the general way would need
    assert np.reshape(read(write(content))["image"], (-1, 64)).tolist() == TABLE[:, 1:].tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN[:-1],
        CLEAN + "\n",
        CLEAN.replace("\n", "\r"),
        "Title\r" + CLEAN,
        "\ufeff" + CLEAN.partition("\n")[2],
        CLEAN.replace(LINES[50], "\n" + LINES[50]),
        CLEAN.replace(LINES[50], f"{HEADER}\n{LINES[50]}.0"),
    ],
    ids=["no last break", "blank end", "CR", "one CR", "BOM", "blank line", "second header"],
)
def test_the_general_way_reads_what_the_shortcut_declines(read, write, short_chunks, content):
    found = read(write(content), label=0)
    assert found["label"] == TABLE[:, 0].tolist()
    assert np.reshape(found["image"], (-1, 64)).tolist() == TABLE[:, 1:].tolist()


def test_damage_after_the_shortcut_is_placed(read, write, short_chunks):
    path = write(CLEAN.replace(LINES[70], LINES[70].rpartition(",")[0]))
    with pytest.raises(KitError, match="line 72: expected 65 cells"):
        read(path)
    assert read(path, on_damage="skip")["label"] == np.delete(TABLE[:, 0], 70).tolist()
