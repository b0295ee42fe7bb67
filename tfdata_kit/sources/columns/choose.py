"""Which reader each column gets."""

from dataclasses import replace
from typing import Any

from ...errors import KitError
from ...names import is_image_name
from ..options import PER_COLUMN, Options
from ..plan import Plan
from ..tables import Arrays, Cells, ImageFiles, Kind, Labels, Pixels
from .arrays import ArrayReader, PixelListReader, PixelReader
from .cells import CellReader, DroppableReader
from .labels import LabelReader
from .photos import ImageFileReader, PhotoReader
from .reader import ColumnReader


def choose_readers(
    kinds: dict[str, list[Kind]], options: Options, like: Plan | None, open_images: bool
) -> dict[str, ColumnReader]:
    """`kinds` has, for each column, its kind in every table that has it."""
    pixel_list = _list_of_pixels(kinds, options)

    def reader(name: str, found: list[Any]) -> ColumnReader:
        kind = found[0]
        like_column = like.column(name) if like else None
        if isinstance(kind, ImageFiles) or name == options.images:
            reader_class = PhotoReader if open_images else ImageFileReader
            return reader_class(name, options, like_column)
        if name == pixel_list:
            return PixelListReader(name, options, like_column)
        if isinstance(kind, Pixels):
            return PixelReader(name, found, like_column)
        if isinstance(kind, Labels):
            return LabelReader(name, found, options, like)
        if isinstance(kind, Arrays):
            return ArrayReader(name, kind, like_column)
        kind = replace(kind, is_text=any(one.is_text for one in found))
        is_in_options = any(name in (getattr(options, option) or {}) for option in PER_COLUMN)
        is_asked_for = like_column or is_in_options
        if all(one.drop_if for one in found) and not is_asked_for:
            return DroppableReader(name, kind, options, like_column)
        return CellReader(name, replace(kind, drop_if=None), options, like_column)

    return {name: reader(name, found) for name, found in kinds.items()}


def _list_of_pixels(kinds: dict[str, list[Kind]], options: Options) -> str | None:
    """The list column that `shape=` makes an image of, if the source has no other image."""
    firsts = {name: found[0] for name, found in kinds.items()}
    has_image = any(isinstance(kind, Pixels | ImageFiles) for kind in firsts.values())
    if not options.shape or options.images or has_image:
        return None
    stored = [name for name, kind in firsts.items() if isinstance(kind, Cells) and kind.is_list]
    lists = list(dict.fromkeys([*(options.lists or {}), *stored]))
    if len(lists) > 1:
        lists = list(filter(is_image_name, lists)) or lists
    if len(lists) > 1:
        raise KitError(
            f"shape= could be for {lists[0]!r} or for {lists[1]!r}. With columns=, call the "
            "one that holds the pixels 'image'."
        )
    return lists[0] if lists else None
