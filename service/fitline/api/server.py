"""Run the service under uvicorn."""

import contextlib
import ipaddress
import os
import tempfile

import uvicorn
from pydantic import ValidationError

from fitline.api import logs
from fitline.api.settings import Settings
from fitline.errors import InputError


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(host: str, port: int, workers: int | None) -> None:
    # Workers are new processes, so they learn everything from the environment.
    if workers:
        os.environ["FITLINE_WORKERS"] = str(workers)
    try:
        settings = Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            "invalid_option", f"FITLINE_{str(fault['loc'][0]).upper()}: {fault['msg']}."
        ) from None
    if settings.data_root and not settings.api_key and not _is_loopback(host):
        detail = "With FITLINE_DATA_ROOT set, anyone who reaches the service could fit those files."
        raise InputError("invalid_option", f"{detail} Set FITLINE_API_KEY, or listen on 127.0.0.1.")
    for name in ("FITLINE_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"):
        os.environ[name] = str(settings.worker_threads)

    with contextlib.ExitStack() as cleanup:
        if settings.workers > 1:
            folder = tempfile.TemporaryDirectory(prefix="fitline-metrics-")
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = cleanup.enter_context(folder)
        uvicorn.run(
            "fitline.api.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=settings.workers,
            log_config=logs.configuration(settings.log_format == "json"),
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http="fitline.api.protocol:Protocol",
            ws="none",
            timeout_graceful_shutdown=int(settings.deadline_seconds + settings.queue_seconds),
            timeout_worker_healthcheck=10,
        )
