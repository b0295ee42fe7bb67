"""NPZ files, as Keras stores MNIST."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np

from ..errors import KitError
from .arrays import PixelRows, add_images
from .blocks import Rows
from .options import Layout, OnDamage
from .sniff import GZIP_ERRORS

_IMAGE_KEY = re.compile(r"(?<![a-z])(x|images?|imgs|data|arr_0)(?![a-z])", re.IGNORECASE)
_LABEL_KEY = re.compile(r"(?<![a-z])(y|labels?|targets?|arr_1)(?![a-z])", re.IGNORECASE)


def npz_pairs(path: Path) -> dict[str, tuple[str, str | None]]:
    """The keys of images and labels, by what is left of their names: "train" for x_train."""
    try:
        with zipfile.ZipFile(path) as archive:
            keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
    except zipfile.BadZipFile:
        raise KitError(f"{path} is a zip or NPZ file that is cut short. Fetch it again.") from None
    if not keys:
        raise KitError(f"{path} is a zip file or a workbook, not NPZ. Unpack it, or save as CSV.")
    images, labels = (
        {kind.sub("", key).strip("_-").lower(): key for key in keys if kind.search(key)}
        for kind in (_IMAGE_KEY, _LABEL_KEY)
    )
    images = {rest: key for rest, key in images.items() if key not in labels.values()}
    if len(keys) == 1:
        return {"": (keys[0], None)}
    if not images:
        raise KitError(
            f"{path} holds the arrays {', '.join(keys)}. Name them as Keras does, x_train and "
            "y_train, or images and labels."
        )
    return {rest: (key, labels.get(rest)) for rest, key in images.items()}


def read_npz(
    parts: list[tuple[Path, str, str | None]], layout: Layout, damage: OnDamage, limit: int | None
) -> Rows:
    """Each part is a file, its key of images and its key of labels. Nothing is ever unpickled."""
    rows = PixelRows()
    for path, image_key, label_key in parts:
        try:
            with zipfile.ZipFile(path) as archive, archive.open(f"{image_key}.npy") as file:
                labels = None
                if label_key and layout.label is not False:
                    labels = np.lib.format.read_array(archive.open(f"{label_key}.npy"))
                old = np.lib.format.read_magic(file) == (1, 0)
                formats = np.lib.format
                header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
                shape, by_column, dtype = header(file)
                if dtype.kind not in "buif":
                    raise ValueError(f"{image_key} holds {dtype}, not numbers")
                stream = file
                if by_column:
                    whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
                    stream = io.BytesIO(whole.tobytes())
                add_images(rows, stream, path, shape, dtype, labels, layout, damage, limit)
        except (ValueError, zipfile.BadZipFile, *GZIP_ERRORS) as error:
            raise KitError(
                f"{path} cannot be read ({error}). Save plain arrays with numpy.savez; pickled "
                "objects are never loaded, since they can run code."
            ) from None
    return rows.source(parts[0][0], damage)
