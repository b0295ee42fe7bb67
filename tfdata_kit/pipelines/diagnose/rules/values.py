"""Rules about what the elements hold: their numbers, their ranges and their shapes."""

import re
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from ....elements import named
from ....errors import counted
from ....names import is_mask_name
from ...lessons import Section
from ...stages import Stage
from .. import fixes
from ..contents import Contents, Part, is_image, title
from ..origins import origin
from ..probe import Probe, order_counts
from ..rule import Evidence, rule
from .labels import BROKEN

MOST_FILLED = 16  # columns, for each of which a fix spells out a median
MOST_BOXES = 500  # in one record; more are anchors, whose offsets may be anything
_BOX_NAME = re.compile(r"box", re.IGNORECASE)
_SCALING = Section("14_training", "Trap: scaling that does nothing")


@rule(
    "not-finite",
    "mistake",
    Section("02_csv", "Trap: defaults make up data"),
    wrong="""
        weights = np.array([3.2, np.nan, 4.1, 3.8], np.float32)  # one was never measured
        dataset = tf.data.Dataset.from_tensor_slices((weights, [0, 1, 1, 0]))
    """,
    right="""
        weights = np.array([3.2, np.nan, 4.1, 3.8], np.float32)
        weights = np.where(np.isnan(weights), np.nanmedian(weights), weights)
        dataset = tf.data.Dataset.from_tensor_slices((weights, [0, 1, 1, 0]))
    """,
)
def not_finite(probe: Probe) -> Iterator[Evidence]:
    """An input or a label holds NaN or infinity at the end of either set. The finding names the
    stage where they first appear, and the first such record. Gaps that a later stage fills or
    filters are sound, as is an infinity in a part that is named as a mask.
    """
    for last in probe.sets:
        contents = probe.contents(last)
        if not (spoilt := _spoilt(contents)):
            continue
        name = next(iter(spoilt))
        source = _first_spoilt(probe, last)
        seen = (
            f"yields NaN or infinity in {title(last, name)}, in {spoilt[name].not_finite:,} of "
            f"{counted(contents.records, 'record')}"
        )
        seen += f", and in {counted(len(spoilt) - 1, 'more part')}." if len(spoilt) > 1 else "."
        if not any(s.kind == "shuffle" and order_counts(s, source) for s in source.walk()):
            in_order = _spoilt(probe.scan(source, probe.quick(source, in_order=True))).values()
            positions = [part.first_not_finite or 0 for part in in_order]
            seen += f" The first is {origin(probe, source, min(positions))}." if positions else ""
        if source.kind == "map" and source.code.has(
            "RealDiv", "Log", "Sqrt", "Rsqrt", "Pow", "Exp"
        ):
            seen += " Look in its function for a division by zero, or a logarithm or root."
        seen += " One such value makes the loss NaN."
        yield Evidence(source, seen, _fill_or_drop(probe, last, list(spoilt)))


def _spoilt(contents: Contents) -> dict[str, Part]:
    return {
        n: part for n, part in contents.parts.items() if part.not_finite and not is_mask_name(n)
    }


def _first_spoilt(probe: Probe, last: Stage) -> Stage:
    """The earliest stage whose output is not finite."""
    for stage in last.lineage():
        if stage.code.name and stage.inputs and not _spoilt(probe.contents(stage.inputs[0])):
            break
    return stage


def _fill_or_drop(probe: Probe, last: Stage, names: list[str]) -> str:
    """Fill the gaps in inputs. A label cannot be made up, so a record without one must go."""
    contents = probe.contents(last)
    if contents.label not in names:
        train = probe.contents(probe.last)  # both sets must be filled alike
        fills = {n: f"tf.where(tf.math.is_finite({{}}), {{}}, {_median(train, n)})" for n in names}
        code = fixes.map_parts(last, fills)
        return fixes.after(last, f"{code}\n# That is the median. Drop the records if none will do.")
    label = "y" if contents.label == "1" else f"row[{contents.label!r}]"
    arguments = ", ".join(["x", "y", "weight"][: len(last.spec)]) if label == "y" else "row"
    calls = [f"filter(lambda {arguments}: tf.reduce_all(tf.math.is_finite({label})))"]
    if last.batched:
        regroup = "batch" if fixes.can_rebatch(last) else "padded_batch"
        calls = ["unbatch()", *calls, f"{regroup}({last.batch_size or 'batch_size'})"]
    code = fixes.chain(last, *calls)
    return fixes.after(last, f"{code}\n# A record with no label teaches nothing, so it is dropped.")


def _median(contents: Contents, name: str) -> str:
    """The median of a part as code: one for each column, if it has a few."""
    rows = [record[name] for record in contents.sample if name in record]
    if rows and len({row.shape[-1:] for row in rows}) == 1 and rows[0].ndim in (1, 2):
        table = np.concatenate([np.atleast_2d(row) for row in rows])
        if 1 < table.shape[1] <= MOST_FILLED:
            return f"[{', '.join(_middle(column[np.isfinite(column)]) for column in table.T)}]"
    return _middle(contents.values(name))


def _middle(values: np.ndarray) -> str:
    return f"{np.median(values):.4g}" if len(values) else "0"


@rule(
    "image-scale",
    "advice",
    _SCALING,
    wrong="""
        def scale(image):
            return tf.image.convert_image_dtype(image, tf.float32) / 255  # each divides by 255

        dataset = tf.data.Dataset.from_tensor_slices(images)
        dataset = dataset.map(scale)
    """,
    right="""
        def scale(image):
            return tf.image.convert_image_dtype(image, tf.float32)

        dataset = tf.data.Dataset.from_tensor_slices(images)
        dataset = dataset.map(scale)
    """,
)
def image_scale(probe: Probe) -> Iterator[Evidence]:
    """Images of floats span only 1/255, so they were scaled twice, or still run to 255, so they
    were not scaled at all. Images of `uint8` are taken to be left for the model to scale.
    """
    last, contents = probe.last, probe.contents(probe.last)
    for name, part in contents.parts.items():
        if not named(last.spec)[name].dtype.is_floating or is_mask_name(name):
            continue
        # Without an image's shape, only the exact end of a pixel's range gives one away.
        at_an_end = np.isclose(part.high, [255, 1 / 255], rtol=1e-4).any() and part.low == 0
        is_flat_image = at_an_end and all(np.prod(shape) >= 256 for shape in part.shapes)
        if not (is_flat_image or all(map(is_image, part.shapes))):
            continue
        seen = f"yields {title(last, name)} from {part.low:.3g} to {part.high:.3g}"
        span = (part.high - part.low) * 255
        if 0.4 < span < 2.02 and max(-part.low, part.high) < 1.001:
            seen += ", so it was scaled twice. convert_image_dtype and Rescaling scale it too."
            change = "({} + 1) * 255 - 1" if part.high < -0.9 else "{} * 255"
            remark = "or take out one of the two scalings"
        elif 100 < part.high < 255.5 and part.low >= 0 and name != contents.label:
            seen += ", unscaled. That is right only if the model scales its input itself."
            change, remark = "{} / 255", "unless the model does"
        else:
            continue
        fix = fixes.after(last, f"{fixes.map_parts(last, {name: change})}  # {remark}")
        if probe.validation:
            fix += "\n" + fixes.by_hand("Give the validation set the same range.")
        yield Evidence(last, seen, fix)
        return


@rule(
    "boxes-outside",
    "advice",
    BROKEN,
    wrong="""
        def shrink(image, boxes):
            return tf.image.resize(image, (14, 14)), boxes  # the boxes stay in the old pixels

        boxes = np.tile(np.float32([4, 4, 24, 24]), (len(images), 1, 1))
        dataset = tf.data.Dataset.from_tensor_slices((images, boxes))
        dataset = dataset.map(shrink)
    """,
    right="""
        def shrink(image, boxes):
            return tf.image.resize(image, (14, 14)), boxes / 28

        boxes = np.tile(np.float32([4, 4, 24, 24]), (len(images), 1, 1))
        dataset = tf.data.Dataset.from_tensor_slices((images, boxes))
        dataset = dataset.map(shrink)
    """,
)
def boxes_outside(probe: Probe) -> Iterator[Evidence]:
    """Boxes have corners below 0, above 1 where they are fractions, or beyond the image's longer
    side where they are pixels. Boxes are rows of four numbers beside an image; a single row must
    have `box` in its name. Rows of -1 are padding.
    """
    last, contents = probe.last, probe.contents(probe.last)
    image = _image_name(contents)
    for name in _box_names(contents) if image else ():
        records = [record for record in contents.sample if name in record and image in record]
        boxes = [record[name].reshape(-1, 4).astype(np.float64) for record in records]
        boxes = [rows[(rows != -1).any(axis=1)] for rows in boxes]
        every = np.concatenate([np.zeros((0, 4)), *boxes])
        if not every.any() or np.mean(every < 0) > 0.25:
            continue  # none, or offsets
        are_fractions = np.quantile(every[every != 0], 0.9) <= 2
        sides = [1 if are_fractions else max(record[image].shape[:2]) for record in records]
        outside = sum(
            int(((rows < -0.01 * side) | (rows > 1.01 * side)).any(axis=1).sum())
            for rows, side in zip(boxes, sides, strict=True)
        )
        if not outside:
            continue
        bounds = "fractions of 0 to 1" if are_fractions else f"pixels of 0 to {max(sides)}"
        seen = (
            f"yields boxes that leave their image: in {title(last, name)}, {outside:,} of "
            f"{len(every):,} lie outside {bounds}, from {every.min():.4g} to {every.max():.4g}."
        )
        yield Evidence(last, seen, _boxes_inside(probe, name, are_fractions))


def _image_name(contents: Contents) -> str:
    return next((n for n, part in contents.parts.items() if all(map(is_image, part.shapes))), "")


def _box_names(contents: Contents) -> Iterator[str]:
    for name, part in contents.parts.items():
        ranks = (1, 2) if _BOX_NAME.search(name) else (2,)
        fits = (
            len(s) in ranks and s[-1] == 4 and np.prod(s) <= 4 * MOST_BOXES for s in part.shapes
        )
        if part.low <= part.high and all(fits):
            yield name


def _boxes_inside(probe: Probe, name: str, are_fractions: bool) -> str:
    last = probe.last
    if are_fractions:
        clipped = "tf.clip_by_value({}, 0, 1)"
        if probe.contents(last).parts[name].low == -1:
            clipped = f"tf.where({{}} == -1, {{}}, {clipped})"
        code = fixes.map_parts(last, {name: clipped})
        return fixes.after(
            last, f"{code}  # if they only overhang; check their order and unit first"
        )
    resize = next((s for s in last.lineage() if s.code.has("Resize", "ScaleAndTranslate")), None)
    given = probe.contents(resize.inputs[0]) if resize and resize.inputs else None
    if not resize or not given or not (image := _image_name(given)) or name not in given.parts:
        return fixes.by_hand("Crop, pad and resize the boxes wherever you do so to their image.")
    spec = resize.inputs[0].spec
    picture = "x" if type(spec) is tuple else f"row[{image!r}]"
    if type(spec) is tuple and image != "0":
        return fixes.by_hand(
            f"Divide the boxes by their image's size before stage {resize.number}."
        )
    size = f"tf.cast(tf.tile(tf.shape({picture})[-3:-1], [2]), tf.float32)"
    code = fixes.map_parts(resize.inputs[0], {name: f"tf.cast({{}}, tf.float32) / {size}"})
    remark = (
        "# That makes fractions of (y, x, y, x). For (x, y, x, y), use [-2:-4:-1] as the slice."
    )
    return fixes.before(resize, f"{code}\n{remark}")


@rule(
    "unparsed-records",
    "advice",
    Section("03_tfrecord", "Reading it back"),
    wrong="""
        dataset = tf.data.TFRecordDataset(record_file)  # yields bytes, which no model can use
    """,
    right="""
        spec = kit.inspect(record_file).spec
        dataset = tf.data.TFRecordDataset(record_file)
        dataset = dataset.map(lambda records: tf.io.parse_example(records, spec))
    """,
)
def unparsed_records(probe: Probe) -> Iterator[Evidence]:
    """The dataset ends with the serialized Examples of a TFRecord file, never parsed."""
    last = probe.last
    is_text = isinstance(last.spec, tf.TensorSpec) and last.spec.dtype == tf.string
    if not is_text or not any(stage.code.has("TFRecordDataset") for stage in probe.stages):
        return
    sample = probe.contents(last).sample
    if not sample or sample[0]["0"].ndim:
        return
    try:
        example = tf.train.SequenceExample.FromString(sample[0]["0"].item())
    except DecodeError:
        return
    if names := sorted(example.context.feature):  # an Example reads as a context alone
        shown = ", ".join(map(repr, names[:4])) + (", ..." if names[4:] else "")
        seen = f"yields Examples that were never parsed, as bytes. They hold {shown}."
        call = "map(lambda records: tf.io.parse_example(records, spec))"
        if example.feature_lists.feature_list:
            call = "map(lambda records: tf.io.parse_sequence_example(records, *spec)[:2])"
        code = f"spec = kit.inspect(files).spec\n{fixes.chain(last, call)}"
        yield Evidence(last, seen, fixes.after(last, code))


@rule(
    "unknown-shape",
    "advice",
    Section("14_training", "Shapes that get lost"),
    wrong="""
        def mirror(image):
            return tf.numpy_function(np.fliplr, [image], tf.uint8)  # of any shape at all

        dataset = tf.data.Dataset.from_tensor_slices(images)
        dataset = dataset.map(mirror)
    """,
    right="""
        def mirror(image):
            return tf.ensure_shape(tf.numpy_function(np.fliplr, [image], tf.uint8), [28, 28, 1])

        dataset = tf.data.Dataset.from_tensor_slices(images)
        dataset = dataset.map(mirror)
    """,
)
def unknown_shape(probe: Probe) -> Iterator[Evidence]:
    """A part of the output has no known rank, or several axes and no known size."""
    last = probe.last
    if not (names := _shapeless(last)):
        return
    stage = [s for s in last.trunk() if all(map(_shapeless, [s, *last.after(s)]))][-1]
    seen = f"leaves the shape of {title(last, names[0])} unknown, and steps such as resize need it."
    contents = probe.contents(stage)
    shapes = {name: _known_shape(contents, name) for name in _shapeless(stage)}
    changes = {name: f"tf.ensure_shape({{}}, {shape})" for name, shape in shapes.items()}
    yield Evidence(stage, seen, fixes.after(stage, fixes.map_parts(stage, changes)))


def _shapeless(stage: Stage) -> list[str]:
    names = []
    for name, part in named(stage.spec).items():
        if isinstance(part, tf.TensorSpec):
            sizes = None if part.shape.rank is None else part.shape[stage.batched :]
            if sizes is None or (len(sizes) > 1 and all(size is None for size in sizes)):
                names.append(name)
    return names


def _known_shape(contents: Contents, name: str) -> str:
    """The sizes that every record had, as code. Of a part of the data, only the last is trusted."""
    shapes = list(contents.parts[name].shapes) if name in contents.parts else []
    if len(set(map(len, shapes))) != 1:
        return "shape"
    sizes = [axis[0] if len(set(axis)) == 1 else None for axis in zip(*shapes, strict=True)]
    if not contents.is_whole:
        sizes = [*[None] * (len(sizes) - 1), *sizes[-1:]]
    return str([None] * contents.stage.batched + sizes)
