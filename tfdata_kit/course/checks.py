"""Run an exercise's check and say how it went."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from IPython.display import display

from ..errors import without_noise
from ..markup import tag
from ..pictures import Picture
from .expect import Expect, Mismatch

Status = Literal["right", "wrong", "not attempted"]
_LOOKS = {"right": ("✓", "#2e7d32"), "wrong": ("✗", "#c62828"), "not attempted": ("○", "#9e9e9e")}


@dataclass(frozen=True, repr=False)
class Outcome:
    """How one check went."""

    name: str
    status: Status
    message: str = ""
    picture: Picture | None = None

    def __repr__(self) -> str:
        return f"{_LOOKS[self.status][0]} {self.name}: {self.status}\n{self.message}".strip()

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {_LOOKS[self.status][1]}; padding: 4px 10px"
        return tag("pre", self, f"{style}; white-space: pre-wrap")


def judge(name: str, function: Callable[[Expect], object]) -> Outcome:
    """Run a check. Nothing that the answer raises gets out, so Run All goes on."""
    try:
        function(Expect())
    except Mismatch as mismatch:
        return Outcome(name, "wrong", str(mismatch), mismatch.picture)
    except (Exception, SystemExit) as error:
        # AutoGraph wraps an error in a mapped function; the last line is the original message.
        text = without_noise(str(error))
        text = text.splitlines()[-1].strip() if text.startswith("in user code") else text
        text = text.removeprefix(f"{type(error).__name__}:").strip()
        if type(error).__name__ == "NotImplementedError" and text in ("", "your code here"):
            return Outcome(name, "not attempted")
        innermost, _ = list(traceback.walk_tb(error.__traceback__))[-1]
        if isinstance(error, NameError) and innermost.f_code is function.__code__:
            return Outcome(name, "not attempted", f"Run the cell that defines `{error.name}`.")
        came = f"{type(error).__name__}: {text[:1000]}"
        return Outcome(name, "wrong", f"Expected it to run without an error\nGot {came}")
    return Outcome(name, "right")


def check(name: str, *, points: float = 1) -> Callable[[Callable[[Expect], object]], None]:
    """Decorate a function to run it at once as an exercise's check, and show the outcome.

    The function is given an `Expect`. `points` is what the task is worth to `tfdata-kit grade`.

    >>> def double(x):
    ...     return x + 2
    >>> @kit.check("Exercise 1")
    ... def _(expect):
    ...     expect.equal(double(5), 10, "double(5)")
    ✗ Exercise 1: wrong
    Expected double(5) to be 10
    Got 7
    """

    def run(function: Callable[[Expect], object]) -> None:
        outcome = judge(name, function)
        display(outcome, *filter(None, [outcome.picture]))

    return run
