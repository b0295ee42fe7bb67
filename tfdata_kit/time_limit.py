"""A time limit for reading a dataset, which may never yield and ignores interrupts."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work()`, or `TimeoutError`. Work that overruns is abandoned, not stopped."""
    future: Future[T] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=attempt, daemon=True).start()  # an executor's thread would block Python's exit
    return future.result(seconds)
