"""Show that students have what they need, by solving a lab with only the files that they get."""

import os
import subprocess
import tempfile
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from ..course.checks import shown_outcomes
from ..errors import KitError
from .data_files import Files, copy_files
from .student_version import solved_version

CELL_SECONDS = 600


def verify_solutions(path: Path, files: Files) -> int:
    """Run the solutions and visible checks beside copies of `files`, and count the checks."""
    notebook = solved_version(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy_files(files, Path(folder))
        failure = _execute(notebook, folder)

    checks = last_run = 0
    for number, cell in enumerate(notebook.cells, 1):
        if cell.execution_count:
            last_run = number
        for outcome in shown_outcomes(cell):
            if outcome.status != "right":
                raise _refusal(path, number, f"says {outcome}")
            checks += 1
    if failure:
        raise _refusal(path, last_run, failure)
    return checks


def _execute(notebook: NotebookNode, folder: str) -> str | None:
    """Fill in the notebook's outputs. If a cell stopped the run, say what that cell did."""
    # A kernel of this Python, and not of whichever "python3" the user installed.
    specs = KernelSpecManager(kernel_dirs=[])
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=specs)
    client = NotebookClient(notebook, km=manager, timeout=CELL_SECONDS)
    client.log.setLevel("CRITICAL")
    try:
        client.execute(
            cwd=folder,
            env=os.environ | {"TQDM_DISABLE": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cleanup_kc=True,
        )
    except CellExecutionError as error:
        return f"raised {error.ename}: {error.evalue}"
    except CellTimeoutError:
        return f"was still running after {CELL_SECONDS} seconds"
    except DeadKernelError:
        return "ended the kernel"
    return None


def _refusal(path: Path, cell: int, what: str) -> KitError:
    return KitError(
        f"Nothing was written. With the solutions in place, {path.name}, cell {cell} {what}\n"
        "If students need a file that they would not get, pass --data PATH."
    )
