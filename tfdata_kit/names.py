"""What a column's, an array's or a feature's name says of its role. Letter case never counts."""

import re
from collections.abc import Collection, Iterable

_IMAGE = re.compile(r"image|img|pixel|encoded|photo|picture|frame", re.IGNORECASE)
_MASK = re.compile(r"mask|segmentation", re.IGNORECASE)
_LABELS = [  # the likeliest first
    re.compile(form, re.IGNORECASE)
    for form in (
        r"labels?",
        r"(.*[/_. ])?labels?",
        r"class|classes|targets?|digits?|y",
        r"(.*[/_. ])(class|classes|targets?|digit)",
    )
]
_IDENTIFIER = re.compile(
    r"|x|unnamed: \d+|index|idx|row|file(name)?|path|url|(image|img|row|.*[/_. ])?id",
    re.IGNORECASE,
)


def is_image_name(name: str) -> bool:
    return bool(_IMAGE.search(name))


def is_mask_name(name: str) -> bool:
    return bool(_MASK.search(name))


def is_identifier_name(name: str) -> bool:
    """Whether a column of this name tells rows apart, as an index or a file name does."""
    return bool(_IDENTIFIER.fullmatch(name))


def is_unnamed_index(name: str, names: Collection[str]) -> bool:
    """Whether a column is the index that pandas and R write first, with no name above it."""
    has_a_header = len(names) > 1 and "column_1" not in names
    return name in ("column_0", "Unnamed: 0") and has_a_header


def label_names(names: Iterable[str]) -> list[str]:
    """The names that could be a label's, likeliest first.

    >>> label_names(["age", "target", "image/class/label"])
    ['image/class/label', 'target']
    """
    names = list(names)
    matching = (name for form in _LABELS for name in names if form.fullmatch(name))
    return list(dict.fromkeys(matching))


def words(name: str) -> list[str]:
    """The words and numbers of a name, in lower case.

    >>> words("MNISTTrainData_v2.csv")
    ['mnist', 'train', 'data', 'v', '2', 'csv']
    """
    # "t10k" stays whole: it is what MNIST calls its test split.
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"t10k|[^\W\d_]+|\d+", apart.lower())
