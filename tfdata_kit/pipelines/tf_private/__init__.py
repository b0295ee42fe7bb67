"""The only code that touches TensorFlow's private names.

Nothing here looks one up at import, so a release that moves one cannot break an import of the kit.
`support.why_unsupported` tries them all before a tool relies on them.
"""

from pkgutil import resolve_name
from typing import Any


def private(name: str) -> Any:
    """What `module:attribute` names below `tensorflow.python`."""
    return resolve_name(f"tensorflow.python.{name}")
