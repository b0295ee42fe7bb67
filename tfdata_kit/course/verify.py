"""Show that students have what they need, by solving a lab with only the files that they get."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from ..errors import KitError
from .checks import shown_outcomes
from .processes import own_kernel
from .student_version import solved_version

CELL_SECONDS = 600


def verify(path: Path, files: Mapping[Path, Path]) -> int:
    """Run the solutions and visible checks beside copies of `files`, and count the checks."""
    notebook = solved_version(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, original in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, Path(folder, name))
        client = NotebookClient(notebook, km=own_kernel(asynchronous=True), timeout=CELL_SECONDS)
        client.log.setLevel("CRITICAL")
        failure = None
        try:
            client.execute(
                cwd=folder,
                env=os.environ | {"TQDM_DISABLE": "1"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cleanup_kc=True,
            )
        except CellExecutionError as error:
            failure = f"raised {error.ename}: {error.evalue}"
        except CellTimeoutError:
            failure = f"was still running after {CELL_SECONDS} seconds"
        except DeadKernelError:
            failure = "ended the kernel"

    checks = last_run = 0
    for number, cell in enumerate(notebook.cells, 1):
        last_run = number if cell.execution_count else last_run
        for outcome in shown_outcomes(cell):
            if outcome.status != "right":
                raise _refusal(path, number, f"says {outcome}")
            checks += 1
    if failure:
        raise _refusal(path, last_run, failure)
    return checks


def _refusal(path: Path, cell: int, what: str) -> KitError:
    return KitError(
        f"Nothing was written. With the solutions in place, {path.name}, cell {cell} {what}\n"
        "If students need a file that they would not get, pass --data PATH."
    )
