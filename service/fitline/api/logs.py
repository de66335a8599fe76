"""Logs, as text or JSON lines. They hold routes, codes and times, and no user data."""

import logging
import sys
import time
import traceback
from functools import lru_cache
from typing import Any

import orjson


@lru_cache(maxsize=1)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def _line(as_json: bool, level: str, message: str, **fields: Any) -> str:
    stamp = _stamp(int(time.time()))
    if as_json:
        return orjson.dumps({"time": stamp, "level": level, "message": message, **fields}).decode()
    return f"{stamp} {level} {message}{fields.get('trace', '')}"


def access(
    as_json: bool, request: str, status: int, code: str, seconds: float, request_id: str
) -> None:
    # Through `logging`, this line would cost a fifth of a small request.
    if as_json:
        ms = round(seconds * 1000, 2)
        line = _line(True, "INFO", request, status=status, code=code, ms=ms, request_id=request_id)
    else:
        line = _line(
            False, "INFO", f"{request} {status} {code or 'ok'} {seconds * 1000:.2f} ms {request_id}"
        )
    sys.stderr.write(line + "\n")


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        if not (record.exc_info and record.exc_info[0]):
            return _line(self.as_json, record.levelname, record.getMessage())
        # An exception's message may quote the data. Its type and place do not.
        kind, _, frames = record.exc_info
        trace = "".join(["\n", *traceback.format_tb(frames), kind.__name__])
        return _line(self.as_json, record.levelname, record.getMessage(), trace=trace)


def configuration(as_json: bool) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"plain": {"()": f"{__name__}.Formatter", "as_json": as_json}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "fitline": {"level": "INFO"},
            "uvicorn": {"level": "INFO"},
            "python_multipart": {"level": "CRITICAL"},
        },
    }
