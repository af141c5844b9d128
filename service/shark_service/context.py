"""What the routes are given, and the parameters that they share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Protocol, TypeVar

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import iterate_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.requests import ClientDisconnect

from shark_engine.spec import Options
from shark_service.replies import Reply
from shark_service.request_workers.callers import Client, Lane
from shark_service.request_workers.pool import RequestWorkers
from shark_service.waiting import MAX_WAIT_SECONDS, Waiters, seconds_to_wait
from shark_store.idempotency import Origin
from shark_store.records import ID_PATTERN
from shark_store.store import Store

T = TypeVar("T")


class Runner(Protocol):
    """The workers, as the API sees them."""

    def wake(self, count: int = 1) -> None:
        """Say that there is work. Never blocks, and never fails."""

    def why_not_ready(self) -> str | None:
        """Return why a job could not run just now, or None if it could."""

    def live(self) -> int:
        """Return how many worker processes there are."""


@dataclass(frozen=True)
class Service:
    store: Store
    runner: Runner
    waiters: Waiters
    request_workers: RequestWorkers = field(default_factory=RequestWorkers)
    client: Client = field(default_factory=Client)  # each request has a copy of the service, with its own

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """Yield a folder for a request's body. A thread removes it, as large or many files take a while."""
        stack = ExitStack()
        try:
            yield stack.enter_context(self.store.blobs.scratch())
        finally:
            await asyncio.shield(asyncio.to_thread(stack.close))

    async def ask(self, task: Callable[..., T], *arguments: object, lane: Lane = Lane.SHORT) -> T:
        """Return `task(store, *arguments)`, as run by a request worker. The body must have been received."""
        return await self.request_workers.run(self.store.settings, bound(task, *arguments), self.client, lane)

    async def answer(
        self, task: Callable[..., Reply], *arguments: object, lane: Lane = Lane.SHORT
    ) -> Response:
        """Return the response for the reply that `task` writes in a request worker."""
        reply = await self.ask(task, *arguments, lane=lane)
        return self.response(reply)

    def response(self, reply: Reply) -> Response:
        if isinstance(reply.body, bytes) and not reply.rest:
            return Response(reply.body, reply.status, reply.headers, reply.media_type)
        headers = dict(reply.headers)
        if not reply.rest:
            headers["Content-Length"] = str(reply.size)
        return StreamingResponse(self._pieces(reply), reply.status, headers, reply.media_type)

    async def _pieces(self, first: Reply) -> AsyncIterator[bytes]:
        """Yield the pieces of a reply and of those that follow it. Each is written while the last is sent."""
        reply: Reply | None = first
        while reply:
            following = asyncio.create_task(self._reply_after(reply))
            try:
                async for piece in iterate_in_threadpool(reply.pieces()):
                    yield piece
                reply = await following
            finally:
                following.cancel()

    async def _reply_after(self, reply: Reply) -> Reply | None:
        if not reply.rest:
            return None
        try:
            # The status has been sent, so it is too late to answer that the service is busy.
            return await self.request_workers.run(self.store.settings, reply.rest, self.client, patient=True)
        except ClientDisconnect:
            return None


def bound(task: Callable[..., T], *arguments: object) -> Callable[[Store], T]:
    """Return a task that lacks only its first argument, the store."""
    return partial(_call, task, arguments)


def _call(task: Callable[..., T], arguments: tuple[object, ...], store: Store) -> T:
    return task(store, *arguments)


class PageQuery(Options):
    cursor: str | None = Field(default=None, pattern=ID_PATTERN, description="`next` from the previous page.")
    limit: int = Field(default=100, ge=1, le=1000)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return replace(service, client=Client(await _owner(request), partial(_hang_up, request)))


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


_PREFER = Header(
    description=(
        f"`wait=N` holds the answer until the job is done, for N seconds (at most {MAX_WAIT_SECONDS})."
    ),
    examples=["wait=30"],
)


async def _wait(request: Request, prefer: Annotated[str | None, _PREFER] = None) -> float:
    return seconds_to_wait(request.headers.getlist("prefer"))  # the header may be repeated


_KEY = Header(
    alias="Idempotency-Key",
    pattern=r"^[ -~]{1,255}$",
    description="Any text of yours. A repeat of the request answers with what the first one created.",
)


async def _owner(request: Request) -> str:
    owner: str = request.state.owner  # set by access.AccessControl
    return owner


async def _origin(request: Request, key: Annotated[str | None, _KEY] = None) -> Origin:
    return Origin(await _owner(request), key)


async def _service_url(request: Request) -> str:
    service = await _service(request)
    return (service.store.settings.public_url or str(request.base_url)).rstrip("/")


#: What a link begins with, in an answer that is read elsewhere.
ServiceUrl = Annotated[str, Depends(_service_url)]
Owner = Annotated[str, Depends(_owner)]
Caller = Annotated[Origin, Depends(_origin)]
Context = Annotated[Service, Depends(_service)]
Wait = Annotated[float, Depends(_wait)]
