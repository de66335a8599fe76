"""Carry a request to its work and back: on the event loop if small, else through admission."""

import io
import typing
from collections.abc import Callable, Iterable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from fitline.api.admission import Admission, Heavy, TooHeavy
from fitline.api.bodies import Body, file_limit, gunzipped, json_limit
from fitline.api.uploads import Upload
from fitline.data import json_body
from fitline.data.files.reader import File
from fitline.errors import InputError, quote
from fitline.schemas.answers import Answer
from fitline.schemas.options import Comparison, Roles, Spelling

JsonJob = Callable[[dict[str, Any]], Answer | Response]
FileJob = Callable[[File, dict[str, Any]], Answer | Response]
JSON_GROWTH = 4  # bytes of memory per byte of numbers in JSON
FILE_BYTES = 2**27
REPEATABLE = {
    name
    for kind in (Comparison, Roles, Spelling)
    for name, field in kind.model_fields.items()
    if typing.get_origin(field.annotation) is tuple
}


def options_of(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in pairs:
        if name in REPEATABLE:
            options.setdefault(name, []).append(value)
        elif options.setdefault(name, value) != value:
            raise InputError("invalid_option", f"{quote(name)} is given twice. Give it once.", name)
    return options


def _response(result: Answer | Response) -> Response:
    return (
        result
        if isinstance(result, Response)
        else Response(result.to_json(), media_type="application/json")
    )


def _body(request: Request) -> tuple[Admission, Body]:
    admission: Admission = request.app.admission
    return admission, Body(request, admission.settings)


def has_file(request: Request) -> bool:
    """For the routes that take either JSON or a file."""
    query = request.query_params
    return "target" in query or "group_by" in query or not _body(request)[1].is_json


async def from_json(
    request: Request, job: JsonJob, *, light: bool = True, timed: bool = True
) -> Response:
    admission, body = _body(request)
    if not body.is_json:
        detail = "This route reads JSON. Send application/json, or send a file to /fit/table."
        raise InputError("unsupported_format", detail)
    if request.scope["query_string"]:
        for name in request.query_params.keys() & Comparison.model_fields.keys():
            raise InputError(
                "invalid_option", f"With JSON, {name} goes in the body, not the query.", name
            )
    limit = json_limit(admission.settings)
    limit.enforce(body.length or 0)

    # A body of unknown length is small until it proves otherwise.
    chunks, early, size = body.chunks(limit), [], 0
    if (body.length or 0) <= json_body.LARGE:
        async for chunk in chunks:
            early.append(chunk)
            if (size := size + len(chunk)) > json_body.LARGE:
                break
        else:
            if light and not body.gzipped:
                try:
                    return admission.light.run(
                        lambda: _response(job(json_body.load(b"".join(early))))
                    )
                except TooHeavy:
                    pass

    async with admission.place(JSON_GROWTH * (body.length or size) + 2**24) as heavy:
        text = _gathered(heavy, early)
        async for chunk in chunks:
            heavy.keep(len(chunk))
            text += chunk

        def run() -> Response:
            plain = _gathered(heavy, gunzipped(io.BytesIO(text), limit)) if body.gzipped else text
            return _response(job(json_body.load(plain)))

        deadline = admission.settings.deadline_seconds if timed else None
        return await admission.run(heavy, run, body.caller_gone, deadline)


def _gathered(heavy: Heavy, chunks: Iterable[bytes]) -> bytearray:
    text = bytearray()
    for chunk in chunks:
        heavy.keep(len(chunk))
        text += chunk
    return text


async def from_file(request: Request, job: FileJob, skip: Iterable[str] = ()) -> Response:
    """`skip` are query parameters that the route has used already."""
    admission, body = _body(request)
    file_limit(admission.settings).enforce(body.length or 0)
    query = [
        (name, value) for name, value in request.query_params.multi_items() if name not in skip
    ]
    async with admission.place(min(100 * (body.length or FILE_BYTES), FILE_BYTES)) as heavy:
        with Upload(body, admission.settings) as upload:
            await upload.receive()

            def run() -> Response:
                file, form = upload.finish()
                return _response(job(file, options_of(query + form)))

            return await admission.run(
                heavy, run, body.caller_gone, admission.settings.deadline_seconds
            )
