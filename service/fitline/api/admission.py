"""Let heavy requests in as memory and threads allow, and turn the rest away cheaply."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from fitline import work
from fitline.api import metrics
from fitline.api.settings import Settings
from fitline.errors import InputError, UnavailableError

R = TypeVar("R")
LIGHT_OPERATIONS = 1e7  # a few milliseconds
LIGHT_BYTES = 2**24


def busy(reason: str) -> UnavailableError:
    return UnavailableError("busy", f"The service is busy: {reason}. Try again shortly.")


class TooHeavy(Exception):  # noqa: N818 (a signal, not an error)
    """A small request has asked for great work, so it must leave the event loop."""


class Light(work.Work):
    """Work on the event loop, where a small fit costs less than a hop to a thread."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.limits = settings
        self.spent = 0.0

    def expect(self, operations: float, memory: float = 0) -> None:
        self.spent += operations
        if self.spent > LIGHT_OPERATIONS or memory > LIGHT_BYTES:
            raise TooHeavy

    def run(self, function: Callable[[], R]) -> R:
        self.spent = 0.0
        token = work.current.set(self)
        try:
            return function()
        finally:
            work.current.reset(token)


class Heavy(work.Work):
    """Work on a thread, with a share of the memory budget that grows as it announces its needs."""

    def __init__(self, admission: "Admission") -> None:
        super().__init__()
        self.limits, self.admission = admission.settings, admission
        self.kept = self.reserved = 0.0

    def keep(self, memory: float) -> None:
        self.kept += memory
        self.expect(0)

    def expect(self, operations: float, memory: float = 0) -> None:
        self.check()
        if not self.admission.reserve(self, self.kept + memory):
            raise busy("other requests hold the memory that this one needs")


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.light = Light(settings)
        self.budget = self.free = float(settings.worker_memory)
        slots = max(2, settings.worker_threads)
        self.places = slots + settings.queue_length
        self.pool = ThreadPoolExecutor(slots, "fitline-request")
        self.lock = threading.Lock()
        self.first_in_line = asyncio.Lock()
        self.released = asyncio.Event()

    def reserve(self, job: Heavy, total: float) -> bool:
        """Raise the job's share to `total` bytes, if that much is free."""
        if total > self.budget:
            detail = (
                f"This request needs about {total / 2**20:,.0f} MiB, and the service's budget is "
                f"{self.budget / 2**20:,.0f} MiB. Send less, send a file to /fit/table, "
                "or raise FITLINE_MEMORY_BYTES."
            )
            raise InputError("limit_exceeded", detail)
        with self.lock:
            more = max(total - job.reserved, 0)
            if more > self.free:
                return False
            self.free, job.reserved = self.free - more, job.reserved + more
        return True

    @asynccontextmanager
    async def place(self, memory: float) -> AsyncIterator[Heavy]:
        """Wait in line for `memory` bytes, which are a first estimate."""
        if self.places == 0:
            raise busy("its queue is full")
        job = Heavy(self)
        self.places -= 1
        metrics.HEAVY.inc()
        try:
            try:
                async with asyncio.timeout(self.settings.queue_seconds), self.first_in_line:
                    while not self.reserve(job, min(memory, self.budget)):
                        self.released.clear()
                        await self.released.wait()
            except TimeoutError:
                raise busy("no memory came free in time") from None
            metrics.RESERVED.set(self.budget - self.free)
            yield job
        finally:
            with self.lock:
                self.free += job.reserved
            self.places += 1
            self.released.set()
            metrics.HEAVY.dec()
            metrics.RESERVED.set(self.budget - self.free)

    async def run(
        self,
        job: Heavy,
        function: Callable[[], R],
        gone: Callable[[], Awaitable[None]],
        deadline: float | None,
    ) -> R:
        """Run on a thread, until the deadline passes or the caller is `gone`."""
        loop = asyncio.get_running_loop()
        timers: list[asyncio.TimerHandle] = []

        def start_clock() -> None:
            if deadline and not future.done():
                timers.append(loop.call_later(deadline, job.stop))

        def on_thread() -> R:
            loop.call_soon_threadsafe(start_clock)
            token = work.current.set(job)
            try:
                return function()
            finally:
                work.current.reset(token)

        def abandon(_: object) -> None:
            job.stop()
            future.cancel()

        future = self.pool.submit(on_thread)
        result = asyncio.wrap_future(future)
        timers.append(
            loop.call_later(self.settings.queue_seconds, future.cancel)
        )  # only if not started
        watcher = asyncio.ensure_future(gone())
        watcher.add_done_callback(abandon)
        try:
            await asyncio.wait([result])
            if result.cancelled():
                raise busy("no thread came free in time")
            return result.result()
        finally:
            watcher.cancel()
            for timer in timers:
                timer.cancel()
            del result  # or a failure's traceback holds the request in a cycle
