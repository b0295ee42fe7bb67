"""Rows as serialized Examples, and the schema that reads them back unchanged."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any

import tensorflow as tf

from ..errors import KitError
from ..records.specs import KIND_OF, Decoding, Field, Parser
from ..sources.blocks import Block, Lists, Photos
from ..sources.checked_rows import Rows
from ..sources.plan import Column
from .image_storage import (
    NO_IMAGES,
    ONE_STRING,
    ImageStorage,
    add_image_to_parser,
    choose_storage,
    image_bytes,
    photo_bytes,
    set_image_details,
)
from .schema import Schema


def encode(source: Rows, image_format: str | None) -> tuple[Schema, Iterator[bytes]]:
    """The schema, which is known at once, and the records, which are made as they are taken."""
    columns = source.plan.columns
    names = [column.name for column in columns]
    parser = Parser({})
    storages = {}
    for column in columns:
        if column.is_image:
            from_files = column.name in source.photo_columns
            storages[column.name] = choose_storage(column, from_files, image_format)
            add_image_to_parser(parser, column, storages[column.name], names)
        else:
            _add_values_to_parser(parser, column)
    if image_format and not storages:
        raise KitError(NO_IMAGES)
    blocks = (_examples(block, columns, storages) for block in source.blocks())
    return Schema(names, parser), chain.from_iterable(blocks)


def _is_packed(column: Column) -> bool:
    """Whether a row's array goes into one bytes value, as all but vectors of a stored type do."""
    is_array = bool(column.shape) and not column.is_list
    return is_array and (len(column.shape) > 1 or column.dtype not in KIND_OF)


def _add_values_to_parser(parser: Parser, column: Column) -> None:
    name = column.name
    if _is_packed(column):
        parser.features[name] = ONE_STRING
        parser.decodings[name] = Decoding("pixels", column.dtype, column.shape)
        return
    shape: Any = None if column.is_list else column.shape
    if column.dtype == "float64":  # an Example has only float32, so these go as bytes
        parser.features[name] = Field("string", shape)
        parser.decodings[name] = Decoding("pixels", "float64", ())
    else:
        parser.features[name] = Field(column.dtype, shape)


def _examples(
    block: Block, columns: list[Column], storages: dict[str, ImageStorage]
) -> list[bytes]:
    """One Example is refilled for every row, which is several times faster than building each.

    It lasts for one block only, because a message keeps the memory of all it has ever held.
    """
    example = tf.train.Example()
    features = example.features.feature
    slots = []  # for each column, the Example's list of values
    cells = []  # for each column, what each row puts in that list
    photo_details = {}  # which, unlike those of other images, may differ from row to row
    for column in columns:
        name, values = column.name, block[column.name]
        kind = "bytes_list" if _is_packed(column) else KIND_OF.get(column.dtype, "bytes_list")
        getattr(features[name], kind).SetInParent()  # an empty list keeps its kind
        slots.append(getattr(features[name], kind).value)
        if isinstance(values, Photos):
            with ThreadPoolExecutor(2) as pool:
                each = [storages[name]] * len(values)
                stored = list(pool.map(photo_bytes, values, values.files, each))
            cells.append([[data] for data, _ in stored])
            pairs = zip(values, stored, strict=True)
            photo_details[name] = [(pixels.shape, form) for pixels, (_, form) in pairs]
        elif column.is_image:
            form = storages[name].form
            set_image_details(features, name, values.shape[1:], form)
            cells.append([[image_bytes(pixels, form)] for pixels in values])
        else:
            cells.append(list(_cells(values, column)))
    records = []
    for number, row in enumerate(zip(*cells, strict=True)):
        for position, cell in enumerate(row):
            slots[position][:] = cell
        for name, details in photo_details.items():
            set_image_details(features, name, *details[number])
        records.append(example.SerializeToString(deterministic=True))
    return records


def _cells(values: Any, column: Column) -> Iterable[Any]:
    """Each row's values as the sequence that goes into its feature."""
    if _is_packed(column):
        return ([array.tobytes()] for array in values)
    flat: Any = values.values if isinstance(values, Lists) else values
    if column.dtype == "float64":
        flat = flat.astype("<f8").view("V8")  # whose items are bytes, trailing zeros and all
    if isinstance(values, Lists):
        return replace(values, values=flat).tolist()
    if column.shape:
        return flat.tolist()
    return zip(flat.tolist())  # each value in a tuple of its own
