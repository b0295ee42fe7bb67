"""Steps that are fitted into copies, where `Dataset`'s own would be slow or would show."""

import inspect
from collections.abc import Callable

import tensorflow as tf

from ...elements.values import Tensors
from ..stages import Specs
from . import private

to_variant = tf.data.experimental.to_variant


def light_map(dataset: tf.data.Dataset, function: Callable[[Tensors], Tensors]) -> tf.data.Dataset:
    """Map over whole elements on the calling thread, at a fraction of `Dataset.map`'s overhead."""
    is_unpacked = type(dataset.element_spec) is tuple  # a map gets a tuple as separate arguments

    @tf.autograph.experimental.do_not_convert
    def call(*parts: Tensors) -> Tensors:
        return function(parts if is_unpacked else parts[0])

    map_dataset = private("data.ops.map_op:_MapDataset")
    options = {"use_inter_op_parallelism": False}
    if "force_synchronous" in inspect.signature(map_dataset).parameters:  # not in TensorFlow 2.16
        options["force_synchronous"] = True
    return map_dataset(dataset, call, **options)


def observe(
    dataset: tf.data.Dataset, look: Callable[[Tensors], object], tagged: bool = False
) -> tf.data.Dataset:
    """Show each element to `look` and hand it on. A `tagged` pair loses its second half, a number.

    The tensors pass by undecoded, as decoding and encoding would change some ragged ones.
    """
    spec, structure = dataset.element_spec, private("data.util.structure")

    def show(flat: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        look(structure.from_compatible_tensor_list(spec, list(flat)))
        return flat[:-1] if tagged else flat

    flat = wrap(to_variant(dataset), tuple(structure.get_flat_tensor_specs(spec)), dataset)
    shown = light_map(flat, show)
    return wrap(to_variant(shown), spec[0] if tagged else spec, shown)


def shuffled(
    dataset: tf.data.Dataset, size: int, seeds: tuple[int, int], reshuffle: bool
) -> tf.data.Dataset:
    """`Dataset.shuffle` with exactly these seeds. The method would draw on the global seed."""
    variant = tf.raw_ops.ShuffleDatasetV3(
        input_dataset=to_variant(dataset),
        buffer_size=size,
        seed=seeds[0],
        seed2=seeds[1],
        seed_generator=tf.raw_ops.DummySeedGenerator(),
        reshuffle_each_iteration=reshuffle,
        **dataset._flat_structure,
    )
    return wrap(variant, dataset.element_spec, dataset)


def cut_off(dataset: tf.data.Dataset, zeros: tf.data.Dataset) -> tf.data.Dataset:
    """`dataset`, ending when `zeros` does. Each element or error uses up one zero."""
    variant = tf.raw_ops.DirectedInterleaveDataset(
        selector_input_dataset=to_variant(zeros),
        data_input_datasets=[to_variant(dataset)],
        stop_on_empty_dataset=True,
        **dataset._flat_structure,
    )
    return wrap(variant, dataset.element_spec, dataset, zeros)


def wrap(variant: tf.Tensor, spec: Specs, *inputs: tf.data.Dataset) -> tf.data.Dataset:
    """The output of a raw dataset op as a Dataset."""
    dataset = tf.data.experimental.from_variant(variant, spec)
    dataset.kept_alive = inputs  # their Python callbacks last only as long as they do
    return dataset
