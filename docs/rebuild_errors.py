"""Write errors.md from the index that `kit.why` reads."""

from pathlib import Path

from tfdata_kit.course.sections import Section
from tfdata_kit.course.why import Explanation, index

INTRODUCTION = """\
# TensorFlow's error messages

After an error, run `kit.why()` in the next cell. It names the error, and gives the cause, a fix and
the lesson, or says that it does not know this one. It also takes an exception, or text pasted from
a log. A warning must be pasted, as it is not the last error:

```python
import tfdata_kit as kit

print(kit.why("E0412 ValueError: You must call compile() before using the model."))
```

```text
About: E0412 ValueError: You must call compile() before using the model.
The model has no loss or optimizer yet.
Fix: model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")  # your own loss
Lesson: 14_training, "The model"
```

The result has `.about`, `.cause`, `.fix`, `.lesson` and `.section`, and is false if the error is
not known.

`why` sees only the message, so its fix is for the commonest cause, and the names in it stand for
your own. [`kit.diagnose(dataset, model=model)`](pipelines.md#diagnose) reads your data, and names
the stage and the record at fault.

Below is all that `why` knows. In a message, … stands for what varies.

<!-- Written by rebuild_errors.py from tfdata_kit/course/error_index.toml. -->
"""
ENTRY = """
### {title}
{others}
{entry.cause}

<!-- not run -->
```python
{entry.fix}
```

[{section.lesson_title}, {section.heading}]({address})
"""


def shown(message: str) -> str:
    """A message as code. Backquotes do not count in a match, and a byte order mark has no look."""
    return "`" + message.replace("`", "").replace("\ufeff", "\\ufeff") + "`"


def section_of(entry: Explanation) -> str:
    title, *others = map(shown, entry.patterns)
    section = Section(entry.lesson, entry.section)
    return ENTRY.format(
        title=title,
        others=f"\nAlso: {', '.join(others)}\n" if others else "",
        entry=entry,
        section=section,
        address=section.address("../notebooks"),
    )


def page() -> str:
    groups = (
        f"\n## {title}\n" + "".join(map(section_of, entries)) for title, entries in index().items()
    )
    return INTRODUCTION + "".join(groups)


if __name__ == "__main__":
    Path(__file__).with_name("errors.md").write_text(page(), encoding="utf-8")
