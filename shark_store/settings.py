"""Every setting of the service and its workers. Each is also a SHARK_* variable."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from shark_engine.errors import InputError
from shark_engine.spec import Limits, Spec


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="SHARK_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    data_dir: Path = Path("shark-data")
    workers: int | None = Field(default=None, ge=1)
    database_url: str | None = Field(default=None, repr=False)
    blob_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=20, ge=1)
    reconcile_seconds: float = Field(default=1, gt=0)
    max_crashes: int = Field(default=3, ge=1)
    max_expiries: int = Field(default=10, ge=1)
    max_predict_bytes: int = Field(default=32 * 2**20, gt=0)
    max_inline_bytes: int = Field(default=64 * 2**20, gt=0)

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    def as_environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        return {f"SHARK_{name.upper()}": "" if value is None else str(value) for name, value in self}


def check_limits(spec: Spec, limits: Limits) -> None:
    for name, value in (("k", spec.k), ("k_min", spec.k_min), ("k_max", spec.k_max)):
        if isinstance(value, int) and value > limits.max_k:
            detail = (
                f"{name} = {value} is above the limit of {limits.max_k:,}. Lower it, or raise SHARK_MAX_K."
            )
            raise InputError("k_above_limit", detail)
