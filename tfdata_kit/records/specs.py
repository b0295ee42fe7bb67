"""How to parse and decode records: as plain data, and as TensorFlow ops built from that data.

TensorFlow is imported only where ops are built, so that `inspect` can do without it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .summary import Summary

if TYPE_CHECKING:
    import tensorflow as tf

# A dict of tf.io features, or a (context, sequence) pair of them. A union of the two would make
# a type checker refuse a user's `spec["label"]`.
ParseSpec: TypeAlias = Any
Shape: TypeAlias = tuple[int | None, ...]  # with None for a size that varies

DTYPES = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}
KIND_OF = {dtype: kind for kind, dtype in DTYPES.items()}
# A JPEG decodes only to a half, a quarter or an eighth. One that nearly reaches a size will do.
LEAST_SHARE_OF_SIZE = 0.8


@dataclass(frozen=True)
class Field:
    """One entry of a parse spec. Without a shape it is a RaggedFeature."""

    dtype: str
    shape: tuple[int, ...] | None = None
    per_step: bool = False

    def feature(self) -> object:
        import tensorflow as tf

        if self.shape is None:
            return tf.io.RaggedFeature(tf.as_dtype(self.dtype))
        fixed = tf.io.FixedLenSequenceFeature if self.per_step else tf.io.FixedLenFeature
        return fixed(list(self.shape), tf.as_dtype(self.dtype))

    def __str__(self) -> str:
        if self.shape is None:
            return f"tf.io.RaggedFeature(tf.{self.dtype})"
        fixed = "FixedLenSequenceFeature" if self.per_step else "FixedLenFeature"
        return f"tf.io.{fixed}({list(self.shape)}, tf.{self.dtype})"


class Shrinking(NamedTuple):
    """How an image gets to a smaller size."""

    halvings: int  # that a JPEG's decoder does
    is_smoothed: bool  # as it is then resized


def jpeg_halvings(stored_sizes: tf.Tensor, size: Shape) -> tf.Tensor:
    """How often a JPEG can be halved and still nearly reach `size`. For one size, or for rows."""
    import tensorflow as tf

    ratios = tf.cast(stored_sizes, tf.float32) / LEAST_SHARE_OF_SIZE / size
    times_too_large = tf.reduce_min(ratios, axis=-1, keepdims=True)
    return tf.reduce_sum(tf.cast(times_too_large >= [2, 4, 8], tf.int32), axis=-1)


def needs_smoothing(decoded_sizes: tf.Tensor, size: Shape) -> tf.Tensor:
    """Smoothing is four times as slow, and is needed only where pixels would be passed over."""
    import tensorflow as tf

    return tf.reduce_any(decoded_sizes > [round(2.5 * (side or 0)) for side in size], axis=-1)


@dataclass(frozen=True)
class Decoding:
    """How a bytes value becomes a tensor."""

    # "image" (PNG or JPEG), "tensor" (tf.io.serialize_tensor), "pixels" (raw), "zlib" (raw, and
    # compressed) or "float_png" (a float32 in the four channels of each pixel)
    method: str
    dtype: str
    shape: Shape
    # For pixels whose shape varies: a size or a feature for each axis, or one feature with all.
    sizes: tuple[int | str, ...] = ()
    # For images: decode a JPEG as Pillow and browsers do, and not by TensorFlow's quicker default.
    exact: bool = False
    resize: str = ""  # the method by which images are resized to `shape`, if they are
    shrinking: Shrinking | None = None  # if it is known, and so need not be found for each image

    @property
    def channels(self) -> int:
        """What to ask `tf.io.decode_image` for. It takes no 2, and 0 means "as stored"."""
        return {1: 1, 3: 3, 4: 4}.get(self.shape[2] or 0, 0)

    @property
    def ragged_rank(self) -> int:
        """The last axis whose size varies, or 0."""
        return max((axis for axis, size in enumerate(self.shape) if size is None), default=0)

    def apply(self, data: tf.Tensor, siblings: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Decode a string tensor, dense or ragged. Values of different sizes come out ragged.

        `siblings` are the record's other features, among which are those that `sizes` names.
        """
        import tensorflow as tf

        dtype, shape = tf.as_dtype(self.dtype), list(self.shape)
        if isinstance(data, tf.RaggedTensor):
            rows = data.with_row_splits_dtype(tf.int64)  # as map_fn's ragged results have
            return rows.with_flat_values(self.apply(data.flat_values, siblings))
        if self.method == "zlib":
            data = tf.io.decode_compressed(data, "ZLIB")
        if self.method in ("pixels", "zlib") and not self.sizes:  # one op decodes a whole batch
            pixels = tf.reshape(
                tf.io.decode_raw(data, dtype), tf.concat([tf.shape(data), shape], 0)
            )
            return tf.ensure_shape(pixels, [*data.shape, *shape])
        if data.shape.rank == 0:
            return tf.ensure_shape(self._decode_one(data, siblings), shape)
        if None in shape and data.shape.rank > 1:
            rows = tf.RaggedTensor.from_tensor(data, ragged_rank=data.shape.rank - 1)
            return self.apply(rows, siblings)
        return self._decode_each(data, siblings)

    def _decode_each(self, data: tf.Tensor, siblings: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Decode along the first axis, as the ops for images and tensors take one string."""
        import tensorflow as tf

        dtype, shape, rank = tf.as_dtype(self.dtype), list(self.shape), self.ragged_rank
        sizes = {size: siblings[size] for size in self.sizes if isinstance(size, str)}

        def decode(item: tuple[tf.Tensor, dict[str, tf.Tensor]]) -> tf.Tensor:
            value = self.apply(*item)
            return tf.RaggedTensor.from_tensor(value, ragged_rank=rank) if rank else value

        signature = tf.RaggedTensorSpec(shape, dtype, rank) if None in shape else dtype
        values = tf.map_fn(decode, (data, sizes), fn_output_signature=signature)
        inner = shape[rank + 1 :]
        if None in shape and inner:  # with no values, map_fn loses these axes
            values = values.with_flat_values(tf.reshape(values.flat_values, [-1, *inner]))
        return values

    def _decode_one(self, data: tf.Tensor, siblings: Mapping[str, tf.Tensor]) -> tf.Tensor:
        import tensorflow as tf

        dtype = tf.as_dtype(self.dtype)
        if self.method == "tensor":
            return tf.io.parse_tensor(data, dtype)
        if self.method == "float_png":
            return tf.bitcast(tf.io.decode_png(data, 4), dtype)[..., None]
        if self.resize:
            return self._resized(data)
        if self.method == "image" and self.channels == 4:
            data = _as_png(data)  # since TensorFlow adds no alpha to a JPEG
        if self.method == "image" and self.exact:  # this op reads PNG as well
            return tf.io.decode_jpeg(data, self.channels, dct_method="INTEGER_ACCURATE")
        if self.method == "image":
            return tf.io.decode_image(data, self.channels, dtype, expand_animations=False)
        sizes = [siblings[size] if isinstance(size, str) else size for size in self.sizes]
        return tf.reshape(tf.io.decode_raw(data, dtype), tf.reshape(tf.stack(sizes), [-1]))

    def _resized(self, data: tf.Tensor) -> tf.Tensor:
        """A JPEG is first decoded at the smallest half, quarter or eighth that is large enough."""
        import tensorflow as tf

        size = self.shape[:2]

        def halved(times: int) -> tf.Tensor:  # this op reads a PNG as well, at its full size
            return tf.io.decode_jpeg(data, self.channels, 2**times, dct_method="INTEGER_ACCURATE")

        def jpeg() -> tf.Tensor:
            halvings = jpeg_halvings(tf.io.extract_jpeg_shape(data)[:2], size)
            return tf.switch_case(halvings, [partial(halved, times) for times in range(4)])

        def at_full_size() -> tf.Tensor:
            return replace(self, resize="", shape=(None, None, self.shape[2])).apply(data, {})

        if self.resize == "nearest":
            return tf.image.resize(at_full_size(), size, "nearest")
        if self.shrinking:
            image = halved(self.shrinking.halvings)
            resized = tf.image.resize(image, size, antialias=self.shrinking.is_smoothed)
        else:
            is_photo = self.dtype == "uint8" and self.channels in (1, 3)
            image = tf.cond(tf.io.is_jpeg(data), jpeg, at_full_size) if is_photo else at_full_size()
            resize = partial(tf.image.resize, image, size)
            is_smoothed = needs_smoothing(tf.shape(image)[:2], size)
            resized = tf.cond(is_smoothed, partial(resize, antialias=True), resize)
        return tf.cast(resized + 0.5, self.dtype)  # the cast drops the fraction, so this rounds


def _as_png(image: tf.Tensor) -> tf.Tensor:
    import tensorflow as tf

    def encoded_again() -> tf.Tensor:
        pixels = tf.io.decode_jpeg(image, dct_method="INTEGER_ACCURATE")
        return tf.io.encode_png(pixels, compression=0)

    return tf.cond(tf.io.is_jpeg(image), encoded_again, lambda: image)


@dataclass(frozen=True)
class Parser:
    """Parses serialized records into a dict of decoded tensors, in TensorFlow ops alone.

    >>> import tensorflow as tf
    >>> path = kit.sample("val.tfrecords")
    >>> parser = kit.inspect(path).parser
    >>> next(iter(tf.data.TFRecordDataset(path).batch(8).map(parser.parse)))["image_raw"].shape
    TensorShape([8, 28, 28, 1])
    """

    features: dict[str, Field]
    feature_lists: dict[str, Field] | None = None  # None for Examples
    decodings: dict[str, Decoding] = field(default_factory=dict)  # by key in the parsed dict

    @property
    def spec(self) -> ParseSpec:
        """The spec for `tf.io.parse_example`, or the pair for `tf.io.parse_sequence_example`."""
        context = {name: entry.feature() for name, entry in self.features.items()}
        if self.feature_lists is None:
            return context
        return context, {name: entry.feature() for name, entry in self.feature_lists.items()}

    def list_key(self, name: str) -> str:
        """A feature list's key in the parsed dict: its name, unless the context has that too."""
        return f"feature_lists/{name}" if name in self.features else name

    def parse(self, serialized: tf.Tensor) -> dict[str, tf.Tensor]:
        """Parse one record (a scalar) or a batch (a vector)."""
        import tensorflow as tf

        if self.feature_lists is None:
            parsed = tf.io.parse_example(serialized, self.spec)
        else:
            single = tf.convert_to_tensor(serialized).shape.rank == 0
            parse = tf.io.parse_single_sequence_example if single else tf.io.parse_sequence_example
            parsed, lists, *_ = parse(serialized, *self.spec)
            parsed |= {self.list_key(name): steps for name, steps in lists.items()}
        return parsed | {
            key: decoding.apply(parsed[key], parsed) for key, decoding in self.decodings.items()
        }


def fields_for(summaries: dict[str, Summary], records: Mapping[str, int]) -> dict[str, Field]:
    """An entry for each feature, given the number of `records` that could have it.

    There is none for a feature whose kind changes from record to record.
    """
    return {
        name: _field_for(name, summary, records[name])
        for name, summary in summaries.items()
        if summary.kind != "mixed"
    }


def _field_for(name: str, summary: Summary, records: int) -> Field:
    """The entry that parses a feature in every record, with no default and no padding."""
    dtype = DTYPES.get(summary.kind, "string")
    least, greatest = summary.step_lengths or (summary.min_length, summary.max_length)
    regular = summary.present == records and summary.min_length == summary.max_length
    if not regular or least != greatest or least == 0:
        return Field(dtype)
    # The Object Detection API has a value per box, even in a file with one box in every image.
    if name.startswith("image/object/"):
        return Field(dtype)
    if summary.step_lengths and summary.dtype and least > 1:
        return Field(dtype)  # several images a step are decoded as a ragged tensor's flat values
    return Field(dtype, () if least == 1 else (least,), per_step=bool(summary.step_lengths))


def decoding_for(summary: Summary) -> Decoding | None:
    """The decoding that the headers of a feature's values agree on, if any."""
    if summary.kind != "bytes_list" or summary.content == "mixed":
        return None
    if summary.dtype is None or summary.shape is None:
        return None
    shape = [least if least == greatest else None for least, greatest in summary.shape]
    if summary.content == "tensor":
        return Decoding("tensor", summary.dtype, tuple(shape))
    if summary.channels == (1, 3):  # grey beside colour is read as colour
        shape[2] = 3
    return Decoding("image", summary.dtype, tuple(shape))
