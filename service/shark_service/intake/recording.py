"""Has a request worker check and record what was sent."""

from collections.abc import Callable
from typing import TypeVar

from shark_engine.errors import LimitError
from shark_service.context import Service
from shark_service.intake.uploads import RequestBody

T = TypeVar("T")


async def record(service: Service, task: Callable[..., T], sent: RequestBody, *arguments: object) -> T:
    """Return `task(store, sent, *arguments)`, as run by a request worker.

    If that takes too much memory, it is run again without a preview, since a job may well manage the file.
    """
    try:
        return await service.ask(task, sent, *arguments, long=sent.is_long)
    except LimitError as error:
        if error.code != "request_too_large":
            raise
    sent.upload.may_preview = False
    return await service.ask(task, sent, *arguments, long=sent.is_long)
