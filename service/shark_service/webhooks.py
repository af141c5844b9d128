"""Delivers the outbox. Every API process does, and any number may at once."""

import asyncio
import json
import logging
import random
from collections import Counter
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

import httpx
from standardwebhooks import Webhook

from shark_engine.errors import InputError
from shark_service.routes import batches, jobs
from shark_service.webhook_urls import allowed_url
from shark_store import logs, outbox
from shark_store.errors import UnavailableError
from shark_store.rows import CountedBatch, JobRow, Message
from shark_store.store import Store

log = logging.getLogger(__name__)

#: The attempts that one process has under way.
MAX_ATTEMPTS_AT_ONCE = 64
#: A receiver with this many attempts under way gets no more, so that a slow one holds up no other.
BUSY = 8
TIMEOUT_SECONDS = 10
#: No other process takes a message for this long, which leaves time to send it and to record the outcome.
_LEASE_SECONDS = 3 * TIMEOUT_SECONDS
POLL_SECONDS = 0.25
#: The seconds after each failed attempt; a little over a day in all.
PAUSES = (1, 5, 30, 120, 600, 1800, 3600, 7200, 14400, 28800, 43200)
#: A pause is stretched by a random factor up to this, so that attempts that failed together spread out.
_MAX_JITTER = 1.2
#: The most that a receiver's Retry-After can ask for.
_LONGEST_PAUSE_SECONDS = 86400


class _Failure(NamedTuple):
    cause: str
    is_final: bool = False
    retry_after: float = 0


async def deliver(store: Store) -> None:
    """Send the outbox's messages as they fall due, until this task is canceled."""
    sending: dict[asyncio.Task[None], str] = {}  # each with its receiver
    # A bare transport follows no redirect, takes no proxy from the environment and keeps no cookies.
    async with httpx.AsyncHTTPTransport() as transport, asyncio.TaskGroup() as group:
        while True:
            sending = {task: receiver for task, receiver in sending.items() if not task.done()}
            try:
                for message in await _take_due(store, list(sending.values())):
                    id_field = "batch_id" if _is_of_batch(message) else "job_id"
                    with logs.with_fields(**{id_field: message.subject["id"]}):  # the task takes a copy
                        task = group.create_task(_attempt(store, transport, message))
                    sending[task] = _receiver(message.url)
            except UnavailableError:
                pass  # the reconciler reports it
            except Exception:
                log.exception("Could not read the outbox")
            if sending:
                await asyncio.wait(sending, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            else:
                await asyncio.sleep(POLL_SECONDS)


async def _take_due(store: Store, receivers: list[str]) -> list[Message]:
    """Return the messages that there is room for, given the receiver of each attempt under way."""
    busy = [receiver for receiver, count in Counter(receivers).items() if count >= BUSY]
    room = min(BUSY, MAX_ATTEMPTS_AT_ONCE - len(receivers))
    return await asyncio.to_thread(outbox.take, store, room, _LEASE_SECONDS, busy)


def _receiver(url: str) -> str:
    """Return the start of a URL, up to its path."""
    without_query, _, _ = url.partition("?")
    return "/".join(without_query.split("/")[:3])


def _is_of_batch(message: Message) -> bool:
    return message.event == "batch.done"


async def _attempt(store: Store, transport: httpx.AsyncHTTPTransport, message: Message) -> None:
    name = f"Webhook {message.id}"  # not the URL, which may hold a token
    try:
        failure = await _send(store, transport, message)
        if failure and not failure.is_final and message.attempts <= len(PAUSES):
            log.warning("%s failed on attempt %d: %s", name, message.attempts, failure.cause)
            pause = max(PAUSES[message.attempts - 1], failure.retry_after)
            await asyncio.to_thread(outbox.put_off, store, message, pause * random.uniform(1, _MAX_JITTER))
            return
        if failure:
            log.error("%s is given up after %d attempts: %s", name, message.attempts, failure.cause)
        await asyncio.to_thread(outbox.remove, store, message)
    except Exception:
        log.exception("%s could not be recorded, and will be repeated", name)


async def _send(store: Store, transport: httpx.AsyncHTTPTransport, message: Message) -> _Failure | None:
    """Return what went wrong, or None if the receiver took the message."""
    try:
        request = _signed_request(store, message)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            response = await transport.handle_async_request(request)
            await response.aclose()
    except InputError as error:
        return _Failure(error.detail)
    except Exception as error:  # whatever a receiver does, the attempt counts
        return _Failure(f"{type(error).__name__} {error}".strip())
    if response.is_success:
        return None
    retry_after = _pause_asked_for(response.headers.get("retry-after", ""))
    return _Failure(
        f"status {response.status_code}",
        is_final=response.status_code == HTTPStatus.GONE,
        retry_after=min(retry_after, _LONGEST_PAUSE_SECONDS),
    )


def _signed_request(store: Store, message: Message) -> httpx.Request:
    owner = message.subject["owner"]
    url = allowed_url(message.url, store.settings, owner)
    signer = Webhook(store.settings.webhook_secret_of(owner) or "")
    body = _body(message)
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "shark",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message.id, now, body),
    }
    return httpx.Request("POST", url, headers=headers, content=body)


def _pause_asked_for(retry_after: str) -> float:
    """Return the seconds that the header gives, as a number or a date. Anything else asks for none."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    if date.tzinfo is None:
        date = date.replace(tzinfo=UTC)
    return (date - datetime.now(UTC)).total_seconds()


def _body(message: Message) -> str:
    fields = dict(message.subject)
    findings = fields.pop("findings", None)
    subject = (
        batches.present(CountedBatch(**fields)) if _is_of_batch(message) else jobs.summary(JobRow(**fields))
    )
    data = subject.model_dump(mode="json", by_alias=True)
    if findings is not None:
        data["findings"] = findings
    return json.dumps({"type": message.event, "timestamp": data["finished_at"], "data": data})
