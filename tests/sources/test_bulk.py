import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdata_kit import KitError
from tfdata_kit.sources import bulk
from tfdata_kit.sources.options import Layout
from tfdata_kit.sources.sniff import Sheet, sniff

CELLS = st.integers(0, 255).map(str) | st.sampled_from(
    ["", "256", "300", "999", "1000", "0000", "007", "-1", "1.", " 1", ":", "/", "é"]
)
HEADER = "label," + ",".join(f"pixel{i}" for i in range(64))
TABLE = np.random.default_rng(0).integers(0, 256, (90, 65))
LINES = [",".join(map(str, row)) for row in TABLE]
CLEAN = "\n".join([HEADER, *LINES, ""])


def parsed(text, width):
    sheet = Sheet(None, ",", False, 0, None, width, [])
    return bulk.small_numbers(np.frombuffer(bulk.LEAD + text.encode(), np.uint8), sheet)


@pytest.fixture(params=[100, 700], ids=["under a line", "a few lines"])
def short_stretches(request, monkeypatch):
    monkeypatch.setattr(bulk, "STRETCH_BYTES", request.param)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_rows_are_read_rightly_or_declined(rows):
    found = parsed("".join(",".join(row) + "\n" for row in rows), len(rows[0]))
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
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["clean", "CRLF", "semicolons", "BOM", "title", "gzip"],
)
def test_usual_files_take_the_shortcut_all_the_way(write, monkeypatch, content):
    monkeypatch.setattr(bulk, "STRETCH_BYTES", 700)
    found = list(bulk.matrices(sniff(write(content), Layout())))
    assert len(found) > 20
    assert np.concatenate(found).tolist() == TABLE.tolist()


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
def test_the_careful_reader_takes_over_at_the_right_row(read, write, short_stretches, content):
    found = read(write(content), label=0)
    assert found["label"] == TABLE[:, 0].tolist()
    assert np.reshape(found["image"], (-1, 64)).tolist() == TABLE[:, 1:].tolist()


def test_damage_after_the_shortcut_is_placed(read, write, short_stretches):
    path = write(CLEAN.replace(LINES[70], LINES[70].rpartition(",")[0]))
    with pytest.raises(KitError, match="line 72: expected 65 cells"):
        read(path)
    assert read(path, on_damage="skip")["label"] == np.delete(TABLE[:, 0], 70).tolist()
