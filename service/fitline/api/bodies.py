"""A request's body as it arrives: counted, timed and unpacked within the limits."""

import asyncio
import gzip
import zlib
from collections.abc import AsyncIterator, Iterator
from typing import IO, NamedTuple

from starlette.requests import Request

from fitline import work
from fitline.api.settings import Settings
from fitline.errors import InputError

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
    def __init__(self, request: Request, settings: Settings) -> None:
        self.request, self.settings = request, settings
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

    async def chunks(self, limit: Limit) -> AsyncIterator[bytes]:
        loop, size, stall = asyncio.get_running_loop(), 0, self.settings.stall_seconds
        patience = stall
        while True:
            asked = loop.time()
            try:
                async with asyncio.timeout_at(asked + patience):
                    message = await self.request.receive()
            except TimeoutError:
                raise InputError(
                    "upload_stalled", "The upload stalled or slowed to a trickle. Send it again."
                ) from None
            chunk, more = message.get("body", b""), message.get("more_body")
            if not more:
                self.request.scope["fitline.read"] = True
            if message["type"] == "http.disconnect":
                raise InputError("malformed_body", "The upload was cut off. Send it again.")
            limit.enforce(size := size + len(chunk))
            yield chunk
            if not more:
                return
            patience = min(stall, patience - (loop.time() - asked) + len(chunk) / SLOWEST)

    async def caller_gone(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass


def gunzipped(packed: IO[bytes], limit: Limit) -> Iterator[bytes]:
    size = 0
    try:
        with gzip.open(packed) as stream:
            while chunk := stream.read(2**20):
                limit.enforce(size := size + len(chunk))
                work.current.get().check()
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            "malformed_body", "The body is not whole gzip, as its Content-Encoding says."
        ) from None
