"""Records dealt into splits. A record's split follows from its content, and from the seed."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl

from ..errors import KitError, counted, suggest
from .cells import to_numbers
from .chunks import ROW, Chunk, Part
from .classes import class_key, label_texts
from .content import cell_keys, mixed, record_keys
from .log import Log
from .media.urls import Downloads
from .options import Options, find_column

_FEW_NUMBERS = 20  # so few different whole numbers are classes, whichever they are
_MOST_CLASSES_TO_WARN_OF = 100  # more numbers than that may as well be counts


class Dealer:
    """Notes every record of its parts as it is stored, and then tells each one's split.

    Excluded and damaged records are noted too, so that they move no other under `stratify`.
    """

    def __init__(self, parts: list[Part], options: Options, seed: int, log: Log) -> None:
        self.parts, self.shares = parts, dict(options.splits or {})
        self._names = sorted(self.shares)  # so that it does not matter how they are written
        self._options, self._seed, self._log = options, seed, log
        # The reader shares these, so that no URL is fetched twice.
        self.downloads = Downloads(options)
        self._noted: dict[Part, list[pl.DataFrame]] = defaultdict(list)  # row, key and class
        self._label: str | None = None
        self._has_class_names = False  # which a format declared

    def deals(self, part: Part) -> bool:
        return len(self.shares) > 1 and part in self.parts

    def note(self, stored: Chunk, named: Chunk, label: str | None, decimal: str | None) -> None:
        """`stored` is the chunk as its format gave it, and `named` is as the options name it."""
        group = None if self._options.group is None else self._group_column(named)
        if group in (None, named.file_column):
            keys = record_keys(stored, named, decimal, self.downloads)
        else:
            keys = cell_keys(named.cells(str(group)), decimal)
        classes = pl.repeat("", len(keys), eager=True)
        if label and not named.cells(label).dtype.is_nested():
            declared = named.kinds[label].classes
            classes = label_texts(named.cells(label), declared)
            self._label, self._has_class_names = label, bool(declared)
        noted = pl.DataFrame({"row": named.frame[ROW], "key": keys, "class": classes})
        self._noted[named.part].append(noted)

    def _group_column(self, chunk: Chunk) -> str:
        names = list(chunk.kinds)
        at = find_column(self._options.group, names)
        if at is None:
            advice = suggest(str(self._options.group), names)
            raise KitError(f"There is no column {self._options.group!r} for group=. {advice}")
        return names[at]

    def picks(self, part: Part, rows: pl.Series, splits: Collection[str]) -> np.ndarray:
        """For rows of a part, given by their numbers, whether each goes to one of these splits."""
        dealt = self._dealt[part]
        places = dealt["row"].to_numpy().searchsorted(rows.to_numpy())
        wanted = [self._names.index(split) for split in splits if split in self.shares]
        return np.isin(dealt["split"].to_numpy()[places], wanted)

    def rows_outside(self, part: Part, splits: Collection[str]) -> np.ndarray:
        """The numbers of the part's rows that go to none of these splits."""
        if part not in self._dealt:
            return np.zeros(0, np.int64)
        rows = self._dealt[part]["row"]
        return rows.filter(~self.picks(part, rows, splits)).to_numpy()

    @cached_property
    def _dealt(self) -> dict[Part, pl.DataFrame]:
        by_part = {part: pl.concat(frames) for part, frames in self._noted.items()}
        records = pl.concat(by_part.values(), rechunk=True)
        salt = mixed(np.array([self._seed], np.uint64))
        records = records.with_columns(key=mixed(records["key"].to_numpy() + salt))
        classes = self._classes(records["class"])
        if self._options.stratify:
            draws = self._ranks_in_class(records, classes)
        else:
            draws = records["key"].to_numpy() / 2**64
        ends = np.cumsum([self.shares[name] for name in self._names])[:-1]
        records = records.with_columns(split=ends.searchsorted(draws))  # its position in `_names`
        self._require_shares_met(records)
        if classes is not None:
            self._warn_of_missing_classes(classes, records["split"])
        starts = np.cumsum([0, *map(len, by_part.values())]).tolist()
        return {part: records[starts[at] : starts[at + 1]] for at, part in enumerate(by_part)}

    def _classes(self, labels: pl.Series) -> pl.Series | None:
        """Each record's class, or None if there is no label or it is a quantity."""
        distinct = labels.unique()
        distinct = distinct.filter(distinct != "")
        numbers = to_numbers(distinct, "float64", self._options.decimal).drop_nulls()
        if distinct.is_empty():
            return None
        if 2 * len(numbers) < len(distinct) or self._has_class_names:
            usual = {class_key(name): name for name in sorted(distinct)}
            return labels.replace({name: usual[class_key(name)] for name in distinct})
        if (numbers % 1).sum():
            return None
        values = numbers.unique().to_numpy()
        count_up_from_the_start = values.min() <= 1 and np.ptp(values) < 2 * len(values)
        if len(values) > _FEW_NUMBERS and not count_up_from_the_start:
            return None
        return to_numbers(labels, "int64", self._options.decimal).fill_null(-1)

    def _ranks_in_class(self, records: pl.DataFrame, classes: pl.Series | None) -> np.ndarray:
        """From 0 to 1, evenly spaced. Records that share a key count once, in their first class."""
        if classes is None and self._label:
            raise KitError(
                f"stratify=True needs a label that holds classes, but {self._label!r} is a "
                "quantity. Leave stratify out."
            )
        if classes is None:
            raise KitError("stratify=True needs a label that holds classes. Name it with label=.")
        records = records.with_columns(classes.alias("class"))
        records = records.with_columns(pl.col("class").min().over("key"))
        ranks = (pl.col("key").rank("dense") - 0.5) / pl.col("key").n_unique()
        return records.select(ranks.over("class")).to_series().to_numpy()

    def _require_shares_met(self, records: pl.DataFrame) -> None:
        """Equal records go together, so a few large sets of them can leave a share far off."""
        total = len(records)
        sizes = records["key"].unique_counts().to_numpy().astype(float)
        # As many different records would scatter about the shares as widely as these sets do.
        as_if_different = total**2 / (sizes**2).sum()
        are_lumpy = as_if_different < total / 2
        for name, share in self.shares.items():
            count = int((records["split"] == self._names.index(name)).sum())
            is_far_off = abs(count / total - share) > share / 4 and as_if_different * share < 5
            if count and not (is_far_off and are_lumpy and self._options.group is None):
                continue
            advice = "Raise its share, or pass stratify=True for exact shares."
            if self._options.stratify:
                advice = "Raise its share."
            if self._options.group is not None:
                advice = f"There are only {counted(len(sizes), 'group')}. Raise its share."
            elif are_lumpy:
                advice = (
                    f"Only {len(sizes):,} of them differ, and equal records share a split, so that "
                    "none leaks. If they are different observations, add a column that tells them "
                    "apart."
                )
            raise KitError(
                f"The split {name!r} would have {count:,} of the {total:,} records, for a share of "
                f"{share:g}. {advice}"
            )

    def _warn_of_missing_classes(self, classes: pl.Series, splits: pl.Series) -> None:
        everywhere = set(classes.unique()) - {"", -1}
        may_be_counts = classes.dtype.is_integer() and len(everywhere) > _MOST_CLASSES_TO_WARN_OF
        if may_be_counts or 2 * len(everywhere) > len(classes):  # or they are ids
            return
        advice = "stratify=True gives each class its share."
        if self._options.stratify:
            advice = "It has too few records."
        for name in self.shares:
            present = classes.filter(splits == self._names.index(name)).unique()
            if missing := sorted(everywhere - set(present)):
                self._log.warn(
                    f"The split {name!r} has no record of {counted(len(missing), 'class')}, such "
                    f"as {missing[0]!r}. {advice}"
                )
