"""Let heavy requests in as memory and threads allow, and turn the rest away cheaply."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from typing import TypeVar

from fitline.api import metrics
from fitline.api.settings import Settings
from fitline.errors import InputError, UnavailableError, disconnected
from fitline.execution import work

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

    def spare(self, memory: float) -> bool:
        return False

    def run(self, function: Callable[[], R]) -> R:
        self.spent = 0.0
        return super().run(function)


class Heavy(work.Work):
    """Work on a thread, with a share of the memory budget that grows as it announces its needs."""

    def __init__(self, admission: "Admission") -> None:
        super().__init__()
        self.limits, self.admission = admission.settings, admission
        self.kept = self.reserved = 0.0

    def keep(self, memory: float) -> None:
        self.kept += memory
        self.expect(0)

    def spare(self, memory: float) -> bool:
        """Up to a quarter of the budget, and only while half of it is free."""
        admission = self.admission
        if (
            self.kept + memory > admission.budget / 4
            or admission.free - memory < admission.budget / 2
        ):
            return False
        self.keep(memory)
        return True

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
        self.threads = asyncio.Semaphore(slots)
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
            # Small requests pass the line, and no first estimate leaves them nothing.
            if memory > self.budget / 16 or not self.reserve(job, memory):
                await self._wait(job, min(memory, 0.9 * self.budget))
            metrics.RESERVED.set(self.budget - self.free)
            yield job
        finally:
            with self.lock:
                self.free += job.reserved
            self.places += 1
            self.released.set()
            metrics.HEAVY.dec()
            metrics.RESERVED.set(self.budget - self.free)

    async def _wait(self, job: Heavy, memory: float) -> None:
        try:
            async with asyncio.timeout(self.settings.queue_seconds), self.first_in_line:
                while not self.reserve(job, memory):
                    self.released.clear()
                    await self.released.wait()
        except TimeoutError:
            raise busy("no memory came free in time") from None

    async def run(
        self,
        job: Heavy,
        function: Callable[[], R],
        gone: Callable[[], Awaitable[None]],
        timed: bool = True,
    ) -> R:
        """Run on a thread, until the deadline passes or the caller is `gone`."""
        loop, watcher = asyncio.get_running_loop(), asyncio.ensure_future(gone())
        watcher.add_done_callback(lambda _: job.stop())
        try:
            with ExitStack() as held:
                try:
                    async with asyncio.timeout(self.settings.queue_seconds):
                        await self.threads.acquire()
                except TimeoutError:
                    raise busy("no thread came free in time") from None
                held.callback(self.threads.release)
                job.check()
                if timed:
                    held.callback(loop.call_later(self.settings.deadline_seconds, job.stop).cancel)
                return await loop.run_in_executor(self.pool, job.run, function)
        except UnavailableError as error:
            raise disconnected() if watcher.done() else error from None
        finally:
            watcher.cancel()
