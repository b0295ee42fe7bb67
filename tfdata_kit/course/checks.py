"""Run an exercise's check and say how it went."""

import linecache
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, Literal

from IPython.display import display

from ..errors import without_noise
from ..markup import tag
from ..pictures import Picture
from .expect import Expect, WrongAnswer
from .sections import Section
from .why import why

Status = Literal["right", "wrong", "not attempted"]
SIGNS: dict[Status, str] = {"right": "✓", "wrong": "✗", "not attempted": "○"}
_COLOURS = {"right": "#2e7d32", "wrong": "#c62828", "not attempted": "#9e9e9e"}
_AUTOGRAPH_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')


@dataclass(frozen=True, repr=False)
class Outcome:
    """How one check went."""

    name: str
    status: Status
    message: str = ""
    picture: Picture | None = None

    def __repr__(self) -> str:
        return f"{SIGNS[self.status]} {self.name}: {self.status}\n{self.message}".strip()

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {_COLOURS[self.status]}; padding: 4px 10px"
        return tag("pre", self, f"{style}; white-space: pre-wrap")


def shown_outcomes(cell: Mapping[str, Any]) -> list[Outcome]:
    """The outcomes that a cell of a saved notebook shows."""
    collected = []
    for output in cell.get("outputs", []):
        heading, _, message = output.get("data", {}).get("text/plain", "").partition("\n")
        for status, sign in SIGNS.items():
            if name := re.fullmatch(f"{sign} (.*): {status}", heading):
                collected.append(Outcome(name[1], status, message))
    return collected


def full_name(task: str, part: str | None) -> str:
    return f"{task} ({part})" if part else task


def _is_cell(file: str) -> bool:
    """IPython keeps each cell's text in `linecache`, with no time of last change."""
    if file in getattr(linecache, "_ipython_cache", ()):  # IPython 7, as on Colab, gives a time
        return True
    entry = linecache.cache.get(file, ())
    if len(entry) != 4 or file.startswith("<frozen"):
        return False
    _size, changed_at, _lines, _path = entry
    return changed_at is None


def _lines_at_fault(error: BaseException, check: CodeType, cells: Mapping[str, str] | None) -> str:
    """The last lines of the student's own code on the way to an error."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [(frame.filename, frame.lineno or 0, frame.name) for frame in stack]
    # AutoGraph runs a rewritten copy of a mapped function, and names the original in its message.
    frames += [(file, int(n), name) for file, n, name in _AUTOGRAPH_FRAME.findall(str(error))]
    lines = []
    for file, number, function in dict.fromkeys(frames):
        in_check = file == check.co_filename and number >= check.co_firstlineno
        if cells is not None and file in cells:
            place = f"{cells[file]}, line {number}"
        elif cells is None and _is_cell(file) and not in_check:
            place = f"line {number} of its cell"
        else:
            continue
        is_named = function.isidentifier() and function != "None"
        where = f"In {function}, at {place}" if is_named else f"At {place}"
        lines.append(f"\n{where}:\n    {linecache.getline(file, number).strip()}")
    return "".join(lines[-3:])


def _belongs_to_check(frame: FrameType, function: Callable[[Expect], object]) -> bool:
    """Whether a frame is the check's own, or that of a function defined inside it."""
    check_code = function.__code__
    is_inside = frame.f_code.co_qualname.startswith(f"{check_code.co_qualname}.<locals>.")
    return frame.f_code is check_code or is_inside


def abridged(message: str) -> str:
    """A long message without its middle: TensorFlow gives the cause at the end."""
    return message if len(message) <= 1000 else f"{message[:300]} […] {message[-700:]}"


def _bare_message(error: BaseException) -> str:
    """An error's message without its class's name, and without what TensorFlow wraps round it."""
    text = without_noise(str(error))
    # AutoGraph puts a traceback and an empty line above the original message.
    text = re.sub(r"(?s)\Ain user code:\n\n.*?\n\n\s*", "", text)
    return text.removeprefix(f"{type(error).__name__}:").strip()


def judge(
    name: str, function: Callable[[Expect], object], cells: Mapping[str, str] | None = None
) -> Outcome:
    """Run a check. Nothing that the answer raises gets out, so Run All goes on.

    `cells` gives a name such as "cell 7" to each file of the student's code, where that is known.
    """
    try:
        function(Expect())
    except WrongAnswer as wrong:
        return Outcome(name, "wrong", str(wrong), wrong.picture)
    except (Exception, SystemExit) as error:
        text = _bare_message(error)
        if type(error).__name__ == "NotImplementedError" and text in ("", "your code here"):
            return Outcome(name, "not attempted")
        innermost, _ = list(traceback.walk_tb(error.__traceback__))[-1]
        if isinstance(error, NameError) and _belongs_to_check(innermost, function):
            return Outcome(name, "not attempted", f"Run the cell that defines `{error.name}`.")
        came = f"{type(error).__name__}: {abridged(text)}".removesuffix(": ")
        where = _lines_at_fault(error, function.__code__, cells)
        message = f"Expected it to run without an error\nGot {came}{where}"
        if known := why(error):  # without its fix, which may be the very answer
            message += f"\nWhy: {known.cause}\nSee {Section(known.lesson, known.section)}."
        return Outcome(name, "wrong", message)
    return Outcome(name, "right")


def check(
    name: str, *, points: float = 1, part: str | None = None
) -> Callable[[Callable[[Expect], object]], None]:
    """Decorate a function to run it at once as an exercise's check, and show the outcome.

    The function is given an `Expect`. `points` is what the check is worth to `tfdata-kit grade`.
    A long task has several checks of one `name`, each for a `part` that earns its own points.

    >>> def double(x):
    ...     return x + 2
    >>> @kit.check("Exercise 1")
    ... def _(expect):
    ...     expect.equal(double(5), 10, "double(5)")
    ✗ Exercise 1: wrong
    Expected double(5) to be 10
    Got 7 as double(5)
    """

    def run(function: Callable[[Expect], object]) -> None:
        outcome = judge(full_name(name, part), function)
        display(outcome)
        if outcome.picture:
            display(outcome.picture)

    return run
