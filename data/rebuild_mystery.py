"""Rebuild mystery.tfrecords, the archive of lab 2, from the digits in val.csv.

This file is the lab's answer. Four imaginary scanners store real digits in four layouts, under the
same meaningless names. The other features are synthetic:

    scanner  "A" to "D"
    m0       a decoy from 0 to 9
    m1       2 to the power of the label; absent or 0 if there is no label
    m2       the time of the scan

Each scanner starts with the same ten calibration digits. The unlabelled digits, in order of time,
are the start of pi.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

import tfdata_kit as kit

HERE = Path(__file__).parent
SCANS = 160  # besides the calibration digits
SECRET = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
START = 1704067200  # 2024-01-01 00:00 UTC

random = np.random.RandomState(0)  # a stream that NumPy never changes


def dense(image: np.ndarray) -> dict[str, object]:
    """Ten bits of brightness in two bytes a pixel, column by column, with white paper."""
    return {"v0": (4 * (255 - image.T)).astype("<u2").tobytes()}


def sparse(image: np.ndarray) -> dict[str, object]:
    """Ink from 0 to 1 and its position on a page 32 wide, in no order."""
    y, x = random.permutation(np.argwhere(image)).T
    return {"v0": np.float32(image[y, x] / 255).round(3), "v1": 32 * y + x}


def ragged(image: np.ndarray) -> dict[str, object]:
    """Rows trimmed at both ends: their left margins, their values and where each one ends."""
    rows = [np.trim_zeros(row) for row in image]
    limits = np.cumsum([len(row) for row in rows])
    return {"v0": (image > 0).argmax(axis=1), "v1": np.concatenate(rows), "v2": limits}


def tiled(image: np.ndarray) -> dict[str, list[np.ndarray]]:
    """One step for each 7 by 7 tile that has ink: its pixels and its number."""
    tiles = image.reshape(4, 7, 4, 7).swapaxes(1, 2).reshape(16, 49)
    inked = np.flatnonzero(tiles.any(axis=1))
    return {"v0": list(tiles[inked]), "v1": list(inked[:, None])}


def record(scanner: str, image: np.ndarray, label: int | None, time: int) -> bytes:
    common: dict[str, object] = {"scanner": scanner, "m0": random.randint(10), "m2": time}
    if label is not None:
        common["m1"] = 2**label
    elif scanner in "BD":
        common["m1"] = 0
    if scanner == "D":
        example = kit.to_sequence_example(common, tiled(image))
    else:
        example = kit.to_example(common | {"A": dense, "B": sparse, "C": ragged}[scanner](image))
    return example.SerializeToString(deterministic=True)


def main() -> None:
    table = np.loadtxt(HERE / "val.csv", delimiter=",", skiprows=1, dtype=np.int64)
    labels, images = table[:, 0], table[:, 1:].reshape(-1, 28, 28)
    calibration = np.sort(np.unique(labels, return_index=True)[1])
    first = [(scanner, row, int(labels[row])) for row in calibration for scanner in "ABCD"]
    scans = [("ABCD"[n % 4], 100 + n, int(labels[100 + n])) for n in range(SCANS)]
    for n, digit in enumerate(SECRET):
        row = np.flatnonzero(labels == digit)[-1 - n]
        scans[13 * n + 5] = (scans[13 * n + 5][0], row, None)
    records = [
        record(scanner, images[row], label, START + 60 * n + random.randint(60))
        for n, (scanner, row, label) in enumerate(first + scans)
    ]
    order = [*range(len(first)), *(len(first) + random.permutation(SCANS))]
    with tf.io.TFRecordWriter(str(HERE / "mystery.tfrecords")) as writer:
        for n in order:
            writer.write(records[n])


if __name__ == "__main__":
    main()
