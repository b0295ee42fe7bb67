"""Read TensorFlow's graph of a dataset, and run its nodes again to make private copies.

No other module sees the graph, except that `functions` is handed the functions that stages call.
Iterating the user's own dataset, or a plain clone of its graph, would advance its shuffles and fill
its caches, so each copy gets fresh state.
"""

import copy
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.node_def_pb2 import NodeDef

from ...errors import KitError
from ..stages import EXPANDS, FunctionSummary, Specs, Stage
from . import private
from .dataset_ops import to_variant, wrap
from .functions import summarise, with_callees
from .saturation import Arithmetic, register_variant

MOST_STAGES = 200
MOST_BYTES = 1_500_000_000  # the graph holds a copy of in-memory data, and cannot pass 2 GB
_LOADED = re.compile(rb"kit_load_(?P<batch_size>\d+)$")  # the name of `kit.load`'s last stage
_KINDS = {
    "tensor_slice": "from_tensor_slices",
    "tensor": "from_tensors",
    "options": "with_options",
    "directed_interleave": "choose_from_datasets",
}
_READERS = {
    "TextLineDataset": "TextLineDataset",
    "TFRecordDataset": "TFRecordDataset",
    "FixedLengthRecordDataset": "FixedLengthRecordDataset",
    "CSVDataset": "CsvDataset",
}
# For each parallel stage, the op that does the same on one thread.
_SERIAL = {"map": "MapDataset", "interleave": "InterleaveDataset", "batch": "BatchDatasetV2"}
# Arguments that hold state, and the ops that give a copy state of its own.
_FRESH = {"seed_generator": "DummySeedGenerator", "cache": "DummyMemoryCache"}
# Outside a graph, every table made by one of these ops would be the same table.
_TABLES = {
    "HashTableV2": "AnonymousHashTable",
    "MutableHashTableV2": "AnonymousMutableHashTable",
    "MutableHashTableOfTensorsV2": "AnonymousMutableHashTableOfTensors",
    "MutableDenseHashTableV2": "AnonymousMutableDenseHashTable",
}


def read_stages(dataset: object) -> Stage:
    """The last stage of `dataset`, from which all the others can be reached."""
    if not isinstance(dataset, tf.data.Dataset):
        raise KitError(f"Expected a tf.data.Dataset, got {type(dataset).__name__}.")
    if not tf.executing_eagerly() or tf.is_symbolic_tensor(to_variant(dataset)):
        raise KitError("This dataset is part of a graph. Build it outside tf.function or tf.Graph.")
    _check_size(dataset)
    try:
        serialized = tf.raw_ops.DatasetToGraphV2(
            input_dataset=to_variant(dataset), external_state_policy=1
        )
    except tf.errors.OpError as error:
        raise KitError(f"TensorFlow cannot describe this dataset: {error.message}") from None
    graph = _Graph(tf.compat.v1.GraphDef.FromString(serialized.numpy()))
    if not graph.nodes:  # as when its functions read datasets whose arrays pass 2 GB in all
        raise KitError("This dataset holds too many arrays to be copied. Pass one branch of it.")
    last = graph.stage(graph.nodes[graph.nodes["dataset"].input[0]], dataset)
    for number, stage in enumerate(last.walk(), 1):
        stage.number = number
        for earlier in stage.inputs:
            earlier.next_stage = stage
    return last


def _check_size(dataset: tf.data.Dataset) -> None:
    size, parts = 0, [dataset]
    for part in parts:  # the list grows as inputs are found
        parts += part._inputs()
        if len(parts) > MOST_STAGES:
            raise KitError(f"This dataset has over {MOST_STAGES} stages. Pass one branch of it.")
        captured = [
            tensor for traced in part._functions() for tensor in traced.function.captured_inputs
        ]
        for tensor in [*getattr(part, "_tensors", ()), *captured]:
            size += tensor.shape.num_elements() * tensor.dtype.size
    if size > MOST_BYTES:
        raise KitError(
            f"This dataset holds {size / 1e9:.1f} GB of arrays, and at most {MOST_BYTES / 1e9} GB "
            "can be copied. Build the same pipeline over every tenth row, as in images[::10]."
        )


def _attribute(value: AttrValue) -> object:
    """A node's attribute in the form that eager execution takes."""
    kind = value.WhichOneof("value")
    if kind == "list":
        return [_plain(field.name, x) for field, items in value.list.ListFields() for x in items]
    return _plain(kind, getattr(value, kind))


def _plain(kind: str, value: Any) -> object:
    if kind == "shape":
        return None if value.unknown_rank else [dim.size for dim in value.dim]
    return value.name if kind == "func" else value


def _is_dataset(node: NodeDef) -> bool:
    return "Dataset" in node.op


def _element_spec(built: tf.data.Dataset, args: dict[str, Any]) -> Specs:
    """The spec of the Python object if that matches the node, or else the node's flat tensors."""
    types = args.get("output_types", args.get("Toutput_types", []))
    if [dtype.as_datatype_enum for dtype in getattr(built, "_flat_types", ())] == types:
        return built.element_spec
    shapes = [  # a node has None for an unknown rank, and -1 for an unknown size
        shape and [None if size < 0 else size for size in shape] for shape in args["output_shapes"]
    ]
    specs = tuple(map(tf.TensorSpec, shapes, types))
    return specs[0] if len(specs) == 1 else specs


def _kind(op: str) -> str:
    """The call that makes an op: "map" for ParallelMapDatasetV2, "CsvDataset" for CSVDatasetV2."""
    name = re.sub(r"^(Legacy|Experimental)|Parallel|Dataset(V\d)?$", "", op)
    if f"{name}Dataset" in _READERS:
        return _READERS[f"{name}Dataset"]
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return _KINDS.get(snake_case, snake_case)


class _Graph:
    """The nodes of one serialized dataset."""

    def __init__(self, graph: tf.compat.v1.GraphDef) -> None:
        self.nodes = {node.name: node for node in graph.node}
        self.library = {function.signature.name: function for function in graph.library.function}
        self.constants: dict[str, tf.Tensor] = {}
        self.definition = private("framework.op_def_registry:get")
        self.execute = private("eager.execute:quick_execute")
        self.context = private("eager.context:context")

    def arguments(self, node: NodeDef) -> dict[str, list[NodeDef]]:
        """The nodes that feed `node`, under the names of its parameters."""
        given = (self.nodes[name.split(":")[0]] for name in node.input if name[0] != "^")
        arguments = {}
        for parameter in self.definition(node.op).input_arg:
            count = node.attr[parameter.number_attr].i if parameter.number_attr else 1
            if parameter.type_list_attr:
                count = len(node.attr[parameter.type_list_attr].list.type)
            arguments[parameter.name] = [next(given) for _ in range(count)]
        return arguments

    def sources(self, node: NodeDef) -> Iterator[NodeDef]:
        """The datasets that `node` reads, including any packed in a tensor."""
        for feeds in self.arguments(node).values():
            for feed in feeds:
                if _is_dataset(feed):
                    yield feed
                else:
                    yield from self.sources(feed)

    def settings(self, node: NodeDef) -> dict[str, Any]:
        """The node's attributes and small constant arguments."""
        settings = {name: _attribute(value) for name, value in node.attr.items()}
        for name, feeds in self.arguments(node).items():
            if not feeds or feeds[0].op != "Const":
                continue
            tensor = feeds[0].attr["value"].tensor
            if name == "filenames":
                paths = self.values(feeds[0])
                settings["paths"], settings["length"] = paths, len(paths)
            elif name == "components":
                is_sliced = node.op == "TensorSliceDataset"
                settings["length"] = tensor.tensor_shape.dim[0].size if is_sliced else 0
            elif tensor.dtype in (tf.int64, tf.int32, tf.bool, tf.string):
                is_scalar = not tensor.tensor_shape.dim
                if is_scalar or name == "batch_sizes":
                    settings[name] = self.values(feeds[0])[0]
        return settings

    def values(self, constant: NodeDef) -> list:
        return np.ravel(self.run(constant, {})).tolist()

    def stage(self, node: NodeDef, built: tf.data.Dataset | None) -> Stage:
        """The stage at `node`. `built`, its Python object, alone knows an element's structure."""
        # Some datasets only wrap another, and have no node of their own.
        built = getattr(built, "_impl", getattr(built, "_dataset", built))
        below = built._inputs() if isinstance(built, tf.data.Dataset) else []
        if len(below) == 1 and to_variant(below[0]) is to_variant(built):
            return self.stage(node, below[0])
        feeds = list(self.sources(node))
        below = [*below, *[None] * len(feeds)]  # a node may have no Python object
        args = self.settings(node)
        kind, spec = _kind(node.op), _element_spec(built, args)
        inputs = tuple(map(self.stage, feeds, below))
        make = partial(self.make, node, spec, _SERIAL.get(kind))
        stage = Stage(kind, node.name, inputs, spec, make, args)
        called = [v.func.name for _, v in sorted(node.attr.items()) if v.HasField("func")]
        wrappers = built._functions() if isinstance(built, tf.data.Dataset) else []
        function = wrappers[0]._func if len(wrappers) == 1 else None
        if called:
            stage.code, stage.hazard = summarise(called, self.library, function)
        if "DataService" in node.op:
            stage.hazard = "reading it would start a job on the tf.data service"
        for handle in self.arguments(node).get("seed_generator", []):
            stage.seed_source = handle.attr["value"].tensor.resource_handle_val[0].name
        return _as_written(stage)

    def make(
        self,
        node: NodeDef,
        spec: Specs,
        serial_op: str | None,
        given: Mapping[Stage, tf.data.Dataset],
        serial: bool = False,
        arithmetic: Arithmetic | None = None,
        **changes: int | bytes,
    ) -> tf.data.Dataset:
        """A copy of one stage that reads the `given` datasets in place of those stages.

        With `arithmetic`, the stage calls that variant of its function: see `saturation`.
        `changes` replace constant arguments, such as `seed` or `filenames`.
        """
        if arithmetic:
            node = copy.deepcopy(node)
            function = node.attr["f"].func
            function.name = register_variant(with_callees(function.name, self.library), arithmetic)
        made = {stage.node: to_variant(dataset) for stage, dataset in given.items()}
        op = serial_op if serial and "Parallel" in node.op else None
        with tf.device("CPU"):
            return wrap(self.run(node, made, op, **changes), spec, *given.values())

    def run(
        self,
        node: NodeDef,
        made: dict[str, tf.Tensor],
        op: str | None = None,
        /,
        **changes: int | bytes,
    ) -> tf.Tensor:
        """Run a node, as another `op` if one is named, after the nodes that it needs.

        `made` has the output of each node that has run already, and is added to.
        """
        if node.name in made:
            return made[node.name]
        if node.op == "Const":
            if node.name not in self.constants:
                tensor = node.attr["value"].tensor
                self.constants[node.name] = tf.io.parse_tensor(
                    tensor.SerializeToString(), tensor.dtype
                )
            return self.constants[node.name]
        for name in node.input:
            if name[0] == "^":  # a node that must run first, such as one that fills a table
                self.run(self.nodes[name[1:]], made)
        definition = self.definition(op or _TABLES.get(node.op, node.op))
        arguments, inputs = self.arguments(node), []
        for parameter in definition.input_arg:
            name = parameter.name
            if name in changes:
                inputs.append(tf.constant(changes[name], arguments[name][0].attr["dtype"].type))
            elif name in _FRESH and _is_dataset(node):
                inputs.append(getattr(tf.raw_ops, _FRESH[name])())
            elif name == "filename" and node.op.startswith("Cache"):
                inputs.append(tf.constant(""))
            else:
                inputs += [self.run(feed, made) for feed in arguments[name]]
        attributes: tuple[object, ...] = ()  # names and values by turns
        for attribute in definition.attr:
            if attribute.name in node.attr:
                attributes += attribute.name, _attribute(node.attr[attribute.name])
        outputs = self.execute(
            definition.name, len(definition.output_arg), inputs, attributes, self.context()
        )
        made[node.name] = outputs[0] if outputs else None
        return made[node.name]


def _as_written(stage: Stage) -> Stage:
    """Rejoin the several nodes that TensorFlow makes of one call, such as `enumerate`.

    Each branch knows a call by the nodes, or the names of TensorFlow's own functions, that it is
    built from. It gives the last node the call's name, and drops the others from its inputs.
    """
    kind, code = stage.kind, stage.code
    previous = stage.previous if stage.inputs else stage
    reader = next((name for op, name in _READERS.items() if code.has(op)), "")
    if loaded := _LOADED.search(stage.args.get("metadata", b"")):
        source = next((s.seed_source for s in stage.walk() if s.seed_source), "")
        whole = Stage("kit.load", stage.node, (), stage.spec, stage.make, seed_source=source)
        whole.inner, whole.args = stage, {"loaded_batch_size": int(loaded["batch_size"]) or None}
        return whole
    if kind in _READERS.values():
        stage.args.pop("buffer_size", None)
        stage.code = FunctionSummary(
            ops=frozenset(op for op, name in _READERS.items() if name == kind)
        )
    elif kind == "from_tensor_slices" and stage.args.get("is_files"):
        stage.kind = "list_files"
    elif kind == "range" and stage.args["stop"] == tf.int64.max:
        stage.kind = "counter"
    elif kind == "scan" and previous.kind == "repeat" and previous.previous.kind == "from_tensors":
        if previous.is_infinite_itself and code.name == "lambda" and code.ops == {"AddV2"}:
            stage.kind, stage.inputs, stage.code = "counter", (), FunctionSummary()
    elif kind == "zip" and previous.args.get("replicate_on_split") and len(stage.inputs) == 2:
        stage.kind, stage.inputs = "enumerate", stage.inputs[1:]
    elif kind == "map" and previous.kind == "snapshot" and previous.previous.kind == "enumerate":
        stage.kind, stage.code = "snapshot", FunctionSummary()
        stage.inputs = previous.previous.inputs
    elif kind in ("unbatch", "rebatch") and previous.code.name == "normalize":
        stage.inputs = previous.inputs
    elif kind == "choose_from_datasets" and previous.code.name.startswith("select_dataset"):
        stage.kind, stage.inputs = "sample_from_datasets", stage.inputs[1:]
    elif code.name == "flat_map_fn" and "GeneratorDataset" in code.ops:
        stage.kind, stage.inputs = "from_generator", ()
        stage.code = FunctionSummary(ops=code.ops, uses_up=code.uses_up)
    elif kind in EXPANDS and not code.ops and previous.kind == "map" and previous.code.reads_files:
        # The map opens each file, and this stage only reads what it opened.
        stage.inputs, stage.code = previous.inputs, previous.code
    elif code.name == "read_one_file" and reader:
        stage.kind, stage.code = reader, FunctionSummary(ops=code.ops)
        if previous.kind in ("list_files", "from_tensor_slices"):
            stage.files, stage.inputs = previous, ()
    return stage
