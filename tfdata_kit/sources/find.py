"""Which files a source means, how they fall into splits, and which reader they need."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import paths
from ..errors import KitError, suggest
from ..records import framing
from . import idx, images, npz, pixels
from .blocks import Rows
from .options import Layout, OnDamage
from .sniff import GZIP_ERRORS, open_bytes, sniff
from .tables import read_table

Split = str | Sequence[str] | None

_ALIASES = {"training": "train", "testing": "test", "t10k": "test"}
_ALIASES |= dict.fromkeys(["valid", "validation", "dev", "eval"], "val")
_WORDS = "|".join({*_ALIASES, *_ALIASES.values()})
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({_WORDS})(?![a-z])")
_SPLIT_FOLDER = re.compile(rf"(split.|seg.)?({_WORDS})(.?(set|data|images|\d+))?")


class Item(NamedTuple):
    """A file, with an image's class or the name of a pair of arrays in an NPZ file."""

    path: Path
    part: str | None = None


def locate(source: paths.Source) -> dict[str, list[Item]]:
    """The files of a source by split; under "" if it has none. Files named singly have none."""
    found: dict[str, list[Item]] = defaultdict(list)
    for part in source if isinstance(source, list | tuple) and source else [source]:
        folder = Path(part).expanduser() if isinstance(part, str | os.PathLike) and part else None
        if folder and folder.is_dir():
            for name, items in _in_folder(folder).items():
                found[name] += items
        else:
            found[""] += map(Item, paths.expand(part))
    loose = found.pop("", [])
    pictures = all(_is_image(item.path) and item.part is None for item in loose)
    if pictures and len({item.path.parent for item in loose}) > 1:
        loose = [Item(item.path, item.path.parent.name) for item in loose]
    for item in loose:
        zipped = item.part is None and not _is_image(item.path) and kind(item.path) == "NPZ"
        for pair in npz.npz_pairs(item.path) if zipped else [item.part]:
            found[_ALIASES.get(pair, pair) if zipped and pair else ""].append(Item(item.path, pair))
    return dict(found)


def _in_folder(folder: Path) -> dict[str, list[Item]]:
    children = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    folders = [path for path in children if path.is_dir()]
    if folders and all(_SPLIT_FOLDER.fullmatch(path.name.lower()) for path in folders):
        beside = [path for path in children if _split_of(path) and path.is_file()]
        found: dict[str, list[Item]] = defaultdict(list)
        for inner in [] if beside else folders:
            found[_split_of(inner)] += [i for items in _in_folder(inner).values() for i in items]
        if found:
            return found
    classed = [
        Item(path, inner.name)
        for inner in folders
        for path in sorted(inner.rglob("*"))
        if _is_image(path) and not any(p.startswith(".") for p in path.relative_to(inner).parts)
    ]
    loose = [path for path in children if _is_image(path)]
    tables = [path for path in children if path.suffix.lower() in (".csv", ".tsv")]
    if classed and not (tables and len({item.part for item in classed}) == 1):
        if loose:
            raise KitError(f"{loose[0]} is in no class's folder. Move it into one, or elsewhere.")
        return {"": classed}
    files = paths.expand(folder)
    if loose and not tables:
        files = loose
    elif tables:
        files = [path for path in files if not _is_image(path)]
    names = {_split_of(path) for path in files} - {""}
    if not names or (loose and not tables):
        return {"": [*map(Item, files)]}
    found = defaultdict(list)
    for path in files:
        found[_split_of(path) or "other"].append(Item(path))
    return {
        name: [Item(item.path, pair) for item in items for pair in _pairs(item.path)]
        for name, items in found.items()
    }


def _pairs(path: Path) -> list[str | None]:
    with suppress(KitError):  # it matters only if this split is read
        if kind(path) == "NPZ":
            return [*npz.npz_pairs(path)]
    return [None]


def _split_of(path: Path) -> str:
    match = _SPLIT_IN_NAME.search(path.name.lower())
    return _ALIASES.get(match[1], match[1]) if match else ""


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in images.SUFFIXES


def choose(names: Collection[str], split: Split, where: object) -> list[str]:
    """The splits to read. Several are never mixed unless `split` lists them."""
    if split is None:
        if len(names) > 1:
            listed = sorted(names, key=lambda name: (name != "train", name))
            raise KitError(
                f"{where} holds the splits {', '.join(map(repr, listed))}. Choose one, as in "
                f"split={listed[0]!r}, or list those to join."
            )
        return list(names)
    if list(names) == [""]:
        raise KitError(f"{where} has no splits, so split={split!r} cannot be chosen. Leave it out.")
    chosen = []
    for name in split if isinstance(split, list | tuple) and split else [split]:
        known = name if name in list(names) else _ALIASES.get(str(name))
        if known not in names:
            raise KitError(f"{where} has no split {name!r}. {suggest(str(name), names)}")
        chosen.append(str(known))
    return list(dict.fromkeys(chosen))


def kind(path: Path) -> str:
    """One of "images", "TFRecord", "NPZ", "IDX" and "text", told from the bytes."""
    if _is_image(path):
        return "images"
    if message := paths.not_data(path):
        raise KitError(message)
    head = b""
    with suppress(*GZIP_ERRORS), open_bytes(path) as file:
        head = file.read1(512)
    if head.startswith(b"PK\x03\x04"):
        return "NPZ"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) and framing.sniff(path) is None:
        raise KitError(f"{path} is UTF-16 text. Save the file as UTF-8.")
    if head.lstrip().startswith((b'{"', b"[{", b"{\n", b"[\n")) and 0 not in head:
        raise KitError(f"{path} is JSON, which the kit does not read. Save it as CSV.")
    if head and 0 not in head and not head.startswith(b"x"):  # zlib data starts with an x
        return "text"
    if framing.sniff(path) is not None and head[:3] != b"\0\0\x08":
        return "TFRecord"
    if head[:2] == b"\0\0" and head[3:] and head[2] in idx.IDX_TYPES and 0 < head[3] < 5:
        return "IDX"
    if head and 0 not in head:
        return "text"
    if head.startswith(b"\x93NUMPY"):
        raise KitError(f"{path} is one NumPy array. Save it with numpy.savez(file, x=..., y=...).")
    unknown = "binary data" if head else "gzip data that is empty or broken"
    raise KitError(
        f"{path} is {framing.other_format(head) or unknown}. The kit reads CSV, IDX, NPZ and "
        "TFRecord files, and images whose names end in .png, .jpg or the like."
    )


def kind_of_all(items: list[Item]) -> str:
    """The one kind of these files. Among TFRecords, an unreadable file is a damaged shard."""
    kinds: dict[str, Path] = {}
    refusals = []
    for item in items:
        try:
            kinds.setdefault(kind(item.path), item.path)
        except KitError as error:
            refusals.append(error)
    if refusals and list(kinds) != ["TFRecord"]:
        raise refusals[0]
    if len(kinds) > 1:
        found = " and ".join(f"{path} ({name})" for name, path in kinds.items())
        raise KitError(f"The source mixes formats: {found}. Name the files of one, as in *.csv.")
    return next(iter(kinds))


def read(
    found: str,
    items: list[Item],
    class_names: list[str],
    layout: Layout,
    damage: OnDamage,
    limit: int | None,
) -> Rows:
    """Read files of the kind `found`: every row, or with `limit` at least that many."""
    files = [item.path for item in items]
    if found == "text":
        first = sniff(files[0], layout)
        sheets = [first, *(sniff(path, layout, first) for path in files[1:])]
        if plan := pixels.plan(sheets, layout):
            return pixels.read_pixels(sheets, plan, layout, damage, limit)
        if layout.images is None and layout.shape is not None:
            raise KitError("shape= applies to a table only with images=. Leave it out.")
        return read_table(sheets, layout, damage, limit)
    what = "image files" if found == "images" else f"{found} files"
    layout.allow(what, "shape", *["label"] * (layout.label in (False, "label")))
    if found == "IDX":
        return idx.read_idx(files, layout, damage, limit)
    if found == "NPZ":
        parts = [(path, *npz.npz_pairs(path)[part or ""]) for path, part in items]
        return npz.read_npz(parts, layout, damage, limit)
    labelled = layout.label is not False and all(item.part for item in items)
    return images.read_folders(items, class_names if labelled else None, layout, damage, limit)
