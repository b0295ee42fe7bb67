"""`head`: the first records of any source as strict JSON, without TensorFlow."""

import base64
import io
import json
import math
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import paths
from ..errors import KitError, is_count, require
from ..records import framing
from ..records.columns import KINDS, MESSAGES, Column
from ..records.columns import split as take_apart
from ..records.facts import Shard
from ..records.specs import Decoding, Field
from ..records.survey import inspect
from ..sources.blocks import Lists
from ..sources.find import Split
from ..sources.images import FAILURES, MODES
from ..sources.options import Layout, OnDamage
from .catalog import Catalog
from .manifest import Schema
from .shards import schema_of, size_fault, sound_records

MAX_VALUES = 10_000  # a larger image is described, not spelt out
SURVEYED = 200  # records that decide what is a list and what is an image


def head(
    source: paths.Source,
    n: int = 5,
    *,
    split: Split = None,
    on_damage: str = "error",
    **layout: Any,
) -> Iterator[dict[str, Any]]:
    """The first `n` records as `load` gives them, but with types judged from the start alone.

    Bytes that are not text become `{"base64": ...}`, and a payload that is no Example is under
    "record". NaN and the infinities become text, and a large image its `{"shape", "dtype"}`.

    >>> [(row["label"], len(row["image"])) for row in head(kit.sample("val.csv"), 2)]
    [(5, 28), (8, 28)]
    """
    require(is_count(n), "n", n, "1 or more")
    options, damage, catalog = Layout.of(layout), OnDamage(on_damage), Catalog.of(source)
    if catalog.kind(split) == "TFRecord":
        rows = _records(catalog, split, options, damage, n)
    else:
        rows = _rows(catalog, split, options, damage, n)
    for row in islice(rows, n):
        yield {name: _plain(value) for name, value in row.items()}
    damage.report()


def _rows(
    catalog: Catalog, split: Split, layout: Layout, damage: OnDamage, n: int
) -> Iterator[dict[str, Any]]:
    source = catalog.rows(split, layout, damage, n)
    for block in source.blocks(min(n, source.block_rows)):
        columns = [
            np.split(values.values, values.splits[1:-1]) if isinstance(values, Lists) else values
            for values in block.values()
        ]
        for row in zip(*columns, strict=True):
            yield dict(zip(block, row, strict=True))


def _records(
    catalog: Catalog, split: Split, layout: Layout, damage: OnDamage, n: int
) -> Iterator[dict[str, Any]]:
    catalog.check_options(layout)
    files = [item.path for item in catalog.select(split)]
    manifest, schema = catalog.manifest, None
    if manifest:
        schema = manifest.schema
        for path, entry in zip(files, catalog.entries(split), strict=True):
            if fault := size_fault(path, entry):
                damage.found(fault, 0 if path.exists() else entry.records)
    elif (survey := inspect(files, max_records=max(n, SURVEYED))).parser:
        mixed = any(s.kind == "mixed" for s in (survey.features | survey.feature_lists).values())
        schema = None if mixed else schema_of(survey, layout)
    examples = bool(manifest) or survey.payload != "other"
    for path in filter(Path.exists, files):
        try:
            compression = manifest.compression if manifest else framing.compression_of(path)
        except KitError as error:
            damage.found(str(error))
            continue
        for record in chain.from_iterable(sound_records(Shard(path, compression, 0), damage)):
            yield _parsed(record, schema) if examples else {"record": record}


def _parsed(record: bytes, schema: Schema | None) -> dict[str, Any]:
    columns = take_apart([record])
    if columns.strays:
        return {"record": record}
    row: dict[str, Any] = {name: _values(one)[0] for name, one in columns.features.items()}
    steps = {name: _values(one) for name, one in columns.feature_lists.items()}
    if schema is None:
        return row | {f"feature_lists/{k}" if k in row else k: v for k, v in steps.items()}
    parser = schema.parser
    for name, field in parser.features.items():
        row[name] = _shaped(row.get(name, []), field)
    for name, field in (parser.feature_lists or {}).items():
        row[parser.list_key(name)] = [_shaped(step, field) for step in steps.get(name, [])]
    for name, decoding in parser.decodings.items():
        row[name] = _decoded(row[name], decoding, row)
    return {name: row[name] for name in schema.columns}


def _values(column: Column) -> list[Any]:
    """The values of a feature, or of each step of a feature list."""
    flat = {kind: iter(values) for kind, values in column.values.items()}
    return [
        list(islice(flat.get(KINDS[tag], ()), length))
        for tag, length in zip(column.tags.tolist(), column.lengths.tolist(), strict=True)
    ]


def _shaped(values: list[Any], field: Field) -> Any:
    if field.shape == () and len(values) == 1:
        return values[0]
    return np.reshape(values, field.shape) if field.shape and len(field.shape) > 1 else values


def _decoded(data: Any, decoding: Decoding, siblings: dict[str, Any]) -> Any:
    """What `Decoding.apply` gives, in NumPy. Bytes that do not decode are shown as they are."""
    if isinstance(data, list):
        return [_decoded(one, decoding, siblings) for one in data]
    try:
        if decoding.method == "pixels":
            sizes = [siblings[size] if isinstance(size, str) else size for size in decoding.sizes]
            shape: Any = np.ravel(sizes) if sizes else decoding.shape
            return np.frombuffer(data, decoding.dtype).reshape(shape)
        if decoding.method == "tensor":
            tensor = MESSAGES["Tensor"].FromString(data)
            sizes = [dim.size for dim in tensor.shape.dim]
            return np.frombuffer(tensor.content, decoding.dtype).reshape(sizes)
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
            mode = MODES.get(decoding.channels)
            pixels = np.asarray(image.convert(mode) if decoding.dtype == "uint8" else image)
            return np.atleast_3d(pixels)
    except (*FAILURES, TypeError):
        return data


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.ndim > 1 and value.size > MAX_VALUES:
            return {"shape": list(value.shape), "dtype": str(value.dtype)}
        if value.dtype.kind in "iub":
            return value.tolist()
        value = list(value) if value.ndim else value[()]
    if isinstance(value, list):
        return [_plain(one) for one in value]
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        if text.encode() == value and "\0" not in text:
            return text
        return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, np.floating):
        number = float(str(value))  # the shortest digits that mean this float32
        return number if math.isfinite(number) else json.dumps(number)
    return int(value) if isinstance(value, np.integer) else str(value)
