"""Serialized records, shared out among the shards of each split."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from google_crc32c import extend as crc32c

from ...errors import KitError
from ...records import framing
from ...records.manifest import ShardEntry
from .output_folder import staged_path


class ShardWriter:
    """Takes the records of one split after another. `counts` says how many each split has."""

    def __init__(
        self, records: Iterator[bytes], counts: dict[str, int], staging: Path, compression: str
    ) -> None:
        self._records, self._counts = records, counts
        self._staging, self._compression = staging, compression
        self._checksum = crc32c(0, repr(counts).encode())
        self._record_bytes = 0  # in the shard that is being written

    @property
    def digest(self) -> str:
        """Of all the records that were written."""
        return f"{self._checksum:08x}"

    def write(self, files: dict[str, list[str]]) -> dict[str, list[ShardEntry]]:
        """`files` has the names of each split's shards."""
        entries = {}
        for split, names in files.items():
            each, extra = divmod(self._counts[split], len(names))
            shares = [each + 1] * extra + [each] * (len(names) - extra)
            entries[split] = list(map(self._write_shard, names, shares))
        if next(self._records, None) is not None:
            raise _changed()
        return entries

    def _write_shard(self, name: str, count: int) -> ShardEntry:
        path = staged_path(self._staging, name)
        self._record_bytes = 0
        framing.write(path, self._next_records(count), self._compression)
        return ShardEntry(name, count, path.stat().st_size, self._record_bytes)

    def _next_records(self, count: int) -> Iterator[bytes]:
        for record in islice(self._records, count):
            self._checksum = crc32c(self._checksum, record)
            self._record_bytes += len(record)
            count -= 1
            yield record
        if count:
            raise _changed()


def _changed() -> KitError:
    return KitError("The source changed while it was read. Convert it again.")
