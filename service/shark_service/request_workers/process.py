"""What runs in a request worker: one task after another, each answered through its connection to the API."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from enum import Enum, auto
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import Any, NamedTuple

from shark_engine.errors import SharkError
from shark_service.replies import Reply
from shark_service.request_workers.time_limit import timing_a_task
from shark_store import logs
from shark_store.settings import Settings
from shark_store.store import Store


class Call(NamedTuple):
    """What the API sends to a worker."""

    task: Callable[[Store], Any]
    settings: Settings
    log_fields: dict[str, Any]
    seconds_before: float = 0  # the processor time of an earlier try


class Event(Enum):
    """What a worker sends back, each with a value."""

    RECORDING = auto()  # the task waits for an answer, and must then not be stopped or run again
    DEADLINE = auto()  # the task goes on, until its process has taken so much processor time
    RETURNED = auto()
    RETURNED_FILE = auto()  # a `Reply`, after which comes the descriptor of its body
    RAISED = auto()


#: None outside a request worker.
_api: Connection | None = None


def mark_recording() -> None:
    """Say that the task is about to record something, after which it must not be run again."""
    if _api:
        _api.send((Event.RECORDING, None))
        _api.recv()  # until the API has heard, it may stop the task


def serve(api: Connection) -> None:
    """Answer calls until the API closes the connection, or dies."""
    global _api
    _api = api
    os.setpgid(0, 0)  # so that one call lowers the priority of all its threads
    threading.Thread(target=_exit_with_api, daemon=True).start()
    runner = _TaskRunner(api)
    with suppress(EOFError, ConnectionError):
        while True:
            runner.answer(api.recv())
    os._exit(0)  # a usual exit would wait for any thread that a task has left


def _exit_with_api() -> None:
    """A worker that is busy with a task would not notice that its connection has closed."""
    api_process = multiprocessing.parent_process()
    assert api_process is not None
    api_process.join()
    os._exit(0)


class _TaskRunner:
    def __init__(self, api: Connection) -> None:
        self._api = api
        self._store: Store | None = None

    def answer(self, call: Call) -> None:
        with ExitStack() as cleanup:  # the answer is sent first, and does not wait for this
            try:
                value = self._run(call, cleanup)
            except (SharkError, OSError, MemoryError) as error:
                self._api.send((Event.RAISED, error))
            except BaseException:  # a panic in Polars is no Exception
                failure = RuntimeError(f"A request worker failed. {traceback.format_exc()}")
                self._api.send((Event.RAISED, failure))
            else:
                self._send_value(value)
                del value  # closes a reply's file before its folder is removed

    def _run(self, call: Call, cleanup: ExitStack) -> Any:
        store = self._store_for(call.settings)
        with suppress(OSError):  # on a full disk, short answers are still given
            cleanup.enter_context(store.blobs.as_temporary_folder())
        with logs.with_fields(**call.log_fields), timing_a_task(call.seconds_before, self._set_deadline):
            return call.task(store)

    def _set_deadline(self, deadline: float) -> None:
        self._api.send((Event.DEADLINE, deadline))

    def _store_for(self, settings: Settings) -> Store:
        if self._store is None or self._store.settings != settings:
            if self._store:
                self._store.close()
            self._store = Store(settings, connections=1)
            logs.configure(settings)
        return self._store

    def _send_value(self, value: object) -> None:
        if isinstance(value, Reply) and not isinstance(value.body, bytes):
            self._api.send((Event.RETURNED_FILE, replace(value, body=b"")))
            send_handle(self._api, value.body.fileno(), destination_pid=0)  # only Windows needs the id
        else:
            self._api.send((Event.RETURNED, value))
