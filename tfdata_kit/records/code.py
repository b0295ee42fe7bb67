"""A survey written out as plain TensorFlow. Names and paths appear only as string literals."""

from itertools import groupby

from .facts import Facts
from .specs import Decoding, Field, Parser


def write(survey: Facts) -> str:
    """A script that defines `dataset`."""
    parts = ["import tensorflow as tf", _reader(survey)]
    if survey.parser is None:
        parts.append("# These records hold no features to parse.\ndataset = records")
    else:
        parts.append(spec_source(survey.parser))
        summaries = survey.features | survey.feature_lists
        if any(summary.kind == "mixed" for summary in summaries.values()):
            parts[-1] += "\n# Features whose kind changes between records are left out."
        parts += [f"\n{_function(survey.parser)}\n", "dataset = records.map(parse)"]
    return "\n\n".join(parts) + "\n"


def spec_source(parser: Parser) -> str:
    """The assignment of `spec`, or of `context_spec` and `sequence_spec`."""
    if parser.feature_lists is None:
        return _dict("spec", parser.features)
    context = _dict("context_spec", parser.features)
    return f"{context}\n{_dict('sequence_spec', parser.feature_lists)}"


def _dict(variable: str, fields: dict[str, Field]) -> str:
    entries = [f"    {name!r}: {field}," for name, field in fields.items()]
    return "\n".join([f"{variable} = {{", *entries, "}"])


def _reader(survey: Facts) -> str:
    good = {damage.file: damage.good_before for damage in reversed(survey.damage)}
    lines: list[str] = []
    if survey.joined:
        lines.append(
            "# Of ZLIB files that were joined end to end, TensorFlow reads only the first."
        )
        lines.append("# kit.convert writes all their records as ordinary files.")
    has_records = False
    # Neighbours with one compression share a reader. A damaged file has its own.
    for (compression, damaged), shards in groupby(
        survey.files, lambda shard: (shard.compression, shard.path in good and shard.path)
    ):
        paths = [f"    {str(shard.path.absolute())!r}," for shard in shards]
        option = f", compression_type={compression!r}" if compression else ""
        reader = f"tf.data.TFRecordDataset(files{option})"
        first, has_records = not has_records, True
        lines += ["files = [", *paths, "]"]
        if damaged:
            reader += f".take({good[damaged]})"
            lines.append("# This file is DAMAGED. Only the records before the damage are read;")
            lines.append('# kit.load(..., on_damage="skip") reads those after it too.')
        lines.append(f"records = {reader}" if first else f"records = records.concatenate({reader})")
    return "\n".join(lines)


def _function(parser: Parser) -> str:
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
            body.append(f"{target} = {_decode(decoding, target)}")
        elif field.shape is None and key not in parser.features:
            body += _decode_each(decoding, f"{target}.flat_values")
            rows = f"{target}.with_row_splits_dtype(tf.int64)"
            body.append(f"{target} = {rows}.with_flat_values(values)")
        else:
            body += [*_decode_each(decoding, target), f"{target} = values"]
    return "\n    ".join(["def parse(record):", *body, "return example"])


def _decode(decoding: Decoding, data: str) -> str:
    dtype, static = f"tf.{decoding.dtype}", list(decoding.shape)
    if decoding.method == "pixels":
        sizes = [f"example[{s!r}]" if isinstance(s, str) else str(s) for s in decoding.sizes]
        shape = f"[{', '.join(sizes)}]" if sizes else str(static)
        if len(sizes) == 1 < len(decoding.shape):  # one feature holds the whole shape
            shape = sizes[0]
        return f"tf.reshape(tf.io.decode_raw({data}, {dtype}), {shape})"
    if decoding.method == "tensor":
        return f"tf.ensure_shape(tf.io.parse_tensor({data}, {dtype}), {static})"
    options = f"channels={decoding.channels}, dtype={dtype}, expand_animations=False"
    return f"tf.ensure_shape(tf.io.decode_image({data}, {options}), {static})"


def _decode_each(decoding: Decoding, values: str) -> list[str]:
    """Lines that decode a vector of strings into `values`."""
    one, signature = _decode(decoding, "data"), f"tf.{decoding.dtype}"
    shape, rank = list(decoding.shape), decoding.ragged_rank
    if rank:
        one = f"tf.RaggedTensor.from_tensor({one}, ragged_rank={rank})"
    if None in shape:
        signature = f"tf.RaggedTensorSpec({shape}, {signature}, {rank})"
    arguments = [f"lambda data: {one}", values, f"fn_output_signature={signature}"]
    lines = ["values = tf.map_fn(", *(f"    {argument}," for argument in arguments), ")"]
    if None in shape and (inner := shape[rank + 1 :]):  # with no values, map_fn loses these
        flat = f"tf.reshape(values.flat_values, {[-1, *inner]})"
        lines.append(f"values = values.with_flat_values({flat})")
    return lines
