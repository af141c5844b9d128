"""Has a request worker check and record what was sent."""

from collections.abc import Callable
from typing import TypeVar

from shark_engine.errors import LimitError
from shark_service.context import Service
from shark_service.intake.uploads import RequestBody
from shark_service.request_workers.time_limit import limit_reading_time
from shark_store.store import Store

T = TypeVar("T")


async def record(service: Service, task: Callable[..., T], sent: RequestBody, *arguments: object) -> T:
    """Return `task(store, sent, *arguments)`, as run by a request worker.

    If that takes too much time or memory, it is run again without a preview, since a job may well manage.
    """
    try:
        return await service.ask(_within_time_limit, task, sent, arguments, lane=sent.lane)
    except LimitError as error:
        if error.code not in ("request_too_large", "request_too_slow"):
            raise
    sent.upload.may_preview = False
    return await service.ask(_within_time_limit, task, sent, arguments, lane=sent.lane)


def _within_time_limit(
    store: Store, task: Callable[..., T], sent: RequestBody, arguments: tuple[object, ...]
) -> T:
    limit_reading_time(store.settings, sent.size)
    return task(store, sent, *arguments)
