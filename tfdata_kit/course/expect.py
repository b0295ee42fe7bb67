"""What a check may ask of an answer. Each failure says what was expected and what came."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..elements import items_of, plain
from ..elements.values import Tensors
from ..errors import counted
from ..pictures import Picture, show
from ..time_limit import within

MOST_READING_SECONDS = 30
_MOST_LISTED = 24  # values of an array that a message writes out


class WrongAnswer(AssertionError):
    """An answer is wrong."""

    def __init__(self, expected: str, got: object, picture: Picture | None = None) -> None:
        super().__init__(f"Expected {expected}\nGot {got}")
        self.picture = picture


def _brief(value: object) -> str:
    """A value in a few words, for a message."""
    if value is None:
        return "None (is a `return` missing?)"
    if hasattr(value, "element_spec"):
        return f"a dataset of {value.element_spec}"
    if isinstance(value, Mapping):
        return f"a dict with keys {sorted(value, key=str)}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if hasattr(value, "numpy"):
        value = plain(value)
    if isinstance(value, np.ndarray) and value.size > _MOST_LISTED:
        return f"an array of shape {value.shape}"
    if getattr(value, "dtype", None) == np.float32:
        value = np.asarray(value).astype(str).astype(float)  # the shortest digits that mean it
    text = repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    return text if len(text) <= 200 else text[:200] + "…"


def _single(value: object) -> str:
    """As `_brief`, for what stands where several values should."""
    text = _brief(value)
    is_number = text[-1:].isdigit() and " " not in text
    return f"the single value {text}" if is_number else text


def _item(key: object, what: str) -> str:
    """What a message calls a part of `what`. A subscript would garble a longer phrase."""
    is_name = re.fullmatch(r"(the )?\S+", what)
    return f"{what}[{key!r}]" if is_name else f"item {key!r} of {what}"


def _is_one_array(values: Sequence[object]) -> bool:
    """Whether NumPy can hold these as they are. It would make ("cat", 3) all text."""
    kinds = {(isinstance(value, str), isinstance(value, bytes)) for value in values}
    return len(kinds) <= 1 and all(map(np.isscalar, values))


def _kind(value: object) -> str:
    """Sparse, ragged or dense, as a message says it."""
    if hasattr(value, "dense_shape"):
        return "a SparseTensor"
    return "a RaggedTensor" if hasattr(value, "row_splits") else "dense"


def _side_by_side(got: np.ndarray, want: np.ndarray) -> Picture | None:
    """The two arrays drawn, if what is wanted is pictures and no small table of numbers."""
    rows = {}
    for title, array in ("expected", want), ("yours", got):
        images = [item.pixels for item in items_of(array)[:8] if item.pixels is not None]
        if images and min(images[0].shape[:2]) >= 12:
            rows[title] = images
    return show(rows) if "expected" in rows else None


def _as_array(answer: object) -> np.ndarray | None:
    """An answer as an array to compare. None if it is nothing of the kind."""
    is_dataset = hasattr(answer, "take_while")
    if answer is None or is_dataset or isinstance(answer, Mapping):
        return None
    try:
        values = plain(answer)
    except ValueError:  # parts of unequal shapes
        return None
    if isinstance(values, list):
        return np.array(values, dtype=object)
    is_made_text = values.dtype.kind == "U" and isinstance(answer, tuple | list)
    return np.array(answer, dtype=object) if is_made_text else values


def _compare_arrays(got: np.ndarray, want: np.ndarray, what: str, typed: bool) -> None:
    def wrong(expected: str, came: object) -> WrongAnswer:
        return WrongAnswer(f"{what} {expected}", came, _side_by_side(got, want))

    if got.shape != want.shape:
        if max(got.size, want.size) <= _MOST_LISTED and got.ndim == want.ndim:
            raise wrong(f"to be {_brief(want)}", _brief(got))
        raise wrong(f"to have shape {want.shape}", f"shape {got.shape}")
    if typed and got.dtype != want.dtype:
        raise wrong(f"to have dtype {want.dtype}", got.dtype)
    if want.dtype.kind == "f" and got.dtype.kind in "biuf":
        same = np.isclose(got, want, rtol=1e-5, atol=1e-6, equal_nan=True)
    else:
        same = np.asarray(got.astype(object) == want.astype(object))
    if same.all():
        return
    if want.ndim == 0:
        raise wrong(f"to be {_brief(want)}", f"{_brief(got)} as {what.rstrip(',')}")
    if want.size <= _MOST_LISTED:
        raise wrong(f"to be {_brief(want)}", _brief(got))
    place = tuple(np.argwhere(~same)[0].tolist())
    differing = f"{(~same).sum():,} of {same.size:,} values differ"
    raise wrong(
        f"to hold {_brief(want[place])} at {list(place)}", f"{_brief(got[place])} ({differing})"
    )


class Expect:
    """The argument of a function under `kit.check`."""

    def that(self, holds: object, expected: str, got: object) -> None:
        """Fail with "Expected {expected}, got {got}" unless `holds` is true.

        Say in `got` what a number counts: "2 shards", not 2.
        """
        if not holds:
            raise WrongAnswer(expected, got)

    def equal(self, got: Tensors, want: Tensors, what: str = "the answer") -> None:
        """Compare tensors, arrays, plain values, or dicts, tuples and lists of them.

        The dtype counts where `want` is a tensor or an array. Floats may differ by rounding.
        """
        if got is Ellipsis:  # a blank, as in `answer = ...`
            raise NotImplementedError
        if want is None:
            self.that(got is None, f"{what} to be None", _brief(got))
        elif isinstance(want, Mapping):
            fits = isinstance(got, Mapping) and set(got) == set(want)
            self.that(fits, f"{what} to be {_brief(want)}", _single(got))
            for key in want:
                self.equal(got[key], want[key], _item(key, what))
        elif isinstance(want, tuple | list) and not _is_one_array(want):
            self._equal_parts(got, want, what)
        elif _kind(got) != _kind(want) and hasattr(want, "dtype"):
            raise WrongAnswer(f"{what} to be {_kind(want)}", f"one that is {_kind(got)}")
        elif _kind(want) == "a RaggedTensor":
            self.that(got.dtype == want.dtype, f"{what} to be {want.dtype.name}", got.dtype.name)
            self.equal(got.to_list(), want.to_list(), what)
        else:
            array = _as_array(got)
            if array is None:
                raise WrongAnswer(f"{what} to be {_brief(want)}", _brief(got))
            _compare_arrays(array, plain(want), what, typed=hasattr(want, "dtype"))

    def _equal_parts(self, got: Tensors, want: Sequence[Tensors], what: str) -> None:
        if hasattr(got, "numpy") and got.shape.rank:  # a tensor's parts are its rows
            got = list(plain(got))
        is_sequence = isinstance(got, tuple | list) or (isinstance(got, np.ndarray) and got.ndim)
        came = counted(len(got), "part") if is_sequence else _single(got)
        fits = is_sequence and len(got) == len(want)
        self.that(fits, f"{what} to have {counted(len(want), 'part')}", came)
        for place, (got_part, want_part) in enumerate(zip(got, want, strict=True)):
            self.equal(got_part, want_part, _item(place, what))

    def take(self, dataset: Iterable[Tensors], count: int) -> list[Tensors]:
        """The first `count` elements of a dataset, which must have that many."""
        elements = self._read(dataset, count)
        came = f"{counted(len(elements), 'element')}, and then the dataset ended"
        self.that(len(elements) == count, f"at least {counted(count, 'element')}", came)
        return elements

    def all(self, dataset: Iterable[Tensors], at_most: int = 10_000) -> list[Tensors]:
        """Every element of a dataset, which must end within `at_most`."""
        elements = self._read(dataset, at_most + 1)
        expected = f"a dataset that ends within {at_most:,} elements"
        self.that(len(elements) <= at_most, expected, "one that goes on")
        return elements

    def _read(self, dataset: Iterable[Tensors], count: int) -> list[Tensors]:
        if dataset is Ellipsis:
            raise NotImplementedError
        readable = hasattr(dataset, "element_spec") or hasattr(dataset, "__next__")
        self.that(readable, "a tf.data.Dataset", _single(dataset))
        try:
            return within(MOST_READING_SECONDS, lambda: list(itertools.islice(dataset, count)))
        except TimeoutError:
            got = "a dataset that is still working on them; restart the kernel to stop it"
            raise WrongAnswer(f"elements within {MOST_READING_SECONDS} seconds", got) from None
