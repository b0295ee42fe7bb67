"""Every kind of source, each written from the same synthetic records.

To put a new format or layout under the laws, add a function with `@kind(...)`. It writes the
records into a folder, and returns what to pass to `kit.load`.
"""

import io
import json
import os
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
import tensorflow as tf
from PIL import Image

import tfdata_kit as kit

SIDE = 16
ROUNDS = int(os.environ.get("TFDATA_KIT_LAW_ROUNDS", 1))  # more rounds try more seeds


class Record(NamedTuple):
    content: int  # from 1 to 60. Copies share it
    label: str
    split: str
    file: str  # a stem that is used again in other classes and splits


@dataclass(frozen=True)
class Kind:
    write: Callable
    options: dict = field(default_factory=dict)
    is_file: bool = False  # each record has a file, or pixels, and is dealt by that alone
    has_classes: bool = True
    has_boxes: bool = False  # and so a list of classes for each record, which cannot be stratified
    split_path: str = ""  # where a split can be loaded by its own path, as in "{}.csv"


KINDS = {}


def kind(**details):
    def listed(write):
        KINDS[write.__name__] = Kind(write, **details)
        return write

    return listed


HELD = [f"held {seed}" for seed in range(ROUNDS)]
SPILLED = [pytest.param(f"spilled {seed}", marks=pytest.mark.slow) for seed in range(ROUNDS)]


@pytest.fixture(params=HELD + SPILLED)
def chance(request, source_kind, monkeypatch):
    """A seeded generator, for a source that is held in memory or spilled to disk."""
    if request.param.startswith("spilled"):
        monkeypatch.setattr("tfdata_kit.loading.store.MEMORY_BYTES", 100)
        monkeypatch.setattr("tfdata_kit.loading.store.DECODED_BYTES", 100)
    return random.Random(request.node.name)


@pytest.fixture
def records(chance):
    """Three classes in two splits, with no copies. The test split lacks the first class."""
    contents = chance.sample(range(1, 61), 36)
    places = [("train", label) for label in ("ant", "bee", "cat") for _ in range(8)]
    places += [("test", label) for label in ("bee", "cat") for _ in range(6)]
    made = [
        Record(content, label, split, f"{number % 8}")
        for number, (content, (split, label)) in enumerate(zip(contents, places, strict=True))
    ]
    chance.shuffle(made)
    return made


def pytest_generate_tests(metafunc):
    if "source_kind" in metafunc.fixturenames:
        needs_classes = "classes" in metafunc.function.__name__
        names = [name for name in KINDS if KINDS[name].has_classes or not needs_classes]
        metafunc.parametrize("source_kind", [KINDS[name] for name in names], ids=names)


# What a record holds. Its content can be told again from each of these.


def pixels(record):
    image = np.random.default_rng(record.content).integers(0, 256, (SIDE, SIDE), np.uint8)
    image[:8, :8] = 4 * record.content  # a whole block, which a JPEG keeps
    return image


def encoded(record, form="png"):
    file = io.BytesIO()
    Image.fromarray(pixels(record)).save(file, form, quality=95)
    return file.getvalue()


def row(record):
    content = record.content
    return {
        "number": content,
        "size": None if content % 7 == 0 else content / 4,
        "is_odd": content % 2 == 1,
        "town": f"town {content % 5}",
        "label": record.label,
    }


def _content_of(element):
    if "number" in element:
        return int(element["number"])
    if "audio" in element:
        return round(float(np.ravel(element["audio"])[0]) * 128)
    if "text" in element:
        return int(element["text"].split()[1])
    image = element["image"]
    if isinstance(image, bytes | os.PathLike):  # as the browser gets it
        image = Image.open(io.BytesIO(image) if isinstance(image, bytes) else image)
    return round(float(np.ravel(image)[0]) / 4)


@pytest.fixture(scope="session")
def content_of():
    """Tells a record's content from its values, as any tool gives them."""
    return _content_of


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())


def by_split(records):
    names = dict.fromkeys(record.split for record in records)
    return {name: [record for record in records if record.split == name] for name in names}


def frames(records):
    return {split: pd.DataFrame(map(row, some)) for split, some in by_split(records).items()}


def write_examples(path, examples):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for example in examples:
            writer.write(kit.to_example(example).SerializeToString())


def flat_name(record):
    return f"{record.label}{record.file}"


# Tables


@kind(split_path="{}.csv")
def csv(records, folder):
    for split, frame in frames(records).items():
        frame.to_csv(folder / f"{split}.csv", index=False)
    return folder


@kind(split_path="{}.jsonl")
def json_lines(records, folder):
    for split, frame in frames(records).items():
        frame.to_json(folder / f"{split}.jsonl", orient="records", lines=True)
    return folder


@kind(split_path="{}.parquet")
def parquet(records, folder):
    for split, frame in frames(records).items():
        frame.to_parquet(folder / f"{split}.parquet")
    return folder


@kind()
def dataframes(records, folder):
    return frames(records)


@kind()
def arrays(records, folder):
    return {
        split: {name: frame[name].to_numpy() for name in frame}
        | {"label": frame["label"].to_numpy().astype("S")}
        for split, frame in frames(records).items()
    }


@kind(split_path="{}.tfrecord")
def tfrecords(records, folder):
    for split, frame in frames(records).items():
        write_examples(folder / f"{split}.tfrecord", frame.to_dict("records"))
    return folder


@kind(split_path="{}-*")
def converted_table(records, folder):
    return kit.convert(frames(records), folder / "out", shards=2).folder


# Records that are images, sounds or texts


@kind(is_file=True, split_path="{}.csv")
def pixel_csv(records, folder):
    for split, some in by_split(records).items():
        frame = pd.DataFrame([pixels(record).ravel() for record in some]).add_prefix("pixel")
        frame.insert(0, "label", [record.label for record in some])
        frame.to_csv(folder / f"{split}.csv", index=False)
    return folder


@kind(is_file=True)
def npz(records, folder):
    stored = {}
    for split, some in by_split(records).items():
        stored[f"x_{split}"] = np.stack(list(map(pixels, some)))
        stored[f"y_{split}"] = np.array([record.label for record in some])
    np.savez(folder / "all.npz", **stored)
    return folder / "all.npz"


@kind(is_file=True, split_path="{}")
def photo_folders(records, folder):
    for record in records:
        form = "jpeg" if record.content % 2 else "png"
        put(folder / record.split / record.label / f"{record.file}.{form}", encoded(record, form))
    return folder


@kind(is_file=True, split_path="{}")
def sound_folders(records, folder):
    for record in records:
        file = io.BytesIO()
        soundfile.write(file, np.linspace(record.content / 128, 0, 50), 8000, format="wav")
        put(folder / record.split / record.label / f"{record.file}.wav", file.getvalue())
    return folder


@kind(is_file=True, split_path="{}")
def text_folders(records, folder):
    for record in records:
        put(folder / record.split / record.label / f"{record.file}.txt", f"@note {record.content}")
    return folder


@kind(is_file=True)
def converted_photos(records, folder):
    return kit.convert(photo_folders(records, folder / "photos"), folder / "out").folder


@kind(is_file=True, split_path="{}.tfrecord")
def photo_tfrecords(records, folder):
    for split, some in by_split(records).items():
        examples = ({"image": encoded(record), "label": record.label} for record in some)
        write_examples(folder / f"{split}.tfrecord", examples)
    return folder


@kind(is_file=True, options={"images": "image"}, split_path="{}.csv")
def table_with_images(records, folder):
    for record in records:  # copies are rows that name one file
        put(folder / "files" / f"{record.content}.png", encoded(record))
    for split, some in by_split(records).items():
        lines = [f"files/{record.content}.png,{record.label}\n" for record in some]
        put(folder / f"{split}.csv", "image,label\n" + "".join(lines))
    return folder


@kind(is_file=True)
def hugging_face(records, folder):
    classes = sorted({record.label for record in records})
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": classes}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    (folder / "data").mkdir()
    for split, some in by_split(records).items():
        images = [{"bytes": encoded(record), "path": f"{record.file}.png"} for record in some]
        labels = [classes.index(record.label) for record in some]
        table = pa.table({"image": images, "label": labels}, metadata=metadata)
        pq.write_table(table, folder / "data" / f"{split}-00000-of-00001.parquet")
    return folder


# Layouts with annotations


@kind(is_file=True, has_classes=False)
def masks(records, folder):
    for record in records:
        name = f"{flat_name(record)}.png"
        put(folder / record.split / "images" / name, encoded(record))
        mask = io.BytesIO()
        Image.fromarray((pixels(record) > 128).astype(np.uint8)).save(mask, "png")
        put(folder / record.split / "masks" / name, mask.getvalue())
    return folder


@kind(is_file=True, has_boxes=True, split_path="{}")
def coco(records, folder):
    for split, some in by_split(records).items():
        classes = sorted({record.label for record in some})
        described = {
            "categories": [{"id": at, "name": name} for at, name in enumerate(classes)],
            "images": [],
            "annotations": [],
        }
        for at, record in enumerate(some):
            name = f"{flat_name(record)}.png"
            put(folder / split / name, encoded(record))
            box = {"id": at, "image_id": at, "bbox": [2, 2, 8, 8]}
            described["images"].append({"id": at, "file_name": name, "width": SIDE, "height": SIDE})
            described["annotations"].append(box | {"category_id": classes.index(record.label)})
        put(folder / split / "_annotations.coco.json", json.dumps(described))
    return folder


@kind(is_file=True, has_boxes=True)
def yolo(records, folder):
    """Only the YAML file and its lists say which image is in which split."""
    classes = sorted({record.label for record in records})
    for split, some in by_split(records).items():
        names = [f"{'ab'[split == 'test']} {flat_name(record)}" for record in some]
        for name, record in zip(names, some, strict=True):
            put(folder / "images" / f"{name}.png", encoded(record))
            put(folder / "labels" / f"{name}.txt", f"{classes.index(record.label)} .5 .5 .5 .5")
        put(folder / f"{split}.txt", "".join(f"./images/{name}.png\n" for name in names))
    lists = "".join(f"{split}: {split}.txt\n" for split in by_split(records))
    put(folder / "data.yaml", f"names: {classes}\n{lists}")
    return folder


@kind(is_file=True, has_boxes=True)
def voc(records, folder):
    box = "<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>10</xmax><ymax>10</ymax></bndbox>"
    for split, some in by_split(records).items():
        names = [f"{flat_name(record)} ({split[1]})" for record in some]
        for name, record in zip(names, some, strict=True):
            thing = f"<object><name>{record.label}</name>{box}</object>"
            put(folder / "JPEGImages" / f"{name}.png", encoded(record))
            put(folder / "Annotations" / f"{name}.xml", f"<annotation>{thing}</annotation>")
        put(folder / "ImageSets" / "Main" / f"{split.title()}.txt", "\n".join(names))
    return folder


@kind(is_file=True, has_classes=False)
def jpeg_masks_side_by_side(records, folder):
    mask = io.BytesIO()
    Image.fromarray(np.triu(np.full((SIDE, SIDE), 255, np.uint8))).save(mask, "jpeg")
    for record in records:
        put(folder / record.split / f"image_{flat_name(record)}.png", encoded(record))
        put(folder / record.split / f"mask_{flat_name(record)}.jpg", mask.getvalue())
    return folder


@kind(is_file=True, options={"label": 1}, split_path="{}")
def classes_at_the_second_level(records, folder):
    for record in records:
        day = f"day{record.content % 2}"
        put(folder / record.split / day / record.label / f"{record.file}.png", encoded(record))
    return folder
