"""Rows with image files as a dataset. Pillow decodes only those that TensorFlow would misread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import tensorflow as tf

from ...elements.image_files import BadImage
from ...progress_bars import progress_bar
from ...records.schema import Column
from ...records.specs import Decoding
from ..chunks import NAME, select
from ..log import Log
from ..media import images
from ..media.images import AS_IT_IS, BY_PILLOW, FROM_FILE, RESIZED
from ..media.media import content, details
from ..rows import Rows
from ..store import joined
from . import feed
from .feed import Table, no_autograph

_NUMBER = "\x1fnumber"


def decode(cell: Any, way: int, column: Column, only_to_check: bool = False) -> tf.Tensor:
    """One image, in one of the ways that `images.way` gives."""
    if way == BY_PILLOW or column.shape[2] == 4:  # TensorFlow gives no JPEG an alpha channel
        by_pillow = partial(_by_pillow, column=column, is_quiet=only_to_check)
        return tf.ensure_shape(tf.numpy_function(by_pillow, [cell], column.dtype), column.shape)
    if way > FROM_FILE:
        cell, way = tf.io.read_file(tf.strings.substr(cell, 1, -1)), way - FROM_FILE
    resize = "bilinear" if way == RESIZED else ""
    return Decoding("image", "uint8", column.shape, exact=True, resize=resize).apply(cell, {})


def _by_pillow(cell: bytes, column: Column, is_quiet: bool) -> np.ndarray:
    try:
        return images.pixels(content(np.asarray(cell, object).item()), column)
    except BadImage as error:
        if is_quiet:  # a wrong shape fails the element too, and has no traceback logged
            return np.zeros(0, column.dtype)
        raise BadImage(f"{content(cell)[:200]!r} {error}") from None


def from_images(
    rows: Rows, batch_size: int | None, shuffle: bool, seed: int | None
) -> tf.data.Dataset:
    """Each epoch decodes the images anew."""
    columns = rows.plan.columns
    elements = feed.from_rows(_encoded(rows, columns), None, shuffle, seed)
    decoded = elements.map(_decoder(rows, columns, decode), num_parallel_calls=tf.data.AUTOTUNE)
    return feed.batched(decoded, columns, batch_size)


def checked(rows: Rows, log: Log, may_hold: bool) -> tuple[Rows, Table | None]:
    """The rows whose images decode, and all their tensors if those fit in memory."""
    columns = [column for column in rows.plan.columns if column.media]
    size = rows.records * sum(one.size * np.dtype(one.dtype).itemsize for one in columns)
    size = max(size, sum(piece.size for piece in rows.pieces))
    hold = may_hold and size <= feed.HELD_BYTES and not any(None in one.shape for one in columns)
    elements = feed.from_rows(_encoded(rows, columns), None, False, None)
    decoder = _decoder(rows, columns, partial(decode, only_to_check=True) if hold else _try)
    bad, table = tried(elements, decoder, rows.records, size // rows.records, hold)
    if bad.any():
        for frame in rows.picked(bad):
            for name, *cells in select(frame, [NAME, *(one.name for one in columns)]).iter_rows():
                log.damage(name, _fault(name, cells, columns))
        log.stop_at_damage(rows.records - bad.sum())
        rows = Rows.of(rows.plan, rows.picked(~bad))
        if not rows.records:
            raise log.no_rows_error("The source")
    if not hold:
        return rows, None
    others = [column for column in rows.plan.columns if not column.media]
    frames = (select(rows.store.get(piece), [one.name for one in others]) for piece in rows.pieces)
    table |= feed.tensors(joined(frames), others)
    return rows, {name: table[name] for name in rows.plan.by_name}


def tried(
    elements: tf.data.Dataset, function: Callable[[Any], Table], count: int, size: int, hold: bool
) -> tuple[np.ndarray, Table]:
    """For each element whether `function` fails on it, and with `hold` what it made of the rest.

    `size` is about that of one result.
    """

    @no_autograph
    def numbered(number: tf.Tensor, element: Any) -> Table:
        made = function(element)
        return {_NUMBER: number} | (made if hold else tf.nest.map_structure(_token, made))

    made = elements.enumerate().map(numbered, num_parallel_calls=tf.data.AUTOTUNE).ignore_errors()
    batches = made.ragged_batch(min(256, max(1, (2 << 20) // max(size, 1)))).prefetch(2)
    with progress_bar("Checking images", None, " batches", batches) as bar:
        table = feed.held(bar, batches.element_spec, count)
    return ~np.isin(np.arange(count), table.pop(_NUMBER)), table


def _try(cell: Any, way: int, column: Column) -> tf.Tensor:
    """Decode only to prove that it can be done: a JPEG at an eighth of its size."""
    if way == BY_PILLOW:
        return _token(decode(cell, way, column, only_to_check=True))
    data = tf.io.read_file(tf.strings.substr(cell, 1, -1)) if way > FROM_FILE else cell
    return _token(tf.io.decode_jpeg(data, ratio=8))


def _token(values: Any) -> tf.Tensor:
    """One number that needs these values, since TensorFlow computes nothing that is not needed."""
    flat = tf.reshape(getattr(values, "flat_values", values), [-1])
    return tf.reduce_sum(tf.cast(flat[:1], tf.float32))


def _fault(name: str, cells: list[bytes], columns: list[Column]) -> str:
    for cell, column in zip(cells, columns, strict=True):
        image = content(cell)
        try:
            images.pixels(image, column)
        except BadImage as error:
            return f"{image if isinstance(image, str) else name!r} {error}."
    return f"{name!r} is an image that TensorFlow cannot decode."


def _encoded(rows: Rows, columns: list[Column]) -> Rows:
    """The rows as they are stored: an image is its cell and its details."""
    stored = [Column(one.name, "string") if one.media else one for one in columns]
    stored += [Column(details(one.name), "int32", (5,)) for one in columns if one.media]
    return replace(rows, plan=replace(rows.plan, columns=stored))


def _decoder(rows: Rows, columns: list[Column], function: Any) -> Callable[[Table], Table]:
    """Only the ways that some image needs are built, since Pillow's cannot be checkpointed."""
    ways = {}
    for name in (column.name for column in columns if column.media):
        ways[name] = [BY_PILLOW, AS_IT_IS, RESIZED, AS_IT_IS + FROM_FILE, RESIZED + FROM_FILE]
        if not rows.open_media:
            found = (rows.store.get(one)[details(name)].arr.last().unique() for one in rows.pieces)
            ways[name] = pl.concat(found).unique().sort().to_list()
        elif None in rows.plan.by_name[name].shape[:2] or rows.plan.by_name[name].dtype != "uint8":
            is_plain = rows.plan.by_name[name].dtype == "uint8"
            ways[name] = [BY_PILLOW, AS_IT_IS, AS_IT_IS + FROM_FILE] if is_plain else [BY_PILLOW]

    def image(row: Table, column: Column) -> tf.Tensor:
        own = ways[column.name]
        branches = [partial(function, row[column.name], way, column) for way in own]
        if len(branches) == 1:
            return branches[0]()
        return tf.switch_case(tf.searchsorted(own, row[details(column.name)][-1:])[0], branches)

    @no_autograph
    def decoder(row: Table) -> Table:
        return {one.name: image(row, one) if one.media else row[one.name] for one in columns}

    return decoder
