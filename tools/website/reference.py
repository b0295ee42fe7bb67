"""The page of the public names, which autodoc fills from their docstrings."""

import re

import tfdata_kit as kit
from tfdata_kit.course.expect import Expect

_OPENING = """\
Functions
=========

Each entry is what `help(kit.NAME)` prints. The examples assume `import tfdata_kit as kit`, and the
tests run them. `Reference <reference.md>`_ lists the names by task, each with its guide.

.. currentmodule:: tfdata_kit

"""


def functions() -> str:
    entries = []
    for name in sorted(kit.__all__, key=str.lower):
        kind = "exception" if isinstance(getattr(kit, name), type) else "function"
        entries.append(f".. auto{kind}:: {name}\n")
    entries.append(f".. currentmodule:: {Expect.__module__}\n")
    entries.append(".. autoclass:: Expect\n   :members:\n")
    return _OPENING + "\n".join(entries)


def linked(page: str) -> str:
    """Markdown in which each public name that stands alone as code leads to its docstring."""
    names = "|".join(kit.__all__)
    return re.sub(rf"(?<=\s)`({names})`", r"[`\1`](functions.html#tfdata_kit.\1)", page)
