"""The log of every process: one JSON object a line, on standard error."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from shark_store.settings import Settings

_FIELDS: ContextVar[dict[str, object]] = ContextVar("log_fields")


@contextmanager
def with_fields(**fields: object) -> Iterator[None]:
    """Add `fields` to every line that this task or thread logs within the block."""
    token = _FIELDS.set(_FIELDS.get({}) | fields)
    try:
        yield
    finally:
        _FIELDS.reset(token)


def fields() -> dict[str, object]:
    """Return the fields that `with_fields` has added here, so that another process can add them too."""
    return _FIELDS.get({})


class JsonLines(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self._secrets = sorted(secrets, key=len, reverse=True)  # one secret may contain another

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": self._redacted(record.getMessage()),
            **{name: value for name, value in _FIELDS.get({}).items() if value is not None},
            "logger": record.name,
            "pid": record.process,
        }
        if record.exc_info:
            line["traceback"] = self._redacted(self.formatException(record.exc_info))
        return json.dumps(line, default=str)  # in ASCII, so that no text can end the line

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings.names_by_key))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings, libraries log whole URLs, which may hold a webhook's token.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)
    for package in ("shark_service", "shark_store", "shark_worker"):
        logging.getLogger(package).setLevel(level)
