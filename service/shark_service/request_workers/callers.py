"""For whom a task runs, and which other tasks it may have to wait for."""

import asyncio
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from typing import Any, NamedTuple


class Lane(Enum):
    """Each lane has workers of its own, so a task never waits for one of another lane."""

    LOOKUP = auto()  # shows or lists what is recorded
    SHORT = auto()
    LONG = auto()


async def _never() -> None:
    await asyncio.Event().wait()


class Client(NamedTuple):
    """The sender of one request."""

    caller: str = ""  # the name of its key
    hang_up: Callable[[], Coroutine[Any, Any, None]] = _never  # returns when it has hung up
