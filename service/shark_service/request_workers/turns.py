"""Shares a number of places between callers, so that none has to wait for another's many tasks."""

import asyncio
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """Any caller may fill the shared places. As many again are kept for callers who have no place yet.

    It is used from the event loop alone.
    """

    def __init__(self, shared_places: int) -> None:
        self._shared_places = shared_places
        self._places: Counter[str] = Counter()  # that each caller has
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}  # the caller served last is last

    @contextmanager
    def ask(self, caller: str) -> Iterator[asyncio.Future[None]]:
        """Yield a future that is done once the caller has a place, which it has until the block ends."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, deque()).append(turn)
        self._give_places()
        try:
            yield turn
        finally:
            if turn.done():
                self._places[caller] -= 1
            else:
                self._stop_waiting(caller, turn)
            self._give_places()

    def _stop_waiting(self, caller: str, turn: asyncio.Future[None]) -> None:
        self._waiting[caller].remove(turn)
        if not self._waiting[caller]:
            del self._waiting[caller]

    def _give_places(self) -> None:
        while self._waiting:
            caller = min(self._waiting, key=lambda name: self._places[name])
            most_places = self._shared_places if self._places[caller] else 2 * self._shared_places
            if self._places.total() >= most_places:
                return
            turns = self._waiting.pop(caller)
            turns.popleft().set_result(None)
            self._places[caller] += 1
            if turns:
                self._waiting[caller] = turns
