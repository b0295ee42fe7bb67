"""How stored records become the columns that `load` gives."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from ..names import is_mask_name
from .specs import Decoding, Field, Parser

if TYPE_CHECKING:
    import tensorflow as tf

Value = TypeVar("Value")

# The method of a `Decoding`, by what a manifest calls it.
_METHODS = {
    "raw": "pixels",
    "image": "image",
    "tensor": "tensor",
    "zlib": "zlib",
    "float_png": "float_png",
}


@dataclass(frozen=True)
class Column:
    """One row's type and shape: `()` is a value, `(None,)` a list and `(H, W, C)` an image."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] = ()
    media: str = field(default="", compare=False)  # "image" or "mask", if it is stored encoded

    @property
    def varies_in_length(self) -> bool:
        return self.shape[:1] == (None,)

    @property
    def is_list(self) -> bool:
        """Of values, or of arrays such as boxes."""
        return self.varies_in_length and not self.is_image

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_uneven(self) -> bool:
        """Whether its sizes vary in a way that no batch of lists can hold."""
        item_shape = self.shape[1:] if self.is_list else self.shape
        return None in item_shape

    @property
    def size(self) -> int:
        """How many values it has, where a side that varies counts as 1."""
        return math.prod(side or 1 for side in self.shape)

    @property
    def type(self) -> str:
        """Such as `uint8 [28, 28, 1]`."""
        return f"{self.dtype} {list(self.shape) or ''}".strip()


@dataclass(frozen=True)
class Schema:
    """How records are parsed, which of the parsed features come out, and their last touches."""

    columns: list[str]
    parser: Parser
    planes: list[str] = field(default_factory=list)  # images stored with their channels first
    item_shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # for lists of arrays
    # By label, the class number that each of its stored values stands for.
    renumbered: dict[str, dict[int | bytes, int]] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)  # columns that no record holds

    def only(self, names: list[str]) -> Schema:
        """For just these columns, and the features that give their sizes."""
        parser = self.parser
        decodings = _among(parser.decodings, names)
        sizes = [size for decoding in decodings.values() for size in decoding.sizes]
        features = _among(parser.features, [*names, *sizes])
        # A spec cannot be empty. And a context stays whole, as `list_key` depends on its names.
        if parser.feature_lists is not None or not features:
            features = parser.features
        return Schema(
            names,
            Parser(features, parser.feature_lists, decodings),
            [name for name in self.planes if name in names],
            _among(self.item_shapes, names),
            _among(self.renumbered, names),
            _among(self.constants, names),
        )

    def plan_columns(self) -> list[Column]:
        """The type and shape of each column that `parse` gives."""
        parser = self.parser
        steps = {
            parser.list_key(name): entry for name, entry in (parser.feature_lists or {}).items()
        }
        columns = []
        for name in self.columns:
            # A column that is neither is one of `constants`, which no record holds.
            stored = parser.features.get(name) or steps.get(name) or Field("int64", ())
            decoding = parser.decodings.get(name)
            # From the outside in: a feature list's steps, the stored values, and each value's own.
            shape: list[int | None] = [None] if name in steps else []
            shape += [None] if stored.shape is None else stored.shape
            shape += decoding.shape if decoding else self.item_shapes.get(name, ())
            if name in self.planes:
                shape = [*shape[1:], shape[0]]
            media = ""
            if decoding and decoding.method == "image" and len(shape) == 3:
                media = "mask" if is_mask_name(name) else "image"
            dtype = "int64" if name in self.renumbered else (decoding or stored).dtype
            columns.append(Column(name, dtype, tuple(shape), media))
        return columns

    def parse(self, serialized: tf.Tensor) -> dict[str, tf.Tensor]:
        """One record or a batch of them, in TensorFlow ops alone."""
        import tensorflow as tf

        row = self.parser.parse(serialized)
        for name, values in row.items():
            if isinstance(values, tf.RaggedTensor):
                row[name] = values.with_row_splits_dtype(tf.int64)
        for name in self.planes:
            *batch, channels, height, width = range(row[name].shape.rank)
            row[name] = tf.transpose(row[name], [*batch, height, width, channels])
        for name, shape in self.item_shapes.items():
            row[name] = _folded(row[name], shape)
        for name, numbers in self.renumbered.items():
            row[name] = tf.ragged.map_flat_values(_looked_up, row[name], numbers)
        for name, value in self.constants.items():
            row[name] = tf.zeros_like(serialized, tf.int64) + value
        return {name: row[name] for name in self.columns}

    def to_json(self) -> dict[str, object]:
        def fields(group: dict[str, Field]) -> dict[str, object]:
            return {name: asdict(entry) for name, entry in group.items()}

        methods = {method: stored for stored, method in _METHODS.items()}
        lists = self.parser.feature_lists
        return {
            "columns": self.columns,
            "features": fields(self.parser.features),
            "feature_lists": None if lists is None else fields(lists),
            "decodings": {
                name: {
                    "method": methods[entry.method],
                    "dtype": entry.dtype,
                    "shape": entry.shape,
                    "sizes": entry.sizes,
                    "exact": entry.exact,
                }
                for name, entry in self.parser.decodings.items()
            },
            "planes": self.planes,
            "item_shapes": self.item_shapes,
            "constants": self.constants,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Schema:
        def fields(group: dict[str, Any]) -> dict[str, Field]:
            return {
                name: Field(
                    entry["dtype"],
                    None if entry["shape"] is None else tuple(entry["shape"]),
                    entry["per_step"],
                )
                for name, entry in group.items()
            }

        decodings = {
            name: Decoding(
                _METHODS[entry["method"]],
                entry["dtype"],
                tuple(entry["shape"]),
                tuple(entry["sizes"]),
                entry.get("exact", False),
            )
            for name, entry in data["decodings"].items()
        }
        lists = None if data["feature_lists"] is None else fields(data["feature_lists"])
        return cls(
            list(data["columns"]),
            Parser(fields(data["features"]), lists, decodings),
            list(data.get("planes", [])),
            {name: tuple(shape) for name, shape in data.get("item_shapes", {}).items()},
            constants=dict(data.get("constants", {})),
        )


def _looked_up(values: tf.Tensor, numbers: dict[int | bytes, int]) -> tf.Tensor:
    """Each value's number. A lookup table would have to travel to a service or a checkpoint."""
    import tensorflow as tf

    places = tf.argmax(values[..., None] == tf.constant(list(numbers), values.dtype), -1)
    return tf.gather(tf.constant(list(numbers.values()), tf.int64), places)


def _among(by_name: dict[str, Value], names: Iterable[str | int]) -> dict[str, Value]:
    wanted = set(names)
    return {name: value for name, value in by_name.items() if name in wanted}


def _folded(values: tf.Tensor, shape: tuple[int, ...]) -> tf.Tensor:
    """A flat list, or a ragged batch of them, as a list of arrays of `shape`."""
    import tensorflow as tf

    if not isinstance(values, tf.RaggedTensor):
        return tf.reshape(values, [-1, *shape])
    splits = values.row_splits // tf.reduce_prod(tf.constant(shape, tf.int64))
    return tf.RaggedTensor.from_row_splits(_folded(values.values, shape), splits, validate=False)
