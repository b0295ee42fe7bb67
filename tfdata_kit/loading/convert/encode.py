"""Rows as serialized Examples, and the schema that reads them back unchanged."""

import io
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...errors import KitError, counted
from ...records.messages import MESSAGES
from ...records.schema import Column, Schema
from ...records.specs import KIND_OF, Decoding, Field, Parser
from ..chunks import cells_of, flattened, in_threads
from ..media.images import Decoder, as_pillow
from ..media.media import ImageDetails, content, details, image_details
from ..media.metadata import bare_jpeg, bare_png
from ..rows import MEDIA_ROWS, Rows, each_value

JPEG_QUALITY = 95
_AS_IT_IS = [Decoder.BYTES, Decoder.FILE]
_ONE_STRING = Field("string", ())
_COLOUR_SPACES = {1: b"grayscale", 3: b"RGB", 4: b"RGBA"}

_StoredImage = tuple[bytes, dict[str, object]]  # its bytes, and the features that go beside them


def schema_for(columns: list[Column], image_format: str | None) -> Schema:
    names = [column.name for column in columns]
    parser = Parser({})
    item_shapes: dict[str, Any] = {}
    for column in columns:
        name = column.name
        if column.is_image:
            _add_image(parser, column, _form(column, image_format), names)
        elif _is_packed(column):
            parser.features[name] = _ONE_STRING
            parser.decodings[name] = Decoding("pixels", column.dtype, column.shape)
        else:
            is_stored = column.dtype in KIND_OF  # an Example has no float64, so that goes as bytes
            shape: Any = None if column.is_list else column.shape
            parser.features[name] = Field(column.dtype if is_stored else "string", shape)
            if not is_stored:
                parser.decodings[name] = Decoding("pixels", column.dtype, ())
            if column.is_list and column.shape[1:]:
                item_shapes[name] = column.shape[1:]
    if image_format and not any(column.is_image for column in columns):
        raise KitError("image_format= was given, but the source has no images. Leave it out.")
    return Schema(names, parser, item_shapes=item_shapes)


def _form(column: Column, asked: str | None) -> str:
    """Unless another is asked for, image files stay compressed and the rest is raw."""
    if column.media == "mask":  # whose ids no JPEG could keep
        return "raw" if asked == "raw" or column.dtype != "uint8" else "png"
    return asked or ("png" if column.media and column.dtype == "uint8" else "raw")


def _is_packed(column: Column) -> bool:
    """Whether a row's array goes into one bytes value, as all but vectors of a stored type do."""
    is_array = bool(column.shape) and not column.is_list
    return is_array and (len(column.shape) > 1 or column.dtype not in KIND_OF)


def _add_image(parser: Parser, column: Column, form: str, taken: list[str]) -> None:
    name = column.name
    height, width, channels = column.shape
    fits = {"raw": True, "png": channels in _COLOUR_SPACES, "jpeg": channels in (1, 3)}[form]
    if form != "raw" and not (fits and column.dtype == "uint8"):
        raise KitError(
            f"{form.upper()} cannot hold {name!r}, which is {column.dtype} with "
            f"{counted(channels or 1, 'channel')}. Pass image_format='raw'."
        )
    if clash := set(taken) & set(_beside(name, (1, 1, 1), form)):
        raise KitError(f"{clash.pop()!r} is needed for the image {name!r}. Rename that column.")
    parser.features[name] = _ONE_STRING
    if form != "raw":
        parser.decodings[name] = Decoding("image", "uint8", column.shape, exact=channels != 4)
        return
    # Raw bytes do not say their shape, so a side that varies is read from the feature beside them.
    sides = (height or f"{name}/height", width or f"{name}/width")
    parser.features.update({side: Field("int64", ()) for side in sides if isinstance(side, str)})
    sizes = (*sides, channels or 1) if None in column.shape else ()
    parser.decodings[name] = Decoding("pixels", column.dtype, column.shape, sizes)


def _beside(name: str, shape: tuple[int | None, ...], form: str) -> dict[str, object]:
    """The features that go beside an image, for readers who have no manifest."""
    height, width, channels = shape
    features = {
        "height": height,
        "width": width,
        "channels": channels,
        "format": form.encode(),
        "colorspace": _COLOUR_SPACES.get(channels or 0, b"other"),
    }
    return {f"{name}/{key}": value for key, value in features.items()}


def examples(rows: Rows, image_format: str | None) -> Iterator[bytes]:
    for frame in rows.chunks(MEDIA_ROWS if rows.plan.encoded_images else None):
        yield from _examples(frame, rows.plan.columns, image_format)


def _examples(frame: pl.DataFrame, columns: list[Column], image_format: str | None) -> list[bytes]:
    """One Example is refilled for every row, which is several times faster than building each.

    It lasts for one chunk only, because a message keeps the memory of all it has ever held.
    """
    example = MESSAGES["Example"]()
    slots = []  # the Example's lists of values that differ from row to row
    cells: list[Sequence[Sequence[object]]] = []  # for each of them, what each row puts in it

    def slot(name: str, kind: str) -> MutableSequence[object]:
        values = getattr(example.features.feature.add(key=name).value, kind)
        values.SetInParent()  # an empty list keeps its kind
        return values.value

    def kind_of(value: object) -> str:
        return "bytes_list" if isinstance(value, bytes) else "int64_list"

    for column in columns:
        name, values = column.name, cells_of(frame, column.name)
        is_bytes = column.is_image or _is_packed(column)
        slots.append(
            slot(name, "bytes_list" if is_bytes else KIND_OF.get(column.dtype, "bytes_list"))
        )
        if column.media or column.is_uneven:
            stored = _images(frame, column, image_format)
            cells.append([[data] for data, _ in stored])
            for key, value in stored[0][1].items():
                slots.append(slot(key, kind_of(value)))
                cells.append([[beside[key]] for _, beside in stored])
        elif column.is_image:
            form = _form(column, image_format)
            for key, value in _beside(name, column.shape, form).items():
                slot(key, kind_of(value)).append(value)
            pixels = values.to_numpy().reshape(-1, *column.shape)
            cells.append([[_image_bytes(image, form)] for image in pixels])
        else:
            cells.append(list(_cells(values, column)))
    example.features.feature.sort(key=lambda feature: feature.key)
    records = []
    for row in zip(*cells, strict=True):
        for position, cell in enumerate(row):
            slots[position][:] = cell
        records.append(example.SerializeToString())
    return records


def _cells(values: pl.Series, column: Column) -> Iterable[Sequence[object]]:
    """Each row's values as the sequence that goes into its feature."""
    if _is_packed(column):
        return ([array.tobytes()] for array in values.to_numpy())
    flat, lengths = flattened(values) if column.is_list else (values, np.zeros(0, int))
    if column.dtype == "string":
        plain = flat.cast(pl.List(pl.Binary) if flat.dtype == pl.Array else pl.Binary).to_list()
    elif column.dtype in KIND_OF:
        plain = flat.to_numpy().tolist()
    else:
        array = flat.to_numpy()
        plain = array.view(f"V{array.itemsize}").tolist()  # as bytes, trailing zeros and all
    if column.is_list:
        return (plain[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths).tolist()]))
    return plain if column.shape else zip(plain)


def _images(frame: pl.DataFrame, column: Column, asked: str | None) -> list[_StoredImage]:
    """Those of a column of files, or of arrays that differ in size."""
    name, values = column.name, cells_of(frame, column.name)
    if not column.media:
        return [_array(column, asked, pixels) for pixels in each_value(values, column)]
    files = zip(values.to_list(), frame[details(name)].to_list(), strict=True)
    # Threads speed up decoding, but only get in each other's way when files are copied.
    is_copied = not asked and np.isin(image_details(frame, name).decoder, _AS_IT_IS).all()
    map_files = map if is_copied else in_threads
    return list(map_files(partial(_file, column, asked), files))


def _file(column: Column, asked: str | None, file: tuple[bytes, list[int]]) -> _StoredImage:
    cell, stated = file[0], ImageDetails(*file[1])
    height, width, channels = column.shape
    shape = height or stated.height, width or stated.width, channels
    if stated.decoder in _AS_IT_IS and channels != 4 and column.dtype == "uint8":
        image = content(cell)
        data = Path(image).read_bytes() if isinstance(image, str) else image
        stored_form = "png" if data.startswith(b"\x89PNG") else "jpeg"
        if asked in (None, stored_form):
            bare = bare_png(data) if stored_form == "png" else bare_jpeg(data)
            return bare, _beside(column.name, shape, stored_form)
    from ..feed.feed_images import decode  # here, since it imports TensorFlow

    return _array(column, asked, decode(cell, Decoder(stated.decoder), column).numpy())


def _array(column: Column, asked: str | None, pixels: np.ndarray) -> _StoredImage:
    form = _form(column, asked)
    return _image_bytes(pixels, form), _beside(column.name, pixels.shape, form)


def _image_bytes(pixels: np.ndarray, form: str) -> bytes:
    if form == "raw":
        return pixels.tobytes()
    file = io.BytesIO()
    as_pillow(pixels).save(file, form, quality=JPEG_QUALITY)
    return file.getvalue()
