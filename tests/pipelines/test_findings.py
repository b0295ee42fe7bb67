import ast
import re
from pathlib import Path

import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.pipelines.diagnose.findings import LESSONS
from tfdata_kit.pipelines.error_causes import _CAUSES
from tfdata_kit.samples import NOTEBOOKS


def test_a_finding_has_stage_evidence_fix_and_lesson(data):
    found = kit.diagnose(data.digits.batch(100).shuffle(6))
    wrong, slow = found.findings
    assert (wrong.severity, slow.severity) == ("mistake", "advice")
    assert wrong.message.startswith("Stage 3, shuffle(6), ")
    assert "Of 6 batches read in a second epoch, 6 had the same members." in wrong.message
    assert wrong.fix == "dataset = dataset.shuffle(buffer_size).batch(100)"
    assert repr(found).startswith("1 mistake found, and 1 piece of advice.\n\nmistake: shuffle-")


def test_evidence_from_unseeded_shuffles_is_the_same_each_time(data):
    texts = {repr(kit.diagnose(data.digits.shuffle(600).skip(100))) for _ in range(2)}
    assert len(texts) == 1


def test_the_fixes_for_errors_are_python():
    assert all(ast.parse(fix).body for _, _, fix in _CAUSES)


def test_text_from_a_file_stays_text(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for n, file in enumerate(files):
        file.write_text(f"<script>,x\n{n},2\n")
    page = kit.diagnose(tf.data.TextLineDataset(list(map(str, files))).skip(1))._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_every_code_is_documented_and_its_lesson_exists():
    page = (Path(__file__).parents[2] / "docs" / "pipelines.md").read_text().split("## profile")[0]
    assert set(re.findall(r"^\| `([a-z-]+)` \|", page, re.M)) == set(LESSONS)
    assert {
        name for name in LESSONS.values() if not (NOTEBOOKS / f"{name}.ipynb").exists()
    } == set()
