"""uvicorn's HTTP protocol, with one repair and one shortcut."""

import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_UPGRADE = re.compile(rb"\r\nupgrade: *h2c(?=\r\n)", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    """Some clients offer HTTP/2 with each POST, and httptools then drops the body."""

    def data_received(self, data: bytes) -> None:
        if self.cycle is None or self.cycle.response_complete:  # so this starts a request
            end = data.find(b"\r\n\r\n") + 2
            if data.find(b"h2c", 0, end) > 0:
                data = _UPGRADE.sub(b"", data[:end]) + data[end:]
        super().data_received(data)
        if self.cycle is not None and not self.cycle.more_body:
            self.cycle.scope["fitline.arrived"] = True  # type: ignore[typeddict-unknown-key]
