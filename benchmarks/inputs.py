"""The files that the loading benchmarks read: the bundled ones repeated, and synthetic ones."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from PIL import Image

import tfdata_kit as kit


def repeated(sample: str, rows: int, path: Path) -> Path:
    lines = kit.sample(sample).read_bytes().splitlines(keepends=True)
    header = [lines.pop(0)] if sample.endswith(".csv") else []
    with open(path, "wb") as file:
        file.writelines(header)
        file.writelines(islice(cycle(lines), rows))
    return path


def with_points(digits: Path, path: Path) -> Path:
    header, _, rows = digits.read_bytes().partition(b"\n")
    path.write_bytes(header + b"\n" + rows.replace(b",", b".0,").replace(b"\n", b".0\n"))
    return path


def customers(rows: int, path: Path) -> Path:
    """Five columns each of whole numbers, decimals and words."""
    random = np.random.default_rng(0)
    words = ["private", "self-employed", "state", "retired", "student", "part time", "other"]
    columns = {}
    for number in range(5):
        columns[f"count{number}"] = random.integers(0, 10 ** (number + 1), rows)
        columns[f"amount{number}"] = random.uniform(0, 1000, rows).round(2)
        columns[f"group{number}"] = random.choice(words, rows)
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def measurements(rows: int, columns: int, path: Path) -> Path:
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    pd.DataFrame(values).add_prefix("gene").to_csv(path, index=False)
    return path


def photos(count: int, folder: Path, size: tuple[int, int], suffix: str = "jpg") -> Path:
    """Soft shapes under fine grain, which compress about as a photograph does."""
    random = np.random.default_rng(0)
    grain = random.normal(0, 6, (*size[::-1], 3)).astype(np.float32)
    for number in range(count):
        shapes = Image.fromarray(random.integers(0, 256, (12, 16, 3), dtype=np.uint8))
        pixels = np.asarray(shapes.resize(size, Image.Resampling.BICUBIC)) + grain
        path = folder / f"class{number % 3}" / f"{number:05}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=90)
    return folder


def reviews(count: int) -> list[str]:
    """Of about 1,300 characters, with the commas and quotes that make a CSV quote them."""
    random = np.random.default_rng(0)
    words = np.array(kit.sample("phone-reviews.txt").read_text("utf-8").split())
    return [" ".join(random.choice(words, random.integers(60, 460))) for _ in range(count)]


def review_table(count: int, path: Path) -> Path:
    table = pd.DataFrame({"review": reviews(count), "label": np.arange(count) % 2})
    table.to_csv(path, index=False)
    return path


def review_files(count: int, folder: Path) -> Path:
    for number, review in enumerate(reviews(count)):
        path = folder / f"class{number % 2}" / f"{number:05}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(review, "utf-8")
    return folder


def sounds(count: int, folder: Path) -> Path:
    random = np.random.default_rng(0)
    for number in range(count):
        path = folder / f"class{number % 3}" / f"{number:05}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, random.uniform(-0.5, 0.5, 16_000), 16_000, "PCM_16")
    return folder


def flat_photos(count: int, folder: Path, size: tuple[int, int]) -> list[Path]:
    """With no folders of classes."""
    made = sorted(photos(count, folder, size).glob("*/*"), key=lambda path: path.name)
    flat = [path.replace(folder / path.name) for path in made]
    for inner in folder.glob("class*"):
        inner.rmdir()
    return flat


def photos_with_masks(count: int, folder: Path) -> Path:
    random = np.random.default_rng(0)
    (folder / "masks").mkdir(parents=True)
    for path in flat_photos(count, folder / "images", (320, 240)):
        ids = Image.fromarray(random.integers(0, 4, (6, 8), dtype=np.uint8))
        ids.resize((320, 240), Image.Resampling.NEAREST).save(folder / "masks" / f"{path.stem}.png")
    return folder


def coco(count: int, folder: Path) -> Path:
    """Photos of 320 × 240 with five boxes each."""
    random = np.random.default_rng(0)
    images, annotations = [], []
    for number, path in enumerate(flat_photos(count, folder, (320, 240))):
        images.append({"id": number, "file_name": path.name, "width": 320, "height": 240})
        for box in random.integers(1, 110, (5, 4)).tolist():
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": box[0] % 3, "bbox": box}
            )
    categories = [{"id": number, "name": f"class{number}"} for number in range(3)]
    described = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "boxes.json").write_text(json.dumps(described))
    return folder


def hugging_face(count: int, folder: Path) -> Path:
    """One Parquet shard of JPEGs of 64 × 64, as the hub keeps them."""
    files = flat_photos(count, folder.with_name(f"{folder.name} files"), (64, 64))
    images = [{"bytes": path.read_bytes(), "path": path.name} for path in files]
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": [*"abc"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"image": images, "label": np.arange(count) % 3}, metadata=metadata)
    folder.mkdir()
    pq.write_table(table, folder / "train-00000-of-00001.parquet")
    return folder / "train-00000-of-00001.parquet"


def npz(count: int, path: Path) -> Path:
    table = pd.read_csv(repeated("train.csv", count, path.with_suffix(".csv"))).to_numpy()
    np.savez_compressed(path, x=table[:, 1:].astype(np.uint8).reshape(-1, 28, 28), y=table[:, 0])
    return path
