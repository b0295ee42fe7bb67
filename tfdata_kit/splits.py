"""Which names mean a split, and which splits the user asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from .errors import KitError, suggest
from .names import words

Split = str | Sequence[str] | None
Route = tuple[str, ...]  # the folders that lead to a file

OTHER = "other"  # the files beside a lone split, as adult.data is beside adult.test

_USUAL = {
    **dict.fromkeys(["train", "training", "trn", "tra"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "val"),
    **dict.fromkeys(["eval", "evaluation"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "tes", "t10k"], "test"),
    "holdout": "holdout",
}
_WORD = "|".join(sorted(_USUAL, key=len, reverse=True))
_ANY_WORD = re.compile(_WORD)
_FILLER = "sets?|data|dataset|images?|imgs|files|split|seg|x|y"
# One split's word or two, perhaps with a filler joined on: "trainval", "xtrain", "testset".
_SPLIT_WORDS = re.compile(rf"(?:{_FILLER})?({_WORD})((?:{_WORD})?)(?:{_FILLER})?")
_PLAIN_WORD = re.compile(rf"{_FILLER}|\d+|[a-z]")
_ALSO_A_CLASS = ("train", "valid", "dev")  # beside `bus`, `invalid` and `sales`
_INSIDE_A_WORD = re.compile("training|train|testing|test|validation|valid|val")


def split_words(name: str) -> list[str]:
    """The words in a name that mean a split.

    >>> split_words("TrainData.csv"), split_words("trainval"), split_words("latest")
    (['train'], ['train', 'val'], [])
    """
    if not _ANY_WORD.search(name.lower()):  # which is quick, for a folder of thousands
        return []
    matches = (_SPLIT_WORDS.fullmatch(word) for word in words(name))
    return [word for match in matches if match for word in match.groups() if word]


def without_split(word: str) -> str:
    """What is left of a word that may name a split: "x" of "xtrain", nothing of "train"."""
    match = _SPLIT_WORDS.fullmatch(word)
    return word[: match.start(1)] + word[match.end(2) :] if match else word


def of_files(names: Collection[str]) -> dict[str, str]:
    """The split's word for each of those files, among neighbours, that have one."""
    words_of = {name: split_words(name) for name in names}
    # A word that all have, as in blood_test_train and blood_test_val, does not set them apart.
    shared = set(_USUAL).intersection(*words_of.values())
    if all(set(named) - shared for named in words_of.values()):
        words_of = {
            name: [word for word in named if word not in shared] for name, named in words_of.items()
        }
    return _twins(names) | {name: _one_word(named) for name, named in words_of.items() if named}


def of_folders(names: Collection[str]) -> dict[str, str]:
    """As `of_files`, but a class such as `test_tube` must not count, so the rule is stricter."""
    named = {name: _one_word(split_words(name)) for name in names if _says_only_split(name)}
    return _twins(names) | named


def of_routes(
    routes: Iterable[Route], with_classes: bool = False
) -> dict[Route, tuple[str, Route]]:
    """For each route, the word of its outermost folder that is a split, and its other folders."""
    routes = set(routes)
    inside: dict[Route, set[str]] = defaultdict(set)
    for route in routes:
        for depth, name in enumerate(route):
            inside[route[:depth]].add(name)
    named = {parent: of_folders(names) for parent, names in inside.items()}
    for parent, splits_here in named.items():
        if with_classes and len(splits_here) == 1 < len(inside[parent]):
            [name] = splits_here
            if name.lower() in _ALSO_A_CLASS and (*parent, name) not in inside:
                splits_here.clear()

    def placed(route: Route) -> tuple[str, Route]:
        for depth, name in enumerate(route):
            if word := named[route[:depth]].get(name):
                return word, route[:depth] + route[depth + 1 :]
        return "", route

    return {route: placed(route) for route in routes}


def _says_only_split(name: str) -> bool:
    rest = [word for word in words(name) if not _SPLIT_WORDS.fullmatch(word)]
    return bool(split_words(name)) and all(map(_PLAIN_WORD.fullmatch, rest))


def _twins(names: Iterable[str]) -> dict[str, str]:
    """The names that differ from another in their split alone, like catstrain and catstest."""
    by_rest: dict[tuple[str, str], dict[str, str]] = {}
    for name in names:
        for match in _INSIDE_A_WORD.finditer(name.lower()):
            rest = match.string[: match.start()], match.string[match.end() :]
            by_rest.setdefault(rest, {})[name] = match[0]
    return {
        name: word
        for twins in by_rest.values()
        if len(set(twins.values())) > 1
        for name, word in twins.items()
    }


def _one_word(named: list[str]) -> str:
    """Words for several splits make a split of their own, such as "trainval"."""
    usual = dict.fromkeys(_USUAL[word] for word in named)
    return "".join(usual) if len(usual) > 1 else named[0]


def kept_apart(spellings: Iterable[str], keep_all: bool = False) -> dict[str, str]:
    """The name of each word's split, where "" is the word of the files that have none.

    Beside several splits those files are left out, and so is a "trainval" beside its two parts.
    """
    usual = usual_names(set(spellings) - {""})
    if {"train", "val"} <= set(usual.values()) and not keep_all:
        usual.pop("trainval", None)
    if len(usual) < 2 or keep_all:
        usual[""] = OTHER if usual else ""
    return usual


def usual(word: str) -> str:
    """The usual name of a split: "val" for "valid"."""
    return _USUAL.get(word, word)


def usual_names(spellings: Iterable[str]) -> dict[str, str]:
    """Each spelling's usual name, unless that would join two splits, as `dev` and `eval`."""
    names = {word: usual(word) for word in spellings}
    counts = Counter(names.values())
    return {word: name if counts[name] == 1 else word for word, name in names.items()}


def in_order(names: Iterable[str]) -> list[str]:
    """Each name once: "train" first, since the other splits follow its columns."""
    return sorted(set(names), key=lambda name: (name != "train", name))


def choose(names: Collection[str], split: Split, where: object) -> list[str]:
    """The splits to read. Several are never mixed unless `split` lists them."""
    if split is None:
        if len(names) > 1:
            listed = in_order(names)
            error = KitError(
                f"{where} holds the splits {', '.join(map(repr, listed))}. Choose one, as in "
                f"split={listed[0]!r}, or list those to join."
            )
            error.splits = listed
            raise error
        return list(names)
    if list(names) == [""]:
        raise KitError(f"{where} has no splits, so split={split!r} cannot be chosen. Leave it out.")
    is_several = isinstance(split, list | tuple) and len(split) > 0
    chosen = []
    asked = split if is_several else [split]
    for name in asked:
        # Looked up in a list, since the user's value need not be hashable.
        known = name if name in list(names) else _USUAL.get(str(name).lower())
        if known not in names:
            raise KitError(f"{where} has no split {name!r}. {suggest(str(name), names)}")
        chosen.append(str(known))
    return list(dict.fromkeys(chosen))
