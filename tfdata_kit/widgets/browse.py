"""`browse`: open the browser on a dataset, a batch or files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..elements import Hints, Item, features_of, items_of, named
from ..elements.batches import is_batch
from ..elements.hints import BoxFormat, Shape
from ..elements.values import Tensors, are_paths
from ..errors import KitError
from ..pictures.overlays import ClassNames
from ..pictures.tiles import Painter
from .browser import Browser
from .item_reader import ItemReader

if TYPE_CHECKING:
    import tensorflow as tf

    from ..loading.preview import Preview


def browse(
    source: Any,
    *,
    class_names: ClassNames = None,
    image: str | int | None = None,
    label: str | int | None = None,
    shape: Shape = None,
    boxes: str | int | None = None,
    box_format: BoxFormat | None = None,
    box_labels: str | int | None = None,
    mask: str | int | None = None,
    overlays: bool = True,
    sample_rate: int | None = None,
    title: str = "",
    **options: object,
) -> Browser:
    """Page through a dataset, an audit's problems, or anything that `kit.load` takes.

    The result's `.marked` names the records whose boxes you have ticked, for `exclude=`.

    What each feature is for is found from names and shapes. Where that fails, `image`, `label`,
    `boxes`, `box_labels` and `mask` name a feature or a position in a tuple. `shape` is that of a
    flat image that is not square, and `sample_rate` that of a decoded sound. `overlays=False`
    starts with boxes and masks off. A `title` heads the browser and replaces the list of labels in
    its text form. Other options go to `kit.load`.

    >>> import numpy as np, tensorflow as tf
    >>> pets = tf.data.Dataset.from_tensor_slices((np.zeros((3, 28, 28)), [1, 0, 1]))
    >>> kit.browse(pets, class_names=["cat", "dog"])
    Browser, page 1, indices 0 to 2. Labels: dog cat dog
    """
    asked = {"image": image, "label": label, "boxes": boxes, "box_labels": box_labels, "mask": mask}
    names: dict[str, Any] = {role: str(name) for role, name in asked.items() if name is not None}
    hints = Hints(**names, shape=shape, box_format=box_format, sample_rate=sample_rate)

    if hasattr(source, "problems") and hasattr(source, "examples"):  # an audit
        painter = Painter(None, overlays, in_pairs=True)
        return Browser(ItemReader(source.examples()), painter, title or source.summary)

    elements: Iterable[list[Item]]
    total = None
    if _is_source(source, options):
        source = _open(source, options | {"label": label, "shape": shape})
        elements, total = _record_items(source.shown(), hints), source.records
    elif options:
        raise KitError(f"{', '.join(options)}: these options apply to files, not to a dataset.")
    elif hasattr(source, "element_spec"):
        elements = _dataset_items(_without_cache_files(source), source.element_spec, hints)
    elif isinstance(source, list) and all(isinstance(text, str) for text in source):
        elements, total = (items_of({"text": text}, hints) for text in source), len(source)
    elif isinstance(source, tuple | Mapping) or hasattr(source, "shape"):  # one batch or record
        # It is split only when the browser reads it, so that the browser shows any error.
        elements = (items_of(batch, hints) for batch in [source])
    else:
        elements = (items_of(element, hints) for element in source)

    if class_names is None:
        class_names = getattr(source, "class_names", None)
    return Browser(ItemReader(elements, total), Painter(class_names, overlays), title)


def _is_source(source: Any, options: Mapping[str, object]) -> bool:
    """Whether this is for `kit.load` to read. A mapping with no options is one batch or record."""
    if isinstance(source, Mapping):
        return bool(options)
    is_frame = hasattr(source, "collect_schema") or (hasattr(source, "iloc") and source.ndim == 2)
    return is_frame or isinstance(source, str | os.PathLike) or are_paths(source)


def _open(source: object, options: Mapping[str, Any]) -> "Preview":
    from ..loading.preview import preview

    given = {name: value for name, value in options.items() if value is not None}
    return preview(source, **given)


def _record_items(
    records: Iterable[tuple[str, Tensors, str]], hints: Hints
) -> Iterator[list[Item]]:
    for name, record, fault in records:
        if not fault and hints.label and hints.label not in record:
            hints = replace(hints, label=None)  # `load` has named that column `label`
        # A damaged record may lack the features that the hints name.
        [item] = items_of(record, Hints() if fault else hints, batched=False)
        yield [replace(item, name=name, fault=fault)]


def _without_cache_files(dataset: "tf.data.Dataset") -> "tf.data.Dataset":
    """The dataset, or a copy of one whose cache file a reader that stops midway would lock."""
    stages = [dataset]
    for stage in stages:  # the list grows as inputs are found
        if getattr(stage, "_filename", "") != "":
            from ..pipelines.copies import without_cache_files

            return without_cache_files(dataset)
        stages += getattr(stage, "_inputs", list)()
    return dataset


def _dataset_items(dataset: Iterable[Tensors], spec: object, hints: Hints) -> Iterator[list[Item]]:
    """The examples of each element. The first tells whether all are batches: the last is short."""
    batched = None
    for element in dataset:
        features = features_of(element)
        if batched is None:
            batched = _counts_examples(spec) or is_batch(features, hints)
        yield items_of(features, hints, batched)


def _counts_examples(spec: object) -> bool:
    """Whether the spec is like [None, 13] or [None, 24, 3], which could be one image by itself."""
    shapes = [getattr(part, "shape", None) for part in named(spec).values()]
    has_wide_rows = False
    for shape in shapes:
        if shape is None or shape.rank not in (1, 2, 3) or shape[0] is not None:
            return False
        # One or two columns may be the channels of a sound of unknown length.
        has_wide_rows |= shape.rank > 1 and (shape[1] or 0) > 2
    return has_wide_rows
