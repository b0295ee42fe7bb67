"""Records dealt into splits. A record's split follows from what it is, and from the seed."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from numbers import Real

import numpy as np
import polars as pl

from ..errors import KitError, counted, require, suggest
from ..records.manifest import SPLIT_NAME
from .chunks import as_lists, cells_of, flattened
from .log import Log
from .options import find_column
from .plan import Plan
from .rows import Rows
from .shards.shards import Shards


def check_shares(splits: Mapping[str, float]) -> None:
    shares = list(splits.values()) if isinstance(splits, Mapping) else []
    valid = all(isinstance(share, Real) and share >= 1e-6 for share in shares)
    valid = valid and math.isclose(sum(shares), 1, abs_tol=1e-6)
    require(valid, "splits", splits, "shares of a millionth or more that add up to 1, by name")


def check_names(names: list[str]) -> None:
    for name in names:
        plain = isinstance(name, str) and bool(SPLIT_NAME.fullmatch(name))
        require(plain, "a split's name", name, "letters, digits, '_', '-' and '.'")
    distinct = len({name.lower() for name in names}) == len(names)
    require(distinct, "the splits' names", names, "different in more than letter case")


def deal(
    rows: Rows | Shards,
    splits: Mapping[str, float],
    seed: int,
    group: str | None,
    stratify: bool,
    log: Log,
) -> np.ndarray:
    """For each record, the position in `splits` of the split that gets it."""
    if len(splits) == 1:
        return np.zeros(rows.records, np.uint16)
    plan = rows.plan
    label = plan.label if plan.label and not plan.by_name[plan.label].shape else None
    label = label if label and "float" not in plan.by_name[label].dtype else None
    if stratify and not label:
        raise KitError("stratify=True needs a label that holds classes. Name it with label=.")
    found = pl.concat(
        pl.DataFrame(
            {"key": _keys(frame, plan, group, seed), "class": frame[label] if label else 0}
        )
        for frame in rows.chunks()
    )
    if group is None:  # equal rows are told apart by their turn
        turns = found.select(pl.int_range(pl.len(), dtype=pl.UInt64).over("key")).to_series()
        found = found.with_columns(key=pl.Series(_mixed(found["key"].to_numpy(), turns.to_numpy())))
    if stratify:  # a key's rank in its class stands in for the key; a group has its least class
        own_class = pl.col("class").min().over("key")
        ranked = found.with_columns(own_class).select(
            ((pl.col("key").rank("dense") - 0.5) / pl.col("key").n_unique()).over("class")
        )
        draws = ranked.to_series().to_numpy()
    else:
        draws = found["key"].to_numpy() / 2**64
    in_order = sorted(splits)  # so that the order in which they are written does not matter
    ends = np.cumsum([splits[name] for name in in_order])[:-1]
    owners = np.array([list(splits).index(name) for name in in_order], np.uint16)[
        ends.searchsorted(draws)
    ]
    if label:
        _warn_of_missing_classes(found["class"], owners, list(splits), plan, stratify, log)
    return owners


def _identity(frame: pl.DataFrame, plan: Plan, group: str | None) -> list[str]:
    """The columns that say which record, or which group, it is."""
    names = list(plan.by_name)
    if group is None:
        is_a_file = any(one.media for one in plan.columns) or {"audio", "text"} & set(names)
        has_a_path = "path" in names and frame["path"].cast(pl.Binary).bin.size().min()
        return ["path"] if is_a_file and has_a_path else sorted(names, key=str.casefold)
    at = find_column(group, names)
    if at is None:
        raise KitError(f"There is no column {group!r} for group=. {suggest(str(group), names)}")
    return [names[at]]


def _keys(frame: pl.DataFrame, plan: Plan, group: str | None, seed: int) -> pl.Series:
    """A hash for each row. Polars' own would change from one release to the next."""
    columns = []
    for name in _identity(frame, plan, group):
        cells = cells_of(frame, name)
        if name == plan.label and plan.class_names and cells.dtype == pl.Int64:
            # A class's number changes when another class is added.
            cells = cells.replace_strict(dict(enumerate(plan.class_names)), default="")
        columns.append(_spelt(cells))
    key = seed.to_bytes(4)
    digests = (
        hashlib.blake2b(b"\x1f".join(row), digest_size=8, key=key).digest()
        for row in zip(*columns, strict=True)
    )
    return pl.Series(np.frombuffer(b"".join(digests), "<u8"))


def _spelt(cells: pl.Series) -> Iterator[bytes] | list[bytes]:
    """Each value as bytes that stay the same if a later row widens the column's type."""
    if cells.dtype == pl.Array:
        return (row.astype("<f4").tobytes() for row in cells.to_numpy())
    if cells.dtype == pl.List:
        values, lengths = flattened(cells)
        lists = as_lists(pl.Series(list(_spelt(values)), dtype=pl.Binary), lengths)
        return map(b",".join, lists.to_list())
    if cells.dtype.is_float():
        shortest = cells.cast(pl.String).cast(pl.Float64).fill_nan(None)
        cells = shortest.cast(pl.String).str.strip_suffix(".0").fill_null("")
    return (cells if cells.dtype == pl.Binary else cells.cast(pl.String).cast(pl.Binary)).to_list()


def _mixed(keys: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """A new hash of each pair, by the last steps of the SplitMix64 generator."""
    mixed = keys + turns * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed


def _warn_of_missing_classes(
    classes: pl.Series, owners: np.ndarray, names: list[str], plan: Plan, stratify: bool, log: Log
) -> None:
    everywhere = set(classes.unique())
    if 2 * len(everywhere) > len(classes) and not plan.class_names:  # ids or counts, not classes
        return
    advice = "It has too few records." if stratify else "stratify=True gives each class its share."
    for at, name in enumerate(names):
        if missing := sorted(everywhere - set(classes.filter(owners == at).unique())):
            first = plan.class_names[missing[0]] if plan.class_names else missing[0]
            count = counted(len(missing), "class")
            log.warn(f"The split {name!r} has no record of {count}, such as {first!r}. {advice}")
