"""The one exception that bad input raises, and the phrases that messages share."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

# What TensorFlow and AutoGraph add to a message about their own workings.
_NOISE = re.compile(
    r"\{\{(function_)?node .*?\}\} ?|\[Op:.*|\s*; NodeDef:.*|outer_factory\S+>\.(tf__)?"
    r"|Error in user-defined function passed to .*?iterator: \S+ ?"
    r"|(?<=\t )\[\[.*?\]\]"  # the tab tells a node's name from the user's own nested list
)


class KitError(Exception):
    """Bad input. The message names the file, the place, what was found and what to do.

    >>> kit.sample("train.cvs")
    Traceback (most recent call last):
    tfdata_kit.errors.KitError: There is no sample file 'train.cvs'. Did you mean 'train.csv'?
    """

    splits: Sequence[str] = ()  # those to choose from, if the error is that none was chosen


def require(holds: bool, option: str, value: object, expected: str) -> None:
    """Refuse the `value` of an option unless the condition `holds`."""
    if not holds:
        raise KitError(f"Expected {option} to be {expected}, but got {value!r}.")


def is_count(value: Any) -> bool:
    """Whether it is a whole number from 1 up, of Python's or NumPy's."""
    return hasattr(value, "__index__") and not isinstance(value, bool) and value > 0


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 file", "2,000 batches"."""
    plural = noun + ("es" if noun.endswith(("ch", "ss")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def without_noise(message: str) -> str:
    """One of TensorFlow's error messages, less the names of its own nodes and functions."""
    return _NOISE.sub("", message).strip()


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near.

    Letter case does not count, and "label" is near "image/label".
    """
    names = sorted(known)
    lowered = {choice.lower(): choice for choice in names}
    near = get_close_matches(name.lower(), lowered, n=1)
    if name and not near:
        near = sorted((choice for choice in lowered if name.lower() in choice), key=len)
    if near:
        return f"Did you mean {lowered[near[0]]!r}?"
    listed = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    return f"The choices are {listed}." if names else "There are none."
