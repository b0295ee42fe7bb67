"""A pipeline as plain data: a tree of stages, named as their author wrote them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from ..errors import counted

BATCHES = {"batch", "padded_batch", "ragged_batch", "map_and_batch", "dense_to_sparse_batch"}
CACHES = {"cache", "snapshot"}
SHUFFLES = {"shuffle", "shuffle_and_repeat", "global_shuffle"}
EXPANDS = {"flat_map", "interleave"}
# These hand on every element untouched and in order.
PASSES = {"prefetch", "with_options", "assert_cardinality", "assert_next", "assert_prev"}
_SIZES = "buffer_size", "count", "batch_size", "batch_sizes", "size", "num_shards", "index"
_NO_GLOBAL_SEED = 87654321  # what TensorFlow pairs with `seed=` until tf.random.set_seed is called


@dataclass(frozen=True)
class Code:
    """What is known of the function that a stage calls."""

    name: str = ""
    ops: frozenset[str] = frozenset()
    random: str = ""  # "fresh", "seeded" (restarts with each iterator), "stateless" or ""
    augments: bool = False  # random numbers are mixed into its input, not just drawn from it
    uses_first: bool = False  # it looks at the first tensor of an element
    endless: bool = False  # it returns a dataset that repeats for ever
    baked: str = ""  # a call for Python random numbers, which ran once, at tracing
    blended: frozenset[int] = frozenset()  # the flattened outputs that it interpolates

    @property
    def python(self) -> bool:
        return any("PyFunc" in op for op in self.ops)

    @property
    def reads_files(self) -> bool:
        return self.has("TFRecordDataset", "TextLineDataset", "CSVDataset", "FixedLengthRecord")

    def has(self, *prefixes: str) -> bool:
        return any(op.startswith(prefixes) for op in self.ops)


@dataclass(eq=False, repr=False)
class Stage:
    """One call in a pipeline. `make` builds a private copy of it; `graph.read` supplies that."""

    kind: str
    node: str
    inputs: tuple["Stage", ...]
    spec: Any
    make: Callable[..., tf.data.Dataset]
    args: dict[str, Any] = field(default_factory=dict)
    code: Code = Code()
    files: "Stage | None" = None  # the file names that were given straight to a reader
    state: str = ""  # stages with the same state draw from one seed generator
    hazard: str = ""  # why reading even a copy would disturb the original
    number: int = 0
    in_validation: bool = False
    reader: "Stage | None" = None  # the stage that comes next

    def __repr__(self) -> str:
        return f"stage {self.number}, {self.label}"

    def walk(self) -> Iterator["Stage"]:
        """Everything that feeds this stage, sources first, and then the stage itself."""
        for stage in self.inputs:
            yield from stage.walk()
        yield self

    def trunk(self) -> Iterator["Stage"]:
        """This stage and those before it, as far back as a source or a junction."""
        yield self
        if len(self.inputs) == 1:
            yield from self.inputs[0].trunk()

    def lineage(self) -> Iterator["Stage"]:
        """Like `trunk`, but going on through a zip whose other branches only supply seeds."""
        yield self
        if len(self.data_inputs) == 1:
            yield from self.data_inputs[0].lineage()

    def after(self, earlier: "Stage") -> list["Stage"]:
        """The stages that an element passes between `earlier` and here, this one included."""
        passed = [earlier]
        while passed[-1] is not self and passed[-1].reader:
            passed.append(passed[-1].reader)
        return passed[1:] if passed[-1] is self else []

    @property
    def reshuffles(self) -> bool:
        if self.kind == "flat_map" and self.inputs[0].supplies_seeds:  # a reader given a new seed
            return any(s.args.get("rerandomize_each_iteration") for s in self.inputs[0].walk())
        return self.kind in SHUFFLES and self.args.get("reshuffle_each_iteration", True)

    @property
    def seeded(self) -> bool:
        return bool(self.args.get("seed") or self.args.get("seed2"))

    @property
    def lanes(self) -> int:
        """How many calls run at once; -1 is AUTOTUNE."""
        legacy = "buffer_output_elements" in self.args and "num_parallel_calls" not in self.args
        return self.args.get("cycle_length" if legacy else "num_parallel_calls", 1)

    @property
    def groups(self) -> bool:
        """Whether this stage gathers elements into batches."""
        bucketed = self.kind == "group_by_window" and self.code.has("Batch", "PaddedBatch")
        return self.kind in BATCHES or bucketed

    @property
    def batched(self) -> bool:
        return self.batch_axes > 0

    @property
    def batch_axes(self) -> int:
        """How many times the elements have been batched, and not unbatched."""
        if self.kind in EXPANDS:  # batches of a window are examples; those of a file are not
            return int(self.code.has("Batch") and self.code.reads_files)
        axes = min((stage.batch_axes for stage in self.data_inputs), default=0)
        if self.kind == "rebatch":
            return max(axes, 1)
        return max(axes - 1, 0) if self.kind == "unbatch" else axes + self.groups

    @property
    def batch_size(self) -> int | None:
        """The most records in one of this stage's batches, if that is a constant."""
        for stage in self.lineage():
            if (stage.groups or stage.kind == "rebatch") and stage.batch_axes == self.batch_axes:
                return stage.args.get("batch_size", stage.args.get("batch_sizes"))
        return None

    @property
    def data_inputs(self) -> tuple["Stage", ...]:
        return tuple(stage for stage in self.inputs if not stage.supplies_seeds) or self.inputs

    @property
    def supplies_seeds(self) -> bool:
        """Whether all that comes out is made from a counter or a random stream."""
        if self.kind in EXPANDS or not self.inputs:
            return self.kind in ("counter", "random")
        return all(stage.supplies_seeds for stage in self.inputs)

    @property
    def forever(self) -> bool:
        """Whether this stage never ends, even on input that does."""
        if self.kind in ("repeat", "shuffle_and_repeat"):
            return self.args.get("count", 0) < 0
        return self.kind in ("counter", "random") or (self.kind in EXPANDS and self.code.endless)

    @property
    def endless(self) -> bool:
        if self.kind == "take_while" or (self.kind == "take" and self.args["count"] >= 0):
            return False
        stops_early = self.kind == "zip" or self.args.get("stop_on_empty_dataset")
        if self.kind == "choose_from_datasets":
            return self.inputs[0].endless and all(s.endless for s in self.inputs[1:])
        return self.forever or (all if stops_early else any)(s.endless for s in self.inputs)

    @property
    def label(self) -> str:
        """The call, with the arguments that matter."""
        args = self.args
        shown = [self.code.name] if self.code.name and not self.files else []
        if count := (self.files or self).args.get("length"):
            names = self.kind == "list_files" or self.kind.endswith("Dataset")
            shown.append(counted(count, "file" if names else "row"))
        if self.kind == "range":
            bounds = [args["start"], args["stop"], args["step"]]
            shown += map(str, bounds if bounds[2] != 1 else bounds[not bounds[0] : 2])
        if self.kind == "prefetch" and args["buffer_size"] < 0:
            shown.append("AUTOTUNE")
        elif not (self.kind == "repeat" and self.forever):
            shown += [str(args[name]) for name in _SIZES if name in args]
        if self.kind == "window":
            defaults = {"shift": args["size"], "stride": 1}
            shown += [f"{name}={args[name]}" for name in defaults if args[name] != defaults[name]]
        if self.kind in SHUFFLES | {"random"} and self.seeded:
            shown.append(f"seed={args['seed2']}" if args["seed"] == _NO_GLOBAL_SEED else "seeded")
        if self.kind in SHUFFLES and not self.reshuffles:
            shown.append("reshuffle_each_iteration=False")
        if self.kind == "interleave" and args["cycle_length"] > 0:
            shown.append(f"cycle_length={args['cycle_length']}")
        if args.get("block_length", 1) != 1:
            shown.append(f"block_length={args['block_length']}")
        if self.lanes != 1:
            name = "num_parallel_reads" if self.kind.endswith("Dataset") else "num_parallel_calls"
            shown.append(f"{name}={'AUTOTUNE' if self.lanes < 0 else self.lanes}")
        if args.get("deterministic") == b"false":
            shown.append("deterministic=False")
        flags = ("drop_remainder", "rerandomize_each_iteration")
        shown += [f"{name}=True" for name in flags if args.get(name)]
        if self.kind == "cache" and args.get("filename"):
            shown.append("to a file")
        return f"{self.kind}({', '.join(shown)})"


def describe(spec: Any) -> str:
    """An element spec on one line, such as `(float32[?, 28, 28], int64[?])`."""
    if isinstance(spec, dict | tuple):
        if isinstance(spec, dict):
            parts, ends = [f"{key}: {describe(part)}" for key, part in spec.items()], "{}"
        else:
            parts, ends = [describe(part) for part in spec], "()"
        parts[4:] = [f"and {len(parts) - 4} more"] if parts[4:] else []
        return ends[0] + ", ".join(parts) + ends[1]
    if isinstance(spec, tf.data.DatasetSpec):
        return f"dataset of {describe(spec.element_spec)}"
    if not isinstance(spec, tf.TensorSpec | tf.RaggedTensorSpec | tf.SparseTensorSpec):
        return type(spec).__name__.removesuffix("Spec")
    form = type(spec).__name__.removesuffix("TensorSpec").lower()
    sizes = ["..."] if spec.shape.rank is None else ["?" if n is None else n for n in spec.shape]
    shape = f"[{', '.join(map(str, sizes))}]" if sizes else ""
    return f"{form} {spec.dtype.name}{shape}".strip()
