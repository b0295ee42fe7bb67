"""What a class is: which names are one class, the order of the classes, and a label's number."""

import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

from .cells import as_text
from .chunks import Cast, as_lists, faults_by_row, flattened, quoted

UNLABELLED = -1  # as Hugging Face marks the records of a test split


def class_key(name: str) -> str:
    """Names that differ only in letter case, or in how an accent is encoded, are one class."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def distinct_classes(names: Iterable[str]) -> list[str]:
    """The names, less those that are another spelling of an earlier one."""
    first: dict[str, str] = {}
    return [name for name in names if first.setdefault(class_key(name), name) == name]


def class_order(names: Iterable[str]) -> list[str]:
    """Alphabetical, as Keras numbers classes, except that 2 comes before 10."""
    # Of a class's spellings, the one in lower case stays.
    spellings = sorted({unicodedata.normalize("NFC", name) for name in names}, reverse=True)
    names = sorted(distinct_classes(spellings))
    return sorted(names, key=int) if all(map(str.isdecimal, names)) else names


def label_texts(labels: pl.Series, declared: Sequence[str]) -> pl.Series:
    """Each label as text. Where a format has `declared` classes, a number becomes its name."""
    texts = as_text(labels).str.strip_chars()
    if not declared:
        return texts.fill_null("")
    names = {str(number): name for number, name in enumerate(declared)}
    return texts.fill_null(str(UNLABELLED)).replace(names)


def class_numbers(labels: pl.Series, declared: Sequence[str], classes: list[str]) -> Cast:
    """Each label's position in `classes`. A label that is none of them is damage."""
    if labels.dtype == pl.List:
        items, lengths = flattened(labels)
        numbers, faults = class_numbers(items, declared, classes)
        return as_lists(numbers, lengths), faults_by_row(faults, lengths)
    texts = label_texts(labels, declared)
    known = _numbers_by_text(texts.unique(), classes, may_be_numbers=not declared)
    if declared:
        known[str(UNLABELLED)] = UNLABELLED
    numbers = texts.replace_strict(known or {"": None}, default=None, return_dtype=pl.Int64)
    if not numbers.has_nulls():
        return numbers, {}
    faults = {}
    for row in numbers.is_null().arg_true():
        expected = "a class that like= has" if texts[row] else "a class as the label"
        faults[row] = f"expected {expected}, found {quoted(texts[row])}."
    return numbers.fill_null(0), faults


def _numbers_by_text(texts: pl.Series, classes: list[str], may_be_numbers: bool) -> dict[str, int]:
    by_name = {name: number for number, name in enumerate(classes)}
    by_key = {class_key(name): number for name, number in by_name.items()}
    # A whole number is a class's name if any class has such a name, and otherwise its position.
    by_value = {int(name): number for name, number in by_name.items() if name.isdecimal()}
    if not by_value and may_be_numbers:
        by_value = {number: number for number in range(len(classes))}
    known = {}
    for text in texts.to_list():
        number = by_name.get(text, by_key.get(class_key(text)))
        digits = text.removesuffix(".0")  # as pandas has whole numbers beside a missing one
        if number is None and digits.isdecimal():
            number = by_value.get(int(digits))
        if number is not None:
            known[text] = number
    return known
