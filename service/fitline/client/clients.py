"""A blocking client and an asynchronous one, over the same calls."""

import asyncio
import inspect
import os
import time
import typing
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import httpx

from fitline.client import calls
from fitline.client.exchange import Call, Exchange, reaching

P = ParamSpec("P")
T = TypeVar("T")
H = TypeVar("H", httpx.Client, httpx.AsyncClient)
DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT = httpx.Timeout(360, connect=5)  # the service's deadline, and its queue before that


def _described(method: Any, call: Callable[..., Any]) -> None:
    """Give help() the call's own parameters and result."""
    signature = inspect.signature(call)
    client = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    result = typing.get_args(signature.return_annotation)[-1]
    method.__name__, method.__doc__ = call.__name__, call.__doc__
    method.__signature__ = signature.replace(
        parameters=[client, *signature.parameters.values()], return_annotation=result
    )


def _blocking(call: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        exchange = Exchange(call(*args, **kwargs), client.retries)
        while request := exchange.request:
            if exchange.pause:
                time.sleep(exchange.pause)
            with reaching(client.http.base_url):
                response = client.http.request(**request.arguments(iter))
            exchange.received(response)
        return exchange.result

    _described(method, call)
    return method


def _awaiting(
    call: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(client: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        # Encoding and decoding large data takes long enough to need a thread.
        exchange = await asyncio.to_thread(Exchange[T], call(*args, **kwargs), client.retries)
        while request := exchange.request:
            await asyncio.sleep(exchange.pause)
            with reaching(client.http.base_url):
                response = await client.http.request(**request.arguments(_off_the_loop))
            await asyncio.to_thread(exchange.received, response)
        return exchange.result

    _described(method, call)
    return method


async def _off_the_loop(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk


class _Connected(Generic[H]):
    _open: Callable[..., H]

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: Any = TIMEOUT,
        retries: int = 4,
        **others: Any,
    ) -> None:
        """`api_key` defaults to FITLINE_API_KEY. A busy service is tried `retries` more times.

        Other keywords go to httpx.
        """
        key = api_key or os.environ.get("FITLINE_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        headers.update(others.pop("headers", {}))
        base_url = url if "://" in url else f"http://{url}"
        self.http: H = self._open(base_url=base_url, headers=headers, timeout=timeout, **others)
        self.retries = retries


class Client(_Connected[httpx.Client]):
    """A connection to a Fitline service."""

    _open = httpx.Client

    fit = _blocking(calls.fit)
    predict = _blocking(calls.predict)
    compare = _blocking(calls.compare)
    plot = _blocking(calls.plot)
    fit_table = _blocking(calls.fit_table)
    plot_table = _blocking(calls.plot_table)
    fit_batch = _blocking(calls.fit_batch)
    fit_dataset = _blocking(calls.fit_dataset)
    health = _blocking(calls.health)

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connected[httpx.AsyncClient]):
    """`Client`, with methods to await."""

    _open = httpx.AsyncClient

    fit = _awaiting(calls.fit)
    predict = _awaiting(calls.predict)
    compare = _awaiting(calls.compare)
    plot = _awaiting(calls.plot)
    fit_table = _awaiting(calls.fit_table)
    plot_table = _awaiting(calls.plot_table)
    fit_batch = _awaiting(calls.fit_batch)
    fit_dataset = _awaiting(calls.fit_dataset)
    health = _awaiting(calls.health)

    async def aclose(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
