"""A pipeline as plain data: a tree of stages, named as their author wrote them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import tensorflow as tf

from ..elements import named
from ..elements.values import SECOND_PART
from ..errors import counted
from ..names import label_names

Specs: TypeAlias = Any  # the spec of an element: a tf.TypeSpec, or tuples and dicts of them
# How a function draws random numbers: anew each time, from a seed that restarts with each iterator,
# from seeds that it is given, or not at all.
Randomness = Literal["fresh", "seeded", "stateless", ""]

BATCHES = {"batch", "padded_batch", "ragged_batch", "map_and_batch", "dense_to_sparse_batch"}
CACHES = {"cache", "snapshot"}
SHUFFLES = {"shuffle", "shuffle_and_repeat", "global_shuffle"}
EXPANDS = {"flat_map", "interleave"}
SAMPLERS = {"sample_from_datasets", "choose_from_datasets"}
# These hand on every element untouched and in order.
PASS_THROUGH = {"prefetch", "with_options", "assert_cardinality", "assert_next", "assert_prev"}
TEXT = tf.TensorSpec([], tf.string)
_SIZES = "buffer_size", "count", "batch_size", "batch_sizes", "size", "num_shards", "index"
_MOST_DESCRIBED = 4  # parts of a tuple or a dict
_NO_GLOBAL_SEED = 87654321  # what TensorFlow pairs with `seed=` until tf.random.set_seed is called


@dataclass(frozen=True)
class FunctionSummary:
    """What is known of the function that a stage calls."""

    name: str = ""
    ops: frozenset[str] = frozenset()
    random: Randomness = ""
    augments: bool = False  # it combines its input with random numbers, and not only as their seed
    uses_first: bool = False  # it looks at the first tensor of an element
    is_infinite: bool = False  # it returns a dataset that repeats for ever
    python_draw: str = ""  # a call for Python random numbers, which ran once, at tracing
    blended: frozenset[int] = frozenset()  # the flattened outputs that it interpolates
    may_wrap: bool = False  # it computes with integers of 8 or 16 bits
    uses_up: str = ""  # the name of an iterator from outside, which its generator reads

    @property
    def python(self) -> bool:
        """Whether it calls back into Python, as `tf.numpy_function` does."""
        return any("PyFunc" in op for op in self.ops)

    @property
    def draws_gaussian_noise(self) -> bool:
        return any("Normal" in op for op in self.ops)

    @property
    def reads_files(self) -> bool:
        return self.has("TFRecordDataset", "TextLineDataset", "CSVDataset", "FixedLengthRecord")

    def has(self, *prefixes: str) -> bool:
        """Whether it uses an op whose name begins in one of these ways."""
        return any(op.startswith(prefixes) for op in self.ops)


@dataclass(eq=False, repr=False)
class Stage:
    """One call in a pipeline. `make` builds a private copy of it; `read_stages` supplies that."""

    kind: str  # the method or class that was called, such as "map" or "TFRecordDataset"
    node: str  # its name in TensorFlow's graph
    inputs: tuple["Stage", ...]
    spec: Specs  # of the elements that it yields
    make: Callable[..., tf.data.Dataset]
    args: dict[str, Any] = field(default_factory=dict)
    code: FunctionSummary = FunctionSummary()
    files: "Stage | None" = None  # the file names that were given straight to a reader
    seed_source: str = ""  # the name of its seed generator, which other stages may share
    hazard: str = ""  # why reading even a copy would disturb the original
    inner: "Stage | None" = None  # of `kit.load`: the last of the stages that it stands for
    number: int = 0  # its place in `walk`, from 1
    in_validation: bool = False
    next_stage: "Stage | None" = None

    def __repr__(self) -> str:
        return f"stage {self.number}, {self.label}"

    @property
    def of_set(self) -> str:
        """What a message adds to this stage's number, to say which pipeline it is in."""
        return " of the validation set" if self.in_validation else ""

    @property
    def set_name(self) -> str:
        """What a message calls the pipeline that this stage is in."""
        return "the validation set" if self.in_validation else "the dataset"

    @property
    def previous(self) -> "Stage":
        """The stage that feeds this one, or the first of several."""
        return self.inputs[0]

    @cached_property
    def part_specs(self) -> dict[str, tf.TypeSpec]:
        """The spec of each part of an element, by the name that `named` gives it."""
        return named(self.spec)

    @property
    def dense_specs(self) -> dict[str, tf.TensorSpec]:
        """The same for the parts that are ordinary tensors, and not ragged or sparse."""
        return {
            name: spec for name, spec in self.part_specs.items() if isinstance(spec, tf.TensorSpec)
        }

    @property
    def yields_tuples(self) -> bool:
        """Whether its elements are tuples such as (inputs, label), and not named ones."""
        return type(self.spec) is tuple

    def walk(self) -> Iterator["Stage"]:
        """Everything that feeds this stage, sources first, and then the stage itself."""
        for stage in self.inputs:
            yield from stage.walk()
        yield self

    def uses(self, *prefixes: str) -> bool:
        """Whether this stage or an earlier one has an op whose name begins in one of these ways."""
        return any(stage.code.has(*prefixes) for stage in self.walk())

    def trunk(self) -> Iterator["Stage"]:
        """This stage and those before it, as far back as a source or a junction."""
        yield self
        if len(self.inputs) == 1:
            yield from self.previous.trunk()

    def lineage(self) -> Iterator["Stage"]:
        """Like `trunk`, but going on through a zip whose other branches only supply seeds."""
        yield self
        if len(self.data_inputs) == 1:
            yield from self.data_inputs[0].lineage()

    def after(self, earlier: "Stage") -> list["Stage"]:
        """The stages that an element passes between `earlier` and here, this one included."""
        passed = [earlier]
        while passed[-1] is not self and passed[-1].next_stage:
            passed.append(passed[-1].next_stage)
        return passed[1:] if passed[-1] is self else []

    @property
    def reshuffles(self) -> bool:
        """Whether this stage gives another order on each pass."""
        if self.inner:
            return any(stage.reshuffles for stage in self.inner.walk())
        if self.kind == "flat_map" and self.previous.supplies_seeds:  # a reader given a new seed
            return any(s.args.get("rerandomize_each_iteration") for s in self.previous.walk())
        return self.kind in SHUFFLES and self.args.get("reshuffle_each_iteration", True)

    @property
    def shuffles_records(self) -> bool:
        """Whether it reshuffles single records, and not whole batches."""
        return self.reshuffles and (not self.batched or self.inner is not None)

    def shuffles_files(self, last: "Stage") -> bool:
        """Whether this shuffle moves file names, each of which becomes many records by `last`."""
        return self.spec == TEXT and any(stage.expands for stage in last.after(self))

    @property
    def label_part(self) -> str:
        """Which part is the label: the second of a pair or triple, or one named like a label."""
        if SECOND_PART in self.dense_specs and len(self.spec) <= 3:
            return SECOND_PART
        return next(iter(label_names(self.dense_specs)), "")

    @property
    def seeded(self) -> bool:
        return bool(self.args.get("seed") or self.args.get("seed2"))

    @property
    def parallel_calls(self) -> int:
        """How many calls run at once; -1 is AUTOTUNE."""
        # The old parallel_interleave runs as many calls as its cycle is long.
        legacy = "buffer_output_elements" in self.args and "num_parallel_calls" not in self.args
        return self.args.get("cycle_length" if legacy else "num_parallel_calls", 1)

    @property
    def makes_batches(self) -> bool:
        """Whether this stage gathers elements into batches."""
        bucketed = self.kind == "group_by_window" and self.code.has("Batch", "PaddedBatch")
        return self.kind in BATCHES or bucketed

    @property
    def batched(self) -> bool:
        return self.batch_axes > 0

    def record_shape(self, part: tf.TensorSpec) -> tf.TensorShape:
        """The shape of a part of this stage's elements in one record, without any batch axis."""
        return part.shape[1:] if self.batched else part.shape

    @property
    def batch_axes(self) -> int:
        """How many times the elements have been batched, and not unbatched."""
        if self.inner:
            return 1 if self.batch_size else 0
        if self.kind in EXPANDS:  # batches of a window are examples; those of a file are not
            keeps_batches = self.code.has("Batch") and not self.code.has("Unbatch")
            return int(keeps_batches and self.code.reads_files)
        axes = min((stage.batch_axes for stage in self.data_inputs), default=0)
        if self.kind == "rebatch":
            return max(axes, 1)
        if self.kind == "unbatch":
            return max(axes - 1, 0)
        return axes + 1 if self.makes_batches else axes

    @property
    def batch_size(self) -> int | None:
        """The most records in one of this stage's batches, if that is a constant."""
        for stage in self.lineage():
            if stage.inner:
                return stage.args["loaded_batch_size"]
            groups = stage.makes_batches or stage.kind == "rebatch"
            if groups and stage.batch_axes == self.batch_axes:
                return stage.args.get("batch_size", stage.args.get("batch_sizes"))
        return None

    @property
    def data_inputs(self) -> tuple["Stage", ...]:
        """The inputs that bring records, as opposed to seeds."""
        return tuple(stage for stage in self.inputs if not stage.supplies_seeds) or self.inputs

    @property
    def without_seeds(self) -> "Stage":
        """The stage that has the records, if this one only pairs them with seeds; else itself."""
        adds_seeds = self.kind in ("zip", "enumerate") and len(self.data_inputs) == 1
        return self.data_inputs[0] if adds_seeds else self

    @property
    def expands(self) -> bool:
        """Whether it makes many elements of one, as `flat_map` and the readers of files do."""
        return self.kind in EXPANDS or self.kind.endswith("Dataset")

    @property
    def supplies_seeds(self) -> bool:
        """Whether all that comes out is made from a counter or a random stream."""
        if self.kind in EXPANDS or not self.inputs:
            return self.kind in ("counter", "random")
        return all(stage.supplies_seeds for stage in self.inputs)

    @property
    def is_limited_take(self) -> bool:
        """Whether this is a `take` with a limit, unlike `take(-1)`."""
        return self.kind == "take" and self.args["count"] >= 0

    @property
    def is_infinite_itself(self) -> bool:
        """Whether this stage never ends, even on input that does."""
        if self.kind in ("repeat", "shuffle_and_repeat"):
            return self.args.get("count", 0) < 0
        if self.kind in EXPANDS:
            return self.code.is_infinite
        return self.kind in ("counter", "random")

    @property
    def is_infinite(self) -> bool:
        """Whether its output never ends, because of this stage or an earlier one."""
        if self.kind == "take_while" or self.is_limited_take:
            return False
        if self.is_infinite_itself:
            return True
        if self.kind in ("zip", "choose_from_datasets") or self.args.get("stop_on_empty_dataset"):
            return all(stage.is_infinite for stage in self.inputs)  # it ends when any input does
        return any(stage.is_infinite for stage in self.inputs)

    @property
    def label(self) -> str:
        """The call, with the arguments that matter."""
        shown = [self.code.name] if self.code.name and not self.files else []
        shown += [*self._shown_sizes(), *self._shown_options()]
        return f"{self.kind}({', '.join(shown)})"

    def _shown_sizes(self) -> Iterator[str]:
        """The arguments that are written without a keyword."""
        args = self.args
        if count := (self.files or self).args.get("length"):
            counts_files = self.kind == "list_files" or self.kind.endswith("Dataset")
            yield counted(count, "file" if counts_files else "row")
        if self.kind == "range":
            if args["start"] != 0 or args["step"] != 1:
                yield str(args["start"])
            yield str(args["stop"])
            if args["step"] != 1:
                yield str(args["step"])
        if self.kind == "prefetch" and args["buffer_size"] < 0:
            yield "AUTOTUNE"
        elif not (self.kind == "repeat" and self.is_infinite_itself):
            yield from (str(args[name]) for name in _SIZES if name in args)

    def _shown_options(self) -> Iterator[str]:
        """The keyword arguments that differ from their defaults."""
        args = self.args
        if self.kind == "window":
            defaults = {"shift": args["size"], "stride": 1}
            yield from (f"{name}={args[name]}" for name in defaults if args[name] != defaults[name])
        if self.kind in SHUFFLES | {"random"} and self.seeded:
            yield f"seed={args['seed2']}" if args["seed"] == _NO_GLOBAL_SEED else "seeded"
        if self.kind in SHUFFLES and not self.reshuffles:
            yield "reshuffle_each_iteration=False"
        if self.kind == "interleave" and args["cycle_length"] > 0:
            yield f"cycle_length={args['cycle_length']}"
        if args.get("block_length", 1) != 1:
            yield f"block_length={args['block_length']}"
        if self.parallel_calls != 1:
            name = "num_parallel_reads" if self.kind.endswith("Dataset") else "num_parallel_calls"
            yield f"{name}={'AUTOTUNE' if self.parallel_calls < 0 else self.parallel_calls}"
        if args.get("deterministic") == b"false":
            yield "deterministic=False"
        for flag in "drop_remainder", "rerandomize_each_iteration":
            if args.get(flag):
                yield f"{flag}=True"
        if self.kind == "cache" and args.get("filename"):
            yield "to a file"


def first_of(stages: Iterable[Stage], *kinds: str) -> Stage | None:
    """The first stage that is of one of these kinds, if any is."""
    return next((stage for stage in stages if stage.kind in kinds), None)


def describe_spec(spec: Specs) -> str:
    """An element spec on one line, such as `(float32[?, 28, 28], int64[?])`."""
    if isinstance(spec, dict):
        entries = [f"{key}: {describe_spec(part)}" for key, part in spec.items()]
        return "{" + _first_few(entries) + "}"
    if isinstance(spec, tuple):
        return "(" + _first_few([describe_spec(part) for part in spec]) + ")"
    if isinstance(spec, tf.data.DatasetSpec):
        return f"dataset of {describe_spec(spec.element_spec)}"
    if not isinstance(spec, tf.TensorSpec | tf.RaggedTensorSpec | tf.SparseTensorSpec):
        return type(spec).__name__.removesuffix("Spec")
    form = type(spec).__name__.removesuffix("TensorSpec").lower()  # "ragged", "sparse" or ""
    if spec.shape.rank is None:
        sizes = "..."
    else:
        sizes = ", ".join("?" if size is None else str(size) for size in spec.shape)
    shape = f"[{sizes}]" if sizes else ""
    return f"{form} {spec.dtype.name}{shape}".strip()


def _first_few(parts: list[str]) -> str:
    if len(parts) > _MOST_DESCRIBED:
        parts = [*parts[:_MOST_DESCRIBED], f"and {len(parts) - _MOST_DESCRIBED} more"]
    return ", ".join(parts)
