"""`parallel.fold` on a Dask cluster. Dask schedules and retries; the tree is the same."""

import concurrent.futures
import contextlib
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import distributed

from fitline.errors import UnavailableError
from fitline.execution import parallel, work

R = TypeVar("R")
CONNECT_SECONDS = 3
WORKER_SECONDS = 30  # to wait for a first worker


def _unavailable(problem: str) -> UnavailableError:
    return UnavailableError("busy", f"The Dask cluster {problem}.", "scheduler")


@contextlib.contextmanager
def connect(address: str, release: Callable[[], str]) -> Iterator[Any]:
    """Yields a fold. `release` must return the same on each worker as it does here."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise _unavailable(
            "cannot be reached. Check that its scheduler is running, and the address"
        ) from None
    try:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise _unavailable("has no workers. Start some with `dask worker`") from None
        yield partial(_fold, client, release)
    finally:
        client.close()


def _on_worker(release: Callable[[], str], ours: str, function: bytes, part: Any) -> Any:
    if release() != ours:
        raise _unavailable("runs another release of Fitline. Install the same one everywhere")
    with parallel.alone():  # Dask has already given this task its one thread
        return pickle.loads(function)(part)


def _merged(merge: Callable[[list[R]], R], *results: R) -> R:
    return merge(list(results))


def _fold(
    client: Any,
    release: Callable[[], str],
    function: Callable[[Any], R],
    parts: Sequence[Any],
    merge: Callable[[list[R]], R],
) -> R:
    # Pickled here, so that Dask does not search these nested tuples for tasks.
    task = partial(_on_worker, release, release(), pickle.dumps(function))
    sizes: dict[Any, float] = {}

    def submit(branch: Sequence[Any]) -> Any:
        span = parallel.tree_span(len(branch))
        if span == 1:
            below = [client.submit(partial(task, part), pure=False) for part in branch]
            sizes.update(zip(below, (part.size for part in branch), strict=True))
        else:
            below = [submit(branch[start : start + span]) for start in range(0, len(branch), span)]
        return client.submit(partial(_merged, merge), *below, pure=False, priority=1)

    root = submit(parts)
    try:
        # Not result(timeout=...), where a timeout at the wrong moment is an UnboundLocalError.
        while not root.done():
            work.check()
            time.sleep(0.01)
            for future in [future for future in sizes if future.done()]:
                work.advance(sizes.pop(future))
        return root.result()
    except distributed.KilledWorker:
        raise _unavailable("lost several workers on one partition. Give them more memory") from None
    except (concurrent.futures.CancelledError, distributed.CancelledError, OSError):
        raise _unavailable("went away during the fit. Try again") from None
    finally:
        if not root.done():
            root.cancel()
