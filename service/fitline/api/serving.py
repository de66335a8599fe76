"""Carry a request to its work and back: on the event loop if small, else through admission."""

import asyncio
import difflib
import io
import typing
from collections.abc import Callable, Collection, Iterable
from contextlib import AsyncExitStack, suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from fitline.api.admission import Admission, Heavy, TooHeavy
from fitline.api.bodies import Body, file_limit, gunzipped, json_limit
from fitline.api.settings import Settings
from fitline.api.uploads import Upload
from fitline.data import json_body
from fitline.data.files.reader import File
from fitline.errors import InputError, quote
from fitline.schemas.answers import Answer
from fitline.schemas.options import Comparison, Layout, Picture, Roles

JsonJob = Callable[[dict[str, Any]], Answer | Response]
FileJob = Callable[[File, dict[str, Any]], Answer | Response]
JSON_GROWTH = 4  # bytes of memory per byte of numbers in JSON
FILE_BYTES = 2**27
SEND_BYTES = 2**20
FIELDS = {
    name: field
    for kind in (Comparison, Picture, Roles, Layout)
    for name, field in kind.model_fields.items()
}
REPEATABLE = {
    name for name, field in FIELDS.items() if typing.get_origin(field.annotation) in (tuple, dict)
}


def has_file(request: Request) -> bool:
    """For the routes that take either JSON or a file."""
    query = request.query_params
    return (
        "target" in query or "formula" in query or "group_by" in query or not Body(request).is_json
    )


async def from_json(
    request: Request,
    job: JsonJob,
    *,
    light: bool = True,
    timed: bool = True,
    query: Collection[str] = (),
) -> Response:
    """`query` are the parameters that the route itself reads."""
    body = Body(request)
    if not body.is_json:
        detail = "This route reads JSON. Send application/json, or send a file to /fit/table."
        raise InputError("unsupported_format", detail)
    if request.scope["query_string"]:
        _refuse_options(request.query_params.keys() - query, query)
    admission: Admission = request.app.admission
    limit = json_limit(admission.settings)
    limit.enforce(body.length or 0)

    # A body of unknown length is small until it proves otherwise.
    text = bytearray()
    while body.more and max(body.length or 0, len(text)) <= json_body.LARGE:
        text += await body.chunk(limit)
    if light and not body.more and not body.gzipped and len(text) <= json_body.LARGE:
        try:
            return admission.light.run(lambda: _response(job(json_body.load(text))))
        except TooHeavy:
            pass

    async with AsyncExitStack() as place:
        memory = JSON_GROWTH * (body.length or len(text)) + 2**24
        heavy = await place.enter_async_context(admission.place(memory))
        body.hurry()
        while body.more:
            _append(heavy, text, [await body.chunk(limit)])

        def run() -> Response:
            plain = (
                _append(heavy, bytearray(), gunzipped(io.BytesIO(text), limit))
                if body.gzipped
                else text
            )
            return _response(job(json_body.load(plain)))

        response = await admission.run(heavy, run, body.caller_gone, timed)
        return _Held(response, place.pop_all(), admission.settings)


async def from_file(request: Request, job: FileJob) -> Response:
    body = Body(request)
    admission: Admission = request.app.admission
    file_limit(admission.settings).enforce(body.length or 0)
    async with AsyncExitStack() as place:
        memory = min(100 * (body.length or FILE_BYTES), FILE_BYTES)
        heavy = await place.enter_async_context(admission.place(memory))
        with Upload(body, admission.settings) as upload:
            await upload.receive()

            def run() -> Response:
                file, form = upload.finish()
                return _response(job(file, _options(request.query_params.multi_items() + form)))

            response = await admission.run(heavy, run, body.caller_gone)
        return _Held(response, place.pop_all(), admission.settings)


def _options(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in pairs:
        if name in REPEATABLE:
            options.setdefault(name, []).append(value)
        elif options.setdefault(name, value) != value:
            raise InputError("invalid_option", f"{quote(name)} is given twice. Give it once.", name)
    return options


def _refuse_options(names: Collection[str], own: Collection[str]) -> None:
    """Proxies add parameters of their own, so only what looks like an option is refused."""
    for name in sorted(names)[:20]:
        for meant in difflib.get_close_matches(name[:40], FIELDS, 1, 0.75):
            advice = (
                f"Did you mean {meant}?" if meant in own else "With JSON, options go in the body."
            )
            raise InputError(
                "invalid_option", f"{quote(name)} has no effect in the query. {advice}", name
            )


def _append(heavy: Heavy, text: bytearray, chunks: Iterable[bytes]) -> bytearray:
    for chunk in chunks:
        heavy.keep(len(chunk))
        text += chunk
    return text


def _response(result: Answer | Response) -> Response:
    if isinstance(result, Response):
        return result
    return _Json(result.to_json())


class _Json(Response):
    """It skips the search for headers that `Response` makes, since they are always these."""

    def __init__(self, body: bytes) -> None:
        self.body, self.status_code, self.background = body, 200, None
        self.raw_headers = [
            (b"content-length", b"%d" % len(body)),
            (b"content-type", b"application/json"),
        ]


class _Held(Response):
    """An answer that keeps its request's place until the caller has taken it, or has stalled."""

    def __init__(self, answer: Response, place: AsyncExitStack, settings: Settings) -> None:
        self.answer, self.place, self.settings = answer, place, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, headers = self.answer.body, self.answer.raw_headers
        with suppress(TimeoutError):  # the server then closes the connection
            async with self.place, asyncio.timeout(self.settings.deadline_seconds):
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                for end in range(SEND_BYTES, len(body) + SEND_BYTES, SEND_BYTES):
                    async with asyncio.timeout(3 * self.settings.stall_seconds):
                        part = body[end - SEND_BYTES : end]
                        await send(
                            {
                                "type": "http.response.body",
                                "body": part,
                                "more_body": end < len(body),
                            }
                        )
