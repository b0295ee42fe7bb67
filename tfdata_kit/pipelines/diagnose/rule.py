"""A rule is one check, with the lesson and the pair of examples that teach it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..lessons import Section
from ..stages import Stage
from .findings import Finding
from .probe import Probe


@dataclass(frozen=True)
class Evidence:
    """What a check saw. `seen` goes on from the stage's name, as in "comes after batching"."""

    stage: Stage
    seen: str
    fix: str
    maybe_meant: bool = False  # which turns a mistake into advice
    section: Section | None = None  # where this case is taught, if not where the rule is


Check = Callable[[Probe], Iterator[Evidence]]


@dataclass(frozen=True)
class Rule:
    """`wrong` and `right` are programs. The tests run them, and findings and the docs show them."""

    code: str
    severity: str
    section: Section
    wrong: str
    right: str
    check: Check

    def findings(self, probe: Probe) -> Iterator[Finding]:
        for evidence in self.check(probe):
            stage, section = evidence.stage, evidence.section or self.section
            whose = " of the validation set" if stage.in_validation else ""
            yield Finding(
                code=self.code,
                severity="advice" if evidence.maybe_meant else self.severity,
                stage=stage.label,
                message=f"Stage {stage.number}{whose}, {stage.label}, {evidence.seen}",
                fix=evidence.fix,
                lesson=section.lesson,
                section=section.heading,
                wrong=self.wrong,
                right=self.right,
            )


def rule(
    code: str, severity: str, section: Section, *, wrong: str, right: str
) -> Callable[[Check], Rule]:
    """Make a rule of a check, whose docstring becomes its entry in docs/findings.md."""
    examples = inspect.cleandoc(wrong), inspect.cleandoc(right)
    return lambda check: Rule(code, severity, section, *examples, check)
