"""How much one fit may ask for. Each limit is a FITLINE_* environment variable."""

from functools import cache

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from fitline.errors import InputError
from fitline.execution import work


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FITLINE_", env_ignore_empty=True)

    max_terms: PositiveInt = 2_000
    max_degree: PositiveInt = 20
    max_iterations: PositiveInt = 1_000_000
    max_series: PositiveInt = 100_000
    max_path_numbers: PositiveInt = 1_000_000


@cache
def _from_environment() -> Limits:
    return Limits()


def allowed(limit: str) -> int:
    return vars(work.current.get().limits or _from_environment())[limit]


def enforce(limit: str, amount: int, what: str, field: str, remedy: str = "Ask for less") -> None:
    if amount > (most := allowed(limit)):
        raise InputError(
            "limit_exceeded",
            f"{what} is {min(amount, 10**18):,}, and the limit is {most:,}. "
            f"{remedy}, or raise FITLINE_{limit.upper()}.",
            field,
        )


def enforce_series(count: int) -> None:
    enforce("max_series", count, "The number of series", "series", "Split the batch")
