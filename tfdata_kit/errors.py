"""The one exception that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class KitError(Exception):
    """Bad input. The message names the file, the place, what was found and what to do.

    >>> kit.sample("train.cvs")
    Traceback (most recent call last):
    tfdata_kit.errors.KitError: There is no sample file 'train.cvs'. Did you mean 'train.csv'?
    """


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    names = sorted(known)
    if nearest := get_close_matches(name, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    listed = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    return f"The choices are {listed}." if names else "There are none."
