"""A request's body as it arrives: counted, timed and unpacked within the limits."""

import asyncio
import gzip
import time
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from starlette.requests import Request
from starlette.types import Message

from fitline.api.settings import Settings
from fitline.errors import InputError, disconnected
from fitline.execution import work

SLOWEST = 16_000  # bytes a second. A trickle would hold a place as well as a stall
JSON_TYPES = (b"", b"application/json", b"application/x-www-form-urlencoded", b"text/plain")


class Limit(NamedTuple):
    most: int
    setting: str
    remedy: str

    def enforce(self, size: int) -> None:
        if size > self.most:
            detail = (
                f"The body is over the limit of {self.most:,} bytes. "
                f"{self.remedy}, or raise {self.setting}."
            )
            raise InputError("too_large", detail)


def json_limit(settings: Settings) -> Limit:
    return Limit(
        settings.max_json_bytes, "FITLINE_MAX_JSON_BYTES", "Send the rows as a file to /fit/table"
    )


def file_limit(settings: Settings) -> Limit:
    return Limit(settings.max_file_bytes, "FITLINE_MAX_FILE_BYTES", "Use /fit/dataset")


class Body:
    def __init__(self, request: Request) -> None:
        self.request, self.settings = request, request.app.admission.settings
        self.more, self.size = True, 0
        self.patience: float = self.settings.stall_seconds
        self.slowest: float = SLOWEST
        headers = request.scope["fitline.headers"]
        self.content_type: bytes = headers.get(b"content-type", b"")
        self.media_type = self.content_type.partition(b";")[0].strip().lower()
        self.length = int(headers[b"content-length"]) if b"content-length" in headers else None
        encoding = headers.get(b"content-encoding", b"identity").lower()
        self.gzipped = encoding in (b"gzip", b"x-gzip")
        if not self.gzipped and encoding != b"identity":
            raise InputError(
                "unsupported_format", "The only Content-Encoding that the service reads is gzip."
            )

    @property
    def is_json(self) -> bool:
        return self.media_type in JSON_TYPES or self.media_type.endswith(b"+json")

    def hurry(self) -> None:
        """A body that holds memory while it arrives must be on course to arrive by the deadline."""
        self.slowest = max(SLOWEST, (self.length or 0) / self.settings.deadline_seconds)

    async def chunk(self, limit: Limit) -> bytes:
        """The next bytes, while there are `more`."""
        asked = time.monotonic()
        arrived = "fitline.arrived" in self.request.scope  # then a timer would only cost time
        message = await (self.request.receive() if arrived else self._receive_in_time())
        chunk: bytes = message.get("body", b"")
        self.more, self.size = message.get("more_body", False), self.size + len(chunk)
        if self.more:
            earned = len(chunk) / self.slowest - (time.monotonic() - asked)
            self.patience = min(self.patience + earned, self.settings.stall_seconds)
        else:
            self.request.scope["fitline.read"] = True
        if message["type"] == "http.disconnect":
            raise disconnected()
        limit.enforce(self.size)
        return chunk

    async def _receive_in_time(self) -> Message:
        try:
            async with asyncio.timeout(self.patience):
                return await self.request.receive()
        except TimeoutError:
            detail = "The upload stalled or slowed to a trickle. Send it again."
            raise InputError("upload_stalled", detail) from None

    async def caller_gone(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


def gunzipped(packed: IO[bytes], limit: Limit) -> Iterator[bytes]:
    size = 0
    try:
        with gzip.open(packed) as stream:
            while chunk := stream.read(2**20):
                limit.enforce(size := size + len(chunk))
                work.check()
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            "malformed_body", "The body is not whole gzip, as its Content-Encoding says."
        ) from None
