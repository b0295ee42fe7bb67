"""Rows dealt into splits, so that a row's split depends only on the seed and the rows before it."""

import math
import zlib
from collections.abc import Mapping
from numbers import Real

import numpy as np

from ..errors import require
from .manifest import SPLIT_NAME


def check_shares(splits: Mapping[str, float]) -> None:
    shares = list(splits.values()) if isinstance(splits, Mapping) else []
    valid = all(isinstance(share, Real) and share >= 1e-6 for share in shares)
    valid = valid and math.isclose(sum(shares), 1, abs_tol=1e-6)
    require(valid, "splits", splits, "shares of a millionth or more that add up to 1, by name")
    for name in splits:
        plain = isinstance(name, str) and bool(SPLIT_NAME.fullmatch(name))
        require(plain, "a split's name", name, "letters, digits, '_', '-' and '.'")
    distinct = len({name.lower() for name in splits}) == len(splits)
    require(distinct, "the splits' names", list(splits), "different in more than letter case")


def assign_splits(
    rows: int, splits: Mapping[str, float], seed: int, class_name: str = ""
) -> np.ndarray:
    """For each row, the position in `splits` of the split that gets it.

    From the smallest up, each split picks its share of the rows that are left. Each `class_name`
    gets other picks from the same seed.
    """
    names = sorted(splits, key=lambda name: (splits[name], name))
    owners = np.full(rows, list(splits).index(names[-1]), np.uint16)
    left = np.arange(rows)
    for at, name in enumerate(names[:-1]):
        share = splits[name] / sum(splits[later] for later in names[at:])
        # RandomState is the stream that NumPy promises never to change.
        random = np.random.RandomState([seed, zlib.crc32(f"{name}/{class_name}".encode())])
        picked = _picked(len(left), share, random)
        owners[left[picked]] = list(splits).index(name)
        left = left[~picked]
    return owners


def _picked(rows: int, share: float, random: np.random.RandomState) -> np.ndarray:
    """Which rows are picked: for a share of a fifth, one at random from every run of five.

    So any number of rows is shared out to within a row or two, and further rows only add runs.
    """
    run = math.ceil(round(1 / share, 6))
    runs = math.ceil(rows / run)
    draws = random.random_sample((runs, run + 1))
    # What is due by the end of each run is rounded at random, to give every row the same chance.
    due = np.floor((np.arange(1, runs + 1) * run * share).round(6) + draws[:, 0])
    ranks = draws[:, 1:].argsort(axis=1).argsort(axis=1)  # a random order within each run
    to_pick = np.diff(due, prepend=0)  # from each run
    return (ranks < to_pick[:, None]).ravel()[:rows]
