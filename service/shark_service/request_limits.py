"""Bounds the requests that are under way, since each holds buffers, and drops those that have stalled."""

import asyncio
import resource
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shark_service.problems import problem_response
from shark_service.waiting import Waiters
from shark_store.errors import BacklogError

#: A request that only waits for a job counts towards the second alone.
MOST_ACTIVE, MOST_OPEN = 400, 4000
STALL_SECONDS = 300
#: Of a request's headers or trailers, each of which counts for what it takes in memory.
MOST_HEADER_BYTES, _HEADER_OVERHEAD = 2**17, 128


def allow_descriptors() -> None:
    """The usual limit of 1,024 would fail requests long before any is told that the service is busy."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_OPEN if hard == resource.RLIM_INFINITY else min(2 * MOST_OPEN, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's own gathers a request's line and headers without a limit."""

    _gathered = _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's line or headers are too long.")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_bytes += len(name) + len(value) + _HEADER_OVERHEAD
        if self._header_bytes > MOST_HEADER_BYTES:
            raise ValueError  # which the parser's caller answers with 400
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._gathered = self._header_bytes = 0
        super().on_message_complete()


class Limiter:
    def __init__(self, app: ASGIApp, waiters: Waiters) -> None:
        self._app, self._waiters, self._open = app, waiters, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        full = self._open >= MOST_OPEN or self._open - self._waiters.count >= MOST_ACTIVE
        if full and scope["path"] not in ("/healthz", "/readyz"):
            error = BacklogError("busy", "The service has too many requests under way. Try again shortly.")
            return await problem_response(error)(scope, receive, send)
        patience: float | None = STALL_SECONDS

        async def receive_in_time() -> Message:
            nonlocal patience
            try:
                async with asyncio.timeout(patience):
                    message = await receive()
            except TimeoutError:
                return {"type": "http.disconnect"}
            patience = patience if message.get("more_body") else None
            return message

        async def send_in_time(message: Message) -> None:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None

        self._open += 1
        try:
            await self._app(scope, receive_in_time, send_in_time)
        finally:
            self._open -= 1
