"""uvicorn's HTTP protocol, with one repair and two shortcuts."""

import asyncio
import re
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_UPGRADE = re.compile(rb"\r\nupgrade: *h2c(?=\r\n)", re.IGNORECASE)


class _Corked:
    """A transport that sends an answer's head together with its body.

    uvicorn writes the two apart, and the second packet costs a sixth of a small request.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.transport, self.loop, self.head = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transport, name)

    def write(self, data: bytes) -> None:
        if head := self.head:
            self.head = b""
            self.transport.writelines((head, data))
        elif data[:12] == b"HTTP/1.1 200":
            self.head = data
            self.loop.call_soon(self.flush)  # in case no body follows at once
        else:
            self.transport.write(data)

    def flush(self) -> None:
        if self.head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self.transport.close()


class Protocol(HttpToolsProtocol):
    """Some clients offer HTTP/2 with each POST, and httptools then drops the body."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.transport = _Corked(transport, self.loop)  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        if self.cycle is None or self.cycle.response_complete:  # so this starts a request
            end = data.find(b"\r\n\r\n") + 2
            if data.find(b"h2c", 0, end) > 0:
                data = _UPGRADE.sub(b"", data[:end]) + data[end:]
        super().data_received(data)
        if self.cycle is not None and not self.cycle.more_body:
            self.cycle.scope["fitline.arrived"] = True  # type: ignore[typeddict-unknown-key]
