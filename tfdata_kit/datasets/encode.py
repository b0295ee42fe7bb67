"""Rows as serialized Examples, and the schema that reads them back unchanged."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from ..errors import KitError, counted
from ..records.specs import KIND_OF, Decoding, Field, Parser
from ..sources.blocks import Block, Column, Lists, Rows
from ..sources.options import OnDamage
from .manifest import Schema
from .parsing import from_shards
from .shards import Shards, sound_records

JPEG_QUALITY = 95
_SCALAR = Field("string", ())
_SPACES = {1: b"grayscale", 3: b"RGB", 4: b"RGBA"}


def encode(source: Rows | Shards, image_format: str | None) -> tuple[Schema, Iterator[bytes]]:
    if isinstance(source, Shards):
        return _copy(source, image_format)
    images = [column for column in source.columns if column.is_image]
    if image_format and not images:
        raise KitError("image_format= was given, but the source has no images. Leave it out.")
    parser = Parser({})
    formats = {}
    for column in source.columns:
        if column.is_image:
            compressible = source.from_image_files and column.dtype == "uint8"
            formats[column.name] = image_format or ("png" if compressible else "raw")
            _add_image(parser, column, formats[column.name], [c.name for c in source.columns])
            continue
        wide = column.dtype == "float64"  # an Example has only float32, so these go as bytes
        stored = "string" if wide else column.dtype
        parser.features[column.name] = Field(stored, None if column.is_list else ())
        if wide:
            parser.decodings[column.name] = Decoding("pixels", "float64", ())
    blocks = (_examples(block, source.columns, formats) for block in source.blocks())
    return Schema([column.name for column in source.columns], parser), chain.from_iterable(blocks)


def _add_image(parser: Parser, column: Column, form: str, taken: list[str]) -> None:
    """Add to `parser` how the image `column` is read when it is stored as `form`."""
    name, (height, width, channels) = column.name, column.shape
    fits = {"raw": True, "png": channels in _SPACES, "jpeg": channels in (1, 3)}[form]
    if form != "raw" and not (fits and column.dtype == "uint8"):
        raise KitError(
            f"{form.upper()} cannot hold {name!r}, which is {column.dtype} with "
            f"{counted(channels or 1, 'channel')}. Pass image_format='raw'."
        )
    if clash := set(taken) & set(_details(name, (1, 1, 1), form)):
        raise KitError(f"{clash.pop()!r} is needed for the image {name!r}. Rename that column.")
    parser.features[name] = _SCALAR
    if form != "raw":
        parser.decodings[name] = Decoding("image", "uint8", column.shape)
        return
    sides = height or f"{name}/height", width or f"{name}/width"
    parser.features.update({side: Field("int64", ()) for side in sides if isinstance(side, str)})
    sizes = (*sides, channels or 1) if None in column.shape else ()
    parser.decodings[name] = Decoding("pixels", column.dtype, column.shape, sizes)


def _details(name: str, shape: tuple[Any, ...], form: str) -> dict[str, Any]:
    """The features that go beside an image, for readers who have no manifest."""
    details = dict(zip(("height", "width", "channels"), shape, strict=True))
    details |= {"format": form.encode(), "colorspace": _SPACES.get(shape[2], b"other")}
    return {f"{name}/{key}": value for key, value in details.items()}


def _set_details(features: Any, name: str, shape: tuple[Any, ...], form: str) -> None:
    for key, value in _details(name, shape, form).items():
        kind = "bytes_list" if isinstance(value, bytes) else "int64_list"
        getattr(features[key], kind).value[:] = [value]


def _image_bytes(pixels: np.ndarray, form: str) -> bytes:
    if form == "raw":
        return pixels.tobytes()
    file = io.BytesIO()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(file, form, quality=JPEG_QUALITY)
    return file.getvalue()


def _examples(block: Block, columns: list[Column], formats: dict[str, str]) -> list[bytes]:
    """One Example is refilled for every row, which is several times faster than building each.

    It lasts for one block only, because a message keeps the memory of all it has ever held.
    """
    example = tf.train.Example()
    features = example.features.feature
    slots = []
    for column in columns:
        kind = "bytes_list" if column.is_image else KIND_OF.get(column.dtype, "bytes_list")
        getattr(features[column.name], kind).SetInParent()  # an empty list keeps its kind
        slots.append(getattr(features[column.name], kind).value)
        if column.is_image and None not in column.shape:
            _set_details(features, column.name, column.shape, formats[column.name])
    uneven = [column.name for column in columns if column.is_image and None in column.shape]
    cells = [_cells(block[c.name], c, formats.get(c.name, "")) for c in columns]
    records = []
    for number, row in enumerate(zip(*cells, strict=True)):
        for at, values in enumerate(row):
            slots[at][:] = values
        for name in uneven:
            _set_details(features, name, block[name][number].shape, formats[name])
        records.append(example.SerializeToString(deterministic=True))
    return records


def _cells(values: Any, column: Column, form: str) -> Iterable[Any]:
    """Each row's values as the sequence that goes into its feature."""
    if column.is_image:
        return ([_image_bytes(pixels, form)] for pixels in values)
    flat = values.values if isinstance(values, Lists) else values
    if column.dtype == "float64":
        flat = flat.astype("<f8").view("V8")  # whose items are bytes, trailing zeros and all
    if isinstance(values, Lists):
        return replace(values, values=flat).tolist()
    return zip(flat.tolist())


def _copy(shards: Shards, form: str | None) -> tuple[Schema, Iterator[bytes]]:
    """Records are copied byte for byte, unless their images are to be stored another way."""
    blocks = (block for shard in shards.files for block in sound_records(shard, OnDamage()))
    records = chain.from_iterable(blocks)
    if form is None:
        return shards.schema, records
    old = shards.schema.parser
    images = [
        Column(name, decoding.dtype, decoding.shape)
        for name, decoding in old.decodings.items()
        if len(decoding.shape) == 3 and decoding.shape[2] and old.features.get(name) == _SCALAR
    ]
    if not images:
        raise KitError("image_format= was given, but the source has no images. Leave it out.")
    parser = replace(old, features=dict(old.features), decodings=dict(old.decodings))
    for column in images:
        _add_image(parser, column, form, shards.schema.columns)
    message = tf.train.Example if old.feature_lists is None else tf.train.SequenceExample

    def recoded(record: bytes, row: dict[str, Any]) -> bytes:
        example = message.FromString(record)
        features = (example.features if old.feature_lists is None else example.context).feature
        for column in images:
            pixels = row[column.name].numpy()
            features[column.name].bytes_list.value[:] = [_image_bytes(pixels, form)]
            _set_details(features, column.name, pixels.shape, form)
        return example.SerializeToString(deterministic=True)

    rows = iter(from_shards(shards, None, False, None))
    return Schema(shards.schema.columns, parser), (recoded(one, next(rows)) for one in records)
