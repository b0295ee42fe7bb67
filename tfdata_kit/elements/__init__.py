"""Find the image, label, boxes, mask or sound in a dataset element, whatever its structure."""

from .hints import Hints
from .items import Item, Roles, items_of, roles
from .values import features_of, label_of, named, plain

__all__ = [
    "Hints",
    "Item",
    "Roles",
    "items_of",
    "label_of",
    "features_of",
    "named",
    "plain",
    "roles",
]
