"""Gives each request an id, a line in the log and a place in the metrics.

The line holds the route's pattern and well-formed ids, never the caller's own path, query or headers.
"""

import asyncio
import logging
import re
import secrets
import time
from http import HTTPMethod

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shark_service.problems import problem_response
from shark_store import logs
from shark_store.errors import UnavailableError

log = logging.getLogger(__name__)

SECONDS = Histogram(
    "shark_http_request_seconds",
    "Time that this process took to answer, with any `Prefer: wait`.",
    ["method", "route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60),
)
_PROBES = ("/healthz", "/readyz", "/metrics")
_IDS = re.compile(r"/((job|ds|batch)_[0-9a-f]{30})\b")
_ID_FIELDS = {"job": "job_id", "ds": "dataset_id", "batch": "batch_id"}


def logged(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        request_id, started = f"req_{secrets.token_hex(12)}", time.perf_counter()
        status, location = 0, ""

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                status, location = message["status"], headers.get("location", "")
            await send(message)

        with logs.about(request_id=request_id, **_ids(scope["path"])):
            try:
                await app(scope, receive, send_with_id)
            except asyncio.CancelledError:  # the server has run out of patience in shutting down
                if not status:
                    error = UnavailableError("not_ready", "The service is stopping. Send the request again.")
                    await problem_response(error)(scope, receive, send_with_id)
            except Exception:  # the app has answered 500 already, if it could
                log.exception("A request failed")
            finally:
                _record(scope, status or 500, location, time.perf_counter() - started)

    return handle


def _ids(path: str) -> dict[str, str]:
    return {_ID_FIELDS[kind]: found for found, kind in _IDS.findall(path)}


def _record(scope: Scope, status: int, location: str, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    route = getattr(scope.get("route"), "path", "other")
    SECONDS.labels(method, route, status).observe(seconds)
    caller = scope.get("state", {}).get("owner") or None
    level = logging.DEBUG if route in _PROBES else logging.INFO
    with logs.about(
        method=method, route=route, status=status, seconds=round(seconds, 4), caller=caller, **_ids(location)
    ):
        log.log(level, "%s %s %d", method, route, status)
