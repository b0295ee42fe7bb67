"""NPZ files, as Keras stores MNIST. Nothing is ever unpickled."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import KitError, suggest
from ..names import is_image_name, label_names, words
from . import splits
from .arrays import (
    FEWEST_UNNAMED_PIXELS,
    ArrayTable,
    StoredArray,
    array_kind,
    flat_image_shape,
    label_column,
    pixels_kind,
)
from .options import Options
from .read_log import ReadLog
from .streams import GZIP_ERRORS
from .tables import Kind
from .typed_columns import array_column

_INPUTS = ("x", "data", "arr_0")  # names for the main array, besides those for an image


def group_names(path: Path) -> list[str]:
    """The splits inside a file: "train" for x_train. Any other file has one, named ""."""
    with suppress(KitError, OSError), open(path, "rb") as file:
        if file.read(2) == b"PK":  # whatever is wrong with it is told if it is read
            return [name for name in _groups(_arrays_in(path)) if name] or [""]
    return [""]


def open_npz(path: Path, group: str, options: Options, log: ReadLog) -> ArrayTable:
    """One split's arrays. An array's *key* is as stored, "x_train", and its *name* is "x"."""
    arrays = _arrays_in(path)
    groups = _groups(arrays)
    keys = dict(groups[group])
    main = keys.pop(_main_name(keys, arrays, path))
    stored = arrays[main]
    if stored.dtype.kind not in "buif":
        raise _unreadable(path, f"{main} holds {stored.dtype}, not numbers")
    if _holds_images(main, stored, options):
        kind = pixels_kind(str(path), stored.dims, stored.dtype, options)
        kinds: dict[str, Kind] = {"image": kind}
    else:
        kinds = {_own_name(main): array_kind(stored.dims, stored.dtype)}

    count = stored.dims[0]
    beside = {}
    label = _label_name(keys, arrays, count, options, path)
    if label and options.label is not False:
        labels = _read(arrays[keys[label]], path)
        beside["label"], kinds["label"] = label_column(labels, count, path)
    unused = list(groups.get("", {}).values()) if group else []  # those that are in no split
    for name, key in keys.items():
        if name == label:
            continue
        if arrays[key].dims[:1] == (count,) and not arrays[key].dtype.hasobject:
            name = key if name in kinds else name
            beside[name], kinds[name] = array_column(name, _read(arrays[key], path), Options())
        else:
            unused.append(key)
    if log.rows_are_wanted:
        log.left_out(unused, "array", f"of {path} without a plain value for each record")
    table = ArrayTable(path, stored, kinds, beside)
    table.other_names = [*keys, *keys.values()]
    return table


def _groups(arrays: dict[str, StoredArray]) -> dict[str, dict[str, str]]:
    """By split, each array's key under its name without the split's word."""
    groups: dict[str, dict[str, str]] = {}
    for key in arrays:
        found = splits.split_words(key)
        groups.setdefault("_".join(found), {})[_own_name(key)] = key
    loose = groups.get("", {})
    if loose and len(groups) > 1:
        if any(name.lower() in _INPUTS and len(arrays[name].dims) > 1 for name in loose):
            groups[splits.OTHER] = groups.pop("")  # as x and y beside x_test and y_test
        elif len(groups) == 2:  # as y beside x_train
            del groups[""]
            groups = {split: loose | keys for split, keys in groups.items()}
    return groups


def _own_name(key: str) -> str:
    """The key without its split: "y" of "y_train", and "x" of a bare "train"."""
    if not splits.split_words(key):
        return key
    rest = [splits.without_split(word) for word in words(key)]
    return "_".join(filter(None, rest)) or "x"


def _main_name(keys: dict[str, str], arrays: dict[str, StoredArray], path: Path) -> str:
    """The array of images: by its name, or else the one with the most axes."""
    ranks = {name: len(arrays[key].dims) for name, key in keys.items()}
    candidates = [name for name in keys if ranks[name] > 1 and name not in label_names(keys)]
    named = [name for name in candidates if name.lower() in _INPUTS or is_image_name(name)]
    named = named or [name for name in keys if name.lower() in _INPUTS and ranks[name]]
    if named or candidates:
        return max(named or candidates, key=lambda name: ranks[name])
    raise KitError(
        f"{path} holds the arrays {', '.join(keys.values())}, and none is of images. To read "
        "them as a table, pass dict(numpy.load(file))."
    )


def _holds_images(key: str, stored: StoredArray, options: Options) -> bool:
    """Flat rows are images only if something says so: they may be measurements."""
    if len(stored.dims) != 2 or options.shape or is_image_name(key):
        return True
    size = stored.dims[1]
    is_square = size >= FEWEST_UNNAMED_PIXELS and flat_image_shape(size, options)
    return bool(is_square) and (stored.dtype == np.uint8 or size == 28 * 28)


def _label_name(
    keys: dict[str, str],
    arrays: dict[str, StoredArray],
    count: int,
    options: Options,
    path: Path,
) -> str | None:
    """The array that `label=` names, or else the likeliest that has a value for each record."""
    if options.label_column is not None and options.label != "label":
        own = _own_name(str(options.label))
        if own not in keys:
            advice = suggest(str(options.label), keys.values())
            raise KitError(f"{path} has no array {options.label!r} for label=. {advice}")
        return own
    named = label_names(keys) + [name for name in keys if name == "arr_1"]
    fitting = [name for name in named if arrays[keys[name]].dims[:1] == (count,)]
    return next(iter(fitting or named), None)


def _arrays_in(path: Path) -> dict[str, StoredArray]:
    try:
        with zipfile.ZipFile(path) as archive:
            keys = [
                name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")
            ]
    except zipfile.BadZipFile:
        raise KitError(f"{path} is a zip or NPZ file that is cut short. Fetch it again.") from None
    if not keys:
        raise KitError(f"{path} is a zip file or a workbook, not NPZ. Unpack it, or save as CSV.")
    return {key: _stored_array(path, key) for key in keys}


def _stored_array(path: Path, key: str) -> StoredArray:
    @contextmanager
    def after_header() -> Iterator[tuple[IO[bytes], tuple]]:
        formats = np.lib.format
        try:
            with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
                old = formats.read_magic(file) == (1, 0)
                read = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
                yield file, read(file)
        except (ValueError, zipfile.BadZipFile, *GZIP_ERRORS) as error:
            raise _unreadable(path, error) from None

    @contextmanager
    def row_by_row() -> Iterator[IO[bytes]]:
        with after_header() as (file, (dims, by_column, dtype)):
            if by_column:
                file = io.BytesIO(np.ndarray(dims, dtype, file.read(), order="F").tobytes())
            yield file

    with after_header() as (_, (dims, _, dtype)):
        return StoredArray(dims, dtype, row_by_row)


def _read(stored: StoredArray, path: Path) -> np.ndarray:
    if stored.dtype.hasobject:
        raise _unreadable(path, "it holds Python objects")
    with stored.open() as file:
        return np.frombuffer(file.read(), stored.dtype).reshape(stored.dims)


def _unreadable(path: Path, reason: object) -> KitError:
    return KitError(
        f"{path} cannot be read ({reason}). Save plain arrays with numpy.savez; pickled objects "
        "are never loaded, since they can run code."
    )
