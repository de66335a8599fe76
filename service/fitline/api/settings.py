"""The service's settings. FITLINE_* environment variables, described in docs/running.md."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import NoDecode

from fitline.execution import machine
from fitline.execution.limits import Limits

IDLE_BYTES = 400 * 2**20  # a worker's libraries and compiled code


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(Limits):
    max_json_bytes: PositiveInt = 256 * 2**20
    max_file_bytes: PositiveInt = 8 * 2**30
    deadline_seconds: PositiveFloat = 300

    workers: PositiveInt = 1
    threads: PositiveInt | None = None
    memory_bytes: PositiveInt | None = None
    queue_length: NonNegativeInt = 32
    queue_seconds: PositiveFloat = 30
    stall_seconds: PositiveFloat = 10
    spool_dir: DirectoryPath | None = None

    api_key: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_split)] = Field(
        default_factory=list
    )
    root_path: Annotated[str, AfterValidator(lambda path: f"/{path.strip('/')}".rstrip("/"))] = ""
    log_format: Literal["text", "json"] = "text"
    access_log: bool = True

    data_root: Annotated[DirectoryPath, AfterValidator(lambda path: path.resolve())] | None = None
    scheduler: str | None = None

    @property
    def worker_threads(self) -> int:
        return self.threads or max(1, machine.cores() // self.workers)

    @property
    def worker_memory(self) -> int:
        """What one worker's requests may hold between them."""
        spare = int(0.75 * machine.memory()) - IDLE_BYTES * self.workers
        return (self.memory_bytes or max(spare, 2**27)) // self.workers
