"""Examples as captioned tiles, ready to be laid out as a PNG or as HTML."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from PIL import Image

from ..elements import Item
from ..elements.image_files import BadImage
from ..elements.sounds import Sound
from .captions import Lines, fit_captions
from .exif_previews import embedded_preview
from .overlays import ClassNames, ClassStyles, Legend, faults_of, overlaid
from .thumbnails import SMALL_SIDE, placeholder, strip, thumbnail, waveform

PAGE_WIDTH = 768
MARGIN = 4  # around a tile's picture
LINE_HEIGHT = 14

_TINY = 64  # the longest side of an image that is shown at about its own size
_PHOTO_SIDE = 96
_ANNOTATED_SIDE = 144  # of an image with boxes or a mask
_SOUND_SIDE = 216
_STRIP_SIDE = 288
_LARGEST_SIDE = 376
_MOST_KEPT = 2000  # thumbnails


@dataclass(frozen=True)
class Tile:
    """One example's small picture, and what goes under it."""

    image: Image.Image
    caption: str = ""
    faults: tuple[str, ...] = ()
    legend: Legend = field(default_factory=dict)
    sound: Sound | None = None
    name: str = ""  # of the example

    @property
    def marked_caption(self) -> str:
        return f"⚠ {self.caption}" if self.faults else self.caption


@dataclass(frozen=True)
class Gallery:
    """Tiles by their examples' indices, and the cell that each fits in."""

    tiles: dict[int, Tile]
    lines: dict[str, Lines]  # of each caption
    cell_width: int
    picture_height: int
    has_previews: bool  # some tiles are previews, to be drawn again from their photos
    in_pairs: bool  # each second tile belongs beside the one before

    @property
    def cell_height(self) -> int:
        most_lines = max(map(len, self.lines.values()), default=1)
        return self.picture_height + 2 * MARGIN + most_lines * LINE_HEIGHT

    @property
    def legend(self) -> Legend:
        return {name: c for tile in self.tiles.values() for name, c in tile.legend.items()}

    @property
    def faults(self) -> list[str]:
        return [
            f"{heading(index, tile.name)}: {fault}"
            for index, tile in self.tiles.items()
            for fault in tile.faults
        ]

    @property
    def has_sound(self) -> bool:
        return any(tile.sound for tile in self.tiles.values())


def heading(index: int, name: str) -> str:
    return f"Example {index}, {name}" if name else f"Example {index}"


def has_tiles(items: Iterable[Item]) -> bool:
    """Whether examples are shown as tiles. Those with no image or sound are shown as rows."""
    return any(item.image or item.sound for item in items)


def tile_side(items: Iterable[Item], in_row: int = PAGE_WIDTH) -> int:
    """How large to draw these examples. Photos grow to fill a row that has only `in_row`."""
    return max([SMALL_SIDE, *(_side_for(item, in_row) for item in items)])


def _side_for(item: Item, in_row: int) -> int:
    if len(item.frames) > 1:
        return _STRIP_SIDE
    if item.image is None:
        return _SOUND_SIDE if item.sound else SMALL_SIDE
    longest = max(item.image.size) if item.image.is_readable() else SMALL_SIDE
    if longest <= _TINY and not item.is_annotated:
        return longest
    filling = min(PAGE_WIDTH // in_row - 2 * MARGIN, _LARGEST_SIDE, 4 * longest)
    return max(filling, _ANNOTATED_SIDE if item.is_annotated else _PHOTO_SIDE)


class Painter:
    """Draws tiles. It keeps thumbnails by their examples' indices, so none is decoded twice."""

    def __init__(self, class_names: ClassNames, overlays: bool, in_pairs: bool = False) -> None:
        self.classes = ClassStyles(class_names)
        self.overlays, self.in_pairs = overlays, in_pairs
        self._bare_tiles: dict[tuple[int, int], Tile] = {}  # by index and side

    def caption(self, item: Item) -> str:
        return item.caption or self.classes.listed(item.label_classes or item.boxes.classes)

    def gallery(
        self, items: Mapping[int, Item], side: int, *, use_previews: bool = False
    ) -> Gallery:
        """With `use_previews`, a photo is not decoded yet if it has a preview to stand in."""
        if self.in_pairs:  # the two of a pair have to be compared closely
            side = max(side, _ANNOTATED_SIDE)
        if len(self._bare_tiles) > _MOST_KEPT:
            self._bare_tiles.clear()
        missing = {n: item for n, item in items.items() if (n, side) not in self._bare_tiles}
        previews = _preview_tiles(missing, side) if use_previews else {}
        self._decode({n: item for n, item in missing.items() if n not in previews}, side)

        tiles = {
            index: self._finished(previews.get(index) or self._bare_tiles[index, side], item)
            for index, item in items.items()
        }
        captions = [tile.marked_caption for tile in tiles.values()]
        # A pair's captions have lines of their own for the problem, the label and the name.
        parts = {text: text.split("\n") if self.in_pairs else [text] for text in captions}
        width, fitted = fit_captions(chain(*parts.values()), side + 2 * MARGIN)
        lines = {text: tuple(chain(*map(fitted.__getitem__, parts[text]))) for text in parts}
        height = max([SMALL_SIDE, *(tile.image.height for tile in tiles.values())])
        return Gallery(tiles, lines, width, height, bool(previews), self.in_pairs)

    def _decode(self, items: Mapping[int, Item], side: int) -> None:
        draw = partial(_bare_tile, side=side)
        if side > _TINY:  # Pillow decodes outside the interpreter's lock
            with ThreadPoolExecutor(4) as pool:
                tiles = list(pool.map(draw, items.values()))
        else:
            tiles = list(map(draw, items.values()))
        self._bare_tiles |= {(index, side): tile for index, tile in zip(items, tiles, strict=True)}

    def tile(self, item: Item, side: int) -> Tile:
        return self._finished(_bare_tile(item, side), item)

    def _finished(self, bare: Tile, item: Item) -> Tile:
        """The tile with its caption, its faults and, if they are switched on, its overlays."""
        caption = self.caption(item)
        if bare.faults and item.name and not item.caption:
            caption = item.name  # a damaged record may have nothing else to be known by
        tile = replace(bare, caption=caption, sound=item.sound, name=item.name)
        if item.image is None or tile.faults or not item.is_annotated:
            return tile
        try:
            tile = replace(tile, faults=tuple(faults_of(item, item.image.size, self.classes)))
            if self.overlays:
                image, legend = overlaid(tile.image, item, item.image.size, self.classes)
                tile = replace(tile, image=image, legend=legend)
        except BadImage as error:
            tile = replace(tile, faults=(f"the mask {error}",))
        return tile


def _preview_tiles(items: Mapping[int, Item], side: int) -> dict[int, Tile]:
    stills = {index: item.frames[0] for index, item in items.items() if len(item.frames) == 1}
    previews = {index: embedded_preview(image) for index, image in stills.items()}
    return {
        n: Tile(thumbnail(pixels, side)) for n, pixels in previews.items() if pixels is not None
    }


def _bare_tile(item: Item, side: int) -> Tile:
    """The costly part of a tile: its picture, with no caption or overlay."""
    faults = (item.fault,) if item.fault else ()
    try:
        if item.image:
            frames = [frame.pixels(at_least=side) for frame in item.frames]
            return Tile(strip(frames, side), faults=faults)
        if item.sound:
            samples, rate = item.sound.samples()
            return Tile(waveform(samples, len(samples) / rate, side))
    except BadImage as error:
        return Tile(placeholder("cannot be read"), faults=(f"the image {error}",))
    except ValueError as error:
        return Tile(placeholder("cannot be read"), faults=(f"the sound cannot be read: {error}",))
    return Tile(placeholder("cannot be read" if faults else "no image"), faults=faults)
