"""The parts of an element, by the names that `named` gives them, and what each is for."""

from collections.abc import Callable, Mapping
from typing import Literal

import tensorflow as tf

from ..elements import named
from ..elements.values import ONLY_PART, Tensors
from ..pipelines.stages import Stage

Role = Literal["input", "label", "weight"]
_ROLES: tuple[Role, ...] = "input", "label", "weight"
Changes = Mapping[str, Callable[[Tensors], Tensors]]  # by the name of a part


def role_of(stage: Stage, name: str) -> Role | None:
    """What `fit` takes a part for; None unless the elements are pairs or triples."""
    if not stage.yields_tuples or len(stage.spec) not in (2, 3):
        return None
    position = int(name.partition(".")[0])
    return _ROLES[position]


def part_title(stage: Stage, name: str) -> str:
    """What a message calls a part of the elements of `stage`."""
    if role := role_of(stage, name):
        inner_name = name.partition(".")[2]
        return f"the {role} {inner_name!r}" if inner_name else f"the {role}"
    if name == ONLY_PART and not stage.yields_tuples:
        return "the element"
    return f"the part {name!r}"


def changed(element: Tensors, changes: Changes) -> Tensors:
    """The element, with what each change makes of its part."""
    parts = named(element)
    new_parts = {id(parts[name]): change(parts[name]) for name, change in changes.items()}
    return tf.nest.map_structure(lambda part: new_parts.get(id(part), part), element)


def without_last_1(shape: tf.TensorShape) -> list[int | None]:
    """A shape less any last axis of 1, which Keras adds or drops by itself."""
    sizes = shape.as_list()
    return sizes[:-1] if sizes[-1:] == [1] else sizes
