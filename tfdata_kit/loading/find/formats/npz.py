"""NPZ files, as Keras stores MNIST. Nothing is ever unpickled."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from .... import splits
from ....errors import KitError, suggest
from ....names import is_image_name, label_names, words
from ...chunks import Chunk, Context, Part
from ...options import Options
from .arrays import StoredArray, flat_image_shape, label_column, read_array
from .streams import GZIP_ERRORS
from .typed import typed_column

_INPUTS = ("x", "data", "arr_0")  # names for the main array, besides those for an image


def by_split(part: Part) -> list[Part]:
    """A part for each split inside a file, with its word as content: "train" for x_train."""
    groups = [name for name in _groups(_arrays_in(part.path)) if name] or [""]
    usual = splits.usual_names(groups)
    if len(groups) == 1:
        return [replace(part, content=groups[0], split=part.split or usual[groups[0]])]
    return [
        replace(part, name=f"{part.name}/{word}", content=word, split=usual[word])
        for word in groups
    ]


def read(part: Part, context: Context) -> Iterator[Chunk]:
    """One split's arrays. An array's *key* is as stored, "x_train", and its *name* is "x"."""
    path, options = part.path, context.options
    arrays = _arrays_in(path)
    groups = _groups(arrays)
    keys = dict(groups[part.content])
    main = keys.pop(_main_name(keys, arrays, path))
    stored = arrays[main]
    if stored.dtype.kind not in "buif":
        raise _unreadable(path, f"{main} holds {stored.dtype}, not numbers")
    main_name = "image" if _holds_images(main, stored, options) else _own_name(main)

    count = stored.dims[0]
    beside = {}
    label = _label_name(keys, arrays, count, options, path)
    if label and options.label is not False:
        beside["label"] = label_column(_read(arrays[keys[label]], path), count, path)
    unused = list(groups.get("", {}).values()) if part.content else []  # those in no split
    for name, key in keys.items():
        if name == label:
            continue
        if arrays[key].dims[:1] == (count,) and not arrays[key].dtype.hasobject:
            name = key if name in (main_name, *beside) else name
            beside[name] = typed_column(name, _read(arrays[key], path), Options())
        else:
            unused.append(key)
    context.log.left_out(unused, "array", f"of {path} without a plain value for each record")
    return read_array(part, context, main_name, stored, beside)


def _groups(arrays: dict[str, StoredArray]) -> dict[str, dict[str, str]]:
    """By split, each array's key under its name without the split's word."""
    groups: dict[str, dict[str, str]] = {}
    for key in arrays:
        split_words = splits.split_words(key)
        groups.setdefault("_".join(split_words), {})[_own_name(key)] = key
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
    is_square = size >= 8 * 8 and flat_image_shape(size, options)
    return bool(is_square) and (stored.dtype == np.uint8 or size == 28 * 28)


def _label_name(
    keys: dict[str, str],
    arrays: dict[str, StoredArray],
    count: int,
    options: Options,
    path: Path,
) -> str | None:
    """The array that `label=` names, or the likeliest, by preference of the right length."""
    if options.label_column is not None and options.label != "label":
        label_name = _own_name(str(options.label))
        if label_name not in keys:
            advice = suggest(str(options.label), keys.values())
            raise KitError(f"{path} has no array {options.label!r} for label=. {advice}")
        return label_name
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
    def after_header() -> Iterator[tuple[io.BufferedIOBase, tuple]]:
        formats = np.lib.format
        try:
            with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
                old = formats.read_magic(file) == (1, 0)
                read = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
                yield cast(io.BufferedIOBase, file), read(file)
        except (ValueError, zipfile.BadZipFile, *GZIP_ERRORS) as error:
            raise _unreadable(path, error) from None

    @contextmanager
    def row_by_row() -> Iterator[io.BufferedIOBase]:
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
