"""One name for each column of a source, however its files and the user's options spell it."""

from dataclasses import replace
from typing import Any

from ..errors import KitError, suggest
from .options import PER_COLUMN, Options, find_column
from .plan import Plan
from .tables import Table

# For each table, the source's name for each of the table's own.
Spellings = dict[Table, dict[str, str]]


def first_spellings(tables: list[Table], like: Plan | None) -> Spellings:
    """Names that differ only in letter case are one column, spelt as it was first met."""
    first = {column.name.casefold(): column.name for column in like.columns} if like else {}
    spellings = {}
    for table in tables:
        names = {own: first.get(own.casefold(), own) for own in table.kinds}
        if len(set(names.values())) < len(names):  # a file may have both `a` and `A`
            names = {own: own for own in names}
        spellings[table] = names
        first = {name.casefold(): name for name in names.values()} | first
    return spellings


def options_by_name(given: Options, spellings: Spellings, like: Plan | None) -> Options:
    """The options with each column under its one name, and with those that `like` passes on."""
    first_table = next(iter(spellings))
    if given.label_column is not None and given.label not in first_table.kinds:
        _name_of(given.label_column, "label", spellings)  # only to refuse an unknown column
    changes: dict[str, Any] = {}
    if given.images:
        changes["images"] = _name_of(given.images, "images", spellings)
    if isinstance(given.label, str):
        changes["label"] = _respelt(given.label, spellings)
    for option in PER_COLUMN:
        own = getattr(given, option)
        inherited = getattr(like.options, option) if like else None
        if own is not None or inherited is not None:
            named = {_name_of(key, option, spellings): value for key, value in (own or {}).items()}
            changes[option] = {**(inherited or {}), **named}
    options = like.fill_in_options(given) if like else given
    return replace(options, **changes)


def _name_of(key: str | int, option: str, spellings: Spellings) -> str:
    """The column that `option` means by `key`, which is a name or a position."""
    for table, names in spellings.items():
        position = find_column(key, table.positions)
        if position is not None:
            own = table.positions[position]
            return names.get(own, own)
    first_table = next(iter(spellings))
    known = first_table.positions
    advice = suggest(str(key), filter(None, known))
    if str(key).removeprefix("-").isdecimal():
        advice = f"They run from 0 to {len(known) - 1}."
    elif "column_0" in known and "column_1" in known:
        advice += " The file has no header; columns= gives names."
    raise KitError(f"{first_table.name} has no column {key!r} for {option}=. {advice}")


def _respelt(name: str, spellings: Spellings) -> str:
    """`name` in the letter case that the source has it in."""
    known = [one for names in spellings.values() for one in names.values()]
    if name in known:
        return name
    return next((one for one in known if one.casefold() == name.casefold()), name)
