"""Which of the folders that lead to a file is its class."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from .... import splits
from ....errors import KitError
from ....splits import Route
from ...options import Options
from .listing import Listing, folders

# Such a folder is a part of some layout, and no class.
GENERIC_FOLDER = re.compile(r"(jpeg|png)?images|imgs?|annotations?|annots", re.IGNORECASE)


def splits_and_classes(
    listing: Listing, files: list[str], options: Options
) -> dict[Route, tuple[str, str | None]]:
    """For each route of folders to one of these files, its split and its class.

    The class is the outermost folder that is neither a split nor a wrapper around all the rest.
    A number as `label=` chooses another level, counted from that one.
    """
    # The first folders of a route may be ones that the user has listed.
    listed = {folders(name): name.count("/") - listing.depths[name] for name in files}
    placed = splits.of_routes(listed, with_classes=True)
    split_of = {route: split for route, (split, _) in placed.items()}
    inner = {route: rest for route, (_, rest) in placed.items()}

    level = options.label_column if isinstance(options.label_column, int) else None
    if level is None and _hold_class_folders(listed):
        inner = {route: _below(route, listed[route], rest) for route, rest in inner.items()}
    inner = _without_wrappers(inner, split_of)
    if level is None and options.label is not False:
        _require_one_reading(listing.root, set(inner.values()))

    labels = {route: _at_level(rest, level or 0) for route, rest in inner.items()}
    classes = set(filter(None, labels.values()))
    is_lone = len(classes) == 1 and level is None
    if is_lone and not _is_one_of_several(min(classes), listing, options):
        return {route: (split, None) for route, split in split_of.items()}
    return {route: (split_of[route], labels[route]) for route in placed}


def _hold_class_folders(listed: dict[Route, int]) -> bool:
    """Whether the listed folders that have no media of their own hold two classes or more."""
    with_media = {route for route, depth in listed.items() if len(route) == depth}
    inside = set()
    for route, depth in listed.items():
        if depth and route[:depth] not in with_media:
            # Neither cat/train nor cat/cat is a class within cat.
            names = [name for name in route[depth:] if not splits.of_folders([name])]
            inside.add(next((name for name in names if name != route[depth - 1]), None))
    return len(inside - {None}) > 1


def _below(route: Route, depth: int, rest: Route) -> Route:
    """Of `rest`, which is the route less its split, the folders below the first `depth`."""
    is_split_listed = rest[:depth] != route[:depth]
    return route[depth:] if is_split_listed else rest[depth:]


def _without_wrappers(inner: dict[Route, Route], split_of: dict[Route, str]) -> dict[Route, Route]:
    """Less the folders that hold all of a split and are no class, as in train/train/cat."""
    by_split: dict[str, list[Route]] = defaultdict(list)
    for route, rest in inner.items():
        by_split[split_of[route]].append(rest)
    # A folder that stands beside another in any split is a class, even where it stands alone.
    tops = [{rest[:1] for rest in routes} for routes in by_split.values()]
    classes = set().union(*(names for names in tops if len(names) > 1))
    depths = {split: _wrappers(routes, split, classes) for split, routes in by_split.items()}
    return {route: rest[depths[split_of[route]] :] for route, rest in inner.items()}


def _wrappers(routes: list[Route], split: str, classes: set[Route]) -> int:
    depth = 0
    while len(tops := {route[depth : depth + 1] for route in routes}) == 1:
        [top] = tops
        if not top or top in classes:
            break
        holds_folders = all(len(route) > depth + 1 for route in routes)
        repeats_the_split = split and splits.split_words(top[0])
        if not (holds_folders or repeats_the_split or GENERIC_FOLDER.fullmatch(top[0])):
            break
        depth += 1
    return depth


def _at_level(route: Route, level: int) -> str | None:
    """A route that is too short for the level gives its nearest folder."""
    return route[max(-len(route), min(level, len(route) - 1))] if route else None


def _require_one_reading(root: Path, routes: set[Route]) -> None:
    """Ask, if the same names recur beneath several of the outermost folders."""
    tops = {route[0] for route in routes if route}
    for level in range(1, max(map(len, routes))):
        above = defaultdict(set)  # by the name of a folder at this level, the outermost ones
        for route in routes:
            if len(route) > level:
                above[route[level]].add(route[0])
        if len(above) > 1 and any(len(outer) > 1 for outer in above.values()):
            raise KitError(
                f"{root} has the same folder names beneath several folders, so either level could "
                f"hold the classes. Pass label=0 for {_some(tops)}, or label={level} for "
                f"{_some(above)}. If the outer folders are splits, load each by itself."
            )
        nested = [(name, outer) for name in tops & above.keys() for outer in above[name] - {name}]
        if nested:
            name, outer = min(nested)
            raise KitError(
                f"{root} has a folder {name!r} both beside {outer!r} and inside it, so {outer!r} "
                "may be a second copy of the data. Load that folder by itself, or move it away. "
                "If it is a class, pass label=0."
            )


def _some(names: Collection[str]) -> str:
    return ", ".join(map(repr, sorted(names)[:3])) + (", ..." if len(names) > 3 else "")


def _is_one_of_several(name: str, listing: Listing, options: Options) -> bool:
    """Whether a lone folder is a class: one of `like=`, or in a split beside one with classes."""
    if name in (getattr(options.like, "class_names", None) or ()):
        return True
    root = listing.root.absolute()
    with suppress(OSError):
        beside = splits.of_folders([path.name for path in root.parent.iterdir() if path.is_dir()])
        counts = (sum(map(Path.is_dir, (root.parent / split).iterdir())) for split in beside)
        return root.name in beside and (root / name).is_dir() and any(n > 1 for n in counts)
    return False
