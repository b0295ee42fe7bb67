"""The shards of one split, filled evenly one after another."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from .manifest import ShardEntry


def staged_path(folder: Path, name: str) -> Path:
    """Where a shard is written: hidden, so that no glob takes it for a whole one."""
    return folder.absolute() / f".{name}"


class SplitWriter:
    """Takes `count` records. `entries` describes the shards that are finished."""

    def __init__(self, folder: Path, names: list[str], count: int, compression: str) -> None:
        self.entries: list[ShardEntry] = []
        self._folder, self._names, self._compression = folder, names, compression
        each, extra = divmod(count, len(names))
        self._shares = [each + 1] * extra + [each] * (len(names) - extra)
        self._file: Any = None
        self._records = self._bytes = 0

    def write(self, record: bytes) -> None:
        number = len(self.entries)  # of the shard that is being filled
        name, share = self._names[number], self._shares[number]
        if self._file is None:
            self._file = tf.io.TFRecordWriter(
                bytes(staged_path(self._folder, name)), self._compression
            )
        self._file.write(record)
        self._records += 1
        self._bytes += len(record)
        if self._records == share:
            self.close()
            size = staged_path(self._folder, name).stat().st_size
            self.entries.append(ShardEntry(name, share, size, self._bytes))
            self._records = self._bytes = 0

    def close(self) -> None:
        file, self._file = self._file, None  # first, so that a close that fails is not tried again
        if file is not None:
            file.close()
