"""Use the kit that this Python has installed: open the course, run a lesson, write a report."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from tfdata_kit.samples import DATA, NOTEBOOKS

COMMAND = shutil.which("tfdata-kit", path=Path(sys.executable).parent)


def shipped() -> dict[Path, int]:
    import tfdata_kit

    folders = Path(tfdata_kit.__file__).parent, DATA, NOTEBOOKS
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files if path.suffix != ".pyc"}


def open_course(home: Path) -> None:
    flags = ["--no-browser", "--log-level=ERROR"]
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(home / "runtime")}
    server = subprocess.Popen([COMMAND, "lab", *flags], cwd=home, env=environment)
    try:
        deadline = time.monotonic() + 120
        while not list(home.glob("runtime/jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        info = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())
        address = f"{info['url']}api/contents/00_start_here.ipynb?token={info['token']}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as reply:
            assert json.load(reply)["type"] == "notebook"
    finally:
        server.terminate()
        server.wait(60)


def main() -> None:
    before = shipped()
    assert {"py.typed", "__init__.pyi"} <= {path.name for path in before}, "no types were shipped"
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        open_course(home)
        for notebook, out in ("tfdata-course/03_tfrecord.ipynb", "lesson"), ("explore", "report"):
            subprocess.run([COMMAND, "run", notebook, "-o", out], cwd=home, check=True)
        with open(home / "report/results.csv") as file:
            assert next(csv.DictReader(file))["records"] == "4000"
    assert shipped() == before, "the package's own folder was written to"
    print(f"The install works on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
