"""The application factory."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from threadpoolctl import threadpool_limits

import fitline
from fitline.api import pages, reference, routes
from fitline.api.admission import Admission
from fitline.api.gateway import Gateway, refuse_route
from fitline.api.settings import Settings
from fitline.pipeline.warming import warm_up


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    warm_up()
    threadpool_limits(1, "blas")  # our own threads share out the cores, and know of the quota
    sys.setswitchinterval(0.001)  # so that the event loop soon gets its turn beside heavy work
    gc.freeze()  # the libraries' objects need not be searched again
    gc.set_threshold(20_000)  # nor a request's rows, which hold no cycles
    yield


class Service(FastAPI):
    def __init__(self, settings: Settings) -> None:
        declared: list[Any] = [*routes.router.routes, *pages.router.routes]
        for route in declared:
            route.operation_id = route.name
        super().__init__(
            title="Fitline",
            version=fitline.__version__,
            description="Accurate, fast linear regression. Errors are `application/problem+json`.",
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            root_path=settings.root_path,
            lifespan=_lifespan,
            exception_handlers={HTTPException: refuse_route},
        )
        self.router.routes += declared
        self.admission = Admission(settings)
        posts = [route for route in declared if "POST" in route.methods]
        self.posts = {base + each.path: each for each in posts for base in ("", settings.root_path)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A POST goes straight to its endpoint: FastAPI's layers cost half a small fit."""
        route = scope.get("method") == "POST" and self.posts.get(scope["path"])
        if not route:
            await super().__call__(scope, receive, send)
            return
        scope["app"], scope["route"] = self, route
        response = await route.endpoint(Request(scope, receive))
        await response(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or reference.schema_of(self)
        return self.openapi_schema


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings = settings or Settings()
    app = Gateway(Service(settings), settings)
    if not settings.cors_origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type", "Content-Encoding", "X-Request-ID"],
        expose_headers=["Retry-After", "X-Request-ID"],
    )
