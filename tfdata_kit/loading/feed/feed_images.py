"""Rows with image files as a dataset. Pillow decodes only those that TensorFlow would misread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import tensorflow as tf

from ...elements.image_files import BadImage
from ...progress_bars import progress_bar
from ...records.schema import Column
from ...records.specs import Decoding, Shrinking, jpeg_halvings, needs_smoothing
from .. import store
from ..chunks import CORES, NAME, select
from ..log import Log
from ..media import images
from ..media.images import Decoder
from ..media.media import ImageDetails, content, details, image_details
from ..rows import Rows, Values
from ..store import joined
from . import feed
from .feed import no_autograph
from .tensors import Table, concatenated, tensors

_NUMBER = "\x1fnumber"
# With only one call for each core, as AUTOTUNE gives, a core waits after each small image.
_CALLS_AT_ONCE = max(32, 2 * CORES)
_BYTES_IN_A_BATCH = 2 << 20


def decode(
    cell: tf.Tensor | bytes,
    decoder: Decoder,
    column: Column,
    shrinking: Shrinking | None = None,
    only_to_check: bool = False,
) -> tf.Tensor:
    """One image, with the type and shape of its column."""
    cell = tf.convert_to_tensor(cell)
    # TensorFlow adds no alpha to a JPEG, and does not widen a mask's ids to match the others'.
    if decoder == Decoder.PILLOW or column.shape[2] == 4 or column.dtype != "uint8":
        by_pillow = partial(_by_pillow, column=column, is_quiet=only_to_check)
        return tf.ensure_shape(tf.numpy_function(by_pillow, [cell], column.dtype), column.shape)
    method = "nearest" if column.media == "mask" else "bilinear"
    resize = method if decoder.resizes else ""
    decoding = Decoding(
        "image", "uint8", column.shape, exact=True, resize=resize, shrinking=shrinking
    )
    return decoding.apply(_file_bytes(cell, decoder), {})


def _file_bytes(cell: tf.Tensor, decoder: Decoder) -> tf.Tensor:
    """A cell that is a path has one character before it, as `media.file_cells` wrote it."""
    return tf.io.read_file(tf.strings.substr(cell, 1, -1)) if decoder.reads_a_file else cell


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
    decoded = elements.map(_row_decoder(rows, columns, decode), num_parallel_calls=tf.data.AUTOTUNE)
    return feed.batched(decoded, columns, batch_size)


def decodable(rows: Rows, log: Log, may_hold: bool) -> tuple[Rows, Table | None]:
    """The rows whose images decode, and all their tensors if those fit in memory."""
    images = rows.plan.encoded_images
    row_bytes = sum(column.size * np.dtype(column.dtype).itemsize for column in images)
    row_bytes = max(row_bytes, sum(piece.size for piece in rows.pieces) // rows.records)
    have_one_size = not any(None in column.shape for column in images)
    hold = may_hold and have_one_size and row_bytes * rows.records <= store.DECODED_BYTES

    elements = feed.from_rows(_encoded(rows, images), None, False, None)
    decoder = _row_decoder(rows, images, partial(decode, only_to_check=True) if hold else _try)
    is_bad, table = try_each(elements, decoder, rows.records, row_bytes, hold)
    if is_bad.any():
        for frame in rows.picked(is_bad):
            _log_faults(frame, images, log)
        log.stop_at_damage(rows.records - is_bad.sum())
        rows = Rows.of(rows.plan, rows.picked(~is_bad))
        if not rows.records:
            raise log.no_rows_error("The source")
    if not hold:
        return rows, None
    others = [column for column in rows.plan.columns if not column.media]
    names = [column.name for column in others]
    frame = joined(select(rows.store.get(piece), names) for piece in rows.pieces)
    table |= tensors(frame, others)
    return rows, {name: table[name] for name in rows.plan.by_name}


def skipping_undecodable(rows: Rows) -> Rows:
    """For rows whose images are opened as they are reached: each is then tried too."""
    columns = rows.plan.encoded_images
    open_media = rows.open_media
    assert open_media

    def decodes(row: Values) -> bool:
        try:
            for column in columns:
                decoder = Decoder(ImageDetails(*row[details(column.name)]).decoder)
                _try(tf.constant(row[column.name]), decoder, column)
        except (tf.errors.OpError, ValueError):
            return False
        return True

    def open_and_try(frame: pl.DataFrame) -> pl.DataFrame:
        frame, log = open_media(frame), Log("skip")
        is_good = np.array(list(map(decodes, frame.iter_rows(named=True))), bool)
        _log_faults(frame.filter(~is_good), columns, log)
        log.emit_warnings()
        return frame.filter(is_good)

    return replace(rows, open_media=open_and_try)


def _log_faults(frame: pl.DataFrame, columns: list[Column], log: Log) -> None:
    for name, *cells in select(frame, [NAME, *(column.name for column in columns)]).iter_rows():
        log.damage(name, _fault(name, cells, columns))


def try_each(
    elements: tf.data.Dataset,
    function: Callable[[Table | tf.Tensor], Table],
    count: int,
    size: int,
    hold: bool,
) -> tuple[np.ndarray, Table]:
    """For each element whether `function` fails on it, and with `hold` what it made of the rest.

    `size` is about that of one result.
    """

    @no_autograph
    def numbered(number: tf.Tensor, element: Table | tf.Tensor) -> Table:
        made = function(element)
        return {_NUMBER: number} | (made if hold else tf.nest.map_structure(_token, made))

    made = elements.enumerate().map(numbered, _CALLS_AT_ONCE).ignore_errors()
    batch_size = min(256, _BYTES_IN_A_BATCH // max(size, 1) + 1) if hold else 256
    is_even = all(spec.shape.is_fully_defined() for spec in made.element_spec.values())
    batch = made.batch if is_even else made.ragged_batch  # which adds a stage for every element
    batches = feed.for_one_pass(batch(batch_size).prefetch(2))
    with progress_bar("Checking images", None, " batches", batches) as bar:
        table = concatenated(bar, batches.element_spec, count)
    return ~np.isin(np.arange(count), table.pop(_NUMBER)), table


def _try(
    cell: tf.Tensor, decoder: Decoder, column: Column, shrinking: Shrinking | None = None
) -> tf.Tensor:
    """Decode only to prove that it can be done: a JPEG at an eighth of its size."""
    if decoder == Decoder.PILLOW:
        return _token(decode(cell, decoder, column, only_to_check=True))
    return _token(tf.io.decode_jpeg(_file_bytes(cell, decoder), ratio=8))


def _token(values: tf.Tensor | tf.RaggedTensor) -> tf.Tensor:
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
    stored = []
    for column in columns:
        if column.media:
            stored.append(Column(column.name, "string"))
            stored.append(Column(details(column.name), "int32", (len(ImageDetails._fields),)))
        else:
            stored.append(column)
    return replace(rows, plan=replace(rows.plan, columns=stored))


def _row_decoder(
    rows: Rows, columns: list[Column], function: Callable[..., tf.Tensor]
) -> Callable[[Table], Table]:
    """Applies `function`, which is `decode` or `_try`, to each image of a row."""
    needed = {column.name: _decoders(rows, column) for column in columns if column.media}

    def image(row: Table, column: Column) -> tf.Tensor:
        cell, (decoders, shrinking) = row[column.name], needed[column.name]
        branches = [partial(function, cell, decoder, column, shrinking) for decoder in decoders]
        if len(branches) == 1:
            return branches[0]()
        chosen = row[details(column.name)][ImageDetails._fields.index("decoder")]
        return tf.switch_case(tf.searchsorted(list(map(int, decoders)), [chosen])[0], branches)

    @no_autograph
    def decode_row(row: Table) -> Table:
        return {
            column.name: image(row, column) if column.media else row[column.name]
            for column in columns
        }

    return decode_row


def _decoders(rows: Rows, column: Column) -> tuple[list[Decoder], Shrinking | None]:
    """Those that some image may need, in order, and how the images shrink if all do so alike.

    Each branch takes time to build, and Pillow's cannot be checkpointed.
    """
    if not rows.open_media:
        frames = (select(rows.store.get(piece), [details(column.name)]) for piece in rows.pieces)
        images = image_details(joined(frames), column.name)
        decoders = [Decoder(number) for number in np.unique(images.decoder)]
        are_resized = any(decoder.resizes for decoder in decoders)
        return decoders, _common_shrinking(images, column) if are_resized else None
    if column.dtype != "uint8":
        return [Decoder.PILLOW], None
    has_one_size = None not in column.shape[:2]
    return [decoder for decoder in Decoder if has_one_size or not decoder.resizes], None


def _common_shrinking(images: ImageDetails[np.ndarray], column: Column) -> Shrinking | None:
    stored_sizes, size = np.column_stack([images.height, images.width]), column.shape[:2]
    halvings = jpeg_halvings(stored_sizes, size).numpy() * images.is_jpeg
    is_smoothed = needs_smoothing(np.ceil(stored_sizes / 2 ** halvings[:, None]), size).numpy()
    ways = set(zip(halvings.tolist(), is_smoothed.tolist(), strict=True))
    return Shrinking(*ways.pop()) if len(ways) == 1 else None
