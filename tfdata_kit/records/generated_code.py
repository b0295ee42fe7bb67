"""A survey written out as plain TensorFlow. Names and paths appear only as string literals.

This code is for people to read and paste, so it parses one record at a time. `specs.Parser` builds
the ops that the kit runs, which also take batches. The tests hold both to the same results.
"""

from itertools import groupby
from pathlib import Path

from .framing import Damage, Shard
from .schema import Schema
from .specs import Decoding, Field, Parser


def script(
    splits: dict[str, tuple[list[Shard], Schema | None]],
    damage: list[Damage],
    are_joined: bool,
    has_mixed_kinds: bool,
) -> str:
    """A script that defines `dataset`. With several splits, that is the first of `datasets`."""
    parts = ["import tensorflow as tf"]
    if are_joined:
        parts.append(
            "# TensorFlow reads only a part of some files here, which were joined end to end.\n"
            "# kit.convert writes all their records as ordinary files."
        )
    if len(splits) > 1:
        parts.append("datasets = {}  # by split")
    defined = None  # the schema that `parse` follows so far
    for name, (files, schema) in splits.items():
        target = f"datasets[{name!r}]" if len(splits) > 1 else "dataset"
        parts.append(_reader_source(files, damage))
        if schema is None:
            parts.append(f"# These records hold no features to parse.\n{target} = records")
            continue
        if schema != defined:
            parts.append(spec_source(schema.parser))
            if has_mixed_kinds:
                parts[-1] += "\n# Features whose kind changes between records are left out."
            parts.append(f"\n{_parse_source(schema)}\n")
            defined = schema
        parts.append(f"{target} = records.map(parse)")
    if len(splits) > 1:
        parts.append(f"dataset = datasets[{next(iter(splits))!r}]")
    return "\n\n".join(parts) + "\n"


def spec_source(parser: Parser) -> str:
    """The assignment of `spec`, or of `context_spec` and `sequence_spec`."""
    if parser.feature_lists is None:
        return _dict_source("spec", parser.features)
    context = _dict_source("context_spec", parser.features)
    return f"{context}\n{_dict_source('sequence_spec', parser.feature_lists)}"


def _dict_source(variable: str, fields: dict[str, Field]) -> str:
    entries = [f"    {name!r}: {field}," for name, field in fields.items()]
    return "\n".join([f"{variable} = {{", *entries, "}"])


def _reader_source(files: list[Shard], faults: list[Damage]) -> str:
    # Reversed, so that the first damage in each file is the one that stays.
    good_before = {damage.file: damage.good_before for damage in reversed(faults)}
    lines: list[str] = []

    def reader_key(shard: Shard) -> tuple[str, Path | None]:
        """Neighbours with one compression share a reader. A damaged file has its own."""
        return shard.compression, shard.path if shard.path in good_before else None

    for index, ((compression, damaged), shards) in enumerate(groupby(files, reader_key)):
        paths = [f"    {str(shard.path.absolute())!r}," for shard in shards]
        lines += ["files = [", *paths, "]"]
        option = f", compression_type={compression!r}" if compression else ""
        reader = f"tf.data.TFRecordDataset(files{option})"
        if damaged:
            reader += f".take({good_before[damaged]})"
            lines.append("# This file is DAMAGED. Only the records before the damage are read;")
            lines.append('# kit.load(..., on_damage="skip") reads those after it too.')
        if index > 0:
            reader = f"records.concatenate({reader})"
        lines.append(f"records = {reader}")
    return "\n".join(lines)


def _parse_source(schema: Schema) -> str:
    parser = schema.parser
    fields = dict(parser.features)
    if parser.feature_lists is None:
        body = ["example = tf.io.parse_single_example(record, spec)"]
    else:
        body = [
            "example, lists = tf.io.parse_single_sequence_example("
            "record, context_spec, sequence_spec)"
        ]
        for name, field in parser.feature_lists.items():
            body.append(f"example[{parser.list_key(name)!r}] = lists[{name!r}]")
            fields[parser.list_key(name)] = field
    for key, decoding in parser.decodings.items():
        target, field = f"example[{key!r}]", fields[key]
        if field.shape == () and not field.per_step:
            body.append(f"{target} = {_decode_source(decoding, target)}")
        elif decoding.method == "pixels" and key in parser.features:  # a list of numbers
            body.append(f"{target} = {_decode_source(decoding, target, [-1, *decoding.shape])}")
        elif field.shape is None and key not in parser.features:  # a ragged feature list
            body += _decode_each_source(decoding, f"{target}.flat_values")
            rows = f"{target}.with_row_splits_dtype(tf.int64)"
            body.append(f"{target} = {rows}.with_flat_values(values)")
        else:
            body += [*_decode_each_source(decoding, target), f"{target} = values"]
    for key in schema.planes:
        body.append(f"example[{key!r}] = tf.transpose(example[{key!r}], [1, 2, 0])")
    for key, shape in schema.item_shapes.items():
        body.append(f"example[{key!r}] = tf.reshape(example[{key!r}], {[-1, *shape]})")
    for key, value in schema.constants.items():
        body.append(f"example[{key!r}] = tf.constant({int(value)}, tf.int64)")
    body += [f"del example[{key!r}]" for key in fields if key not in schema.columns]
    return "\n    ".join(["def parse(record):", *body, "return example"])


def _decode_source(decoding: Decoding, data: str, static: list | None = None) -> str:
    """An expression that decodes the one string that the expression `data` gives.

    `static` is the shape of the result, if that is not the decoding's own.
    """
    dtype, static = f"tf.{decoding.dtype}", static or list(decoding.shape)
    if decoding.method == "zlib":
        data = f"tf.io.decode_compressed({data}, 'ZLIB')"
    if decoding.method in ("pixels", "zlib"):
        sizes = [
            f"example[{size!r}]" if isinstance(size, str) else str(size) for size in decoding.sizes
        ]
        if not sizes:
            shape = str(static)
        elif len(sizes) == 1 and len(static) > 1:  # one feature holds the whole shape
            shape = sizes[0]
        else:
            shape = f"[{', '.join(sizes)}]"
        return f"tf.reshape(tf.io.decode_raw({data}, {dtype}), {shape})"
    if decoding.method == "tensor":
        return f"tf.ensure_shape(tf.io.parse_tensor({data}, {dtype}), {static})"
    if decoding.method == "float_png":
        floats = f"tf.bitcast(tf.io.decode_png({data}, channels=4), {dtype})"
        return f"tf.ensure_shape({floats}[..., None], {static})"
    if decoding.exact:  # this op reads PNG as well
        options = f"channels={decoding.channels}, dct_method='INTEGER_ACCURATE'"
        return f"tf.ensure_shape(tf.io.decode_jpeg({data}, {options}), {static})"
    options = f"channels={decoding.channels}, dtype={dtype}, expand_animations=False"
    return f"tf.ensure_shape(tf.io.decode_image({data}, {options}), {static})"


def _decode_each_source(decoding: Decoding, values: str) -> list[str]:
    """Lines that decode a vector of strings into `values`."""
    expression = _decode_source(decoding, "data")
    signature = f"tf.{decoding.dtype}"
    shape, rank = list(decoding.shape), decoding.ragged_rank
    if rank:
        expression = f"tf.RaggedTensor.from_tensor({expression}, ragged_rank={rank})"
    if None in shape:
        signature = f"tf.RaggedTensorSpec({shape}, {signature}, {rank})"
    arguments = [f"lambda data: {expression}", values, f"fn_output_signature={signature}"]
    lines = ["values = tf.map_fn(", *(f"    {argument}," for argument in arguments), ")"]
    if None in shape and (inner := shape[rank + 1 :]):  # with no values, map_fn loses these
        flat = f"tf.reshape(values.flat_values, {[-1, *inner]})"
        lines.append(f"values = values.with_flat_values({flat})")
    return lines
