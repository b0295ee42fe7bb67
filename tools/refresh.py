"""Run notebooks and store their outputs as they are committed.

Usage: python tools/refresh.py [NOTEBOOK...]   (every notebook when none is named)
"""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tfdata_kit.course.notebooks import bundled

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
# A saved widget has no kernel behind it, so only the picture sent after it is kept.
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [o for o in cell.outputs if WIDGET_VIEW not in o.get("data", {})]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for path in map(Path, sys.argv[1:] or bundled()):
        print(path.name, flush=True)
        refresh(path)
