"""A folder for the files that a lesson writes."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path


@cache
def scratch() -> Path:
    """A temporary folder that is removed when Python exits.

    Every call gives the same one, so a cell that asks for it can be run again and loses no file.

    >>> kit.scratch() == kit.scratch(), kit.scratch().is_dir()
    (True, True)
    """
    folder = Path(tempfile.mkdtemp(prefix="tfdata-kit-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
