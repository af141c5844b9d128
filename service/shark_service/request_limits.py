"""Bounds the requests that are under way, since each holds buffers, and drops those that have stalled."""

import asyncio
import resource
from collections import Counter
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shark_service import messages
from shark_service.problems import problem_response
from shark_service.waiting import Waiters

#: The requests that may be at work at once. Each holds under 1 MB of buffers.
MOST_ACTIVE = 400
#: The same, together with those that only wait for a job.
MOST_OPEN = 4000
#: When those are reached, a caller is still let in if it has less than this share of `MOST_ACTIVE`.
_ASSURED_SHARE = 0.05
#: A caller that sends or reads nothing for this long gives up its place.
STALL_SECONDS = 300
#: Of a request's headers or trailers, each of which counts for what it takes in memory.
MOST_HEADER_BYTES = 2**17
#: What a header takes in memory beside its name and value.
_HEADER_OVERHEAD_BYTES = 128
#: A busy service is still alive, so these are always answered.
_PROBES = ("/healthz", "/readyz")


def allow_descriptors() -> None:
    """Raise the limit on open files.

    The usual 1,024 would fail requests long before any is told that the service is busy.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_OPEN
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's own gathers a request's line and headers without a limit."""

    _buffered_bytes = 0  # since the parser last finished the headers or passed on some of the body
    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._buffered_bytes += len(data)
        super().data_received(data)
        if self._buffered_bytes > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's line or headers are too long.")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_bytes += len(name) + len(value) + _HEADER_OVERHEAD_BYTES
        if self._header_bytes > MOST_HEADER_BYTES:
            raise ValueError  # which the parser's caller answers with 400
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._buffered_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._buffered_bytes = 0
        self._header_bytes = 0
        super().on_message_complete()


class RequestLimiter:
    def __init__(self, app: ASGIApp, waiters: Waiters) -> None:
        self._app = app
        self._waiters = waiters
        self._open_requests: Counter[str] = Counter()  # by caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = scope["state"]["owner"]
        if self._is_full_for(caller) and scope["path"] not in _PROBES:
            refusal = problem_response(messages.too_many_open_requests())
            return await refusal(scope, receive, send)
        channel = _TimedChannel(receive, send)
        self._open_requests[caller] += 1
        try:
            await self._app(scope, channel.receive, channel.send)
        finally:
            self._open_requests[caller] -= 1

    def _is_full_for(self, caller: str) -> bool:
        if self._open_requests[caller] < _ASSURED_SHARE * MOST_ACTIVE:
            return False
        open_requests = self._open_requests.total()
        return open_requests >= MOST_OPEN or open_requests - self._waiters.count >= MOST_ACTIVE


class _TimedChannel:
    """A request's `receive` and `send`, which take a caller that has stalled for one that has hung up."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._receive_seconds: float | None = STALL_SECONDS

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(self._receive_seconds):
                message = await self._receive()
        except TimeoutError:
            return {"type": "http.disconnect"}
        if not message.get("more_body"):
            self._receive_seconds = None  # the caller has nothing more to send
        return message

    async def send(self, message: Message) -> None:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await self._send(message)
        except TimeoutError:
            raise ClientDisconnect from None
