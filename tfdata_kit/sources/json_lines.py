"""A file with one JSON object on each line.

Python parses it, not Polars, whose reader cannot name a bad line and refuses the NaN that Python
writes.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import KitError
from .frames import TypedTable
from .options import Options
from .read_log import ReadLog
from .streams import GZIP_ERRORS, not_utf8, stretches
from .tables import Chunk
from .typed_columns import TypedColumn, from_values, value_types

STRETCH_BYTES = 4 << 20

Objects = dict[int, dict[str, Any]]  # by line


class JsonTable(TypedTable):
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._encoding = path, options.encoding
        self._types: dict[str, set[Any]] = {}  # a key may first appear on any line
        for objects in self._objects(ReadLog(rows_are_wanted=False)):
            for key in dict.fromkeys(key for row in objects.values() for key in row):
                found = value_types(row.get(key) for row in objects.values())
                self._types.setdefault(key, set()).update(found)
        if not self._types:
            raise KitError(
                f"{path} is JSON, but has no whole object on a line of its own. Pass "
                "pandas.read_json(file) instead."
            )
        # A null or an empty list in place of objects is a gap in each of their fields.
        for key, types in list(self._types.items()):
            has_fields = any(other.startswith(f"{key}/") for other in self._types)
            if has_fields and types <= {(list, type(None))}:
                del self._types[key]
        super().__init__(str(path), self._typed({}), options)

    def chunks(self, log: ReadLog) -> Iterator[Chunk]:
        return (self._chunk(objects) for objects in self._objects(log) if objects)

    def _chunk(self, objects: Objects) -> Chunk:
        lines = list(objects)
        return Chunk(
            self.named(self._typed(objects)),
            lambda row, name, item: f"{self._path}, line {lines[row]}, key {name!r}",
            self._path.parent,
        )

    def _typed(self, objects: Objects) -> dict[str, TypedColumn]:
        return {
            key: from_values([row.get(key) for row in objects.values()], types)
            for key, types in self._types.items()
        }

    def _objects(self, log: ReadLog) -> Iterator[Objects]:
        number = 0
        try:
            for stretch in stretches(self._path, self._encoding, STRETCH_BYTES):
                objects = {}
                for line in stretch.splitlines():
                    number += 1
                    found = self._parsed(line, number, log) if line.strip() else None
                    if found is not None:
                        objects[number] = _flat(found)
                yield objects
        except GZIP_ERRORS as error:
            log.damage(f"{self._path}: the gzip data breaks off after line {number} ({error}).")

    def _parsed(self, line: bytes, number: int, log: ReadLog) -> dict[str, Any] | None:
        try:
            found = json.loads(line.decode())
        except UnicodeDecodeError:
            raise not_utf8(self._path, number) from None
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            log.damage(f"{self._path}, line {number} is not JSON ({reason}).")
            return None
        if isinstance(found, dict):
            return found
        log.damage(f"{self._path}, line {number} is JSON, but not an object.")
        return None


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the fields of an inner object, or of a list of objects, under `name/field`."""
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if type(value) is list and value and all(type(item) is dict for item in value):
            fields = dict.fromkeys(field for item in value for field in item)
            value = {field: [item.get(field) for item in value] for field in fields}
        if type(value) is dict:
            flat |= _flat(value, f"{prefix}{key}/")
        else:
            flat[(prefix + key) or "column_0"] = value  # JSON allows an empty key
    return flat
