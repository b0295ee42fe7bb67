"""The part of grading that runs inside a submission's kernel.

The student's code and the instructor's have a namespace each, and only answers cross over. So a
check never sees the student's version of a helper, an expected value or the kit.
"""

import base64
import importlib
import sys
from typing import Any

from IPython import get_ipython
from IPython.display import display

_student: dict[str, Any] = getattr(get_ipython(), "user_ns", {})
# IPython's own two would end the kernel a moment later, and an innocent statement be blamed.
_student.update(exit=sys.exit, quit=sys.exit)
_instructor: dict[str, Any] = {"__name__": "__main__", "get_ipython": get_ipython}


def reply(channel: str, function: str, *arguments: Any) -> None:
    display({channel: {"result": globals()[function](*arguments)}}, raw=True)


def _attempt(source: str, namespace: dict[str, Any]) -> str:
    """Run code and return its error, if any. As a cell, so that AutoGraph can find its source."""
    try:
        exec(compile(source, get_ipython().compile.cache(source), "exec"), namespace)
    except BaseException as error:
        return f"{type(error).__name__}: {error}"[:1000]
    return ""


def student(source: str) -> str:
    return _attempt(source, _student)


def instructor(source: str) -> str:
    return _attempt(source, _instructor)


def forget_kit() -> None:
    """Have the kit load afresh, without whatever the student's code did to it."""
    for name in [name for name in sys.modules if name.split(".")[0] == "tfdata_kit"]:
        if name != __name__:
            del sys.modules[name]


def adopt(names: list[str]) -> None:
    for name in names:
        _instructor.pop(name, None)
        if name in _student:
            _instructor[name] = _student[name]


def check(name: str, source: str) -> list[str]:
    """Run a check, a function called `_`, and return its status, message and picture."""
    checks = importlib.import_module("tfdata_kit.course.checks")
    # An abandoned reader would hinder the later tasks. The grader's own limit ends it properly.
    vars(importlib.import_module("tfdata_kit.course.expect"))["PATIENCE_SECONDS"] = None
    instructor(source)
    outcome = checks.judge(name, _instructor.pop("_"))
    png = outcome.picture.png if outcome.picture else b""
    return [outcome.status, outcome.message[:4000], base64.b64encode(png).decode()]
