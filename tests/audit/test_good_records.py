"""An audit names no good record, and an id hides no leak from it."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tfdata_kit as kit


def kinds(found):
    return found.problems[["kind", "record"]].to_numpy().tolist()


def board(tmp_path, name, square, side=256):
    """A view from a fixed camera, in which one small piece stands on one square."""
    image = Image.open(kit.sample("eurosat") / "River/River_1.jpg").resize((256, 256))
    image.paste("red", (32 * square, 100, 32 * square + 6, 106))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    image.resize((side, side)).save(tmp_path / name)
    return [round(edge * side / 256) for edge in (32 * square, 100, 6, 6)]


def test_near_copies_are_copies_only_if_their_boxes_agree(tmp_path):
    views = {"0.png": (0, 256), "1.png": (1, 256), "2.png": (2, 256), "small.png": (1, 150)}
    described = {"categories": [{"id": 1, "name": "pawn"}], "images": [], "annotations": []}
    for number, (name, (square, side)) in enumerate(views.items()):
        box = {"id": number, "image_id": number, "bbox": board(tmp_path, name, square, side)}
        described["images"].append({"id": number, "file_name": name, "width": side, "height": side})
        described["annotations"].append(box | {"category_id": 1})
    (tmp_path / "boxes.json").write_text(json.dumps(described))
    problems = kit.audit(tmp_path).problems
    assert problems.to_numpy()[:, :3].tolist() == [["near-duplicate", "small.png", "1.png"]]


def test_near_copies_are_copies_only_if_their_masks_agree(tmp_path):
    (tmp_path / "masks").mkdir()
    for name, square, side in ("0.png", 0, 256), ("1.png", 3, 256), ("small.png", 3, 128):
        board(tmp_path, f"images/{name}", square, side)
        mask = Image.new("L", (256, 256))
        mask.paste(1, (32 * square, 80, 32 * square + 40, 130))
        mask.resize((side, side), Image.Resampling.NEAREST).save(tmp_path / "masks" / name)
    assert kinds(kit.audit(tmp_path)) == [["near-duplicate", "images/small.png"]]


def test_rows_that_name_one_image_are_copies_only_if_they_are_equal(tmp_path):
    board(tmp_path, "a.png", 0)
    rows = ["id,photo,class,xmin", "1,a.png,cone,0", "2,a.png,post,4", "3,a.png,cone,0"]
    (tmp_path / "train.csv").write_text("\n".join(rows))
    assert kinds(kit.audit(tmp_path / "train.csv", images="photo")) == [
        ["duplicate", "train.csv:4"]
    ]
    (tmp_path / "test.csv").write_text(f"{rows[0]}\n9,a.png,cone,7")
    assert kit.audit(tmp_path, images="photo").counts["leak"] == 3


@pytest.mark.parametrize("id_column", ["", "PassengerId", "serial", "uuid"])
def test_a_column_that_numbers_or_names_the_rows_hides_no_leak(tmp_path, id_column):
    values = pd.DataFrame(np.random.default_rng(0).random((40, 2)).round(3), columns=["a", "b"])
    table = pd.concat([values, values[:1]], ignore_index=True)
    if id_column:
        table[id_column] = [f"u{n:x}" for n in range(41)] if id_column == "uuid" else range(41)
    table[:30].to_csv(tmp_path / "train.csv", index=not id_column)
    table[30:].to_csv(tmp_path / "test.csv", index=not id_column)
    found, name = kit.audit(tmp_path), id_column or "column_0"
    assert kinds(found) == [["leak", "train.csv:2"]]
    assert found.problems["detail"][0].endswith(f"the same but for {name}")
    assert found.summary.endswith(f"Compared the values in 'a', 'b', but not '{name}'.")


def test_rows_that_are_equal_by_chance_but_for_their_id_are_no_copies():
    found = kit.audit(pd.DataFrame({"id": range(300), "day": np.arange(300) % 7}))
    assert found.summary.endswith("all is well. Compared the values in 'day', 'id'.")
