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
        # With any name to expect, a first row that is in doubt counts as data.
        dialect = sniff(path, options, first.dialect.header or ["column_0"])
        same_columns = dialect.header in (None, first.dialect.header)
        if same_columns and dialect.width == first.dialect.width:
            return PixelTable(dialect, first.layout, options)
        layout = pixel_layout(dialect, options, must_fit=True)
    else:
        expected = _expected_names(first, like)
        dialect = sniff(path, options, expected)
        if first or not _may_be_images(options, like):
            return CsvTable(dialect, options, expected)
        layout = pixel_layout(dialect, options, must_fit=False)
    return PixelTable(dialect, layout, options) if layout else CsvTable(dialect, options, None)


def _expected_names(first: Table | None, like: Plan | None) -> list[str] | None:
    if first:
        return first.positions
    return [column.name for column in like.columns] if like else None


def _may_be_images(options: Options, like: Plan | None) -> bool:
    """An option about single columns says that the file is a table."""
    if any(option is not None for option in (options.lists, options.images, options.columns)):
        return False
    if like:
        image = like.column("image")
        return bool(image and image.is_image and not like.options.lists)
    return options.shape is not None or (options.types is None and options.defaults is None)
