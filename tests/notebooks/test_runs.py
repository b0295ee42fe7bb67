"""The runs on files other than the bundled ones, and the part of lesson 15 that opens ports."""

import csv
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import yaml
from papermill import inspect_notebook
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.course.notebooks import bundled, find, read
from tfdata_kit.runs.parameters import declared
from tfdata_kit.runs.recording import recorded


def papermill(name, folder, **parameters):
    command = [
        sys.executable,
        "-m",
        "papermill",
        find(name),
        "out.ipynb",
        "-y",
        yaml.safe_dump(parameters),
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr[-3000:]
    return recorded(read(folder / "out.ipynb"))


@pytest.mark.slow
def test_explore_counts_damage_duplicates_and_overlap(tmp_path):
    header, *rows = kit.sample("val.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("\n".join([header, *rows[:200], "1,2,3", *rows[:3]]))
    figures = papermill(
        "explore", tmp_path, source="a.csv", compare_with=str(kit.sample("val.tfrecords"))
    )
    assert figures == {"records": 203, "damaged": 1, "labels": 10, "duplicates": 3, "overlap": 200}


@pytest.mark.slow
@pytest.mark.parametrize("split", ["", "train"])
def test_explore_audits_every_split_and_compares_the_others_with_train(tmp_path, split):
    for name, numbers in {
        "train": range(300),
        "val": range(290, 400),
        "test": range(398, 500),
    }.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        rows = "".join(f"{n},{n % 7},{'ab'[n % 2]}\n" for n in numbers)
        (tmp_path / "data" / name / "rows.csv").write_text(f"size,day,label\n{rows}")
    figures = papermill("explore", tmp_path, source="data", split=split)
    assert (figures["records"], figures["overlap"]) == (300, 12)
    compared = [f"data (train) → data ({name})" in shown(tmp_path) for name in ("val", "test")]
    assert compared == [not split] * 2


LABELS = ["Subscription cancelled by the customer", "Subscription cancelled by us"]


def write_customers(path, count, older_by=0):
    """Synthetic. The label follows the age, and the price is linear in it."""
    random = np.random.default_rng(count)
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["customer_id", "age", "city", "shop", "price", "label"])
        for n in range(count):
            age = int(random.integers(18, 80)) + older_by
            city = random.choice(["Zürich", "東京", "<b>Oslo</b>", ""]) if n % 4 else ""
            label = "" if n < 5 else LABELS[age > 50]
            price = 12 * age + int(random.integers(10))
            writer.writerow([n, "" if n == 7 else age, city, "main", price, label])


def shown(folder, kind="text/plain"):
    outputs = [one for cell in read(folder / "out.ipynb").cells for one in cell.get("outputs", [])]
    return "\n".join(one.get("text") or one.get("data", {}).get(kind, "") for one in outputs)


@pytest.mark.slow
def test_explore_counts_gaps_and_compares_columns(tmp_path):
    write_customers(tmp_path / "a.csv", 1000)
    write_customers(tmp_path / "b.csv", 400, older_by=15)
    figures = papermill("explore", tmp_path, source="a.csv", compare_with="b.csv")
    with open(tmp_path / "a.csv", encoding="utf-8") as file:
        blanks = sum(row.count("") for row in csv.reader(file))
    assert (figures["missing"], figures["labels"]) == (blanks, 2)
    text, page = shown(tmp_path), shown(tmp_path, "text/html")
    for line in "age | 1 (0.1%)", "Records with no label: 5.", "age | yes | mean", "city | no":
        assert line in text
    assert all(word in page for word in [*LABELS, "Zürich", "東京", "&lt;b&gt;Oslo"])


@pytest.mark.slow
def test_train_uses_a_column_with_a_gap_and_names_those_it_does_not(tmp_path):
    write_customers(tmp_path / "a.csv", 1000)
    figures = papermill("train", tmp_path, source="a.csv", leave_out=["price"])
    assert figures["accuracy"] > 0.95
    for line in "no label: 5", "age | as a number", "customer_id | it only", "shop | it never":
        assert line in shown(tmp_path)
    assert "price | leave_out names it" in shown(tmp_path)


@pytest.mark.slow
def test_train_takes_a_price_for_a_quantity(tmp_path):
    write_customers(tmp_path / "a.csv", 1000)
    figures = papermill("train", tmp_path, source="a.csv", label="price")
    assert list(figures) == ["mae", "base_mae", "loss"]
    assert figures["mae"] < figures["base_mae"] / 10


@pytest.mark.slow
def test_train_reads_texts_but_not_their_paths(tmp_path):
    for n in range(120):
        verdict = ["very bad", "very good"][n % 2]
        (tmp_path / "reviews" / verdict).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"reviews/{verdict}/{n}.txt").write_text(f"Film {n} was {verdict}.")
    assert papermill("train", tmp_path, source="reviews")["accuracy"] > 0.95
    assert "text | as 2 words" in shown(tmp_path) and "path | it names the file" in shown(tmp_path)


@pytest.mark.parametrize("path", bundled(), ids=lambda path: path.stem)
def test_plain_papermill_sees_every_parameter(path):
    assert set(inspect_notebook(str(path))) == set(declared(path))


@pytest.mark.slow
def test_train_learns_a_table_with_lists(tmp_path):
    figures = papermill(
        "train", tmp_path, source=str(kit.sample("clicks.txt")), layout={"label": 16}
    )
    assert figures["accuracy"] > figures["base_rate"] + 0.05


@pytest.mark.slow
def test_benchmark_takes_images_of_several_sizes(tmp_path):
    for n in range(12):
        (tmp_path / "photos" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((9 + n, 9, 3), n, np.uint8)).save(
            tmp_path / f"photos/{'ab'[n % 2]}/{n}.png"
        )
    figures = papermill("benchmark", tmp_path, source="photos", batch_sizes=[5], rounds=1)
    assert figures["records"] == 12 and figures["best_usual_recipe"].startswith("TFRecord")


@pytest.mark.skipif(
    not os.environ.get("TFDATA_KIT_SERVICE"),
    reason="the dispatcher listens on every interface; `make test-service` runs it safely",
)
def test_the_service_delivers_as_lesson_15_says_and_ends(tmp_path):
    figures = papermill(
        "15", tmp_path, run_service=True
    )  # the lesson asserts each policy's promise
    assert 0 < figures["lost"] <= 1000
    running = psutil.process_iter(["cwd"])
    assert [process for process in running if process.info["cwd"] == str(tmp_path)] == []
