"""What the rows of a column have shown of its type. Evidence adds up, in any order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ...errors import KitError
from ...gaps import is_gap
from ..cells import (
    DOUBTFUL,
    FRACTION,
    MISSING,
    WORD,
    as_booleans,
    as_text,
    could_be_thousands,
    gaps,
    is_number,
    items,
    to_numbers,
    traits,
)
from ..chunks import IMAGES, NAME, Chunk, Kind, flattened, in_threads, item_type
from ..media.media import details, image_details
from ..options import Options

# The traits of a column, beyond those of its cells.
TEXT = 1 << 8  # the format says that it is text
SINGLE = 1 << 9  # single values
LIST = 1 << 10
NESTED = 1 << 11  # lists of lists
PROSE = 1 << 12  # a cell that is not just words or numbers joined by commas
THOUSANDS = 1 << 13  # points that could all group thousands
POINT = 1 << 14  # a point that cannot

LABEL = "\x1flabel"  # the evidence of every label as it is stored, from which classes are settled

_BARE_ITEMS = r"^\s*[\w.:+#@=&-]+(,[\w.:+#@=&-]+)*\s*$"
_LONG = 500  # rows, from which a column is worth a look of its own
_FIRST = 100
_FEW = 50
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Span:
    """The least and the most of each of some sizes. Both are empty until a value is seen."""

    least: tuple[int, ...] = ()
    most: tuple[int, ...] = ()

    @classmethod
    def of(cls, sizes: np.ndarray) -> "Span":
        """`sizes` has a number, or a row of numbers, for each value."""
        if not len(sizes):
            return cls()
        sizes = sizes.reshape(len(sizes), -1)
        return cls(tuple(sizes.min(0).tolist()), tuple(sizes.max(0).tolist()))

    def __or__(self, other: "Span") -> "Span":
        if not (self.least and other.least):
            return self if self.least else other
        least = tuple(map(min, self.least, other.least))
        return Span(least, tuple(map(max, self.most, other.most)))

    @property
    def common(self) -> list[int | None]:
        """Each size that is the same throughout, or None where it varies."""
        pairs = zip(self.least, self.most, strict=True)
        return [least if least == most else None for least, most in pairs]


@dataclass(frozen=True)
class Seen:
    """The evidence for one column."""

    kind: Kind
    rows: int
    bits: int = 0  # the traits of its cells, and of the column
    item_bits: int = 0  # of its items, should it hold lists
    numbers: int = 0
    words: int = 0
    booleans: int = 0  # among those numbers and words
    examples: dict[int, tuple[str, str]] = field(default_factory=dict)  # by trait: place and cell
    classes: frozenset[str] = frozenset()  # of a label
    # Of cells that commas may make lists: how many items each has, and the alphabetically first
    # few of the items that begin a cell, and of those after a comma.
    item_counts: Span = Span()
    firsts: tuple[str, ...] = ()
    laters: tuple[str, ...] = ()
    # Of arrays and media.
    lengths: Span = Span()  # of arrays that came one by one, or of the inner lists of lists
    dtypes: frozenset[str] = frozenset()
    details: Span = Span()  # of images or sounds, as `media.details` describes them
    depths: dict[int, str] = field(default_factory=dict)  # by bits per value, an image's name

    def __add__(self, other: "Seen") -> "Seen":
        kind = replace(self.kind, is_spare=self.kind.is_spare and other.kind.is_spare)
        if other.kind.classes != kind.classes:
            kind = replace(kind, classes=tuple(dict.fromkeys(kind.classes + other.kind.classes)))
        return Seen(
            kind,
            rows=self.rows + other.rows,
            bits=self.bits | other.bits,
            item_bits=self.item_bits | other.item_bits,
            numbers=self.numbers + other.numbers,
            words=self.words + other.words,
            booleans=self.booleans + other.booleans,
            examples=other.examples | self.examples,
            classes=self.classes | other.classes,
            item_counts=self.item_counts | other.item_counts,
            firsts=_few(self.firsts + other.firsts),
            laters=_few(self.laters + other.laters),
            lengths=self.lengths | other.lengths,
            dtypes=self.dtypes | other.dtypes,
            details=self.details | other.details,
            depths=other.depths | self.depths,
        )


Evidence = dict[str, Seen]


def _few(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(words))[:_FEW])


def joined(first: Evidence, second: Evidence, where: object) -> Evidence:
    """The evidence of both. `where` is what the second is of."""
    for name in first.keys() & second.keys():
        ours, theirs = first[name].kind, second[name].kind
        if ours != theirs:
            raise KitError(
                f"As {name!r}, {where} has {theirs.shape or theirs.role}, but what was read before "
                f"has {ours.shape or ours.role}. Load them one at a time."
            )
    return first | {
        name: first[name] + seen if name in first else seen for name, seen in second.items()
    }


def observe(chunk: Chunk, names: Sequence[str], options: Options) -> Evidence:
    """The evidence in these columns of a chunk."""
    evidence = {}
    plain: dict[pl.DataType, list[str]] = {}
    for name in names:
        kind, cells = chunk.kinds[name], chunk.cells(name)
        if kind.role == "label":  # which `observe_label` sees, before any row is left out
            evidence[name] = Seen(kind, len(cells))
        elif kind.role != "cells":
            evidence[name] = _of_arrays(chunk, name)
        elif cells.dtype == pl.List or name in (options.lists or {}):
            evidence[name] = _of_lists(name, cells, kind, options)
        elif cells.dtype == pl.Binary or (kind.is_typed and cells.dtype == pl.String):
            evidence[name] = Seen(kind, len(cells), TEXT | SINGLE, TEXT, words=len(cells))
        else:
            plain.setdefault(cells.dtype, []).append(name)
    # Short columns are judged as one, so that a wide table costs no more than a long one.
    step = 1 if len(chunk.frame) > _LONG else _CELLS_AT_ONCE // len(chunk.frame)
    groups = [
        alike[at : at + step] for alike in plain.values() for at in range(0, len(alike), step)
    ]
    for of_group in in_threads(lambda group: dict(_of_cells(chunk, group, options)), groups):
        evidence |= of_group
    return {name: evidence[name] for name in names}


def observe_label(chunk: Chunk, name: str, options: Options) -> Seen:
    """The evidence in a label's column, with the spellings of what may be its classes."""
    kind, labels = replace(chunk.kinds[name], role="label"), chunk.cells(name)
    if kind.classes:
        return Seen(kind, len(labels))
    if labels.dtype.is_integer() and name not in (options.types or {}):  # so nothing is to judge
        spellings = frozenset(map(str, set(labels.to_list()) - {None}))
        return Seen(kind, len(labels), numbers=labels.count(), classes=spellings)
    labels = (flattened(labels)[0] if kind.shape else labels).unique()
    if labels.dtype == pl.Binary or (options.types or {}).get(name) == "string":
        kind, labels = replace(kind, is_typed=True), as_text(labels)
    if kind.shape or (kind.is_typed and labels.dtype == pl.String):
        seen = Seen(kind, len(chunk.frame), TEXT if labels.dtype == pl.String else 0)
    else:
        [(_, seen)] = _of_cells(chunk.having([], **{name: kind}), [name], options)
    if not (to_numbers(labels, "float64", options.decimal) % 1).sum():  # as for 7.0
        seen = replace(seen, bits=seen.bits & ~FRACTION)
    spellings = frozenset(filter(None, as_text(labels).str.strip_chars()))
    return replace(seen, classes=spellings | kind.spellings)


def _of_cells(chunk: Chunk, names: list[str], options: Options) -> Iterator[tuple[str, Seen]]:
    rows = len(chunk.frame)
    columns = list(map(chunk.cells, names))
    decimal = options.decimal
    # A long column that begins with words is text, whatever follows. At most it holds lists.
    if rows > _LONG and _begins_with_words(columns[0]):
        by_column = np.full((1, rows), WORD, np.uint8)
    else:
        by_column = traits(pl.concat(columns, rechunk=True), decimal).reshape(len(names), rows)
    for name, cells, cell_traits in zip(names, columns, by_column, strict=True):
        kind = chunk.kinds[name]
        bits = _any_of(cell_traits)
        if kind.may_group and bits & FRACTION and not decimal:
            bits |= THOUSANDS if could_be_thousands(cells) else POINT
        numbers, words = rows, 0
        examples = {}
        if bits & (MISSING | WORD | DOUBTFUL | THOUSANDS):
            words = int((cell_traits == WORD).sum())
            numbers -= words + int((cell_traits == MISSING).sum())
            for trait, mark in (WORD, WORD), (DOUBTFUL, DOUBTFUL), (THOUSANDS, FRACTION):
                if bits & trait:
                    row = int(np.argmax(cell_traits & mark))
                    examples[trait] = chunk.place(row, name), cells[row]
        bits |= SINGLE if numbers + words else 0
        item_counts = Span((1,), (1,)) if numbers + words else Span()
        item_bits = bits & ~MISSING
        seen = Seen(
            kind, rows, bits, item_bits, numbers, words, examples=examples, item_counts=item_counts
        )
        _, first_word = examples.get(WORD, ("", ""))
        if first_word.strip().lower() in ("true", "false") or cells.dtype == pl.Boolean:
            seen = _with_booleans(seen, cells)
        could_be_lists = bits & (WORD | DOUBTFUL) and options.lists is None and not decimal
        yield name, _with_commas(seen, cells) if could_be_lists else seen


def _begins_with_words(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and not any(
        cell is None or is_number(cell) or is_gap(cell) for cell in cells[:_FIRST].to_list()
    )


def _with_booleans(seen: Seen, cells: pl.Series) -> Seen:
    booleans = as_booleans(cells)
    if booleans is None:
        return seen
    count = booleans.count()
    bits = seen.bits | MISSING if booleans.has_nulls() else seen.bits
    return replace(seen, bits=bits, words=min(seen.words, count), booleans=count)


def _with_commas(seen: Seen, cells: pl.Series) -> Seen:
    """With what would make the cells lists, such as `toys,music,garden`."""
    for sample in cells[:50], cells:  # prose shows at once, and is slow to go through
        distinct = sample.unique()
        filled = distinct.filter(~gaps(distinct))
        if not filled.str.contains(_BARE_ITEMS).all():
            return replace(seen, bits=seen.bits | PROSE)
    if not filled.str.contains(",", literal=True).any():
        return replace(seen, firsts=_few(filled.bottom_k(_FEW)))
    values, lengths = items(filled, ",", of_numbers=False)
    is_first = np.zeros(len(values), bool)
    is_first[np.cumsum(lengths) - lengths] = True
    firsts, laters = values.filter(is_first).unique(), values.filter(~is_first).unique()
    return replace(
        seen,
        item_bits=_any_of(traits(pl.concat([firsts, laters]), None)),
        item_counts=Span.of(lengths),
        firsts=_few(firsts.bottom_k(_FEW)),
        laters=_few(laters.bottom_k(_FEW)),
    )


def _of_lists(name: str, cells: pl.Series, kind: Kind, options: Options) -> Seen:
    separator = (options.lists or {}).get(name, "")
    values, _ = items(cells, separator, of_numbers=True)
    is_text = kind.is_typed and not separator and values.dtype in (pl.String, pl.Binary)
    item_bits = TEXT if is_text else _any_of(traits(values, item_decimal(name, options)))
    seen = Seen(kind, len(cells), LIST, item_bits, numbers=len(values))
    if getattr(cells.dtype, "inner", None) != pl.List:
        # Its items have no width, which sets them apart from any inner lists in other chunks.
        return replace(seen, lengths=Span((0,), (0,))) if len(values) else seen
    _, widths = flattened(flattened(cells)[0])
    return replace(seen, bits=LIST | NESTED, lengths=Span.of(widths))


def item_decimal(name: str, options: Options) -> str | None:
    """A comma that separates items cannot also be part of a number."""
    return None if (options.lists or {}).get(name) == "," else options.decimal


def _of_arrays(chunk: Chunk, name: str) -> Seen:
    kind, cells = chunk.kinds[name], chunk.cells(name)
    seen = Seen(kind, len(cells))
    if kind.role in ("pixels", "array"):
        seen = replace(seen, dtypes=frozenset([str(item_type(cells)).lower()]))
    if kind.role == "array" and cells.dtype == pl.List:
        return replace(seen, lengths=Span.of(cells.list.len().fill_null(0).to_numpy()))
    if details(name) not in chunk.frame.columns:
        return seen
    if kind.role in IMAGES:
        bits, rows = np.unique(image_details(chunk.frame, name).bits, return_index=True)
        seen = replace(seen, depths=dict(zip(bits.tolist(), chunk.frame[NAME][rows], strict=True)))
    return replace(seen, details=Span.of(chunk.frame[details(name)].to_numpy()))


def _any_of(cell_traits: np.ndarray) -> int:
    """Each trait that at least one of the cells has."""
    return int(np.bitwise_or.reduce(cell_traits, initial=0))
