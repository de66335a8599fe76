"""The piece of work in hand: a flag that stops it, and a meter that can refuse it.

Steps report to the current `Work` through the functions at the end of this file. In a library
call nothing listens. The service and the command line put a `Work` of their own in `current`.
"""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

from fitline.errors import UnavailableError

R = TypeVar("R")


class Work:
    limits: object = None  # a `Limits`, in place of the environment's

    def __init__(self) -> None:
        self.stopped = ctypes.c_bool(False)
        self.halt = ctypes.addressof(self.stopped)  # so that compiled loops can watch the flag

    def run(self, function: Callable[[], R]) -> R:
        token = current.set(self)
        try:
            return function()
        finally:
            current.reset(token)

    def stop(self) -> None:
        self.stopped.value = True

    def check(self) -> None:
        if self.stopped:
            raise UnavailableError(
                "deadline_exceeded",
                "The work ran past the service's deadline. Send fewer rows, terms or iterations, "
                "or raise FITLINE_DEADLINE_SECONDS.",
            )

    def expect(self, operations: float, memory: float = 0) -> None:
        """A step is about to take this many multiplications, and this many bytes while it runs."""

    def keep(self, memory: float) -> None:
        """These bytes stay in use until the work ends."""

    def spare(self, memory: float) -> bool:
        """Keep these bytes if that is no burden. They would only save time."""
        return memory < 2**29

    def begin_pass(self, size: float) -> None:
        """A pass over this many bytes of files starts."""

    def advance(self, size: float) -> None:
        """This many more of those bytes are done."""


_UNWATCHED = Work()  # never stopped
current: ContextVar[Work] = ContextVar("work", default=_UNWATCHED)


def interruptible(function: Callable[[], R]) -> R:
    """Run long work so that Ctrl-C ends it.

    Python handles a signal only on the main thread, and not while that is in compiled code. So
    the work goes to another thread, and the main one waits for it and can stop it.
    """
    if threading.current_thread() is not threading.main_thread():
        return function()
    job = Work() if current.get() is _UNWATCHED else current.get()
    with ThreadPoolExecutor(1, "fitline-work") as pool:
        result = pool.submit(copy_context().run, job.run, function)
        try:
            return result.result()
        finally:
            if not result.done():
                job.stop()


def check() -> None:
    current.get().check()


def expect(operations: float, memory: float = 0) -> None:
    current.get().expect(operations, memory)


def keep(memory: float) -> None:
    current.get().keep(memory)


def spare(memory: float) -> bool:
    return current.get().spare(memory)


def begin_pass(size: float) -> None:
    current.get().begin_pass(size)


def advance(size: float) -> None:
    current.get().advance(size)
