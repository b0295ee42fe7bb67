"""A file with one JSON object on each line.

Polars reads lines that all fit one schema. It cannot name a bad line, refuses the NaN that Python
writes, and bends values to its schema without a word, so Python reads any others.
"""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from ....errors import KitError
from ...chunks import CHUNK_BYTES, Chunk, Context, Part, in_threads
from .arrays import typed_chunk
from .streams import Lines, decoded
from .typed import from_records, typed_columns

_SCALARS = {  # the values that each type holds exactly
    pl.Int64: r"-?[0-9]{1,18}",
    pl.Float64: r"-?([0-9]{1,15}|[0-9]+[.eE][-+.eE0-9]+)",
    pl.Boolean: "true|false",
    pl.String: r'"([^"\\\n]|\\[^u]|\\u([^dD]|[dD][0-7])|\\u[dD][89abAB]..\\u[dD][c-fC-F])*"',
    pl.Null: "null",
}


def read(part: Part, context: Context) -> Iterator[Chunk]:
    file = Lines(part.path, context.options.encoding, CHUNK_BYTES)
    line = 1
    for data, frame in in_threads(lambda data: (data, _at_once(data)), file):
        if line == 1 and not (".jsonl" in part.path.suffixes and data.count(b"\n") == 1):
            _require_lines(part, data)
        if frame is not None:
            columns = typed_columns(((column.name, column) for column in frame), context.options)
            yield typed_chunk(columns, part, "line", line)
            line += len(frame)
            continue
        decoded(data, part.path, line)  # only to refuse another encoding
        lines = dict(enumerate(data.splitlines(), line))
        by_line = {
            at: _parsed(text, at, part, context) for at, text in lines.items() if text.strip()
        }
        objects = {at: value for at, value in by_line.items() if value is not None}
        if objects:
            columns = from_records(list(objects.values()), context.options)
            yield typed_chunk(columns, part, "line", list(objects))
        line += len(lines)
    if file.broken:
        context.log.damage(f"{part.name}:{line}", file.damage(line - 1))


def _require_lines(part: Part, data: bytes) -> None:
    """Refuse a file that is one JSON document, and not a record on each line."""
    first, *others = data.strip().splitlines()[:2] or [b""]
    try:
        values = json.loads(first).values()
    except (ValueError, AttributeError):
        is_document = not first.rstrip().endswith(b"}") and not b"".join(others).startswith(b"{")
    else:
        is_document = (
            not others and len(values) > 0 and all(type(value) in (dict, list) for value in values)
        )
    if is_document:
        raise KitError(
            f"{part.path} is one JSON document, such as a table by column, and not JSON lines with "
            "a record on each. Pass pandas.read_json(file) instead."
        )


def _at_once(data: bytes) -> pl.DataFrame | None:
    """The lines, if all are objects that fit the schema of the first few."""
    try:
        start = data[: data.find(b"\n", 1 << 15) + 1 or None]
        schema = pl.read_ndjson(start, infer_schema_length=None).schema
        lines = rf"^({_pattern(pl.Struct(schema))}\r?\n)*$"
        if schema and pl.Series([data]).cast(pl.String).str.contains(lines)[0]:
            return pl.read_ndjson(data, schema=schema)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError):
        pass
    return None


def _pattern(dtype: Any) -> str:
    """What a value of this type looks like. Polars sees to the rest of JSON's grammar."""
    if dtype == pl.List:
        return rf"\[( *({_pattern(dtype.inner)}|null) *,?)*\]"
    if dtype != pl.Struct:
        return _SCALARS[dtype.base_type()]
    members = []
    for field in dtype.fields:
        keys = {json.dumps(field.name, ensure_ascii=escaped) for escaped in (True, False)}
        key = "|".join(map(pl.escape_regex, keys))
        members.append(f"({key}) *: *({_pattern(field.dtype)}|null)")
    return rf"\{{( *({'|'.join(members)}) *,?)*\}}"


def _parsed(text: bytes, line: int, part: Part, context: Context) -> dict[str, Any] | None:
    try:
        value = json.loads(text.decode())
        fault = "" if isinstance(value, dict) else "is JSON, but not an object"
    except (ValueError, RecursionError) as error:
        fault = f"is not JSON ({getattr(error, 'msg', error)})"
    if fault:
        context.log.damage(f"{part.name}:{line}", f"{part.path}, line {line} {fault}.")
    return None if fault else value
