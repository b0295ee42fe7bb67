"""Write findings.md from the rules of `diagnose`, whose docstrings and examples it shows."""

import inspect
import re
from pathlib import Path

from tfdata_kit.diagnose.causes import Cause
from tfdata_kit.diagnose.findings import split_fix
from tfdata_kit.diagnose.rule import Rule
from tfdata_kit.diagnose.rules import RULES

INTRODUCTION = """\
# What diagnose finds

Look up the code of a finding, such as `leaky-split`, to see what harm it does. Each of its causes
unfolds to the fix, the lesson, and a wrong and a right pipeline. An entry ends with when it is
reported, and the cases that are *sound*, which are not. [Pipelines](pipelines.md#diagnose) shows
how to call `diagnose`.

| Severity | Codes |
|---|---|
| Mistakes | {mistake} |
| Advice | {advice} |

In the examples, `Dense`, `Flatten` and `Rescaling` are from `keras.layers`.
`images` holds a few hundred digits as `uint8` of shape `[n, 28, 28, 1]`, and
`labels` their classes. `image_folder` has a folder of them for each class, `record_file` is a
TFRecord file and `gzipped_file` a compressed one, and `csv_files` each begin with a header. The
tests run every example.

<!-- Written by rebuild_findings.py from tfdata_kit/diagnose/rules/ and causes/. -->
"""
ENTRY = """
### {rule.code}

**{severity}.** {harm}
{causes}
**When it is reported.** {when}
"""
CAUSE = """
<details><summary>{cause.title}</summary>

{fix}

Lesson: [{cause.section.heading}]({address})

```python
# Wrong
{cause.wrong}
```

```python
# Right
{cause.right}
```

</details>
"""


def cause_text(cause: Cause) -> str:
    words, code = split_fix(cause.fix)
    fix = f"{words} `{code}`" if code else words
    text = CAUSE.format(cause=cause, fix=fix, address=cause.section.address("../notebooks"))
    # ruff formats the code in Markdown too, and leaves two blank lines after a function.
    return re.sub(r"(\n    return .*\n)", r"\1\n", text)


def entry(rule: Rule) -> str:
    harm, when = inspect.getdoc(rule.check).split("\n\n", 1)
    causes = "".join(map(cause_text, rule.causes.values()))
    severity = rule.severity.capitalize()
    return ENTRY.format(rule=rule, severity=severity, harm=harm, causes=causes, when=when)


def page() -> str:
    links, text = {}, ""
    for severity, title in ("mistake", "Mistakes"), ("advice", "Advice"):
        rules = [rule for rule in RULES if rule.severity == severity]
        links[severity] = ", ".join(f"[`{rule.code}`](#{rule.code})" for rule in rules)
        text += f"\n## {title}\n" + "".join(map(entry, rules))
    return INTRODUCTION.format(**links) + text


if __name__ == "__main__":
    Path(__file__).with_name("findings.md").write_text(page(), encoding="utf-8")
