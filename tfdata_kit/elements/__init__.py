"""Find the image, label, boxes, mask or sound in a dataset element, whatever its structure."""

from .examples import Item, Roles, items, label_names, roles
from .hints import Hints
from .values import label_of, leaves, named, plain

__all__ = [
    "Hints",
    "Item",
    "Roles",
    "items",
    "label_names",
    "label_of",
    "leaves",
    "named",
    "plain",
    "roles",
]
