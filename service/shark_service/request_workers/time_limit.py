"""The limit on the processor time that a task may take to read what a caller has sent.

The task sets it, and the API enforces it, since a library's call cannot be interrupted from within.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from shark_store.settings import Settings

#: A second try gets at least this share of the time, however much the first one took.
_LEAST_SHARE = 1 / 10


@dataclass
class _Task:
    seconds_before: float  # that an earlier try took
    set_deadline: Callable[[float], None]  # which is a `time.process_time`, as is the next
    began_at: float = 0
    limit_seconds: float = math.inf


#: None outside a request worker, where there is no limit.
_task: _Task | None = None


@contextmanager
def timing_a_task(seconds_before: float, set_deadline: Callable[[float], None]) -> Iterator[None]:
    global _task
    _task = _Task(seconds_before, set_deadline)
    try:
        yield
    finally:
        _task = None


def limit_reading_time(settings: Settings, size: int) -> None:
    """Limit the task from now on to the time for a table or request of `size` bytes."""
    if _task:
        allowed = settings.request_seconds * max(1, size / 2**20)
        _task.began_at = time.process_time()
        _task.limit_seconds = max(allowed - _task.seconds_before, _LEAST_SHARE * allowed)
        _task.set_deadline(_task.began_at + _task.limit_seconds)


def end_time_limit() -> None:
    if _task:
        _task.limit_seconds = math.inf
        _task.set_deadline(math.inf)


@contextmanager
def not_counted() -> Iterator[None]:
    """Leave the block's time out of the limit."""
    if not _task:
        yield
        return
    _task.set_deadline(math.inf)
    paused_at = time.process_time()
    yield
    _task.began_at += time.process_time() - paused_at
    _task.set_deadline(_task.began_at + _task.limit_seconds)


def share_of_time_used() -> float:
    """Return how much of its limit the task has used, so that it can leave out what is not essential."""
    return (time.process_time() - _task.began_at) / _task.limit_seconds if _task else 0
