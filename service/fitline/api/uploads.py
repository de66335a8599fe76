"""Spool an uploaded file, raw or multipart, to disk."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from fitline.api.bodies import Body, file_limit, gunzipped
from fitline.api.settings import Settings
from fitline.data.files.reader import File
from fitline.errors import InputError, UnavailableError

DESCRIPTORS = Path("/proc/self/fd")
WRITE_BYTES = 2**21
FORM_BYTES = 2**16


@contextlib.contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        detail = (
            f"The service has no room to spool the upload ({error.strerror}). "
            "Try again, or free FITLINE_SPOOL_DIR."
        )
        raise UnavailableError("busy", detail) from None


def _malformed(problem: str) -> InputError:
    return InputError("malformed_body", f"The multipart body {problem}. Send one field named file.")


class _Form:
    """Sends the field `file` to a spool, and keeps the other fields as options."""

    def __init__(self, content_type: bytes, spool: IO[bytes]) -> None:
        self.spool, self.header = spool, bytearray()
        self.fields: list[tuple[bytes, bytearray]] = []
        self.kept, self.ended, self.media_type = 0, False, b""
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise _malformed("has no boundary")
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self.header.clear,
                "on_header_field": self._header,
                "on_header_value": self._header,
                "on_header_end": lambda: self.header.extend(b"\n"),
                "on_headers_finished": self._begin,
                "on_part_data": self._data,
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def _keep(self, target: bytearray, data: bytes) -> None:
        self.kept += len(data)
        if self.kept > FORM_BYTES or len(self.fields) > 3000:
            raise _malformed("holds much that is not the file")
        target += data

    def _header(self, data: bytes, start: int, end: int) -> None:
        self._keep(self.header, data[start:end])

    def _begin(self) -> None:
        def header(name: bytes) -> bytes:
            lines = bytes(self.header).splitlines()
            return next((line[len(name) :] for line in lines if line.lower().startswith(name)), b"")

        name = parse_options_header(header(b"content-disposition"))[1].get(b"name", b"")
        if name == b"file":
            self.media_type = header(b"content-type")
        self.fields.append((name, bytearray()))

    def _data(self, data: bytes, start: int, end: int) -> None:
        name, value = self.fields[-1]
        if name == b"file":
            self.spool.write(memoryview(data)[start:end])
        else:
            self._keep(value, data[start:end])

    def options(self) -> list[tuple[str, str]]:
        if not self.ended:
            raise _malformed("is cut short")
        if (count := sum(name == b"file" for name, _ in self.fields)) != 1:
            raise _malformed(f"has {count} fields named file")
        return [
            (k.decode(errors="replace"), v.decode(errors="replace"))
            for k, v in self.fields
            if k != b"file"
        ]


class Upload(contextlib.ExitStack):
    """On Linux a spool never has a name, so not even a killed worker leaves one behind."""

    def __init__(self, body: Body, settings: Settings) -> None:
        super().__init__()
        self.body, self.settings = body, settings
        self.form: _Form | None = None
        self.loop = asyncio.get_running_loop()

    def _spool(self) -> IO[bytes]:
        create = tempfile.TemporaryFile if DESCRIPTORS.exists() else tempfile.NamedTemporaryFile
        with _disk():
            spool: IO[bytes] = create(prefix="fitline-", dir=self.settings.spool_dir)
        # Freeing gigabytes takes a while, and neither the answer nor the event loop need wait.
        self.callback(self.loop.run_in_executor, None, _close, spool)
        return spool

    def _write(self, chunks: Iterable[bytes]) -> None:
        try:
            with _disk():
                if self.body.media_type == b"multipart/form-data" and self.form is None:
                    self.form = _Form(self.body.content_type, self.spool)
                for chunk in chunks:
                    (self.form.parser if self.form else self.spool).write(chunk)
                self.spool.flush()
        except FormParserError:
            raise _malformed("cannot be parsed") from None

    def _write_packed(self, chunks: Iterable[bytes]) -> None:
        with _disk():
            self.packed.writelines(chunks)
            self.packed.flush()

    async def receive(self) -> None:
        """A thread writes one batch of chunks while the next arrives."""
        self.spool = self._spool()
        self.packed = self._spool() if self.body.gzipped else self.spool
        write = self._write_packed if self.body.gzipped else self._write
        limit, writing = file_limit(self.settings), None
        held: list[bytes] = []
        try:
            while self.body.more:
                held.append(await self.body.chunk(limit))
                if len(held) > 256 or sum(map(len, held)) >= WRITE_BYTES:
                    if writing:
                        await writing
                    writing, held = self.loop.run_in_executor(None, write, held), []
        finally:
            if writing:
                await writing
        write(held)

    def finish(self) -> tuple[File, list[tuple[str, str]]]:
        """The file, and any options that came with it in a form. Call it on a thread."""
        if self.body.gzipped:
            self.packed.seek(0)
            self._write(gunzipped(self.packed, file_limit(self.settings)))
        path = (
            DESCRIPTORS / str(self.spool.fileno())
            if DESCRIPTORS.exists()
            else Path(self.spool.name)
        )
        media_type = self.form.media_type if self.form else self.body.content_type
        charset = parse_options_header(media_type)[1].get(b"charset", b"").decode("latin-1")
        file = File(path, "", self.settings.max_file_bytes, charset[:40] or None)
        return file, self.form.options() if self.form else []


def _close(spool: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # on a full disk, closing tries the failed write again
        spool.close()
