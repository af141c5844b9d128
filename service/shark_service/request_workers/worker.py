"""The API's handle on one request worker, and on the fork server that starts them."""

import math
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.reduction import recv_handle
from typing import Any

import psutil

from shark_service.request_workers.process import Call, Event, serve
from shark_store.machine import private_memory

#: How often a running task is checked on. What a task can fill in this time may pass the limit on memory.
_CHECK_SECONDS = 0.01
#: The fork server's socket is in the temporary folder. Its path may have 103 bytes, and its name takes 32.
_MAX_TEMPORARY_FOLDER_BYTES = 71
#: Such a process gets a tenth of a processor that another wants too, so it gives way but is not starved.
_LOW_PRIORITY = 10


class WorkerLost(Exception):
    """The worker has died, was killed, or could not allocate memory."""


def start_fork_server() -> None:
    """Start the fork server unless it is running. This does not wait for its imports."""
    forkserver.set_forkserver_preload(["shark_service.fork_server"])
    # It is started with `python -c`, which would otherwise import from the working directory first.
    safe_path = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    temporary_folder = tempfile.gettempdir()
    if len(os.fsencode(temporary_folder)) > _MAX_TEMPORARY_FOLDER_BYTES:
        tempfile.tempdir = "/tmp"
    try:
        forkserver.ensure_running()
    finally:
        tempfile.tempdir = temporary_folder
        os.environ["PYTHONSAFEPATH"] = safe_path


class RequestWorker:
    """A process with a connection of its own, so that it can be killed at any time without harm to others."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("forkserver")
        self._connection, worker_end = context.Pipe()
        self._process = context.Process(target=serve, args=[worker_end], name="request worker", daemon=True)
        with worker_end:
            self._process.start()
        assert self._process.pid is not None
        self._pid = self._process.pid
        # It begins with the fork server's pages, and comes to copy about half of them.
        self._shared_bytes = private_memory(self._pid) // 2
        # Processor times of the process, in seconds. The present one is as of the last check.
        self._seconds_at_start = 0.0
        self._seconds = 0.0
        self._deadline = math.inf
        #: Whose task it has, or had last.
        self.caller = ""
        self.has_low_priority = False
        #: Whether its task is on its second try.
        self.is_retrying = False
        #: Whether its task has called `mark_recording`.
        self.is_recording = False
        #: False from when a task is sent until its answer has arrived whole.
        self.has_answered = True

    @property
    def memory_bytes(self) -> int:
        return max(0, private_memory(self._pid) - self._shared_bytes)

    @property
    def task_seconds(self) -> float:
        return self._seconds - self._seconds_at_start

    @property
    def is_out_of_time(self) -> bool:
        return self._seconds > self._deadline

    def _read_clock(self) -> None:
        with suppress(psutil.Error):
            times = psutil.Process(self._pid).cpu_times()
            self._seconds = times.user + times.system

    def lower_priority(self) -> None:
        self.has_low_priority = True
        with suppress(ProcessLookupError, PermissionError):  # it has died, or is lower already
            os.setpriority(os.PRIO_PGRP, self._pid, _LOW_PRIORITY)  # the group has all of its threads

    def has_died_while_idle(self) -> bool:
        return self._connection.poll()  # an idle worker sends nothing, so this is the end of the stream

    def run(self, call: Call, check: Callable[[], None]) -> Any:
        """Return the task's value, or raise its error. Meanwhile `check` is called, and may raise one."""
        self._read_clock()
        self._seconds_at_start = self._seconds
        self._deadline = math.inf
        self.is_recording = False
        self.has_answered = False
        try:
            self._connection.send(call)
            event, value = self._receive_answer(check)
        except (EOFError, OSError):
            raise WorkerLost from None
        except Exception:
            self.kill()
            raise
        self.has_answered = True
        if isinstance(value, MemoryError):
            raise WorkerLost
        if event is Event.RAISED:
            raise value
        return value

    def _receive_answer(self, check: Callable[[], None]) -> tuple[Event, Any]:
        while True:
            while not self._connection.poll(_CHECK_SECONDS):
                self._read_clock()
                check()
            event, value = self._connection.recv()
            if event is Event.RECORDING:
                self.is_recording = True
                self._connection.send(None)
            elif event is Event.DEADLINE:
                self._deadline = value
            else:
                break
        if event is Event.RETURNED_FILE:
            value.body = os.fdopen(recv_handle(self._connection), "rb")
        return event, value

    def kill(self) -> None:
        """Stop it at once. Its `run` then raises `WorkerLost`."""
        # `Process.kill` does nothing once the fork server has died, although the worker lives on.
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def close(self) -> None:
        """Have it exit as soon as it has tidied up after its last task."""
        self._connection.close()
