"""Run notebooks and store their outputs as they are committed.

Usage: python tools/refresh.py [NOTEBOOK...]   (every notebook when none is named)
"""

import os
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from slides import mark_slides

from tfdata_kit.course.notebooks import bundled
from tfdata_kit.widgets.view import STILL, WIDGET_VIEW

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
STILL_HTML = re.compile(f'<div class="{STILL} [^"]*">(?P<picture>.*)</div><style>', re.DOTALL)
ONLY_AN_IMAGE = re.compile(r"(<div[^>]*>)?<img[^>]*>(</div>)?")


def keep_pictures_of_widgets(cell: nbformat.NotebookNode) -> None:
    """A saved widget has no kernel behind it, so only its picture is kept, without its wrapping."""
    cell.outputs = [output for output in cell.outputs if WIDGET_VIEW not in output.get("data", {})]
    for output in cell.outputs:
        still = STILL_HTML.match(output.get("data", {}).get("text/html", ""))
        if still and ONLY_AN_IMAGE.fullmatch(still["picture"]):
            del output.data["text/html"]
        elif still:
            output.data["text/html"] = still["picture"]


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
            keep_pictures_of_widgets(cell)
    if re.match(r"(?!00)\d\d_", path.name):
        mark_slides(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for path in map(Path, sys.argv[1:] or bundled()):
        print(path.name, flush=True)
        refresh(path)
