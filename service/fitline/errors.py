"""One exception tree for the library, the service and the clients."""

from typing import Any

STATUS = {
    "malformed_body": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "too_large": 413,
    "unsupported_format": 415,
    "invalid_option": 422,
    "invalid_value": 422,
    "missing_value": 422,
    "shape_mismatch": 422,
    "no_rows": 422,
    "unknown_column": 422,
    "unknown_category": 422,
    "ambiguous_format": 422,
    "invalid_model": 422,
    "limit_exceeded": 422,
    "diverged": 422,
    "disconnected": 499,
    "internal_error": 500,
    "busy": 503,
    "deadline_exceeded": 503,
}


class FitlineError(Exception):
    """A failure with a stable `code`, and the `field` and `row` at fault where they apply."""

    def __init__(
        self,
        code: str,
        detail: str,
        field: str | None = None,
        row: int | None = None,
        file: str = "",
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.field = field
        self.row = row
        self.file = file  # the one whose row it is, until `detail` has said so

    @property
    def status(self) -> int:
        return STATUS.get(self.code, 503)

    def __str__(self) -> str:
        return self.detail


class InputError(FitlineError, ValueError):
    """The data or the options are at fault, so sending them again will not help."""


class DivergedError(InputError):
    """The learning rate is too large for this data."""

    loss_history: list[float]
    max_learning_rate: float | None
    path: Any = None  # in process, if asked for: a row per iterate, the intercept first


class UnauthorizedError(FitlineError):
    """The service wants an API key and did not get the right one."""


class UnavailableError(FitlineError):
    """The service or the cluster is busy, out of time or out of reach."""


def diverged(detail: str, losses: list[float], max_learning_rate: float | None) -> DivergedError:
    error = DivergedError("diverged", detail, "learning_rate")
    error.loss_history = losses
    error.max_learning_rate = max_learning_rate
    return error


def disconnected() -> InputError:
    """Only the log and the metrics see this one."""
    return InputError("disconnected", "The caller went away before the answer.")


def no_rows(field: str | None = None) -> InputError:
    return InputError("no_rows", "There are no rows to fit. Send at least one.", field)


def no_model() -> InputError:
    detail = 'There is no model. Send the `model` of a fit; in a batch, ask with include=["model"].'
    return InputError("invalid_model", detail, "model")


def invalid_model(reason: str) -> InputError:
    detail = f"The model cannot be used: {reason}. Send the `model` of a fit's answer, unchanged."
    return InputError("invalid_model", detail, "model")


def quote(text: Any, width: int = 40) -> str:
    """Show a user's name or cell in a message: short, on one line, with control codes escaped."""
    text = str(text)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listing(names: Any, most: int = 12) -> str:
    names = list(names)
    shown = ", ".join(quote(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
