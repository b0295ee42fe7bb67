"""`diagnose` and `handout`, each beside the nearest thing that one would do without it."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tfdata_kit as kit
from tfdata_kit.samples import NOTEBOOKS

from . import inputs, recipes
from .calls import command, python
from .loading import drain
from .timing import Row, medians


def diagnosing(scratch: Path) -> Iterator[Row]:
    for count in 1000, 42_000:
        csv = inputs.repeated("train.csv", count, scratch / f"digits{count}.csv")
        dataset = recipes.digits_csv(csv, count, vectorised=True)
        ours, theirs = medians(partial(kit.diagnose, dataset), partial(drain, dataset))
        yield Row(
            f"diagnose a pipeline over {count:,} CSV digits", "one epoch", theirs / ours, None
        )


def handing_out(scratch: Path) -> Iterator[Row]:
    out = scratch / "out"

    def afresh(*names: str) -> None:
        shutil.rmtree(out, ignore_errors=True)
        command("handout", out, *names)

    everything = [*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("labs/*.ipynb")]
    for work, names, notebooks in [
        ("one lesson", ["02"], NOTEBOOKS.glob("02_*.ipynb")),
        ("the whole course", [], everything),
    ]:
        clear = [
            "-m",
            "nbconvert",
            "--to",
            "notebook",
            "--ClearOutputPreprocessor.enabled=True",
            "--output-dir",
            scratch / "usual",
            *notebooks,
        ]
        ours, theirs = medians(partial(afresh, *names), partial(python, *clear))
        yield Row(
            f"tfdata-kit handout of {work}", "nbconvert, only clearing outputs", theirs / ours, None
        )


def run(scratch: Path) -> Iterator[Row]:
    yield from diagnosing(scratch)
    yield from handing_out(scratch)
