"""The autograder zip for Gradescope, and the program that it runs there."""

import json
import sys
import zipfile
from importlib.metadata import requires
from pathlib import Path

from ...samples import DATA
from .. import data_files
from ..data_files import Files
from .download import Student
from .grade import best_grade, require_full_marks
from .kernel import Kernels
from .rubric import read_rubric
from .sent_files import in_folder

_PACKAGE = Path(__file__).parents[2]
_SETUP = """#!/usr/bin/env bash
set -e
cd "$(dirname "$0")"
# The image's own Python may be too old, so uv fetches one.
python3 -m pip --version || { apt-get update && apt-get install -y python3-pip; }
python3 -m pip install --target uv uv
uv/bin/uv venv --python '>=3.11,<3.14' venv
uv/bin/uv pip install --python venv --compile-bytecode -r requirements.txt
"""
_RUN = f"""#!/usr/bin/env bash
cd "$(dirname "$0")"
export PYTHONPATH="$PWD/source"
seconds=60      # for each statement or check
megabytes=3000
source/venv/bin/python -m {__package__}.gradescope $seconds $megabytes
"""


def write_autograder(target: Path, lab: Path, data: Files) -> None:
    """Pack the lab, the files of its checks and this very kit, which no index could supply."""
    read_rubric(lab)  # which refuses a notebook that cannot be graded
    target.parent.mkdir(parents=True, exist_ok=True)
    files = data_files.by_name(data_files.files_at(_PACKAGE), _PACKAGE.parent)
    files |= {Path("tfdata_kit/data", file.name): file for file in data_files.files_at(DATA)}
    files |= {"lab" / name: file for name, file in data.items()}
    needed = [
        requirement for requirement in requires("tfdata-kit") or [] if "extra ==" not in requirement
    ]
    texts = {"setup.sh": _SETUP, "run_autograder": _RUN, "requirements.txt": "\n".join(needed)}
    with zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, text in texts.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100755 << 16  # a file that may be run
            archive.writestr(entry, text)
        # A folder of this name tells the kit that its samples lie inside it, as in a wheel.
        archive.mkdir("tfdata_kit/notebooks")
        archive.write(lab, "lab/lab.ipynb")
        for place, file in files.items():
            archive.write(file, place)


def _grade_one(seconds: int, megabytes: int) -> None:
    """Grade the submission, from Gradescope's /autograder folder."""
    path = Path("source/lab/lab.ipynb").resolve()
    lab, data = read_rubric(path), data_files.whole_folder(path.parent, [])
    sent = Student("student", attempts={"": in_folder(Path("submission"))})
    with Kernels(seconds, megabytes) as kernels:
        # A container with too little memory is then an error of the autograder's, and no 0.
        require_full_marks(path, lab, data, kernels)
        grade = best_grade(sent, lab, data, kernels)
    remarks = [f"Graded with student = {grade.work.student!r}."] if lab.student else []
    results = {
        "score": grade.score,
        "output": "\n\n".join(remarks + grade.remarks),
        "visibility": "after_published",  # a message shows what a hidden check expected
        "tests": [
            {
                "name": mark.check.name,
                "score": mark.points,
                "max_score": mark.check.points,
                "output": f"{mark.status}\n{mark.message}".strip(),
            }
            for mark in grade.marks
        ],
    }
    Path("results/results.json").write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    _grade_one(*map(int, sys.argv[1:]))
