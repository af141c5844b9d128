"""Waiting for a job or a batch, by requests that the service holds until it ends."""

import math
import time
from collections.abc import Iterator
from typing import Any

from shark_client.errors import WaitTimeoutError
from shark_client.transport import Transport

#: Proxies tend to drop a connection that is silent for 60 seconds.
LONGEST_HOLD_SECONDS = 30
#: The least time between requests, in case the service answers without holding them.
_SHORTEST_INTERVAL_SECONDS = 0.2


def poll(
    transport: Transport,
    path: str,
    state: dict[str, Any],
    timeout: float | None,
    longest_hold: float = LONGEST_HOLD_SECONDS,
) -> Iterator[dict[str, Any]]:
    """Yield each later state of a job or batch, until it is done."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    read_timeout = transport.http.timeout.read or 0
    longest_hold = min(longest_hold, read_timeout / 2)  # the answer must come well before the client gives up
    while not state["done"]:
        asked_at = time.monotonic()
        hold = int(max(0, min(longest_hold, deadline - asked_at)))
        state = transport.json("GET", path, headers={"Prefer": f"wait={hold}"})
        yield state
        if state["done"]:
            return
        if time.monotonic() >= deadline:
            raise WaitTimeoutError(state["id"])
        time.sleep(max(0, asked_at + _SHORTEST_INTERVAL_SECONDS - time.monotonic()))
