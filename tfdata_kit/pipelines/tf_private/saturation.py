"""Rewrite a traced function so that its arithmetic on small integers saturates instead of wrapping.

Where the rewritten function and the original give different results, a value has wrapped around.
"""

import copy
from collections.abc import Iterator
from typing import Literal

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef

from . import private

Arithmetic = Literal["wrapping", "saturating"]

SMALL_INTEGERS = tf.uint8, tf.int8, tf.uint16, tf.int16
# Each op that can overflow, with the name of its result.
_ARITHMETIC = {
    **dict.fromkeys(["Add", "AddV2", "Sub", "Mul", "Pow", "SquaredDifference"], "z"),
    **dict.fromkeys(["Neg", "Square"], "y"),
    **dict.fromkeys(["BiasAdd", "Sum", "Mean"], "output"),
    "AddN": "sum",
}
_WIDE = tf.float64.as_datatype_enum


def may_wrap(node: NodeDef) -> bool:
    """Whether a node computes small integers, or casts a larger type to them."""
    if node.op == "Cast":
        source, result = (tf.as_dtype(node.attr[name].type) for name in ("SrcT", "DstT"))
        return result in SMALL_INTEGERS and source.size > result.size
    return node.op in _ARITHMETIC and tf.as_dtype(node.attr["T"].type) in SMALL_INTEGERS


def register_variant(functions: list[FunctionDef], arithmetic: Arithmetic) -> str:
    """Register copies of a function and of those that it calls, and return the first one's name.

    Their random ops get fixed seeds, so that two variants make the same draws.
    """
    suffix = f"_{arithmetic}"
    new_names = {f.signature.name: f.signature.name + suffix for f in functions}
    context = private("eager.context:context")()
    for function in map(copy.deepcopy, functions):
        function.signature.name += suffix
        for position, node in enumerate(list(function.node_def), 1):
            _rename_callees(node, new_names)
            if node.op.startswith(("Random", "Truncated", "Multinomial", "SampleDistorted")):
                node.attr["seed"].i = node.attr["seed2"].i = position
            if arithmetic == "saturating" and may_wrap(node):
                _saturate(function, node)
        if not context.has_function(function.signature.name):
            context.add_function_def(function)
    return new_names[functions[0].signature.name]


def _rename_callees(node: NodeDef, new_names: dict[str, str]) -> None:
    node.op = new_names.get(node.op, node.op)
    for value in node.attr.values():
        for callee in value.func, *value.list.func:
            if callee.name in new_names:
                callee.name = new_names[callee.name]


def _saturate(function: FunctionDef, node: NodeDef) -> None:
    """Make a node work in float64, and put a clip and a cast between it and its readers."""
    if node.op == "Cast":
        result, dtype = f"{node.name}:y:0", node.attr["DstT"].type
        node.attr["DstT"].type = _WIDE
    else:
        result, dtype = f"{node.name}:{_ARITHMETIC[node.op]}:0", node.attr["T"].type
        node.attr["T"].type = _WIDE
        for index in _operands(node):
            name = f"{node.name}/wide{index}"
            node.input[index] = _add_cast(function, name, node.input[index], dtype, _WIDE)

    narrow_name = f"{node.name}/narrow"
    for reader in function.node_def:
        reader.input[:] = [f"{narrow_name}:y:0" if x == result else x for x in reader.input]
    for output, tensor in dict(function.ret).items():
        if tensor == result:
            function.ret[output] = f"{narrow_name}:y:0"

    limits = tf.as_dtype(dtype)
    low = _add_constant(function, f"{node.name}/low", limits.min)
    high = _add_constant(function, f"{node.name}/high", limits.max)
    clip = function.node_def.add(name=f"{node.name}/clip", op="ClipByValue")
    clip.input[:] = result, low, high
    clip.attr["T"].type = _WIDE
    _add_cast(function, narrow_name, f"{clip.name}:output:0", _WIDE, dtype)


def _operands(node: NodeDef) -> Iterator[int]:
    """The positions of the inputs that are numbers to work on: not axes, nor nodes to wait for."""
    for index, name in enumerate(node.input):
        is_axes = index == 1 and node.op in ("Sum", "Mean")
        if not is_axes and not name.startswith("^"):
            yield index


def _add_cast(function: FunctionDef, name: str, tensor: str, source: int, result: int) -> str:
    node = function.node_def.add(name=name, op="Cast", input=[tensor])
    node.attr["SrcT"].type, node.attr["DstT"].type = source, result
    return f"{name}:y:0"


def _add_constant(function: FunctionDef, name: str, value: float) -> str:
    node = function.node_def.add(name=name, op="Const")
    node.attr["dtype"].type = _WIDE
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(float(value), tf.float64))
    return f"{name}:output:0"
