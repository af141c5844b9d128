"""Every setting of the service and its workers. Each is also a SHARK_* variable."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from shark_engine.spec import Limits, Spec
from shark_store import messages

_NAME = r"[\w.@-]{1,64}"
_API_KEY = r"[!-+\--~]+"  # printable ASCII, without spaces and commas
_SECRET = r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}=*)?"  # 24 or more bytes in base64
_HOST = r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?"  # a name or an address, with or without a port
_PUBLIC_URL = rf"https?://{_HOST}(/[\w.~%-]*)*"  # with or without a path
_PREFIX = r"(s3://[\w.-]+|(?=/))(/[^/*\0]+)*/?"  # in a bucket, or an absolute path
_SOURCE = re.compile(rf"((?P<name>{_NAME})=)?(?P<prefix>{_PREFIX})", re.ASCII)


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="SHARK_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    api_keys: str | None = Field(default=None, repr=False)
    allow_unauthenticated: bool = False
    allowed_hosts: str | None = None
    public_url: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    data_dir: Path = Path("shark-data")
    workers: int | None = Field(default=None, ge=1)
    database_url: str | None = Field(default=None, repr=False)
    database_timeout_seconds: float = Field(default=10, ge=1, allow_inf_nan=False)
    blob_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=20, ge=1)
    reconcile_seconds: float = Field(default=1, gt=0)
    # Counted apart: a crash points to the job, whereas a busy or restarted machine loses healthy leases.
    max_crashes: int = Field(default=3, ge=1)
    max_expiries: int = Field(default=10, ge=1)
    max_unfinished_jobs: int = Field(default=10_000, ge=1)
    retention_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    series_jobs: int = Field(default=30, ge=1, le=1000)
    source_allow: str | None = None
    webhook_allow: str | None = None
    webhook_secret: str | None = Field(default=None, repr=False)
    webhook_secrets: str | None = Field(default=None, repr=False)
    max_job_memory_bytes: int | None = Field(default=None, gt=0)
    shard_bytes: int = Field(default=64 * 2**20, ge=2**12)
    aides: int = Field(default=4, ge=2)  # the request workers that one caller's heavy work may fill
    request_seconds: float = Field(default=3.5, gt=0, le=600)  # of processor time, to read each MiB sent
    request_memory_bytes: int = Field(default=640 * 2**20, gt=0)
    max_predict_bytes: int = Field(default=32 * 2**20, gt=0)
    max_inline_bytes: int = Field(default=64 * 2**20, gt=0)

    @field_validator("api_keys")
    @classmethod
    def _check_api_keys(cls, keys: str | None) -> str | None:
        if keys is None:
            return None
        if not _is_list_of(f"{_NAME}:{_API_KEY}", keys):
            raise ValueError("it must be NAME:KEY, with commas between, in ASCII and without spaces")
        if len(_names_by_key(keys)) < len(keys.split(",")):
            raise ValueError("a key is listed twice; give each name keys of its own")
        return keys

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(_PUBLIC_URL, url, re.ASCII):
            raise ValueError("it must be http://HOST or https://HOST, with or without a port and a path")
        return url

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, secret: str | None) -> str | None:
        if secret is not None and not re.fullmatch(_SECRET, secret):
            raise ValueError("it must be 24 or more bytes in base64: whsec_$(openssl rand -base64 32)")
        return secret

    @field_validator("webhook_secrets")
    @classmethod
    def _check_webhook_secrets(cls, secrets: str | None, info: ValidationInfo) -> str | None:
        if secrets is None:
            return None
        if not _is_list_of(f"{_NAME}:{_SECRET}", secrets):
            raise ValueError(
                "it must be NAME:SECRET, with commas between; each of 24 or more bytes in base64"
            )
        names = {name for name, _ in _pairs(secrets)}
        has_repeats = len(names) < len(secrets.split(","))
        if has_repeats or not _are_callers(names, info):
            raise ValueError("it must be for names in SHARK_API_KEYS, with one secret for each")
        return secrets

    @field_validator("source_allow")
    @classmethod
    def _check_source_allow(cls, allowed: str | None, info: ValidationInfo) -> str | None:
        if allowed is None:
            return None
        names = set()
        for entry in allowed.split(","):
            match = _SOURCE.fullmatch(entry.strip())
            if match is None or {".", ".."}.intersection(match["prefix"].split("/")):
                raise ValueError(
                    "it must be /PATH or s3://BUCKET/PREFIX, each with or without NAME= before it, "
                    "with commas between, and no `..` or wildcard"
                )
            if match["name"]:
                names.add(match["name"])
        if not _are_callers(names, info):
            raise ValueError("it must be for names in SHARK_API_KEYS")
        return allowed

    @field_validator("webhook_allow")
    @classmethod
    def _check_webhook_allow(cls, hosts: str | None) -> str | None:
        if hosts is not None and not _is_list_of(_HOST, hosts):
            raise ValueError("it must be HOST or HOST:PORT, with commas between, and no scheme or wildcard")
        return hosts

    @property
    def names_by_key(self) -> dict[str, str]:
        return _names_by_key(self.api_keys or "")

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    def webhook_secret_of(self, owner: str) -> str | None:
        secrets_by_name = dict(_pairs(self.webhook_secrets or ""))
        return secrets_by_name.get(owner, self.webhook_secret)

    def sources_of(self, owner: str) -> list[str]:
        """Return the prefixes under which `owner` may read."""
        prefixes = []
        for entry in (self.source_allow or "").split(","):
            match = _SOURCE.fullmatch(entry.strip())
            if match and match["name"] in (None, owner):
                prefixes.append(match["prefix"])
        return prefixes

    def as_environment(self) -> dict[str, str]:
        """Return the variables that give another process these settings."""
        return {f"SHARK_{name.upper()}": "" if value is None else str(value) for name, value in self}


def _names_by_key(keys: str) -> dict[str, str]:
    return {key: name for name, key in _pairs(keys)}


def _pairs(text: str) -> list[tuple[str, str]]:
    """Return the name and the value of each NAME:VALUE in a list."""
    return re.findall(r"([^\s,:]+):([^\s,]+)", text)


def _is_list_of(pattern: str, text: str) -> bool:
    """Return whether every entry between the commas matches the pattern."""
    entry = rf"\s*{pattern}\s*"
    return re.fullmatch(f"{entry}(,{entry})*", text, re.ASCII) is not None


def _are_callers(names: set[str], info: ValidationInfo) -> bool:
    """Return whether every name has an API key. Where there are no keys, any name passes."""
    callers = {name for name, _ in _pairs(info.data.get("api_keys") or "")}
    return not callers or names <= callers


def check_limits(spec: Spec, limits: Limits) -> None:
    for name, value in (("k", spec.k), ("k_min", spec.k_min), ("k_max", spec.k_max)):
        if isinstance(value, int) and value > limits.max_k:
            raise messages.k_above_configured_limit(option=name, value=value, limit=limits.max_k)
