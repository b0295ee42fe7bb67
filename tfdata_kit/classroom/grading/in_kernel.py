"""The part of grading that runs inside a submission's kernel, and the server that forks it.

The student's code and the instructor's have a namespace each, and only answers cross over. So a
check never sees the student's version of a helper, an expected value or the kit.
"""

import ast
import base64
import gc
import importlib
import json
import os
import signal
import sys
import tempfile
from multiprocessing.connection import Client, Connection
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from ...course.checks import abridged


class _Shell(InteractiveShell):
    """What a notebook's magics and `display` need of Jupyter."""

    def enable_gui(self, gui: str | None = None) -> None:
        """`%matplotlib inline` calls this."""


_shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
_student: dict[str, Any] = _shell.user_ns
_student.update(exit=sys.exit, quit=sys.exit)
_instructor: dict[str, Any] = {}
_cells: dict[str, str] = {}  # "cell 7" for the name of each file of the student's code
_values: dict[tuple[str, int], Any] = {}  # what each statement, by its place, bound to a name


def _load_libraries() -> None:
    """Import what every kernel needs, but run no operation: its threads would not be forked."""
    gc.disable()  # the import makes a million objects, and nearly no garbage
    sys.modules["jax"] = None  # type: ignore[assignment]  # or TensorFlow Lite imports it too
    importlib.import_module("tensorflow")
    importlib.import_module("matplotlib.pyplot")
    del sys.modules["jax"]
    gc.freeze()
    gc.enable()


def serve() -> None:
    """For each address that comes on standard input, connect a kernel to it."""
    _load_libraries()
    for request in sys.stdin:
        address, forks = json.loads(request)
        with Client(address) as connection:
            if forks:
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so a killed kernel is no zombie
            pid = os.fork() if forks else os.getpid()
            if pid:
                print(f"\nkernel {pid}", flush=True)
            else:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if pid == 0 or not forks:
                _answer(connection)


def _answer(connection: Connection) -> None:
    """Call the functions below for `Kernel.call`, until something ends this process."""
    try:
        while True:
            function, arguments = json.loads(connection.recv_bytes())
            connection.send_bytes(json.dumps(globals()[function](*arguments)).encode())
    finally:
        os._exit(1)


def settle_in(folder: str, environment: dict[str, str], output: str) -> None:
    """Leave the server's folders and pipes for the kernel's own, and do without a GPU."""
    os.chdir(folder)
    os.environ.update(environment)
    tempfile.tempdir = None
    with open(os.devnull) as nothing, open(output, "ab") as printed:
        for stream, file in enumerate([nothing, printed, printed]):
            os.dup2(file.fileno(), stream)
    # Besides CUDA's, this hides Apple's and AMD's.
    sys.modules["tensorflow"].config.set_visible_devices([], "GPU")


def _as_cell(code: str) -> str:
    """The name of a file that holds `code`, so that AutoGraph and tracebacks can read it."""
    return _shell.compile.cache(code)


def _attempt(tree: ast.Module, file: str, namespace: dict[str, Any]) -> str:
    """Run code and return its error, if any."""
    try:
        exec(compile(tree, file, "exec"), namespace)
    except BaseException as error:
        return abridged(f"{type(error).__name__}: {error}")
    return ""


def run_student_statement(
    code: str, index: int, cell: int, place: int, watched: list[str]
) -> list[Any]:
    """Run a statement of a cell. Return its error, and whether each name it bound is callable."""
    before = {name: _student[name] for name in watched if name in _student}
    file = _as_cell(code)
    _cells[file] = f"cell {cell}" if cell else "the lab's given code"
    statement = ast.parse(code).body[index]  # parsed with its cell, so it keeps its line numbers
    error = _attempt(ast.Module([statement], type_ignores=[]), file, _student)
    bound = {}
    for name in filter(_student.__contains__, watched):
        if name not in before or before[name] is not _student[name]:
            _values[name, place] = _student[name]
            bound[name] = callable(_student[name])
    return [error, bound]


def run_instructor_code(source: str) -> str:
    """Return its error, if any."""
    return _attempt(ast.parse(source), _as_cell(source), _instructor)


def start_afresh() -> None:
    """Empty the instructor's namespace, and drop whatever the student's code did to the kit."""
    global _instructor
    _instructor = {"__name__": "__main__", "get_ipython": _shell.get_ipython}
    for name in list(sys.modules):
        if name.split(".")[0] == "tfdata_kit" and name != __name__:
            del sys.modules[name]


def hand_over_answers(names: list[str], version: dict[str, int]) -> None:
    """Put the student's names back as `version` says, and give the instructor those in `names`."""
    for name, place in version.items():
        _student[name] = _values[name, place]
    for name in names:
        _instructor.pop(name, None)
        if name in _student:
            _instructor[name] = _student[name]


def run_check(name: str, source: str) -> list[str]:
    """Run a check, a function called `_`, and return its status, message and picture."""
    # Imported here, since `start_afresh` has dropped the copies that the student could reach.
    checks = importlib.import_module("tfdata_kit.course.checks")
    expect: Any = importlib.import_module("tfdata_kit.course.expect")
    # An abandoned reader would hinder the later tasks. The grader's own limit ends it properly.
    expect.MOST_READING_SECONDS = None
    run_instructor_code(source)
    outcome = checks.judge(name, _instructor.pop("_"), _cells)
    png = outcome.picture and outcome.picture.png
    return [outcome.status, outcome.message[:4000], base64.b64encode(png or b"").decode()]
