"""`Shards` with the records, shapes, columns and class numbers that the options ask for."""

import math
from dataclasses import replace
from pathlib import Path

from ...errors import KitError, suggest
from ...names import label_names
from ...records.schema import Column, Schema
from ...records.specs import Decoding, Field
from ..chunks import NAME
from ..log import Log
from ..options import Options, find_column
from ..plan import Plan, class_key
from .shards import PLACE, Shards


def without_excluded(shards: Shards, log: Log) -> Shards:
    dropped: set[str] = set()
    for frame in shards.chunks() if log.exclude else ():
        found = frame.filter(
            frame[NAME].is_in(list(log.exclude)) | frame[PLACE].is_in(list(log.exclude))
        )
        log.excluded.update(found[NAME], found[PLACE])
        dropped.update(found[PLACE])
    return replace(shards, dropped=frozenset(dropped))


def as_asked(
    shards: Shards, options: Options, byte_sizes: dict[str, int], where: Path, log: Log
) -> Shards:
    """With the shape, the label and the columns that the options ask for."""
    like, schema = options.like, shards.schema
    filled = like.fill_in(options) if like else options
    if filled.shape:
        schema = _with_image_shape(schema, filled, byte_sizes)
    if options.shape and options.image_shape[:2] not in [
        one.shape[:2] for one in schema.plan_columns()
    ]:
        size = math.prod(options.shape)
        raise KitError(
            f"{where} has no image, and no feature of {size} values, for shape={options.shape}."
        )

    def name_of(key: object, option: str) -> str:
        at = find_column(key, schema.columns)
        if at is None:
            advice = suggest(str(key), schema.columns)
            raise KitError(f"{where} has no feature {key!r} for {option}=. {advice}")
        return schema.columns[at]

    passed_on = shards.options | {
        key: one for key, one in filled.passed_on().items() if key == "shape"
    }
    if options.label_column is not None and not (
        shards.manifest and "label" in schema.columns and options.label not in schema.columns
    ):
        passed_on["label"] = name_of(options.label, "label")
    shards = replace(shards, schema=schema, options=passed_on)
    if options.keep is not None:
        names = [name_of(key, "keep") for key in options.keep]
        if options.as_supervised or options.label_column is not None:
            names += [one for one in (shards.plan.label, "mask", "boxes") if one in schema.columns]
        shards = replace(shards, schema=schema.only(list(dict.fromkeys(names))))
    shards = _match_like(shards, like, where, log) if like else shards
    is_resized = any(decoding.resize for decoding in shards.schema.parser.decodings.values())
    is_changed = is_resized or shards.schema.renumbered or options.keep is not None
    return replace(shards, is_as_stored=not is_changed)


def _with_image_shape(schema: Schema, options: Options, byte_sizes: dict[str, int]) -> Schema:
    """Encoded images are resized to `shape`. Else a feature of just that size is folded to it."""
    stored = tuple(map(int, options.shape or ())) if options.planes else options.image_shape
    size = math.prod(stored)
    parser = schema.parser
    features, decodings = dict(parser.features), dict(parser.decodings)
    images = [column for column in schema.plan_columns() if column.media]
    folded = []
    for column in images:
        # Ids must not be blended. One channel beside another image is a mask by any name.
        is_mask = column.media == "mask" or (len(images) > 1 and column.shape[2] == 1)
        has_channels = len(options.shape or ()) == 3 and not is_mask
        shape = options.image_shape if has_channels else (*options.image_shape[:2], column.shape[2])
        resize = "" if shape[:2] == column.shape[:2] else "nearest" if is_mask else "bilinear"
        decodings[column.name] = replace(decodings[column.name], shape=shape, resize=resize)
    for name, one in () if images else parser.features.items():
        if one.shape == (size,) and one.dtype != "string":
            features[name] = replace(one, shape=stored)
            folded.append(name)
        elif one.shape == () and byte_sizes.get(name) == size:
            decodings[name] = Decoding("pixels", "uint8", stored)
            folded.append(name)
    parser = replace(parser, features=features, decodings=decodings)
    return replace(
        schema, parser=parser, planes=folded if options.planes and folded else schema.planes
    )


def _match_like(shards: Shards, like: Plan, where: Path, log: Log) -> Shards:
    """With a schema that gives `like`'s columns and class numbers."""
    schema, own = shards.schema, shards.plan.by_name
    names = like.names_among(list(own), where, log)
    for name in names:
        if own[name] != like.by_name[name]:
            schema = _widened(schema, like.by_name[name])
    schema = schema.only(names)
    for column in schema.plan_columns():
        wanted = like.by_name[column.name]
        if column != wanted:
            found = own[column.name].type
            raise KitError(f"{where}: {column.name!r} is {found}, but {wanted.type} in like=.")
    if shards.class_names and like.class_names and shards.class_names != like.class_names:
        numbers = {class_key(name): number for number, name in enumerate(like.class_names)}
        if unknown := [name for name in shards.class_names if class_key(name) not in numbers]:
            raise KitError(f"{where} has the class {unknown[0]!r}, which like= does not have.")
        new = [numbers[class_key(name)] for name in shards.class_names]
        labels = [shards.plan.label] if shards.plan.label in names else label_names(names)[:1]
        schema = replace(schema, renumbered=dict.fromkeys(map(str, labels), new))
    return replace(shards, schema=schema, class_names=like.class_names or shards.class_names)


def _widened(schema: Schema, wanted: Column) -> Schema:
    """The schema, asking for a list or for an image of any size if `wanted` is one."""
    name, parser = wanted.name, schema.parser
    field, decoding = parser.features.get(name), parser.decodings.get(name)
    if field and not decoding and wanted.is_list:
        parser = replace(parser, features=parser.features | {name: Field(field.dtype)})
    elif decoding and decoding.method == "image" and wanted.is_image:
        sides = zip(wanted.shape[:2], decoding.shape, strict=False)
        if all(asked in (None, side) for asked, side in sides):
            decoding = replace(decoding, shape=wanted.shape)
            parser = replace(parser, decodings=parser.decodings | {name: decoding})
    return replace(schema, parser=parser)
