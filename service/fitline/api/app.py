"""The application factory."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from threadpoolctl import threadpool_limits

import fitline
from fitline.api import pages, reference, routes
from fitline.api.admission import Admission
from fitline.api.gateway import Gateway, as_problem
from fitline.api.settings import Settings
from fitline.fitting.warming import warm_up


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    warm_up()
    threadpool_limits(1, "blas")  # our own threads share out the cores, and know of the quota
    sys.setswitchinterval(0.001)  # so that the event loop soon gets its turn beside heavy work
    gc.freeze()  # the libraries' million objects need not be searched again
    yield


class Service(FastAPI):
    admission: Admission

    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or reference.schema_of(self)
        return self.openapi_schema


def create_app(settings: Settings | None = None) -> Service:
    settings = settings or Settings()
    app = Service(
        title="Fitline",
        version=fitline.__version__,
        description="Accurate, fast linear regression. Errors are `application/problem+json`.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        root_path=settings.root_path,
        lifespan=_lifespan,
        routes=[*routes.router.routes, *pages.router.routes],
        exception_handlers={HTTPException: as_problem},
    )
    for route in app.routes:
        route.operation_id = route.name  # type: ignore[attr-defined]
    app.admission = Admission(settings)
    app.add_middleware(Gateway, settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "Content-Encoding", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return app
