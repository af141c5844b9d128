"""Delivers the outbox. Every API process does, and any number may at once."""

import asyncio
import json
import logging
import random
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from shark_engine.errors import InputError
from shark_service.routes import batches, jobs
from shark_service.webhook_urls import allowed
from shark_store import outbox
from shark_store.database import Record
from shark_store.errors import UnavailableError
from shark_store.store import Store

log = logging.getLogger(__name__)

AT_ONCE = 16
TIMEOUT_SECONDS = 10
POLL_SECONDS = 0.25
#: After each failed attempt; a little over a day in all.
PAUSES = (1, 5, 30, 120, 600, 1800, 3600, 7200, 14400, 28800, 43200)


async def deliver(store: Store) -> None:
    """Runs until it is canceled."""
    sending: set[asyncio.Task[None]] = set()
    # A bare transport follows no redirect, takes no proxy from the environment and keeps no cookies.
    async with httpx.AsyncHTTPTransport() as transport, asyncio.TaskGroup() as group:
        while True:
            try:
                due = await asyncio.to_thread(outbox.take, store, AT_ONCE - len(sending), 3 * TIMEOUT_SECONDS)
                sending |= {group.create_task(_attempt(store, transport, message)) for message in due}
            except UnavailableError:
                pass  # the reconciler reports it
            except Exception:
                log.exception("Could not read the outbox")
            if len(sending) == AT_ONCE:
                await asyncio.wait(sending, return_when=asyncio.FIRST_COMPLETED)
            else:
                await asyncio.sleep(POLL_SECONDS)
            sending = {task for task in sending if not task.done()}


async def _attempt(store: Store, transport: httpx.AsyncHTTPTransport, message: Record) -> None:
    name = f"Webhook {message.id} for {message.subject['id']}"  # not the URL, which may hold a token
    try:
        fault = await _send(store, transport, message)
        if fault and message.attempts <= len(PAUSES):
            log.warning("%s failed on attempt %d: %s", name, message.attempts, fault)
            pause = PAUSES[message.attempts - 1] * random.uniform(1, 1.2)
            return await asyncio.to_thread(outbox.put_off, store, message, pause)
        if fault:
            log.error("%s is given up after %d attempts: %s", name, message.attempts, fault)
        await asyncio.to_thread(outbox.remove, store, message)
    except Exception:
        log.exception("%s could not be recorded, and will be repeated", name)


async def _send(store: Store, transport: httpx.AsyncHTTPTransport, message: Record) -> str | None:
    """What went wrong, if anything did."""
    try:
        url = allowed(message.url, store.settings)
        body, now = _body(message), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": "shark",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(store.settings.webhook_secret or "").sign(message.id, now, body),
        }
        async with asyncio.timeout(TIMEOUT_SECONDS):
            request = httpx.Request("POST", url, headers=headers, content=body)
            response = await transport.handle_async_request(request)
            await response.aclose()
    except InputError as error:
        return error.detail
    except Exception as error:  # whatever a receiver does, the attempt counts
        return f"{type(error).__name__} {error}".strip()
    return None if response.is_success else f"status {response.status_code}"


def _body(message: Record) -> str:
    present = batches.present if message.event == "batch.done" else jobs.summary
    data = present(message.subject).model_dump(mode="json", by_alias=True)
    return json.dumps({"type": message.event, "timestamp": data["finished_at"], "data": data})
