"""Rules about the range of pixels, alone and against what the model does to them."""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from ...elements import named
from ...names import is_mask_name
from ...pipelines.understudy import inputs_of
from ..contents import PartSummary
from ..model_trial import ModelTrial, filled
from ..parts import changed, part_title
from ..probe import Probe
from ..rule import Evidence, rule

FEWEST_PIXELS = 256  # in an image that has lost its shape
MUCH_SMALLER = 20  # times. Models that take pixels of 0 to 255 divide them by 28 to 255.
MUCH_LARGER = 5  # times an image's contrast, which no sound change of brightness reaches
_FIRST_WEIGHTS = ("Conv2D", "DepthwiseConv2dNative"), ("MatMul", "BatchMatMulV2")  # by preference


@rule("model-scale", "mistake")
def model_scale(probe: Probe) -> Iterator[Evidence]:
    """The model expects pixels from 0 to 255 and gets smaller ones, so it sees almost no image.

    It needs `model=`. The pipeline's pixels lie within -5 to 5, and the model shrinks them more
    than 20 times before its first weights, or subtracts a mean that much larger. EfficientNet,
    ConvNeXt and MobileNetV3 do so, as does a `Rescaling` layer or a `preprocess_input` inside the
    model. A `Normalization` that was adapted to the scaled pixels is sound. It is also reported if
    a random layer shifts the pixels by over five times their range.
    """
    trial = _training_trial(probe)
    if trial is None:
        return
    for name, part in trial.contents.parts.items():
        if name == trial.last.label_part or not (part.is_image or _is_large(part)):
            continue
        pixels = f"{part_title(trial.last, name)} {part.span()}"
        is_scaled = 0 < part.magnitude < 5
        if is_scaled and _model_scales(trial, name):
            seen = f"yields {pixels}, but the model scales it again, as it expects 0 to 255."
            yield Evidence(trial.last, seen, "twice")
        elif part.is_image and _augmentation_drowns(trial, name):
            seen = (
                f"yields {pixels}, but in training the model shifts its brightness by many times "
                "its range."
            )
            yield Evidence(trial.last, seen, "augmentation")


def _training_trial(probe: Probe) -> ModelTrial | None:
    """The model's trial on the training set, if there is a model and it takes those inputs."""
    trial = probe.model_trial(probe.last)
    return trial if trial and not trial.input_error else None


def _is_large(part: PartSummary) -> bool:
    return all(np.prod(shape) >= FEWEST_PIXELS for shape in part.shapes)


def _at_first_weights(trial: ModelTrial, name: str, training: bool) -> Callable[..., tf.Tensor]:
    """A function from one part of the batch to what then reaches the model's first weights.

    So it does not matter which layers prepare the pixels. It is the identity for a model that
    cannot be traced.
    """

    @tf.function(autograph=False)
    def prepare(pixels: tf.Tensor) -> tf.Tensor:
        batch = changed(trial.batch, {name: lambda _: pixels})
        trial.model.predictions(inputs_of(batch), training)
        ops = tf.compat.v1.get_default_graph().get_operations()
        operands = (op.inputs[0] for kinds in _FIRST_WEIGHTS for op in ops if op.type in kinds)
        return tf.cast(next(operands, pixels), tf.float32)

    try:
        return prepare.get_concrete_function(named(trial.batch)[name])
    except Exception:  # a model that has to run eagerly cannot be traced
        return tf.identity


def _model_scales(trial: ModelTrial, name: str) -> bool:
    """Whether the model shrinks or shifts that part of its inputs as for pixels of 0 to 255."""
    image = named(trial.batch)[name]
    if not isinstance(image, tf.Tensor) or not image.dtype.is_floating:
        return False
    prepare = _at_first_weights(trial, name, training=False)
    black = prepare(tf.zeros_like(image))
    noise = prepare(tf.random.stateless_uniform(image.shape, [0, 0], dtype=image.dtype))
    contrast, offset = np.abs(noise - black).max(), np.abs(black).max()
    # The noise spanned 1. It has now shrunk, or is small beside what was subtracted from it.
    return 0 < contrast * MUCH_SMALLER < max(offset, 1)


def _augmentation_drowns(trial: ModelTrial, name: str) -> bool:
    """Whether, in training, equal images come to differ by far more than their own contrast."""
    image, part = named(trial.batch)[name], trial.contents.parts[name]
    model = trial.model.original()
    draws_at_random = len(model.variables) > len(model.weights)  # the others are seeds
    if not isinstance(image, tf.Tensor) or not draws_at_random:
        return False
    darkest, brightest = filled(part.low, image), filled(part.high, image)
    unaugmented = _at_first_weights(trial, name, training=False)
    contrast = np.abs(unaugmented(brightest) - unaugmented(darkest)).max()
    augmented = _at_first_weights(trial, name, training=True)(brightest).numpy()
    brightness = augmented.reshape(len(augmented), -1).mean(axis=1)
    return bool(np.ptp(brightness) > MUCH_LARGER * contrast > 0)


@rule("image-scale", "advice")
def image_scale(probe: Probe) -> Iterator[Evidence]:
    """Pixels are far smaller or larger than most models expect, which slows learning.

    Images of floats span only 1/255, so they were scaled twice, or still run to 255, so they were
    not scaled at all. Images of `uint8` are taken to be left for the model to scale. With
    `model=`, so are floats, if that model scales them.
    """
    last, contents = probe.last, probe.contents(probe.last)
    for name, part in contents.parts.items():
        if not last.part_specs[name].dtype.is_floating or is_mask_name(name):
            continue
        # Without an image's shape, only the exact ends of a pixel's range give one away.
        has_pixel_range = part.low == 0 and np.isclose(part.high, [255, 1 / 255], rtol=1e-4).any()
        if not (part.is_image or (has_pixel_range and _is_large(part))):
            continue
        seen = f"yields {part_title(last, name)} {part.span()}"
        grey_levels = (part.high - part.low) * 255  # 1 or 2 if it was scaled twice
        if 0.4 < grey_levels < 2.02 and part.magnitude < 1.001:
            yield Evidence(last, f"{seen}, so it was scaled twice.", "twice")
            return
        is_unscaled = 100 < part.high < 255.5 and part.low >= 0 and name != contents.label
        trial = _training_trial(probe)
        if is_unscaled and not (trial and _model_scales(trial, name)):
            seen += ", unscaled. That is right only if the model scales its input itself."
            yield Evidence(last, seen, "unscaled")
            return
