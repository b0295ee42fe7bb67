"""Which parts of a source make each split that was asked for, and which are to be dealt."""

from typing import NamedTuple

from .. import splits
from ..errors import KitError
from .chunks import Part
from .find.find import Source
from .log import Log
from .options import Options

_DEALT_BY_DEFAULT = ("train", "trainval", splits.OTHER)


class Group(NamedTuple):
    """What comes out as one dataset: the records of `parts`, less any dealt outside `splits`."""

    parts: list[Part]
    splits: list[str]


class Choice(NamedTuple):
    groups: dict[str, Group]  # by split, or one called "" if none or several were chosen
    parts: list[Part]  # of all the groups
    dealt: list[Part]  # those of them that `splits=` divides
    not_asked: list[Part]  # of the other splits, which still have a say in types


def choose(
    source: Source, options: Options, every_split: bool, deal_from: splits.Split, log: Log
) -> Choice:
    """The split that `options` name, or with `every_split` and no choice, each of them."""
    split = options.split
    dealt: list[Part] = []
    by_split = {name: source.parts_of([name]) for name in source.splits}
    if options.splits:
        dealt, undealt = _to_deal(source, deal_from or _split_of_images(source, options), log)
        if taken := sorted(undealt.keys() & options.splits.keys()):
            raise KitError(
                f"{source.name} already has a split {taken[0]!r}. Leave splits= out to use it, or "
                "give the new split another name."
            )
        by_split = dict.fromkeys(options.splits, dealt) | undealt
    else:
        split = split or _split_of_images(source, options)
        if split is None and source.is_joined:
            by_split = {"": _joined(source, log)}
    if split is None and every_split:
        groups = {name: Group(parts, [name]) for name, parts in by_split.items()}
    else:
        where = f"{source.name}, once splits= has divided it," if options.splits else source.name
        chosen = splits.choose(list(by_split), split, where)
        parts = list(dict.fromkeys(part for name in chosen for part in by_split[name]))
        groups = {split if isinstance(split, str) else "": Group(parts, chosen)}
    wanted = dict.fromkeys(part for group in groups.values() for part in group.parts)
    # Files that are in no split, such as a sample submission, have no say in the types.
    asked = {splits.OTHER, *(part.split for part in wanted)}
    not_asked = [part for part in source.parts if part.split not in asked]
    return Choice(groups, list(wanted), [part for part in dealt if part in wanted], not_asked)


def _to_deal(
    source: Source, split: splits.Split, log: Log
) -> tuple[list[Part], dict[str, list[Part]]]:
    """The parts to deal, and the source's other splits, which stay as they are."""
    if split is None and source.is_joined:
        return _joined(source, log), {}
    usual = [name for name in _DEALT_BY_DEFAULT if name in source.splits]
    if split is None and usual:
        others = [name for name in source.splits if name not in (usual[0], splits.OTHER)]
        return source.parts_of(usual[:1]), {name: source.parts_of([name]) for name in others}
    if split is None and len(source.splits) > 1:
        raise KitError(
            f"{source.name} holds the splits {', '.join(map(repr, source.splits))}, and no 'train' "
            "for splits= to divide. Name the file or folder of the one that you mean."
        )
    return source.parts_of(splits.choose(source.splits, split, source.name)), {}


def _joined(source: Source, log: Log) -> list[Part]:
    log.warn(
        f"The files listed look like the splits {', '.join(map(repr, source.splits))}, and are "
        f"joined. Pass split={source.splits} if that is meant, or else choose one."
    )
    return source.parts


def _split_of_images(source: Source, options: Options) -> str | None:
    """The split that a pattern such as "train/{id}.jpg" is for, if the source has several."""
    words = splits.split_words((options.images or "").partition("{")[0])
    named = [name for name in splits.usual_names(words).values() if name in source.splits]
    return named[0] if named and len(source.splits) > 1 else None
