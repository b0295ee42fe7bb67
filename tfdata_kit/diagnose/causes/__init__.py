"""What `diagnose` teaches for each cause of a finding: the fix, the lesson and an example.

Each module of rules has a TOML file of the same name here, with tables named [RULE.CAUSE].
A fix is fixed text, because only the pipeline's author knows what was meant. It says what to change
where the mistake was made, and names every likely cause. A line of it that is indented is code,
which must be right in any pipeline. The tests run both examples, and docs/findings.md shows them.
"""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...course.sections import Section


@dataclass(frozen=True)
class Cause:
    title: str  # of its example
    fix: str
    section: Section
    wrong: str
    right: str  # the wrong example, after the fix


@cache
def causes_by_rule() -> dict[str, dict[str, Cause]]:
    """For each rule's code, its causes by name."""
    causes: dict[str, dict[str, Cause]] = defaultdict(dict)
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        for code, tables in tomllib.loads(file.read_text(encoding="utf-8")).items():
            for name, table in tables.items():
                causes[code][name] = Cause(section=Section(*table.pop("lesson")), **table)
    return dict(causes)
