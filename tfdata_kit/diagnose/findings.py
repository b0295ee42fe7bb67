"""What `diagnose` returns."""

import re
import textwrap
from dataclasses import dataclass, field

from ..course.sections import Section
from ..errors import counted
from ..markup import output, tag

_CODE = "margin: 4px 0; white-space: pre-wrap"


@dataclass(frozen=True)
class Finding:
    """One mistake or piece of advice.

    `message` is the evidence, and `fix` says in words what to change. `lesson` is a notebook of the
    course and `section` a heading in it. `wrong` and `right` are a small example of the same kind.
    """

    code: str
    severity: str
    stage: str
    message: str
    fix: str
    lesson: str
    section: str
    wrong: str = field(repr=False)
    right: str = field(repr=False)

    def __str__(self) -> str:
        words, code = split_fix(self.fix)
        lines = [*_wrap(self.message), *_wrap(f"Fix: {words}", indent="     ")]
        if code:
            lines.append(f"         {code}")
        lines.append(f"Lesson: {Section(self.lesson, self.section)}")
        return "\n  ".join([f"{self.severity}: {self.code}", *lines])

    def _repr_html_(self) -> str:
        return output([_card(self)])


def split_fix(fix: str) -> tuple[str, str]:
    """The sentences of a fix, and the line of code that may follow them."""
    words, _, code = fix.partition("\n")
    return words, code.strip()


def _wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, 96, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def _card(finding: Finding) -> str:
    words, line_of_code = split_fix(finding.fix)
    colour = "#c62828" if finding.severity == "mistake" else "#9e9e9e"
    examples = (("Wrong", finding.wrong), ("Right", finding.right))
    parts = [
        tag("b", f"{finding.severity}: {finding.code}"),
        f" · {Section(finding.lesson, finding.section).html()}",
        tag("div", finding.message, "margin: 4px 0"),
        tag("b", "Fix: "),
        re.sub("`(.*?)`", r"<code>\1</code>", tag("span", words)),
        tag("pre", line_of_code, _CODE) if line_of_code else "",
        "<details>",
        tag("summary", "An example, wrong and right", "cursor: pointer; display: list-item"),
        *(tag("b", title) + tag("pre", code, _CODE) for title, code in examples),
        "</details>",
    ]
    style = f"border-left: 4px solid {colour}; padding: 2px 10px; margin: 10px 0; text-align: left"
    return f'<div style="{style}">{"".join(parts)}</div>'


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The findings, mistakes first. `notes` say what could not be checked."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    unread: str = ""  # the set of which not one element could be read
    part_read: str = ""  # such as "the first 280 records", if a set went on after them
    model_untried: bool = False  # a model was given, and could not be tried

    @property
    def mistakes(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "mistake")

    @property
    def checked(self) -> bool:
        """Whether each set was read to its end, and any model was tried."""
        return not (self.unread or self.part_read or self.model_untried)

    def assert_clean(self, *, allow_partial: bool = False) -> None:
        """Raise `AssertionError` with the full text, unless all was read and has no mistake.

        With `allow_partial`, the start of each set is enough. A model that could not be tried
        always raises, and advice never does.
        """
        if self.mistakes or self.unread:
            raise AssertionError(repr(self))
        if self.model_untried:
            raise AssertionError(f"{self}\n\nTo check the pipeline alone, leave out model=.")
        if self.part_read and not allow_partial:
            raise AssertionError(f"{self}\n\nRaise seconds=, or pass allow_partial=True.")

    @property
    def _headline(self) -> str:
        advice = len(self.findings) - len(self.mistakes)
        ending = f", and {counted(advice, 'piece')} of advice." if advice else "."
        untried = "Could not check the model. " if self.model_untried else ""
        if self.mistakes:
            return f"{untried}{counted(len(self.mistakes), 'mistake')} found{ending}"
        if self.unread:
            return f"Could not check {self.unread}: none of it could be read."
        if self.model_untried:
            return f"{untried}No mistakes in {self.part_read or 'the pipeline alone'}{ending}"
        if self.part_read:
            return f"No mistakes found in {self.part_read}{ending}"
        return f"No mistakes found{ending}"

    def __repr__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        return "\n\n".join([self._headline, *map(str, self.findings), *notes])

    def _repr_html_(self) -> str:
        notes = [tag("p", f"Note: {note}") for note in self.notes]
        return output([f"<p>{tag('b', self._headline)}</p>", *map(_card, self.findings), *notes])
