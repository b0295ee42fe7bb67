"""Run notebooks on this Python's packages. No cell may raise, and every check must say right.

Outputs are not compared with the stored ones, which only the pinned packages reproduce.
"""

import argparse
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from tfdata_kit.course.notebooks import bundled

TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def verdicts(notebook: nbformat.NotebookNode) -> list[str]:
    """What each check said."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    texts = [output.get("data", {}).get("text/plain", "") for output in outputs]
    return [text for text in texts if text.startswith(("✓", "✗", "○"))]


def faults(path: Path) -> list[str]:
    notebook = nbformat.read(path, as_version=4)
    expected = len(verdicts(notebook))
    folder = {"metadata": {"path": path.parent}}
    try:
        NotebookClient(notebook, kernel_name="python3", timeout=600, resources=folder).execute()
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        return [TERMINAL_COLOUR.sub("", str(error))]
    said = verdicts(notebook)
    found = [verdict for verdict in said if not verdict.startswith("✓")]
    if len(said) != expected:
        found.append(f"{len(said)} checks ran, but the stored notebook has {expected}.")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="all of them if none is named")
    parser.add_argument("--jobs", type=int, default=1, help="how many to run at a time")
    arguments = parser.parse_args()
    os.environ["TQDM_DISABLE"] = "1"
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or each old kernel prints a warning

    paths = arguments.notebooks or bundled()
    failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for path, found in zip(paths, pool.map(faults, paths), strict=True):
            print(f"{path.name}: {'FAILED' if found else 'ok'}", *found, sep="\n", flush=True)
            failed += bool(found)
    print(f"{len(paths) - failed} of {len(paths)} notebooks passed.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
