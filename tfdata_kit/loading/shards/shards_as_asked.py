"""`Shards` with the shapes and the columns that the options ask for."""

import math
from dataclasses import replace
from pathlib import Path

from ...errors import KitError
from ...names import is_mask_name
from ...records.schema import Column, Schema
from ...records.specs import Decoding, Field
from ..log import Log
from ..options import Options
from ..plan import Plan
from .selection import feature_named
from .shards import Shards


def as_asked(
    shards: Shards, options: Options, byte_sizes: dict[str, int], where: Path, log: Log
) -> Shards:
    like, schema = options.like, shards.schema
    filled = like.fill_in(options) if like else options
    if filled.shape:
        schema = _with_image_shape(schema, filled, byte_sizes)
        shape = {"shape": filled.passed_on()["shape"]}
        shards = replace(shards, schema=schema, options=shards.options | shape)
    sizes = [column.shape[-3:][:2] for column in shards.plan.columns]
    if options.shape and options.image_shape[:2] not in sizes:
        size = math.prod(options.shape)
        raise KitError(
            f"{where} has no image, and no feature of {size} values, for shape={options.shape}."
        )
    kept = []
    if options.keep is not None:
        kept = [feature_named(key, "keep", shards, where) for key in options.keep]
        names = like.with_kept(kept) if like else kept
        if options.as_supervised or options.label_column is not None:
            names = [*names, shards.plan.label, "mask", "boxes"]
        names = [name for name in dict.fromkeys(names) if name in schema.columns]
        shards = replace(shards, schema=schema.only(names))
    if like:
        shards = _with_columns_like(shards, like, kept, where, log)
    is_resized = any(decoding.resize for decoding in shards.schema.parser.decodings.values())
    return replace(shards, is_as_stored=shards.is_as_stored and not (is_resized or kept))


def _with_image_shape(schema: Schema, options: Options, byte_sizes: dict[str, int]) -> Schema:
    """Encoded images are resized to `shape`. Else a feature of just that size is folded to it."""
    stored = tuple(map(int, options.shape or ())) if options.planes else options.image_shape
    size = math.prod(stored)
    parser = schema.parser
    features, decodings = dict(parser.features), dict(parser.decodings)
    # A feature may hold several, as image/object/mask has a mask for each box.
    images = {name: coded for name, coded in decodings.items() if coded.method == "image"}
    for name, image in images.items():
        # Ids must not be blended. One channel beside another image is a mask by any name.
        is_mask = is_mask_name(name) or (len(images) > 1 and image.shape[2] == 1)
        has_channels = len(options.shape or ()) == 3 and not is_mask
        shape = options.image_shape if has_channels else (*options.image_shape[:2], image.shape[2])
        method = "nearest" if is_mask else "bilinear"
        resize = "" if shape[:2] == image.shape[:2] else method
        decodings[name] = replace(image, shape=shape, resize=resize)
    if images:
        return replace(schema, parser=replace(parser, decodings=decodings))
    folded = []
    for name, feature in parser.features.items():
        if feature.shape == (size,) and feature.dtype != "string":
            features[name] = replace(feature, shape=stored)
            folded.append(name)
        elif feature.shape == () and byte_sizes.get(name) == size:
            decodings[name] = Decoding("pixels", "uint8", stored)
            folded.append(name)
    parser = replace(parser, features=features, decodings=decodings)
    return replace(
        schema, parser=parser, planes=folded if options.planes and folded else schema.planes
    )


def _with_columns_like(
    shards: Shards, like: Plan, kept: list[str], where: Path, log: Log
) -> Shards:
    schema, stored = shards.schema, shards.plan.by_name
    names = like.names_among(list(stored), kept, where, log)
    for name in like.by_name.keys() & names:
        if stored[name] != like.by_name[name]:
            schema = _widened(schema, like.by_name[name])
    schema = schema.only(names)
    for column in schema.plan_columns():
        wanted = like.by_name.get(column.name, column)
        if column != wanted:
            stored_type = stored[column.name].type
            raise KitError(
                f"{where}: {column.name!r} is {stored_type}, but {wanted.type} in like=."
            )
    return replace(shards, schema=schema, text_classes=like.text_classes)


def _widened(schema: Schema, wanted: Column) -> Schema:
    """The schema, asking for a list or for an image of any size if `wanted` is one."""
    name, parser = wanted.name, schema.parser
    field, decoding = parser.features.get(name), parser.decodings.get(name)
    if field and not decoding and wanted.is_list:
        parser = replace(parser, features=parser.features | {name: Field(field.dtype)})
    elif decoding and decoding.method == "image" and wanted.is_image:
        sides = zip(wanted.shape[:2], decoding.shape, strict=False)
        needs_a_size = decoding.resize and wanted.is_uneven
        if all(asked in (None, side) for asked, side in sides) and not needs_a_size:
            decoding = replace(decoding, shape=wanted.shape)
            parser = replace(parser, decodings=parser.decodings | {name: decoding})
    return replace(schema, parser=parser)
