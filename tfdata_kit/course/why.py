"""Say what an error of TensorFlow's or Keras's means, from the index beside this file."""

import re
import sys
import textwrap
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from ..errors import require, without_noise
from ..markup import output, tag
from .sections import Section

# Quotation marks and spacing differ between releases, and between a terminal and a web page.
_COLOUR = r"\x1b\[[\d;]*m"
IGNORED = r"""[\s`'"‘’“”]|""" + _COLOUR
LONGEST_GAP = 200  # characters, for which a … in a message can stand
_UNKNOWN = (
    "kit.why does not know this error. If a dataset raised it, kit.diagnose(dataset) names the "
    "stage; if fit did, add model=model."
)
# A failed first step leaves the model with a traced function that cannot be used again.
_COMPILE_AGAIN = """
# If fit raised the error, compile again: repeat your own call, or use the line below.
# A model with no keras.Input keeps the failed batch's shapes. To change those, create it again.
model.compile_from_config(model.get_compile_config())"""


@dataclass(frozen=True, repr=False)
class Explanation:
    """What an error means. It is false, and has no `fix` or `lesson`, if the error is not known.

    `about` says which error is explained. `fix` is code, `lesson` a notebook of the course, and
    `section` a heading in it.
    """

    cause: str
    fix: str = ""
    lesson: str = ""
    section: str = ""
    name: str = ""  # of its entry in the index
    kind: str = ""  # which tells `diagnose` where to look for the record at fault
    patterns: dict[str, str] = field(default_factory=dict, compare=False)  # by message
    about: str = field(default="", compare=False)

    def __bool__(self) -> bool:
        return bool(self.name)

    def __repr__(self) -> str:
        lines = [
            textwrap.fill(text, 96, break_on_hyphens=False) for text in (self.about, self.cause)
        ]
        if self:
            lines.append(f"Fix: {textwrap.indent(self.fix, ' ' * 5).lstrip()}")
            lines.append(f"Lesson: {Section(self.lesson, self.section)}")
        return "\n".join(lines).lstrip()

    def _repr_html_(self) -> str | None:
        if not self:
            return None  # the plain text will do
        cause = re.sub("`(.*?)`", r"<code>\1</code>", tag("p", self.cause))
        fix = tag("b", "Fix") + tag("pre", self.fix, "margin: 4px 0; white-space: pre-wrap")
        return output([tag("b", self.about), cause, fix, Section(self.lesson, self.section).html()])


def why(error: BaseException | str | None = None) -> Explanation:
    """Explain the last exception: its cause, a fix in code, and the lesson that teaches it.

    `error` may instead be an exception, or the pasted text of an error or a warning.

    >>> kit.why("DataLossError: truncated record at 48213 [Op:IteratorGetNext]").section
    'Trap: a writer that is not closed'
    >>> bool(kit.why(ZeroDivisionError("division by zero")))
    False
    """
    opening = "About"
    if error is None:  # the one being handled, or else the last that a notebook or prompt showed
        error = sys.exception() or getattr(sys, "last_value", None)
        opening = "About the last error raised (for a warning, pass its text)"
    if error is None:
        return Explanation("No error has been raised yet. To ask about one, pass its text.")
    require(isinstance(error, BaseException | str), "error", error, "an exception or its text")
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    bare_text = _bare(text)
    matches = {
        message: entry
        for entries in index().values()
        for entry in entries
        for message, pattern in entry.patterns.items()
        if re.search(pattern, bare_text)
    }
    message = max(matches, key=len, default="")
    explanation = matches.get(message, Explanation(_UNKNOWN))
    return replace(explanation, about=f"{opening}: {_line_with(message, text)}")


def _line_with(message: str, text: str) -> str:
    """The line of an error in which a message begins, or else its first, in a few words."""
    lines = without_noise(re.sub(_COLOUR, "", text)).splitlines() or [""]
    start = _bare(message).partition("…")[0]
    line = next((line for line in lines if start in _bare(line)), lines[0])
    return textwrap.shorten(line, 160, placeholder=" ...")


@cache
def index() -> dict[str, list[Explanation]]:
    """Every entry, by the title of its group."""
    groups = tomllib.loads(Path(__file__).with_name("error_index.toml").read_text(encoding="utf-8"))
    return {title: [_entry(*item) for item in group.items()] for title, group in groups.items()}


def _entry(name: str, table: dict) -> Explanation:
    messages = table["messages"] + table.get("earlier", [])
    lesson, section = table["lesson"]
    return Explanation(
        cause=table["cause"],
        fix=table["fix"] + (_COMPILE_AGAIN if table.get("in_first_step") else ""),
        lesson=lesson,
        section=section,
        name=name,
        kind=table.get("kind", name),
        patterns={message: _pattern(message) for message in messages},
    )


def _pattern(message: str) -> str:
    """A regular expression for a message, which the website's search uses too."""
    return f".{{0,{LONGEST_GAP}}}".join(map(re.escape, _bare(message).split("…")))


def _bare(text: str) -> str:
    return re.sub(IGNORED, "", text).lower()
