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
        self._shares = [count // len(names) + (i < count % len(names)) for i in range(len(names))]
        self._file: Any = None
        self._records = self._bytes = 0

    def write(self, record: bytes) -> None:
        name, share = self._names[len(self.entries)], self._shares[len(self.entries)]
        if self._file is None:
            self._file = tf.io.TFRecordWriter(
                bytes(staged_path(self._folder, name)), self._compression
            )
        self._file.write(record)
        self._records, self._bytes = self._records + 1, self._bytes + len(record)
        if self._records == share:
            self.close()
            size = staged_path(self._folder, name).stat().st_size
            self.entries.append(ShardEntry(name, share, size, self._bytes))
            self._records = self._bytes = 0

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
