"""Find out whether the installed TensorFlow still has the private names that the tools need."""

from functools import cache

import tensorflow as tf

from . import private
from .dataset_ops import cut_off, observe, shuffled
from .graph import read_stages


@cache
def why_unsupported() -> str:
    """Why no dataset can be looked into with this TensorFlow; empty if all is well."""
    try:
        _rehearse()
    except Exception as error:  # a private name may change in any way at all
        return (
            f"This version of tfdata-kit cannot look inside the datasets of TensorFlow "
            f"{tf.__version__}, whose private names have changed ({type(error).__name__}: {error})."
            " Upgrade tfdata-kit, or install an earlier TensorFlow. Only trace, diagnose and "
            "profile are affected."
        )
    return ""


def _rehearse() -> None:
    """Use each private name once, on a dataset whose answers are known."""

    @tf.autograph.experimental.do_not_convert
    def double(number: tf.Tensor) -> tf.Tensor:
        return number * 2

    with private("eager.context:eager_mode")():  # the caller may be building a graph
        source = tf.data.Dataset.from_tensor_slices([1, 2])
        doubled = source.map(double)
        copy = read_stages(doubled).make({})
        copy = cut_off(shuffled(copy, 1, (1, 1), reshuffle=False), tf.data.Dataset.range(1))
        answers = {
            "a copy's elements": list(observe(copy, lambda _: None).as_numpy_iterator()) == [2],
            "a stage's function": doubled._functions()[0]._func is double,
            "a stage's types": doubled._flat_types == [tf.int32],
            "a source's arrays": len(source._tensors) == 1,
        }
    for what, is_right in answers.items():
        if not is_right:
            raise LookupError(f"{what} could not be read")
