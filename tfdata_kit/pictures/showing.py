"""`show`: arrays, batches and records as one picture."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..elements import Hints, Item, features_of, items_of, plain
from ..elements.batches import is_batch
from ..elements.boxes import find_boxes
from ..elements.hints import BoxFormat
from ..elements.masks import paired_mask, required_mask
from ..elements.values import ONLY_PART, Features, Tensors, Value, are_paths
from ..errors import KitError, counted
from ..markup import output, tag
from .fonts import is_drawn_well
from .html_layout import gallery_html, notes_html, rows_html, rows_of
from .overlays import ClassNames
from .picture import Picture, png_of
from .png_layout import page_image
from .tiles import Gallery, Painter, has_tiles, tile_side

MOST_SHOWN = 240
_LINE_LETTERS = 100


def show(
    images: Tensors,
    labels: Tensors = None,
    *,
    class_names: ClassNames = None,
    boxes: Tensors = None,
    box_format: BoxFormat | None = None,
    box_labels: Tensors = None,
    mask: Tensors = None,
    overlays: bool = True,
    sample_rate: int | None = None,
) -> Picture:
    """Draw an image, a record or a file, or a batch or a list of them, with `labels` as captions.

    A mapping of images draws one titled row for each entry, whose value is images or
    `(images, labels)`. Records with no image are shown as rows, and sounds as waveforms that play.
    `boxes`, `box_labels` and `mask` each name a feature, or give an array for each image.

    >>> import numpy as np
    >>> kit.show(np.zeros((3, 28, 28)), [7, 2, 1])
    3 images: 7 2 1
    >>> kit.show({"dark": np.zeros((28, 28)), "light": (np.ones((2, 28, 28)), ["a", "b"])})
    dark: 1 image
    light: 2 images: a b
    >>> kit.show(np.zeros((90, 120, 3)), boxes=[[70, 10, 20, 50]], box_format="xyxy")
    1 image
    Example 0: box 0 is inverted
    """
    given = {"boxes": boxes, "box_labels": box_labels, "mask": mask}
    names: dict[str, Any] = {role: name for role, name in given.items() if isinstance(name, str)}
    arrays = {role: array for role, array in given.items() if not isinstance(array, str | None)}
    hints = Hints(**names, box_format=box_format, sample_rate=sample_rate, usual_image=ONLY_PART)

    groups: dict[str, list[Item]] = {}
    if labels is None and not names and _is_titled(images):
        for title, row in images.items():
            images_and_labels = row[:2] if isinstance(row, tuple) else [row]
            groups[str(title)] = _gather(hints, arrays, *images_and_labels)
    else:
        groups[""] = _gather(hints, arrays, images, labels)
    return _draw(groups, Painter(class_names, overlays))


def _is_titled(images: object) -> bool:
    """Whether this is a mapping from titles to images, and not a record or a batch of them."""
    if not isinstance(images, Mapping) or "label" in images or not images:
        return False
    if any(name.endswith("bbox") or name in ("objects", "faces") for name in map(str, images)):
        return False
    rows = [row[0] if isinstance(row, tuple) else row for row in images.values()]
    examples = [_examples(row, Hints(usual_image=ONLY_PART)) for row in rows]
    return all(has_tiles(items) or not items for items in examples)


def _examples(images: Tensors, hints: Hints) -> list[Item]:
    if hasattr(images, "element_spec"):
        raise KitError("kit.show draws arrays. For a dataset use kit.browse, or show one batch.")
    paths = images if isinstance(images, list) else [images]
    if are_paths(paths):
        files = map(Path, paths)
        return [replace(items_of(file)[0], name=str(file), caption=file.name) for file in files]
    if isinstance(images, list):
        return [item for part in images for item in items_of(part, hints)]
    is_empty = tuple(getattr(images, "shape", ()))[:1] == (0,)
    return [] if is_empty else items_of(images, hints)


def _gather(
    hints: Hints, arrays: dict[str, Tensors], images: Tensors, labels: Tensors = None
) -> list[Item]:
    """The examples of one row, with the labels, boxes and masks that were given beside them."""
    items = _examples(images, hints)
    if len(items) == 1 and labels is not None and hasattr(images, "shape"):
        # The labels may show that what passed for one image, such as [32, 24, 4], is a batch.
        items = items_of(images, hints, is_batch(features_of((images, labels)), hints))
    if len(items) > MOST_SHOWN:
        raise KitError(f"kit.show draws up to {MOST_SHOWN} examples, not {len(items)}: slice them.")
    if items and not has_tiles(items):
        _refuse_misshapen(items[0])
    if labels is not None:
        item_labels = _one_each(labels, len(items), "labels")
        items = [_labelled(item, label) for item, label in zip(items, item_labels, strict=True)]
    if arrays:
        by_item = {role: _one_each(array, len(items), role) for role, array in arrays.items()}
        items = [
            _annotated(item, {role: by_item[role][place] for role in arrays}, hints)
            for place, item in enumerate(items)
        ]
    has_id_list = any(item.rules_out_one_hot_pairs for item in items)
    return [replace(item, has_id_list=has_id_list) for item in items]


def _refuse_misshapen(item: Item) -> None:
    """A bare array of this many axes was meant as images, and as a row it would explain nothing."""
    shape = getattr(item.features.get(ONLY_PART), "shape", ())
    if len(shape) >= 3 and np.prod(shape) > 64:
        raise KitError(f"Found no image to draw in values of shape {shape}.")


def _one_each(values: Tensors, count: int, what: str) -> list[Value]:
    """The part of `values` that belongs to each of `count` examples."""
    values = values if isinstance(values, list) else plain(values)
    is_sized = isinstance(values, list) or values.ndim > 0
    if count == 1:
        # A list of one box is one image's boxes, and not a batch of them.
        is_batch_of_one = what != "boxes" and is_sized and len(values) == 1
        return [plain(values[0] if is_batch_of_one else values)]
    if not is_sized or len(values) != count:
        raise KitError(f"Got {count} images but {len(values) if is_sized else 1} {what}.")
    return [plain(value) for value in values]


def _labelled(item: Item, label: Value) -> Item:
    if item.image and item.image.is_readable() and (mask := paired_mask("mask", label, item.image)):
        return replace(item, mask=mask)
    features = item.features | {"label": label}
    roles = replace(item.roles, label="label")
    return replace(item, features=features, roles=roles, caption="")


def _annotated(item: Item, arrays: Features, hints: Hints) -> Item:
    """The example with the boxes or the mask that were given beside it."""
    if item.image is None:
        raise KitError(f"Found no image to draw the {' and '.join(arrays)} on.")
    # They join the example as features named after their roles.
    names: dict[str, Any] = {role: role for role in arrays}
    hints = replace(hints, **names)
    features = item.features | arrays
    boxes = find_boxes(features, hints)
    mask = required_mask("mask", arrays["mask"], item.image) if "mask" in arrays else item.mask
    return replace(item, boxes=boxes, mask=mask)


def _draw(groups: dict[str, list[Item]], painter: Painter) -> Picture:
    everything = [item for items in groups.values() for item in items]
    if everything and not has_tiles(everything):
        return _draw_rows(everything, painter)

    side = tile_side(everything, in_row=max(1, *map(len, groups.values())))
    galleries = {}
    lines = []
    start = 0  # examples are numbered on from row to row
    for title, items in groups.items():
        galleries[title] = painter.gallery(dict(enumerate(items, start)), side)
        start += len(items)
        lines += [_row_text(title, items, painter), *galleries[title].faults]
    return picture_of(galleries, "\n".join(lines))


def _row_text(title: str, items: list[Item], painter: Painter) -> str:
    """Such as "light: 2 images: a b"."""
    is_sound = any(item.sound and not item.image for item in items)
    count = counted(len(items), "sound" if is_sound else "image")
    captions = " ".join(map(painter.caption, items)).strip()
    return ": ".join(part for part in (title, count, captions) if part)


def _draw_rows(items: list[Item], painter: Painter) -> Picture:
    rows = rows_of(dict(enumerate(items)), painter.classes)
    lines = [counted(len(items), "row")]
    for _index, *cells in rows:
        words = " | ".join(cells).split()  # a cell may hold line breaks
        lines.append(" ".join(words)[:_LINE_LETTERS])
    return Picture(None, "\n".join(lines), output([rows_html(rows)]))


def picture_of(galleries: Mapping[str, Gallery], text: str) -> Picture:
    """Titled galleries as a PNG, and as HTML too if a PNG cannot do them justice."""
    png = png_of(page_image(galleries))
    words = list(galleries)
    for gallery in galleries.values():
        words += [*gallery.lines, *gallery.legend]
    has_sound = any(gallery.has_sound for gallery in galleries.values())
    if all(map(is_drawn_well, words)) and not has_sound:
        return Picture(png, text)
    parts = [tag("b", title) + gallery_html(g) + notes_html(g) for title, g in galleries.items()]
    return Picture(png, text, output(parts))
