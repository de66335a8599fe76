"""One call's requests and responses, with retries and errors, and no I/O of its own."""

import random
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

import httpx
import msgspec

from fitline.errors import FitlineError, UnavailableError
from fitline.schemas.answers import Problem

T = TypeVar("T")
LONGEST_PAUSE = 30


class Request(NamedTuple):
    path: str
    body: bytes | Callable[[], Iterator[bytes]] | None = (
        None  # a function, so that a retry starts again
    )
    query: Mapping[str, Any] | None = None
    headers: Mapping[str, str] | None = None

    def arguments(self, streamed: Callable[[Iterator[bytes]], Any]) -> dict[str, Any]:
        content = streamed(self.body()) if callable(self.body) else self.body
        method = "GET" if content is None else "POST"
        return {
            "method": method,
            "url": self.path,
            "content": content,
            "params": self.query,
            "headers": self.headers,
        }


Call = Generator[Request, bytes, T]  # it is sent each answer's body, and thrown each error


class Exchange(Generic[T]):
    result: T

    def __init__(self, call: Call[T], retries: int) -> None:
        self.call, self.retries, self.attempt, self.pause = call, retries, 0, 0.0
        self.request: Request | None = next(call)

    def received(self, response: httpx.Response) -> None:
        error = None if response.is_success else _error_of(response)
        if error and error.code == "busy" and self.attempt < self.retries:
            asked = response.headers.get("Retry-After", "")
            wait = max(int(asked) if asked.isdecimal() else 1, 0.25) * 1.5**self.attempt
            self.attempt, self.pause = (
                self.attempt + 1,
                min(wait, LONGEST_PAUSE) * random.uniform(1, 1.3),
            )
            return
        self.attempt, self.pause = 0, 0.0
        try:
            self.request = self.call.throw(error) if error else self.call.send(response.content)
        except StopIteration as finished:
            self.request, self.result = None, finished.value
        except msgspec.DecodeError:
            raise FitlineError(
                "unexpected_answer", "That answer is not Fitline's. Check the URL."
            ) from None


def _error_of(response: httpx.Response) -> FitlineError:
    try:
        return msgspec.json.decode(response.content, type=Problem).to_error()
    except msgspec.DecodeError:  # a proxy's page, perhaps
        code = "busy" if response.status_code in (429, 503) else "unexpected_answer"
        return UnavailableError(
            code,
            f"The server answered {response.status_code}, and not as Fitline does. Check the URL.",
        )


@contextmanager
def reaching(url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except httpx.TransportError as error:
        cause = str(error) or type(error).__name__
        detail = f"No answer from {url.scheme}://{url.netloc.decode()}: {cause}. Is it running?"
        raise UnavailableError("unreachable", detail) from error
