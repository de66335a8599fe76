"""The routes that only show something: health, metrics, the web page and the API reference."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST

import fitline
from fitline.api import metrics
from fitline.api.reference import REFERENCE
from fitline.schemas.answers import Health

WEB = Path(__file__).with_name("web")
SWAGGER = Path(find_spec("fastapi_swagger").origin).with_name("resources")  # type: ignore[arg-type,union-attr]
ASSETS = {
    path.name: path
    for path in [*WEB.iterdir(), SWAGGER / "swagger-ui-bundle.js", SWAGGER / "swagger-ui.css"]
}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEALTH_SCHEMA = {"application/json": {"schema": {"$ref": REFERENCE.format("Health")}}}

router = APIRouter()


def _served(name: str) -> Response:
    headers = {
        "Content-Security-Policy": POLICY,
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }
    return FileResponse(ASSETS[name], headers=headers)


@router.get("/health", response_class=Response, responses={200: {"content": HEALTH_SCHEMA}})
async def health(request: Request) -> Response:
    """Answers once the kernels are compiled."""
    answer = Health("ok", fitline.__version__, request.app.admission.settings.api_key is not None)
    return Response(answer.to_json(), media_type="application/json")


@router.get(
    "/metrics",
    name="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
async def exposition() -> Response:
    """Metrics for Prometheus, over all the workers."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def page() -> Response:
    return _served("index.html")


@router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return _served("docs.html")


@router.get("/assets/{name}", include_in_schema=False)
async def asset(name: str) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    return _served(name)
