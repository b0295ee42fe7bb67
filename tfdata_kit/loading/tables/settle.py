"""From the evidence of all splits to the plan. Nothing here reads or changes anything."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl

from ...errors import KitError, counted
from ...records.schema import Column
from ..cells import CODE, DOUBTFUL, FRACTION, HUGE_INTEGER, MISSING, NEEDS_FLOAT64, WORD, traits
from ..chunks import FILES, IMAGES, MEDIA, Kind, quoted
from ..classes import class_order, distinct_classes
from ..log import Log
from ..media.media import ImageDetails
from ..options import CHANNELS, TYPES, Options
from ..plan import Plan
from .evidence import LABEL, LIST, NESTED, POINT, PROSE, SINGLE, TEXT, THOUSANDS, Evidence, Seen

_NO_NUMBER = WORD | CODE | DOUBTFUL | TEXT


def stated(name: str, kind: Kind, options: Options, like: Plan | None) -> Column | None:
    """The column that `like=` or `types=` gives, so that no evidence is needed."""
    dtype = (options.types or {}).get(name)
    is_numbered = options.as_supervised or (like and like.class_names)
    if dtype == "string" and kind.role == "label" and is_numbered:
        dtype = None  # it says that the classes are text, even if they look like numbers
    is_list = bool(kind.shape) or name in (options.lists or {})
    column = like.by_name.get(name) if like else None
    if not column:
        is_stated = dtype and kind.role in ("cells", "label")
        return Column(name, str(dtype), (None,) if is_list else ()) if is_stated else None
    if kind.role in ("cells", "label"):
        fits = column.dtype in TYPES and dtype in (None, column.dtype) and not column.is_image
        fits = fits and (bool(column.shape) or not is_list)
    elif kind.role in MEDIA:
        fits = len(column.shape) == {"text": 0, "sound": 2}.get(kind.role, 3)
    else:
        sides = zip(column.shape, kind.shape, strict=False)
        fits = len(column.shape) == len(kind.shape) and all(
            a == b or not (a and b) for a, b in sides
        )
    if not fits:
        stored = dtype or ("lists" if is_list and kind.role == "cells" else kind.shape or kind.role)
        raise KitError(f"{name!r} is {column.type} in like=, but here it is {stored}.")
    shape = column.shape
    if column.is_uneven and (known := kind.shape or options.image_shape):
        # Where like= takes any size, these keep the one size that they have, or are resized to.
        shape = tuple(side or own for side, own in zip(shape, known, strict=True))
    return Column(name, column.dtype, shape, kind.role if kind.role in IMAGES else "")


def settle(evidence: Evidence, options: Options, like: Plan | None, log: Log) -> Plan:
    """The narrowest columns that hold all that was seen. `log` is told of doubts."""
    evidence = {name: _booleans_as_numbers(seen) for name, seen in evidence.items()}
    label = evidence.pop(LABEL, None)
    classes = classes_of(label) if label else []
    has_a_point = any(seen.bits & POINT for seen in evidence.values())
    parents = {name.rpartition("/")[0] for name in evidence}
    columns = []
    for name, seen in evidence.items():
        role = seen.kind.role
        is_empty = role == "cells" and not seen.numbers + seen.words
        if column := stated(name, seen.kind, options, like):
            columns.append(column)
        elif seen.kind.is_spare or (name in parents and is_empty):
            continue  # it holds nothing, or is only a null in place of the object "name/..."
        elif role == "label":
            bits = 0 if classes or not label else label.bits & ~(_NO_NUMBER | MISSING)
            columns.append(Column(name, _number_type(bits), seen.kind.shape))
        elif role == "cells":
            columns.append(_cells(name, seen, options, has_a_point, log))
        elif role in IMAGES:
            columns.append(_image(name, seen, options))
        else:
            columns.append(_array(name, seen))
    files = [name for name, seen in evidence.items() if seen.kind.role in FILES]
    plan = Plan(columns, options=options.passed_on(), file_column=files[0] if files else None)
    if like and not classes:
        return replace(plan, class_names=like.class_names, text_classes=like.text_classes)
    is_numbered = any(
        evidence[column.name].kind.role == "label" and column.dtype == "int64" for column in columns
    )
    if is_numbered:
        return replace(plan, class_names=classes or None)
    # A default adds a label that is not stored, so the classes are not known from those that are.
    are_known = plan.has_text_label and plan.label not in (options.defaults or {})
    return replace(plan, text_classes=classes or None) if are_known else plan


def classes_of(label: Seen) -> list[str]:
    """The names of a label's classes in the order of their numbers, or none if it is a number."""
    if label.kind.classes:
        return distinct_classes(label.kind.classes)
    label = _booleans_as_numbers(label)
    is_text = label.bits & TEXT or (label.words and not _are_strays(label))
    if is_text and not label.kind.spellings and all(len(name) == 1 for name in label.classes):
        return sorted(label.classes)  # a table of characters, in which a and A are two
    return class_order(label.classes) if is_text else []


def _booleans_as_numbers(seen: Seen) -> Seen:
    """A column that holds only true and false is 1 and 0, as it is in a DataFrame."""
    if not 0 < seen.booleans == seen.words + seen.numbers:
        return seen
    return replace(seen, bits=seen.bits & ~WORD, numbers=seen.booleans, words=0)


def _are_strays(seen: Seen) -> bool:
    """Whether the words are so few among the numbers that they are slips."""
    return seen.words <= min(seen.numbers, max(5, seen.numbers // 20))


def _number_type(bits: int) -> str:
    """The narrowest type that keeps cells with these traits as they were written."""
    if bits & _NO_NUMBER:
        return "string"
    if not bits & (FRACTION | MISSING):
        return "int64"
    if bits & HUGE_INTEGER:
        return "string"
    return "float64" if bits & NEEDS_FLOAT64 else "float32"


def _cells(name: str, seen: Seen, options: Options, has_a_point: bool, log: Log) -> Column:
    bits = seen.bits
    if seen.numbers and bits & WORD and options.words_are_missing(name):
        bits = bits & ~WORD | MISSING
    if bits & LIST:
        return _lists(name, seen)
    if bits & HUGE_INTEGER and bits & FRACTION and not bits & _NO_NUMBER:
        raise KitError(
            f"{name!r} holds fractions, and whole numbers too long for a float. Pass "
            f"types={{{name!r}: 'string'}} to keep every digit, or 'float64' to round."
        )
    # A point may group thousands, unless another column has one that cannot.
    may_be_thousands = 0 if has_a_point else THOUSANDS
    doubt = bits & DOUBTFUL or bits & may_be_thousands
    if doubt and not bits & (WORD | CODE | TEXT):
        place, cell = seen.examples[doubt]
        as_list = f" Pass lists={{{name!r}: ','}} for a list." if "," in cell else ""
        raise KitError(
            f"{place}: {quoted(cell)} can be read in more than one way. Pass decimal=',' or "
            f"decimal='.' to say which is the decimal mark; the other groups thousands.{as_list} "
            f"Pass types={{{name!r}: 'string'}} for text."
        )
    if _holds_lists(seen):
        return Column(name, _number_type(seen.item_bits), (None,))
    if bits & WORD and not bits & CODE and (reason := _why_not_numbers(name, seen, options)):
        log.warn(reason)
    default = (options.defaults or {}).get(name)
    if default is None:
        return Column(name, _number_type(bits) if seen.numbers else "string")
    default_bits = int(traits(pl.Series([str(default)]), None)[0])
    if default_bits & _NO_NUMBER and seen.numbers:  # which `cast` refuses
        default_bits = 0
    return Column(name, _number_type(bits & ~MISSING | default_bits))  # 0.5 makes them decimals


def _holds_lists(seen: Seen) -> bool:
    """Commas make lists if they join bare items that vary in count, up to three or more.

    The items must also be of one kind, which "Austin,TX,USA" is not: all numbers, or words that
    can stand anywhere in the list.
    """
    are_alike = set(seen.firsts) & set(seen.laters) or not seen.item_bits & WORD
    counts = seen.item_counts
    varies = counts.most > counts.least and counts.most >= (3,)
    return bool(varies and are_alike and not seen.bits & (PROSE | TEXT))


def _lists(name: str, seen: Seen) -> Column:
    dtype = _number_type(seen.item_bits) if seen.numbers else "string"
    inner = seen.lengths  # of the inner lists
    is_uneven = seen.bits & NESTED and (inner.least != inner.most or not any(inner.most))
    if is_uneven or seen.bits & SINGLE:  # no tensor holds these, and JSON text loses nothing
        return Column(name, "string")
    return Column(name, dtype, (None, *inner.most) if seen.bits & NESTED else (None,))


def _why_not_numbers(name: str, seen: Seen, options: Options) -> str:
    """A warning for a column of text that was probably meant as numbers, or else ""."""
    place, cell = seen.examples[WORD]
    sign = re.sub(r"^[+-]|[\d.,\s()]", "", cell)
    is_marked = sign == "%" or (len(sign) == 1 and unicodedata.category(sign) == "Sc")
    if is_marked and any(map(str.isdigit, cell)):
        advice = f"Remove the {sign!r}"
    elif re.fullmatch(r"\d{1,3}( \d{3})+(\.\d+)?", cell) and not options.decimal:
        advice = f"Pass decimal='.' if spaces group thousands, or lists={{{name!r}: ' '}}"
    elif options.decimal and re.fullmatch(r"-?\d*[.,]\d+", cell):
        advice = f"Check decimal={options.decimal!r}"
    elif _are_strays(seen):
        advice = (
            f"To read its {counted(seen.numbers, 'number')}, correct the cell, or pass "
            f"defaults={{{name!r}: 'nan'}} if words mark missing values"
        )
    else:
        return ""
    return (
        f"{place}: {quoted(cell)} is not a number, so {name!r} is read as text. {advice}, or pass "
        f"types={{{name!r}: 'string'}} if text is meant."
    )


def _image(name: str, seen: Seen, options: Options) -> Column:
    """Sides that differ are None, and there is an alpha channel only if every image has one."""
    if not seen.details.least:  # none was opened
        return Column(name, "uint8", (None, None, None), seen.kind.role)
    least, most = ImageDetails(*seen.details.least), ImageDetails(*seen.details.most)
    channels, bits = 4 if least.is_translucent else most.channels, most.bits
    shape = [*seen.details.common[:2], channels]
    asked = options.image_shape[: len(options.shape or ())]
    shape[: len(asked)] = asked
    if seen.kind.role == "mask":
        return Column(name, "uint8" if bits == 8 else "int32", (*shape[:2], 1), "mask")
    if shape[2] not in CHANNELS:
        raise KitError(f"Images have 1, 3 or 4 channels, but shape= is {options.shape}.")
    if len(seen.depths) > 1:
        examples = [f"{image} is {depth}-bit" for depth, image in sorted(seen.depths.items())]
        raise KitError(
            f"{', but '.join(examples)}, so their values have different scales. Save all the "
            "images at one depth, or load each kind alone."
        )
    return Column(name, "uint8" if bits == 8 else "float32", tuple(shape), "image")


def _array(name: str, seen: Seen) -> Column:
    kind = seen.kind
    if kind.role == "text":
        return Column(name, "string")
    if kind.role == "sound":
        if not seen.details.most:  # none was opened
            return Column(name, "float32", (None, 1))
        samples, channels = seen.details.common[0], seen.details.most[1]
        return Column(name, "float32", (samples, channels))
    shape = kind.shape
    # Arrays that came one by one may all be as long. Boxes are lists even then.
    if shape[0] is None and not kind.is_typed and (length := seen.lengths.common[0]):
        shape = (length // Column(name, "", shape[1:]).size, *shape[1:])
    return Column(name, np.result_type(*seen.dtypes).name, shape)
