"""Lesson 13's pipeline, taken from the notebook, resumes exactly from every position."""

import re

import pytest
import tensorflow as tf

import tfdata_kit as kit
from tfdata_kit.course.notebooks import find, read

# More records than the shuffle buffer holds, and a short batch at the end of each epoch.
RECORDS, BATCH_SIZE, BATCHES_IN_AN_EPOCH = 420, 50, 9
DEFINITIONS = r"^shards = |^def (parse|pipeline|identical|resumes_exactly)\("


@pytest.fixture
def lesson(tmp_path):
    """The names that the lesson defines, over a few records."""
    records = tf.data.TFRecordDataset(kit.sample("train.tfrecords")).take(RECORDS)
    names = {
        "records": list(records.as_numpy_iterator()),
        "folder": tmp_path,
        "batch_size": BATCH_SIZE,
        "seed": 0,
    }
    exec("import numpy as np, tensorflow as tf, tfdata_kit as kit", names)
    names |= {"resumed": [], "uninterrupted": []}  # compared in the cell that defines `identical`
    for cell in read(find("13")).cells:
        if cell.cell_type == "code" and re.search(DEFINITIONS, cell.source, re.MULTILINE):
            exec(cell.source, names)
    return names


@pytest.mark.slow
def test_the_pipeline_resumes_from_every_position(lesson):
    pipeline, resumes_exactly = lesson["pipeline"], lesson["resumes_exactly"]
    positions = range(2 * BATCHES_IN_AN_EPOCH + 1)
    assert len(list(pipeline())) == positions[-1]
    assert [at for at in positions if not resumes_exactly(pipeline, at)] == []


def test_its_epochs_differ(lesson):
    batches = list(lesson["pipeline"]())
    assert not lesson["identical"](batches[:BATCHES_IN_AN_EPOCH], batches[BATCHES_IN_AN_EPOCH:])


def test_the_pipeline_with_repeat_fails_as_the_lesson_says(lesson):
    positions = range(BATCHES_IN_AN_EPOCH)
    assert not all(lesson["resumes_exactly"](lesson["with_repeat"], at) for at in positions)
