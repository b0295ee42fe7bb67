"""One pass over the parts of a source, which gathers evidence, and then the cast to the plan."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from ... import splits
from ...errors import KitError
from ...progress_bars import progress_bar
from ...records.schema import Column
from ..cells import MISSING
from ..chunks import IMAGES, NAME, Chunk, Context, Kind, Part, select
from ..find.find import Source, find, siblings
from ..find.formats import FORMATS
from ..log import Log, NoRows
from ..media import media
from ..media.urls import Downloads
from ..options import Options
from ..plan import Plan
from ..rows import MEDIA_ROWS, Rows
from ..shards.tfrecords import LOOKAHEAD_BYTES, judged_early
from ..store import Piece, Store
from .cast import cast
from .evidence import Evidence, Seen, joined, observe
from .naming import Naming
from .settle import classes_of, settle, stated

_FILES_AT_ONCE = 1024  # images or texts on this machine, of which little is held


@dataclass(frozen=True)
class Extent:
    """How much of a source is needed at once. By default, all of it."""

    rows: int | None = None  # are kept; a large source is then not read to its end
    media: int | None = None  # of each part are opened, and the others as they are reached
    verify: bool = True  # a converted folder's checksums


WHOLE = Extent()


class TableReader:
    """Reads each part once. Its chunks wait in a store until the plan is settled."""

    def __init__(self, options: Options, log: Log, extent: Extent) -> None:
        self._given, self._log, self._extent = options, log, extent
        self._naming = Naming(options, options.like)
        self._downloads = Downloads(options)
        self._store = Store()
        self._waiting: dict[Part, list[tuple[Chunk, Piece]]] = {}  # each chunk without its rows
        self._rows = self._bytes = 0

    def read(
        self, source: Source, groups: dict[str, list[Part]], others: list[Part]
    ) -> tuple[dict[str, Rows], Evidence]:
        wanted = [part for group in groups.values() for part in group]
        others = [part for part in others if part.format != "TFRecord"]
        evidence = self.evidence_of(wanted, others)
        self._naming.require_known(wanted[0])
        options, like = self._naming.options, self._given.like
        evidence = self._with_siblings_classes(evidence, source.path)
        plan = settle(evidence, options, like, self._log)
        store = Store()
        filled = {name: own for name, own in groups.items() if self._waiting.keys() & own}
        self._log.left_out([name for name in groups if name not in filled], "split", "with no rows")
        typed = {name: self._typed(group, plan, store) for name, group in filled.items()}
        return typed, evidence

    def evidence_of(self, wanted: list[Part], others: list[Part]) -> Evidence:
        """Training's parts come first, since the others follow its columns."""
        evidence: Evidence = {}
        for split in splits.in_order(part.split for part in wanted + others):
            is_wanted = any(part.split == split for part in wanted)
            own: Evidence = {}
            try:
                for part in (part for part in wanted + others if part.split == split):
                    with suppress(NoRows):  # an export in parts often has an empty one
                        own = joined(own, self._read_part(part, is_wanted), part.path)
                evidence = joined(evidence, _with_gaps(own), f"the split {split!r}")
            except KitError:
                if is_wanted:  # another split's faults are told when it is asked for
                    raise
        if not self._waiting:
            raise self._log.no_rows_error(wanted[0].path)
        return evidence

    def _read_part(self, part: Part, is_wanted: bool) -> Evidence:
        log = self._log if is_wanted else Log(exclude=self._log.exclude)
        evidence: Evidence = {}
        rows = 0
        with progress_bar(f"Reading {part.path}", None, " rows") as bar:
            for chunk in self._chunks(part, log):
                evidence = joined(evidence, self._observed(chunk, is_first=not rows), part.path)
                rows += len(chunk.frame)
                bar.update(len(chunk.frame))
                self._bytes += chunk.frame.estimated_size()  # type: ignore[assignment]
                if is_wanted and not self._has_enough:
                    stub = replace(chunk, frame=pl.DataFrame())
                    self._waiting.setdefault(part, []).append((stub, self._store.put(chunk.frame)))
                    self._rows += len(chunk.frame)
                    log.stop_at_damage(self._rows)
                    log.is_closed = self._has_enough
                elif self._has_enough and self._bytes > LOOKAHEAD_BYTES:
                    self._log.warn(judged_early("rows"))
                    break
        log.stop_at_damage(self._rows)
        return evidence

    @property
    def _has_enough(self) -> bool:
        return self._rows >= (self._extent.rows or math.inf)

    def _chunks(self, part: Part, log: Log) -> Iterator[Chunk]:
        """The intact rows. Columns whose types are given are cast, so that a bad row has no say."""
        like = self._given.like
        context = Context(
            like.fill_in(self._given) if like else self._given, log, self._naming.expected
        )
        for chunk in FORMATS[part.format].read(part, context):
            if not len(chunk.frame):
                continue
            chunk = _without_excluded(self._naming(chunk, log), log)
            for step in self._steps(chunk):
                if self._extent.media is None:
                    step = self._opened(step, log)
                if len(step.frame):
                    step = cast(
                        step,
                        self._stated(step),
                        self._naming.options,
                        like and like.class_names,
                        log,
                    )
                if len(step.frame):
                    yield step

    def _steps(self, chunk: Chunk) -> list[Chunk]:
        names = media.media_in(chunk)
        if not names or self._extent.media is not None:
            return [chunk]
        is_large = any(
            chunk.kinds[one].role == "sound" or media.has_urls(chunk.cells(one)) for one in names
        )
        return media.in_steps(chunk, MEDIA_ROWS if is_large else _FILES_AT_ONCE)

    def _opened(self, chunk: Chunk, log: Log) -> Chunk:
        return _open_media(chunk, self._downloads, self._naming.options, log, self._extent)

    def _stated(self, chunk: Chunk) -> list[Column]:
        options = self._naming.options
        columns = (stated(name, kind, options, options.like) for name, kind in chunk.kinds.items())
        return list(filter(None, columns)) if options.like or options.types else []

    def _observed(self, chunk: Chunk, is_first: bool) -> Evidence:
        options = self._naming.options
        known = {column.name for column in self._stated(chunk)}
        found = observe(chunk, [name for name in chunk.kinds if name not in known], options)
        names = [name for name in media.media_in(chunk) if name not in known]
        if self._extent.media and names and is_first:  # a few from all through it stand for all
            is_far = any(media.has_urls(chunk.cells(name)) for name in names)
            step = math.ceil(len(chunk.frame) / self._extent.media)
            few = chunk.frame.head(8) if is_far else chunk.frame.gather_every(step)
            sample = self._opened(replace(chunk, frame=few), Log())
            found |= observe(sample, names, options) if len(sample.frame) else {}
        kinds = chunk.kinds | {NAME: Kind()}  # which every row has, and so counts them
        return {
            name: found.get(name) or Seen(kind, len(chunk.frame)) for name, kind in kinds.items()
        }

    def _with_siblings_classes(self, evidence: Evidence, path: Path | None) -> Evidence:
        """Classes in train/ or train.csv are numbered with those of the test split beside it."""
        named = [name for name, seen in evidence.items() if seen.classes and classes_of(seen)]
        beside = siblings(path) if path and named else {}
        for other in beside.keys() - {Path(os.path.abspath(path or ""))}:
            options = replace(self._given, keep=named, exclude=None, on_damage="skip")
            with suppress(KitError):
                parts = find(other, options, Log()).parts
                reader = TableReader(options, Log(), Extent(media=0))
                theirs = reader.evidence_of(parts, []).get(named[0])
                ours = evidence[named[0]]
                # A stray dev/ beside test/ has no say, unless they have a class in common.
                if theirs and ("train" in beside.values() or theirs.classes & ours.classes):
                    evidence = evidence | {
                        named[0]: replace(ours, classes=ours.classes | theirs.classes)
                    }
        return evidence

    def _typed(self, parts: list[Part], plan: Plan, store: Store) -> Rows:
        waiting = [self._waiting.pop(part) for part in parts if part in self._waiting]
        kinds = _kinds_of_all([[stub for stub, _ in own] for own in waiting], plan)
        names, options = list(kinds), self._naming.options
        if options.like:
            names = options.like.names_among(names, parts[0].path, self._log)
        plan = replace(plan, columns=[plan.by_name[name] for name in names])
        hidden = [
            media.details(one.name)
            for one in plan.columns
            if one.media and self._extent.media is None
        ]

        def frames() -> Iterator[pl.DataFrame]:
            for own in waiting:
                while own:
                    stub, piece = own.pop(0)  # and so let go of
                    chunk = replace(stub, frame=self._store.get(piece))
                    done = {column.name for column in self._stated(chunk)}
                    lacking = [name for name in names if name not in chunk.kinds]
                    gaps = [pl.Series(name, [None] * piece.rows, pl.String) for name in lacking]
                    chunk = chunk.having(gaps, **dict.fromkeys(lacking, Kind()))
                    columns = [column for column in plan.columns if column.name not in done]
                    chunk = cast(chunk, columns, options, plan.class_names, self._log)
                    self._log.stop_at_damage(self._rows - self._log.skipped)
                    yield select(chunk.frame, [*names, *hidden, NAME])

        rows = Rows.of(plan, frames(), store)
        if not rows.records:
            raise self._log.no_rows_error(parts[0].path)
        empty = Chunk(pl.DataFrame(), {name: kinds[name] for name in names}, parts[0], "")
        if self._extent.media is None or not media.media_in(empty):
            return rows
        later = partial(_open_later, empty, plan, self._downloads, options, self._extent)
        return replace(rows, open_media=later)


def _with_gaps(evidence: Evidence) -> Evidence:
    """A key that some of JSON's lines lack is a gap in them."""
    return {
        name: replace(seen, bits=seen.bits | MISSING) if seen.rows < evidence[NAME].rows else seen
        for name, seen in evidence.items()
        if name != NAME
    }


def _without_excluded(chunk: Chunk, log: Log) -> Chunk:
    if not log.exclude:
        return chunk
    is_excluded = chunk.frame[NAME].is_in(list(log.exclude))
    log.excluded.update(chunk.frame[NAME].filter(is_excluded))
    return replace(chunk, frame=chunk.frame.filter(~is_excluded))


def _open_media(
    chunk: Chunk, downloads: Downloads, options: Options, log: Log, extent: Extent
) -> Chunk:
    """With `extent.media` at 0, images are left to whoever shows them."""
    chunk = media.fetched(chunk, downloads, log) if options.images else chunk
    names = [
        one
        for one in media.media_in(chunk)
        if extent.media != 0 or chunk.kinds[one].role not in IMAGES
    ]
    return media.opened(chunk, names, options, log)


def _open_later(
    empty: Chunk,
    plan: Plan,
    downloads: Downloads,
    options: Options,
    extent: Extent,
    frame: pl.DataFrame,
) -> pl.DataFrame:
    log = Log(options.on_damage)
    chunk = _open_media(replace(empty, frame=frame), downloads, options, log, extent)
    if len(chunk.frame):
        chunk = cast(
            chunk, map(plan.by_name.__getitem__, media.media_in(chunk)), options, None, log
        )
    log.stop_at_damage(intact=MEDIA_ROWS)
    log.emit_warnings()
    return chunk.frame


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
