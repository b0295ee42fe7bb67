"""The records that `convert` writes when its source is TFRecords already."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import tensorflow as tf

from ..errors import KitError
from ..sources.read_log import ReadLog
from .feed_shards import from_shards
from .image_storage import (
    NO_IMAGES,
    ONE_STRING,
    ImageStorage,
    add_image_to_parser,
    image_bytes,
    set_image_details,
)
from .schema import Schema
from .shards import Shards, each_intact_record


def copy_records(shards: Shards, form: str | None) -> tuple[Schema, Iterator[bytes]]:
    """Records are copied byte for byte, unless their images are to be stored another way."""
    if shards.schema.renumbered:
        raise KitError(
            "These records number their classes otherwise than like= does, and records are "
            "copied as they are. Convert the original data with like= instead."
        )
    records = each_intact_record(shards.files, ReadLog())
    if form is None:
        return shards.schema, records
    return _with_images_as(form, shards, records)


def _with_images_as(
    form: str, shards: Shards, records: Iterator[bytes]
) -> tuple[Schema, Iterator[bytes]]:
    schema = shards.schema
    old = schema.parser
    images = [
        column
        for column in schema.plan_columns()
        if column.is_image and column.shape[2] and old.features.get(column.name) == ONE_STRING
    ]
    if not images:
        raise KitError(NO_IMAGES)
    parser = replace(old, features=dict(old.features), decodings=dict(old.decodings))
    for column in images:
        add_image_to_parser(parser, column, ImageStorage(form), schema.columns)
    is_sequence = old.feature_lists is not None
    message = tf.train.SequenceExample if is_sequence else tf.train.Example

    def recoded(record: bytes, row: dict[str, Any]) -> bytes:
        example = message.FromString(record)
        features = (example.context if is_sequence else example.features).feature
        for column in images:
            pixels = row[column.name].numpy()
            features[column.name].bytes_list.value[:] = [image_bytes(pixels, form)]
            set_image_details(features, column.name, pixels.shape, form)
        return example.SerializeToString(deterministic=True)

    rows = iter(from_shards(shards))  # the same records, with their images decoded
    planes = [name for name in schema.planes if name not in [column.name for column in images]]
    new = replace(schema, parser=parser, planes=planes)
    return new, (recoded(one, next(rows)) for one in records)
