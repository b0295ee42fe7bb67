"""The runs on files other than the bundled ones, and the part of lesson 15 that opens ports."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import yaml
from PIL import Image

import tfdata_kit as kit
from tfdata_kit.course.notebooks import find, read
from tfdata_kit.course.runs.recording import recorded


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


def test_explore_counts_damage_duplicates_and_overlap(tmp_path):
    header, *rows = kit.sample("val.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("\n".join([header, *rows[:200], "1,2,3", *rows[:3]]))
    figures = papermill(
        "explore", tmp_path, source="a.csv", compare_with=str(kit.sample("val.tfrecords"))
    )
    assert figures == {"records": 203, "damaged": 1, "labels": 10, "duplicates": 3, "overlap": 200}


def test_train_learns_a_table_with_lists(tmp_path):
    figures = papermill(
        "train", tmp_path, source=str(kit.sample("clicks.txt")), layout={"label": 16}
    )
    assert figures["accuracy"] > figures["base_rate"] + 0.05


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
    reason="the dispatcher listens on every interface; set TFDATA_KIT_SERVICE=1 to allow it",
)
def test_the_service_delivers_as_lesson_15_says_and_ends(tmp_path):
    figures = papermill(
        "15", tmp_path, run_service=True
    )  # the lesson asserts each policy's promise
    assert 0 < figures["lost"] <= 1000
    running = psutil.process_iter(["cwd"])
    assert [process for process in running if process.info["cwd"] == str(tmp_path)] == []
