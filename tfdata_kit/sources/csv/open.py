"""A delimited file, opened as images or as an ordinary table."""

from pathlib import Path

from ..options import Options
from ..plan import Plan
from ..tables import Table
from .dialect import sniff
from .pixel_layout import pixel_layout
from .pixels import PixelTable
from .table import CsvTable


def open_csv(path: Path, options: Options, first: Table | None, like: Plan | None) -> Table:
    """`first` is the source's first file, which the others follow."""
    if isinstance(first, PixelTable):
        dialect = sniff(path, options, first.dialect.header or ["column_0"])
        same_columns = dialect.header in (None, first.dialect.header)
        if same_columns and dialect.width == first.dialect.width:
            return PixelTable(dialect, first.layout, options)
        layout = pixel_layout(dialect, options, must_fit=True)
    else:
        expected = first.positions if first else like and [one.name for one in like.columns]
        dialect = sniff(path, options, expected or None)
        if first or not _may_be_images(options, like):
            return CsvTable(dialect, options, expected or None)
        layout = pixel_layout(dialect, options, must_fit=False)
    return PixelTable(dialect, layout, options) if layout else CsvTable(dialect, options, None)


def _may_be_images(options: Options, like: Plan | None) -> bool:
    if any(option is not None for option in (options.lists, options.images, options.columns)):
        return False
    if like:
        image = like.column("image")
        return bool(image and image.is_image and not like.options.lists)
    return options.shape is not None or (options.types is None and options.defaults is None)
