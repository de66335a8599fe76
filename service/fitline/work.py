"""The piece of work in hand: a flag that stops it, and a meter that can refuse it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

from fitline.errors import UnavailableError

R = TypeVar("R")


class Work:
    """Work with no meter, as in a library call. The service puts its own in `current`."""

    limits: object = None  # a `Limits`, in place of the environment's

    def __init__(self) -> None:
        # A buffer, so that a compiled loop can watch it without the GIL.
        self.halt = bytearray(1)

    def run(self, function: Callable[[], R]) -> R:
        token = current.set(self)
        try:
            return function()
        finally:
            current.reset(token)

    def stop(self) -> None:
        self.halt[0] = 1

    def check(self) -> None:
        if self.halt[0]:
            raise UnavailableError(
                "deadline_exceeded",
                "The work ran past the service's deadline. Send fewer rows, terms or iterations, "
                "or raise FITLINE_DEADLINE_SECONDS.",
            )

    def expect(self, operations: float, memory: float = 0) -> None:
        """Announce a step's rough cost in multiplications and bytes, before spending either."""

    def keep(self, memory: float) -> None:
        """Announce bytes that stay in use until the work ends."""

    def begin_pass(self, size: float) -> None:
        """A pass over this many bytes of files starts."""

    def advance(self, size: float) -> None:
        """This many more of those bytes are done."""


current: ContextVar[Work] = ContextVar("work", default=Work())  # noqa: B039 (never stopped)
