"""Boxes, Parquet, Hugging Face and NPZ against what one would write by hand, small and large."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tfdata_kit as kit

from . import inputs, recipes
from .loading import compare, same_columns, same_digits, same_photos
from .timing import Row


def same_boxes(ours, theirs) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(np.allclose(a["boxes"].to_tensor(), b["boxes"].to_tensor()) for a, b in pairs)


def run(scratch: Path) -> Iterator[Row]:
    for count in 100, 3000:
        folder = inputs.coco(count, scratch / f"coco{count}")
        yield from compare(
            f"{count:,} COCO photos with five boxes each, to 128 × 128",
            same_boxes,
            partial(kit.load, folder, batch_size=32, shape=(128, 128)),
            [("json and a parallel map", partial(recipes.coco, folder, (128, 128)), None)],
        )
    for count in 1000, 200_000:
        path = scratch / f"customers{count}.parquet"
        pd.read_csv(inputs.customers(count, scratch / "customers.csv")).to_parquet(path)
        usual = partial(recipes.pandas_parquet, path, 256)
        yield from compare(
            f"{count:,} Parquet rows of 15 columns to batches of 256",
            same_columns,
            partial(kit.load, path, batch_size=256),
            [("pd.read_parquet and from_tensor_slices", usual, None)],
        )
    for count in 200, 10_000:
        path = inputs.hugging_face(count, scratch / f"hub{count}")
        yield from compare(
            f"{count:,} JPEGs of 64 × 64 in Hugging Face Parquet",
            same_photos,
            partial(kit.load, path, batch_size=32),
            [("pd.read_parquet and a parallel map", partial(recipes.hugging_face, path), None)],
        )
    for count in 1000, 60_000:
        path = inputs.npz(count, scratch / f"digits{count}.npz")
        yield from compare(
            f"{count:,} digits in NPZ to shuffled batches of 32",
            same_digits,
            partial(kit.load, path, batch_size=32, shuffle=True, seed=0),
            [("np.load and from_tensor_slices", partial(recipes.npz, path), None)],
        )
