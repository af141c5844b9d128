"""Gives each request an id, a line in the log and a place in the metrics.

The line holds the route's pattern and well-formed ids, never the caller's own path, query or headers.
"""

import asyncio
import logging
import re
import secrets
import time
from http import HTTPMethod, HTTPStatus

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shark_service import messages
from shark_service.problems import problem_response
from shark_store import logs

log = logging.getLogger(__name__)

_REQUEST_SECONDS = Histogram(
    "shark_http_request_seconds",
    "Time that this process took to answer, with any `Prefer: wait`.",
    ["method", "route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60),
)
#: These are called every few seconds, so their lines are only for debugging.
_PROBES = ("/healthz", "/readyz", "/metrics")
_IDS = re.compile(r"/((job|ds|batch)_[0-9a-f]{30})\b")
_ID_FIELDS = {"job": "job_id", "ds": "dataset_id", "batch": "batch_id"}


class RequestLogger:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id = f"req_{secrets.token_hex(12)}"
        started = time.perf_counter()
        status: int | None = None
        location = ""

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                status = message["status"]
                location = headers.get("location", "")
            await send(message)

        with logs.with_fields(request_id=request_id, **_ids_in(scope["path"])):
            try:
                await self._app(scope, receive, send_with_id)
            except asyncio.CancelledError:  # the server is stopping, and waits no longer
                if status is None:
                    refusal = problem_response(messages.service_stopping())
                    await refusal(scope, receive, send_with_id)
            except Exception:  # the app has answered 500 already, if it could
                log.exception("A request failed")
            finally:
                if status is None:
                    status = HTTPStatus.INTERNAL_SERVER_ERROR.value
                _record(scope, status, location, time.perf_counter() - started)


def _ids_in(path: str) -> dict[str, str]:
    """Return the ids in a path, by the name of their field in the log."""
    return {_ID_FIELDS[prefix]: resource_id for resource_id, prefix in _IDS.findall(path)}


def _record(scope: Scope, status: int, location: str, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    route = getattr(scope.get("route"), "path", "other")
    _REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    caller = scope.get("state", {}).get("owner") or None
    level = logging.DEBUG if route in _PROBES else logging.INFO
    with logs.with_fields(
        method=method,
        route=route,
        status=status,
        seconds=round(seconds, 4),
        caller=caller,
        **_ids_in(location),
    ):
        log.log(level, "%s %s %d", method, route, status)
