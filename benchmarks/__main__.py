"""Print every benchmark's ratios: python -m benchmarks [TOPIC...]"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TQDM_DISABLE"] = "1"

TOPICS = ["browse", "audit", "survey", "calls", "loading", "formats", "tools", "grading"]

print("| Work | Against | Measured | Target |\n|---|---|---|---|")
missed = False
for topic in sys.argv[1:] or TOPICS:
    with tempfile.TemporaryDirectory() as scratch:
        for row in import_module(f"benchmarks.{topic}").run(Path(scratch)):
            bound = "none"
            if row.target is not None:
                bound = f"at {'most' if row.at_most else 'least'} {row.target:g}{row.unit}"
            verdict = bound if row.met else f"{bound}: MISSED"
            value = f"{round(row.value, 2):.3g}{row.unit}"
            print(f"| {row.work} | {row.against} | {value} | {verdict} |", flush=True)
            missed |= not row.met
sys.exit(missed)
