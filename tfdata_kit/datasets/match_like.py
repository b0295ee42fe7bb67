"""TFRecords read to the columns and classes of `like=`."""

from dataclasses import replace

from ..errors import KitError
from ..names import label_names
from ..records.specs import Field
from ..sources.plan import Column, Plan
from ..sources.read_log import ReadLog
from .schema import Schema, with_image_shape
from .shards import Shards


def match_like(shards: Shards, like: Plan, log: ReadLog) -> Shards:
    """The shards, with a schema that gives `like`'s columns and class numbers."""
    where, schema = shards.files[0].path, shards.schema
    if like.options.shape and not shards.options.shape:
        schema = with_image_shape(schema, like.options, shards.byte_sizes)
    own = {column.name: column for column in schema.plan_columns()}
    names = like.names_among(list(own), str(where), log)
    for wanted in like.columns:
        if own.get(wanted.name, wanted) != wanted:
            schema = _widened(schema, wanted)
    schema = replace(schema, columns=names)
    for column in schema.plan_columns():
        wanted = like.column(column.name) or column
        if column != wanted:
            raise KitError(
                f"{where}: {column.name!r} is {own[column.name].type}, but {wanted.type} in like=."
            )
    if shards.class_names and like.class_names and shards.class_names != like.class_names:
        if unknown := [name for name in shards.class_names if name not in like.class_names]:
            raise KitError(f"{where} has the class {unknown[0]!r}, which like= does not have.")
        numbers = [like.class_names.index(name) for name in shards.class_names]
        likeliest_label = label_names(names)[:1]
        schema = replace(schema, renumbered=dict.fromkeys(likeliest_label, numbers))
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
