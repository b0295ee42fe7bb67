from pathlib import Path

from . import all_figures

folder = Path(__file__).parents[2] / "notebooks" / "figures"
for name, canvas in all_figures().items():
    (folder / name).write_text(canvas.svg(), encoding="utf-8", newline="\n")
