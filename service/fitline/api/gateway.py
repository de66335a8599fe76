"""What every request passes through: an id, the key, errors as problems, metrics and a log."""

import asyncio
import contextlib
import hmac
import itertools
import logging
import re
import secrets
import time

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitline.api import logs, metrics
from fitline.api.settings import Settings
from fitline.errors import FitlineError, UnauthorizedError
from fitline.schemas.answers import Problem

LINGER_SECONDS = 10
METHODS = {"GET", "HEAD", "POST", "OPTIONS"}
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_EXTRA_HEADERS = {
    "busy": [(b"retry-after", b"1")],
    "unauthorized": [(b"www-authenticate", b"Bearer")],
}
_EXTRA_HEADERS["upload_stalled"] = [(b"connection", b"close")]


async def refuse_route(_: Request, error: Exception) -> Response:
    """The router's own refusals, as problems."""
    assert isinstance(error, HTTPException)
    fault = FitlineError("not_found", "There is nothing at this path. See /docs.")
    if error.status_code == 405:
        fault = FitlineError("method_not_allowed", "This path takes another method. See /docs.")
    return Response(
        Problem.of(fault).to_json(), fault.status, error.headers, "application/problem+json"
    )


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.key = settings.api_key.get_secret_value().encode() if settings.api_key else b""
        self.prefix, self.numbers = secrets.token_hex(6).encode(), itertools.count(1)

    def _authorise(self, header: bytes) -> None:
        scheme, _, key = header.partition(b" ")
        if not (hmac.compare_digest(key.strip(), self.key) and scheme.lower() == b"bearer"):
            detail = "This service needs its API key. Send the header Authorization: Bearer KEY."
            raise UnauthorizedError("unauthorized", detail)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status, code = time.perf_counter(), 0, ""
        headers = scope["fitline.headers"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = b"%b-%x" % (self.prefix, next(self.numbers))

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] += (
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                )
            await send(message)

        problem = None
        try:
            if self.key and scope["method"] == "POST":
                self._authorise(headers.get(b"authorization", b""))
            await self.app(scope, receive, stamped)
        except FitlineError as error:
            problem = Problem.of(error)
        except Exception:
            logging.getLogger("fitline").exception("Request %s failed", request_id.decode())
            detail = "The service failed. Report this with the X-Request-ID of the answer."
            problem = Problem.of(FitlineError("internal_error", detail))
        seconds = time.perf_counter() - started
        if problem and not status:
            code = problem.code
            await _refuse(problem, scope, receive, stamped)
        route = getattr(scope.get("route"), "path", "other")
        metrics.record(route, status, code, seconds)
        if self.settings.access_log and route not in ("/health", "/metrics"):
            request = f"{scope['method'] if scope['method'] in METHODS else 'OTHER'} {route}"
            logs.access(
                self.settings.log_format == "json",
                request,
                status,
                code,
                seconds,
                request_id.decode(),
            )


async def _refuse(problem: Problem, scope: Scope, receive: Receive, send: Send) -> None:
    body = problem.to_json()
    headers = [
        (b"content-type", b"application/problem+json"),
        (b"content-length", b"%d" % len(body)),
    ]
    headers += _EXTRA_HEADERS.get(problem.code, [])
    await send({"type": "http.response.start", "status": problem.status, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": True})
    # Closing on a caller that is still sending would reset the connection, and lose it this answer.
    if not scope.get("fitline.read") and problem.code != "upload_stalled":
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
    await send({"type": "http.response.body"})
