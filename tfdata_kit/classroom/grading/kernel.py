"""Kernels for students' code. One is killed, with a reason, when the code in it runs away.

Importing TensorFlow takes longer than most notebooks do. So a server imports it once, runs nobody's
code, and forks a kernel for each notebook.
"""

import json
import os
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import IO, Any

from ...course.processes import ProcessFamily
from ...errors import KitError

MOST_OUTPUT = 5 * 2**20  # bytes from one statement or check
# Windows cannot fork, and the libraries of macOS do not survive it. There a server is used once.
FORKS = sys.platform == "linux"
_SERVE = f"import {__package__}.in_kernel as server; server.serve()"


class Runaway(Exception):
    """The kernel is beyond use. `kind` is a word or two for the grade sheet."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


def _environment(home: str) -> dict[str, str]:
    """What Python needs to start, and none of the instructor's own variables."""
    return {
        **dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"], home),
        **{name: os.environ[name] for name in ["SYSTEMROOT", "PYTHONPATH"] if name in os.environ},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONUSERBASE": site.getuserbase(),
        "PIP_NO_INDEX": "1",  # a leftover `%pip install` must not change the instructor's packages
        "PIP_DRY_RUN": "1",
        "CUDA_VISIBLE_DEVICES": "-1",  # the first kernel would take all of a GPU's memory
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # as in Jupyter
        "PYTHONUTF8": "1",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "TF_ENABLE_ONEDNN_OPTS": "0",
    }


class Kernels(ExitStack):
    """A context manager that starts kernels with these limits. Setting `stop` ends them all."""

    def __init__(self, seconds: float, megabytes: int) -> None:
        super().__init__()
        self.seconds, self.megabytes = seconds, megabytes
        self.stop = threading.Event()
        self._own = threading.local()  # each job has its server

    def _server(self) -> Any:
        server = getattr(self._own, "server", None)
        if server and server.poll() is None and FORKS:
            return server
        home = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        family = ProcessFamily(_environment(home))
        server = self._own.server = subprocess.Popen(
            [sys.executable, "-c", _SERVE],
            cwd=home,
            env=family.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,  # so that no signal passes between students' code and us
        )
        self.enter_context(server)
        self.callback(family.kill)
        return server

    @contextmanager
    def start(self) -> Iterator["Kernel"]:
        """A new kernel, in an empty folder. Whatever it starts ends with it."""
        with ExitStack() as stack:
            home = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            folder = Path(home, "work")
            folder.mkdir()
            output = stack.enter_context(open(Path(home, "output"), "ab"))
            family = ProcessFamily(_environment(home))
            stack.callback(family.kill)
            listener = stack.enter_context(Listener())
            pid = _ask_for_kernel(self._server(), listener.address)
            family.watch(pid)
            kernel = Kernel(
                folder, self, stack.enter_context(listener.accept()), pid, family, output
            )
            try:
                kernel.call("settle_in", str(folder), family.environment, output.name)
            except Runaway as error:  # which must cost no student marks
                raise KitError(f"Nothing was graded: a kernel could not start. {error}") from None
            yield kernel


def _ask_for_kernel(server: Any, address: object) -> int:
    """Have a server connect a kernel to `address`, and return the id of its process."""
    server.stdin.write(f"{json.dumps([address, FORKS])}\n".encode())
    said = b""
    for said in server.stdout:  # libraries may print as they load
        if said.startswith(b"kernel "):
            if not FORKS:  # or a large class would use up the open files
                server.stdin.close()
                server.stdout.close()
            return int(said.split()[1])
    raise KitError(f"Nothing was graded: a kernel could not start. {said.decode().strip()}")


@dataclass
class Kernel:
    """A Python process that works in `folder`."""

    folder: Path
    _limits: Kernels
    _connection: Connection
    _pid: int
    _family: ProcessFamily
    _output: IO[bytes]
    _memory_seen_at: float = float("-inf")

    def call(self, function: str, *arguments: Any) -> Any:
        """The result of a function of `in_kernel`, run in the kernel. Printed text is ignored."""
        deadline = time.monotonic() + self._limits.seconds
        self._output.truncate(0)
        try:
            self._connection.send_bytes(json.dumps([function, arguments]).encode())
            while True:
                has_answered = self._connection.poll(0.1)
                self._check_limits()
                if has_answered:
                    return json.loads(self._connection.recv_bytes())
                if time.monotonic() > deadline:
                    seconds = self._limits.seconds
                    raise Runaway("timeout", f"It was still running after {seconds:g} seconds.")
        except (EOFError, OSError, ValueError):
            raise Runaway("kernel died", "It crashed or ended the kernel.") from None

    def _check_limits(self) -> None:
        if self._limits.stop.is_set():
            raise KeyboardInterrupt
        if os.fstat(self._output.fileno()).st_size > MOST_OUTPUT:
            raise Runaway("too much output", f"It printed over {MOST_OUTPUT >> 20} MB.")
        if time.monotonic() - self._memory_seen_at < 0.1:  # most calls take less than a look does
            return
        self._memory_seen_at = time.monotonic()
        if self._family.watch(self._pid) > self._limits.megabytes * 2**20:
            raise Runaway("out of memory", f"It used over {self._limits.megabytes:,} MB of memory.")
