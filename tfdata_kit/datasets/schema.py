"""How stored records become the columns that `load` gives."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from ..records.specs import Decoding, Field, Parser
from ..sources.options import Options
from ..sources.plan import Column

_METHODS = {"raw": "pixels", "image": "image", "tensor": "tensor"}  # from a manifest's names


@dataclass(frozen=True)
class Schema:
    """How records are parsed, which of the parsed features come out, and their last touches."""

    columns: list[str]
    parser: Parser
    planes: list[str] = field(default_factory=list)  # images stored with their channels first
    item_shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # for lists of arrays
    renumbered: dict[str, list[int]] = field(default_factory=dict)  # each label's new number

    def plan_columns(self) -> list[Column]:
        """The type and shape of each column that `parse` gives."""
        parser = self.parser
        steps = {parser.list_key(name): one for name, one in (parser.feature_lists or {}).items()}
        columns = []
        for name in self.columns:
            stored = parser.features.get(name) or steps[name]
            decoding = parser.decodings.get(name)
            # From the outside in: a feature list's steps, the stored values, and each value's own.
            shape: list[int | None] = [None] if name in steps else []
            shape += [None] if stored.shape is None else stored.shape
            shape += decoding.shape if decoding else self.item_shapes.get(name, ())
            if name in self.planes:
                shape = [*shape[1:], shape[0]]
            columns.append(Column(name, (decoding or stored).dtype, tuple(shape)))
        return columns

    def parse(self, serialized: Any) -> dict[str, Any]:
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
            row[name] = tf.gather(tf.constant(numbers, tf.int64), row[name])
        return {name: row[name] for name in self.columns}

    def to_json(self) -> dict[str, Any]:
        def fields(group: dict[str, Field]) -> dict[str, Any]:
            return {
                name: {"dtype": one.dtype, "shape": one.shape, "per_step": one.per_step}
                for name, one in group.items()
            }

        methods = {own: stored for stored, own in _METHODS.items()}
        lists = self.parser.feature_lists
        return {
            "columns": self.columns,
            "features": fields(self.parser.features),
            "feature_lists": None if lists is None else fields(lists),
            "decodings": {
                name: {
                    "method": methods[one.method],
                    "dtype": one.dtype,
                    "shape": one.shape,
                    "sizes": one.sizes,
                    "exact": one.exact,
                }
                for name, one in self.parser.decodings.items()
            },
            "planes": self.planes,
            "item_shapes": self.item_shapes,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Schema":
        def fields(group: dict[str, Any]) -> dict[str, Field]:
            return {
                name: Field(
                    one["dtype"],
                    None if one["shape"] is None else tuple(one["shape"]),
                    one["per_step"],
                )
                for name, one in group.items()
            }

        decodings = {
            name: Decoding(
                _METHODS[one["method"]],
                one["dtype"],
                tuple(one["shape"]),
                tuple(one["sizes"]),
                one.get("exact", False),
            )
            for name, one in data["decodings"].items()
        }
        lists = None if data["feature_lists"] is None else fields(data["feature_lists"])
        return cls(
            list(data["columns"]),
            Parser(fields(data["features"]), lists, decodings),
            list(data.get("planes", [])),
            {name: tuple(shape) for name, shape in data.get("item_shapes", {}).items()},
        )


def with_image_shape(schema: Schema, options: Options, byte_sizes: dict[str, int]) -> Schema:
    """With `shape` as the shape of each feature that has just that many values or bytes."""
    assert options.shape and options.image_shape
    stored = tuple(map(int, options.shape)) if options.planes else options.image_shape
    size = math.prod(stored)
    parser = schema.parser
    features, decodings = dict(parser.features), dict(parser.decodings)
    folded = []
    for name, one in parser.features.items():
        if one.shape == (size,) and one.dtype != "string":
            features[name] = replace(one, shape=stored)
            folded.append(name)
        elif one.shape == () and byte_sizes.get(name) == size:
            decodings[name] = Decoding("pixels", "uint8", stored)
            folded.append(name)
    parser = replace(parser, features=features, decodings=decodings)
    return replace(schema, parser=parser, planes=folded if options.planes else schema.planes)


def _folded(values: Any, shape: tuple[int, ...]) -> Any:
    """A flat list, or a ragged batch of them, as a list of arrays of `shape`."""
    import tensorflow as tf

    if not isinstance(values, tf.RaggedTensor):
        return tf.reshape(values, [-1, *shape])
    splits = values.row_splits // tf.reduce_prod(tf.constant(shape, tf.int64))
    return tf.RaggedTensor.from_row_splits(_folded(values.values, shape), splits, validate=False)
