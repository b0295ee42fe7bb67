"""A rule is one check of a pipeline. It yields evidence, from which findings are made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..pipelines.stages import Stage
from .causes import Cause, causes_by_rule
from .findings import Finding
from .probe import Probe


@dataclass(frozen=True)
class Evidence:
    """What a check saw. `seen` goes on from the stage's name, as in "comes after batching"."""

    stage: Stage
    seen: str
    cause: str = ""  # its name in causes/, if the rule has several
    maybe_meant: bool = False  # if so, the finding is advice and not a mistake


Check = Callable[[Probe], Iterator[Evidence]]


@dataclass(frozen=True)
class Rule:
    code: str
    severity: str
    check: Check

    @property
    def causes(self) -> dict[str, Cause]:
        return causes_by_rule()[self.code]

    def findings(self, probe: Probe) -> Iterator[Finding]:
        for evidence in self.check(probe):
            stage = evidence.stage
            cause = self.causes[evidence.cause or next(iter(self.causes))]
            yield Finding(
                code=self.code,
                severity="advice" if evidence.maybe_meant else self.severity,
                stage=stage.label,
                message=f"Stage {stage.number}{stage.of_set}, {stage.label}, {evidence.seen}",
                fix=cause.fix,
                lesson=cause.section.lesson,
                section=cause.section.heading,
                wrong=cause.wrong,
                right=cause.right,
            )


def rule(code: str, severity: str) -> Callable[[Check], Rule]:
    """Make a rule of a check, whose docstring becomes its entry in docs/findings.md.

    The docstring's first paragraph says what harm is done, and the rest when that is reported.
    """
    return lambda check: Rule(code, severity, check)
