"""A user's script, which `make lint` type-checks and nothing runs.

mypy also reports an `ignore` that is not needed, so each one below is a mistake that it must catch.
"""

from pathlib import Path
from typing import assert_type

import numpy as np

import tfdata_kit as kit

path = kit.sample("val.tfrecords")
assert_type(path, Path)
assert_type(kit.inspect(path).code, str)
assert_type(kit.show(np.zeros((28, 28))).text, str)

digits = kit.load(path, batch_size=32)
assert_type(kit.roles(digits).label, str | None)
assert_type(kit.trace(digits).notes, tuple[str, ...])

kit.lode(path)  # type: ignore[attr-defined]
kit.sample(7)  # type: ignore[arg-type]
kit.trace(digits, record=3)  # type: ignore[call-arg]
print(kit.diagnose(digits).finding)  # type: ignore[attr-defined]
