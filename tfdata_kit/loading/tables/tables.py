"""One pass over the parts of a source, which gathers evidence, and then the cast to the plan."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from ... import splits
from ...errors import KitError
from ...progress_bars import progress_bar
from ...records.schema import Column
from ..cells import MISSING, gaps
from ..choice import Group
from ..chunks import NAME, ROW, Chunk, Context, Kind, Part, select
from ..extent import LOOKAHEAD_BYTES, Extent, judged_early
from ..find.formats import FORMATS
from ..log import Log, NoRows
from ..media import media
from ..options import Options
from ..plan import Plan
from ..rows import Rows
from ..store import Piece, Store
from .cast import cast
from .census import Census
from .evidence import Evidence, Seen, joined, observe
from .naming import Naming, with_partitions
from .opening import MediaOpener
from .settle import stated


class TableReader:
    """Reads each part once. Its chunks wait in a store until the plan is settled."""

    def __init__(self, options: Options, log: Log, extent: Extent, census: Census) -> None:
        self._given, self._log, self._extent, self._census = options, log, extent, census
        self._naming = Naming(options)
        self._opener = MediaOpener(census.dealer.downloads, extent)
        self._store = Store()
        self._waiting: dict[Part, list[tuple[Chunk, Piece]]] = {}  # each chunk without its rows
        self._rows = 0  # that are waiting
        self._bytes_read = 0.0
        self._unfilled: dict[str, str] = {}  # by column, a place where it lacks a whole number

    @property
    def options(self) -> Options:
        """Those given, with what `like=` passes on and with columns by their names."""
        return self._naming.options

    def take_census(self, parts: list[Part]) -> None:
        """Of parts that have no say in the types."""
        for part in parts:
            with suppress(NoRows):
                for _ in self._named_chunks(part, self._log):
                    pass

    def gather_evidence(self, wanted: list[Part], others: list[Part]) -> Evidence:
        """Training's parts come first, since the others follow its columns."""
        evidence: Evidence = {}
        for split in splits.in_order(part.split for part in wanted + others):
            parts = [part for part in wanted + others if part.split == split]
            is_wanted = parts[0] in wanted
            of_split: Evidence = {}
            try:
                for part in parts:
                    with suppress(NoRows):  # an export in parts often has an empty one
                        of_split = joined(of_split, self._read_part(part, is_wanted), part.path)
                evidence = joined(evidence, _with_missing_keys(of_split), f"the split {split!r}")
            except KitError:
                if is_wanted:  # another split's faults are told when it is asked for
                    raise
        self._require_whole_numbers()
        self._log.stop_at_damage(self._rows)
        if not self._waiting:
            raise self._log.no_rows_error(wanted[0].path)
        self._naming.require_known(wanted[0])
        return evidence

    def _read_part(self, part: Part, is_wanted: bool) -> Evidence:
        log = self._log if is_wanted else self._log.unread()
        evidence: Evidence = {}
        with progress_bar(f"Reading {part.path}", None, " rows") as bar:
            for chunk in self._intact_chunks(part, log):
                evidence = joined(evidence, self._observed(chunk, not evidence), part.path)
                bar.update(len(chunk.frame))
                self._bytes_read += chunk.frame.estimated_size()
                if is_wanted and not self._has_enough:
                    stub = replace(chunk, frame=pl.DataFrame())
                    self._store.has_sounds |= chunk.has_sounds
                    self._waiting.setdefault(part, []).append((stub, self._store.put(chunk.frame)))
                    self._rows += len(chunk.frame)
                    log.stop_at_heavy_damage(self._rows)
                    log.is_closed = self._has_enough
                elif self._has_enough and self._bytes_read > LOOKAHEAD_BYTES:
                    self._log.warn(judged_early("rows"))
                    self._census.is_complete = False
                    break
        return evidence

    @property
    def _has_enough(self) -> bool:
        return self._rows >= (self._extent.rows or math.inf)

    def _named_chunks(self, part: Part, log: Log) -> Iterator[Chunk]:
        """The rows and columns that the options ask for.

        The census first sees every row, even an excluded one, to gather labels and deal splits.
        """
        like = self._given.like
        options = like.fill_in(self._given) if like else self._given
        for stored in FORMATS[part.format].read(part, Context(options, log, self._naming.expected)):
            if not len(stored.frame):
                continue
            chunk = self._naming.named(stored)
            label = self._naming.label_in(chunk)
            is_excluded = self._census.note(with_partitions(stored), chunk, label, self.options)
            faults = {row: fault for row, fault in chunk.faults.items() if not is_excluded[row]}
            yield self._naming.kept(chunk).without(faults, log, is_excluded)

    def _intact_chunks(self, part: Part, log: Log) -> Iterator[Chunk]:
        """Columns whose types are given are cast now, so that a bad row has no say."""
        like = self._given.like
        for whole in self._named_chunks(part, log):
            for chunk in self._opener.opened_now(whole, self.options, log):
                columns = [
                    column
                    for column in self._stated(chunk)
                    if not self._is_unfilled(chunk, column, log)
                ]
                chunk = cast(chunk, columns, self.options, like and like.class_names, log)
                if len(chunk.frame):
                    yield chunk

    def _stated(self, chunk: Chunk) -> list[Column]:
        options = self.options
        columns = (stated(name, kind, options, options.like) for name, kind in chunk.kinds.items())
        return list(filter(None, columns)) if options.like or options.types else []

    def _is_unfilled(self, chunk: Chunk, column: Column, log: Log) -> bool:
        """Whether an input has missing values that the whole numbers of `like=` cannot hold."""
        like, name = self._given.like, column.name
        if not like or like.by_name.get(name) != Column(name, "int64") or name == like.label:
            return False
        if log.on_damage == "skip" or log.is_closed or name in (self.options.defaults or {}):
            return False
        is_missing = gaps(chunk.cells(name))
        if is_missing.any():
            self._unfilled.setdefault(name, chunk.place(int(is_missing.argmax()), name))
        return bool(is_missing.any())

    def _require_whole_numbers(self) -> None:
        """Skipping is not offered, since a competition wants a prediction for every row."""
        if self._unfilled:
            names, places = list(self._unfilled), list(self._unfilled.values())
            raise KitError(
                f"{places[0]}: a value is missing, but like= has whole numbers, which have no NaN. "
                f"Values are missing in {', '.join(map(repr, names))}. To keep every row, fill "
                f"them in, as with defaults={dict.fromkeys(names, 0)}. Or give the first call "
                f"types={dict.fromkeys(names, 'float32')}, and they become NaN."
            )

    def _observed(self, chunk: Chunk, is_first: bool) -> Evidence:
        known = {column.name for column in self._stated(chunk)}
        seen = observe(chunk, [name for name in chunk.kinds if name not in known], self.options)
        files = [name for name in media.media_in(chunk) if name not in known]
        if self._extent.media == "sample" and files and is_first:
            sample = self._opener.sample(chunk, self.options)
            seen |= observe(sample, files, self.options) if len(sample.frame) else {}
        kinds = chunk.kinds | {NAME: Kind()}  # which every row has, and so counts them
        return {
            name: seen.get(name) or Seen(kind, len(chunk.frame)) for name, kind in kinds.items()
        }

    def typed(self, groups: dict[str, Group], plan: Plan) -> dict[str, Rows]:
        """The rows of each group that has any, cast to the plan."""
        store = Store(self._store.has_sounds)
        filled = {
            name: group for name, group in groups.items() if self._waiting.keys() & group.parts
        }
        self._log.left_out([name for name in groups if name not in filled], "split", "with no rows")
        return {name: self._rows_of(group, plan, store) for name, group in filled.items()}

    def _rows_of(self, group: Group, plan: Plan, store: Store) -> Rows:
        parts = [part for part in group.parts if part in self._waiting]
        kinds = _kinds_of_all([[stub for stub, _ in self._waiting[part]] for part in parts], plan)
        names = list(kinds)
        if like := self._given.like:
            names = like.names_among(names, self.options.keep or (), parts[0].path, self._log)
        plan = plan.only(names)
        frames = (
            self._cast_frame(chunk, plan)
            for part in parts
            for chunk in self._waiting_chunks(part, group.splits)
        )
        rows = Rows.of(plan, frames, store)
        self._log.stop_at_damage(self._rows - self._log.skipped)
        if not rows.records:
            raise self._log.no_rows_error(parts[0].path)
        model = Chunk(pl.DataFrame(), {name: kinds[name] for name in names}, parts[0], "")
        return replace(rows, open_media=self._opener.for_later(model, plan, self.options))

    def _waiting_chunks(self, part: Part, wanted: list[str]) -> Iterator[Chunk]:
        dealer = self._census.dealer
        # Unless another split needs them too, pieces are taken out, which frees their memory.
        waiting = list(self._waiting[part]) if dealer.deals(part) else self._waiting[part]
        while waiting:
            stub, piece = waiting.pop(0)
            chunk = replace(stub, frame=self._store.get(piece))
            if dealer.deals(part):
                chunk = chunk.filtered(dealer.picks(part, chunk.frame[ROW], wanted))
            if len(chunk.frame):
                yield chunk

    def _cast_frame(self, chunk: Chunk, plan: Plan) -> pl.DataFrame:
        done = {column.name for column in self._stated(chunk)}
        lacking = [name for name in plan.by_name if name not in chunk.kinds]
        missing = [pl.Series(name, [None] * len(chunk.frame), pl.String) for name in lacking]
        chunk = chunk.having(missing, **dict.fromkeys(lacking, Kind()))
        columns = [column for column in plan.columns if column.name not in done]
        chunk = cast(chunk, columns, self.options, plan.class_names, self._log)
        images = [column.name for column in plan.encoded_images]
        details = map(media.details, images) if self._extent.media == "all" else ()
        return select(chunk.frame, [*plan.by_name, *details, NAME])


def _with_missing_keys(evidence: Evidence) -> Evidence:
    """A key that some of JSON's lines lack is a missing value in them."""
    return {
        name: replace(seen, bits=seen.bits | MISSING) if seen.rows < evidence[NAME].rows else seen
        for name, seen in evidence.items()
        if name != NAME
    }


def _kinds_of_all(parts: list[list[Chunk]], plan: Plan) -> dict[str, Kind]:
    """The columns of parts that are to be joined. Only JSON may leave some out."""
    by_part = [
        {
            name: kind
            for chunk in chunks
            for name, kind in chunk.kinds.items()
            if name in plan.by_name
        }
        for chunks in parts
    ]
    for chunks, kinds in zip(parts, by_part, strict=True):
        odd = kinds.keys() ^ by_part[0].keys()
        if odd and chunks[0].part.format != "JSON lines":
            raise KitError(
                f"{parts[0][0].part.path} and {chunks[0].part.path} have different columns: only "
                f"one of them has {min(odd)!r}. Load them one at a time."
            )
    return {name: kind for kinds in by_part for name, kind in kinds.items()}
