"""Spread calls that release the GIL over the allowed cores."""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from fitline.execution import machine, work

T = TypeVar("T")
R = TypeVar("R")
FAN_IN = 8
_alone = ContextVar("alone", default=False)


@cache
def threads() -> int:
    return int(os.environ.get("FITLINE_THREADS") or machine.cores())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads(), "fitline")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def alone() -> Iterator[None]:
    """Keep the calls inside on this thread."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def spread(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map in order. If several items fail, the earliest one's error is raised.

    The caller takes items too, so nested calls cannot deadlock on a full pool.
    """
    if len(items) == 1:
        work.check()
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    failures: dict[int, BaseException] = {}
    waiting = iter(range(len(items)))

    def drain() -> None:
        while not failures and (index := next(waiting, None)) is not None:
            try:
                work.check()
                results[index] = function(items[index])
            except BaseException as error:
                failures[index] = error

    extra = 0 if _alone.get() else min(threads(), len(items)) - 1
    # A cancelled helper stays in the pool's queue for a while, and must not keep the data alive.
    task = weakref.proxy(drain)
    helpers = [_pool().submit(copy_context().run, task) for _ in range(extra)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if failures:
        try:
            raise failures[min(failures)]
        finally:
            failures.clear()  # or the traceback's cycle keeps the data alive
    return results


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make each item on another thread while the caller uses the one before."""
    if _alone.get():
        yield from items
        return
    with ThreadPoolExecutor(1, "fitline-ahead") as reader:
        context = copy_context()

        def fetch() -> Future[T | None]:
            return reader.submit(lambda: context.run(lambda: next(items, None)))

        coming = fetch()
        while (item := coming.result()) is not None:
            coming = fetch()
            yield item


def fold(function: Callable[[T], R], items: Sequence[T], merge: Callable[[list[R]], R]) -> R:
    """Map, and merge as a tree whose shape depends on nothing but the number of items."""
    span = tree_span(len(items))
    if span == 1:
        return merge(spread(function, items))
    branches = [items[start : start + span] for start in range(0, len(items), span)]
    return merge(spread(lambda branch: fold(function, branch, merge), branches))


def tree_span(count: int) -> int:
    """How many of `count` items lie under each branch of the merge tree."""
    span = 1
    while span * FAN_IN < count:
        span *= FAN_IN
    return span
