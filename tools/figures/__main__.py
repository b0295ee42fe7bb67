from pathlib import Path

from . import all_figures
from .architecture import architecture

root = Path(__file__).parents[2]
files = {f"notebooks/figures/{name}": canvas for name, canvas in all_figures().items()}
files["docs/images/architecture.svg"] = architecture()
for name, canvas in files.items():
    (root / name).write_text(canvas.svg(), encoding="utf-8", newline="\n")
