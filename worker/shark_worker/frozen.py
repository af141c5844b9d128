"""Ends worker processes that have frozen.

A process gives a pulse from a thread. The embedded pool reads it from a pipe. Celery has no such watch: its
time limits are on whole tasks, and its parent may be frozen too. So a Celery process touches a file, and the
other processes of the machine, the API's among them, look at that.
"""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from shark_store.store import Store

log = logging.getLogger(__name__)

PULSES_PER_LEASE = 10
#: A silent process that holds nobody up has this many leases to come back, since a new one starts slowly.
_PATIENT_LEASES = 3
#: The longest that SQLite's lock is tried, to learn whether a silent process may be holding it.
_LOCK_TEST_SECONDS = 2


def pulse_seconds(store: Store) -> float:
    return store.settings.lease_seconds / PULSES_PER_LEASE


def is_frozen(store: Store, missed_pulses: int) -> bool:
    """Return whether a process is to be killed. Pulses are counted, as its watcher may freeze too.

    One lease of silence is enough while SQLite stays locked. Only a process's death frees a lock that it
    holds. Until then nothing is written, not even a lease's expiry.
    """
    if missed_pulses <= PULSES_PER_LEASE:  # its lease may still hold
        return False
    if missed_pulses >= _PATIENT_LEASES * PULSES_PER_LEASE:
        return True
    return store.db.is_locked(min(pulse_seconds(store), _LOCK_TEST_SECONDS))


def start_pulse(store: Store) -> None:
    """Have this process touch its file for as long as it runs."""
    file = _folder(store) / _file_name(psutil.Process())

    def pulse() -> None:
        while True:
            with suppress(OSError):  # as on a full disk
                file.parent.mkdir(exist_ok=True)
                file.touch()
            time.sleep(pulse_seconds(store))

    threading.Thread(target=pulse, name="pulse", daemon=True).start()


def start_watching(store: Store) -> None:
    """Have this process kill those whose files are no longer touched. Celery then replaces them."""
    threading.Thread(target=_watch, args=[store], name="watch", daemon=True).start()


class _Silence(NamedTuple):
    since: int  # the time of the last pulse
    missed_pulses: int


def _watch(store: Store) -> None:
    silences: dict[Path, _Silence] = {}
    while True:
        try:
            silences = _look(store, silences)
        except Exception as error:
            log.warning("Could not look for frozen worker processes: %s", error)
        time.sleep(pulse_seconds(store))


def _look(store: Store, earlier: dict[Path, _Silence]) -> dict[Path, _Silence]:
    """Kill the frozen processes, and return the silence of each file."""
    silences = {}
    for file in _folder(store).glob("*-*"):
        with suppress(FileNotFoundError):  # another watcher came first
            touched = file.stat().st_mtime_ns
            missed_pulses = 0
            if file in earlier and earlier[file].since == touched:
                missed_pulses = earlier[file].missed_pulses + 1
            silences[file] = _Silence(touched, missed_pulses)
            if is_frozen(store, missed_pulses) and file.stat().st_mtime_ns == touched:
                _end(file, missed_pulses)
    return silences


def _end(file: Path, missed_pulses: int) -> None:
    """Kill the file's process, unless it has ended or is in another container, where others watch it."""
    pid, _ = file.name.split("-")
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        process = psutil.Process(int(pid))
        if _file_name(process) == file.name:
            log.warning("Worker process %s is frozen; ending it", pid)
            process.kill()
            file.unlink()
    if missed_pulses > 2 * _PATIENT_LEASES * PULSES_PER_LEASE:  # every watcher has had its turn
        file.unlink()


def _folder(store: Store) -> Path:
    return store.settings.data_dir.resolve() / "pulses"


def _file_name(process: psutil.Process) -> str:
    """Return its id and its start, since ids are used again. Setting the clock does not move the start."""
    return f"{process.pid}-{process.create_time() - psutil.boot_time():.2f}"
