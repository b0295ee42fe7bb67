"""What `diagnose` returns."""

import html
import textwrap
from dataclasses import dataclass

from ...errors import counted
from ...markup import output, tag
from ..stages import Stage

_ORDER, _SPEED, _BREAKS = "11_order_matters", "12_fast_pipelines", "13_when_things_break"
LESSONS = {
    "fails": _BREAKS,
    "endless-cache": _ORDER,
    "misaligned-zip": _ORDER,
    "leaky-split": _ORDER,
    "header-in-data": "02_csv",
    "empty-one-hot": "02_csv",
    "frozen-randomness": _ORDER,
    "shuffle-after-batch": _ORDER,
    "weak-shuffle": _ORDER,
    "too-few-batches": "14_training",
    "ignore-errors": _BREAKS,
    "unknown-shape": "14_training",
    "repeat-before-shuffle": _ORDER,
    "parse-per-record": _SPEED,
    "python-map": _SPEED,
    "serial-map": _SPEED,
    "no-prefetch": _SPEED,
    "huge-prefetch": _SPEED,
}


@dataclass(frozen=True)
class Finding:
    """One mistake or piece of advice. `fix` is code, and `lesson` a notebook of the course."""

    code: str
    severity: str
    stage: str
    message: str
    fix: str
    lesson: str

    def __str__(self) -> str:
        message = textwrap.fill(self.message, 96, break_on_hyphens=False, break_long_words=False)
        fix = self.fix.replace("\n", "\n     ")
        body = textwrap.indent(f"{message}\nFix: {fix}\nLesson: {self.lesson}", "  ")
        return f"{self.severity}: {self.code}\n{body}"


def mistake(code: str, stage: Stage, evidence: str, fix: str, severity: str = "mistake") -> Finding:
    message = f"Stage {stage.number}, {stage.label}, {evidence}"
    return Finding(code, severity, stage.label, message, fix, LESSONS[code])


def advice(code: str, stage: Stage, evidence: str, fix: str) -> Finding:
    return mistake(code, stage, evidence, fix, "advice")


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The findings, mistakes first. `notes` say what could not be checked."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    @property
    def mistakes(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "mistake")

    @property
    def _summary(self) -> str:
        wrong, rest = len(self.mistakes), len(self.findings) - len(self.mistakes)
        found = counted(wrong, "mistake") if wrong else "No mistakes"
        return f"{found} found" + (f", and {counted(rest, 'piece')} of advice." if rest else ".")

    def __repr__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        return "\n\n".join([self._summary, *map(str, self.findings), *notes])

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{self._summary}</b></p>"]
        for finding in self.findings:
            colour = "#c62828" if finding.severity == "mistake" else "#9e9e9e"
            parts.append(
                f'<div style="border-left: 4px solid {colour}; padding: 2px 10px; margin: 8px 0">'
                f"<b>{finding.severity}: {finding.code}</b> (lesson {finding.lesson})<br>"
                f'{html.escape(finding.message)}<pre style="margin: 6px 0; white-space: pre-wrap">'
                f"<b>Fix:</b> {html.escape(finding.fix)}</pre></div>"
            )
        return output([*parts, *(tag("p", f"Note: {note}") for note in self.notes)])
