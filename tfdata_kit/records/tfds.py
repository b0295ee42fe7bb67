"""What the JSON files of a TensorFlow Datasets folder add: shapes and class names."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import KitError
from ..names import label_names
from .schema import Schema
from .specs import Decoding, Field
from .summary import Summary


@dataclass(frozen=True)
class _Feature:
    keys: tuple[str, ...]  # its name, and those of the dicts around it
    kind: str  # as TFDS calls it, in lower case: "image", "classlabel", "tensor" and so on
    shape: tuple[int | None, ...]  # with an axis for each sequence around it
    details: dict[str, Any]

    @property
    def name(self) -> str:
        return "/".join(self.keys)


def apply_features_json(
    schema: Schema, summaries: dict[str, Summary], folder: Path, label: object
) -> tuple[Schema, list[str] | None]:
    """The schema with the folder's shapes, and its label's class names, if it is a TFDS folder."""
    path = folder / "features.json"
    if not path.is_file():
        return schema, None
    try:
        features = list(_features(json.loads(path.read_bytes()), (), ()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise KitError(f"{path} is damaged ({error!r}). Restore it, or move it away.") from None
    features = [feature for feature in features if feature.name in schema.parser.features]
    for feature in features:
        schema = _with_shape(schema, feature, summaries[feature.name])
        rate = feature.details.get("sampleRate") or feature.details.get("sample_rate")
        if rate and "sample_rate" not in schema.columns:
            columns = [*schema.columns, "sample_rate"]
            schema = replace(schema, columns=columns, constants={"sample_rate": int(rate)})
    labels = {feature.name: feature for feature in features if feature.kind == "classlabel"}
    for name in label, *label_names(labels), *labels:  # the likeliest first
        if name in labels:
            return schema, _class_names(labels[name], folder)
    return schema, None


def _features(
    node: dict[str, Any], keys: tuple[str, ...], outer: tuple[int | None, ...]
) -> Iterator[_Feature]:
    """The features below a node of the JSON. `outer` has the lengths of the sequences around it."""
    if "type" in node and "content" in node:  # as TFDS wrote it before version 4.5
        kind = node["type"].rpartition(".")[2].lower()
        content = node["content"]
    else:
        holder = next((key for key in node if isinstance(node[key], dict)), "")
        kind = holder.lower()
        content = node.get(holder, {})
    if kind == "featuresdict":
        for key, inner in content.get("features", content).items():
            yield from _features(inner, (*keys, key), outer)
    elif kind == "sequence":
        yield from _features(content["feature"], keys, (*outer, _size(content.get("length"))))
    elif keys:
        shape = content.get("shape") or ([4] if kind == "bboxfeature" else [])
        sizes = shape.get("dimensions", []) if isinstance(shape, dict) else shape
        yield _Feature(keys, kind, (*outer, *map(_size, sizes)), content)


def _size(stored: int | str | None) -> int | None:
    return None if stored is None or int(stored) < 0 else int(stored)


def _with_shape(schema: Schema, feature: _Feature, summary: Summary) -> Schema:
    """The schema with a feature's stated shape, where the records bear that out."""
    name, shape = feature.name, feature.shape
    field, decoding = schema.parser.features[name], schema.parser.decodings.get(name)
    dtype, encoding = feature.details.get("dtype", ""), str(feature.details.get("encoding")).lower()
    known_sizes = tuple(size for size in shape if size)
    count = math.prod(known_sizes)  # of the values in the whole, or in one item of a list
    is_fixed = None not in shape
    is_a_list = bool(shape) and shape[0] is None and None not in shape[1:]

    if decoding and decoding.method == "image":
        decoding = _image_decoding(decoding, shape, dtype)
        if len(shape) == 4 and shape[0] is None:  # a list of images
            field = Field("string")
    elif encoding == "zlib" and is_fixed:
        decoding = Decoding("zlib", np.dtype(dtype).name, known_sizes)
    elif encoding == "bytes":
        byte_size = count * np.dtype(dtype).itemsize
        if is_fixed and field.shape == () and summary.byte_sizes == (byte_size, byte_size):
            decoding = Decoding("pixels", np.dtype(dtype).name, known_sizes)
    elif is_fixed and field.shape is not None and math.prod(field.shape) == count:
        field = replace(field, shape=known_sizes)
    elif is_a_list and summary.min_length % count == summary.max_length % count == 0:
        field = Field(field.dtype)
        if known_sizes:
            schema = replace(schema, item_shapes=schema.item_shapes | {name: known_sizes})

    parser = replace(schema.parser, features=schema.parser.features | {name: field})
    if decoding:
        parser = replace(parser, decodings=parser.decodings | {name: decoding})
    return replace(schema, parser=parser)


def _image_decoding(seen: Decoding, shape: tuple[int | None, ...], dtype: str) -> Decoding:
    """The decoding that the images' headers suggest, with the channels and dtype of the JSON."""
    height, width, channels = seen.shape
    if shape and shape[-1] in (1, 3, 4):
        channels = shape[-1]
    if dtype == "float32":
        return Decoding("float_png", dtype, (height, width, channels))
    return replace(seen, shape=(height, width, channels))


def _class_names(feature: _Feature, folder: Path) -> list[str] | None:
    stem = "-".join(key.replace("/", ".") for key in feature.keys)
    path = folder / f"{stem}.labels.txt"
    if not path.is_file():
        return feature.details.get("names")
    return [line.strip() for line in path.read_text("utf-8").split("\n") if line.strip()]
