"""Find out what each output of a model can be, and what its loss takes, by computing with them.

No name of an activation or a loss is read, so the user's own are judged like Keras's.
"""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ..elements.values import SECOND_PART, Tensors
from ..pipelines.understudy import Understudy, inputs_of
from .parts import without_last_1

LARGE_BIAS = 100.0  # which drives any activation to its limit
ROUNDING = 0.01  # by which a loss or a probability may miss its exact value


@dataclass
class Head:
    """One output of a model on one batch, with the label and the loss that Keras pairs it with."""

    label_name: str  # its part of the batch
    label: tf.Tensor
    prediction: np.ndarray
    extremes: np.ndarray  # the predictions with a very low and a very high bias
    scorer: keras.Model  # compiled with this output's loss alone

    # What the model can give

    @property
    def leaves_0_to_1(self) -> bool:
        values = np.concatenate([self.prediction.ravel(), self.extremes.ravel()])
        return bool(np.any(values < -ROUNDING) or np.any(values > 1 + ROUNDING))

    @property
    def gives_probabilities(self) -> bool:
        # A last layer with no bias and no activation gives only zeros in the extremes.
        return not self.leaves_0_to_1 and bool(self.extremes.max() > 0)

    @property
    def has_one_unit(self) -> bool:
        return self.prediction.ndim == 1 or self.prediction.shape[-1] == 1

    @property
    def is_always_one(self) -> bool:
        return np.allclose(self.prediction, 1) and np.allclose(self.extremes, 1)

    # What the loss takes

    def loss(self, label: tf.Tensor | np.ndarray | float, prediction: np.ndarray | float) -> float:
        """The loss, or NaN if it refuses these. A single number stands for an array of it."""
        try:
            with warnings.catch_warnings(action="ignore"), tf.device("CPU"):
                predictions = tf.constant(self._in_shape(prediction))
                labels = label if label is self.label else tf.constant(self._in_shape(label))
                return float(tf.reduce_mean(self.scorer.compute_loss(None, labels, predictions)))
        except Exception:  # the user's own loss may check its arguments in any way
            return math.nan

    def _in_shape(self, values: np.ndarray | float) -> np.ndarray:
        return np.broadcast_to(values, self.prediction.shape).astype(np.float32)

    @cached_property
    def dense_label(self) -> np.ndarray | None:
        """The label in the prediction's shape, if it has a number for each of its entries."""
        shape = tf.TensorShape(self.prediction.shape)
        if self.label.dtype == tf.string or without_last_1(self.label.shape) != without_last_1(
            shape
        ):
            return None
        return tf.cast(self.label, tf.float32).numpy().reshape(self.prediction.shape)

    @cached_property
    def _random_half(self) -> np.ndarray:
        """True for about half of the prediction's entries, and always for the first."""
        is_chosen = np.random.default_rng(0).random(self.prediction.shape) < 0.5
        is_chosen.flat[0] = True
        return is_chosen

    @property
    def loss_takes_probabilities(self) -> bool:
        return self._takes_logarithms() or self._rewards_overshooting()

    def _takes_logarithms(self) -> bool:
        """Whether the loss soars as a wrong prediction nears 0 or 1, as a cross-entropy does."""

        def loss_near_0_and_1(distance: float) -> float:
            guess = np.where(self._random_half, distance, 1 - distance)
            return self.loss(self.label, guess) + self.loss(self.label, 1 - guess)

        if not loss_near_0_and_1(1e-6) > 1.5 * abs(loss_near_0_and_1(1e-2)):
            return False
        # A Poisson loss soars only near 0, and goes on to judge predictions above 1.
        soars_near_1 = self.loss(self.label, 1 - 1e-6) > 1.5 * abs(self.loss(self.label, 1 - 1e-2))
        rises_above_1 = self.loss(self.label, 1e6) > self.loss(self.label, 1e3) + 1
        return soars_near_1 or not rises_above_1

    def _rewards_overshooting(self) -> bool:
        """Whether a prediction above 1 scores better than a perfect one, as with a Dice loss."""
        if self.dense_label is None:
            return False
        label = self._random_half.astype(np.float32)
        perfect = self.loss(label, label)
        return perfect < ROUNDING and self.loss(label, 5 * label) < perfect - 0.1

    @property
    def loss_ignores_predictions(self) -> bool:
        return all(abs(self.loss(label, 0.2) - self.loss(label, 0.8)) < 1e-6 for label in (0, 1))

    def cannot_fit(self, value: float) -> bool:
        """Whether a label with this value, outside 0 to 1, is beyond the model or its loss."""
        if self.dense_label is None:
            return False
        if self.gives_probabilities:
            # The nearest prediction is still scored as wrong, unless the loss masks or rescales.
            label = np.where(self._random_half, value, self.dense_label)
            nearest = label.clip(0, 1)
            best, perfect = self.loss(label, nearest), self.loss(nearest, nearest)
            return abs(best) > ROUNDING and abs(best - perfect) > ROUNDING
        # With a sigmoid inside the loss, such a label makes the loss fall without limit.
        logit = 1000 * value
        keeps_falling = self.loss(value, 2 * logit) < 1.5 * self.loss(value, logit) < -10
        return keeps_falling and self.loss(np.clip(value, 0, 1), logit) >= 0


def heads_of(model: Understudy, batch: Tensors) -> Iterator[Head]:
    """Each output that is a tensor of floats, and has a loss and a tensor for its label."""
    _, labels, _ = keras.utils.unpack_x_y_sample_weight(batch)
    outputs = model.forward(batch)
    extremes = [_with_bias(model, inputs_of(batch), bias) for bias in (-LARGE_BIAS, LARGE_BIAS)]
    if isinstance(outputs, Mapping):
        names = sorted(outputs)  # as Keras orders them, to pair them with a list of losses
    else:
        count = len(outputs) if isinstance(outputs, list | tuple) else 1
        names = list(model.output_names or range(count))
    for position in range(len(names)):
        pick = partial(_pick, names=names, position=position)
        prediction, loss = pick(outputs).value, pick(model.loss).value
        label_key, label = pick(labels)
        are_tensors = isinstance(prediction, tf.Tensor) and isinstance(label, tf.Tensor)
        if not (loss and are_tensors and prediction.dtype.is_floating and prediction.shape.rank):
            continue
        scorer = keras.Model(name="scorer")
        scorer.compile(optimizer=None, loss=loss)
        yield Head(
            label_name=SECOND_PART if label_key is None else f"{SECOND_PART}.{label_key}",
            label=label,
            prediction=_floats(prediction),
            extremes=np.stack([_floats(pick(extreme).value) for extreme in extremes]),
            scorer=scorer,
        )


def _with_bias(model: Understudy, inputs: Tensors, bias: float) -> Tensors:
    """The outputs with all kernels 0 and all biases `bias`, so the last activation of `bias`."""
    weights = [
        (weight, tf.fill(weight.shape, tf.cast(bias if weight.ndim <= 1 else 0, weight.dtype)))
        for weight in model.original().trainable_weights
    ]
    return model.predictions(inputs, weights=weights)


class _Entry(NamedTuple):
    key: str | int | None  # in its dict or list; None if it was in neither
    value: Tensors


def _pick(structure: Tensors, names: list[str | int], position: int) -> _Entry:
    """What belongs to the output at `position`, among a model's outputs, labels or losses."""
    if isinstance(structure, Mapping):
        key = next(iter(structure)) if len(structure) == len(names) == 1 else names[position]
        return _Entry(key, structure.get(key))
    if isinstance(structure, list | tuple) and len(structure) == len(names):
        return _Entry(position, structure[position])
    return _Entry(None, structure)


def _floats(tensor: tf.Tensor) -> np.ndarray:
    return tf.cast(tensor, tf.float32).numpy()
