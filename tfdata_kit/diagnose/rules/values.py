"""Rules about what the elements hold: their numbers, their ranges and their shapes."""

from collections.abc import Iterator
from itertools import takewhile

import tensorflow as tf
from google.protobuf.message import DecodeError

from ...elements.values import ONLY_PART
from ...errors import counted
from ...pipelines.stages import Stage
from ..contents import Contents, PartSummary
from ..origins import find_origin
from ..parts import part_title
from ..probe import Probe, order_matters
from ..rule import Evidence, rule

# The ops that can make NaN or infinity of finite numbers.
_MAKE_NAN = "RealDiv", "Log", "Sqrt", "Rsqrt", "Pow", "Exp"


@rule("not-finite", "mistake")
def not_finite(probe: Probe) -> Iterator[Evidence]:
    """One NaN or infinity can turn the loss, and then the model's weights, into NaN.

    An input or a label holds NaN or infinity at the end of either set. The finding names the stage
    where they first appear, and the first such record. Missing values that a later stage fills or
    filters are sound, as is minus infinity in a list that is named as a mask.
    """
    for last in probe.sets:
        contents = probe.contents(last)
        bad_parts = _parts_not_finite(contents)
        if not bad_parts:
            continue
        name, *other_names = bad_parts
        source = probe.first_where(last, _parts_not_finite)
        others = f", as do {counted(len(other_names), 'other part')}" if other_names else ""
        seen = (
            f"is the first to yield NaN or infinity{_first_record(probe, source)}. At the end, "
            f"{part_title(last, name)} holds such a value in {bad_parts[name].not_finite:,} of "
            f"{counted(contents.records, 'record')}{others}. One is enough to make the loss NaN."
        )
        is_computed = source.kind == "map" and source.code.has(*_MAKE_NAN)
        yield Evidence(source, seen, "arithmetic" if is_computed else "missing-values")


def _parts_not_finite(contents: Contents) -> dict[str, PartSummary]:
    return {name: part for name, part in contents.parts.items() if part.not_finite}


def _first_record(probe: Probe, stage: Stage) -> str:
    """A phrase that names the first record with such a value, if a position means anything."""
    shuffles = [s for s in stage.walk() if s.reshuffles or s.kind == "shuffle"]
    if any(s.kind != "shuffle" or order_matters(s, stage) for s in shuffles):
        return ""  # the records cannot be read in their order
    in_order = probe.scan(stage, probe.quick_pass(stage, in_order=True))
    positions = [int(part.first_not_finite) for part in _parts_not_finite(in_order).values()]
    return f", beginning with {find_origin(probe, stage, min(positions))}" if positions else ""


@rule("unparsed-records", "advice")
def unparsed_records(probe: Probe) -> Iterator[Evidence]:
    """The model would get strings of bytes in place of features.

    The dataset ends with the serialized Examples of a TFRecord file, never parsed.
    """
    last = probe.last
    is_text = isinstance(last.spec, tf.TensorSpec) and last.spec.dtype == tf.string
    if not is_text or not last.uses("TFRecordDataset"):
        return
    records = probe.contents(last).column(ONLY_PART)
    if not records or records[0].ndim:
        return
    try:
        example = tf.train.SequenceExample.FromString(records[0].item())
    except DecodeError:
        return
    if names := sorted(example.context.feature):  # an Example reads as a context alone
        shown = ", ".join(map(repr, names[:4])) + (", ..." if len(names) > 4 else "")
        seen = f"yields Examples that were never parsed, as bytes. They hold {shown}."
        yield Evidence(last, seen)


@rule("unknown-shape", "advice")
def unknown_shape(probe: Probe) -> Iterator[Evidence]:
    """TensorFlow has lost track of a shape, and Keras may refuse the dataset.

    A part of the output has no known rank, or several axes and no known size.
    """
    last = probe.last
    if names := _shapeless_parts(last):
        *_, where_lost = takewhile(_shapeless_parts, last.trunk())
        what = part_title(last, names[0])
        seen = f"leaves the shape of {what} unknown, and steps such as resize need it."
        yield Evidence(where_lost, seen)


def _shapeless_parts(stage: Stage) -> list[str]:
    names = []
    for name, part in stage.dense_specs.items():
        shape = stage.record_shape(part)
        if shape.rank is None or (shape.rank > 1 and all(size is None for size in shape)):
            names.append(name)
    return names
