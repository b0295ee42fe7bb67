"""Keep track of a child process and of everything that it starts."""

import os
import secrets
from contextlib import suppress

import psutil

_FAMILY_VARIABLE = "TFDATA_KIT_FAMILY"


class ProcessFamily:
    """The processes started with `environment`. A variable in it finds those that detach."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment | {_FAMILY_VARIABLE: secrets.token_hex(16)}
        self._seen: set[psutil.Process] = set()

    def watch(self, pid: int) -> int:
        """Note a process and its descendants, and return the bytes of memory that they hold."""
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            self._seen |= {root, *root.children(recursive=True)}
        self._seen = {process for process in self._seen if process.is_running()}
        memory = 0
        for process in self._seen:
            with suppress(psutil.Error):
                memory += process.memory_info().rss
        return memory

    def kill(self) -> None:
        """End every member."""
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_FAMILY_VARIABLE) == self.environment[_FAMILY_VARIABLE]:
                    self._seen |= {process, *process.children(recursive=True)}
        for process in self._seen:
            with suppress(psutil.Error):
                process.kill()
        self._seen.clear()


def cores() -> int:
    """How many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
