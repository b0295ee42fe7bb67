"""Summarise the function that a stage calls, from the traced ops that `graph` hands over."""

import inspect
import re
from collections.abc import Iterator, Mapping
from functools import partial

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.framework.tensor_pb2 import TensorProto

from ..python_names import closure, random_call, used_up
from ..stages import FunctionSummary, Randomness
from .saturation import may_wrap

Library = Mapping[str, FunctionDef]  # the traced functions of a graph, by name

_STATEFUL = re.compile(
    r"Random(Uniform|StandardNormal|Shuffle|Gamma|Poisson|Crop)"
    r"|(Parameterized)?TruncatedNormal|Multinomial|SampleDistortedBoundingBox"
)
_STATELESS = re.compile(r"Stateless(?!If|While|Case)|Stateful(?!PartitionedCall)")
_READS_STATE = re.compile(r"ReadVariable|Rng|Stateful(?!Part)")
_PLUMBING = {"Const", "Identity", "NoOp"}
_BLENDS = "ResizeBilinear", "ResizeBicubic", "ResizeArea", "ScaleAndTranslate"
# What comes out of these is a size or a decision, however blended their input was.
_SHARPENS = "Shape", "Size", "Rank", "ArgMax", "Greater", "Less", "Equal", "NotEqual"
_NAME = re.compile(r"__inference_(?:Dataset_|tf_data_experimental_)?(.*)_\d+")
_CALLER = re.compile(r".*?(?:map_and_batch|map|interleave|filter|scan|take_while)_")


def summarise(names: list[str], library: Library, written: object) -> tuple[FunctionSummary, str]:
    """The facts about a stage's functions, and why they are unsafe to run, if they are.

    `written` is the Python function that was traced, where that is known.
    """
    bodies = [body for name in names for body in with_callees(name, library)]
    nodes = [node for body in bodies for node in body.node_def]
    ops = frozenset(node.op for node in nodes) - _PLUMBING
    randomness = _randomness(nodes)
    main = bodies[0]
    first_argument = main.signature.input_arg[0].name if main.signature.input_arg else ""
    counts = _second_arguments(bodies, "RepeatDataset")
    repeats_for_ever = any(-1 in count.int64_val for count in counts)
    code = FunctionSummary(
        name=_name(names[0], written) if len(names) == 1 else "",
        ops=ops,
        random=randomness,
        augments=bool(randomness) and _augments(main, library),
        uses_first=any(first_argument in node.input for node in main.node_def),
        is_infinite=repeats_for_ever and not any(op.startswith("Take") for op in ops),
        python_draw="" if any("PyFunc" in op for op in ops) else random_call(written),
        blended=frozenset(_blended(main, set(), library)),
        may_wrap=any(map(may_wrap, nodes)),
        uses_up=used_up([written, *_generators(written)]) if "GeneratorDataset" in ops else "",
    )
    if code.uses_up:
        return code, "its function draws on an iterator made outside it, which would be used up"
    caches = sum(node.op.startswith(("CacheDataset", "Snapshot")) for node in nodes)
    file_names = _second_arguments(bodies, "CacheDataset")
    caches_in_memory = sum(not any(name.string_val) for name in file_names)
    if caches > caches_in_memory:
        return code, "its function writes cache files"
    if code.has("IteratorGetNext", "QueueDequeue"):
        return code, "its function takes elements from an iterator or a queue"
    return code, ""


def _randomness(nodes: list[NodeDef]) -> Randomness:
    ops = {node.op for node in nodes}
    stateful = [node for node in nodes if _STATEFUL.match(node.op)]
    if any(not node.attr["seed"].i and not node.attr["seed2"].i for node in stateful):
        return "fresh"
    has_stateless = any(map(_STATELESS.match, ops))
    # Keras layers and tf.random.Generator keep the seed of a stateless op in a variable.
    if has_stateless and any(map(_READS_STATE.match, ops)):
        return "fresh"
    if stateful:
        return "seeded"
    return "stateless" if has_stateless else ""


def _name(traced: str, written: object) -> str:
    """What the author called the function. TensorFlow names other callables after their type."""
    while isinstance(written, partial):
        traced, written = "", written.func  # the traced name is only "partial"
    if written is None or (traced and inspect.isroutine(written)):
        return _CALLER.sub("", _NAME.sub(r"\1", traced), count=1)
    name = getattr(written, "__name__", type(written).__name__).strip("<>")
    return re.sub(r"(?<=Dataset)V\d$", "", name)


def _callees(node: NodeDef) -> list[str]:
    functions = (f for value in node.attr.values() for f in (value.func, *value.list.func))
    return [function.name for function in functions if function.name]


def with_callees(name: str, library: Library) -> list[FunctionDef]:
    """A function, and then all that it calls."""
    names = [name]
    for caller in names:  # the list grows as calls are found
        for node in library[caller].node_def:
            for callee in node.op, *_callees(node):
                if callee in library and callee not in names:
                    names.append(callee)
    return [library[name] for name in names]


def _second_arguments(bodies: list[FunctionDef], op: str) -> Iterator[TensorProto]:
    """The second argument of each such op, where it is a constant."""
    for body in bodies:
        values = {n.name: n.attr["value"].tensor for n in body.node_def if n.op == "Const"}
        for node in body.node_def:
            if node.op.startswith(op) and (name := node.input[1].split(":")[0]) in values:
                yield values[name]


def _augments(function: FunctionDef, library: Library) -> bool:
    """Whether random numbers meet the element itself, other than as the seed that drew them."""
    # The names of the nodes that depend on the element, and of those that depend on a draw.
    from_data = {argument.name for argument in function.signature.input_arg}
    from_draws: set[str] = set()
    for node in function.node_def:  # in the order they were traced, so inputs come first
        inputs = {name.split(":")[0] for name in node.input}
        called = [body for name in _callees(node) for body in with_callees(name, library)]
        ops = [node.op, *(inner.op for body in called for inner in body.node_def)]
        if inputs & from_draws or any(map(_draws, ops)):
            from_draws.add(node.name)
        if inputs & from_data and not _STATELESS.match(node.op):
            from_data.add(node.name)
    return bool(from_data & from_draws)


def _draws(op: str) -> bool:
    return bool(_STATEFUL.match(op) or _STATELESS.match(op))


def _blended(function: FunctionDef, given: set[int], library: Library) -> set[int]:
    """Which outputs hold values interpolated between pixels, if the `given` arguments do."""
    arguments = function.signature.input_arg
    blended_nodes = {arguments[index].name for index in given}  # all of whose outputs are
    blended_outputs: set[tuple[str, int]] = set()  # of calls, by node and position

    def is_blended(tensor: str) -> bool:
        node, *place = tensor.split(":")  # as in "resize:output:0", or an argument's bare name
        return node in blended_nodes or (node, int(place[-1]) if place else 0) in blended_outputs

    for node in function.node_def:
        inputs = {index for index, tensor in enumerate(node.input) if is_blended(tensor)}
        if node.op.endswith(("PartitionedCall", "If")):
            first = 1 if node.op.endswith("If") else 0  # a condition is not handed to its branches
            passed = {index - first for index in inputs if index >= first}
            for callee in _callees(node):
                positions = _blended(library[callee], passed, library)
                blended_outputs |= {(node.name, position) for position in positions}
        elif _blends(node) or (inputs and not node.op.startswith(_SHARPENS)):
            blended_nodes.add(node.name)
    results = (function.ret[output.name] for output in function.signature.output_arg)
    return {index for index, tensor in enumerate(results) if is_blended(tensor)}


def _blends(node: NodeDef) -> bool:
    if node.op.startswith("ImageProjectiveTransform"):
        return node.attr["interpolation"].s == b"BILINEAR"
    return node.op in _BLENDS


def _generators(function: object) -> list[object]:
    """The callable that was given to `from_generator`, which TensorFlow keeps two closures deep."""
    states = [value for inner in closure(function).values() for value in closure(inner).values()]
    return [state._generator for state in states if hasattr(state, "_generator")]
