"""When a table's images, sounds and texts are opened: all at once, or as they are reached."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from ..chunks import IMAGES, Chunk
from ..extent import Extent
from ..log import Log
from ..media import media
from ..media.urls import Downloads
from ..options import Options
from ..plan import Plan
from ..rows import MEDIA_ROWS
from .cast import cast

_FILES_AT_ONCE = 1024  # images or texts on this machine, of which little is held
_SOUND_BYTES_AT_ONCE = 8 << 20  # of files, which may decode to twenty times as much
_URLS_IN_A_SAMPLE = 8


@dataclass(frozen=True)
class MediaOpener:
    downloads: Downloads
    extent: Extent

    def opened_now(self, chunk: Chunk, options: Options, log: Log) -> Iterator[Chunk]:
        """The chunk in steps that fit in memory, with its files opened unless that is for later."""
        if not media.media_in(chunk) or self.extent.media != "all":
            return filter(_has_rows, [chunk])
        if _has_urls(chunk):
            steps = media.in_steps(chunk, MEDIA_ROWS)
        else:
            steps = _by_size(chunk) if chunk.has_sounds else media.in_steps(chunk, _FILES_AT_ONCE)
        return filter(_has_rows, (self._opened(step, options, log) for step in steps))

    def sample(self, chunk: Chunk, options: Options) -> Chunk:
        """A few rows from all through the chunk, opened, to stand for all."""
        few = chunk.frame.gather_every(math.ceil(len(chunk.frame) / self.extent.sample_size))
        few = chunk.frame.head(_URLS_IN_A_SAMPLE) if _has_urls(chunk) else few
        return self._opened(replace(chunk, frame=few), options, Log())

    def for_later(
        self, model: Chunk, plan: Plan, options: Options
    ) -> Callable[..., pl.DataFrame] | None:
        """What opens the files of rows with `model`'s columns, if any are left unopened."""
        names = media.media_in(model)
        if self.extent.media == "all" or not names:
            return None

        def open_media(frame: pl.DataFrame, log: Log | None = None) -> pl.DataFrame:
            """Damage goes to `log`, or without one is handled as the options say."""
            told = log or Log(options.on_damage)
            chunk = self._opened(replace(model, frame=frame), options, told)
            # If no file was opened, the plan knows nothing of them but what `like=` says.
            if len(chunk.frame) and (self.extent.media == "sample" or options.like):
                chunk = cast(chunk, [plan.by_name[name] for name in names], options, None, told)
            if log is None:
                told.stop_at_damage(intact=MEDIA_ROWS)
                told.emit_warnings()
            return chunk.frame

        return open_media

    def _opened(self, chunk: Chunk, options: Options, log: Log) -> Chunk:
        chunk = media.fetched(chunk, self.downloads, log) if options.images else chunk
        names = media.media_in(chunk)
        if self.extent.media == "none":
            names = [name for name in names if chunk.kinds[name].role not in IMAGES]
        return media.opened(chunk, names, options, log)


def _has_urls(chunk: Chunk) -> bool:
    return any(media.has_urls(chunk.cells(name)) for name in media.media_in(chunk))


def _has_rows(chunk: Chunk) -> bool:
    return len(chunk.frame) > 0


def _by_size(chunk: Chunk) -> list[Chunk]:
    """In steps of many short sounds, or of a few long ones."""
    name = next(name for name, kind in chunk.kinds.items() if kind.role == "sound")
    sizes = [_size(media.content(cell)) for cell in chunk.cells(name).fill_null(b"")]
    step_of_each_row = np.cumsum(sizes) // _SOUND_BYTES_AT_ONCE
    _, starts = np.unique(step_of_each_row, return_index=True)
    bounds = pairwise([*starts.tolist(), len(sizes)])
    return [replace(chunk, frame=chunk.frame[start:stop]) for start, stop in bounds]


def _size(file: str | bytes) -> int:
    try:
        return os.path.getsize(file) if isinstance(file, str) else len(file)
    except OSError:
        return 0  # opening it names the damage
