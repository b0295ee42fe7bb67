"""Try a model on the first batch of a set, one step at a time, and keep what each step raises."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import tensorflow as tf

from ..course.why import why
from ..elements import named
from ..elements.values import Tensors
from ..errors import without_noise
from ..pipelines.stages import Stage
from ..pipelines.understudy import Understudy
from .contents import Contents
from .heads import Head, heads_of
from .layout import hides_batches
from .parts import Role, changed, role_of

Step = Callable[[Tensors], object]
_OUTSIDE = re.compile(
    r"(?P<index>-?\d+) (?:is not in|which is outside the valid range of) \[0, (?P<size>\d+)\)"
)


@dataclass
class ModelTrial:
    """Each step is taken once, when a rule first asks, and only if those before it passed."""

    model: Understudy
    contents: Contents

    @property
    def last(self) -> Stage:
        return self.contents.stage

    @property
    def batch(self) -> Tensors:
        return self.contents.first

    @cached_property
    def input_error(self) -> Exception | None:
        """What the model raises for the inputs."""
        return error_of(self.model.forward, self.batch)

    @cached_property
    def label_error(self) -> Exception | None:
        """What the loss or a metric raises."""
        return None if self.input_error else error_of(self.model.score, self.batch)

    @property
    def loss_error(self) -> Exception | None:
        """What stops the loss from being computed: the inputs or the labels."""
        return self.input_error or self.label_error

    @cached_property
    def fit_error(self) -> Exception | None:
        """What `fit` raises besides, as it traces the step and may compile it with XLA."""
        if self.loss_error:
            return None
        try:
            self.model.try_step(self.batch)
        except Exception as error:  # whatever a layer raises here, it would raise in the real `fit`
            return error
        return None

    @cached_property
    def spec_error(self) -> Exception | None:
        """What `fit` raises only because the dataset's spec lacks the rank of some part."""
        if self.loss_error or self.fit_error:
            return None
        if all(spec.shape.rank is not None for spec in self.last.dense_specs.values()):
            return None
        return error_of(partial(self.model.try_spec, spec=self.last.spec), self.batch)

    @cached_property
    def heads(self) -> list[Head]:
        if self.loss_error:
            return []
        return list(heads_of(self.model, self.batch))

    @property
    def lacks_batch_axis(self) -> bool:
        has_scalars = any(part.shape.rank == 0 for part in named(self.batch).values())
        return not self.last.batched and (has_scalars or not hides_batches(self.last))

    def index_outside(self, role: Role) -> tuple[str, int] | None:
        """An input past an Embedding's rows, or a label past the units: its name, and that limit.

        Such a value may be anywhere in the data, so the batch is filled with each part's highest
        value, and then with its lowest.
        """
        step = self.model.score if role == "label" else self.model.forward
        keyword = "label" if role == "label" else "Embedding"
        dense = {name for name, part in named(self.batch).items() if isinstance(part, tf.Tensor)}
        parts = {name: part for name, part in self.contents.parts.items() if name in dense}
        highest = {name: part.high for name, part in parts.items() if part.high % 1 == 0}
        lowest = {name: part.low for name, part in parts.items() if part.low % 1 == 0}
        for values in highest, lowest:
            fills = {name: partial(filled, value) for name, value in values.items()}
            message = str(error_of(step, changed(self.batch, fills)))
            if keyword not in message or not (match := _OUTSIDE.search(message)):
                continue
            for name, value in values.items():
                if value == int(match["index"]) and role_of(self.last, name) in (role, None):
                    return name, int(match["size"])
        return None


def error_of(step: Step, batch: Tensors) -> Exception | None:
    try:
        with tf.device("CPU"):  # a GPU takes an index that is out of range in silence
            step(batch)
    except Exception as error:  # whatever a layer raises here, it would raise in `fit`
        if why(error).name == "no-vocabulary":
            raise  # not the data's fault: an unbuilt model was copied, and lost its vocabulary
        return error
    return None


def keras_says(error: Exception) -> str:
    """A sentence that quotes an error. Keras puts the words that matter in bold."""
    bold = re.search(r"\x1b\[1m(.*?)\x1b\[0m", str(error), re.S)
    words = without_noise((bold[1] if bold else str(error)).split("<tf.Tensor")[0])
    return f"Keras says: {textwrap.shorten(words, 300)}"


def filled(value: float, part: tf.Tensor) -> tf.Tensor:
    """A tensor like `part` that holds only `value`."""
    return tf.cast(tf.fill(part.shape, np.float64(value)), part.dtype)
