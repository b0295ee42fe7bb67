"""Whatever a source holds comes out, or is named in a warning, or stops the call."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tfdata_kit import KitError

GAPS = ["", "NA", " ? ", "-"]
COLUMNS = st.sampled_from(
    [
        st.integers(-(10**12), 10**12).map(str),
        st.integers(0, 99).map(str) | st.sampled_from(GAPS),
        st.decimals(-999, 999, places=5).map(str) | st.sampled_from(GAPS),
        st.integers(0, 999).map("{:04}".format),
        st.text('ab é;"\n', max_size=5).map("the {}!".format),
    ]
)


def says_the_same(value, cell, dtype):
    if dtype == "string":
        return value.decode() == cell
    if cell in GAPS:
        return np.isnan(value)
    return float(str(np.array(value, dtype))) == float(cell)


@given(st.data(), st.lists(COLUMNS, min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans())
def test_every_cell_of_every_split(read, tmp_path_factory, data, columns, delimiter, with_pixels):
    folder, names = tmp_path_factory.mktemp("tables"), [f"note_{c}" for c in "abcd"[: len(columns)]]
    pixels = [f"pixel{i}" for i in range(9)] if with_pixels else []
    rows = st.lists(st.tuples(*columns), min_size=1, max_size=4)
    written = {split: data.draw(rows) for split in ("train", "test")}
    for split, own in written.items():
        with open(folder / f"{split}.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow(["label", *names, *pixels])
            writer.writerows([n, *row, *range(len(pixels))] for n, row in enumerate(own))
            writer.writerow(["1"])  # a short row

    found = {split: read(folder, split, on_damage="skip") for split in written}
    assert found["train"].plan == found["test"].plan
    for split, table in found.items():
        assert table.keys() == {"label", *names} | ({"image"} if with_pixels else set())
        assert (table["label"], table.skipped) == (list(range(table.records)), 1)
        for name, cells in zip(names, zip(*written[split], strict=True), strict=True):
            for value, cell in zip(table[name], cells, strict=True):
                assert says_the_same(value, cell, table.types[name][0])


PLACES = st.tuples(
    st.sampled_from(["", "train/", "test/", "extra/"]),
    st.sampled_from(["cat/", "dog/", "dog/more/", ""]),
    st.sampled_from([".png", ".PNG", ".apng", "", ".dat", ".txt"]),
)


def every_split(read, folder):
    try:
        return [read(folder)]
    except KitError as error:
        if not (listed := re.search(r"holds the splits (.*)\. Choose", str(error))):
            raise
    return [read(folder, split) for split in re.findall(r"\w+", listed[1])]


@pytest.mark.slow
@given(st.lists(PLACES, min_size=1, max_size=7))
def test_every_file_of_a_folder_of_images(read, tmp_path_factory, places):
    folder = tmp_path_factory.mktemp("images")
    for number, (split, inner, suffix) in enumerate(places):
        (path := folder / f"{split}{inner}file{number}{suffix}").parent.mkdir(
            parents=True, exist_ok=True
        )
        image = io.BytesIO()
        Image.new("L", (1, 1), number).save(image, "png")
        path.write_bytes(b"a note" if suffix == ".txt" and number else image.getvalue())

    try:
        tables = every_split(read, folder)
    except KitError as error:
        assert re.search(r"file\d.* is in no class's folder|[Pp]ass label=0", str(error))
        return
    came_out = sorted(image[0][0][0] for table in tables for image in table["image"])
    named = [n for n in range(len(places)) if f"file{n}" in tables[0].warnings]
    assert sorted(came_out + named) == list(range(len(places)))
