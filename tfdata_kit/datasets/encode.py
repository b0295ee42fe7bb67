"""Rows as serialized Examples, and the schema that reads them back unchanged."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image

from ..errors import KitError, counted
from ..file_types import file_type
from ..records.specs import KIND_OF, Decoding, Field, Parser
from ..sources.blocks import Block, Lists, Photos, Rows
from ..sources.plan import Column
from ..sources.read_log import ReadLog
from .feed_shards import from_shards
from .schema import Schema
from .shards import Shards, intact_records

JPEG_QUALITY = 95
_SCALAR = Field("string", ())
_SPACES = {1: b"grayscale", 3: b"RGB", 4: b"RGBA"}
_NO_IMAGES = "image_format= was given, but the source has no images. Leave it out."


class _Storage(NamedTuple):
    """How a column of images is stored."""

    form: str  # "raw", "png" or "jpeg"
    keeps_jpegs: bool = False  # a JPEG file that needs no change is stored as it is instead


def encode(source: Rows | Shards, image_format: str | None) -> tuple[Schema, Iterator[bytes]]:
    if isinstance(source, Shards):
        return _copy(source, image_format)
    columns = source.plan.columns
    names = [column.name for column in columns]
    parser, storages = Parser({}), {}
    for column in columns:
        if column.is_image:
            storages[column.name] = _storage(
                column, column.name in source.photo_columns, image_format
            )
            _add_image(parser, column, storages[column.name], names)
        else:
            _add_values(parser, column)
    if image_format and not storages:
        raise KitError(_NO_IMAGES)
    blocks = (_examples(block, columns, storages) for block in source.blocks())
    return Schema(names, parser), chain.from_iterable(blocks)


def _storage(column: Column, from_files: bool, asked: str | None) -> _Storage:
    if not (from_files and column.dtype == "uint8"):
        return _Storage(asked or "raw")
    return _Storage(asked or "png", asked in (None, "jpeg") and column.shape[2] in (1, 3))


def _is_packed(column: Column) -> bool:
    """Whether a row's array goes into one bytes value, as all but vectors of a stored type do."""
    is_array = bool(column.shape) and not column.is_list
    return is_array and (len(column.shape) > 1 or column.dtype not in KIND_OF)


def _add_values(parser: Parser, column: Column) -> None:
    name = column.name
    if _is_packed(column):
        parser.features[name] = _SCALAR
        parser.decodings[name] = Decoding("pixels", column.dtype, column.shape)
        return
    shape: Any = None if column.is_list else column.shape
    wide = column.dtype == "float64"  # an Example has only float32, so these go as bytes
    parser.features[name] = Field("string" if wide else column.dtype, shape)
    if wide:
        parser.decodings[name] = Decoding("pixels", "float64", ())


def _add_image(parser: Parser, column: Column, storage: _Storage, taken: list[str]) -> None:
    """Add to `parser` how the image `column` is read when it is stored so."""
    name, (height, width, channels), form = column.name, column.shape, storage.form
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
        parser.decodings[name] = Decoding("image", "uint8", column.shape, exact=storage.keeps_jpegs)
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


def _stored_photo(pixels: np.ndarray, file: str, storage: _Storage) -> tuple[bytes, str]:
    """An image's bytes and their format: the file's own if they give these very pixels.

    That one test rules out a photo that was turned or resized, and any that TensorFlow misreads.
    """
    data = Path(file).read_bytes() if storage.keeps_jpegs else b""
    found = file_type(data)
    if found and found.name == "JPEG":
        decoding = Decoding("image", "uint8", (None, None, pixels.shape[2]), exact=True)
        try:
            if np.array_equal(decoding.apply(tf.constant(data), {}), pixels):
                return data, "jpeg"
        except tf.errors.InvalidArgumentError:
            pass
    return _image_bytes(pixels, storage.form), storage.form


def _examples(block: Block, columns: list[Column], storages: dict[str, _Storage]) -> list[bytes]:
    """One Example is refilled for every row, which is several times faster than building each.

    It lasts for one block only, because a message keeps the memory of all it has ever held.
    """
    example = tf.train.Example()
    features = example.features.feature
    slots, cells = [], []
    photo_details = {}  # which, unlike those of other images, may differ from row to row
    for column in columns:
        name, values = column.name, block[column.name]
        kind = "bytes_list" if _is_packed(column) else KIND_OF.get(column.dtype, "bytes_list")
        getattr(features[name], kind).SetInParent()  # an empty list keeps its kind
        slots.append(getattr(features[name], kind).value)
        if isinstance(values, Photos):
            with ThreadPoolExecutor(2) as pool:
                each = [storages[name]] * len(values)
                stored = list(pool.map(_stored_photo, values, values.files, each))
            cells.append([[data] for data, _ in stored])
            pairs = zip(values, stored, strict=True)
            photo_details[name] = [(pixels.shape, form) for pixels, (_, form) in pairs]
        elif column.is_image:
            form = storages[name].form
            _set_details(features, name, values.shape[1:], form)
            cells.append([[_image_bytes(pixels, form)] for pixels in values])
        else:
            cells.append(list(_cells(values, column)))
    records = []
    for number, row in enumerate(zip(*cells, strict=True)):
        for at, own in enumerate(row):
            slots[at][:] = own
        for name, details in photo_details.items():
            _set_details(features, name, *details[number])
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
    return flat.tolist() if column.shape else zip(flat.tolist())


def _copy(shards: Shards, form: str | None) -> tuple[Schema, Iterator[bytes]]:
    """Records are copied byte for byte, unless their images are to be stored another way."""
    schema, old = shards.schema, shards.schema.parser
    if schema.renumbered:
        raise KitError(
            "These records number their classes otherwise than like= does, and records are "
            "copied as they are. Convert the original data with like= instead."
        )
    blocks = (block for shard in shards.files for block in intact_records(shard, ReadLog()))
    records = chain.from_iterable(blocks)
    if form is None:
        return schema, records
    images = [
        column
        for column in schema.plan_columns()
        if column.is_image and column.shape[2] and old.features.get(column.name) == _SCALAR
    ]
    if not images:
        raise KitError(_NO_IMAGES)
    parser = replace(old, features=dict(old.features), decodings=dict(old.decodings))
    for column in images:
        _add_image(parser, column, _Storage(form), schema.columns)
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
    planes = [name for name in schema.planes if name not in [column.name for column in images]]
    new = replace(schema, parser=parser, planes=planes)
    return new, (recoded(one, next(rows)) for one in records)
