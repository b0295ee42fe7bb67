"""Take a Keras model's training step without changing the model."""

import random
import warnings
from collections.abc import Sequence

import keras
import tensorflow as tf

from ..elements.values import Tensors
from ..errors import require
from .stages import Specs
from .tf_private.dataset_ops import to_variant, wrap


class Understudy(keras.Model):
    """Trains in a model's place, with a loss, metrics, optimizer and weights to update of its own.

    The model is only ever called in a `StatelessScope`, which throws away what the call assigns.
    """

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name="understudy")
        random_state = random.getstate()  # new layers draw their seeds from it
        original = _safe_to_build(model)
        random.setstate(random_state)
        # In a function, as Keras would adopt an attribute, and clear its metrics in `compile`.
        self.original = lambda: original
        self.output_names = getattr(model, "output_names", None)
        self.spare_weights: list[keras.Variable] = []
        self.adds_losses = False  # whether the model's layers called `add_loss` in the last call
        self.has_gradients = False  # whether the last training step reached any weight
        config = model.get_compile_config() or {}
        self.compile(
            model.optimizer and type(model.optimizer).from_config(model.optimizer.get_config()),
            model.loss,
            run_eagerly=model.run_eagerly,
            steps_per_execution=model.steps_per_execution,
            jit_compile=model.jit_compile,
            loss_weights=_rebuilt(config.get("loss_weights")),
            metrics=_rebuilt(config.get("metrics")),
            weighted_metrics=_rebuilt(config.get("weighted_metrics")),
        )
        self.built = True

    def predictions(
        self,
        inputs: Tensors,
        training: bool = True,
        weights: Sequence[tuple[keras.Variable, tf.Tensor]] = (),
    ) -> Tensors:
        """What the model gives, with other values for any of its `weights`."""
        with warnings.catch_warnings(action="ignore"), keras.StatelessScope(weights):
            return self.original()(inputs, training=training)

    def forward(self, batch: Tensors) -> Tensors:
        """The first half of a step, which needs only the inputs."""
        return self.predictions(inputs_of(batch))

    def score(self, batch: Tensors) -> tf.Tensor:
        """The loss on a batch. The metrics see it too, as they may refuse it."""
        inputs, labels, weights = keras.utils.unpack_x_y_sample_weight(batch)
        with warnings.catch_warnings(action="ignore"):
            with keras.StatelessScope(collect_losses=True) as scope:
                predictions = self.original()(inputs, training=True)
            self.adds_losses = bool(scope.losses)
            losses = list(scope.losses)
            if self.loss:
                losses.append(self.compute_loss(inputs, labels, predictions, weights))
                self.compute_metrics(inputs, labels, predictions, weights)
        return tf.reduce_sum([tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in losses])

    def train_step(self, batch: Tensors) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = self.score(batch)
        gradients = tape.gradient(loss, self.original().trainable_weights)
        self.has_gradients = any(gradient is not None for gradient in gradients)
        if self.spare_weights:
            self.optimizer.apply(gradients, self.spare_weights)
        return {"loss": loss}

    def try_step(self, batch: Tensors) -> None:
        """Prepare a step as `fit` would: traced, and compiled with XLA if the model asks."""
        if self.run_eagerly:
            self.train_step(batch)
            return

        @tf.function(jit_compile=self.jit_compile)
        @tf.autograph.experimental.do_not_convert
        def step(data: Tensors) -> dict[str, tf.Tensor]:
            return self.distribute_strategy.run(self.train_step, args=(data,))

        traced = step.get_concrete_function(batch)
        if self.jit_compile:  # XLA compiles a function only when it is called
            traced(batch)

    def try_spec(self, batch: Tensors, spec: Specs) -> None:
        """Run the real `fit` on a batch that has the spec of its dataset.

        Whether `fit` traces with the spec's shapes or with the batch's depends on Keras's version.
        """
        single = tf.data.Dataset.from_tensors(batch)
        self.train_function = None  # one whose first call failed cannot be called again
        with warnings.catch_warnings(action="ignore"):
            self.fit(wrap(to_variant(single), spec, single), verbose=0, shuffle=False)

    def make_spare_weights(self, batch: Tensors) -> None:
        """From now on, let each step update weights too, so that it takes as long as a real one."""
        self.score(batch)  # the first call builds the model
        weights = self.original().trainable_weights
        self.spare_weights = [keras.Variable(weight.numpy()) for weight in weights]
        self.optimizer.build(self.spare_weights)


def inputs_of(batch: Tensors) -> Tensors:
    """What `fit` would pass to the model."""
    return keras.utils.unpack_x_y_sample_weight(batch)[0]


def why_not_tried(model: keras.Model) -> str:
    """Why an understudy cannot take this model's step; empty if it can."""
    is_compiled = isinstance(model, keras.Model) and model.compiled
    require(is_compiled, "model", model, "a Keras model that has been compiled")
    if (backend := keras.backend.backend()) != "tensorflow":
        return f"The model was not tried, as Keras's backend is {backend}, not tensorflow."
    for method in "train_step", "compute_loss":
        if getattr(type(model), method) is not getattr(keras.Model, method):
            return f"The model was not tried, as it has a {method} of its own."
    return ""


class _LeftOut(keras.metrics.Metric):
    """Keeps the place of a metric that cannot be copied, as a list may pair them with outputs."""

    def update_state(self, *arguments: Tensors, **options: Tensors) -> None:
        pass

    def result(self) -> float:
        return 0.0


def _rebuilt(config: object) -> object:
    """A new copy of an argument of `compile`, from its config."""
    if isinstance(config, list | tuple):
        return [_rebuilt(item) for item in config]
    if isinstance(config, dict) and "class_name" not in config:  # by the name of the output
        return {name: _rebuilt(item) for name, item in config.items()}
    try:
        return keras.saving.deserialize_keras_object(config)
    except (TypeError, ValueError):  # the user's own metric, which Keras does not know by name
        return _LeftOut()


def _safe_to_build(layer: keras.Layer) -> keras.Layer:
    """The layer, or a copy if a first call would fix its shapes, perhaps to the wrong ones."""
    if layer.built or hasattr(layer, "get_vocabulary"):  # a copy would lose the vocabulary
        return layer
    if isinstance(layer, keras.Sequential):
        return keras.Sequential([_safe_to_build(inner) for inner in layer.layers])
    return type(layer).from_config(layer.get_config())
